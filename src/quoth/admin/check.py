"""`quoth check`: compares the record, the indexes, the vaults and the member notes, and rebuilds what is derived."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from quoth.core.admin import CheckReport, Difference, Part
from quoth.core.errors import Busy, NotFound, QuothError, StoreError, Unreadable
from quoth.core.files import FORGET_JOURNAL
from quoth.core.names import checked_space, is_space_name
from quoth.core.records import Progress
from quoth.core.settings import Settings
from quoth.core.sharing import FORGOTTEN_REF
from quoth.derived.kinds import derived_tables
from quoth.derived.review.journal import Journal
from quoth.derived.review.validation import text_version
from quoth.notes.graph import Graph
from quoth.notes.graph.index import NoteIndexFile, mismatches
from quoth.notes.vault import Vault
from quoth.notes.vault.git import Git, GitError
from quoth.search import SearchEngine
from quoth.search.audit import Comparison, IndexContents, Mismatch
from quoth.search.folder import WORDS, Damaged
from quoth.search.vectors.model_files import EmbedderUnavailable
from quoth.store import Store
from quoth.store.database import OlderFormat, RecordDamaged
from quoth.store.note_index import IndexDamaged, IndexUnwritable
from quoth.store.scope import SpaceScope

# So many differences of one kind are named in each part of a space. The rest are counted.
MOST_NAMED = 20
_REPAIR = "Run `quoth check --repair`."
_RESTORE = "Restore a backup into an empty home, or `quoth export` what can be read and import it there."
_UNCITE = "Take the ref out of the note's `cites`, with whatever rests on it."
_NEW_HISTORY = (
    "Restore `.git` from a backup, or move it away: the notes stay, and the next change starts a new history."
)
_ADOPT = "Delete it, or give its text to a member with `quoth members note`."
_UNMENDED = "A repair did not mend it. See to the other differences first, or restore a backup into an empty home."
_TITLES = {"words": "word index", "vectors": "vector index", "graph": "graph index"}
_WORDINGS = {
    "missing": "The {} lacks {}.",
    "extra": "The {} holds {}, which is not there.",
    "different": "The {} holds another version of {}.",
}


def survey(home: Path, settings: Settings, space: str | None, progress: Callable[[Progress], object]) -> CheckReport:
    """Check one space or all, through a store that cannot write."""
    findings = _DifferenceLog(progress)
    with closing(Store(home, settings.database_url, read_only=True)) as store:
        try:
            progress(Progress(phase="checking the record", done=0, total=0))
            if _is_readable(store, findings):
                chosen = _scopes(store, settings, home, space)
                _check_record(store, space, findings)
                _check_derived(store, settings, home, chosen, findings)
        except OlderFormat as error:
            findings.add(None, "record", "older_format", str(error))
        except RecordDamaged as error:
            findings.add(None, "record", "damaged", error.cause, _RESTORE)
    return findings.report()


def repair(
    store: Store,
    engine: SearchEngine,
    settings: Settings,
    home: Path,
    space: str | None,
    progress: Callable[[Progress], object],
) -> CheckReport:
    """Check, derive afresh what is wrong, and check again. No message, note or decision is changed."""
    before = survey(home, settings, space, progress)
    upgraded = tuple(each for each in before.differences if each.kind == "older_format")
    if upgraded:
        store.spaces.all()  # The first use of a record migrates it.
        before = survey(home, settings, space, progress)
    # A write could spread the damage, and an index may be all that is left of a record that is gone.
    if any(each.part == "record" and each.kind in ("damaged", "missing") for each in before.differences):
        return before
    troubles = []
    for scope in _scopes(store, settings, home, space):
        try:
            for step in _mend(scope, engine, [each for each in before.differences if each.space == scope.space]):
                progress(step)
        except QuothError as error:
            troubles.append(f"{scope.space}: The repair stopped. {error}")
    after = survey(home, settings, space, progress)
    left = (
        replace(each, repairable=False, remedy=_UNMENDED) if each.repairable else each for each in after.differences
    )
    repaired = (each for each in before.differences if each not in after.differences)
    return CheckReport(differences=tuple(left), repaired=(*upgraded, *repaired), notices=(*troubles, *after.notices))


class _DifferenceLog:
    """Collects what a check finds."""

    def __init__(self, progress: Callable[[Progress], object]) -> None:
        self.progress = progress
        self._named: list[Difference] = []
        self._counts: Counter[tuple[str | None, Part, str, str]] = Counter()
        self._notices: list[str] = []

    def add(self, space: str | None, part: Part, kind: str, detail: str, remedy: str = _REPAIR) -> None:
        self._counts[space, part, kind, remedy] += 1
        if self._counts[space, part, kind, remedy] <= MOST_NAMED:
            self._named.append(_difference(space, part, kind, remedy, detail))

    def add_unnamed(self, space: str | None, part: Part, kind: str, count: int, remedy: str) -> None:
        """Count more of a kind of which `MOST_NAMED` have been added."""
        self._counts[space, part, kind, remedy] += count

    def notice(self, space: str | None, text: str) -> None:
        self._notices.append(text if space is None else f"{space}: {text}")

    def report(self) -> CheckReport:
        unnamed = (
            _difference(*group, f"{count - MOST_NAMED:,} more of this kind.")
            for group, count in self._counts.items()
            if count > MOST_NAMED
        )
        ordered = sorted(
            [*dict.fromkeys(self._named), *unnamed], key=lambda each: (each.space or "", each.part, each.kind)
        )
        return CheckReport(differences=tuple(ordered), notices=tuple(self._notices))


def _difference(space: str | None, part: Part, kind: str, remedy: str, detail: str) -> Difference:
    return Difference(space=space, part=part, kind=kind, detail=detail, repairable=remedy == _REPAIR, remedy=remedy)


def _scopes(store: Store, settings: Settings, home: Path, only: str | None) -> list[SpaceScope]:
    """The spaces to check. One may have a vault before it has a row."""
    folders = (re.sub(r"\+(.)", lambda mark: mark[1].upper(), each.name) for each in home.glob("spaces/*/"))
    names = {*store.spaces.all(), *filter(is_space_name, folders), settings.space}
    if settings.vault:
        names.add(settings.vault_space or settings.space)
    if only is not None and checked_space(only) not in names:
        raise NotFound(f"There is no space {only!r} to check. `quoth status` lists the spaces.")
    return [SpaceScope(store, settings, home, name) for name in sorted(names) if only in (None, name)]


def _is_readable(store: Store, findings: _DifferenceLog) -> bool:
    """Whether there is a record with sound pages to compare the rest with."""
    if store.is_missing():
        remedy = "Put it back, or restore a backup into an empty home. The next write here starts a new record."
        findings.add(None, "record", "missing", f"{store.place} is gone, though the home once held one.", remedy)
        return False
    faults = store.auditor.damage()
    for fault in faults:
        findings.add(None, "record", "damaged", f"{store.place} is damaged: {fault}", _RESTORE)
    return not faults


def _check_record(store: Store, space: str | None, findings: _DifferenceLog) -> None:
    only = None if space is None else store.spaces.find(space)
    names = {id: name for name, id in store.spaces.all().items()}
    for invariant, space_id, total, named in store.auditor.breaches(derived_tables(), only, MOST_NAMED):
        remedy = _REPAIR if invariant.mending else _RESTORE
        for name in named:
            findings.add(names.get(space_id), "record", invariant.kind, invariant.wording.format(name), remedy)
        findings.add_unnamed(names.get(space_id), "record", invariant.kind, total - len(named), remedy)
    for space_id, quoted in store.auditor.quotations(only):
        # A message that was edited since makes the proposal stale, which the queue itself tells.
        if quoted.quote not in quoted.text and text_version(quoted.text) == quoted.version:
            detail = f"The proposal {quoted.proposal} quotes words that are not in {quoted.message}."
            findings.add(names.get(space_id), "record", "evidence", detail, _RESTORE)


def _check_derived(
    store: Store, settings: Settings, home: Path, chosen: list[SpaceScope], findings: _DifferenceLog
) -> None:
    with closing(SearchEngine(store, home / "index", settings)) as engine:
        for scope in chosen:
            _SearchIndexCheck(scope, engine, findings).run()
            vault = _readable_vault(scope, findings)
            _check_graph(scope, vault, findings)
            _check_notes(scope, vault, findings)


class _SearchIndexCheck:
    """Compares a space's word and vector indexes with its messages."""

    def __init__(self, scope: SpaceScope, engine: SearchEngine, findings: _DifferenceLog) -> None:
        self._space, self._space_id, self._store = scope.space, scope.space_id, scope.store
        self._engine = engine
        self._findings = findings

    def run(self) -> None:
        indexes, state = self._engine.contents(self._space_id), self._store.feed.state(self._space_id)
        for model, seq in state.embedded.items():
            self._add("vectors", self._comparison("vectors", seq).shared_vectors(model, self._reader_at(model)))
            self._note_lag("vectors", seq, state.head)
        for index in indexes:
            part: Part = "words" if index.name == WORDS else "vectors"
            is_copy = part == "vectors" and self._store.is_shared
            if index.damage:
                self._findings.add(self._space, part, "damaged", index.damage)
            # Shared vectors are not copied in the feed's order, so a part of them cannot be compared.
            elif not is_copy or index.seq >= max(state.embedded.values(), default=0):
                self._add(part, self._mismatches(part, index))
            if not (index.damage or is_copy):
                self._note_lag(part, index.seq, state.head)
        if state.head and not any(index.name == WORDS for index in indexes):
            self._findings.notice(self._space, "There is no word index yet. A search or `quoth index` builds it.")

    def _mismatches(self, part: Part, index: IndexContents) -> Iterator[Mismatch]:
        comparison = self._comparison(part, index.seq)
        if part == "words":
            return comparison.words(index.path)
        return comparison.vectors(index.path, index.rows, self._reader_at(index.path.parent.name))

    def _comparison(self, part: Part, seq: int) -> Comparison:
        def progress(done: int, total: int) -> None:
            self._findings.progress(Progress(phase=f"checking {part}", done=done, total=total, unit="blocks"))

        return Comparison(self._store, self._space_id, seq, progress)

    def _reader_at(self, place: str) -> Callable[[str], bool]:
        """A test of whether the model at `place` reads a text. It loads the model only for text that is not ASCII."""

        def is_read(text: str) -> bool:
            with suppress(EmbedderUnavailable):
                if not text.isascii() and (model := self._engine.embedding_model()) and model[0] in place:
                    return model[1].reads(text)
            return text.isascii()

        return is_read

    def _add(self, part: Part, mismatches: Iterator[Mismatch]) -> None:
        try:
            for kind, block_id, id in mismatches:
                named = f"the message {self._store.auditor.ref_of(id)}" if id else f"a message in block {block_id}"
                self._findings.add(self._space, part, kind, _WORDINGS[kind].format(_TITLES[part], named))
        except (Damaged, OSError) as error:
            # Its checksums have just been verified, so a writer has replaced it, or the disk refuses.
            self._findings.notice(self._space, f"The {_TITLES[part]} could not be compared this time ({error}).")

    def _note_lag(self, part: Part, seq: int, head: int) -> None:
        if seq < head:
            self._findings.notice(self._space, f"The {_TITLES[part]} is {head - seq:,} of {head:,} changes behind.")


