"""Turns in which the person's lines open with `> ` and the rest is the assistant's."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from quoth.model.stream import Role, Turn
from quoth.sources.plain.lines import Line, is_title, turn_of, unfenced_lines
from quoth.sources.tools.body import Body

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


def recognise(head_text: str) -> bool:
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


def read(lines: Iterable[Line]) -> Iterator[Turn]:
    answering: Role | None = None
    answer = Body()
    for quoted, run in groupby(lines, key=lambda line: not line.fenced and _is_prompt(line.text)):
        texts = (line.text for line in run)
        if quoted:
            block = Body(texts)
            if not (answering and _is_quotation(block, answer)):
                yield from turn_of(answer, answering)
                yield from turn_of([line[2:] for line in block], "user")
                answering, answer = "assistant", Body()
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
