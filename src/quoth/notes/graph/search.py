"""Notes as the hits of a search."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from quoth.core.graph import Node, NoteHit, NoteHits
from quoth.notes.graph.networks import NoteNetwork
from quoth.notes.graph.questions import TopicMatch
from quoth.notes.graph.terms import terms_in
from quoth.notes.vault.parser import title_of
from quoth.text.passages import passages
from quoth.text.secrets import mask
from quoth.text.terms import fold, is_unspaced, words

if TYPE_CHECKING:
    pass


# Notes are shown unasked beside messages, so one word of a long question is not enough.
_LEAST_COVERED = 1 / 3
_MIN_RELATIVE_SCORE = 0.3
_SUPERSEDED = 0.6
_MOST_READ_FOR_PHRASES = 1000
_PHRASE = re.compile(r'["“„]([^"“”„]+)["”“]')


def search(network: NoteNetwork, query: str, limit: int) -> NoteHits:
    match = TopicMatch(network, query)
    ranked = match.best(_LEAST_COVERED)
    if phrases := [_folded_words(phrase) for phrase in _PHRASE.findall(query) if words(phrase)]:
        ranked = [id for id in ranked[:_MOST_READ_FOR_PHRASES] if _holds(network, id, phrases)]
    good = [id for id in ranked[: 2 * limit] if match.scores[id] >= _MIN_RELATIVE_SCORE * match.scores[ranked[0]]]
    hits = {id: _hit(node, match.scores[id]) for id, node in network.nodes(good).items()}
    best = sorted(hits, key=lambda id: -hits[id].score)[:limit]
    shown = (replace(hits[id], passage=_passage(network.index.text(id)[0], match)) for id in best)
    return NoteHits(shown, network.notices)


def _hit(node: Node, score: float) -> NoteHit:
    return NoteHit(
        ref=node.ref,
        title=title_of(node.path),
        path=node.path,
        summary=node.summary,
        passage="",
        score=score * (_SUPERSEDED if node.superseded_by else 1),
        superseded_by=node.superseded_by,
        conflicts_with=node.conflicts_with,
    )


def _passage(body: str, match: TopicMatch) -> str:
    # Masked before it is cut: half a secret is not recognised.
    text = mask(body).strip()
    pieces = (text[start:end] for start, end in passages(text))
    return max(pieces, key=lambda piece: sum(match.rarity.get(term, 0) for term in sorted(terms_in(piece)))).strip()


def _holds(network: NoteNetwork, id: int, phrases: list[str]) -> bool:
    note = network.index.notes([id])[id]
    text = _folded_words(f"{title_of(note.path)} {note.summary or ''} {network.index.text(id)[0]}")
    return all(phrase in text for phrase in phrases)


def _folded_words(text: str) -> str:
    """Folded words between single spaces. In a script without spaces, each character is a word."""
    return " " + " ".join(" ".join(fold(word)) if is_unspaced(word) else fold(word) for word in words(text)) + " "
