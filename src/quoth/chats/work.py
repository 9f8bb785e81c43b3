"""Read what a coding session did from its records. Nothing of it is stored, so it goes when they do."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from quoth.core.work import ChangedFile, Ending, EndState, Excerpt, GitCommit, PullRequest, Work
from quoth.store import Store
from quoth.store.messages import END
from quoth.store.work import WorkRecord
from quoth.text import effects
from quoth.text.corrections import is_correction
from quoth.text.headlines import hands_over_plan
from quoth.text.prompts import content_words, topic_words
from quoth.text.secrets import Masker, mask

_LONGEST_QUOTE = 300
_LONGEST_REPLY = 600
# A prompt of fewer words with content, such as "yes please" or "commit this", does not say what is wanted.
_TELLING = 2
# A correction this long is a request of its own.
_LONG_PROMPT = 75
# A reply this long is an answer, even if no work came before it.
_SUBSTANTIAL = 200
_HEADING = re.compile(r"\s*#{1,2} +(.+)")
_LATER_HEADING = re.compile(r"^#{1,2} +(.+)", re.MULTILINE)
_TODO = re.compile(r"^\[([ x~-])\] (?:task (\S+?)(?:: |$))?(.*)", re.MULTILINE)
_WORKTREE = re.compile(r"\.(?:claude/)?worktrees/[^/]+/")
# The plans and notes that a host keeps for itself in the user's home.
_HOSTS_FILE = re.compile(
    r"(?:/|~|[A-Za-z]:).*/\.(?:(?:claude|cursor)/(?:plans|projects)|gemini/tmp|copilot/session-state)/"
)


def work_in(store: Store, conversation_id: int, start: int = -END, stop: int = END) -> Work | None:
    """The work in a range of a conversation's positions. None if that is not a coding conversation."""
    folder = store.work.folder(conversation_id)
    if folder is None:
        return None
    records = store.work.records(conversation_id, start, stop)
    earlier = store.work.branch_before(conversation_id, start)
    # A notice follows the first message that was written on its branch.
    if earlier and not any(branch_in(each) for each in records[:2]):
        records.insert(0, earlier)
    return _WorkReader(folder, lambda id: store.messages.maskers([id])[id]).read(records)


def effects_of(record: WorkRecord) -> Mapping[str, Any]:
    """What a call did: as its source noted, or else as far as its text tells."""
    meta = record.meta
    if meta.get("output") or meta.get("outcome") == "refused":
        return {}
    if isinstance(noted := meta.get(effects.EFFECTS), dict):
        return noted
    if record.kind != "tool" or meta.get("outcome") == "failed":
        return {}
    tool, _, subject = record.text.partition(": ")
    if record.role == "user" or effects.SHELL_TOOL.fullmatch(tool):
        command = record.text.removeprefix("! ") if record.role == "user" else subject
        return effects.confirmed(effects.intended(command) or {}, "", False)
    if subject and effects.EDIT_TOOL.fullmatch(tool):
        names = subject.split() if "patch" in tool.lower() else [subject]
        return {"files": [name for name in names if not name.endswith("…")]}
    return {}


def changed_paths(record: WorkRecord, done: Mapping[str, Any], folder: str) -> Iterator[tuple[str, str]]:
    """The name and the whole path of each file among a call's effects, without a command's scratch files."""
    for written in dict.fromkeys(each for each in _items(done, "files") if isinstance(each, str)):
        path = effects.joined(folder, written)
        name = name_in(folder, path)
        is_scratch = (name == path and effects.is_temporary(path)) or "/.git/" in path
        if not _HOSTS_FILE.match(name) and (not is_scratch or effects.EDIT_TOOL.fullmatch(_tool(record))):
            yield name, path


def name_in(folder: str, path: str) -> str:
    """A path within its checkout: the working folder, or a worktree that an agent made."""
    name = path.removeprefix(effects.joined(folder, ".").rstrip("/") + "/") if folder else path
    return _WORKTREE.split(name)[-1]


