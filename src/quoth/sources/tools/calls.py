"""An assistant's tool calls as short `tool` records, and what of Quoth's own must never be kept."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from quoth.core.capture import BRIEFING_OPENING, CONTEXT_OPENING, REMINDER_OPENING
from quoth.core.turns import Outcome, Role, Turn, altered
from quoth.sources.tools.jsonio import as_dict, as_text
from quoth.sources.tools.scripts import script_in

_LONGEST_CALL = 400
_COMMAND_KEYS = ("command", "cmd")
_PATCH_KEYS = ("input", "patch", "patchText")
# What a call is about, most telling first. Other arguments, such as a file's new content, are never kept.
_SUBJECT_KEYS = (
    *("file_path", "filePath", "notebook_path", "absolute_path", "target_file", "relativeWorkspacePath", "filename"),
    *("pattern", "glob_pattern", "query", "search_term", "url", "path", "dir_path", "target_directory", "skill"),
)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.MULTILINE)

# Hosts join a server's name to a tool's in many ways: mcp__quoth__x, mcp_quoth_x, mcp__plugin_quoth_quoth__x, quoth.x.
_OWN_TOOL = re.compile(
    r"(?:mcp[_-]+)?(?:(?:plugin[_-][^_]+|user)[_-])?quoth(?:$|[_.:/])|mcp-quoth-|(?:.*[_.:/-])?memory_search$",
    re.IGNORECASE,
)
_SHELL_TOKEN = re.compile(r"""[;&|(){}`\n]|(?:"[^"]*+"|'[^']*+'|[^\s;&|(){}`"'])++""")
_SEPARATORS = frozenset(";&|(){}`\n")
_QUOTH_SUBSTITUTED = re.compile(r"\$\(\s*quoth\s")
# Words after which the program to run is still to come.
_LAUNCHER = re.compile(
    r"sudo|env|time|timeout|nice|nohup|exec|xargs|if|then|else|do|while|!|uvx?|tool|run|pipx|poetry|pdm|hatch|pixi"
    r"|py|python[\d.]*|(?:ba|z|da|fi)?sh|pwsh|powershell|cmd|[\d.]+[smh]?"
)
_LAUNCHER_OPTIONS_WITH_VALUE = frozenset(("--from", "--with", "--project", "--directory", "--python", "--extra"))
# Programs that only prepare a run of Quoth or trim its answer.
_AROUND_QUOTH = re.compile(r"quoth|cd|pushd|export|echo|printf|true|fi|done|cat|head|tail|less|grep|jq|sort|wc|")
# All inside is escaped, so it holds no other start tag.
_TO_ITS_END = r"(?:[^<]++|<(?!/?quoth-memory))*+</quoth-memory>"
# A start tag that opens the text, or one with a hook's first line.
_INJECTED = re.compile(
    r"(?:\A\s*+<quoth-memory(?:\s[^<>]*+)?>(?! )|<quoth-memory(?:\s[^<>]*+)?>\s*+"
    rf"(?:{re.escape(BRIEFING_OPENING)}|{re.escape(REMINDER_OPENING)})){_TO_ITS_END}"
)
# Where a tool gives it inside JSON, its line breaks are written out.
_RECALLED = re.compile(rf"<quoth-memory>(?:\s|\\n)*+{re.escape(CONTEXT_OPENING)}{_TO_ITS_END}")


class Result(NamedTuple):
    """What came of a call."""

    output: str
    # None where the host does not tell.
    outcome: Outcome | None = "ran"
    # What the person typed into it: at a refusal, or in answer to its questions.
    said: str = ""
    # The part of the output that is a subagent's report.
    report: str = ""


def tool_call(beside: Turn, name: str, arguments: Any) -> Turn | None:
    """The record of one call, with the id and time of `beside`. None for one that only goes to Quoth.

    `arguments` is an object, its JSON text, or a tool's free-form input.
    """
    arguments = parsed(arguments)
    if is_own_call(name, arguments) and not _does_more(name, arguments):
        return None
    text = f"{name}: {subject}" if (subject := _subject(arguments).strip()) else name
    if len(text) > _LONGEST_CALL:
        text = text[: _LONGEST_CALL - 1] + "…"
    return altered(beside, text=text, role="assistant", kind="tool", meta={"tool": name})


def tool_output(beside: Turn, name: str, output: str) -> Turn | None:
    """The record of what a call returned, with the id and time of `beside`. Never for an `is_own_call`."""
    text = without_injected(output)
    if not text.strip():
        return None
    return altered(beside, text=text, role="assistant", kind="tool", meta={"tool": name, "output": True})


def is_own_tool(name: str) -> bool:
    return bool(_OWN_TOOL.match(name))


