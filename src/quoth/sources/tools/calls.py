"""An assistant's tool calls as short `tool` records, and what of Quoth's own must never be kept."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from quoth.core.capture import BRIEFING_OPENING, REMINDER_OPENING
from quoth.core.turns import Omitted, Outcome, Role, Turn
from quoth.sources.tools.jsonio import Record, as_dict, as_dicts, as_id, as_list, as_text, as_word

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
# Programs that only prepare a run of Quoth or trim its answer.
_AROUND_QUOTH = re.compile(r"quoth|cd|pushd|export|echo|printf|true|fi|done|cat|head|tail|less|grep|jq|sort|wc|")
# A start tag that opens the text, or one with a hook's first line. All inside is escaped, so it holds no other.
_INJECTED = re.compile(
    r"(?:\A\s*+<quoth-memory(?:\s[^<>]*+)?>(?! )|<quoth-memory(?:\s[^<>]*+)?>\s*+"
    rf"(?:{re.escape(BRIEFING_OPENING)}|{re.escape(REMINDER_OPENING)}))"
    r"(?:[^<]++|<(?!/?quoth-memory))*+</quoth-memory>"
)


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
    return replace(beside, text=text, role="assistant", kind="tool", meta={"tool": name})


def tool_output(beside: Turn, name: str, output: str) -> Turn | None:
    """The record of what a call returned, with the id and time of `beside`. Never for an `is_own_call`."""
    text = without_injected(output)
    if not text.strip():
        return None
    return replace(beside, text=text, role="assistant", kind="tool", meta={"tool": name, "output": True})


def is_own_call(name: str, arguments: Any) -> bool:
    """Whether any of a call goes to Quoth. Keeping its output would store recalled words again as new."""
    arguments = parsed(arguments)
    if _OWN_TOOL.match(name):
        return True
    if not isinstance(arguments, dict):
        is_code = isinstance(arguments, str) and not _PATCHED_FILE.search(arguments)
        return is_code and (bool(_QUOTH_IN_SCRIPT.search(arguments)) or _runs_quoth(arguments))
    # Some hosts reach every MCP server through one tool.
    targets = (as_text(arguments.get(key)) for key in ("server", "serverName", "toolName"))
    return any(target and _OWN_TOOL.match(target) for target in targets) or _runs_quoth(command_in(arguments))


def without_injected(text: str, role: Role | None = None) -> str:
    """The text without the memories that Quoth put into it. Other tags are mentions, as are all an assistant's."""
    if role == "assistant" or "<quoth-memory" not in text:
        return text
    kept, removed = _INJECTED.subn("", text)
    return kept.strip() if removed else text


def _does_more(name: str, arguments: Any) -> bool:
    """Whether a shell line does other work beside running Quoth."""
    if _OWN_TOOL.match(name) or not isinstance(arguments, dict):
        return False
    programs = set(_programs(command_in(arguments)))
    return "quoth" in programs and not all(map(_AROUND_QUOTH.fullmatch, programs))


def parsed(arguments: Any) -> Any:
    """The object that a text holds as JSON. Anything else comes back as it is."""
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        with suppress(ValueError, RecursionError):
            return json.loads(arguments, strict=False)
    return arguments


def _subject(arguments: Any) -> str:
    if isinstance(arguments, str):
        return " ".join(_PATCHED_FILE.findall(arguments)) or arguments
    if not isinstance(arguments, dict):
        return ""
    if patched := _PATCHED_FILE.findall(as_text(arguments.get("input")) or command_in(arguments)):
        return " ".join(patched)
    named = " ".join(value for key in _SUBJECT_KEYS if (value := as_text(arguments.get(key))))
    # An editor tool's `command` is a verb, such as "view", and its path matters as much.
    return f"{command_in(arguments)} {named}".strip() or as_text(arguments.get("description")) or ""


def command_in(arguments: dict[str, Any]) -> str:
    """The shell line that a call runs. Empty if it runs none."""
    for key in _COMMAND_KEYS:
        command = arguments.get(key)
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


# A message's content as assistants and model APIs write it: one string, or a list of typed blocks.

