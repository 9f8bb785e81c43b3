import json
import re
from datetime import datetime

from playwright.sync_api import expect
from support.assistants import write
from support.coding_session import claude_refusal
from support.exports import lines, native, whatsapp
from support.web_server import assert_stays_text, planted


def preview(page, *paths):
    page.goto("/import")
    page.get_by_label("Choose files").set_input_files(paths)
    expect(page.get_by_role("heading", name="Preview")).to_be_visible()


def finish(page, heading="Imported"):
    page.get_by_role("button", name="Import", exact=True).press("Enter")
    expect(page.get_by_role("heading", name=heading)).to_be_visible()


def linked(memory):
    return {each.name: each.person for each in memory.people.handles() if not each.blocked}


def test_an_export_from_the_drop_to_the_summary(page, memory, home, tmp_path):
    ben = memory.people.add("Benjamin")
    export = whatsapp(tmp_path, lines(12, authors=["Ana", "Ben", "Cho", "Spam", "+34 600", "Me"]))
    preview(page, export)
    expect(page.locator(".stats")).to_contain_text("12 new")
    for sender in ("Ana", "+34 600"):
        page.get_by_label(sender, exact=True).select_option("new")
        page.get_by_placeholder(sender, exact=True).fill("Ana Ruiz")
    page.get_by_label("Ben", exact=True).select_option(ben.ref)
    page.get_by_label("Spam", exact=True).select_option("block")
    page.get_by_label("Which one is you?").select_option(label="Me")
    finish(page)

    expect(page.locator(".stats")).to_contain_text(re.compile(r"10 added.*2 blocked", re.DOTALL))
    assert linked(memory) == {"Ana": "Ana Ruiz", "+34 600": "Ana Ruiz", "Ben": "Benjamin", "Cho": None, "Me": "Me"}
    assert {each.name: each.owner for each in memory.people.list()} == {
        "Ana Ruiz": False,
        "Benjamin": False,
        "Me": True,
    }
    assert memory.search("line number 2")[0].title == "Crew"
    assert list(home.glob("uploads/*")) == []

    preview(page, export)
    expect(page.get_by_text("Who is who?")).to_have_count(0)
    finish(page, "Nothing new")


def test_a_dropped_file_is_asked_for_its_date_order_and_zone(page, memory, tmp_path):
    export = whatsapp(tmp_path, [(datetime(2024, 3, 5, 9), "Ana", "hello"), (datetime(2024, 3, 5, 10), "Ben", "hi")])
    page.goto("/import")
    script = (
        "([text, name]) => { const data = new DataTransfer(); data.items.add(new File([text], name)); return data }"
    )
    page.dispatch_event(
        "form.drop", "drop", {"dataTransfer": page.evaluate_handle(script, [export.read_text(), export.name])}
    )
    expect(page.get_by_role("alert")).to_contain_text(
        re.compile(r"^WhatsApp Chat.*choose “Day first” or “Month first”")
    )
    page.get_by_label("Date order").select_option(label="Day first")
    page.get_by_role("combobox", name="Time zone").fill("Nowhere")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Nowhere")
    page.get_by_role("combobox", name="Time zone").fill("Europe/Madrid")
    page.get_by_role("button", name="Read again").click()
    finish(page)
    assert next(memory.export())["time"] == "2024-03-05T08:00:00Z"


def test_a_chat_that_may_continue_a_stored_one(page, memory, tmp_path):
    memory.imports.run(whatsapp(tmp_path, lines(4)), unlinked=True)
    for first, answer, conversations in ((100, "It continues", 1), (200, "It is another chat", 2)):
        preview(page, whatsapp(tmp_path, lines(4, first)))
        page.get_by_label(answer).check()
        page.get_by_role("button", name="Continue").click()
        finish(page)
        assert len(memory.conversations.list()) == conversations


