"""What an agent proposes, with link repair and the archive."""

import pytest
from support.curator_notes import BACKUPS, REBASE, contents, write

from quoth import Memory
from quoth.core.errors import InvalidInput

SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture
def wish(home, monkeypatch):
    monkeypatch.setenv("QUOTH_CURATOR_THRESHOLD", "0")

    def propose(operation, *notes, accept=False, rationale="It is due.", **fields):
        with Memory(home) as memory:
            step = memory.curator().propose(operation, notes, rationale=rationale, by="helper", **fields)
            if accept:
                memory.review().accept(step.proposal)
            return step

    return propose


@pytest.mark.parametrize(
    ("operation", "notes", "fields"),
    [
        ("replace", ["Backups"], {"old": "every night", "text": "hourly"}),
        ("append", ["Backups"], {"text": "Keep thirty."}),
        ("append", ["Rebase"], {"text": "Never a shared one."}),
        ("merge", ["Backups", "Rebase"], {}),
        ("split", ["Backups"], {"parts": [{"title": "Dumps", "summary": "Nightly.", "sections": ["Back up"]}]}),
        ("rename", ["Backups"], {"title": "Dumps"}),
        ("promote", ["Backups"], {}),
        ("archive", ["Backups"], {}),
    ],
)
def test_every_wish_waits_for_the_owner(folder, wish, memory, operation, notes, fields):
    write(folder, "Backups", BACKUPS, tags="[scope/project, client/acme]")
    write(folder, "Rebase", REBASE, requires_approval="true")
    before = contents(folder)
    step = wish(operation, *notes, **fields)
    assert (step.outcome, contents(folder)) == ("queued", before)
    assert memory.review().accept(step.proposal).proposed_by == "helper"
    assert contents(folder) != before
    memory.vault().undo()
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("operation", "fields", "reason"),
    [
        ("delete", {}, "no operation"),
        ("append", {"text": f"Use {SECRET}"}, "secret"),
        ("append", {"text": "More.", "rationale": " "}, "rationale"),
        ("append", {"text": "More.", "cites": ["m0000000000"]}, "No message"),
        ("append", {}, "give `text`"),
        ("archive", {"text": "More."}, "leave out `text`"),
        ("replace", {"old": "never there"}, "0 times"),
        ("merge", {}, "2 to 20 notes"),
        ("rename", {"title": "rebase"}, "already"),
        ("promote", {}, "scope/project"),
        ("split", {"parts": [{"title": "Dumps", "colour": "red"}]}, "no field"),
        ("split", {"parts": [{"title": "Dumps", "summary": "Nightly."}]}, "does not name one heading"),
    ],
)
def test_a_bad_wish_is_refused_with_its_reason(folder, wish, memory, operation, fields, reason):
    write(folder, "Backups", BACKUPS)
    write(folder, "Tools/Rebase", REBASE)
    with pytest.raises(InvalidInput, match=reason):
        wish(operation, "Backups", **fields)
    assert memory.review().list() == []


def test_proposals_do_not_cross(folder, wish):
    write(folder, "Backups", BACKUPS)
    first = wish("archive", "Backups")
    with pytest.raises(InvalidInput, match=f"repeats the open archive proposal {first.proposal}"):
        wish("archive", "Backups")
    with pytest.raises(InvalidInput, match=f"{first.proposal} is pending"):
        wish("append", "Backups", text="More.")


LINKS = """---\r
# why\r
relatesTo: ["[[{0}]]", '[[Other]]']  # kept\r
up: [[{0}]]\r
---\r
[[{0}]] ![[{0}#Part|label]] [[{0}#^id]] [[Tools/{0}]] [[{0}.md]] | [[{0}\\|cell]] |\r
[a]({1}.md) [b](<../Tools/{1}.md#Part> "title") [c](Tools/{1}.md) [web](https://example.org/Old.md) [[Older]]\r
`[[Old]]` \\[[Old]]\r
```\r
[[Old]]\r
```\r
[[{0}]]"""


def test_a_rename_repairs_every_form_of_link_and_no_code(own_folder, wish):
    write(own_folder, "Tools/Old", "Self: [[Old#Part]] [[#Part]]\n")
    source = write(own_folder, "Work/Source", LINKS.format("Old", "Old"))
    wish("rename", "Old", title="New (v2)", accept=True)
    assert source.read_bytes().decode() == LINKS.format("New (v2)", "New%20%28v2%29")
    assert (own_folder / "Tools/New (v2).md").read_text() == "Self: [[New (v2)#Part]] [[#Part]]\n"


def test_a_name_that_needs_other_quotes_keeps_the_frontmatter_valid(folder, wish, memory):
    write(folder, "Old")
    write(folder, "Source", relatesTo="'[[Old]]'", up="[[Old]]", other="'kept'")
    wish("rename", "Old", title="Ana's tips, tricks", accept=True)
    source = memory.vault().read("Source")
    assert ([link.target for link in source.links], source.problem) == (["Ana's tips, tricks"] * 2, None)
    assert "other: 'kept'" in source.frontmatter


def test_a_merge_across_folders_leaves_namesakes_and_attachments_linked(own_folder, wish):
    kept = write(own_folder, "A/Kept", "First.\n")
    write(own_folder, "B/Gone", "![map](./map.png)\n\n```\nFirst.\n\nsecond\n```\n")
    (own_folder / "B/map.png").write_bytes(b"")
    write(own_folder, "C/Gone")
    near_b, near_c = write(own_folder, "B/Source", "[[Gone]]"), write(own_folder, "C/Source", "[[Gone]]")
    wish("merge", "Kept", "B/Gone", accept=True)
    assert "First.\n\n![map](../B/map.png)\n\n```\nFirst.\n\nsecond\n```\n" in kept.read_text()
    assert (near_b.read_text(), near_c.read_text()) == ("[[Kept]]", "[[Gone]]")


def test_an_archived_note_leaves_search_and_graph_and_comes_back_without_git(own_folder, wish, quoth):
    write(own_folder, "Ops/Backups", BACKUPS)
    write(own_folder, "Index", "[[Backups]]")
    before = contents(own_folder)
    assert "pg_dump" in quoth("search", "pg_dump storage").out
    wish("archive", "Backups", accept=True)
    assert "Ops/Backups" not in quoth("search", "pg_dump storage", "--json").out
    quoth("graph", "explain", "Ops/Backups.md", status=2)
    assert [note["path"] for note in quoth.json("note", "list", "--archived")["notes"]] == ["Ops/Backups.md"]
    with pytest.raises(InvalidInput, match="was archived"):
        wish("rename", "Index", title="backup")
    assert "Restored Ops/Backups.md" in quoth("note", "restore", "backups").out
    assert contents(own_folder) == before
    assert "no archived note" in quoth("note", "restore", "Backups", status=2).err


def test_restoring_overwrites_nothing_and_gives_the_newest_first(folder, wish, quoth):
    for text in ("first", "second"):
        file = write(folder, "Backups", text)
        wish("archive", "Backups", accept=True)
    quoth("note", "restore", "Backups")
    assert "Another note" in quoth("note", "restore", "Backups", status=2).err
    assert (file.read_text(), contents(folder)[".quoth-archive/1/Backups.md"]) == ("second", b"first")
