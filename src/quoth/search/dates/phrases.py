"""Find one language's date phrases in a text, and refuse those that only look like dates."""

from collections.abc import Iterator
from sys import maxsize
from typing import NamedTuple

from quoth.search.dates.language import DateTokens, Language, PhraseNode, is_unspaced, pattern

_YEAR_FIRST = r"(\d{4})([-/.])(\d\d?)(?:\2(\d\d?)(?:t.*)?)?"
_YEAR_LAST = r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)"
_YEARS = range(1900, 2100)
_RANGES = {
    "day": range(1, 32),
    "day.late": range(13, 32),
    "until": range(1, 32),
    "month.number": range(1, 13),
    "count": range(1, 100),
}


def slots_of(token: str) -> list[str]:
    """The slots of a phrase that a token beginning with a digit can fill."""
    if token.isdecimal():
        if len(token) == 4:
            return ["year"] if int(token) in _YEARS else []
        if len(token) == 3:
            return ["count"]
        slots = [slot for slot, values in _RANGES.items() if len(token) < 3 and int(token) in values]
        return [*slots, "month.padded"] if len(token) == 2 and "month.number" in slots else slots
    if found := pattern(_YEAR_FIRST).fullmatch(token):
        year, mark, month, day = found.groups()
        if int(year) not in _YEARS:
            return []
        # 2011-12 may be a season, and 2024.1.2 a version.
        if not day:
            return ["date" if mark == "-" and int(month) != (int(year) + 1) % 100 else "date.doubtful"]
        return ["date.doubtful" if mark == "." and len(month + day) < 4 else "date"]
    if found := pattern(_YEAR_LAST).fullmatch(token):
        first, mark, second, year = found.groups()
        padded = len(first + second) == 4
        if len(year) == 4:
            return ["date"] if int(year) in _YEARS else []
        if padded or mark == "/":
            return ["date" if padded and mark == "/" else "date.doubtful"]
    return []


def fields_of(token: str, this_year: int, *, month_first: bool) -> dict[str, str]:
    """The year, month and day of a numeric date. With dots, the day always comes before the month."""
    if found := pattern(_YEAR_FIRST).fullmatch(token):
        year, _, month, day = found.groups()
        return {"year": year, "month": month} | ({"day": day} if day else {})
    day, mark, month, _, year = pattern("([-/.])").split(token)
    if month_first and mark != ".":
        day, month = month, day
    if len(year) == 2:
        horizon = this_year + 10
        year = str(horizon - (horizon - int(year)) % 100)
    return {"year": year, "month": month, "day": day}


_REACH = 8  # the most tokens that a phrase has before its first anchor
_KEYWORDS = 2  # so few words cannot show their language
_NUMBERS = {"day", "day.late", "until", "year", "weekday.numeral"}
_CODE_BEFORE = r"(?a)(?:[\w$€£#@=\\/]|\w[-.]|::)\Z"
_CODE_AFTER = r"(?a)[\w%(=@°]|[-/]\d|\.[a-z]|/\w"


class Term(NamedTuple):
    """One date, as the tokens from `first` up to `stop` give it."""

    rule: str
    fields: dict[str, str]
    first: int
    stop: int
    doubtful: bool


class DatePhrase(NamedTuple):
    """A term, a range of two, an offset and the date it counts from, or a term with a relation such as "since"."""

    at: tuple[int, int]
    term: Term
    last: Term | None
    relation: str
    language: Language