_TEXT = ("text", "input_text", "output_text")
_UNSPOKEN = ("thinking", "reasoning")
_WORDLESS = (
    *("redacted_thinking", "image", "input_image", "local_image", "document", "mention", "skill", "tool_use"),
    *("tool_result", "server_tool_use", "web_search_tool_result", "web_fetch_tool_result"),
)
_KNOWN = frozenset((*_TEXT, *_UNSPOKEN, *_WORDLESS))


def blocks_of(content: Any, *types: str) -> list[Record]:
    """The blocks of these types, or all of them."""
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else as_dicts(content)
    return [block for block in blocks if not types or as_word(block.get("type")) in types]


def texts_of(content: Any) -> list[str]:
    return [text for block in blocks_of(content, *_TEXT) if (text := as_text(block.get("text")))]


def words_of(content: Any, role: Role | None = None) -> str:
    """The texts, trimmed, with a blank line between them. A bare string or a block with no type is text too."""
    parts = [content] if isinstance(content, str) else as_list(content)
    blocks = [{"type": "text"} | (as_dict(part) or {"text": part}) for part in parts]
    return "\n\n".join(words for text in texts_of(blocks) if (words := without_injected(text, role).strip()))


def faults_in(content: Any) -> list[str]:
    """Why some of a message's words may be missing from `texts_of`. Blocks without words come in ever new types."""
    if not isinstance(content, str | list):
        return ["the message has no content"]
    is_whole = isinstance(content, str) or all(map(_is_understood, content))
    return [] if is_whole else ["a part of the message is damaged, or is text of an unknown type"]


def unknown_in(content: Any) -> list[Omitted]:
    """The blocks without text whose type is new. Those with text are among the `faults_in`."""
    blocks = (block for block in as_dicts(content) if "text" not in block)
    return [Omitted.unknown("blocks", each.get("type")) for each in blocks if as_word(each.get("type")) not in _KNOWN]


def _is_understood(block: Any) -> bool:
    if not isinstance(block, dict):
        return False
    kind = as_word(block.get("type"))
    return kind in _UNSPOKEN or (kind in _TEXT) == isinstance(block.get("text"), str)


# Pairs the tool calls in a list of messages with their outputs.


class ToolLog:
    """One conversation's tool calls. An output is kept only if it was asked for and is not Quoth's."""

    def __init__(self, keep_output: bool) -> None:
        self._keep_output = keep_output
        self._names: dict[str, str | None] = {}

    def call(self, beside: Turn, name: Any, arguments: Any, key: Any = None) -> Iterator[Turn]:
        """`key` is what the output will refer to: the call's id, or by default the tool's name."""
        tool = as_id(name) or "tool"
        turn = tool_call(beside, tool, arguments)
        if self._keep_output:
            self._names[as_id(key) or tool] = None if is_own_call(tool, arguments) else tool
        if turn:
            yield turn

    def output(self, beside: Turn, key: Any, text: str) -> Iterator[Turn]:
        if (tool := self._names.get(as_id(key) or "")) and (turn := tool_output(beside, tool, text)):
            yield turn

    def among(self, parts: Iterable[Record], beside: Turn) -> Iterator[Turn]:
        """The calls and outputs among the parts of one message."""
        for number, part in enumerate(parts, 1):
            if part.get("type") == "tool_use":
                yield from self.call(_numbered(beside, number), part.get("name"), part.get("input"), part.get("id"))
            elif part.get("type") == "tool_result":
                key = part.get("tool_use_id") or part.get("name")
                yield from self.output(_numbered(beside, number), key, words_of(part.get("content")))


def _numbered(beside: Turn, number: int) -> Turn:
    return replace(beside, id=beside.id and f"{beside.id}#part{number}")


# What a coding agent's work leaves beside the talk, in forms that are the same for every host and bounded in size.

# The version of the coding sources that first kept these records.
SINCE = 2
LONGEST_LIST = 2000
LONGEST_REPORT = 8000
_LONGEST_RECAP = 16_000
_END_CHARACTERS = 1000
_EARLIER_FAULTS = 4
_LONGEST_FAULT = 200
_LONGEST_BRANCH = 255
_CUT = "[…]"

_PLAN_TOOL = re.compile(r"(?:exit|create)_?plan(?:_?mode)?", re.IGNORECASE)
_TODO_TOOL = re.compile(r"todo_?write|write_?todos|update_plan|task_?(?:create|update)", re.IGNORECASE)
_BOXES = {"completed": "x", "in_progress": "~", "cancelled": "-", "deleted": "-"}
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_FAULT = re.compile(r"(?i)\b(?:fail(?:ed|ure)?|fatal|panic|exit code)\b|(?:error|exception)\b")


