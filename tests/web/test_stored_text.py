"""Markup in any stored field stays text, on every page that shows it."""

import json
from urllib.parse import urlencode

from support.site_content import write_notes
from support.web_server import planted

from quoth.core.groups import Attachment, Quoted
from quoth.core.notes import FileChange
from quoth.core.review import (
    Entity,
    ProposedChange,
    ProposedDecision,
    ProposedPreference,
    ProposedRelationship,
    ProposedTask,
    Quote,
)

# What a file's name can hold on every system.
TITLE = "&lt;b&gt;title' onfocus='alert(1)"
MARKDOWN = "\n\n![x](https://a.test/x.png) [x](javascript:alert(1))\n\n<script>alert(1)</script>\n\n|a|\n|-:|\n|b|"
# The texts that run backwards on the screen without holding a direction mark themselves.
REVERSED = """() => {
  const walker = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT), wrong = [];
  while (walker.nextNode()) {
    const node = walker.currentNode, at = node.data.search(/[a-z]{2}/);
    if (at < 0 || node.data.includes("\u202e")) continue;
    const [first, second] = [at, at + 1].map((index) => {
      const range = new Range();
      range.setStart(node, index), range.setEnd(node, index + 1);
      return range.getBoundingClientRect();
    });
    if (first.top === second.top && first.left > second.left) wrong.push(node.data);
  }
  return wrong;
}"""


def markup(name):
    """A project's name cannot hold a slash."""
    return planted(name).replace("/", "") if name == "project" else planted(name)


def fill(memory, field):
    """Stores `field(name)` in every field. Gives each page with the fields that it must show."""
    bot = memory.agent(name="bot")
    who = {"author_name": field("author"), "author_id": field("sender"), "time": "2024-03-01T08:00:00Z"}
    said = bot.record(
        field("chat"),
        f"ferry {field('text')}",
        id=field("id"),
        title=field("title"),
        project=field("project"),
        attachments=[Attachment(field("file"), field("type"), 5)],
        meta={field("key"): field("value"), "forwarded_from": field("origin")},
        **who,
    ).ref
    bot.record(field("chat"), field("answer") + MARKDOWN, role="assistant", reply_to=field("id"))
    bot.record(field("chat"), field("tool"), role="assistant", kind="tool")
    reply = bot.record(field("chat"), "yes", quoted=Quoted(text=field("quote"), author_name=field("quoted")), **who)
    bot.record("old", "x", title=field("trashed"))
    memory.conversations.trash("old")
    memory.people.link(field("sender"), memory.people.add(field("person")).ref)
    properties = {"summary": field("summary"), "tags": ["<b>tag"], "cites": [said], field("relation"): "[[Other]]"}
    head = "".join(f"{json.dumps(key)}: {json.dumps(value)}\n" for key, value in properties.items())
    write_notes(memory, {TITLE: f"---\n{head}---\nferry {field('body')}{MARKDOWN}", "Other": f"[[{TITLE}]]"})
    quote, files = Quote(said, field("text")), [FileChange("New.md", None, field("diff").encode())]
    proposals = [
        ProposedTask(quote=quote, text=field("task"), due=field("due")),
        ProposedPreference(quote=Quote(reply.ref, "yes"), key="boat", value=field("preference"), category="workflow"),
        ProposedDecision(quote=quote, text=field("decision")),
        ProposedRelationship(quote=quote, subject=Entity(field("who")), relation="knows", object=Entity("Acme")),
        ProposedChange(operation=field("how"), what=field("what"), rationale=field("why"), confidence=1, files=files),
    ]
    submitted = memory.review().submit(proposals, by=field("producer"))
    assert not submitted.dropped
    vow = Quote(bot.record(field("chat"), field("vow"), **who).ref, field("vow"))
    [promise] = memory.review().submit([ProposedTask(quote=vow, text=field("promise"))], by="rules").queued
    memory.review().accept(promise.ref)
    memory.tasks().edit(memory.tasks().list()[0].ref, due=field("when"))
    memory.agent().profile.add("length", field("liking"), category="communication")
    write_notes(memory, {"Old": f"---\nsummary: {json.dumps(field('gist'))}\n---\n{field('old')}{MARKDOWN}"})
    memory.curator().propose("archive", ["Old"], rationale="It is over.", by="bot", cites=[said])
    memory.review().accept(memory.review().list()[-1].ref)
    # A name with direction marks makes no project.
    projects = {
        f"/projects?{urlencode({'name': each.name})}": "project title" for each in memory.conversations.projects()
    }
    shown = ("task due text person title producer", "preference", "decision", "who person", "how what why diff")
    return {f"/review?ref={each.ref}": fields for each, fields in zip(submitted.queued, shown, strict=True)} | {
        "/": "title project task",
        "/search?q=ferry": "author text title project",
        "/search?since=2024-01-01": "title text",
        "/conversations": "title project person text",
        f"/conversations?author={memory.people.list()[0].ref}": "person",
        f"/sessions/{memory.read(said).focus.session_ref}": "title project author text",
        f"/open/{said}": "title project author person text file type origin answer tool quote quoted",
        f"/messages/{said}": "text author sender id key value",
        "/trash": "trashed",
        "/notes": "summary",
        f"/notes/{memory.vault().read(TITLE).ref}": "summary body relation text author",
        "/review/list": "task what producer",
        "/review/list?status=accepted": "promise",
        "/tasks": "promise when vow title",
        "/archive": "gist old",
        "/profile": "liking",
        "/runs?job=insights": "title project",
        "/projects": "project",
        **projects,
        f"/people/{memory.people.list()[0].ref}": "person promise when title",
    }


def test_markup_stays_text_and_no_page_scrolls_sideways(page, memory):
    page.set_viewport_size({"width": 375, "height": 700})
    for path, fields in fill(memory, markup).items():
        assert page.goto(path).status == 200, path
        shown = page.get_by_role("main").text_content()
        assert [name for name in fields.split() if markup(name) not in shown] == [], path
        assert page.locator("main :is(img, script, [onerror], [onfocus], [href^=javascript])").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path
    page.goto(f"/notes/{memory.vault().read('Other').ref}")
    assert page.get_by_role("link", name=TITLE).count() == 4


def test_direction_marks_stay_in_their_field(page, memory):
    # The first mark would end a plain <bdi> early, and let the second one out.
    for path in fill(memory, lambda name: f"{name}\u2069\u202e!"):
        assert page.goto(path).status == 200, path
        assert page.evaluate(REVERSED) == [], path


def test_text_that_no_encoding_holds_and_the_ends_of_time_break_no_page(site, memory):
    bot = memory.agent()
    said = bot.record("chat", "ferry \ud800\0", author_name="A\ud800", title="T\udfff", project="P\ud800").ref
    for time in ("0001-01-03T00:00:00Z", "9999-12-29T00:00:00Z"):
        bot.record("chat", "ferry", time=time)
    conversation = memory.conversations.list()[0].ref
    for path in (
        "/",
        "/search?q=ferry",
        "/conversations?page=99",
        f"/conversations/{conversation}",
        f"/messages/{said}",
    ):
        assert site.get(path).status == 200, path
