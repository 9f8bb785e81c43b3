import json
from functools import partial

import pytest
from support.assistants import claude, write
from support.coding_session import claude_call

from quoth.web.api.routes import OPERATIONS


@pytest.fixture
def token(memory):
    return memory.tokens.create("bot", space="family")[1]


@pytest.fixture
def api(site, token):
    return partial(site.api, token)


def test_a_group_bots_day(api, memory):
    assert api("members/join", conversation=-100, id=1, name="Ana", role="admin")["id"] == "1"
    said = {"conversation": -100, "id": 7, "author_id": "a/b@lid", "author_name": "Ana", "time": 1709647320}
    first = api("record", text="I booked the <ferry>", **said)
    assert (first["added"], api("record", text="I booked the <ferry>", **said)["known"]) == (1, 1)
    assert api("record", text="I booked the <ferry> for nine", edited="2024-03-05T14:05:00Z", **said)["edited"] == 1
    assert api("members/alias", alias="a/b@lid", id=1) == {"id": "1"}

    check = api("check_attachment", name="map.png", type="image/png", size=10**12)
    assert (check["usable"], check["attachment"]["problem"]) == (False, "too large")
    assert api("check_attachment", name="map.png", size=11, limit=10)["attachment"]["limit"] == 10
    quoted = {"text": "the old timetable", "author_name": "Cho", "attachments": [{"name": "old.pdf"}]}
    api("record", conversation=-100, text="See", author_id=2, quoted=quoted, attachments=[check["attachment"]])

    api("members/write_note", id=1, text="Likes boats")
    assert api("members/write_note", id="a/b@lid", text="Early riser", append=True) == {
        "note": "Likes boats\nEarly riser"
    }
    asked = {"conversation": -100, "query": "who booked?", "caller": 1, "budget": 900}
    prompt = api("context", **asked)["text"]
    assert prompt == memory.agent("family").context(**asked)
    assert all(words in prompt for words in ("&lt;ferry", "map.png", "the old timetable", "Likes boats"))

    [hit] = api("search", query="ferry", conversation=-100, before="2024-04-01T00:00:00+02:00")["hits"]
    assert (hit["ref"], hit["source_id"], hit["author_id"], hit["time"]) == (
        first["ref"],
        "7",
        "1",
        "2024-03-05T14:02:00Z",
    )
    assert [hit["text"][start:end] for start, end in hit["marks"]] == ["ferry"]
    assert memory.read(hit["ref"], space="family").focus.filed_by == "api:bot"

    assert not api("members/leave", conversation=-100, id=2, time="2024-03-05T14:05:00Z")["left"]
    assert api("members/leave", conversation=-100, id=2)["left"]
    assert [each["name"] for each in api("members/list", conversation=-100)["members"]] == ["Ana"]
    assert [api("members/delete_note", id=1)["deleted"] for _ in range(2)] == [True, False]
    assert api("members/note", id=1) == {"note": None}


def test_a_question_about_a_person_returns_their_page(api, memory):
    api("record", conversation="trip", author_id=1, author_name="Ana", text="I'll send the contract by Friday.")
    (task,) = memory.insights(space="family").run(all=True).queued
    memory.review(space="family").accept(task.ref)
    page = api("search", query="what do I know about Ana?")["person"]
    assert (page["name"], page["person"], page["talks"][0]["messages"]) == ("Ana", None, 1)
    assert [each["evidence"]["quote"] for each in page["promised"]] == ["I'll send the contract by Friday."]
    assert api("search", query="contract")["person"] is None


def test_reading_goes_by_pages_and_opens_notes_and_handoffs(api, memory):
    for number in range(3):
        api("record", conversation="chat", text=f"turn {number}")
    page = api("read", ref="chat", limit=2)
    rest = api("read", ref="chat", limit=2, after=page["more"])
    assert [each["text"] for each in page["messages"] + rest["messages"]] == ["turn 0", "turn 1", "turn 2"]
    assert rest["more"] is None
    assert api("read", ref=rest["messages"][0]["session_ref"])["session"]["messages"] == 3

    agent = memory.agent("family")
    agent.notes.create("Boats", "Kayaks sell out.", summary="Book early", type="Lesson", tags=["tool/ferry"])
    [found] = api("search", query="kayaks")["notes"]
    assert "Kayaks sell out." in api("read", ref=found["ref"])["note"]["body"]
    handoff = agent.handoffs.write(settled=["We go by boat"], project="trip")
    assert api("read", ref=handoff.ref)["handoff"]["settled"] == [{"text": "We go by boat", "message_ref": None}]


def test_browsing_sessions(api, memory, tmp_path):
    edit = claude_call("c1", "Write", "Written", file_path="/code/tides/cache.py", content="")
    turns = [claude("user", "Add a cache for the tide tables", "u1"), *edit, claude("assistant", "Done.", "a1")]
    memory.imports.run(write(tmp_path / "session.jsonl", turns), space="family", embed=False)
    assert [each["name"] for each in api("projects")["projects"]] == ["tides"]
    [session] = api("sessions", file="cache.py")["sessions"]
    assert session["why"]["text"] == "Add a cache for the tide tables"
    end = api("read", ref="last", view="end", project="tides")
    assert [each["role"] for each in end["messages"]] == ["user", "assistant"]
    assert (end["session"]["ref"], end["session"]["work"]["ending"]["state"]) == (session["ref"], "answered")
    api("read", ref="last", project="gauge", status=404)


