"""The `files` folder beside `main.jsonl`, where a file lies under its hash: `files/3f/3f09….jpg`."""

import hashlib
from base64 import b64decode
from functools import cached_property
from typing import Any

from quoth.sources.files import File, Folder
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.posts import Media, as_count
from quoth.sources.tools.text import open_text
from quoth.sources.tools.values import as_dict, as_text

_FOLDER = "files"


def export_folder(sent: File) -> Folder | None:
    """The top of the export, if this file lies where one keeps what was sent."""
    files = sent.folder if sent.folder.name == _FOLDER else sent.folder.parent
    return files.parent if files and files.name == _FOLDER else None


class SentFiles:
    def __init__(self, top: Folder) -> None:
        self.top = top

    def media(self, pointer: Record) -> Media:
        size = as_count(as_dict(pointer.get("locatorInfo")).get("size"))
        return Media(as_text(pointer.get("fileName")), as_text(pointer.get("contentType")), size, self._path(pointer))

    def whole_text(self, start: str, pointer: Any) -> str | None:
        """A long message, of which `main.jsonl` has the start. None if its file is not there."""
        path = self._path(as_dict(pointer))
        if not (file := self.top.file(path) if path else None):
            return None
        with open_text(file) as stream:
            text = stream.read()
        return text if text.startswith(start) else start + text

    def _path(self, pointer: Record) -> str | None:
        locator = as_dict(pointer.get("locatorInfo"))
        try:
            name = hashlib.sha256(b64decode(locator["plaintextHash"]) + b64decode(locator["localKey"])).hexdigest()
        except (KeyError, TypeError, ValueError):
            return None
        return self._paths.get(name)

    @cached_property
    def _paths(self) -> dict[str, str]:
        shelves = (shelf for folder in self.top.folders() if folder.name == _FOLDER for shelf in folder.folders())
        return {file.stem: f"{_FOLDER}/{shelf.name}/{file.name}" for shelf in shelves for file in shelf.files()}
