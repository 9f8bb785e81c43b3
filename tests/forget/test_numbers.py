"""A number is forgotten however it is grouped."""

import pytest
from support.erasure import copies, forget, note, texts

from quoth.core.forget import Phrase

CARD = ["4539 1488 0343 6467", "4539-1488-0343-6467", "4539148803436467", "4539.1488.0343.6467", "45391488 – 03436467"]
SAME = [
    CARD,
    ["GB82 WEST 1234 5698 7654 32", "gb82west12345698765432"],
    ["+49 (151) 234-5678", "491512345678", "49 151/2345678", "%2B49%20151%202345678"],
    ["536-22-8471", "536228471", "536 22 8471"],
    ["482 913", "482913", "４８２-９１３"],
    ["125,000", "125000", "125.000", "125'000"],
    ["XKCD-7RTQ-PLMN-WXYZ", "xkcd7rtqplmnwxyz"],
]


@pytest.mark.parametrize("spellings", SAME)
def test_each_grouping_finds_the_others(spellings):
    named = [each for each in spellings if "%" not in each]
    assert [(one, other) for one in named for other in spellings if not Phrase(one).found_in(f"it is {other}.")] == []


@pytest.mark.parametrize(
    ("named", "other"),
    [
        ("4821", "we won 48-21"),
        ("030514", "2024-03-05 14:02"),
        ("482 913", "order 14829137"),
        ("125000", "1250.00"),
        ("192.168.1.10", "192.168.11.0"),
        ("4539 1488 0343 6467", "4539 1488 and 0343 6467"),
        ("therapist", "the rapist"),
    ],
)
def test_another_number_is_not_found(named, other):
    assert not Phrase(named).found_in(other)


@pytest.mark.parametrize("named", CARD[:3])
def test_a_card_goes_from_messages_and_notes(memory, named):
    bot = memory.agent()
    for text in ("Pay by Friday", *(f"My card is {each}" for each in CARD)):
        bot.record("chat", text)
    note(memory, "Bills", "Paid in May.")
    (file,) = memory.home.rglob("Bills.md")
    file.write_text("\n\n".join([file.read_text(), *(f"Use {each} there." for each in CARD)]), "utf-8")
    memory.indexes.update()
    assert forget(memory, matching=named).counts["messages"] == len(CARD)
    assert texts(memory) == ["Pay by Friday"] and "Paid in May." in file.read_text("utf-8")
    assert [found for each in CARD for found in copies(memory, each)] == []


def test_the_search_for_copies_knows_the_groupings(memory, home):
    memory.agent().record("chat", f"My card is {CARD[1]}")
    memory.agent().record("other", f"Mine is {CARD[2]}")
    home.mkdir(exist_ok=True)
    (home / "saved.txt").write_text(CARD[1])
    forgetting = memory.forgetting()
    report = forgetting.carry_out(forgetting.plan(matching=CARD[0], conversations="chat"))
    assert ["saved.txt holds it" in each for each in report.left] == [True]
    assert "still has the same words in 1 of its messages" in report.elsewhere[0]
