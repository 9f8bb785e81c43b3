"""Which file a link means, by Obsidian's rules, and keeping links true when notes move."""

import posixpath
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple
from urllib.parse import quote

from quoth.core.notes import Link
from quoth.notes.vault import editor
from quoth.notes.vault.frontmatter import read_properties, split
from quoth.notes.vault.markdown import fold_name, with_targets
from quoth.notes.vault.parser import texts

# Which file a link means, by Obsidian's rules.

_ATTACHMENT = re.compile(
    r"\.(?:3gp|avif|base|bmp|canvas|csv|docx|epub|excalidraw|flac|gif|heic|jpe?g|m4a|mkv|mov|mp[34]|og[gv]|opus|pdf|png"
    r"|pptx|svg|tiff?|txt|wav|web[mp]|xlsx|zip)$",
    re.IGNORECASE,
)


def name_key(path_or_target: str) -> str:
    """A link can only resolve to a file with the same key, so a new or removed file affects just those links."""
    return fold_name(path_or_target.rpartition("/")[2]).removesuffix(".md")


def is_note(path: str) -> bool:
    return path[-3:].lower() == ".md"


def is_canvas(path: str) -> bool:
    return path.lower().endswith(".canvas")


def is_editable(path: str) -> bool:
    """Whether it is of a kind that Quoth may change."""
    return is_note(path) or is_canvas(path)


def names_attachment(target: str) -> bool:
    """Whether an unresolved link looks like a missing image or document rather than a note not yet written."""
    return bool(_ATTACHMENT.search(target))


class Resolver:
    """Built from the paths of notes and attachments. Aliases resolve nothing."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._named: dict[str, list[str]] = {}
        for path in paths:
            self._named.setdefault(name_key(path), []).append(path)

    def after(self, added: Iterable[str], removed: Iterable[str]) -> "Resolver":
        """How links would resolve once these files have come and gone."""
        changed = Resolver(())
        named = changed._named = dict(self._named)
        for path in removed:
            named[name_key(path)] = [each for each in named.get(name_key(path), ()) if each != path]
        for path in added:
            named[name_key(path)] = [*named.get(name_key(path), ()), path]
        return changed

    def resolve(self, target: str, source: str = "") -> str | None:
        """The path that a link in the note at `source` leads to, if any."""
        if not target:
            return source or None
        found = self.candidates(target, source)
        return found[0] if found else None

    def candidates(self, target: str, source: str = "") -> list[str]:
        """Every file that the target can mean, Obsidian's choice first."""
        named = self._named.get(name_key(target))
        if not named:
            return []
        folder, anchored = source.rpartition("/")[0], target.startswith(("./", "../", "/"))
        if anchored:
            target = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
        wanted = fold_name(target)
        # A file with no extension is never a target.
        forms = (wanted, f"{wanted}.md") if "." in wanted.rpartition("/")[2] else (f"{wanted}.md",)
        endings = () if anchored else tuple(f"/{form}" for form in forms)
        found = [path for path in named if fold_name(path) in forms or fold_name(path).endswith(endings)]
        if len(found) > 1:
            beside = [fold_name(folder) + ending for ending in endings]
            found.sort(
                key=lambda p: (fold_name(p) not in forms, fold_name(p) not in beside, len(p), target not in p, p)
            )
        return found


# Keeping links true when notes, or parts of them, move.

_Rewrite = Callable[[Link, str], str]
_QUOTED = frozenset(" %()<>#?\"'")


class Moves(NamedTuple):
    """`place` says where what a link led to is now, given its old path and the link's anchor."""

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
