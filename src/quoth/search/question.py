"""Parse a question into clauses to look for, names and periods. Any text is a valid question."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from quoth.core.limits import QUERY_CHARACTERS
from quoth.core.times import to_micros
from quoth.search.dates import read_dates
from quoth.search.dates.periods import DateSpan
from quoth.search.updates import AskedFact, asks_for_present, state_asked
from quoth.search.words import forms
from quoth.search.words.packed_blocks import in_summary, name_words
from quoth.search.words.view import WordView
from quoth.store.people import PersonHandles
from quoth.text import languages
from quoth.text.terms import UNSPACED, WORD, fold, is_unspaced, main_terms, terms_of, words

MOST_CLAUSES = 64
MOST_GUESSED_WORDS = 4
YEARS_BACK = 30

# How much a clause counts, or one of its forms, where a plain word counts 1.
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

# Chinese and Japanese use their quotation marks for emphasis too, so there they only make a clause.
# The pattern is slow to compile, and only a question with an opening mark needs it.
_PHRASE = f'(?<![0-9])"([^"]+)"|[“„«]([^“”«»{UNSPACED}]+)[”“»]'
_OPENING_MARKS = frozenset('"“„«')
_RUN = re.compile(r"[“‘「『《]([^”’」』》]{2,40})[”’」』》]|(?a:\b(\w++(?:[-./\\:@#=?&]++\w++)+))")
# Words that a hyphen or one slash joins are not an identifier: "self-care", "5-year-old", "hiking/camping".
_COMPOUND = re.compile(r"(?:\d+-)?[A-Za-z]+(?:-[A-Za-z]+)*(?:/[A-Za-z-]+)?|\d+(?:[-:/]\d+[a-z]*)+")
_EXTENSION = re.compile(r"\.[A-Za-z]{1,4}$")
_KATAKANA_WORD = re.compile("[\u30a1-\u30fa\u30fc]{4,}")
_HANGUL = "[\uac00-\ud7a3]"
# Not "me", which mostly says who is to be told. "How do I" and "should I" ask for what others know.
_MYSELF = frozenset(main_terms("i my mine myself ich mein meine meinen yo mis je mon mes eu meu minha я мой моя 我 私"))
_ANYONE = re.compile(r"(?i)\b(?:how (?:do|would)|can|could|should|shall) i\b|\bdo i (?:know|remember)\b")
_HIRAGANA = re.compile("[\u3041-\u3096]+")


@dataclass
class Clause:
    """One thing to look for: any of some terms, or several terms in a row."""

    word: str
    weight: float
    forms: dict[str, float] = field(default_factory=dict)
    run: tuple[str, ...] = ()
    frequency: int = 0
    # Whether it names the topic: a message that matches only this is worth showing.
    is_topic: bool = True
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
    """A parsed question."""

    text: str
    language: str | None = None
    # False for a list of keywords.
    is_sentence: bool = False
    clauses: list[Clause] = field(default_factory=list)
    phrases: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    handles: set[int] = field(default_factory=set)
    # The handles of other people, who share a part of a name in the question.
    namesakes: set[int] = field(default_factory=set)
    names_owner: bool = False
    # The handles of whoever asks, if the question is about them.
    asker: frozenset[int] = frozenset()
    is_asked_by_owner: bool = True
    # If it asks how things are now, a later statement of this outranks an earlier one.
    fact: AskedFact | None = None
    # It names authors and nothing else, so all that they wrote answers it.
    only_names: bool = False
    periods: list[QuestionPeriod] = field(default_factory=list)
    # The question without the names of authors, which would pull its vector towards greetings.
    text_to_embed: str = ""

    @property
    def has_topic(self) -> bool:
        return any(clause.is_topic for clause in self.clauses)

    @property
    def needs_every_phrase(self) -> bool:
        """A sentence that quotes two titles asks about each, not for a message that holds both."""
        return not self.is_sentence


def read_question(
    text: str,
    now: datetime,
    view: WordView,
    people: Sequence[PersonHandles],
    texts_holding: Callable[[str], str],
    asker: Collection[int] | None = None,
) -> Question:
    """Parse a question against the words and authors that a space holds. "I" is the `asker`'s handles, or the owner."""
    text = text[:QUERY_CHARACTERS]
    question = Question(text, text_to_embed=text)
    unquoted = text
    if not _OPENING_MARKS.isdisjoint(text):
        question.phrases = [each for match in re.finditer(_PHRASE, text) if main_terms(each := match[1] or match[2])]
        unquoted = re.sub(_PHRASE, lambda match: " " * len(match[0]), text)
    dates = read_dates(unquoted, now)
    question.language = languages.language_of(words(unquoted))
    question.is_sentence = question.language is not None or any(
        languages.is_stop_word(term, None) for word in words(unquoted) for term in _pieces(word)
    )
    # "Summarize last week" is a request, though it has no stop word.
    question.is_sentence |= bool(dates) and not languages.VAGUE.isdisjoint(main_terms(_without(unquoted, dates)))
    question.periods = [period for date in dates for period in _periods(date)]
    nameless = _take_names(question, view, people)
    if not question.names and _is_about_asker(unquoted, question.language):
        owners = (id for person in people if person.owner for id in person.handle_ids)
        question.asker, question.is_asked_by_owner = frozenset(owners if asker is None else asker), asker is None

    clauses = list(_clauses(nameless, question, dates))
    state, state_word = state_asked(text) or (None, None)
    for clause in clauses:
        if state and clause.word == state_word:
            clause.weight, clause.is_topic = 1, True
            clause.forms = dict.fromkeys(main_terms(state.related), OTHER_FORM) | clause.forms
    if not any(clause.is_topic for clause in clauses) and not dates:
        # Nothing but names and stop words: then those are the topic.
        clauses = [Clause(word, 1, {term: 1}) for word in words(text) for term in terms_of(word)[0]]
        question.text_to_embed, question.only_names = text, bool(question.names)
    clauses = [*_mention_clauses(question.names, view), *clauses]
    runs = [match[1] or match[2] for match in _RUN.finditer(_without(nameless, dates))]
    _flag_pieces(clauses, runs)
    clauses += [_run_clause(run, False) for run in runs if len(main_terms(run)) > 1]
    clauses += [_run_clause(phrase, True) for phrase in question.phrases]
    # The many words of one path or address must not outweigh the rest of the question.
    in_paths = {term for clause in clauses if len(clause.run) > 2 and " " not in clause.word for term in clause.run}
    for clause in clauses:
        if not in_paths.isdisjoint(clause.forms):
            clause.weight = min(clause.weight, PART)
    topic = [clause for clause in clauses if clause.is_topic and not clause.run]
    question.clauses = _with_forms(clauses, question.language, view, texts_holding)
    if state or (question.is_sentence and not dates and not question.phrases and asks_for_present(text)):
        timeless = [each for each in topic if languages.ASKS_LATEST.isdisjoint(each.forms)]
        question.fact = AskedFact(state, [frozenset(clause.forms) for clause in timeless])
    return question


