"""The rule itself: which kind a conversation is, and that the narrowed record and its search hold nothing else."""

import random
from dataclasses import replace
from pathlib import Path

import pytest
from support.exports import native
from support.search import need_model

from quoth import Memory
from quoth.core.sharing import NOT_SHARED, parse_share
from quoth.core.turns import Chat
from quoth.derived.kinds import derived_tables
from quoth.search import candidates
from quoth.search.words import view
from quoth.sources import registry
from quoth.store import schema
from quoth.store.migrations.m12_safe_defaults import _SHARING

CASES = Path(__file__).parents[1] / "cases"
CODING = parse_share("none")
WORDS = [
    "ferry",
    "harbour",
    "ticket",
    "anchor",
    "sailing",
    "captain",
    "timetable",
    "island",
    "cabin",
    "deck",
    "rope",
    "lantern",
]


def test_a_query_that_knows_nothing_of_sharing_reads_nothing_hidden(planted, memory):
    narrowed, whole = memory._store.showing(CODING, derived_tables())._db, memory._store._db
    names = {table.name for table in schema.tables()}
    assert names.isdisjoint(column for table in schema.tables() for column in table.columns)

    def holding(db):
        return {name for name in names if "quokka" in str(db.rows(f"SELECT * FROM {name}")).lower()}

    assert holding(whole) >= {"messages", "people", "handles", "members", "chunks", "preferences", "proposals"}
    assert holding(narrowed) == set()


@pytest.mark.parametrize(
    ("case", "kind"),
    [
        *((case, "none") for case in ("codex-clean", "cursor-clean", "gemini-cli-clean", "plain-aider-history")),
        ("chatgpt-clean", "ai-chats"),
        ("slack-folder-clean", "chats"),
        ("minutes-markdown-clean", "meetings"),
    ],
)
def test_the_kind_is_that_of_the_source_and_survives_an_export(case, kind, quoth, memory, tmp_path):
    quoth("import", CASES / case / "input", "--unlinked")
    (tmp_path / "export.jsonl").write_text(quoth("export").out, "utf-8")
    quoth("import", tmp_path / "export.jsonl", "--space", "copy", "--unlinked")
    for space in ("default", "copy"):
        assert memory.showing(parse_share(kind)).conversations.list(space=space)
        assert bool(memory.showing(CODING).conversations.list(space=space)) == (kind == "none")


def test_a_plug_in_is_hidden_until_it_declares_a_kind(monkeypatch):
    plain = registry.built_in("native")
    plugins = replace(plain, name="radio"), replace(plain, name="editor", shared_as="coding")
    monkeypatch.setattr(registry, "_plugins", lambda: plugins)
    kinds = [registry.shared_kind(name, Chat(folder="/code")) for name in ("radio", "editor", "unknown")]
    assert kinds == ["other", "coding", "other"]


def test_the_upgrade_gives_each_conversation_the_kind_that_a_new_one_gets(planted, memory, quoth, tmp_path):
    records = [{"source": each.name, "text": "Hello"} for each in registry.each_source()]
    records += [{"source": "plain", "conversation": "aider", "folder": "/code", "text": "Hello"}]
    quoth("import", native(tmp_path / "all.jsonl", *records))
    memory.agent(name="mcp").record("mine", "Hello")
    memory.agent(name="mcp:bot").record("a token's", "Hello")
    db, listing = memory._store._db, "SELECT id, shared_as FROM conversations ORDER BY id"
    kinds = db.rows(listing)
    with db.transaction():
        db.run("UPDATE conversations SET shared_as = ''")
        db.run(_SHARING[1])
    assert db.rows(listing) == kinds


@pytest.mark.sqlite_only
@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.parametrize("is_small", [False, True])
def test_a_search_is_that_of_a_home_without_the_hidden_conversations(is_indexed, is_small, tmp_path, monkeypatch):
    if not is_small:
        monkeypatch.setattr(view, "SMALL_MESSAGES", 0)
    chance = random.Random(7)
    queries = [" ".join(chance.sample(WORDS, 2)) for _ in range(10)]
    queries += ["quokka", "quokk", "lanterm", "where did the quokka hide its zebra?", "Ferry on rope", "in March 2024"]

    def results(home, with_hidden):
        with Memory(home) as memory:
            for name, words, author in [("mcp", WORDS, None), ("bot", ["quokka", "lanterm", *WORDS[:3]], "Ferry")]:
                texts = random.Random(1)
                for number in range(40 if name == "mcp" or with_hidden else 0):
                    text, time = " ".join(texts.choices(words, k=5)), f"2024-03-05T10:{number:02}Z"
                    memory.agent(name=name).record(f"{name}{number // 20}", text, author_name=author, time=time)
            if is_indexed:
                memory.indexes.update()
            found = [memory.showing(CODING).search(query) for query in queries]
            return [([(hit.text, hit.score) for hit in hits], {*hits.notices} - {NOT_SHARED}) for hits in found]

    alone = results(tmp_path / "alone", with_hidden=False)
    assert sum(bool(hits) for hits, _ in alone) > 10
    assert results(tmp_path / "mixed", with_hidden=True) == alone


@pytest.mark.sqlite_only
@pytest.mark.parametrize("most_listed", [0, candidates.MOST_LISTED])
def test_closer_hidden_messages_do_not_crowd_out_a_match_by_meaning(most_listed, tmp_path, monkeypatch):
    monkeypatch.setattr(candidates, "MOST_LISTED", most_listed)
    monkeypatch.setenv("QUOTH_EMBEDDER", need_model())
    monkeypatch.setattr(view, "SMALL_MESSAGES", 0)
    records = [{"text": f"My food allergy, part {number}"} for number in range(250)]
    records += [{"source": "codex", "text": "Peanuts give me an allergic reaction"}]
    with Memory(tmp_path / "home") as memory:
        memory.imports.run(native(tmp_path / "all.jsonl", *records))
        found = memory.showing(CODING).search("food allergy")
    assert [hit.text for hit in found] == [records[-1]["text"]]
