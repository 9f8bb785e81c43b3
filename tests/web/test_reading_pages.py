"""Overview, search, conversations, notes, spaces and the trash, in a browser."""

import re

import pytest
from playwright.sync_api import expect
from support.site_content import SAMPLE, numbered, stored, write_notes


@pytest.fixture
def sample(memory):
    memory.imports.run(SAMPLE, unlinked=True)


def link(page, name):
    return page.get_by_role("main").get_by_role("link", name=name)


def texts(page):
    return page.locator(".turn .prose").all_inner_texts()


def test_an_empty_memory_explains_itself_and_stays_uncreated(page, home):
    page.goto("/")
    expect(link(page, "Import a file")).to_be_visible()
    for path in ("/search?q=x", "/conversations", "/notes", "/review", "/review/list", "/trash", "/spaces"):
        assert page.goto(path).status == 200
    assert not home.exists()


def test_the_overview_leads_from_a_bar_to_that_days_session(page, sample):
    page.goto("/")
    expect(page.locator(".stat").first).to_have_text("19 messages")
    expect(page.get_by_role("progressbar", name="Search by words")).to_have_attribute("value", "100")
    link(page, "19 Mar 2024: 7 messages").click()
    link(page, "Island Trip").click()
    expect(page.locator(".turn[aria-current]")).to_contain_text("How do we get across?")
    page.goto("/")
    link(page, "shop").click()
    expect(page.locator(".rows h3")).to_have_text(["Checkout connection resets"])
    page.goto("/conversations?title=ISLAND")
    expect(page.locator(".rows h3")).to_have_text(["Island Trip"])


def test_searching_as_you_type_and_opening_a_hit_by_keyboard(page, sample):
    page.goto("/search")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("walnuts")
    expect(page.locator(".hit mark")).to_have_text("walnuts")
    expect(page).to_have_url(re.compile(r"space=default&q=walnuts$"))
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".turn[aria-current]")).to_contain_text("No walnuts for me")
    expect(page.locator(".turn[aria-current]")).to_be_in_viewport()
    page.go_back()
    expect(page.locator(".hit mark")).to_have_text("walnuts")


def test_a_late_answer_does_not_replace_a_newer_one(page, sample):
    held = []
    page.route("**/search?*q=ferry", lambda route: held.append(route))
    page.goto("/search")
    with page.expect_request("**/search?*q=ferry"):
        page.get_by_role("searchbox").fill("ferry")
    with page.expect_event("requestfailed", lambda request: request.url.endswith("ferry")):
        page.get_by_role("searchbox").fill("walnuts")
    expect(page.locator(".hit mark")).to_have_text("walnuts")
    held[0].continue_()
    expect(page.locator(".hit mark")).to_have_text("walnuts")


def test_filters_narrow_a_search_and_a_wrong_one_is_explained(page, sample):
    page.goto("/search?q=cottage+pool")
    page.get_by_text("Filters").click()
    page.get_by_label("Source").select_option("claude-code")
    expect(page.locator("#results")).not_to_contain_text("cottage")
    expect(page.locator("#results")).to_contain_text("pool")
    page.goto(f"{page.url}&since=soonish")
    expect(page.locator("#results")).to_contain_text("“soonish” is not a date")
    expect(page.locator(".hit").first).to_contain_text("pool")
    expect(page.get_by_label("Source")).to_have_value("claude-code")


def test_more_hits_are_added_on_request(page, memory):
    stored(memory, [{"conversation": f"c{n}", "text": f"ferry {n * 7919} deck{n} pier{n}"} for n in range(30)])
    page.goto("/search?q=ferry")
    expect(page.locator(".hit")).to_have_count(20)
    before = page.locator(".hit .prose").all_inner_texts()
    link(page, "Show more").click()
    expect(page.locator(".hit")).to_have_count(30)
    assert page.locator(".hit:focus-within .prose").inner_text() not in before
    page.goto("/search?q=ferry&limit=30")
    expect(page.locator("#outcome")).to_have_text("30 messages")
    expect(link(page, "Show more")).to_have_count(0)


def test_paging_adds_messages_and_keeps_the_readers_place(page, memory):
    _, refs = numbered(memory, 200)
    page.goto(f"/open/{refs[100]}")
    expect(page.locator(f"#{refs[100]}")).to_be_in_viewport()
    link(page, "Earlier messages").focus()
    top = page.locator(f"#{refs[80]}").bounding_box()["y"]
    page.keyboard.press("Enter")
    expect(page.locator(f"#{refs[79]}")).to_be_focused()
    assert page.locator(f"#{refs[80]}").bounding_box()["y"] == pytest.approx(top, abs=2)
    link(page, "Earlier messages").click()
    link(page, "Later messages").click()
    expect(page.locator("#earlier, #later")).to_have_count(0)
    assert texts(page) == [f"line {number}" for number in range(200)]
    assert [day.split()[1] for day in page.locator(".divider").all_inner_texts()] == list("123456789")


