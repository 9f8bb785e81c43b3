import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from support.chats import companions, forced, omitted, recognises, spoiled, write
from support.sources import CASES, PUBLIC, needs_public, read

from quoth.core.errors import NotAConversation, Unreadable
from quoth.sources.files import HEAD_BYTES
from quoth.sources.telegram import SOURCE


def message(number=1, text="Hello", **fields):
    stamps = {"date": "2024-07-03T10:15:00", "date_unixtime": "1719994500"}
    return {"id": number, "type": "message", **stamps, "from": "Hana", "from_id": "user3", "text": text} | fields


def chat(*messages, **fields):
    return {"name": "Ferry", "type": "private_group", "id": 52} | fields | {"messages": list(messages)}


def div(number=1, text="Hello", name="Hana", when="03.07.2024 10:15:00 UTC+01:00", inside=""):
    sender = f'<div class="from_name">\n{name} \n  </div>' if name else ""
    words = f'<div class="text">\n{text}\n  </div>' if text else ""
    return (
        f'<div class="message default clearfix{"" if name else " joined"}" id="message{number}">\n<div class="body">'
        f'<div class="pull_right date details" title="{when}">10:15</div>{sender}{inside}{words}</div></div>\n'
    )


def page(*divs, title="Ferry"):
    return (
        '<!DOCTYPE html>\n<html><head><title>Exported Data</title></head><body><div class="page_wrap">'
        f'<div class="page_header"><div class="content"><div class="text bold">\n{title}\n</div></div></div>'
        f'<div class="page_body chat_page"><div class="history">\n{"".join(divs)}</div></div></div></body></html>'
    )


@pytest.fixture
def read_json(tmp_path):
    return lambda content: read(SOURCE, write(tmp_path / "result.json", content))


@pytest.fixture
def read_html(tmp_path):
    return lambda *divs, **options: read(SOURCE, write(tmp_path / "messages.html", page(*divs)), **options)


def test_a_whole_account_has_its_chats_and_the_ones_it_left():
    reading = read(SOURCE, next((CASES / "telegram-whole-account").rglob("result.json")))
    assert [(each.id, each.title) for each in reading.chats] == [
        ("410002", None),
        ("520001", "Choir tenors"),
        ("520002", "Old flat"),
    ]
    [notice] = reading.of_kind("system")
    assert (notice.author, notice.text) == ("Hana Sato", "invite members: Leo Marchetti, Deleted Account")
    assert omitted(reading) == {"messages that Telegram Desktop could not export": 1}


def test_the_time_keeps_the_offset_that_the_wall_clock_shows(read_json):
    old = {key: value for key, value in message(2, edited="1970-01-01T01:00:00").items() if key != "date_unixtime"}
    new, old = read_json(chat(message(), old)).turns
    assert new.time.isoformat() == "2024-07-03T10:15:00+02:00"
    assert (old.time, old.edited) == (datetime(2024, 7, 3, 10, 15), False)


def test_replies_edits_forwards_and_links_are_kept(read_json):
    pieces = ["See ", {"type": "text_link", "text": "this", "href": "https://example.org"}]
    first, second = read_json(
        chat(
            message(2, pieces, reply_to_message_id=1, edited_unixtime="1719994560", forwarded_from=None, author="Leo"),
            message(3, reply_to_message_id=1, reply_to_peer_id="channel9"),
        )
    ).turns
    assert (first.text, first.reply_to, first.edited) == ("See this", "1", datetime(2024, 7, 3, 8, 16, tzinfo=UTC))
    assert first.meta == {"forwarded_from": "Deleted Account", "signature": "Leo", "links": ["https://example.org"]}
    assert second.reply_to is None


def test_media_follow_their_caption(tmp_path, read_json):
    photo = write(tmp_path / "photos" / "photo_1.jpg", "12345")
    reading = read_json(
        chat(
            message(1, "The pier", photo="photos/photo_1.jpg"),
            message(2, "", file="(File exceeds maximum size.)", file_name="plan.pdf", mime_type="application/pdf"),
            message(3, "", poll={"question": "When?", "answers": [{"text": "Nine"}, {"text": "Ten"}]}),
        )
    )
    assert reading.texts == ["The pier"]
    assert [turn.meta for turn in reading.of_kind("attachment")] == [
        {"name": "photo_1.jpg", "type": "image", "size": 5, "path": str(photo)},
        {"name": "plan.pdf", "type": "application/pdf"},
        {"name": "When? / Nine / Ten", "type": "poll"},
    ]


