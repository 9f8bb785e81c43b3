"""An app's token, and tokens that only read or that expire."""

from datetime import UTC, datetime, timedelta
from functools import partial

import anyio
import pytest
import time_machine
from support.mcp_clients import Session, over_http

from quoth import InvalidInput
from quoth.web.api.routes import OPERATIONS

DIET = "I'm vegetarian and allergic to peanuts"


@pytest.fixture
def app(site, quoth):
    return partial(site.api, quoth("tokens", "create", "shop", "--users").out.strip())


def test_an_app_serves_many_users(app, memory):
    ana = partial(app, user="ana@example.com")
    said = {
        "conversation": "one",
        "messages": [{"role": "user", "content": DIET}, {"role": "assistant", "content": "Noted."}],
    }
    assert [ana("record_messages", **said)["added"] for _ in range(2)] == [2, 0]
    ana("record", conversation=2, text="What shall I cook?")
    ana("profile/add", key="tone", value="Be blunt", category="communication")
    context = ana("context", conversation=2, history=False)["text"]
    assert context == memory.user("ana@example.com").context(2, history=False)
    assert DIET in context and "Be blunt" in context and "cook" not in context
    assert app("context", user="Ana@example.com")["text"] == ""

    listed, end = ana("threads", limit=1), ana("history", conversation="one", limit=1)
    assert ([each["id"] for each in listed["threads"]], listed["has_more"], end["has_more"]) == (["2"], True, True)
    [first] = ana("history", conversation="one", before=end["messages"][0]["ref"])["messages"]
    assert DIET in ana("recall", query="peanuts")["text"] and DIET in ana("show", ref=first["ref"])["text"]
    assert ana("sessions", limit=1)["has_more"] and not ana("search", query="peanuts")["has_more"]
    app("show", user=5, ref=first["ref"], status=404)

    assert len(ana("export")["export"]["messages"]) == 3
    assert (ana("erase_thread", conversation=2), ana("erase")) == ({"erased": 1}, {"erased": 2})
    assert ana("context")["text"] == ""


def test_neither_kind_of_token_opens_what_the_other_does(app, site, memory):
    memory.agent().record("own", "The owner's ferry leaves at nine.")
    memory.user("ana").record("one", "Ana's ferry leaves at ten.")
    assert "needs the field `user`" in app("search", query="ferry", status=400)["error"]["message"]
    for user in (None, "", " ", True):
        app("search", query="ferry", user=user, status=400)
    assert app("search", query="ferry", user="default")["hits"] == []
    bot = partial(site.api, memory.tokens.create("bot")[1])
    bot("search", query="ferry", user="ana", status=403)
    bot("erase", user="ana", status=403)
    bot("erase", status=400)
    bot("context", status=400)
    secret = memory.tokens.create("another", users=True)[1]
    assert site.request("POST", "/mcp", "{}", {"Authorization": f"Bearer {secret}"}).status == 401
    assert [each.name for each in memory.tokens.list(space="default")] == ["bot"]
    memory.tokens.revoke("shop")
    app("search", query="ferry", user="ana", status=401)


def test_a_read_only_token_changes_nothing(site, memory):
    memory.user("ana").record("one", DIET)
    reader = partial(site.api, memory.tokens.create("dashboard", users=True, read_only=True)[1], user="ana")
    reads = {each.path[1:] for each in OPERATIONS if each.only_reads}
    assert reads == {
        *("search", "read", "recall", "show", "context", "sessions", "projects", "threads", "history", "export"),
        *("check_attachment", "members/list", "members/note", "profile/read"),
    }
    for name in {each.path[1:] for each in OPERATIONS} - reads:
        assert "can only read" in reader(name, status=403)["error"]["message"]
    assert DIET in reader("context")["text"]


def test_over_mcp_a_read_only_token_has_only_the_tools_that_read(site, memory):
    memory.agent().record("trip", "The ferry leaves at nine.")

    async def use(secret):
        async with over_http(f"{site.url}/mcp", secret) as client:
            names, call = {tool.name for tool in (await client.list_tools()).tools}, Session(client)
            assert "nine" in await call("memory_search", query="ferry")
            await call("memory_record", fails="memory_record" not in names, conversation="trip", text="Or ten.")
            return names

    reading = anyio.run(use, memory.tokens.create("reader", read_only=True)[1])
    assert reading == {"memory_search", "memory_read", "memory_list", "profile_read", "graph"}
    assert len(list(memory.export())) == 1
    assert anyio.run(use, memory.tokens.create("writer")[1]) > reading


def test_a_token_expires(site, memory, quoth):
    made = quoth("tokens", "create", "trial", "--expires", "2h", "--json").json
    site.api(made["token"], "search", query="ferry")
    with time_machine.travel(datetime.now(UTC) + timedelta(hours=2, seconds=1)):
        assert "expired" in site.api(made["token"], "search", query="ferry", status=401)["error"]["message"]
        assert site.request("POST", "/mcp", "{}", {"Authorization": f"Bearer {made['token']}"}).status == 401
        assert "(expired)" in quoth("tokens").out
    assert (
        quoth("tokens", "create", "long", "--expires", "2999-01-31", "--json").json["expires"] == "2999-01-31T00:00:00Z"
    )
    for when in ("2020-01-01", "0d", "soon"):
        quoth("tokens", "create", "bad", "--expires", when, status=2)
    for options in ({"expires": 60}, {"expires": timedelta(-1)}, {"users": True, "space": "family"}):
        with pytest.raises(InvalidInput):
            memory.tokens.create("bad", **options)
    assert [each.name for each in memory.tokens.list()] == ["trial", "long"]
