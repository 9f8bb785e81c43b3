"""The homes that releases wrote, and all that a program can read from one."""

import json
import tarfile
from datetime import UTC, datetime
from pathlib import Path

from quoth.render.json import as_json

FOLDERS = sorted((Path(__file__).parent / "homes").glob("format-*"), key=lambda each: int(each.name.partition("-")[2]))
# Confidence decays, so it is read at one moment.
NOW = datetime(2030, 1, 1, tzinfo=UTC)
STATUSES = ("pending", "accepted", "rejected")


def unpack(archive, home):
    with tarfile.open(archive) as members:
        members.extractall(home, filter="data")


def pack(home, archive):
    def nobodys(member):
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        return None if member.name.endswith(".sample") else member

    with tarfile.open(archive, "w:gz") as members:
        members.add(home, ".", filter=nobodys)


def read_whole(memory):
    # This comes first, because it finishes the accept that the home was killed in.
    queue = memory.review()
    queue.list()
    agent, family, vault = memory.agent(), memory.agent("family"), memory.vault()
    whole = {
        "messages": list(memory.export()),
        "conversations": memory.conversations.list(),
        "trash": memory.conversations.list(trashed=True),
        "sessions": memory.sessions.list(),
        "people": memory.people.list(),
        "handles": memory.people.handles(),
        "links": memory.people.links("Acme"),
        "profile": agent.profile.read(now=NOW),
        "handoffs": agent.handoffs.list(),
        "members": family.members.list("group"),
        "member_note": family.members.note("7@lid"),
        "proposals": {status: queue.list(status) for status in STATUSES},
        "tasks": memory.tasks().list(closed=True),
        "tokens": memory.tokens.list(),
        "user": memory.user("ana@example.com").history("monday"),
        "notes": {note.path: (vault.folder / note.path).read_text("utf-8") for note in vault.notes()},
        "history": [change.what for change in vault.history()],
    }
    found = json.loads(json.dumps(as_json(whole)))
    # That accept's commit is made anew by each opening.
    for proposal in found["proposals"]["accepted"]:
        del proposal["result"]
    return found


def within(actual, expected):
    """`actual` without the keys that later releases have added."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: within(actual[key], expected[key]) for key in expected if key in actual}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return [within(*pair) for pair in zip(actual, expected, strict=True)]
    return actual
