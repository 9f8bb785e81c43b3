"""One mail as turns: its author's words, what it forwards, and its attachments."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from email.message import Message
from email.parser import BytesParser

from quoth.model.stream import Omitted, Problem, Turn
from quoth.sources.email.body import Body, read_body
from quoth.sources.email.boxes import RawMail
from quoth.sources.email.headers import Headers, decoded_words, mail_time
from quoth.sources.email.quotes import split_words
from quoth.sources.email.threads import Threads
from quoth.sources.tools.attachments import attachment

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


def _damage(raw: RawMail, body: Body) -> str | None:
    if raw.too_large:
        return "a mail is too large, and only its start was read"
    if b"\n\n" not in raw.content and not body.text:
        return "a mail is cut off in its headers"
    return "a mail is cut off or damaged; what could be read is kept" if body.damaged else None


def _turns(headers: Headers, body: Body, mail_id: str, time: datetime | None) -> list[Turn]:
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
