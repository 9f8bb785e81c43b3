"""Aider's chat history: the person writes after `#### `, and `> ` marks Aider's own output."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby
from typing import Any, Literal

from quoth.core.turns import Turn
from quoth.sources.plain.dialogue import DialogueLine, is_title, turn_of, unfenced_lines
from quoth.sources.tools.jsonio import iso_time
from quoth.sources.tools.text import MessageLines
from quoth.text.effects import EFFECTS

HISTORY_NAME = ".aider.chat.history.md"

_RUN = re.compile(r"#\s(aider\schat\sstarted\sat\s(\d[\d\s:./T-]{6,30}?))\s*", re.IGNORECASE)
# Answers are not escaped. Only this ending tells Aider's lines from an answer's headings and quotations.
_ENDING = "  "
_HAS_ENDINGS = re.compile(r"^(?:####|>) .*  $", re.MULTILINE)
_REPORT = re.compile(r"> (?:Tokens: |Applied edit to |Commit [0-9a-f]{7}|Aider v\d|Added .* to the chat)")
_EFFECT = re.compile(r"> (?:Applied edit to (?P<file>.+)|Commit (?P<hash>[0-9a-f]{7,40}) (?P<subject>.+))")
_THINKING = re.compile(r"\s*<(/?)thinking-content-[0-9a-f]+>\s*")
_COMMAND_WITH_WORDS = re.compile(r"/(?:ask|code|architect|context)\s")
_MACHINERY = re.compile(r"/[a-z][a-z-]*(?:\s|$)|!\S|<blank>$|# Fix any errors below, if possible\.")

_Part = Literal["run", "prompt", "output", "thinking", "answer"]


def recognise(head_text: str) -> bool:
    if "aider" not in head_text[:2000].lower() and "#### " not in head_text[:2000]:
        return False
    lines = unfenced_lines(head_text)
    for number, line in enumerate(lines[:10]):
        if _RUN.fullmatch(line) and not any(above.startswith("#### ") for above in lines[:number]):
            return is_title(lines[:number])
    # A history that has lost its top is still told by its prompts and reports.
    asks = any(line.startswith("#### ") and line.endswith(_ENDING) for line in lines[:10])
    return asks and any(_REPORT.match(line) and line.endswith(_ENDING) for line in lines)


def read(lines: Iterable[DialogueLine], head_text: str) -> Iterator[Turn]:
    """The turns. The edits and commits that Aider reports after an answer go into that answer's `meta`."""
    held: Turn | None = None
    done: dict[str, list[Any]] = {}
    for each in chain(_turns_and_effects(lines, head_text), [None]):
        if isinstance(each, re.Match) and each["file"]:
            done.setdefault("files", []).append(each["file"])
        elif isinstance(each, re.Match):
            done.setdefault("commits", []).append({"hash": each["hash"], "subject": each["subject"]})
        else:
            if held:
                yield replace(held, meta={EFFECTS: done}) if done else held
            held, done = each, {}


def _turns_and_effects(lines: Iterable[DialogueLine], head_text: str) -> Iterator[Turn | re.Match[str]]:
    # An editor may have trimmed the endings away.
    ending = _ENDING if _HAS_ENDINGS.search(head_text) else ""
    started, asked = False, None
    for part, run in groupby(_parts(lines, ending), key=lambda each: each[0]):
        texts = (text for _, text in run)
        if part == "run":
            started, asked = True, None
            headers = filter(None, map(_RUN.fullmatch, texts))
            yield from (Turn(header[1], "user", "system", time=iso_time(header[2])) for header in headers)
        elif part == "prompt":
            prompt = "\n".join(MessageLines(text[5:].rstrip() for text in texts)).strip()
            started, repeated, asked = True, prompt == asked, None
            if command := _COMMAND_WITH_WORDS.match(prompt):
                # Aider then logs the words a second time, as it hands them on.
                asked = prompt[command.end() :].strip()
                yield from turn_of([asked], "user")
            elif not repeated and not _MACHINERY.match(prompt):
                yield from turn_of([prompt], "user")
        elif part == "output":
            yield from filter(None, (_EFFECT.fullmatch(text.rstrip()) for text in texts))
        elif part == "answer":
            for answer in turn_of(MessageLines(texts), "assistant" if started else None):
                asked = None
                yield answer


def _parts(lines: Iterable[DialogueLine], ending: str) -> Iterator[tuple[_Part, str]]:
    thinking = False
    previous: _Part = "answer"
    for line in lines:
        part = "answer" if line.fenced else _part(line.text, ending, previous)
        if tag := _THINKING.fullmatch(line.text):
            thinking, part = not tag[1], "thinking"
        elif part == "run" or (ending and part == "prompt"):
            thinking = False  # An interrupted answer never closes its tag.
        previous = "thinking" if thinking else part
        yield previous, line.text


def _part(text: str, ending: str, previous: _Part) -> _Part:
    text = text.replace("\u00a0", " ")
    if _RUN.fullmatch(text):
        return "run"
    if f"{text} ".startswith("#### ") and (text.endswith(ending) or previous == "prompt"):
        return "prompt"
    if f"{text} ".startswith("> ") and (text.endswith(ending) or previous != "answer" or _REPORT.match(text)):
        return "output"
    # Only the first line of a long report is marked, and only its last has the ending.
    continues = previous == "output" and (text.startswith("Cost: $") or bool(ending and text.endswith(ending)))
    return "output" if continues else "answer"
