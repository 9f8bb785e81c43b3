"""Narrowing lists, opening a hit, keeping one's place, copying, keys, sessions and Obsidian's notes, in a browser."""

import json
import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect
from support import assistants
from support.accessibility import assert_accessible
from support.coding_session import claude_call, claude_refusal
from support.site_content import SAMPLE, START, numbered, stored, write_notes

PHONE = {"width": 375, "height": 700}
PICTURE = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20"><rect width="40" height="20"/></svg>'
CODE = 'def evict(age):\n    return "old"  # <b>'
NOTE = """---
type: [Decision, "[[Lesson]]"]
aliases: [Boat plan]
summary: Agreed on [[2023-09-12]].
booked: false
route:
  from: {pier: 4, day: [[2023-09-12]]}
---
> [!warning] Mind the **tide**
> It turns at six.

> [!tip]- Cheaper
> Buy a return.

Take the ==early== one.[^1] %%A private

remark%% ^choice

![[map.svg|80]] [[ticket.pdf]] ![[lost.png]]

[^1]: It leaves at nine.
"""


def link(page, name):
    return page.get_by_role("main").get_by_role("link", name=name)


def copied(page, what):
    expect(page.locator("#toast")).to_have_text(f"Copied the {what}.")
    return page.evaluate("navigator.clipboard.readText()")


def test_conversations_are_narrowed_by_words_person_source_project_and_period(page, memory):
    memory.imports.run(SAMPLE, unlinked=True)
    then = {"time": "2023-05-04T10:00:00Z", "author": "Zoë Ek", "text": "**Bananas** are in"}
    stored(memory, [then | {"conversation": "fruit", "title": "Bananas"}])
    page.goto("/conversations")
    titles = page.locator(".listing h3")
    expect(page.locator(".period").last).to_have_text("May 2023")
    expect(page.locator(".listing li").last).to_contain_text(re.compile(r"Bananas are in\s*Zoë Ek"))
    for words, found in (("trip isl", "Island Trip"), ("zoe", "Bananas"), ("Ana", "Island Trip")):
        page.get_by_role("searchbox").fill(words)
        expect(titles).to_have_text([found])
    page.get_by_role("searchbox").fill("claude code")
    expect(titles).to_have_text(["Checkout connection resets"])
    link(page, "Clear filters").click()
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Person", exact=True).fill("Zo")
    expect(titles).to_have_text(["Bananas"])
    page.get_by_label("Person", exact=True).fill("You")
    page.get_by_label("Project", exact=True).select_option("shop")
    expect(titles).to_have_text(["Checkout connection resets"])
    page.goto("/conversations?since=2023-05-04&until=2023-05-04")
    expect(titles).to_have_text(["Bananas"])
    assert_accessible(page)
    page.get_by_label("From").fill("2023-06-01")
    expect(page.locator("#results")).to_contain_text("1 Jun 2023 is after 4 May 2023")
    link(page, "Swap the dates").click()
    expect(page.get_by_label("To", exact=True)).to_have_value("2023-06-01")


