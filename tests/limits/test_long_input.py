"""One line, one value, one message and one query."""

import io
import json
import os
import random

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters
from support.assistants import claude, lines
from support.capped import capped, with_hole
from support.exports import native
from support.mcp_clients import Session, http_client, http_server

from quoth import InvalidInput, Quoted
from quoth.chats.live_conversations import LiveConversation
from quoth.core.limits import MESSAGE_CHARACTERS, META_DEPTH, QUERY_CHARACTERS
from quoth.sources.tools import jsonio
from quoth.sources.tools import text as body

MEGABYTES = 500
# More than the process may hold.
ENDLESS = 510 * 10**6
TOO_LONG = "x" * (MESSAGE_CHARACTERS + 1)
OPENING = "Some words. " * 300
PAST_LIMIT = "has more than 100,000,000 characters, which is the limit"


def said(text, **fields):
    return {"conversation": "trip", "role": "user", "text": text, **fields}


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def noise(length, first=0x4E00):
    """Text that a database cannot compress."""
    return "".join(chr(first + code) for code in random.Random(1).choices(range(2000), k=length))


def chatgpt(text):
    message = {"id": "m", "author": {"role": "user"}, "content": {"content_type": "text", "parts": [text]}}
    return {"id": text[:9], "create_time": 1, "mapping": {"m": {"parent": None, "message": message}}}


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("all.jsonl", lines(map(said, [OPENING, "HOLE", "After."])).decode(), (2, "a line")),
        (
            "conversations.json",
            json.dumps(list(map(chatgpt, [OPENING, "Some text HOLE", "After."]))),
            (1, "conversation 2"),
        ),
    ],
    ids=["line", "value"],
)
def test_an_endless_record_costs_only_itself(quoth, tmp_path, name, content, place):
    before, after = content.split("HOLE")
    path = with_hole(tmp_path / name, before, ENDLESS, after)
    (problem,) = capped(quoth.home, "import", path, "--json", status=1, megabytes=MEGABYTES).json["problems"]
    assert (problem["file"], problem["line"]) == (str(path), place[0])
    assert problem["reason"].startswith(place[1]) and PAST_LIMIT in problem["reason"]
    assert sorted(quoth.texts()) == ["After.", OPENING]


@pytest.mark.parametrize(
    ("name", "opening"),
    [
        ("chat.txt", "13/03/2024, 09:15 - Ana: Hello\n" * 100),
        ("chat.md", "User: Hello\n\nAssistant: Hello\n\n" * 10_000),
        ("messages.csv", "CONVERSATION ID,FROM,TO,DATE,CONTENT\n" + "c,Ana,Ben,2024-05-02 11:05:12 UTC,Hi\n" * 100),
    ],
    ids=["whatsapp", "plain", "linkedin"],
)
def test_a_text_with_an_endless_line_is_refused(tmp_path, name, opening):
    path = with_hole(tmp_path / name, opening, ENDLESS)
    refused = capped(tmp_path / "home", "import", path, status=2, megabytes=MEGABYTES).err
    assert name in refused and PAST_LIMIT in refused


@pytest.mark.parametrize(
    "opening",
    [
        "13/03/2024, 09:15 - Ana: Hello\n",
        "User: Hello\n\nAssistant: Hello\n",
        "WEBVTT\n\n00:00:03.120 --> 00:00:05.900\nAna: Hello\n",
        "09:02:10 From Ana Ruiz to Everyone:\n\tHello\n",
        "Ana Ruiz  0:04\nHello\n\n",
        "[2024-08-02 09:30:15] Me: Hello  \n",
        "Mar 05, 2024  2:04:00 PM\nMe\nHello\n\n",
    ],
    ids=["whatsapp", "plain", "vtt", "zoom", "otter", "signal", "imessage"],
)
@pytest.mark.parametrize("line", ["and on\n", "and on " * 20 + "\n"], ids=["lines", "characters"])
@pytest.mark.sqlite_only
def test_a_message_that_never_ends_refuses_its_file(quoth, tmp_path, monkeypatch, opening, line):
    monkeypatch.setattr(body, "RECORD_LINES", 900)
    monkeypatch.setattr(body, "RECORD_CHARACTERS", 20_000)
    (path := tmp_path / "chat.txt").write_text(opening * 3000 + line * (1000 if len(line) < 10 else 200))
    assert "goes on for more than 900 lines or 20,000 characters" in quoth("import", path, status=2).err


@settings(max_examples=50)
@given(
    st.recursive(
        st.text('"\\[]{}a\n'), lambda inner: st.lists(inner | st.integers()) | st.dictionaries(st.text('"}\\'), inner)
    ),
    st.integers(1, 9),
)
def test_passing_over_a_value_ends_where_parsing_it_does(value, piece):
    class Trickle(io.StringIO):
        def read(self, size):
            return super().read(piece)

    stream = jsonio.JsonStream(Trickle(json.dumps(value) + ' "next"'))
    stream.pass_over()
    assert stream.value() == "next"


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"text": TOO_LONG}, "has 10,000,001 characters, and the limit is 10,000,000"),
        ({"meta": {"note": TOO_LONG}}, "the limit is 10,000,000"),
        ({"earlier": [TOO_LONG]}, "the limit is 10,000,000"),
        ({"meta": nested(META_DEPTH + 1)}, "nested more than 64 deep"),
        ({"id": noise(667)}, "more than 2,000 bytes"),
        ({"id": "\0" + noise(400)}, "more than 2,000 bytes"),
        ({"author": noise(1000)}, "more than 2,000 bytes"),
        ({"conversation": noise(1000)}, "more than 2,000 bytes"),
    ],
    ids=["text", "meta", "earlier", "depth", "id", "escaped id", "sender", "conversation"],
)
def test_a_message_past_a_limit_is_named_and_the_rest_is_imported(quoth, tmp_path, fields, reason):
    odd = said("Odd.", time="2024-03-05T14:02:00Z") | fields
    path = native(tmp_path / "all.jsonl", said("Before."), odd, said("After."))
    (problem,) = quoth.json("import", path, status=1)["problems"]
    assert "a message of 2024-03-05 14:02:00" in problem["reason"] and reason in problem["reason"]
    assert problem["file"] == str(path) and quoth.texts() == ["Before.", "After."]


