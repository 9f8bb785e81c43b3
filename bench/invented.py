"""Invented conversations of any size, written as each source's export. The same arguments give the same bytes."""

import csv
import json
import sqlite3
import uuid
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from functools import cache, lru_cache
from itertools import groupby, islice, product
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

START = datetime(2015, 1, 13, 9, tzinfo=UTC)
APPLE_EPOCH = datetime(2001, 1, 1, tzinfo=UTC)
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
VOCABULARY = 300_000
COMMON_WORDS = 10_000

Row = dict[str, Any]


class Said(NamedTuple):
    number: int
    sender: int
    time: datetime
    text: str

    @property
    def name(self) -> str:
        return f"{words()[100 + self.sender % 4000]} {words()[5000 + self.sender]}".title()

    @property
    def role(self) -> str:
        return "assistant" if self.number % 2 else "user"

    @property
    def id(self) -> str:
        return uuid_of(self.number)

    @property
    def iso(self) -> str:
        return self.time.isoformat().replace("+00:00", "Z")


Chat = list[Said]
Chats = Iterable[Chat]


@dataclass(frozen=True)
class Talk:
    messages: int
    # None for one conversation.
    per_chat: int | None = None
    senders: int = 8
    # The mean number of words in a message, and in every second one.
    words: tuple[int, int] = (12, 12)
    # Every so many messages, one is just "ok".
    ok_every: int | None = None

    def chats(self) -> Iterator[Chat]:
        """Words follow Zipf's law, which steepens past the common ones. Messages come in bursts of 50."""
        random, vocabulary = np.random.default_rng(1), words()
        places = np.arange(1, VOCABULARY + 1)
        shares = np.cumsum(1 / (places * (1 + places / COMMON_WORDS)))

        def said(number: int) -> Said:
            length = 1 + int(random.exponential(self.words[number % 2]))
            ranks = np.searchsorted(shares, random.random(length) * shares[-1]).tolist()
            is_ok = self.ok_every and number % self.ok_every == 0
            text = "ok" if is_ok else " ".join([vocabulary[rank] for rank in ranks]).capitalize() + "."
            return Said(
                number, number % self.senders, START + timedelta(hours=number // 50 * 10, minutes=number % 50), text
            )

        step = self.per_chat or self.messages
        for first in range(0, self.messages, step):
            yield [said(number) for number in range(first, min(first + step, self.messages))]


@cache
def words() -> list[str]:
    every = (parts for length in (1, 2, 3) for parts in product(SYLLABLES, repeat=length))
    return list(map("".join, islice(every, VOCABULARY)))


@lru_cache(maxsize=64)
def uuid_of(number: int) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, str(number)))


def create(path: Path) -> IO[str]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("w", encoding="utf-8", newline="")


def write(path: Path, pieces: Iterable[str]) -> None:
    with create(path) as file:
        file.writelines(pieces)


def write_lines(path: Path, rows: Iterable[Row]) -> None:
    write(path, (json.dumps(row) + "\n" for row in rows))


def write_json(path: Path, value: object) -> None:
    write(path, [json.dumps(value)])


def listed(rows: Iterable[Row]) -> Iterator[str]:
    yield "["
    yield from (", " * bool(number) + json.dumps(row) for number, row in enumerate(rows))
    yield "]"


def each(chats: Chats) -> Iterator[tuple[int, Said]]:
    return ((number, said) for number, chat in enumerate(chats, 1) for said in chat)


def native(folder: Path, chats: Chats) -> None:
    def row(chat: int, said: Said) -> Row:
        who = {"role": "human", "author": said.name}
        return {"conversation": f"c{chat}", "id": said.id, **who, "time": said.iso, "text": said.text}

    write_lines(folder / "messages.jsonl", (row(*pair) for pair in each(chats)))


def claude_code(folder: Path, chats: Chats) -> None:
    for chat in chats:
        session = {"sessionId": chat[0].id, "cwd": "/code/shop", "isSidechain": False, "version": "2.1.143"}
        rows = (
            {"parentUuid": parent and parent.id, "type": said.role, "uuid": said.id, "timestamp": said.iso, **session}
            | {"message": {"role": said.role, "content": [{"type": "text", "text": said.text}]}}
            for parent, said in zip([None, *chat], chat, strict=False)
        )
        write_lines(folder / f"{chat[0].id}.jsonl", rows)


