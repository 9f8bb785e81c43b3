"""Read a question: its topic words, phrases, names and dates. Any text is a valid question."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from quoth.core.limits import QUERY_CHARACTERS
from quoth.core.times import to_micros
from quoth.search.dates import read_dates
from quoth.search.dates.periods import DateSpan
from quoth.search.words import forms
from quoth.search.words.cards import in_summary, name_words
from quoth.search.words.view import WordView
from quoth.store.people import PersonHandles
from quoth.text import languages
from quoth.text.terms import UNSPACED, WORD, fold, is_unspaced, main_terms, terms_of, words

MOST_CLUES = 64
MOST_GUESSED_WORDS = 4
YEARS_BACK = 30

# How much a clue counts, or one of its forms, where a plain word counts 1.
PART = 0.4
CHARACTER = 0.3
DATE_WORD = 0.3
VAGUE_WORD = 0.5
OTHER_FORM = 0.7
MENTION = 0.7
# A word in a summary, where someone also said it. If nobody did, it counts in full.
IN_SUMMARY = 0.1
# The share of messages up to which a name counts as rarely said.
RARELY = 0.02

# Chinese and Japanese use their quotation marks for emphasis too, so there they only make a clue.
_PHRASE = re.compile(f'(?<![0-9])"([^"]+)"|[“„«]([^“”«»{UNSPACED}]+)[”“»]')
_RUN = re.compile(r"[“‘「『《]([^”’」』》]{2,40})[”’」』》]|(?a:\b(\w++(?:[-./\\:@#=?&]++\w++)+))")
# Words that a hyphen or one slash joins are not an identifier: "self-care", "5-year-old", "hiking/camping".
_COMPOUND = re.compile(r"(?:\d+-)?[A-Za-z]+(?:-[A-Za-z]+)*(?:/[A-Za-z-]+)?|\d+(?:[-:/]\d+[a-z]*)+")
_EXTENSION = re.compile(r"\.[A-Za-z]{1,4}$")
_KATAKANA_WORD = re.compile("[\u30a1-\u30fa\u30fc]{4,}")
_HANGUL = re.compile("[\uac00-\ud7a3]")
_HIRAGANA = re.compile("[\u3041-\u3096]+")


@dataclass
class Clue:
    """One thing to look for: any of some terms, or several terms in a row."""

    word: str
    weight: float
    forms: dict[str, float] = field(default_factory=dict)
    run: tuple[str, ...] = ()
    frequency: int = 0
    # Whether a message that matches only this is worth showing.
    telling: bool = True
    identifier: bool = False
    is_phrase: bool = False
    # A piece of an identifier or of a longer word.
    is_piece: bool = False


class QuestionPeriod(NamedTuple):
    start: int
    end: int
    # False for the other years of a date that names none.
    meant: bool


@dataclass
class Question:
    text: str
    language: str | None = None
    # False for a list of keywords.
    is_worded: bool = False
    clues: list[Clue] = field(default_factory=list)
    phrases: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    handles: set[int] = field(default_factory=set)
    # The handles of other people, who share a part of a name in the question.
    namesakes: set[int] = field(default_factory=set)
    names_owner: bool = False
    # It names authors and nothing else, so all that they wrote answers it.
    only_names: bool = False
    periods: list[QuestionPeriod] = field(default_factory=list)
    # The question without the names of authors, which would pull its vector towards greetings.
    gist: str = ""

    @property
    def has_topic(self) -> bool:
        return any(clue.telling for clue in self.clues)

    @property
    def needs_every_phrase(self) -> bool:
        """A worded question that quotes two titles asks about each, not for a message that holds both."""
        return not self.is_worded


def read_question(
    text: str, now: datetime, view: WordView, people: Sequence[PersonHandles], texts_holding: Callable[[str], str]
) -> Question:
    text = text[:QUERY_CHARACTERS]
    question = Question(text, gist=text)
    question.phrases = [phrase for match in _PHRASE.finditer(text) if main_terms(phrase := match[1] or match[2])]
    unquoted = _PHRASE.sub(lambda match: " " * len(match[0]), text)
    dates = read_dates(unquoted, now)
    question.language = languages.language_of(words(unquoted))
    question.is_worded = question.language is not None or any(
        languages.is_stop_word(term, None) for word in words(unquoted) for term in _pieces(word)
    )
    # "Summarize last week" is a request, though it has no stop word.
    question.is_worded |= bool(dates) and not languages.VAGUE.isdisjoint(main_terms(_without(unquoted, dates)))
    question.periods = [period for date in dates for period in _periods(date)]
    nameless = _take_names(question, view, people)

    clues = list(_clues(nameless, question, dates))
    if not any(clue.telling for clue in clues) and not dates:
        # Nothing but names and stop words: then those are the topic.
        clues = [Clue(word, 1, {term: 1}) for word in words(text) for term in terms_of(word)[0]]
        question.gist, question.only_names = text, bool(question.names)
    clues = [*_mention_clues(question.names, view), *clues]
    runs = [match[1] or match[2] for match in _RUN.finditer(_without(nameless, dates))]
    _mark_pieces(clues, runs)
    clues += [_run_clue(run, False) for run in runs if len(main_terms(run)) > 1]
    clues += [_run_clue(phrase, True) for phrase in question.phrases]
    # The many words of one path or address must not outweigh the rest of the question.
    in_paths = {term for clue in clues if len(clue.run) > 2 and " " not in clue.word for term in clue.run}
    for clue in clues:
        if not in_paths.isdisjoint(clue.forms):
            clue.weight = min(clue.weight, PART)
    question.clues = _looked_up(clues, question.language, view, texts_holding)
    return question


def _mark_pieces(clues: Sequence[Clue], runs: Sequence[str]) -> None:
    """Of an identifier's words only the last says which one it is: the ticket's number, the file's name."""
    identifiers = [run for run in runs if run.isascii() and " " not in run and not _COMPOUND.fullmatch(run)]
    pieces = {word for run in identifiers for word in words(run)}
    last = {word for run in identifiers for word in words(_EXTENSION.sub("", run))[-1:]}
    for clue in clues:
        if clue.word in pieces:
            clue.is_piece, clue.telling = True, clue.telling and (clue.word in last or clue.identifier)


