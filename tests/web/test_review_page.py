import re
import threading

import pytest
from playwright.sync_api import expect
from support.accessibility import assert_accessible
from support.curator_notes import operation, plan
from support.hosts import Live
from support.model_server import serving
from support.site_content import SAMPLE, write_notes

from quoth.core.notes import FileChange
from quoth.core.review import Entity, ProposedChange, ProposedDecision, ProposedRelationship, ProposedTask, Quote

WORDS = "Ben works at Acme and will book the ferry"


@pytest.fixture
def quote(memory):
    return Quote(memory.agent().record("chat", WORDS, author_name="Ana").ref, WORDS)


@pytest.fixture
def change(memory):
    write_notes(memory, {"Ferry": "At nine.\n"})
    files = [FileChange("Ferry.md", memory.vault().read("Ferry").version, b"At ten.\n")]
    proposed = ProposedChange(operation="edit", what="Correct it", rationale="It moved.", confidence=0.8, files=files)
    return memory.review().submit([proposed], by="curator").queued[0]


def await_keys(page):
    page.locator("main.scripted").evaluate("main => Promise.all(main.getAnimations().map(each => each.finished))")


def press(page, key):
    await_keys(page)
    with page.expect_navigation():
        page.keyboard.press(key)


def summaries(memory, status):
    return [each.summary for each in memory.review().list(status)]


def test_the_keys_skip_accept_and_reject_one_at_a_time(page, memory, quote):
    memory.review().submit([ProposedTask(quote=quote, text=text) for text in ("Book", "Pack", "Pay")], by="rules")
    page.goto("/review")
    expect(page.locator(".quotation")).to_contain_text(WORDS)
    expect(page.get_by_role("main").get_by_role("button")).to_have_text(["Accept A", "Reject R"])
    for key, following in (("s", "Pack"), ("a", "Pay"), ("r", "The round is over")):
        press(page, key)
        expect(page.locator("main h2")).to_have_text(following)
    expect(page.locator(".empty")).to_contain_text("1 proposal that you passed over is still waiting")
    assert [summaries(memory, each) for each in ("pending", "accepted", "rejected")] == [["Book"], ["Pack"], ["Pay"]]
    page.get_by_role("link", name="All proposals").click()
    page.get_by_role("link", name="Rejected").click()
    page.get_by_role("link", name="Pay").click()
    press(page, "a")
    assert [task.text for task in memory.tasks().list()] == ["Pack", "Pay"]


def test_names_are_settled_by_the_owner_and_typing_decides_nothing(page, site, memory, quote):
    memory.people.add("Ben Okafor")
    ends = {"subject": Entity("Ben"), "object": Entity("Acme", "organisation")}
    proposed = ProposedRelationship(quote=quote, relation="works at", **ends)
    [proposal] = memory.review().submit([proposed], by="rules").queued
    refused = site.post("/review/accept", ref=proposal.ref)
    assert refused.status == 400 and "Pick one of Ben Okafor" in refused.text
    page.goto("/review")
    expect(page.locator(":checked[type=radio]")).to_have_count(0)
    page.get_by_role("radio", name="Ben Okafor").check()
    name = page.get_by_role("group", name="Who is Acme").get_by_label("Their name")
    name.press("End")
    name.press_sequentially(" sarl\n")
    assert summaries(memory, "pending") == ["Ben works at Acme"]
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert [(link.relation, link.object) for link in memory.people.links("Ben Okafor")] == [("works at", "Acme sarl")]


def test_a_change_shows_its_diff_and_is_accepted_without_script(page, memory, change):
    page.route("**/site.js", lambda route: route.fulfill(content_type="text/javascript", body=""))
    page.goto("/review")
    expect(page.locator(".diff .removed, .diff .added")).to_have_text(["-At nine.", "+At ten."])
    expect(page.locator(".diff :is(del, ins)")).to_have_text(["nine", "ten"])
    expect(page.locator(".diff .heading")).to_have_text("Ferry.md is edited")
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_role("status")).to_contain_text("Accepted: Correct it")
    assert memory.vault().read("Ferry").body == "At ten.\n"


def test_a_change_that_went_stale_meanwhile_is_not_applied(page, memory, change):
    page.goto("/review")
    write_notes(memory, {"Ferry": "At noon.\n"})
    press(page, "a")
    expect(page.get_by_role("alert")).to_contain_text("This proposal is stale")
    expect(page.get_by_role("button", name="Accept")).to_have_count(0)
    assert memory.vault().read("Ferry").body == "At noon.\n"


