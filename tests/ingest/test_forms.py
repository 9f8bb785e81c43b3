"""One chat from several forms of export, and from two accounts."""

import json
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

import pytest
from support.telegram import BERLIN, JULY, as_html, as_json, saved, talk

either_order = pytest.mark.parametrize("order", [1, -1], ids=["ids first", "ids last"])


def signal_app(folder, messages):
    frames = [
        {"version": "1", "backupTimeMs": "1720000000000"},
        {"account": {"givenName": "Leo"}},
        {"recipient": {"id": "Leo", "self": {}}},
        {"recipient": {"id": "Hana", "contact": {"aci": "AAAA", "profileGivenName": "Hana"}}},
        {"chat": {"id": "1", "recipientId": "Hana"}},
    ]
    for _, time, who, text in messages:
        sent = str(int(time.timestamp() * 1000) + 417)
        frames.append(
            {
                "chatItem": {
                    "chatId": "1",
                    "authorId": who,
                    "dateSent": sent,
                    "standardMessage": {"text": {"body": text}},
                }
            }
        )
    return saved(folder / "main.jsonl", "".join(f"{json.dumps(frame)}\n" for frame in frames))


def signal_markdown(folder, messages):
    lines = (
        f"[{time.astimezone(BERLIN):%F %T}] {who.replace('Leo', 'Me')}: {text}  \n\n" for _, time, who, text in messages
    )
    return saved(folder / "Hana" / "chat.md", "".join(lines))


def take(memory, *paths, **options):
    return memory.imports.run(*paths, **{"unlinked": True, "timezone": "UTC", "embed": False} | options)


def said(quoth):
    return [(record["time"], record["text"]) for record in quoth.records()]


def expected(*messages):
    return [(f"{time:%FT%T}Z", text) for _, time, _, text in sorted(messages, key=lambda message: message[1])]


@pytest.mark.parametrize("apart", [timedelta(hours=1), timedelta(days=40), timedelta(seconds=-90)])
def test_two_accounts_with_one_person_keep_all_their_messages(memory, quoth, tmp_path, apart):
    home, work = talk(range(1, 8)), talk(range(1, 8), JULY + apart, "Leo at work", "invoice")
    take(memory, as_json(tmp_path / "home", home))
    path = as_json(tmp_path / "work", work, reply_to_message_id=5)
    assert take(memory, path, dry_run=True).added == 7
    summary = take(memory, path)
    assert (summary.added, summary.edited) == (7, 0)
    assert said(quoth) == expected(*home, *work)
    by_text = {record["text"]: record for record in quoth.records()}
    assert by_text["about the invoice, part 7"]["reply_to"] == by_text["about the invoice, part 5"]["id"]
    for again in (
        tmp_path / "home",
        as_json(tmp_path / "away", work, ZoneInfo("Asia/Tokyo")),
        as_html(tmp_path / "h", work),
    ):
        assert take(memory, again, project="read again").outcome == "nothing new"
    assert said(quoth) == expected(*home, *work)


def test_the_second_accounts_message_can_be_edited(memory, quoth, tmp_path):
    work = talk([1, 2], JULY + timedelta(days=3), "Leo at work", "invoice")
    take(memory, as_json(tmp_path / "home", talk([1, 2])), as_json(tmp_path / "work", work))
    summary = take(memory, as_json(tmp_path / "work", work, text="paid", edited_unixtime="1730000000"))
    assert (summary.added, summary.edited, quoth.records()[-1]["earlier"]) == (0, 1, [work[-1][3]])


def test_a_wall_clock_under_another_zone_is_the_same_send_time(memory, quoth, tmp_path):
    take(memory, as_json(tmp_path / "old", talk(range(1, 5)), instants=False))
    for path in (
        as_json(tmp_path / "moved", talk(range(1, 5)), UTC, instants=False),
        as_json(tmp_path, talk(range(1, 5))),
    ):
        assert take(memory, path, timezone="Asia/Kolkata").outcome == "nothing new"
    assert said(quoth) == expected(*talk(range(1, 5)))