def codex(folder: Path, chats: Chats) -> None:
    def rows(chat: Chat) -> Iterator[Row]:
        yield {"timestamp": chat[0].iso, "type": "session_meta", "payload": {"id": chat[0].id, "cwd": "/code/shop"}}
        for said in chat:
            part, event = ("input_text", "user_message") if said.role == "user" else ("output_text", "agent_message")
            item = {"type": "message", "role": said.role, "content": [{"type": part, "text": said.text}]}
            yield {"timestamp": said.iso, "type": "response_item", "payload": item}
            yield {"timestamp": said.iso, "type": "event_msg", "payload": {"type": event, "message": said.text}}

    for chat in chats:
        write_lines(folder / f"rollout-{chat[0].id}.jsonl", rows(chat))


def gemini_cli(folder: Path, chats: Chats) -> None:
    for chat in chats:
        header = {"sessionId": chat[0].id, "projectHash": "0" * 64, "startTime": chat[0].iso, "kind": "main"}
        rows = (
            {
                "id": said.id,
                "timestamp": said.iso,
                "type": said.role.replace("assistant", "gemini"),
                "content": said.text,
            }
            for said in chat
        )
        write_lines(folder / "chats" / f"session-{chat[0].id}.jsonl", [header, *rows])


def cursor(folder: Path, chats: Chats) -> None:
    def row(said: Said) -> Row:
        text = f"<user_query>\n{said.text}\n</user_query>" if said.role == "user" else said.text
        return {"role": said.role, "message": {"content": [{"type": "text", "text": text}]}}

    for chat in chats:
        write_lines(folder / "agent-transcripts" / chat[0].id / f"{chat[0].id}.jsonl", map(row, chat))


def chatgpt(folder: Path, chats: Chats) -> None:
    """A zip, as it is downloaded, with the bookkeeping that surrounds each message."""

    def node(parent: Said | None, said: Said, child: Said | None) -> Row:
        metadata = {"request_id": said.id, "message_type": "next", "model_slug": "gpt-4o", "timestamp_": "absolute"}
        metadata |= {"default_model_slug": "gpt-4o", "parent_id": parent and parent.id, "is_complete": True}
        metadata |= {"finish_details": {"type": "stop", "stop_tokens": [200002]}, "citations": []}
        message = {"id": said.id, "author": {"role": said.role, "name": None, "metadata": {}}}
        message |= {"create_time": said.time.timestamp(), "update_time": None, "status": "finished_successfully"}
        message |= {"content": {"content_type": "text", "parts": [said.text]}, "end_turn": True, "weight": 1.0}
        message |= {"metadata": metadata, "recipient": "all", "channel": None}
        return {
            "id": said.id,
            "message": message,
            "parent": parent and parent.id,
            "children": [child.id] if child else [],
        }

    def conversation(chat: Chat) -> Row:
        nodes = map(node, [None, *chat], chat, [*chat[1:], None])
        head = {"title": chat[0].text[:40], "create_time": chat[0].time.timestamp()}
        return head | {"mapping": {each["id"]: each for each in nodes}, "current_node": chat[-1].id, "id": chat[0].id}

    with (
        zipfile.ZipFile(folder / "export.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w", force_zip64=True) as member,
    ):
        for piece in listed(map(conversation, chats)):
            member.write(piece.encode())


def claude_ai(folder: Path, chats: Chats) -> None:
    def message(said: Said) -> Row:
        who = {"uuid": said.id, "sender": said.role.replace("user", "human"), "created_at": said.iso}
        return who | {"text": said.text, "content": [{"type": "text", "text": said.text}], "files": []}

    def conversation(chat: Chat) -> Row:
        head = {"uuid": chat[0].id, "name": chat[0].text[:40], "created_at": chat[0].iso}
        return head | {"chat_messages": list(map(message, chat))}

    write(folder / "conversations.json", listed(map(conversation, chats)))


def plain(folder: Path, chats: Chats) -> None:
    for chat in chats:
        write(folder / f"{chat[0].id}.txt", (f"{said.role.title()}: {said.text}\n\n" for said in chat))


def whatsapp(folder: Path, chats: Chats) -> None:
    for number, chat in enumerate(chats):
        lines = (f"{said.time:%d/%m/%Y, %H:%M} - {said.name}: {said.text}\n" for said in chat)
        write(folder / f"WhatsApp Chat with Group {number}.txt", lines)


