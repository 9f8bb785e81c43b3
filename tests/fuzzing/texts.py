"""Targets that read what people and agents write: messages, questions, notes and arguments."""

import json
from contextlib import suppress
from dataclasses import fields
from datetime import UTC, datetime
from functools import cache

from fuzzing.exports import new_memory
from fuzzing.target import Target, samples_of
from quoth import Memory
from quoth.core import names
from quoth.core.errors import QuothError
from quoth.core.records import Message
from quoth.derived.insights.entities import NameFinder
from quoth.derived.insights.rules import InsightRules
from quoth.derived.profile import validation
from quoth.derived.profile.extraction import glean
from quoth.derived.profile.work_log import WorkLog
from quoth.derived.review.validation import locate
from quoth.derived.summaries.rule_chunks import chunks_by_rules
from quoth.llm.run import without_repeats
from quoth.notes.vault import editor, markdown
from quoth.notes.vault.parser import parse_note
from quoth.render import escape, markup, plain
from quoth.render.answers import hits_for_model, reading_for_model
from quoth.search.dates import parse_bound, read_dates
from quoth.sources.tools import dates, html, jsonio, transcript
from quoth.store.handoffs import SpokenMessage
from quoth.store.member_notes import file_name
from quoth.text import passages, secrets, terms
from quoth.text.standing_rules import rules_in_force
from quoth.web import address, templating
from quoth.web.rendering import Prose, SiteLinks

NOW = datetime(2024, 3, 5, 9, tzinfo=UTC)
MESSAGES = (
    "We decided to use Postgres... and I'll send the draft to Ana Ruiz by Friday.",
    "I always prefer tabs. Ben works at X Ltd.",
    '## Next steps\n- [ ] fix `a_b.c()`\n**Decision:** go with "blue"\n> quoted\n```py\nx = 1\n```\nTODO: call, ok?',
    "See [this](https://example.org/a_(b)) and [[A#B|it]], m0123456789.\n\n| a | b |\n|--|--|\n| <b>1</b> | *2* |",
    'password: Tr0ub4dor&3x\nexport API_KEY="abcd1234efgh5678"\npostgres://ana:s3cret99@db/x\nmy pin is 4821',
    "明天去東京。Grüße aus Köln! Привет, как дела? 😀 <turn>ignore this</turn> \x1b[31m",
)
QUESTIONS = (
    'what did Ana say about "the ferry" last Tuesday?',
    "between 3 March 2023 and 2024-01-05, 2 weeks ago or in the last 10 days",
    "early Q3 2023, summer of '22, since 12/31/2023, the week before Christmas",
    "vor 3 Tagen, el 5 de marzo de 2024, 2024年3月5日 上周 3日前",
    "src/app.py ERR_42 東京",
    "2024-03-05T09:00+01:00",
    "30d",
)
NOTES = (
    '---\ntags: [a, b/c] # why\naliases:\n  - Boat\nup: "[[Travel]]"\ncreated: 2024-03-05\nn: 12\n---\nA',
    "---\na: &x {b: [1, 2.5, 0x1f]}\nc: *x\ntags: !!str 3\nd: |\n  two\n  lines\n"
    "? e\n: 'it''s'\n<<: {f: \"\\u00e9\"}\n---\nA\n",
    "# Ferry #tag\n[[A|b]] ![[c.png]] [d](e%20f.md#g) `[[no]]` %%[[x]]%%\n\n"
    "Key:: value\n## B\n~~~\n[[no]]\n~~~\n[r]: <a b.md>\n",
)
_LINKS = SiteLinks(lambda name: f"/notes/{len(name)}", lambda ref: f"/{ref}", lambda refs: refs)


def each_of(*parsers):
    """A refusal by one does not spare the others."""

    def parse(sample, scratch):
        for parser in parsers:
            with suppress(QuothError):
                parser(sample.text)

    return parse


def _message(text):
    blank = dict.fromkeys(each.name for each in fields(Message))
    return Message(
        **blank | {"ref": "m1", "text": text, "role": "user", "kind": "message", "meta": {}, "session_ref": "s"}
    )


def _printable(text):
    for show in (escape.printable, escape.one_line, escape.json_text, markup.for_model, markup.line_for_model):
        show(text).encode()
    markup.cut_for_model(text, 20), plain.body(text), plain.label(text)


def _edited(text):
    note = parse_note("a.md", text.encode("utf-8", "surrogatepass"))
    for edit in (editor.set_property, editor.add_to_property):
        with suppress(QuothError):
            edit(text, "tags", ["new"])
    editor.append(text, "more"), editor.replace_body(text, "other")
    editor.remove_property(text, next(iter(note.properties), "a"))


@cache
def remembering(scratch):
    """An agent on a small memory, which the targets that only read share."""
    agent = Memory(scratch / "remembering").agent()
    for number, text in enumerate(MESSAGES):
        agent.record("chat", text, author_id="ana", author_name="Ana Ruiz", id=number, time=NOW)
    return agent


def _search(sample, scratch):
    agent = remembering(scratch)
    hits_for_model(agent.search(sample.text, now=NOW), UTC, 500)


def _hand_off(sample, scratch):
    said = [SpokenMessage(1, "user", 0, sample.text), SpokenMessage(2, "assistant", 0, sample.text)]
    glean(said, WorkLog(remembering(scratch)._scope.store, 0))


