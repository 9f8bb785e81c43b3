"""The layout of the site's two pictures, a bar chart and a note's neighbours. The templates draw them as SVG."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from quoth.chats.browsing import Activity, ActivityPeriod, Unit
from quoth.core.graph import GraphAnswer, Node

_PERIOD_NAMES = {
    "day": "{0.day} {0:%b %Y}",
    "week": "Week of {0.day} {0:%b %Y}",
    "month": "{0:%b %Y}",
    "year": "{0:%Y}",
}
_LOWEST_BAR = 2

WIDTH, BOX_WIDTH, BOX_HEIGHT = 320, 136, 40
_ROW, _GAP, _DRAWN_EACH_WAY = 48, 20, 8
# Room in a box, and in the one in the middle, in narrow letters.
_LETTERS, _MIDDLE_LETTERS = 19, 30


class Bar(NamedTuple):
    """In percent of the picture, which can so take any width without stretching."""

    period: ActivityPeriod
    name: str
    x: float
    height: float


class Chart(NamedTuple):
    unit: Unit
    bars: list[Bar]
    width: float
    highest: Bar


def bars(activity: Activity) -> Chart:
    width, most = 100 / len(activity.periods), max(each.messages for each in activity.periods)
    drawn = [
        Bar(
            period=each,
            name=_PERIOD_NAMES[activity.unit].format(each.start),
            x=round(number * width, 3),
            height=round(max(100 * each.messages / most, _LOWEST_BAR), 2) if each.messages else 0,
        )
        for number, each in enumerate(activity.periods)
    ]
    return Chart(activity.unit, drawn, round(width, 3), max(drawn, key=lambda bar: bar.period.messages))


class Neighbour(NamedTuple):
    node: Node
    relation: str


class Box(NamedTuple):
    neighbour: Neighbour
    name: str
    relation: str
    x: int
    y: int
    # An SVG path that runs the way the link does.
    line: str


class Picture(NamedTuple):
    """A note in the middle, with those that link to it above and those that it links to below."""

    name: str
    y: int
    boxes: list[Box]
    height: int
    left_out: int


def neighbours(answer: GraphAnswer) -> tuple[list[Neighbour], list[Neighbour]]:
    """Of the first node: those that link to it, and those that it links to, in the answer's order."""
    middle, relations = answer.nodes[0].name, defaultdict(list)
    for edge in answer.edges:
        relations[edge.source, edge.target].append(edge.relation.replace("_", " "))
    return (
        [Neighbour(node, ", ".join(found)) for node in answer.nodes[1:] if (found := relations[node.name, middle])],
        [Neighbour(node, ", ".join(found)) for node in answer.nodes[1:] if (found := relations[middle, node.name])],
    )


def around(node: Node, incoming: Sequence[Neighbour], outgoing: Sequence[Neighbour]) -> Picture:
    above, below = incoming[:_DRAWN_EACH_WAY], outgoing[:_DRAWN_EACH_WAY]
    y = _extent(above)
    boxes = [*_boxes(above, y, -1), *_boxes(below, y, 1)]
    left_out = len(incoming) + len(outgoing) - len(boxes)
    return Picture(_fitted(node.name, _MIDDLE_LETTERS), y, boxes, y + BOX_HEIGHT + _extent(below), left_out)


def _extent(side: Sequence[Neighbour]) -> int:
    return -(-len(side) // 2) * _ROW + _GAP if side else 0


def _boxes(side: Sequence[Neighbour], middle_y: int, direction: int) -> Iterator[Box]:
    """In pairs on both sides of a stem, the first ones nearest to the middle."""
    stem = WIDTH // 2
    for number, each in enumerate(side):
        row, is_right = divmod(number, 2)
        x, y = is_right * (WIDTH - BOX_WIDTH), middle_y + direction * (_GAP + (row + 1) * _ROW)
        edge, level = x if is_right else BOX_WIDTH, y + BOX_HEIGHT // 2
        bend = stem + (12 if is_right else -12)
        if direction < 0:
            line = f"M{edge} {level}H{bend}Q{stem} {level} {stem} {level + 12}V{middle_y}"
        else:
            line = f"M{stem} {middle_y + BOX_HEIGHT}V{level - 12}Q{stem} {level} {bend} {level}H{edge}"
        yield Box(each, _fitted(each.node.name, _LETTERS), _fitted(each.relation, _LETTERS), x, y, line)


def _fitted(text: str, room: int) -> str:
    widths = accumulate(map(_width, text[: 2 * room]))
    kept = sum(width <= room for width in widths)
    return text if kept == len(text) else text[: kept - 1].rstrip() + "…"


def _width(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF":
        return 2
    return 1.4 if letter.isupper() or letter in "mw" else 1