def _check_graph(scope: SpaceScope, vault: Vault | None, findings: _DifferenceLog) -> None:
    """Compare the graph index with the vault, if that can be read. Other folders' indexes are tested for damage."""
    index_file = NoteIndexFile(scope, Vault(scope))
    for path in index_file.all_paths():
        try:
            found = mismatches(path, vault if path == index_file.path else None)
        except IndexDamaged as error:
            findings.add(scope.space, "graph", "damaged", f"The graph index {path} is damaged: {error}.")
            continue
        except (IndexUnwritable, Busy):  # A writer is at work, or was killed and left its journal.
            found = None
        if found is None:
            findings.notice(scope.space, "The graph index was not compared: it or the notes were being written.")
        for note, kind in (found or {}).items():
            findings.add(scope.space, "graph", kind, _WORDINGS[kind].format(_TITLES["graph"], note))


class _Fault(NamedTuple):
    part: Part
    kind: str
    detail: str
    remedy: str


def _readable_vault(scope: SpaceScope, findings: _DifferenceLog) -> Vault | None:
    vault = Vault(scope)
    try:
        vault.listing()
    except QuothError as error:
        findings.add(scope.space, "vault", "unreadable", str(error), "Check that folder, and the `vault` setting.")
        return None
    return vault


def _check_notes(scope: SpaceScope, vault: Vault | None, findings: _DifferenceLog) -> None:
    """Compare the vault and the member notes with the record. People edit these, so a repair leaves them alone."""

    def look() -> list[_Fault]:
        return [*(_citations(scope, vault) if vault else ()), *(_history(vault) if vault else ()), *_members(scope)]

    if waiting := len(scope.store.proposals.intents.unfinished(scope.space_id)):
        findings.notice(scope.space, f"Accepting is under way or was interrupted ({waiting}). `quoth review` ends it.")
    # Files and record cannot be read at one instant, so only what a second look confirms is a difference.
    seen = set(look())
    if (scope.home / FORGET_JOURNAL).exists():
        findings.notice(scope.space, "The notes were not compared, since a forget is under way.")
    elif seen:
        for fault in look():
            if fault in seen:
                findings.add(scope.space, *fault)


