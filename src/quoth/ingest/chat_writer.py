"""Storing one conversation's turns, batch by batch. The caller holds the transaction."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from quoth.chats.projects import checkout_of, is_on_this_machine, project_of
from quoth.core.errors import Unreadable
from quoth.core.imports import Summary
from quoth.core.turns import Turn
from quoth.ingest import matching
from quoth.ingest.clocks import MINUTE, is_zone_shift
from quoth.ingest.collisions import merge_wordings, resolve
from quoth.ingest.copies import CopyMerger
from quoth.ingest.exclusions import CODING_SOURCES
from quoth.ingest.fingerprints import shared_id_key, text_key
from quoth.ingest.incoming import (
    NOBODY,
    IncomingChat,
    NewPerson,
    SenderAnswer,
    SenderKey,
    SenderStats,
    Times,
    sender_of,
)
from quoth.ingest.markers.filter import allowed_labels
from quoth.ingest.senders import former_handle
from quoth.sources.registry import shared_kind
from quoth.store import Store
from quoth.store.lookups import KnownMessage
from quoth.store.people import HandleStatus
from quoth.store.timeline import BatchOrigin, MessageDraft

# What a call's `meta` gains once its result has come.
_RESULT_FACTS = frozenset(("outcome", "effects"))


def open_conversation(store: Store, space_id: int, incoming: IncomingChat, project: str | None) -> int:
    """Create the conversation if it is new, and bring its labels up to date."""
    chat = incoming.chat
    newest = None
    if incoming.conversation_id is None:
        incoming.conversation_id = store.conversations.create(
            space_id, incoming.source, chat, incoming.file_name, shared_kind(incoming.source, chat)
        )
    else:
        newest = store.conversations.newest_time(incoming.conversation_id)
        if (incoming.meets_other_form or incoming.adopts) and chat.id:
            store.conversations.identify(incoming.conversation_id, chat.id)
    labels = replace(chat, project=project or chat.project or (project_of(chat.folder) if chat.folder else None))
    labels = allowed_labels(store, space_id, incoming.source, incoming.conversation_id, labels)
    # An older export must not bring an old title back.
    is_latest = newest is None or incoming.last_time is None or incoming.last_time >= newest
    store.conversations.label(incoming.conversation_id, labels, replace_title=is_latest, replace_project=bool(project))
    # A worktree tells its repository only while it is there.
    if labels.folder and is_on_this_machine(labels.folder):
        store.captures.note_checkout("conversations", incoming.conversation_id, checkout_of(labels.folder))
    return incoming.conversation_id


class Rebuild(NamedTuple):
    """The state of `--rebuild`, in which what the source says now replaces what is stored."""

    # The messages that earlier imports of this export brought.
    brought: set[int]
    # These very bytes were imported before, so other words are another reading of them, and no edit.
    is_reread: bool


class ChatWriter:
    """Writes the turns of one chat in order: adds the new ones, and updates those that are stored."""

    def __init__(
        self,
        store: Store,
        incoming: IncomingChat,
        origin: BatchOrigin,
        summary: Summary,
        rebuild: Rebuild | None = None,
    ) -> None:
        self._store = store
        self._incoming = incoming
        self._origin = origin
        self._summary = summary
        self._rebuild = rebuild
        is_session = incoming.source in CODING_SOURCES and not incoming.anonymous
        self._copies = CopyMerger(store, incoming, origin) if is_session else None
        self._handles: dict[SenderKey, HandleStatus] = {}
        # New turns in a row, which are inserted together.
        self._unwritten: list[MessageDraft] = []
        self._appends = False
        # The stored messages of this batch that an earlier version of the source had read.
        self._reread: list[int] = []
        # The conversations in which this batch restated a message outside a rebuild.
        self._unsettled: set[int] = set()
        # The turns met so far, those of them that are matched by sequence, and the next of these that is stored.
        self._turns = self._sequenced = self._next_aligned = 0
        # The stored message that the next new one follows.
        self.cursor: int | None = None
        self.added = 0
        # Whether an earlier version of the source had read the chat, and this one keeps words that it may have missed.
        self._was_outdated = self._keeps_more = False
        self.restated: set[int] = set()
        # Stored messages whose clock now reads as another moment.
        self.shifted = 0
        # (instant, offset, id) of the stored messages whose time a less exact form of the chat got wrong.
        self.corrections: list[tuple[int, int | None, int]] = []
        # The longer ids of the turns whose own id belongs to another message, and how many of those are new.
        self._longer_ids: dict[str | None, str | None] = {}
        self.collisions = 0
        # The other conversations in which its turns are stored, with how many.
        self.elsewhere: Counter[int] = Counter()
        for sender, stats in incoming.senders.items():
            if stats.answer:
                self._handle(sender, stats)

    @property
    def has_gained_words(self) -> bool:
        """Whether a conversation that an earlier version of the source had read gained what that did not keep."""
        return self._was_outdated and self._keeps_more

    def append_after(self, last_id: int | None) -> None:
        """Put all new turns after this message, as when a live transcript goes on."""
        self.cursor, self._appends = last_id, True

    def write(self, turns: Sequence[tuple[Turn, Times]]) -> None:
        """Store one batch. A turn is looked for by its id, or else by the alignment that matching made."""
        store, incoming, space_id = self._store, self._incoming, self._origin.space_id
        if self._copies:
            covered = len(turns) - len(turns := self._copies.merge(turns))
            self._summary.known += covered
            self._turns += covered
        by_id = matching.known_by_id(store, space_id, incoming, {turn.id for turn, _ in turns if turn.id})
        aligned = incoming.aligned[self._sequenced : self._sequenced + len(turns)] if incoming.aligned else ()
        by_message_id = store.lookups.by_ids([id for id in aligned if id])
        seen_ids: set[str] = set()
        # By handle: the latest display name among the new turns, and its time.
        names: dict[int, tuple[str, int | None]] = {}
        for turn, times in turns:
            self._turns += 1
            if turn.id in seen_ids:  # Streaming clients repeat a turn, and its first form may still be unwritten.
                self._flush(None)
                by_id |= matching.known_by_id(store, space_id, incoming, [turn.id])
            key = self._match_key(turn, times)
            known = self._next_in_sequence(key, by_message_id) if incoming.is_sequenced(turn) else None
            if turn.id:
                seen_ids.add(turn.id)
                if known and known.source_id not in (None, turn.id):  # Equal words in that place, under another id.
                    known = None
                if holder := by_id.get(turn.id):
                    turn, known = self._resolve(turn, times, holder)
                    key = key if turn.id == holder.source_id else self._match_key(turn, times)
            if turn.reply_to in self._longer_ids:
                turn = replace(turn, reply_to=self._longer_ids[turn.reply_to])
            draft = self._draft(turn, times, key)
            if draft is None:
                self._summary.blocked += 1
            elif known:
                self._update(known, draft)
            else:
                self._unwritten.append(draft)
                self._keeps_more |= turn.since > 1
                if draft.handle_id and turn.author and not (incoming.lacks_names and turn.author == turn.author_id):
                    names[draft.handle_id] = turn.author, draft.time
        self._flush(self._next_stored())
        store.editor.note_reader(self._reread, self._origin.reader_version)
        self._reread = []
        self._drop_misread({turn.replaces for turn, _ in turns if turn.replaces})
        self._settle_names(names)

    def _settle_names(self, names: dict[int, tuple[str, int | None]]) -> None:
        """Keep the senders' latest names, and index again the messages that gained theirs."""
        store = self._store
        while self._unsettled:
            store.editor.settle(self._origin.space_id, self._unsettled.pop())
        for handle_id, (name, time) in names.items():
            store.handles.rename(handle_id, name, time)

    def _drop_misread(self, source_ids: set[str]) -> None:
        """Erase the records that were stored by mistake: by an older reader, or before a later line told better."""
        store, origin = self._store, self._origin
        found = store.lookups.by_source_ids(origin.conversation_id, source_ids).values()
        if ids := [each.id for each in found if each.reader_version <= origin.reader_version]:
            store.editor.erase(origin.space_id, origin.conversation_id, ids)
            self._summary.dropped += len(ids)

    def _match_key(self, turn: Turn, times: Times) -> int | None:
        """The key by which a later import can find this message without its conversation's id."""
        incoming = self._incoming
        if incoming.is_sequenced(turn) or incoming.has_forms:
            return text_key(incoming.source, turn, times.wall, incoming.anonymous)
        return shared_id_key(incoming.source, turn.id) if turn.id and incoming.chat.shared_ids else None

    def _next_in_sequence(self, key: int | None, by_message_id: dict[int, KnownMessage]) -> KnownMessage | None:
        """The stored message, if any, that the alignment gives to the next turn."""
        incoming, index = self._incoming, self._sequenced
        self._sequenced += 1
        if incoming.prints is None or incoming.aligned is None:
            return None
        if index >= len(incoming.prints) or incoming.prints.keys[index] != key:
            raise Unreadable("it changed while it was read; import it again")
        return by_message_id.get(incoming.aligned[index])

    def _resolve(self, turn: Turn, times: Times, holder: KnownMessage) -> tuple[Turn, KnownMessage | None]:
        """The turn under the id by which it is stored, which is a longer one if `holder` is another message."""
        found = resolve(self._store, self._origin.space_id, self._incoming, turn, times, holder)
        if found is holder:
            return turn, holder
        id, known = (found, None) if isinstance(found, str) else (found.source_id, found)
        self._longer_ids[turn.id] = id
        self.collisions += known is None
        return replace(turn, id=id), known

    def _draft(self, turn: Turn, times: Times, key: int | None) -> MessageDraft | None:
        """The turn with its sender's handle, ready to store. None if the sender is blocked."""
        incoming, sender, handle_id = self._incoming, sender_of(turn), None
        if sender != NOBODY:
            status = self._handles.get(sender) or self._handle(
                sender, incoming.senders.setdefault(sender, SenderStats(turn.author))
            )
            if status.blocked:
                return None
            handle_id = status.id
        return MessageDraft(turn, *times, handle_id, key)

    def _handle(self, sender: SenderKey, stats: SenderStats) -> HandleStatus:
        """Find or create the sender's handle, and apply the human's answer to it."""
        handles, space_id, key = self._store.handles, self._origin.space_id, self._incoming.handle_key(sender)
        assert key
        status = handles.find(space_id, key)
        if status and stats.is_namesake:
            handles.free_name(status.id)
        if not status or stats.is_namesake:
            status = handles.create(space_id, key)
        former = former_handle(self._store, space_id, self._incoming, sender)
        # To leave a name unlinked says nothing against what was settled for that sender in the chat's other form.
        is_open = not (status.settled and key.author_id != sender[0]) and not (former and former.settled)
        answer = stats.answer if is_open or stats.answer != SenderAnswer() else None
        if former and not answer and former.blocked:
            status = former
        elif former:
            status = self._merge_handles(former, status)
        if answer:
            person, blocked = answer
            answered = HandleStatus(status.id, person.id if isinstance(person, NewPerson) else person, True, blocked)
            if answered != status:
                handles.settle(status.id, answered.person_id, blocked)
                if status.blocked:  # Other files may hold what was left out.
                    self._store.imports.reopen(space_id)
            status = answered
        self._handles[sender] = status
        return status

    def _merge_handles(self, former: HandleStatus, kept: HandleStatus) -> HandleStatus:
        """Make one handle of a sender's two, unless a human linked them to different people."""
        if former.person_id and (kept.blocked or kept.person_id not in (None, former.person_id)):
            return kept
        if former.settled and not (kept.person_id or kept.blocked):
            kept = kept._replace(person_id=former.person_id, settled=True)
            self._store.handles.settle(kept.id, kept.person_id)
        self._store.rosters.aliases.absorb(self._origin.space_id, former.id, kept.id)
        return kept

    def _update(self, known: KnownMessage, draft: MessageDraft) -> None:
        """Take in what a turn that is stored already adds: an edit, a correction, an id or a better time."""
        store, origin, incoming, turn = self._store, self._origin, self._incoming, draft.turn
        self._summary.known += 1
        if known.conversation_id != origin.conversation_id:
            if not (self.elsewhere[known.conversation_id] or incoming.has_forms or incoming.holders):
                store.conversations.fork_from(origin.conversation_id, known.conversation_id)
            self.elsewhere[known.conversation_id] += 1
        elif not self._appends:
            self._flush(known.id)
            self.cursor = known.id
        known = self._correct(known, draft)
        if self._rebuild and known.conversation_id == origin.conversation_id:
            self.restated.add(known.id)
            # A form without ids must not undo what the better form brought.
            if known.id in self._rebuild.brought or not (incoming.has_forms and incoming.anonymous):
                self._restate(known, draft, self._rebuild.is_reread)
                return
        self._take_wording(known, draft)
        is_own = known.conversation_id == origin.conversation_id
        is_best_form = incoming.has_forms and not incoming.anonymous and turn.id and is_own
        if is_best_form and known.source_id is None:
            store.editor.identify(known.id, draft)
        if draft.time is None or not _minutes_differ(known.time, draft.time):
            return
        is_off_by_zone = known.time is None or is_zone_shift(known.time, draft.time)
        if draft.wall is not None or not turn.id:
            self.shifted += 1
        elif is_best_form and turn.edited != turn.time and is_off_by_zone:
            self.corrections.append((draft.time, draft.utc_offset, known.id))

    def _take_wording(self, known: KnownMessage, draft: MessageDraft) -> None:
        store, space_id, incoming, turn = self._store, self._origin.space_id, self._incoming, draft.turn
        # Notices and files that are matched by sequence are worded in several ways, and that is no edit.
        is_loose = (incoming.is_sequenced(turn) or incoming.has_forms) and not (incoming.has_forms and turn.edited)
        if (incoming.holders or incoming.lacks_names) and draft.edited_at == known.edited_at:
            # Nor is it one that Slack's whole export has names where its day files have ids.
            if not incoming.lacks_names and (turn.text, turn.author) != (known.text, known.author):
                store.editor.restate(known.id, draft, keep_wording=False)
                self._unsettled.add(known.conversation_id)
                self._summary.corrected += 1
                if draft.handle_id and turn.author:
                    store.handles.rename(draft.handle_id, turn.author, draft.time, regardless=True)
        elif turn.kind == "message" or not is_loose:
            self._summary.edited += merge_wordings(store, space_id, known, draft)
        elif turn.kind == "attachment" and turn.text != known.text:
            self._summary.edited += store.editor.name_attachment(space_id, known.id, draft)

    def _correct(self, known: KnownMessage, draft: MessageDraft) -> KnownMessage:
        """Take in what a later version of the source reads better, and a call's outcome, which comes after it."""
        origin, turn = self._origin, draft.turn
        # A form without ids knows less than the one that may have brought the message.
        is_outdated = known.reader_version < origin.reader_version and not self._incoming.any_form
        if is_outdated:
            self._reread.append(known.id)
            self._was_outdated = True
        is_exact = turn.id == known.source_id and bool(turn.id or turn.kind == "message")
        if not (is_exact and (is_outdated or _RESULT_FACTS.intersection(turn.meta or ()))):
            return known
        # Other words are a better reading, unless the author's edit explains them.
        rewords = is_outdated and not (turn.edited or turn.earlier or (known.edited and turn.role == "human"))
        is_corrected = self._store.editor.correct(origin.space_id, known.id, draft, not rewords)
        self._summary.corrected += is_corrected
        self._keeps_more |= is_corrected and is_outdated
        return known._replace(text=turn.text) if rewords else known

    def _restate(self, known: KnownMessage, draft: MessageDraft, is_reread: bool) -> None:
        """Replace a stored message in a rebuild."""
        editor = self._store.editor
        keeps_wordings = bool(editor.earlier(known.id)) or (not is_reread and draft.turn.kind == "message")
        if keeps_wordings:
            self._summary.edited += merge_wordings(self._store, self._origin.space_id, known, draft)
        editor.restate(known.id, draft, keep_wording=keeps_wordings)

    def _flush(self, before: int | None) -> None:
        """Insert the waiting new turns between the cursor and the message `before`."""
        if self._unwritten:
            self.cursor = self._store.timeline.add(self._origin, self._unwritten, self.cursor, before)
            self._summary.added += len(self._unwritten)
            self.added += len(self._unwritten)
            self._unwritten = []

    def _next_stored(self) -> int | None:
        """The next stored message that a later batch will meet."""
        aligned, anchors = self._incoming.aligned or (), self._incoming.anchors
        # From where the last batch stopped looking, or a long run of new turns would be scanned for each.
        ahead = range(max(self._sequenced, self._next_aligned), len(aligned))
        self._next_aligned = next((at for at in ahead if aligned[at]), len(aligned))
        if self._next_aligned < len(aligned):
            return aligned[self._next_aligned]
        at = bisect_left(anchors, (self._turns, 0))
        return anchors[at][1] if at < len(anchors) else None


def _minutes_differ(stored: int | None, incoming: int) -> bool:
    """Compare by the minute, since some phones leave the seconds out."""
    return stored is None or stored // MINUTE != incoming // MINUTE
