"""Topic chunks: each session cut by subject, with a summary and keywords, by a model or by rules."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from quoth.chats import conversations
from quoth.core.imports import ImportSummary
from quoth.core.llm import Estimate, ModelUnavailable, Summarized, Usage
from quoth.core.records import Message, Progress
from quoth.core.times import bound as time_bound
from quoth.derived.summaries.model_chunks import chunks_by_model, estimate_chunks
from quoth.derived.summaries.rule_chunks import chunks_by_rules
from quoth.llm import ModelRun
from quoth.store.scope import SpaceScope
from quoth.store.sessions import SessionRow
from quoth.store.summaries import NewChunk

_BATCH = 500


class Summaries:
    """The topic chunks of one space. A session's manifest shows them."""

    def __init__(self, scope: SpaceScope) -> None:
        self._scope = scope

    def run(
        self,
        name: str | None = None,
        *,
        project: str | None = None,
        since: datetime | None = None,
        before: datetime | None = None,
        redo: bool = False,
        max_tokens: int | None = None,
        progress: Callable[[Progress], object] = lambda _: None,
    ) -> Summarized:
        """Cut sessions into topic chunks with summaries and keywords, the most recent session first.

        The configured model makes them, or rules if there is none. Messages that are in a chunk already are skipped.

        Args:
            name: A session's ref, or a conversation's ref, source id or title. Defaults to the whole space.
            project: Only the conversations of this project.
            since: Only sessions from this time on.
            before: Only sessions before this time.
            redo: Replace the chunks that there are.
            max_tokens: The most tokens to spend on the model. Defaults to the setting.
            progress: Called with progress, and with a notice of what goes where before anything is sent to a model.

        Returns:
            Counts of what was summarized and what remains, and the model's usage.

        Raises:
            NotFound: Nothing has that name.
            Ambiguous: Several conversations have it.
            InvalidInput: The model's settings are incomplete.
            ModelUnavailable: The model's server took no request.
        """
        listed = self._sessions(name, project, since, before)
        return _summarize([(self._scope, [each.id for each in listed])], redo, max_tokens, progress)

    def estimate(self, name: str | None = None, *, project: str | None = None) -> Estimate:
        """Work out what `run` would take for a conversation, a project or else the space. Nothing is sent."""
        scope, listed = self._scope, self._sessions(name, project, None, None)
        unfinished = scope.store.summaries.unfinished([each.id for each in listed])
        due = [each for each in listed if each.id in unfinished]
        stretches = (
            _messages(scope, ids) for each in due for ids in scope.store.summaries.uncovered_runs(each.id, whole=False)
        )
        with ModelRun(scope, "nothing") as run:
            cost = estimate_chunks(run, stretches, len({each.conversation_id for each in due}), scope.settings.zone)
        return cost

    def _sessions(
        self, name: str | None, project: str | None, since: datetime | None, before: datetime | None
    ) -> list[SessionRow]:
        store, space_id, zone = self._scope.store, self._scope.space_id, self._scope.settings.zone
        with store.snapshot():
            listed = store.sessions.listed(space_id, time_bound(since, zone), time_bound(before, zone))
            if name is not None and (session_id := store.sessions.by_ref(space_id, name.lower())):
                listed = [each for each in listed if each.id == session_id]
            elif name is not None:
                conversation_id, _ = conversations.conversation_described(store, space_id, name)
                listed = [each for each in listed if each.conversation_id == conversation_id]
            if (chosen := conversations.filtered_ids(store, space_id, None, project, None)) is not None:
                listed = [each for each in listed if each.conversation_id in chosen]
        return listed

    def check_settings(self) -> None:
        """Raises InvalidInput if a model is configured, and its extra, its name or its key is missing."""
        ModelRun(self._scope, "nothing")


