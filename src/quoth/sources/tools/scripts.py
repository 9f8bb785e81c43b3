"""What a script asks of its tools. In Codex's code mode, a call is JavaScript that makes the real calls."""

import re
from typing import NamedTuple

_CALL = re.compile(r"\btools(?:\.(\w+)|\[[\"'`]([\w.-]+)[\"'`]\])")
# Comments are matched too, since an apostrophe in one opens no string. A string that is cut off runs to its end.
_TOKEN = re.compile(
    r"""//[^\n]*+|/\*(?:[^*]++|\*(?!/))*+"""
    r"""|"((?:[^"\\\n]++|\\.)*+)"?|'((?:[^'\\\n]++|\\.)*+)'?|`((?:[^`\\]++|\\.)*+)`?""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_COMMAND_KEY = re.compile(r"\b(?:cmd|command)[\"']?\s*[:=]\s*(\[\s*)?\Z")
_KEY_CHARACTERS = 40


class Script(NamedTuple):
    """The parts of a script that can be told without running it."""

    tools: list[str]
    # The values of `cmd` and `command`: a shell line, or a list of its words.
    commands: list[str | list[str]]
    strings: list[str]


def script_in(code: object) -> Script | None:
    """The script that a call's free-form input is. None if it is a patch, or calls no tool."""
    if not isinstance(code, str) or code.lstrip().startswith("*** ") or not (calls := _CALL.findall(code)):
        return None
    script = Script([dotted or quoted for dotted, quoted in calls], [], [])
    words: list[str] | None = None
    end = 0
    for token in _TOKEN.finditer(code):
        if not token.lastindex:
            continue
        text, start = _ESCAPE.sub(_unescaped, token[token.lastindex]), token.start()
        script.strings.append(text)
        if words is not None and code[end:start].strip() == ",":
            words.append(text)
        elif key := _COMMAND_KEY.search(code, max(0, start - _KEY_CHARACTERS), start):
            words = [text] if key[1] else None
            script.commands.append(words or text)
        else:
            words = None
        end = token.end()
    return script


def _unescaped(escape: re.Match[str]) -> str:
    if code := escape[1] or escape[2]:
        return "\ufffd" if 0xD800 <= int(code, 16) <= 0xDFFF else chr(int(code, 16))
    return _ESCAPED.get(escape[3], escape[3])
