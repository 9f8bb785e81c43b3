"""From what a bot hands in to records like an import's. A bad label costs a warning, never the turn."""

import json
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from typing import Any

from quoth.archive.topics import Rooms
from quoth.groups.attachments import checked
from quoth.groups.ids import answer_id, file_id, optional_id, optional_name
from quoth.intake.sizes import check_size
from quoth.model.errors import InvalidInput
from quoth.model.groups import QUOTED, Attachment, Id, Quoted, facts_of, quote_facts
from quoth.model.limits import is_too_deep
from quoth.model.stream import KINDS, ROLES, Kind, Role, Turn
from quoth.settings import Settings

_LONGEST_PROJECT = 128
# Metadata that Quoth itself reads. A caller's value under such a key is kept under another.
_READ_ON_ANY = frozenset((QUOTED, "describes", "as"))
_READ_ON_FILES = _READ_ON_ANY | {each.name for each in fields(Attachment)} | {"path"}


@dataclass(kw_only=True)
class Said:
    """The arguments of one `record`, and the warnings that reading them gave."""

    text: str | None
    role: Role | None
    kind: Kind
    id: Id | None
    author_id: Id | None
    author_name: str | None
    time: datetime | str | float | None
    reply_to: Id | None
    quoted: Quoted | None
    thread: Id | None
    edited: datetime | bool
    attachments: Iterable[Attachment]
    answer: str | None
    title: str | None
    project: str | None
    room: str | None
    meta: Mapping[str, Any] | None
    warnings: list[str] = field(default_factory=list)

    @property
    def turn_id(self) -> str | None:
        return optional_id(self.id, "id")

    def turns(self, settings: Settings) -> list[Turn]:
        """The text, each attachment and the answer, as far as there are any."""
        said, extra = self._turn(), self._extra()
        turns = [replace(said, meta=_apart(extra, _READ_ON_ANY))] if said.text.strip() else []
        for number, file in enumerate((checked(each, settings) for each in self.attachments or ()), 1):
            record = replace(said, text=file.name or file.type or "attachment", kind="attachment")
            record = replace(record, id=said.id and file_id(said.id, number), meta=facts_of(file))
            # What belongs to the whole turn goes on its first record.
            first = replace(record, meta=_apart(extra, _READ_ON_FILES) | facts_of(file))
            turns.append(replace(record, reply_to=None) if turns else first)
        if (answer := _text(self.answer, "answer")).strip():
            id, meta = said.id and answer_id(said.id), None if turns else _apart(extra, _READ_ON_ANY)
            turns.append(Turn(answer, "assistant", id=id, time=said.time, thread=said.thread, meta=meta))
        # A quote is kept in its reply's metadata.
        quote = {QUOTED: quote_facts(quoted)} if (quoted := self.quote(settings)) else {}
        for turn in turns:
            check_size(replace(turn, meta={**(turn.meta or {}), **quote}) if quote else turn)
        return turns

    def quote(self, settings: Settings) -> Quoted | None:
        if self.quoted is None:
            return None
        if not isinstance(self.quoted, Quoted):
            raise InvalidInput("`quoted` must be a Quoted. To name the quoted turn by its id, use `reply_to`.")
        return Quoted(
            text=_text(self.quoted.text, "The quoted text"),
            author_id=optional_id(self.quoted.author_id, "The quoted author's id"),
            author_name=optional_name(self.quoted.author_name),
            attachments=tuple(checked(file, settings) for file in self.quoted.attachments),
        )

    def valid_project(self) -> str | None:
        if self.project is None:
            return None
        name = self.project.strip() if isinstance(self.project, str) else ""
        if name.strip(".") and len(name) <= _LONGEST_PROJECT and name.isprintable() and not {"/", "\\"} & set(name):
            return name
        self.warnings.append(
            f"{self.project!r:.80} cannot name a project, so the conversation keeps the one it has, if any."
            f" Use up to {_LONGEST_PROJECT} characters on one line, with no slash."
        )
        return None

    def valid_room(self, settings: Settings) -> str | None:
        if self.room is None:
            return None
        names = Rooms(settings.rooms).names
        found = next((name for name in names if name.casefold() == str(self.room).strip().casefold()), None)
        if found is None:
            self.warnings.append(
                f"There is no room called {self.room!r:.80}, so the default applies. The rooms are: {', '.join(names)}."
            )
        return found

    def _turn(self) -> Turn:
        author_id, name = optional_id(self.author_id, "author_id"), optional_name(self.author_name)
        role: Role = self.role or ("human" if author_id or name else "user")
        for what, value, allowed in (("role", role, ROLES), ("kind", self.kind, KINDS)):
            if value not in allowed:
                raise InvalidInput(f"{what} must be one of {', '.join(allowed)}, not {value!r}.")
        return Turn(
            _text(self.text, "text"),
            role,
            self.kind,
            id=self.turn_id,
            author=name,
            author_id=author_id,
            time=self._time(),
            reply_to=optional_id(self.reply_to, "reply_to"),
            thread=optional_id(self.thread, "thread"),
            edited=self.edited if isinstance(self.edited, datetime) else bool(self.edited),
        )

    def _time(self) -> datetime | None:
        """None stands for the moment of storing."""
        if self.time is None:
            return None
        try:
            if isinstance(self.time, str):
                time = datetime.fromisoformat(self.time)
            else:
                time = self.time if isinstance(self.time, datetime) else datetime.fromtimestamp(self.time, UTC)
            if 1 < time.year < 9999:
                return time
        except (TypeError, ValueError, OverflowError, OSError):
            pass
        self.warnings.append(
            f"{self.time!r:.80} is not a time, so the turn has the present one."
            " Give a datetime, ISO 8601 text or seconds since 1970."
        )
        return None

    def _extra(self) -> dict[str, Any]:
        if self.meta is None:
            return {}
        kept = {}
        for key, value in self.meta.items() if isinstance(self.meta, Mapping) else [("meta", self.meta)]:
            try:
                kept[str(key)] = json.loads(json.dumps(value, allow_nan=False, default=str))
                if is_too_deep([kept[str(key)]]):
                    raise RecursionError
            except (TypeError, ValueError, RecursionError):
                kept[str(key)] = reprlib.repr(value)
                self.warnings.append(f"The metadata {key!r:.80} is not JSON, so it is kept as a short text.")
        return kept


def _text(value: object, what: str) -> str:
    if not isinstance(value, str | None):
        raise InvalidInput(f"{what} must be a str, not {type(value).__name__}.")
    return value or ""


def _apart(extra: dict[str, Any], reserved: frozenset[str]) -> dict[str, Any]:
    kept = {key: value for key, value in extra.items() if key not in reserved}
    for key in sorted(extra.keys() & reserved):
        moved = f"extra_{key}"
        while moved in kept:
            moved = f"extra_{moved}"
        kept[moved] = extra[key]
    return kept
