"""Matching notes by meaning: a few vectors for each note, made by the model that message search uses."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from quoth.core.errors import Busy
from quoth.core.records import Progress
from quoth.notes.vault.parser import title_of
from quoth.store.note_index import NoteIndex, NoteRow
from quoth.text.passages import passages

if TYPE_CHECKING:
    from quoth.search import SearchEngine
    from quoth.search.vectors.embedder import Embedder


PHASE = "embedding notes"
INDEX_ADVICE = "Run `quoth index`, or `quoth graph rebuild` with the same --vault."
# A note is embedded by its title with its summary, and by the passages at its start.
_BODY_CHARS = 2400
# A question embeds the notes that lack vectors, up to this many passages. A long backlog is left to `quoth index`.
PASSAGES_A_QUESTION = 128
SHORT_BACKLOG = 100
_BATCH = 64
_NEAREST = 50
_WORDS_ONLY = "Notes are matched by words only"


class _LoadedEmbedder(NamedTuple):
    fingerprint: str
    embedder: "Embedder"


class NoteVectors:
    """Embeds notes and compares them with a question. `name` is the `embedder` setting."""

    def __init__(self, name: str, get_engine: Callable[[], "SearchEngine"]) -> None:
        self._name = name
        self._get_engine = get_engine

    def closeness(self, index: NoteIndex, text: str, notices: list[str]) -> dict[int, float]:
        """The nearest notes, by id. Never downloads and embeds little; `notices` gets what was not compared."""
        if self._name.lower() == "none" or not (size := index.size()):
            return {}
        if size > SHORT_BACKLOG and not index.has_vectors():  # Loading the model would gain nothing.
            notices.append(f"{_WORDS_ONLY}: none is embedded yet. {INDEX_ADVICE}")
            return {}
        from quoth.search.vectors.model_files import EmbedderUnavailable

        try:
            model = self._model()
            return _compare(index, model, text, notices) if model else {}
        except EmbedderUnavailable as error:
            notices.append(f"{_WORDS_ONLY}. {error}")
            return {}

    def embed_all(self, index: NoteIndex) -> Iterator[Progress]:
        """Embed every note that lacks vectors. A model that cannot be had is a notice, not an error."""
        from quoth.search.vectors.model_files import EmbedderUnavailable, download, is_folder

        if not index.size():
            return
        try:
            try:
                model = self._model()
            except EmbedderUnavailable:
                if not is_folder(self._name):
                    yield _notice(f"Downloading the embedding model {self._name}. This happens once.")
                download(self._name)
                model = self._model()
            yield from _embed_missing(index, model) if model else ()
        except EmbedderUnavailable as error:
            yield _notice(f"{error} {_WORDS_ONLY} until `quoth index` succeeds.")

    def _model(self) -> _LoadedEmbedder | None:
        """The search engine's model, so that a search loads it once. None when vectors are turned off."""
        found = self._get_engine().embedding_model()
        return _LoadedEmbedder(*found) if found else None


def _compare(index: NoteIndex, model: _LoadedEmbedder, text: str, notices: list[str]) -> dict[int, float]:
    stored = index.vectors(model.fingerprint)
    ready = {id: data for id, data in stored.items() if data}
    if len(stored) - len(ready) <= SHORT_BACKLOG:
        made = _embed(index, model, stored.keys() - ready.keys(), PASSAGES_A_QUESTION)
        ready |= {note.id: data for note, data in made}
        with suppress(Busy):  # They still serve this question.
            index.put_vectors(model.fingerprint, made)
    if len(ready) < len(stored):
        count = f"{len(stored) - len(ready):,} of {len(stored):,}"
        notices.append(f"{count} notes are not embedded yet, and are matched by words only. {INDEX_ADVICE}")
    return _nearest(model.embedder, ready, text) if ready and model.embedder.reads(text) else {}


def _embed_missing(index: NoteIndex, model: _LoadedEmbedder) -> Iterator[Progress]:
    missing = [id for id, data in index.vectors(model.fingerprint).items() if not data]
    for start in range(0, len(missing), _BATCH):
        index.put_vectors(model.fingerprint, _embed(index, model, missing[start : start + _BATCH], None))
        yield Progress(phase=PHASE, done=min(start + _BATCH, len(missing)), total=len(missing), unit="notes")


def _embed(
    index: NoteIndex, model: _LoadedEmbedder, ids: Collection[int], most_passages: int | None
) -> list[tuple[NoteRow, bytes]]:
    notes: list[tuple[NoteRow, int]] = []
    pieces: list[str] = []
    for note in index.notes(ids).values():
        if most_passages is not None and len(pieces) >= most_passages:
            break
        body = index.text(note.id)[0][:_BODY_CHARS].strip()
        own = [f"{title_of(note.path)}. {note.summary or ''}", *(body[a:b] for a, b in passages(body) if b > a)]
        notes.append((note, len(own)))
        pieces += own
    rows = (row.tobytes() for row in model.embedder.passages(pieces)) if pieces else iter(())
    return [(note, b"".join(islice(rows, count))) for note, count in notes]


def _nearest(embedder: "Embedder", vectors: dict[int, bytes], text: str) -> dict[int, float]:
    import numpy as np

    from quoth.search.vectors.cosines import cosines

    rows = np.frombuffer(b"".join(vectors.values()), np.int8).reshape(-1, embedder.width)
    starts = np.cumsum([0, *(len(data) // embedder.width for data in vectors.values())])[:-1]
    best = np.maximum.reduceat(cosines(embedder.questions([text]), rows), starts)
    closeness, ids = (best - embedder.chance) / (1 - embedder.chance), list(vectors)
    return {ids[at]: float(closeness[at]) for at in np.argsort(-closeness, kind="stable")[:_NEAREST]}


def _notice(text: str) -> Progress:
    return Progress(phase=PHASE, done=0, total=0, notice=text)
