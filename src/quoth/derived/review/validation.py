"""What each kind of proposal must say, and finding its quote in its message."""

import re
import unicodedata
from datetime import datetime
from hashlib import sha256
from typing import Any, NamedTuple, get_args

from quoth.chats import promises
from quoth.core.errors import InvalidInput
from quoth.core.names import folded
from quoth.core.review import (
    Entity,
    ProposedChange,
    ProposedDecision,
    ProposedInsight,
    ProposedMention,
    ProposedPreference,
    ProposedRelationship,
    ProposedTask,
)
from quoth.core.turns import PersonKind
from quoth.derived.profile import validation
from quoth.notes.vault.contract import checked_text, safe_title
from quoth.text.terms import is_unspaced
from quoth.text.titles import title_of

NAME_LENGTH = 120
SENTENCE_LENGTH = 500
_RATIONALE = 2000
# A model reads text with these escaped, and may quote it as it read it.
_ESCAPES = (("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&"))


class ProposalText(NamedTuple):
    summary: str
    details: dict[str, Any]
    # What tells it from another proposal of its kind about the same message.
    content: list[str]


def written_texts(proposed: ProposedInsight) -> list[str]:
    """All that the producer wrote itself."""
    if isinstance(proposed, ProposedPreference):
        return [proposed.value, proposed.category, f"{proposed.key}: {proposed.value}"]
    fields = (each.name if isinstance(each, Entity) else each for each in vars(proposed).values())
    return [each for each in fields if isinstance(each, str)]


def describe_insight(proposed: ProposedInsight, quote: str, said: datetime | None) -> ProposalText:
    """Check and tidy what an insight says. Raises InvalidInput."""
    match proposed:
        case ProposedMention():
            name, kind = checked_entity(proposed.entity)
            if not any(word in folded(quote) for word in re.findall(r"\w+", folded(name))):
                raise InvalidInput("The quote of a mention has to hold the name.")
            return ProposalText(name, {"entities": [(name, kind)]}, [name])
        case ProposedTask():
            text = checked_line(proposed.text, "task", SENTENCE_LENGTH)
            due = checked_line(proposed.due, "due hint", NAME_LENGTH) if proposed.due and proposed.due.strip() else None
            due, dated = due or promises.near_day(text), promises.dated(text, said)
            who = checked_line(proposed.who, "name", NAME_LENGTH) if proposed.who else None
            details = {"text": dated, "due": due, "due_date": promises.due_date(due, said), "who": who}
            return ProposalText(dated, details, [text])
        case ProposedPreference():
            key, category = validation.key(proposed.key), validation.category(proposed.category)
            value = validation.value(key, checked_line(proposed.value, "preference", SENTENCE_LENGTH))
            return ProposalText(value, {"key": key, "value": value, "category": category}, [value])
        case ProposedRelationship():
            ends = [checked_entity(proposed.subject), checked_entity(proposed.object)]
            if folded(ends[0][0]) == folded(ends[1][0]):
                raise InvalidInput("A relationship needs two different entities.")
            relation = checked_line(proposed.relation.replace("_", " "), "relation", NAME_LENGTH)
            content = [ends[0][0], relation, ends[1][0]]
            return ProposalText(" ".join(content), {"relation": relation, "entities": ends}, content)
        case ProposedDecision():
            text = checked_text(checked_line(proposed.text, "decision", SENTENCE_LENGTH))
            dated, untitled = promises.dated(text, said), f"Decision of {said.date()}" if said else "Untitled decision"
            title = safe_title((proposed.title or "").strip() or title_of(dated) or untitled)
            return ProposalText(dated, {"text": dated, "title": title}, [text])


def describe_change(change: ProposedChange) -> tuple[str, dict[str, Any]]:
    """A change's summary and details, checked and tidied. Raises InvalidInput."""
    if change.confidence is not None and not 0 <= change.confidence <= 1:
        raise InvalidInput("A confidence lies between 0 and 1.")
    return checked_line(change.what, "change's description", SENTENCE_LENGTH), {
        "operation": checked_line(change.operation, "operation", NAME_LENGTH),
        "rationale": checked_line(change.rationale, "rationale", _RATIONALE),
        "confidence": change.confidence,
        "paths": [file.path for file in change.files],
    }


def checked_entity(entity: Entity) -> tuple[str, PersonKind]:
    if entity.kind not in get_args(PersonKind):
        raise InvalidInput("An entity is a person or an organisation.")
    return checked_line(entity.name, "name", NAME_LENGTH), entity.kind


def checked_line(text: str, what: str, most: int) -> str:
    line = " ".join(text.split())
    if not any(map(str.isalnum, line)) or len(line) > most:
        raise InvalidInput(f"The {what} needs some words, in at most {most:,} characters.")
    return line


def locate(quote: str, text: str) -> tuple[int, int] | None:
    """The range of a quote in a text: the same whole words, whatever the white space between them."""
    unescaped = quote
    for escape, sign in _ESCAPES:
        unescaped = unescaped.replace(escape, sign)
    for wording in dict.fromkeys([quote, unescaped]):
        pattern, start = re.compile(r"\s+".join(map(re.escape, wording.split()))), 0
        while found := pattern.search(text, start):
            if not any(_is_inside_a_word(text, edge) for edge in found.span()):
                return found.span()
            start = found.start() + 1
    return None


def _is_inside_a_word(text: str, at: int) -> bool:
    """The "can" of "can't" is no word either. A script without spaces can be cut anywhere."""
    if not 0 < at < len(text):
        return False
    is_spelled = (unicodedata.category(sign)[0] in "LMN" and not is_unspaced(sign) for sign in text[at - 1 : at + 1])
    return all(is_spelled) or text[at - 1 : at + 2].lower() in ("n't", "n’t")


def text_version(text: str) -> str:
    """A hash that tells whether a text has changed."""
    return sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
