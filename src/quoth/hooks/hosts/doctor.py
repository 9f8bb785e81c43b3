"""Checking the chain from a host's settings to this memory, by running it as the host would."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from quoth.core.capture import HOOKLESS_HOSTS
from quoth.core.command import Command, shell_line
from quoth.core.errors import QuothError
from quoth.core.settings import Settings, default_home
from quoth.core.sharing import share_text
from quoth.hooks.events import BORROWED_HOST
from quoth.hooks.hosts.catalogue import CODEX_GRACE, Host
from quoth.hooks.hosts.obstacles import obstacles, untrusted_events
from quoth.hooks.hosts.plan import file_changes, mark_of
from quoth.hooks.hosts.probes import probe_hook, probe_server, shell_of
from quoth.hooks.hosts.wiring import HostSettings, Receipt
from quoth.hooks.state import HookState
from quoth.ingest.discovery import changed_exports
from quoth.memory import Memory

_Probe = Callable[[Sequence[str], Mapping[str, str]], str | None]
# What a host that is started from the desktop does not have, and what Codex keeps from its servers.
_OF_THIS_SHELL = ("QUOTH_HOME", "QUOTH_SPACE")
# A host goes on writing a transcript for a while after its last event.
_LAG_SECONDS = 600


@dataclass
class HostStatus:
    host: str
    connected: bool = False
    plugin: bool = False
    # The memory that it is connected to, where its settings name one.
    home: str | None = None
    space: str | None = None
    uses_this_home: bool = False
    # What it sees beside coding transcripts, as --share takes it.
    share: str | None = None
    # What was started as the host starts it, and answered: "server" and "hooks".
    answered: list[str] = field(default_factory=list)
    # When a hook last saw one of its conversations, and the time of its newest stored turn.
    last_event: datetime | None = None
    last_turn: datetime | None = None
    problems: list[str] = field(default_factory=list)
    # What may be as the owner wants it.
    notices: list[str] = field(default_factory=list)


class Doctor:
    """Examines hosts against the home in use. What several of them start alike is started once."""

    def __init__(self, home: Path, probes: bool = True) -> None:
        """Without `probes` it only reads, and starts no server or hook."""
        self._home = home
        self._probes = probes
        self._outcomes: dict[object, str | None] = {}

    def examine(self, host: Host) -> HostStatus:
        status = HostStatus(host.name)
        try:
            self._examine(host, HostSettings(host), status)
        except QuothError as error:
            # Settings that Quoth cannot parse are no fault of a connection that was never made.
            (status.problems if _may_be_connected(host) else status.notices).append(str(error))
        return status

    def _examine(self, host: Host, wiring: HostSettings, status: HostStatus) -> None:
        commands, status.plugin = wiring.commands(), wiring.has_plugin
        misplaced = [] if commands else [each for each in host.other_builds() if HostSettings(each).commands()]
        has_server = wiring.server and not wiring.has_other_server
        status.connected = bool(status.plugin or commands or has_server or misplaced or Receipt.path(host).exists())
        if not status.connected:
            return
        if misplaced:
            commands = HostSettings(misplaced[0]).commands()
            faults = [f"The server is in {misplaced[0].servers_file}, but {host.title} reads {host.servers_file}."]
        elif status.plugin:
            faults = ["The plugin and the settings both start Quoth, so it runs twice."] if commands else []
        else:
            faults = [*_missing(host, wiring), *_mismatched(commands)]
        if commands:
            status.home, status.space = commands[0].memory
            status.share = commands[0].option("--share")
        home = commands[0].home if commands else default_home().absolute() if status.plugin else self._home
        status.uses_this_home = home.resolve() == self._home.resolve()
        faults += self._home_faults(host, wiring, home, status) if commands else []
        faults += self._start_faults(host, wiring, home, status)
        options: tuple[str, ...] = ("--space", status.space) if status.space else ()
        options += ("--home", status.home) if status.home and home.is_dir() else ()
        mend = shell_line(["quoth", "connect", host.name, *options])
        status.problems += [f"{fault} Run `{mend}`." for fault in faults]
        status.problems += _left_to_the_user(host, wiring)
        if wiring.unallowed() and not status.plugin and not misplaced:
            status.notices.append(f"Tools that only read ask for permission each time. `{mend}` allows them.")
        if host.name in HOOKLESS_HOSTS and commands and not wiring.receipt.since:
            status.notices.append(
                f"Its conversations are not stored, since the entry is your own. `{mend}` starts that."
            )
        _read_memory(host, home, status)

    def _home_faults(self, host: Host, wiring: HostSettings, home: Path, status: HostStatus) -> Iterator[str]:
        advice = "If you moved it, give connect the new place with --home."
        if not home.is_dir():
            yield f"Its home, {home}, is not there, so the next turn starts an empty memory. {advice}"
        elif wiring.receipt.home and not mark_of(home, host).exists():
            yield f"Its home, {home}, is not the one that was connected, but a new one in its place. {advice}"
        elif home.resolve() != self._home.resolve():
            # Where this shell's home was never made, the host's is the only one in use.
            (status.problems if self._home.is_dir() else status.notices).append(
                f"It uses the home {home}, and this command {self._home}. `quoth connect {host.name}` gives it this"
                f" one, and `{shell_line(['quoth', 'doctor', host.name, '--home', home.as_posix()])}` checks its own."
            )

    def _start_faults(self, host: Host, wiring: HostSettings, home: Path, status: HostStatus) -> list[str]:
        """Start the server and each distinct hook. Only ever Quoth's own command is run here."""
        environment = {name: value for name, value in os.environ.items() if status.plugin or name not in _OF_THIS_SHELL}
        if status.plugin and not shutil.which("quoth"):
            status.problems.append("The program quoth is not there. The plugin needs it on the PATH.")
            return []
        programs = dict.fromkeys(each.program[0] for each in wiring.commands())
        if gone := [program for program in programs if not shutil.which(program)]:
            return [f"The program {program} is not there." for program in gone]
        if not self._probes:
            return []
        server = Command(("quoth",)) if status.plugin else wiring.server_command
        hooks = [[*shell_of(host), "quoth hook"]] if status.plugin else _hook_words(host, wiring)
        outcomes = {"hooks": [self._run(probe_hook, words, environment) for words in hooks]}
        if server and home.is_dir():  # It would make the home.
            words = server.words("mcp")
            outcomes["server"] = [self._run(probe_server, words, environment | wiring.server_environment)]
        status.answered = [part for part in ("server", "hooks") if outcomes.get(part) and not any(outcomes[part])]
        return list(dict.fromkeys(fault for each in outcomes.values() for fault in each if fault))

    def _run(self, probe: _Probe, words: list[str], environment: dict[str, str]) -> str | None:
        key = (*words, *environment.items())
        if key not in self._outcomes:
            self._outcomes[key] = probe(words, environment)
        return self._outcomes[key]


