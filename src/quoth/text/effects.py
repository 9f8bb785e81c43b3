"""What a tool call did to a checkout, told from its command and its output.

A source keeps this in the call's `meta`, since its record holds only the start of the command, and no output.
"""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from quoth.text.shell import ShellCommand, shell_commands

EFFECTS = "effects"
# Beside that: where a command ran, if not in the folder in which its session began.
FOLDER = "folder"
BRANCH_NOTICE = "Git branch: "
TODO_TOOL = re.compile(
    r"todo_?write|write_?todos|update_plan|task_?(?:create|update)|(?:update|manage)_?todo(?:_?list)?", re.IGNORECASE
)
EDIT_TOOL = re.compile(
    r"(?:multi|notebook)?_?edit(?:_?notebook)?|write|replace|(?:str|search)_?replace|delete|apply_?patch"
    r"|(?:mcp__\w{1,60}__)?(?:edit|write)_file(?:_v2)?|(?:create|delete)_?file|create|editor|patch"
    r"|editedExistingFile|newFileCreated|fileDeleted|appliedDiff|insertContent|searchAndReplace",
    re.IGNORECASE,
)
SHELL_TOOL = re.compile(r"(?i)bash|powershell|(?:local_)?shell(?:_command)?|exec_command|run_shell_command")

_MOST = 200
_LONGEST = 300
# In a script, a patch is one string whose lines end with an escape.
_PATCHED = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): (?:(.{1,300}?)\\n(?=[@+*-])|(.{1,300})$)", re.M)
# Every command with an effect holds one of these, so that most need not be parsed.
_HINT = re.compile(
    r"\b(?:commit|cherry-pick|revert|reset|merge|pull|rebase|checkout|switch|status|create|sed|perl|tee|rm|mv|cp)\b"
    r"|(?<![2=-])>(?!&| ?/dev/)"
)
# Gemini CLI puts a label before the first line of an output.
_LINE = r"(?m)^(?:Output: |Stdout: |Stderr: )?"
_COMMITTED = re.compile(rf"{_LINE}\[(detached HEAD|[^\s\]]+)(?: \([^)\n]{{1,40}}\))? ([0-9a-f]{{7,40}})\] (.*)")
# A pipe or a later command can hide the exit code.
_NOT_DONE = re.compile(
    rf"{_LINE}(?i:nothing (?:added )?to commit|no changes added to commit|fatal:|error:|husky - |aborted"
    r"|pull request create failed)|\.\.\.Failed$|already exists"
)
_ON_BRANCH = re.compile(rf"{_LINE}(?:On branch |Switched to (?:a new )?branch ')([^\s']{{1,255}})")
_REQUEST_URL = re.compile(r"https?://[\w.:-]{1,100}/[\w./-]{1,200}/(?:pull|pulls|merge_requests|pull-requests)/\d+")
_OPENS_REQUEST = re.compile(r"(?i)create_?(?:pull|merge)_?request")
_ANCESTOR = re.compile(r"HEAD(?:\^|~(\d{0,2}))")
_NEW_TASK = re.compile(r"Task #(\w{1,20}) created")
_NOT_LITERAL = re.compile(r"[$*?{}`\n…]|^-|^/dev/|^$")
_HAS_SUFFIX = re.compile(r"[^/.]\.\w+$")
_ROOTED = re.compile(r"[/~$]|[A-Za-z]:/")
_TEMPORARY = re.compile(r"(?:/private)?/(?:tmp|var/folders|var/tmp)(?:/|$)|\$|.*/AppData/Local/Temp/")


def joined(folder: str, path: str) -> str:
    """A path as seen from a folder, with forward slashes, whichever system wrote them."""
    path = path.replace("\\", "/")
    return posixpath.normpath(path if is_rooted(path) else posixpath.join(folder.replace("\\", "/"), path))


def is_rooted(path: str) -> bool:
    return bool(_ROOTED.match(path))


def is_temporary(path: str) -> bool:
    return bool(_TEMPORARY.match(path))


def patched_files(patch: str) -> list[str]:
    names = ((in_script or plain).strip() for in_script, plain in _PATCHED.findall(patch))
    return list(dict.fromkeys(names))[:_MOST]


def intended(command: str, folder: str = "") -> dict[str, Any] | None:
    """What a shell line does if it succeeds: `files`, `commits`, `pull_requests`, `branch`, and the `folder` of git.

    `undone` counts the commits that a reset takes back, and `moved` says that HEAD went elsewhere in another way.
    None if it plainly does nothing of the kind.
    """
    if not _HINT.search(command):
        return None
    effects: dict[str, Any] = {}
    for each in shell_commands(command):
        program, *arguments = each.words or [""]
        program = program.rpartition("/")[2]
        if program in ("cd", "pushd") and arguments:
            folder = joined(folder, arguments[-1])
        elif program == "git":
            _read_git(each, folder, effects)
        elif program in ("gh", "glab") and arguments[:2] in (["pr", "create"], ["mr", "create"]):
            effects.setdefault("pull_requests", []).append({"title": _line(_option(arguments, "-t", "--title"))})
        _add_files(effects, folder, [*each.outputs, *_written(program, arguments)])
    return effects or None


