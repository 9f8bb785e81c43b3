"""A mail's headers as text, however they were encoded."""

import codecs
import re
from datetime import UTC, datetime
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import parsedate_to_datetime

from quoth.sources.tools.values import iso_time
from quoth.text.encoding import decode, encoding_of

_WORD = r"=\?[^?\s]{1,60}\?[bBqQ]\?[^?]{0,2000}\?="
_ENCODED_WORDS = re.compile(rf"{_WORD}(?:\s*{_WORD}){{0,100}}")
_CHARSET = re.compile(r'charset="?([\w-]+)', re.IGNORECASE)
_BRACKETED = re.compile(r"<([^<>]*)>")
_NAME_AFTER_ADDRESS = re.compile(r"(\S+(?: at \S+)?) \((.*)\)")
_FORWARD = "fwd|fw|wg|tr|rv|enc|vb|doorst|转发"
_PREFIX = re.compile(rf"\s*(?:re|aw|sv|vs|antw|res|rif|odp|回复|答复|({_FORWARD}))(?:\[\d+\])? ?[:：]", re.IGNORECASE)
_LIST_TAG = re.compile(r"\[[^\]]{1,40}\] ")
# Labels that are often wrong, and the larger charsets that such mail is really in.
_DEFAULTS = ("ascii", "utf-8")
_WESTERN = ("iso8859-1", "cp1252")
_WIDER = {"gb2312": "gb18030", "gbk": "gb18030", "euc_kr": "cp949", "shift_jis": "cp932", "iso8859-9": "cp1254"}
_ALIASES = {"windows-874": "cp874", "iso-8859-8-i": "iso-8859-8", "x-sjis": "cp932", "x-gbk": "gbk"}


def decoded(data: bytes, charset: str | None) -> str:
    label = (charset or "utf-8").lower().partition("*")[0]
    try:
        name = codecs.lookup(_ALIASES.get(label, label)).name
        if name in _WESTERN:
            return data.decode("utf-8" if encoding_of(data) == "utf-8" else "cp1252", "replace")
        if name not in _DEFAULTS:
            return data.decode(_WIDER.get(name, name), "replace")
    except (LookupError, ValueError):
        pass  # An unknown charset is read like none.
    return decode(data)


def decoded_words(text: str) -> str:
    return _ENCODED_WORDS.sub(_decode_run, text)


def _decode_run(run: re.Match[str]) -> str:
    try:
        pieces = decode_header(run[0])
    except (HeaderParseError, ValueError):
        return run[0]
    return "".join(decoded(piece, charset) if isinstance(piece, bytes) else piece for piece, charset in pieces)


class Headers:
    def __init__(self, message: Message) -> None:
        self._raw = {name.lower(): value for name, value in reversed(list(message.raw_items()))}

    def __getitem__(self, name: str) -> str:
        """The first header of that name, unfolded, with encoded words left as they are."""
        raw = self._raw.get(name, "").encode("ascii", "surrogateescape")
        # Old programs write headers in the body's charset, and a name is too short to tell it by.
        declared = None if encoding_of(raw) == "utf-8" else _CHARSET.search(self._raw.get("content-type", ""))
        return " ".join(decoded(raw, declared[1] if declared else None).split())

    @property
    def id(self) -> str | None:
        return next(iter(self._ids("message-id")), None) or self["message-id"].strip("<> ") or None

    @property
    def ancestors(self) -> list[str]:
        """The ids of the mails that this one follows, oldest first."""
        return self._ids("references") + self._ids("in-reply-to")[:1]

    @property
    def sender(self) -> tuple[str | None, str | None]:
        """The display name and the address. By hand, as the strict parsers give up on `Ruiz, Ana <a@b>`."""
        value = self["from"]
        if bracketed := list(_BRACKETED.finditer(value)):
            name, address = value[: bracketed[-1].start()], bracketed[-1][1]
        elif commented := _NAME_AFTER_ADDRESS.fullmatch(value):
            name, address = commented[2], commented[1].replace(" at ", "@")
        else:
            name, address = ("", value) if "@" in value else (value, "")
        name = decoded_words(name).strip()
        if len(name) > 1 and name[0] == name[-1] and name[0] in "\"'":
            name = re.sub(r"\\(.)", r"\1", name[1:-1]).strip()
        return name or address.strip() or None, address.strip().lower() or None

    @property
    def subject(self) -> str:
        """Without `Re:` and its like, which may also stand after a mailing list's tag."""
        subject = decoded_words(self["subject"])
        tag = match[0] if (match := _LIST_TAG.match(subject)) else ""
        at = len(tag)
        while prefix := _PREFIX.match(subject, at):
            at = prefix.end()
        return (tag + subject[at:].strip()).strip()

    @property
    def is_forward(self) -> bool:
        prefix = _PREFIX.match(decoded_words(self["subject"]))
        return bool(prefix and prefix[1])

    def _ids(self, name: str) -> list[str]:
        return [found.replace(" ", "") for found in _BRACKETED.findall(self[name]) if found.strip()]


def mail_time(text: str | None) -> datetime | None:
    """A time without an offset, or with `-0000`, is UTC."""
    try:
        time: datetime | None = parsedate_to_datetime(text or "")
    except (ValueError, OverflowError, IndexError):
        time = iso_time(text)
    return time.replace(tzinfo=time.tzinfo or UTC) if time and 1 < time.year < 9999 else None
