"""Live turns, and the members of a group."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any, Literal, get_args

from quoth.core.turns import Role

# Platforms give ids as text or as numbers. They are stored as text.
Id = str | int
Unusable = Literal["too large", "media off", "download failed", "empty"]

# The source of recorded turns, and the key of a quote in their metadata.
LIVE = "live"
QUOTED = "quoted"
# The key in the metadata of a tool call and of its output that ties the two.
CALL_ID = "call_id"


@dataclass(frozen=True)
class Attachment:
    """A file that came with a turn: facts about it, never its contents.

    Attributes:
        name, type, size: Its file name, media type and size in bytes, as far as they are known.
        problem: Why it cannot be used: `too large`, `media off`, `download failed` or `empty`.
        limit: The limit in bytes, if it is too large.
    """

    name: str | None = None
    type: str | None = None
    size: int | None = None
    problem: Unusable | None = None
    limit: int | None = None

    @property
    def usable(self) -> bool:
        """Whether it has no `problem`."""
        return self.problem is None


@dataclass(frozen=True, kw_only=True)
class Quoted:
    """The message that a reply quotes, as the platform sent it along.

    Attributes:
        text: The quoted words.
        author_id, author_name: The platform's id of their author, and the display name.
        attachments: The files of the quoted message.
    """

    text: str = ""
    author_id: Id | None = None
    author_name: str | None = None
    attachments: tuple[Attachment, ...] = ()


@dataclass(frozen=True, kw_only=True)
class QuotedTurn(Quoted):
    """A quote of a stored turn, with what only the record can vouch for."""

    role: Role
    edited: bool


@dataclass(frozen=True, kw_only=True)
class Recorded:
    """What one call of `record` did. The text, each attachment and the answer are one record each.

    Attributes:
        refs: The refs of the records.
        added: How many were new.
        edited: How many were stored before with another wording.
        known: How many were stored before.
        warnings: What could not be used as it was given, and what was done instead.
    """

    refs: tuple[str, ...] = ()
    added: int = 0
    edited: int = 0
    known: int = 0
    warnings: tuple[str, ...] = ()

    @property
    def ref(self) -> str | None:
        """The turn's own ref. None if nothing was stored."""
        return self.refs[0] if self.refs else None


@dataclass(frozen=True, kw_only=True)
class Member:
    """Someone in one conversation.

    Attributes:
        id: The platform's id. None for a sender whom the source knows only by name.
        name: The name that they have there now.
        role: Their role on the platform, such as `admin`.
        left: Whether they have left.
        last_active: When they last wrote.
    """

    id: str | None
    name: str | None = None
    role: str | None = None
    left: bool = False
    last_active: datetime | None = None


def facts_of(file: Attachment) -> dict[str, Any]:
    """An attachment as the metadata of its record."""
    return {name: value for name, value in asdict(file).items() if value is not None}


def attachment_from(facts: Mapping[str, Any]) -> Attachment:
    """The attachment in a record's metadata. That may come from any imported file, so nothing is taken on trust."""

    def of_type(name: str, kind: type) -> Any:
        return facts.get(name) if isinstance(facts.get(name), kind) else None

    problem = facts.get("problem") if facts.get("problem") in get_args(Unusable) else None
    return Attachment(of_type("name", str), of_type("type", str), of_type("size", int), problem, of_type("limit", int))


def quote_facts(quoted: Quoted) -> dict[str, Any]:
    """A quote as it is kept in its reply's metadata."""
    facts = vars(quoted) | {"attachments": [facts_of(file) for file in quoted.attachments]}
    return {name: value for name, value in facts.items() if value}


def quote_in(meta: Mapping[str, Any]) -> Quoted | None:
    if not isinstance(facts := meta.get(QUOTED), dict):
        return None
    text, id, name = (str(facts.get(key) or "") for key in ("text", "author_id", "author_name"))
    files = facts["attachments"] if isinstance(facts.get("attachments"), list) else []
    attachments = tuple(attachment_from(file) for file in files if isinstance(file, dict))
    return Quoted(text=text, author_id=id or None, author_name=name or None, attachments=attachments)
