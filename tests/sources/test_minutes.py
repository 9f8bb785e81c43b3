from datetime import datetime

import pytest
from support.documents import paragraph, table, write_docx, write_pdf
from support.sources import read

from quoth.core.errors import NotAConversation, Unreadable
from quoth.sources.base import ReadOptions
from quoth.sources.files import DiskFile
from quoth.sources.minutes import SOURCE

PRESENT = "Present: Ana Ruiz (chair), Owen Baptiste; Sam Lee and Sam Ortiz\n\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="hall.md", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return DiskFile(tmp_path / name)

    return save


def spoken(reading):
    return [(turn.author, turn.text) for turn in reading.messages]


@pytest.mark.parametrize(
    "statement",
    [
        "Ana Ruiz: Mind: it leaks.",
        "- ana: Mind: it leaks.",
        "**Ana:** Mind: it leaks.",
        "1. **Ana**: Mind:\n   it leaks.",
        "AR: Mind: it leaks.",
        "Ms Ruiz (chair): Mind: it leaks.",
        "* Ana, Mind: it leaks.",
        "* Ana\n  * Mind: it leaks.",
        "Ana:\nMind: it leaks.",
        "| Ana | Mind: it leaks. |",
    ],
)
def test_forms_of_a_statement(saved, statement):
    assert spoken(read(SOURCE, saved(PRESENT + statement))) == [("Ana Ruiz", "Mind: it leaks.")]


@pytest.mark.parametrize(
    "attendees",
    [
        "## Present\n\n* Ana Ruiz @aruiz (voting member)\n* Owen Baptiste, Fernworks\n",
        "**Attendees:** Owen Baptiste, Ana\nRuiz, Priya Nair",
        "PARTICIPANTS\nOwen Baptiste\nAna Ruiz - Fernworks",
        "| Attendees | Ana Ruiz, Owen Baptiste |",
        "---\nattendees: [Ana Ruiz, Owen Baptiste]\n---",
    ],
)
def test_forms_of_the_attendee_list(saved, attendees):
    text = f"{attendees}\n\nAna: Yes.\nOB: No."
    assert spoken(read(SOURCE, saved(text))) == [("Ana Ruiz", "Yes."), ("Owen Baptiste", "No.")]


def test_a_label_that_fits_two_is_kept_as_written(saved):
    assert spoken(read(SOURCE, saved(PRESENT + "Sam: Yes.\nSam O.: No."))) == [("Sam", "Yes."), ("Sam Ortiz", "No.")]


@pytest.mark.parametrize(
    "prose", ["Action: call the plumber", "build: fix it", "Priya: by letter.", "\nAll agreed.", "- All agreed."]
)
def test_prose_is_never_credited_to_the_previous_speaker(saved, prose):
    reading = read(SOURCE, saved(f"Apologies: Priya Nair\n{PRESENT}Ana: It leaks.\n{prose}"))
    assert spoken(reading) == [("Ana Ruiz", "It leaks."), (None, prose.strip("\n- "))]


def test_facts_and_headings_are_not_messages(saved):
    text = (
        f"Hall committee\nMonday 6th May 2024\nChair: Ana Ruiz\nAgenda:\n1. Heating\n2. Fair\n\n{PRESENT}"
        "1. Heating\nAna: See\nhttps://example.org at 10:30.\nSummer fair\nOwen: Yes.\nNext meeting: 3 June 2024\n"
    )
    reading = read(SOURCE, saved(text, "a.txt", "utf-16"))
    assert reading.texts == ["See https://example.org at 10:30.", "Yes."]
    assert [turn.meta["topic"] for turn in reading.turns] == ["Heating", "Summer fair"]
    assert (reading.chats[0].title, reading.turns[0].time) == ("Hall committee", datetime(2024, 5, 6))


def test_a_statement_straight_under_the_attendees_is_not_swallowed(saved):
    text = "Present:\n- Ana Ruiz\n- Owen Baptiste\n\n- Ana, it leaks\n- Owen: Yes."
    assert spoken(read(SOURCE, saved(text))) == [("Ana Ruiz", "it leaks"), ("Owen Baptiste", "Yes.")]


def test_without_a_list_a_speaker_is_a_short_capitalised_name(saved):
    text = "# Minutes\nAna: Yes.\nDecision: buy it\nOwen: No.\nAna: Fine."
    assert [turn.author for turn in read(SOURCE, saved(text)).turns] == ["Ana", None, "Owen", "Ana"]


def test_the_date_is_never_guessed(saved):
    text = f"Date: 03/04/2024\n{PRESENT}Ana: Yes."
    with pytest.raises(Unreadable, match="--date-order"):
        read(SOURCE, saved(text))
    assert read(SOURCE, saved(text), date_order="dmy").turns[0].time == datetime(2024, 4, 3)
    assert read(SOURCE, saved(text, "2024-03-04.md")).turns[0].time == datetime(2024, 3, 4)
    assert read(SOURCE, saved(text), date=datetime(2020, 1, 1)).turns[0].time == datetime(2020, 1, 1)
    assert read(SOURCE, saved(f"Next meeting: 3 June 2024\n{PRESENT}Ana: Yes.")).turns[0].time is None


