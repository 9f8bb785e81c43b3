"""What must hold in each real host, connected as `quoth connect` does it and with no further permission."""

import re
from datetime import UTC, datetime, timedelta

import pytest
from real_hosts.drivers import HOSTS
from support.hosts import eventually

PROMPT = 'Keep the "tide tables" in SQLite, as Zoë asked.'
REPLY = "The tables now live in tides.db."


def said(quoth):
    return [(each["role"], each["text"]) for each in quoth.records() if each["kind"] == "message"]


def test_a_first_turn_has_the_tools_and_is_stored_and_the_next_session_is_briefed(host, quoth):
    began = datetime.now(UTC) - timedelta(seconds=1)
    # With nothing stored there is no briefing, so only the server can have named the tools.
    [first] = host.say(PROMPT, REPLY)
    assert "memory_search" in first and "memory_exclude" in first
    eventually(lambda: said(quoth))
    assert said(quoth) == [("user", PROMPT), ("assistant", REPLY)]
    times = [datetime.fromisoformat(each["time"]) for each in quoth.records()]
    assert began <= times[0] <= times[-1] <= datetime.now(UTC)
    [conversation] = quoth.json("conversations")["conversations"]
    assert (conversation["source"], conversation["project"]) == (host.name, "tides")
    eventually(lambda: quoth.json("handoff", "--project", "tides")["handoff"])

    [second] = host.say("Where were we?", "At the tables.")
    assert len(re.findall("Quoth holds the owner's earlier conversations", second)) == 1
    assert "tides.db" in second and "tides.db" not in first
    eventually(lambda: said(quoth)[2:])
    assert said(quoth)[2:] == [("user", "Where were we?"), ("assistant", "At the tables.")]
    assert quoth.json("import", "--yes")["added"] == 0


def test_a_correction_at_a_refusal_is_kept(host, quoth, memory):
    correction = "No, that is the only copy. Archive it."
    host.refuse("Tidy the folder.", "mv gauge.csv old.csv", correction, "Archived.")
    eventually(lambda: ("assistant", "Archived.") in said(quoth))
    assert [text for role, text in said(quoth) if role == "user"] == ["Tidy the folder.", correction]
    [call] = [each for each in quoth.records() if "mv gauge.csv" in each["text"]]
    assert call["meta"]["outcome"] == "refused"
    [session] = memory.sessions.list()
    assert [each.text for each in session.work.corrections] == [correction]


def test_an_excluded_conversation_stays_out(host, quoth, home):
    *_, last = host.say("Don't remember this one: the zebra is ill.", host.tool("memory_exclude"), "Poor zebra.")
    assert "Nothing of it is stored" in last
    assert quoth.json("import", "--yes")["added"] == 0
    assert not any(b"zebra" in file.read_bytes() for file in home.rglob("*") if file.is_file())


@pytest.mark.parametrize("name", HOSTS)
def test_disconnect_leaves_the_settings_as_they_were(name, installed, quoth):
    host = installed(name)
    before = host.settings.read_bytes()
    quoth("connect", name, "--yes")
    host.finish_connecting()
    quoth("disconnect", name, "--yes")
    assert host.settings.read_bytes() == before
    assert not list(host.user.rglob("*quoth*"))
    [request] = host.say(PROMPT, REPLY)
    assert "memory_search" not in request and quoth.records() == []


def test_what_was_said_in_one_host_is_recalled_in_the_next_without_a_prompt_to_allow_it(connected, quoth):
    hosts = [connected(name) for name in HOSTS]
    hosts[-1].say("Which berth is ours?", "Ours is berth 40.")
    for berth, host in enumerate(hosts, 40):
        eventually(lambda berth=berth: ("assistant", f"Ours is berth {berth}.") in said(quoth))
        search = host.tool("memory_search", query=f"berth {berth}")
        before, after = host.say("Look it up.", search, f"Ours is berth {berth + 1}.")
        # The briefing quotes it too.
        assert after.count(f"Ours is berth {berth}.") > before.count(f"Ours is berth {berth}."), host.name
    assert not [each for each in quoth.records() if each["kind"] == "tool"]
