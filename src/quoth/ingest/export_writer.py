"""The second reading of an export: its turns go to the store in bounded commits."""

from collections.abc import Iterator

from quoth.core.errors import Unreadable
from quoth.core.times import starts_session
from quoth.core.turns import Problem, Turn
from quoth.ingest import matching
from quoth.ingest.chat_writer import ChatWriter, Rebuild, open_conversation
from quoth.ingest.incoming import IncomingChat, Times, times_of
from quoth.ingest.markers.filter import forgotten_count, is_path_forgotten, restore_labels
from quoth.ingest.request import ImportRequest
from quoth.ingest.survey import Survey
from quoth.store import Store
from quoth.store.timeline import BatchOrigin

BATCH_TURNS = 2000
_BATCH_CHARACTERS = 8_000_000

# Each turn with its conversation, its times, and whether it opens a session.
_Batch = list[tuple[IncomingChat, Turn, Times, bool]]


class ExportWriter:
    """Reads a surveyed export again, and hands each chat's turns to its `ChatWriter`."""

    def __init__(self, store: Store, request: ImportRequest, survey: Survey) -> None:
        self._store = store
        self._request = request
        self._survey = survey
        self._signature = request.signature(survey.export.source)
        self._writers: dict[IncomingChat, ChatWriter] = {}
        self._import_ids: dict[int, int] = {}
        self._brought = brought_by(store, survey) if request.rebuild else {}
        self._is_reread = request.rebuild and store.imports.has_read(survey.summary.hash)
        self._keeps_path = True

    @property
    def gaining(self) -> list[IncomingChat]:
        """The stored chats that gained words which an earlier version of their source did not keep."""
        return [incoming for incoming, writer in self._writers.items() if writer.has_gained_words]

    def write(self) -> Iterator[tuple[int, int]]:
        """Store the export, one transaction a batch. Yields its numbers of sessions and of turns after each commit."""
        spaces = {incoming.space for incoming in self._survey.chats}
        for batch, finished in self._batches():
            by_chat: dict[IncomingChat, list[tuple[Turn, Times]]] = {}
            for incoming, turn, times, _ in batch:
                by_chat.setdefault(incoming, []).append((turn, times))
            with self._store.transaction(*spaces):
                for incoming, turns in by_chat.items():
                    self._write(incoming, turns)
                if finished:
                    self._finish()
            yield sum([opens for _, _, _, opens in batch]), len(batch)

    def _write(self, incoming: IncomingChat, turns: list[tuple[Turn, Times]]) -> None:
        store, writer = self._store, self._writers.get(incoming) or self._open(incoming)
        is_first = not writer.added
        writer.write(turns)
        # Words from an export's trash never surface. With nothing new, it may be an old one, and undoes no restore.
        if incoming.chat.trashed and is_first and writer.added and incoming.conversation_id:
            store.conversations.set_trashed(store.spaces.find(incoming.space), incoming.conversation_id, True)

    def _batches(self) -> Iterator[tuple[_Batch, bool]]:
        """Cut the turns into batches, at the ends of sessions where possible. The last comes with True."""
        zone = self._request.settings.zone
        batch: _Batch = []
        boundary = characters = 0
        current = None
        previous: dict[IncomingChat, int | None] = {}
        taken: dict[IncomingChat, int] = {}
        for item in self._survey.read():
            if not isinstance(item, tuple):
                continue
            incoming, turn = item
            # What a growing file gained since the survey was neither matched nor settled. The next import takes it.
            taken[incoming] = taken.get(incoming, 0) + 1
            if taken[incoming] > incoming.turns:
                continue
            if incoming.checksum(turn) != incoming.first_reading[taken[incoming] - 1]:
                break
            times = times_of(turn, zone)
            time = times.time
            opens = taken[incoming] == 1 or starts_session(previous.get(incoming), time)
            if opens or incoming is not current:
                boundary, current = len(batch), incoming
            if len(batch) >= BATCH_TURNS or characters > _BATCH_CHARACTERS:
                end = boundary or len(batch)
                yield batch[:end], False
                batch, boundary = batch[end:], 0
                characters = sum(len(turn.text) for _, turn, _, _ in batch)
            if time is not None:
                previous[incoming] = time
            batch.append((incoming, turn, times, opens))
            characters += len(turn.text)
        yield batch, True

    def _open(self, incoming: IncomingChat) -> ChatWriter:
        """Open a chat's conversation at its first turn, and link it to the record of this import."""
        store, request, summary = self._store, self._request, self._survey.summary
        space_id = store.spaces.ensure(incoming.space)
        # Matched again, since an earlier file or a hook may have stored some of it by now.
        matching.locate(store, incoming)
        is_unplaced = incoming.meets_other_form and not incoming.conversation_id
        if is_unplaced or incoming.is_placed or incoming.follows or incoming.matched_at != store.feed.head(space_id):
            matching.match_sequence(store, incoming)
        if request.include_forgotten:
            restore_labels(store, space_id, incoming)
        conversation_id = open_conversation(store, space_id, incoming, request.project)
        stored = store.conversations.get(conversation_id)
        if stored.trashed and self._survey.restores:
            store.conversations.set_trashed(space_id, conversation_id, False)
            summary.restored.append(stored.title)
        path_is_forgotten = is_path_forgotten(store, space_id, incoming, stored.ref)
        self._keeps_path &= not path_is_forgotten
        import_id = self._import_id(space_id, stored.ref)
        store.imports.cover(space_id, import_id, conversation_id)
        if path_is_forgotten:  # An earlier chat of the file may have begun the import.
            store.erasing.unlabel(conversation_id, title=False, file_name=True, places=False)
        origin = BatchOrigin(space_id, conversation_id, import_id, request.filed_by, self._survey.export.source.version)
        rebuild = None
        if request.rebuild:
            rebuild = Rebuild(self._brought.setdefault((space_id, conversation_id), set()), self._is_reread)
        self._writers[incoming] = ChatWriter(store, incoming, origin, summary, rebuild)
        return self._writers[incoming]

    def _import_id(self, space_id: int, conversation_ref: str) -> int:
        if space_id not in self._import_ids:
            summary = self._survey.summary
            # Beside the words that stayed, the file's hash would confirm a guess of those that were forgotten.
            hash = conversation_ref if forgotten_count(summary.omitted) else summary.hash
            self._import_ids[space_id] = self._store.imports.begin(
                space_id, summary.file if self._keeps_path else "", hash, self._signature
            )
        return self._import_ids[space_id]

    def _finish(self) -> None:
        """In the last transaction: apply corrections, drop what a rebuild lost, and mark the file as read."""
        store, summary = self._store, self._survey.summary
        summary.warnings += [f"{summary.file}: {warning}" for warning in self._warnings()]
        for incoming, writer in self._writers.items():
            if writer.corrections and incoming.conversation_id:
                store.editor.retime(store.spaces.find(incoming.space), incoming.conversation_id, writer.corrections)
        for incoming, writer in self._writers.items():
            self._survey.forgotten.update_markers(incoming, has_grown=bool(writer.added))
        restated = {id for writer in self._writers.values() for id in writer.restated}
        for (space_id, conversation_id), ids in self._brought.items():
            summary.dropped += len(ids - restated)
            store.editor.delete(ids - restated)
            store.editor.settle(space_id, conversation_id)
            store.imports.reopen(space_id)
        if sum(incoming.turns for incoming in self._survey.chats) == summary.added + summary.known + summary.blocked:
            # Otherwise the hash may be of another content than the one that was read.
            if self._survey.export.file.has_its_size():
                # A seal would confirm a guess of forgotten words, as the hash would.
                marks = {} if forgotten_count(summary.omitted) else self._survey.export.marks()
                store.imports.finish(self._import_ids.values(), summary.memo(self._keeps_path) | marks)
        elif self._request.rebuild:
            raise Unreadable("it changed while it was read")
        else:
            summary.note(Problem("it changed while it was read. Import it again"))

    def _warnings(self) -> Iterator[str]:
        writers = self._writers.values()
        if shifted := sum(writer.shifted for writer in writers):
            yield (
                f"{shifted:,} stored messages read as other times now, so the time zone, date order or --date differs"
                " from their first import. They were not doubled, and keep their stored times."
                " To change those, import it again with --rebuild."
            )
        if collisions := sum(writer.collisions for writer in writers):
            yield (
                f"{collisions:,} messages have the id of another author's message, or of one sent at another time."
                " Each is kept, under a longer id."
            )
        for incoming, writer in self._writers.items():
            own = self._store.conversations.get(incoming.conversation_id or 0) if writer.added else None
            if own and own.trashed:
                yield f"{writer.added:,} new messages went to {own.ref}, which stays in the trash."
            for conversation_id, count in writer.elsewhere.items():
                holder = self._store.conversations.get(conversation_id)
                if holder.trashed or incoming.anonymous or incoming.has_forms or incoming.holders:
                    where = "in the trash; `quoth restore` shows them again" if holder.trashed else "stored apart"
                    yield f"{count:,} of its messages are in the conversation {holder.ref}, which is {where}."
            for stats in incoming.senders.values():
                if stats.answer and stats.answer.blocked and stats.stored and not self._request.rebuild:
                    yield f"{stats.stored:,} messages of {stats.name} were stored before the block, and they stay."


def brought_by(store: Store, survey: Survey) -> dict[tuple[int, int], set[int]]:
    """The messages that earlier imports of this export stored, by space and conversation.

    Of a file with other content at the same place, only those count that this one holds too.
    """
    held = {id for incoming in survey.chats for stats in incoming.senders.values() for id in stats.stored_ids}
    brought: dict[tuple[int, int], set[int]] = {}
    for space_id in {store.spaces.find(incoming.space) for incoming in survey.chats}:
        earlier = store.imports.of_export(space_id, survey.summary.hash, survey.summary.file)
        for import_id, same_content in earlier.items():
            for conversation_id in store.imports.conversations(import_id):
                ids = store.imports.brought(import_id, conversation_id)
                if ids := ids if same_content else [id for id in ids if id in held]:
                    brought.setdefault((space_id, conversation_id), set()).update(ids)
    return brought
