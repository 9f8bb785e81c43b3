"""The three forms of `sigtop export-messages`: text, JSON and short text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain, dropwhile, pairwise, takewhile

from quoth.core.errors import Unreadable
from quoth.core.turns import Chat, Event, Omitted, Problem, Turn
from quoth.sources.files import File
from quoth.sources.signal.common import (
    SPEECH,
    before_first_message,
    known,
    name_and_detail,
    named_by_sigtop,
    notice,
    wall_time,
    with_mentions,
)
from quoth.sources.tools.jsonio import (
    BrokenJson,
    Record,
    as_dict,
    as_dicts,
    as_list,
    as_text,
    epoch_time,
    open_json,
    outline,
)
from quoth.sources.tools.posts import DELETED, OWNER, Media, as_count, post
from quoth.sources.tools.text import MessageLines, numbered_lines, sections

_OPENING = re.compile(r"^Conversation: .*\n\s*+(?:From: .*\n)?Type: [\w-]+[ \t]*\n(?:Sent|Received): ", re.MULTILINE)
# An excerpt has lost the opening.
_MESSAGE = re.compile(r"^From: .*\nType: (?:incoming|outgoing)[ \t]*\nSent: \w{3}, \d", re.MULTILINE)
_FIRST_TWO_LINES = re.compile(r"From: .*\nType: [\w-]+\s*|Type: [\w-]+\s*\n(?:Sent|Received): .*")
_FIELDS = ("From", "Type", "Sent", "Received", "Attachment", "Reaction", "Edited")
_ATTACHMENT = re.compile(r"(.*) \(([^()]*), (\d{1,18}) bytes\)")
_VERSION = re.compile(r"Version: \d+")


def is_text(file: File) -> bool:
    start = file.head_text[:2000]
    return "Type: " in start and bool(_OPENING.search(start) or _MESSAGE.search(start.partition("```")[0]))


def read_text(file: File) -> Iterator[Event]:
    """Read the default form: a block of headers for each message, then its words, which are not escaped."""
    records = _text_records(file)
    _, opening = next(records)
    title = next((line.removeprefix("Conversation: ") for line in opening if line.startswith("Conversation: ")), "")
    yield Chat(title=name_and_detail(title)[0])
    for number, line in enumerate(opening, 1):
        if line.strip() and not line.startswith("Conversation: "):
            yield before_first_message(number)
            break
    for number, lines in records:
        yield from _text_message(number, lines)


def _text_records(file: File) -> Iterator[tuple[int, list[str]]]:
    """The lines before the first message, then those of each message."""
    start, lines = 1, MessageLines()
    for (number, line), (_, following) in pairwise(chain(numbered_lines(file), [(0, "")])):
        if not (lines and lines[-1].strip()) and _FIRST_TWO_LINES.fullmatch(f"{line}\n{following}"):
            yield start, lines
            start, lines = number, MessageLines()
        lines.append(line)
    yield start, lines


def _text_message(number: int, lines: list[str]) -> list[Event]:
    headers = [line.partition(": ")[::2] for line in takewhile(lambda line: line.partition(": ")[0] in _FIELDS, lines)]
    fields = {name: value.strip() for name, value in headers}
    sent = fields.get("Sent", "unknown")
    time = _time(sent)
    if time is None and sent != "unknown":
        return [Problem("the time sent is not like Tue, 5 Mar 2024 15:02:00 +0100", number)]
    author, detail = name_and_detail(fields.get("From", ""))
    turn = Turn("", "human", author=author, author_id=detail, time=time)
    kind, rest = fields.get("Type", "unknown"), lines[len(headers) :]
    if kind.lower() not in SPEECH:
        return notice(replace(turn, kind="system", text=": ".join(filter(None, (kind, _words(rest))))), kind)
    versions = _versions(rest) if "Edited" in fields else []
    newest, *earlier = versions or [_words(rest)]
    turn = replace(turn, text=newest, edited="Edited" in fields, earlier=tuple(filter(None, reversed(earlier))))
    media = [_media(value.strip()) for name, value in headers if name == "Attachment"]
    return post(turn, media, reactions=sum(name == "Reaction" for name, _ in headers))


def _time(text: str) -> datetime | None:
    from email.utils import parsedate_to_datetime

    try:
        return parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None


def _words(lines: list[str]) -> str:
    """What follows the headers, without the copy of the message that it answers."""
    lines = list(dropwhile(lambda line: not line.strip(), lines))
    # A typed quotation starts with `>` too, but not with these two headers.
    if len(lines) > 1 and lines[0].startswith("> From: ") and lines[1].startswith("> Sent: "):
        lines = list(dropwhile(lambda line: line.startswith(">"), lines))
    return "\n".join(lines).strip("\n")


def _versions(lines: list[str]) -> list[str]:
    """The wordings of an edited message, newest first."""
    inner = [line[2:] for line in lines if line.startswith("|")]
    versions: list[list[str]] = []
    for line, following in pairwise([*inner, ""]):
        if _VERSION.fullmatch(line) and following.startswith(("Sent: ", "Attachment: ")):
            versions.append([])
        elif versions:
            versions[-1].append(line)
    return [_words(list(dropwhile(str.strip, version))) for version in versions]


def _media(text: str) -> Media:
    if not (found := _ATTACHMENT.fullmatch(text)):
        return Media(text or None)
    return Media(None if found[1] == "no filename" else found[1], found[2] or None, int(found[3]))


# Recent versions keep the words, the sender and the conversation in columns that the dump leaves out. These remain.
_DESKTOP_FIELDS = ("sendStateByConversationId", "unidentifiedDeliveryReceived", "decrypted_at")


def is_json(file: File) -> bool:
    head = file.head_text
    if not head.lstrip().startswith("[") or not any(field in head for field in ("sent_at", *_DESKTOP_FIELDS)):
        return False
    return any(
        ({"conversationId", "sent_at"} <= record.keys() and record.get("type") in SPEECH)
        or not record.keys().isdisjoint(_DESKTOP_FIELDS)
        for record in as_dicts(outline(head))
    )


def read_json(file: File) -> Iterator[Event]:
    """Read `-f json`: Signal Desktop's raw records, which hold the words only in older versions."""
    title, detail = named_by_sigtop(file)
    # The records have no names. In a direct chat, the file's name has the other person's.
    other = (title, detail) if detail and detail != "group" else None
    has_words = False
    yield Chat(title=title)
    try:
        with open_json(file) as stream:
            for line in stream.items():
                record = as_dict(stream.value())
                has_words = has_words or bool(as_text(record.get("body")))
                yield from _json_message(record, line, other)
    except BrokenJson as error:
        yield Problem(f"{error}, so the rest is not read; export it again", error.line)
        return
    if not has_words:
        raise Unreadable("these raw Signal records lack the messages' text; run `sigtop export-messages -f text`")


