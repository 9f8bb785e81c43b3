"""A mail's MIME parts as one text and a list of files."""

import quopri
import re
from dataclasses import dataclass, field
from email import errors
from email.message import Message

from quoth.sources.email.headers import Headers, decoded, decoded_words
from quoth.sources.email.quotes import has_forward
from quoth.sources.tools.html import html_to_text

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
class Body:
    texts: list[str] = field(default_factory=list)
    files: list[AttachedFile] = field(default_factory=list)
    damaged: bool = False

    @property
    def text(self) -> str:
        return "\n".join(self.texts)


def read_body(part: Message) -> Body:
    kind = part.get_content_type()
    if part.is_multipart() and part.get_content_maintype() == "multipart":
        children = [child for child in part.get_payload() if isinstance(child, Message)]
        body = _container(children, kind == "multipart/alternative")
    elif kind in _SIGNATURE_TYPES:
        body = Body()
    else:
        body = _leaf(part)
    body.damaged = body.damaged or any(isinstance(defect, _DAMAGE) for defect in part.defects)
    return body


def _container(children: list[Message], alternatives: bool) -> Body:
    if alternatives:
        children = sorted(children, key=lambda child: child.get_content_type() != "text/plain")
    whole = Body()
    for body in map(read_body, children):
        if not (alternatives and whole.text.strip()):
            whole.texts += body.texts
        whole.files += body.files
        whole.damaged = whole.damaged or body.damaged
    return whole


def _leaf(part: Message) -> Body:
    kind, name = part.get_content_type(), _file_name(part)
    data = _content(part)
    # A multipart mail whose boundary is missing is one run of text.
    is_text = kind in ("text/plain", "text/html") or kind.startswith("multipart/")
    if name or not is_text or part.get_content_disposition() == "attachment":
        return Body(files=[AttachedFile(name, kind, len(data) or None)])
    text = decoded(data, part.get_content_charset()).removeprefix("\ufeff").replace("\r\n", "\n")
    if kind == "text/html":
        text = _from_html(text)
    elif str(part.get_param("format")).lower() == "flowed":
        text = _unflowed(text, str(part.get_param("delsp")).lower() == "yes")
    return Body([text])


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
