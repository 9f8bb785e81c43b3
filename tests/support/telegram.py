"""One Telegram chat in both forms of export."""

import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

BERLIN = ZoneInfo("Europe/Berlin")
JULY = datetime(2024, 7, 3, 8, 15, 20, tzinfo=UTC)
IDS = {"Hana": "user3", "Leo": "user4", "Leo at work": "user5"}


def talk(numbers, start=JULY, me="Leo", topic="ferry"):
    """(id, time, author, text) for a stretch of a chat with Hana."""
    return [
        (n, start + timedelta(minutes=7 * n), (me, "Hana")[n % 2], f"about the {topic}, part {n}" if n % 3 else "ok")
        for n in numbers
    ]


def saved(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def as_json(folder, messages, zone=BERLIN, instants=True, **last):
    records = [
        {"id": id, "type": "message", "date": f"{time.astimezone(zone):%FT%T}", "from": who, "from_id": IDS[who]}
        | {"text": text, **({"date_unixtime": str(int(time.timestamp()))} if instants else {})}
        for id, time, who, text in messages
    ]
    records[-1] |= last
    return saved(
        folder / "result.json", json.dumps({"name": "Hana", "type": "personal_chat", "id": 3, "messages": records})
    )


def as_html(folder, messages, title="Hana", extra=""):
    """As Telegram prints Berlin's summer time: beside the winter's offset."""
    divs = "".join(
        f'<div class="message default" id="message{id}"><div class="body"><div class="date" title="'
        f'{time.astimezone(BERLIN):%d.%m.%Y %T} UTC+01:00"></div><div class="from_name">{who}</div>'
        f'<div class="text">{text}</div></div></div>\n'
        for id, time, who, text in messages
    )
    return saved(
        folder / "messages.html",
        f'<html><body><div class="page_wrap"><div class="page_header"><div class="text bold">{title}</div></div>'
        f'<div class="page_body chat_page">{divs}{extra}</div></div></body></html>',
    )