class _WorkReader:
    """Goes through the records once, in order."""

    def __init__(self, folder: str, masker: Callable[[int], Masker]) -> None:
        self._folder = folder
        self._masker = cache(masker)
        self._quoted: dict[int, Excerpt] = {}
        self._goal: WorkRecord | None = None
        # The request that is being worked on, and the first that changed a file since the last commit.
        self._request: WorkRecord | None = None
        self._uncommitted: WorkRecord | None = None
        self._branches: dict[str, Excerpt] = {}
        self._files: dict[str, ChangedFile] = {}
        self._commits: list[GitCommit] = []
        # The places in that list of those that lead up to HEAD.
        self._stack: list[int] = []
        self._pull_requests: list[PullRequest] = []
        # By the host's number of each, or else by its words: whether it is open, its words and their record.
        self._todos: dict[str, tuple[bool, str, WorkRecord]] = {}
        self._tasks = 0
        self._corrections: list[Excerpt] = []

    def read(self, records: Sequence[WorkRecord]) -> Work:
        has_acted = was_refused = False
        for record in records:
            if branch := branch_in(record):
                self._enter(branch, record)
            elif record.kind == "message":
                self._message(record, has_acted, was_refused)
            if done := effects_of(record):
                self._apply(record, done)
            if effects.TODO_TOOL.fullmatch(_tool(record)) and not record.meta.get("output"):
                self._list(record, done)
            if record.kind != "system":
                has_acted = has_acted or record.role == "assistant"
                was_refused = record.meta.get("outcome") == "refused"
        todos = (each for each in self._todos.values() if each[0])
        return Work(
            goal=self._why(self._goal or self._request),
            branches=tuple(self._branches.values()),
            files=tuple(self._files.values()),
            commits=tuple(self._commits),
            pull_requests=tuple(self._pull_requests),
            todos=tuple(
                Excerpt(text=_cut(self._masker(record.id).quote(words), _LONGEST_QUOTE), ref=record.ref)
                for _, words, record in todos
            ),
            corrections=tuple(self._corrections),
            ending=self._ending([each for each in records if each.kind != "system" and not each.meta.get("output")]),
        )

    def _message(self, record: WorkRecord, has_acted: bool, was_refused: bool) -> None:
        if record.role == "assistant":
            is_plan = "tool" in record.meta or not (has_acted or self._request)
            is_request = is_plan and record.meta.get("outcome") != "refused" and bool(_HEADING.match(record.text))
        else:
            is_request = len(content_words(record.text[:_LONGEST_QUOTE])) >= _TELLING
            if has_acted and not record.text.startswith("> ") and is_correction(record.text, was_refused):
                self._corrections.append(self._quote(record, _LONGEST_QUOTE))
                # A short one steers the work, and is not what the work is for.
                is_request = len(record.text) >= _LONG_PROMPT
        if is_request and not self._goal and topic_words(record.text[:_LONGEST_QUOTE]):
            self._goal = record
        if is_request or (record.role != "assistant" and not self._request):
            self._request = record

    def _apply(self, record: WorkRecord, done: Mapping[str, Any]) -> None:
        for name, path in changed_paths(record, done, self._folder):
            self._uncommitted = self._uncommitted or self._request
            known = self._files.get(name)
            self._files[name] = (
                replace(known, changes=known.changes + 1)
                if known
                else ChangedFile(name=mask(name), path=mask(path), changes=1, ref=record.ref, why=self._why())
            )
        place = effects.joined(self._folder, _text(done, "folder"))
        is_inside = name_in(self._folder, f"{place}/x") != f"{place}/x" or not _text(done, "folder")
        if is_inside and isinstance(count := done.get("undone"), int):
            self._undo(count)
        if is_inside and (branch := _text(done, "branch")):
            self._enter(branch, record)
        if is_inside or not effects.is_temporary(place):
            for each in _items(done, "commits"):
                self._commit(_text(each, "hash") or None, _text(each, "subject"), record)
                if is_inside and (at := len(self._commits) - 1) not in self._stack[-1:]:
                    self._stack.append(at)
        if done.get("moved"):
            self._stack = []
        for each in _items(done, "pull_requests"):
            opened = PullRequest(url=_text(each, "url") or None, title=_text(each, "title"), ref=record.ref)
            self._pull_requests.append(opened)

    def _commit(self, hash: str | None, subject: str, record: WorkRecord) -> None:
        why = self._why(self._uncommitted)
        last = self._commits[-1] if self._commits else None
        if last and subject and last.hash is None and last.subject == subject:  # It was tried again.
            why = self._commits.pop().why
        self._commits.append(GitCommit(hash=hash, subject=subject, ref=record.ref, why=why))
        self._uncommitted = None

    def _undo(self, count: int) -> None:
        for _ in range(min(count, len(self._stack))):
            at = self._stack.pop()
            self._commits[at] = replace(self._commits[at], undone=True)

    def _enter(self, branch: str, record: WorkRecord) -> None:
        if next(reversed(self._branches), branch) != branch:
            self._stack = []
        first = self._branches.pop(branch, None)
        self._branches[branch] = first or Excerpt(text=mask(branch), ref=record.ref)

    def _list(self, record: WorkRecord, done: Mapping[str, Any]) -> None:
        """Apply a call that writes the whole to-do list, or adds or updates some items."""
        if record.meta.get("outcome") in ("failed", "refused"):
            return
        tool, items, noted = _tool(record).lower(), _TODO.findall(record.text), done.get("todos")
        keys = [key or words for _, key, words in items]
        if tool.endswith("create"):
            self._tasks += 1
            keys = [_text(done, "task") or str(self._tasks)]
        elif isinstance(noted, dict) and len(ids := _items(noted, "ids")) == len(items):
            keys = [*map(str, ids)]
        if not (tool.startswith("task") or (isinstance(noted, dict) and noted.get("merge"))):
            self._todos = {}
        for key, (box, _, words) in zip(keys, items, strict=False):
            if key in self._todos:
                self._todos[key] = box in " ~", *self._todos[key][1:]
            elif words:
                self._todos[key] = box in " ~", words, record

    def _ending(self, records: Sequence[WorkRecord]) -> Ending | None:
        starts = [at for at, each in enumerate(records) if each.kind == "message" and each.role != "assistant"]
        bounds = list(zip([0, *starts], [*starts, len(records)], strict=True))
        exchanges = [records[start:stop] for start, stop in bounds if start < stop]
        if not exchanges:
            return None
        exchange = next(filter(_is_substantial, reversed(exchanges)), exchanges[-1])
        said = [each for each in exchange if each.kind == "message"]
        request = said[0] if said and said[0].role != "assistant" else None
        reply = said[-1] if said and said[-1].role == "assistant" else None
        last = next((each for each in reversed(exchange) if each.role == "assistant"), exchange[0])
        return Ending(
            state=_state(last),
            ref=last.ref,
            request=request and self._quote(request, _LONGEST_QUOTE),
            reply=reply and self._quote(reply, _LONGEST_REPLY),
        )

    def _why(self, request: WorkRecord | None = None) -> Excerpt | None:
        request = request or self._request
        if request and request.id not in self._quoted:
            quote = self._quote(request, _LONGEST_QUOTE)
            heading = _HEADING.match(quote.text) if request.role == "assistant" else None
            heading = _LATER_HEADING.search(quote.text) if hands_over_plan(quote.text) else heading
            self._quoted[request.id] = replace(quote, text=heading[1]) if heading else quote
        return request and self._quoted[request.id]

    def _quote(self, record: WorkRecord, most: int) -> Excerpt:
        return Excerpt(text=_cut(self._masker(record.id).opening(most), most), ref=record.ref)


