"""The words with which a host starts Quoth."""

import os
import re
import shlex
import sys
import sysconfig
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

# Set for a server that `quoth doctor` starts, which then does none of its upkeep.
PROBE_VARIABLE = "QUOTH_PROBE"
# -P keeps the working folder, which is some project's, from supplying modules.
_AS_MODULE = ("-P", "-m", "quoth")
# What PowerShell or Git Bash reads inside double quotes, and the runs of text between.
_QUOTED_RUN = re.compile(r'([$`"\u201c-\u201e]+)|([^$`"\u201c-\u201e]+)')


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

    @property
    def home(self) -> Path:
        """The home that it uses when a host starts it, which need not pass on QUOTH_HOME."""
        from quoth.core.files import expanded
        from quoth.core.settings import platform_home

        named = self.option("--home")
        return expanded(named).absolute() if named else platform_home()

    def has_memory_of(self, other: "Command") -> bool:
        return self.home.resolve() == other.home.resolve() and self.option("--space") == other.option("--space")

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
    return windows_line(words) if os.name == "nt" else shlex.join(words)


def windows_line(words: Sequence[str]) -> str:
    """One line for PowerShell, Git Bash and cmd, since most hosts choose among them as they start."""
    return " ".join(_windows_word(word, is_program=not place) for place, word in enumerate(words))


def _windows_word(word: str, is_program: bool) -> str:
    """To PowerShell, a word that opens with a quote is text, and ends with that quote. So a path's root stays bare.

    The usual cure, a leading `&`, is an error in the other two.
    """
    if re.fullmatch(r"[\w/:.+-]+", word):
        return word
    is_one_run = not any(special for special, _ in _QUOTED_RUN.findall(word))
    root = re.match(r"[A-Za-z]:/?|/+|\w", word) if is_program or not is_one_run else None
    bare = root[0] if root else ""
    runs = _QUOTED_RUN.findall(word[len(bare) :])
    return bare + "".join(f"'{special}'" if special else f'"{plain}"' for special, plain in runs) or '""'


def command_in(entry: Any, subcommand: str) -> Command | None:
    """The command of a hook's handler or a server's entry, if all that it does is to run that subcommand of Quoth."""
    try:
        words = _words(entry) if isinstance(entry, dict) else []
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


def _words(entry: dict[str, Any]) -> list[str]:
    command, args = entry.get("command"), entry.get("args")
    if isinstance(command, list):
        return list(map(str, command))
    if not isinstance(command, str):
        return []
    return [command, *map(str, args)] if isinstance(args, list) else _split(command)


def _split(line: str) -> list[str]:
    # People add PowerShell's call operator to a line that would not run without it.
    lexer = shlex.shlex(line.removeprefix("& "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = list(lexer)
    return [] if any(word and not word.strip(lexer.punctuation_chars) for word in words) else words
