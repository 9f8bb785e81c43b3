"""Find sessions by a file that they changed, a commit that they made or a branch that they were on."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from quoth.chats.projects import checkout_root, project_of
from quoth.chats.work import branch_in, changed_paths, effects_of, name_in
from quoth.core.errors import InvalidInput
from quoth.core.names import folded
from quoth.core.work import Excerpt, GitCommit, Work
from quoth.store import Store
from quoth.store.sessions import SessionRow
from quoth.text.effects import is_rooted, joined

_HASH = re.compile(r"[0-9a-f]{4,64}")
# Git shows at least this much of a hash.
_SHORT_HASH = 7
# A path of so many parts tells that two folders of like names, such as `shop` and `shop-2`, are one project.
_DISTINCTIVE_PARTS = 3


class WorkMatch(NamedTuple):
    """What a session has that was asked for, and the request that led to it."""

    found: Excerpt
    why: Excerpt | None


class FileFilter:
    """A file by its last parts, or by its whole path, which also stands for that file in the project's other copies."""

    def __init__(self, store: Store, space_id: int, path: str) -> None:
        self._store, self._space_id = store, space_id
        self._path = joined("", _given("file", path))
        self._conversations = store.conversations.all(space_id)
        # The names that the path has within a checkout, each with that checkout's project.
        self._names: set[tuple[str, str]] = set()
        if is_rooted(self._path):
            folders = {(each.folder, each.project) for each in self._conversations.values() if each.folder}
            if root := checkout_root(self._path):
                folders.add((root, project_of(root)))
            named = ((name_in(folder, self._path), folded(project or "")) for folder, project in folders)
            self._names = {(name, project) for name, project in named if not is_rooted(name)}

    def candidates(self, sessions: Iterable[SessionRow]) -> Iterator[SessionRow]:
        ids = {
            each.session_id
            for each in self._store.work.mentions(self._space_id, self._path.rpartition("/")[2])
            for name, path in changed_paths(effects_of(each.record), each.folder)
            if self._is_meant(name, path, each.conversation_id)
        }
        return (each for each in sessions if each.id in ids)

    def match(self, work: Work, conversation_id: int) -> WorkMatch | None:
        file = next((each for each in work.files if self._is_meant(each.name, each.path, conversation_id)), None)
        return file and WorkMatch(Excerpt(text=file.name, ref=file.ref), file.why)

    def _is_meant(self, name: str, path: str, conversation_id: int) -> bool:
        if not is_rooted(self._path):
            return f"/{path}".endswith(f"/{self._path}")
        project = folded(self._conversations[conversation_id].project or "")
        is_distinctive = name.count("/") + 1 >= _DISTINCTIVE_PARTS
        return path == self._path or any(
            project == other or (is_distinctive and project and other and (project in other or other in project))
            for its_name, other in self._names
            if its_name == name
        )


class CommitFilter:
    """A commit by its hash, whole or begun, or by words of its subject."""

    def __init__(self, store: Store, space_id: int, commit: str) -> None:
        self._store, self._space_id = store, space_id
        self._words = _given("commit", commit).lower().split()
        self._hash = self._words[0] if len(self._words) == 1 and _HASH.fullmatch(self._words[0]) else None

    def candidates(self, sessions: Iterable[SessionRow]) -> Iterator[SessionRow]:
        telling = self._hash[:_SHORT_HASH] if self._hash else max(self._words, key=len)
        mentions = self._store.work.mentions(self._space_id, telling)
        ids = {each.session_id for each in mentions if effects_of(each.record).get("commits")}
        return (each for each in sessions if each.id in ids)

    def match(self, work: Work, conversation_id: int) -> WorkMatch | None:
        commit = next(filter(self._is_meant, work.commits), None)
        return commit and WorkMatch(Excerpt(text=commit.line, ref=commit.ref), commit.why)

    def _is_meant(self, commit: GitCommit) -> bool:
        if self._hash and commit.hash and (commit.hash.startswith(self._hash) or self._hash.startswith(commit.hash)):
            return True
        return all(word in commit.subject.lower() for word in self._words)


class BranchFilter:
    """A branch by its name or its last parts: `login` finds `ana/login`."""

    def __init__(self, store: Store, space_id: int, branch: str) -> None:
        self._store, self._space_id = store, space_id
        self._branch = _given("branch", branch).removeprefix("refs/heads/")

    def candidates(self, sessions: Iterable[SessionRow]) -> Iterator[SessionRow]:
        # By conversation, since a session may be on a branch that an earlier one noted.
        ids = {
            each.conversation_id
            for each in self._store.work.mentions(self._space_id, self._branch)
            if self._is_meant(branch_in(each.record) or str(effects_of(each.record).get("branch")))
        }
        return (each for each in sessions if each.conversation_id in ids)

    def match(self, work: Work, conversation_id: int) -> WorkMatch | None:
        branch = next((each for each in work.branches if self._is_meant(each.text)), None)
        return branch and WorkMatch(branch, work.goal)

    def _is_meant(self, branch: str) -> bool:
        return f"/{branch}".endswith(f"/{self._branch}")


WorkFilter = FileFilter | CommitFilter | BranchFilter


def work_filters(
    store: Store, space_id: int, file: str | None, commit: str | None, branch: str | None
) -> list[WorkFilter]:
    """The filters that were given, the most telling first."""
    given = ((FileFilter, file), (CommitFilter, commit), (BranchFilter, branch))
    return [kind(store, space_id, value) for kind, value in given if value is not None]


def _given(name: str, value: str) -> str:
    if not value.strip():
        raise InvalidInput(f"The {name} to look for is empty. Name one, or leave `{name}` out.")
    return value.strip()