def _periods(date: DateSpan) -> Iterator[QuestionPeriod]:
    yield QuestionPeriod(to_micros(date.start), to_micros(date.end), True)
    if date.recurring:
        for year in [*range(date.start.year - 1, date.start.year - YEARS_BACK, -1), date.start.year + 1]:
            other = date.in_year(year)
            if other.start < other.end:
                yield QuestionPeriod(to_micros(other.start), to_micros(other.end), False)


def _without(text: str, dates: Sequence[DateSpan]) -> str:
    for start, end in (date.at for date in dates):
        text = text[:start] + " " * (end - start) + text[end:]
    return text


def _pieces(word: str) -> Sequence[str]:
    return [*word, *terms_of(word)[1]] if is_unspaced(word) else [word]


def _take_names(question: Question, view: WordView, people: Sequence[PersonHandles]) -> str:
    """Note the authors that the question names, and return it with blanks in their place."""
    known = {word for person in people for word in name_words(person.name)}
    letters, gist = list(question.text), list(question.text)
    for start, end in _possible_names(question):
        name = fold(question.text[start:end])
        written = view.written_by(name)
        if letters[start] == " " or not (written or name in known):
            continue
        said = 0 if is_unspaced(name) else sum(view.frequencies(terms_of(name)[0]))
        if name not in known and question.text[start].islower() and said > written:
            continue  # an everyday word that somebody also goes by
        question.names.append(name)
        if name in known or said <= 10 * written:
            letters[start:end], gist[start:end] = " " * (end - start), [""] * (end - start)
    _note_people(question, people)
    question.gist = "".join(gist)
    return "".join(letters)


def _note_people(question: Question, people: Sequence[PersonHandles]) -> None:
    """The name "Sam" means every Sam, but "Sam Lee" does not mean Sam Ortiz, under whatever name he writes."""
    fits = [(person, set(question.names).intersection(name_words(person.name))) for person in people]
    for person, shared in fits:
        if any(shared and shared < other for _, other in fits) and len(shared) < len(set(name_words(person.name))):
            question.namesakes.update(person.handle_ids)
        elif shared:
            question.handles.update(person.handle_ids)
            question.names_owner |= person.owner


def _possible_names(question: Question) -> Iterator[tuple[int, int]]:
    for match in WORD.finditer(question.text):
        word, (start, end) = match[0], match.span()
        if is_unspaced(word):
            yield from ((at, at + size) for size in (4, 3, 2) for at in range(start, end - size + 1))
        elif not languages.is_stop_word(word, question.language) or (start and word.istitle()):
            yield start, end


def _clues(text: str, question: Question, dates: Sequence[DateSpan]) -> Iterator[Clue]:
    for word in words(_without(text, dates)):
        yield from _word_clues(word, question)
    # People also write dates out, so these words count a little.
    for word in words(" ".join(text[slice(*date.at)] for date in dates)):
        for clue in _word_clues(word, question):
            clue.weight, clue.telling = clue.weight * DATE_WORD, False
            yield clue


