"""The examples in the docs run, and the docs cover what exists."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from quoth.cli import app
from quoth.core.settings import Settings, descriptions
from quoth.sources.registry import each_source

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
# Refs are random, and timings vary.
VARYING = re.compile(r"\b[a-z](?=[a-z]*\d)[0-9a-z]{10}\b|\b[ms][a-z]{10}\b|[\d.]+ s\b")


def run_console(block, capsys, exact):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.replace("\\\n", " "), re.MULTILINE):
        program, *args = shlex.split(command, comments=True)
        assert program == "quoth", f"use a block of another kind for: {command}"
        capsys.readouterr()
        status = app.run(args[: args.index(">")] if ">" in args else args)
        out, err = capsys.readouterr()
        assert status == 0, f"{command}: {err}"
        if ">" in args:
            Path(args[-1]).write_text(out, "utf-8")
        if exact:
            assert VARYING.sub("…", out).strip() == VARYING.sub("…", shown).strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, home, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QUOTH_HOME", str(home))
    names = {"__name__": "__main__"}
    for language, block in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif language == "console":
            run_console(block, capsys, exact=page.name == "README.md")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", re.sub(r"(?<!`)`[^`\n]+`", "", page.read_text("utf-8")))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_command_has_help_and_is_in_the_docs():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    context = click.Context(app.quoth)
    for name in app.quoth.list_commands(context):
        assert app.quoth.get_command(context, name).help
        assert f"quoth {name}" in text


def test_every_setting_and_source_is_in_the_docs(home):
    settings, sources = ((ROOT / "docs" / name).read_text("utf-8") for name in ("settings.md", "sources.md"))
    assert [name for name in descriptions() if f"| `{name}` |" not in settings] == []
    assert [source.name for source in each_source() if f"`{source.name}`" not in sources] == []
    home.mkdir()
    (home / "config.toml").write_text(dict(BLOCK.findall(settings))["toml"])
    assert "choir" in Settings.load(home).rooms


def test_the_demo_answers_its_questions():
    out = subprocess.check_output([sys.executable, ROOT / "examples" / "demo.py"], encoding="utf-8")
    assert "The ferry leaves at nine" in out and "No walnuts for me" in out
