import pytest

from quoth.text.standing_rules import rules_in_force, standing_rules


@pytest.mark.parametrize(
    "text",
    [
        "Always run the linter before you commit.",
        "no, never force-push to main",
        "From now on, write the changelog entry first",
        "please don't amend commits, it confuses reviewers",
        "We use pnpm here, not npm.",
        "Use uv instead of pip.",
        "stop adding docstrings to private helpers",
        "I told you not to edit generated files",
        "Don't use default exports in this repo",
        "No new dependencies, write it yourself",
        "Ab jetzt bitte Tabs statt Leerzeichen.",
    ],
)
def test_a_rule_is_found(text):
    assert [each.words for each in standing_rules(f"Thanks.\n{text}")] == [text]


@pytest.mark.parametrize(
    "text",
    [
        "don't commit yet",
        "don't change anything, just explain the cache",
        "don't run migrations for now",
        "don't touch the parser",
        "Use a map instead of a list.",
        "never mind, skip the cache",
        "It always fails on Windows",
        "Always fails on Windows",
        "Should we always squash commits?",
        "The guide says: never rebase shared branches",
        "```\n# Always close the socket\n```",
        "Never retry uploads. " + "The service must do much else. " * 30,
    ],
)
def test_an_order_for_the_moment_is_no_rule(text):
    assert list(standing_rules(text)) == []


def test_outright_and_repeated_rules_come_first():
    said = ["Never rebase shared branches.", "don't use mocks", "don't add emojis", "Don't use mocks!", "avoid globals"]
    assert [number for number, _ in rules_in_force(said)] == [3, 0, 4, 2]
