"""One line that says what a plan, a prompt or a commit is about. Its words are the text's own, in their order."""

import re
from collections.abc import Iterator

from quoth.text.prompts import content_words, topic_words
from quoth.text.sentences import split_sentences
from quoth.text.stopwords import ENGLISH

LONGEST = 72
# So much of a text's start is read.
READ_LENGTH = 2000
_SENTENCES_READ = 8
_INTRODUCTION = 42
# In letters of content words: "fix lint" has enough, and "commit this" has not.
_SHORTEST_CHORE = 7

# The words with which hosts hand over a plan that was accepted.
_HANDOVER = re.compile(r"(?i)\s*(?:please )?implement (?:the following|this|the) plan\b")
_PLACEHOLDER = re.compile(
    r"(?i)\W*+(?:yes|no|ok(?:ay)?|hi|hello|continue|untitled"
    r"|(?:new|untitled) (?:agent|chat|composer|conversation|session))\W*+"
)
_HEADING = re.compile(r"^#{1,3} +(\S.*)", re.MULTILINE)
_PLAN_LABEL = re.compile(r"(?i)^(?:implementation )?plan *[:–—-] *")
_SECTION = re.compile(
    r"(?i)(?:(?:\d\W*)?(?:context|overview|goals?|background|approach|objectives?|analysis|findings|results?|proposed"
    r"|solution|verification|root cause|current state|key|details|final|complete|report)\b\W*)+"
)
_MARKS = re.compile(r"^(?:[\s#*•❯›-]|\d{1,2}[.)] )+")
_LEAD_IN = re.compile(
    r"(?i)^(?:(?:ok(?:ay)?|yes|yeah|sure|great|thanks|hi|hey|hello|so|now|right now|also|and|but|then|please|just|q"
    r"|(?:can|could|would|will) (?:you|we)|let['’]?s|help me|i(?: think| noticed| need to| want to| want you to)"
    r"|i(?:['’]d| would) like (?:you |us )?to|we (?:need to|should)|(?:have|take) a look at"
    r"|(?:tell|let) me(?: know| again)?|i['’]ll|i will)(?:[,:!.]* +(?:- )?))+"
)
_CLAUSE_END = re.compile(r"[,:;] | - | and ")
_LONG_PATH = re.compile(r"(?<![^\s(`'\"])(?:https?:/|~)?/?(?:[\w.@~-]++/){2,}(?=[\w.@-]++/[\w.@-])")


def is_placeholder(title: str) -> bool:
    """Whether a host's title says nothing, as "New chat" does."""
    return bool(_PLACEHOLDER.fullmatch(title) or _HANDOVER.match(title))


def hands_over_plan(prompt: str) -> bool:
    return bool(_HANDOVER.match(prompt))


def of_plan(plan: str) -> str | None:
    """A plan's first heading, unless that only names a section. Then it is the first sentence that has a subject."""
    found = _HEADING.search(plan, 0, READ_LENGTH)
    heading = _PLAN_LABEL.sub("", found[1].strip(" #*\r")) if found else ""
    if topic_words(_SECTION.sub("", heading)) or len(content_words(heading)) > 2:
        return shortened(heading)
    return of_prompt(_HEADING.sub("", plan[:READ_LENGTH]))


def of_prompt(prompt: str) -> str | None:
    """The first sentence that names a subject, or None if the prompt would fit any conversation."""
    slight, lines = None, _lines(prompt)
    for line in lines:
        topics = len(topic_words(line))
        if topics > 2 or (topics == 2 and len(line.split()) > 2):
            # A short sentence often only introduces the next.
            following = next(lines, "") if len(line) <= _INTRODUCTION else ""
            return shortened(f"{line} · {following}") if topic_words(following) else line
        # One word of its own is enough in a whole request, such as "fix the login test".
        slight = slight or (line if topics and len(content_words(line)) > 2 else None)
    return slight


def of_follow_up(prompt: str) -> str | None:
    """The same for a prompt that is not the first. It leans on what came before, so it must say more."""
    line = of_prompt(prompt)
    return line if line and len(topic_words(line)) > 3 else None


def of_chore(prompt: str) -> str | None:
    """The first sentence that at least says what kind of work is wanted, such as "fix the tests"."""
    says_something = (line for line in _lines(prompt) if sum(map(len, content_words(line))) >= _SHORTEST_CHORE)
    # A word on its own may be a password, unless it is a command or a path.
    return next((line for line in says_something if " " in line or line.startswith(("/", "…/"))), None)


def of_commit(subject: str) -> str | None:
    """A commit's subject, unless it is one like "fix lint"."""
    return shortened(subject) if topic_words(subject) else None


def shortened(text: str, most: int = LONGEST) -> str:
    """The text on one line, cut between words if it is too long."""
    line = " ".join(text.split())
    if len(line) <= most:
        return line
    space = line.rfind(" ", 2 * most // 3, most)
    words = line[: space if space > 0 else most - 1].split(" ")
    while len(words) > 1 and words[-1] in ENGLISH:
        words.pop()
    return " ".join(words).rstrip(" ,;:-(·") + "…"


def _lines(prompt: str) -> Iterator[str]:
    """The first sentences outside code and quotations, each as it would stand in a title."""
    prose = "\n".join(prompt[:READ_LENGTH].split("```")[::2])
    own = "\n".join(line for line in prose.splitlines() if not line.startswith(">") and not _HANDOVER.match(line))
    for sentence in split_sentences(own)[:_SENTENCES_READ]:
        line = _LEAD_IN.sub("", _LONG_PATH.sub("…/", _MARKS.sub("", sentence)))
        # Where not all of it fits, the clauses that lead up to the subject make room.
        while len(line) > LONGEST and (end := _CLAUSE_END.search(line)) and not topic_words(line[: end.start()]):
            line = _LEAD_IN.sub("", line[end.end() :].lstrip())
        yield shortened(line.rstrip(" .:,!*"))
