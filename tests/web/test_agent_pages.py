"""What agents are told and may see, and what is known of a person."""

import re
import subprocess

from playwright.sync_api import expect
from support.accessibility import assert_accessible
from support.hosts import Live, context_in
from support.site_content import SAMPLE, stored
from support.web_server import assert_stays_text, planted

from quoth.core.review import ProposedTask, Quote
from quoth.hooks.hosts.catalogue import host_named


def test_a_project_shows_the_briefing_that_a_hook_gives(page, memory, quoth, tmp_path):
    earlier = Live("claude-code", tmp_path)
    earlier.say(f"Please fix the tide table parser, which fails on {planted('prompt')}", "I fixed the parser.")
    memory.capture().take(earlier.state())
    memory.agent().profile.add("length", "Short answers", category="communication")
    page.goto("/")
    page.get_by_role("button", name="Catch up").click()
    expect(page.get_by_role("status")).to_have_text("The indexes are up to date.")
    expect(page.get_by_role("button", name="Catch up")).to_have_count(0)
    page.goto("/profile")
    page.get_by_text("Evidence and corrections").click()
    page.get_by_label("Holds").select_option(label="Only in tides")
    page.get_by_role("button", name="Correct", exact=True).click()
    expect(page.get_by_role("listitem")).to_contain_text("only in tides")
    page.goto("/projects")
    expect(page.locator("main")).to_contain_text("Claude Code")
    page.get_by_role("link", name="tides").click()
    expect(page).to_have_title("tides · Projects · Quoth")
    shown = page.locator("#briefing pre").text_content()
    assert_stays_text(page)
    assert_accessible(page)
    assert memory.capture().live_conversations.all() == []

    start = Live("claude-code", tmp_path, session="next").event("start")
    given = context_in(subprocess.check_output(quoth.command("hook"), input=start, text=True))
    # Only a running conversation has an id, and only a hook knows how its shell reaches Quoth.
    own = [line for line in given.replace(' conversation="next"', "").splitlines() if "COMMAND" not in line]
    assert shown.splitlines() == own and "Short answers" in shown and "tide table parser" in shown
    page.get_by_role("link", name="tide table parser").click()
    expect(page.get_by_role("heading", name="Outline")).to_be_visible()


def test_each_host_shows_its_state_and_what_it_sees(page, memory, quoth):
    memory.imports.run(SAMPLE, unlinked=True)
    quoth("connect", "claude-code", "--yes", "--share", "chats")
    quoth("connect", "claude-desktop", "--yes", "--space", "work")
    memory.tokens.create("Family bot")
    page.goto("/agents")
    claude, desktop = (page.locator("#hosts li", has_text=name) for name in ("Claude Code", "Claude Desktop"))
    expect(claude).to_contain_text(re.compile(r"connected\s+Last stored turn: .* UTC\s*$"))
    expect(desktop).to_contain_text("Uses the space work")
    expect(page.get_by_role("columnheader")).to_have_text(["Conversations", "Stored", "Claude Code", "By default"])
    for kind, cells in {"Coding": "1 shared shared", "Chats": "1 shared hidden", "Mail": "0 hidden hidden"}.items():
        expect(page.get_by_role("row", name=re.compile(f"^{kind}")).get_by_role("cell")).to_have_text(cells.split())
    expect(page.locator("#tokens")).to_contain_text("Family bot")
    host_named("claude-desktop").servers_file.write_text("{}")
    page.get_by_role("button", name="Check the connections").click()
    expect(claude).to_contain_text("Its server and hooks answered")
    expect(desktop).to_contain_text(re.compile("needs repair.*lacks the server", re.DOTALL))
    assert "`" not in page.locator("main").inner_text()
    assert_accessible(page)


def test_a_person_has_their_promises_words_and_namesakes(page, memory):
    said = ["I started a new job at the harbour office in Lisbon last week.", "I will send the tickets on Friday."]
    stored(memory, [{"author": "Ana", "time": "2024-03-01T10:00:00Z", "text": text} for text in said])
    ana = memory.people.link("Ana", memory.people.add("Ana").ref).person_ref
    memory.agent().record("group", "Hello from another Ana", role="human", author_id="wa:1", author_name="Ana")
    task = ProposedTask(quote=Quote(memory.search("tickets")[0].ref, said[1]), text="Send the tickets")
    memory.review().accept(memory.review().submit([task], by="test").queued[0].ref)
    page.goto(f"/people/{ana}")
    for heading, words in {
        "They promised": "Send the tickets",
        "In their words": said[0],
        "Where they wrote": "2 messages",
        "Senders": "wa:1",
    }.items():
        expect(page.locator("section", has=page.get_by_role("heading", name=heading))).to_contain_text(words)
    assert_accessible(page)
    page.get_by_role("link", name="Search their words").click()
    expect(page.locator("#results")).to_contain_text("2 messages")
