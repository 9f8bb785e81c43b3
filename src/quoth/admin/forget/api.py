"""`memory.forgetting(space)`: preview an erasure, then erase for good. For the owner alone."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from hashlib import sha256

from quoth.admin.forget.files import forgotten_texts
from quoth.admin.forget.order import ForgetOrder
from quoth.admin.forget.runner import ForgetRunner, find_targets
from quoth.admin.forget.scrubber import Scrubber
from quoth.admin.forget.selection import Selector, check_selection
from quoth.admin.forget.verification import CopySearch
from quoth.core.errors import Busy, Locked, QuothError
from quoth.core.files import FORGET_JOURNAL, unscrubbed
from quoth.core.forget import ForgetPlan, ForgetReport, Loss, Selection
from quoth.core.notes import NoteTrace, VaultTraces
from quoth.core.records import Handle
from quoth.notes.vault.erasure import survey
from quoth.search import SearchEngine
from quoth.store import DATABASE_FILE
from quoth.store.scope import SpaceScope
from quoth.store.sqlite.backups import backups_in

_SAMPLE_SIZE = 10
_IMPORT_WAIT_SECONDS = 5
_SHARED_WAIT_SECONDS = 600


class Forgetting:
    """Erases from one space: `plan` shows what would go, and `carry_out` erases it."""

    def __init__(self, scope: SpaceScope, engine: Callable[[], SearchEngine], scrubber: Scrubber) -> None:
        self._scope = scope
        self._engine = engine
        self._scrubber = scrubber
        self._runner = ForgetRunner(scope, scrubber)

    @property
    def is_unfinished(self) -> bool:
        """Whether a forget is running in this home or was cut short, or erased bytes still wait for their scrub."""
        return (self._scope.home / FORGET_JOURNAL).exists() or bool(unscrubbed(self._scope.home))

    @property
    def erasures(self) -> int:
        """How often text was erased from the space. Whatever was read under a lower count may hold erased words."""
        return self._scope.store.spaces.erasures(self._scope.space_id)

    def plan(
        self,
        *,
        messages: Iterable[str] = (),
        conversations: Iterable[str] = (),
        people: Iterable[str] = (),
        since: datetime | None = None,
        before: datetime | None = None,
        matching: str | None = None,
        everything: bool = False,
        sample: range = range(_SAMPLE_SIZE),
    ) -> ForgetPlan:
        """Work out what a forget would erase, in the trash too. This changes nothing.

        A message must meet every argument that is given.

        Args:
            messages: Refs of messages.
            conversations: Refs, source ids or titles.
            people: People or senders, by ref, id or whole name.
            since: Only messages from this time on.
            before: Only messages before this time.
            matching: A text, in any case or grouping of digits. Given alone, it also goes from all else that holds it.
            everything: The whole space, with its own vault. It takes no other argument.
            sample: Which of the messages to give as the plan's `sample`, counted from 0.

        Returns:
            The plan, to show and to pass to `carry_out`.

        Raises:
            InvalidInput: Nothing is named, a name or the text is empty, or the arguments contradict each other.
            NotFound: A message, conversation or person is not in this space.
            Ambiguous: A name fits several conversations or people.
        """
        selection = Selection(
            messages=_names(messages),
            conversations=_names(conversations),
            people=_names(people),
            since=since,
            before=before,
            matching=matching,
            everything=everything,
        )
        check_selection(selection)
        scope = self._scope
        with scope.store.snapshot():
            selector = Selector(scope, selection)
            order = selector.order()
            counts = self._with_backups(order, find_targets(scope, order).counts())
            shown = order.messages[sample.start : sample.stop]
            loaded = scope.store.messages.load_with_trash(scope.space_id, shown)
            stored = scope.store.conversations.all(scope.space_id)
        traces = survey(scope, forgotten_texts(scope, order))
        cleans_vault = any(each.managed for each in traces.notes) or (everything and scope.own_vault.is_dir())
        return ForgetPlan(
            space=scope.space,
            selection=selection,
            counts=counts | ({"vaults": 1} if everything and cleans_vault else {}),
            sample=tuple(loaded[id] for id in shown if id in loaded),
            conversations=tuple(
                Loss(each.title, each.trashed, lost, each.messages)
                for id, each in stored.items()
                if (lost := selector.losses.get(id))
            ),
            extent=sha256(ascii((order.messages, sorted(counts.items()), len(traces.notes))).encode()).hexdigest(),
            notes=tuple(map(_note_name, traces.notes)),
            cleans_vault=cleans_vault,
            namesakes=selector.namesakes(),
            notices=tuple(self._notices(selection, selector.by_name)),
            out_of_reach=(*self._out_of_reach(traces), *traces.warnings),
        )

    def carry_out(self, plan: ForgetPlan) -> ForgetReport:
        """Erase for good what a plan selects, then search the home for copies.

        Args:
            plan: From `plan`. Its selection is applied afresh, so it also takes messages that came since.

        Returns:
            What went. `left` names any copy that should be gone and is not.

        Raises:
            Busy: An import, a backup or another forget is running. Nothing was erased.
            NotFound: Something that the plan names is gone.
            QuothError: The plan is for another space.
        """
        scope, selection, runner = self._scope, plan.selection, self._runner
        if plan.space != scope.space:
            raise QuothError(f"This plan is for the space {plan.space}, not for {scope.space}.")
        check_selection(selection)
        if not scope.home.is_dir() and not scope.space_id:
            return ForgetReport(space=scope.space, out_of_reach=plan.out_of_reach)
        with self._alone():
            with suppress(QuothError, OSError):  # What a retract still owes, even if this finds nothing to erase.
                self._scrubber.scrub()
            with scope.store.transaction(scope.space):
                selector = Selector(scope, selection)
                order = selector.order()
                namesakes = tuple(_namesake_notice(each, is_whole=bool(order.names)) for each in selector.namesakes())
                if not (order.reaches_messages or order.conversations):
                    return ForgetReport(space=scope.space, left=namesakes, out_of_reach=plan.out_of_reach)
                targets = runner.begin(order)
                counts = self._with_backups(order, targets.counts())
                if scope.space_id:
                    targets.erase()
            traces, unfinished = VaultTraces(), []
            try:
                traces = runner.finish(order)
                self._scrubber.scrub()
            except (QuothError, OSError) as error:
                unfinished = [f"It is not finished, and the next start tries again: {error}"]
        search = CopySearch(scope, self._engine(), order, selection.matching)
        return ForgetReport(
            space=scope.space,
            counts=counts | ({"vaults": 1} if "vaults" in plan.counts else {}),
            notes=tuple(map(_cleaned_name, traces.notes)),
            cleans_vault=any(each.managed for each in traces.notes),
            texts_checked=len(search.texts),
            files_checked=search.files,
            left=(*unfinished, *traces.failures, *namesakes, *search.left),
            elsewhere=tuple(search.elsewhere),
            out_of_reach=(*self._out_of_reach(traces), *traces.unreached),
        )

    def erase(self, selection: Selection, *, batched: bool) -> int:
        """For an app: erase with no preview, and no search of other users for copies. Returns how many messages went.

        With `batched` the scrub follows within a minute.
        """
        scope, runner = self._scope, self._runner
        if not (scope.space_id or scope.folder.exists()):
            return 0
        with self._alone():
            with scope.store.transaction(scope.space):
                order = Selector(scope, selection).order()
                targets = runner.begin(order)
                if scope.space_id:
                    targets.erase()
            try:
                failures = runner.finish(order).failures
                (self._scrubber.scrub_soon if batched else self._scrubber.scrub)()
            except (QuothError, OSError) as error:
                failures = (f"The next start tries again: {error}",)
        if failures:
            raise QuothError(" ".join(["The messages are erased, but not all files are clean.", *failures]))
        return len(order.messages)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Keep out other forgets, reviews and imports. An import has matched its files against messages that go."""
        store = self._scope.store
        with self._runner.alone(), ExitStack() as held:
            held.enter_context(store.lock_other_machines("forget", _SHARED_WAIT_SECONDS))
            try:
                held.enter_context(store.lock("import", _IMPORT_WAIT_SECONDS, "a forget"))
            except Locked:
                raise Busy("An import is running, so nothing was erased. Try again when it ends.") from None
            with self._runner.no_review():
                yield

    def _with_backups(self, order: ForgetOrder, counts: dict[str, int]) -> dict[str, int]:
        backups = len(backups_in(self._scope.home)) if counts or order.phrase else 0
        return counts | ({"automatic_backups": backups} if backups else {})

    def _notices(self, selection: Selection, by_name: int) -> Iterator[str]:
        if by_name:
            yield f"{by_name:,} of the messages go because their author's name or id holds the text."
        if selection.matching and (others := self._other_spaces()):
            yield f"A forget works in one space. To search another, name it with --space: {others}."
        if selection.people:
            yield "What others said about them stays. To erase that too, forget their name as a text."
        if selection.since or selection.before:
            yield "A message without a time is in no period, and stays."

    def _other_spaces(self) -> str:
        names = sorted(self._scope.store.spaces.all().keys() - {self._scope.space})
        more = f" and {len(names) - _SAMPLE_SIZE:,} more" if len(names) > _SAMPLE_SIZE else ""
        return ", ".join(names[:_SAMPLE_SIZE]) + more

    def _out_of_reach(self, traces: VaultTraces) -> Iterator[str]:
        scope = self._scope
        for vault in dict.fromkeys(each.vault for each in traces.notes if not each.managed):
            yield f"Your own vault {vault} and its git history: Quoth lists the notes, and does not change them."
        yield "The original exports and transcripts, and whatever was sent to an agent or a model."
        yield "Backups and exports that are kept elsewhere, snapshots of the disk, and its freed blocks."
        if scope.store.is_shared:
            yield (
                "PostgreSQL's own files, until it reuses their space, and its write-ahead log, replicas and backups."
                " Other workers wipe their indexes when they next run; a vault on another machine is not cleaned."
            )
            if others := self._other_spaces():
                yield f"The other spaces, which were neither changed nor searched for copies: {others}."
            if (scope.home / DATABASE_FILE).exists():
                yield f"{scope.home / DATABASE_FILE} and its member notes, from before the move to PostgreSQL."


def _names(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def _namesake_notice(sender: Handle, is_whole: bool) -> str:
    return (
        f"The sender {sender.name or sender.author_id} in {sender.conversation_title or sender.source} has the same"
        f" name, and was not erased. If that is the same person, forget {'them' if is_whole else 'it again'}"
        f" with --person {sender.ref}."
    )


def _note_name(trace: NoteTrace) -> str:
    name = trace.path if trace.managed else f"{trace.vault}/{trace.path}"
    return f"{name} (in the git history)" if trace.history_only else name


def _cleaned_name(trace: NoteTrace) -> str:
    is_renamed = trace.new_path and not trace.history_only
    return f"{trace.path} (renamed to {trace.new_path})" if is_renamed else _note_name(trace)
