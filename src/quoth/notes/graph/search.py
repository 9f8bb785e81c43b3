"""Notes as the hits of a search."""

import re

from quoth.core.graph import Node, NoteHit, NoteHits
from quoth.notes.graph.networks import NoteNetwork
from quoth.notes.graph.passages import best_passage
from quoth.notes.graph.questions import TopicMatch
from quoth.notes.graph.refresh import id_of
from quoth.notes.vault.parser import title_of
from quoth.text.secrets import mask
from quoth.text.terms import fold, is_unspaced, words

# Notes are shown unasked beside messages, so one word of a long question is not enough.
_LEAST_COVERED = 1 / 3
_MIN_RELATIVE_SCORE = 0.3
_SUPERSEDED = 0.6
# So many notes beyond the limit are read, since one that answers may match less well than some that do not.
_SPARE = 7
_MOST_READ_FOR_PHRASES = 1000
_PHRASE = re.compile(r'["“„]([^"“”„]+)["”“]')


def search(network: NoteNetwork, query: str, limit: int, project: str | None = None) -> NoteHits:
    """Those that answer come first. With a `project`, none that is limited to another."""
    match = TopicMatch(network, query)
    ranked = match.best(_LEAST_COVERED)
    if phrases := [_folded_words(phrase) for phrase in _PHRASE.findall(query) if words(phrase)]:
        ranked = [id for id in ranked[:_MOST_READ_FOR_PHRASES] if _holds(network, id, phrases)]
    nodes = network.nodes(ranked[: limit + _SPARE])
    hits = [_hit(node, match.scores[id], network.body(id), query, match) for id, node in nodes.items()]
    hits = [each for each in hits if not project or each.holds_in(project)]
    least = _MIN_RELATIVE_SCORE * max((each.score for each in hits), default=0)
    good = [each for each in hits if each.answers or each.score >= least * (_SUPERSEDED if each.superseded_by else 1)]
    best = NoteHits(sorted(good, key=lambda each: (not each.answers, -each.score))[:limit], network.notices)
    best.has_more = len(good) > limit
    return best


def latest(network: NoteNetwork, paths: list[str]) -> list[NoteHit]:
    """The notes at these paths that still hold, each whole."""
    nodes = network.nodes(ids := [id_of(path) for path in paths])
    current = ((nodes[id], network.body(id).strip()) for id in ids if id in nodes and not nodes[id].superseded_by)
    return [
        NoteHit(
            ref=node.ref, title=title_of(node.path), path=node.path, summary=node.summary, passage=mask(body), score=0
        )
        for node, body in current
    ]


def _hit(node: Node, score: float, body: str, query: str, match: TopicMatch) -> NoteHit:
    passage = best_passage(node, body, query, match.rarity)
    tagged = tuple(tag.split("/")[1] for tag in node.tags if tag.startswith("project/"))
    return NoteHit(
        ref=node.ref,
        title=title_of(node.path),
        path=node.path,
        summary=node.summary,
        passage=passage.text,
        score=score * (_SUPERSEDED if node.superseded_by else 1),
        superseded_by=node.superseded_by,
        conflicts_with=node.conflicts_with,
        answers=passage.answers,
        projects=tagged if "scope/project" in node.tags else (),
    )


def _holds(network: NoteNetwork, id: int, phrases: list[str]) -> bool:
    note = network.index.notes([id])[id]
    text = _folded_words(f"{title_of(note.path)} {note.summary or ''} {network.index.text(id)[0]}")
    return all(phrase in text for phrase in phrases)


def _folded_words(text: str) -> str:
    """Folded words between single spaces. In a script without spaces, each character is a word."""
    return " " + " ".join(" ".join(fold(word)) if is_unspaced(word) else fold(word) for word in words(text)) + " "
