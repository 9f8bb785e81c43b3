"""What a note that Quoth writes must have, and must not hold."""

import re
import unicodedata

from quoth.model.errors import InvalidInput
from quoth.model.notes import FACETS, SCOPES, TYPES, Note
from quoth.model.secrets import secrets_in
from quoth.vault.markdown import TAG_LETTERS
from quoth.vault.parsing import fold, texts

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
    return next((f"[[{each}]]" for each in TYPES if fold(each) == fold(name).strip("[] ")), name)


def is_quoths(note: Note) -> bool:
    """Whether Quoth wrote it. Only such notes are held to the contract."""
    return note.properties.get("ref") == note.ref


def missing(note: Note) -> list[str]:
    """What the note lacks, each as words that follow "It needs"."""
    summary = note.properties.get("summary")
    tags = [fold(tag) for tag in texts(note.properties.get("tags"))]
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
    """Refuse what a write would make wrong. What was wrong before it does not stand in its way."""
    known = _secrets(old) if old else {}
    if kinds := [kind for secret, kind in _secrets(new, why).items() if secret not in known]:
        raise InvalidInput(f"This seems to hold a secret ({kinds[0]}), so nothing was written. Say where it is kept.")
    lacked = missing(old) if old else []
    if is_quoths(new) and (needs := [need for need in missing(new) if need not in lacked]):
        raise InvalidInput(f"The note was not written. It needs {'; '.join(needs)}.")


def _secrets(note: Note, *more: str) -> dict[str, str]:
    pieces = [note.title, note.frontmatter, note.body, *texts(dict(note.properties)), *more]
    return {text[each.start : each.end]: each.kind for text in pieces for each in secrets_in(text)}
