"""What the person typed, among all that Claude Code writes in the user's role."""

import re
from typing import Any

from quoth.sources.tools.blocks import texts_of
from quoth.sources.tools.calls import without_injected
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.prompts import element, spoken, unwrapped
from quoth.sources.tools.values import as_dict

_ADDED_ELEMENTS = ("system-reminder", "ide_opened_file", "ide_selection", "ide_diagnostics", "local-command-caveat")
_COMMAND_OPENINGS = ("<command-name>", "<command-message>")
_RECAP_OPENING = "This session is being continued from a previous conversation"
_TASK_OPENINGS = ("<task-notification>", "<agent-notification>")
_MACHINE_OPENINGS = (
    *("<local-command-stdout>", "<local-command-stderr>", "<local-command-caveat>"),
    *("<bash-input>", "<bash-stdout>", "<bash-stderr>"),
    *("<user-prompt-submit-hook>", "[Request interrupted by user", "Stop hook feedback:"),
    *(_RECAP_OPENING, *_TASK_OPENINGS),
)
_MACHINE_ORIGINS = ("task-notification", "peer")
_NOTICE = re.compile(
    r"\s*(?:(?:Another Claude session sent a message[^\n]*\s*)?<(?:teammate|cross-session)-message "
    r"|Operation stopped by hook:)"
)
_RECAP_CLOSING = re.compile(
    r"\n(?:If you need specific details from before compaction|(?:Please c|C)ontinue the conversation from where)"
)
_PLAN_OPENING = "Implement the following plan:\n\n"
_PLAN_CLOSING = "\nIf you need specific details from before exiting plan mode"
_PLAN_FEEDBACK = "\n\nUser feedback on this plan: "


def is_flagged_as_machinery(record: Record) -> bool:
    origin = as_dict(record.get("origin")).get("kind")
    return record.get("isMeta") is True or record.get("isCompactSummary") is True or origin in _MACHINE_ORIGINS


def typed_words(content: Any) -> str:
    return spoken(map(_typed, texts_of(content)))


def bare_text(content: Any) -> str:
    """All the text of a record, without the elements that the host adds to any."""
    return "\n\n".join(filter(None, map(_bare, texts_of(content)))).strip()


def recap_in(record: Record, text: str) -> str | None:
    """A compaction's summary, without the host's instructions around it."""
    if text.startswith(_RECAP_OPENING):
        text = text.partition("\n")[2]
    elif record.get("isCompactSummary") is not True:
        return None
    return _RECAP_CLOSING.split(text)[0].strip()


def notice_in(text: str) -> str | None:
    """Another agent's message or report, or a hook's reason for stopping a prompt."""
    if text.startswith(_TASK_OPENINGS):
        result = element(text, "result")
        return result and f"{element(text, 'summary') or ''}\n\n{result}".strip()
    return text if _NOTICE.match(text) else None


def accepted_plan(record: Record, text: str) -> tuple[str, str] | None:
    """The plan with which the host opens a fresh context, and what the person typed while accepting it."""
    if not (text.startswith(_PLAN_OPENING) and ("planContent" in record or _PLAN_CLOSING in text)):
        return None
    plan, _, feedback = text.removeprefix(_PLAN_OPENING).partition(_PLAN_FEEDBACK)
    return plan.partition(_PLAN_CLOSING)[0].strip(), feedback


def _bare(block: str) -> str:
    return unwrapped(without_injected(block), *_ADDED_ELEMENTS)


def _typed(block: str) -> str:
    text = _bare(block)
    opening = text.lstrip()
    if opening.startswith(_COMMAND_OPENINGS):
        # A bare command says nothing, but its arguments are often the whole request.
        arguments = (element(text, "command-args") or "").strip()
        return arguments and f"{element(text, 'command-name') or ''} {arguments}".strip()
    return "" if opening.startswith(_MACHINE_OPENINGS) or _NOTICE.match(text) else text