def is_own_call(name: str, arguments: Any) -> bool:
    """Whether any of a call goes to Quoth. Keeping its output would store recalled words again as new."""
    arguments = parsed(arguments)
    if is_own_tool(name):
        return True
    if script := script_in(arguments):
        # A command may be put together from other strings. One word alone is more likely a folder.
        lines = [each for each in script.strings if " " in each and "*** " not in each]
        return any(map(is_own_tool, script.tools)) or any(map(_runs_quoth, [command_in(arguments), *lines]))
    if not isinstance(arguments, dict):
        return isinstance(arguments, str) and not patch_in(arguments) and _runs_quoth(arguments)
    # Some hosts reach every MCP server through one tool.
    for key in ("server", "serverName", "toolName"):
        if key in arguments and is_own_tool(as_text(arguments[key]) or ""):
            return True
    return _runs_quoth(command_in(arguments))


def without_injected(text: str, role: Role | None = None) -> str:
    """The text without the memories that Quoth put into it. Other tags are mentions, as are all an assistant's."""
    if role == "assistant" or "<quoth-memory" not in text:
        return text
    kept, removed = _INJECTED.subn("", text)
    return kept.strip() if removed else text


def without_recalled(text: str, role: Role | None = None) -> str:
    """For an app's messages: also without what the library gave the app. In a transcript, a person pasted that."""
    if role == "assistant" or "<quoth-memory" not in text:
        return text
    kept, removed = _RECALLED.subn("", text)
    return without_injected(kept.strip() if removed else text)


def _does_more(name: str, arguments: Any) -> bool:
    """Whether a shell line does other work beside running Quoth."""
    if is_own_tool(name):
        return False
    programs = set(_programs(command_in(arguments)))
    has_other_work = not all(map(_AROUND_QUOTH.fullmatch, programs))
    return (
        (has_other_work or bool(patch_in(arguments)))
        if script_in(arguments)
        else has_other_work and "quoth" in programs
    )


def parsed(arguments: Any) -> Any:
    """The object that a text holds as JSON. Anything else comes back as it is."""
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            return json.loads(arguments, strict=False)
    return arguments


def _subject(arguments: Any) -> str:
    command = command_in(arguments)
    if patch := patch_in(arguments):
        files = " ".join(_PATCHED_FILE.findall(patch))
        return f"{files}\n{command}" if isinstance(arguments, str) and not _is_patch(command) else files
    if not isinstance(arguments, dict):
        return command or as_text(arguments) or ""
    named = " ".join([value for key in _SUBJECT_KEYS if key in arguments and (value := as_text(arguments[key]))])
    # An editor tool's `command` is a verb, such as "view", and its path matters as much.
    return f"{command} {named}".strip() or as_text(arguments.get("description")) or ""


def patch_in(arguments: Any) -> str:
    """The patch that a call applies. Empty if it applies none."""
    if script := script_in(arguments):
        candidates = ["\n".join(script.strings)]
    elif isinstance(arguments, dict):
        candidates = [*(as_text(arguments.get(key)) or "" for key in _PATCH_KEYS), command_in(arguments)]
    else:
        candidates = [as_text(arguments) or ""]
    return next(filter(_is_patch, candidates), "")


def _is_patch(text: str) -> bool:
    return "*** " in text and ("*** Begin Patch" in text or bool(_PATCHED_FILE.search(text)))


def command_in(arguments: Any) -> str:
    """The shell line that a call runs, or a script's lines. Empty if it runs none."""
    if script := script_in(arguments):
        return "\n".join(command_in({"cmd": each}) for each in script.commands)
    for key in _COMMAND_KEYS:
        command = as_dict(arguments).get(key)
        if isinstance(command, list):
            words = [word for word in command if isinstance(word, str)]
            return words[2] if len(words) == 3 and words[1] in ("-c", "-lc", "-Command") else " ".join(words)
        if isinstance(command, str):
            return command
    return ""


def _runs_quoth(command: str) -> bool:
    """Whether Quoth is the program of any part of a shell line, and not just a word in it, as in `cd quoth`."""
    return "quoth" in command.lower() and "quoth" in _programs(command)


def _programs(command: str, depth: int = 0) -> Iterator[str]:
    """What each part of a shell line runs, launchers aside."""
    expects_program, previous = True, ""
    for token in _SHELL_TOKEN.findall(command):
        word = token.strip("\"'")
        if token in _SEPARATORS:
            expects_program = True
        elif expects_program and not _is_launcher_option(word, previous):
            program = word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")
            expects_program = bool(_LAUNCHER.fullmatch(program))
            if program != "quoth" and word != token and depth < 3:
                yield from _programs(word, depth + 1)
            elif not expects_program:
                yield program
        previous = word
    if _QUOTH_SUBSTITUTED.search(command):
        yield "quoth"


def _is_launcher_option(word: str, previous: str) -> bool:
    is_assignment = "=" in word and " " not in word.partition("=")[0]
    return word.startswith("-") or word == "/c" or is_assignment or previous in _LAUNCHER_OPTIONS_WITH_VALUE