def _is_substantial(exchange: Sequence[WorkRecord]) -> bool:
    """Whether an exchange is more than thanks or a farewell, in whichever language."""
    if len(exchange) == 1:
        return len(content_words(exchange[0].text[:_LONGEST_QUOTE])) >= _TELLING or "?" in exchange[0].text
    return any(each.kind == "tool" or len(each.text) >= _SUBSTANTIAL for each in exchange) or "?" in exchange[0].text


def _state(last: WorkRecord) -> EndState:
    outcome = last.meta.get("outcome")
    if outcome in ("refused", "failed"):
        return "refused" if outcome == "refused" else "failed"
    if last.role != "assistant":
        return "unanswered"
    if last.kind == "tool":
        return "interrupted"
    return "asked" if last.text.rstrip(" \n*_").endswith(("?", "？", "؟")) or "tool" in last.meta else "answered"


def branch_in(record: WorkRecord) -> str | None:
    is_notice = record.kind == "system" and record.text.startswith(effects.BRANCH_NOTICE)
    return record.text.removeprefix(effects.BRANCH_NOTICE) if is_notice else None


def _cut(text: str, most: int) -> str:
    text = text.strip()
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


# `meta` may have been written by any program.
def _items(facts: Mapping[str, Any], key: str) -> list[Any]:
    return found if isinstance(found := facts.get(key), list) else []


def _tool(record: WorkRecord) -> str:
    return str(record.meta.get("tool", ""))


def _text(facts: Any, key: str) -> str:
    return mask(found) if isinstance(facts, dict) and isinstance(found := facts.get(key), str) else ""
