import os
import random
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import threading
from contextlib import closing

import pytest
from support.graphs import Notes, links, names
from support.sources import PUBLIC, needs_public

from quoth import Memory
from quoth.notes.graph import api, refresh
from quoth.notes.vault import Vault
from quoth.notes.vault.links import Resolver


def index_file(home):
    (file,) = (home / "index" / "graph").rglob("*.db")
    return file


@pytest.fixture
def settled(monkeypatch):
    """No note counts as too fresh to be trusted, so only its stamp has it read again."""
    monkeypatch.setattr(refresh, "TICK_NS", -(10**9))


@pytest.fixture
def read(monkeypatch):
    """The paths of the notes that were read."""
    paths, load = [], Vault.load
    monkeypatch.setattr(Vault, "load", lambda self, path: (paths.append(path), load(self, path))[1])
    return paths


def test_only_what_changed_is_read(settled, pottery, notes, read):
    pottery.hubs()
    read.clear()
    notes.write("Island", "Now it has a zebra and a [[Kiln]].")
    assert names(pottery.query("zebra"))[:2] == ["Island", "Kiln"]
    assert read == ["Island.md"]


def test_an_edit_within_one_tick_of_the_clock_is_seen(graph, notes, monkeypatch):
    file = notes.write("Note", "zebra")
    listing = Vault.listing(graph._vault)
    monkeypatch.setattr(Vault, "listing", lambda self: listing)
    assert graph.search("zebra")
    file.write_text("camel")
    assert graph.search("camel") and not graph.search("zebra")


def test_a_new_or_deleted_note_changes_where_other_links_lead(settled, graph, notes):
    notes.write("work/Source", "[[Plan]]")
    assert not links(graph)
    for nearer in ("far/away/Plan", "work/Plan", "Plan"):
        file = notes.write(nearer)
        assert links(graph) == {("work/Source.md", "mentions", f"{nearer}.md")}
    file.unlink()
    assert links(graph) == {("work/Source.md", "mentions", "work/Plan.md")}
    assert [(node.name, node.links) for node in graph.hubs().nodes][-1] == ("far/away/Plan.md", 0)


def test_a_deleted_note_leaves_nothing_in_the_index(graph, notes, home):
    file = notes.write("Quokka", "xylophonic " * 900, summary="xylophonic")
    assert graph.search("xylophonic")
    file.unlink()
    assert not graph.hubs().nodes
    assert not any(word in index_file(home).read_bytes().lower() for word in (b"xylophon", b"quokka"))


def _edit_at_random(notes, choose):
    def name():
        return choose.choice(["", "a/", "a/b/", "c/", "Templates/"]) + choose.choice(["One", "Two", "Три", "Entity"])

    def link():
        return f"[[{choose.choice([name(), name().rpartition('/')[2].lower(), '../' + name()])}]]"

    files = sorted(notes.folder.rglob("*.md"))
    action = choose.choice(["write"] * 5 + ["delete", "rename", "rename", "settings"]) if files else "write"
    if action == "write":
        relation = choose.choice(["supersedes", "conflicts_with", "applies_to", "type"])
        body = " ".join([link(), link(), *choose.sample(["red", "green", "blue", "#x/y"], 2)])
        notes.write(name(), body, **{relation: link()})
    elif action == "delete":
        choose.choice(files).unlink()
    elif action == "rename":
        choose.choice(files).replace(notes.write(name()))
    else:
        (notes.folder / ".obsidian").mkdir(exist_ok=True)
        (notes.folder / ".obsidian/templates.json").write_text(f'{{"folder": "{choose.choice(["c", "Templates"])}"}}')


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_random_edits_give_the_same_graph_as_a_rebuild(graph, notes, memory, tmp_path, monkeypatch, seed):
    def answers(graph):
        return graph.export(), graph.hubs(), graph.query("red green"), graph.tagged("x"), graph.search("blue")

    monkeypatch.setattr(refresh, "_BATCH", 1 + seed)
    choose, vault = random.Random(seed), memory.vault(folder=notes.folder)
    with Memory(tmp_path / "other") as other:
        rebuilt = other.graph(folder=notes.folder)
        for _ in range(10):
            for _ in range(choose.randint(1, 4)):
                _edit_at_random(notes, choose)
            rebuilt.rebuild()
            assert answers(graph) == answers(rebuilt)
            paths = vault.listing().notes
            assert {node["id"] for node in graph.export()["nodes"]} == set(paths)
            assert links(graph) == {
                (path, link.property or "mentions", target)
                for path in paths
                for link in vault.load(path).links
                if (target := Resolver(paths).resolve(link.target, path)) not in (None, path)
            }


@pytest.mark.parametrize("damage", ["deleted", "garbage", "cut", "overwritten", "other layout", "a file in the way"])
def test_a_damaged_index_is_built_again(settled, pottery, home, damage):
    before = pottery.export(), pottery.query("kiln")
    file = index_file(home)
    content = file.read_bytes()
    if damage == "other layout":
        with closing(sqlite3.connect(file)) as db:
            db.executescript("DROP TABLE terms; PRAGMA user_version = 1")
    elif damage in ("deleted", "a file in the way"):
        shutil.rmtree(home / "index")
        if damage != "deleted":
            (home / "index").touch()
    else:
        overwritten = content[:4096] + b"\xff" * (len(content) - 4096)
        file.write_bytes({"garbage": b"junk" * 999, "cut": content[:9000], "overwritten": overwritten}[damage])
    assert (pottery.export(), pottery.query("kiln")) == before


