"""Things for the site's pages to show."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

SAMPLE = Path(__file__).parents[2] / "examples" / "sample"
START = datetime(2024, 3, 1, tzinfo=UTC)


def stored(memory, records, space="default"):
    """Imports native records, and gives the most recent conversation."""
    path = memory.home.parent / "records.jsonl"
    path.write_text("".join(json.dumps({"conversation": "chat", "role": "human"} | each) + "\n" for each in records))
    memory.imports.run(path, space=space, unlinked=True)
    return memory.conversations.list(space=space)[0]


def numbered(memory, count):
    """A conversation with one message an hour. Gives its ref and those of its messages."""
    times = (START + timedelta(hours=number) for number in range(count))
    records = [{"id": str(n), "author": "Ana", "time": t.isoformat(), "text": f"line {n}"} for n, t in enumerate(times)]
    ref = stored(memory, records).ref
    return ref, [each.ref for each in memory.read(ref).messages]


def write_notes(memory, notes):
    folder = memory.vault().folder
    folder.mkdir(parents=True, exist_ok=True)
    for title, text in notes.items():
        (folder / f"{title}.md").write_text(text, "utf-8")
