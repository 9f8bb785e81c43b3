"""Every regular expression of the product, run on long texts that are built from its own repeats."""

import ast
import pkgutil
import re
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from re import _compiler, _parser

import quoth
from fuzzing.clock import outgrows, takes_over
from quoth.text import decisions
from quoth.text.secrets.forms import FORMS

_ANCHORED = {"match", "fullmatch"}
_METHODS = _ANCHORED | {"search", "finditer", "findall", "sub", "subn", "split"}
_ALPHABET = " a1A.-\n\t_/:*<>[](){}\"'`\\=@#,;|&%+~!?$é中\u200e\u0301"
_ENDS = ("", "\0", "\n\0")
# The cheapest quadratic pattern must take a notable time at this length, on a fast machine too.
_LENGTH = 4000
# Patterns that never meet a text longer than this, and need only be quick on such a one.
_BOUNDED = {
    "quoth.derived.insights.rules:": 400,
    "quoth.derived.insights.entities:": 400,
    "quoth.derived.insights.todos:": 400,
    "quoth.text.cues:_QUOTED": 400,
    "quoth.text.decisions:": 400,
    "quoth.text.news:": 400,
    "quoth.sources.transcripts.zoom_chat:_RECIPIENT": 300,
    "quoth.notes.vault.contract:": 400,
}


@dataclass(frozen=True)
class Use:
    place: str
    pattern: re.Pattern
    method: str

    def run(self, text):
        if self.method in _ANCHORED:
            getattr(self.pattern, self.method)(text)
        else:
            self.pattern.findall(text)


def modules(package=quoth):
    inside = pkgutil.walk_packages(getattr(package, "__path__", []), f"{package.__name__}.")
    return [package, *(import_module(each.name) for each in inside if not each.name.endswith("__main__"))]


@cache
def syntax_of(module):
    return list(ast.walk(ast.parse(Path(module.__file__).read_text("utf-8"))))


def uses():
    """Each pattern with each way in which it is called: one that is only matched at the start may lack an anchor."""
    found = {}
    for module in modules():
        for name, pattern, methods in (*_named(module), *_inline(module)):
            for method in methods:
                method = method if method in _ANCHORED else "search"
                found.setdefault((pattern, method), Use(f"{module.__name__}:{name}", pattern, method))
    # These are compiled at their first use.
    forms = [Use(f"secret form {number}", re.compile(form.pattern), "search") for number, form in enumerate(FORMS)]
    cues = [*decisions._self_contained_cues(), *decisions._loose_cues(by_assistant=False)]
    return [*found.values(), *forms, *(Use(f"{decisions.__name__}:cue", cue, "search") for cue in cues)]


def _named(module):
    held = {name: found for name, value in vars(module).items() if (found := list(_patterns_in(value)))}
    calls = [
        (ast.unparse(node.value), node.attr)
        for node in (syntax_of(module) if held else ())
        if isinstance(node, ast.Attribute) and node.attr in _METHODS
    ]
    through_a_variable = {method for owner, method in calls if owner not in (*held, "re") and method != "split"}
    for name, patterns in held.items():
        methods = {method for owner, method in calls if owner == name} or through_a_variable or {"search"}
        yield from ((name, pattern, methods) for pattern in patterns)


def _patterns_in(value, depth=4):
    if isinstance(value, re.Pattern):
        yield value
    elif depth and isinstance(value, dict):
        yield from _patterns_in([*value, *value.values()], depth)
    elif depth and isinstance(value, list | tuple):
        for item in value:
            yield from _patterns_in(item, depth - 1)
    elif depth and is_dataclass(value) and not isinstance(value, type):
        yield from _patterns_in([getattr(value, each.name, None) for each in fields(value)], depth)


def _inline(module):
    for node in syntax_of(module):
        match node:
            case ast.Call(ast.Attribute(ast.Name("re"), method), [source, *_]) | ast.Attribute(
                ast.Call(ast.Name("pattern"), [source]), method
            ) if method in _METHODS:
                # A pattern that is made from an argument is reached through its parser's target.
                with suppress(NameError):
                    pattern = re.compile(eval(ast.unparse(source), vars(module)))
                    yield str(node.lineno), pattern, {method}


def slow_text(use):
    """The start, the repeated piece and the end of a text on which the pattern is slower than linear, if any."""
    is_bytes = isinstance(use.pattern.pattern, bytes)
    bound = next((length for place, length in _BOUNDED.items() if use.place.startswith(place)), None)
    for start, piece in _pumps(use):
        for end in _ENDS:

            def make(length, start=start, piece=piece, end=end):
                text = start + piece * (length // len(piece) + 1) + end
                return text.encode() if is_bytes else text

            if (
                takes_over(0.2, use.run, make(bound))
                if bound
                else outgrows(use.run, make, _LENGTH, notable=0.001, cap=0.5)
            ):
                return start, piece, end
    return None


def _pumps(use):
    tree = _parser.parse(use.pattern.pattern, use.pattern.flags)
    pumps = {}
    for start, body in _repeats(tree, ""):
        for piece in _pieces(body):
            pumps[start, piece] = None
            if use.method not in _ANCHORED:
                # A search starts again at every opening, and each may run to the end.
                pumps["", start + piece] = pumps["", start] = None
    return [(start, piece) for start, piece in pumps if piece]


def _repeats(tree, start):
    """Each repeat with no small bound, and a text that leads to it."""
    for number, (kind, value) in enumerate(tree):
        if kind.name.endswith("_REPEAT") and value[1] > 200:
            for is_full in (False, True):
                yield start + _sample(tree[:number], is_full), value[2]
        for branch in _branches(kind, value):
            yield from _repeats(branch, start + _sample(tree[:number]))


def _branches(kind, value):
    match kind.name:
        case "BRANCH":
            return value[1]
        case "ATOMIC_GROUP":
            return [value]
        case "SUBPATTERN" | "ASSERT" | "ASSERT_NOT" | "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
            return [value[-1]]
    return []


def _pieces(body):
    if len(body) > 1:
        return [_sample(body), _sample(body, is_full=True)]
    if branches := _branches(*body[0]):
        return [piece for branch in branches if branch for piece in _pieces(branch)]
    characters = _characters(body)
    return [*characters[:7], "a " * ("a" in characters and " " in characters)]


def _sample(tree, is_full=False):
    """A short text that matches. A full one takes the optional parts too."""
    text = ""
    for number, (kind, value) in enumerate(tree):
        if kind.name.endswith("_REPEAT"):
            text += _sample(value[2], is_full) * max(value[0], is_full)
        elif kind.name == "LITERAL":
            text += chr(value)
        elif kind.name in ("IN", "ANY", "NOT_LITERAL"):
            characters = _characters(tree[number : number + 1])
            text += "a" if "a" in characters else characters[:1]
        elif not kind.name.startswith("ASSERT"):
            text += "".join(_sample(branch, is_full) for branch in _branches(kind, value)[:1])
    return text


_taken = {}


def _characters(single):
    """Some of those that a one-character pattern takes."""
    key = repr(single)
    if key not in _taken:
        named = "".join(chr(int(code)) for code in re.findall(r"(?:LITERAL, |RANGE, \()(\d+)", key))
        try:
            takes = _compiler.compile(single, single.state.flags).fullmatch
            _taken[key] = "".join(dict.fromkeys(filter(takes, _ALPHABET + named)))
        except TypeError:
            _taken[key] = ""
    return _taken[key]