def test_a_bots_side_of_a_chat_is_not_speech(read_json):
    reading = read_json(chat(message(1, "/start"), message(2, "Welcome", from_id="user52"), type="bot_chat"))
    assert [(turn.kind, turn.meta) for turn in reading.turns] == [("message", None), ("system", {"bot": True})]


@pytest.mark.parametrize("sort_keys", [False, True])
def test_login_codes_are_left_out_in_any_order_of_keys(read_json, sort_keys):
    codes = message(text="Code 12345")
    chats = [chat(codes, type="verification_codes"), chat(codes, type="personal_chat", id=777000), chat(message())]
    reading = read_json(json.dumps({"chats": {"list": chats}}, sort_keys=sort_keys))
    assert (reading.texts, [each.title for each in reading.chats]) == (["Hello"], ["Ferry"])
    assert omitted(reading) == {"Telegram chats of login codes": 2}


def test_telegrams_invalid_json_is_repaired(read_json):
    emoji = {"type": "custom_emoji", "document_id": "BARE", "text": "!"}
    text = json.dumps(chat(message(1, ["FEED typed \\x10 both \\FEED", emoji])), indent=1)
    reading = read_json(text.replace("FEED", r"\x0C").replace('"BARE"', "stickers/a (1).tgs"))
    assert reading.texts == ["\f typed \\x10 both \\\f!"]


def test_chats_past_a_long_address_book_are_found(read_json):
    contacts = {"about": "", "list": [{"first_name": "x" * HEAD_BYTES}]}
    assert read_json({"about": "", "contacts": contacts, "chats": {"list": [chat(message())]}}).texts == ["Hello"]


def test_a_cut_off_export_keeps_what_is_whole(read_json):
    text = json.dumps(chat(message(1), message(2, "Lost words")), indent=1)
    reading = read_json(text[: text.index("words")])
    assert reading.texts == ["Hello"]
    assert "cut off" in reading.problems[0].reason


def test_a_bad_message_costs_only_itself(read_json):
    reading = read_json(chat(message(1, date="soon", date_unixtime="later"), 7, message(2, text={}), message(3)))
    assert reading.texts == ["Hello"]
    assert [problem.line for problem in reading.problems] == [6, 15, 16]


def test_no_odd_value_sinks_the_next_message(read_json):
    rich = message(
        1,
        [{"text": "a", "href": "b"}],
        edited="2024-07-03T10:16:00",
        file="f",
        media_type="sticker",
        poll={"question": "q", "answers": [{"text": "a"}]},
        location_information={"latitude": 1.5},
    )
    notice = message(1, type="service", action="invite_members", members=["Leo"])
    assert read_json(chat(message(), *spoiled(rich), *spoiled(notice), message(2, "Last"))).texts[-1] == "Last"


def test_pages_are_read_in_numeric_order_from_any_of_them(tmp_path):
    for number in range(1, 12):
        last = write(tmp_path / f"messages{number if number > 1 else ''}.html", page(div(number, f"Page {number}")))
    assert read(SOURCE, last).texts == [f"Page {number}" for number in range(1, 12)]
    assert len(companions(SOURCE, last)) == 10


def test_a_missing_or_cut_off_page_is_named(tmp_path):
    cut = write(tmp_path / "messages3.html", page(div(2, "Kept"), div(3, "Lost words")).partition("words")[0])
    reading = read(SOURCE, write(tmp_path / "messages.html", page(div())))
    missing, unfinished = reading.problems
    assert reading.texts == ["Hello", "Kept"]
    assert "messages2.html is missing" in missing.reason
    assert ("cut off" in unfinished.reason, unfinished.file) == (True, str(cut))


def test_a_forward_keeps_its_sender_and_time(read_html):
    def forward(name):
        return f'<div class="forwarded body">{name}<div class="text">Gale warning</div></div>'

    origin = '<div class="from_name">Harbour <span class="date details" title="01.01.2020 08:00:00">01.01</span></div>'
    reading = read_html(
        div(1, "", "Hana via @gif", inside=forward(origin)), div(2, "", None, inside=forward("")), div(3, name=None)
    )
    assert [(turn.author, turn.time.year, turn.text, turn.meta) for turn in reading.turns] == [
        ("Hana", 2024, "Gale warning", {"forwarded_from": "Harbour"}),
        ("Hana", 2024, "Gale warning", {"forwarded_from": "Harbour"}),
        ("Hana", 2024, "Hello", None),
    ]


