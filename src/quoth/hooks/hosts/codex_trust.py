"""Codex's record of the hooks that its user trusts, which goes by each hook's place in `hooks.json`."""

import re
from collections.abc import Iterable

from quoth.hooks.hosts.catalogue import Host
from quoth.hooks.hosts.documents import TomlDocument
from quoth.hooks.hosts.jsonc import KeyPath

STATE = ("hooks", "state")


def event_label(place: KeyPath) -> str:
    return re.sub(r"(?<=.)(?=[A-Z])", "_", str(place[1])).lower()


def state_keys(host: Host, place: KeyPath) -> list[str]:
    """The keys that a handler's record may have: Codex resolves the links in CODEX_HOME, and not in the default."""
    files = dict.fromkeys(folder / "hooks.json" for folder in (host.folder, host.folder.resolve()))
    return [f"{file}:{event_label(place)}:{place[2]}:{place[-1]}" for file in files]


def follow_removal(
    host: Host, settings: TomlDocument, removed: Iterable[KeyPath], moved: Iterable[tuple[KeyPath, KeyPath]]
) -> None:
    """Drop the records of removed handlers. The user's own that moved up keep theirs, or Codex would skip them."""
    if not (records := settings.get(STATE)) or not isinstance(records, dict):
        return
    for key in (key for place in removed for key in state_keys(host, place) if key in records):
        settings.remove((*STATE, key))
    for before, after in moved:
        for old, new in zip(state_keys(host, before), state_keys(host, after), strict=True):
            if old != new and old in records:
                settings.rename((*STATE, old), new)
    if settings.get(STATE) == {}:
        settings.remove(STATE)
