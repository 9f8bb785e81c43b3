"""Refuse, in plain words, a Python on which Quoth cannot be installed. No dependency marker can tell these apart."""

import shutil
import sys
import sysconfig
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags


class PlatformCheck(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        if reason := _obstacle():
            raise SystemExit(f"Quoth cannot be installed here: {reason}.")


def _obstacle() -> str | None:
    if sys.version_info < (3, 15) and any(tag.startswith("musllinux") for tag in platform_tags()):
        return "onnxruntime has no wheel for musl, as on Alpine. Use Python 3.15, on which Quoth does without it"
    if shutil.which("cargo"):  # Rust builds tantivy.
        return None
    if sysconfig.get_config_var("Py_GIL_DISABLED"):
        return "tantivy has no wheel for a free-threaded Python. Use the usual build of Python, or install Rust"
    if sysconfig.get_platform() in ("win-arm64", "win32"):
        return "tantivy has no wheel for an ARM or 32-bit Python on Windows. Use the x64 build, or install Rust"
    return None