def _citations(scope: SpaceScope, vault: Vault) -> Iterator[_Fault]:
    listing = vault.listing()
    for path in sorted(listing.notes):
        with suppress(NotFound, Unreadable):  # `quoth note lint` names those.
            cites = () if listing.is_template(path) else vault.load(path).cites
            for ref in sorted(set(cites) - {FORGOTTEN_REF} - scope.store.auditor.held(scope.space_id, cites)):
                yield _Fault("vault", "citation", f"{path} cites {ref}, which is no message of this space.", _UNCITE)


def _history(vault: Vault) -> Iterator[_Fault]:
    """Test Quoth's own repository. One that holds nothing yet may be half made, which the next change mends."""
    repository = vault.folder / ".git"
    has_history = any(any(repository.glob(kept)) for kept in ("objects/*/*", "refs/heads/*", "packed-refs"))
    if vault.managed and has_history and Git.is_installed():
        try:
            Git(vault.folder, isolated=True).run("fsck", "--no-dangling", "--no-progress")
        except GitError as error:
            yield _Fault("vault", "history", f"The history in {repository} is not sound: {error}.", _NEW_HISTORY)


def _members(scope: SpaceScope) -> Iterator[_Fault]:
    notes, rosters, space_id = scope.store.member_notes(scope.space), scope.store.rosters, scope.space_id
    for id in notes.ids():
        place = notes.path(id)
        named = f"The note {place or f'on {id!r}'}"
        if not rosters.knows(space_id, id) or rosters.aliases.canonical(space_id, id) != id:
            yield _Fault("members", "orphan", f"{named} is about no member of this space.", _ADOPT)
        try:
            if "\ufffd" in (notes.read(id) or "") and place and "\ufffd".encode() not in place.read_bytes():
                yield _Fault("members", "unreadable", f"{named} has a damaged character.", "Correct it.")
        except (StoreError, OSError):
            yield _Fault("members", "unreadable", f"{named} cannot be read.", "Check its permissions.")
    for path in notes.strays():
        # The others are an editor's, or the scratch file of a write that was killed.
        if path.suffix == ".md" and not path.name.startswith("."):
            yield _Fault("members", "orphan", f"The note {path} is about no member of this space.", _ADOPT)


