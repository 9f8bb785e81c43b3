"""What the pages' forms and addresses do, without a browser."""

import re

import pytest
from support.exports import lines, whatsapp

from quoth.core.errors import InvalidInput
from quoth.core.review import ProposedPreference, ProposedTask, Quote


@pytest.fixture
def bot(memory):
    bot = memory.agent()
    bot.record("group", "I prefer tea", author_id="wa:1", author_name="Ana")
    return bot


@pytest.fixture
def ana(memory, bot):
    return f"/people/handles/{memory.people.handles()[0].ref}"


def accept(memory, kind, **fields):
    quote = Quote(memory.search("tea")[0].ref, "I prefer tea")
    [queued] = memory.review().submit([kind(quote=quote, **fields)], by="test").queued
    memory.review().accept(queued.ref)


def version(answer):
    return re.search(r'name="version" value="(\w+)"', answer.text)[1]


def test_linking_does_not_lift_a_block(site, memory, tmp_path):
    memory.imports.run(whatsapp(tmp_path, lines(4)), block="Ana", unlinked=True)
    [blocked] = (each for each in memory.people.handles() if each.blocked)
    here = f"/people/handles/{blocked.ref}"
    assert "Add and link" not in site.get(here).text
    assert site.post(f"{here}/link", name="Ana").status == 400
    assert memory.people.list() == []
    with pytest.raises(InvalidInput, match=f"quoth people unlink {blocked.ref}"):
        memory.people.link("Ana", memory.people.add("Ana").ref)
    assert blocked in memory.people.handles()
    site.post(f"{here}/unlink")
    assert memory.people.link("Ana", "Ana").person == "Ana"


@pytest.mark.parametrize(("button", "left"), [({}, "likes green tea"), ({"delete": "yes"}, None)])
def test_a_note_that_changed_meanwhile_is_shown_and_not_overwritten(site, bot, ana, button, left):
    bot.members.write_note("wa:1", "likes tea")
    opened = site.get(ana)
    bot.members.write_note("wa:1", "allergic to nuts", append=True)
    refused = site.post(f"{ana}/note", text="likes green tea", version=version(opened), **button)
    assert refused.status == 400
    assert "allergic to nuts</blockquote>" in refused.text and "likes green tea</textarea>" in refused.text
    assert bot.members.note("wa:1") == "likes tea\nallergic to nuts"
    site.post(f"{ana}/note", text="likes green tea", version=version(refused), **button)
    assert bot.members.note("wa:1") == left


def test_a_note_that_is_too_long_stays_in_its_field(site, ana):
    refused = site.post(f"{ana}/note", text="x" * 100_001, version=version(site.get(ana)))
    assert "100,000 characters" in refused.text and f"{'x' * 100_001}</textarea>" in refused.text


def test_an_unlinked_senders_preference_is_on_their_page_alone(site, memory, bot, ana):
    accept(memory, ProposedPreference, key="drink", value="Tea over coffee", category="content")
    bot.record("group", "hello", author_id="wa:2")
    pages = {each.author_id: site.get(f"/people/handles/{each.ref}").text for each in memory.people.handles()}
    assert {id: "Tea over coffee" in page for id, page in pages.items()} == {"wa:1": True, "wa:2": False}


def test_a_value_of_several_lines_keeps_them(site, bot):
    bot.profile.add("style", "First\nsecond", category="content")
    bot.profile.set_field("role", "Cook\nsailor")
    fields = re.findall(r'<textarea name="(\w+)"[^>]*>([^<]*)', site.get("/profile").text)
    assert fields == [("value", "First\nsecond"), ("role", "Cook\nsailor")]
    site.post("/profile/correct", key="style", value="First\r\nsecond", category="communication")
    corrected = bot.profile.get("style")
    assert (corrected.value, corrected.category) == ("First\nsecond", "communication")


def test_refused_details_are_not_half_saved(site, bot):
    bot.profile.set_field("given_name", "Ana")
    for name in ("Sam", ""):
        assert site.post("/profile/details", given_name=name, timezone="Mars/X", role="cook").status == 400
        assert bot.profile.fields() == {"given_name": "Ana"}


@pytest.mark.parametrize("filters", ["author=Ana&role=human", "kind=attachment"])
def test_role_and_kind_ask_for_words(site, bot, filters):
    assert "Type some words to search for" in site.get(f"/search?{filters}").text


def test_a_wikilink_to_no_note_says_so(site):
    assert "“Nope”, which nobody has written" in site.get("/notes/named?name=Nope").text


def test_a_task_a_person_and_a_handle_open(site, memory, ana):
    accept(memory, ProposedTask, text="Buy tea")
    task, person = memory.tasks().list()[0].ref, memory.people.add("Ana").ref
    for ref, address in {
        task: f"/tasks?space=default#{task}",
        person: f"/people/{person}?space=default",
        ana.rpartition("/")[2]: f"{ana}?space=default",
    }.items():
        assert site.get(f"/open/{ref}").headers["Location"] == address
    missing = site.get("/open/f0000000000")
    assert (missing.status, "f0000000000" in missing.text.partition("<main")[2].partition("</main")[0]) == (404, False)
