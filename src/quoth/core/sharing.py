"""The kinds of conversation that the owner can share with a coding agent."""

from collections.abc import Iterable
from typing import Literal, get_args

from quoth.core.errors import InvalidInput

SharedKind = Literal["coding", "chats", "mail", "meetings", "ai-chats", "bots", "other"]
ALL_KINDS: frozenset[SharedKind] = frozenset(get_args(SharedKind))
# A coding agent always sees "coding", and these only once they are shared.
PRIVATE_KINDS: dict[SharedKind, str] = {
    "chats": "WhatsApp, Slack and other messengers",
    "mail": "mail",
    "meetings": "transcripts and minutes of meetings",
    "ai-chats": "ChatGPT, Claude, Gemini, OpenClaw and pasted AI chats",
    "bots": "what bots recorded through the library or with a token",
    "other": "native JSONL and plug-ins that name no kind",
}
# The `filed_by` of what an agent records over stdio.
STDIO_AGENT = "mcp"
# In a note's `cites`, it stands for forgotten messages that were not shared, so that the note stays hidden.
FORGOTTEN_REF = "mf0rg0tten0"
_HOW = "tell them of `quoth connect --share`, and do not look for them another way."
NOT_SHARED = f"Some conversations are not shared with you. The owner can share more: {_HOW}"


def parse_share(share: str | Iterable[str]) -> frozenset[SharedKind]:
    """The kinds that an agent sees, from "all", "none", or names of kinds in a list or with commas between them."""
    names = set((share if isinstance(share, str) else " ".join(share)).replace(",", " ").lower().split())
    if unknown := sorted(names - {"all", "none", *ALL_KINDS}):
        raise InvalidInput(
            f"There is no kind of conversation called {unknown[0][:40]!r}."
            f" Share all, none, or any of: {', '.join(PRIVATE_KINDS)}."
        )
    if "none" in names and names - {"none", "coding"}:
        raise InvalidInput("Share either none or some kinds of conversation, not both.")
    return frozenset(kind for kind in ALL_KINDS if kind in names or kind == "coding" or "all" in names)


def share_text(kinds: frozenset[SharedKind]) -> str:
    """What `parse_share` reads as these kinds."""
    return "all" if kinds == ALL_KINDS else ",".join(kind for kind in PRIVATE_KINDS if kind in kinds) or "none"


def sharing_text(kinds: frozenset[SharedKind]) -> str:
    """What an agent is told of the kinds that it does not see. Empty if it sees all."""
    hidden = ", ".join(kind for kind in PRIVATE_KINDS if kind not in kinds)
    return hidden and f"These kinds of conversation are not shared with you: {hidden}. The owner can share more: {_HOW}"
