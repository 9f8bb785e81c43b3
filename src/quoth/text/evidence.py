"""Finding the sentence of a message that a claim rests on, by the words that they share."""

from quoth.text.prompts import content_words, stems
from quoth.text.sentences import split_sentences

# Beyond this, a message is something pasted.
_READ = 20_000


def subject_of(text: str) -> set[str]:
    """The stems of a text's content words."""
    return stems(content_words(text))


def supporting_sentence(text: str, subject: set[str]) -> tuple[str, int]:
    """The sentence that holds most of a subject's stems, and how many. Among equals, the first that says something."""
    read = text if len(text) <= _READ else text[:_READ].rpartition(" ")[0]
    sentences = [(each, subject_of(each)) for each in split_sentences(read)]
    sentence, own = max(sentences, key=lambda each: (len(each[1] & subject), len(each[1]) > 1), default=("", set()))
    return sentence, len(own & subject)
