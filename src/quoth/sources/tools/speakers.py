"""Telling `Ana Ruiz: words` from `Note: words` where nothing lists the speakers."""

import re

_PARTICLES = "al bin da de del della den der di do dos du el la le ten ter van von y"
_NOT_SPEAKERS = (
    "action actions agreed announcements answer aob approved background budget carried caution chapter conclusion "
    "context deadline decided decision decisions description details discussion due error example fixme fyi goal "
    "http https important info issue item items link links moved motion nb next note notes outcome overview owner "
    "problem proposal proposed ps purpose question re reason recording reminder report resolution resolved result "
    "risk risks seconded see solution source status step steps subject summary task tasks tip title todo topic "
    "topics update updates url vote warning"
)
_LOWER_CASE_PARTS = frozenset(_PARTICLES.split())
_TOPIC_WORDS = frozenset(_NOT_SPEAKERS.split())
_ASIDE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_NAME_WORD = re.compile(r"[^\s!?\"“”:;=<>{}()\[\]*`#$%/\\]+")


def without_asides(label: str) -> str:
    """`Ana Ruiz (chair)` as `Ana Ruiz`."""
    return " ".join(_ASIDE.sub(" ", label).split())


def is_topic(label: str) -> bool:
    words = label.lower().split()
    return not words or words[0] in _TOPIC_WORDS or words[-1] in _TOPIC_WORDS


def looks_like_name(label: str) -> bool:
    """A few capitalised words, or words of a script without capitals."""
    name = without_asides(label)
    words = [word for word in name.split() if word not in _LOWER_CASE_PARTS and word not in ("-", "–", "|")]
    if not 1 <= len(words) <= 4 or len(name) > 48 or not words[0][0].isalpha() or is_topic(name):
        return False
    return all(_NAME_WORD.fullmatch(word) and not word[0].islower() for word in words)
