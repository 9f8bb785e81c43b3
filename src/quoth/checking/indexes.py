"""A space's word, vector and graph indexes against what they are derived from."""

from collections.abc import Iterator
from contextlib import suppress

from quoth.checking.findings import Findings
from quoth.feature import Bound
from quoth.graph.comparing import mismatches
from quoth.graph.keeping import Keeper
from quoth.model.errors import Busy
from quoth.model.records import Progress
from quoth.recall import Recall
from quoth.recall.comparing import Comparison, Mismatch
from quoth.recall.contents import Contents
from quoth.recall.folder import Damaged
from quoth.recall.vectors.files import EmbedderUnavailable
from quoth.store.note_index import IndexDamaged, IndexUnwritable
from quoth.vault import Vault

_TITLES = {"words": "word index", "vectors": "vector index", "graph": "graph index"}
_WORDINGS = {
    "missing": "The {} lacks {}.",
    "extra": "The {} holds {}, which is not there.",
    "different": "The {} holds another version of {}.",
}


def check_recall(bound: Bound, recall: Recall, findings: Findings) -> None:
    indexes, state = recall.contents(bound.space_id), bound.store.feed.state(bound.space_id)
    head = state.head
    for index in indexes:
        title, damage = _TITLES[index.name], index.damage
        # Shared vectors are not copied in the feed's order, so a part of them cannot be compared.
        is_partial = index.name == "vectors" and index.seq < max(state.embedded.values(), default=0)
        try:
            for mismatch in () if damage or is_partial else _compared(bound, recall, index, findings):
                detail = _WORDINGS[mismatch.kind].format(title, _named(bound, mismatch))
                findings.add(bound.space, index.name, mismatch.kind, detail)
        except (Damaged, OSError) as error:
            # Its checksums have just been verified, so a writer has replaced it, or the disk refuses.
            findings.notice(bound.space, f"The {title} could not be compared this time ({error}).")
        if damage:
            findings.add(bound.space, index.name, "damaged", damage)
        elif index.seq < head:
            findings.notice(bound.space, f"The {title} is {head - index.seq:,} of {head:,} changes behind.")
    if head and not any(index.name == "words" for index in indexes):
        findings.notice(bound.space, "There is no word index yet. A search or `quoth index` builds it.")


def check_graph(bound: Bound, vault: Vault | None, findings: Findings) -> None:
    """`vault` is None if it cannot be read. The indexes of other folders do not say which, so are only tested."""
    keeper = Keeper(bound, Vault(bound))
    for path in keeper.all_paths():
        try:
            found = mismatches(path, vault if path == keeper.path else None)
        except IndexDamaged as error:
            findings.add(bound.space, "graph", "damaged", f"The graph index {path} is damaged: {error}.")
            continue
        except (IndexUnwritable, Busy):  # A writer is at work, or was killed and left its journal.
            found = None
        if found is None:
            findings.notice(bound.space, "The graph index was not compared: it or the notes were being written.")
        for note, kind in (found or {}).items():
            findings.add(bound.space, "graph", kind, _WORDINGS[kind].format(_TITLES["graph"], note))


def _compared(bound: Bound, recall: Recall, index: Contents, findings: Findings) -> Iterator[Mismatch]:
    def progress(done: int, total: int) -> None:
        findings.progress(Progress(phase=f"checking {index.name}", done=done, total=total, unit="blocks"))

    def is_read(text: str) -> bool:
        """Only the model knows which scripts it reads, so it is loaded only if one of those has no vector."""
        with suppress(EmbedderUnavailable):
            if not text.isascii() and (model := recall.embedding_model()) and model[0] in str(index.path):
                return model[1].reads(text)
        return text.isascii()

    comparison = Comparison(bound.store, bound.space_id, index.seq, progress)
    return (
        comparison.words(index.path) if index.name == "words" else comparison.vectors(index.path, index.rows, is_read)
    )


def _named(bound: Bound, mismatch: Mismatch) -> str:
    if mismatch.message_id is None:
        return f"a message in block {mismatch.block_id}"
    return f"the message {bound.store.auditing.ref_of(mismatch.message_id)}"