def _word_clues(word: str, question: Question) -> Iterator[Clue]:
    main, extra = terms_of(word)
    if is_unspaced(word):
        yield from _unspaced_clues(main, extra)
    elif main and (not languages.is_stop_word(word, question.language) or (len(word) > 1 and word.isupper())):
        vague = question.is_worded and main[0] in languages.VAGUE
        clue = Clue(word, VAGUE_WORD if vague else 1, {main[0]: 1}, telling=not vague)
        if word.isascii() and extra:
            clue.identifier = True
            parts = (part for part in extra if not languages.is_stop_word(part, None))
            yield from (Clue("", PART, {part: 1}, telling=False) for part in parts)
        else:
            clue.forms |= dict.fromkeys(extra, OTHER_FORM)
        yield clue


def _unspaced_clues(characters: Sequence[str], pairs: Sequence[str]) -> Iterator[Clue]:
    def is_empty(term: str) -> bool:
        return term in languages.VAGUE or languages.is_stop_word(term, None) or bool(_HIRAGANA.fullmatch(term))

    # Two characters are only a sound in a katakana word, and after the start of a Korean word mostly its ending.
    word = "".join(characters)
    pieces = set(range(1, len(pairs)) if _HANGUL.match(word) else ())
    for match in _KATAKANA_WORD.finditer(word):
        pieces.update(range(match.start(), match.end() - 1))
        for at in range(match.start(), match.end() - 2):
            yield Clue(word[at : at + 3], CHARACTER, run=tuple(word[at : at + 3]))
    for at, pair in enumerate(pairs):
        if not languages.is_stop_word(pair, None):
            empty = sum(map(is_empty, pair))
            piece = empty < 2 and at in pieces
            yield Clue(pair, VAGUE_WORD**empty, {pair: 1}, telling=empty < 2 and not piece, is_piece=piece)
    for at, character in enumerate(characters):
        if not is_empty(character):
            alone = all(map(is_empty, [*characters[max(at - 1, 0) : at], *characters[at + 1 : at + 2]]))
            yield Clue(character, 1 if not pairs else CHARACTER, {character: 1}, telling=alone)


def _mention_clues(names: Sequence[str], view: WordView) -> Iterator[Clue]:
    """An author may also be who the question is about. A name that is said all the time is only a greeting."""
    for name in names:
        terms = terms_of(name)[0]
        if view.frequency_in_a_row(terms) <= max(RARELY * view.messages, 3):
            single = len(terms) == 1
            yield Clue(name, MENTION, {terms[0]: 1} if single else {}, () if single else terms, telling=False)


def _run_clue(text: str, is_phrase: bool) -> Clue:
    return Clue(text, 1, run=tuple(main_terms(text)), identifier=True, is_phrase=is_phrase)


def _looked_up(
    clues: list[Clue], language: str | None, view: WordView, texts_holding: Callable[[str], str]
) -> list[Clue]:
    """The distinct clues, with the forms that this space has of each and how common they are."""
    distinct = {clue.run or next(iter(clue.forms)): clue for clue in sorted(clues, key=_strength)}
    spoken = forms.spoken_in(view) if language is None else [language] if language in languages.MARKERS else []
    guesses_left = MOST_GUESSED_WORDS
    for clue in distinct.values():
        if clue.run:
            clue.frequency = view.frequency_in_a_row(clue.run)
            continue
        derived = [term for term in map(in_summary, clue.forms) if clue.telling and view.frequencies([term])[0]]
        if clue.telling and not is_unspaced(clue.word):
            folded = fold(clue.word)
            others = [term for each in spoken for term in forms.inflections(view, folded, each)]
            held = sum(view.frequencies(clue.forms))
            if guesses_left and not (others or derived) and forms.may_be_mistyped(view, folded, held):
                guesses_left -= 1
                others = forms.guesses(view, folded, clue.identifier, texts_holding)
            clue.forms = dict.fromkeys(others, OTHER_FORM) | clue.forms
        said = sum(view.frequencies(clue.forms))
        clue.forms |= dict.fromkeys(derived, IN_SUMMARY if said else 1)
        clue.frequency = said or sum(view.frequencies(derived))
    return sorted(distinct.values(), key=_usefulness)[:MOST_CLUES]


def _strength(clue: Clue) -> tuple[float, bool]:
    return clue.weight, clue.telling


def _usefulness(clue: Clue) -> tuple[bool, bool, float]:
    """Phrases first, then the rarest of what the space holds at all."""
    return not clue.is_phrase, not clue.frequency, clue.frequency / clue.weight**2
