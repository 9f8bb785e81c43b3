"""Dated facts in a note: list items that end with who said them and when. A replaced one moves under a heading."""

import re
from collections.abc import Sequence
from textwrap import indent

from quoth.core.notes import Note
from quoth.derived.curator.operations import Discarded, Fact
from quoth.notes.vault import editor
from quoth.notes.vault.frontmatter import split
from quoth.notes.vault.markdown import fold_name
from quoth.text.sentences import sentences_around

_HISTORY = "## Superseded"
_HISTORY_SECTION = re.compile(rf"^{_HISTORY}\n(?:(?!#{{1,2}} |\[\^).*(?:\n|\Z))*", re.MULTILINE)
# A fact's first line, and the indented lines that belong to it.
_ITEM = re.compile(
    r"^- .*\((?:(?P<by>[^()\n]*), )?(?P<day>\d{4}-\d\d-\d\d)\)(?:\[\^\w+\])*(?:\n+  .*)*(?=\n|\Z)", re.MULTILINE
)


def with_facts(text: str, facts: Sequence[Fact]) -> str:
    """A note's text with the facts that it lacks. Of two that conflict, the one that was said later stands."""
    for fact in facts:
        body = split(text).body.replace("\r\n", "\n")
        if not _is_known(body, fact):
            text = _replacing(text, body, fact) if fact.replaces.strip() else _adding(text, body, fact)
    return text


def current_text(note: Note) -> str:
    """Its body without what is superseded."""
    return _HISTORY_SECTION.sub("", note.body.replace("\r\n", "\n"))


def latest_day(note: Note) -> str:
    """The day of its newest dated fact, or "" if it has none."""
    return max((item["day"] for item in _ITEM.finditer(current_text(note))), default="")


def _is_known(body: str, fact: Fact) -> bool:
    """Words that were superseded can become true again, so among those only the same stamp counts."""
    opening, _, rest = _item(fact).partition("\n")
    current = _words(_blanked(body))
    is_current = f"{_words(opening.rpartition(' (')[0])} (" in current and _words(rest) in current
    return is_current or _words(_item(fact)) in _words(body)


def _adding(text: str, body: str, fact: Fact) -> str:
    """In order of date, among the dated facts."""
    items = [*_ITEM.finditer(_blanked(body))]
    if later := [item for item in items if fact.day and item["day"] > fact.day]:
        at, new = later[0].start(), f"{_item(fact)}\n"
    elif items:
        at, new = items[-1].end(), f"\n{_item(fact)}"
    elif history := _HISTORY_SECTION.search(body):
        at, new = history.start(), f"{_item(fact)}\n\n"
    else:
        return editor.append(text, _item(fact))
    return editor.replace_body(text, body[:at] + new + body[at:])


def _replacing(text: str, body: str, fact: Fact) -> str:
    current = _blanked(body)
    pattern = r"\s+".join(map(re.escape, fact.replaces.strip().removeprefix("- ").removesuffix("…").split()))
    found = [*re.finditer(pattern, current, re.IGNORECASE)]
    if len(found) != 1:
        raise Discarded(f"The fact to replace, {fact.replaces!r}, occurs {len(found)} times in the note.")
    start, end = found[0].span()
    if item := next((each for each in _ITEM.finditer(current) if each.start() <= start < each.end()), None):
        if (fact.day and fact.day < item["day"]) or (item["by"] or "", item["day"]) in fact.precedes:
            return _with_history(text, _item(fact), item["day"])
        (start, end), old, new = item.span(), item[0], _item(fact)
    else:
        # In the owner's prose, only the sentence goes.
        old = sentences_around(body, start, end).removeprefix("- ")
        start = body.rindex(old, 0, start + len(old))
        end, old, new = start + len(old), f"- {old}", _item(fact).removeprefix("- ")
    return _with_history(editor.replace_body(text, body[:start] + new + body[end:]), old, fact.day)


def _with_history(text: str, item: str, day: str) -> str:
    entry = f"- Until {day}: {item.removeprefix('- ')}" if day else item
    body = split(text).body.replace("\r\n", "\n")
    if not (history := _HISTORY_SECTION.search(body)):
        return editor.append(text, f"{_HISTORY}\n\n{entry}")
    at = history.start() + len(history[0].rstrip())
    return editor.replace_body(text, f"{body[:at]}\n{entry}{body[at:]}")


def _blanked(body: str) -> str:
    """The body at the same length, with nothing to find in what is superseded."""
    return _HISTORY_SECTION.sub(lambda found: re.sub(r".", "\0", found[0]), body)


def _item(fact: Fact) -> str:
    first, _, rest = fact.text.strip().removeprefix("- ").partition("\n")
    stamp = ", ".join(filter(None, [fact.by, fact.day])) or "undated"
    return f"- {first.strip()} ({stamp})" + (f"\n{indent(rest, '  ')}" if rest else "")


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\s.]+", fold_name(re.sub(r"Until \d{4}-\d\d-\d\d: ", "", text))))
