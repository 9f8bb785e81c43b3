"""Member notes: a Markdown file for each member of a space, or a row where workers share the record."""

import hashlib
import re
from abc import ABC, abstractmethod
from pathlib import Path
from urllib.parse import unquote

from quoth.core.errors import StoreError, cause_of
from quoth.core.files import private_folder, write_atomically
from quoth.store.scope import SpaceScope
from quoth.text.encoding import decode

_LONGEST_NAME = 120
_PLAIN = frozenset(b"abcdefghijklmnopqrstuvwxyz0123456789_-")
_DEVICE = re.compile(r"con|prn|aux|nul|(?:com|lpt)\d")


def file_name(id: str) -> str:
    """A name that no other id has, even on a disk that ignores case or normalises letters."""
    raw = id.encode("utf-8", "surrogatepass")
    name = "".join(chr(byte) if byte in _PLAIN else f"%{byte:02x}" for byte in raw)
    if len(name) > _LONGEST_NAME or _DEVICE.fullmatch(name):  # Windows reserves those, whatever their ending.
        name = f"{name[:40]}~{hashlib.sha256(raw).hexdigest()}"
    return f"{name}.md"


def note_version(note: str | None) -> str:
    """Stands for a note as someone read it."""
    return hashlib.sha256((note or "").encode("utf-8", "surrogatepass")).hexdigest()


class MemberNotes(ABC):
    """One space's notes, by canonical member id."""

    def __init__(self, scope: SpaceScope) -> None:
        self._scope = scope
        self._rows = scope.store.rosters.notes

    @abstractmethod
    def ids(self) -> list[str]:
        """The members that have a note, sorted."""

    @abstractmethod
    def among(self, ids: list[str]) -> list[str]:
        """Those of these members that have a note."""

    @abstractmethod
    def read(self, id: str) -> str | None: ...

    @abstractmethod
    def write(self, id: str, text: str) -> None: ...

    @abstractmethod
    def delete(self, id: str) -> bool:
        """Returns whether there was one."""

    def strays(self) -> list[Path]:
        """Files among the notes that are nobody's, such as an editor's copy."""
        return []


def member_notes(scope: SpaceScope) -> MemberNotes:
    return NoteRows(scope) if scope.store.is_shared else NoteFiles(scope)


class NoteRows(MemberNotes):
    def ids(self) -> list[str]:
        return sorted(self._rows.ids(self._scope.space_id))

    def among(self, ids: list[str]) -> list[str]:
        noted = self._rows.among(self._scope.space_id, ids)
        return [id for id in ids if id in noted]

    def read(self, id: str) -> str | None:
        return self._rows.read(self._scope.space_id, id) or None

    def write(self, id: str, text: str) -> None:
        store, space = self._scope.store, self._scope.space
        with store.transaction(space):
            self._rows.write(store.spaces.ensure(space), id, text.strip())

    def delete(self, id: str) -> bool:
        with self._scope.store.transaction(self._scope.space):
            existed = bool(self.among([id]))
            self._rows.delete(self._scope.space_id, id)
        return existed


class NoteFiles(MemberNotes):
    def __init__(self, scope: SpaceScope) -> None:
        super().__init__(scope)
        self._folder = scope.folder / "members"

    def path(self, id: str) -> Path:
        return self._folder / file_name(id)

    def ids(self) -> list[str]:
        spelt = [unquote(path.stem, errors="replace") for path in self._folder.glob("*.md")]
        # A name that was cut short does not spell its id.
        return self.among(sorted({*spelt, *self._rows.possible_members(self._scope.space_id)})) if spelt else []

    def strays(self) -> list[Path]:
        return sorted(set(self._folder.glob("*")) - set(map(self.path, self.ids())))

    def among(self, ids: list[str]) -> list[str]:
        names = {path.name for path in self._folder.glob("*.md")}
        return [id for id in ids if file_name(id) in names] if names else []

    def read(self, id: str) -> str | None:
        try:
            content = self.path(id).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._failed(id, "read", error) from error
        return decode(content).strip() or None

    def write(self, id: str, text: str) -> None:
        try:
            private_folder(self._folder)
            write_atomically(self.path(id), f"{text}\n".encode("utf-8", "backslashreplace"))
        except OSError as error:
            raise self._failed(id, "written", error) from error

    def delete(self, id: str) -> bool:
        try:
            self.path(id).unlink()
        except FileNotFoundError:
            return False
        except OSError as error:
            raise self._failed(id, "deleted", error) from error
        return True

    def _failed(self, id: str, verb: str, error: OSError) -> StoreError:
        return StoreError(f"The note {self.path(id)} cannot be {verb}: {cause_of(error)}.")
