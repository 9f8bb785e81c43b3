"""The project that a working folder belongs to."""

import re
from functools import lru_cache
from pathlib import Path

_AGENT_WORKTREE = re.compile(r"/\.(?:claude/worktrees|worktrees)/.*")
_LINKED_WORKTREE = re.compile(r"gitdir: *(.+)/worktrees/[^/\n]+")


@lru_cache(maxsize=256)
def project_of(folder: str) -> str | None:
    """The name of the folder's git repository, which all its worktrees share; else the folder's own name."""
    place = _repository(folder) or _AGENT_WORKTREE.sub("", folder.replace("\\", "/"))
    return place.rstrip("/").rpartition("/")[2] or None


def _repository(folder: str) -> str | None:
    # The folder comes from a transcript. One that starts with two slashes would make Windows call another machine.
    if folder.replace("\\", "/").startswith("//"):
        return None
    try:
        path = Path(folder)
        if not (path.is_absolute() and path.is_dir()):
            return None
        for candidate in (path, *path.parents):
            if candidate == Path.home():  # Dotfiles under git do not make every folder one project.
                break
            if (candidate / ".git").exists():
                return _main_checkout(candidate).name.removesuffix(".git")
    except (OSError, ValueError, RuntimeError):
        pass
    return None


def _main_checkout(checkout: Path) -> Path:
    marker = checkout / ".git"
    if marker.is_file() and (link := _LINKED_WORKTREE.match(marker.read_text("utf-8", "replace").replace("\\", "/"))):
        shared = (checkout / link[1]).resolve()
        return shared.parent if shared.name.startswith(".") else shared
    return checkout