@either_order
@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
@pytest.mark.parametrize("forms", [(as_json, as_html), (signal_app, signal_markdown)], ids=["telegram", "signal"])
def test_two_forms_become_one_conversation(memory, quoth, tmp_path, forms, zone, order):
    first, second = [forms[0](tmp_path / "a", talk(range(5, 14))), forms[1](tmp_path / "b", talk(range(1, 10)))][
        ::order
    ]
    take(memory, first, timezone=zone)
    refs, [conversation] = {record["ref"] for record in quoth.records()}, memory.conversations.list()
    assert take(memory, second, timezone=zone, dry_run=True).added == 4
    summary = take(memory, second, timezone=zone)
    assert (summary.added, summary.known, summary.edited) == (4, 5, 0)
    records = quoth.records()
    assert [record["text"] for record in records] == [text for *_, text in talk(range(1, 14))]
    # The exact form's times win. The rest are right if the zone is.
    exact = 0 if zone != "UTC" else 4
    assert [record["time"][:19] for record in records[exact:]] == [
        at[:19] for at, _ in expected(*talk(range(1, 14)))[exact:]
    ]
    [joined] = memory.conversations.list()
    assert joined.ref == conversation.ref and joined.source_id and refs < {record["ref"] for record in records}
    assert [handle.messages for handle in memory.people.handles() if handle.name == "Hana"] == [7]
    for path in (first, second):
        assert take(memory, path, timezone=zone, project="read again").outcome == "nothing new"
    assert len(quoth.records()) == 13
    quoth("check")


def test_both_forms_in_one_import_keep_notices_edits_and_answers(memory, quoth, tmp_path):
    notice = '<div class="message service" id="message7"><div class="body">Hana pinned this message</div></div>'
    as_html(tmp_path / "all" / "a", talk(range(1, 7)), extra=notice)
    as_json(tmp_path / "all" / "b", talk(range(1, 8)), type="service", action="pin_message", text="")
    memory.people.add("Hana Sato")
    summary = take(memory, tmp_path / "all", people={"user3": "Hana Sato"})
    assert (summary.added, summary.known, summary.edited, len(memory.conversations.list())) == (7, 7, 0, 1)
    assert {handle.name: handle.person for handle in memory.people.handles()} == {"Hana": "Hana Sato", "Leo": None}


@either_order
def test_a_link_and_a_block_hold_for_the_other_form(memory, quoth, tmp_path, order):
    first, second = [as_json(tmp_path / "a", talk(range(1, 14))), as_html(tmp_path / "b", talk(range(3, 16)))][::order]
    memory.people.add("Hana Sato")
    take(memory, first, people={"Hana": "Hana Sato"}, block=["Leo"])
    take(memory, second, unlinked=False)
    assert [record["author"] for record in quoth.records()] == ["Hana"] * 8
    assert [(each.person, each.messages) for each in memory.people.handles() if each.messages] == [("Hana Sato", 8)]


@either_order
def test_another_chat_of_the_same_name_stays_apart(memory, tmp_path, order):
    other = talk(range(1, 8), JULY + timedelta(days=9, minutes=4), topic="invoice")
    for path in [as_json(tmp_path / "a", talk(range(1, 8))), as_html(tmp_path / "b", other)][::order]:
        assert take(memory, path).added == 7
    assert len(memory.conversations.list()) == 2


def test_forms_that_share_no_message_can_be_joined_by_hand(memory, quoth, tmp_path):
    take(memory, as_json(tmp_path / "a", talk(range(5, 9))))
    take(memory, as_html(tmp_path / "b", talk(range(1, 5))), into="Hana", timezone="Europe/Berlin")
    assert (said(quoth), len(memory.conversations.list())) == (expected(*talk(range(1, 9))), 1)


@either_order
@pytest.mark.parametrize("whole", [0, 1], ids=["bridge with ids", "bridge without"])
@pytest.mark.parametrize("forms", [(as_json, as_html), (signal_app, signal_markdown)], ids=["telegram", "signal"])
def test_an_export_that_bridges_two_forms_doubles_nothing(memory, quoth, tmp_path, forms, whole, order):
    for path in [forms[0](tmp_path / "a", talk(range(8, 14))), forms[1](tmp_path / "b", talk(range(1, 6)))][::order]:
        take(memory, path, timezone="Europe/Berlin")
    bridge = forms[whole](tmp_path / "c", talk(range(1, 17)))
    assert take(memory, bridge, timezone="Europe/Berlin", dry_run=True).added == 5
    summary = take(memory, bridge, timezone="Europe/Berlin")
    assert (summary.added, summary.known) == (5, 11) and "stored apart" in summary.warnings[-1]
    for number, form in enumerate(forms):
        assert take(memory, form(tmp_path / str(number), talk(range(1, 17))), project="again").added == 0
    assert sorted(quoth.texts()) == sorted(text for *_, text in talk(range(1, 17)))
    assert [each.parent for each in memory.conversations.list()] == [None, None]
    quoth("check")
