"""Pasted dialogues: turns that open with a label such as `User:`, or with `> ` before the person's lines."""

import io
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from quoth.core.turns import Kind, Role, Turn
from quoth.sources.files import File
from quoth.sources.tools.calls import without_injected
from quoth.sources.tools.text import MessageLines, numbered_lines

# A block may open right after a speaker's label.
_FENCE = re.compile(r"(?:\s*+|[\w* ]{1,24}:\**+\s*+)(`{3,}+|~{3,}+)\s*+([^`]*)")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]{0,20}m")
_MOST_FENCED_LINES = 50_000
_MOST_TITLE_LINES = 6
_INTRODUCES_EXAMPLE = re.compile(r"\b(?:examples?|usage|template|format)\b|\"\"\"|'''|[={(`]$", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\A\s*+---\n(?:[\w -].*\n){1,60}?---\n")


class DialogueLine(NamedTuple):
    """A line, and whether it is in a code block, where a speaker's marker is only text."""

    text: str
    fenced: bool


def lines_of(file: File) -> Iterator[DialogueLine]:
    return _marked(line for _, line in numbered_lines(file))


def unfenced_lines(head_text: str) -> list[str]:
    """The lines with words on them, outside code blocks and front matter."""
    lines = (line.rstrip("\n") for line in io.StringIO(_FRONT_MATTER.sub("", head_text)))
    return [line.text for line in _marked(lines) if not line.fenced and line.text.strip()]


def is_title(lines: list[str]) -> bool:
    """Whether the lines above a first turn are no more than a title and a few facts."""
    if len(lines) > _MOST_TITLE_LINES or sum(line.startswith("#") for line in lines) > 2:
        return False
    return not any(_INTRODUCES_EXAMPLE.search(line) for line in lines if "://" not in line)


def turn_of(lines: list[str], role: Role | None) -> Iterator[Turn]:
    """The turn that the lines make, if they hold words. Without a role, they are what stands above the first turn."""
    kind: Kind = "message" if role else "system"
    if text := without_injected("\n".join(lines), role).strip():
        yield Turn(text, role or "user", kind)


def _marked(lines: Iterable[str]) -> Iterator[DialogueLine]:
    """A block counts only once it closes: an answer that was cut off in one must not swallow the turns after it."""
    held: list[str] = []
    opening, nests = "", False
    for raw in lines:
        # Text that was captured from a terminal has colour codes before its markers.
        line = _COLOUR_CODE.sub("", raw)
        match = _FENCE.fullmatch(line) if "```" in line or "~~~" in line else None
        fence, language = (match[1], match[2].strip()) if match else ("", "")
        if opening and fence.startswith(opening) and not language and line.lstrip().startswith(fence):
            yield from (DialogueLine(each, True) for each in (*held, line))
            held, opening = [], ""
        elif opening and (fence != opening or nests) and len(held) < _MOST_FENCED_LINES:
            held.append(line)
        else:
            yield from (DialogueLine(each, False) for each in (*held, line))
            held, opening, nests = [], fence, language in ("markdown", "md")
    yield from (DialogueLine(each, False) for each in held)


# A closed list, since `Note:` and `Error:` open lines too.
_NAME = r"(?:(?P<user>user|human|you|(?P<me>me))|(?P<bot>bot)|assistant|ai|claude|chatgpt|gemini|copilot)(?:\ssaid)?"
_COLON = r"\s?[:：]"
_LABELS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:#{{1,6}}\s)?(?P<bold>\*\*|__)?{_NAME}(?(bold)(?:{_COLON}(?P=bold)|(?P=bold){_COLON})|{_COLON}(?!:|//))",
        rf"#{{1,6}}\s(?:\*\*)?{_NAME}(?:\*\*)?\s*$",
        rf"\*\*{_NAME}\*\*\s*$",
    )
)
_TOP = 8000


