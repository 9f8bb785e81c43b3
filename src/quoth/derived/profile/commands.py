"""The commands that work in a checkout, told from those that agents and the owner ran there."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from quoth.store.work import WorkRecord
from quoth.text import effects
from quoth.text.secrets import mask
from quoth.text.shell import shell_commands, untrimmed

_MOST = 6
_LONGEST = 100
# Programs that do the same everywhere, and so say nothing of a project.
_GENERAL = frozenset(
    """
    [ awk basename cat chmod cp curl cut date df diff dir du echo env false fd file find for gh git glab grep head hg
    jj jq kill killall less ln ls lsof mkdir mv nl open pkill printf ps pwd quoth readlink rg rm rmdir scp sed set sleep
    sort ssh stat tail tar tee test touch tr tree true type uniq unzip wc wget which while xargs get-childitem
    get-content select-string apply_patch
    """.split()  # noqa: SIM905
)
_PREPARING = ("source", ".", "export")
_PLAIN_PATH = re.compile(r"[\w./@+-]*")
_NOT_PLAIN = re.compile(r"[\n;|<>`…]|\$\(|&$| -[ce] |--help|--version")
# Only what is known to be harmless is suggested, since no list could name every command that destroys something.
_CHORE = re.compile(r"(?i)test|spec|lint|build|check|fmt|format|compile|clippy|mypy|tsc|vet\b|verify|\bdev\b")
# These count once they were run in several conversations.
_ROUTINE = re.compile(
    r"(?i)\b(?:install|ci|serve|runserver|start|status|bench\w*|docs?|generate|ruff|tox|nox)\b"
    r"|^(?:make|just|uv sync|(?:cargo|go|dotnet) run)$"
)
# A chore's name can have one of these beside it, as in `make deploy-test`.
_DRASTIC = re.compile(
    r"(?i)(?<![a-z])(?:deploy|publish|release|destroy|delete|drop(?:db)?|reset|prune|push|apply|sudo|prod\w*"
    r"|wipe|purge|nuke|flush\w*|truncate|remove|rm|rimraf|down|teardown)(?![a-z])"
)
_FORBIDDING = r"(?i)\b(?:not|never|don['’]?t|stop|avoid|instead of|rather than)(?: us\w+| run\w*| with)? `?"


@dataclass
class _Runs:
    """How one command fared."""

    # The program and its first arguments, which its variants share.
    family: tuple[str, ...]
    conversations: set[int] = field(default_factory=set)
    passed: int = 0
    # Runs whose exit status a pipe hid, or that the host does not tell.
    unknown: int = 0
    failed_since: int = 0

    @property
    def works(self) -> bool:
        """A good command fails too while the code is wrong, so one with a long record is allowed that."""
        has_run = self.passed > 0 or self.unknown > 1
        return has_run and self.failed_since <= (2 if self.passed > 2 else 0)


def working_commands(calls: Iterable[tuple[int, str, WorkRecord]], rules: Sequence[str]) -> list[str]:
    """The most used commands that last worked, without those that one of the owner's `rules` forbids.

    Each call comes with the id and the folder of its conversation, the oldest first.
    """
    tried: dict[str, _Runs] = {}
    read = cache(_read)
    for conversation_id, folder, call in calls:
        outcome = call.meta.get("outcome")
        parts, is_piped = read(_line_of(call), folder, str(call.meta.get(effects.FOLDER) or "."))
        for number, (command, family) in enumerate(parts, 1):
            runs = tried.setdefault(command, _Runs(family))
            if outcome in ("failed", "refused"):
                # Of several commands on a line, any may have been the one.
                runs.failed_since += len(parts) == 1 and not is_piped
            elif outcome != "ran" or (is_piped and number == len(parts)):
                runs.unknown += 1
                runs.conversations.add(conversation_id)
            else:
                runs.passed, runs.failed_since = runs.passed + 1, 0
                runs.conversations.add(conversation_id)
    families: dict[tuple[str, ...], str] = {}
    for command, runs in sorted(tried.items(), key=lambda each: (-len(each[1].conversations), -each[1].passed)):
        name = " ".join(runs.family)
        is_habit = _CHORE.search(name) or (len(runs.conversations) > 1 and _ROUTINE.search(name))
        if len(families) < _MOST and runs.works and is_habit and _may_suggest(command, runs.family[0], rules):
            families.setdefault(runs.family, command)
    return list(families.values())


def _line_of(call: WorkRecord) -> str:
    if call.role == "user":
        return call.text.removeprefix("! ")
    tool, _, line = call.text.partition(": ")
    return line.strip() if effects.SHELL_TOOL.fullmatch(tool) and not call.meta.get("output") else ""


def _read(line: str, folder: str, start: str) -> tuple[list[tuple[str, tuple[str, ...]]], bool]:
    """The commands of a line, and whether a pipe hid the exit status of the last."""
    plain, is_piped = untrimmed(line)
    return list(_parts(plain, folder, start)), is_piped


def _parts(line: str, folder: str, start: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each command of a plain line that ran in `start`, after what prepares it in `folder`, with its family."""
    root, place = effects.joined(folder, "."), effects.joined(folder, start)
    prepared, reached = "", root
    for part in [] if _NOT_PLAIN.search(line) else line.split(" && "):
        if part.partition(" ")[0] in _GENERAL:
            continue
        words = next((each.words for each in shell_commands(part)), None)
        if not words:
            return
        if words[0] == "cd":
            place = effects.joined(place, words[-1])
            continue
        if not f"{place}/".startswith(f"{root}/") or not _PLAIN_PATH.fullmatch(place.removeprefix(root)):
            return
        if place != reached:
            prepared, reached = f"{prepared}cd {posixpath.relpath(place, reached)} && ", place
        if words[0] in _PREPARING:
            prepared += f"{part} && "
        elif words[0].rpartition("/")[2].lower() not in _GENERAL:
            names = [each for each in words[1:3] if re.fullmatch(r"-m|[a-z][\w:-]*", each)]
            yield prepared + part, (words[0], *names)


def _may_suggest(command: str, program: str, rules: Sequence[str]) -> bool:
    is_forbidden = any(re.search(rf"{_FORBIDDING}{re.escape(program)}\b", each) for each in rules)
    is_unfit = len(command) > _LONGEST or "/tmp/" in command or _DRASTIC.search(command)
    return not (is_forbidden or is_unfit) and mask(command) == command
