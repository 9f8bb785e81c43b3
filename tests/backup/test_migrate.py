import sqlite3
from contextlib import closing

import pytest
from support.cli import Cli
from support.exports import native, numbered
from support.full_memory import files, is_unfinished, killed_at, rows, seen
from support.postgres import PASSWORD

from quoth import Busy, Memory
from quoth.store import mirror, schema
from quoth.store.sqlite.database import blank


class Stopped(Exception):
    pass


@pytest.fixture
def move(filled, home, database_url, new_database, tmp_path, use, capsys):
    """From the test's store to the other kind."""

    class Move:
        def __init__(self, name="moved"):
            use(database_url)
            self.to = str(tmp_path / name) if database_url else new_database()

        def arrive(self):
            use(None if database_url else self.to)
            return Cli(tmp_path / self.to if database_url else home, capsys)

        def stop_when_copied(self):
            def stop(step):
                if step.phase == "verifying":
                    raise Stopped

            with Memory(home) as memory, pytest.raises(Stopped):
                memory.copies.migrate(self.to, progress=stop)

    return Move


def test_every_table_can_be_copied():
    names = [table.name for table in schema.tables()]
    with closing(blank()) as db:
        for place, table in enumerate(schema.tables()):
            required = {
                name for (name,) in db.execute('SELECT name FROM pragma_table_info(?) WHERE "notnull"', [table.name])
            }
            assert table.key
            assert not required & {column for column, other in table.references.items() if other in names[place:]}


@pytest.mark.sqlite_only
def test_there_and_back(filled, quoth, home, new_database, tmp_path, use, capsys, monkeypatch):
    monkeypatch.setattr(mirror, "_PAGE_ROWS", 3)
    monkeypatch.setattr(mirror, "_PAGE_CHARACTERS", 200)
    url, before, hits = new_database(), seen(home), quoth.json("search", "ferry")["hits"]
    source = files(home / "spaces"), (home / "memory.db").read_bytes()
    said = quoth("migrate", "--to", url)
    assert "26 records of 2 spaces" in said.out and "set QUOTH_DATABASE_URL" in said.out
    assert PASSWORD not in said.out + said.err
    assert (files(home / "spaces"), (home / "memory.db").read_bytes()) == source
    use(url)
    assert seen(home) == before and quoth.json("search", "ferry")["hits"] == hits

    back = Cli(tmp_path / "back", capsys)
    assert "unset QUOTH_DATABASE_URL" in quoth("migrate", "--to", back.home).out
    assert seen(home) == before
    use(None)
    assert seen(back.home) == before and back.json("search", "ferry")["hits"] == hits
    back("check")


def test_no_id_is_given_out_twice(move, quoth, memory, home, database_url):
    memory.people.merge(memory.people.add("Twin").ref, "Ana Ruiz")
    last = max(row[0] for row in rows(home, database_url)["people"]) + 1
    moving = move()
    quoth("migrate", "--to", moving.to)
    arrived = moving.arrive()
    with Memory(arrived.home) as moved:
        moved.people.add("New")
        moved.agent().record("chat", "carrying on", role="user")
        assert max(row[0] for row in rows(arrived.home, moved.settings.database_url)["people"]) > last


def test_a_killed_move_is_not_usable_and_carries_on(move, quoth, home, use, database_url):
    before, refused = seen(home), 0
    for step in range(6, 100, 14):
        moving = move(f"moved-{step}")
        was_killed = killed_at(step, "migrate", "--to", moving.to, "--home", home)
        arrived = moving.arrive()
        refused += is_unfinished(arrived.home)
        assert is_unfinished(arrived.home) or not arrived.records() or seen(arrived.home) == before
        use(database_url)
        quoth("migrate", "--to", moving.to)
        assert seen(moving.arrive().home) == before
        if not was_killed:
            break
    assert refused >= 2


def edit_and_add(memory, folder):
    edited = {"text": "reworded", "edited": "2030-01-01T00:00:00Z"}
    talk = [*numbered([3], conversation="long", **edited), *numbered(range(20, 300), conversation="long")]
    memory.imports.run(native(folder / "more.jsonl", *talk), unlinked=True)
    memory.agent("Family").members.write_note("wa:1", "Likes figs")
    memory.review().accept(memory.review().list()[0].ref)


