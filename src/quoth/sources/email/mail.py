"""Mails in a file: their headers, bodies and threads, and each as turns."""

import codecs
import hashlib
import io
import quopri
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from email import errors
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesHeaderParser, BytesParser
from email.utils import parsedate_to_datetime
from functools import lru_cache
from itertools import chain, islice, pairwise
from pathlib import Path

from quoth.core.turns import Omitted, Problem, Turn
from quoth.sources.email.quotes import has_forward, split_words
from quoth.sources.files import DiskFolder, File, Folder
from quoth.sources.tools.html import html_to_text
from quoth.sources.tools.jsonio import iso_time
from quoth.sources.tools.posts import attachment
from quoth.sources.tools.text import SNIFF_BYTES, has_doubled_returns, open_text
from quoth.text.encoding import MARK, decode, encoding_of

# A mail's headers as text, however they were encoded.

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


# A mail's MIME parts as one text and a list of files.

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
    text = decoded(data, part.get_content_charset()).removeprefix("\ufeff").replace("\r\n", "\n")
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


# Finding mails in a file, one at a time and as bytes, since each has its own charset.

_LARGEST_MAIL = 100 << 20
_LINES_ABOVE_MBOX = 4
# Thunderbird may write neither sender nor date.
_SEPARATOR = re.compile(
    r"From (?:-? ?|.{0,300}?\b(?P<date>[a-z]{3},? +(?:[a-z]{3} +\d\d?|\d\d? [a-z]{3} \d{4}) +\d\d?:\d\d.{0,30}))\n?",
    re.IGNORECASE,
)
_HEADER = re.compile(r"([A-Za-z][\w.-]{0,80}):")
_ESCAPED_FROM = re.compile(">+From ")
_ONLY_IN_MAIL = {"message-id", "received", "return-path", "delivered-to"}
_ALSO_IN_MAIL = {"date", "to", "subject", "mime-version", "content-type"}
# `git format-patch` writes this date on every patch.
_PATCH_DATE = "Mon Sep 17 00:00:00 2001"


@dataclass(slots=True)
class RawMail:
    line: int
    # The date on the mbox's separator line.
    delivered: str | None = None
    content: bytearray = field(default_factory=bytearray)
    too_large: bool = False

    def add(self, line: str) -> None:
        self.too_large = self.too_large or len(self.content) + len(line) > _LARGEST_MAIL
        if not self.too_large and (self.content or line.strip()):
            self.content += line.encode("latin-1")


def is_mbox(file: File) -> bool:
    lines = file.head_text[:4000].lstrip().split("\n")[: _LINES_ABOVE_MBOX + 2]
    separated = any(_separator(line, after) and _PATCH_DATE not in line for line, after in pairwise(lines))
    return separated and not is_mail(file)


def is_mail(file: File) -> bool:
    names, has_address = set(), False
    for line in io.StringIO(file.head_text.lstrip("\n")):
        if header := _HEADER.match(line):
            names.add(header[1].lower())
            has_address = has_address or (header[1].lower() == "from" and "@" in line)
        elif line == "\n" or not names or not line[0].isspace():
            break
    if names & _ONLY_IN_MAIL:
        return len(names & {"from", *_ONLY_IN_MAIL, *_ALSO_IN_MAIL}) > 1
    return has_address and bool(names & _ALSO_IN_MAIL)


def raw_mails(file: File) -> Iterator[RawMail | Problem]:
    boxed = is_mbox(file)
    mail = None if boxed else RawMail(1)
    for number, (line, after) in enumerate(pairwise(chain(_lines(file), [""])), 1):
        # A separator with nothing after it is a mail that was cut off.
        if boxed and (separator := _separator(line, after or "From:")):
            yield from [mail] if mail else []
            mail = RawMail(number, separator["date"])
        elif mail:
            mail.add(line[1:] if boxed and line[0] == ">" and _ESCAPED_FROM.match(line) else line)
        elif line.strip():
            yield Problem("a line above the first mail belongs to no mail", number)
    yield from [mail] if mail else []


def header_bytes(file: File) -> bytes:
    """The headers of a file that holds one mail."""
    mail = RawMail(1)
    for line in islice(_lines(file), 2000):
        if line == "\n" and mail.content:
            break
        mail.add(line)
    return bytes(mail.content)


def _separator(line: str, after: str) -> re.Match[str] | None:
    return _SEPARATOR.fullmatch(line) if line.startswith("From ") and _HEADER.match(after) else None


def _lines(file: File) -> Iterator[str]:
    """Lines that end in `\\n`, with one character for each byte."""
    with file.open() as raw:
        start = raw.read(SNIFF_BYTES)
    is_marked_or_wide = start.startswith(MARK.encode()) or encoding_of(start).startswith(("utf-16", "utf-32"))
    if not is_marked_or_wide and not has_doubled_returns(start):
        with file.open() as raw, io.TextIOWrapper(raw, "latin-1") as text:
            yield from iter(lambda: text.readline(_LARGEST_MAIL), "")
    else:  # An editor has saved it again.
        with open_text(file) as saved:
            yield from (line.encode(errors="replace").decode("latin-1") for line in saved)


# Which thread a mail belongs to.
# A thread is named after its first mail. Replies name that mail too, so the name does not depend on which mails are
# at hand or on their order. Where a reply names only its parent, the other mails fill the gap.


