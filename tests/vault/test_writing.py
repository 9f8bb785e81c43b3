import io
import json
import subprocess

import pytest

from quoth import InvalidInput, NotFound, QuothError
from quoth.core.notes import NeedsApproval, Stale
from quoth.notes.vault import files

KEY = "sk-" + "Ab3dE6gH9k" * 4


def test_a_new_note(vault, home, valid):
    git = vault.create("Git", **valid)
    note = vault.create("Rebase first", "Run it.", **valid, edges={"applies_to": [git.ref], "relatesTo": ["Later"]})
    assert (home / "spaces/default/vault/Rebase first.md").read_text() == (
        '---\nsummary: Rebase before merging.\ntype: "[[Playbook]]"\ntags:\n  - scope/global\n  - tool/git\n'
        f'applies_to:\n  - "[[Git]]"\nrelatesTo:\n  - "[[Later]]"\nref: {note.ref}\n---\n\nRun it.\n'
    )
    (vault.folder / note.path).rename(vault.folder / "Renamed.md")
    assert vault.read(note.ref).title == "Renamed"


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"summary": "", "type": "", "tags": []}, "summary.*tag under.*type out of"),
        ({"summary": "two\nlines"}, "one line"),
        ({"type": "Recipe"}, "Unclassified"),
        ({"tags": ["git", "tool"]}, "tag under"),
        ({"tags": ["tool/"]}, "not a tag"),
        ({"tags": ["tool/my git"]}, "not a tag"),
        ({"scope": "team"}, "one scope"),
        ({"scope": "global", "tags": ["scope/project", "tool/git"]}, "one scope"),
        ({"edges": {"likes": ["A"]}}, "no edge"),
        ({"edges": {"supersedes": ["a]] [[b"]}}, "one note"),
        ({"body": "\udcff"}, "not text"),
        ({"body": KEY}, "secret"),
        ({"summary": KEY}, "secret"),
        ({"why": KEY}, "secret"),
        ({"title": KEY}, "secret"),
        ({"title": "../.."}, "title"),
        ({"title": "語" * 70}, "200 bytes"),
    ],
)
def test_a_breach_is_refused_with_what_is_missing(vault, home, valid, change, said):
    with pytest.raises(InvalidInput, match=said) as refusal:
        vault.create(**{"title": "A"} | valid | change)
    assert KEY not in str(refusal.value)
    assert not home.exists()


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("../../etc/passwd", "etc passwd"),
        ("C:\\Temp\\x", "C Temp x"),
        (".git/config", "git config"),
        ("CI/CD: why? [1]", "CI CD why 1"),
        ("con", "con_"),
        ("LPT1.txt", "LPT1_.txt"),
        ("Ends. ", "Ends"),
        ("Readme.md", "Readme"),
        ("Cafe\u0301", "Café"),
        ("--help", "--help"),
    ],
)
def test_titles_become_safe_file_names(memory, folder, valid, title, name):
    vault = memory.vault(folder=folder)
    note = vault.create(title, **valid)
    assert [path.name for path in folder.iterdir()] == [f"{name}.md"]
    assert vault.read(title).ref == note.ref


def test_nothing_is_overwritten_or_written_outside(memory, folder, fill, valid, tmp_path):
    fill(folder, {"deep/Café.md": "mine", "clone/.git/HEAD": "", "clone/README.md": "theirs", "../Out.md": "out"})
    (folder / "Link.md").symlink_to(tmp_path / "Out.md")
    (folder / "Dangling.md").symlink_to(tmp_path / "New.md")
    vault = memory.vault(folder=folder)
    for title, said in [("CAFE\u0301", "exists"), ("Link", "symbolic"), ("Dangling", "symbolic")]:
        with pytest.raises(QuothError, match=said):
            vault.create(title, **valid)
    with pytest.raises(InvalidInput, match="another repository"):
        vault.append("README", "more")
    assert (tmp_path / "Out.md").read_text() == "out"
    assert not (tmp_path / "New.md").exists()


def test_the_default_vault_cannot_be_a_link(vault, folder, valid):
    vault.folder.parent.mkdir(parents=True)
    vault.folder.symlink_to(folder)
    with pytest.raises(InvalidInput, match="symbolic link"):
        vault.create("A", **valid)
    assert not list(folder.iterdir())


def test_citations_are_checked_against_the_space(quoth, memory, vault, valid, tmp_path):
    lines = [{"space": s, "conversation": "c", "role": "user", "text": "The ferry"} for s in ("default", "other")]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    quoth("import", tmp_path / "a.jsonl")
    ours, theirs = (memory.search("ferry", space=space)[0].ref for space in ("default", "other"))
    vault.create("A", **valid)
    assert vault.for_agent("bot").append("A", "more", cites=[ours]).cites == (ours,)
    for write in (
        lambda: vault.create("B", **valid, cites=[theirs]),
        lambda: vault.append("A", "x", cites=[theirs]),
        lambda: vault.set_property("A", "cites", theirs),
    ):
        with pytest.raises(NotFound, match="this space"):
            write()


