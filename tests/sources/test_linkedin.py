from datetime import UTC, datetime

import pytest
from support.sources import read

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.turns import Omitted
from quoth.sources.files import DiskFile
from quoth.sources.linkedin import SOURCE

HEADER = "CONVERSATION ID,FROM,DATE,CONTENT"
WHEN = "2024-05-02 11:05:00 UTC"


@pytest.fixture
def saved(tmp_path):
    def save(*lines, name="messages.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes("\r\n".join(lines).encode(encoding))
        return DiskFile(tmp_path / name)

    return save


def test_a_spreadsheet_may_have_saved_it(saved):
    lines = ["My messages", "", "Content;Date;From;Conversation ID", ";;;", f'"Sí;\r\nvale";{WHEN};Rosa, PhD;c']
    (turn,) = read(SOURCE, saved(*lines, name="renamed.txt", encoding="utf-16")).turns
    assert (turn.author, turn.text) == ("Rosa, PhD", "Sí;\nvale")


@pytest.mark.parametrize("date", [WHEN, "2024-05-02T11:05:00", "2 May 2024 11:05", "2024/05/02 11:05:00 UTC"])
def test_dates_are_utc_in_any_spelling(saved, date):
    assert read(SOURCE, saved(HEADER, f"c,Ana,{date},hi")).turns[0].time == datetime(2024, 5, 2, 11, 5, tzinfo=UTC)


def test_day_and_month_are_not_guessed_from_the_order_of_rows(saved):
    file = saved(HEADER, "c,Ana,03/04/2024 11:05,b", "d,Ana,02/05/2024 11:05,a")
    with pytest.raises(Unreadable, match="--date-order"):
        read(SOURCE, file)
    assert [turn.time.month for turn in read(SOURCE, file, date_order="mdy").turns] == [3, 2]


def test_the_old_layout_groups_by_the_pair_of_names(saved):
    rows = [f"Ana,Owen,{WHEN},second", f"Owen,Ana,{WHEN},first", f"Priya,Ana,{WHEN},other"]
    reading = read(SOURCE, saved("FROM,TO,DATE,CONTENT", *rows))
    assert (len(reading.chats), reading.texts) == (2, ["first", "second", "other"])


def test_repeats_stay_two_and_ids_outlast_a_longer_export(saved):
    old = read(SOURCE, saved(HEADER, *[f"c,Ana,{WHEN},ok"] * 2))
    new = read(SOURCE, saved(HEADER, "c,Owen,2024-06-01,later", *[f"c,LinkedIn Member,{WHEN},ok"] * 2))
    assert [turn.id for turn in new.turns[:2]] == [turn.id for turn in old.turns]
    assert old.turns[0].id != old.turns[1].id


def test_closed_accounts_are_not_one_person(saved):
    first, second = read(SOURCE, saved(HEADER, f"c,LinkedIn Member,{WHEN},a", f"d,LinkedIn Member,{WHEN},b")).turns
    assert first.author_id != second.author_id


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("<p>Hello.</p><p>R&amp;D role</p>", "Hello.\n\nR&D role"),
        ("one<br>two", "one\ntwo"),
        ("if a < b and c > d use <name> or <b>", "if a < b and c > d use <name> or <b>"),
        pytest.param("x" * 300_000, "x" * 300_000, id="long"),
    ],
)
def test_markup_is_stripped_only_where_it_is_markup(saved, content, text):
    assert read(SOURCE, saved(HEADER, f"c,Ana,{WHEN},{content}")).texts == [text]


def test_drafts_attachments_and_subjects(saved):
    rows = [f"c,Ana,{WHEN},unsent,,,Yes", f"c,Ana,{WHEN},,A role,https://files.example/cv?t=secret,No"]
    reading = read(SOURCE, saved(HEADER + ",SUBJECT,ATTACHMENTS,IS MESSAGE DRAFT", *rows))
    assert [(turn.kind, turn.meta) for turn in reading.turns] == [("attachment", {"path": "https://files.example/cv"})]
    assert (reading.omitted, reading.chats[0].title) == ([Omitted("drafts")], "A role")


def test_a_bad_row_costs_one_row(saved):
    rows = ["c,Ana,soon,a", f"c,Ana,{WHEN},b,c", f"c,Ana,{WHEN},kept", f'c,Ana,{WHEN},"cut']
    reading = read(SOURCE, saved(HEADER, *rows))
    assert (reading.texts, [problem.line for problem in reading.problems]) == (["kept"], [2, 3, 5])


@pytest.mark.parametrize(
    ("name", "lines", "reason"),
    [
        ("renamed", ["Notes:", '"Some are missing."', "", "First Name,Last Name,URL"], "flat data set, not a conv"),
        ("Skills.csv", ["Name", "Pottery"], "flat data set, not a conversation"),
        ("learning_coach_messages.csv", [HEADER], "not talk between people"),
    ],
)
def test_other_tables_are_refused(saved, name, lines, reason):
    with pytest.raises(NotAConversation, match=reason):
        SOURCE.recognise(saved(*lines, name=name))


def test_text_with_commas_is_left_to_other_sources(saved):
    assert not SOURCE.recognise(saved(*["05/03/2024, 14:02 - Ana: hi"] * 3, name="chat.txt"))
    assert not SOURCE.recognise(saved(f'COLUMNS = "{HEADER}"', name="tool.py"))
