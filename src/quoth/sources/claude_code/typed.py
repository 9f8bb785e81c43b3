"""What the person typed, among all that Claude Code writes in the user's role."""

from typing import Any

from quoth.sources.tools.blocks import texts_of
from quoth.sources.tools.calls import without_injected
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.prompts import element, spoken, unwrapped
from quoth.sources.tools.values import as_dict

_ADDED_ELEMENTS = ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics", "local-command-caveat")
_COMMAND_OPENINGS = ("<command-name>", "<command-message>")
_MACHINE_OPENINGS = (
    *("<local-command-stdout>", "<local-command-stderr>", "<local-command-caveat>"),
    *("<bash-input>", "<bash-stdout>", "<bash-stderr>"),
    *("<task-notification>", "<user-prompt-submit-hook>", "<teammate-message ", "<cross-session-message "),
    *("[Request interrupted by user", "Stop hook feedback:"),
    "This session is being continued from a previous conversation",
)
_MACHINE_ORIGINS = ("task-notification", "peer")


def is_flagged_as_machinery(record: Record) -> bool:
    origin = as_dict(record.get("origin")).get("kind")
    return record.get("isMeta") is True or record.get("isCompactSummary") is True or origin in _MACHINE_ORIGINS


def typed_words(content: Any) -> str:
    return spoken(map(_typed, texts_of(content)))


def _typed(block: str) -> str:
    text = unwrapped(without_injected(block), *_ADDED_ELEMENTS)
    opening = text.lstrip()
    if opening.startswith(_COMMAND_OPENINGS):
        # A bare command says nothing, but its arguments are often the whole request.
        arguments = (element(text, "command-args") or "").strip()
        return arguments and f"{element(text, 'command-name') or ''} {arguments}".strip()
    return "" if opening.startswith(_MACHINE_OPENINGS) else text
