"""What the person typed, among all that Codex writes in the user's role."""

import re
from collections.abc import Iterable

from quoth.sources.tools.prompts import spoken

_CONTEXT_OPENINGS = (
    *("# agents.md instructions", "<user_instructions>", "<instructions>", "<environment_context>", "<skill>"),
    *("<user_shell_command>", "<turn_aborted>", "<hook_prompt", "<recommended_plugins>", "<subagent_notification>"),
    *("<user_action>", "warning: apply_patch was requested via", "warning: the maximum number of unified exec"),
    "another language model started to solve this problem",
)
_IMAGE_FRAME = re.compile(r"<image(?: [^\n]*)?>|</image>")
_START_TAG = re.compile(r"<([\w-]+)[\s>]")
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)


def typed_words(blocks: Iterable[str]) -> str:
    """The words of a prompt, without the file context that editors put before them."""
    text = spoken(block for block in blocks if not _IMAGE_FRAME.fullmatch(block.strip()))
    heading = _REQUEST_HEADING.search(text)
    return text[heading.end() :].strip() if heading and text.lstrip().startswith("#") else text


def request_in(text: str) -> str:
    """The words of a prompt, without the elements that the desktop app puts before them."""
    heading = _REQUEST_HEADING.search(text)
    return text[heading.end() :].strip() if heading and _START_TAG.match(text.lstrip()) else text


def is_known_context(block: str) -> bool:
    return block.lstrip()[:100].lower().startswith(_CONTEXT_OPENINGS)


def is_one_element(block: str) -> bool:
    """The shape of nearly all injected context, including the kinds that later versions add."""
    tag = _START_TAG.match(block.lstrip())
    return tag is not None and block.rstrip().endswith(f"</{tag[1]}>")
