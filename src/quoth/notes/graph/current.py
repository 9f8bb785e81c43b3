"""Running a question on a vault's graph, after indexing the notes that changed."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from quoth.chats import facts
from quoth.core.errors import Busy, QuothError
from quoth.core.graph import GraphCounts
from quoth.core.names import folded
from quoth.core.records import Progress
from quoth.notes.graph.embeddings import INDEX_ADVICE, NoteVectors
from quoth.notes.graph.index import NoteIndexFile, Result
from quoth.notes.graph.networks import LinkedNetwork, NoteNetwork
from quoth.notes.graph.refresh import IndexRefresh
from quoth.notes.vault import Vault
from quoth.notes.vault.files import Listing
from quoth.store.note_index import NoteIndex
from quoth.store.scope import SpaceScope

if TYPE_CHECKING:
    from quoth.search import SearchEngine

_PHASE = "reading notes"
# Reading this many notes for every question is slow enough to mention.
_MANY = 500


class CurrentGraph:
    """The work behind `Graph`, kept apart so that a hook with no vault does not import it."""

    def __init__(self, scope: SpaceScope, vault: Vault, get_engine: Callable[[], "SearchEngine"]) -> None:
        self._scope = scope
        # One index serves the owner and every agent.
        self._vault = vault.whole
        self._index_file = NoteIndexFile(scope, vault)
        self._vectors = NoteVectors(scope.settings.embedder, get_engine)

    def ask(self, question: Callable[[NoteNetwork], Result], topic: str = "", seconds: float | None = None) -> Result:
        """Refresh the index, for at most `seconds` if given, and run the question."""
        deadline = None if seconds is None else time.monotonic() + seconds

        def work(index: NoteIndex) -> Result:
            known, listing = index.stamps(), self._vault.listing()
            refresh = IndexRefresh(index, self._vault, known, listing)
            notices = []
            if len(refresh.pending) >= _MANY and not self._index_file.has_home:
                notices.append("There is no home yet, so every note was read. `quoth graph rebuild` keeps an index.")
            if behind := _catch_up(refresh, deadline):
                notices.append(f"{behind:,} changed notes are not indexed yet. {INDEX_ADVICE}")
            if deadline is None:
                notices += _left_out(index, listing)
            with self._visible(index):
                near = self._vectors.closeness(index, topic, notices) if topic else {}
            with index.transaction(write=False), self._visible(index):
                return question(NoteNetwork(index, self._scope, near, notices))

        return self._index_file.use(work) if seconds is None else self._index_file.use(work, seconds)

    def ask_with_people(self, question: Callable[[LinkedNetwork], Result], topic: str = "") -> Result:
        """Like `ask`, with the space's confirmed links between people, unless the folder is not the space's vault."""
        scope = self._scope
        links = facts.links(scope.store, scope.space_id) if self._vault.folder == Vault(scope).folder else []
        return self.ask(lambda notes: question(LinkedNetwork(notes, scope, links)), topic)

    def hub_names(self, limit: int, seconds: float, project: str | None) -> list[str]:
        deadline = time.monotonic() + seconds

        def work(index: NoteIndex) -> list[str]:
            known = index.stamps()
            if listing := self._listing_within(seconds):
                _catch_up(IndexRefresh(index, self._vault, known, listing), deadline)
            with index.transaction(write=False), self._visible(index):
                # The best of a small part of the vault are not its hubs.
                if listing and 2 * len(index.stamps()) < len(listing.notes):
                    return []
                hubs = NoteNetwork(index, self._scope, {}, []).nodes(index.best_connected(2 * limit)).values()
            current = (hub for hub in hubs if not hub.superseded_by and (self._vault.folder / hub.path).is_file())
            return [hub.name for hub in current if not (project and _is_anothers(hub.tags, project))][:limit]

        return self._index_file.use(work, seconds / 2)

    def update(self, embed: bool) -> Iterator[Progress]:
        def work(index: NoteIndex) -> Iterator[Progress]:
            yield from _progress(IndexRefresh(index, self._vault, index.stamps(), self._vault.listing()))
            if embed:
                yield from self._vectors.embed_all(index)

        return self._index_file.write(work)

    def rebuild(self, embed: bool, progress: Callable[[Progress], object]) -> GraphCounts:
        listing = self._vault.listing()  # A wrong folder is refused before the home is made.

        def work(index: NoteIndex) -> Iterator[GraphCounts]:
            # One transaction, so that no other process answers from half a graph.
            with index.transaction():
                index.clear()
                for step in _progress(IndexRefresh(index, self._vault, {}, listing)):
                    progress(step)
                index.drop_stale_vectors()
                notes, (edges, unresolved) = len(index.stamps()), index.link_counts()
                templates, notices = notes - index.size(), tuple(_left_out(index, listing))
            for step in self._vectors.embed_all(index) if embed else ():
                progress(step)
            yield GraphCounts(notes=notes, templates=templates, edges=edges, unresolved=unresolved, notices=notices)

        (counts,) = self._index_file.write(work)
        return counts

    @contextmanager
    def _visible(self, index: NoteIndex) -> Iterator[None]:
        """Leave out the notes that `Vault.hides`, going by what the index knows that they cite."""
        hidden, space_id = self._scope.store.hidden, self._scope.space_id
        cited = index.citations() if hidden.any_message(space_id) else {}
        unshared = hidden.messages(space_id, {ref for refs in cited.values() for ref in refs})
        with index.without([id for id, refs in cited.items() if not unshared.isdisjoint(refs)]):
            yield

    def _listing_within(self, seconds: float) -> Listing | None:
        """List the vault, or give up. A slow disk cannot be interrupted, so another thread waits for it."""
        listed: list[Listing] = []

        def list_files() -> None:
            with suppress(QuothError):
                listed.append(self._vault.listing())

        thread = threading.Thread(target=list_files, daemon=True)
        thread.start()
        thread.join(seconds)
        return listed[0] if listed else None


def _catch_up(refresh: IndexRefresh, deadline: float | None) -> int:
    """Refresh until the deadline, and return how many files are left."""
    try:
        for _ in refresh.steps(has_deadline=deadline is not None):
            if deadline is not None and time.monotonic() > deadline:
                break
    except Busy:
        if deadline is None:
            raise
    return len(refresh.pending)


def _progress(refresh: IndexRefresh) -> Iterator[Progress]:
    total = len(refresh.pending)
    return (Progress(phase=_PHASE, done=total - left, total=total, unit="notes") for left in refresh.steps())


def _left_out(index: NoteIndex, listing: Listing) -> list[str]:
    reasons = index.problems() + [f"{path} was skipped: {why}." for path, why in sorted(listing.skipped.items())]
    more = f" {len(reasons) - 1:,} more could not be read; `quoth note lint` lists them." if len(reasons) > 1 else ""
    return [reason + more for reason in reasons[:1]]


def _is_anothers(tags: Sequence[str], project: str) -> bool:
    """Whether a note's tags name a project, or limit it to a client's, and that is not this one."""
    facets = ("project/", "client/") if "scope/project" in tags else ("project/",)
    owners = {folded(tag.split("/")[1]) for tag in tags if tag.startswith(facets)}
    return bool(owners) and folded(project) not in owners