class _Label(NamedTuple):
    role: Role
    lower_case: bool
    words: str
    # `Me:` and `Bot:` also stand in what people quote.
    weak: bool


def is_labelled(file: File) -> bool:
    """Both sides speak, from the top of the file: further down, labels are more likely a document's example."""
    if not any(_labels(unfenced_lines(file.head_text[:_TOP]))):
        return False
    lines = unfenced_lines(file.head_text)
    labels = [(number, label) for number, label in enumerate(_labels(lines)) if label]
    if not labels or not is_title(lines[: labels[0][0]]):
        return False
    if labels[0][1].lower_case and all(label.words and " " not in label.words.strip() for _, label in labels):
        return False  # Settings, such as `user: root`.
    first_turn_fills_head = labels[0][0] == 0 and len(labels) == 1 and file.size > len(file.head)
    return len({label.role for _, label in labels}) == 2 or first_turn_fills_head


def has_labelled_turns(head_text: str) -> bool:
    """Enough for a file that the person named: it opens with a label, or the sides take turns twice."""
    labels = _labels(unfenced_lines(head_text))
    return any(labels[:1]) or len(list(groupby(label.role for label in labels if label))) >= 4


def read_labelled(lines: Iterable[DialogueLine], head_text: str) -> Iterator[Turn]:
    """Read turns that open with a label."""
    labels = list(filter(None, _labels(unfenced_lines(head_text))))
    # Where both sides' labels have capitals, `user: root` is a line of someone's words.
    needs_capital = len({label.role for label in labels if not label.lower_case}) == 2
    weak_sides = {label.role for label in labels if label.weak}
    role: Role | None = None
    words = MessageLines()
    for line in lines:
        label = None if line.fenced else _label(line.text)
        if label and not (needs_capital and label.lower_case) and (not label.weak or label.role in weak_sides):
            yield from turn_of(words, role)
            role, words = label.role, MessageLines([label.words])
        else:
            words.append(line.text)
    yield from turn_of(words, role)


def _labels(lines: list[str]) -> list[_Label | None]:
    """Each line's label. A weak one counts only if its side has no other, and the other side has a firm one."""
    labels = list(map(_label, lines))
    firm = {label.role for label in labels if label and not label.weak}
    return [None if label and label.weak and (label.role in firm or not firm) else label for label in labels]


def _label(line: str) -> _Label | None:
    for pattern in _LABELS:
        if match := pattern.match(line):
            role: Role = "user" if match["user"] else "assistant"
            return _Label(role, match[0].islower(), line[match.end() :], bool(match["me"] or match["bot"]))
    return None


_PROMPT = re.compile(r">(?:[ \u00a0]|$)")
# Callouts, mail and sayings with their source use the same marker.
_NOT_A_CHAT = re.compile(r"> ?\[!|> ?>|(?:> )?(?:On .{0,200} wrote:|(?:From|Subject): .*)$|> (?:—|–|--) ?[A-Z]")
_NOTE = re.compile(r"> (?:\[!|\W{0,3}\*\*(?:Note|Tip|Warning|Important|Caution)\b)")
_SOURCE = re.compile(r"> (?:—|–) ?[*_]?[A-Z]")
# An answer that ends so asks for the person's words, or was about to act when they came.
_ASKS_FOR = re.compile(
    r"\b(?:paste|(?:tell|send|show|give) me|let me|I'll|share|provide|choose|pick|enter|your (?:answer|turn))\b", re.I
)
_SIGN_OFF = re.compile(r"(?:(?:best|kind) regards|regards|best|cheers|sincerely|thanks),\s*$|-- $", re.IGNORECASE)
_COMMAND = re.compile(
    r"(?:sudo|cd|ls|dir|cat|echo|git|npm|npx|yarn|pip|python\d?|node|cargo|docker|curl|tsc|pwd)\b(?!.*\?$)"
    r"|make(?: \S+)?$|\S+@\d|\S+(?: \S+)? --?[a-z]|[\w.$]+ ?(?:<-|=|\()|Task :|[\d\W]+$"
)
# What people say to an assistant: a question, a request, or something about themselves.
_ADDRESSES = re.compile(
    r"[?？؟]|^[a-z]\S*(?: \S+){3}|\b(?:I|[Mm]y|me|[Ww]e|[Oo]ur|[Pp]lease|[Tt]hanks?|OK)\b"
    r"|^(?i:Wh(?:at|y|o|en|ere|ich)|How|Can|Could|Hi|Hello|Ok|Yes|No|Now|Let's|Add|Build|Change|Check|Compare|Create"
    r"|Describe|Draft|Explain|Find|Fix|Give|Help|List|Make|Name|Plan|Remember|Remove|Show|Suggest|Summari[sz]e"
    r"|Translate|Update|Use|Write)\b"
)