def test_an_agent_only_creates_and_appends(vault, valid):
    agent = vault.for_agent("bot")
    agent.create("Open", **valid)
    assert agent.append("Open", "more").body == agent.read("Open").body == "\nmore\n"
    locked = vault.create("Locked", **valid, requires_approval=True)
    for refused in (
        lambda: agent.append("Locked", "more"),
        lambda: agent.create("open", **valid),
        lambda: agent.create("New", **valid, edges={"supersedes": [locked.ref]}),
        lambda: agent.replace_body("Open", "", version="x"),
        lambda: agent.set_property("Locked", "requires_approval", False),
        agent.undo,
    ):
        with pytest.raises(NeedsApproval, match="a human has to make or approve"):
            refused()
    assert [change.author for change in vault.history()] == ["owner", "bot", "bot"]
    assert vault.append("Locked", "The owner may.").commit


def test_an_edit_cannot_break_the_contract_but_a_persons_note_is_free(vault, fill, valid):
    vault.create("Ours", **valid)
    for edit in (lambda: vault.remove_property("Ours", "summary"), lambda: vault.set_property("Ours", "tags", ["x"])):
        with pytest.raises(InvalidInput, match="It needs"):
            edit()
    fill(vault.folder, {"Theirs.md": f"{KEY}\n"})
    assert vault.set_property("Theirs", "type", "Recipe").type == "Recipe"
    with pytest.raises(InvalidInput, match="secret"):
        vault.append("Theirs", KEY + "x")


def test_a_note_that_changed_since_it_was_read_is_kept(vault, valid, monkeypatch):
    read = vault.create("A", "one", **valid)
    vault.append("A", "two", version=read.version)
    with pytest.raises(Stale):
        vault.replace_body("A", "gone", version=read.version)

    def save_in_an_editor(*arguments, write=files.write_atomically):
        write(*arguments)
        (vault.folder / "A.md").write_text("typed just now")

    monkeypatch.setattr(files, "write_atomically", save_in_an_editor)
    with pytest.raises(Stale):
        vault.append("A", "three")
    assert {path.name for path in vault.folder.iterdir()} == {".git", "A.md"}
    assert vault.read("A").body == "typed just now"


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "utf-16"])
def test_encoding_line_ends_and_mode_survive(memory, folder, fill, encoding):
    fill(folder, {"A.md": "---\r\nk: 1\r\n---\r\nCafé".encode(encoding)})
    (folder / "A.md").chmod(0o664)
    vault = memory.vault(folder=folder)
    vault.append("A", "a\nb")
    vault.set_property("A", "k", 2)
    assert (folder / "A.md").read_bytes() == "---\r\nk: 2\r\n---\r\nCafé\r\n\r\na\r\nb\r\n".encode(encoding)
    assert (folder / "A.md").stat().st_mode & 0o777 == 0o664


def test_the_commands(quoth, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"Run it.\n")))
    quoth(
        "note",
        "create",
        "A",
        "-",
        "--summary=42",
        "--type=lesson",
        "--tag=#tool/git",
        "--scope=project",
        "--derived-from=B",
    )
    quoth("note", "set", "A", "rating", "7")
    quoth("note", "set", "A", "python", "3.10")
    quoth("note", "add", "A", "relatesTo", "C", "[[D|d]]")
    quoth("note", "unset", "A", "derivedFrom")
    old = quoth.json("note", "replace", "A", "it", "that", "--why", "Clearer.")
    assert old["body"] == "\nRun that.\n"
    assert old["properties"] == {
        "summary": "42",
        "type": "[[Lesson]]",
        "tags": ["scope/project", "tool/git"],
        "ref": old["ref"],
        "rating": 7,
        "python": "3.10",
        "relatesTo": ["[[C]]", "[[D|d]]"],
    }
    assert quoth.json("note", "rewrite", "A", "New.", "--version", old["version"])["body"] == "New."
    assert "changed since" in quoth("note", "rewrite", "A", "Newer.", "--version", old["version"], status=2).err
    quoth("note", "undo")
    assert old["version"] in quoth("note", "show", "A").out
    assert "Clearer." in quoth("note", "history", "A").out
    assert [len(quoth.json("note", "list", "--tag", tag)["notes"]) for tag in ("tool", "too")] == [1, 0]


@pytest.mark.slow
def test_processes_write_at_once(quoth, vault, git):
    script = (
        "import sys, quoth\n"
        "notes = quoth.Memory(sys.argv[1]).vault().for_agent(sys.argv[2])\n"
        "try: notes.create('A', summary='s', type='Lesson', tags=['tool/x'])\n"
        "except quoth.QuothError as error: assert 'exists' in str(error)\n"
        "for turn in range(4): assert notes.append('A', f'{sys.argv[2]}{turn}').commit\n"
    )
    writers = [subprocess.Popen([quoth.command()[0], "-c", script, quoth.home, name]) for name in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert sorted(vault.read("A").body.split()) == [f"{name}{turn}" for name in "abcd" for turn in range(4)]
    assert [change.by_quoth for change in vault.history(limit=99)] == [True] * 17
    assert git(vault.folder, "status", "--porcelain") == ""


def test_text_may_start_with_a_bullet(quoth, vault, valid):
    vault.create("A", **valid)
    quoth("note", "append", "A", "- the first", "--why", "- because")
    assert quoth.json("note", "replace", "A", "- the", "- a")["body"] == "\n- a first\n"
    assert vault.history()[1].why == "- because"


def test_an_empty_vault_flag_is_not_the_working_folder(quoth):
    assert "--vault is empty" in quoth("note", "list", "--vault", "", status=2).err