def test_preferences(api):
    ref = api("record", conversation="chat", text="Keep it short")["ref"]
    saved = api("profile/add", key="length", value="Short answers", category="communication", evidence=[ref])
    assert saved["preference"]["evidence"][0]["message_ref"] == ref
    assert api("profile/reinforce", key="length")["preference"]["sightings"] == 2
    assert api("profile/update", key="length", value="One line")["previous_value"] == "Short answers"
    assert api("profile/contradict", key="length")["outcome"] == "contradicted"
    api("profile/add", key="brevity", value="Be brief", category="communication")
    assert api("profile/merge", key="length", others=["brevity"])["outcome"] == "merged"
    assert [each["value"] for each in api("profile/read")["preferences"]] == ["One line"]
    api("profile/forget", key="length")
    assert api("profile/read") == {"fields": {}, "preferences": []}


def test_what_is_proposed_waits_for_the_owner(api, memory):
    ref = api("record", conversation="chat", text="I will book the ferry.")["ref"]
    note = memory.agent("family").notes.create(
        "Boats", "Text.", summary="Book early", type="Lesson", tags=["tool/ferry"]
    )
    claim = {"kind": "task", "ref": ref, "quote": "I will book the ferry", "text": "Book the ferry"}
    edit = {"operation": "append", "notes": ["Boats"], "text": "More.", "why": "It was missing"}
    fates = api("propose", claims=[claim, claim | {"quote": "never said"}], note_edits=[edit])
    assert [each["outcome"] for each in fates["claims"] + fates["note_edits"]] == ["queued", "dropped", "queued"]
    assert len(memory.review("family").list()) == 2
    assert memory.tasks("family").list() == [] and memory.vault("family").read("Boats").body == note.body


def test_a_token_sees_only_its_space_and_only_until_it_is_revoked(api, memory):
    work = memory.agent("work")
    ref = work.record("chat", "The ferry contract", author_id="1").ref
    work.members.write_note("1", "The boss")
    assert api("search", query="ferry")["hits"] == []
    assert api("members/note", id=1) == {"note": None}
    assert api("read", ref=ref, status=404)["error"]["code"] == "not_found"
    assert "space" in api("search", query="ferry", space="work", status=400)["error"]["message"]
    memory.tokens.revoke("bot")
    for operation in OPERATIONS:
        assert api(operation.path[1:], status=401)["error"]["code"] == "unauthorized"


def test_odd_text_comes_back_as_it_was(api):
    odd = "half an emoji \ud83d, NUL \x00 and \u2028"
    ref = api("record", conversation=odd, text=odd, author_id=odd, author_name=odd, meta={odd: [odd]})["ref"]
    [message] = api("read", ref=ref)["messages"]
    assert (message["text"], message["author"], message["conversation"], message["meta"]) == (
        odd,
        odd,
        odd,
        {odd: [odd]},
    )


@pytest.mark.parametrize(
    ("operation", "body", "words"),
    [
        ("search", b"{", "not JSON"),
        ("search", b'"\xff"', "not JSON"),
        ("search", b"[" * 100_000, "not JSON"),
        ("search", b"[]", "one JSON object"),
        ("search", {}, "query: Field required"),
        ("search", {"query": "x", "limit": "3"}, "limit: Input should be a valid integer"),
        ("search", {"query": "x", "since": "2024-03-05T10:00"}, "since: Input should have timezone"),
        ("search", {"query": "x", "\ud800": 1}, "openapi.json"),
        ("record", {"conversation": 1.5}, "conversation: Input should be text or a whole number"),
        ("record", {"conversation": " "}, "The conversation is empty"),
        ("record", b'{"conversation": 1, "meta": {"a": ' + b"[" * 400 + b"]" * 400 + b"}}", "nested at most"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_told_why(site, token, operation, body, words):
    content = body if isinstance(body, bytes) else json.dumps(body)
    answer = site.request("POST", f"/api/v1/{operation}", content, {"Authorization": f"Bearer {token}"})
    assert (answer.status, answer.json["error"]["code"]) == (400, "invalid_input")
    assert words in answer.json["error"]["message"]


def test_a_wrong_address_or_method_is_json_too(site):
    assert site.request("POST", "/api/v1/retract").json["error"]["code"] == "not_found"
    wrong = site.request("GET", "/api/v1/search")
    assert (wrong.json["error"]["code"], wrong.headers["Allow"]) == ("method_not_allowed", "POST")


def test_times_at_the_ends_of_the_calendar(api):
    api("record", conversation="chat", text="the ferry", time="2024-03-05T14:02:00Z")
    first, last = "0001-01-01T00:00:00+01:00", "9999-12-31T23:59:59-05:00"
    limits = [{"since": first, "before": last}, {"since": last}, {"before": first}]
    assert [len(api("search", query="ferry", **each)["hits"]) for each in limits] == [1, 0, 0]
    for now in (first, last):
        assert "`now` cannot be" in api("search", status=400, query="ferry", now=now)["error"]["message"]
    for now in ("0002-01-01T00:00:00+23:00", "9998-12-31T23:59:59-23:00"):
        assert len(api("search", query="ferry last year or next year", now=now)["hits"]) == 1
