"""What an entry holds: words, media, or something that WhatsApp wrote."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from quoth.model.stream import Turn
from quoth.sources.files import Folder
from quoth.sources.tools.attachments import attachment
from quoth.sources.whatsapp import phrases
from quoth.sources.whatsapp.entries import Entry
from quoth.sources.whatsapp.headers import DIRECTION_MARKS, LEFT_TO_RIGHT, without_marks

_FILE_NAME = r"[^<>\n]{1,255}?\.\w{1,8}"
_IOS_FILE = re.compile(rf"(?P<mark>\u200e)?<\s?(?P<words>[^<>:\n]{{1,30}}?)\s?:\s(?P<name>{_FILE_NAME})\s?>")
_ANDROID_FILE = re.compile(rf"(?P<mark>[\u200e\u200f])?(?P<name>{_FILE_NAME})\s[(<](?P<words>[^\d()<>\n]{{2,40}})[)>]")
_NAMED_BY_WHATSAPP = re.compile(r"[A-Z]{3}-\d{8}-WA\d+\.\w*|\d{8}-.+")
_PAGE_COUNT = re.compile(r"(.{1,255}) • \d+\s\w+")
_DOCUMENT_TITLE = re.compile(f"{_PAGE_COUNT.pattern}|({_FILE_NAME})")
_PLACE_OR_POLL = re.compile(r"https?://\S|\n.+\(\d+\s\w+\)$")
_BLANK = f" \t\n\u00a0{DIRECTION_MARKS}"


class _Media(NamedTuple):
    name: str | None = None
    type: str | None = None


class _Content(NamedTuple):
    caption: str
    media: list[_Media]


def turns_of(entry: Entry, folder: Folder) -> Iterator[Turn]:
    body, edited = _without_edit_mark(entry.body)
    if entry.author is None:
        if notice := without_marks(entry.body).strip():
            yield Turn(notice, "human", "system", time=entry.time)
    elif content := _attached(body, folder) or _omitted(body, entry.from_android):
        caption = Turn(content.caption, "human", author=entry.author, time=entry.time, edited=edited)
        if caption.text:
            yield caption
        for number, media in enumerate(content.media, 1):
            yield attachment(caption, number, name=media.name, type=media.type, folder=folder if media.name else None)
    elif not (bare := without_marks(body).strip()):
        # All that an export keeps of a photo or a voice message that could be opened once.
        yield attachment(Turn("", "human", author=entry.author, time=entry.time), type="media")
    elif phrases.DEED.fullmatch(bare) or (bare == "null" if entry.from_android else _is_ios_share(body, bare)):
        yield Turn(bare, "human", "system", author=entry.author, time=entry.time)
    elif not entry.from_android and _is_ios_notice(body, bare, entry.author):
        # The name before it may be the group's, or that of whoever the notice is about.
        yield Turn(bare, "human", "system", time=entry.time)
    else:
        yield Turn(body, "human", author=entry.author, time=entry.time, edited=edited)


def attached_names(body: str, folder: Folder) -> list[str]:
    content = _attached(_without_edit_mark(body.strip())[0], folder)
    return [media.name for media in content.media if media.name] if content else []


def _without_edit_mark(body: str) -> tuple[str, bool]:
    if not body.endswith(">"):
        return body, False
    words, bracket, mark = body[:-1].rpartition("<")
    # In a language that is not listed, the direction mark that iOS puts before it tells.
    marked = words.endswith(f" {LEFT_TO_RIGHT}") and ":" not in mark and not phrases.ATTACHED.fullmatch(mark)
    if bracket and (marked or phrases.EDITED.fullmatch(without_marks(mark))):
        return words.rstrip(_BLANK), True
    return body, False


def _is_ios_share(body: str, bare: str) -> bool:
    """A place or a poll, in any language. iOS marks them as it marks notices, but their sender is real."""
    return body.startswith(LEFT_TO_RIGHT) and bool(_PLACE_OR_POLL.search(bare))


def _is_ios_notice(body: str, bare: str, author: str) -> bool:
    if body.startswith(LEFT_TO_RIGHT) or phrases.ENCRYPTION_NOTICE.fullmatch(bare):
        return True
    before, name, deed = bare.partition(f"{author} ")
    return bool(name and not before.strip("~ \u202f") and phrases.MEMBER_NOTICE.fullmatch(deed))


def _attached(body: str, folder: Folder) -> _Content | None:
    if "<" in body and (marks := [mark for mark in _IOS_FILE.finditer(body) if _is_file(mark, folder)]):
        caption = _IOS_FILE.sub(lambda mark: "" if _is_file(mark, folder) else mark[0], body).strip(_BLANK)
        names = [without_marks(mark["name"]) for mark in marks]
        return _Content(_without_document_title(caption, names[0]), [_Media(name) for name in names])
    first, _, caption = body.partition("\n")
    if first.endswith((")", ">")) and (mark := _ANDROID_FILE.fullmatch(first)) and _is_file(mark, folder):
        name = without_marks(mark["name"])
        return _Content(_without_document_title(caption.strip(_BLANK), name), [_Media(name)])
    return None


def _is_file(mark: re.Match[str], folder: Folder) -> bool:
    """People type `plan.pdf (the new one)` too, so in a language that is not listed the shape alone is not enough."""
    name, words = without_marks(mark["name"]), without_marks(mark["words"])
    return bool(
        mark["mark"] or phrases.ATTACHED.fullmatch(words) or _NAMED_BY_WHATSAPP.match(name) or folder.file(name)
    )


def _without_document_title(caption: str, name: str) -> str:
    first, _, rest = caption.partition("\n")
    title = without_marks(first).strip()
    # iOS puts a number before the name.
    names = {name, name.partition("-")[2] if name[:8].isdecimal() else name}
    is_title = title in names or title in {each.rpartition(".")[0] for each in names} or _PAGE_COUNT.fullmatch(title)
    return rest.strip(_BLANK) if is_title and not name.lower().endswith((".jpg", ".mp4")) else caption


def _omitted(body: str, from_android: bool) -> _Content | None:
    first, _, rest = body.strip(_BLANK).partition("\n")
    if first.startswith("<") and first.endswith(">") and phrases.MEDIA_OMITTED.fullmatch(first[1:-1]):
        return _Content(rest.strip(_BLANK), [_Media(type="media")])
    caption, _, stub = body.rpartition(LEFT_TO_RIGHT)
    if from_android or not (match := phrases.TYPE_OMITTED.fullmatch(stub)):
        return None
    caption = caption.strip(_BLANK)
    if match.lastgroup == "document" and (title := _DOCUMENT_TITLE.fullmatch(without_marks(caption))):
        return _Content("", [_Media(title[1] or title[2], "document")])
    return _Content(caption, [_Media(type=match.lastgroup)])