def telegram(folder: Path, chats: Chats) -> None:
    def message(said: Said) -> Row:
        time = {"date": said.iso[:-1], "date_unixtime": str(int(said.time.timestamp()))}
        text = {"text": said.text, "text_entities": [{"type": "plain", "text": said.text}]}
        return {
            "id": said.number + 1,
            "type": "message",
            **time,
            "from": said.name,
            "from_id": f"user{said.sender}",
        } | text

    groups = (
        {"name": f"Group {number}", "type": "private_group", "id": number, "messages": list(map(message, chat))}
        for number, chat in enumerate(chats, 1)
    )
    write(folder / "result.json", ['{"about": "", "chats": {"about": "", "list": ', *listed(groups), "}}"])


def telegram_html(folder: Path, chats: Chats) -> None:
    opening = (
        '<!DOCTYPE html>\n<html><head><title>Exported Data</title></head><body><div class="page_wrap">\n'
        '<div class="page_header"><div class="content"><div class="text bold">Group {}</div></div></div>\n'
        '<div class="page_body chat_page"><div class="history">\n'
    )
    for number, chat in enumerate(chats):
        for page, first in enumerate(range(0, len(chat), 1000), 1):
            messages = (
                f'<div class="message default clearfix" id="message{said.number + 1}"><div class="body">\n'
                f'<div class="pull_right date details" title="{said.time:%d.%m.%Y %H:%M:%S} UTC+00:00"></div>\n'
                f'<div class="from_name">{said.name}</div><div class="text">{said.text}</div></div></div>\n'
                for said in chat[first : first + 1000]
            )
            path = folder / f"ChatExport_{number}" / f"messages{page if page > 1 else ''}.html"
            write(path, [opening.format(number), *messages, "</div></div></div></body></html>"])


def signal(folder: Path, chats: Chats) -> None:
    def rows() -> Iterator[Row]:
        yield {"version": "1", "backupTimeMs": "1764547200000"}
        yield {"recipient": {"id": "1", "self": {}}}
        for number, chat in enumerate(chats, 10**6):
            for sender, said in {said.sender + 2: said for said in chat}.items():
                contact = {"aci": f"{sender:021}A==", "profileGivenName": said.name}
                yield {"recipient": {"id": str(sender), "contact": contact}}
            yield {"recipient": {"id": str(number), "group": {"snapshot": {"title": {"title": f"Group {number}"}}}}}
            yield {"chat": {"id": str(number), "recipientId": str(number)}}
            for said in chat:
                item = {"chatId": str(number), "authorId": str(said.sender + 2), "incoming": {}}
                sent = str(int(said.time.timestamp() * 1000))
                yield {"chatItem": item | {"dateSent": sent, "standardMessage": {"text": {"body": said.text}}}}

    write_lines(folder / "main.jsonl", rows())


def slack(folder: Path, chats: Chats) -> None:
    channels, users = [], {}
    for number, chat in enumerate(chats):
        channels.append({"id": f"C{number:010}", "name": f"channel-{number}", "created": 1400000000, "members": []})
        users |= {f"U{said.sender:010}": said.name for said in chat}
        for day, sayings in groupby(chat, lambda said: said.time.date()):
            rows = (
                {
                    "type": "message",
                    "user": f"U{said.sender:010}",
                    "ts": f"{said.time.timestamp():.6f}",
                    "text": said.text,
                }
                for said in sayings
            )
            write(folder / f"channel-{number}" / f"{day}.json", listed(rows))
    write_json(folder / "channels.json", channels)
    write_json(folder / "users.json", [{"id": id, "name": name, "real_name": name} for id, name in users.items()])


def discord(folder: Path, chats: Chats) -> None:
    def message(said: Said) -> Row:
        author = {"id": str(said.sender + 1), "name": said.name, "nickname": said.name, "isBot": False}
        return {
            "id": str(said.number + 1),
            "type": "Default",
            "timestamp": said.iso,
            "content": said.text,
            "author": author,
        }

    for number, chat in enumerate(chats, 1):
        channel = {"id": str(number), "type": "GuildTextChat", "name": f"channel-{number}"}
        export = {"guild": {"id": "1", "name": "Club"}, "channel": channel, "messages": list(map(message, chat))}
        write_json(folder / f"Club - channel-{number} [{number}].json", export | {"messageCount": len(chat)})


