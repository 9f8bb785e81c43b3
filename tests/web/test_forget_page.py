import gc
import re
from html import unescape

import pytest
from playwright.sync_api import expect
from support.accessibility import assert_accessible
from support.site_content import stored
from support.web_server import assert_stays_text, planted

from quoth.core.review import ProposedPreference, Quote
from quoth.web.previews import Preview, Previews

SECRET = "The purple walrus lives under the stairs."
CHAT = [
    {"author": "Ana", "time": "2024-03-01T10:00:00Z", "text": SECRET},
    {"author": "Ben", "time": "2024-03-02T10:00:00Z", "text": "Ferry at nine."},
    {"author": "Ana", "time": "2024-03-03T10:00:00Z", "text": "Bring cash."},
    {"author": "Cho", "time": "2024-01-01T10:00:00Z", "text": "Elsewhere.", "conversation": "other"},
]
ALL = {each["text"] for each in CHAT}


@pytest.fixture
def chat(memory):
    stored(memory, CHAT[:1], "work")
    return stored(memory, CHAT)


def left(memory, space="default"):
    return {record["text"] for record in memory.export(space=space)}


def holding(home, word):
    return [file for file in home.rglob("*") if file.is_file() and word in file.read_bytes()]


def sent(site, step, **fields):
    """The page that a form leads to."""
    return site.get(site.post(f"/forget/{step}", **fields).headers["Location"])


def previewed(site, **chosen):
    """The fields of the form that confirms."""
    form = sent(site, "preview", **chosen).text.partition("/forget/confirm")[2].partition("</form>")[0]
    return {name: unescape(value) for name, value in re.findall(r'"hidden" name="(\w+)" value="(.*?)"', form)}


def confirm(page):
    page.get_by_label("I understand").check()
    page.get_by_role("button", name="Forget for good").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Forgotten")


def test_words_are_previewed_confirmed_and_gone_and_never_in_an_address(page, memory, home, chat, caplog):
    memory.vault().create("Pets", f"Kept. {SECRET}", summary="Pets.", type="Entity", tags=["domain/home"])
    memory.forgetting("work").carry_out(memory.forgetting("work").plan(everything=True))
    asked = []
    page.on("request", lambda request: asked.append(request.url + str(request.headers)))
    page.goto("/forget")
    page.get_by_label("Holding these words").fill("Purple Walrus")
    page.get_by_role("button", name="Preview", exact=True).click()
    expect(page.locator("blockquote")).to_have_text(SECRET)
    expect(page.locator("main")).to_contain_text("Pets.md")
    assert "walrus" in memory.vault().read("Pets").body
    confirm(page)

    expect(page.get_by_role("status")).to_contain_text("found no copy left")
    assert "walrus" not in f"{asked} {page.context.cookies()} {caplog.text} {page.content()}".lower()
    assert holding(home, b"walrus") == []
    assert memory.vault().read("Pets").body.strip() == "Kept. [forgotten]"


def test_a_message_a_sender_a_person_and_a_conversation_lead_to_it(page, memory, chat):
    handles = {each.name: each.ref for each in memory.people.handles()}
    ana = memory.people.link(handles["Ana"], memory.people.add("Ana Ruiz").ref).person_ref
    remaining = set(ALL)
    for path, gone in [
        (f"/messages/{memory.search('walrus')[0].ref}", SECRET),
        (f"/people/handles/{handles['Cho']}", "Elsewhere."),
        (f"/people/{ana}", "Bring cash."),
        (f"/conversations/{chat.ref}", "Ferry at nine."),
    ]:
        page.goto(path)
        page.get_by_role("link", name="Forget…").click()
        expect(page.locator("blockquote")).to_have_text(gone)
        assert left(memory) == remaining
        confirm(page)
        remaining.remove(gone)
        assert left(memory) == remaining
    assert left(memory, "work") == {SECRET}


def test_the_fields_narrow_each_other(site, memory, chat):
    form = previewed(site, person="Ana", since="2024-03-02", before="2024-04-01", conversation=chat.ref)
    assert sent(site, "confirm", **form).status == 400
    assert left(memory) == ALL
    assert sent(site, "confirm", sure="yes", **form).status == 200
    assert left(memory) == ALL - {"Bring cash."}


def test_a_whole_space_needs_its_name(site, memory, chat):
    form = previewed(site, everything="yes", space="work")
    assert sent(site, "confirm", sure="yes", **form).status == 400
    assert sent(site, "confirm", sure="work", **form).status == 200
    assert (left(memory, "work"), left(memory)) == (set(), ALL)


def test_more_than_was_previewed_does_not_go(site, memory, chat):
    form = previewed(site, matching="walrus")
    memory.agent().record("live", "Another walrus.", role="user")
    answer = sent(site, "confirm", sure="yes", **form)
    assert (answer.status, "Another walrus." in answer.text) == (409, True)
    assert left(memory) == ALL | {"Another walrus."}


@pytest.mark.parametrize(
    ("chosen", "status", "said"),
    [
        ({"matching": "  "}, 400, "Fill in at least one field"),
        ({"since": "whenever"}, 400, "is not a date"),
        ({"person": "Nobody"}, 404, "Nobody in this space"),
        ({"matching": "unicorn"}, 200, "Nothing in this space matches"),
    ],
)
def test_a_selection_that_means_nothing_says_so_and_keeps_the_form(site, chat, chosen, status, said):
    answer = sent(site, "preview", **chosen)
    assert (answer.status, said in answer.text, "/forget/confirm" in answer.text) == (status, True, False)
    assert f'value="{next(iter(chosen.values())).strip()}"' in answer.text


