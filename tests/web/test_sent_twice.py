"""A form that is sent twice changes the memory once, and both sendings get the same answer."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.accessibility import assert_accessible, violations
from support.site_content import stored
from support.web_server import multipart

import quoth.web
from quoth.core.review import ProposedTask, Quote

CHAT = [{"author": "Ana", "text": "The purple walrus."}, {"author": "Ben", "text": "Ferry at nine."}]
# What a double click comes to: the server gets the form twice, and the browser shows the second answer.
SEND_UNSEEN = """async (button) => {
  const body = new URLSearchParams(new FormData(button.form, button));
  await fetch(button.getAttribute("formaction") ?? button.form.getAttribute("action"), { method: "POST", body });
}"""


def click_twice(page, name):
    button = page.get_by_role("button", name=name)
    button.evaluate(SEND_UNSEEN)
    button.click()


def test_a_double_click_links_trashes_and_forgets_once(page, memory):
    chat = stored(memory, CHAT)
    page.goto(f"/people/handles/{memory.people.handles()[0].ref}")
    click_twice(page, "Add and link")
    expect(page.get_by_role("status")).to_have_text("Linked.")
    assert len(memory.people.list()) == 1

    page.goto(f"/conversations/{chat.ref}")
    page.locator("details:has(form[action*='/trash/add'])").evaluate_all("all => all.forEach(each => each.open = true)")
    click_twice(page, "Move to trash")
    expect(page.get_by_role("status")).to_contain_text("is in the trash")

    page.goto(f"/forget?conversation={chat.ref}")
    page.get_by_label("I understand").check()
    click_twice(page, "Forget for good")
    expect(page.get_by_role("heading", level=1)).to_have_text("Forgotten")
    report = page.locator("main").inner_text()
    page.reload()
    assert page.locator("main").inner_text() == report
    assert_accessible(page)
    page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert violations(page)[0].startswith("button-name")

    stored(memory, [{"conversation": "other", "text": "Another secret."}])
    memory.forgetting().carry_out(memory.forgetting().plan(matching="secret"))
    page.reload()
    expect(page.get_by_role("status")).to_contain_text("no longer kept")


@pytest.mark.parametrize("has_script", [True, False])
def test_a_second_click_does_not_reach_the_row_that_moved_up(page, memory, end_hold, has_script):
    quote = Quote(memory.agent().record("chat", "I will do it all", role="user").ref, "I will do it all")
    proposed = [ProposedTask(quote=quote, text=text) for text in ("Book", "Pack", "Pay")]
    for each in memory.review().submit(proposed, by="test").queued:
        memory.review().accept(each.ref)
    if not has_script:
        page.route("**/site.js", lambda route: route.fulfill(content_type="text/javascript", body=""))
    page.goto("/tasks")
    done = page.get_by_role("button", name="Done")
    done.first.click()
    expect(done).to_have_count(2)
    page.wait_for_load_state()
    done.first.click(force=True)
    assert len(memory.tasks().list()) == 2
    end_hold()
    done.first.click()
    expect(done).to_have_count(1)


def test_every_page_that_follows_a_form_holds_its_buttons(site, memory):
    chat, ana = stored(memory, CHAT), memory.people.add("Ana")
    asking = site.post(f"/people/{ana.ref}/remove")
    with_notice, without = site.post("/trash/add", ref=chat.ref), site.post("/runs/start", job="insights")
    pages = [asking, *(site.get(each.headers["Location"]) for each in (with_notice, without)), site.get("/trash")]
    assert ['class="held"' in each.text for each in pages] == [True, True, True, False]


def test_sendings_at_the_same_time_count_once_and_another_form_counts_anew(site, memory):
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: site.post("/people/add", name="Ana", once="first"), range(6)))
    [ana] = memory.people.list()
    assert {each.headers["Location"].partition("?")[0] for each in answers} == {f"/people/{ana.ref}"}
    site.post("/people/add", name="Ben", once="first")
    site.post("/people/add", name="Ana", once="second")
    assert [each.name for each in memory.people.list()] == ["Ana", "Ben", "Ana"]


def test_an_upload_that_is_sent_twice_waits_once(site, home):
    body, headers = multipart(site.keys.csrf, ("chat.txt", b"User: hello\nAssistant: hi\n"))
    body = b'--edge\r\nContent-Disposition: form-data; name="once"\r\n\r\nkey\r\n' + body
    first, second = (site.request("POST", "/import/upload", body, site.cookie | headers) for _ in range(2))
    assert first.headers["Location"] == second.headers["Location"]
    assert len(list(home.glob("uploads/*/*/chat.txt"))) == 1


def test_every_form_that_posts_carries_the_keys():
    templates = "".join(file.read_text("utf-8") for file in Path(quoth.web.__file__).parent.rglob("*.html"))
    forms = re.findall(r'<form[^>]*method="post".*?</form>', templates, re.DOTALL)
    assert forms and [form for form in forms if "form_keys()" not in form] == []
