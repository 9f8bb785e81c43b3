"""The examples in the docs run, and the docs cover what exists."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import anyio
import click
import pytest
from mcp import Client, StdioServerParameters
from support.agent_model import agent_model
from support.mcp_clients import Session

from quoth.cli import app
from quoth.core.settings import Settings, descriptions
from quoth.sources.registry import each_source

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.rglob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
# What differs from run to run in the output that a page shows, and the pattern that stands for it.
VARYING = {
    r"\b[a-z](?=[a-z]*\d)[0-9a-z]{10}\b": "[a-z][0-9a-z]{10}",  # A ref
    r"\b(?!2024)\d{4}-\d\d-\d\d \d\d:\d\d": r"[\d :-]{16}",  # The present; the sample is from 2024
    r"\b[\d.]+ s\b": r"[\d.]+ s",
    "…": "(?s:.*)",
}
ANY_VARYING = re.compile("|".join(VARYING))


def pattern_of(shown):
    """A pattern for the real output, with a group for each part that varies."""
    fixed = map(re.escape, ANY_VARYING.split(shown.strip()))
    groups = [
        next(f"({pattern})" for form, pattern in VARYING.items() if re.fullmatch(form, part))
        for part in ANY_VARYING.findall(shown)
    ]
    return "".join(text + group for text, group in zip(fixed, [*groups, ""], strict=True))


def run_console(block, capsys, real):
    """Runs a block's commands. `real` maps the refs that the page has shown so far to those of this run."""
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.replace("\\\n", " "), re.MULTILINE):
        program, *args = (real.get(word, word) for word in shlex.split(command, comments=True))
        assert program == "quoth", f"use a block of another kind for: {command}"
        capsys.readouterr()
        status = app.run(args[: args.index(">")] if ">" in args else args)
        out, err = capsys.readouterr()
        assert status == 0, f"{command}: {err}"
        if ">" in args:
            Path(args[-1]).write_text(out, "utf-8")
        if shown.strip():
            match = re.fullmatch(pattern_of(shown), out.strip())
            assert match, f"{command} prints:\n{out}"
            real.update(zip(ANY_VARYING.findall(shown), match.groups(), strict=True))


@pytest.fixture
def model(monkeypatch):
    with agent_model(monkeypatch) as running:
        yield running


@pytest.fixture
def run_page(home, model, tmp_path, monkeypatch, capsys):
    """Runs a page's examples from top to bottom, in a scratch home."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QUOTH_HOME", str(home))

    def run(page):
        names, real = {"__name__": "__main__"}, {}
        for language, block in BLOCK.findall(page.read_text("utf-8")):
            if language == "python":
                exec(compile(block, page.name, "exec"), names)
            elif language == "console":
                run_console(block, capsys, real)

    return run


def block_of(page, language):
    return dict(BLOCK.findall(page.read_text("utf-8")))[language]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, run_page):
    run_page(page)


def test_each_example_of_an_agent_remembers(run_page, model):
    run_page(DOCS / "guides" / "building-agents.md")
    second_threads = [each for each in map(json.dumps, model.requests) if "Suggest a dinner." in each]
    assert ["peanuts" in each for each in second_threads] == [True] * 4


def test_the_readme_shows_what_an_agent_finds(quoth):
    quoth("import", ROOT / "examples" / "sample", "--unlinked")

    async def search():
        program, *args = map(str, quoth.command("mcp"))
        async with Client(StdioServerParameters(command=program, args=args, env=dict(os.environ))) as client:
            return await Session(client)("memory_search", query="why is pool_recycle 50?")

    first = re.search("<in .*\n.*", anyio.run(search))[0].replace("\n", "")
    unwrapped = re.sub(r"\n *", "", block_of(ROOT / "README.md", "xml"))
    assert re.fullmatch(pattern_of(unwrapped), first)


def test_the_tutorial_shows_the_briefing_that_follows_it(run_page, quoth, tmp_path):
    run_page(DOCS / "tutorial.md")
    event = {
        "hook_event_name": "SessionStart",
        "source": "startup",
        "session_id": "next",
        "cwd": "/home/ana/shop",
        "transcript_path": str(tmp_path / "next.jsonl"),
    }
    out = subprocess.check_output(quoth.command("hook"), input=json.dumps(event), encoding="utf-8")
    briefing = json.loads(out)["hookSpecificOutput"]["additionalContext"]
    assert re.search(pattern_of(block_of(DOCS / "tutorial.md", "xml")), briefing), briefing


def leads_somewhere(page, target):
    path, _, anchor = target.partition("#")
    file = page.parent / path if path else page
    if not (anchor and file.exists()):
        return file.exists()
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", file.read_text("utf-8")), re.MULTILINE)
    return anchor in {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = BLOCK.sub("", re.sub(r"(?<!`)`[^`\n]+`", "", page.read_text("utf-8")))
    targets = re.findall(r"\]\((?!https?:)([^)]+)", prose)
    assert [target for target in targets if not leads_somewhere(page, target)] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []


def test_every_command_has_help_and_is_in_the_docs():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    context = click.Context(app.quoth)
    for name in app.quoth.list_commands(context):
        assert app.quoth.get_command(context, name).help
        assert f"quoth {name}" in text


def test_every_setting_and_source_is_in_the_docs(home):
    settings, sources = ((DOCS / name).read_text("utf-8") for name in ("reference/settings.md", "sources.md"))
    assert [name for name in descriptions() if f"| `{name}` |" not in settings] == []
    assert [source.name for source in each_source() if f"`{source.name}`" not in sources] == []
    home.mkdir()
    (home / "config.toml").write_text(dict(BLOCK.findall(settings))["toml"])
    assert "choir" in Settings.load(home).rooms


def test_the_demo_answers_its_questions():
    out = subprocess.check_output([sys.executable, ROOT / "examples" / "demo.py"], encoding="utf-8")
    assert "The ferry leaves at nine" in out and "No walnuts for me" in out
