"""Media as `attachment` records."""

import mimetypes
from dataclasses import replace

from quoth.model.stream import Turn
from quoth.sources.files import Folder


def attachment(
    beside: Turn,
    number: int = 1,
    *,
    name: str | None = None,
    type: str | None = None,
    size: int | None = None,
    path: str | None = None,
    folder: Folder | None = None,
) -> Turn:
    """The record of one file, with the author and time of the turn that carried it.

    `type` is a MIME type or a word such as "image". `path` is where the export says that the file is; if it is
    found under `folder`, its real place and size are kept.
    """
    found = folder.file(path or name or "") if folder else None
    if found:
        path, size = found.label, found.size
    # The built-in table, so that the result does not depend on this machine's.
    type = type or mimetypes.types_map.get("." + (name or "").rpartition(".")[2].lower())
    facts = {"name": name, "type": type, "size": size, "path": path}
    return replace(
        beside,
        kind="attachment",
        text=name or type or "attachment",
        id=beside.id and f"{beside.id}#file{number}",
        edited=False,
        earlier=(),
        meta={key: value for key, value in facts.items() if value is not None},
    )
