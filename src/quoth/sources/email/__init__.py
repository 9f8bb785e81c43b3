"""E-mail, as an mbox or as one mail a file. A thread is a conversation."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.turns import Chat, Event, Omitted, Problem
from quoth.sources.base import ReadOptions, Source
from quoth.sources.email.mbox import is_mail, is_mbox, raw_mails
from quoth.sources.files import OLD_OFFICE_MARK, File
from quoth.sources.tools.posts import replies_reach_files
from quoth.sources.tools.sorter import Sorter

if TYPE_CHECKING:
    from quoth.sources.email.mail import Mail

_OUTLOOK_PROPERTY = "__substg1.0_".encode("utf-16-le")


def _recognise(file: File) -> bool:
    if file.head.startswith(b"!BDN"):
        raise NotAConversation("Outlook's .pst and .ost files are not read; convert it to mbox, with readpst for one")
    if file.head.startswith(OLD_OFFICE_MARK) and (file.suffix == ".msg" or _OUTLOOK_PROPERTY in file.head):
        raise NotAConversation("Outlook's .msg files are not read; save the mail as .eml")
    return is_mbox(file) or is_mail(file)


@replies_reach_files
def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    # Recognising a file should not load Python's mail parser.
    from quoth.sources.email.mail import Mail, Threads, read_mail, threads_beside

    if not _recognise(file):
        raise Unreadable("it starts with neither a mail's headers nor an mbox's From line; pass an .eml or an .mbox")
    threads = Threads()
    with Sorter[Mail]() as by_time, Sorter[tuple[str, Mail]]() as by_thread:
        for raw in raw_mails(file):
            for item in [raw] if isinstance(raw, Problem) else read_mail(raw, threads):
                if isinstance(item, Mail):
                    by_time.add(item.time.timestamp() if item.time else float("inf"), item)
                else:
                    yield item
        # Only now is every link known.
        for mail in by_time:
            root = threads.root(mail.id)
            if root != mail.id and not is_mbox(file):
                root = threads_beside(file).root(root)
            by_thread.add(root, (root, mail))
        for root, pairs in groupby(by_thread, key=lambda pair: pair[0]):
            yield from _thread(root, (mail for _, mail in pairs))


def _thread(root: str, mails: Iterator["Mail"]) -> Iterator[Event]:
    chat = None
    first_copies: dict[str, str] = {}
    seen: set[tuple[str, str]] = set()
    for mail in mails:
        if chat is None or (mail.subject and not chat.title):
            # A reply that was imported without its thread must not be stored again when the thread arrives.
            chat = Chat(root, mail.subject or None, shared_ids=True)
            yield chat
        if (mail.id, mail.fingerprint) in seen:
            yield Omitted("second copies of a mail")
            continue
        seen.add((mail.id, mail.fingerprint))
        # Some programs give every mail the same Message-ID.
        reused = first_copies.setdefault(mail.id, mail.fingerprint) != mail.fingerprint
        for turn in mail.turns:
            yield replace(turn, id=f"{turn.id}#{mail.fingerprint}") if reused else turn


SOURCE = Source(
    name="email",
    title="E-mail",
    category="chat",
    shared_as="mail",
    obtain="Export a mailbox as mbox (Google Takeout, Thunderbird, Apple Mail), or save mails as .eml files.",
    recognise=_recognise,
    read=_read,
    version=2,
)
