"""All that a program may rely on, and the snapshot of it."""

from pathlib import Path

from promises import answers, front_ends, library

from quoth import Memory

SNAPSHOT = Path(__file__).with_name("surface.txt")


def promised():
    return set(SNAPSHOT.read_text("utf-8").splitlines())


def present(scratch, capsys):
    with Memory(scratch / "empty") as memory:
        facts = {
            *library.facts(memory),
            *front_ends.command_facts(),
            *front_ends.mcp_facts(memory),
            *front_ends.route_facts(memory),
        }
    return facts | set(answers.facts(scratch, capsys))
