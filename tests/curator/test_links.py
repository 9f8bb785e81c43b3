"""No link is broken by a merge, a rename or a split: not in a canvas, nor one written while the proposal waits."""

import pytest
from support.curator_notes import BACKUPS, REBASE, contents, write

from quoth import Stale

CANVAS = """{
\t"nodes":[
\t\t{"id":"a","type":"file","file":"Backups.md","x":0},
\t\t{"id":"b","type":"file","file":"Backups.md","subpath":"#Restoring","x":1},
\t\t{"id":"c","type":"text","text":"Sieh \\"[[Backups#Restoring]]\\" für mehr","x":2}
\t]
}"""
PART = {"title": "Restores", "summary": "Getting it back.", "sections": ["Restoring"]}
MOVES = pytest.mark.parametrize(
    ("operation", "notes", "fields", "whole", "section"),
    [
        ("rename", ["Backups"], {"title": "Dumps"}, "Dumps", "Dumps"),
        ("merge", ["Rebase", "Backups"], {}, "Rebase", "Rebase"),
        ("split", ["Backups"], {"parts": [PART]}, "Backups", "Restores"),
    ],
)


@pytest.fixture(autouse=True)
def notes_on_disk(folder):
    write(folder, "Backups", f"{BACKUPS}\n\n## Restoring\n\nRun pg_restore.\n")
    write(folder, "Rebase", REBASE)


def propose(memory, operation, notes, fields):
    return memory.curator().propose(operation, notes, rationale="It is due.", by="helper", **fields).proposal


@MOVES
def test_a_canvas_follows_and_keeps_its_other_bytes(memory, folder, operation, notes, fields, whole, section):
    board = folder / "Board.canvas"
    board.write_text(CANVAS, "utf-8")
    memory.review().accept(propose(memory, operation, notes, fields))
    expected = CANVAS.replace('Backups.md","x', f'{whole}.md","x').replace('Backups.md","sub', f'{section}.md","sub')
    assert board.read_text("utf-8") == expected.replace("[[Backups", f"[[{section}")
    memory.vault().undo()
    assert board.read_text("utf-8") == CANVAS


@MOVES
@pytest.mark.parametrize(("name", "text"), [("Later.md", "See [[Backups#Restoring]]."), ("Later.canvas", CANVAS)])
def test_a_newer_link_makes_it_stale_and_is_repaired_next_time(
    memory, folder, operation, notes, fields, whole, section, name, text
):
    proposal = propose(memory, operation, notes, fields)
    (folder / name).write_text(text, "utf-8")
    before = contents(folder)
    with pytest.raises(Stale, match=f"{name} has gained a link"):
        memory.review().accept(proposal)
    assert contents(folder) == before and memory.review().get(proposal).status == "stale"
    memory.review().accept(propose(memory, operation, notes, fields))
    assert f"[[{section}#Restoring]]" in (folder / name).read_text("utf-8")


@pytest.mark.parametrize(("operation", "fields"), [("split", {"parts": [PART]}), ("archive", {})])
def test_a_newer_link_that_needs_no_repair_stops_nothing(memory, folder, operation, fields):
    proposal = propose(memory, operation, ["Backups"], fields)
    (folder / "Later.md").write_text("See [[Backups]] and [[Rebase]].")
    assert memory.review().accept(proposal).status == "accepted"
