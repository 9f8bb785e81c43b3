from playwright.sync_api import expect
from support.exports import lines, whatsapp
from support.web_server import assert_stays_text, planted

from quoth.core.review import Entity, ProposedMention, ProposedPreference, ProposedRelationship, ProposedTask, Quote


def accept(memory, proposed, **entities):
    [queued] = memory.review().submit([proposed], by="test").queued
    return memory.review().accept(
        queued.ref, entities={each.name: entities.get(each.kind, each) for each in queued.entities}
    )


def click(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def says(page, words):
    expect(page.get_by_role("status")).to_contain_text(words)


def test_senders_are_linked_merged_and_unlinked(page, memory, tmp_path):
    memory.imports.run(whatsapp(tmp_path, lines(6, authors=["Ana", "Annie", "A. Ruiz"])), unlinked=True, space="family")
    page.goto("/people")
    expect(page.get_by_text("Nobody yet")).to_be_visible()
    page.goto("/people?space=family")
    for sender in ("Ana", "Annie"):
        click(page, sender, "link")
        page.get_by_label("A new person").press("Enter")
        expect(page.get_by_role("link", name="Crew")).to_be_visible()
        click(page, "People", "link")
    page.get_by_label("Find a name").fill("ruíz")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="Annie")).to_have_count(0)
    click(page, "A. Ruiz", "link")
    page.get_by_label("An existing person").select_option(label="Annie (WhatsApp)")
    click(page, "Link")
    page.get_by_label("The same as").select_option(label="Ana (WhatsApp)")
    click(page, "Merge")
    says(page, "Merged")
    click(page, "This is me")
    says(page, "owner")
    page.get_by_label("Name").fill("Ana Ruiz")
    click(page, "Rename")
    click(page, "Annie", "link")
    click(page, "Unlink")
    says(page, "Unlinked")
    [person] = memory.people.list(space="family")
    assert (person.name, person.owner, {each.name for each in person.handles}) == ("Ana Ruiz", True, {"Ana", "A. Ruiz"})
    assert memory.people.list() == []


def test_a_member_note_is_corrected_and_deleted(page, memory):
    bot = memory.agent()
    bot.record("group", "hello", author_id="wa:1", author_name="Ana")
    bot.members.write_note("wa:1", "Likes boats")
    page.goto("/people")
    click(page, "Ana", "link")
    expect(page.get_by_label("Member note")).to_have_value("Likes boats")
    page.get_by_label("Member note").fill("Likes trains\nand maps")
    click(page, "Save the note")
    says(page, "saved")
    assert bot.members.note("wa:1") == "Likes trains\nand maps"
    click(page, "Delete the note")
    says(page, "deleted")
    assert bot.members.note("wa:1") is None


def test_a_preference_is_traced_corrected_and_forgotten_by_keyboard(page, memory):
    agent = memory.agent()
    ref = agent.record("chat", "Please keep your answers short", title="Planning").ref
    agent.profile.add("length", "Short answers", category="communication", evidence=ref)
    page.goto("/profile")
    expect(page.get_by_role("listitem")).to_contain_text(f"{agent.profile.get('length').confidence:.0%}")
    page.get_by_text("Evidence and corrections").press("Enter")
    expect(page.get_by_text("Please keep your answers short")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(f"#{ref}")).to_be_visible()

    page.goto("/profile")
    page.get_by_text("Evidence and corrections").press("Enter")
    page.get_by_label("In your words").fill("x" * 501)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("500")
    expect(page.get_by_label("In your words")).to_have_value("x" * 501)
    page.get_by_label("In your words").fill("One line")
    page.keyboard.press("Enter")
    says(page, "Corrected")
    assert agent.profile.get("length").value == "One line"

    page.get_by_text("Evidence and corrections").press("Enter")
    page.get_by_role("button", name="Forget…").press("Enter")
    expect(page.locator("blockquote")).to_have_text("One line")
    assert agent.profile.get("length")
    page.get_by_role("button", name="Forget for good").press("Enter")
    says(page, "Forgotten")
    assert agent.profile.read().preferences == ()


