import zipfile
from contextlib import ExitStack
from datetime import datetime

import pytest
from support.sources import PUBLIC, needs_public, read

from quoth.core.errors import NotAConversation, Unreadable
from quoth.sources.base import ReadOptions
from quoth.sources.files import DiskFile
from quoth.sources.whatsapp import SOURCE
from quoth.sources.zips import open_zip

ANDROID = "14/03/2024, 18:05 - "
PLACE = "https://maps.google.com/?q=60.1,24.9"
IOS = "[14/03/2024, 18:05:00] "
MARK = "\u200e"


@pytest.fixture
def save(tmp_path):
    def save(*lines, name="export.txt", encoding="utf-8", end="\n"):
        (tmp_path / name).write_bytes((end.join(lines) + end).encode(encoding))
        return DiskFile(tmp_path / name)

    return save


def records(file):
    return [(turn.kind, turn.author, turn.text) for turn in read(SOURCE, file).turns]


@pytest.mark.parametrize(
    "header",
    [
        "3/14/24, 6:05\u202fPM - ",
        "3/14/24, 6:05 pm - ",
        "14/3/2024, 6:05\u00a0p.\u00a0m. - ",
        "14.03.24, 18:05 - ",
        "14-03-2024 18:05 - ",
        "14/03/24 18.05 - ",
        "14. 3. 2024. 18:05 - ",
        "14.3.2024 klo 18.05 - ",
        "14/03/2024 à 18:05 - ",
        "14.03.24, 6:05 nachm. - ",
        "14.03.2024 г., 18:05 ч. - ",
        "2024/3/14 下午6:05 - ",
        "2024. 3. 14. 오후 6:05 - ",
        "\u200f١٤\u200f/٣\u200f/٢٠٢٤، ٦:٠٥ م - ",
        "[2024-03-14 18:05:00] ",
        "[14/3/2567 BE, 18:05:00] ",
        "\u200e[3/14/24, 6:05:00\u202fPM] ",
        "[18:05, 14/03/2024] ",
        "14/03/24, 18:05:00: ",
        "3/14/24, 6:05:00 PM: ",
    ],
)
def test_headers_of_every_region(save, header):
    reading = read(SOURCE, save(f"{header}Ana: one: two", f"{header}Tom - work: three"))
    when = datetime(2024, 3, 14, 18, 5)
    assert [(turn.author, turn.time, turn.text) for turn in reading.turns] == [
        ("Ana", when, "one: two"),
        ("Tom - work", when, "three"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_saved_on_windows_under_a_title(save, encoding):
    reading = read(SOURCE, save("Our chat", "", f"{ANDROID}Zoë: café", "", "later", "", encoding=encoding, end="\r\n"))
    assert [(turn.author, turn.text) for turn in reading.turns] == [("Zoë", "café\n\nlater")]
    assert [omitted.count for omitted in reading.omitted] == [1]


@pytest.mark.parametrize(
    "line",
    [
        "18/4/2025 - arrival",
        "18/4/2025 10:00 - arrival",
        "18/04/2025, 10:00 sharp - bring food",
        "[4/13/23, 9:15:42 AM] Ana: pasted from another phone",
        "[18/04/2025, 10:00] Flight: TP123",
        f"a\u2028{ANDROID}Tom: no new line",
    ],
)
def test_dated_lines_inside_a_message_stay_there(save, line):
    file = save(f"{ANDROID}Ana: plan", line, f"{ANDROID}Tom: ok", f"{ANDROID}Tom: ok")
    assert read(SOURCE, file).texts == [f"plan\n{line}", "ok", "ok"]


def test_a_flood_of_direction_marks_is_only_text(save):
    assert read(SOURCE, save(f"{ANDROID}Ana: a", MARK * 60_000 + "b")).texts == [f"a\n{MARK * 60_000}b"]


def test_an_export_appended_from_another_phone_is_read(save):
    assert read(SOURCE, save(f"{ANDROID}Ana: old", "[15/03/2024, 09:00:00] Ana: new")).texts == ["old", "new"]


@pytest.mark.parametrize(
    "stamp", ["31/02/2024, 10:00", "14/13/2024, 10:00", "14/03/2024, 25:61", "14/03/2024, 6:05 XM"]
)
def test_an_impossible_time_costs_only_that_time(save, stamp):
    reading = read(SOURCE, save(f"{ANDROID}Ana: one", f"{stamp} - Tom: two", f"{ANDROID}Ana: three"))
    assert [(turn.text, turn.time is None) for turn in reading.turns] == [
        ("one", False),
        ("two", True),
        ("three", False),
    ]
    assert [problem.line for problem in reading.problems] == [2]


def test_a_contradicted_order_is_refused_with_the_line(save):
    with pytest.raises(Unreadable, match="line 3 contradicts --date-order mdy"):
        read(SOURCE, save("01/03/2024, 10:00 - Ana: one", "more", f"{ANDROID}Ana: two"), date_order="mdy")


@pytest.mark.parametrize(
    ("label", "author"),
    [
        ("~\u202fPriya Nair", "Priya Nair"),
        ("\u202a+44 7700 900123\u202c", "+44 7700 900123"),
        ('Al "Chef" O\'Neil', 'Al "Chef" O\'Neil'),
        ("~", "~"),
    ],
)
def test_authors(save, label, author):
    assert records(save(f"{IOS}{label}: hi")) == [("message", author, "hi")]


@pytest.mark.parametrize(
    "notice", ['Ana created group "A: b"', "Ana hat die Gruppe „A: b“ erstellt", 'Ana renamed it from "a" to "b: c"']
)
def test_a_colon_in_a_group_name_makes_no_author(save, notice):
    assert records(save(ANDROID + notice, f"{ANDROID}Ana: hi"))[0] == ("system", None, notice)


@pytest.mark.parametrize(
    ("header", "body", "expected"),
    [
        (ANDROID, "<Medien ausgeschlossen>", [("attachment", "media")]),
        (ANDROID, "<Media omitted>\nThe view", [("message", "The view"), ("attachment", "media")]),
        (ANDROID, "", [("attachment", "media")]),
        (ANDROID, "null", [("system", "null")]),
        (ANDROID, "live location shared", [("system", "live location shared")]),
        (ANDROID, "POLL:\nWhen?\nOPTION: noon (2 votes)", [("system", "POLL:\nWhen?\nOPTION: noon (2 votes)")]),
        (ANDROID, "my plan.pdf (file attached)\nmy plan.pdf", [("attachment", "my plan.pdf")]),
        (ANDROID, "IMG-20240314-WA0001.jpg (liite)", [("attachment", "IMG-20240314-WA0001.jpg")]),
        (IOS, "image omitted", [("attachment", "image")]),
        (IOS, f"Lecker {MARK}Bild weggelassen", [("message", "Lecker"), ("attachment", "image")]),
        (IOS, f"plan.pdf • {MARK}3 pages {MARK}document omitted", [("attachment", "plan.pdf")]),
        (IOS, f"Plan • {MARK}3 Seiten {MARK}<Anhang: 00000008-a.pdf>", [("attachment", "00000008-a.pdf")]),
        (IOS, f"a.txt {MARK}<attached: 00000008-a.txt>", [("attachment", "00000008-a.txt")]),
        (IOS, f"one\ntwo {MARK}< pièce jointe : a.jpg >", [("message", "one\ntwo"), ("attachment", "a.jpg")]),
        (IOS, f"{MARK}Location: {PLACE}", [("system", f"Location: {PLACE}")]),
        (IOS, f"{MARK}Sijainti: {PLACE}", [("system", f"Sijainti: {PLACE}")]),
        (IOS, f"{MARK}Mole (1 Quay): https://example.org/v/1", [("system", "Mole (1 Quay): https://example.org/v/1")]),
        (IOS, f"{MARK}KYSELY:\nKoska?\nKlo 12 (2 ääntä)", [("system", "KYSELY:\nKoska?\nKlo 12 (2 ääntä)")]),
        (IOS, "Diese Nachricht wurde gelöscht.", [("system", "Diese Nachricht wurde gelöscht.")]),
    ],
)
def test_media_and_stubs_keep_their_author(save, header, body, expected):
    assert records(save(f"{header}Ana: {body}")) == [(kind, "Ana", text) for kind, text in expected]


@pytest.mark.parametrize(
    "body", [f"{MARK}Ana liittyi ryhmään", "Ana created this group", "Messages and calls are end-to-end encrypted."]
)
def test_ios_notices_have_no_author(save, body):
    assert records(save(f"{IOS}Ana: {body}")) == [("system", None, body.removeprefix(MARK))]


@pytest.mark.parametrize("header", [ANDROID, IOS])
@pytest.mark.parametrize(
    "body",
    [
        "why does it say <Media omitted>",
        "This message was deleted by mistake",
        "the image omitted",
        "null and void",
        "plan.pdf (the new one)",
        "<insert joke>",
        "POLL:\nwho is in?",
    ],
)
def test_what_people_type_is_speech(save, header, body):
    assert records(save(f"{header}Ana: {body}")) == [("message", "Ana", body)]


@pytest.mark.parametrize(
    "mark", ["<This message was edited>", "<Se editó este mensaje.>", f"{MARK}<Viestiä muokattiin>"]
)
def test_edits(save, mark):
    turns = read(SOURCE, save(f"{IOS}Ana: one", f"two {mark}", f"{IOS}Ana: three")).turns
    assert [(turn.text, turn.edited) for turn in turns] == [("one\ntwo", True), ("three", False)]


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("WhatsApp Chat with Ana Ruiz (2).txt", "Ana Ruiz"),
        ("WhatsApp Chat with Trip (2024).txt", "Trip (2024)"),
        ("Conversa do WhatsApp com Joa\u0303o.txt", "João"),
        ("WhatsApp-Chat mit Dr. Berg.txt", "Dr. Berg"),
        ("holiday.txt", None),
        ("_chat.txt", None),
    ],
)
def test_titles(save, name, title):
    assert read(SOURCE, save(f"{ANDROID}Ana: hi", name=name)).chats[0].title == title


