"""Turn a ranking into hits: load them from the record, fold copies, and keep tool records from crowding speech."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from quoth.model.hits import Hit, Span
from quoth.recall.arrays import Bools, Floats, distinct, find
from quoth.recall.folding import Twins
from quoth.recall.marking import Marker
from quoth.recall.ranking.eligible import names_identifier
from quoth.recall.ranking.model import Ranking
from quoth.recall.ranking.signals import Evidence
from quoth.recall.text.terms import words
from quoth.recall.words.cards import text_digest
from quoth.store import Store

# What a record that is not speech loses, unless it holds an identifier of the question.
NOT_SPEECH = 1.5
# While speech is waiting, a tool record comes only after this many other hits.
SPEECH_BETWEEN_TOOLS = 2


@dataclass
class _Found:
    place: int  # on the shortlist
    row: int
    fields: dict[str, Any]
    phrases: list[Span]
    words: set[str]
    copies: int


class Selection:
    def __init__(self, store: Store, space_id: int, evidence: Evidence, allowed: Bools, ranking: Ranking) -> None:
        self._store = store
        self._space_id = space_id
        self._evidence = evidence
        self._table = table = evidence.table
        self._ranking = ranking
        self._marker = Marker(evidence.question, evidence.matches.weights.tolist())
        aside = (table.is_tool | table.is_kind("system")) & ~names_identifier(evidence)
        self._penalty: Floats = np.where(aside[ranking.rows], -NOT_SPEECH, 0).astype(np.float32)
        self._scores = ranking.scores + self._penalty
        self._newest, self._copies = self._exact_copies(allowed)

    def hits(self, limit: int, explain: bool) -> list[Hit]:
        kept: list[_Found] = []
        twins = Twins()
        for found in self._loaded(limit):
            clues = (self._evidence.matches.counts[found.row] > 0).tobytes()
            group = twins.group_of(found.fields["text"], found.words, self._table["handle"][found.row], clues)
            if group < len(kept):
                twin = kept[group]
                newer = max(twin, found, key=self._recency)
                kept[group] = replace(newer, place=twin.place, copies=twin.copies + found.copies)
            elif group < limit:
                kept.append(found)
            else:
                break
        return [self._hit(found, explain) for found in kept]

    def _recency(self, found: _Found) -> tuple[int, int]:
        return self._table["time"][found.row], self._table["id"][found.row]

    def _exact_copies(self, allowed: Bools) -> tuple[list[int], list[int]]:
        """For each place on the shortlist: the newest row with the same text and author, and how many there are."""
        table = self._table
        keys = table["digest"] ^ table["handle"].astype(np.uint64)
        rows = np.flatnonzero(allowed)
        rows = rows[find(distinct(keys[self._ranking.rows]), keys[rows])[0]]
        rows = rows[np.lexsort((table["id"][rows], table["time"][rows], keys[rows]))]
        first, end = (np.searchsorted(keys[rows], keys[self._ranking.rows], side) for side in ("left", "right"))
        return rows[end - 1].tolist(), (end - first).tolist()

    def _order(self) -> list[int]:
        """Places on the shortlist, best first, and between equals the newer first."""
        newest = np.array(self._newest)
        order = np.lexsort((self._table["id"][newest], self._table["time"][newest], self._scores.round(4)))[::-1]
        is_tool = self._table.is_tool[newest[order]]
        if not is_tool.any():
            return list(order.tolist())
        turn = np.arange(len(order), dtype=np.float32)
        speech_ahead = np.maximum(np.cumsum(~is_tool)[is_tool], SPEECH_BETWEEN_TOOLS * np.arange(is_tool.sum()))
        turn[~is_tool], turn[is_tool] = np.arange((~is_tool).sum()), speech_ahead - 0.5
        order = order[np.argsort(turn, kind="stable")]
        self._scores[order] = np.minimum.accumulate(self._scores[order])
        return list(order.tolist())

    def _loaded(self, limit: int) -> Iterator[_Found]:
        order, step = self._order(), limit + 2
        for start in range(0, len(order), step):
            ids = {place: int(self._table["id"][self._newest[place]]) for place in order[start : start + step]}
            loaded = self._store.messages.load_fields(self._space_id, ids.values())
            for place, message_id in ids.items():
                fields, row = loaded.get(message_id), self._newest[place]
                # An index that lags far behind may still know a message by a text that it no longer has.
                if fields is None or text_digest(fields["text"]) != self._table["digest"][row]:
                    continue
                if (phrases := self._marker.phrase_spans(fields["text"])) is not None:
                    yield _Found(place, row, fields, phrases, set(words(fields["text"])), self._copies[place])

    def _hit(self, found: _Found, explain: bool) -> Hit:
        closeness = self._evidence.closeness
        closest = int(closeness.passage[found.row]) if closeness and closeness.embedded[found.row] else None
        marks, passage = self._marker.mark(found.fields["text"], found.words, found.phrases, closest)
        score = round(float(self._scores[found.place]), 4)
        explanation = self._explanation(found.place, score) if explain else None
        return Hit(
            **found.fields, score=score, passage=passage, marks=marks, folded=found.copies - 1, explanation=explanation
        )

    def _explanation(self, place: int, score: float) -> dict[str, float]:
        parts = self._ranking.ranker.explain(self._ranking.inputs[place])
        parts["kind"] = float(self._scores[place] - self._ranking.scores[place])
        shown = {name: round(part, 2) for name, part in sorted(parts.items(), key=lambda pair: -pair[1])}
        shown = {name: part for name, part in shown.items() if part}
        return shown | {"base": round(score - sum(shown.values()), 2)}
