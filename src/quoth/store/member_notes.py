"""Member notes: a Markdown file for each member of a space, or a row where workers share the record."""

import hashlib
import re
from abc import ABC, abstractmethod
from pathlib import Path
from urllib.parse import unquote

from quoth.core.errors import StoreError, cause_of
from quoth.core.files import private_folder, write_atomically
from quoth.store.codec import pack, unpack
from quoth.store.database import Database
from quoth.store.spaces import SpaceTable, space_folder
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


class MemberNotes(ABC):
    """One space's notes, by canonical member id."""

    # Where the notes are, if they are files.
    folder: Path | None = None

    def __init__(self, db: Database, space: str) -> None:
        self._db = db
        self._spaces = SpaceTable(db)
        self._space = space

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

    def path(self, id: str) -> Path | None:
        """The note's file, if notes are files."""
        return None

    def strays(self) -> list[Path]:
        """Files among the notes that are nobody's, such as an editor's copy."""
        return []

    @property
    def _space_id(self) -> int:
        return self._spaces.find(self._space)


class MemberNoteRows(MemberNotes):
    def ids(self) -> list[str]:
        sql = "SELECT member_id FROM member_notes WHERE space_id = ?"
        return sorted(unpack(id) for id in self._db.column(sql, [self._space_id]))

    def among(self, ids: list[str]) -> list[str]:
        sql = "SELECT member_id FROM member_notes WHERE space_id = ? AND member_id IN (...)"
        noted = {unpack(id) for (id,) in self._db.among(sql, [self._space_id], [pack(id) for id in ids])}
        return [id for id in ids if id in noted]

    def read(self, id: str) -> str | None:
        sql = "SELECT text FROM member_notes WHERE space_id = ? AND member_id = ?"
        stored: str | None = self._db.value(sql, [self._space_id, pack(id)])
        return unpack(stored) or None

    def write(self, id: str, text: str) -> None:
        with self._db.transaction(self._space):
            self._db.run(
                "INSERT INTO member_notes VALUES (?, ?, ?)"
                " ON CONFLICT (space_id, member_id) DO UPDATE SET text = excluded.text",
                [self._spaces.ensure(self._space), pack(id), pack(text.strip())],
            )

    def delete(self, id: str) -> bool:
        with self._db.transaction(self._space):
            existed = bool(self.among([id]))
            self._db.run("DELETE FROM member_notes WHERE space_id = ? AND member_id = ?", [self._space_id, pack(id)])
        return existed


class MemberNoteFiles(MemberNotes):
    folder: Path

    def __init__(self, db: Database, space: str, home: Path) -> None:
        super().__init__(db, space)
        self.folder = space_folder(home, space) / "members"

    def path(self, id: str) -> Path:
        return self.folder / file_name(id)

    def ids(self) -> list[str]:
        spelt = [unquote(path.stem, errors="replace") for path in self.folder.glob("*.md")]
        # A name that was cut short does not spell its id.
        return self.among(sorted({*spelt, *self._known_ids()})) if spelt else []

    def strays(self) -> list[Path]:
        return sorted(set(self.folder.glob("*")) - set(map(self.path, self.ids())))

    def among(self, ids: list[str]) -> list[str]:
        names = {path.name for path in self.folder.glob("*.md")}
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
            private_folder(self.folder)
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

    def _known_ids(self) -> list[str]:
        """Every id that a source or an alias has shown."""
        sql = """SELECT author_id FROM handles WHERE space_id = ? AND author_id IS NOT NULL
                 UNION SELECT author_id FROM aliases WHERE space_id = ?"""
        return [unpack(id) for id in self._db.column(sql, [self._space_id] * 2)]

    def _failed(self, id: str, verb: str, error: OSError) -> StoreError:
        return StoreError(f"The note {self.path(id)} cannot be {verb}: {cause_of(error)}.")
