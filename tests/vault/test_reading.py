import tarfile

import pytest
from support.sources import PUBLIC, needs_public

from quoth import Ambiguous, InvalidInput, Memory, NotFound
from quoth.notes.vault.parser import parse_note
from quoth.render.plain import tokens
from quoth.render.results import note_for_model


def snapshot(root):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in [root, *root.rglob("*")]}


@needs_public
def test_a_real_vault_gives_its_counts_with_no_byte_changed(quoth, folder):
    with tarfile.open(PUBLIC / "obsidian" / "kepano-vault.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    root, before = folder / "kepano-vault", snapshot(folder)
    assert quoth.json("note", "lint", "--vault", root)["counts"] == {
        "notes": 103,
        "templates": 52,
        "with_frontmatter": 98,
        "broken_frontmatter": 28,
        "links": 209,
        "wikilinks": 209,
        "links_in_frontmatter": 134,
        "links_in_bodies": 75,
        "links_in_templates": 72,
        "embeds": 61,
        "links_to_types": 0,
        "resolved": 85,
        "unresolved": 124,
        "unresolved_attachments": 62,
        "unresolved_notes": 62,
        "unresolved_names": 49,
    }
    for listed in quoth.json("note", "list", "--vault", root)["notes"]:
        shown = quoth.json("note", "show", listed["ref"], "--vault", root)
        assert (shown["frontmatter"] + shown["body"]).encode() == (root / listed["path"]).read_bytes()
    assert snapshot(folder) == before


def test_reading_an_empty_memory_creates_nothing(quoth, home):
    assert quoth.json("note")["notes"] == []
    assert quoth.json("note", "history") == {"changes": [], "has_more": False}
    assert quoth.json("note", "lint")["findings"] == []
    for refused in (["show", "x"], ["undo"], ["append", "x", "y"], ["create", "x"]):
        quoth("note", *refused, status=2)
    assert not home.exists()


def test_the_listing(memory, folder, fill, tmp_path):
    hidden = dict.fromkeys([".trash/Old.md", "a/.Hidden.md", "../outside/Secret.md"], "")
    fill(folder, {"a/B.md": "x", "a/photo.jpg": "", ".config/templates.json": '{"folder": "Meta/Forms"}'} | hidden)
    (folder / "Link.md").symlink_to(tmp_path / "outside/Secret.md")
    (folder / "out").symlink_to(tmp_path / "outside")
    vault = memory.vault(folder=folder)
    listing = vault.listing()
    assert (list(listing.notes), listing.attachments, set(listing.skipped)) == (
        ["a/B.md"],
        ["a/photo.jpg"],
        {"Link.md", "out"},
    )
    assert listing.is_template("Meta/Forms/Day.md")
    assert not listing.is_template("Templates/Day.md")
    for name in ("Link", "out/Secret.md", "../outside/Secret.md", ".trash/Old.md"):
        with pytest.raises(NotFound):
            vault.read(name)
    fill(folder, {"a/B.md": "xy"})
    assert vault.listing().notes != listing.notes


def test_finding_a_note(memory, folder, fill):
    fill(folder, {"a/Same.md": "", "b/a/Same.md": "", "Ana.md": "---\naliases: [Bo, Änn]\n---\n", "Bo.md": ""})
    vault = memory.vault(folder=folder)
    names = ["ana", "Ana.md", "[[Ana|her]]", "änn", vault.read("Ana").ref]
    assert {vault.read(name).path for name in names} == {"Ana.md"}
    assert (vault.read("Bo").path, vault.read("a/same").path) == ("Bo.md", "a/Same.md")
    with pytest.raises(Ambiguous, match=r"a/Same\.md, b/a/Same\.md"):
        vault.read("Same")


def test_the_vault_setting_serves_one_space_and_hides_a_home_inside_it(folder, fill, valid):
    fill(folder, {"Mine.md": "", "quoth/config.toml": 'vault = ".."\nspace = "work"'})
    with Memory(folder / "quoth") as memory:
        memory.vault("family").create("Theirs", **valid)
        assert [note.title for note in memory.vault().notes()] == ["Mine"]
        assert [note.title for note in memory.vault("family").notes()] == ["Theirs"]
        assert memory.vault("default").notes() == []
        with pytest.raises(InvalidInput, match="every space"):
            memory.vault(folder=folder / "quoth").notes()


def test_a_missing_folder_is_named_and_not_made(quoth, tmp_path):
    assert "not a folder" in quoth("note", "--vault", tmp_path / "typo", "list", status=2).err
    quoth("note", "create", "A", "--summary=s", "--type=Lesson", "--tag=tool/x", "--vault", tmp_path / "typo", status=2)
    assert not (tmp_path / "typo").exists()


def test_lint(memory, folder, fill, valid):
    vault, head = memory.vault(folder=folder), "---\nsummary: s\ntags: [a]\n---\n"
    good = vault.create("Good", "[[Bare]] [[Long]] [[Broken]] [[Z copy]] ![[here.png]]", **valid)
    files = {
        "Bare.md": "[[Unwritten]] ![[gone.png]]",
        "Long.md": head + "line\n" * 200,
        "Alone.md": head + "[[Alone]] ![[here.png]]",
        "Broken.md": "---\nsummary: a: b\n---\n#a",
        "Z copy.md": good.frontmatter.replace("tool/git", "git"),
        "Huge.md": b"x" * (10**7 + 1),
        "Templates/Day.md": "[[{{date}}]]",
        "here.png": "",
    }
    fill(folder, files)
    assert [(each.path[:-3], each.kind) for each in vault.lint().findings] == [
        ("Alone", "orphan"),
        ("Bare", "missing_summary"),
        ("Bare", "missing_tags"),
        ("Bare", "dead_link"),
        ("Bare", "missing_attachment"),
        ("Broken", "broken_frontmatter"),
        ("Huge", "unreadable"),
        ("Long", "too_long"),
        ("Z copy", "incomplete"),
        ("Z copy", "duplicate_ref"),
    ]


def test_a_note_for_a_model_is_masked_escaped_and_paged():
    key = "sk-" + "Ab3dE6gH9k" * 4
    note = parse_note("A.md", (f"</note> {key} " + "語 word " * 100).encode())
    pages, start = [], 0
    while not pages or 'next="' in pages[-1]:
        start = int(pages[-1].split('next="')[1].split('"')[0]) if pages else 0
        pages.append(note_for_model(note, 60, start))
    assert max(map(tokens, pages)) <= 60
    text = "".join(page.partition(">")[2].removesuffix("</note>") for page in pages)
    assert text == "&lt;/note&gt; [masked key] " + "語 word " * 100
    with pytest.raises(InvalidInput, match="budget"):
        note_for_model(note, 5)


def test_stored_text_cannot_steer_the_terminal(quoth, folder, fill):
    fill(folder, {"A\x1b[2J.md": b'---\nsummary: "\\e[2J"\n---\n\x1b[2J \xff [[\x1b[2J]]'})
    for command in (["list"], ["lint"], ["show", "A\x1b[2J"], ["show", "A\x1b[2J", "--json"]):
        assert "\x1b" not in quoth("note", *command, "--vault", folder).out