class PhraseScanner:
    """Reads from left to right, taking the longest phrase at each place. `trusting` skips the doubts."""

    def __init__(self, tokens: DateTokens, language: Language, *, trusting: bool) -> None:
        self._tokens = tokens
        self._language = language
        self._trusting = trusting
        self._slots: dict[int, list[tuple[str, str, int]]] = {}

    def phrases(self) -> Iterator[DatePhrase]:
        words, anchors, openers = self._tokens.words, self._language.anchors, self._language.openers
        position = 0
        for anchor in [at for at, word in enumerate(words) if word in anchors or (word[1:] and word[0].isdecimal())]:
            position = max(position, anchor - _REACH)
            while position <= anchor:
                word = words[position]
                term = self._term(position) if word in openers or word[:1].isdecimal() else None
                if term is None:
                    position += 1
                elif found := self._composed(term):
                    phrase, position = found
                    yield phrase
                else:
                    position = position + 1 if term.rule == "offset" else term.stop

    def _composed(self, term: Term) -> tuple[DatePhrase, int] | None:
        """The phrase that begins with a term, and the index after it."""
        if term.rule == "never":
            return None
        if term.rule != "offset":
            return self._range(term) or self._single(term)
        base = self._term(term.stop)
        if base and base.rule not in ("never", "offset") and not self._is_doubtful(base):
            return self._phrase(term.first, base.stop, term, base, "")
        plain = self._term(term.first, limit=term.stop - 1)
        return plain and self._composed(plain)

    def _slots_at(self, index: int) -> list[tuple[str, str, int]]:
        """Each slot that the tokens from here can fill, with its value and the index after it."""
        slots = self._slots.get(index)
        if slots is None:
            words, word = self._tokens.words, self._tokens.word(index)
            slots = self._slots[index] = [
                (slot, value, index + len(tokens))
                for tokens, slot, value in self._language.lexicon.get(word, ())
                if len(tokens) == 1 or words[index : index + len(tokens)] == tokens
            ]
            if word[:1].isdecimal():
                slots += [(slot, word, index + 1) for slot in slots_of(word)]
        return slots

    def _after(self, index: int, slot: str) -> tuple[int, str] | None:
        """The end and value of the longest word of a table that begins here."""
        found = [(stop, value) for name, value, stop in self._slots_at(index) if name == slot]
        return max(found) if found else None

    def _before(self, index: int, slot: str) -> tuple[int, str] | None:
        """The start and value of the longest word of a table that ends here."""
        for tokens, _, value in self._language.endings.get((self._tokens.word(index - 1), slot), ()):
            if self._tokens.words[max(index - len(tokens), 0) : index] == tokens:
                return index - len(tokens), value
        return None

    def _term(self, first: int, limit: int = maxsize) -> Term | None:
        best: Term | None = None
        paths: list[tuple[PhraseNode, int, tuple[tuple[str, str], ...]]] = [(self._language.phrases, first, ())]
        for node, index, filled in paths:
            for slot, value, stop in self._slots_at(index):
                following = node.following.get(slot)
                if following is None or stop > limit:
                    continue
                values = (*filled, (slot.partition(".")[0], value)) if value else filled
                paths.append((following, stop, values))
                if following.rule and (best is None or stop > best.stop) and not self._goes_on(slot, stop):
                    best = Term(following.rule, dict(values), first, stop, following.doubtful)
        return best

    def _goes_on(self, slot: str, stop: int) -> bool:
        """Whether a phrase would end in a word that belongs to the next: "in 2000 words", "since year 2020"."""
        if slot == "unit.single":
            return bool(self._after(stop, "year") or self._after(stop, "month"))
        return slot in _NUMBERS and self._after(stop, "measure") is not None

    def _range(self, term: Term) -> tuple[DatePhrase, int] | None:
        link = self._after(term.stop, "to") or self._after(term.stop, "and")
        last = self._term(link[0]) if link else None
        if last is None or last.rule in ("never", "offset"):
            return None
        between = self._before(term.first, "between")
        closer = self._after(last.stop, "closer")
        if not (between or closer or self._after(term.stop, "to")):
            return None
        opener = between or self._before(term.first, "from") or self._cue(term)
        if not (opener or closer) and (self._is_doubtful(last) or (term.doubtful and not last.doubtful)):
            return None
        return self._phrase(opener[0] if opener else term.first, closer[0] if closer else last.stop, term, last, "")

    def _single(self, term: Term) -> tuple[DatePhrase, int] | None:
        before = self._before(term.first, "relation")
        lead = before or self._cue(term)
        after = self._after(term.stop, "relation.after")
        if not self._trusting and not self._is_credible(term, led=bool(lead or after), by_relation=bool(before)):
            return None
        relation = after or before
        first, stop = lead[0] if lead else term.first, after[0] if after else term.stop
        return self._phrase(first, stop, term, None, relation[1] if relation else "")

    def _cue(self, term: Term) -> tuple[int, str] | None:
        """The preposition that fits the term: "on" for a day, "in" for anything longer."""
        fields = term.fields
        is_day = "day" in fields or "weekday" in fields or sum(map(fields.get("date", "").count, "-/.")) > 1
        return self._before(term.first, "cue.day" if is_day else "cue")

    def _places_of(self, term: Term, table: str) -> list[int]:
        return [index for index in range(term.first, term.stop) if self._after(index, table)]

    def _is_doubtful(self, term: Term) -> bool:
        """Whether the term could as well be a name, a verb or a plain number."""
        if self._trusting:
            return False
        if term.doubtful:
            return True
        if term.stop - term.first == 1:
            return bool(self._places_of(term, "name") or self._places_of(term, "verb"))
        if "year" in term.fields or "part" in term.fields:
            return False
        return any(self._tokens.written(index).islower() for index in self._places_of(term, "verb"))

    def _is_another_word(self, index: int) -> bool:
        """Whether a date word is more likely a surname or a word of another language: "Chris Hoy", "ich bin hier"."""
        tokens = self._tokens
        capital = index > 0 and tokens.written(index).istitle()
        if self._after(index, "surname"):
            doubted = capital
        elif self._after(index, "foreign"):
            doubted = capital or sum(word.isalnum() for word in tokens.words) > _KEYWORDS
        else:
            return False
        return doubted and self._language.evidence.isdisjoint(tokens.words)

    def _is_credible(self, term: Term, *, led: bool, by_relation: bool) -> bool:
        tokens = self._tokens
        alone = term.stop - term.first == 1
        if alone and self._is_another_word(term.first):
            return False
        if not self._is_doubtful(term):
            return True
        if not led or (tokens.word(term.stop) == "'" and tokens.word(term.stop + 1) == "s"):
            return False
        if not alone or not self._language.has("sequel"):
            return True
        # "After April left" and "the box it is in may vary" go on as no date would.
        verb = self._after(term.first, "verb") and not tokens.written(term.first).istitle()
        if verb or (by_relation and self._after(term.first, "name")):
            return not tokens.word(term.stop).isalnum() or self._after(term.stop, "sequel") is not None
        return True

    def _phrase(
        self, first: int, stop: int, term: Term, last: Term | None, relation: str
    ) -> tuple[DatePhrase, int] | None:
        start, end = self._tokens.starts[first], self._tokens.ends[stop - 1]
        if self._is_inside_something(first, start, end):
            return None
        return DatePhrase((start, end), term, last, relation, self._language), stop

    def _is_inside_something(self, first: int, start: int, end: int) -> bool:
        """Whether the characters are part of an identifier, a path, a version, a longer number or a longer word."""
        text = self._tokens.text
        before = text[max(start - 2, 0) : start]
        if not is_unspaced(text[end - 1]) and pattern(_CODE_AFTER).match(text, end):
            return True
        if not is_unspaced(text[start]):
            labelled = text[start].isdecimal() and self._before(first, "label") is not None
            return labelled or pattern(_CODE_BEFORE).search(before) is not None
        if self._language.has("spaced"):
            return before[-1:].isalpha()
        return bool(self._after(first, "count") and self._before(first, "count"))