def _is_about_asker(text: str, language: str | None) -> bool:
    said = _MYSELF.intersection(main_terms(text))
    # In Italian and Swedish, "i" is another word.
    return bool(said if language in (None, "english") else said - {"i", "my"}) and not _ANYONE.search(text)


def _flag_pieces(clauses: Sequence[Clause], runs: Sequence[str]) -> None:
    """Of an identifier's words only the last says which one it is: the ticket's number, the file's name."""
    identifiers = [run for run in runs if run.isascii() and " " not in run and not _COMPOUND.fullmatch(run)]
    pieces = {word for run in identifiers for word in words(run)}
    last = {word for run in identifiers for word in words(_EXTENSION.sub("", run))[-1:]}
    for clause in clauses:
        if clause.word in pieces:
            clause.is_piece, clause.is_topic = True, clause.is_topic and (clause.word in last or clause.identifier)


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
    letters, text_to_embed = list(question.text), list(question.text)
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
            letters[start:end], text_to_embed[start:end] = " " * (end - start), [""] * (end - start)
    _note_people(question, people)
    question.text_to_embed = "".join(text_to_embed)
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


def _clauses(text: str, question: Question, dates: Sequence[DateSpan]) -> Iterator[Clause]:
    for word in words(_without(text, dates)):
        yield from _word_clauses(word, question)
    # People also write dates out, so these words count a little.
    for word in words(" ".join(text[slice(*date.at)] for date in dates)):
        for clause in _word_clauses(word, question):
            clause.weight, clause.is_topic = clause.weight * DATE_WORD, False
            yield clause


