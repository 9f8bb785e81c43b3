"""Settings as a copy may hold them: without what opens another door."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from quoth.context.escape import json_text
from quoth.model.disk import CONFIG_FILE
from quoth.moving.folders import new_file
from quoth.settings import read_config

_LOGIN = re.compile(rb"(?i)(https?://)[^/\s]*@")
_HEADER = re.compile(rb"(?im)^[ \t]*extraheader[ \t]*=.*\n?")


def copy_config(source: Path, home: Path) -> list[str]:
    """Write the source's settings anew, since a comment can hold a key too. Gives a notice for what is left out."""
    values = read_config(source / CONFIG_FILE)
    values.pop("database_url", None)
    has_login = bool(re.search(r"[@?#]", values.get("llm_url", "")))
    # Without its address, `llm` would mean the provider's own server.
    for name in ("llm", "llm_url") if has_login else ():
        values.pop(name, None)
    if values:
        with new_file(home / CONFIG_FILE) as file:
            file.write("".join(f"{name} = {_toml(value)}\n" for name, value in values.items()).encode())
    return ["The settings llm and llm_url are not in the copy, since the address holds a login."] * has_login


def clean_git_config(file: Path) -> None:
    """A remote's address can hold a token."""
    if file.is_file():
        file.write_bytes(_HEADER.sub(b"", _LOGIN.sub(rb"\1", file.read_bytes())))


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{json_text(name)} = {_toml(each)}" for name, each in value.items()) + "}"
    return json_text(value)
