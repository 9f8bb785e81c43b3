"""The folders of VS Code and of the editors that are built on it."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from quoth.sources.files import Folder
from quoth.sources.tools.assistant_files import application_data, small_object
from quoth.sources.tools.jsonio import as_dict, as_text

VS_CODE_BUILDS = ("Code", "Code - Insiders", "VSCodium")
CLINE_EDITORS = (*VS_CODE_BUILDS, "Cursor", "Windsurf")


def user_folders(builds: Iterable[str]) -> list[Path]:
    """Each build's user folder, and that of the server which a remote window runs on this machine."""
    return [*(application_data() / build / "User" for build in builds), Path.home() / ".vscode-server/data/User"]


def workspace_folder(storage: Folder | None) -> str | None:
    """The folder that a window had open, given its folder in `workspaceStorage`."""
    described = small_object(storage.file("workspace.json") if storage else None)
    # A window with several roots names the file that lists them. One that was never saved says nothing of a project.
    listing = path_in(described.get("workspace")) or ""
    return path_in(described.get("folder")) or (listing.rpartition("/")[0] if listing.endswith("-workspace") else None)


def path_in(uri: Any) -> str | None:
    """The path in a URI, given as text or as an object, whichever system wrote it and whichever reads it."""
    found = re.match(r"[\w-]+://[^/]*(/.*)", as_text(uri) or "")
    path = unquote(found[1]) if found else as_text(as_dict(uri).get("fsPath") or as_dict(uri).get("path"))
    return path and re.sub(r"^/(?=[A-Za-z]:)", "", path)
