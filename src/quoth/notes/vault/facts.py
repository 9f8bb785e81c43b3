"""A plain fact as a note: its title, summary and tags are made from its words."""

import re

from quoth.core.errors import InvalidInput
from quoth.text.headlines import shortened
from quoth.text.sentences import BULLET, split_sentences
from quoth.text.titles import title_of

_TITLE_LENGTH, _SUMMARY_LENGTH = 100, 500


def summary_of(text: str) -> str:
    """Its first sentence. Raises InvalidInput if it has no words."""
    sentences = (BULLET.sub("", each).lstrip("#> ") for each in split_sentences(text) if not each.startswith("```"))
    first = next((each for each in sentences if any(map(str.isalnum, each))), None)
    if first is None:
        raise InvalidInput("There is no fact to save. Give it in a sentence.")
    return shortened(first.replace("[[", "").replace("]]", ""), _SUMMARY_LENGTH)


def title_for(summary: str) -> str:
    """Whole clauses if any fit, or else the first words. Letters of other scripts take more of a file's name."""
    return title_of(summary) or shortened(summary, _TITLE_LENGTH * len(summary) // len(summary.encode()))


def project_tag(project: str) -> str:
    return "project/" + (re.sub(r"\W+", "-", project).strip("-").lower() or "unnamed")


def differs_in_value(one: str, other: str) -> bool:
    """Whether two sentences are the same but for a last word with a digit, as with "listens on 5433" and "on 5434"."""
    (ours, our_value), (theirs, their_value) = (each.lower().rstrip(".!").rpartition(" ")[::2] for each in (one, other))
    has_digits = all(re.search(r"\d", each) for each in (our_value, their_value))
    return " " in ours and ours == theirs and our_value != their_value and has_digits
