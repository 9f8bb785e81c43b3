import pytest
from playwright.sync_api import expect
from support.site_content import write_notes

from quoth.core.notes import FileChange
from quoth.core.review import Entity, ProposedChange, ProposedRelationship, ProposedTask, Quote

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


def press(page, key):
    page.wait_for_selector("form.keyed")
    with page.expect_navigation():
        page.keyboard.press(key)


def summaries(memory, status):
    return [each.summary for each in memory.review().list(status)]


def test_the_keys_skip_accept_and_reject_one_at_a_time(page, memory, quote):
    memory.review().submit([ProposedTask(quote=quote, text=text) for text in ("Book", "Pack", "Pay")], by="rules")
    page.goto("/review")
    expect(page.locator(".quotation")).to_contain_text(WORDS)
    expect(page.get_by_role("button")).to_have_text(["Accept A", "Reject R"])
    for key, following in (("s", "Pack"), ("a", "Pay"), ("r", "Book")):
        press(page, key)
        expect(page.locator(".proposed")).to_have_text(following)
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
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_role("status")).to_contain_text("Accepted: Correct it")
    assert memory.vault().read("Ferry").body == "At ten.\n"


def test_a_change_that_went_stale_meanwhile_is_not_applied(page, memory, change):
    page.goto("/review")
    write_notes(memory, {"Ferry": "At noon.\n"})
    press(page, "a")
    expect(page.get_by_role("alert")).to_contain_text("is stale")
    expect(page.get_by_role("button", name="Accept")).to_have_count(0)
    assert memory.vault().read("Ferry").body == "At noon.\n"