def test_search_completes_names_groups_sorts_and_draws_other_times(page, memory):
    said = [
        ("Trip", "Ana Ruiz", "2024-03-01", "The ferry leaves at nine"),
        ("Work", "Andy", "2024-03-02", "My ferry contract is signed"),
        ("Trip", "Ben", "2024-03-03", "Bring tickets for that ferry"),
        *(("Garden", "Ben", f"2023-05-0{n % 4 + 1}", f"Planted bed {n} with beans") for n in range(40)),
    ]
    records = [{"conversation": c, "title": c, "author": a, "time": f"{t}T10:00:00Z", "text": x} for c, a, t, x in said]
    stored(memory, sorted(records, key=lambda each: each["time"]))
    for role, text in (("user", "Is there a ferry?"), ("assistant", "Yes, a **fast ferry** at `09:00`.")):
        memory.agent().record("ai", text, role=role, title="Question", time="2024-04-01T10:00:00Z")
    hits, author = page.locator(".hit"), page.get_by_label("Author")
    page.goto("/search?q=ferry")
    expect(page.locator(".hits", has_text="Trip").locator(".hit")).to_have_count(2)
    expect(page.locator(".hit strong mark")).to_have_text("ferry")
    page.get_by_text("Filters and order").click()
    author.fill("An")
    expect(page.locator("#results .notice")).to_contain_text("fits 2 authors")
    expect(hits).to_have_count(5)
    assert page.locator("#author-names option").evaluate_all("all => all.map(each => each.value)") == [
        "Ana Ruiz",
        "Andy",
    ]
    assert_accessible(page)
    for typed, found in (("Ru", "at nine"), ("you", "Is there"), ("Assistant", "fast ferry")):
        author.fill(typed)
        expect(hits).to_have_text([re.compile(found)])
    link(page, "Clear filters").click()
    page.get_by_text("Filters and order").click()
    page.get_by_label("Sort").select_option("oldest")
    expect(page.locator(".hits h2")).to_have_text(["Trip", "Work", "Trip", "Question"])
    page.get_by_label("Conversation").fill("tri")
    expect(hits).to_have_count(2)
    hits.last.click(position={"x": 600, "y": 50})
    expect(page.locator(".turn[aria-current]")).to_contain_text("Bring tickets")
    link(page, "Search in it").click()
    expect(page.get_by_role("checkbox", name="Trip")).to_be_checked()
    page.goto("/search?q=What+about+the+ferry+in+May+2023%3F")
    expect(page.locator("#outcome")).to_have_text(re.compile(r"^4 sessions, [1-5] messages\s*$"))
    expect(page.locator(".divider ~ .hits mark").first).to_have_text("ferry")
    expect(link(page, "Show more")).to_have_count(0)


@pytest.mark.parametrize("paragraphs", [100, 1500])
def test_a_hit_opens_at_its_passage(page, memory, paragraphs):
    filler = "".join(f"Step {n} is routine, and needs no further thought from anyone.\n\n" for n in range(paragraphs))
    stored(memory, [{"role": "assistant", "text": f"{filler}The **heron** nests by the weir.\n\n{filler[:3000]}"}])
    page.goto("/search?q=heron")
    page.locator(".hit").click()
    expect(page.locator(".turn .passage mark")).to_have_text("heron")
    expect(page.locator(".turn mark")).to_be_in_viewport()
    assert "heron" not in page.url


def test_back_reload_and_a_copied_address_keep_the_place_and_keys_move_it(page, memory):
    conversation, refs = numbered(memory, 200)
    page.goto(f"/conversations/{conversation}")
    for key in ("Tab", "Tab", "Enter", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(f"#{refs[60]}")).to_be_focused()
    for key in ("j", "j", "ArrowDown", "k", "]"):
        page.keyboard.press(key)
        if key == "k":
            expect(page.locator(f"#{refs[62]}")).to_be_focused()
    expect(page.locator(f"#{refs[120]}")).to_be_focused()
    place = page.locator(f"#{refs[150]}")
    place.evaluate("turn => turn.scrollIntoView({block: 'center'})")
    page.wait_for_url(re.compile("near=(" + "|".join(refs[140:150]) + ")$"))
    top, address = place.bounding_box()["y"], page.url
    page.reload()
    assert place.bounding_box()["y"] == pytest.approx(top, abs=2)
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.go_back()
    assert place.bounding_box()["y"] == pytest.approx(top, abs=2)
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keys")).to_contain_text("Next hit or message")
    phone = page.context.new_page()
    phone.set_viewport_size(PHONE)
    phone.goto(address)
    expect(phone.locator(f"#{refs[149]}")).to_be_in_viewport()
    expect(phone.get_by_role("heading", level=1)).to_be_in_viewport(ratio=1)
    assert phone.get_by_role("banner").bounding_box()["height"] < 60
    phone.get_by_role("button", name="Menu").click()
    phone.get_by_role("link", name="Notes").click()
    expect(phone.get_by_role("heading", level=1)).to_have_text("Notes")