def test_word_runs_tables_lists_and_tracked_changes(tmp_path):
    deleted = "<w:del><w:r><w:delText>not </w:delText></w:r></w:del>"
    path = write_docx(
        tmp_path / "a.docx",
        table(["Date", "6 May 2024"], ["Present", "Ana Ruiz|Owen Baptiste"]),
        paragraph("Ana: her report", properties='<w:pStyle w:val="Heading1"/>'),
        paragraph("A", "na:", "<w:r><w:tab/></w:r>", "It is ", deleted, "bro", "ken."),
        paragraph("Owen", properties='<w:numPr><w:ilvl w:val="0"/></w:numPr>'),
        paragraph("I can mend it.", properties='<w:numPr><w:ilvl w:val="1"/></w:numPr>'),
        paragraph("All agreed."),
    )
    reading = read(SOURCE, path)
    assert spoken(reading) == [
        ("Ana Ruiz", "It is broken."),
        ("Owen Baptiste", "I can mend it."),
        (None, "All agreed."),
    ]
    assert reading.turns[0].time == datetime(2024, 5, 6)


def test_pdf_pages_leave_no_trace_in_a_statement(tmp_path):
    first = [
        "Rowing club",
        "Present: Ana Ruiz, Owen Baptiste",
        r"Ana: We must \256x the rud-",
        "Club papers, p. 1",
        "1",
    ]
    second = ["Rowing club", "der before spring.", "Owen: Yes.", "Club papers, p. 2", "2"]
    reading = read(SOURCE, write_pdf(tmp_path / "a.pdf", first, second))
    assert spoken(reading) == [("Ana Ruiz", "We must fix the rudder before spring."), ("Owen Baptiste", "Yes.")]


def test_a_scanned_page_among_others_is_named(tmp_path):
    reading = read(SOURCE, write_pdf(tmp_path / "a.pdf", ["Present: Ana Ruiz", "Ana: Yes."], []))
    assert reading.texts == ["Yes."]
    assert "page 2" in reading.problems[0].reason


def test_other_documents_are_refused_with_the_reason(tmp_path, saved):
    for file, reason in [
        (DiskFile(write_pdf(tmp_path / "scan.pdf", [])), "no text layer"),
        (DiskFile(write_pdf(tmp_path / "locked.pdf", ["x"], password="p")), "encrypted"),
        (DiskFile(write_pdf(tmp_path / "bill.pdf", ["Invoice", "Date: 6 May 2024", "Total: 9"])), "not look like"),
        (DiskFile(write_docx(tmp_path / "cv.docx", paragraph("Name: Ana Ruiz"))), "not look like"),
        (saved("%PDF-1.4\ncut", "cut.pdf"), "damaged"),
        (saved("PK\x03\x04cut", "cut.docx"), "damaged"),
        (saved("\xd0\xcf\x11\xe0", "old.doc", "latin-1"), "old binary"),
    ]:
        with pytest.raises(NotAConversation, match=reason):
            SOURCE.recognise(file)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.md", f"# Sample\n{PRESENT}Ana: Yes."),
        ("manual.md", f"# Format\n```\n{PRESENT}Ana: Yes.\n```"),
        ("soup.md", "# Soup in 10 minutes\nDate: 6 May 2024\nPrep Time: short\nMain Course: soup"),
        ("trip.md", "# Trip\nDate: 6 May 2024\nParticipants: Ana Ruiz, Owen Baptiste\n\nWe walked far."),
        ("grammar.md", "# Tenses\nPresent: go\nPast: went\n\nGo: an irregular verb."),
    ],
)
def test_notes_are_not_taken(saved, name, text):
    assert not SOURCE.recognise(saved(text, name))


def test_asked_by_name_it_keeps_prose_without_an_author(saved):
    _, *turns = SOURCE.read(saved("We met\nand talked.\n\nThen we left."), ReadOptions())
    assert [(turn.author, turn.text) for turn in turns] == [(None, "We met and talked."), (None, "Then we left.")]


def test_an_agenda_is_no_message_but_discussion_under_that_heading_is(saved):
    text = f"{PRESENT}## Agenda\n- Heating\n- Fair\n- Ana\n  - It leaks.\n\n## Next meeting\n3 June 2024"
    assert spoken(read(SOURCE, saved(text))) == [("Ana Ruiz", "It leaks.")]


@pytest.mark.parametrize(
    ("broken", "elsewhere", "whole"),
    [
        ("long-|term", "Yes.", "long-term"),
        ("follow-|up", "Yes.", "follow-up"),
        ("follow-|ing", "Yes.", "following"),
        ("co-|chair", "Who is co-chair?", "co-chair"),
        ("boat-|house", "The boat is at my house.", "boat-house"),
        ("boat-|house", "The boat is at my house, not the boathouse.", "boathouse"),
    ],
)
def test_a_compound_keeps_its_hyphen_at_the_end_of_a_pdf_line(tmp_path, broken, elsewhere, whole):
    lines = ["Rowing club", "Present: Ana Ruiz, Owen Baptiste", *f"Ana: See {broken} plans.".split("|")]
    reading = read(SOURCE, write_pdf(tmp_path / "a.pdf", [*lines, f"Owen: {elsewhere}"]))
    assert reading.texts == [f"See {whole} plans.", elsewhere]
