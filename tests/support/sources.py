"""Run one source on a file, with no store."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from quoth.core.turns import Chat, Omitted, Problem, Turn
from quoth.sources.base import ReadOptions
from quoth.sources.files import DiskFile

CASES = Path(__file__).parents[1] / "cases"
# Other people's files are never committed; QUOTH_TEST_DATA names the folder that holds them.
DATA = Path(os.environ.get("QUOTH_TEST_DATA") or Path(__file__).parents[3] / "shared")
PUBLIC = DATA / "formats" / "public"
needs_public = pytest.mark.skipif(not PUBLIC.is_dir(), reason="the public sample files are absent (QUOTH_TEST_DATA)")


@dataclass
class Reading:
    chats: list = field(default_factory=list)
    turns: list = field(default_factory=list)
    problems: list = field(default_factory=list)
    omitted: list = field(default_factory=list)

    def of_kind(self, kind):
        return [turn for turn in self.turns if turn.kind == kind]

    @property
    def messages(self):
        return self.of_kind("message")

    @property
    def texts(self):
        return [turn.text for turn in self.messages]


def read(source, path, **options):
    """Everything that `source` yields for a file, which it must recognise."""
    file = DiskFile(Path(path)) if isinstance(path, str | Path) else path
    assert source.recognise(file), f"{source.name} does not recognise {file.label}"
    reading = Reading()
    lists = {Chat: reading.chats, Turn: reading.turns, Problem: reading.problems, Omitted: reading.omitted}
    for event in source.read(file, ReadOptions(**options)):
        assert reading.chats or not isinstance(event, Turn), "a turn came before any chat"
        lists[Chat if isinstance(event, Chat) else type(event)].append(event)
    return reading


def shown(reading):
    """Each record's role, kind, text and outcome."""
    return [(each.role, each.kind, each.text, (each.meta or {}).get("outcome")) for each in reading.turns]
