"""Keywords and rooms, from counting words. No model is involved."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import islice

# Raised when keywords are chosen or masked otherwise, so that the stored ones are derived again.
_VERSION = 2
GENERAL = "general"
DEFAULT_ROOMS: Mapping[str, tuple[str, ...]] = {
    room: tuple(words.split())
    for room, words in {
        "code": "api bug build code commit compile database debug deploy error exception function git javascript"
        " migration python query refactor repository script server sql test typescript",
        "work": "agenda boss client colleague contract customer deadline hiring interview launch manager meeting"
        " milestone office presentation roadmap sprint stakeholder",
        "money": "bank bill budget cost expense insurance invest invoice loan money mortgage payment pension price"
        " refund rent salary saving tax",
        "travel": "airport booking ferry flight holiday hotel itinerary luggage passport ticket tour train travel trip"
        " vacation visa",
        "health": "dentist diet doctor exercise gym health hospital injury medication medicine pain sleep symptom"
        " therapy workout yoga",
        "home": "baby birthday cook dad dinner family furniture garden groceries house kid kitchen mom mum recipe"
        " soup wedding",
        "learning": "book class course essay exam homework lecture lesson research school student study teacher"
        " thesis tutorial university",
    }.items()
}

_MOST_KEYWORDS = 8
_TEXT_LENGTH = 600
_ROOM_MENTIONS = 2
_CJK = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[^\\W\\d_{_CJK}]{{2,30}}")
_CJK_RUN = re.compile(f"[{_CJK}]{{2,}}")
_LINK = re.compile(r"https?://\S+")
# Small talk and all-purpose words, which a search keeps but which name no topic.
_FILLER_WORDS = """
    able actually add already always another anyone anything around ask away awesome back best better bit bye
    come coming cool course day days definitely different done else enough even ever every everyone everything
    feel few find fine first get gets getting give glad goes going gonna good got great haha hear hello help hey
    hope idea ideas keep kind know last later least less let lets like little lol long look looking looks lot
    lots love made make makes making maybe mean morning need needs never new next nice non not nothing now off
    often okay once one only out own perfect please pretty probably put quite really recently right said same say
    see seems should show since someone something soon sorry sounds start started still stuff super sure take
    tell thank thanks thing things think thinking though thought three time today tomorrow tonight totally tried
    try trying two use used using want wanted way week well went without won work works wow yeah yep yes
    yesterday yet yours
"""
_FILLER = frozenset(_FILLER_WORDS.split())


def _mentions(texts: Iterable[str]) -> Counter[str]:
    """In how many texts each word stands, so that a pasted log counts once."""
    counts: Counter[str] = Counter()
    for text in texts:
        start = _LINK.sub(" ", text[:_TEXT_LENGTH]).lower()
        words = _WORD.findall(start)
        if not start.isascii():
            words += [run[i : i + 2] for run in _CJK_RUN.findall(start) for i in range(len(run) - 1)]
        counts.update(dict.fromkeys(words, 1))
    return counts


def keywords(texts: Iterable[str], names: Iterable[str] = ()) -> list[str]:
    """The words that these texts keep coming back to, without the names of those who speak."""
    return _best(_mentions(texts), names)


def _best(mentions: Counter[str], names: Iterable[str]) -> list[str]:
    from quoth.recall.text.languages import is_stop_word, language_of

    people = {word for name in names for word in _WORD.findall(name.lower())}
    ranked = sorted(mentions, key=lambda word: (-mentions[word], -min(len(word), 7)))
    language = language_of(ranked[:60])

    def is_topical(word: str) -> bool:
        if word in _FILLER or word in people or is_stop_word(word, language):
            return False
        return len(word) > 2 or (word[0] >= "\u3040" and not any(is_stop_word(each, None) for each in word))

    return list(islice(filter(is_topical, ranked), _MOST_KEYWORDS))


class Rooms:
    """Keyword rules. A session goes to the room whose keywords it mentions most, else to the general one."""

    def __init__(self, rules: Mapping[str, tuple[str, ...]] | None) -> None:
        chosen = DEFAULT_ROOMS if rules is None else rules
        self._rules = {room: [word.lower() for word in words] for room, words in chosen.items()}
        self.names = list(dict.fromkeys([*self._rules, GENERAL]))
        self.digest = hashlib.sha256(ascii((_VERSION, self._rules)).encode()).hexdigest()[:8]

    def describe(self, texts: list[str], names: Iterable[str]) -> tuple[str, list[str]]:
        """The room and the keywords of a session."""
        mentions = _mentions(texts)
        scores = {room: sum(_count(word, mentions, texts) for word in words) for room, words in self._rules.items()}
        room = max(scores, key=scores.__getitem__, default=GENERAL)
        # In a long session one stray word decides nothing.
        enough = _ROOM_MENTIONS if len(texts) > 10 else 1
        return room if scores.get(room, 0) >= enough else GENERAL, _best(mentions, names)


def _count(keyword: str, mentions: Counter[str], texts: list[str]) -> int:
    if _WORD.fullmatch(keyword):
        return sum(mentions.get(keyword + ending, 0) for ending in ("", "s", "ed", "ing"))
    return sum(keyword in text[:_TEXT_LENGTH].lower() for text in texts)
