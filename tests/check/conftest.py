import hashlib
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from support.exports import native, numbered
from support.groups import ANA, BEN

from quoth import Claim, Memory


class Checked:
    """A home with a little of everything in two spaces, and ways to spoil it."""

    def __init__(self, home, quoth, url):
        self.home = home
        self._quoth = quoth
        self._url = url

    def fill(self, export):
        self._quoth("import", native(export, *numbered(range(70)), *numbered(range(70, 73), timedelta(days=1))))
        with Memory(self.home) as memory:
            for space in ("default", "Work"):
                bot = memory.agent(space)
                bot.record("crew", "I will book the ferry", id="1", **ANA)
                bot.record("crew", "And I bring the tent", id="2", **BEN)
                bot.members.write_note("wa:1", "Likes boats")
                self.ref = bot.search("ferry")[0].ref
                bot.propose(Claim(kind="task", ref=self.ref, quote="book the ferry", text="Book the ferry"))
            about = {"summary": "About the trip", "type": "Lesson", "tags": ["domain/travel"]}
            self.note = bot.notes.create("Ferry", "It leaves at nine.", cites=[self.ref], **about).path
            self.vault = memory.vault("Work").folder
            memory.indexes.update()

    def sql(self, statements):
        """Past the foreign keys."""
        if self._url:
            import psycopg

            with psycopg.connect(self._url) as db:
                db.execute(f"SET search_path = quoth; SET session_replication_role = replica; {statements}")
        else:
            with closing(sqlite3.connect(self.home / "memory.db")) as db:
                db.executescript(statements)

    def files(self):
        """The `-shm` file is SQLite's shared memory, in which every reader leaves a mark."""
        paths = (path for path in self.home.rglob("*") if not path.name.endswith("-shm"))
        return {path: path.is_file() and hashlib.sha256(path.read_bytes()).digest() for path in paths}

    def differences(self, *options):
        before = self.files()
        report = self._quoth.json("check", *options, status=1)
        assert self.files() == before and not report["agrees"]
        self.found = report["differences"]
        return self.found

    def kinds(self, *options):
        return {(each["space"], each["part"], each["kind"]) for each in self.differences(*options)}

    def agrees(self, *options):
        """Gives the notices."""
        before = self.files()
        report = self._quoth.json("check", *options)
        assert self.files() == before and report["agrees"] and report["differences"] == []
        return report["notices"]

    def is_mended(self):
        """Of the differences that were last found."""
        report = self._quoth.json("check", "--repair")
        return all(each["repairable"] for each in self.found) and (report["repaired"], report["notices"]) == (
            self.found,
            [],
        )

    def cannot_be_mended(self):
        left = self._quoth.json("check", "--repair", status=1)["differences"]
        return left and not any(each["repairable"] or "--repair" in each["remedy"] for each in left)


@pytest.fixture
def unfilled(home, quoth, database_url):
    return Checked(home, quoth, database_url)


@pytest.fixture
def checked(unfilled, tmp_path):
    unfilled.fill(tmp_path / "chat.jsonl")
    return unfilled
