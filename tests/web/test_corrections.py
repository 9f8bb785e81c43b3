"""Putting mistakes right from the site, and being told of them in its own terms."""

import re
from datetime import datetime

import pytest
from playwright.sync_api import expect
from support.accessibility import assert_accessible
from support.exports import whatsapp
from support.site_content import SAMPLE, stored

from quoth import InvalidInput


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def drop(page, *files):
    page.goto("/import")
    page.get_by_label("Choose files").set_input_files(*files)
    expect(page.get_by_role("heading", name="Preview")).to_be_visible()


def test_a_picture_is_no_export_and_wrong_times_are_corrected(page, memory, tmp_path):
    drop(page, {"name": "holiday.png", "mimeType": "image/png", "buffer": b"\x89PNG\r\n\x1a\n" + bytes(range(256))})
    expect(page.get_by_role("alert")).to_contain_text("it is a picture, and not an export")
    page.get_by_role("link", name="How to get an export").click()
    expect(page.locator("#exports")).to_be_in_viewport()

    said = [
        (datetime(2024, 3, 5, 9, n), "Ana" if n % 2 else "Ben", f"This is message number {n} of ours") for n in range(4)
    ]
    export = whatsapp(tmp_path, said)
    memory.imports.run(export, unlinked=True, date_order="mdy", timezone="Asia/Tokyo")
    [chat] = memory.conversations.list()
    refs = [each.ref for each in memory.read(chat.ref).messages]
    drop(page, export)
    page.get_by_label("Date order").select_option(label="Day first")
    page.get_by_role("combobox", name="Time zone").fill("Europe/Madrid")
    click(page, "Read again")
    expect(page.get_by_text("already stored keep their times")).to_be_visible()
    page.get_by_label("Stored messages").select_option(label="Correct their times")
    click(page, "Read again")
    expect(page.get_by_text("will be read afresh")).to_be_visible()
    expect(page).to_have_title(re.compile("^Preview of WhatsApp Chat"))
    expect(page.locator("main .facts")).to_contain_text(re.compile("WhatsApp.*5 Mar 2024, 08:00 UTC", re.DOTALL))
    assert_accessible(page)
    assert memory.conversations.list() == [chat]
    click(page, "Import")
    expect(page.get_by_role("heading", name="Corrected")).to_be_visible()
    now = [(each.ref, each.time.isoformat()) for each in memory.read(chat.ref).messages]
    assert now == [(ref, f"2024-03-05T08:0{n}:00+00:00") for n, ref in enumerate(refs)]


def test_a_preview_names_and_lists_all_and_a_person_without_senders_is_removed(page, memory):
    records = [{"author": "Ana", "text": f"{'Far too long. ' * 40}Party number {n}."} for n in range(30)]
    chat = stored(memory, [*records, {"author": "Ana", "text": "Ferry at nine."}])
    ana = memory.people.add("Ana Ruiz")
    memory.people.link("Ana", ana.ref)
    page.goto(f"/forget?person={ana.ref}")
    page.get_by_text("Change the selection").click()
    page.get_by_label("Holding these words").fill("art")
    click(page, "Preview")
    expect(page.locator("section", has_text="What you chose")).to_contain_text(
        re.compile("art.*Ana Ruiz.*inside longer words", re.DOTALL)
    )
    expect(page.get_by_text("30 of 31 messages")).to_be_visible()
    expect(page.get_by_text("will not bring these messages back")).to_be_visible()
    shown = page.locator("blockquote").all_inner_texts()
    assert ana.ref not in page.locator("main").inner_text()
    assert_accessible(page)
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_text("26 to 30 of 30")).to_be_visible()
    shown += page.locator("blockquote").all_inner_texts()
    assert [text.rpartition("Party number ")[2] for text in shown] == [f"{n}." for n in range(30)]
    page.get_by_label("I understand").check()
    click(page, "Forget for good")
    expect(page.get_by_role("heading", level=1)).to_have_text("Forgotten")
    assert [each.text for each in memory.read(chat.ref).messages] == ["Ferry at nine."]

    with pytest.raises(InvalidInput, match="still linked"):
        memory.people.remove(ana.ref)
    memory.people.unlink("Ana")
    page.goto(f"/people/{ana.ref}")
    click(page, "Remove…")
    assert_accessible(page)
    assert memory.people.list()
    click(page, "Remove for good")
    expect(page.get_by_role("status")).to_have_text("Removed.")
    assert memory.people.list() == [] and len(memory.people.handles()) == 1


def test_the_pages_of_the_owners_data_are_accessible(page, memory):
    memory.imports.run(SAMPLE, unlinked=True)
    memory.conversations.trash(memory.conversations.list()[0].ref)
    memory.agent().profile.add("length", "Short answers", category="communication")
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    for path in ("/", "/people", "/profile", "/import", "/trash", "/spaces"):
        page.goto(path)
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path


def test_advice_names_pages_and_not_commands_flags_or_refs(site, memory):
    stored(memory, [{"text": "Ferry at nine."}], "work")
    chat = stored(memory, [{"text": "Ferry at nine."}])
    namesakes = [memory.people.add("Ana").ref for _ in range(2)]
    memory.conversations.trash(chat.ref)
    for answer, expected in [
        (site.get("/forget?messages=m0000000000"), "No message in this space is at this address."),
        (site.post("/forget/preview", person="Zoe"), "The People page"),
        (site.post("/forget/preview", person="Ana"), f"/open/{namesakes[1]}"),
        (site.post("/forget/preview", conversation="Nowhere"), "The Conversations page"),
        (site.post("/forget/preview", matching="ferry"), "after switching to it: work"),
        (site.post("/trash/add", ref=chat.ref), "The Trash page"),
        (site.get("/people/p0000000000"), "There is no person at this address."),
    ]:
        answer = site.get(answer.headers["Location"]) if answer.status == 303 else answer
        assert expected in answer.text
        words = re.sub("<[^>]*>", "", answer.text)
        assert not re.search(f"`|quoth |--[a-z]|{chat.ref}|{namesakes[0]}", words), words
