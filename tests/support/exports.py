"""Small exports, written to order."""

import json
from datetime import datetime, timedelta

START = datetime(2024, 3, 15, 9, 0)


def lines(count, first=0, authors=("Ana", "Ben"), step=timedelta(minutes=7)):
    """(time, author, text) for a stretch of one endless chat."""
    return [
        (START + n * step, authors[n % len(authors)], f"line number {n} of the chat")
        for n in range(first, first + count)
    ]


def whatsapp(folder, messages, title="Crew", dates="%d/%m/%Y"):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"WhatsApp Chat with {title}.txt"
    path.write_text("".join(f"{time:{dates}, %H:%M} - {who}: {text}\n" for time, who, text in messages), "utf-8")
    return path


def native(path, *records):
    """Each record is a text, or the fields that differ from a user's turn in the conversation "chat"."""
    records = [{"text": each} if isinstance(each, str) else each for each in records]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps({"conversation": "chat", "role": "user"} | each) + "\n" for each in records))
    return path


def numbered(numbers, step=timedelta(minutes=7), **fields):
    """Native records with ids, and with times unless `step` is None."""
    return [
        {"id": f"m{n}", "text": f"message {n}", "time": None if step is None else f"{START + n * step}Z"} | fields
        for n in numbers
    ]


def claude_code(path, session, turns, cwd="/home/ana/shop"):
    """`turns` are (uuid, text), by the user and the assistant in turn."""
    records = [
        {
            "type": role,
            "uuid": uuid,
            "sessionId": session,
            "cwd": cwd,
            "timestamp": f"{(START + timedelta(minutes=n)).isoformat()}Z",
            "message": {"role": role, "content": [{"type": "text", "text": text}]},
        }
        for n, (uuid, text) in enumerate(turns)
        for role in [("user", "assistant")[n % 2]]
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path