def test_a_read_only_home_answers_from_a_copy_of_its_index(settled, pottery, notes, home, read, quoth):
    pottery.hubs()
    file = index_file(home)
    file.chmod(0o400)
    if os.access(file, os.W_OK):
        pytest.skip("file permissions do not bind this user")
    file.parent.chmod(0o500)
    read.clear()
    notes.write("New", "zebra [[Kiln]]")
    assert names(pottery.query("zebra"))[:2] == ["New", "Kiln"]
    assert set(read) == {"New.md"}
    assert "cannot be written" in quoth("graph", "rebuild", "--vault", notes.folder, status=2).err
    file.parent.chmod(0o700)


def test_asking_does_not_create_the_home(memory, home, notes):
    assert memory.graph(folder=notes.pottery().folder).search("kiln")
    assert not home.exists()


def test_processes_and_threads_refresh_at_once(quoth, graph, notes):
    for number in range(200):
        notes.write(f"N{number}", f"[[Hub]] [[N{number + 1}]]")
    notes.write("Hub")
    command = quoth.command("graph", "hubs", "--limit", 1, "--vault", notes.folder)
    running = [subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") for _ in range(3)]
    seen = []
    threads = [threading.Thread(target=lambda: seen.append(graph.hubs(1).nodes[0].links)) for _ in range(3)]
    for thread in threads:
        thread.start()
    while any(process.poll() is None for process in running):
        graph.rebuild()
    for thread in threads:
        thread.join()
    assert seen == [200] * 3
    assert all("200 links" in process.communicate()[0] for process in running)


def test_odd_and_unreadable_notes_stop_nothing(graph, notes):
    (notes.folder / "Binary.md").write_bytes(
        b'---\nsummary: "\\ud800 \\0"\ntags: [\xff]\n---\n\0 [[\xfe]] [[Huge]] zebra'
    )
    (notes.folder / "Broken.md").write_text("---\na: {{date}}: [\n---\n[[Huge]]")
    (notes.folder / "Huge.md").write_bytes(b" " * 10_000_001)
    answer = graph.query("zebra \udcff")
    assert names(answer) == ["Binary", "Huge", "Broken"]
    assert "Huge.md cannot be read" in answer.notices[0]


def test_a_search_and_the_hubs_names_wait_only_so_long(settled, graph, notes, monkeypatch):
    for number in range(300):
        notes.write(f"N{number}", "zebra [[N7]]")
    monkeypatch.setattr(api, "SEARCH_SECONDS", 0)
    assert "250 changed notes are not indexed yet" in graph.search("zebra").notices[0]
    assert graph.hub_names(1, seconds=60) == ["N7"]


def test_the_hubs_names_come_from_the_index_when_the_disk_hangs(pottery, notes, monkeypatch):
    assert pottery.hub_names(2, seconds=60) == ["Cracked plates", "Glaze firing"]
    (notes.folder / "Cracked plates.md").unlink()
    release = threading.Event()
    monkeypatch.setattr(Vault, "listing", lambda self: release.wait(60))
    assert pottery.hub_names(2, seconds=0.01) == ["Glaze firing", "Kiln"]
    release.set()


def test_a_search_goes_on_while_another_process_holds_the_index(pottery, home, monkeypatch):
    pottery.hubs()
    monkeypatch.setattr(api, "SEARCH_SECONDS", 0.01)
    with closing(sqlite3.connect(index_file(home))) as db:
        db.execute("BEGIN EXCLUSIVE")
        assert "Notes were not searched" in pottery.search("kiln").notices[0]
        assert pottery.hub_names(seconds=0.01) == []


def test_the_cheap_calls_load_nothing_heavy(memory, home):
    Notes(memory.vault("work").folder).pottery()
    script = """
import sys, quoth
memory = quoth.Memory(sys.argv[1])
assert memory.graph().search("kiln") == [] and "quoth.search" not in sys.modules
assert memory.graph().hub_names() == [] and "Stemmer" not in sys.modules
assert memory.graph("work").hub_names(1, 60) == ["Cracked plates"]
assert not {"numpy", "tantivy", "onnxruntime", "huggingface_hub"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, home], check=True, env=os.environ | {"QUOTH_EMBEDDER": "a/model"})


@needs_public
def test_a_real_vault_is_counted_and_left_untouched(quoth, tmp_path):
    def state():
        return {p: (p.is_file() and p.read_bytes(), p.stat().st_mtime_ns) for p in (vault, *vault.rglob("*"))}

    with tarfile.open(PUBLIC / "obsidian" / "kepano-vault.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    vault = tmp_path / "kepano-vault"
    before = state()
    counts = quoth.json("graph", "rebuild", "--vault", vault)
    assert (counts["notes"], counts["templates"], counts["edges"]) == (103, 52, 85)
    assert len(quoth.json("graph", "export", "--vault", vault)["nodes"]) == 103
    assert quoth.json("graph", "query", "kevin kelly", "--vault", vault)["nodes"][0]["name"] == "Kevin Kelly"
    assert state() == before
