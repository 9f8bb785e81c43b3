"""Copying the package's skills into a host. A file that the user wrote or changed is never touched."""

from hashlib import sha256
from pathlib import Path

from quoth.hosts.changes import Change
from quoth.hosts.documents import read_if_there
from quoth.hosts.receipt import Receipt

SHIPPED = Path(__file__).parent.parent / "skills"


def shipped() -> dict[str, bytes]:
    """Every file of every skill, by its path in the skills folder."""
    files = (file for skill in sorted(SHIPPED.glob("*/SKILL.md")) for file in sorted(skill.parent.rglob("*")))
    return {file.relative_to(SHIPPED).as_posix(): file.read_bytes() for file in files if file.is_file()}


def skill_changes(folder: Path, receipt: Receipt, install: bool) -> tuple[list[Change], list[Path]]:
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
        changes.append(Change(path, present, wanted, "skill"))
        if wanted is not None:
            receipt.skills[name] = _checksum(wanted)
    return changes, left


def _checksum(content: bytes) -> str:
    return sha256(content).hexdigest()
