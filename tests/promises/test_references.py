"""The references say what the code does."""

import inspect

from promises import library, references

from quoth import Memory


def test_the_references_are_current(tmp_path):
    with Memory(tmp_path) as memory:
        stale = [path.name for path, text in references.pages(memory).items() if path.read_text("utf-8") != text]
    assert stale == [], "run `make docs`"


def test_every_public_call_describes_itself_and_its_arguments(tmp_path):
    with Memory(tmp_path) as memory:
        calls = {f"{path}.{name}": each for path, _, members in library.calls(memory) for name, each in members.items()}
    functions = {path: each for path, each in calls.items() if inspect.isfunction(each)}
    assert [path for path, each in functions.items() if not references.sections(each)[0]] == []
    lacking = {
        path: {each.name for each in library.parameters(function)} - references.documented(function)
        for path, function in functions.items()
    }
    assert {path: names for path, names in lacking.items() if names} == {}