@pytest.mark.parametrize(
    ("printed", "zone", "expected"),
    [
        (" UTC+01:00", "Europe/Berlin", "+02:00"),
        (" UTC+01:00", "UTC", "+01:00"),
        (" UTC+01:00", "Europe/London", "+01:00"),
        (" UTC+00:00", "Europe/Dublin", "+01:00"),
        (" UTC-08:00", "America/Los_Angeles", "-07:00"),
        ("", "Europe/Berlin", ""),
    ],
)
def test_a_summer_clock_is_read_in_a_zone_with_the_printed_offset(read_html, printed, zone, expected):
    [turn] = read_html(div(when=f"03.07.2024 10:15:00{printed}"), timezone=ZoneInfo(zone)).turns
    assert turn.time.isoformat() == f"2024-07-03T10:15:00{expected}"


def test_notices_and_calls_are_kept_but_day_dividers_are_not(read_html):
    service = '<div class="message service" id="message{}"><div class="body details">{}</div></div>'.format
    call = '<div class="media_wrap"><div class="media media_call"><div class="status">Missed</div></div></div>'
    reading = read_html(service(-1, "3 July 2024"), service(4, "Hana invited Leo"), div(5, "", inside=call))
    assert [(turn.kind, turn.text) for turn in reading.turns] == [
        ("system", "Hana invited Leo"),
        ("system", "phone call: Missed"),
    ]


def test_damaged_markup_costs_no_later_message(read_html):
    reading = read_html(
        div(1, "<b>" * 2000 + "deep"), div(2, when="31.02.2024 10:15:00"), div(3, f"<![x]>Last&#{'9' * 5000};")
    )
    assert (reading.texts, len(reading.problems)) == (["deep", "Last\ufffd"], 1)


def test_both_forms_give_the_same_authors_words_and_instants(tmp_path):
    pieces = ["A & B\n", {"type": "text_link", "text": "map", "href": "https://example.org"}]
    as_json = write(tmp_path / "a" / "result.json", chat(message(7, pieces, photo="photos/1.jpg")))
    photo = '<div class="media_wrap"><a class="photo_wrap" href="photos/1.jpg"><img src="t.jpg"/></a></div>'
    words = 'A &amp; B<br><a href="https://example.org">map</a>'
    as_html = write(tmp_path / "b" / "messages.html", page(div(7, words, inside=photo)))
    one, other = (
        [(turn.author, turn.time, turn.text, turn.meta) for turn in reading.turns]
        for reading in (read(SOURCE, path, timezone=ZoneInfo("Europe/Berlin")) for path in (as_json, as_html))
    )
    assert one == other
    assert len(one) == 2


def test_pages_keep_message_ids_and_replies(tmp_path):
    reply = '<div class="reply_to details">In reply to <a href="messages.html#go_to_message6">this message</a></div>'
    path = write(tmp_path / "messages.html", page(div(7, inside=reply)))
    [turn] = read(SOURCE, path).turns
    assert (turn.id, turn.reply_to) == ("7", "6")


def test_ids_that_a_data_tool_wrote_as_floats_are_the_same_ids(read_json):
    reading = read_json(chat(message(7.0), id=52.0))
    assert (reading.chats[0].id, reading.turns[0].id) == ("52", "7")


def test_an_export_in_both_forms_is_read_once_as_json(tmp_path):
    as_json, as_html = write(tmp_path / "result.json", chat(message())), write(tmp_path / "messages.html", page(div()))
    assert read(SOURCE, as_html) == read(SOURCE, as_json)
    assert (companions(SOURCE, as_json), companions(SOURCE, as_html)) == (["messages.html"], ["result.json"])
    write(as_html, page(div(when="09.09.2021 10:15:00")))
    assert companions(SOURCE, as_json) == companions(SOURCE, as_html) == []


def test_the_rest_of_an_account_export_is_skipped_with_a_reason(tmp_path):
    write(tmp_path / "result.json", {"chats": {"list": [chat(message())]}})
    for path, content, reason in [
        ("chats/chat_01/messages.html", page(div()), "HTML copy"),
        ("chats/chat_01/files/notes.txt", "Ana: hello", "sent in a chat"),
        ("export_results.html", page().replace("chat_page", ""), "no messages"),
    ]:
        with pytest.raises(NotAConversation, match=reason):
            recognises(SOURCE, write(tmp_path / path, content))