def _mend(scope: SpaceScope, engine: SearchEngine, differences: list[Difference]) -> Iterator[Progress]:
    """Repair a space, and build its missing or lagging indexes. The vault comes last, since it may be out of reach."""
    space_id, vault = scope.space_id, Vault(scope)
    parts = {each.part for each in differences if each.repairable}
    if "record" in parts:
        _mend_record(scope, renew_feed=any(each.kind == "feed" for each in differences))
    if any(each.part == "vectors" and each.kind != "damaged" for each in differences):
        with scope.store.transaction(scope.space):
            scope.store.auditor.drop_shared_vectors(space_id)
    for name in ("words", "vectors"):
        if name in parts:
            engine.discard(space_id, name)
    yield from engine.index_words(space_id)
    yield from engine.embed(space_id)
    if "graph" in parts:
        NoteIndexFile(scope, vault).discard_all()
    if not any(each.part == "record" and not each.repairable for each in differences):
        Journal(scope, vault).recover()
    yield from Graph(scope, vault, lambda: engine).update()


def _mend_record(scope: SpaceScope, renew_feed: bool) -> None:
    store, space_id = scope.store, scope.space_id
    if renew_feed:
        with store.transaction(scope.space):
            store.auditor.renew_feed(space_id)
    for conversation_id in store.auditor.conversations_to_settle(space_id):
        with store.transaction(scope.space):
            store.editor.settle(space_id, conversation_id)
