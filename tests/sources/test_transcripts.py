from datetime import UTC, datetime

import pytest
from support.documents import paragraph, write_docx
from support.sources import PUBLIC, needs_public, read

from quoth.core.errors import NotAConversation
from quoth.sources.files import DiskFile
from quoth.sources.transcripts import SOURCE

START = datetime(2024, 5, 6, 9)
BREAK = "<w:r><w:br/></w:r>"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="meeting.txt", encoding="utf-8"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode(encoding))
        return DiskFile(tmp_path / name)

    return save


def cues(*texts, mark="."):
    times = (f"00:00:{n:02}{mark}000 --> 00:00:{n:02}{mark}900" for n in range(1, 60))
    return "".join(f"{n}\n{next(times)}\n{text}\n\n" for n, text in enumerate(texts, 1))


def vtt(*texts):
    return "WEBVTT\n\n" + cues(*texts)


def spoken(reading):
    return [(turn.author, turn.text) for turn in reading.messages]


def test_without_a_date_there_are_offsets_and_no_times(saved):
    (turn,) = read(SOURCE, saved(vtt("Ana: Hi"))).turns
    assert (turn.time, turn.meta) == (None, {"offset": 1})


@pytest.mark.parametrize(
    ("name", "time", "title"),
    [
        ("GMT20240124-202901_Recording.transcript.vtt", datetime(2024, 1, 24, 20, 29, 2, tzinfo=UTC), None),
        ("2024-05-06 09.00.12 Roadmap 81234567890/a.vtt", datetime(2024, 5, 6, 9, 0, 13), "Roadmap"),
        ("Roadmap-20240506_090012-Meeting Recording.vtt", datetime(2024, 5, 6, 9, 0, 13), "Roadmap"),
        ("GMT20249999-202901.vtt", None, None),
    ],
)
def test_names_give_the_start_and_the_title(saved, name, time, title):
    reading = read(SOURCE, saved(vtt("Ana: Hi"), name))
    assert (reading.turns[0].time, reading.chats[0].title) == (time, title)


def test_a_pause_of_five_seconds_ends_a_message(saved):
    timings = ["00:01.000 --> 00:02.100", "00:07.099 --> 00:08.100", "00:13.100 --> 00:14.000"]
    text = "WEBVTT\n\n" + "".join(f"{timing}\nAna: {word}\n\n" for timing, word in zip(timings, "abc", strict=True))
    assert read(SOURCE, saved(text)).texts == ["a b", "c"]


def test_voice_tags_entities_and_notes(saved):
    text = vtt("<v.loud Dahl, Elin>Rule: a &lt;b&gt;\n<i>c</i>\n\nNOTE not speech", "Owen: no tag", "<v A>x</v><v B>y")
    assert spoken(read(SOURCE, saved(text))) == [
        ("Dahl, Elin", "Rule: a <b> c"),
        (None, "Owen: no tag"),
        ("A", "x"),
        ("B", "y"),
    ]


def test_old_teams_stamps(saved):
    reading = read(SOURCE, saved("WEBVTT\n\n0:0:13.40 --> 0:0:17.850\n<v Ana>Hi</v>\n"))
    assert reading.turns[0].meta == {"offset": 13.04}


def test_zoom_labels_are_kept_as_typed(saved):
    text = vtt("ana's old iPad: Mind: a < b > c", "Ops - Ben\xa0Okafor:\xa0Yes")
    assert spoken(read(SOURCE, saved(text))) == [("ana's old iPad", "Mind: a < b > c"), ("Ops - Ben Okafor", "Yes")]


def test_a_colon_in_speech_is_not_a_speaker(saved):
    text = cues("Ana: Listen", "the plan is this: we wait", "Owen: Fine\nAna: Good", mark=",")
    expected = [("Ana", "Listen the plan is this: we wait"), ("Owen", "Fine"), ("Ana", "Good")]
    assert spoken(read(SOURCE, saved(text))) == expected
    assert spoken(read(SOURCE, saved(cues("So", "Remember: wait", "now", mark=",")))) == [
        (None, "So Remember: wait now")
    ]


@pytest.mark.parametrize(("old", "new"), [("\n", "\r\n"), ("\n", "\n\n"), ("\n\n", "\n")])
def test_srt_with_other_spacing(saved, old, new):
    text = cues("Ana: It was", "1962", "Owen: <i>Oh</i>", mark=",").replace(old, new)
    assert spoken(read(SOURCE, saved(text, encoding="utf-16"))) == [("Ana", "It was 1962"), ("Owen", "Oh")]


def test_a_damaged_cue_costs_one_cue(saved):
    text = vtt("Ana: a", "Owen: b", "Priya: c").replace("00:00:02.900", "??") + "4\n00:00:0"
    reading = read(SOURCE, saved(text))
    assert (reading.texts, [problem.line for problem in reading.problems]) == (["a", "c"], [8, 15])


