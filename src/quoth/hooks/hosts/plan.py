"""What connecting or disconnecting a host changes, worked out before anything is written."""

from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from quoth.core.command import Command
from quoth.core.files import CONFIG_FILE
from quoth.hooks.hosts.catalogue import Host
from quoth.hooks.hosts.changes import SettingsChange, apply, remove_empty
from quoth.hooks.hosts.documents import Document, read_if_there
from quoth.hooks.hosts.wiring import HostSettings, Receipt

SHIPPED = Path(__file__).parents[2] / "skills"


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


def shipped() -> dict[str, bytes]:
    """Every file of every skill, by its path in the skills folder."""
    files = (file for skill in sorted(SHIPPED.glob("*/SKILL.md")) for file in sorted(skill.parent.rglob("*")))
    return {file.relative_to(SHIPPED).as_posix(): file.read_bytes() for file in files if file.is_file()}


def skill_changes(folder: Path, receipt: Receipt, install: bool) -> tuple[list[SettingsChange], list[Path]]:
    """The changes that install or remove the skills, and the files that the user made or changed, which stay.

    Updates the receipt.
    """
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