class Threads:
    """Holds one link for each reply, and none of its words."""

    def __init__(self) -> None:
        self._older: dict[str, str] = {}

    def link(self, mail: str, ancestors: list[str]) -> None:
        if ancestors and ancestors[0] != mail:
            self._older.setdefault(mail, ancestors[0])

    def root(self, mail: str) -> str:
        path: dict[str, int] = {}
        while mail in self._older and mail not in path:
            path[mail] = len(path)
            mail = self._older[mail]
        if mail in path:  # Mails that answer each other: the same one must win from any start.
            mail = min(list(path)[path[mail] :])
        self._older.update(dict.fromkeys(path, mail))
        self._older.pop(mail, None)
        return mail


def threads_beside(file: File) -> Threads:
    """The links among the mails saved in the same folder, which is read once for all of them."""
    if file.path:
        return _threads_in(file.path.parent, file.suffix, file.path.parent.stat().st_mtime_ns)
    return _threads_in(file.folder, file.suffix, 0)


@lru_cache(maxsize=1)
def _threads_in(place: Path | Folder, suffix: str, changed: int) -> Threads:
    threads = Threads()
    for file in (DiskFolder(place) if isinstance(place, Path) else place).files():
        try:
            if file.suffix in (suffix, ".eml"):
                headers = Headers(BytesHeaderParser().parsebytes(header_bytes(file)))
                threads.link(headers.id or "", headers.ancestors)
        except OSError:
            continue  # Reported when that file has its turn.
    return threads


# One mail as turns: its author's words, what it forwards, and its attachments.

_UNWANTED_LABELS = {"spam": "spam", "trash": "deleted mails", "draft": "drafts", "drafts": "drafts"}
# Thunderbird sets bit 8 on a deleted mail, and keeps it in the file until the folder is compacted.
_EXPUNGED = re.compile("[0-9a-f]{3}[89a-f]", re.IGNORECASE)
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


@dataclass(frozen=True, slots=True)
class Mail:
    id: str
    # The same for two copies of a mail, even if a mailing list has added a footer to one.
    fingerprint: str
    subject: str
    time: datetime | None
    turns: list[Turn]


def read_mail(raw: RawMail, threads: Threads) -> Iterator[Mail | Omitted | Problem]:
    try:
        message = BytesParser().parsebytes(raw.content)
        headers, body = Headers(message), read_body(message)
    except Exception:  # The standard parser has no one error for malformed parameters and endless nesting.
        yield Problem("a mail's MIME structure cannot be read", raw.line)
        return
    fingerprint = _digest(headers["from"], headers["date"])
    mail_id = headers.id or _digest(fingerprint, headers["subject"], body.text.strip())
    # A mail that is left out may still be the link between two that are kept.
    threads.link(mail_id, headers.ancestors)
    if reason := _unwanted(headers, message):
        yield Omitted(reason)
        return
    time = mail_time(headers["date"]) or mail_time(raw.delivered)
    turns = _turns(headers, body, mail_id, time)
    damage = _damage(raw, body)
    if damage:
        yield Problem(damage, raw.line)
    if headers["date"] and not time:
        yield Problem(f"a mail's date {headers['date'][:60]!r} cannot be read; it is kept without a time", raw.line)
    if turns:
        yield Mail(mail_id, fingerprint, headers.subject, time, turns)
    elif not damage:
        yield Omitted("mails with no words of their own")


def _unwanted(headers: Headers, message: Message) -> str | None:
    for label in decoded_words(headers["x-gmail-labels"]).lower().split(","):
        if label.strip() in _UNWANTED_LABELS:
            return _UNWANTED_LABELS[label.strip()]
    if headers["x-unsent"] == "1" or headers["x-mozilla-draft-info"]:
        return "drafts"
    if _EXPUNGED.fullmatch(headers["x-mozilla-status"]):
        return "deleted mails"
    return "encrypted or sealed mails" if message.get_content_type() in _ENCRYPTED else None


def _damage(raw: RawMail, body: MailBody) -> str | None:
    if raw.too_large:
        return "a mail is too large, and only its start was read"
    if b"\n\n" not in raw.content and not body.text:
        return "a mail is cut off in its headers"
    return "a mail is cut off or damaged; what could be read is kept" if body.damaged else None


def _turns(headers: Headers, body: MailBody, mail_id: str, time: datetime | None) -> list[Turn]:
    name, address = headers.sender
    words = split_words(body.text, headers.is_forward)
    parent = next(reversed(headers.ancestors), None)
    own = Turn(words.own, "human", id=mail_id, author=name, author_id=address, time=time, reply_to=parent)
    if headers["auto-submitted"].lower().startswith("auto-"):
        own = replace(own, kind="system", meta={"bot": True})
    turns = [own] if words.own else []
    if words.forwarded:
        facts = {"type": "forwarded mail", "forwarded_from": words.forwarded_from, "forwarded_by": name}
        meta = {key: value for key, value in facts.items() if value}
        turns.append(Turn(words.forwarded, "human", "attachment", f"{mail_id}#forwarded", time=time, meta=meta))
    for number, file in enumerate(body.files, 1):
        turns.append(attachment(own, number, name=file.name, type=file.type, size=file.size))
    return turns


def _digest(*facts: str) -> str:
    return hashlib.sha256("\n".join(facts).encode(errors="replace")).hexdigest()[:20]
