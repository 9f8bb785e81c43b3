"""The project that a working folder belongs to."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

_AGENT_WORKTREE = re.compile(r"/\.(?:claude/worktrees|worktrees)/.*")
# A repository that keeps its refs in a table has `.invalid` here.
_BRANCH_HEAD = re.compile(r"ref: refs/heads/(?!\.invalid)(\S{1,255})")
_LINKED_WORKTREE = re.compile(r"gitdir: *+(.+)/worktrees/[^/\n]+")


def project_of(folder: str) -> str | None:
    """The name of the folder's git repository, which all its worktrees share; else the folder's own name."""
    repository = _repository(folder)
    return (
        repository.name.removesuffix(".git") if repository else _outside_worktree(folder).rpartition("/")[2]
    ) or None


def checkout_of(folder: str) -> str:
    """The path of the folder's project, which tells two of one name apart."""
    return real_path(str(_repository(folder) or _outside_worktree(folder)))


def checkout_root(path: str) -> str | None:
    """The top folder of the checkout or worktree in which a file of this machine lies."""
    with suppress(OSError, ValueError):
        for folder in Path(path).parents if _is_local(path) else ():
            if (folder / ".git").exists():
                return str(folder)
    return None


def is_other_checkout(recorded: str | None, folder: str) -> bool:
    """Whether a transcript's folder is on this machine, and belongs to another project than `folder` does."""
    return recorded is not None and is_on_this_machine(recorded) and checkout_of(recorded) != checkout_of(folder)


def is_on_this_machine(folder: str) -> bool:
    return _is_local(folder) and os.path.isdir(folder)  # noqa: PTH112


def branch_of(folder: str) -> str | None:
    """The git branch that a folder of this machine is on. It is read from git's files, so no program is started."""
    with suppress(OSError, ValueError):
        if _repository(folder) and (root := checkout_root(f"{folder}/.git")):
            git = Path(root, ".git")
            if git.is_file():  # A worktree or a submodule names the folder that has its state.
                git = Path(root, git.read_text("utf-8", "replace").removeprefix("gitdir:").strip())
            head = _BRANCH_HEAD.match((git / "HEAD").read_text("utf-8", "replace"))
            return head[1] if head else None
    return None


def names_around(folder: str) -> list[str]:
    """The projects that a folder lies in. Outside a repository, each folder above it could be one."""
    return [project_of(folder) or ""] if _repository(folder) else _outside_worktree(folder).split("/")


@lru_cache(maxsize=256)
def real_path(folder: str) -> str:
    """One spelling for each folder of this machine."""
    with suppress(OSError, ValueError):
        folder = os.path.normcase(os.path.realpath(folder)) if _is_local(folder) else folder
    return folder.replace("\\", "/").rstrip("/")


def _outside_worktree(folder: str) -> str:
    return _AGENT_WORKTREE.sub("", folder.replace("\\", "/")).rstrip("/")


def _is_local(folder: str) -> bool:
    # The folder comes from a transcript. One that starts with two slashes would make Windows call another machine.
    return not folder.replace("\\", "/").startswith("//") and Path(folder).is_absolute()


@lru_cache(maxsize=256)
def _repository(folder: str) -> Path | None:
    with suppress(OSError, ValueError, RuntimeError):
        path = Path(folder)
        for candidate in (path, *path.parents) if _is_local(folder) and path.is_dir() else ():
            if candidate == Path.home():  # Dotfiles under git do not make every folder one project.
                break
            if (candidate / ".git").exists():
                return _main_checkout(candidate)
    return None


def _main_checkout(checkout: Path) -> Path:
    marker = checkout / ".git"
    if marker.is_file() and (link := _LINKED_WORKTREE.match(marker.read_text("utf-8", "replace").replace("\\", "/"))):
        shared = (checkout / link[1]).resolve()
        return shared.parent if shared.name.startswith(".") else shared
    return checkout