@pytest.mark.parametrize("content", [{"messages": [{"role": "user", "content": "Hi"}]}, {"about": "x"}, "<html>", ""])
def test_other_files_are_not_claimed(tmp_path, content):
    assert not recognises(SOURCE, write(tmp_path / "result.json", content))


@pytest.mark.parametrize("content", [{"name": "x"}, "notes"])
def test_a_wrong_file_is_refused_when_forced(tmp_path, content):
    with pytest.raises(Unreadable, match="Telegram"):
        forced(SOURCE, write(tmp_path / "result.json", content))


@needs_public
def test_the_public_twins_agree_in_their_zone():
    one, other = (
        [(turn.author, turn.time, turn.text) for turn in read(SOURCE, path, timezone=zone).turns]
        for zone in [ZoneInfo("America/Los_Angeles")]
        for path in sorted((PUBLIC / "telegram").glob("single-*/*"))
    )
    assert one == other
    assert len(one) == 4


def plain(text):
    return {"type": "plain", "text": text}


def test_a_rich_message_reads_alike_in_both_forms(read_json, read_html):
    link = {"type": "text_link", "href": "https://example.org", "text": {"type": "bold", "text": plain("pier")}}
    tasks = [
        {"task_state": "checked", "text": plain("Tickets")},
        {"task_state": "unchecked", "blocks": [{"type": "paragraph", "text": plain("Coats")}]},
    ]
    blocks = [
        {"type": "heading", "text": plain("Monday")},
        {"type": "paragraph", "text": {"type": "concat", "text": [plain("Meet at the "), link, plain(".")]}},
        {"type": "list", "items": tasks},
        {
            "type": "table",
            "title": plain("Fares"),
            "rows": [{"cells": [{"text": plain("Adult")}, {"text": plain("9")}]}],
        },
        {"type": "code", "text": plain("if wet:\n    stay()")},
        {
            "type": "photo",
            "photo_skip_reason": "file_size",
            "caption": {"text": plain("The boat"), "credit": {"type": "empty"}},
        },
        {"type": "unsupported", "source_type": "unknown"},
    ]
    markup = (
        '<div class="text rich_message"><h2>\nMonday\n </h2>'
        '<p>Meet at the <a href="https://example.org"><b>pier</b></a>.'
        '</p><ul><li><span class="rich_task_marker">☑</span><span>Tickets</span></li>'
        '<li><span class="rich_task_marker">☐'
        "</span><div><p>Coats</p></div></li></ul><table><caption>Fares</caption><tr><td>Adult</td><td>9</td></tr></table>"
        '<pre><code>if wet:\n    stay()</code></pre><figure><div class="media_wrap"><div class="media media_photo">'
        '<div class="title">Photo</div></div></div><figcaption>The boat</figcaption></figure>'
        '<div class="rich_fallback" data-rich-kind="unknown">Unknown rich content</div></div>'
    )
    record = {key: value for key, value in message(rich_message={"blocks": blocks}).items() if key != "text"}
    for reading in (read_json(chat(record)), read_html(div(text="", inside=markup))):
        words, photo = reading.turns
        assert (
            words.text
            == "Monday\nMeet at the pier.\n☑ Tickets\n☐ Coats\nFares\nAdult\n9\nif wet:\n    stay()\nThe boat"
        )
        assert (words.meta, photo.meta["type"]) == ({"links": ["https://example.org"]}, "image")
        assert omitted(reading) == {"blocks of the unknown type unknown": 1}


def test_a_checklist_is_kept_and_unknown_content_is_counted_by_type(read_json, read_html):
    checklist = {"title": "Pack", "answers": [{"text": "Coats", "id": 1}, {"text": ["Two ", plain("maps")], "id": 2}]}
    reading = read_json(chat(message(1, "", todo_list=checklist), message(2, "", hologram={}), message(3, hologram=[])))
    assert [turn.text for turn in reading.turns] == ["Pack / Coats / Two maps", "Hello"]
    assert omitted(reading) == {"contents of the unknown type hologram": 2}
    reading = read_html(div(9, inside='<div class="media_wrap"><div class="media media_hologram"></div></div>'))
    assert omitted(reading) == {"contents of the unknown type media_hologram": 1}
