"""The graph's answers, and notes as hits, within a budget."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import tzinfo
from functools import cache
from typing import Any

from quoth.core.graph import Edge, GraphAnswer, Node, NoteHit
from quoth.core.records import Message
from quoth.render.escape import json_text
from quoth.render.json import as_json
from quoth.render.markup import escaped, masked_line
from quoth.render.plain import CUT, clock, fitting, label, largest, speaker, tokens
from quoth.text.evidence import subject_of, supporting_sentence
from quoth.text.secrets import Masker

BUDGET = 2000
_NAME = 120
_SUMMARY = 300
_QUOTE = 400
_MOST_LISTED = 5
# This many quotes come before a node's neighbours, and the others after them.
_FIRST_QUOTES = 3
_NOTHING = {
    "hubs": "The graph is empty.",
    "query": "Nothing in the graph matches.",
    "path": "No path joins the two.",
    "tagged": "Nothing has that tag.",
}


def answer_text(answer: GraphAnswer, zone: tzinfo, budget: int = BUDGET, *, for_model: bool = True) -> str:
    """The answer in at most `budget` tokens, with what was left out. Secrets are masked, and markup for a model."""
    writer = _GraphWriter(for_model)
    notices = "".join(fitting((writer.line(notice, _QUOTE) + "\n" for notice in answer.notices), budget // 3))

    def text(part: GraphAnswer, brief: bool) -> str:
        body = writer.answer(part, zone, brief) if answer.nodes else _NOTHING[answer.question] + "\n"
        return body + _left_out(answer, part, brief) + notices

    whole = text(*_fitted(answer, lambda part, brief: tokens(text(part, brief)) <= budget))
    return next((each for each in (whole, f"{CUT}\n") if tokens(each) <= budget), "")


def answer_json(answer: GraphAnswer, budget: int = BUDGET) -> dict[str, Any]:
    """The answer as JSON that fits `budget`, unless that is too small for an empty document."""
    notices = fitting(answer.notices, budget // 4)

    def document(part: GraphAnswer, brief: bool) -> dict[str, Any]:
        return {
            "nodes": [_node_json(node, brief) for node in part.nodes],
            "edges": [vars(edge) for edge in part.edges],
            "evidence": [_quote_json(message, part) for message in part.evidence],
            "left_out": _omissions(answer, part, brief),
            "notices": notices,
        }

    return document(*_fitted(answer, lambda part, brief: tokens(json_text(document(part, brief)) + "\n") <= budget))


def note_hits_text(
    hits: Sequence[NoteHit], budget: int | None, *, for_model: bool = True, heading: str = "Notes"
) -> tuple[str, int]:
    """Notes under a heading of their own, in at most `budget` tokens, and how many it holds. Empty if none fits."""
    writer = _GraphWriter(for_model)

    def text(count: int, brief: bool = False) -> str:
        rest = f"Left out: {_counted(len(hits) - count, 'more note')}.\n" if count < len(hits) else ""
        return f"{heading}:\n" + "".join(writer.hit(hit, brief) for hit in hits[:count]) + rest

    for brief in (False, True):
        if count := largest(len(hits), lambda size: budget is None or tokens(text(size, brief)) <= budget):  # noqa: B023
            return text(count, brief), count
    return "", 0


def note_hits_json(hits: Sequence[NoteHit], budget: int | None) -> list[dict[str, Any]]:
    """The best notes, as many as cost at most `budget` tokens with the commas between them."""
    entries = [vars(hit) | {"score": round(hit.score, 3)} for hit in hits]
    return entries if budget is None else entries[: len(fitting((json_text(each) + ", " for each in entries), budget))]


def _fitted(answer: GraphAnswer, fits: Callable[[GraphAnswer, bool], bool]) -> tuple[GraphAnswer, bool]:
    """The most that fits, and whether summaries had to go for it. A path gives them up before it loses a step."""
    parts = len(answer.nodes) + len(answer.evidence)
    if fits(answer, False):
        return answer, False
    count = largest(parts, lambda size: fits(_first(answer, size), False))
    if not count and any(node.passage for node in answer.nodes):
        return _fitted(replace(answer, nodes=tuple(replace(node, passage=None) for node in answer.nodes)), fits)
    if count and answer.question != "path":
        return _first(answer, count), False
    count = largest(parts, lambda size: fits(_first(answer, size), True))
    return _first(answer, count), count > 0


def _first(answer: GraphAnswer, parts: int) -> GraphAnswer:
    quotes = max(min(parts - 1, _FIRST_QUOTES, len(answer.evidence)), parts - len(answer.nodes), 0)
    nodes = answer.nodes[: parts - quotes]
    names = {node.name for node in nodes}
    edges = tuple(edge for edge in answer.edges if edge.source in names and edge.target in names)
    return replace(answer, nodes=nodes, edges=edges, evidence=answer.evidence[:quotes])


def _omissions(answer: GraphAnswer, part: GraphAnswer, brief: bool) -> dict[str, int]:
    return {
        "nodes": answer.left_out + len(answer.nodes) - len(part.nodes),
        "evidence": len(answer.evidence) - len(part.evidence),
        "summaries": brief * sum(bool(node.summary) for node in part.nodes),
    }


def _left_out(answer: GraphAnswer, part: GraphAnswer, brief: bool) -> str:
    counts = _omissions(answer, part, brief)
    said = [_counted(counts[key], noun) for key, noun in (("nodes", "node"), ("evidence", "quote")) if counts[key]]
    said += ["the summaries"] * bool(counts["summaries"])
    advice = " Raise the budget, or ask more narrowly." if part.nodes and (brief or part != answer) else ""
    return f"Left out: {', '.join(said)}.{advice}\n" if said else ""


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _node_json(node: Node, brief: bool) -> dict[str, Any]:
    summary = None if brief or not node.summary else masked_line(node.summary, _SUMMARY)
    return vars(node) | {"summary": summary, "passage": None if brief else node.passage}


def _cited_words(message: Message, answer: GraphAnswer) -> str:
    """A long message from the sentence on that the note rests on, masked."""
    if len(message.text) <= _QUOTE or not answer.nodes:
        return masked_line(message.text, _QUOTE, message.asked_for)
    node = answer.nodes[0]
    sentence, _ = supporting_sentence(
        message.text, subject_of(f"{node.name} {node.summary or ''} {node.passage or ''}")
    )
    start = max(message.text.find(sentence), 0)
    words = Masker(message.text, message.asked_for).span(start, start + 2 * _QUOTE)
    return "… " * bool(start) + label(words, _QUOTE)


def _quote_json(message: Message, answer: GraphAnswer) -> dict[str, Any]:
    fields = {name: as_json(getattr(message, name)) for name in ("ref", "author", "role", "time")}
    return fields | {"text": _cited_words(message, answer)}


class _GraphWriter:
    """A header at the margin, with stored text quoted below it."""

    def __init__(self, for_model: bool) -> None:
        self._escape: Callable[[str], str] = escaped if for_model else str
        # Fitting a budget writes the same lines many times.
        self._masked_line = cache(masked_line)

    def line(self, text: str, most: int = _NAME, asked_for: str | None = None) -> str:
        return self._escape(self._masked_line(text, most, asked_for))

    def answer(self, answer: GraphAnswer, zone: tzinfo, brief: bool) -> str:
        """Each edge stands under the later of its two nodes."""
        place = {node.name: number for number, node in enumerate(answer.nodes)}
        blocks = [self._node(node, brief) for node in answer.nodes]
        for edge in answer.edges:
            blocks[max(place[edge.source], place[edge.target])] += self._edge(edge)
        if answer.question == "explain" and blocks:
            first = answer.nodes[0]
            blocks[0] += f"  in {self.line(first.path, _SUMMARY)}\n" if first.path and not brief else ""
            blocks[0] += "".join(self._quote(message, answer, zone) for message in answer.evidence)
        return "".join(blocks)

    def hit(self, hit: NoteHit, brief: bool) -> str:
        scope = [f"project {self._listed(hit.projects)}"] if hit.projects else []
        header = " · ".join([self.line(hit.title), "note", hit.ref, *scope, *self._warnings(hit)])
        return header + "\n" + ("" if brief else self._said(hit))

    def _said(self, note: Node | NoteHit) -> str:
        repeats = (note.summary or "").removesuffix("…") in (note.passage or "")
        quoted = [(None if repeats else note.summary, _SUMMARY), (note.passage, _QUOTE)]
        return "".join(f"  | {self.line(text, most)}\n" for text, most in quoted if text)

    def _node(self, node: Node, brief: bool) -> str:
        details = [self.line(node.name), self.line(node.type or "")]
        if not brief:
            details += [self.line(node.ref), _counted(node.links, "link"), self._listed(node.tags, "#")]
        summary = "" if brief else self._said(node)
        return " · ".join(filter(None, details + self._warnings(node))) + "\n" + summary

    def _warnings(self, node: Node | NoteHit) -> list[str]:
        warnings = (("SUPERSEDED by", node.superseded_by), ("CONFLICTS with", node.conflicts_with))
        return [f"{warning} {self._listed(names)}" for warning, names in warnings if names]

    def _edge(self, edge: Edge) -> str:
        return f"  {self.line(edge.source)} --{self.line(edge.relation)}--> {self.line(edge.target)}\n"

    def _quote(self, message: Message, answer: GraphAnswer, zone: tzinfo) -> str:
        details = [self.line(speaker(message)), clock(message.time, zone), message.ref]
        return f"  cites {' · '.join(filter(None, details))}\n    | {self._escape(_cited_words(message, answer))}\n"

    def _listed(self, names: Sequence[str], sign: str = "") -> str:
        more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
        return ", ".join(sign + self.line(name) for name in names[:_MOST_LISTED]) + more