def test_a_message_at_every_limit_is_kept_and_found(quoth, tmp_path):
    text = ("The ferry leaves at nine. " * 400_000)[: MESSAGE_CHARACTERS - 7] + " Zebra."
    keys = dict.fromkeys(("id", "conversation", "author"), noise(666))
    path = native(tmp_path / "all.jsonl", said("Deep.", meta=nested(META_DEPTH)), said(text, **keys))
    capped(quoth.home, "import", path, "--unlinked", megabytes=800)
    assert sorted(quoth.texts()) == ["Deep.", text]
    assert len(quoth.json("search", "zebra")["hits"]) == 1


def test_json_that_is_nested_without_end_costs_its_line(quoth, tmp_path):
    (path := tmp_path / "all.jsonl").write_bytes(
        lines([said("Before.")]) + b"[" * 10**7 + b"\n" + lines([said("After.")])
    )
    assert "too deeply nested" in capped(quoth.home, "import", path, "--json", status=1, megabytes=MEGABYTES).out
    assert quoth.texts() == ["Before.", "After."]


def test_html_of_any_depth_is_read(quoth, tmp_path):
    head = "Message-ID: <1@example.com>\nFrom: ana@example.com\nContent-Type: text/html\n\n"
    (path := tmp_path / "mail.eml").write_text(head + "<div><b>" * 10_000 + "Deep down.")
    capped(quoth.home, "import", path, "--unlinked", megabytes=MEGABYTES)
    assert quoth.texts() == ["Deep down."]


@pytest.mark.parametrize("size", [MESSAGE_CHARACTERS, ENDLESS], ids=["message", "line"])
def test_a_transcript_is_followed_past_what_is_too_long(memory, tmp_path, size):
    turns = (claude("user", text, f"u{number}") for number, text in enumerate([OPENING, "A HOLE.", "After."]))
    before, after = lines(turns).decode().split("HOLE")
    path = with_hole(tmp_path / "s1.jsonl", before, size, after)
    captured = memory.capture().take(LiveConversation("claude-code", "stop", "s1", str(path), None, 0))
    assert captured.added == 2 and str(path) in captured.complaint and "limit" in captured.complaint
    assert "None" not in captured.complaint


def test_a_hook_stops_reading_an_endless_event(quoth, tmp_path):
    with with_hole(tmp_path / "event.json", '{"prompt": "', 10**11).open() as endless:
        assert capped(quoth.home, "hook", stdin=endless).out == ""
    assert "larger than 32 MB" in "".join(path.read_text() for path in (quoth.home / "hooks").iterdir())


@pytest.mark.parametrize(
    "arguments",
    [{"text": TOO_LONG}, {"answer": TOO_LONG}, {"meta": {"a": TOO_LONG}}, {"quoted": Quoted(text=TOO_LONG)}],
    ids=["text", "answer", "meta", "quote"],
)
def test_recording_a_message_past_the_limit_stores_nothing(memory, arguments):
    with pytest.raises(InvalidInput, match="the limit is 10,000,000; shorten or split it"):
        memory.agent().record("trip", **{"text": "Hello."} | arguments)
    assert not list(memory.export())


def test_what_is_recorded_at_the_limits_can_be_exported_and_imported(quoth, memory, tmp_path):
    bot, id = memory.agent(), noise(333)
    with pytest.raises(InvalidInput, match="1,000 bytes"):
        bot.record("trip", "Hello.", id=noise(334))
    recorded = bot.record(id, "Hello.", id=id, author_id=id, answer="Hi.", meta=nested(META_DEPTH + 1))
    assert "short text" in recorded.warnings[0]
    (path := tmp_path / "all.jsonl").write_text(quoth("export").out, encoding="utf-8")
    assert quoth.json("import", path, "--space", "copy", "--unlinked")["added"] == 2


def test_mcp_refuses_a_long_message_and_query_and_goes_on(quoth):
    program, *args = quoth.command("mcp")

    async def drive():
        async with Client(StdioServerParameters(command=program, args=args, env=dict(os.environ))) as client:
            call = Session(client)
            assert "10,000,000" in await call("memory_record", fails=True, conversation="trip", text=TOO_LONG)
            assert "4,000" in await call("memory_search", fails=True, query="x" * (QUERY_CHARACTERS + 1))
            await call("memory_record", conversation="trip", text="Short.")

    anyio.run(drive)
    assert quoth.texts() == ["Short."]


def test_mcp_over_http_refuses_a_large_request(quoth, memory):
    async def post(address):
        async with http_client(memory.tokens.create("bot")[1]) as client:
            return await client.post(address, json={"text": "x" * (4 << 20)})

    with http_server(quoth) as address:
        assert anyio.run(post, address).status_code == 413


def test_a_long_query_is_refused_but_a_bot_gets_its_context(quoth, memory):
    bot, query = memory.agent(), "ferry " * 700
    bot.record("trip", "The ferry leaves at nine.")
    assert len(bot.search(query[:QUERY_CHARACTERS])) == 1
    assert "has 4,200 characters, and the limit is 4,000" in capped(quoth.home, "search", query, status=2).err
    assert "leaves at nine" in bot.context("trip", query=query)
