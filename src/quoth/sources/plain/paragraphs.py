"""Text that has no turns, and how it is told from data, code, logs and chats in an unknown layout."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from quoth.core.turns import Turn
from quoth.sources.files import OLD_OFFICE_MARK, File
from quoth.sources.plain.dialogue import DialogueLine, turn_of, unfenced_lines
from quoth.sources.tools.dates import DATE
from quoth.sources.tools.speakers import looks_like_name

# Text with no blank lines is cut at a line end, so that it is never held whole.
_LONGEST_PARAGRAPH = 64 * 1024


def read(lines: Iterable[DialogueLine]) -> Iterator[Turn]:
    """Read text that has no turns, a paragraph at a time."""
    held: list[str] = []
    size = 0
    for line in lines:
        if size > _LONGEST_PARAGRAPH or not (line.fenced or line.text.strip()):
            yield from turn_of(held, "human")
            held, size = [], 0
        held.append(line.text)
        size += len(line.text) + 1
    yield from turn_of(held, "human")


_TALK_CLOCK = r"\d\d?:\d\d(?::\d\d)?(?:\s?[AaPp]\.?\s?[Mm]\.?)?"
# A date, or an offset in brackets. A clock alone before a name is a line of an agenda.
_TIME_THEN_NAME = re.compile(
    rf"(?:.{{0,16}}\d(?![\d:]).{{1,16}}?|\[){_TALK_CLOCK}\]?(?:\s[-–—])?\s(?P<name>[^:\d]{{1,48}}):\s"
)
_NAME_THEN_TIME = re.compile(rf"(?P<name>[^:\d(\[—]{{1,48}})[\s(\[—][^:!?]{{0,26}}?{_TALK_CLOCK}[)\]]?:?$")
_WRITTEN_BY_A_PROGRAM = re.compile(
    r"^(?:WEBVTT$|[\d:.,]{5,12} [-–—]{1,2}> \d|Message-ID: <|Transcribed by \S*otter\.ai)"
    r"|\AFrom: .*\n(?:Sent|Date): .*\d:\d\d",
    re.MULTILINE,
)
_EXAMINED = 32 * 1024
_WIDTH = 200


def looks_like_talk(head_text: str) -> bool:
    """Whether it is a chat in an unknown layout, which as paragraphs would lose its authors and times."""
    lines = [line[:_WIDTH].strip() for line in unfenced_lines(head_text[:_EXAMINED])]
    if _WRITTEN_BY_A_PROGRAM.search("\n".join(lines)):
        return True
    timed = [line for line in lines if ":" in line]
    headings = _names(_NAME_THEN_TIME, timed)
    # A timetable has such headings too, but few of them come back.
    take_turns = len(headings) > 1 and headings.total() * 2 >= len(headings) * 3
    return take_turns or _names(_TIME_THEN_NAME, timed).total() > 1


def _names(pattern: re.Pattern[str], lines: list[str]) -> Counter[str]:
    labels = (match["name"].strip() for match in map(pattern.match, lines) if match)
    return Counter(label for label in labels if looks_like_name(label) and not label.isupper())


_PROSE_ENDINGS = ("", ".txt", ".text", ".md", ".markdown")
_ENDING = re.compile(r"\.[a-z][a-z\d]{0,9}")
_PROJECT_FILE = re.compile(
    r"(?:readme|changelog|contributing|license|skill)(?:\.[a-z_-]+)*|(?-i:AGENTS|CLAUDE|GEMINI)\.md"
    r"|.*\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|swift|rb|php|cs|cc?|cpp|hp*|sh|ps1|sql|lua|ya?ml|toml|ini|cfg|conf"
    r"|env|properties|html?|xml|css|csv|tsv|j2|jinja2?|tm?pl|prompt|mdc|rst|tex|diff|patch)",
    re.IGNORECASE,
)
_JSON = re.compile(r'\s*+(?:\[\s*+){0,9}(?:\{\s*+["}]|"(?:[^"\n\\]|\\.)*+"\s*+,|[\d.-]++\s*+,|[\[{]\s*+\]?\s*+$)')
_CONTAINERS = (
    b"%PDF-",
    b"PK\x03\x04",
    b"{\\rtf",
    OLD_OFFICE_MARK,
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"GIF8",
    b"\x1f\x8b",
)
_OPENS_AS_CODE = re.compile(r'\s*+(?:<\?|<!doctype|<(?:html|head|body|svg)\b|#!|"""|/\*|//)', re.IGNORECASE)
_DECLARATION = re.compile(
    r"(?:from [\w.]+ import \S+|import [\w.]+$|def \w+\(|class \w+[(:]|#(?:include|define|ifndef) )"
)
_CODE = re.compile(
    r"\s*+(?:"
    r"(?:def|class|func|fn|function|if|elif|for|while|with) .*[(\[=_].*[:{]$|(?:else|try|except.*):$"
    r"|import [\w.{\"'*]+(?:$|[,;]| as | from )|from [\w.]+ import |#include|package [\w.]+;?$|return\b(?!.*\.$)"
    r"|(?:const|let|var|export) \w+ ?=|[\w.$\[\]-]+ ?(?:[+:<>=~]?=|<-) ?\S|[\w.]+\(.*\)$|//|/\*|</?[\w:-]+[ >/].*>$"
    r"|</?[\w:-]+>|[)\]}]+[,;]?$|.*(?:[)\w\"']\s?\{|[)\]\"'=\d];)$|\[[\w.-]+\]$|[a-z_][\w.-]*:(?: \S+)?$"
    r"|[A-Za-z\d+/=]{60,}$|(?:SELECT|INSERT|UPDATE|CREATE|FROM|WHERE|RUN|COPY|CMD|WORKDIR) |\$ \w"
    r"|[\"'][^\"']*[\"'](?::|,$)"
    r")"
)
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_CLOCK = r"\d{1,2}:\d\d"
_STAMPED = re.compile(
    rf"[\s\u200e\u200f\[(<*]{{0,9}}(?:[a-z]{{3,9}},? )?(?:{DATE}|{_CLOCK}|\d{{10}}|{_MONTH} +\d\d?\b.{{0,12}}{_CLOCK}"
    rf"|\d\d? {_MONTH}.{{0,12}}{_CLOCK})"
    rf"|[^.!?]{{0,50}}[\[(].{{0,24}}{_CLOCK}.{{0,14}}[\])]"
    r"|.{0,30}(?-i:\b(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b)|\s+(?:at \S+ ?\(|File \")",
    re.IGNORECASE,
)
_QUOTED_CELL = re.compile(r'"[^"]*"')
_SAMPLE_LINES = 400
_SAMPLE_WIDTH = 300


