import pytest

from quoth.text import headlines
from quoth.text.prompts import topic_words


@pytest.mark.parametrize(
    "prompt",
    [
        *("yes", "Yes, please go ahead!", "option 2", "LGTM, ship it", "commit this", "commit and push, open a PR"),
        *("Excellent work, thank you!", "run the tests again", "fix the lint errors", "Implement the following plan"),
        *("ja, mach weiter", "sí, adelante", "да, продолжай", "好的，继续", "はい、お願いします", ""),
    ],
)
def test_steering_and_chores_have_no_topic(prompt):
    assert not topic_words(prompt) and headlines.of_prompt(prompt) is None


@pytest.mark.parametrize(
    ("prompt", "line"),
    [
        ("Fix the login test", "Fix the login test"),
        ("ok, can you please add a dark mode?", "add a dark mode?"),
        ("I got this feedback on the PR:\n\n- The gauge cache never expires.", "The gauge cache never expires"),
        ("```\npanic: nil map write\n```\nwhy does the tide importer crash?", "why does the tide importer crash?"),
        ("> Which database should hold readings?\nUse SQLite for the gauges", "Use SQLite for the gauges"),
        ("The chart is blank. It lacks tide data.", "The chart is blank · It lacks tide data"),
        ("split /home/ana/code/tides/src/chart.py by layer", "split …/src/chart.py by layer"),
        ("Die Gezeitentabelle überspringt einen Tag", "Die Gezeitentabelle überspringt einen Tag"),
        ("修复潮汐表的闰年问题", "修复潮汐表的闰年问题"),
        (
            "review the changes in this branch and check that the harbour forecasts expire after one hour",
            "check that the harbour forecasts expire after one hour",
        ),
    ],
)
def test_a_prompt_gives_the_sentence_that_names_its_subject(prompt, line):
    assert headlines.of_prompt(prompt) == line


def test_a_long_line_is_cut_between_words():
    line = headlines.of_prompt("rename " + "the harbour gauge of " * 20)
    assert len(line) <= headlines.LONGEST and line.endswith(("harbour…", "gauge…"))


@pytest.mark.parametrize(
    ("plan", "line"),
    [
        ("# Implementation Plan: `tides` command\n\nText.", "`tides` command"),
        ("# Plan\n\n## Context\n\nThe harbour forecasts are fetched twice.", "The harbour forecasts are fetched twice"),
        ("# Summary\n\nAll done.", None),
    ],
)
def test_a_plan_gives_its_heading_unless_that_names_a_section(plan, line):
    assert headlines.of_plan(plan) == line
