"""Turn ranked passages of coding sessions into hits: each is one message, with the passages of it that ranked."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from quoth.core.hits import Hit, Span
from quoth.search.arrays import Bools
from quoth.search.copies import copy_key
from quoth.search.genres import Genre
from quoth.search.highlights import Highlighter
from quoth.search.locator import PassageLocator
from quoth.search.ranking.eligibility import matches_itself
from quoth.search.ranking.passage_model import PassageEvidence, PassageRanking
from quoth.search.selection import AS_TYPED, RowHits, explained, other_sessions, typed_identifiers
from quoth.search.words.packed_blocks import text_digest
from quoth.store import Store
from quoth.text.prompts import is_small_talk
from quoth.text.shell import untrimmed

_MOST_PASSAGES = 5
# What a call loses for each better call of its session, so that one busy session cannot hide the others.
_FURTHER_CALL = 1.5
# A passage this far behind the best is noise beside it.
_BEHIND = 8.0
# How many of the best passages bring their answer with them, if they hold this share of the question.
_ANSWERED, _ANSWERED_COVERAGE = 2, 0.6
_SPARE_FOR_IDENTIFIERS = 50
_LOADED_AT_ONCE = 32
# What follows a pipe may be a command of its own.
_RUNS_MORE = re.compile(r"[;\n]|&&|\|\|")


@dataclass
class _Passage:
    place: int  # in the passage table
    score: float
    parts: dict[str, float] = field(default_factory=dict)
    is_answer: bool = False


@dataclass
class _Message:
    row: int
    text: str
    phrases: list[Span]
    passages: list[_Passage]
    # The rows of other messages that say the same.
    copies: list[int] = field(default_factory=list)


class PassageSelector:
    """Loads the best passages, merges copies, and puts after a question, an error or a refusal what answered it."""

    def __init__(self, store: Store, space_id: int, evidence: PassageEvidence, passing: Bools) -> None:
        """`passing` tells which messages pass the search's filters."""
        self._store = store
        self._space_id = space_id
        self._evidence = evidence
        self._table = evidence.table
        self._passing = passing
        self._question = evidence.messages.question
        self._highlighter = Highlighter(self._question, evidence.messages.matches.weights.tolist())
        self._matches = matches_itself(evidence.messages)
        self._loaded: dict[int, str | None] = {}

    def hits(self, ranking: PassageRanking, limit: int, explain: bool) -> RowHits:
        ranked = self._as_typed_first(self._in_order(ranking, explain), limit)
        if not self._question.phrases:
            ranked = self._with_answers(ranked)
        messages = {int(self._table.messages["id"][each.row]): each for each in self._messages(ranked, limit)}
        loaded = self._store.messages.load_fields(self._space_id, messages)
        return {
            message.row: self._hit(message, loaded[id], explain)
            for id, message in messages.items()
            if id in loaded and loaded[id]["text"] == message.text
        }

    def _in_order(self, ranking: PassageRanking, explain: bool) -> list[_Passage]:
        """Best first, and between equals the newer first."""
        table, ranked = self._table, []
        calls: Counter[int] = Counter()
        for at in np.lexsort((table.row[ranking.passages], ranking.scores.round(4)))[::-1].tolist():
            place = int(ranking.passages[at])
            parts = {name: float(values[at]) for name, values in ranking.parts.items()} if explain else {}
            ranked.append(passage := _Passage(place, float(ranking.scores[at]), parts))
            if table.genre[place] == Genre.CALL:
                _add(passage, "kind", -_FURTHER_CALL * min(calls[table.session[place]], 2))
                calls[table.session[place]] += 1
        return _sorted(ranked)

    def _as_typed_first(self, ranked: list[_Passage], limit: int) -> list[_Passage]:
        if typed := typed_identifiers(self._question):
            for passage, text in self._with_texts(ranked[: limit + _SPARE_FOR_IDENTIFIERS]):
                shown = text[slice(*self._span(passage))].lower()
                _add(passage, "words", AS_TYPED * sum(identifier in shown for identifier in typed) / len(typed))
        return _sorted(ranked)

    def _with_answers(self, ranked: list[_Passage]) -> list[_Passage]:
        by_place = {passage.place: passage for passage in ranked}
        for asking in ranked[:_ANSWERED]:
            if self._evidence.signals["words: coverage"][asking.place] < _ANSWERED_COVERAGE:
                continue
            for row in filter(self._passing.__getitem__, self._answers(asking.place)):
                places = np.flatnonzero(self._table.row == row).tolist()
                own = [by_place[place] for place in places if place in by_place]
                answer = max(own, key=lambda passage: passage.score, default=None)
                if not answer:
                    answer = _Passage(int(np.searchsorted(self._table.row, row)), 0)
                    by_place[answer.place] = answer
                answer.is_answer = True
                _add(answer, "other hits", max(asking.score - 0.01 - answer.score, 0))
        return _sorted(list(by_place.values()))

    def _answers(self, place: int) -> list[int]:
        """The rows that answer a passage: the user's words at a refusal, or what the assistant made of it."""
        table, genre = self._table, int(self._table.genre[place])
        row = int(table.row[place])
        if genre == Genre.STOPPED_CALL:
            return [row + 1] * bool(table.genre_beside(1)[place] == Genre.PROMPT)
        if genre not in (Genre.PROMPT, Genre.OUTPUT, Genre.FAILED_CALL):
            return []
        later = (table.exchange == table.exchange[place]) & (table.row > row)
        replies: list[int] = table.row[later & table.is_genre(Genre.REPLY)].tolist()
        # After an error, the next words usually name its cause.
        return replies[:1] * (genre != Genre.PROMPT) + replies[-1:]

    def _messages(self, ranked: list[_Passage], limit: int) -> list[_Message]:
        messages: dict[int, _Message] = {}
        said: dict[Hashable, _Message] = {}
        least = ranked[0].score - _BEHIND
        for passage, text in self._with_texts(ranked):
            row = int(self._table.row[passage.place])
            if passage.score < least and self._evidence.signals["words: coverage"][passage.place] < 0.99:
                continue
            if is_small_talk(text) and not (passage.is_answer or self._matches[row]):
                continue
            if (phrases := self._phrases(row, text)) is None:
                continue
            key = self._copy_key(passage, text)
            if original := said.get(key):
                original.copies += [row] * (row != original.row and row not in original.copies)
            elif row in messages or len(messages) < limit:
                said[key] = messages.setdefault(row, _Message(row, text, phrases, []))
                said[key].passages.append(passage)
            else:
                break
        return list(messages.values())

    def _copy_key(self, passage: _Passage, text: str) -> Hashable:
        """Calls are copies only within a session: that three sessions edited one file is three facts."""
        table, place = self._table, passage.place
        session = table.session[place] if table.genre[place] > Genre.COMMAND else None
        shown = text[slice(*self._span(passage))]
        if table.genre[place] == Genre.COMMAND and not _RUNS_MORE.search(shown):
            shown = untrimmed(shown)[0]
        words = copy_key(shown, table.messages["handle"][table.row[place]], False)
        return words, session, (self._evidence.counts[place] > 0).tobytes()

    def _phrases(self, row: int, text: str) -> list[Span] | None:
        locator = PassageLocator(self._evidence.messages, row) if self._question.phrases else None
        return self._highlighter.phrase_spans(text, locator)

    def _with_texts(self, ranked: list[_Passage]) -> Iterator[tuple[_Passage, str]]:
        messages = self._table.messages
        for start in range(0, len(ranked), _LOADED_AT_ONCE):
            some = ranked[start : start + _LOADED_AT_ONCE]
            rows = self._table.row[[passage.place for passage in some]].tolist()
            ids = {row: int(messages["id"][row]) for row in rows if row not in self._loaded}
            loaded = self._store.messages.load_texts(self._space_id, ids.values())
            for row, id in ids.items():
                # An index that lags far behind may still know a message by a text that it no longer has.
                is_current = id in loaded and text_digest(loaded[id]) == messages["digest"][row]
                self._loaded[row] = loaded[id] if is_current else None
            yield from ((each, text) for each, row in zip(some, rows, strict=True) if (text := self._loaded[row]))

    def _span(self, passage: _Passage) -> Span:
        return int(self._table.start[passage.place]), int(self._table.end[passage.place])

    def _hit(self, message: _Message, fields: dict[str, Any], explain: bool) -> Hit:
        text, first = message.text, message.passages[0]
        spans = [self._span(passage) for passage in message.passages[:_MOST_PASSAGES]]
        marks, (shown, *more) = self._highlighter.highlight_passages(text, spans, message.phrases)
        table = self._table.messages
        same = np.flatnonzero((table["digest"] == table["digest"][message.row]) & self._passing)
        if self._table.genre[first.place] > Genre.COMMAND:
            same = same[table["session"][same] == table["session"][message.row]]
        copies = sorted({*same.tolist(), *message.copies} - {message.row})
        score = round(first.score, 4)
        return Hit(
            **fields,
            score=score,
            passage=shown,
            more_passages=tuple(more),
            marks=marks,
            folded=len(copies),
            also_in=other_sessions(self._store, table, message.row, copies),
            explanation=explained(first.parts, score) if explain else None,
        )


def _add(passage: _Passage, part: str, amount: float) -> None:
    passage.score += amount
    passage.parts[part] = passage.parts.get(part, 0) + amount


def _sorted(passages: list[_Passage]) -> list[_Passage]:
    return sorted(passages, key=lambda passage: -round(passage.score, 4))
