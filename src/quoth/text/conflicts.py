"""Whether two preferences ask for opposite things, told from their English words. It says nothing when unsure."""

import re
from functools import lru_cache
from typing import NamedTuple

from quoth.text.prompts import content_words, stems

# Choices of which one is taken, so that asking for two is a conflict though neither denies the other.
_RIVALS = [
    [stems(set(choice.split("/"))) for choice in choices.split()]
    for choices in (
        "tabs spaces",
        "npm pnpm yarn bun",
        "pip uv poetry pipenv conda",
        "pytest unittest",
        "jest vitest mocha",
        "maven gradle",
        "docker podman",
        "vim/neovim emacs vscode",
        "camelcase snake_case kebab-case",
        "short/brief/concise/terse long/detailed/verbose/thorough",
        "formal casual/informal",
        "dark light",
        "single double",
        "british american",
        "metric imperial",
        "celsius fahrenheit",
        "mornings afternoons evenings",
        "window aisle",
    )
]
_CHOICES = {
    stem: (kind, at) for kind, choices in enumerate(_RIVALS) for at, choice in enumerate(choices) for stem in choice
}
# These mark a sentence as a preference, and are no part of its subject.
_WORDING = stems(
    set(
        """
        always never use using run prefer preferably favour favourite favorite like love hate dislike stand want avoid
        stop keep stick remember forget forward future going told telling repo repository project codebase rule
        wherever whenever possible everywhere default anymore sure make instead rather dont don
        """.split()  # noqa: SIM905
    )
)
_DENIAL = (
    r"\b(?:(?:do ?n'?t|do not)(?! forget)|not|never|no(?![,.!])|avoid|stop|without|instead of|rather than|hate|dislike"
    r"|can't stand|shouldn't|mustn't|over)\b"
)
_TURN = r"[;.!](?:\s|$)|\s[-—–]\s|\bbut\b|(?:,|\band) (?=(?:use|run|always|prefer|just|please|keep|write|i|we|it)\b)"
_PIECE = re.compile(rf"({_DENIAL})|({_TURN})")
# What follows says when or why, and neither asks nor forbids.
_CONDITION = re.compile(r"(?:\b(?:before|after|when|if|unless|because|since|so that)\b|, (?:it|they|too)\b)[^,;.]*")
_PLACE = re.compile(
    r"\b(?:in|for|(?<!now )(?<!here )on) (?:the |my |our )?+(?!(?:this|all|every\w*|any\w*|future|general|good)\b)(\w+)"
)
_FAVOURITE = re.compile(r"\b(?:favou?rite|preferred) ((?:\w+ ){1,3})(?:is|are)\b")


class Stance(NamedTuple):
    """The stems of what a preference asks for, and of what it forbids."""

    wanted: frozenset[str]
    unwanted: frozenset[str]

    @property
    def subject(self) -> frozenset[str]:
        return self.wanted | self.unwanted

    @property
    def topics(self) -> frozenset[object]:
        """Two preferences that conflict, or say the same, have one of these in common."""
        return self.subject.union(_CHOICES[stem][0] for stem in self.subject if stem in _CHOICES)


@lru_cache(maxsize=4096)
def stance_of(text: str) -> Stance:
    """Divide a preference's words by whether a denial stands before them in their clause."""
    sides: tuple[set[str], set[str]] = set(), set()
    pieces = _PIECE.split(_CONDITION.sub(" ", text.lower().replace("’", "'")))
    for denial, words in zip([None, *pieces[1::3]], pieces[::3], strict=True):
        sides[bool(denial)].update(stems(content_words(words)) - _WORDING)
    # In "mock the network, don't mock the database" the mocking itself is not forbidden.
    return Stance(frozenset(sides[0]), frozenset(sides[1] - sides[0]))


def are_rivals(one: str, other: str) -> bool:
    """Whether two words name different choices of one kind, as `pnpm` and `npm` do."""
    ours, theirs = (_CHOICES.get(min(stems({each.lower()}))) for each in (one, other))
    return bool(ours and theirs and ours[0] == theirs[0] and ours != theirs)


def conflict(one: str, other: str) -> bool:
    """Whether one forbids what the other asks for, or they choose differently for the same purpose."""
    ours, theirs = stance_of(one), stance_of(other)
    # "Tabs in Go" and "spaces in Python" can both be had.
    places = [_places(one), _places(other)]
    if all(places) and places[0].isdisjoint(places[1]):
        return False
    if _forbids(ours, theirs) or _forbids(theirs, ours) or _choose_differently(ours.wanted, theirs.wanted):
        return True
    kinds = [found[1] for each in (one, other) if (found := _FAVOURITE.search(each.lower()))]
    return len(kinds) == 2 and kinds[0] == kinds[1] and not _is_most_of(ours.wanted, theirs.wanted)


def is_exception(order: str, rule: str) -> bool:
    """Whether an order is for one place, as "in the docs folder", and the rule for all."""
    return bool(_places(order)) and not _places(rule)


def _places(text: str) -> set[str]:
    return set(_PLACE.findall(text.lower()))


def _forbids(one: Stance, other: Stance) -> bool:
    return _is_most_of(one.unwanted, other.wanted) or bool(one.wanted and one.unwanted and one.unwanted <= other.wanted)


def _is_most_of(one: frozenset[str], other: frozenset[str]) -> bool:
    small, large = sorted((one, other), key=len)
    return bool(small) and small <= large and 2 * len(small) >= len(large)


def _choose_differently(one: frozenset[str], other: frozenset[str]) -> bool:
    ours, theirs = ({_CHOICES[stem] for stem in each if stem in _CHOICES} for each in (one, other))
    if ours & theirs or not {kind for kind, _ in ours} & {kind for kind, _ in theirs}:
        return False
    # Short answers go with long names.
    purposes = [each - _CHOICES.keys() for each in (one, other)]
    return bool(purposes[0] & purposes[1]) or len(purposes[0] | purposes[1]) < 2