def _may_be_connected(host: Host) -> bool:
    files = filter(None, (host.servers_file, host.hooks_file))
    readable = (file for file in files if file.is_file() and os.access(file, os.R_OK))
    return Receipt.path(host).exists() or any(b"quoth" in file.read_bytes() for file in readable)


def _hook_words(host: Host, wiring: HostSettings) -> list[list[str]]:
    if not host.hooks_file:
        # OpenCode's plugin starts the hook with no shell.
        return [each.words("hook") for each in wiring.commands()] if host.name == "opencode" else []
    handlers = ((wiring.documents[host.hooks_file].get(path), command) for path, command in wiring.handlers())
    return [
        [*shell_of(host), handler["command"]]
        if isinstance(handler["command"], str) and "args" not in handler
        else command.words("hook")
        for handler, command in handlers
    ]


def _missing(host: Host, wiring: HostSettings) -> Iterator[str]:
    places = [path for path, _ in wiring.handlers()]
    events = [str(path[1]) for path in places]
    if not wiring.server or (wiring.has_other_server and wiring.handlers()):
        yield f"{host.servers_file} lacks the server."
    if CODEX_GRACE in host.defaults and wiring.documents[host.servers_file].get((CODEX_GRACE,)) is None:
        yield "Codex does not wait for the server, so its first request lacks Quoth's tools."
    if absent := [event for event in host.events if event not in events]:
        yield f"{host.hooks_file} lacks the hook for {', '.join(absent)}."
    if twice := [event for event in host.events if events.count(event) > 1]:
        yield f"{host.hooks_file} has the hook for {', '.join(twice)} twice."
    if unmatched := [str(path[1]) for path in places if wiring.is_unmatched(path)]:
        yield f"The hook for {', '.join(unmatched)} runs more often than it is needed, and the agent waits for it."
    if host.name == BORROWED_HOST and any(BORROWED_HOST not in each.options for _, each in wiring.handlers()):
        yield "Cursor and VS Code can run these hooks too, and their conversations are then captured."
    copies, _ = file_changes(host, wiring.receipt, next(iter(wiring.commands()), Command(("quoth",))))
    stale = [copy for copy in copies if copy.before != copy.after]
    if any(copy.kind == "skill" for copy in stale):
        yield "Some skills are missing or out of date."
    yield from (f"{copy.path} is missing or out of date." for copy in stale if copy.kind == "file")