def test_a_coding_session_is_read_copied_outlined_and_found_by_its_file(page, memory, tmp_path, site):
    reply = f"Done:\n\n```python\n{CODE}\n```"
    records = [
        assistants.claude("user", "Add a cache that evicts by `age`", "u1", gitBranch="feature/cache"),
        *claude_call("c1", "Write", "Written", file_path="src/cache.py", content="x"),
        *claude_call("c2", "Bash", "Exit code 2\nKeyError", True, command="make test"),
        *claude_call("c3", "Bash", "[feature/cache 1a2b3c4] Evict by age", command='git commit -m "Evict by age"'),
        *claude_refusal("c4", "No new dependencies, write it yourself"),
        assistants.claude("assistant", reply, "a1"),
    ]
    (path := tmp_path / "session.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    memory.imports.run(path)
    [session] = memory.sessions.list()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.emulate_media(color_scheme="dark")
    page.goto(f"/conversations/{session.conversation_ref}")
    expect(page.locator("h1 code")).to_have_text("age")
    run, last = page.locator(".calls summary").first, page.locator(".turn").last
    expect(run).to_contain_text(re.compile(r"4 tool calls\s+· Write, Bash\s+1 failed\s+1 refused"))
    expect(page.locator(".turn.failed")).to_be_hidden()
    run.click()
    expect(page.locator(".turn.failed")).to_contain_text(re.compile(r"Failed\s+Bash: make test"))
    expect(page.locator(".code-keyword")).to_have_text(["def", "return"])
    page.get_by_role("button", name="Copy code").click()
    assert copied(page, "code") == CODE
    last.get_by_role("button", name="Copy message").click()
    assert copied(page, "message") == reply
    assert_accessible(page)
    page.keyboard.press("l")
    assert copied(page, "link") == f"{site.url}/open/{last.get_attribute('id')}?space=default"
    link(page, "Outline").click()
    expect(page.locator(".listing li").first).to_contain_text("Add a cache that evicts by age")
    expect(page.get_by_role("complementary")).to_contain_text("1a2b3c4 Evict by age")
    page.get_by_role("button", name="Copy code").click()
    assert copied(page, "code") == memory.resume_command(session.ref).command
    expect(page.locator("#resume")).to_contain_text("deletes a transcript after 30 days")
    assert not re.search(f"`|quoth |{session.conversation_ref}", page.get_by_role("main").inner_text())
    assert_accessible(page)
    link(page, "cache.py").click()
    expect(page.locator(".hit")).to_contain_text(re.compile(r"src/cache.py\s*Why\s*Add a cache"))
    assert_accessible(page)
    link(page, "src/cache.py").click()
    expect(page.locator(".turn[aria-current]")).to_be_visible()


def test_notes_are_found_by_alias_and_shown_as_in_obsidian(page, memory, site):
    write_notes(memory, {"Ferry": NOTE, "2023-09-12": "We plan a boat trip. [[Ferry#^choice]]", "Lesson": "Learn."})
    folder = memory.vault().folder
    (folder / "map.svg").write_text(PICTURE)
    (folder / "ticket.pdf").write_text("%PDF")
    page.goto("/notes?type=Lesson")
    expect(page.locator(".listing li")).to_have_text([re.compile("Ferry.*Decision, Lesson", re.DOTALL)])
    link(page, "Clear filters").click()
    page.get_by_role("searchbox").fill("plan boa")
    expect(page.locator(".listing h3")).to_have_text(["Ferry", "2023-09-12"])
    expect(page.locator(".listing li").first).to_contain_text("also Boat plan")
    for key in ("ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".page-head .badge")).to_have_text(["Decision", "Lesson"])
    expect(page.locator(":is(.page-head, .facts) a", has_text="2023-09-12")).to_have_count(2)
    assert re.search(r"booked\s+No\s+route\s+from\s+pier\s+4", page.locator("main .facts").first.inner_text())
    expect(page.locator(".callout.warning strong")).to_have_text("tide")
    expect(page.get_by_text("Buy a return")).to_be_hidden()
    expect(page.locator(".prose mark")).to_have_text("early")
    assert not re.search(r"\[!|==|%%|\^|private", page.locator(".prose").inner_text())
    page.get_by_label("Show comments").check()
    expect(page.get_by_text("A private")).to_be_visible()
    link(page, "[1]").click()
    expect(page.locator("p:has(> :target)")).to_have_text("1 It leaves at nine.")
    expect(page.locator(".prose img")).to_have_js_property("naturalWidth", 40)
    expect(page.locator(".unwritten")).to_have_text(["lost.png"])
    assert_accessible(page)
    ticket = site.get(link(page, "ticket.pdf").get_attribute("href"))
    assert (ticket.text, ticket.headers["Content-Disposition"]) == ("%PDF", 'attachment; filename="ticket.pdf"')
    (folder / "linked.png").symlink_to(memory.home / "records.png")
    (memory.home / "records.png").write_text("outside")
    assert {site.get(f"/notes/file?path={name}").status for name in ("linked.png", "../../../records.png")} == {404}


def daily(memory, count):
    """A session a day. The oldest match least, as they are the longest."""
    said = (f"The ferry of day{n} {'is slow and ' * (count - n)}goes" for n in range(count))
    times = ((START + timedelta(n)).isoformat() for n in range(count))
    stored(memory, [{"author": "Ana", "time": time, "text": text} for time, text in zip(times, said, strict=True)])


def days(page):
    return [int(each) for each in re.findall(r"day(\d+)", page.locator("#results").inner_text())]


@pytest.mark.parametrize("asked", ["q=ferry", "author=Ana", "q=What happened in 2024?"])
def test_an_order_of_time_is_of_all_results_and_more_only_adds_to_it(page, memory, asked):
    daily(memory, 45)
    for sort, expected in (("oldest", [*range(45)]), ("newest", [*range(45)][::-1])):
        page.goto(f"/search?{asked}&sort={sort}")
        assert days(page) == expected[:20]
        link(page, "Show more").click()
        expect(page.locator(".hit")).to_have_count(40)
        assert days(page) == expected[:40]
        expect(page.locator("#results .notice")).to_have_count(0)


def test_a_pool_that_was_cut_says_so(page, memory, monkeypatch):
    monkeypatch.setattr("quoth.web.pages.search._POOL", 30)
    daily(memory, 45)
    page.goto("/search?q=ferry&sort=oldest")
    expect(page.locator("#results .notice")).to_contain_text("Only the 30 best matches")


@pytest.mark.parametrize("asked", ["What about the ferry in May 2021?", "slow ferry May 2021"])
def test_hits_from_outside_an_empty_period_are_named_so(page, memory, asked):
    daily(memory, 3)
    page.goto(f"/search?q={asked}")
    expect(page.locator("#results .notice")).to_contain_text("from other times")
    expect(page.locator(".divider ~ .hits .hit")).to_have_count(3)
    page.goto(f"/search?q={asked.replace('May 2021', 'March 2024')}")
    expect(page.locator("#results .notice, .divider")).to_have_count(0)


def test_the_assistant_is_an_author_like_any_other(page, memory):
    daily(memory, 1)
    for role in ("user", "assistant"):
        memory.agent().record("ai", f"The {role}'s ferry", role=role, title="Question")
    for asked in ("author=Assistant", "author=assistant&role=assistant"):
        page.goto(f"/search?{asked}")
        expect(page.locator(".hit h2")).to_have_text(["Question"])
    page.goto("/search?q=ferry&author=Assistant&role=user")
    expect(page.locator("#results")).to_have_text(re.compile(r"^\s*The author “Assistant” has no other role"))
    expect(page.locator(".hit")).to_have_count(0)


def test_an_untitled_chat_is_found_by_the_name_that_it_was_given(page, memory):
    stored(
        memory, [{"conversation": each, "author": "Ana", "text": "Ferry"} for each in ("Island summer trip", "Work")]
    )
    page.goto("/conversations?title=trip+island")
    expect(page.locator(".listing li")).to_have_text([re.compile("Island summer trip")])
    page.goto("/search?q=ferry&conversation=trip+island")
    expect(page.locator("#results .notice")).to_have_count(0)
    expect(page.locator(".hit")).to_have_count(1)
