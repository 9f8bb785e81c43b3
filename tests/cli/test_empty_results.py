"""An empty result says so if its cause may be a typing error."""

from pathlib import Path

import pytest

SAMPLE = Path(__file__).parents[2] / "examples" / "sample"


@pytest.fixture
def filled(quoth):
    quoth("import", SAMPLE, "--unlinked", "--space", "work", "--no-embed")
    return quoth


def test_a_mistyped_space_is_named(filled):
    for line in ("search ferry", "conversations", "sessions", "people", "status", "forget --matching ferry --yes"):
        assert "There is no space 'wrok' yet. Did you mean 'work'?" in filled(*line.split(), "--space", "wrok").err
    assert "There is no space 'default' yet. `quoth status` lists" in filled("search", "ferry").err
    assert filled("people", "--space", "work").err == ""


def test_a_mistyped_project_or_source_is_named(filled):
    for line in ("search ferry", "conversations", "sessions"):
        words = [*line.split(), "--space", "work"]
        assert "source 'whatsap'. Did you mean 'whatsapp'?" in filled(*words, "--source", "whatsap").err
        assert "project 'shpo'. Did you mean 'shop'?" in filled(*words, "--project", "shpo").err
        assert "No conversation here" not in filled(*words, "--project", "Shop", "--source", "whatsapp").err


def test_an_empty_home_is_named(quoth, home):
    assert quoth("search", "ferry", "--space", "work").err.endswith(f"Nothing was imported into {home} yet.\n")
    assert not home.exists()


def test_conversations_take_a_limit(filled):
    result = filled("conversations", "--space", "work", "--limit", 1, "--json")
    assert [each["title"] for each in result.json["conversations"]] == ["Checkout connection resets"]
    assert "Raise --limit" in result.err


def test_an_option_before_the_subcommand_counts(quoth):
    assert quoth("tasks", "--closed", "list").out == "No task is closed.\n"
