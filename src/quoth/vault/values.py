"""Property values as they are given, checked and put in the form in which they are written."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

from quoth.feature import Bound
from quoth.model.errors import InvalidInput, NotFound
from quoth.model.names import is_ref
from quoth.model.notes import EDGES, Note
from quoth.vault.contract import checked_tag, checked_text, safe_title, type_link
from quoth.vault.markdown import links_in
from quoth.vault.reading import VaultReader
from quoth.vault.resolving import Resolver

LISTS = ("tags", "aliases", "cites", *EDGES)


class Values:
    """For one write."""

    def __init__(self, bound: Bound, vault: VaultReader) -> None:
        self._bound = bound
        self._vault = vault

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(self._vault.listing().notes)

    def checked(self, key: str, value: Any) -> Any:
        if not checked_text(key).strip() or not key.isprintable():
            raise InvalidInput("A property needs a name, on one line.")
        if key in LISTS or isinstance(value, list | tuple):
            items = value if isinstance(value, list | tuple) else [] if value is None else [value]
            checked = [self._item(key, item) for item in items]
            return list(dict.fromkeys(checked)) if key in LISTS else checked
        return self._item(key, value)

    def _item(self, key: str, value: Any) -> Any:
        if not isinstance(value, str | int | float | None) or (isinstance(value, float) and not math.isfinite(value)):
            raise InvalidInput(f"{key} cannot be {value!r}. Give text, a number, true or false, or a list of those.")
        rules: dict[str, Callable[[str], str]] = {"tags": checked_tag, "type": type_link, "cites": self._citation}
        if rule := self._link if key in EDGES else rules.get(key):
            return rule(checked_text(str(value)))
        return checked_text(value) if isinstance(value, str) else value

    def _citation(self, given: str) -> str:
        ref = given.strip().lower()
        if not is_ref(ref, "m") or not self._bound.store.messages.place(self._bound.space_id, ref):
            raise NotFound(f"No message in this space has the ref {given!r}. Cite the ref that a search gave.")
        return ref

    def leads_somewhere(self, link: str) -> bool:
        return any(self.resolver.resolve(each.target) for each in links_in(link) if each.target)

    def _link_name(self, note: Note) -> str:
        return note.title if self.resolver.candidates(note.title) == [note.path] else note.path[: -len(".md")]

    def _link(self, given: str) -> str:
        """A wikilink from a wikilink, a title, an alias or a note's ref. The note need not exist yet."""
        name = given.strip()
        if is_ref(name, "n"):
            name = self._link_name(self._vault.read(name))
        elif name and "[[" not in name and "]]" not in name and not self.leads_somewhere(f"[[{name}]]"):
            # Obsidian follows neither an alias nor a title that had to be changed to make a file name.
            aliased = self._vault.with_alias(name)
            name = self._link_name(aliased[0]) if len(aliased) == 1 else safe_title(name)
        link = name if name.startswith("[[") else f"[[{name}]]"
        found = links_in(link)
        if len(found) != 1 or not found[0].target or link.count("[[") != 1 or link.find("]]") != len(link) - 2:
            raise InvalidInput(f"{given!r} does not name one note. Give a title, a ref or a [[link]].")
        return link
