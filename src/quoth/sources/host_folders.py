"""What to leave unopened in a coding agent's own folder, which also holds logins, backups of files and programs."""

import re
from collections.abc import Collection
from typing import NamedTuple


class _HostFolder(NamedTuple):
    title: str
    # Patterns: the end of the folder's path, an entry that shows it to be the host's, and the entries that are read.
    path: str
    sign: str
    wanted: str


_FOLDERS = (
    _HostFolder("OpenCode", "opencode", r"opencode[\w.-]*\.db|auth\.json", r"opencode[\w.-]*\.db(?:-\w+)?|storage"),
    _HostFolder("OpenCode", "opencode/storage", "session|session_diff|migration", "session"),
)
_ANY = re.compile(rf"/(?:{'|'.join(each.path for each in _FOLDERS)})\Z")


def unread_entries(label: str, names: Collection[str]) -> dict[str, str]:
    """The entries of a folder that are not looked at, each with the reason. `label` is the folder's path."""
    path = label.replace("\\", "/")
    for title, end, sign, wanted in _FOLDERS if _ANY.search(path) else ():
        if re.search(rf"/(?:{end})\Z", path) and any(re.fullmatch(sign, name) for name in names):
            reason = f"one of {title}'s settings, logins or working files"
            return {name: reason for name in names if not re.fullmatch(wanted, name)}
    return {}
