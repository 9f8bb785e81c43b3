import os

import pytest

from quoth import InvalidInput, Memory, NotFound, QuothError
from quoth.core.notes import Stale

BODY = "one\n\ntwo\n\nthree"


def edit(vault, old, new):
    file = vault.folder / "A.md"
    file.write_text(file.read_text().replace(old, new))


def test_history_says_who_and_why_and_undo_walks_back(vault, valid):
    first = vault.for_agent("codex <x>\n").create("A", BODY, **valid, why="Found it.\n\nUndoes: abcd")
    second = vault.append("A", "four")
    assert [(c.author, c.what, c.why, c.paths, c.undoes) for c in vault.history("A")] == [
        ("owner", "Append to A", "four", ("A.md",), None),
        ("codex x", "Create A", "Found it. Undoes: abcd", ("A.md",), None),
    ]
    undo = vault.undo()
    assert (undo.undoes, vault.read("A").version) == (second.commit, first.version)
    with pytest.raises(InvalidInput, match="undone already"):
        vault.undo(second.commit)
    vault.undo(undo.commit)
    assert vault.read("A").version == second.version
    assert [vault.undo().undoes, vault.undo().undoes] == [second.commit, first.commit]
    assert vault.notes() == []
    assert len(vault.history(first.ref)) == len(vault.history("A")) == 6
    for commit in (None, "--all", "abcdef"):
        with pytest.raises(NotFound):
            vault.undo(commit)


def test_history_follows_a_rename(vault, valid):
    vault.create("A", **valid)
    (vault.folder / "A.md").rename(vault.folder / "B*.md")
    vault.create("Bc", **valid)
    vault.append("B*", "more")
    assert [change.paths for change in vault.history("B*")] == [("B*.md",), ("B*.md",), ("A.md",)]


def test_a_persons_edit_gets_a_commit_of_its_own(vault, valid, git, fill):
    vault.create("A", BODY, **valid)
    edit(vault, "one", "ONE")
    fill(vault.folder, {"Staged.md": "x"})
    git(vault.folder, "add", "Staged.md")
    saved = vault.append("A", "four")
    assert git(vault.folder, "show", "--format=", "--numstat", saved.commit) == "2\t0\tA.md\n"
    assert git(vault.folder, "status", "--porcelain") == "A  Staged.md\n"
    theirs = vault.history()[1]
    assert (theirs.author, theirs.by_quoth) == ("editor", False)
    with pytest.raises(InvalidInput, match="person's own"):
        vault.undo(theirs.commit)


def test_undo_keeps_a_persons_edit_or_refuses(vault, valid):
    vault.create("A", BODY, **valid)
    appended = vault.append("A", "four")
    edit(vault, "one", "ONE")
    vault.undo()
    assert vault.read("A").body.split() == ["ONE", "two", "three"]
    with pytest.raises(InvalidInput, match="undone already"):
        vault.undo(appended.commit)
    with pytest.raises(Stale, match="would be lost"):
        vault.undo()
    vault.append("A", "five")
    edit(vault, "five", "FIVE")
    with pytest.raises(Stale, match="would be lost"):
        vault.undo()
    assert vault.read("A").body.split() == ["ONE", "two", "three", "FIVE"]


def test_the_users_git_setup_does_not_reach_quoths_vault(vault, valid, git, fill, tmp_path, user_home, monkeypatch):
    git(tmp_path, "init")  # It encloses the home.
    hooks = user_home / "hooks"
    fill(hooks, dict.fromkeys(["pre-commit", "reference-transaction"], "#!/bin/sh\nexit 1\n"))
    for hook in hooks.iterdir():
        hook.chmod(0o755)
    config = (
        f"[core]\nhooksPath = {hooks.as_posix()}\nautocrlf = true\n[commit]\ngpgsign = true\n[log]\nshowRoot = false"
    )
    fill(user_home, {".gitconfig": config, ".config/git/ignore": "*.md"})
    for name, value in {"DIR": tmp_path / ".git", "INDEX_FILE": tmp_path / "index", "AUTHOR_DATE": "bad"}.items():
        monkeypatch.setenv(f"GIT_{name}", str(value))
    fill(vault.folder, {"B.md": "crlf\r\n"})
    assert vault.history() == []
    assert vault.create("A", **valid).commit
    vault.append("B", "more")
    vault.undo()
    assert (vault.folder / "B.md").read_bytes() == b"crlf\r\n"
    assert git(tmp_path, "count-objects").startswith("0 objects")
    assert not (tmp_path / "index").exists()


def test_without_git_everything_else_works(quoth, vault, valid, monkeypatch, tmp_path):
    vault.create("Earlier", **valid)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert vault.create("A", **valid).commit is None
    assert "git is not installed" in quoth("note", "append", "A", "more").err
    assert vault.read("A").body == "\nmore\n"
    assert "git is not installed" in quoth("note", "undo", status=2).err


def test_locks_that_a_killed_git_left_do_not_stop_commits(vault, valid):
    vault.create("A", **valid)
    for name in ("index.lock", "HEAD.lock", "refs/heads/main.lock"):
        (vault.folder / ".git" / name).touch()
        os.utime(vault.folder / ".git" / name, (0, 0))
    assert vault.append("A", "more").commit


@pytest.fixture
def repository(folder, fill, git):
    """A user's repository with the vault in a subfolder, and work that is staged."""
    fill(folder, {"notes/Old.md": "old\n", "notes/Draft.md": "draft\n", "code.py": "1\n", ".gitignore": "Private*"})
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    fill(folder, {"code.py": "2\n", "notes/Draft.md": "draft, edited\n"})
    git(folder, "add", "code.py")
    return folder


def test_a_users_repository_gets_no_commit_unless_asked(memory, repository, git, valid):
    vault = memory.vault(folder=repository / "notes")
    saved = vault.create("A", **valid)
    assert (saved.commit, saved.notice) == (None, None)
    assert git(repository, "status", "--porcelain") == "M  code.py\n M notes/Draft.md\n?? notes/A.md\n"
    with pytest.raises(InvalidInput, match="vault_commits"):
        vault.undo()


@pytest.mark.parametrize("autocrlf", ["false", "true"])
def test_commits_in_a_users_repository_hold_only_our_change(home, repository, git, valid, monkeypatch, autocrlf):
    monkeypatch.setenv("QUOTH_VAULT_COMMITS", "true")
    git(repository, "config", "core.autocrlf", autocrlf)
    with Memory(home) as memory:
        vault = memory.vault(folder=repository / "notes")
        vault.create("A", **valid)
        vault.append("Old", "more")
        assert git(repository, "log", "-2", "--format=", "--name-only").split() == ["notes/Old.md", "notes/A.md"]
        assert [vault.undo().paths, vault.undo().paths] == [("Old.md",), ("A.md",)]
        assert "not committed" in vault.append("Draft", "more").notice
        assert "ignore" in vault.create("Private", **valid).notice
        assert git(repository, "status", "--porcelain") == "M  code.py\n M notes/Draft.md\n"
        vault.append("Old", "again")
        (repository / "notes/Old.md").write_text("typed since")
        with pytest.raises(QuothError, match="not committed"):
            vault.undo()
        assert vault.read("Old").body == "typed since"