def summarize_import(
    spaces: Sequence[Summaries],
    imported: ImportSummary,
    max_tokens: int | None,
    progress: Callable[[Progress], object],
) -> Summarized:
    """Summarize the conversations in an import's files, under one cap for all its spaces."""
    work = []
    for scope in (each._scope for each in spaces):
        chosen = scope.store.summaries.imported(scope.space_id, {file.hash for file in imported.files})
        listed = scope.store.sessions.listed(scope.space_id)
        work.append((scope, [each.id for each in listed if each.conversation_id in chosen]))
    try:
        return _summarize(work, False, max_tokens, progress) if work else Summarized()
    except ModelUnavailable as error:  # The import itself is done, and is to be reported.
        remaining = sum(len(scope.store.summaries.unfinished(ids)) for scope, ids in work)
        return Summarized(remaining=remaining, usage=Usage(stopped=f"{error} Then run `quoth summarize`."))


def _summarize(
    work: Sequence[tuple[SpaceScope, list[int]]],
    redo: bool,
    max_tokens: int | None,
    progress: Callable[[Progress], object],
) -> Summarized:
    first = work[0][0]
    chunks = first.store.summaries
    chosen = {id: scope for scope, ids in work for id in ids}
    unfinished = chosen.keys() if redo else chunks.unfinished(chosen)
    due = [id for id in chosen if id in unfinished]
    sending = f"the {'' if redo else 'unsummarized '}messages of {len(due):,} session{'s' * (len(due) != 1)}"
    saved: Counter[str] = Counter()
    finished = 0
    with ModelRun(first, f"{sending} and their authors' names", max_tokens=max_tokens, progress=progress) as run:
        for done, session_id in enumerate(due):
            progress(Progress(phase="summarizing", done=done, total=len(due), unit="sessions"))
            finished += _SessionSummarizer(chosen[session_id], run, saved, redo).summarize(session_id)
    return Summarized(
        sessions=saved["sessions"],
        chunks=saved["chunks"],
        messages=saved["messages"],
        remaining=len(due) - finished,
        kept_from_rules=len(chunks.made_by_rules(chosen)) if run.model else 0,
        usage=run.usage,
    )


def _messages(scope: SpaceScope, ids: list[int]) -> Iterator[Message]:
    for start in range(0, len(ids), _BATCH):
        batch = ids[start : start + _BATCH]
        loaded = scope.store.messages.load(scope.space_id, batch)
        yield from (loaded[id] for id in batch if id in loaded)


class _SessionSummarizer:
    """Summarizes one session. It counts into `saved` as it goes, since the cap may end it at any page."""

    def __init__(self, scope: SpaceScope, run: ModelRun, saved: Counter[str], redo: bool) -> None:
        self._scope = scope
        self._run = run
        self._saved = saved
        self._redo = redo
        self._is_counted = False

    def summarize(self, session_id: int) -> bool:
        """Save the chunks, and return whether every page was done."""
        outcomes = []
        for ids in self._scope.store.summaries.uncovered_runs(session_id, whole=self._redo):
            messages, zone = _messages(self._scope, ids), self._scope.settings.zone
            made = chunks_by_model(self._run, messages, zone) if self._run.model else chunks_by_rules(messages)
            if self._redo:
                # Old chunks may lie across pages, so they stay until every page has its new ones.
                paged = list(made)
                outcomes.append(None not in paged and self._save([chunk for page in paged for chunk in page or ()]))
            else:
                outcomes += [page is not None and self._save(page) for page in made]
        return all(outcomes)

    def _save(self, chunks: list[NewChunk]) -> bool:
        store = self._scope.store
        with store.transaction(self._scope.space):
            is_saved = store.summaries.save(self._scope.space_id, chunks, self._run.model, replace=self._redo)
        if is_saved and chunks:
            messages = sum(len(chunk.messages) for chunk in chunks)
            self._saved.update(sessions=int(not self._is_counted), chunks=len(chunks), messages=messages)
            self._is_counted = True
        return is_saved
