"""Requests to exclude a conversation of a host that has no hooks, and so never says which one is running.

The agent is answered with a random mark. The host writes that answer into one transcript, which is then the one.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from quoth.core.capture import HOOKLESS_HOSTS
from quoth.core.errors import Unreadable
from quoth.core.files import private_folder, private_home, write_atomically
from quoth.core.turns import Chat
from quoth.ingest.discovery import Export, changed_exports
from quoth.sources.base import ReadOptions
from quoth.store.scope import SpaceScope

# The names by which their MCP clients go.
_CLIENTS = re.compile(r"copilot|cline|visual studio code|vscodium|code - oss", re.IGNORECASE)
_PROJECT = b"project"
_KEPT_SECONDS = 30 * 24 * 3600
_TICK_SECONDS = 2


def is_hookless_client(name: str) -> bool:
    return bool(_CLIENTS.search(name))


class ExclusionRequests:
    """Each is a file that is named by its mark."""

    def __init__(self, scope: SpaceScope) -> None:
        self._scope = scope
        self._folder = scope.folder / "excluding"

    def add(self, whole_project: bool) -> str:
        """Returns the mark."""
        private_home(self._scope.home)
        mark = f"quoth-exclusion-{os.urandom(8).hex()}"
        write_atomically(private_folder(self._folder) / mark, _PROJECT * whole_project)
        return mark

    def found(self) -> Iterator[tuple[Chat, Export, bool]]:
        """Yield each conversation that holds a mark, and whether its project is meant. The request is then dropped."""
        made = {path: path.stat().st_mtime for path in self._folder.glob("quoth-exclusion-*")}
        if not made:
            return
        scope, met = self._scope, set()
        for source in HOOKLESS_HOSTS.values():
            for export in changed_exports(scope.settings, scope.home, source, min(made.values()) - _TICK_SECONDS)[0]:
                with suppress(Unreadable, OSError):
                    for request in _held_by(export, list(made)):
                        whole_project = request.read_bytes() == _PROJECT
                        events = export.source.read(export.file, ReadOptions())
                        if chats := [each for each in events if isinstance(each, Chat) and each.id]:
                            yield chats[0], export, whole_project
                            met.add(request)
        for request, since in made.items():
            if request in met or time.time() - since > _KEPT_SECONDS:
                request.unlink(missing_ok=True)


def _held_by(export: Export, requests: list[Path]) -> set[Path]:
    held: set[Path] = set()
    for file in (export.file, *export.companions):
        with file.open() as lines:
            held.update(request for line in lines for request in requests if request.name.encode() in line)
    return held
