"""Finding the sentence of a message that a claim rests on, by the words that they share."""

import re

from quoth.text.prompts import content_words, stems
from quoth.text.sentences import split_sentences

# Beyond this, a message is something pasted.
_READ = 20_000
_QUOTED_LINES = re.compile(r"^(?:>.*+\n)++\s*+", re.MULTILINE)


def subject_of(text: str) -> set[str]:
    """The stems of a text's content words."""
    return stems(content_words(text))


def supporting_sentence(text: str, subject: set[str]) -> tuple[str, int]:
    """The sentence that holds most of a subject's stems, and how many. Among equals, the first that says something.

    Quoted lines, such as the question that a user answered, are another's words. They come with the reply's start.
    """
    read = text if len(text) <= _READ else text[:_READ].rpartition(" ")[0]
    sentences = [(each, subject_of(each)) for each in split_sentences(read)]
    sentence, own = max(sentences, key=lambda each: (len(each[1] & subject), len(each[1]) > 1), default=("", set()))
    return _with_reply(read, sentence), len(own & subject)


def _with_reply(text: str, sentence: str) -> str:
    line = text.rfind("\n", 0, text.find(sentence)) + 1
    quoted = _QUOTED_LINES.match(text, line)
    reply = split_sentences(text[quoted.end() :]) if quoted else None
    return quoted[0] + reply[0] if quoted and reply else sentence
