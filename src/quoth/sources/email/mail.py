"""One mail as turns: its author's words, what it forwards and its attachments; and the thread that it is in."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from email.message import Message
from email.parser import BytesHeaderParser, BytesParser
from functools import lru_cache
from pathlib import Path

from quoth.core.turns import Omitted, Problem, Turn
from quoth.sources.email.mbox import RawMail, header_bytes
from quoth.sources.email.mime import Headers, MailBody, decoded_words, mail_time, read_body
from quoth.sources.email.quotes import split_words
from quoth.sources.files import DiskFolder, File, Folder
from quoth.sources.tools.posts import attachment

_UNWANTED_LABELS = {"spam": "spam", "trash": "deleted mails", "draft": "drafts", "drafts": "drafts"}
# Thunderbird sets bit 8 on a deleted mail, and keeps it in the file until the folder is compacted.
_EXPUNGED = re.compile("[0-9a-f]{3}[89a-f]", re.IGNORECASE)
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


class Threads:
    """Which thread a mail belongs to.

    A thread is named after its first mail. Replies name that mail too, so the name does not depend on which mails are
    at hand or on their order. Where a reply names only its parent, the other mails fill the gap.
    """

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
