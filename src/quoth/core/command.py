"""The words with which a host starts Quoth."""

import os
import re
import shlex
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

# -P keeps the working folder, which is some project's, from supplying modules.
_AS_MODULE = ("-P", "-m", "quoth")


class Command(NamedTuple):
    program: tuple[str, ...]
    # --home, --space and --share, where they apply.
    options: tuple[str, ...] = ()

    def words(self, subcommand: str) -> list[str]:
        return [*self.program, subcommand, *self.options]

    @property
    def memory(self) -> tuple[str | None, str | None]:
        """The home and the space that it names."""
        return self.option("--home"), self.option("--space")

    def option(self, name: str) -> str | None:
        words = [part for word in self.options for part in (word.split("=", 1) if word.startswith("--") else [word])]
        return next((value for flag, value in zip(words, words[1:], strict=False) if flag == name), None)  # noqa: RUF007


def own_command(home: Path | None, space: str | None) -> Command:
    """Absolute, since a host has neither this shell's PATH nor its virtual environment."""
    script = Path(sysconfig.get_path("scripts"), "quoth.exe" if os.name == "nt" else "quoth")
    program = (script.as_posix(),) if script.is_file() else (Path(sys.executable).as_posix(), *_AS_MODULE)
    options = ("--home", home.as_posix()) if home else ()
    return Command(program, (*options, "--space", space) if space else options)


def shell_line(words: Sequence[str]) -> str:
    if os.name != "nt":
        return shlex.join(words)
    # Double quotes are the one kind that cmd, PowerShell and Git Bash all know.
    return " ".join(word if re.fullmatch(r"[\w/:.+-]+", word) else f'"{word}"' for word in words)


def command_in(entry: Any, subcommand: str) -> Command | None:
    """The command of a hook's handler or a server's entry, if all that it does is to run that subcommand of Quoth."""
    if not isinstance(entry, dict) or not isinstance(line := entry.get("command"), str):
        return None
    try:
        words = [line, *map(str, entry["args"])] if isinstance(entry.get("args"), list) else _split(line)
        at = words.index(subcommand, 1)
    except ValueError:
        return None
    is_script = at == 1 and re.split(r"[\\/]", words[0])[-1] in ("quoth", "quoth.exe")
    is_module = tuple(words[1:at]) in (_AS_MODULE, _AS_MODULE[1:])
    return Command(tuple(words[:at]), tuple(words[at + 1 :])) if is_script or is_module else None


def mentions_hook(entry: Any) -> bool:
    """Whether a handler runs `quoth hook` in any form, such as after a variable or through a launcher."""
    if not isinstance(entry, dict):
        return False
    words = [entry.get("command"), *(entry["args"] if isinstance(entry.get("args"), list) else ())]
    return bool(re.search(r"""(?<![\w-])quoth(?:\.exe|@[\w.]+)?["']?\s+hook\b""", " ".join(map(str, words))))


def _split(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = list(lexer)
    return [] if any(word and not word.strip(lexer.punctuation_chars) for word in words) else words