def test_details_and_tasks(page, memory):
    agent = memory.agent()
    agent.profile.set_field("role", "Cook")
    quote = Quote(agent.record("chat", "I will book the ferry").ref, "I will book the ferry")
    accept(memory, ProposedTask(quote=quote, text="Book the ferry"))
    page.goto("/profile")
    page.get_by_label("Given name").fill("Ana")
    page.get_by_label("Role").fill("")
    click(page, "Save")
    says(page, "Saved")
    assert agent.profile.fields() == {"given_name": "Ana"}
    page.goto("/tasks")
    click(page, "Done")
    says(page, "closed")
    assert memory.tasks().list() == []
    page.get_by_text("1 closed task").click()
    click(page, "Reopen")
    says(page, "open again")
    assert len(memory.tasks().list()) == 1


def test_an_older_tab_saves_only_what_was_edited_in_it(page, memory):
    profile = memory.agent().profile
    profile.set_field("role", "Cook")
    profile.set_field("expertise", "Soups")
    page.goto("/profile")
    newer = page.context.new_page()
    newer.goto("/profile")
    for label, value in {"Time zone": "Europe/Lisbon", "Role": "Chef", "Expertise": ""}.items():
        newer.get_by_label(label).fill(value)
    click(newer, "Save")
    says(newer, "Saved")
    page.get_by_label("Given name").fill("Ana")
    click(page, "Save")
    says(page, "Saved")
    assert profile.fields() == {"given_name": "Ana", "timezone": "Europe/Lisbon", "role": "Chef"}

    profile.set_field("role", "Sailor")
    profile.set_field("given_name", "Annie")
    page.get_by_label("Role").fill("Baker")
    click(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Sailor")
    assert profile.fields()["role"] == "Sailor"
    click(page, "Save")
    says(page, "Saved")
    assert profile.fields() == {"given_name": "Annie", "timezone": "Europe/Lisbon", "role": "Baker"}


def test_an_older_tab_undoes_no_rewording_and_no_renaming(page, memory):
    profile = memory.agent().profile
    profile.add("length", "Short answers", category="communication")
    page.goto("/profile")
    profile.update("length", "One line")
    page.get_by_text("Evidence and corrections").click()
    page.get_by_label("Category").select_option("content")
    click(page, "Correct")
    says(page, "Corrected")
    assert (profile.get("length").value, profile.get("length").category) == ("One line", "content")

    ref = memory.people.add("Ana").ref
    page.goto(f"/people/{ref}")
    memory.people.rename(ref, "Ana Ruiz")
    page.get_by_label("Name", exact=True).fill("Annie")
    click(page, "Rename")
    expect(page.get_by_role("alert")).to_contain_text("Ana Ruiz")
    assert memory.people.get(ref).name == "Ana Ruiz"
    click(page, "Rename")
    says(page, "Renamed")
    assert memory.people.get(ref).name == "Annie"


def test_markup_in_every_field_stays_text(page, memory):
    bot = memory.agent(name=planted("agent"))
    who = {"author_id": planted("id"), "author_name": planted("author"), "title": planted("title")}
    quote = Quote(bot.record("group", planted("text"), **who).ref, planted("text"))
    bot.members.write_note(planted("id"), planted("note"))
    [handle] = memory.people.handles()
    page.goto("/people")
    assert_stays_text(page, "author", "id")

    person = memory.people.add(planted("person"))
    memory.people.add(planted("other"))
    memory.people.link(handle.ref, person.ref)
    ends = {"subject": Entity("Ana"), "object": Entity(planted("firm"), "organisation")}
    accept(memory, ProposedRelationship(quote=quote, relation=planted("relation"), **ends), person=person.ref)
    accept(memory, ProposedMention(quote=quote, entity=Entity("text")), person=person.ref)
    accept(memory, ProposedPreference(quote=quote, key="theirs", value=planted("liking"), category="content"))
    accept(memory, ProposedTask(quote=quote, text=planted("task"), due=planted("due")))
    bot.profile.add("mine", planted("preference"), category="content", evidence=quote.message_ref)
    bot.profile.set_field("role", planted("role"))
    for path, fields in {
        "/people": "person firm",
        f"/people/handles/{handle.ref}": "author id person note other",
        f"/people/{person.ref}": "person author id title text note firm relation liking other",
        "/profile": "preference text title agent role",
        "/tasks": "task due person text title",
    }.items():
        page.goto(path)
        assert_stays_text(page, *fields.split())
