"""The rules for what Quoth writes into a note: valid titles and values, required properties, no secrets."""

import math
import re
import unicodedata
from collections.abc import Callable
from functools import cached_property
from typing import Any

from quoth.core.errors import InvalidInput, NotFound
from quoth.core.names import is_ref
from quoth.core.notes import EDGES, FACETS, SCOPES, TYPES, Note
from quoth.core.sharing import FORGOTTEN_REF
from quoth.notes.vault.links import Resolver
from quoth.notes.vault.markdown import TAG_LETTERS, fold_name, links_in
from quoth.notes.vault.parser import QUOTES, texts
from quoth.notes.vault.reader import VaultReader
from quoth.store.scope import SpaceScope
from quoth.text.secrets import secrets_in

# The properties that always hold a list.
LISTS = ("tags", "aliases", "cites", QUOTES, *EDGES)
_MAX_TITLE_BYTES = 200
_MAX_SUMMARY = 500
# What some system forbids in a file name, or Obsidian in a link.
_NOT_IN_TITLE = re.compile(r'[<>:"/\\|?*#^\[\]`\x00-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069\ufeff]')
_DEVICE = re.compile(r"(?:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³])(?= *(?:\.|$))", re.IGNORECASE)
_TAG = re.compile(f"{TAG_LETTERS}+")
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")


def safe_title(title: str) -> str:
    """The title as a file name that works on every system and in a link."""
    name = " ".join(_NOT_IN_TITLE.sub(" ", unicodedata.normalize("NFC", checked_text(title))).split())
    name = re.sub(r"(?:\.md|[. ])+$", "", name[: 2 * _MAX_TITLE_BYTES], flags=re.IGNORECASE).lstrip(". ")
    if device := _DEVICE.match(name):
        name = f"{device[0]}_{name[device.end() :]}"
    if not name or len(name.encode()) > _MAX_TITLE_BYTES:
        raise InvalidInput(f"The title is the file's name: give a few words, in at most {_MAX_TITLE_BYTES} bytes.")
    return name


def checked_text(text: str) -> str:
    if _NOT_TEXT.search(text):
        raise InvalidInput("A note holds text, and this has bytes that are not text. Give it in UTF-8.")
    return text


def checked_tag(tag: str) -> str:
    name = tag.strip().removeprefix("#")
    if not _TAG.fullmatch(name) or name.isdecimal() or "" in name.split("/"):
        raise InvalidInput(f"{tag!r} is not a tag. Use letters, digits, _ and - without spaces, as in tool/git.")
    return name


def type_link(name: str) -> str:
    """`[[Decision]]` for decision. Any other name is left as it is."""
    return next((f"[[{each}]]" for each in TYPES if fold_name(each) == fold_name(name).strip("[] ")), name)


def written_by_quoth(note: Note) -> bool:
    """Whether Quoth wrote it. Only such notes are held to the contract."""
    return note.properties.get("ref") == note.ref


def missing(note: Note) -> list[str]:
    """What the note lacks, each as words that follow "It needs"."""
    summary = note.properties.get("summary")
    tags = [fold_name(tag) for tag in texts(note.properties.get("tags"))]
    scopes = [tag.removeprefix("scope/") for tag in tags if tag.startswith("scope/")]
    needs = {
        f"a summary of one line, up to {_MAX_SUMMARY} characters": isinstance(summary, str)
        and len(summary.strip().splitlines()) == 1
        and len(summary) <= _MAX_SUMMARY,
        "one scope, scope/global or scope/project": len(scopes) == 1 and scopes[0] in SCOPES,
        f"a tag under one of {'/, '.join(FACETS)}/": any(tag.split("/")[0] in FACETS for tag in tags if "/" in tag),
        f"a type out of {', '.join(TYPES)}": [*texts(note.properties.get("type"))] in [[f"[[{t}]]"] for t in TYPES],
    }
    return [need for need, met in needs.items() if not met]


def enforce(old: Note | None, new: Note, why: str) -> None:
    """Refuse a write that adds a secret or loses a required property. Faults that the note had before pass."""
    known = _secrets(old) if old else {}
    if kinds := [kind for secret, kind in _secrets(new, why).items() if secret not in known]:
        raise InvalidInput(f"This seems to hold a secret ({kinds[0]}), so nothing was written. Say where it is kept.")
    lacked = missing(old) if old else []
    if written_by_quoth(new) and (needs := [need for need in missing(new) if need not in lacked]):
        raise InvalidInput(f"The note was not written. It needs {'; '.join(needs)}.")


def _secrets(note: Note, *more: str) -> dict[str, str]:
    pieces = [note.title, note.frontmatter, note.body, *texts(dict(note.properties)), *more]
    return {text[each.start : each.end]: each.kind for text in pieces for each in secrets_in(text)}


class PropertyValues:
    """Validates the property values of one write, and puts them in the form in which they are written."""

    def __init__(self, scope: SpaceScope, vault: VaultReader) -> None:
        self._scope = scope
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
        is_stored = is_ref(ref, "m") and self._scope.store.messages.place(self._scope.space_id, ref)
        if not is_stored and ref != FORGOTTEN_REF:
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