def is_quoted(head_text: str) -> bool:
    """Whether the quoted lines read as someone's prompts, which takes more under a title."""
    if not head_text.startswith(">") and "\n>" not in head_text:
        return False
    runs = [(quoted, list(run)) for quoted, run in groupby(unfenced_lines(head_text), key=_is_prompt)]
    title = runs.pop(0)[1] if runs and not runs[0][0] else []
    if not is_title(title) or any(map(_NOT_A_CHAT.match, title)):
        return False
    prompts = [run for quoted, run in runs if quoted]
    if len(runs) < (4 if title else 3) or any(map(_SIGN_OFF.match, runs[-1][1][-3:])):
        return False
    texts = [" ".join(line[2:] for line in prompt).strip() for prompt in prompts]
    # An answer may hold a real quotation, so a long chat outweighs a few of these signs.
    signs = sum(any(map(_NOT_A_CHAT.match, run)) for _, run in runs)
    addressed = sum(bool(_ADDRESSES.search(text)) for text in texts if not _is_command_or_saying(text))
    return signs * 5 < len(prompts) and addressed * 3 >= len(prompts) * (2 if title else 1)


def is_one_exchange(head_text: str) -> bool:
    """Enough for a file that the person named: one quoted question at the top, and its answer."""
    runs = [list(run) for _, run in groupby(unfenced_lines(head_text), key=_is_prompt)]
    return len(runs) == 2 and _is_prompt(runs[0][0]) and runs[0][-1].rstrip().endswith(("?", "？"))


def read_quoted(lines: Iterable[DialogueLine]) -> Iterator[Turn]:
    """Read turns in which the person's lines open with `> `, and the rest is the assistant's."""
    answering: Role | None = None
    answer = MessageLines()
    for quoted, run in groupby(lines, key=lambda line: not line.fenced and _is_prompt(line.text)):
        texts = (line.text for line in run)
        if quoted:
            block = MessageLines(texts)
            if not (answering and _is_quotation(block, answer)):
                yield from turn_of(answer, answering)
                yield from turn_of([line[2:] for line in block], "user")
                answering, answer = "assistant", MessageLines()
                continue
            texts = (line for line in block)
        for text in texts:
            answer.append(text)
    yield from turn_of(answer, answering)


def _is_quotation(block: list[str], answer: list[str]) -> bool:
    """Whether quoted lines go on with the answer above them: it leads up to them, or they are set as a note."""
    above = next((line.rstrip("*_ ") for line in reversed(answer) if line.strip()), "")
    is_introduced = above.endswith((":", "：")) and not _ASKS_FOR.search(above)
    return bool(above) and (is_introduced or bool(_NOTE.match(block[0]) or _SOURCE.match(block[-1])))


def _is_prompt(line: str) -> bool:
    return bool(_PROMPT.match(line))


def _is_command_or_saying(text: str) -> bool:
    return text.startswith(('"', "“", "„", "«", "**")) or bool(_COMMAND.match(text[:200]))
