"""Turn a ranking into hits: load them from the record, merge duplicates, and keep tool records from crowding speech."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quoth.core.hits import Hit, Span
from quoth.search.arrays import Bools, Ints, distinct, find
from quoth.search.candidate_table import CandidateTable
from quoth.search.copies import copy_key, without_numbers
from quoth.search.highlights import Highlighter
from quoth.search.locator import PassageLocator
from quoth.search.question import Question
from quoth.search.ranking.eligibility import matches_itself, names_record
from quoth.search.ranking.evidence import QueryEvidence
from quoth.search.ranking.model import Ranking
from quoth.search.updates import AskedFact
from quoth.search.words.packed_blocks import NO_TIME, text_digest
from quoth.store import Store
from quoth.text.prompts import is_small_talk

# Hits by their rows in the candidate table, the best first.
RowHits = dict[int, Hit]

# What a record that is not speech loses, unless the question names it.
NOT_SPEECH = 1.5
# While speech is waiting, a tool record comes only after this many other hits.
SPEECH_BETWEEN_TOOLS = 2
# What a hit gains by holding an identifier letter for letter, which the index cannot tell: it drops signs.
AS_TYPED = 4.0
# Keywords with a date look something up, so the date itself beats the days around it.
ON_THE_DATE = 1.0
# A message that does not match by itself is noise when it is this far behind the best.
_BEHIND = 6.0
# How far past the limit to look for a fact's update, and for an identifier as it was typed.
_SPARE = 4
_SPARE_FOR_IDENTIFIERS = 50
_READ_FOR_UPDATES = 24
_MOST_SESSIONS = 3

_SIGNED = r"[A-Za-z]+(?:\+\+|#)(?!\w)|[A-Za-z0-9]+(?:_[A-Za-z0-9]+)+|\d+(?:\.\d+){2,}"
_IN_QUESTION = re.compile(rf"\b(?:{_SIGNED})")
# In a sentence, mixed case is mostly a brand.
_IN_KEYWORDS = re.compile(rf"\b(?:{_SIGNED}|[A-Za-z]*[a-z][A-Z][A-Za-z]*)")


def typed_identifiers(question: Question) -> set[str]:
    """The identifiers of a question that the index cannot match letter for letter, in lower case."""
    return {each.lower() for each in (_IN_QUESTION if question.is_sentence else _IN_KEYWORDS).findall(question.text)}


def other_sessions(store: Store, table: CandidateTable, row: int, copies: Sequence[int]) -> tuple[str, ...]:
    """The refs of the latest few other sessions that hold a copy of a message."""
    latest_first = sorted(copies, key=lambda copy: (table["time"][copy], copy), reverse=True)
    ids = [id for id in dict.fromkeys(table["session"][latest_first].tolist()) if id != table["session"][row]]
    return store.sessions.refs(ids[:_MOST_SESSIONS])


def explained(parts: Mapping[str, float], score: float) -> dict[str, float]:
    """A score as the sums of its groups of signals, the largest first, and the rest as `base`."""
    groups: dict[str, float] = defaultdict(float)
    for name, part in parts.items():
        groups[name.partition(":")[0]] += part
    shown = {name: round(part, 2) for name, part in sorted(groups.items(), key=lambda pair: -pair[1])}
    shown = {name: part for name, part in shown.items() if part}
    return shown | {"base": round(score - sum(shown.values()), 2)}


@dataclass
class _Candidate:
    """A message of the shortlist, loaded from the record."""

    place: int  # on the shortlist
    row: int
    fields: dict[str, Any]
    phrases: list[Span]
    # The rows of the message and of its copies.
    copies: list[int]
    # Only for a very long message, which is never read whole.
    locator: PassageLocator | None


class HitSelector:
    """Adjusts the scores of a shortlist, and loads the best of it as hits."""

    def __init__(self, store: Store, space_id: int, evidence: QueryEvidence, allowed: Bools, ranking: Ranking) -> None:
        self._store = store
        self._space_id = space_id
        self._evidence = evidence
        self._table = table = evidence.table
        self._ranking = ranking
        self._highlighter = Highlighter(evidence.question, evidence.matches.weights.tolist())
        question, signals = evidence.question, evidence.signals
        named = names_record(evidence)[ranking.rows]
        aside = (table.is_tool | table.is_kind("system"))[ranking.rows] & ~named
        # What is added to the network's scores, by the part of an explanation that shows it.
        self._added: dict[str, NDArray[Any]] = {
            "date": signals["date: inside"][ranking.rows] * (0 if question.is_sentence else ON_THE_DATE),
            "words": np.zeros(len(ranking.rows), np.float32),
        }
        self._scores = ranking.scores + self._added["date"] - np.float32(NOT_SPEECH) * aside
        self._lift_best(named & table.is_tool[ranking.rows])
        # How well each row fits the author and the date that the question names.
        self._fit = 4 * signals["author: named"] + 2 * signals["date: inside"] + signals["date: around"]
        self._shown, self._copies = self._exact_copies(allowed)
        self._typed = typed_identifiers(question)
        matches = matches_itself(evidence)
        # After a question that matches, even "no" is an answer. So is "tomorrow" where the question mark was left out.
        may_answer = table.beside(table["questions"] > 0, table.previous) | (table["time_words"] > 0)
        self._wanted = (matches | (table.beside(matches, table.previous) & may_answer))[self._shown]

    def hits(self, limit: int, explain: bool) -> RowHits:
        fact = self._evidence.question.fact
        spare = _SPARE_FOR_IDENTIFIERS if self._typed else _SPARE
        kept = self._without_copies(max(limit + spare, _READ_FOR_UPDATES if fact else 0))
        if self._typed:
            kept = self._as_typed_first(kept)
        if fact:
            kept = self._later_first(kept, fact)
        return {found.row: self._hit(found, explain) for found in self._updates_first(kept)[:limit]}

    def _lift_best(self, records: Bools) -> None:
        """A tool record has no neighbours to lift it, so the best one that the question names is put third at worst."""
        if records.any() and len(records) > SPEECH_BETWEEN_TOOLS:
            place = np.where(records, self._scores, -np.inf).argmax()
            third = np.sort(self._scores)[-1 - SPEECH_BETWEEN_TOOLS]
            if self._scores[place] < third:
                self._scores[place] = third + 0.001

    def _without_copies(self, count: int) -> list[_Candidate]:
        table, counts = self._table, self._evidence.matches.counts
        kept: dict[Hashable, _Candidate] = {}
        for found in self._loaded(count):
            row = found.row
            text = table["digest"][row]
            if not found.locator:
                text = copy_key(found.fields["text"], table["handle"][row], table["speaker_words"][row] > 0)
            # Texts that differ in a word of the question are never copies.
            key = text, (counts[row] > 0).tobytes()
            if twin := kept.get(key):
                found = replace(
                    max(twin, found, key=self._priority), place=twin.place, copies=twin.copies + found.copies
                )
            kept[key] = found
            if len(kept) == count:
                break
        return list(kept.values())

    def _as_typed_first(self, kept: list[_Candidate]) -> list[_Candidate]:
        for found in kept:
            text = found.fields["text"].lower()
            share = sum(identifier in text for identifier in self._typed) / len(self._typed)
            self._added["words"][found.place] = AS_TYPED * share
        self._scores += self._added["words"]
        return sorted(kept, key=lambda found: -self._scores[found.place].round(4))

    def _later_first(self, kept: list[_Candidate], fact: AskedFact) -> list[_Candidate]:
        """Lift a statement that replaces an earlier one about the same person just above the best such hit."""
        table, named = self._table, self._evidence.signals["author: named"]
        asked = set(self._evidence.question.text.lower().replace("?", " ").split())
        by_subject: dict[Hashable, list[tuple[_Candidate, bool]]] = defaultdict(list)
        beside: list[_Candidate] = []
        for found in kept[:_READ_FOR_UPDATES]:
            role, is_speech = found.fields["role"], found.fields["kind"] == "message"
            if is_speech and role != "assistant" and (said := fact.statement(found.fields["text"], role)):
                is_meant = named[found.row] if said.subject is None else said.subject.split()[0] in asked
                author = found.fields["person"] or table["handle"][found.row]
                by_subject[None if is_meant else said.subject or author].append((found, said.replaces))
            elif None not in by_subject and fact.is_beside_point(found.fields["text"]):
                beside.append(found)
        for found in beside if None in by_subject else ():
            drop = self._scores[by_subject[None][0][0].place] - 0.001 - self._scores[found.place]
            self._added["words"][found.place] += drop
            self._scores[found.place] += drop
        numbers = self._evidence.matches.holding([clause.word.isdigit() for clause in self._evidence.question.clauses])
        for (best, _), *others in by_subject.values():
            if numbers[best.row]:  # The question names this very value.
                continue
            later = [found for found, replaces in others if replaces and self._time(found) > self._time(best) > NO_TIME]
            for steps, found in enumerate(sorted(later, key=self._time), 1):
                lift = self._scores[best.place] + 0.001 * steps - self._scores[found.place]
                self._added["date"][found.place] += lift
                self._scores[found.place] += lift
        return sorted(kept, key=lambda found: -self._scores[found.place].round(4))

    def _time(self, found: _Candidate) -> int:
        return int(self._table["time"][found.row])

    def _updates_first(self, kept: list[_Candidate]) -> list[_Candidate]:
        """Hits that differ only in numbers that were not asked for are equals, and trade places by priority."""
        equals: dict[Hashable, list[int]] = defaultdict(list)
        counts, window = self._evidence.matches.counts, self._evidence.window
        for at, found in enumerate(kept):
            clauses = (counts[found.row] > 0).tobytes(), (window[found.row] > 0).tobytes()
            text = found.row if found.locator else without_numbers(found.fields["text"])
            equals[text, clauses, self._added["words"][found.place]].append(at)
        ordered = list(kept)
        for group in (group for group in equals.values() if len(group) > 1):
            by_priority = sorted((kept[at] for at in group), key=self._priority, reverse=True)
            for at, found in zip(group, by_priority, strict=True):
                ordered[at] = replace(found, place=kept[at].place)
        return ordered

    def _priority(self, found: _Candidate) -> tuple[float, int, int]:
        """Between equals, the one by the named author and of the named date wins, and then the newer."""
        return self._fit[found.row], self._table["time"][found.row], self._table["id"][found.row]

    def _exact_copies(self, allowed: Bools) -> tuple[list[int], list[Ints]]:
        """For each place on the shortlist: the rows with its text and author, and of those the one to show."""
        table = self._table
        keys = table["digest"] ^ table["handle"].astype(np.uint64)
        rows = np.flatnonzero(allowed)
        rows = rows[find(distinct(keys[self._ranking.rows]), keys[rows])[0]]
        rows = rows[np.lexsort((table["id"][rows], table["time"][rows], self._fit[rows], keys[rows]))]
        first, end = (np.searchsorted(keys[rows], keys[self._ranking.rows], side) for side in ("left", "right"))
        return rows[end - 1].tolist(), [rows[low:high] for low, high in zip(first.tolist(), end.tolist(), strict=True)]

    def _order(self) -> list[int]:
        """Places on the shortlist, best first, and between equals the newer first."""
        shown = np.array(self._shown)
        order = np.lexsort((self._table["id"][shown], self._table["time"][shown], self._scores.round(4)))[::-1]
        is_tool = self._table.is_tool[shown[order]]
        if not is_tool.any():
            return list(order.tolist())
        turn = np.arange(len(order), dtype=np.float32)
        speech_ahead = np.maximum(np.cumsum(~is_tool)[is_tool], SPEECH_BETWEEN_TOOLS * np.arange(is_tool.sum()))
        turn[~is_tool], turn[is_tool] = np.arange((~is_tool).sum()), speech_ahead - 0.5
        order = order[np.argsort(turn, kind="stable")]
        self._scores[order] = np.minimum.accumulate(self._scores[order])
        return list(order.tolist())

    def _loaded(self, step: int) -> Iterator[_Candidate]:
        least = self._scores.max() - _BEHIND
        order = [place for place in self._order() if self._scores[place] >= least or self._wanted[place]]
        for start in range(0, len(order), step):
            ids = {place: int(self._table["id"][self._shown[place]]) for place in order[start : start + step]}
            loaded = self._store.messages.load_fields(self._space_id, ids.values())
            for place, message_id in ids.items():
                fields, row = loaded.get(message_id), self._shown[place]
                # An index that lags far behind may still know a message by a text that it no longer has.
                if fields is None or text_digest(fields["text"]) != self._table["digest"][row]:
                    continue
                if not self._wanted[place] and is_small_talk(fields["text"]):
                    continue
                locator = PassageLocator(self._evidence, row) if self._table["passages"][row] else None
                if (phrases := self._highlighter.phrase_spans(fields["text"], locator)) is not None:
                    yield _Candidate(place, row, fields, phrases, self._copies[place].tolist(), locator)

    def _hit(self, found: _Candidate, explain: bool) -> Hit:
        similarity = self._evidence.similarity
        closest = int(similarity.passage[found.row]) if similarity and similarity.embedded[found.row] else None
        marks, passage = self._highlighter.highlight(found.fields["text"], found.locator, found.phrases, closest)
        score = round(float(self._scores[found.place]), 4)
        explanation = self._explanation(found.place, score) if explain else None
        return Hit(
            **found.fields,
            score=score,
            passage=passage,
            marks=marks,
            folded=len(found.copies) - 1,
            also_in=other_sessions(self._store, self._table, found.row, found.copies),
            explanation=explanation,
        )

    def _explanation(self, place: int, score: float) -> dict[str, float]:
        parts = self._ranking.ranker.explain(self._ranking.inputs[place])
        parts["kind"] = float(self._scores[place] - self._ranking.scores[place])
        for name, added in self._added.items():
            parts[name] += float(added[place])
            parts["kind"] -= float(added[place])
        return explained(parts, score)
