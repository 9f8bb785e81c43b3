"""`messages.html`, `messages2.html`, ...: the pages of one chat. They have message ids, but no chat or sender ids."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo

from quoth.core.turns import Chat, Event, Omitted, Problem, Turn
from quoth.sources.files import File, Folder
from quoth.sources.telegram.common import LOGIN_CODES, exported_file, poll, rich_from_html
from quoth.sources.telegram.elements import Element, ElementCollector
from quoth.sources.tools.posts import Media, post
from quoth.sources.tools.text import open_text

FIRST_PAGE = "messages.html"

_PIECE = 1 << 18
_PAGE_NAME = re.compile(r"messages(\d{0,9})\.html", re.IGNORECASE)
_MESSAGE_ID = re.compile(r"message(-?\d+)")
_REPLY_LINK = re.compile(r"go_to_message(-?\d+)")
_VIA_BOT = re.compile(r" via @\w+$")
_TIME = re.compile(r"(\d\d?)\.(\d\d?)\.(\d{4}) (\d\d?):(\d\d)(?::(\d\d))?(?: UTC(?:([+-])(\d\d?):?(\d\d))?)?")
# In a whole-account export, a link to a file beside the page climbs to the top and comes back.
_VIA_THE_TOP = re.compile(r"^\.\./\.\./chats/[^/]+/")
_WEB_LINK = ("http://", "https://", "tg://")
_MEDIA_TYPES = {
    "photo_wrap": "image",
    "media_photo": "image",
    "sticker_wrap": "sticker",
    "animated_wrap": "video",
    "video_file_wrap": "video",
    "media_video": "video",
    "media_voice_message": "audio",
    "media_audio_file": "audio",
    "media_contact": "contact",
    "media_location": "location",
    "media_live_location": "location",
    "media_venue": "location",
    "media_game": "game",
    "media_invoice": "invoice",
    "media_giveaway": "giveaway",
}
# Media of these types have a title of their own. The others are called "Photo", "Voice message" and so on.
_TITLED = (None, "contact", "game", "invoice")


def matches(file: File) -> bool:
    return _is_export_page(file) and "page_body chat_page" in file.head_text


def is_index(file: File) -> bool:
    return _is_export_page(file) and "Exported Data" in file.head_text[:1000]


def _is_export_page(file: File) -> bool:
    return file.head_text.lstrip().startswith("<") and "page_wrap" in file.head_text


def pages_of(page: File) -> list[File]:
    """Every page of the chat, in order. A renamed page stands alone."""
    if _number(page) is None:
        return [page]
    return sorted((each for each in page.folder.files() if _number(each)), key=lambda each: _number(each) or 0)


def _number(page: File) -> int | None:
    named = _PAGE_NAME.fullmatch(page.name)
    return (int(named[1] or 1) or None) if named else None


def first_message(page: File) -> tuple[str, datetime] | None:
    """The id and wall clock of the first message that has both."""
    for element in ElementCollector(_is_wanted).take(page.head_text):
        if (message_id := _id(element)) and (time := _printed_time(element)):
            return message_id, time.replace(tzinfo=None)
    return None


def _is_wanted(element: Element) -> bool:
    return element.tag == "div" and ("message" in element.classes or "page_header" in element.classes)


def read(file: File, zone: tzinfo) -> Iterator[Event]:
    pages = pages_of(file)
    title = _title(file)
    if title == "Verification Codes":
        yield Omitted(LOGIN_CODES)
        return
    yield Chat(title=title)
    reader = _PageReader(file.folder, zone)
    expected = _number(pages[0]) or 1
    for page in pages:
        if (number := _number(page) or 1) > expected:
            yield Problem(f"messages{expected}.html is missing; export the chat again")
        expected = number + 1
        yield from reader.page(page, None if page.label == file.label else page.label)


def _title(page: File) -> str | None:
    headers = (each for each in ElementCollector(_is_wanted).take(page.head_text) if "page_header" in each.classes)
    return next((name.text or None for header in headers if (name := header.find("bold"))), None)


@dataclass(slots=True)
class _PageReader:
    folder: Folder
    zone: tzinfo
    # A message that is joined to the one before repeats neither name.
    sender: str | None = None
    forwarded_from: str | None = None

    def page(self, page: File, label: str | None) -> Iterator[Event]:
        trees = ElementCollector(_is_wanted)
        with open_text(page) as text:
            while piece := text.read(_PIECE) + text.readline():
                for element in trees.take(piece):
                    if "service" in element.classes:
                        yield from _notice(element)
                    elif "message" in element.classes:
                        yield from self._message(element, label)
        if not trees.page_ended:
            yield Problem("the page is cut off; export the chat again", trees.getpos()[0], label)

    def _message(self, element: Element, label: str | None) -> list[Event]:
        body = element.child("body") or element
        forward = next((each for each in body.descendants() if {"forwarded", "body"} <= set(each.classes)), None)
        joined = "joined" in element.classes
        self.sender = _name(body) or (self.sender if joined else None)
        self.forwarded_from = (_name(forward) or self.forwarded_from) if forward else None
        printed = _printed_time(element)
        if printed is None:
            return [Problem("the message's date is missing, or not like 03.02.2024 10:15:00", element.line, label)]
        time = _in_zone(printed, self.zone)
        content = forward or body
        if call := content.find("media_call"):
            status = call.find("status")
            notice = f"phone call: {status.text}" if status else "phone call"
            return [Turn(notice, "human", "system", _id(element), self.sender, time=time)]
        words, signature, reactions = content.child("text"), content.child("signature"), body.find("reactions")
        facts = {
            "forwarded_from": self.forwarded_from,
            "signature": signature and signature.text,
            "links": words and _hidden_links(words),
        }
        formatted = words if words and "rich_message" in words.classes else None
        turn = Turn(
            rich_from_html(formatted) if formatted else words.text if words else "",
            "human",
            id=_id(element),
            author=self.sender,
            time=time,
            reply_to=_reply_to(content),
            meta={key: value for key, value in facts.items() if value} or None,
        )
        count = sum("reaction" in each.classes for each in reactions.descendants()) if reactions else 0
        inside = list(formatted.descendants()) if formatted else []
        wraps = [
            *filter(None, [content.child("media_wrap")]),
            *(each for each in inside if "media_wrap" in each.classes),
        ]
        items = [item for wrap in wraps if (item := next(wrap.descendants(), None))]
        unknown = [
            *(Omitted.unknown("contents", each.classes[-1]) for each in items if _is_unknown(each)),
            *(
                Omitted.unknown("blocks", each.attributes.get("data-rich-kind"))
                for each in inside
                if "rich_fallback" in each.classes
            ),
        ]
        return [*post(turn, map(_media, items), self.folder, count), *unknown]


def _notice(element: Element) -> list[Event]:
    message_id, body = _id(element), element.child("body")
    # Day dividers are numbered -1, -2, ...; the messages of a group from before it grew, from -1,000,000,000 up.
    if body is None or not body.text or (message_id and message_id.startswith("-") and len(message_id) < 8):
        return []
    return [Turn(body.text, "human", "system", message_id)]


def _id(element: Element) -> str | None:
    found = _MESSAGE_ID.fullmatch(element.attributes.get("id", ""))
    return found[1] if found else None


def _name(body: Element) -> str | None:
    name = body.child("from_name")
    return (_VIA_BOT.sub("", name.own_text) or None) if name else None


def _printed_time(message: Element) -> datetime | None:
    stamp = (message.child("body") or message).child("date")
    found = _TIME.fullmatch(stamp.attributes.get("title", "").strip()) if stamp else None
    if not found:
        return None
    day, month, year, hour, minute, second = (int(figure or 0) for figure in found.groups()[:6])
    try:
        offset = timedelta(hours=int(found[8] or 0), minutes=int(found[9] or 0)) * (-1 if found[7] == "-" else 1)
        return datetime(year, month, day, hour, minute, second, tzinfo=timezone(offset) if "UTC" in found[0] else None)
    except ValueError:
        return None


def _in_zone(printed: datetime, zone: tzinfo) -> datetime:
    """Correct a time's offset: Telegram prints the standard one all year, beside a clock in summer time."""
    if printed.tzinfo is None:
        return printed
    local = printed.replace(tzinfo=zone)
    offset = local.utcoffset() or timedelta()
    # Ireland's winter is negative summer time in some zone databases, so the year's lowest offset counts too.
    lowest = min(local.replace(month=month, day=1).utcoffset() or timedelta() for month in (1, 7))
    standard = (offset - (local.dst() or timedelta()), lowest)
    return printed.replace(tzinfo=timezone(offset)) if printed.utcoffset() in standard else printed