def _word_clauses(word: str, question: Question) -> Iterator[Clause]:
    main, extra = terms_of(word)
    if is_unspaced(word):
        yield from _unspaced_clauses(main, extra)
    elif main and (not languages.is_stop_word(word, question.language) or (len(word) > 1 and word.isupper())):
        vague = question.is_sentence and main[0] in languages.VAGUE
        clause = Clause(word, VAGUE_WORD if vague else 1, {main[0]: 1}, is_topic=not vague)
        if word.isascii() and extra:
            clause.identifier = True
            parts = (part for part in extra if not languages.is_stop_word(part, None))
            yield from (Clause("", PART, {part: 1}, is_topic=False) for part in parts)
        else:
            clause.forms |= dict.fromkeys(extra, OTHER_FORM)
        yield clause


def _unspaced_clauses(characters: Sequence[str], pairs: Sequence[str]) -> Iterator[Clause]:
    def is_empty(term: str) -> bool:
        return term in languages.VAGUE or languages.is_stop_word(term, None) or bool(_HIRAGANA.fullmatch(term))

    # Two characters are only a sound in a katakana word, and after the start of a Korean word mostly its ending.
    word = "".join(characters)
    pieces = set(range(1, len(pairs)) if re.match(_HANGUL, word) else ())
    for match in _KATAKANA_WORD.finditer(word):
        pieces.update(range(match.start(), match.end() - 1))
        for at in range(match.start(), match.end() - 2):
            yield Clause(word[at : at + 3], CHARACTER, run=tuple(word[at : at + 3]))
    for at, pair in enumerate(pairs):
        if not languages.is_stop_word(pair, None):
            empty = sum(map(is_empty, pair))
            piece = empty < 2 and at in pieces
            yield Clause(pair, VAGUE_WORD**empty, {pair: 1}, is_topic=empty < 2 and not piece, is_piece=piece)
    for at, character in enumerate(characters):
        if not is_empty(character):
            alone = all(map(is_empty, [*characters[max(at - 1, 0) : at], *characters[at + 1 : at + 2]]))
            yield Clause(character, 1 if not pairs else CHARACTER, {character: 1}, is_topic=alone)


def _mention_clauses(names: Sequence[str], view: WordView) -> Iterator[Clause]:
    """An author may also be who the question is about. A name that is said all the time is only a greeting."""
    for name in names:
        terms = terms_of(name)[0]
        if view.phrase_frequency(terms) <= max(RARELY * view.messages, 3):
            single = len(terms) == 1
            yield Clause(name, MENTION, {terms[0]: 1} if single else {}, () if single else terms, is_topic=False)


def _run_clause(text: str, is_phrase: bool) -> Clause:
    return Clause(text, 1, run=tuple(main_terms(text)), identifier=True, is_phrase=is_phrase)


def _with_forms(
    clauses: list[Clause], language: str | None, view: WordView, texts_holding: Callable[[str], str]
) -> list[Clause]:
    """The distinct clauses, with the forms that this space has of each and how common they are."""
    distinct = {clause.run or next(iter(clause.forms)): clause for clause in sorted(clauses, key=_strength)}
    spoken = forms.languages_in(view) if language is None else [language] if language in languages.MARKERS else []
    guesses_left = MOST_GUESSED_WORDS
    for clause in distinct.values():
        if clause.run:
            clause.frequency = view.phrase_frequency(clause.run)
            continue
        derived = [term for term in map(in_summary, clause.forms) if clause.is_topic and view.frequencies([term])[0]]
        if clause.is_topic and not is_unspaced(clause.word):
            folded = fold(clause.word)
            others = [term for each in spoken for term in forms.inflections(view, folded, each)]
            held = sum(view.frequencies(clause.forms))
            if guesses_left and not (others or derived) and forms.may_be_mistyped(view, folded, held):
                guesses_left -= 1
                others = forms.guesses(view, folded, clause.identifier, texts_holding)
            clause.forms = dict.fromkeys(others, OTHER_FORM) | clause.forms
        said = sum(view.frequencies(clause.forms))
        clause.forms |= dict.fromkeys(derived, IN_SUMMARY if said else 1)
        clause.frequency = said or sum(view.frequencies(derived))
    return sorted(distinct.values(), key=_usefulness)[:MOST_CLAUSES]


def _strength(clause: Clause) -> tuple[float, bool]:
    return clause.weight, clause.is_topic


def _usefulness(clause: Clause) -> tuple[bool, bool, float]:
    """Phrases first, then the rarest of what the space holds at all."""
    return not clause.is_phrase, not clause.frequency, clause.frequency / clause.weight**2
