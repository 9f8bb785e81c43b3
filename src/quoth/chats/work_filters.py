"""Find sessions by a file that they changed, a commit that they made or a branch that they were on."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import ClassVar, NamedTuple

from quoth.chats.projects import checkout_root, project_of
from quoth.chats.work import branch_in, changed_paths, effects_of, name_in
from quoth.core.errors import InvalidInput
from quoth.core.names import folded
from quoth.core.work import Excerpt, GitCommit, Work
from quoth.store import Store
from quoth.store.sessions import SessionRow
from quoth.store.work import WorkMention
from quoth.text.effects import is_rooted, joined

_BATCH = 200
_HASH = re.compile(r"[0-9a-f]{4,64}")
# Git shows at least this much of a hash.
_SHORT_HASH = 7
# A path of so many parts tells that two folders of like names, such as `shop` and `shop-2`, are one project.
_DISTINCTIVE_PARTS = 3


class WorkMatch(NamedTuple):
    """What a session has that was asked for, and the request that led to it."""

    found: Excerpt
    why: Excerpt | None


class WorkFilter(ABC):
    """Looks at the few records that hold a word first, since reading a session's work costs far more."""

    # Whether only a session with such a record can match, and not the later ones of its conversation.
    is_local: ClassVar[bool] = True

    def __init__(self, store: Store, word: str, any_case: bool = False) -> None:
        self._store = store
        self._word = word
        self._any_case = any_case

    def candidates(self, sessions: Iterable[SessionRow]) -> Iterator[SessionRow]:
        """Those that may match. They are looked up in batches, so that a limit ends the search early."""
        rest = iter(sessions)
        mentions: dict[int, list[WorkMention]] = {}
        while batch := list(islice(rest, _BATCH)):
            unseen = {each.conversation_id for each in batch} - mentions.keys()
            mentions |= {id: [] for id in unseen}
            for mention in self._store.work.mentions(unseen, self._word, self._any_case):
                mentions[mention.conversation_id].append(mention)
            for session in batch:
                near = mentions[session.conversation_id]
                if any(self.may_match(each) for each in near if each.session_id == session.id or not self.is_local):
                    yield session

    @abstractmethod
    def may_match(self, mention: WorkMention) -> bool: ...

    @abstractmethod
    def match(self, work: Work, conversation_id: int) -> WorkMatch | None: ...


class FileFilter(WorkFilter):
    """A file by its last parts, or by its whole path, which also stands for that file in the project's other copies."""

    def __init__(self, store: Store, space_id: int, path: str) -> None:
        self._path = joined("", _given("file", path))
        super().__init__(store, self._path.rpartition("/")[2])
        self._conversations = store.conversations.all(space_id) if is_rooted(self._path) else {}
        # The names that the path has within a checkout, each with that checkout's project.
        self._names: set[tuple[str, str]] = set()
        if is_rooted(self._path):
            folders = {(each.folder, each.project) for each in self._conversations.values() if each.folder}
            if root := checkout_root(self._path):
                folders.add((root, project_of(root)))
            named = ((name_in(folder, self._path), folded(project or "")) for folder, project in folders)
            self._names = {(name, project) for name, project in named if not is_rooted(name)}

    def may_match(self, mention: WorkMention) -> bool:
        paths = changed_paths(mention.record, effects_of(mention.record), mention.folder)
        return any(self._is_meant(name, path, mention.conversation_id) for name, path in paths)

    def match(self, work: Work, conversation_id: int) -> WorkMatch | None:
        file = next((each for each in work.files if self._is_meant(each.name, each.path, conversation_id)), None)
        return WorkMatch(Excerpt(text=file.name, ref=file.ref), file.why) if file else None

    def _is_meant(self, name: str, path: str, conversation_id: int) -> bool:
        if not is_rooted(self._path):
            return f"/{path}".endswith(f"/{self._path}")
        conversation = self._conversations[conversation_id]
        project, folder = folded(conversation.project or ""), joined(conversation.folder or "", ".")
        for its_name, other in self._names:
            # A session that began below the top of a checkout on another machine is named after that lower folder.
            top = path.removesuffix(its_name)
            is_below_top = folder.startswith(top) and folded(top).endswith(f"/{other}/")
            if is_below_top or (name == its_name and _is_one_project(project, other, name)):
                return True
        return path == self._path


class CommitFilter(WorkFilter):
    """A commit by its hash, whole or begun, or by words of its subject."""

    def __init__(self, store: Store, commit: str) -> None:
        self._words = _given("commit", commit).lower().split()
        self._hash = self._words[0] if len(self._words) == 1 and _HASH.fullmatch(self._words[0]) else None
        super().__init__(store, self._hash[:_SHORT_HASH] if self._hash else max(self._words, key=len), not self._hash)

    def may_match(self, mention: WorkMention) -> bool:
        return bool(effects_of(mention.record).get("commits"))

    def match(self, work: Work, conversation_id: int) -> WorkMatch | None:
        commit = next(filter(self._is_meant, work.commits), None)
        return WorkMatch(Excerpt(text=commit.line, ref=commit.ref), commit.why) if commit else None

    def _is_meant(self, commit: GitCommit) -> bool:
        if self._hash and commit.hash and (commit.hash.startswith(self._hash) or self._hash.startswith(commit.hash)):
            return True
        return all(word in commit.subject.lower() for word in self._words)


class BranchFilter(WorkFilter):
    """A branch by its name or its last parts: `login` finds `ana/login`."""

    is_local = False

    def __init__(self, store: Store, branch: str) -> None:
        self._branch = _given("branch", branch).removeprefix("refs/heads/")
        super().__init__(store, self._branch)

    def may_match(self, mention: WorkMention) -> bool:
        return self._is_meant(branch_in(mention.record) or str(effects_of(mention.record).get("branch")))

    def match(self, work: Work, conversation_id: int) -> WorkMatch | None:
        branch = next((each for each in work.branches if self._is_meant(each.text)), None)
        return WorkMatch(branch, work.goal) if branch else None

    def _is_meant(self, branch: str) -> bool:
        return f"/{branch}".endswith(f"/{self._branch}")


def work_filters(
    store: Store, space_id: int, file: str | None, commit: str | None, branch: str | None
) -> list[WorkFilter]:
    """The filters that were given, the most telling first."""
    filters: list[WorkFilter] = [] if file is None else [FileFilter(store, space_id, file)]
    filters += [] if commit is None else [CommitFilter(store, commit)]
    return filters + ([] if branch is None else [BranchFilter(store, branch)])


def _is_one_project(project: str, other: str, name: str) -> bool:
    """Whether a file of one name in two projects is the same. A worktree or a clone can have any folder's name."""
    parts = folded(name).split("/")
    is_related = project in other or other in project or project in parts or other in parts
    return project == other or bool(project and other and is_related and len(parts) >= _DISTINCTIVE_PARTS)


def _given(name: str, value: str) -> str:
    if not value.strip():
        raise InvalidInput(f"The {name} to look for is empty. Name one, or leave `{name}` out.")
    return value.strip()