def click(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role("main").get_by_role(role, name=name).first.click()


def assert_plain(page):
    """No command, ref or backtick, and nothing that axe-core objects to."""
    assert not re.search(r"quoth |`|--\w|\b[rmkc](?=\w*\d)\w{10}\b", page.get_by_role("main").inner_text())
    assert_accessible(page)


def tasks(memory, quote, *texts):
    return memory.review().submit([ProposedTask(quote=quote, text=text) for text in texts], by="rules").queued


@pytest.mark.parametrize(("first", "accepted"), [("a", ["Book"]), ("s", [])])
def test_a_second_press_does_not_accept_the_next_proposal_unseen(page, memory, quote, end_hold, first, accepted):
    tasks(memory, quote, "Book", "Pack")
    page.goto("/review")
    press(page, first)
    main = page.locator("main.scripted")
    main.evaluate("main => main.getAnimations()[0].currentTime = 500_000")
    page.keyboard.press("a")
    assert main.evaluate("main => main.getAnimations()[0].currentTime") < 500_000
    assert summaries(memory, "accepted") == accepted
    end_hold()
    press(page, "a")
    assert summaries(memory, "accepted") == [*accepted, "Pack"]


def test_a_decision_is_reworded_followed_to_its_note_and_undone(page, memory, quote):
    memory.review().submit([ProposedDecision(quote=quote, text="Take the ferry")], by="rules")
    page.goto("/review")
    expect(page.locator("main .facts")).to_contain_text("Said byAna")
    expect(page.locator("main .facts")).to_contain_text("a new note, Take the ferry")
    await_keys(page)
    page.keyboard.press("e")
    expect(page.get_by_label("Wording")).to_be_focused()
    page.get_by_label("Wording").fill("?")
    click(page, "Save wording")
    expect(page.get_by_role("alert")).to_contain_text("needs some words")
    assert_plain(page)
    page.get_by_label("Wording").fill("Take the early ferry")
    click(page, "Accept")
    assert_plain(page)
    click(page, "Take the early ferry", "link")
    expect(page.locator("main .prose").last).to_contain_text("Decided by Ana")
    page.go_back()
    page.wait_for_selector("main.scripted")
    with page.expect_navigation():
        page.keyboard.press("u")
    assert summaries(memory, "pending") == ["Take the early ferry"] and memory.vault().notes() == []


def test_a_changes_text_is_edited_but_not_from_an_old_tab(page, memory, change):
    page.goto("/review")
    memory.review().reword(change.ref, "At six.")
    click(page, "Accept")
    expect(page.get_by_role("alert")).to_contain_text("changed after you opened it")
    page.get_by_text("Reword E").click()
    page.get_by_label("Ferry.md").fill("At noon.\nPier 4.")
    click(page, "Accept")
    assert memory.vault().read("Ferry").body == "At noon.\nPier 4.\n"
    write_notes(memory, {"Ferry": "Cancelled.\n"})
    click(page, "Undo")
    expect(page.get_by_role("alert")).to_contain_text("Ferry.md has been edited since")
    assert_plain(page)


def test_the_latest_decision_is_first_and_a_task_is_edited_and_deleted(page, memory, quote):
    book, pack, pay = tasks(memory, quote, "Book", "Pack", "Pay")
    for each in (pay, book, pack):
        memory.review().accept(each.ref)
    page.goto("/review/list?status=accepted")
    expect(page.locator("main h3")).to_have_text(["Pack", "Book", "Pay"])
    assert_plain(page)
    click(page, "Undo")
    page.goto("/review/list?status=accepted")
    click(page, "The task", "link")
    page.get_by_text("Edit or delete").first.click()
    for name, value in {"Wording": "Book early", "Due": "2031-03-06", "Who is to do it": "me"}.items():
        page.get_by_label(name).first.fill(value)
    click(page, "Save")
    expect(page.get_by_role("region", name="Yours").locator("h3")).to_have_text("Book early Due 6 Mar 2031")
    expect(page.get_by_role("region", name="Others are to do").locator("h3")).to_have_text("Pay Ana")
    page.get_by_text("Edit or delete").last.click()
    assert_plain(page)
    with page.expect_navigation():
        page.get_by_role("button", name="Delete").dblclick()
    expect(page.get_by_role("main").get_by_role("status")).to_contain_text("Deleted: Pay")
    assert [each.text for each in memory.tasks().list()] == ["Book early"]


def test_on_a_phone_a_note_is_archived_after_its_evidence_and_restored(page, memory, quote):
    write_notes(memory, {"Ferry": "At nine.\n"})
    memory.curator().propose("archive", ["Ferry"], rationale="It is over. " * 60, by="bot", cites=[quote.message_ref])
    page.set_viewport_size({"width": 375, "height": 600})
    page.goto("/review")
    evidence, buttons = (page.locator(each).bounding_box() for each in (".quotation", ".decisions"))
    assert evidence["y"] > 600 and buttons["y"] > evidence["y"] + evidence["height"]
    expect(page.locator(".diff")).to_have_text("Ferry.md is archived. Its text is kept, and it can be restored.")
    expect(page.get_by_text("Confidence")).to_have_count(0)
    click(page, "Accept")
    click(page, "Archived notes", "link")
    assert_plain(page)
    click(page, "Restore")
    expect(page.locator("main h1")).to_have_text("Ferry")
    assert memory.vault().read("Ferry").body == "At nine.\n"


def test_insights_start_from_a_conversation_and_cost_nothing_without_a_model(page, memory):
    said = memory.agent().record("chat", "I'll send the contract by Friday.")
    memory.agent().record("other", "I'll book the hotel by Monday.")
    page.goto(f"/open/{said.ref}")
    click(page, "Find insights", "link")
    expect(page.locator("#estimate")).to_contain_text("1 conversation to read, by rules")
    assert_plain(page)
    page.get_by_role("button", name="Start").dblclick()
    expect(page.get_by_role("main")).to_contain_text("1 proposal for you to review")
    click(page, "Go to Review", "link")
    expect(page.locator(".proposed")).to_have_text("Send the contract by Friday")


def test_a_standing_order_is_found_from_its_project_reworded_with_enter_and_undone(page, memory, tmp_path):
    session = Live("claude-code", tmp_path)
    session.say("Always use `pnpm` in this repo, never npm.", "Understood.")
    memory.capture().take(session.state())
    page.goto("/projects?name=tides")
    expect(page.locator("main h3 code")).to_have_text("pnpm")
    click(page, "Find insights", "link")
    click(page, "Start")
    expect(page.get_by_role("status")).to_have_text("Read 1 conversation. 1 proposal for you to review.")
    expect(page.locator(".page-head p")).to_have_text("tides")
    click(page, "Go to Review", "link")
    expect(page.locator(".proposed code")).to_have_text("pnpm")
    await_keys(page)
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Undo the last decision")
    page.keyboard.press("Escape")
    page.get_by_text("Reword E").click()
    page.get_by_label("Wording").fill("Install with `pnpm`")
    press(page, "Enter")
    assert summaries(memory, "pending") == ["Install with `pnpm`"]
    press(page, "a")
    click(page, "Your profile", "link")
    expect(page.locator("main h3 code")).to_have_text("pnpm")
    page.goto("/review/list?status=accepted")
    assert_plain(page)
    click(page, "Undo")
    page.goto("/profile")
    click(page, "look for them", "link")
    expect(page.locator("#estimate")).to_be_visible()


def test_a_change_quotes_the_message_that_it_cites_and_the_archive_renders_the_note(page, memory):
    said = memory.agent().record("chat", "The ferry no longer runs.", role="assistant")
    ferry, pier = "---\nsummary: See [[Pier]]\n---\n# Times\nAt **nine**.\n", f"---\ncites: [{said.ref}]\n---\nFour.\n"
    write_notes(memory, {"Ferry": ferry, "Pier": pier})
    memory.curator().propose("archive", ["Ferry"], rationale="It is over.", by="bot", cites=[said.ref])
    page.goto("/review")
    expect(page.locator(".quotation")).to_contain_text(re.compile(r"The ferry no longer runs.\s+Assistant"))
    click(page, "Accept")
    page.goto("/archive")
    page.get_by_text("Its text").click()
    expect(page.locator("main strong")).to_have_text("nine")
    assert_plain(page)
    click(page, "Pier", "link")
    expect(page.locator(".quotation")).to_contain_text("Assistant")


def test_a_promise_has_the_same_date_under_tasks_and_on_its_persons_page(page, memory):
    memory.imports.run(SAMPLE, unlinked=True)
    [sender] = (each for each in memory.people.handles() if each.name == "Greta Holm")
    greta = memory.people.add("Greta Holm")
    memory.people.link(sender.ref, greta.ref)
    [task] = (each for each in memory.insights().run("Island Trip").queued if each.kind == "task")
    memory.review().accept(task.ref)
    for path in ("/tasks", f"/people/{greta.ref}"):
        page.goto(path)
        expect(page.locator("main h3").first).to_contain_text(" Due 23 Mar 2024")


@pytest.fixture
def model(monkeypatch):
    with serving(monkeypatch, "openai") as server:
        yield server


def start(page, job):
    page.goto("/runs")
    page.get_by_label("Read", exact=False).first.select_option("project:shop")
    page.get_by_role("radio", name=job).check()
    click(page, "Estimate")
    expect(page.locator("#estimate")).to_contain_text(re.compile(r"about [\d,]+ tokens in 1 request"))


def test_a_projects_runs_show_their_estimate_first_and_then_their_progress(model, page, memory):
    memory.agent().record("chat", "We decided to keep the billing cache in Redis.", project="shop")
    memory.agent().record("diary", "Nothing for the model.")
    released = threading.Event()
    chunks = {"chunks": [{"start": 1, "summary": "The cache stays in Redis.", "keywords": []}]}
    model.script = [lambda asked: released.wait(60) and chunks]
    start(page, "Summaries")
    assert model.asked == []
    click(page, "Start")
    expect(page.locator("[data-follow]")).to_contain_text("Summarizing")
    assert_plain(page)
    released.set()
    expect(page.get_by_role("main")).to_contain_text("Found 1 topic in 1 session")
    expect(page.locator("main li")).to_have_text("The cache stays in Redis.")

    start(page, "Insights")
    page.get_by_label("Most tokens").fill("1")
    click(page, "Start")
    expect(page.locator("main .warning")).to_contain_text("Most tokens")
    assert_plain(page)
    model.script = [{"insights": [{"n": 1, "quote": "We chose Mongo", "kind": "decision", "text": "Use Mongo"}]}]
    click(page, "Carry on", "link")
    click(page, "Start")
    expect(page.locator("main li")).to_contain_text("Decision “Use Mongo” Its quote is not in the message")

    def note(asked):
        facts = [{"text": "The billing cache is in Redis.", "cites": [asked.turns[0].ref]}]
        return plan(operation("create", title="Billing cache", summary="Where it is.", type="Decision", facts=facts))

    model.script = [note]
    start(page, "curator")
    click(page, "Start")
    expect(page.get_by_role("main")).to_contain_text("1 proposal for you to review")
    assert "Create Billing cache" in summaries(memory, "pending")
    assert not any("Nothing for the model" in each.data for each in model.asked)


def test_topics_without_a_sentence_show_their_keywords_in_the_report_and_the_outline(page, memory):
    for chat, text in (("trip", "Ferry tickets, ferry times"), ("nod", "ok")):
        memory.agent().record(chat, text, title=chat)
    page.goto("/runs?job=summaries")
    click(page, "Start")
    expect(page.get_by_role("status")).to_contain_text("Found 2 topics in 2 sessions. With no model")
    assert [chunk.summary for each in memory.sessions.list() for chunk in each.chunks] == ["", ""]
    expect(page.locator("main li a")).to_have_text(["1 message", re.compile("ferry", re.IGNORECASE)])
    assert_plain(page)
    click(page, "trip", "link")
    expect(page.locator("section:has(> h2:text-is('Topics')) a")).to_have_text(re.compile("ferry", re.IGNORECASE))


def test_a_run_is_the_only_one_and_can_be_stopped(model, site, memory):
    for chat in ("one", "two"):
        memory.agent().record(chat, "The cache stays in Redis.")
    asked, released = threading.Event(), threading.Event()
    model.answer = lambda _: (asked.set(), released.wait(60)) and {"insights": []}
    address = site.post("/runs/start", job="insights").headers["Location"].partition("?")[0]
    assert asked.wait(60)
    assert site.post("/runs/start", job="summaries").headers["Location"].startswith(address)
    site.post(f"{address}/stop")
    released.set()
    while site.get(f"{address}/progress").status == 200:
        pass
    assert "Stopped. What was done is kept." in site.get(address).text and len(model.asked) == 1


def test_the_curator_says_that_it_needs_a_model(site, quote):
    shown = site.get("/runs?job=curator").text
    assert "The curator needs a model" in shown and ">Start<" not in shown