def _mismatched(commands: list[Command]) -> Iterator[str]:
    if len({each.memory for each in commands}) > 1:
        yield "The server and the hooks do not all use the same home and space."
    if len({each.option("--share") for each in commands}) > 1:
        yield "The server and the hooks do not all have the same --share."
    yield from filter(None, {HookState().read_options(list(each.options)) for each in commands})


def _left_to_the_user(host: Host, wiring: HostSettings) -> Iterator[str]:
    yield from obstacles(host, wiring)
    if events := untrusted_events(host, wiring):
        yield f"Codex skips the hooks for {', '.join(events)}. Start it, and trust and enable them in /hooks."
    wired = {path[1] for path, _ in wiring.handlers()}
    if twice := [event for event in wiring.handwritten() if wiring.has_plugin or event in wired]:
        yield f"Your own line in {host.hooks_file} runs `quoth hook` a second time for {', '.join(twice)}. Remove it."


def _read_memory(host: Host, home: Path, status: HostStatus) -> None:
    """Add to `status` what the host's memory shares and when it last heard from the host, or its fault."""
    try:
        with Memory(home) as memory:
            status.share = share_text(memory.shared_kinds(status.space, status.share))
            capture = memory.capture(status.space)
            events = [each.time for each in capture.live_conversations.all() if each.host == host.name]
            capture.exclusions.list()
            stored = memory.conversations.list(space=status.space, source=host.source) if host.source else []
            settings = memory.settings
    except QuothError as error:
        status.problems.append(str(error))
        return
    status.last_event = datetime.fromtimestamp(max(events), UTC) if events else None
    status.last_turn = max((each.end for each in stored if each.end), default=None)
    if unseen := _unseen_transcripts(host, settings, home, status):
        missed = "No hook seems to have run for" if host.events else "Nothing is stored yet of"
        status.notices.append(
            f"{missed} {unseen:,} of its recent transcripts. Unless you excluded them, `quoth import` takes them."
            f" {host.next_step}"
        )
    if settings.origins.get("database_url") == "QUOTH_DATABASE_URL":
        status.notices.append("It may start Quoth without QUOTH_DATABASE_URL. Set database_url in the home's settings.")


def _unseen_transcripts(host: Host, settings: Settings, home: Path, status: HostStatus) -> int:
    """How many were written well after the connection was made and the host was last heard from."""
    receipt = Receipt.path(host)
    if not ((host.events or host.name in HOOKLESS_HOSTS) and host.source and receipt.exists()):
        return 0
    heard = [each.timestamp() for each in (status.last_event, status.last_turn) if each]
    since = max([Receipt.of(host).since or receipt.stat().st_mtime, *heard]) + _LAG_SECONDS
    return sum(export.is_transcript for export in changed_exports(settings, home, host.source, since)[0])
