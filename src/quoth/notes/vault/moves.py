"""Rewriting links when notes, or parts of them, move."""

import posixpath
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import quote

from quoth.core.notes import Link
from quoth.notes.vault import editor
from quoth.notes.vault.frontmatter import read_properties, split
from quoth.notes.vault.links import Resolver, is_note
from quoth.notes.vault.markdown import fold_name, with_targets
from quoth.notes.vault.parser import texts

_Rewrite = Callable[[Link, str], str]
_QUOTED = frozenset(" %()<>#?\"'")


class Moves(NamedTuple):
    """A set of moves. `place` gives the new path of what a link led to, from its old path and the link's anchor."""

    before: Resolver
    after: Resolver
    place: Callable[[str, str | None], str]

    def in_note(self, text: str, old_path: str, new_path: str) -> str:
        """A note's text, written at `old_path`, with links that lead to the same things from `new_path`."""
        rewrite, parts = self._rewrite(old_path, new_path), split(text)
        head = _in_frontmatter(text[: len(text) - len(parts.body)], rewrite)
        return head + with_targets(parts.body, rewrite, is_body=True)

    def in_body(self, body: str, old_path: str, new_path: str) -> str:
        return with_targets(body, self._rewrite(old_path, new_path), is_body=True)

    def _rewrite(self, old_path: str, new_path: str) -> _Rewrite:
        def rewrite(link: Link, written: str) -> str:
            if not (meant := self.before.resolve(link.target, old_path)):
                return written
            place = self.place(meant, link.anchor)
            if self.after.resolve(link.target, new_path) == place:
                return written
            target = self._target(link, place, new_path, _is_relative(link.target, meant, old_path))
            return target if link.wikilink else "".join(quote(each) if each in _QUOTED else each for each in target)

        return rewrite

    def _target(self, link: Link, place: str, source: str, relative: bool) -> str:
        """The first form that leads there, starting with the one that the link had."""
        steps = posixpath.relpath(f"/{place}", f"/{posixpath.dirname(source)}")
        dotted = steps if steps.startswith("../") else f"./{steps}"
        name = place.rpartition("/")[2]
        if relative:
            forms = [dotted] if link.target.startswith(".") else [steps, dotted]
        else:
            forms = [name] * ("/" not in link.target and len(self.after.candidates(name)) == 1) + [place, dotted]
        if is_note(place) and not is_note(link.target) and (link.wikilink or link.target):
            forms = [form[: -len(".md")] for form in forms]
        return next((form for form in forms if self.after.resolve(form, source) == place), forms[-1])


def _is_relative(target: str, meant: str, source: str) -> bool:
    folder = posixpath.dirname(source)
    below = bool(folder) and "/" in target and fold_name(meant).startswith(fold_name(f"{folder}/{target}"))
    return below or target.startswith(("./", "../"))


def _in_frontmatter(head: str, rewrite: _Rewrite) -> str:
    parts = split(head)
    old = read_properties(parts.source)[0]
    new = {key: _in_value(value, rewrite) for key, value in old.items()}
    changed = [key for key in old if [*texts(old[key])] != [*texts(new[key])]]
    if not changed:
        return head
    source = with_targets(parts.source, rewrite, is_body=False)
    if _as_texts(read_properties(source)[0]) == _as_texts(new):
        return "".join(parts._replace(source=source))
    # The new name needs other quotes than the old one had.
    for key in changed:
        head = editor.set_property(head, key, new[key])
    return head


def _in_value(value: Any, rewrite: _Rewrite) -> Any:
    match value:
        case str() | [[str() | int()]]:
            return with_targets(next(texts(value)), rewrite, is_body=False)
        case list():
            return [_in_value(each, rewrite) for each in value]
        case dict():
            return {key: _in_value(each, rewrite) for key, each in value.items()}
    return value


def _as_texts(properties: dict[str, Any]) -> dict[str, list[str]]:
    return {key: [*texts(value)] for key, value in properties.items()}
