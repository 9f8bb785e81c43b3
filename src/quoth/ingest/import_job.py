"""One import, in three steps: `plan` reads, the caller answers the questions, `run` writes."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from quoth.chats.sessions import Sessions
from quoth.core.errors import QuothError, Unreadable, Unsettled
from quoth.core.imports import FileSummary, ImportSummary
from quoth.core.markers import SpaceMarkers
from quoth.core.records import Progress
from quoth.core.settings import Settings
from quoth.core.turns import Problem
from quoth.ingest import senders
from quoth.ingest.discovery import Export, ExportFinder, reason_of
from quoth.ingest.exclusions import ExcludedTurns
from quoth.ingest.export_writer import BATCH_TURNS, ExportWriter, brought_by
from quoth.ingest.incoming import IncomingChat, NewPerson
from quoth.ingest.markers.filter import ForgottenFilter, forgotten_count
from quoth.ingest.ordering import AmbiguousChat, arrange
from quoth.ingest.plain_copies import PlainCopies
from quoth.ingest.request import ImportRequest
from quoth.ingest.roster_import import RosterImport
from quoth.ingest.senders import Sender
from quoth.ingest.survey import Survey
from quoth.ingest.transcript_cache import TranscriptCache
from quoth.store import Store

if TYPE_CHECKING:
    from concurrent.futures import Future

    from quoth.ingest.worker import WorkerProcess

WORKER_BYTES = 4_000_000
# The fewest new records for which the worker opens the index.
_INDEXED_AT_ONCE = 1000
_SAMPLE_SIZE = 1000
_MOST_NAMED = 20
# Space, source and id.
_ChatKeys = set[tuple[str, str, str | None]]


class ImportJob:
    """The state of one import. `Imports.start` makes it, and `keep` holds its zips open."""

    def __init__(self, store: Store, home: Path, request: ImportRequest, keep: ExitStack) -> None:
        self._store = store
        self._home = home
        self._finder = ExportFinder(request, home, keep, store.imports.by_file)
        self._keep = keep
        self._cache = TranscriptCache(request.read_options)
        self._forgotten = ForgottenFilter(store, request.include_forgotten)
        self._plain_copies = PlainCopies(store, request, self._forgotten)
        self._excluded = ExcludedTurns(store, request.space or request.settings.space, request.read_options)
        self._markers: list[SpaceMarkers] = []
        self._rosters = RosterImport(store, request)
        self._surveys: list[Survey] = []
        self._files: list[FileSummary] = []
        self._earlier: dict[str, dict[str, Any] | None] = {}
        self._sample: list[str] = []
        self._ambiguous_chats: list[AmbiguousChat] = []
        self._names: set[str] = set()
        self._spaces: list[str] = []
        self._extends = False
        # By space: the stored conversations that gained words which an earlier version of their source did not keep.
        self._gaining: Counter[str] = Counter()
        self._worker: WorkerProcess | None = None
        # The worker's latest turn at the word index, and how many records had been stored when that was queued.
        self._indexing: Future[None] | None = None
        self._indexed = 0
        self._started = time.monotonic()
        self.request = request
        self.senders: list[Sender] = []
        # The owner of each space, where the human named one.
        self.owners: dict[str, int | NewPerson] = {}
        self.warnings: list[str] = []

    @property
    def unsettled(self) -> list[Sender]:
        """The senders who still need an answer."""
        return senders.unsettled(self.senders)

    @property
    def ambiguous_chats(self) -> list[AmbiguousChat]:
        """The chats that a human still has to place."""
        return [ambiguous for ambiguous in self._ambiguous_chats if not ambiguous.incoming.is_placed]

    @property
    def chats(self) -> list[IncomingChat]:
        return [incoming for survey in self._surveys for incoming in survey.chats]

    @property
    def spaces(self) -> list[str]:
        """The spaces that the files go to, or went to before."""
        return list(dict.fromkeys([*self._spaces, *(space for file in self._files for space in file.spaces)]))

    def origins(self) -> dict[IncomingChat, tuple[str, int]]:
        """Each chat's file and its place there. Another job on the same files finds the same, in any time zone."""
        return {
            incoming: (survey.export.file.label, number)
            for survey in self._surveys
            for number, incoming in enumerate(survey.chats)
        }

    def plan(self) -> Iterator[Progress]:
        """Find and read the files. Raises Unreadable if some were refused and none can be imported."""
        for number, _ in enumerate(self._finder.walk(), 1):
            if number % 500 == 0:
                yield Progress(phase="finding", done=number, total=0, unit="files")
        exports = self._finder.exports
        self._read_ahead(exports)
        self._find_excluded(exports)
        seen: set[int] | None = set() if self.request.dry_run else None
        turns = 0
        for number, export in enumerate(exports):
            if self.request.limit is not None and len(self._surveys) >= self.request.limit:
                self.warnings.append(f"--limit left {len(exports) - number:,} files for another run.")
                break
            for read in self._survey(export, seen):
                yield Progress(phase="reading", done=number, total=len(exports), unit="files", messages=turns + read)
            turns += self._surveys[-1].turns if self._surveys and self._surveys[-1].export is export else 0
        if self._finder.refused and not self._files:
            raise Unreadable("\n".join(map(describe_problem, self._finder.refused[:_MOST_NAMED])))
        self.warnings += self._plain_copies.warnings
        self._extends = any(incoming.conversation_id for incoming in self.chats)
        self._surveys, self._ambiguous_chats = arrange(self._store, self._surveys)
        self._spaces = list(dict.fromkeys(incoming.space for incoming in self.chats))
        self._names = {stats.name for incoming in self.chats for stats in incoming.senders.values() if stats.name}
        self.senders = senders.gather(self._store, self.chats)

    def place(self, incoming: IncomingChat, into: int | IncomingChat | None) -> None:
        """Have a chat without ids continue a stored one, one of this import, or none."""
        incoming.is_placed = True
        if isinstance(into, IncomingChat):
            incoming.follows = into
        elif into:
            incoming.conversation_id = into
            self.senders = senders.gather(self._store, self.chats)

    def rebuild_counts(self) -> tuple[int, int]:
        """How many stored messages a rebuild replaces, and how many of those will not come back."""
        brought = {id for each in self._surveys for ids in brought_by(self._store, each).values() for id in ids}
        blocked = self._blocked_senders()
        kept = (stats for incoming in self.chats for stats in incoming.senders.values() if id(stats) not in blocked)
        return len(brought), len(brought.difference(*(stats.stored_ids for stats in kept)))

    def check_settled(self) -> None:
        """Raise Unsettled, listing the open questions, if there are any."""
        questions = [str(ambiguous) for ambiguous in self.ambiguous_chats]
        if not questions and (open_senders := self.unsettled):
            listed = [f"  {_describe_sender(sender)}" for sender in open_senders[:_MOST_NAMED]]
            if len(open_senders) > _MOST_NAMED:
                listed.append(f"  and {len(open_senders) - _MOST_NAMED:,} more, which --dry-run --json lists")
            flags = (
                'Settle each with --person "SENDER=PERSON" (someone in `quoth people`) or --block SENDER, leave the'
                " rest unlinked with --unlinked, or run this on a terminal to be asked."
            )
            questions = ["Nothing was written, because these senders are not settled:", *listed, flags]
        if questions:
            raise Unsettled("\n".join(questions))

    def run(self) -> Iterator[Progress]:
        """Store the messages, yielding after each commit."""
        if self.request.dry_run:
            self._estimate()
            return
        self.check_settled()
        total = sum(survey.summary.sessions for survey in self._surveys)
        touched: _ChatKeys = set()
        with self._store.transaction(*self._spaces, *self._rosters.spaces) if self.request.rebuild else nullcontext():
            self._excluded.remember()
            self._store_markers()
            self._create_people()
            done = messages = 0
            for group in _commit_groups(self._surveys):
                for sessions, turns in self._store_group(group, touched):
                    done, messages = done + sessions, messages + turns
                    self._index_ahead(messages)
                    yield Progress(phase="storing", done=done, total=total, unit="sessions", messages=messages)
            self.warnings += self._rosters.write(self._markers)
        self.warnings += self._unseen_by_forgets()
        self._index_ahead(None)

    def finish_beside_worker(self) -> Iterator[Progress]:
        """If a worker is indexing the words, derive the sessions' topics meanwhile, and then wait for it."""
        if self._indexing:
            for space in self._spaces:
                yield from Sessions(self._store, self.request.settings).refresh(space)
            self._indexing.result()

    def drop_plan(self) -> None:
        """Free the plan once all is stored, since indexing needs the memory."""
        self._surveys, self._ambiguous_chats, self.senders, self._markers = [], [], [], []
        self._forgotten = ForgottenFilter(self._store)
        self._plain_copies = PlainCopies(self._store, self.request, self._forgotten)

    def summary(self) -> ImportSummary:
        summary = ImportSummary(
            files=self._files,
            skipped=self._finder.skipped,
            problems=list(self._finder.refused),
            warnings=self._finder.warnings + self.warnings,
            topics=self._topics(),
            timezone=str(self.request.settings.zone),
            dry_run=self.request.dry_run,
            rebuilt=self.request.rebuild,
            extends=self._extends or any(file.unchanged or file.extends for file in self._files),
            seconds=time.monotonic() - self._started,
        )
        for file in self._files:
            summary.include(file)
        if forgotten_count(summary.omitted):
            summary.warnings.append(
                "Forgotten records were left out. --include-forgotten imports them again on purpose."
            )
        return summary

    def _unseen_by_forgets(self) -> Iterator[str]:
        """A forget keeps no words, so only the human can tell whether the new ones hold what it was after."""
        for space, count in self._gaining.items():
            if self._store.spaces.erasures(self._store.spaces.find(space)):
                yield (
                    f"{count:,} stored conversation{'s' * (count != 1)} in the space {space} gained words that an"
                    " earlier Quoth did not keep, so no earlier forget saw them. Repeat each `quoth forget --matching`"
                    " that you ran there."
                )

    def _topics(self) -> list[str]:
        if not self._sample:
            return []
        from quoth.text.keywords import WordCounts  # It loads the stemmer.

        return WordCounts(self._sample).keywords(self._names)

    def _earlier_summary(self, export: Export) -> dict[str, Any] | None:
        """The summary of a file that need not be read again."""
        request, label = self.request, export.file.label
        if request.rebuild or request.reread or request.include_forgotten:
            return None
        if label not in self._earlier:
            signature = request.signature(export.source)
            self._earlier[label] = self._store.imports.finished(export.hash(), signature, export.is_named)
        return self._earlier[label]

    def _read_ahead(self, exports: list[Export]) -> None:
        """Start a worker on the transcripts, if there are enough to repay its start."""
        if not self.request.may_use_worker or self.request.limit is not None:
            return
        unread = []
        for export in exports:
            with suppress(OSError):
                if export.is_transcript and not self._earlier_summary(export):
                    unread.append(export)
        if sum(export.file.size for export in unread) >= WORKER_BYTES:
            from quoth.ingest.worker import start_worker

            self._worker = start_worker(self._keep)
            if self._worker:
                self._cache.read_ahead(unread, self._worker)

    def _index_ahead(self, stored: int | None) -> None:
        """Have the worker index the words that are stored by now. `stored` counts the records, and None is all."""
        is_idle = self._indexing is None or self._indexing.done()
        if self._worker and (stored is None or (is_idle and stored >= self._indexed + _INDEXED_AT_ONCE)):
            place = (self._home, self.request.settings.database_url, self._spaces)
            self._indexing = self._worker.queue(self._worker.call, _index_words, *place)
            self._indexed = stored or 0

    def _find_excluded(self, exports: list[Export]) -> None:
        """Collect the excluded turns first, since a fork may come before the transcript that it copies."""
        for export in exports:
            if self._excluded.applies_to(export.source):
                self._excluded.look_around(export.source, export.file)
                with suppress(Unreadable, OSError):
                    if not self._earlier_summary(export):
                        self._excluded.read(export.source, export.file)

    def _survey(self, export: Export, seen: set[int] | None) -> Iterator[int]:
        """Survey one export and keep the result, or note why it is refused. Yields the turns read so far."""
        request = self.request
        summary = FileSummary(file=export.file.label, source=export.source.name, rebuilt=request.rebuild)
        survey = Survey(self._store, request, export, summary, self._forgotten, self._excluded.keys, self._cache)
        try:
            summary.hash = export.hash()
            if earlier := self._earlier_summary(export):
                summary.recall(earlier)
                self._files.append(summary)
                return
            for _ in survey.scan(seen):
                yield survey.turns
            if refusal := self._plain_copies.refusal(survey):
                self._files.append(refusal)
                self._cache.drop(export)
                return
        except Exception as error:
            self._finder.refused.append(Problem(_failure(error, export), file=summary.file))
            return
        if summary.problems and request.rebuild and not self._store.imports.has_read(summary.hash):
            first = describe_problem(summary.problems[0])
            raise Unreadable(f"{first}. A rebuild needs a file that reads whole, so nothing was changed.")
        if summary.problems and not (survey.turns or survey.rosters or forgotten_count(summary.omitted)):
            self._finder.refused += summary.problems
            return
        summary.extends = any(incoming.conversation_id for incoming in survey.chats)
        summary.spaces = list(dict.fromkeys(incoming.space for incoming in survey.chats))
        self._sample += survey.sample
        self._sample, survey.sample = self._sample[:: 1 + len(self._sample) // (2 * _SAMPLE_SIZE)], []
        self._files.append(summary)
        self._markers += survey.markers
        self._rosters.add(survey.rosters)
        if survey.turns:
            self._surveys.append(survey)
        yield survey.turns

    def _blocked_senders(self) -> set[int]:
        """The `id()` of each blocked sender's `SenderStats`."""
        return {id(in_chat.stats) for sender in self.senders for in_chat in sender.per_chat if in_chat.is_blocked}

    def _estimate(self) -> None:
        """Fill in a dry run's counts from the surveys."""
        blocked = self._blocked_senders()
        for survey in self._surveys:
            summary = survey.summary
            for incoming in survey.chats:
                if (
                    survey.restores
                    and incoming.conversation_id
                    and (stored := self._store.conversations.get(incoming.conversation_id)).trashed
                ):
                    summary.restored.append(stored.title)
                for stats in incoming.senders.values():
                    if id(stats) in blocked:
                        summary.blocked += stats.records
                    else:
                        summary.known += stats.stored
                        summary.added += stats.records - stats.stored

    def _store_markers(self) -> None:
        for markers in self._markers:
            with self._store.transaction(space := self.request.space or markers.space):
                self._store.markers.merge(self._store.spaces.ensure(space), markers)

    def _create_people(self) -> None:
        store = self._store
        answered = [(sender.space, in_chat.stats.answer) for sender in self.senders for in_chat in sender.per_chat]
        people = [(space, answer.person) for space, answer in answered if answer] + list(self.owners.items())
        new = [(space, person) for space, person in people if isinstance(person, NewPerson)]
        if not new and not self.owners:
            return
        with store.transaction(*{space for space, _ in new}, *self.owners):
            for space, person in new:
                person.id = person.id or store.people.create(store.spaces.ensure(space), person.name, "person")
            for space, owner in self.owners.items():
                store.people.set_owner(store.spaces.ensure(space), owner if isinstance(owner, int) else owner.id or 0)

    def _store_group(self, group: list[Survey], touched: _ChatKeys) -> Iterator[tuple[int, int]]:
        """Write some exports. Yields the numbers of sessions and of turns in each commit, once it is made."""
        if len(group) == 1:
            yield from self._store_export(group[0], touched)
            return
        with self._store.transaction(*{incoming.space for survey in group for incoming in survey.chats}):
            batches = [batch for survey in group for batch in self._store_export(survey, touched)]
        yield sum(sessions for sessions, _ in batches), sum(turns for _, turns in batches)

    def _store_export(self, survey: Survey, touched: _ChatKeys) -> Iterator[tuple[int, int]]:
        """Write one export. `touched` has the chats that earlier files wrote to, whose anchors are stale."""
        if touched and any(incoming.lacks_names and incoming.anonymous for incoming in survey.chats):
            survey.find_other_form()  # Its channel may have come with this import.
        keys = {(incoming.space, incoming.source, incoming.chat.id) for incoming in survey.chats if incoming.chat.id}
        try:
            if survey.turns > BATCH_TURNS and keys & touched:
                survey.find_anchors()
            touched |= keys
            writer = ExportWriter(self._store, self.request, survey)
            yield from writer.write()
            self._gaining.update(incoming.space for incoming in writer.gaining)
        except (Unreadable, OSError) as error:
            if self.request.rebuild:
                raise Unreadable(f"{survey.summary.file}: {reason_of(error)}. Nothing was changed.") from error
            survey.summary.note(Problem(reason_of(error)))
        finally:
            survey.export.file.drop_head()
            self._cache.drop(survey.export)


def _commit_groups(surveys: list[Survey]) -> Iterator[list[Survey]]:
    """Short transcripts share a commit, since each commit writes much of an index of the record again."""
    group: list[Survey] = []
    turns = 0
    for survey in surveys:
        turns += survey.turns
        if group and not (survey.export.is_transcript and group[-1].export.is_transcript and turns <= BATCH_TURNS):
            yield group
            group, turns = [], survey.turns
        group.append(survey)
    if group:
        yield group


def _index_words(home: Path, database_url: str | None, spaces: list[str]) -> None:
    """Runs in the worker."""
    from quoth.search import SearchEngine

    with closing(Store(home, database_url)) as store:
        engine = SearchEngine(store, home / "index", Settings(embedder="none"))
        for space_id in filter(None, map(store.spaces.find, spaces)):
            for _ in engine.index_words(space_id):
                pass


def describe_problem(problem: Problem) -> str:
    """A problem as "file, line N: reason"."""
    return f"{problem.file}{f', line {problem.line}' if problem.line else ''}: {problem.reason}"


def _failure(error: Exception, export: Export) -> str:
    if isinstance(error, (Unreadable, OSError)):
        return reason_of(error)
    if isinstance(error, QuothError):
        raise error
    # One reader's fault, a plug-in's say, must not cost the other files.
    return f"the {export.source.name} reader failed on it ({type(error).__name__}: {error}); please report this"


def _describe_sender(sender: Sender) -> str:
    details = [f"{sender.messages:,} message{'s' * (sender.messages != 1)}"]
    if sender.author_id and sender.author_id != sender.name:
        details.append(f"id {sender.author_id}")
    if former := sender.formerly:
        linked = f", who is linked to {former.person}" if former.person else ""
        details.append(f"wrote the messages that an earlier export gives to {former.name}{linked}")
    if sender.maybe_blocked:
        details.append(f"may be {sender.maybe_blocked}, who is blocked")
    return f"{sender.name} ({', '.join(details)})"
