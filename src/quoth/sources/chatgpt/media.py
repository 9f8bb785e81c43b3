"""Uploads, recordings and generated pictures, and where an export keeps them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from quoth.model.stream import Turn
from quoth.sources.files import Folder
from quoth.sources.tools.attachments import attachment
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.values import as_dict, as_size, as_text

_FILE_ID = re.compile(r"file[-_][A-Za-z0-9]+")
_MEDIA_FOLDER = re.compile(r"dalle-generations|user-\w+|[0-9a-f-]{36}|audio|image|video")


class MediaFiles:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    def attached(self, beside: Turn, parts: list[Record], uploads: list[Record]) -> Iterator[Turn]:
        """An uploaded picture is both a part and an upload, and only the upload has its name."""
        listed = [upload.get("id") for upload in uploads]
        pointed = [facts for part in parts if (facts := pointed_at(part)) and facts["id"] not in listed]
        for number, facts in enumerate([*uploads, *pointed], 1):
            path = self._paths.get(as_text(facts.get("id")) or "")
            yield attachment(
                beside,
                number,
                name=as_text(facts.get("name")),
                type=as_text(facts.get("mime_type")) or as_text(facts.get("mimeType")),
                size=as_size(facts.get("size")),
                path=path,
                folder=self._folder if path else None,
            )

    def generated(self, beside: Turn, parts: list[Record]) -> Iterator[Turn]:
        """The pictures that a tool drew for the person, and not the screenshots that it took for itself."""
        drawn = [part for part in parts if any(map(as_dict(part.get("metadata")).get, ("dalle", "generation")))]
        return self.attached(beside, drawn, [])

    @cached_property
    def _paths(self) -> dict[str, str]:
        return dict(_files_under(self._folder, ""))


def pointed_at(part: Record) -> Record | None:
    part = as_dict(part.get("audio_asset_pointer")) or part
    if not (pointer := as_text(part.get("asset_pointer"))):
        return None
    kind = (as_text(part.get("content_type")) or "").partition("_")[0]
    return {"id": pointer.rpartition("/")[2], "mime_type": kind, "size": part.get("size_bytes")}


def _files_under(folder: Folder, prefix: str) -> Iterator[tuple[str, str]]:
    """Each file's id and path. A file's name starts with its id."""
    with suppress(OSError):
        for file in folder.files():
            if file_id := _FILE_ID.match(file.name):
                yield file_id[0], prefix + file.name
        for inner in folder.folders():
            if prefix.count("/") < 2 and _MEDIA_FOLDER.fullmatch(inner.name):
                yield from _files_under(inner, f"{prefix}{inner.name}/")
