"""The `git` program. Commits are built from given bytes, so nothing else in the folder or the index gets into one."""

import os
import shutil
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from quoth.core.errors import QuothError

_TIMEOUT = 60
# For a git that outlived the Quoth that started it.
_GRACE_SECONDS = 1
_MARKER_FILE = "quoth-is-writing"
_EMAIL = "quoth@localhost"
_ALWAYS = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "core.splitIndex=false", "i18n.commitEncoding=UTF-8")
_ISOLATED = ("core.autocrlf=false", f"core.attributesFile={os.devnull}", "core.fsync=committed")
_IN_PROGRESS = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")


class GitError(QuothError):
    """git is missing, failed, or cannot commit without disturbing the user's work."""


class Git:
    """Paths are from `folder`. When `isolated`, the repository is the folder's own and no user's setting applies."""

    def __init__(self, folder: Path, isolated: bool) -> None:
        self._folder = folder
        self._isolated = isolated

    @staticmethod
    def is_installed() -> bool:
        return bool(shutil.which("git"))

    def exists(self) -> bool:
        if self._isolated:
            return (self._folder / ".git" / "HEAD").is_file()
        return any((folder / ".git").exists() for folder in (self._folder, *self._folder.parents))

    def prepare(self) -> None:
        """Create the folder's own repository, or clear what a killed git left in it."""
        own = self._folder / ".git"
        if not all((own / part).exists() for part in ("HEAD", "objects", "refs")):
            own.mkdir(exist_ok=True)
            defaults = ("-c", "init.defaultBranch=main", "-c", "init.defaultRefFormat=files")
            self._run_locking(*defaults, "init", "--quiet", "--template=")
        for lock in (own / "HEAD.lock", *own.glob("refs/heads/*.lock")):
            with suppress(FileNotFoundError):
                if abs(time.time() - lock.stat().st_mtime) > _TIMEOUT:
                    lock.unlink()

    def head(self) -> str | None:
        return self.text("rev-parse", "--quiet", "--verify", "HEAD", allow=1) or None

    def content(self, commit: str, path: str) -> bytes | None:
        """A file as it was at a commit, or None if there was none."""
        name = f"{commit}:./{path}"
        if not self.text("rev-parse", "--quiet", "--verify", name, allow=1):
            return None
        return self.run("cat-file", "blob" if self._isolated else "--filters", name)

    def obstacle(self, path: str) -> str | None:
        """Why a commit of this file would disturb the user's own work, if it would."""
        repository = Path(self.text("rev-parse", "--absolute-git-dir"))
        if any((repository / name).exists() for name in _IN_PROGRESS):
            return "a merge or a rebase is under way"
        if self.run("status", "--porcelain", "--untracked-files=all", "--", path):
            return "the note has changes that you have not committed"
        if self.run("check-ignore", "--", f"./{path}", allow=1, GIT_LITERAL_PATHSPECS="0"):
            return "git is told to ignore it"
        return None

    def commit(self, files: Mapping[str, bytes | None], author: str, message: str) -> str:
        parent = self.head()
        entries = b"".join(self._entry(path, content, parent) for path, content in files.items())
        with TemporaryDirectory() as scratch:
            index = str(Path(scratch) / "index")
            self.run("read-tree", parent or "--empty", GIT_INDEX_FILE=index)
            self.run("update-index", "-z", "--index-info", input=entries, GIT_INDEX_FILE=index)
            tree = self.text("write-tree", GIT_INDEX_FILE=index)
        parents = ("-p", parent) if parent else ()
        commit = self.text(
            "commit-tree", "--no-gpg-sign", *parents, tree, input=_bytes(message), GIT_AUTHOR_NAME=author
        )
        try:
            self._run_locking("update-index", "-z", "--index-info", input=entries)
        except GitError:
            if not self._isolated:  # The user's next commit would take the change back.
                raise
        self._run_locking("update-ref", "-m", "quoth", "HEAD", commit, parent or "")
        return commit

    def merge(self, ours: bytes, base: bytes, theirs: bytes) -> bytes | None:
        """Both sides' changes together, or None where they touch the same lines."""
        with TemporaryDirectory() as scratch:
            files = [Path(scratch) / name for name in ("ours", "base", "theirs")]
            for file, content in zip(files, (ours, base, theirs), strict=True):
                file.write_bytes(content)
            try:
                return self.run("merge-file", "--stdout", *map(str, files))
            except GitError:
                return None

    def text(self, *args: str, input: bytes = b"", allow: int = 0, **variables: str) -> str:
        return os.fsdecode(self.run(*args, input=input, allow=allow, **variables)).rstrip("\r\n")

    def run(self, /, *args: str, input: bytes = b"", allow: int = 0, **variables: str) -> bytes:
        """Run git and return its output. `allow` is an exit status, beside 0, that is no failure."""
        if not (program := shutil.which("git")):
            raise GitError("git is not installed")
        settings = [word for each in _ALWAYS + _ISOLATED * self._isolated for word in ("-c", each)]
        try:
            done = subprocess.run(
                [program, *settings, *args],
                input=input,
                capture_output=True,
                cwd=self._folder,
                env=self._environment | variables,
                timeout=_TIMEOUT,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise GitError(f"git did not run ({type(error).__name__})") from None
        if done.returncode not in (0, allow):
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise GitError(f"git failed ({said})")
        return done.stdout

    def _run_locking(self, *args: str, input: bytes = b"") -> None:
        """A git that is killed leaves its lock for good. In our own repository, a marker tells ours from a person's."""
        if not self._isolated:
            self.run(*args, input=input)
            return
        marker = self._folder / ".git" / _MARKER_FILE
        if marker.exists():
            self._clear_locks(marker.stat().st_mtime)
            marker.unlink()
        if not self._locks():
            with suppress(OSError):  # git will meet the same trouble.
                marker.touch()
        self.run(*args, input=input)
        marker.unlink(missing_ok=True)

    def _locks(self) -> list[Path]:
        own = self._folder / ".git"
        return [*own.glob("*.lock"), *own.glob("refs/heads/*.lock")]

    def _clear_locks(self, marked_at: float) -> None:
        deadline = time.monotonic() + _GRACE_SECONDS
        while self._locks() and time.monotonic() < deadline:
            time.sleep(0.02)
        for lock in self._locks():
            with suppress(FileNotFoundError):
                if abs(lock.stat().st_mtime - marked_at) <= _TIMEOUT:
                    lock.unlink()

    def _entry(self, path: str, content: bytes | None, parent: str | None) -> bytes:
        filters = "--no-filters" if self._isolated else f"--path={path}"
        blob = self.text("hash-object", "-w", "--stdin", filters, input=content or b"")
        executable = parent and not self._isolated and self.text("ls-tree", parent, "--", path).startswith("100755")
        mode = "0" if content is None else "100755" if executable else "100644"
        return os.fsencode(f"{mode} {blob}\t{self._prefix}{path}\0")

    @cached_property
    def _prefix(self) -> str:
        return "" if self._isolated else self.text("rev-parse", "--show-prefix")

    @cached_property
    def _environment(self) -> dict[str, str]:
        variables = {name: value for name, value in os.environ.items() if not name.upper().startswith("GIT_")}
        variables |= {"GIT_AUTHOR_EMAIL": _EMAIL, "GIT_COMMITTER_EMAIL": _EMAIL, "GIT_COMMITTER_NAME": "Quoth"}
        variables |= {"GIT_LITERAL_PATHSPECS": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
        if self._isolated:
            variables |= {"GIT_DIR": str(self._folder / ".git"), "GIT_WORK_TREE": str(self._folder)}
            variables |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
            # A git older than 2.32 does not know GIT_CONFIG_GLOBAL.
            variables |= {"HOME": os.devnull, "XDG_CONFIG_HOME": os.devnull}
        return variables


def _bytes(text: str) -> bytes:
    return text.encode("utf-8", "replace")
