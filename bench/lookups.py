"""Make look-ups from a set's own messages: a few words remembered from one sentence.

The labelled questions are all long and well formed, and their evidence is mostly short. People also type two
keywords, and expect the message that holds them however long it is and whoever wrote it.
"""

import random
from collections import Counter, defaultdict

from labelled import Asked, LabelledSet, Row

from quoth.text.passages import passages
from quoth.text.stopwords import ENGLISH
from quoth.text.terms import is_unspaced, words

_WORDINGS = ("{}", "{}", "what about the {}?", "what is the {}?", "where did we mention {}?", "do you have the {}?")
# A word that more messages than this hold is not what someone remembers a message by.
_MEMORABLE = 3


def lookups(labelled: LabelledSet, count: int) -> list[Asked]:
    chance = random.Random(0)
    spaces: dict[str, list[Row]] = defaultdict(list)
    for message in labelled.messages:
        spaces[message["space"]].append(message)
    chosen = sorted(spaces)[:20]
    made = []
    for space in chosen:
        holders = Counter(word for message in spaces[space] for word in set(_topic_words(message["text"])))
        for message in chance.sample(spaces[space], min(len(spaces[space]), count // len(chosen))):
            start, end = chance.choice(passages(message["text"]))
            said = _topic_words(message["text"][start:end])
            if rare := [place for place, word in enumerate(said) if holders[word] <= _MEMORABLE]:
                place = chance.choice(rare)
                near = range(max(place - 3, 0), min(place + 4, len(said)))
                picked = sorted({place, *chance.sample(near, min(len(near), chance.randint(0, 3)))})
                text = chance.choice(_WORDINGS).format(" ".join(said[each] for each in picked))
                made.append(Asked(space, text, frozenset({message["id"]})))
    return made


def _topic_words(text: str) -> list[str]:
    return [word for word in words(text.lower()) if len(word) > 2 and word not in ENGLISH and not is_unspaced(word)]