def test_a_zip_gives_its_title_and_its_documents_are_companions(tmp_path):
    path = tmp_path / "WhatsApp Chat - Crew (3).zip"
    with zipfile.ZipFile(path, "w") as archive:
        names = ["1-notes.txt", "2-photo.jpg", "_chat.txt"]
        archive.writestr("_chat.txt", "".join(f"{IOS}Ana: {MARK}<attached: {name}>\n" for name in names))
        for name in ("1-notes.txt", "2-photo.jpg", "unnamed.txt"):
            archive.writestr(name, "12345")
    with ExitStack() as keep:
        chat = open_zip(DiskFile(path), keep).file("_chat.txt")
        reading = read(SOURCE, chat)
        assert [file.name for file in SOURCE.companions(chat)] == ["1-notes.txt"]
    assert reading.chats[0].title == "Crew"
    assert reading.turns[1].meta == {
        "name": "2-photo.jpg",
        "type": "image/jpeg",
        "size": 5,
        "path": f"{path}/2-photo.jpg",
    }


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-14 09:15:42 - Server: started",
        "[2024-03-14 09:15:42] production.ERROR: failed",
        "[2024-03-14 09:15:42] worker: started",
        "2024-03-14 09:15:42 INFO: Ana: logged in",
        "14/03/2024, 09:15 - watered the ferns",
        f'SAMPLE = """\n{ANDROID}Ana: <Media omitted>\n"""',
        f"# Parser\n```\n{ANDROID}Ana: hi\n```",
    ],
)
def test_logs_notes_and_code_are_not_chats(save, text):
    assert not SOURCE.recognise(save(text))


def test_wrong_files_are_refused_with_the_cause(save):
    with pytest.raises(NotAConversation, match="encrypted"):
        SOURCE.recognise(save("x", name="msgstore.db.crypt14"))
    with pytest.raises(Unreadable, match="no line opens with a date"):
        list(SOURCE.read(save("Dear diary"), ReadOptions()))


@needs_public
def test_public_samples():
    readings = [read(SOURCE, path) for path in (PUBLIC / "whatsapp").iterdir()]
    assert sorted(len(reading.messages) for reading in readings) == [7, 7, 7, 7, 8]
    assert not any(reading.problems for reading in readings)