def intended_by_tool(tool: str, arguments: Mapping[str, Any]) -> dict[str, Any] | None:
    """The same for a tool that runs no command."""
    if _OPENS_REQUEST.search(tool):
        return {"pull_requests": [{"title": _line(str(arguments.get("title") or ""))}]}
    if TODO_TOOL.fullmatch(tool) and "merge" in arguments and isinstance(items := arguments.get("todos"), list):
        # Cursor can update some items by their ids, and keep the rest.
        ids = [str(each.get("id"))[:_LONGEST] for each in items[:_MOST] if isinstance(each, dict)]
        return {"todos": {"ids": ids, "merge": arguments["merge"] is True}}
    return None


def confirmed(intent: Mapping[str, Any], output: str, has_failed: bool) -> dict[str, Any]:
    """What came of an intent. A line that failed may have committed before it did, and its output then says so."""
    effects = (
        {}
        if has_failed
        else {key: intent[key] for key in ("files", "branch", "todos", "undone", "moved") if intent.get(key)}
    )
    if "commits" in intent:
        if made := _COMMITTED.findall(output)[:_MOST]:
            effects["commits"] = [{"hash": hash, "subject": _line(subject)} for _, hash, subject in made]
            effects |= {} if made[-1][0] == "detached HEAD" else {"branch": made[-1][0][:_LONGEST]}
        elif intent["commits"] and not has_failed and not _NOT_DONE.search(_without_status(intent, output)):
            effects["commits"] = intent["commits"]
    if "branch" in intent and (branches := _ON_BRANCH.findall(output)):
        effects["branch"] = branches[-1]
    if requests := intent.get("pull_requests"):
        urls = [] if "already exists" in output else list(dict.fromkeys(_REQUEST_URL.findall(output)))
        if urls:
            effects["pull_requests"] = [each | {"url": url} for each, url in zip(requests, urls, strict=False)]
        elif not has_failed and not _NOT_DONE.search(output):
            effects["pull_requests"] = requests
    if "folder" in intent and effects.keys() & {"commits", "branch", "undone"}:
        effects["folder"] = intent["folder"]
    return effects


def new_task(output: str) -> str | None:
    """The number that a host gave to a new item of its to-do list."""
    found = _NEW_TASK.match(output)
    return found[1] if found else None


def _without_status(intent: Mapping[str, Any], output: str) -> str:
    """After a quiet commit, `git status` says that there is nothing to commit."""
    return output.rsplit("On branch ", 1)[0] if intent.get("branch") == "" else output


def _read_git(command: ShellCommand, folder: str, effects: dict[str, Any]) -> None:
    words, at = command.words, 1
    while at + 1 < len(words) and words[at].startswith("-"):
        folder = joined(folder, words[at + 1]) if words[at] == "-C" else folder
        at += 2 if words[at] in ("-C", "-c") else 1
    verb, *arguments = words[at:] or [""]
    if verb in ("rm", "mv") and "--cached" not in arguments:
        _add_files(effects, folder, _written(verb, arguments))
    if verb == "commit" and "--dry-run" not in arguments:
        message = _option(arguments, "-m", "-am", "-qm", "-sm", "--message") or command.input
        effects.setdefault("commits", []).append({"subject": _line("" if message.startswith("$") else message)})
    elif verb in ("cherry-pick", "revert"):
        effects.setdefault("commits", [])
    elif verb == "reset" and arguments and (ancestor := _ANCESTOR.fullmatch(arguments[-1])):
        effects |= {"moved": True} if effects.keys() & {"commits", "moved"} else {"undone": int(ancestor[1] or 1)}
    elif verb in ("merge", "pull", "rebase") or (verb == "reset" and {"--hard", "--soft"} & {*arguments[:-1]}):
        effects["moved"] = True
    elif verb in ("checkout", "switch", "status"):
        created = "" if verb == "status" else _option(arguments, "-b", "-B", "-c", "-C")
        effects["branch"] = effects.get("branch", "") if _NOT_LITERAL.search(created) else created[:_LONGEST]
    else:
        return
    if folder:
        effects["folder"] = folder[:_LONGEST]


def _written(program: str, arguments: Sequence[str]) -> Iterator[str]:
    """The files that a common program changes. A name without a suffix may be a folder, and is left out."""
    names = [each for each in arguments if each and not each.startswith("-")]
    if program in ("sed", "perl") and any(re.match(r"-[a-zA-Z0]{0,3}i|--in-place", each) for each in arguments):
        scripts = {value for flag, value in pairwise(arguments) if re.fullmatch(r"-[a-z]{0,3}e", flag)}
        names = [each for each in names if each not in scripts] if scripts else names[1:]
    elif program == "cp":
        names = names[-1:]
    elif program not in ("rm", "mv", "tee"):
        return
    yield from filter(_HAS_SUFFIX.search, names)


def _add_files(effects: dict[str, Any], folder: str, names: Iterator[str] | list[str]) -> None:
    for name in names:
        is_literal = len(name) <= _LONGEST and not _NOT_LITERAL.search(name) and len(folder) <= _LONGEST
        if is_literal and len(files := effects.setdefault("files", [])) < _MOST:
            files.append(joined(folder, name))


def _option(arguments: Sequence[str], *flags: str) -> str:
    for flag, value in pairwise([*arguments, ""]):
        name, has_value, attached = flag.partition("=")
        if name in flags:
            return attached if has_value else value
    return ""


def _line(text: str) -> str:
    return text.strip().partition("\n")[0].strip()[:_LONGEST]
