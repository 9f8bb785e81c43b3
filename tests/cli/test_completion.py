"""Tab, in real shells."""

import os
import shlex
import shutil
import subprocess
import sys

import pytest

from quoth.cli.app import run


@pytest.fixture
def tab(home, monkeypatch, capsys):
    """What a shell is told to offer at the end of a line."""
    monkeypatch.setenv("QUOTH_HOME", str(home))

    def complete(line, shell="bash"):
        with monkeypatch.context() as patch:
            patch.setenv("_QUOTH_COMPLETE", f"{shell}_complete")
            patch.setenv("COMP_WORDS", f"quoth {line}")
            patch.setenv("COMP_CWORD", str(len(line.split(" "))))
            assert run([]) == 0
        out, err = capsys.readouterr()
        assert err == ""
        return [each.removeprefix("plain,") for each in out.split()]

    return complete


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("se", ["search", "sessions", "setup", "serve"]),
        ("people un", ["unlink"]),
        ("search ferry --li", ["--limit"]),
        ("note create Tent --sum", ["--summary"]),
        ("search --role a", ["assistant"]),
        ("connect cl", ["claude-code", "cline", "claude-desktop"]),
        ("import --source wh", ["whatsapp"]),
        ("import --date-order d", ["dmy"]),
        ("import --timezone Europe/Madr", ["Europe/Madrid"]),
        ("profile add a b --category sch", ["scheduling"]),
        ("import ex", ["file,ex"]),
        ("restore me", ["file,me"]),
        ("status --home me", ["dir,me"]),
        ("status --space ", []),
        ("nonsense --space x", []),
    ],
)
def test_what_is_offered(tab, home, line, offered):
    assert tab(line) == offered
    assert not home.exists()


def test_spaces_come_from_the_home_on_the_line(tab, quoth, home, tmp_path, monkeypatch):
    for space in ("family", "work"):
        quoth("people", "add", "Ana", "--space", space)
    assert tab("search --space ") == ["family", "work"]
    assert tab("search --space = w") == ["work"]
    assert tab("search --space=w", "zsh") == ["plain", "--space=work", "_"]
    monkeypatch.setenv("QUOTH_HOME", str(tmp_path / "other"))
    assert tab(f"search --home {home} --space w") == tab(f"people --home {home} list --space w") == ["work"]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("file", ["memory.db", "config.toml"])
def test_a_broken_home_offers_nothing(tab, home, file):
    home.mkdir()
    (home / file).write_text("Not what it should be. " * 50)
    assert tab("search --space ") == []


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("shell", "script"),
    [
        (
            "bash",
            'eval "$(quoth completion bash)"; COMP_WORDS=(quoth people un); COMP_CWORD=2;'
            ' $(complete -p quoth | cut -d" " -f5) quoth; echo "${COMPREPLY[@]}"',
        ),
        ("fish", 'quoth completion fish | source; complete --do-complete "quoth people un"'),
    ],
)
def test_a_shell_runs_the_script(shell, script, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    program = tmp_path / "quoth"
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m quoth "$@"\n')
    program.chmod(0o700)
    environment = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.check_output([shell, "-c", script], env=environment, text=True).split()[0] == "unlink"
