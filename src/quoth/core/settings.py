"""Settings: a flag beats the environment, which beats `config.toml` in the home, which beats the default."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from pathlib import Path
from typing import Any

from quoth.core.errors import InvalidInput
from quoth.core.files import CONFIG_FILE, expanded
from quoth.core.names import DEFAULT_SPACE, is_space_name
from quoth.core.sharing import PRIVATE_KINDS, parse_share, share_text
from quoth.text.encoding import decode

HIDDEN = "[hidden]"
DATE_ORDERS = ("dmy", "mdy", "ymd")
_SIZE_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}


def shown_url(url: str) -> str:
    """A URL, valid or not, without what may be a password or a key."""
    return re.sub(r"(?s)\?.*", f"?{HIDDEN}", re.sub(r"(?s)^(\w+://)?.*@", rf"\1{HIDDEN}@", url))


def checked_database_url(url: str) -> str:
    """Raises a ValueError that does not quote the URL."""
    if not url.startswith(("postgresql://", "postgres://")):
        raise ValueError("it must look like postgresql://USER:PASSWORD@HOST:5432/DATABASE")
    # Otherwise a part of the password would be taken for the host or the database, which errors name.
    login, *others = url.partition("://")[2].split("@")
    if len(others) > 1 or (others and ("/" in login or "password=" in login)) or not url.isprintable():
        raise ValueError("special characters in it must be percent-encoded, such as %40 for @ and %2F for /")
    return url


def default_home() -> Path:
    if home := os.environ.get("QUOTH_HOME"):
        return expanded(home)
    return platform_home()


def platform_home() -> Path:
    from platformdirs import user_data_path

    return user_data_path("quoth", appauthor=False)


def _text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError("it must be text")
    return value.strip()


def _space(value: Any) -> str:
    if not is_space_name(_text(value)):
        raise ValueError("it must be up to 128 letters, digits, _ and -")
    return _text(value)


def _switch(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("it must be true or false")
    return word in ("true", "yes", "on", "1")


def _size(value: Any) -> int:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([kmgt]?)b?", str(value).strip().lower())
    size = int(float(match[1]) * _SIZE_UNITS[match[2]]) if match else 0
    if size < 1:
        raise ValueError("it must be a size above zero, such as 500MB or 4GB")
    return size


def _zone(name: str) -> tzinfo:
    if name.upper() in ("UTC", "Z"):
        return UTC
    if offset := re.fullmatch(r"(?:UTC)?([+-]\d\d:?\d\d)", name):
        return datetime.strptime(offset[1], "%z").tzinfo or UTC
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError, RecursionError):  # Each step of the name is imported as a package.
        raise ValueError("it must be a time zone such as Europe/Berlin, UTC or +02:00") from None


def _zone_name(value: Any) -> str:
    _zone(_text(value))
    return _text(value)


def _one_of(*choices: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if _text(value).lower() not in choices:
            raise ValueError(f"it must be one of {', '.join(choices)}")
        return _text(value).lower()

    return parse


def _count(value: Any) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,15}", str(value).strip()):
        raise ValueError("it must be a whole number above zero")
    return int(value)


def _share(value: Any) -> float:
    if not re.fullmatch(r"0?\.[0-9]+|0|1(\.0*)?", str(value).strip()):
        raise ValueError("it must be a number from 0 to 1")
    return float(value)


def _rooms(value: Any) -> dict[str, tuple[str, ...]]:
    if isinstance(value, str):
        import tomllib

        value = tomllib.loads(f"rooms = {value}")["rooms"]
    if not isinstance(value, dict) or not all(isinstance(words, list) and words for words in value.values()):
        raise ValueError('it must be a table of keyword lists, such as garden = ["soil", "seeds"]')
    return {_text(room): tuple(map(_text, words)) for room, words in value.items()}


def _kinds(value: Any) -> str:
    try:
        return share_text(parse_share([*map(_text, value)] if isinstance(value, list) else _text(value)))
    except InvalidInput:
        raise ValueError(f"it must be all, none, or any of {', '.join(PRIVATE_KINDS)}") from None


def _database_url(value: Any) -> str:
    return checked_database_url(_text(value))


def _setting(default: Any, parse: Callable[[Any], Any], about: str, *, secret: bool = False) -> Any:
    return field(default=default, repr=not secret, metadata={"parse": parse, "about": about})


@dataclass(frozen=True)
class Settings:
    space: str = _setting(DEFAULT_SPACE, _space, "The space that commands use without --space")
    timezone: str | None = _setting(None, _zone_name, "The zone of wall-clock times; by default the machine's")
    date_order: str | None = _setting(None, _one_of(*DATE_ORDERS), "dmy, mdy or ymd; by default each file decides")
    embedder: str = _setting("Xenova/all-MiniLM-L6-v2", _text, "The embedding model: a hub name, a folder, or none")
    max_file_size: int = _setting(4 * 10**9, _size, "Larger files and zip members are skipped and named")
    tool_output: bool = _setting(False, _switch, "Keep the output of tool calls in AI transcripts")
    include_subagents: bool = _setting(False, _switch, "Import the transcripts of subagents too")
    rooms: Mapping[str, tuple[str, ...]] | None = _setting(None, _rooms, "Keywords for each room, replacing the seven")
    attachments: bool = _setting(True, _switch, "Whether a bot may use the media that members send")
    max_attachment_size: int = _setting(64 * 10**6, _size, "The largest attachment that a bot may use")
    share: str = _setting("none", _kinds, "The kinds of conversation that coding agents see without --share")
    recall_on_prompt: bool = _setting(False, _switch, "Have the hook add a few good hits to each prompt")
    vault: str | None = _setting(None, _text, "Your own vault's folder, for the space that `space` names")
    vault_commits: bool = _setting(False, _switch, "Commit Quoth's changes when your own vault is under git")
    llm: str | None = _setting(None, _one_of("openai", "anthropic"), "The kind of language model server; off if unset")
    llm_model: str | None = _setting(None, _text, "The language model's name")
    llm_url: str | None = _setting(None, _text, "The server's address, such as http://localhost:11434/v1", secret=True)
    llm_timeout: int = _setting(120, _count, "Seconds to wait for one answer")
    llm_context: int = _setting(8000, _count, "The most tokens in one request and its answer")
    max_tokens: int = _setting(200_000, _count, "The most tokens that one run may spend")
    summarize: bool = _setting(False, _switch, "Summarize the sessions of every import")
    curator_threshold: float | None = _setting(None, _share, "The confidence from which the curator applies a change")
    curator_advice: str | None = _setting(None, _text, "Your advice, added to the curator's prompt")
    max_upload_size: int = _setting(2 * 10**9, _size, "The largest export that the site accepts")
    database_url: str | None = _setting(
        None, _database_url, "The PostgreSQL database that holds the record", secret=True
    )
    # The space that was in force where `vault` was set, so that QUOTH_SPACE cannot hand the vault to another.
    vault_space: str | None = None
    # Where each value that is not a default came from.
    origins: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, home: Path) -> "Settings":
        path = home / CONFIG_FILE
        settings = cls().overridden(read_config(path), lambda name: str(path))
        environment = {name: os.environ.get(_variable(name)) or None for name in descriptions()}
        return settings.overridden(environment, _variable)

    def with_flags(self, **flags: Any) -> "Settings":
        """These settings with the flags that were given, that is, those that are not None."""
        return self.overridden(flags, lambda name: "--" + name.replace("_", "-"))

    def overridden(self, values: Mapping[str, Any], origin: Callable[[str], str]) -> "Settings":
        parsers = {each.name: each.metadata["parse"] for each in fields(self) if each.metadata}
        merged, origins = {name: getattr(self, name) for name in parsers}, dict(self.origins)
        for name, value in values.items():
            if name not in parsers:
                raise InvalidInput(f"{origin(name)}: there is no setting {name!r}. They are: {', '.join(parsers)}.")
            if value is not None:
                try:
                    merged[name], origins[name] = parsers[name](value), origin(name)
                except (ValueError, RecursionError) as error:
                    what = "used" if name in _SECRET else repr(value)
                    raise InvalidInput(f"{origin(name)}: {name} cannot be {what}: {error}.") from None
        vault_space = merged["space"] if values.get("vault") else self.vault_space
        return Settings(**merged, vault_space=vault_space, origins=origins)

    @cached_property
    def zone(self) -> tzinfo:
        if self.timezone:
            return _zone(self.timezone)
        from quoth.core.zones import machine_zone

        return machine_zone()


_SECRET = {each.name for each in fields(Settings) if not each.repr}


def descriptions() -> dict[str, str]:
    """What each setting is for, by name."""
    return {each.name: each.metadata["about"] for each in fields(Settings) if each.metadata}


def _variable(name: str) -> str:
    return f"QUOTH_{name.upper()}"


def read_config(path: Path) -> dict[str, Any]:
    try:
        content = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None
    import tomllib

    try:
        return tomllib.loads(decode(content))
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{path} is not valid TOML: {error}. Correct it or remove it.") from None
