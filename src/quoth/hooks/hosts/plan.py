"""What connecting or disconnecting a host changes, worked out before anything is written."""

import difflib
import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Literal, NamedTuple

from quoth.core.command import Command
from quoth.core.errors import Busy, InvalidInput
from quoth.core.files import CONFIG_FILE, private_folder, write_atomically
from quoth.hooks.hosts.catalogue import Host
from quoth.hooks.hosts.documents import Document, read_if_there
from quoth.hooks.hosts.wiring import HostSettings, Receipt
from quoth.text.encoding import decode
from quoth.text.secrets import mask

# A change to one file: shown as a diff, and made atomically.


class SettingsChange(NamedTuple):
    """None stands for a file that is not there."""

    path: Path
    before: bytes | None
    after: bytes | None
    kind: Literal["settings", "skill", "receipt"]

    @property
    def action(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "edit"

    def diff(self) -> str:
        """Masked, since the lines around ours may hold other servers' keys."""
        old, new = (decode(content or b"").splitlines() for content in self[1:3])
        return mask("\n".join(difflib.unified_diff(old, new, str(self.path), str(self.path), n=1, lineterm="")))


def apply(changes: Sequence[SettingsChange]) -> None:
    """All of them or none."""
    for change in changes:
        _check(change)
    made: list[SettingsChange] = []
    try:
        for change in changes:
            _write(change.path, change.after)
            made.append(change)
    except BaseException:
        for change in reversed(made):
            with suppress(OSError):
                _write(change.path, change.before)
        raise


def remove_empty(folders: Iterable[Path]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()


def _check(change: SettingsChange) -> None:
    if read_if_there(change.path) != change.before:
        raise Busy(f"Another program has just changed {change.path}. Nothing was written. Run this again.")
    target = change.path.resolve()
    folder = next(parent for parent in target.parents if parent.exists())
    for path in (folder, target) if target.exists() else (folder,):
        if not os.access(path, os.W_OK):
            raise InvalidInput(f"{path} is read-only. Nothing was written. --dry-run shows what to change by hand.")


def _write(path: Path, content: bytes | None) -> None:
    # Through a link, to the file that it names: people keep their settings in a repository of dotfiles.
    target = path.resolve()
    if content is None:
        target.unlink()
    elif target.exists():
        status = target.stat()
        write_atomically(target, content)
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(target, status.st_uid, status.st_gid)
        target.chmod(stat.S_IMODE(status.st_mode))
    else:
        private_folder(target.parent)
        write_atomically(target, content)


# Copying the package's skills into a host. A file that the user wrote or changed is never touched.

SHIPPED = Path(__file__).parent.parent / "skills"


def shipped() -> dict[str, bytes]:
    """Every file of every skill, by its path in the skills folder."""
    files = (file for skill in sorted(SHIPPED.glob("*/SKILL.md")) for file in sorted(skill.parent.rglob("*")))
    return {file.relative_to(SHIPPED).as_posix(): file.read_bytes() for file in files if file.is_file()}


def skill_changes(folder: Path, receipt: Receipt, install: bool) -> tuple[list[SettingsChange], list[Path]]:
    """The changes that install or remove the skills, and the files that are left alone. Updates the receipt."""
    ours, changes, left = shipped(), [], []
    for name in sorted(ours.keys() | receipt.skills.keys()):
        if ".." in Path(name).parts or Path(name).anchor:
            continue
        path, wanted = folder / name, ours.get(name) if install else None
        present, written = read_if_there(path), receipt.skills.pop(name, None)
        if present is not None and _checksum(present) != written:
            left += [path] if present != ours.get(name) and (wanted or written) else []
            continue
        changes.append(SettingsChange(path, present, wanted, "skill"))
        if wanted is not None:
            receipt.skills[name] = _checksum(wanted)
    return changes, left


def _checksum(content: bytes) -> str:
    return sha256(content).hexdigest()


# What connecting or disconnecting a host changes, worked out before anything is written.


@dataclass
class ConnectPlan:
    changes: list[SettingsChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Folders that connecting made, which go again if they are empty.
    folders: list[Path] = field(default_factory=list)

    def apply(self) -> None:
        apply(self.changes)
        remove_empty(self.folders)


def chosen_share(host: Host, command: Command) -> str | None:
    """The --share with which the host is connected to this command's memory, if it is."""
    wired = HostSettings(host).commands()
    return wired[0].option("--share") if wired and wired[0].memory == command.memory else None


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
    wiring.connect(command._replace(options=(*command.options, "--share", share)) if share else command)
    plan, receipt = _with_skills(host, wiring, install=True), wiring.receipt
    for document in wiring.documents.values():
        if document.original is not None and not document.original.strip():
            receipt.note(document.path, ("",))
    for path in (Receipt.path(host), *(change.path for change in plan.changes)):
        for missing in (each for each in (path, *path.parents) if not each.exists()):
            receipt.note(missing)
    plan.folders = _made_folders(receipt)
    plan.changes = _real([_receipt_change(host, receipt.content()), *plan.changes])
    if replaces:
        plan.notes.append("The server called quoth started another command. `quoth disconnect` puts that back.")
    if wiring.hooks_are_off:
        plan.notes.append(f"Hooks are turned off in {host.hooks_file}, so nothing is captured until they are on.")
    return plan


def disconnecting(host: Host) -> ConnectPlan:
    wiring = HostSettings(host)
    plan = _removal(host, wiring)
    if wiring.has_plugin:
        plan.notes.append("The Quoth plugin is still on. Remove it in Claude Code with /plugin uninstall quoth.")
    return plan


def renewing_skills(host: Host, program: tuple[str, ...]) -> ConnectPlan:
    """Bring up to date the skills that connecting installed, if the host starts this very program.

    An older skill may tell the agent to do what is no longer safe. One that the user changed or deleted stays so.
    """
    receipt, folder = Receipt.of(host), host.folder / "skills"
    if not receipt.skills:
        return ConnectPlan()
    copies, _ = skill_changes(folder, receipt, install=True)
    stale = _real([copy for copy in copies if copy.before is not None])
    if not stale or program not in (command.program for command in HostSettings(host).commands()):
        return ConnectPlan()
    return ConnectPlan([*stale, _receipt_change(host, receipt.content())])


def _removal(host: Host, wiring: HostSettings) -> ConnectPlan:
    wiring.disconnect()
    plan = _with_skills(host, wiring, install=False)
    plan.changes = _real([*plan.changes, _receipt_change(host, None)])
    plan.folders = _made_folders(wiring.receipt)
    return plan


def _with_skills(host: Host, wiring: HostSettings, install: bool) -> ConnectPlan:
    plan = ConnectPlan([_settings_change(document, wiring.receipt) for document in wiring.documents.values()])
    if events := wiring.handwritten():
        advice = "Remove it, or the hook runs twice." if install or wiring.has_plugin else "It goes on capturing."
        plan.notes.append(
            f"A line of your own in {host.hooks_file} runs `quoth hook` for {', '.join(events)}. {advice}"
        )
    if host.has_skills:
        copies, left = skill_changes(host.folder / "skills", wiring.receipt, install)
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