def imessage(folder: Path, chats: Chats) -> None:
    with closing(sqlite3.connect(folder / "chat.db")) as database, database:
        database.executescript(
            "CREATE TABLE handle (ROWID INTEGER PRIMARY KEY, id, service);"
            "CREATE TABLE chat (ROWID INTEGER PRIMARY KEY, guid, style, chat_identifier, display_name);"
            "CREATE TABLE message (ROWID INTEGER PRIMARY KEY, guid UNIQUE, text, handle_id, date, is_from_me);"
            "CREATE TABLE chat_message_join (chat_id INT, message_id INT, PRIMARY KEY (chat_id, message_id));"
            "CREATE INDEX by_message ON chat_message_join (message_id);"
        )
        for chat, said in each(chats):
            date, handle = int((said.time - APPLE_EPOCH).total_seconds()) * 10**9, said.sender + 1
            for table, row in (
                ("handle", (handle, f"+1555{handle:07}", "iMessage")),
                ("chat", (chat, f"iMessage;+;chat{chat}", 43, f"chat{chat}", f"Group {chat}")),
                ("message", (said.number + 1, said.id, said.text, handle, date, 0)),
                ("chat_message_join", (chat, said.number + 1)),
            ):
                database.execute(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def meta(folder: Path, chats: Chats) -> None:
    for number, chat in enumerate(chats):
        people = [{"name": name} for name in sorted({said.name for said in chat})]
        thread = {"title": f"Group {number}", "thread_path": f"inbox/group_{number}"}
        for part, first in enumerate(range(0, len(chat), 10_000), 1):
            messages = [
                {"sender_name": said.name, "timestamp_ms": int(said.time.timestamp() * 1000), "content": said.text}
                for said in chat[::-1][first : first + 10_000]
            ]
            path = folder / "inbox" / f"group_{number}" / f"message_{part}.json"
            write_json(path, {"participants": people, "messages": messages, **thread})


def linkedin(folder: Path, chats: Chats) -> None:
    with create(folder / "messages.csv") as file:
        table = csv.writer(file)
        table.writerow(["CONVERSATION ID", "FROM", "SENDER PROFILE URL", "TO", "DATE", "SUBJECT", "CONTENT", "FOLDER"])
        for chat, said in reversed(list(each(chats))):
            profile, time = f"https://example.com/in/{said.sender}", f"{said.time:%Y-%m-%d %H:%M:%S} UTC"
            table.writerow([f"2-{chat}", said.name, profile, "Ana Ruiz", time, "", said.text, "INBOX"])


def email(folder: Path, chats: Chats) -> None:
    def mails(chat: Chat) -> Iterator[str]:
        for parent, said in zip([None, *chat], chat, strict=False):
            yield f"From s{said.sender}@example.com {said.time.ctime()}\nMessage-ID: <{said.id}@example.com>\n"
            yield f"In-Reply-To: <{parent.id}@example.com>\n" if parent else ""
            yield f"Date: {format_datetime(said.time)}\nFrom: {said.name} <s{said.sender}@example.com>\n"
            yield f"To: all@example.com\nSubject: {chat[0].text[:40]}\n\n{said.text}\n\n"
            yield f"On {parent.time.ctime()}, {parent.name} wrote:\n> {parent.text}\n\n" if parent else ""

    write(folder / "All mail.mbox", (piece for chat in chats for piece in mails(chat)))


def transcripts(folder: Path, chats: Chats) -> None:
    def clock(seconds: int) -> str:
        return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.000"

    for chat in chats:
        cues = (
            f"{clock(5 * at)} --> {clock(5 * at + 4)}\n{said.name}: {said.text}\n\n" for at, said in enumerate(chat)
        )
        write(folder / f"{chat[0].id}.vtt", ["WEBVTT\n\n", *cues])


def minutes(folder: Path, chats: Chats) -> None:
    for number, chat in enumerate(chats):
        names = ", ".join(sorted({said.name for said in chat}))
        head = f"# Committee {number}\n\nDate: {chat[0].time:%d %B %Y}\nAttendees: {names}\n\n## Business\n\n"
        write(folder / f"minutes-{number}.md", [head, *(f"- {said.name}: {said.text}\n" for said in chat)])


Writer = Callable[[Path, Chats], None]