def replace_what_is_unique(memory, _):
    memory.agent().profile.forget("tone")
    memory.agent().profile.add("tone", "Be thorough", category="communication")
    memory.agent("Family").members.delete_note("wa:1")


def forget_the_evidence(memory, _):
    forgetting = memory.forgetting()
    forgetting.carry_out(forgetting.plan(matching="ferry"))


def begin_a_space_anew(memory, _):
    forgetting = memory.forgetting("Family")
    forgetting.carry_out(forgetting.plan(everything=True))
    memory.agent("Family").record("group", "Again", role="human", author_id="wa:1", author_name="Ben")


@pytest.mark.parametrize("change", [edit_and_add, replace_what_is_unique, forget_the_evidence, begin_a_space_anew])
def test_a_source_that_changed_meanwhile_is_caught_up_with(move, quoth, memory, home, tmp_path, change):
    moving, earlier = move(), seen(home)
    moving.stop_when_copied()
    change(memory, tmp_path)
    before = seen(home)
    quoth("migrate", "--to", moving.to)
    assert seen(moving.arrive().home) == before != earlier


REWORD = "UPDATE messages SET text = 'other words' WHERE id = 2"
# No row can be put right while the other has its name, so the copy has to begin again.
SWAP = "UPDATE spaces SET name = 'x' WHERE id = 1; UPDATE spaces SET name = 'default' WHERE id = 2"


@pytest.mark.parametrize("spoil", [REWORD, SWAP], ids=["reworded", "swapped"])
def test_verifying_finds_a_row_that_differs(move, quoth, home, database_url, postgres_server, spoil):
    moving, before = move(), seen(home)
    moving.stop_when_copied()
    if database_url:
        with closing(sqlite3.connect(f"{moving.to}/.incoming/home/memory.db")) as db, db:
            db.executescript(spoil)
    else:
        postgres_server.sql(spoil, moving.to)
    quoth("migrate", "--to", moving.to)
    assert seen(moving.arrive().home) == before


def test_a_source_that_never_rests_is_not_called_verified(move, memory, home):
    moving = move()
    with Memory(home) as writer, pytest.raises(Busy, match="keeps changing"):
        memory.copies.migrate(moving.to, progress=lambda step: step.done < 3 and writer.people.add("Another"))
    assert "not finished" in moving.arrive()("people", status=2).err


def test_a_finished_copy_is_never_written_again(move, quoth, use, database_url):
    moving = move()
    assert quoth.json("migrate", "--to", moving.to) == quoth.json("migrate", "--to", moving.to)
    moving.arrive()("people", "add", "Only here")
    use(database_url)
    assert "has changed since" in quoth("migrate", "--to", moving.to, status=2).err
    assert "Only here" in moving.arrive()("people").out


def test_another_memory_is_refused(move, quoth, use, database_url, home):
    moving = move()
    moving.arrive()("people", "add", "Stranger")
    use(database_url)
    assert "left as it is" in quoth("migrate", "--to", moving.to, status=2).err
    if database_url:
        assert "itself" in quoth("migrate", "--to", database_url, status=2).err
    assert "is the home" in quoth("migrate", "--to", home, status=2).err
    assert [each["name"] for each in moving.arrive().json("people")["people"]] == ["Stranger"]


@pytest.mark.sqlite_only
def test_a_password_is_never_printed(filled, quoth, postgres_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url, before = postgres_server.url("absent"), sorted(tmp_path.iterdir())
    for to in (url, url.replace("postgresql", "postgersql"), url.partition("://")[2], url.replace("@", "@x@")):
        said = quoth("migrate", "--to", to, "--json", status=2)
        assert PASSWORD not in said.out + said.err
    assert sorted(tmp_path.iterdir()) == before


@pytest.mark.sqlite_only
def test_vectors_go_along(filled, quoth, new_database, use, monkeypatch, tmp_path, capsys):
    monkeypatch.delenv("QUOTH_EMBEDDER")
    quoth("index")
    hits, first, second = quoth.json("search", "boat departure")["hits"], new_database(), new_database()
    quoth("migrate", "--to", first)
    use(first)
    quoth("migrate", "--to", second)
    use(second)
    worker = Cli(tmp_path / "worker", capsys)
    assert all(each["index"]["vectors"] == each["index"]["changes"] for each in worker.json("status")["spaces"])
    assert worker.json("search", "boat departure")["hits"] == hits != []
