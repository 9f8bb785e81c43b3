"""signal-export's folder for one chat: the same messages as `chat.md`, `data.json` and `index.html`."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import dropwhile

from quoth.core.turns import Chat, Event, Omitted, Problem, Turn
from quoth.sources.files import File, Folder
from quoth.sources.signal.common import before_first_message, known, wall_time
from quoth.sources.tools.jsonio import Record, as_dict, as_dicts, as_list, as_text, iso_time, json_lines, outline
from quoth.sources.tools.posts import DELETED, OWNER, Media, post
from quoth.sources.tools.text import numbered_lines, sections

# Best first: in Markdown, typed words can pass for the exporter's own.
_READ_FORMS = ("data.json", "chat.md")
_FORMS = (*_READ_FORMS, "index.md", "index.html")
_NO_SENDER = "No-Sender"
_HEADER = re.compile(r"\[(\d{4}-\d\d-\d\d)(,?) (\d\d:\d\d(:\d\d)?)\] (.{0,200}?):(?: (.*))?")
_WHATSAPP_MARK = re.compile(r"\u200e\[\d|: \u200e|<Media omitted>|<attached: |Messages and calls are end-to-end")
_REACTIONS = re.compile(r"\n\(- (.{1,5000}?) -\)")
_STICKER = re.compile(r"\n\(\( (.{1,40}?) \)\)|\[([^\[\]\n]{0,40})\]\(\.\./exported_stickers/[^()\s]*\)")
_FILE = re.compile(
    r"!?\[((?:[^\[\]\n]|\[[^\[\]\n]*+\]){0,300})\]\(\./(media[/\\]\S{1,600}?)\)(?=\s|$)"
    r"|\((?:media|attachment) not exported\)"
)
_CALL = re.compile(r"(?:Missed|Incoming|Outgoing) (?:(?:voice|video|group) )?call(?: \([\w ,]{1,40}\))?")


def matches(file: File) -> bool:
    if file.name == "index.html":
        return _best_form(file.folder) is not None
    return _is_json(file) or _is_markdown(file)


def has_headers(file: File) -> bool:
    return any(map(_HEADER.fullmatch, file.head_text.lstrip().split("\n", 5)[:5]))


def holds(file: File) -> bool:
    """Whether this is a file that was sent in a chat."""
    folder = file.folder
    return folder.name == "media" and folder.parent is not None and _best_form(folder.parent) is not None


def other_forms(file: File) -> list[File]:
    if file.name not in _FORMS:
        return []
    others = (file.folder.file(name) for name in _FORMS if name != file.name)
    return [other for other in others if other and matches(other)]


def _best_form(folder: Folder) -> File | None:
    return next((file for name in _READ_FORMS if (file := folder.file(name)) and matches(file)), None)


def _is_json(file: File) -> bool:
    head = file.head_text.lstrip()
    if not head.startswith("{") or '"sender"' not in head:
        return False
    first = as_dict(outline(head))
    # The body comes before the other fields, and may be longer than the head.
    whole = {"quote", "reactions"} <= first.keys() or first.get("body", "") is None
    return {"date", "sender", "body"} <= first.keys() and whole


def _is_markdown(file: File) -> bool:
    """Whether it is `chat.md`. WhatsApp can write the same lines, so it takes a sign of Signal too."""
    if not has_headers(file):
        return False
    if file.name == "chat.md":
        return True
    head = file.head_text
    if file.name == "_chat.txt" or "whatsapp" in file.name.lower() or _WHATSAPP_MARK.search(head):
        return False
    found = [
        (each.header, each.body) for each in sections(enumerate(head.split("\n")), _HEADER.fullmatch) if each.header
    ]
    padded = sum(any(line.endswith("  ") for line in (header[0], *body)) for header, body in found)
    # An iPhone always writes seconds, and leaves no empty line between messages.
    old_layout = all(header[2] and not header[4] for header, _ in found)
    spaced = len(found) > 1 and all(body[-1:] == [""] for _, body in found[:-1])
    has_owner = any(header[5] == OWNER for header, _ in found)
    return padded * 2 > len(found) or old_layout or (spaced and has_owner) or "](./media/" in head


def read(file: File) -> Iterator[Event]:
    folder, named = file.folder, file.name in _FORMS
    yield Chat(title=folder.name if named and not folder.name.lower().endswith(".zip") else None)
    best = (_best_form(folder) if named else None) or file
    label = None if best.label == file.label else best.label
    for event in _json(best) if _is_json(best) else _markdown(best):
        yield Problem(event.reason, event.line, label) if isinstance(event, Problem) else event


def _markdown(file: File) -> Iterator[Event]:
    for section in sections(numbered_lines(file), _HEADER.fullmatch):
        if section.header is None:
            yield before_first_message(section.line)
            continue
        day, _, clock, _, sender, first = section.header.groups("")
        if (time := wall_time(day, clock)) is None:
            yield Problem(f"{day} {clock} is not a time", section.line)
            continue
        text = "\n".join(_without_quote([first, *section.body]))
        reactions = sum(found.count(": ") for found in _REACTIONS.findall(text))
        media = [Media(found[1] or found[2], "sticker") for found in _STICKER.finditer(text)]
        media += [_file(found[1], found[2]) for found in _FILE.finditer(text)]
        for markup in (_REACTIONS, _STICKER, _FILE):
            text = markup.sub("", text)
        yield from _message(sender, time, text, media, file.folder, reactions)


def _without_quote(lines: list[str]) -> list[str]:
    """A reply opens with an empty line and a copy of the message that it answers."""
    rest = list(dropwhile(lambda line: not line.strip(), lines))
    if lines[0].strip() or not rest or not rest[0].startswith(">"):
        return lines
    return list(dropwhile(lambda line: line.startswith(">"), rest))


def _json(file: File) -> Iterator[Event]:
    for item in json_lines(file):
        if isinstance(item, Problem):
            yield item
            continue
        number, record = item
        time, body = iso_time(record.get("date")), record.get("body")
        if time is None or not isinstance(body, str | None):
            yield Problem('the record needs a "date" in ISO 8601 and a "body" that is a string', number)
        elif record.get("deleted"):
            yield Omitted(DELETED)
        else:
            sender, reactions = as_text(record.get("sender")), len(as_list(record.get("reactions")))
            # Whole seconds, as in `chat.md`, so that either form finds the other's messages.
            time = time.replace(microsecond=0)
            yield from _message(sender, time, body or "", _media(record), file.folder, reactions, record.get("call"))


def _media(record: Record) -> list[Media]:
    sticker = record.get("sticker")
    stickers = [Media(as_text(sticker) or as_text(as_dict(sticker).get("emoji")), "sticker")] if sticker else []
    files = as_dicts(record.get("attachments"))
    return stickers + [_file(as_text(file.get("name")), as_text(file.get("path"))) for file in files]


def _file(name: str | None, path: str | None) -> Media:
    return Media(name or None, path=path.replace("%20", " ") if path else None)


def _message(
    sender: str | None,
    time: datetime,
    text: str,
    media: list[Media],
    folder: Folder,
    reactions: int,
    call: object = None,
) -> list[Event]:
    text = text.lstrip("\n").rstrip(" \n")
    if text == "(This message was deleted)":
        return [Omitted(DELETED)]
    # Where the export says whether a record is a call, the words do not decide.
    is_call = bool(_CALL.fullmatch(text)) if call is None else bool(call)
    author = None if sender in (_NO_SENDER, "") else sender
    turn = Turn(text, "human", "system" if is_call else "message", author=author, time=known(time))
    return post(turn, media, folder, reactions)
