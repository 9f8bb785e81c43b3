"""A new kind of derived data is one migration, one declaration and one line. This adds "mottos" in that way."""

import json
from dataclasses import dataclass, replace

import pytest
from support.erasure import SECRET, SENTENCE, copies, forget, ref_of
from support.exports import claude_code

from quoth import Memory, NotFound, Reading
from quoth.core.sharing import parse_share
from quoth.derived import kinds, lookup
from quoth.derived.declaration import DerivedKind, ExportFile, RefReader
from quoth.render.markup import element, escaped
from quoth.render.plain import label
from quoth.store import migrations, schema
from quoth.store.derived import DerivedTable, FromMessage
from quoth.store.migrations.columns import ID, SPACE

# The migration.
MIGRATION = (
    f"""CREATE TABLE mottos (
        {ID}, {SPACE}, ref TEXT NOT NULL UNIQUE, text TEXT NOT NULL,
        message_id BIGINT NOT NULL REFERENCES messages ON DELETE CASCADE)""",
)

# The module.
MOTTOS = DerivedTable("mottos", FromMessage(), words="text", wordless="ref", noun="mottos", letter="t")


@dataclass(frozen=True, kw_only=True)
class MottoReading(Reading):
    motto: dict


def mottos(scope, **equal):
    return scope.store.derived.find(MOTTOS, scope.space_id, "ref text", **equal)


def load(scope, ref):
    for motto in mottos(scope, ref=ref):
        return MottoReading(title="Motto", messages=(), motto=motto)
    raise NotFound(f"No motto has the ref {ref}.")


KIND = DerivedKind(
    MOTTOS,
    export=ExportFile("mottos", mottos),
    reader=RefReader(
        "motto",
        load,
        show=lambda motto, zone: f"Motto: {label(motto['text'])}",
        show_to_model=lambda motto, zone, budget: element("motto", escaped(motto["text"][:budget])),
    ),
)


@pytest.fixture(autouse=True)
def declared(monkeypatch):
    monkeypatch.setattr(migrations, "MIGRATIONS", (*migrations.MIGRATIONS, MIGRATION))
    # The line.
    monkeypatch.setattr(kinds, "KINDS", (*kinds.KINDS, KIND))
    schema.tables.cache_clear()
    yield
    schema.tables.cache_clear()


def add(memory, message_ref, text):
    scope, message = memory._scope(None), memory.read(message_ref).focus
    with scope.store.transaction(scope.space):
        id = scope.store.derived.add(MOTTOS, scope.space_id, [message], text=text)
    return mottos(scope, id=id)[0]["ref"]


@pytest.fixture
def shared(memory, tmp_path):
    """A motto from a coding session, which a coding agent may see."""
    memory.imports.run(claude_code(tmp_path / "s1.jsonl", "s1", [("u1", "Book the ferry"), ("u2", "Booked")]))
    return add(memory, ref_of(memory, "Book the ferry"), "Sail <early>")


@pytest.fixture
def private(memory):
    """A motto from a group chat, which a coding agent may not see."""
    memory.agent().record("family", SENTENCE, author_id="ana")
    return add(memory, ref_of(memory, SECRET), "Keep the door shut")


def test_it_is_read_by_ref(memory, quoth, shared):
    assert memory.read(shared).motto == {"ref": shared, "text": "Sail <early>"}
    assert "Motto: Sail <early>" in quoth("read", shared).out
    assert quoth("read", shared, "--json").json["motto"]["text"] == "Sail <early>"
    with pytest.raises(NotFound):
        memory.read(shared, space="other")


def test_an_agent_sees_it_only_with_its_message(memory, shared, private):
    agent = memory.showing(parse_share("none")).agent()
    shown = lookup.show_to_model(agent.read(shared), agent.zone, 100, 0)
    assert shown.startswith("<motto>") and "Sail &lt;early" in shown
    with pytest.raises(NotFound):
        agent.read(private)
    assert memory.showing(parse_share("bots")).agent().read(private).motto["text"] == "Keep the door shut"


def test_it_is_hidden_while_its_message_is_in_the_trash(memory, shared, private):
    memory.conversations.trash("family")
    assert memory.read(shared)
    with pytest.raises(NotFound):
        memory.read(private)


def test_it_is_forgotten_with_its_message(memory, shared, private):
    assert forget(memory, messages=[ref_of(memory, SECRET)]).counts["mottos"] == 1
    assert copies(memory, "Keep the door shut") == []
    assert [motto["ref"] for motto in mottos(memory._scope(None))] == [shared]


def test_it_is_forgotten_for_its_own_words(memory, shared):
    add(memory, ref_of(memory, "Booked"), SENTENCE)
    assert forget(memory, matching=SECRET).counts == {"mottos": 1}
    assert copies(memory) == []
    assert memory.read(shared) and ref_of(memory, "Booked")


def test_it_is_forgotten_with_its_space(memory, shared, private):
    assert forget(memory, "default", everything=True).counts["mottos"] == 2
    assert mottos(memory._scope(None)) == []


def test_it_is_checked(memory, shared):
    assert memory.check().differences == ()
    elsewhere = memory.agent("other").record("chat", "hello").refs[0]
    with memory._store.transaction():
        sql = "UPDATE mottos SET ref = 'broken', message_id = (SELECT id FROM messages WHERE ref = ?)"
        memory._store._db.run(sql, [elsewhere])
    found = {each.kind: each.detail for each in memory.check().differences}
    assert found.keys() == {"ref", "foreign_key"} and all("mottos" in detail for detail in found.values())


def test_it_is_exported(memory, shared, private, tmp_path):
    memory.copies.export(tmp_path / "out")
    lines = (tmp_path / "out" / "spaces" / "default" / "mottos.jsonl").read_text().splitlines()
    assert [json.loads(line)["ref"] for line in lines] == [shared, private]


def test_it_survives_a_backup(memory, shared, tmp_path, monkeypatch):
    memory.copies.backup(tmp_path / "backup.zip")
    monkeypatch.delenv("QUOTH_DATABASE_URL", raising=False)
    with Memory(tmp_path / "restored") as restored:
        restored.copies.restore(tmp_path / "backup.zip")
        assert restored.read(shared).motto["text"] == "Sail <early>"


def test_a_row_made_from_several_messages_goes_with_any_of_them(memory, shared):
    (chunks,) = (table for table in kinds.derived_tables() if table.name == "chunks")
    scope, messages = memory._scope(None), memory.read("s1").messages
    rows = scope.store.derived
    with scope.store.transaction(scope.space):
        assert rows.add(chunks, scope.space_id, [replace(messages[0], text="since edited")], summary="Old") is None
        rows.add(chunks, scope.space_id, messages, summary="A booking", keywords="")
    assert rows.find(chunks, scope.space_id, "summary") == [{"summary": "A booking"}]
    assert forget(memory, messages=[messages[-1].ref]).counts["summaries"] == 1
    assert rows.find(chunks, scope.space_id, "summary") == []


def test_every_table_that_points_at_a_message_or_a_derived_row_is_declared():
    declared = {table.name for table in kinds.derived_tables()}
    pointing = {table.name for table in schema.tables() if {"messages", *declared} & set(table.references.values())}
    assert pointing - declared == {"revisions"}