def _reply_to(content: Element) -> str | None:
    reply = content.child("reply_to")
    links = (_REPLY_LINK.search(each.attributes.get("href", "")) for each in reply.descendants()) if reply else ()
    return next((link[1] for link in links if link), None)


def _hidden_links(words: Element) -> list[str]:
    """The addresses that the words do not show."""
    links = ((each.attributes.get("href", ""), each.text) for each in words.descendants() if each.tag == "a")
    return [href for href, label in links if href.startswith(_WEB_LINK) and label != href and label[:1] != "@"]


def _is_unknown(item: Element) -> bool:
    """It is kept as an attachment with its title, but may hold more."""
    return bool(item.classes) and not {*_MEDIA_TYPES, "media_poll", "media_file"}.intersection(item.classes)


def _media(item: Element) -> Media:
    if "media_poll" in item.classes:
        question = item.child("question")
        answers = [each.own_text.removeprefix("- ") for each in item.descendants() if "answer" in each.classes]
        return poll(question.text if question else "", answers)
    kind = next((_MEDIA_TYPES[name] for name in item.classes if name in _MEDIA_TYPES), None)
    title = label.text if (label := item.find("title")) else None
    link = item.attributes.get("href", "")
    path = None if link.startswith(_WEB_LINK) else _VIA_THE_TOP.sub("", link) or None
    return exported_file(path, "sticker" if title == "Sticker" else kind, title if kind in _TITLED else None)
