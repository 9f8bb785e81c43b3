"""Live turns: checking what a bot hands to `record`, and storing it at the end of its conversation."""

import json
import logging
import reprlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from typing import Any

from quoth.chats.ids import (
    answer_id,
    chat_named,
    file_id,
    optional_id,
    optional_name,
    records_of,
    required_id,
    turn_of,
)
from quoth.chats.members import is_blocked, live_conversation, live_handle, spoke
from quoth.chats.rooms import RoomRules
from quoth.core.errors import InvalidInput
from quoth.core.groups import LIVE, QUOTED, Attachment, Id, Quoted, Recorded, facts_of, quote_facts
from quoth.core.limits import is_too_deep
from quoth.core.settings import Settings
from quoth.core.times import instant
from quoth.core.turns import KINDS, ROLES, Chat, Kind, Role, Turn
from quoth.ingest.attachments import check_attachment
from quoth.ingest.collisions import Collision, OriginMatch, classify, edit_time, live_origin, longer_id, merge_wordings
from quoth.ingest.incoming import times_of
from quoth.ingest.markers.keys import turn_key
from quoth.ingest.sizes import check_size
from quoth.store.lookups import KnownMessage, MessageWithMeta
from quoth.store.scope import SpaceScope
from quoth.store.timeline import BatchOrigin, MessageDraft

_log = logging.getLogger("quoth")
_LONGEST_PROJECT = 128
# Metadata that Quoth itself reads. A caller's value under such a key is kept under another.
_RESERVED_KEYS = frozenset((QUOTED, "describes", "as"))
_RESERVED_FILE_KEYS = _RESERVED_KEYS | {each.name for each in fields(Attachment)} | {"path"}


@dataclass(kw_only=True)
class LiveTurn:
    """The arguments of one `record` call. A bad time, project, room or metadata value only adds a warning."""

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
        """The records to store: the text, each attachment and the answer, where given."""
        base, extra = self._turn(), self._metadata()
        turns = [replace(base, meta=_escape_keys(extra, _RESERVED_KEYS))] if base.text.strip() else []
        for number, file in enumerate((check_attachment(each, settings) for each in self.attachments or ()), 1):
            record = replace(base, text=file.name or file.type or "attachment", kind="attachment")
            record = replace(record, id=base.id and file_id(base.id, number), meta=facts_of(file))
            # What belongs to the whole turn goes on its first record.
            first = replace(record, meta=_escape_keys(extra, _RESERVED_FILE_KEYS) | facts_of(file))
            turns.append(replace(record, reply_to=None) if turns else first)
        if (answer := _text(self.answer, "answer")).strip():
            id, meta = base.id and answer_id(base.id), None if turns else _escape_keys(extra, _RESERVED_KEYS)
            turns.append(Turn(answer, "assistant", id=id, time=base.time, thread=base.thread, meta=meta))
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
            attachments=tuple(check_attachment(file, settings) for file in self.quoted.attachments),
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
        names = RoomRules(settings.rooms).names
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
        """The turn's time. None means the moment of storing."""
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

    def _metadata(self) -> dict[str, Any]:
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
        advice = " For a list of messages, call `record_messages`." * isinstance(value, list)
        raise InvalidInput(f"{what} must be a str, not {type(value).__name__}.{advice}")
    return value or ""


def _escape_keys(extra: dict[str, Any], reserved: frozenset[str]) -> dict[str, Any]:
    """Rename the caller's metadata keys that Quoth itself reads."""
    kept = {key: value for key, value in extra.items() if key not in reserved}
    for key in sorted(extra.keys() & reserved):
        moved = f"extra_{key}"
        while moved in kept:
            moved = f"extra_{moved}"
        kept[moved] = extra[key]
    return kept


def record(scope: SpaceScope, filed_by: str, conversation: Id, live: LiveTurn) -> Recorded:
    """Store a live turn in one transaction, whose cost does not grow with the conversation."""
    name, settings = required_id(conversation, "The conversation"), scope.settings
    turns, quoted = live.turns(settings), live.quote(settings)
    labels, room = Chat(title=optional_name(live.title), project=live.valid_project()), live.valid_room(settings)

    def write() -> Recorded:
        return TurnWriter(scope, filed_by, name).store(list(turns), live.turn_id, quoted, labels, room)

    return committed(scope, write if turns else None, live.warnings)


def committed(scope: SpaceScope, write: Callable[[], Recorded] | None, earlier: Sequence[str]) -> Recorded:
    """Write in one transaction, and log the warnings with the `earlier` ones."""

    def commit() -> Recorded:
        assert write
        with scope.store.transaction(scope.space):
            return write()

    recorded = scope.store.retrying(commit) if write else Recorded()
    warnings = (*earlier, *recorded.warnings)
    for warning in warnings:
        _log.warning(warning)
    return replace(recorded, warnings=warnings)


