"""What a framework or an async server needs of the library."""

import asyncio
import inspect
import threading
from typing import get_type_hints

from promises import library

from quoth import Async, Memory


def test_every_public_type_hint_resolves(tmp_path):
    with Memory(tmp_path) as memory:
        members = [each for _, _, members in library.calls(memory) for each in members.values() if each]
    functions = [getattr(each, "fget", each) for each in members]
    assert [each for each in functions if "return" not in get_type_hints(each)] == []
    assert get_type_hints(Memory.search)["return"].__name__ == "Hits"
    for _, kind in library.types():
        assert not any(isinstance(hint, str) for hint in get_type_hints(kind).values())


def test_an_author_who_has_not_spoken_has_no_hits(memory, quoth):
    bot = memory.agent()
    assert bot.search("ferry", author="Cho") == []
    bot.record("trip", "The ferry leaves at nine.", author_id=1, author_name="Ana")
    bot.members.join("trip", 2, name="Ben")
    assert len(bot.search("ferry", author="Ana")) == 1
    for name in ("Ben", "Cho", "3"):
        assert bot.search("ferry", author=name) == [] and memory.sessions.list(author=name) == []
    assert "Nobody called 'Cho' has written" in quoth("search", "ferry", "--author", "Cho").err


def test_a_list_that_was_cut_says_so(memory, quoth):
    bot = memory.agent()
    for place in ("Sylt", "Föhr", "Amrum"):
        bot.record(place, f"The ferry to {place} is booked.")
        bot.handoffs.write(conversation=place, settled=[place])
        bot.notes.remember(f"The ferry to {place} takes cars.")
    searches = [lambda limit, call=call: call("ferry", limit=limit) for call in (bot.search, bot.graph.search)]
    for call in (*searches, bot.sessions, bot.handoffs.list, memory.vault().history):
        whole = call(limit=50)
        assert len(whole) >= 3 and not whole.has_more and not call(limit=len(whole)).has_more
        assert (len(cut := call(limit=2)), cut.has_more) == (2, True)
    for command in (["search", "ferry"], ["sessions"], ["conversations"], ["handoff", "list"], ["note", "history"]):
        assert [quoth(*command, "--limit", limit, "--json").json["has_more"] for limit in (2, 50)] == [True, False]


def test_async_code_has_the_same_calls(home):
    async def main():
        async with Async(Memory(home)) as memory:
            ana = memory.user("ana")
            await asyncio.gather(*(ana.record(thread, "I like ferries.") for thread in range(8)))
            await ana.profile.add("tone", "Be blunt", category="communication")
            assert "Be blunt" in await asyncio.create_task(ana.context("new"))
            assert len(await memory.export()) == len(await memory.conversations.list(space=ana.space)) == 8
            assert Async(ana).sync is ana.sync
            assert inspect.iscoroutinefunction(ana.recall)
            assert inspect.signature(ana.recall) == inspect.signature(ana.sync.recall)

    asyncio.run(main())


def test_the_loop_runs_on_while_a_call_waits_for_the_database(memory, ana):
    ana.record("one", "first")
    locked, release = threading.Event(), threading.Event()

    def hold():
        with memory._store.transaction(ana.space):
            locked.set()
            release.wait(30)

    async def main():
        holder = asyncio.create_task(asyncio.to_thread(hold))
        await asyncio.to_thread(locked.wait)
        writing = asyncio.create_task(Async(ana).record("one", "second"))
        assert len(await Async(ana).history("one")) == 1 and not writing.done()
        release.set()
        await asyncio.gather(holder, writing)

    asyncio.run(main())
    assert len(ana.history("one")) == 2


def test_what_a_server_keeps_for_each_user_is_bounded(memory, monkeypatch):
    monkeypatch.setattr("quoth.store.feed._RECENT_SPACES", 5)
    for id in range(40):
        memory.user(id).record("one", "The ferry leaves at nine.")
        assert memory.user(id).search("ferry")
    engine = memory._services.engine
    assert len(memory._store.feed.written.ids()) == len(engine.searched.ids()) == 5 and len(engine._reader.ids()) < 40