def branch_named(value: Any) -> str | None:
    """A git branch's name. Hosts write HEAD where there is none."""
    return value if isinstance(value, str) and value != "HEAD" and 0 < len(value) <= _LONGEST_BRANCH else None


def plan_in(tool: str, arguments: Mapping[str, Any]) -> str | None:
    """The plan that a call puts to the user."""
    return as_text(arguments.get("plan")) if _PLAN_TOOL.fullmatch(tool) else None


def list_in(tool: str, arguments: Mapping[str, Any]) -> str | None:
    """The to-do list that a call writes, or the questions that it asks, one item a line."""
    if _TODO_TOOL.fullmatch(tool):
        items = as_dicts(arguments.get("todos") or arguments.get("plan") or [arguments])
        lines = [as_text(arguments.get("explanation")), *map(_todo, items)]
    else:
        lines = [line for each in as_dicts(arguments.get("questions")) for line in _question(each)]
    return "\n".join(filter(None, lines)) or None


def questions_in(arguments: Mapping[str, Any]) -> dict[str, str]:
    """Each question of a call, by its id, or else its number from 0."""
    questions = enumerate(as_dicts(arguments.get("questions")))
    return {as_id(each.get("id")) or str(number): _asked(each) for number, each in questions}


def answers_text(answers: Iterable[tuple[str, str]]) -> str:
    """Each answer below its question. That is quoted, since it is not the user's own words."""
    return "\n\n".join(
        "".join(f"> {line}\n" for line in question.splitlines()) + answer.strip()
        for question, answer in answers
        if answer.strip()
    )


def recap(beside: Turn, summary: str) -> Turn:
    """The record of the summary that replaced the model's context."""
    text = bounded(without_injected(summary), _LONGEST_RECAP)
    return replace(beside, text=text, role="assistant", kind="system", meta={"recap": True}, since=SINCE)


def notice(beside: Turn, text: str) -> Turn:
    """The record of what a host or another agent wrote in the user's role."""
    return replace(beside, text=report(text), role="assistant", kind="system", since=SINCE)


def report(text: str) -> str:
    """What is kept of a subagent's report."""
    return bounded(without_injected(text), LONGEST_REPORT)


def telling_end(output: str) -> str:
    """The last lines of a failed command's output, below the first few earlier ones that name a fault."""
    text = _TERMINAL_CODE.sub("", output).strip()
    if len(text) <= _END_CHARACTERS:
        return text
    start = text.find("\n", -_END_CHARACTERS) + 1 or len(text) - _END_CHARACTERS
    faults = (line[:_LONGEST_FAULT] for line in text[:start].splitlines() if _FAULT.search(line))
    return "\n".join([*list(dict.fromkeys(faults))[:_EARLIER_FAULTS], _CUT, text[start:]])


def bounded(text: str, most: int) -> str:
    """A long text without its middle, since conclusions stand at either end. It is cut between lines if it has any."""
    text = text.strip()
    if len(text) <= most:
        return text
    half = (most - len(_CUT)) // 2 - 1
    head, tail = text[:half], text[-half:]
    return f"{head.rpartition(chr(10))[0] or head}\n{_CUT}\n{tail.partition(chr(10))[2] or tail}"


def _todo(item: Mapping[str, Any]) -> str | None:
    words = [text for key in ("content", "step", "subject", "description") if (text := as_text(item.get(key)))]
    number = as_id(item.get("taskId") or (None if words else item.get("id")))
    if not (words or number):
        return None
    box = _BOXES.get(str(item.get("status")).lower().removeprefix("todo_status_"), " ")
    return f"[{box}] " + ": ".join([f"task {number}", *words] if number else words)


def _question(question: Mapping[str, Any]) -> list[str]:
    options = (
        (as_text(each.get("label")), as_text(each.get("description"))) for each in as_dicts(question.get("options"))
    )
    return [_asked(question), *(f"- {': '.join(filter(None, option))}" for option in options if any(option))]


def _asked(question: Mapping[str, Any]) -> str:
    return as_text(question.get("question")) or as_text(question.get("prompt")) or ""
