"""Tell whether other machines may reach a folder: it is on a network or a host's share, or a program syncs it."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

_SHARED_TYPES = re.compile(
    r"nfs4?|cifs|smb\w*|afpfs|webdav|afs|ceph|lustre|gpfs|beegfs|9p|drvfs|virtiofs|vboxsf|prl_fs|fakeowner"
    r"|fuse\.(sshfs|rclone|s3fs|gcsfuse|glusterfs|ceph-fuse|juicefs|gvfsd-fuse|vmhgfs-fuse|grpcfuse)"
)
_SYNCED_NAMES = re.compile(
    r"CloudStorage|Mobile Documents|iCloud ?Drive|Google Drive|My Drive|Nextcloud|ownCloud"
    r"|OneDrive( - .+)?|(.+ )?Dropbox( \(.+\))?"
)
# What Syncthing and Dropbox keep at the top of a folder, whatever its name.
_SYNC_MARKS = (".stfolder", ".dropbox.cache")
_LINUX_MOUNTS = Path("/proc/self/mounts")
_MAC_MOUNT = re.compile(r"^(?>.*? on (?=/))(.*) \((\w++)[^()\n]*+\)$", re.MULTILINE)


def is_shared_folder(folder: Path) -> bool:
    """As far as can be told from its file system's type and from its parents."""
    # On Windows this also turns a mapped drive into the address of its share.
    folder = folder.resolve()
    return (
        folder.drive.startswith("\\\\")
        or any(_SYNCED_NAMES.fullmatch(name) for name in folder.parts)
        or any(os.path.lexists(parent / mark) for parent in (folder, *folder.parents) for mark in _SYNC_MARKS)
        or _SHARED_TYPES.fullmatch(_file_system(folder)) is not None
    )


def _file_system(folder: Path) -> str:
    types: dict[str, str] = {}
    with suppress(OSError):
        types = _mac_mounts(folder) if sys.platform == "darwin" else _linux_mounts()
    return next((types[place] for place in map(str, (folder, *folder.parents)) if place in types), "")


def _linux_mounts() -> dict[str, str]:
    """The type of each mount point. Of several mounts at one point, the last is the one in use."""
    rows = (os.fsdecode(line).split(" ") for line in _LINUX_MOUNTS.read_bytes().splitlines())
    return {re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), row[1]): row[2] for row in rows}


def _mac_mounts(folder: Path) -> dict[str, str]:
    # Every hook asks, so the usual place costs no process.
    if folder.stat().st_dev == Path("/Users").stat().st_dev:
        return {}
    import subprocess

    listed = subprocess.run(["/sbin/mount"], stdin=subprocess.DEVNULL, capture_output=True).stdout
    return dict(_MAC_MOUNT.findall(os.fsdecode(listed)))
