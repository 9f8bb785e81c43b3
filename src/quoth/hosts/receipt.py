"""What connecting created, kept beside the host's settings, so that disconnecting takes that and no more."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from quoth.hosts.catalogue import Host
from quoth.hosts.documents import read_if_there
from quoth.hosts.jsonc import KeyPath


@dataclass
class Receipt:
    # Files, folders, and keys in files, that were not there before.
    created: set[str] = field(default_factory=set)
    # The checksum of each skill's file as it was written, by its path in the skills folder.
    skills: dict[str, str] = field(default_factory=dict)
    # The settings of another server of Quoth's name that were written over. None for one that it did not have.
    replaced: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def path(host: Host) -> Path:
        return host.folder / "quoth-connection.json"

    @classmethod
    def of(cls, host: Host) -> "Receipt":
        """Empty if it is missing or damaged: then only Quoth's own entries are removed."""
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            saved = json.loads(read_if_there(cls.path(host)) or b"")
            skills = {name: str(mark) for name, mark in saved["skills"].items()}
            return cls(set(map(str, saved["created"])), skills, dict(saved.get("replaced", {})))
        return cls()

    def content(self) -> bytes:
        saved = {"created": sorted(self.created), "skills": self.skills, "replaced": self.replaced}
        return json.dumps(saved, indent=2).encode() + b"\n"

    def note(self, path: Path, keys: KeyPath = ()) -> None:
        self.created.add(_name(path, keys))

    def lists(self, path: Path, keys: KeyPath = ()) -> bool:
        return _name(path, keys) in self.created


def _name(path: Path, keys: KeyPath) -> str:
    return "#".join(map(str, (path, *keys)))