def _json_message(record: Record, line: int, other: tuple[str | None, str] | None) -> list[Event]:
    kind, time = as_text(record.get("type")), epoch_time(record.get("sent_at") or record.get("timestamp"), 1000)
    if kind is None or time is None:
        return [Problem("the record lacks its type or its time; run `sigtop export-messages -f text`", line)]
    if record.get("deletedForEveryone"):
        return [Omitted(DELETED)]
    if kind not in SPEECH:
        return notice(Turn(kind, "human", "system", time=time), kind)
    address = next(
        filter(None, (as_text(record.get(key)) for key in ("source", "sourceServiceId", "sourceUuid"))), None
    )
    author, author_id = (OWNER, None) if kind == "outgoing" else other or (address, address)
    earlier = [_json_words(version) for version in reversed(as_dicts(record.get("editHistory"))[1:])]
    turn = Turn(
        _json_words(record),
        "human",
        author=author,
        author_id=author_id,
        time=time,
        edited=bool(earlier),
        earlier=tuple(filter(None, earlier)),
    )
    media = [
        Media(as_text(file.get("fileName")), as_text(file.get("contentType")), as_count(file.get("size")))
        for file in as_dicts(record.get("attachments"))
    ]
    return post(turn, media, reactions=len(as_list(record.get("reactions"))))


def _json_words(record: Record) -> str:
    mentions = (
        (each.get("start"), person)
        for each in as_dicts(record.get("bodyRanges"))
        if (person := as_text(each.get("mentionAci")) or as_text(each.get("mentionUuid")))
    )
    return with_mentions(as_text(record.get("body")) or "", mentions)


_WHEN = r"\d{4}-\d\d-\d\d \d\d:\d\d"
# WhatsApp's lines start alike, but have a dash before the name, perhaps after a word such as "PM".
_SHORT_HEADER = re.compile(rf"({_WHEN}) (?!(?:[ap]\.?\s?m\.?\s|[fe]m\s)?[-–] )(.{{1,200}}?):(?: (.*))?", re.IGNORECASE)
_DETAILS = re.compile(
    rf"\[(?=reply to |edited|\d)(?:reply to .{{1,200}}? on (?:{_WHEN}|unknown)(?:, |(?=\])))?"
    r"(edited(?:, |(?=\])))?(?:(\d{1,3}) attachments?)?\](?: |$)"
)
_NOTICE = re.compile(r"\[([\w-]*) message\]")


def has_short_headers(file: File) -> bool:
    return any(map(_SHORT_HEADER.fullmatch, file.head_text.lstrip().split("\n", 5)[:5]))


def is_short_text(file: File) -> bool:
    """Logs have such lines too, so the file's name, the owner's label or sigtop's brackets must be there."""
    if not has_short_headers(file):
        return False
    headers = filter(None, map(_SHORT_HEADER.fullmatch, file.head_text.split("\n")))
    return bool(named_by_sigtop(file)[1]) or any(
        found[2] == "You" or _DETAILS.match(found[3] or "") for found in headers
    )


def read_short_text(file: File) -> Iterator[Event]:
    """Read `-f text-short`: `2024-03-05 15:02 Name: [details] words`."""
    yield Chat(title=named_by_sigtop(file)[0])
    for section in sections(numbered_lines(file), _SHORT_HEADER.fullmatch):
        if section.header is None:
            yield before_first_message(section.line)
            continue
        when, name, first = section.header.groups("")
        if (time := wall_time(*when.split())) is None:
            yield Problem(f"{when} is not a time", section.line)
            continue
        text = "\n".join([first, *section.body]).rstrip("\n")
        turn = Turn(text, "human", author={"You": OWNER, "Unknown": None}.get(name, name), time=known(time))
        if notice := _NOTICE.fullmatch(text):
            yield replace(turn, kind="system", text=notice[1] or "unknown")
        elif details := _DETAILS.match(text):
            turn = replace(turn, text=text[details.end() :], edited=bool(details[1]))
            yield from post(turn, [Media()] * int(details[2] or 0))
        else:
            yield from post(turn)
