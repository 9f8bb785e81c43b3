"""Quoth's entries in one host's settings: finding, adding and removing them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from quoth.core.command import Command, command_in, mentions_hook, shell_line
from quoth.hooks.events import BORROWED_HOST
from quoth.hooks.hosts.catalogue import SERVER, UNPROMPTED_TOOLS, Host
from quoth.hooks.hosts.codex_trust import follow_removal
from quoth.hooks.hosts.documents import Document, TomlDocument, open_document, read_if_there
from quoth.hooks.hosts.jsonc import KeyPath


@dataclass
class Receipt:
    """What connecting created. It is kept beside the host's settings, so that disconnecting removes no more."""

    # Files, folders, and keys in files, that were not there before.
    created: set[str] = field(default_factory=set)
    # The checksum of each skill's file as it was written, by its path in the skills folder.
    skills: dict[str, str] = field(default_factory=dict)
    # The same for the host's other files of Quoth's, by their path in its folder.
    files: dict[str, str] = field(default_factory=dict)
    # What was added to the host's list of tools that need no prompt.
    allowed: list[str] = field(default_factory=list)
    # The home in which connecting left its mark, and since when the host is connected to it, in Unix time.
    home: str | None = None
    since: float | None = None
    # What was written over in an entry of Quoth's name that was there before. None for a key that it did not have.
    replaced: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def path(host: Host) -> Path:
        return host.folder / "quoth-connection.json"

    @classmethod
    def of(cls, host: Host) -> "Receipt":
        """Empty if it is missing or damaged: then only Quoth's own entries are removed."""
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            saved = json.loads(read_if_there(cls.path(host)) or b"")
            return cls(
                created=set(map(str, saved["created"])),
                skills={name: str(mark) for name, mark in saved["skills"].items()},
                files={name: str(mark) for name, mark in saved.get("files", {}).items()},
                allowed=list(map(str, saved.get("allowed", ()))),
                home=str(saved["home"]) if saved.get("home") and "\0" not in str(saved["home"]) else None,
                since=float(saved["since"]) if saved.get("since") else None,
                replaced=dict(saved.get("replaced", {})),
            )
        return cls()

    def content(self) -> bytes:
        return json.dumps(vars(self) | {"created": sorted(self.created)}, indent=2).encode() + b"\n"

    def note(self, path: Path, keys: KeyPath = ()) -> None:
        self.created.add(_name(path, keys))

    def lists(self, path: Path, keys: KeyPath = ()) -> bool:
        return _name(path, keys) in self.created


def _name(path: Path, keys: KeyPath) -> str:
    return "#".join(map(str, (path, *keys)))