class TurnWriter:
    """Stores the records of one live turn. The caller holds the transaction."""

    def __init__(self, scope: SpaceScope, filed_by: str, conversation: str) -> None:
        # Ids are unique, and senders blocked, across the whole record. The chat is named among the visible ones.
        self._store, self._hidden = scope.store.whole, scope.store.hidden
        self._zone = scope.settings.zone
        self._filed_by = filed_by
        self._space_id = scope.store.spaces.ensure(scope.space)
        chat = chat_named(scope.store, self._space_id, conversation)
        self._chat_id, self._parts = chat.id, chat.parts
        self._warnings = [chat.ambiguity] if chat.ambiguity else []
        # Read under the write lock, so that the times of racing writers are in the order of their turns.
        self._now = datetime.now(UTC)
        self._counts: Counter[str] = Counter()

    def store(
        self, turns: list[Turn], id: str | None, quoted: Quoted | None, labels: Chat, room: str | None
    ) -> Recorded:
        store, first = self._store, turns[0]
        self._refuse_hidden(first.author_id)
        if is_blocked(store, self._space_id, self._parts, first.author_id, first.author):
            return Recorded(warnings=("The sender is blocked, so the turn was not stored.",))
        conversation_id = live_conversation(store, self._space_id, self._chat_id)
        origin = BatchOrigin(self._space_id, conversation_id, None, self._filed_by)
        stored_records: list[MessageWithMeta] = []
        if id:
            own = self._choose_id(conversation_id, id, turns)
            if own is None:
                return Recorded(warnings=(f"The turn {id!r} was retracted, so it was not stored again.",))
            turns = [replace(turn, id=own + (turn.id or "").removeprefix(id)) for turn in turns]
            stored_records = self._stored_records(conversation_id, own)
            if first.kind == "attachment" and first.edited:
                self._clear_caption(replace(first, id=own, text="", kind="message", meta=None))
            if first.id == answer_id(id):  # An answer alone is no part of the turn that it follows.
                stored_records = []
        if labels.title or labels.project:
            store.conversations.label(conversation_id, labels, replace_title=True, replace_project=True)
        # A stored turn gains no quote: the one that it had may have been erased.
        may_quote = not stored_records or QUOTED in stored_records[0].meta
        if quoted and may_quote and (kept := self._quote_to_keep(conversation_id, quoted, first.reply_to)):
            turns[0] = replace(turns[0], meta={**(first.meta or {}), QUOTED: quote_facts(kept)})
        ids = [self._put(origin, turn, stored_records) for turn in turns]
        if room:
            store.sessions.give_room(ids[-1], room)
        return self._recorded(conversation_id, [store.rosters.live.get(id).ref for id in ids])

    def _recorded(self, conversation_id: int, refs: list[str]) -> Recorded:
        self._warnings += [
            f"The conversation is in the trash, and the turn with it. `quoth restore {part.ref}` shows both again."
            for part in self._parts
            if part.id == conversation_id and part.trashed
        ]
        counts = self._counts
        return Recorded(
            refs=tuple(refs),
            added=counts["added"],
            edited=counts["edited"],
            known=counts["known"],
            warnings=tuple(self._warnings),
        )

    def _refuse_hidden(self, author_id: str | None) -> None:
        """Refuse ids that belong to what the agent cannot see: the turn would change it and reveal it."""
        if self._hidden.has_live_chat(self._space_id, self._chat_id):
            raise InvalidInput("That conversation id is not free, so nothing was stored. Choose another.")
        if author_id and self._hidden.has_author(self._space_id, author_id):
            raise InvalidInput(
                "That author id is not free, so nothing was stored. Choose another, or give only a name."
            )

    def _choose_id(self, conversation_id: int, id: str, turns: list[Turn]) -> str | None:
        """The id to store a turn under: a longer one if its own is taken. None if the turn was erased."""
        first = turns[0]
        sender = first.author_id and self._store.rosters.aliases.canonical(self._space_id, first.author_id)
        longer = longer_id(id, sender or first.author, first.role)
        if not self._stored_records(conversation_id, longer):
            if self._was_erased(conversation_id, id) or self._was_erased(conversation_id, longer):
                return None
            if not any(self._is_taken(conversation_id, id, turn) for turn in turns):
                return id
        self._warnings.append(f"The id {id!r} belongs to another author or role, so the turn is stored as {longer!r}.")
        return longer

    def _was_erased(self, conversation_id: int, id: str, *other_sources: str) -> bool:
        """Whether the id was retracted or forgotten, here or in an import from one of those sources."""
        keys = {turn_key(source, self._chat_id, id) for source in (LIVE, *other_sources)}
        is_forgotten = bool(self._store.markers.ids_among(self._space_id, keys))
        return is_forgotten or self._store.rosters.live.is_retracted(conversation_id, id)

    def _stored_records(self, conversation_id: int, id: str) -> list[MessageWithMeta]:
        return [self._store.rosters.live.get(each) for each in records_of(self._store, conversation_id, id)]

    def _is_taken(self, conversation_id: int, id: str, turn: Turn) -> bool:
        """Whether another message has the id. An answer is compared with the stored answer, the rest with the turn."""
        for stored in self._stored_records(conversation_id, answer_id(id) if turn.id == answer_id(id) else id):
            handle_id = live_handle(self._store, self._space_id, conversation_id, turn.author_id, turn.author)
            if classify(live_origin(turn, handle_id, stored), same_words=False) is Collision.OTHER_MESSAGE:
                return True
        return False

    def _clear_caption(self, blank: Turn) -> None:
        if (known := self._known(blank)) and self._revise(known, blank):
            self._counts["edited"] += 1

    def _quote_to_keep(self, conversation_id: int, quoted: Quoted, reply_to: str | None) -> Quoted | None:
        """The part of a quote to store: not words that are stored, erased or a blocked sender's."""
        store, id = self._store, quoted.author_id and str(quoted.author_id)
        if is_blocked(store, self._space_id, self._parts, id or None, quoted.author_name):
            return None
        if reply_to and self._was_erased(conversation_id, reply_to, *(part.source for part in self._parts)):
            return None
        if reply_to and any(records_of(store, part.id, reply_to) for part in self._parts):
            unusable = tuple(file for file in quoted.attachments if file.problem)
            return Quoted(attachments=unusable) if unusable else None
        return quoted

    def _put(
        self,
        origin: BatchOrigin,
        turn: Turn,
        stored_records: list[MessageWithMeta],
        before: MessageWithMeta | None = None,
    ) -> int:
        """Add or update one record, and return its id. A late caption or file joins the stored records.

        A new one goes to the end, or in front of the record `before`.
        """
        store, live = self._store, self._store.rosters.live
        if known := self._known(turn):
            self._counts["edited" if self._revise(known, turn) else "known"] += 1
            return known.id
        is_file = bool(stored_records) and turn.kind == "attachment"
        is_caption = bool(stored_records) and turn.id == turn_of(turn.id or "")
        if is_file or is_caption:
            # The record that was stored first shows what the turn replies to.
            meta = {key: value for key, value in (turn.meta or {}).items() if key != QUOTED}
            turn = replace(
                turn, time=instant(stored_records[0].time), reply_to=None, meta=meta, edited=turn.edited or is_caption
            )
        handle_id = live_handle(store, self._space_id, origin.conversation_id, turn.author_id, turn.author)
        before = stored_records[0] if is_caption else before
        turn = replace(turn, time=turn.time or (before and instant(before.time)) or self._now)
        draft = MessageDraft(turn, *times_of(turn, self._zone), handle_id, None)
        if handle_id:
            assert draft.time is not None
            spoke(store, origin, handle_id, turn, draft.time)
        self._counts["added"] += 1
        if before:
            return store.timeline.add(origin, [draft], live.before(origin.conversation_id, before.id), before.id)
        if is_file:
            stored_records.append(live.get(store.timeline.add_beside(origin, draft, stored_records[-1].id)))
            return stored_records[-1].id
        return store.timeline.add(origin, [draft], after=live.last_message(origin.conversation_id))

    def _known(self, turn: Turn) -> KnownMessage | None:
        """The stored record with this id. An imported one must have the same text too: its ids may differ."""
        for part in reversed(self._parts if turn.id else []):
            known = self._store.lookups.by_source_ids(part.id, [turn.id or ""]).get(turn.id)
            if known and (part.source == LIVE or known.text == turn.text):
                return known
        return None

    def _revise(self, known: KnownMessage, turn: Turn) -> bool:
        """Update a stored record from its own sender. Returns whether it got a new wording."""
        store = self._store
        stored = store.rosters.live.get(known.id).meta
        # A second try at a download has the last word on whether the file could be used.
        kept = {
            key: value for key, value in stored.items() if turn.kind != "attachment" or key not in ("problem", "limit")
        }
        if (meta := kept | dict(turn.meta or {})) != stored:
            store.rosters.live.set_meta(known.id, meta)
        # A wording that it had before is a late second delivery, unless the platform calls it an edit.
        same_words = turn.text == known.text or (not turn.edited and turn.text in store.editor.earlier(known.id))
        if classify(OriginMatch.SAME, same_words) is Collision.REPEAT:
            return False
        when = turn.edited if isinstance(turn.edited, datetime) else edit_time(known)
        edit = replace(turn, edited=when if when.tzinfo else when.replace(tzinfo=self._zone))
        return merge_wordings(store, self._space_id, known, MessageDraft(edit, known.time, None, None, None, None))
