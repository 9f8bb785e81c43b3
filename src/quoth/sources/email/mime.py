"""A mail's headers and MIME parts as text and a list of files, however they were encoded."""

import codecs
import quopri
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email import errors
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.utils import parsedate_to_datetime

from quoth.sources.email.quotes import has_forward
from quoth.sources.tools.html import html_to_text
from quoth.sources.tools.jsonio import iso_time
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


def _decoded(data: bytes, charset: str | None) -> str:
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
    return "".join(_decoded(piece, charset) if isinstance(piece, bytes) else piece for piece, charset in pieces)


class Headers:
    def __init__(self, message: Message) -> None:
        self._raw = {name.lower(): value for name, value in reversed(list(message.raw_items()))}

    def __getitem__(self, name: str) -> str:
        """The first header of that name, unfolded, with encoded words left as they are."""
        raw = self._raw.get(name, "").encode("ascii", "surrogateescape")
        # Old programs write headers in the body's charset, and a name is too short to tell it by.
        declared = None if encoding_of(raw) == "utf-8" else _CHARSET.search(self._raw.get("content-type", ""))
        return " ".join(_decoded(raw, declared[1] if declared else None).split())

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


_SIGNATURE_TYPES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature")
_DAMAGE = (
    errors.CloseBoundaryNotFoundDefect,
    errors.StartBoundaryNotFoundDefect,
    errors.NoBoundaryInMultipartDefect,
    errors.InvalidBase64LengthDefect,
)
_PADDED_BREAK = re.compile(rb"=[ \t]+$", re.MULTILINE)
_QUOTE_CLASSES = {"gmail_quote", "yahoo_quoted"}
_BARE_SIGNATURE_MARK = re.compile("^--$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class AttachedFile:
    name: str | None
    type: str
    size: int | None


@dataclass(slots=True)
class MailBody:
    texts: list[str] = field(default_factory=list)
    files: list[AttachedFile] = field(default_factory=list)
    damaged: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.texts)


def read_body(part: Message) -> MailBody:
    kind = part.get_content_type()
    if part.is_multipart() and part.get_content_maintype() == "multipart":
        children = [child for child in part.get_payload() if isinstance(child, Message)]
        body = _container(children, kind == "multipart/alternative")
    elif kind in _SIGNATURE_TYPES:
        body = MailBody()
    else:
        body = _leaf(part)
    body.damaged = body.damaged or any(isinstance(defect, _DAMAGE) for defect in part.defects)
    return body


def _container(children: list[Message], alternatives: bool) -> MailBody:
    if alternatives:
        children = sorted(children, key=lambda child: child.get_content_type() != "text/plain")
    whole = MailBody()
    for body in map(read_body, children):
        if not (alternatives and whole.text.strip()):
            whole.texts += body.texts
        whole.files += body.files
        whole.damaged = whole.damaged or body.damaged
    return whole


def _leaf(part: Message) -> MailBody:
    kind, name = part.get_content_type(), _file_name(part)
    data = _content(part)
    # A multipart mail whose boundary is missing is one run of text.
    is_text = kind in ("text/plain", "text/html") or kind.startswith("multipart/")
    if name or not is_text or part.get_content_disposition() == "attachment":
        return MailBody(files=[AttachedFile(name, kind, len(data) or None)])
    text = _decoded(data, part.get_content_charset()).removeprefix("\ufeff").replace("\r\n", "\n")
    if kind == "text/html":
        text = _from_html(text)
    elif str(part.get_param("format")).lower() == "flowed":
        text = _unflowed(text, str(part.get_param("delsp")).lower() == "yes")
    return MailBody([text])


def _content(part: Message) -> bytes:
    is_quoted = str(part.get("content-transfer-encoding")).strip().lower() == "quoted-printable"
    if is_quoted:  # The standard decoder misses a soft break that a gateway has padded with blanks.
        del part["content-transfer-encoding"]
    payload = part.get_payload(decode=True)
    data = payload if isinstance(payload, bytes) else b""
    return quopri.decodestring(_PADDED_BREAK.sub(b"=", data)) if is_quoted else data


def _file_name(part: Message) -> str | None:
    # Rebuilt from decoded headers, as the standard accessors blank out a name in raw UTF-8.
    headers, readable = Headers(part), Message()
    for name in ("content-disposition", "content-type"):
        readable[name] = headers[name]
    return decoded_words(readable.get_filename("")) or None


def _from_html(markup: str) -> str:
    # Gmail's quoting div also wraps forwarded mail, and answers that are written between blockquotes.
    text = html_to_text(markup)
    if "<blockquote" not in markup.lower() and not has_forward(text):
        text = html_to_text(markup, lambda tag, classes: not _QUOTE_CLASSES.isdisjoint(classes))
    return _BARE_SIGNATURE_MARK.sub("-- ", text)


def _unflowed(text: str, delete_space: bool) -> str:
    """Joins soft wraps, as RFC 3676 describes."""
    pieces: list[str] = []
    open_depth = None
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        words = line[depth:].removeprefix(" ")
        if depth != open_depth or words == "-- ":
            # The space that protects an author's own ">" has to stay.
            pieces.append("\n" + ">" * depth + (" " if depth or words.startswith(">") else ""))
        soft = words.endswith(" ") and words != "-- "
        pieces.append(words[:-1] if soft and delete_space else words)
        open_depth = depth if soft else None
    return "".join(pieces)[1:]
