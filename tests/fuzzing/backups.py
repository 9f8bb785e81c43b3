"""The target that reads a backup: its manifest, or the headers of its tar."""

import gzip
import hashlib
import io
import json
import shutil
import tarfile

from fuzzing.target import Sample, Target
from quoth.admin.backup import archive

_FILES = {"memory.db": b"record", "spaces/default/vault/Ferry.md": b"At noon."}


def _tar(manifest):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as tar:
        for name, content in {"manifest.json": manifest, **_FILES}.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            tar.addfile(header, io.BytesIO(content))
    return packed.getvalue()


def _unpack(sample, scratch):
    file = sample.written(scratch) / "backup.tar.gz"
    file.write_bytes(gzip.compress(sample.content if sample.name == "tar" else _tar(sample.content), 1))
    shutil.rmtree(scratch / "home", ignore_errors=True)
    archive.verify(file, scratch / "home")
    archive.unpack(file, scratch / "home")


def targets():
    files = {name: {"size": len(each), "sha256": hashlib.sha256(each).hexdigest()} for name, each in _FILES.items()}
    manifest = json.dumps({"format": "quoth-backup", "version": 1, "record_format": 1, "files": files}).encode()
    yield Target(
        "backups", _unpack, [Sample("manifest", manifest), Sample("tar", _tar(manifest))], ("admin.backup.archive",)
    )
