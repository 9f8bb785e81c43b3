"""What connecting or disconnecting a host changes, worked out before anything is written."""

from dataclasses import dataclass, field
from pathlib import Path

from quoth.hosts import changes
from quoth.hosts.catalogue import Host
from quoth.hosts.changes import Change
from quoth.hosts.documents import Document, read_if_there
from quoth.hosts.receipt import Receipt
from quoth.hosts.skills import skill_changes
from quoth.hosts.wiring import Wiring
from quoth.model.command import Command
from quoth.model.disk import CONFIG_FILE


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Folders that connecting made, which go again if they are empty.
    folders: list[Path] = field(default_factory=list)

    def apply(self) -> None:
        changes.apply(self.changes)
        changes.remove_empty(self.folders)


def chosen_share(host: Host, command: Command) -> str | None:
    """The --share with which the host is connected to this command's memory, if it is."""
    wired = Wiring(host).commands()
    return wired[0].option("--share") if wired and wired[0].memory == command.memory else None


def takes_options(host: Host) -> bool:
    return not Wiring(host).has_plugin


def connecting(host: Host, command: Command, share: str | None) -> Plan:
    wiring = Wiring(host)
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


def disconnecting(host: Host) -> Plan:
    wiring = Wiring(host)
    plan = _removal(host, wiring)
    if wiring.has_plugin:
        plan.notes.append("The Quoth plugin is still on. Remove it in Claude Code with /plugin uninstall quoth.")
    return plan


def renewing_skills(host: Host, program: tuple[str, ...]) -> Plan:
    """Bring up to date the skills that connecting installed, if the host starts this very program.

    An older skill may tell the agent to do what is no longer safe. One that the user changed or deleted stays so.
    """
    receipt, folder = Receipt.of(host), host.folder / "skills"
    if not receipt.skills:
        return Plan()
    copies, _ = skill_changes(folder, receipt, install=True)
    stale = _real([copy for copy in copies if copy.before is not None])
    if not stale or program not in (command.program for command in Wiring(host).commands()):
        return Plan()
    return Plan([*stale, _receipt_change(host, receipt.content())])


def _removal(host: Host, wiring: Wiring) -> Plan:
    wiring.disconnect()
    plan = _with_skills(host, wiring, install=False)
    plan.changes = _real([*plan.changes, _receipt_change(host, None)])
    plan.folders = _made_folders(wiring.receipt)
    return plan


def _with_skills(host: Host, wiring: Wiring, install: bool) -> Plan:
    plan = Plan([_settings_change(document, wiring.receipt) for document in wiring.documents.values()])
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


def _settings_change(document: Document, receipt: Receipt) -> Change:
    content = document.content
    if document.is_blank and receipt.lists(document.path):
        content = None
    elif document.is_blank and receipt.lists(document.path, ("",)):  # It was there, with nothing in it.
        content = b""
    return Change(document.path, document.original, content, "settings")


def _receipt_change(host: Host, content: bytes | None) -> Change:
    return Change(Receipt.path(host), read_if_there(Receipt.path(host)), content, "receipt")


def _made_folders(receipt: Receipt) -> list[Path]:
    return [path for path in map(Path, receipt.created) if path.is_dir()]


def _real(proposed: list[Change]) -> list[Change]:
    return [change for change in proposed if change.before != change.after]
