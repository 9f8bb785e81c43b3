"""The working folder of a chat, which Gemini CLI records only indirectly."""

import re
from contextlib import suppress
from hashlib import sha256

from quoth.sources.files import File, Folder
from quoth.sources.tools.clients import small_object
from quoth.sources.tools.values import as_dict

_FIRST_DIRECTORY = re.compile(r"\*\*Workspace Directories:\*\*\n *- (.+)|working in the directory: (.+)")


def folder_beside(file: File, project_hash: str | None) -> str | None:
    """From the files around `<home>/tmp/<project>/chats`."""
    project = _project_of(file)
    if not project:
        return None
    with suppress(OSError):
        if (marker := project.file(".project_root")) and (root := marker.head_text.strip()):
            return root
    home = project.parent and project.parent.parent
    known = as_dict(small_object(home.file("projects.json") if home else None).get("projects"))
    for path, name in known.items():
        if name == project.name or sha256(path.encode("utf-8", "replace")).hexdigest() == project_hash:
            return path
    return None


def folder_in_context(text: str) -> str | None:
    """From the context that the client sends at the start of a chat."""
    found = _FIRST_DIRECTORY.search(text)
    return (found[1] or found[2]).strip() if found else None


def _project_of(file: File) -> Folder | None:
    for folder in (file.folder, file.folder.parent):  # A subagent's chat lies one folder deeper.
        if folder and folder.name == "chats":
            return folder.parent
    return None
