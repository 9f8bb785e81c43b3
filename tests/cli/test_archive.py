"""read, conversations, sessions and caption."""

from datetime import timedelta

import pytest
from support.exports import START, claude_code, lines, native, numbered, whatsapp

TURNS = [
    "fix the database bug " * 30,
    "the sql query is wrong",
    "now deploy the database fix",
    "deployed",
    "thanks",
    "welcome",
]


def coding_session(quoth, tmp_path, turns=TURNS):
    quoth("import", claude_code(tmp_path / "a.jsonl", "1234-abcd", [(f"u{n}", text) for n, text in enumerate(turns)]))
    return [record["ref"] for record in quoth.records()]


def shown(quoth, *args):
    return [message["text"] for message in quoth.json("read", *args)["messages"]]


def test_a_message_is_read_among_its_neighbours(quoth, tmp_path):
    quoth("import", whatsapp(tmp_path, lines(12)), "--unlinked")
    ref, texts = quoth.records()[5]["ref"], quoth.texts()
    assert (shown(quoth, ref), shown(quoth, ref, "--around", 0)) == (texts[2:9], texts[5:6])
    assert f"> Ben · 2024-03-15 09:35 · {ref}\n  {texts[5]}\n" in quoth("read", ref).out


def test_in_an_ai_transcript_it_is_read_in_its_exchange(quoth, tmp_path):
    refs = coding_session(quoth, tmp_path)
    assert shown(quoth, refs[2]) == shown(quoth, refs[3]) == TURNS[2:4]


def test_a_session_is_read_whole_or_by_pages(quoth, tmp_path):
    quoth("import", native(tmp_path / "a.jsonl", *numbered([*range(150), 900])))
    session, texts = quoth.json("sessions")["sessions"][1]["ref"], quoth.texts()
    assert shown(quoth, session) == texts[:150]
    more = quoth.json("read", session, "--limit", 100)["more"]
    rest = quoth.json("read", session, "--after", more, "--limit", 50)
    assert ([message["text"] for message in rest["messages"]], rest["more"]) == (texts[100:150], None)


def test_a_title_is_the_sources_own_else_source_participants_and_dates(quoth, tmp_path):
    path = whatsapp(tmp_path, lines(2, step=timedelta(days=1))).rename(tmp_path / "renamed.txt")
    quoth("import", path, "--unlinked")
    [conversation] = quoth.json("conversations")["conversations"]
    assert conversation["title"] == "whatsapp · Ana, Ben · 2024-03-15 to 2024-03-16"


def test_an_ambiguous_name_lists_the_candidates(quoth, tmp_path):
    quoth("import", native(tmp_path / "a.jsonl", *({"conversation": n, "title": f"Trip {n}", "text": n} for n in "ab")))
    error = quoth("trash", "trip", status=2).err
    assert "Trip a" in error and "Trip b" in error
    assert len(quoth.records()) == 2


def test_a_manifest_is_opened_by_the_sources_id_and_updated_in_place(quoth, tmp_path):
    coding_session(quoth, tmp_path, TURNS[:4])
    [first] = quoth.json("sessions", "1234-abcd")["sessions"]
    expected = {"exchanges": 2, "participants": ["user", "assistant"], "folder": "/home/ana/shop", "project": "shop"}
    expected |= {
        "room": "code",
        "first_message": TURNS[0][:400],
        "last_message": TURNS[2],
        "start": f"{START.isoformat()}Z",
    }
    assert first.items() >= expected.items() and first["keywords"][0] == "database"
    coding_session(quoth, tmp_path)
    [second] = quoth.json("sessions", first["ref"])["sessions"]
    assert (second["ref"], second["exchanges"], second["last_message"]) == (first["ref"], 3, "thanks")


def test_sessions_are_chained_and_listed_by_time_project_and_room(quoth, tmp_path):
    texts = ["book the hotel and the flight", "pay the rent invoice", "lovely weather"]
    records = [
        record | {"text": text} for record, text in zip(numbered(range(3), timedelta(days=1)), texts, strict=True)
    ]
    quoth("import", native(tmp_path / "a.jsonl", *records), "--project", "life")
    last, middle, first = quoth.json("sessions", "--project", "life")["sessions"]
    assert [each["room"] for each in (first, middle, last)] == ["travel", "money", "general"]
    assert (first["previous"], middle["previous"], middle["next"]) == (None, first["ref"], last["ref"])
    for flags in (["--room", "money"], ["--since", "2024-03-16", "--before", "2024-03-17"]):
        assert quoth.json("sessions", *flags)["sessions"] == [middle]
    assert quoth.json("sessions", "--project", "other")["sessions"] == []


@pytest.mark.parametrize(
    "text",
    [
        "I finished the script, and will build on it to test myself",
        "That book was in a class of its own, of course",
        "The hotel and the flight ate my salary and my savings",
        "We saw a bug on the trip. " + "Nothing else happened all day, and the sky stayed grey. " * 5,
    ],
)
def test_a_session_gets_no_room_from_stray_or_mixed_words(quoth, tmp_path, text):
    quoth("import", native(tmp_path / "a.jsonl", text))
    assert [each["room"] for each in quoth.json("sessions")["sessions"]] == ["general"]


def test_configured_rooms_replace_the_defaults(quoth, home, tmp_path):
    quoth(
        "import", native(tmp_path / "a.jsonl", "book the flight", {"conversation": "b", "text": "sow the broad beans"})
    )
    (home / "config.toml").write_text('[rooms]\nallotment = ["broad beans", "soil"]\n')
    assert sorted(each["room"] for each in quoth.json("sessions")["sessions"]) == ["allotment", "general"]
    assert "allotment, general" in quoth("sessions", "--room", "travel", status=2).err


def test_a_caption_or_transcript_is_searchable_and_stands_beside_its_attachment(quoth, tmp_path):
    talk = lines(3)
    talk[1] = (*talk[1][:2], "PTT-20240315-WA0001.opus (file attached)")
    path = whatsapp(tmp_path, talk)
    quoth("import", path, "--unlinked")
    words, attachment, _ = (record["ref"] for record in quoth.records())
    first = quoth.json("caption", attachment, "the key is under the geranium", "--transcript")
    second = quoth.json("caption", attachment, "the key is under the lavender", "--transcript")
    assert (first["ref"], second["author"]) == (second["ref"], "Ben")
    assert quoth.json("search", "lavender")["hits"][0]["ref"] == second["ref"] == quoth.records()[2]["ref"]
    assert quoth.json("caption", attachment, "a voice note")["author"] is None
    assert "not an attachment" in quoth("caption", words, "x", status=2).err
    assert quoth.json("import", whatsapp(tmp_path, [*talk, *lines(1, 3)]))["added"] == 1