def test_what_is_previewed_stays_text(page, memory):
    stored(memory, [{"author": planted("author"), "text": planted("text")}])
    page.goto("/forget")
    page.get_by_label("Holding these words").fill(planted("text"))
    page.keyboard.press("Enter")
    expect(page.locator("blockquote")).to_be_visible()
    assert_stays_text(page, "author", "text")
    confirm(page)
    assert left(memory) == set()


def test_a_members_preference_and_note_leave_no_copy(page, site, memory, home):
    bot = memory.agent()
    quote = Quote(bot.record("group", "No nuts for me", author_id="wa:1").ref, "No nuts for me")
    bot.members.write_note("wa:1", "Keeps a purple walrus at home.")
    proposed = ProposedPreference(quote=quote, key="food", value="Shuns walrus nuts", category="content")
    memory.review().accept(memory.review().submit([proposed], by="test").queued[0].ref)
    [handle] = memory.people.handles()
    assert site.post("/people/preferences/r0000000000/forget", of=handle.ref).status == 404

    page.goto(f"/people/handles/{handle.ref}")
    page.get_by_role("button", name="Forget…").click()
    expect(page.locator("blockquote")).to_have_text("Shuns walrus nuts")
    page.get_by_role("button", name="Forget for good").click()
    expect(page.get_by_role("status")).to_contain_text("Forgotten")
    page.get_by_role("button", name="Delete the note").click()
    expect(page.get_by_role("status")).to_contain_text("deleted")
    assert "walrus" not in page.content()
    assert holding(home, b"walrus") == []
    assert left(memory) == {"No nuts for me"}


def test_a_sender_of_the_same_name_is_offered(site, memory, chat):
    person = memory.people.add("Ana")
    (sender,) = (each for each in memory.people.handles() if each.name == "Ana")
    page = sent(site, "preview", person=person.ref).text
    (offered,) = re.findall(r'name="senders" value="(.*?)">Same person', page)
    assert offered.split() == [sender.ref]
    answer = sent(site, "confirm", sure="yes", **previewed(site, person=person.ref, senders=offered))
    report = answer.text
    assert (
        "What went" in report and "copies are left" not in report and left(memory) == {"Ferry at nine.", "Elsewhere."}
    )


def kept_in_server(words):
    gc.collect()
    return any(isinstance(each, Preview) and words in each.chosen.values() for each in gc.get_objects())


def test_back_returns_to_the_preview_until_its_words_are_forgotten(page, site, chat):
    sent(site, "preview", matching="walrus lives", space="work")
    page.goto("/forget")
    page.get_by_label("Holding these words").fill("walrus lives")
    page.keyboard.press("Enter")
    page.locator("#messages figure a").click()
    expect(page.locator(".turn[aria-current]")).to_contain_text(SECRET)
    answer = page.go_back()
    assert (answer.request.method, answer.headers["cache-control"]) == ("GET", "no-store")
    expect(page.locator("blockquote")).to_have_text(SECRET)
    assert "walrus" not in page.url and kept_in_server("walrus lives")
    confirm(page)
    assert not kept_in_server("walrus lives")
    page.go_back()
    expect(page.get_by_role("status")).to_contain_text("no longer kept")
    page.get_by_label("Holding these words").fill("walrus")
    page.evaluate("dispatchEvent(new PageTransitionEvent('pagehide'))")
    expect(page.locator("main *")).to_have_count(0)


def test_a_preview_goes_with_an_erasure_elsewhere_and_with_age(memory, chat):
    previews, forgetting = Previews(memory), memory.forgetting()
    current = previews.add(Preview("default", {"matching": "walrus"}, forgetting.erasures))
    previews.add(Preview("default", {"matching": "walrus"}, forgetting.erasures, made=float("-inf")))
    previews.tidy()
    assert [key for key, _ in previews.items()] == [current]
    forgetting.carry_out(forgetting.plan(matching="walrus"))
    previews.tidy()
    assert previews.items() == []


def test_a_preview_that_a_link_opened_is_paged(page, memory):
    chat = stored(memory, [{"author": "Ana", "text": f"Line {n}"} for n in range(30)])
    page.goto(f"/forget?conversation={chat.ref}")
    for name, count in (("Next", 5), ("Previous", 25)):
        page.get_by_role("link", name=name).click()
        expect(page.locator("blockquote")).to_have_count(count)


def test_the_fields_suggest_names_and_pick_dates(page, memory, chat):
    page.goto("/forget")
    offered = "field => [...field.list.options].map(each => each.value)"
    assert page.get_by_label("By the person").evaluate(offered) == ["Ana", "Ben", "Cho"]
    assert chat.title in page.get_by_label("In the conversation").evaluate(offered)
    assert_accessible(page)
    for label, value in (("By the person", "Ana"), ("In the conversation", chat.title), ("Since", "2024-03-02")):
        page.get_by_label(label).fill(value)
    expect(page.locator("[type=date]")).to_have_count(2)
    page.get_by_role("button", name="Preview", exact=True).click()
    expect(page.locator("blockquote")).to_have_text("Bring cash.")
