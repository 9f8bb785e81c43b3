"""What a call reads must not grow with its space, although the plans were made for small ones, with no statistics."""

import itertools
import json
from datetime import UTC, datetime

import pytest

pytestmark = pytest.mark.postgres_only

_READ = """SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
    WHERE relnamespace = current_schema()::regnamespace AND relkind IN ('r', 'i')"""
_IDS = itertools.count()
CALLS = {
    "record": lambda bot: bot.record("group", "The ferry leaves.", id=next(_IDS), author_id="wa:1", reply_to=1),
    "search": lambda bot: bot.search("ferry"),
    "context": lambda bot: bot.context("group", "ferry", caller="wa:1"),
}


def rows_read(memory, call, *arguments):
    db = memory._store._db
    with db.transaction():
        before = db.value(_READ)
        call(*arguments)
        return db.value(_READ) - before


def grow(memory, folder, tag, messages, chats):
    turn = {"source": "live", "role": "user", "time": datetime.now(UTC).isoformat(), "text": "Nothing new."}
    turns = (
        turn | {"conversation": name, "id": f"{tag}{number}"}
        for number, name in enumerate(["group"] * messages + [f"{tag}{chat}" for chat in range(chats)])
    )
    (folder / f"{tag}.jsonl").write_text("\n".join(map(json.dumps, turns)))
    memory.imports.run(folder / f"{tag}.jsonl", unlinked=True)


def test_a_turn_and_a_search_read_no_more_in_a_larger_space(memory, tmp_path):
    bot = memory.agent()
    # The driver prepares a statement after five uses, and the server keeps its plan after five more.
    for call in [*CALLS.values()] * 12:
        call(bot)
    grow(memory, tmp_path, "a", 64 * 5, 5)
    small = {name: rows_read(memory, call, bot) for name, call in CALLS.items()}
    grow(memory, tmp_path, "b", 64 * 30, 60)
    large = {name: rows_read(memory, call, bot) for name, call in CALLS.items()}
    # How full the last block is makes a small difference.
    assert all(0 < large[name] < small[name] + 300 for name in CALLS), (small, large)
    assert max(small["record"], small["search"]) < 300
    assert rows_read(memory, memory.conversations.list) < 5 * 66
