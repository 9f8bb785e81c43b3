"""An assistant's tool calls as short `tool` records, and what of Quoth's own must never be kept."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from quoth.model.stream import Turn
from quoth.sources.tools.values import as_text

_LONGEST_CALL = 400
_COMMAND_KEYS = ("command", "cmd")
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
# Codex can call its tools from a script.
_QUOTH_IN_SCRIPT = re.compile(r"""\btools\.mcp__quoth__|\b(?:cmd|command)"?: ?["'`](?:python3? -m )?quoth\s""")
# Words after which the program to run is still to come.
_LAUNCHER = re.compile(
    r"sudo|env|time|timeout|nice|nohup|exec|xargs|if|then|else|do|while|!|uvx?|tool|run|pipx|poetry|pdm|hatch|pixi"
    r"|py|python[\d.]*|(?:ba|z|da|fi)?sh|pwsh|powershell|cmd|[\d.]+[smh]?"
)
_LAUNCHER_OPTIONS_WITH_VALUE = frozenset(("--from", "--with", "--project", "--directory", "--python", "--extra"))
_INJECTED_START = re.compile(r"<quoth-memory(?=[\s>])")
_INJECTED_END = "</quoth-memory>"


def tool_call(beside: Turn, name: str, arguments: Any) -> Turn | None:
    """The record of one call, with the id and time of `beside`. None for a call to Quoth.

    `arguments` is an object, its JSON text, or a tool's free-form input.
    """
    arguments = _parsed(arguments)
    if is_own_call(name, arguments):
        return None
    text = f"{name}: {subject}" if (subject := without_injected(_subject(arguments)).strip()) else name
    if len(text) > _LONGEST_CALL:
        text = text[: _LONGEST_CALL - 1] + "…"
    return replace(beside, text=text, role="assistant", kind="tool", meta={"tool": name})


def tool_output(beside: Turn, name: str, output: str) -> Turn | None:
    """The record of what a call returned, with the id and time of `beside`. Only for a call that `tool_call` kept."""
    text = without_injected(output)
    if not text.strip():
        return None
    return replace(beside, text=text, role="assistant", kind="tool", meta={"tool": name, "output": True})


def is_own_call(name: str, arguments: Any) -> bool:
    """Whether a call goes to Quoth. Keeping those would store recalled words again as if they were new."""
    arguments = _parsed(arguments)
    if _OWN_TOOL.match(name):
        return True
    if not isinstance(arguments, dict):
        is_code = isinstance(arguments, str) and not _PATCHED_FILE.search(arguments)
        return is_code and (bool(_QUOTH_IN_SCRIPT.search(arguments)) or _runs_quoth(arguments))
    # Some hosts reach every MCP server through one tool.
    targets = (as_text(arguments.get(key)) for key in ("server", "serverName", "toolName"))
    return any(target and _OWN_TOOL.match(target) for target in targets) or _runs_quoth(_command(arguments))


def without_injected(text: str) -> str:
    """The text without the memories that Quoth put into it. A tag that is never closed is only a mention."""
    kept, at = [], 0
    while (start := _INJECTED_START.search(text, at)) and (end := text.find(_INJECTED_END, start.end())) >= 0:
        # Stored text is escaped inside the element, so of several start tags only the last can be Quoth's.
        *_, start = _INJECTED_START.finditer(text, start.start(), end)
        kept.append(text[at : start.start()])
        at = end + len(_INJECTED_END)
    return "".join((*kept, text[at:])).strip() if kept else text


def _parsed(arguments: Any) -> Any:
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            return json.loads(arguments, strict=False)
    return arguments


def _subject(arguments: Any) -> str:
    if isinstance(arguments, str):
        return " ".join(_PATCHED_FILE.findall(arguments)) or arguments
    if not isinstance(arguments, dict):
        return ""
    if patched := _PATCHED_FILE.findall(as_text(arguments.get("input")) or _command(arguments)):
        return " ".join(patched)
    named = " ".join(value for key in _SUBJECT_KEYS if (value := as_text(arguments.get(key))))
    # An editor tool's `command` is a verb, such as "view", and its path matters as much.
    return f"{_command(arguments)} {named}".strip() or as_text(arguments.get("description")) or ""


def _command(arguments: dict[str, Any]) -> str:
    for key in _COMMAND_KEYS:
        command = arguments.get(key)
        if isinstance(command, list):
            words = [word for word in command if isinstance(word, str)]
            return words[2] if len(words) == 3 and words[1] in ("-c", "-lc", "-Command") else " ".join(words)
        if isinstance(command, str):
            return command
    return ""


def _runs_quoth(command: str, depth: int = 0) -> bool:
    """Whether Quoth is the program of any part of a shell line, and not just a word in it, as in `cd quoth`."""
    if "quoth" not in command.lower() or depth > 3:
        return False
    expects_program, previous = True, ""
    for token in _SHELL_TOKEN.findall(command):
        word = token.strip("\"'")
        if token in _SEPARATORS:
            expects_program = True
        elif expects_program and not _is_launcher_option(word, previous):
            program = word.replace("\\", "/").rpartition("/")[2].lower().removesuffix(".exe")
            if program == "quoth" or (word != token and _runs_quoth(word, depth + 1)):
                return True
            expects_program = bool(_LAUNCHER.fullmatch(program))
        previous = word
    return bool(_QUOTH_SUBSTITUTED.search(command))


def _is_launcher_option(word: str, previous: str) -> bool:
    is_assignment = "=" in word and " " not in word.partition("=")[0]
    return word.startswith("-") or word == "/c" or is_assignment or previous in _LAUNCHER_OPTIONS_WITH_VALUE
