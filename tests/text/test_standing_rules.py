import pytest

from quoth.text.conflicts import conflict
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
        "don't use npm, just use pnpm",
        "pnpm, not npm",
        "use `uv` rather than `pip` for installs",
        "Next time run the linter before pushing.",
        "can you stop adding comments to every line?",
        "Always update the changelog if you change a flag",
        "Whenever you touch the schema, add a migration",
        "ask me before deleting branches",
        "Don't push without asking",
        "I hate it when you reformat untouched lines",
        "No emojis please",
        "Our convention is snake_case for columns",
        "you keep adding type casts",
        "please use British spelling",
        "keep each commit green",
        "and remember to use fixtures",
        "Ab jetzt bitte Tabs statt Leerzeichen.",
    ],
)
def test_a_rule_is_found(text):
    assert [each.words for each in standing_rules(f"Thanks.\n{text}")] == [text]


@pytest.mark.parametrize(
    "text",
    [
        "don't commit yet",
        "write the test first",
        "If the token expires, never retry the upload",
        "It uses yarn now, so why not npm?",
        "let's go with option 2, not 3",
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
    assert [each.wording.number for each in rules_in_force(enumerate(said))] == [3, 0, 4, 2]


def test_a_soft_order_stands_once_it_is_given_in_another_conversation():
    said = [("a", "write the test first"), ("a", "write the test first!"), ("a", "use fixtures")]
    assert rules_in_force(said) == []
    (rule,) = rules_in_force([*said, ("b", "ok, write tests first")])
    assert (rule.times, len(rule.sayings)) == (2, 3)


def test_rules_that_share_a_word_are_both_kept_and_a_reversal_is_no_repeat():
    said = ["Never force-push to main", "Never commit to main", "Use npm, not pnpm", "Use pnpm, not npm"]
    assert {each.wording.words: each.times for each in rules_in_force(enumerate(said))} == dict.fromkeys(
        [said[0], said[1], said[3]], 1
    )


def test_a_rule_is_cut_from_the_request_that_follows_it():
    assert [each.words for each in standing_rules("never squash commits - can you redo it?")] == [
        "never squash commits"
    ]


def test_the_question_above_an_answer_is_not_the_users():
    text = "> Should I always squash? " + "It keeps the log short. " * 40 + "\nNo, never squash my commits"
    assert [each.words for each in standing_rules(text)] == ["No, never squash my commits"]


@pytest.mark.parametrize(
    ("one", "other", "is_conflict"),
    [
        ("Use pnpm, not npm", "Always use npm", True),
        ("I prefer tabs", "I prefer spaces", True),
        ("I prefer tea over coffee", "I prefer coffee", True),
        ("Never squash commits", "Always squash commits before merging", True),
        ("Keep answers short", "I like detailed answers", True),
        ("My favourite editor is Helix", "My favourite editor is Zed", True),
        ("Use pnpm, not npm", "Don't use npm", False),
        ("Use tabs in Go", "Use spaces in Python", False),
        ("Never commit secrets", "Always run the tests before you commit", False),
        ("Don't forget to run the linter", "Always run the linter", False),
        ("Keep answers short", "Use long variable names", False),
    ],
)
def test_conflicts(one, other, is_conflict):
    assert conflict(one, other) is conflict(other, one) is is_conflict


@pytest.mark.parametrize(
    ("later", "stays"),
    [
        ("Use npm, not pnpm, for the docs folder.", True),
        ("From now on use npm, not pnpm.", False),
        ("Use npm, not pnpm, for everything.", False),
        ("In the future, use npm, not pnpm.", False),
        ("In this repo use npm, not pnpm.", False),
    ],
)
def test_an_exception_for_one_place_does_not_end_a_rule(later, stays):
    rule = "Use pnpm, not npm."
    assert {each.wording.words for each in rules_in_force(enumerate([rule, later]))} == {later, *[rule] * stays}


@pytest.mark.parametrize("lead", ["Here is the error:", "I get this linter warning:", "From the README:"])
def test_pasted_text_gives_no_orders(lead):
    text = f"Never amend commits.\n{lead}\nAlways call close() before exit."
    assert [each.words for each in standing_rules(text)] == ["Never amend commits."]