def test_captions_beside_their_transcript_are_not_read_twice(saved):
    captions = saved(vtt("Hi"), "a.cc.vtt")
    assert SOURCE.recognise(captions)
    saved(vtt("Ana: Hi"), "a.transcript.vtt")
    with pytest.raises(NotAConversation, match="repeat"):
        SOURCE.recognise(captions)


@pytest.mark.parametrize(
    "text",
    [
        "09:02:10 From Ana Ruiz to Everyone:\n\tGo to this: now\n",
        "09:02:10\t From  Ana Ruiz  to  Everyone : Go to this: now\n",
        "09:02:10 From Ana Ruiz : Go to this: now\n",
        "2024-05-06 09:02:10 From Ana Ruiz to Owen(Privately):\n\tGo to this: now\n",
        "09:02:10 Von Ana Ruiz an Alle:\n\tGo to this: now\n",
        '00:02:10\tAna Ruiz:\tReplying to "Where..."\n\nGo to this: now\n',
    ],
)
def test_forms_of_zoom_chat(saved, text):
    (turn,) = read(SOURCE, saved(text), date=START).turns
    assert (turn.author, turn.text, turn.time) == ("Ana Ruiz", "Go to this: now", datetime(2024, 5, 6, 9, 2, 10))


def test_typed_lines_never_join_and_clocks_roll_over(saved):
    file = saved("23:59:59 From Ana to Everyone: a\n00:00:01 From Ana to Everyone: b\n")
    assert [turn.time.day for turn in read(SOURCE, file, date=START).turns] == [6, 7]
    assert read(SOURCE, file).turns[0].meta == {"clock": "23:59:59"}


def test_a_caption_s_echo_is_dropped(saved):
    text = "[Ana] 09:00:01\nWe raised the unit price\n\n[Ana] 09:00:03\nthe unit price to nine\n"
    assert read(SOURCE, saved(text)).texts == ["We raised the unit price to nine"]


def test_otter_with_and_without_names(saved):
    assert spoken(read(SOURCE, saved("0:04  \nOne\n\n0:30  \nTwo\n"))) == [(None, "One"), (None, "Two")]
    assert spoken(read(SOURCE, saved("Ana  0:04\nCome at\n8:15\n\nOwen  0:30\nYes\n"))) == [
        ("Ana", "Come at 8:15"),
        ("Owen", "Yes"),
    ]


def test_teams_word_transcript(tmp_path):
    path = write_docx(
        tmp_path / "a.docx",
        *map(paragraph, ["Roadmap-20240506_090000-Meeting Recording", "May 6, 2024, 7:00AM", "1m 6s"]),
        paragraph(BREAK, "Ana Ruiz", " started transcription"),
        paragraph(BREAK, "Ana Ruiz   ", "0:15", BREAK, "Hello.", BREAK, "Shall we?"),
        paragraph(BREAK, "Owen   ", "1:01", BREAK, "Yes."),
        paragraph(BREAK, "Ana Ruiz", " stopped transcription"),
    )
    reading = read(SOURCE, path)
    assert spoken(reading) == [("Ana Ruiz", "Hello. Shall we?"), ("Owen", "Yes.")]
    assert (reading.chats[0].title, reading.messages[1].time) == ("Roadmap", datetime(2024, 5, 6, 9, 1, 1))
    assert len(reading.of_kind("system")) == 2


@pytest.mark.parametrize("one_paragraph", [True, False])
def test_older_teams_word_transcript(tmp_path, one_paragraph):
    turns = [("0:0:0.0 --> 0:0:2.50", "Ana", "Hello."), ("0:0:3.0 --> 0:0:4.0", "Owen", "Yes.")]
    blocks = [paragraph(a, BREAK, b, BREAK, c) for a, b, c in turns]
    blocks = blocks if one_paragraph else [paragraph(line) for turn in turns for line in turn]
    assert spoken(read(SOURCE, write_docx(tmp_path / "a.docx", *blocks))) == [("Ana", "Hello."), ("Owen", "Yes.")]


@pytest.mark.parametrize(
    "text",
    [
        "Opening  0:00\nBallad  3:20\nFinale  7:45\n",
        "Breakfast  8:00\nIn the hall\n\nLunch  12:30\nOutside\n",
        "09:00:01\tINFO:\tstarted\n",
        "[INFO] 09:00:01\nstarted\n",
        "09:00:01 From cache: 12 entries loaded\n09:00:02 Listening\n09:00:03 Ready\n",
        "# Subtitles\n```\n00:00:01,000 --> 00:00:02,000\nHi\n```\n",
    ],
)
def test_lists_logs_and_manuals_are_not_transcripts(saved, text):
    assert not SOURCE.recognise(saved(text))


@needs_public
def test_public_samples_read_without_problems():
    readings = [read(SOURCE, path) for path in (PUBLIC / "transcripts").iterdir()]
    assert readings and all(reading.turns and not reading.problems for reading in readings)
