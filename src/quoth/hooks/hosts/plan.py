"""What connecting or disconnecting a host changes, worked out before anything is written."""

import json
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from quoth.core.capture import HOOKLESS_HOSTS
from quoth.core.command import Command, own_command
from quoth.core.files import CONFIG_FILE, private_home
from quoth.core.settings import platform_home
from quoth.hooks.hosts.catalogue import CODEX_GRACE, HOOKLESS_VARIABLES, UNPROMPTED_TOOLS, Host
from quoth.hooks.hosts.changes import ChangeKind, SettingsChange, apply, remove_empty
from quoth.hooks.hosts.documents import Document, read_if_there
from quoth.hooks.hosts.obstacles import obstacles
from quoth.hooks.hosts.wiring import HostSettings, Receipt
from quoth.hooks.launcher import connected_folder
from quoth.memory import Memory
from quoth.sources.tools.assistant_files import folder_in

SHIPPED = Path(__file__).parents[2] / "skills"


@dataclass
class ConnectPlan:
    changes: list[SettingsChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Folders that connecting made, which go again if they are empty.
    folders: list[Path] = field(default_factory=list)
    # The home in which it leaves its mark.
    home: Path | None = None

    def apply(self) -> None:
        if self.home and self.home.is_dir():
            private_home(self.home)
        apply(self.changes)
        remove_empty(self.folders)


def mark_of(home: Path, host: Host) -> Path:
    """A home that lacks it is not the one to which the host was connected, even at the same path.

    For a host without hooks it holds the variables that move its folders, which the job may not inherit.
    """
    return connected_folder(home) / host.name


def command_for(memory: Memory, space: str | None) -> Command:
    """The command that a host runs. It spells out home and space, since the host may lack our environment."""
    is_chosen = memory.home != platform_home() or any(map(os.environ.get, ("QUOTH_HOME", "XDG_DATA_HOME")))
    space = space or (memory.settings.space if os.environ.get("QUOTH_SPACE") else None)
    return own_command(memory.home if is_chosen else None, space)


def chosen_share(host: Host, command: Command) -> str | None:
    """The --share with which the host is connected to this command's memory, if it is."""
    wired = [each for build in (host, *host.other_builds()) for each in HostSettings(build).commands()]
    return wired[0].option("--share") if wired and wired[0].has_memory_of(command) else None


def takes_options(host: Host) -> bool:
    return not HostSettings(host).has_plugin


def connecting(host: Host, command: Command, share: str | None) -> ConnectPlan:
    wiring = HostSettings(host)
    if wiring.has_plugin:
        plan = _removal(host, wiring)
        plan.notes.append("The Quoth plugin brings the server, the hooks and the skills, so the settings need none.")
        if command.options:
            plan.notes.append("The plugin takes no --home or --space: set QUOTH_HOME or QUOTH_SPACE for the host.")
        if share:
            plan.notes.append(f'The plugin takes no --share: set share = "{share}" in the home\'s {CONFIG_FILE}.')
        return plan
    replaces = wiring.has_other_server
    command = command._replace(options=(*command.options, "--share", share)) if share else command
    wiring.connect(command)
    plan, receipt = _with_files(host, wiring, command), wiring.receipt
    plan.home = command.home
    plan.changes += _mark_changes(host, receipt, plan.home)
    for document in wiring.documents.values():
        if document.original is not None and not document.original.strip():
            receipt.note(document.path, ("",))
    for path in (Receipt.path(host), *(change.path for change in plan.changes)):
        for missing in (each for each in (path, *path.parents) if not each.exists()):
            receipt.note(missing)
    plan.folders = _made_folders(receipt)
    plan.changes = _real([_receipt_change(host, receipt.content()), *plan.changes])
    _leave_other_builds(host, plan)
    plan.notes += _permission_notes(host, wiring)
    if host.name in HOOKLESS_HOSTS:
        plan.notes.append("From now on, its conversations are stored every few minutes while an agent uses Quoth.")
    if replaces:
        plan.notes.append("The server called quoth started another command. `quoth disconnect` puts that back.")
    plan.notes += obstacles(host, wiring)
    return plan


def disconnecting(host: Host) -> ConnectPlan:
    wiring = HostSettings(host)
    plan = _removal(host, wiring)
    _leave_other_builds(host, plan)
    if wiring.server_command:
        plan.notes.append("Your own entry for Quoth's server is as it was before. Disconnect again to remove it.")
    if wiring.has_plugin:
        plan.notes.append("The Quoth plugin is still on. Remove it in Claude Code with /plugin uninstall quoth.")
    return plan


def renewing_skills(host: Host, program: tuple[str, ...]) -> ConnectPlan:
    """Bring up to date the skills and other files that connecting installed, if the host starts this very program.

    An older skill may tell the agent to do what is no longer safe. One that the user changed or deleted stays so.
    """
    receipt = Receipt.of(host)
    if not (receipt.skills or receipt.files):
        return ConnectPlan()
    command = next((each for each in HostSettings(host).commands() if each.program == program), None)
    copies, _ = file_changes(host, receipt, command) if command else ([], [])
    stale = _real([copy for copy in copies if copy.before is not None])
    return ConnectPlan([*stale, _receipt_change(host, receipt.content())] if stale else [])


def shipped() -> dict[str, bytes]:
    """Every file of every skill, by its path in the skills folder."""
    files = (file for skill in sorted(SHIPPED.glob("*/SKILL.md")) for file in sorted(skill.parent.rglob("*")))
    return {file.relative_to(SHIPPED).as_posix(): file.read_bytes() for file in files if file.is_file()}


def file_changes(host: Host, receipt: Receipt, command: Command | None) -> tuple[list[SettingsChange], list[Path]]:
    """The changes that install Quoth's whole files, and the files that the user made or changed, which stay.

    With no command, they remove the files. Updates the receipt.
    """
    skills = shipped() if command and host.has_skills else {}
    copies, left = _copies(host.folder / "skills", skills, receipt.skills, "skill")
    others, also_left = _copies(host.folder, host.files(command) if command else {}, receipt.files, "file")
    return copies + others, left + also_left


def _copies(
    folder: Path, ours: Mapping[str, bytes], checksums: dict[str, str], kind: ChangeKind
) -> tuple[list[SettingsChange], list[Path]]:
    changes, left = [], []
    for name in sorted(ours.keys() | checksums.keys()):
        if ".." in Path(name).parts or Path(name).anchor:
            continue
        path, wanted = folder / name, ours.get(name)
        present, written = read_if_there(path), checksums.pop(name, None)
        if present is not None and _checksum(present) != written:
            left += [path] if present != wanted else []
            continue
        changes.append(SettingsChange(path, present, wanted, kind))
        if wanted is not None:
            checksums[name] = _checksum(wanted)
    return changes, left


def _checksum(content: bytes) -> str:
    return sha256(content).hexdigest()


def _removal(host: Host, wiring: HostSettings) -> ConnectPlan:
    wiring.disconnect()
    plan = _with_files(host, wiring, None)
    plan.changes = _real([*plan.changes, *_mark_changes(host, wiring.receipt, None), _receipt_change(host, None)])
    plan.folders = _made_folders(wiring.receipt)
    return plan


def _leave_other_builds(host: Host, plan: ConnectPlan) -> None:
    """Add the removal of what was connected in a file that the host does not read."""
    for build in host.other_builds():
        wiring = HostSettings(build)
        if plan.home and wiring.receipt.home == str(plan.home):
            wiring.receipt.home = None  # The mark there is this plan's too.
        removal = _removal(build, wiring)
        plan.changes += [change for change in removal.changes if change not in plan.changes]
        plan.folders += removal.folders


def _mark_changes(host: Host, receipt: Receipt, home: Path | None) -> list[SettingsChange]:
    """Move the mark to this home. Updates the receipt."""
    marks: dict[Path, bytes | None] = {}
    has_moved = not (home and receipt.home and os.path.realpath(receipt.home) == os.path.realpath(home))
    # An earlier home that is gone or read-only must not stand in the way.
    if receipt.home and has_moved and os.access(earlier := mark_of(Path(receipt.home), host), os.W_OK):
        marks[earlier] = None
    if home:
        moved = {name: str(folder) for name in HOOKLESS_VARIABLES.get(host.name, ()) if (folder := folder_in(name))}
        marks[mark_of(home, host)], receipt.home = json.dumps(moved).encode() if moved else b"", str(home)
        receipt.since = time.time() if has_moved or not receipt.since else receipt.since
    return [SettingsChange(path, read_if_there(path), content, "receipt") for path, content in marks.items()]


def _permission_notes(host: Host, wiring: HostSettings) -> list[str]:
    if host.allowlist and wiring.unallowed() is None:
        return [f"No permission was added. You can allow these in {host.title}: {', '.join(UNPROMPTED_TOOLS)}."]
    if CODEX_GRACE in host.defaults and wiring.receipt.lists(host.servers_file, (CODEX_GRACE,)):
        return [host.prompts, f"With {CODEX_GRACE} = 0, it waits for its servers' tools before the first request."]
    return [host.prompts]


def _with_files(host: Host, wiring: HostSettings, command: Command | None) -> ConnectPlan:
    plan = ConnectPlan([_settings_change(document, wiring.receipt) for document in wiring.documents.values()])
    if events := wiring.handwritten():
        advice = "Remove it, or the hook runs twice." if command or wiring.has_plugin else "It goes on capturing."
        plan.notes.append(
            f"A line of your own in {host.hooks_file} runs `quoth hook` for {', '.join(events)}. {advice}"
        )
    copies, left = file_changes(host, wiring.receipt, command)
    plan.changes += copies
    plan.notes += [f"{path} is not as Quoth wrote it, and is left alone." for path in left]
    return plan


def _settings_change(document: Document, receipt: Receipt) -> SettingsChange:
    content = document.content
    if document.is_blank and receipt.lists(document.path):
        content = None
    elif document.is_blank and receipt.lists(document.path, ("",)):  # It was there, with nothing in it.
        content = b""
    return SettingsChange(document.path, document.original, content, "settings")


def _receipt_change(host: Host, content: bytes | None) -> SettingsChange:
    return SettingsChange(Receipt.path(host), read_if_there(Receipt.path(host)), content, "receipt")


def _made_folders(receipt: Receipt) -> list[Path]:
    return [path for path in map(Path, receipt.created) if path.is_dir()]


def _real(proposed: list[SettingsChange]) -> list[SettingsChange]:
    return [change for change in proposed if change.before != change.after]