def test_one_name_can_be_someone_else_in_another_chat(page, memory, tmp_path):
    preview(page, whatsapp(tmp_path, lines(2, authors=["Ana"])), whatsapp(tmp_path, lines(2, 50, ["Ana"]), "Choir"))
    page.get_by_label("Ana", exact=True).select_option("new")
    page.get_by_text("Not the same person in each chat").click()
    page.get_by_label("Choir", exact=True).select_option("unlinked")
    finish(page)
    assert {each.conversation_title: each.person for each in memory.people.handles()} == {"Crew": "Ana", "Choir": None}


def test_a_sender_who_may_be_blocked_has_no_answer_by_default(page, memory, tmp_path):
    memory.imports.run(whatsapp(tmp_path, lines(6)), block="Ben", unlinked=True)
    preview(page, whatsapp(tmp_path, lines(9, authors=["Ana", "Ben Work"])))
    expect(page.get_by_text("who is blocked, under a new name")).to_be_visible()
    expect(page.get_by_label("Ben Work", exact=True)).to_have_value("")


def test_a_changed_option_is_read_before_the_import_and_the_answers_stay(page, memory, tmp_path):
    preview(page, whatsapp(tmp_path, lines(2)))
    page.get_by_label("Ana", exact=True).select_option("block")
    page.get_by_label("Ben", exact=True).select_option("new")
    page.get_by_placeholder("Ben", exact=True).fill("Benny")
    page.get_by_text("Time zone, dates and source").click()
    page.get_by_label("Project").fill("trip")
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_disabled()
    page.get_by_role("combobox", name="Time zone").fill("Asia/Tokyo")
    page.get_by_role("button", name="Read again").click()
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_enabled()
    finish(page)
    assert linked(memory) == {"Ben": "Benny"}
    assert [(each["author"], each["project"]) for each in memory.export()] == [("Ben", "trip")]


def test_it_works_without_script(browser, site, memory, tmp_path):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(site.entrance.replace("/?", "/import?"))
        page.get_by_label("Choose files").set_input_files(whatsapp(tmp_path, lines(2)))
        page.get_by_role("button", name="Preview").click()
        finish(page)
    assert len(list(memory.export())) == 2


def test_markup_in_an_export_stays_text(page, memory, tmp_path):
    memory.people.add(planted("person"))
    said = {"role": "human", "author": planted("author"), "author_id": planted("id"), "title": planted("title")}
    content = native(
        tmp_path / "a.jsonl", said | {"text": planted("text")}, {"text": "x", "role": planted("role")}
    ).read_bytes()
    page.goto("/import")
    page.get_by_label("Choose files").set_input_files(
        {"name": "<img src=x>&amp;.jsonl", "mimeType": "", "buffer": content}
    )
    expect(page.get_by_role("heading", name="Preview")).to_be_visible()
    expect(page.locator(".page-head")).to_contain_text("_img src=x_&amp;.jsonl")
    assert_stays_text(page, "author", "id", "title", "person")
    finish(page)
    expect(page.get_by_text("1 problem")).to_be_visible()
    assert_stays_text(page, "author")


def test_a_transcripts_unknown_types_and_refused_calls_are_shown(page, memory, tmp_path):
    preview(page, write(tmp_path / "session.jsonl", [*claude_refusal("c1", "use yarn"), {"type": "hologram"}]))
    finish(page)
    expect(page.get_by_text("records of the unknown type hologram: 1").first).to_be_visible()
    page.goto(f"/conversations/{next(memory.export())['conversation_ref']}")
    expect(page.locator(".turn.of-tool")).to_contain_text("Refused")


def test_slack_days_that_are_dropped_with_their_users_get_the_names(page, memory):
    files = {
        "2024-03-01.json": [{"type": "message", "user": "U1", "ts": "1709251200.000100", "text": "Ferry at nine"}],
        "users.json": [{"id": "U1", "real_name": "Ana Ruiz"}],
        "channels.json": [{"id": "C1", "name": "general", "created": 1}],
    }
    preview(page, *({"name": n, "mimeType": "text/plain", "buffer": json.dumps(v).encode()} for n, v in files.items()))
    expect(page.get_by_role("alert")).to_have_count(0)
    finish(page)
    assert linked(memory) == {"Ana Ruiz": None}
