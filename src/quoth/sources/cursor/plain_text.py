"""Cursor's older `.txt` transcripts, as the records that the newer form would have."""

import re
from collections.abc import Iterator
from textwrap import dedent

from quoth.sources.files import File
from quoth.sources.tools.body import Body
from quoth.sources.tools.clients import lies_in
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.text import numbered_lines

_OPENING = re.compile(r"\s*user: *\n")
_ROLES = {"user:": "user", "assistant:": "assistant"}
_MACHINERY = re.compile(r"\[(Thinking|Tool call|Tool result)\] ?(.*)")
_ARGUMENT = re.compile(r"(\w+): ?(.*)")


def is_plain_text(file: File) -> bool:
    if not _OPENING.match(file.head_text):
        return False
    has_marks = "\n<user_query>" in file.head_text or "\n[Tool call] " in file.head_text
    return has_marks or lies_in(file, "/agent-transcripts/")


def plain_text_records(file: File) -> Iterator[tuple[int, Record]]:
    last_call = None
    for number, role, mark, lines in _sections(file):
        kind, name = mark.groups() if mark else ("Text", "")
        block: Record
        if kind == "Text":
            block = {"type": "text", "text": "\n".join(lines)}
        elif kind == "Tool call":
            # Of several calls in a row, the form does not say which a result answers, and one may be to Quoth.
            last_call = number if last_call is None else 0
            block = {"type": "tool_use", "id": number, "name": name.strip(), "input": _arguments(lines)}
        elif kind == "Tool result":
            block = {"type": "tool_result", "tool_use_id": last_call, "content": dedent("\n".join(lines)).strip()}
            last_call = None
        else:
            continue
        yield number, {"role": role, "message": {"content": [block]}}


def _sections(file: File) -> Iterator[tuple[int, str, re.Match[str] | None, list[str]]]:
    """Each run of speech, and each piece of machinery with its mark and its indented lines."""
    start, role, mark, in_query = 1, "user", None, False
    lines = Body()
    for number, line in numbered_lines(file):
        next_role = None if in_query else _ROLES.get(line.rstrip())
        next_mark = _MACHINERY.match(line) if role == "assistant" else None
        speech_resumes = mark is not None and bool(line[:1].strip())
        if next_role or next_mark or speech_resumes:
            yield start, role, mark, lines
            start, role, mark, lines = number, next_role or role, next_mark, Body()
        if not next_role and not next_mark:
            lines.append(line)
            in_query = role == "user" and (in_query or line.startswith("<user_query>")) and "</user_query>" not in line
    yield start, role, mark, lines


def _arguments(lines: list[str]) -> dict[str, str]:
    arguments: dict[str, list[str]] = {}
    value: list[str] = []
    for line in dedent("\n".join(lines)).split("\n"):
        if (found := _ARGUMENT.match(line)) and found[1] not in arguments:
            value = arguments[found[1]] = [found[2]]
        else:
            value.append(line)
    return {name: "\n".join(value).strip() for name, value in arguments.items()}
