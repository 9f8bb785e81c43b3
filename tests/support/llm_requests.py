"""Asking the configured model about a few pieces of data."""

from pydantic import BaseModel

from quoth import Memory
from quoth.llm import ModelRun


class Facts(BaseModel):
    facts: list[str]


def ask(home, *pieces, space=None, check=lambda _: None, **options):
    """Each piece's facts, or None where it failed, and the run's usage. A piece is named by its own text."""
    answers = []
    with Memory(home) as memory, ModelRun(memory._scope(space), "some notes", **options) as run:
        for piece in pieces:
            answer = run.ask(Facts, "List the facts.", piece, name=piece, check=check)
            answers.append(answer and answer.facts)
    return answers, run.usage


def holds(home, text):
    """Whether any file in the home has the text."""
    return any(text.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())