def is_prose(file: File) -> bool:
    """Whether a file that no source recognised is ordinary writing, which is worth keeping as paragraphs."""
    if file.suffix not in _PROSE_ENDINGS and _ENDING.fullmatch(file.suffix):
        return False
    if is_binary(file) or is_json(file) or _OPENS_AS_CODE.match(file.head_text):
        return False
    lines = [line[:_SAMPLE_WIDTH].rstrip() for line in unfenced_lines(file.head_text)[:_SAMPLE_LINES]]
    visible = "".join("".join(lines).split())
    if sum(map(str.isalpha, visible)) * 5 <= len(visible) * 2:
        return False
    return not (looks_like_talk(file.head_text) or _is_stamped(lines) or _is_code(lines) or _is_table(lines))


def is_binary(file: File) -> bool:
    head = file.head_text
    return not head or file.head.startswith(_CONTAINERS) or head.count("\0") * 100 > len(head)


def is_json(file: File) -> bool:
    """Whether it is meant as JSON, whole or broken."""
    opens = file.head_text.lstrip().startswith(("{", "["))
    return opens and (file.suffix in (".json", ".jsonl", ".ndjson") or bool(_JSON.match(file.head_text)))


def is_named_as_project_file(file: File) -> bool:
    """Whether it is named as code, settings or their documentation, which only quote dialogues."""
    return bool(_PROJECT_FILE.fullmatch(file.name))


def is_code_or_manual(file: File) -> bool:
    """A project's file, in a format that no export has."""
    return is_named_as_project_file(file) and file.suffix not in (".html", ".csv", ".tsv")


def _is_stamped(lines: list[str]) -> bool:
    """Whether many lines open with a date or a clock, as in logs and chat exports."""
    stamped = sum(bool(_STAMPED.match(line)) for line in lines)
    return stamped * 2 > len(lines) or (stamped >= 2 and stamped * 5 >= len(lines))


def _is_code(lines: list[str]) -> bool:
    # Comments and headings look alike, so neither counts.
    telling = [line for line in lines if not line.lstrip().startswith("# ")]
    declarations = sum(bool(_DECLARATION.match(line)) for line in telling)
    return declarations >= 3 or sum(bool(_CODE.match(line)) for line in telling) * 3 > len(telling)


def _is_table(lines: list[str]) -> bool:
    """Most lines have the same number of cells, and do not end as sentences do."""
    rows = [_QUOTED_CELL.sub("x", line).strip() for line in lines]
    for separator in "\t;,|":
        cells = Counter(row.count(separator) for row in rows if separator in row)
        fitting = max(cells.values(), default=0)
        if fitting >= 2 and fitting * 4 >= len(rows) * 3:
            spaced = separator in ";," and all(f"{separator} " in row for row in rows if separator in row)
            if not spaced or (fitting >= 3 and not any(row.endswith((".", "?", "!", ",")) for row in rows)):
                return True
    return False
