"""Slack's markup and rich text, as the words that a reader saw."""

import re
from collections.abc import Iterator
from typing import Any

from quoth.sources.slack.directory import Directory
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.values import as_dict, as_dicts, as_text

_TAG = re.compile(r"<([^<>|\n]+)(?:\|([^<>]*))?>|&(?:lt|gt|amp);")
_ENTITY = re.compile(r"&(?:lt|gt|amp);")
_CHARACTERS = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:(?://)?")
# The links to an export's files carry a token that opens all of them.
_TOKEN = re.compile(r"(?:\?|&amp;|&)(?:t|token)=xox[a-z]-[\w-]+")
_DEEPEST = 20
# The rich-text elements that stand for a tag: the field with its target, and the tag's first characters.
_TAGGED = {
    "user": ("user_id", "@"),
    "channel": ("channel_id", "#"),
    "usergroup": ("usergroup_id", "!subteam^"),
    "broadcast": ("range", "!"),
    "link": ("url", ""),
}


def plain(text: str, directory: Directory) -> str:
    """One pass, so that neither a typed `<@U1>` nor a name is taken for markup."""

    def shown(found: re.Match[str]) -> str:
        if found[1] is None:
            return _CHARACTERS[found[0]]
        return _tag(_unescaped(found[1]), _unescaped(found[2] or ""), directory) or _unescaped(found[0])

    return _TAG.sub(shown, _TOKEN.sub("", text))


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda found: _CHARACTERS[found[0]], text)


def _tag(target: str, label: str, directory: Directory) -> str | None:
    sign, name = target[0], target[1:]
    if sign == "@":
        return "@" + (directory.people.get(name) or label.removeprefix("@") or name)
    if sign == "#":
        return "#" + (label or directory.channel_names.get(name) or name)
    if sign == "!":
        return label if label and "^" in name else "@" + name.removeprefix("subteam^")
    if not (scheme := _SCHEME.match(target)):
        return None
    # Slack adds the scheme to an address that was typed without one.
    if label in (target, target[scheme.end() :]):
        return label
    return f"{label} ({target})" if label else target


def from_blocks(blocks: Any, directory: Directory) -> str:
    return _TOKEN.sub("", "".join(_pieces(as_dicts(blocks), directory, _DEEPEST))).strip("\n")


def _pieces(elements: list[Record], directory: Directory, depth: int) -> Iterator[str]:
    for element in elements:
        kind, text = as_text(element.get("type")), as_text(element.get("text")) or ""
        if kind in _TAGGED:
            field, sign = _TAGGED[kind]
            target = as_text(element.get(field))
            yield (target and _tag(sign + target, text, directory)) or text
        elif kind == "emoji":
            yield f":{name}:" if (name := as_text(element.get("name"))) else ""
        elif text:
            yield plain(text, directory) + "\n" if kind in ("mrkdwn", "plain_text") else text
        elif depth:
            inner = [as_dict(element.get("text")), *as_dicts(element.get("elements")), *as_dicts(element.get("fields"))]
            block = "".join(_pieces(list(filter(None, inner)), directory, depth - 1))
            yield block if not block or block.endswith("\n") else block + "\n"