def test_search_and_paging_work_without_script(page, memory):
    numbered(memory, 200)
    page.route("**/site.js", lambda route: route.fulfill(content_type="text/javascript", body=""))
    page.goto("/search")
    page.get_by_role("searchbox").fill('"line 100"')
    page.keyboard.press("Enter")
    page.locator(".hit").get_by_role("link").click()
    for name, first in (("Earlier messages", 20), ("Later messages", 80), ("End", 140), ("Start", 0)):
        link(page, name).click()
        expect(page.locator(".turn .prose")).to_have_text([f"line {n}" for n in range(first, first + 60)])


def test_a_conversation_shows_sessions_replies_attachments_code_and_edits(page, memory):
    bot = memory.agent()
    bot.record("chat", "first\nsecnod", author_name="Ana", id="1", time="2024-03-01T08:00:00Z")
    asked = bot.record("chat", "first\nsecond", author_name="Ana", id="1", edited=True).ref
    bot.record("chat", f"See {asked}:\n```sh\nls\n```", role="assistant", reply_to="1", time="2024-03-01T20:00:00Z")
    file = {"kind": "attachment", "text": "a.pdf", "meta": {"size": 2000}, "time": "2030-01-01T00:00:00Z"}
    files = stored(memory, [{"conversation": "files"} | file])
    page.goto(f"/open/{asked}")
    expect(page.locator(".divider")).to_have_text(["Friday, 1 March 2024", "New session"])
    expect(page.locator(".turn pre")).to_have_text("ls")
    assert texts(page)[0] == "first\nsecond"
    for name in ("Reply to Ana", asked):
        link(page, name).click()
        expect(page.locator(".turn[aria-current]")).to_have_id(asked)
    link(page, "edited").click()
    expect(page.get_by_text("secnod")).to_be_visible()
    page.goto(f"/conversations/{files.ref}")
    expect(page.locator(".file")).to_contain_text(re.compile(r"a\.pdf\s*2\.0 kB"))


def test_a_huge_message_is_cut_and_can_be_read_to_its_end(page, memory):
    conversation = stored(memory, [{"role": "assistant", "text": "[*a " * 30_000 + "the end"}])
    assert len(page.goto(f"/conversations/{conversation.ref}").text()) < 50_000
    link(page, "Read all 120,007 characters").click()
    link(page, "Next").click()
    expect(page.locator(".card")).to_contain_text("the end")


def test_notes_lead_to_each_other_and_to_their_evidence(page, memory, sample):
    said = memory.search("ferry")[0].ref
    ferry = f"---\ntags: [trip]\ncites: [{said}]\n---\nFrom [[Pier|the pier]]."
    write_notes(memory, {"Ferry": ferry, "Pier": "Number **4**.", "Packing": "For the [[Ferry]]."})
    page.goto("/notes?tag=trip")
    expect(page.locator(".rows h3")).to_have_text(["Ferry"])
    link(page, "Ferry").click()
    link(page, "the pier").click()
    expect(page.locator(".prose strong")).to_have_text("4")
    page.locator("section", has_text="Backlinks").get_by_role("link", name="Ferry").click()
    page.locator(".graph").get_by_role("link", name="Packing (mentions)").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Packing")
    page.goto(f"/open/{memory.agent().record('chat', 'see [[ferry]]').ref}")
    link(page, "ferry").click()
    link(page, "Island Trip").click()
    expect(page.locator(".turn[aria-current]")).to_have_id(said)


def test_two_tabs_keep_their_own_spaces(page, memory, sample):
    stored(memory, [{"text": "the ferry contract is signed", "time": "2024-01-01T00:00:00Z"}], space="work")
    other = page.context.new_page()
    other.goto("/search")
    page.goto("/")
    page.get_by_role("link", name="Space default").click()
    link(page, "work").click()
    expect(page.locator(".switch")).to_contain_text("work")
    addresses = page.locator("a[href^='/']").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert addresses and all("space=work" in address for address in addresses)
    for tab, found in ((page, "contract"), (other, "pier 4")):
        tab.get_by_role("searchbox").fill("ferry")
        tab.keyboard.press("Enter")
        expect(tab.locator(".hit")).to_contain_text([found])
        expect(tab.locator(".hit")).to_have_count(1)
    assert page.goto(f"/open/{memory.search('ferry')[0].ref}?space=work").status == 404


def test_trash_and_restore(page, memory):
    conversation = stored(memory, [{"text": "the ferry"}], space="work")
    page.goto(f"/conversations/{conversation.ref}?space=work")
    page.get_by_role("button", name="Move to trash").click()
    expect(page.get_by_role("status")).to_contain_text("is in the trash")
    assert not memory.search("ferry", space="work")
    page.get_by_role("button", name="Restore").click()
    expect(page.locator(".turn")).to_contain_text("the ferry")
    assert memory.search("ferry", space="work")
