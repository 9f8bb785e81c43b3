"""Checking that a host's settings still lead to this memory."""

import shutil
import subprocess
from dataclasses import dataclass, field

from quoth.core.command import Command
from quoth.core.errors import Unreadable
from quoth.hooks.hosts.catalogue import Host
from quoth.hooks.hosts.plan import file_changes
from quoth.hooks.hosts.wiring import HostSettings, Receipt

_START_SECONDS = 30


@dataclass
class HostStatus:
    host: str
    connected: bool = False
    plugin: bool = False
    # The memory that it is connected to, where its settings name one.
    home: str | None = None
    space: str | None = None
    # What it sees beside coding transcripts, as --share takes it.
    share: str | None = None
    problems: list[str] = field(default_factory=list)


def examine(host: Host) -> HostStatus:
    status = HostStatus(host.name)
    try:
        _examine(host, status)
    except Unreadable as error:
        status.problems.append(str(error))
    return status


def _examine(host: Host, status: HostStatus) -> None:
    wiring = HostSettings(host)
    handlers, commands = wiring.handlers(), wiring.commands()
    status.plugin = wiring.has_plugin
    has_server = wiring.server and not wiring.has_other_server
    status.connected = bool(status.plugin or commands or has_server or Receipt.path(host).exists())
    if not status.connected:
        return
    if commands:
        status.home, status.space = commands[0].memory
        status.share = commands[0].option("--share")
    if status.plugin:
        faults = ["The plugin and the settings both start Quoth, so it runs twice."] if commands else []
        status.problems += filter(None, [_start_fault(("quoth",), "The plugin needs it on the PATH.")])
    else:
        faults = _missing(host, wiring, [str(path[1]) for path, _ in handlers]) + _broken(commands)
    status.problems += [f"{fault} Run `quoth connect {host.name}`." for fault in faults]
    wired = {path[1] for path, _ in handlers}
    if twice := [event for event in wiring.handwritten() if status.plugin or event in wired]:
        status.problems.append(
            f"Your own line in {host.hooks_file} runs `quoth hook` a second time for {', '.join(twice)}. Remove it."
        )
    if wiring.hooks_are_off:
        status.problems.append(f"Hooks are turned off in {host.hooks_file}. Turn them on, or nothing is captured.")


def _missing(host: Host, wiring: HostSettings, events: list[str]) -> list[str]:
    faults = [] if wiring.server else [f"{host.servers_file} lacks the server."]
    if absent := [event for event in host.events if event not in events]:
        faults.append(f"{host.hooks_file} lacks the hook for {', '.join(absent)}.")
    if twice := [event for event in host.events if events.count(event) > 1]:
        faults.append(f"{host.hooks_file} has the hook for {', '.join(twice)} twice.")
    copies, _ = file_changes(host, wiring.receipt, next(iter(wiring.commands()), Command(("quoth",))))
    if any(copy.before != copy.after for copy in copies):
        faults.append("Some skills are missing or out of date.")
    return faults


def _broken(commands: list[Command]) -> list[str]:
    faults = [fault for program in dict.fromkeys(each.program for each in commands) if (fault := _start_fault(program))]
    if len({each.memory for each in commands}) > 1:
        faults.append("The server and the hooks do not all use the same home and space.")
    if len({each.option("--share") for each in commands}) > 1:
        faults.append("The server and the hooks do not all have the same --share.")
    return faults


def _start_fault(program: tuple[str, ...], advice: str = "") -> str | None:
    """Only ever Quoth's own command is run here."""
    if not shutil.which(program[0]):
        return f"The program {program[0]} is not there. {advice}".strip()
    try:
        done = subprocess.run([*program, "--version"], input=b"", capture_output=True, timeout=_START_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return f"The program {program[0]} does not start."
    return f"The program {program[0]} fails as it starts." if done.returncode else None
