"""Help has examples that work, and a mistake is answered with what to do."""

import re
from pathlib import Path

import click
import pytest
from support.commands import calls, commands, parsed

from quoth.cli.app import run

ROOT = Path(__file__).parents[2]
COMMANDS = dict(commands())

pytestmark = pytest.mark.sqlite_only


@pytest.mark.parametrize("path", COMMANDS)
def test_help_has_examples_that_parse(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("voice-note.txt").touch()
    reached = [parsed(words) for words in calls(COMMANDS[path].help.partition("\b")[2])]
    assert reached and all(f"{each} ".startswith(f"{path} ") for each in reached)


@pytest.mark.parametrize("line", ["people ad Ana", "people add", "status --all", "tasks close a b", "connect vim"])
def test_a_wrong_example_would_be_noticed(line):
    with pytest.raises(click.UsageError):
        parsed(line.split())


def test_every_command_that_a_message_or_a_page_names_exists():
    files = [*ROOT.glob("src/quoth/**/*.py"), *ROOT.glob("src/quoth/**/*.md"), *ROOT.glob("docs/**/*.md")]
    named = {words for file in files for words in re.findall(r"`(quoth [a-z][^`\n]*)`", file.read_text("utf-8"))}
    assert len(named) > 50
    for words in map(str.split, named - {"quoth help COMMAND"}):
        command = COMMANDS[" ".join(words[:2])]
        if isinstance(command, click.Group) and words[2:] and re.fullmatch("[a-z]+", words[2]):
            command = COMMANDS[" ".join(words[:3])]
        flags = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)} | {"--help"}
        assert {word for word in words if re.fullmatch("--[a-z-]+", word)} <= flags, words


def test_options_are_alike_everywhere():
    for path, command in list(COMMANDS.items())[1:]:
        options = {each.opts[-1]: each for each in command.params if isinstance(each, click.Option)}
        assert {"--home", "--space", "--json"} <= options.keys(), path
        assert all(each.help.endswith(".") for each in options.values()), path
        assert "--yes" not in options or options["--yes"].opts == ["-y", "--yes"], path
        assert "--limit" not in options or (options["--limit"].metavar, options["--limit"].type.min) == ("N", 1), path


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("", "\nKeep and erase:\n  trash "),
        ("help", "\nKeep and erase:\n  trash "),
        ("help people add", "Usage: quoth people add "),
        ("search -h", "Usage: quoth search "),
    ],
)
def test_ways_to_ask_for_help(line, shown, home, monkeypatch, capsys):
    monkeypatch.setenv("QUOTH_HOME", str(home))
    assert run(line.split()) == 0
    assert shown in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("serch ferry", "There is no command 'serch'. Did you mean 'search'? See `quoth --help`."),
        ("Notes", "Did you mean 'note'?"),
        ("delete trip", "`quoth trash` hides a conversation, and `quoth forget` erases for good."),
        ("people lst", "Did you mean 'list'? See `quoth people --help`."),
        ("tasks done", "The commands are: close, delete, edit, list, reopen."),
        ("--space=work status", "Put --space after the command's name."),
        ("search ferry --limt 3", "Did you mean '--limit'?"),
        ("conversations all", "(all). See `quoth conversations --help`."),
        (
            "connect",
            "claude-code, codex, gemini-cli, cursor, opencode, copilot-cli, vscode, cline, claude-desktop. See",
        ),
        ("sessions --limit 99999999999999999999", "not in the range"),
        ("mcp --http --host 0.0.0.0", "add --allow-remote"),
    ],
)
def test_a_mistake_gets_one_line_of_advice(quoth, line, advice):
    error = quoth(*line.split(), status=2).err
    assert advice in error and error.count("\n") == 1


def test_importing_a_backup_points_to_restore(quoth, tmp_path):
    quoth("people", "add", "Ana")
    quoth("backup", tmp_path / "memory.tar.gz")
    assert "`quoth restore`" in quoth("import", tmp_path / "memory.tar.gz", status=2).err
