"""A note's `quotes`: for each message in its `cites`, a line that a person can read, with author, date and words.

They are a property, so that no edit of the body parts them from the note, and no search takes them for its own words.
A filed fact also names its own messages, in a comment after its date, which Obsidian does not show to a reader.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import tzinfo
from typing import NamedTuple

from quoth.core.errors import InvalidInput
from quoth.core.notes import Note
from quoth.core.records import Message
from quoth.notes.vault import editor
from quoth.notes.vault.frontmatter import read_properties, split
from quoth.notes.vault.parser import QUOTES, cited_refs, quoted_ref, texts
from quoth.render.escape import one_line
from quoth.render.plain import clock, speaker
from quoth.store.scope import SpaceScope
from quoth.text.evidence import subject_of, supporting_sentence
from quoth.text.secrets import Masker, find_secret, secrets_in

_QUOTE_LENGTH = 240
# How many messages on each side of a cited one are searched for secrets. A short one there may be any word here.
_NEARBY, _SHORTEST_NEARBY = 25, 6
# Obsidian follows a link in a property.
_LINK_SIGNS = re.compile(r"(?<=\[)(?=\[)|(?<=\])(?=\()")
_LINE = re.compile(r"(?P<source>.*?)(?:: “(?P<words>.*)”)? \((?P<ref>\w+)\)")
_MASKED = re.compile(r"\[masked [^\[\]]*\]")
SOURCES = re.compile(r" %%(?P<refs>m\w{10}(?: m\w{10})*)%%")


class Citation(NamedTuple):
    """A line of `quotes`. `source` is its author and date."""

    source: str
    words: str
    ref: str


def citations_in(text: str) -> list[Citation]:
    lines = texts(read_properties(split(text).source)[0].get(QUOTES))
    found = (_LINE.fullmatch(line) for line in lines if quoted_ref(line))
    return [Citation(*each.groups("")) for each in found if each]


def sources_comment(refs: Sequence[str]) -> str:
    return f" %%{' '.join(dict.fromkeys(refs))}%%" if refs else ""


def stamp_of(name: str, day: str) -> str:
    """A fact's author and date, without the signs that would be markup."""
    plain = " ".join(re.sub(r"[][()<>#|*`!,\\%$=~^]", " ", name).split())
    return ", ".join(filter(None, [plain, day])) or "undated"


def without_sources(text: str) -> str:
    """The text without its facts' refs, which cost a model tokens and are no words of the note."""
    return SOURCES.sub("", text)


def with_quotes(scope: SpaceScope, text: str, old: Note | None = None, chosen: Mapping[str, str] | None = None) -> str:
    """A note's text with a line for each message that it cites and `old` did not, and none for those that left `cites`.

    `chosen` has the words to quote, by ref. Otherwise they are the message's sentence that is most like the new text.
    """
    parts = split(text)
    properties = read_properties(parts.source)[0]
    cited, before = cited_refs(properties), cited_refs(old.properties) if old else ()
    if cited == before:
        return text
    text = without_quotes(text, lambda line: quoted_ref(line) not in cited)
    known = {*before, *map(quoted_ref, texts(properties.get(QUOTES)))}
    said = " ".join([parts.body, *texts(properties.get("summary"))])
    subject = (subject_of(said) - subject_of(old.body) if old else set()) or subject_of(said)
    lines = []
    for message in scope.store.messages.load_by_refs(scope.space_id, [ref for ref in cited if ref not in known]):
        words = (chosen or {}).get(message.ref) or supporting_sentence(message.text, subject)[0]
        lines.append(_line(message, words, secrets_near(scope, [message]), scope.settings.zone))
    # The owner's frontmatter may be of a form that cannot take them. The note is worth more than its quotes.
    with suppress(InvalidInput):
        return editor.add_to_property(text, QUOTES, lines)
    return text


def without_quotes(text: str, goes: Callable[[str], bool]) -> str:
    """A note's text without those of Quoth's lines in `quotes` of which `goes` is true."""
    held = read_properties(split(text).source)[0].get(QUOTES)
    if not isinstance(held, list):
        return text
    kept = [each for each in held if not (isinstance(each, str) and quoted_ref(each) and goes(each))]
    with suppress(InvalidInput):
        if kept != held:
            return editor.set_property(text, QUOTES, kept) if kept else editor.remove_property(text, QUOTES)
    return text


def secrets_near(scope: SpaceScope, cited: Sequence[Message]) -> set[str]:
    """A password alone looks like any word, so those that were given away around the messages are looked for."""
    messages, space_id = scope.store.messages, scope.space_id
    nearby: set[Message] = set()
    for place in filter(None, (messages.place(space_id, each.ref) for each in cited)):
        nearby.update(messages.backward(space_id, place.conversation_id, _NEARBY, stop=place.position))
        nearby.update(messages.forward(space_id, place.conversation_id, _NEARBY, start=place.position + 1))
    given = (secret for each in nearby for secret in _secrets_of(each))
    return {secret for secret in given if len(secret) >= _SHORTEST_NEARBY}.union(*map(_secrets_of, cited))


def _secrets_of(message: Message) -> set[str]:
    return {message.text[each.start : each.end] for each in secrets_in(message.text, message.asked_for)}


def _line(message: Message, words: str, secrets: set[str], zone: tzinfo) -> str:
    """Words that hold a secret are left out whole, since a note is shared and synced as a message is not."""
    words = Masker(message.text, message.asked_for).quote(words)
    if _MASKED.search(words) or any(secret in words for secret in secrets):
        words = ""
    words = one_line(words).strip()
    if len(words) > _QUOTE_LENGTH:
        words = re.sub(r" \S{0,40}$", "", words[:_QUOTE_LENGTH]) + "…"
    source = ", ".join(filter(None, [speaker(message) or "Someone", clock(message.time, zone)[:10]]))
    forms = ([f"{source}: “{words}”"] if words else []) + [source]
    shown = next((each for each in forms if not find_secret(f"{each} ({message.ref})")), "Someone")
    return f"{_LINK_SIGNS.sub(' ', shown)} ({message.ref})"