class HostSettings:
    """Edits stay in memory, in `documents` and `receipt`."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self.receipt = Receipt.of(host)
        paths = dict.fromkeys(
            filter(None, (host.servers_file, host.hooks_file, host.allowlist and host.allowlist.file))
        )
        self.documents = {path: open_document(path, host.allows_trailing_commas) for path in paths}
        self._servers = self.documents[host.servers_file]
        self._hooks = self.documents[host.hooks_file] if host.hooks_file else None
        self._server_path: KeyPath = (host.servers_key, SERVER)
        # Cline moves the command one level down when the entry is edited in its window.
        if isinstance(self._servers.get((*self._server_path, "transport")), dict):
            self._server_path += ("transport",)

    @property
    def has_plugin(self) -> bool:
        plugins = self._hooks.get(("enabledPlugins",)) if self._hooks else None
        return isinstance(plugins, dict) and any(on and name.startswith(f"{SERVER}@") for name, on in plugins.items())

    @property
    def server(self) -> Any:
        return self._servers.get(self._server_path)

    @property
    def server_command(self) -> Command | None:
        """With the home and the space that the entry's environment names, as options."""
        if not (command := command_in(self.server, "mcp")):
            return None
        named = ((f"--{name}", self.server_environment.get(f"QUOTH_{name.upper()}")) for name in ("home", "space"))
        more = (word for flag, value in named if value and not command.option(flag) for word in (flag, value))
        return command._replace(options=(*command.options, *more))

    @property
    def server_environment(self) -> dict[str, str]:
        found = self._servers.get((*self._server_path, "env")) or self._servers.get((*self._server_path, "environment"))
        return {name: str(value) for name, value in found.items()} if isinstance(found, dict) else {}

    @property
    def has_other_server(self) -> bool:
        """Whether the entry of Quoth's name starts some other command."""
        return isinstance(self.server, dict) and "command" in self.server and not command_in(self.server, "mcp")

    def handwritten(self) -> list[str]:
        """The events for which a line of the user's own runs the hook. Such lines are never touched."""
        found = (path[1] for path, each in self._all_handlers() if mentions_hook(each) and not command_in(each, "hook"))
        return list(dict.fromkeys(map(str, found)))

    def handlers(self) -> list[tuple[KeyPath, Command]]:
        """Each of Quoth's hook handlers, with its place. The second key of that is the event."""
        found = ((path, command_in(handler, "hook")) for path, handler in self._all_handlers())
        return [(path, command) for path, command in found if command]

    def is_unmatched(self, path: KeyPath) -> bool:
        """Whether the handler at this place lacks the matcher that its event needs."""
        wanted = self._host.matchers.get(str(path[1]))
        return bool(wanted and self._hooks and self._hooks.get((*path[:3], "matcher")) != wanted)

    def unallowed(self) -> list[str] | None:
        """The entries that the host's list of allowed tools lacks. None if it has no list that Quoth may write."""
        if not (allowlist := self._host.allowlist):
            return None
        listed = self.documents[allowlist.file].get(allowlist.keys)
        if not (isinstance(listed, list) or (listed is None and allowlist.may_create)):
            return None
        return [entry for tool in UNPROMPTED_TOOLS if (entry := allowlist.prefix + tool) not in (listed or ())]

    def commands(self) -> list[Command]:
        """The server's, then the hooks'."""
        return [each for each in (self.server_command, *(each for _, each in self.handlers())) if each]

    def connect(self, command: Command) -> None:
        for key, value in self._host.defaults.items():
            if not self._servers.has((key,)):
                self._add(self._servers, (key,), value)
        self._connect_server(command.words("mcp"))
        if self._hooks:
            named = (BORROWED_HOST,) if self._host.name == BORROWED_HOST else ()
            self._connect_hooks(self._hooks, shell_line([*command.program, "hook", *named, *command.options]))
        self._set_allowed(UNPROMPTED_TOOLS)

    def disconnect(self) -> None:
        self._set_allowed(())
        if command_in(self._servers.table(self._server_path), "mcp"):
            self._disconnect_server()
        for key, value in self._host.defaults.items():
            if self.receipt.lists(self._servers.path, (key,)) and self._servers.get((key,)) == value:
                self._servers.remove((key,))
        if hooks := self._hooks:
            ours = [path for path, _ in self.handlers()]
            theirs = [path for path, _ in self._all_handlers() if path not in ours]
            for path in reversed(ours):
                self._remove_handler(hooks, path)
            if isinstance(self._servers, TomlDocument):
                moved = zip(theirs, (path for path, _ in self._all_handlers()), strict=True)
                follow_removal(self._host, self._servers, ours, moved)
            # Hooks that the user has put into a file of our making need its version.
            is_needed = self.receipt.lists(hooks.path) and hooks.has(("hooks",))
            if hooks.has(("version",)) and self.receipt.lists(hooks.path, ("version",)) and not is_needed:
                hooks.remove(("version",))

    def _connect_server(self, words: list[str]) -> None:
        host = self._host
        entry: dict[str, Any] = {"type": host.transport} if host.transport else {}
        entry |= {"command": words} if host.command_is_list else {"command": words[0], "args": words[1:]}
        present = self._servers.table(self._server_path)
        if not self._server_path[2:]:
            entry |= {key: value for key, value in host.server_defaults.items() if key not in present}
        is_ours = self.receipt.replaced or self.receipt.lists(self._servers.path, self._server_path[:2])
        if self.has_other_server or ("command" in present and present != entry and not is_ours):
            self.receipt.replaced = {key: present.get(key) for key in entry}
        if "command" in present:  # The user's own additions, such as `env`, stay.
            for key, value in entry.items():
                self._servers.put((*self._server_path, key), value)
        elif self.server:
            raise self._servers.refusal(f"it has a server called {SERVER} that is reached over the network")
        else:
            self._add(self._servers, self._server_path, entry)

    def _set_allowed(self, tools: tuple[str, ...]) -> None:
        """Make these the tools that Quoth has put in the host's list. The user's own entries stay."""
        if not (allowlist := self._host.allowlist):
            return
        document, keys, added = self.documents[allowlist.file], allowlist.keys, self.receipt.allowed
        for entry in [each for each in added if each.removeprefix(allowlist.prefix) not in tools]:
            added.remove(entry)
            if isinstance(listed := document.get(keys), list) and entry in listed:
                self._remove(document, (*keys, listed.index(entry)))
        for entry in (self.unallowed() or ()) if tools else ():
            self._add(document, (*keys, len(document.get(keys) or ())), entry)
            added += [] if entry in added else [entry]

    def _disconnect_server(self) -> None:
        if not self.receipt.replaced:
            self._remove(self._servers, self._server_path[:2])
        for key, value in self.receipt.replaced.items():
            if value is not None:
                self._servers.put((*self._server_path, key), value)
            elif self._servers.has((*self._server_path, key)):
                self._servers.remove((*self._server_path, key))

    def _connect_hooks(self, hooks: Document, line: str) -> None:
        if self._host.flat_hooks and not hooks.has(("version",)):
            self._add(hooks, ("version",), 1)
        missing = dict(self._host.events)
        for path, _ in reversed(self.handlers()):
            if path[1] in missing and not hooks.has((*path, "args")) and not self.is_unmatched(path):
                hooks.put((*path, "command"), line)
                del missing[str(path[1])]
            elif path[1] in self._host.events:
                self._remove_handler(hooks, path)
        for event, timeout in missing.items():
            listed = hooks.table(("hooks",)).get(event)
            if not isinstance(listed, list | None):
                raise hooks.refusal(f"hooks.{event} is not a list")
            handler = {"command": line, "timeout": timeout}
            group: dict[str, Any] = {"matcher": self._host.matchers[event]} if event in self._host.matchers else {}
            entry = handler if self._host.flat_hooks else group | {"hooks": [{"type": "command"} | handler]}
            self._add(hooks, ("hooks", event, len(listed or ())), entry)

    def _all_handlers(self) -> Iterator[tuple[KeyPath, Any]]:
        for event, entries in self._hooks.table(("hooks",)).items() if self._hooks else ():
            for place, entry in enumerate(entries if isinstance(entries, list) else ()):
                group = entry.get("hooks") if isinstance(entry, dict) else None
                if isinstance(group, list):
                    yield from ((("hooks", event, place, "hooks", at), handler) for at, handler in enumerate(group))
                else:
                    yield ("hooks", event, place), entry

    def _remove_handler(self, hooks: Document, path: KeyPath) -> None:
        is_whole_group = len(path) > 3 and len(hooks.get(path[:-1])) == 1
        self._remove(hooks, path[:3] if is_whole_group else path)

    def _add(self, document: Document, path: KeyPath, value: Any) -> None:
        document.table(path[:1] if path[1:] and isinstance(path[1], str) else ())
        for keys in (path[:length] for length in range(1, len(path) + 1)):
            if isinstance(keys[-1], str) and document.get(keys) is None:
                self.receipt.note(document.path, keys)
        document.put(path, value)

    def _remove(self, document: Document, path: KeyPath) -> None:
        """With the containers that were made for it and hold nothing else."""
        document.remove(path)
        while (path := path[:-1]) and document.get(path) in ({}, []) and self.receipt.lists(document.path, path):
            document.remove(path)
