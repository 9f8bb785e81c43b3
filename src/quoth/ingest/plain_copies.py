"""Exports that were stored as plain transcripts, as a list of messages is until its program gets a source.

The two readings share no ids and few words, so neither matching nor a marker could tie the new one to the old.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from quoth.core.errors import Unreadable
from quoth.core.imports import FileSummary
from quoth.ingest.discovery import Export
from quoth.ingest.incoming import IncomingChat
from quoth.ingest.markers.filter import ForgottenFilter, forgotten_count
from quoth.ingest.overlap import SENTENCE_WEIGHT
from quoth.ingest.request import ImportRequest
from quoth.ingest.survey import Survey
from quoth.ingest.transcript_cache import TranscriptCache
from quoth.store import Store

STORED_AS_PLAIN = "records of a conversation that was imported as a plain transcript before"
_PLAIN = "plain"
# Sentences that are more than a first exchange, which a task shares with its next attempt.
_DISTINCTIVE = 3


class PlainCopies:
    """Keeps such an export out of an import, where it would be doubled or bring back what was forgotten."""

    def __init__(self, store: Store, request: ImportRequest, forgotten: ForgottenFilter) -> None:
        self._store = store
        self._request = request
        self._forgotten = forgotten
        self._doubtful = 0

    @property
    def warnings(self) -> list[str]:
        """Of the exports that were let in, though they may be a forgotten one."""
        warning = (
            f"{self._doubtful:,} of these conversations may be a plain transcript in which something was forgotten."
            " Too little was kept to tell, so none was left out. If forgotten text is back, forget it again."
        )
        return [warning] if self._doubtful else []

    def refusal(self, survey: Survey) -> FileSummary | None:
        """The summary to give in place of the survey's, if its export is to stay out."""
        if not survey.turns or survey.summary.source == _PLAIN or any(each.conversation_id for each in survey.chats):
            return None
        for plain in self._plain_readings(survey.export) if self._has_any else ():
            chats, forgotten = plain.chats.with_empty_ones, forgotten_count(plain.summary.omitted)
            proofs = (weights for each in chats if forgotten for weights in self._forgotten.proven_weights(each))
            is_proven = any(_is_proof(weights, plain.turns + forgotten) for weights in proofs)
            if not (is_proven or any(self._is_stored(plain, each) for each in chats)):
                # Every task of Cline's has the same file name, so a guess would keep unrelated ones out.
                self._doubtful += bool(forgotten)
                continue
            if id := next((each.conversation_id for each in chats if each.conversation_id), None):
                step = f"run `quoth forget --conversation {self._store.conversations.get(id).ref}`, then import it"
            else:
                step = "which was forgotten, import it"
            summary = FileSummary(file=survey.summary.file, source=survey.summary.source, hash=survey.summary.hash)
            summary.omitted[STORED_AS_PLAIN] = survey.turns
            summary.warnings.append(
                f"{summary.file}: it was left out. To store it as {summary.source} in place of its plain transcript,"
                f" {step} with --include-forgotten."
            )
            return summary
        return None

    def _is_stored(self, plain: Survey, incoming: IncomingChat) -> bool:
        """Whether the conversation that a chat resembles came from this very file, or is in it whole and in order."""
        store, id = self._store, incoming.conversation_id
        if not (id and incoming.prints and incoming.aligned):
            return False
        earlier = store.imports.of_export(store.spaces.find(incoming.space), plain.export.hash(), plain.summary.file)
        if any(id in store.imports.conversations(each) for each in earlier):
            return True
        stored = dict.fromkeys(each.id for each in store.lookups.fingerprints(id))
        weights = {
            at: weight for at, weight in zip(incoming.aligned, incoming.prints.weights, strict=True) if at in stored
        }
        turns = plain.turns + forgotten_count(plain.summary.omitted)
        return list(weights) == list(stored) and _is_proof(list(weights.values()), turns)

    @cached_property
    def _has_any(self) -> bool:
        space_id = self._store.spaces.find(self._request.space or self._request.settings.space)
        return self._store.conversations.any_without_id(space_id, _PLAIN) or self._store.markers.has_chats(_PLAIN)

    def _plain_readings(self, export: Export) -> Iterator[Survey]:
        """A survey of each of the export's files that the plain source would take by itself."""
        from quoth.sources import plain  # Sources are loaded as they are needed.

        for file in (export.file, *export.companions):
            with suppress(Unreadable):
                if plain.has_signature(file):
                    summary = FileSummary(file=file.label, source=_PLAIN)
                    # The import's own cache has this file as the other source reads it.
                    alone, cache = Export(file, plain.SOURCE, ()), TranscriptCache(self._request.read_options)
                    survey = Survey(self._store, self._request, alone, summary, self._forgotten, frozenset(), cache)
                    for _ in survey.scan(None):
                        pass
                    yield survey
            file.drop_head()


def _is_proof(weights: list[int], turns: int) -> bool:
    """Whether shared messages of these weights identify a file with so many turns."""
    return len(weights) == turns or sum(weight >= SENTENCE_WEIGHT for weight in weights) >= _DISTINCTIVE