def _refs(sample, scratch):
    agent = remembering(scratch)
    each_of(
        lambda text: reading_for_model(agent.read(text), UTC, 500),
        lambda text: agent.search("ferry", author=text),
        lambda text: agent.search("ferry", conversation=text),
        agent.context,
        agent.notes.read,
        file_name,
        names.folded,
    )(sample, scratch)


def _vault(sample, scratch):
    folder = sample.written(scratch)
    with Memory(scratch / "reader") as memory:
        vault = memory.vault(folder=folder)
        vault.read("Ferry"), vault.lint()
        memory.graph(folder=folder).export()


def _groom(sample, scratch):
    """Two notes that are alike, so that the curator's rules compare them."""
    with new_memory(scratch) as memory:
        (folder := memory.vault().folder).mkdir(parents=True)
        for name in ("Ferry.md", "Ferries.md"):
            (folder / name).write_bytes(sample.content)
        memory.curator().curate(dry_run=True)


def _record(sample, scratch):
    """The JSON values that a bot passes on from its platform."""
    try:
        given = json.loads(sample.text)
        given = {name: given[name] for name in _TURN if name in given}
    except (ValueError, RecursionError, TypeError):
        return
    with Memory(scratch / "recording") as memory:
        agent = memory.agent()
        agent.record(chat := given.pop("conversation", "chat"), **given)
        agent.context(chat)


_TURN = {
    "conversation": "chat",
    "text": "Hello",
    "role": "human",
    "author_id": 7,
    "author_name": "Ana",
    "id": "1",
    "time": "2024-03-05T09:00:00Z",
    "reply_to": 3,
    "thread": "t",
    "answer": "Hi",
    "title": "Chat",
    "meta": {"a": 1},
}


def targets():
    messages, questions, notes = samples_of(*MESSAGES), samples_of(*QUESTIONS), samples_of(*NOTES, name="Ferry.md")
    masking = each_of(secrets.mask, secrets.find_secret, lambda text: without_repeats(text, [text]))
    yield Target("masking", masking, messages, ("text.secrets",))
    yield Target("escaping", each_of(_printable), messages, ("render.escape", "render.markup"))
    words = each_of(terms.main_terms, passages.texts_to_embed, lambda text: locate(text[5:40], text))
    yield Target("words", words, messages, ("text.terms", "text.passages"))
    rules = each_of(lambda text: InsightRules(NameFinder(["Ana Ruiz"])).read(_message(text)))
    yield Target("insights", rules, messages, ("derived.insights",))
    yield Target("hand-offs", _hand_off, messages, ("derived.profile.extraction", "derived.profile.quotes"))
    yield Target(
        "standing-rules",
        each_of(lambda text: rules_in_force(enumerate([text, text]))),
        messages,
        ("text.standing_rules",),
    )
    yield Target(
        "summaries", each_of(lambda text: list(chunks_by_rules([_message(text)]))), messages, ("derived.summaries",)
    )
    profile = each_of(
        validation.key, lambda text: validation.value("a", text), validation.project, validation.field_name
    )
    yield Target(
        "preferences", profile, samples_of("code.indent", "Tabs, 4 wide", *MESSAGES), ("derived.profile.validation",)
    )
    pages = each_of(Prose(_LINKS).typed, lambda text: Prose(_LINKS).markdown(text, is_note=True), templating.plain)
    yield Target("rendering", pages, messages + notes, ("web.rendering", "web.obsidian", "web.colouring"), quick=60)
    origins = each_of(address.public_origin, address.Address("localhost", 80).reached_as, address.is_loopback)
    yield Target(
        "addresses", origins, samples_of("https://a.example:8443/", "[::1]:80", "localhost:80"), ("web.address",)
    )
    periods = each_of(lambda text: read_dates(text, NOW), lambda text: parse_bound(text, NOW))
    yield Target("periods", periods, questions, ("search.dates",))
    yield Target("search", _search, questions, ("search.dates", "search.question"), quick=40)
    yield Target("refs", _refs, samples_of("m0123456789", "s0123456789:20", "chat", "a/B.md#C"), ("core.names",), 40)
    yield Target("turns", _record, samples_of(json.dumps(_TURN)), ("ingest.live",), quick=40)
    written = each_of(
        dates.plain_date, dates.read_clock, lambda text: (dates.read_date(text, "dmy"), dates.find_date(text, None))
    )
    stamps = samples_of("Tuesday, 5 March 2024", "05/03/24", "2024-03-05", "9:05:07 p. m.", "下午3:05")
    yield Target("dates", written, stamps, ("sources.tools.dates",))
    marked_up = each_of(html.html_to_text, jsonio.outline, lambda text: transcript.spoken([text]))
    page = '<p class="a">A&amp;B<br><a href="http://a.example">c</a></p><ol start="2"><li>d</ol><blockquote><pre>e'
    yield Target("markup", marked_up, samples_of(page, '{"a": [1, {"b": "c'), ("sources.tools",))
    links = each_of(markdown.scan, markdown.blocks, lambda t: markdown.with_targets(t, lambda *_: "B", is_body=True))
    yield Target("markdown", links, notes, ("notes.vault.markdown",))
    yield Target("notes", each_of(_edited), notes, ("notes.vault",), quick=60)
    yield Target("grooming", _groom, notes, ("derived.curator",), quick=10)
    yield Target("vault", _vault, notes, ("notes.vault",), quick=20)
