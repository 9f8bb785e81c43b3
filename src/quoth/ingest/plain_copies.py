"""Exports that were stored as plain transcripts, as a list of messages is until its program gets a source.

The two readings share no ids and few words, so neither matching nor a marker could tie the new one to the old.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from quoth.core.errors import Unreadable
from quoth.core.imports import FileSummary
from quoth.ingest.discovery import Export
from quoth.ingest.markers.filter import ForgottenFilter, forgotten_count
from quoth.ingest.request import ImportRequest
from quoth.ingest.survey import Survey
from quoth.ingest.transcript_cache import TranscriptCache
from quoth.store import Store

STORED_AS_PLAIN = "records of a conversation that was imported as a plain transcript before"
_PLAIN = "plain"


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
            f"A plain transcript that was forgotten had the file name of {self._doubtful:,} of these conversations,"
            " and another length. If it is one of them, forget it again."
        )
        return [warning] if self._doubtful else []

    def refusal(self, survey: Survey) -> FileSummary | None:
        """The summary to give in place of the survey's, if its export is to stay out."""
        if not survey.turns or survey.summary.source == _PLAIN or any(each.conversation_id for each in survey.chats):
            return None
        for plain in self._plain_readings(survey.export) if self._has_any else ():
            if id := next((each.conversation_id for each in plain.chats if each.conversation_id), None):
                ref = self._store.conversations.get(id).ref
                step = f"run `quoth forget --conversation {ref}`, then import it"
            elif not forgotten_count(plain.summary.omitted):
                continue
            elif all(map(self._forgotten.is_loose_guess, plain.chats.with_empty_ones)):
                # Every task of Cline's has the same file name, so one forget would keep them all out.
                self._doubtful += 1
                continue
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
