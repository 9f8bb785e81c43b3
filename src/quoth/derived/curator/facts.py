"""Dated facts in a note: list items that end with who said them and when. A replaced one moves under a heading."""

import re
from collections.abc import Sequence
from dataclasses import replace
from textwrap import indent

from quoth.core.notes import Note
from quoth.derived.curator.operations import Discarded, Fact, text_of
from quoth.notes.vault import editor
from quoth.notes.vault.citations import SOURCES, citations_in, sources_comment, stamp_of, without_sources
from quoth.notes.vault.frontmatter import split
from quoth.notes.vault.markdown import fold_name
from quoth.text.sentences import sentences_around

_HISTORY = "## Superseded"
_HISTORY_SECTION = re.compile(rf"^{_HISTORY}\n(?:(?!#{{1,2}} |\[\^).*(?:\n|\Z))*", re.MULTILINE)
_STAMP = re.compile(rf" ?\((?P<stamp>(?:[^()\n]*, )?(?P<day>\d{{4}}-\d\d-\d\d))\)(?:\[\^\w+\])*(?:{SOURCES.pattern})?")
# A fact's first line, and the indented lines that belong to it.
_ITEM = re.compile(rf"^- (?P<opening>.*){_STAMP.pattern}(?P<rest>(?:\n+  .*)*)(?=\n|\Z)", re.MULTILINE)


def with_facts(text: str, facts: Sequence[Fact]) -> str:
    """A note's text with the facts that it lacks. Of two that conflict, the one that was said later stands."""
    for fact in facts:
        body = _body(text)
        same = next((item for item in _ITEM.finditer(_blanked(body)) if _says(item, fact)), None)
        if same and _order(text, fact, same) > 0:
            text = _renewing(text, same, fact)
        elif not _is_known(body, fact):
            text = _replacing(text, body, fact) if fact.replaces.strip() else _adding(text, body, fact)
    return text


def current_text(note: Note) -> str:
    """Its body as a model needs it: without what is superseded, and without the facts' refs."""
    return without_sources(_HISTORY_SECTION.sub("", note.body.replace("\r\n", "\n")))


def latest_day(note: Note) -> str:
    """The day of its newest dated fact, or "" if it has none."""
    return max((item["day"] for item in _ITEM.finditer(current_text(note))), default="")


def overrules(fact: Fact, note: Note) -> bool:
    """Whether it would take the place of something that the note says now."""
    text = text_of(note)
    body = _body(text)
    found = _replaced(body, fact)
    return len(found) == 1 and _order(text, fact, _statement(body, *found[0])[2]) >= 0


def _order(text: str, fact: Fact, other: re.Match[str] | None) -> int:
    """1 if it was said after the note's fact with that stamp, -1 if before, and 0 if nothing tells."""
    if not (other and fact.day):
        return 0
    if fact.day != other["day"]:
        return 1 if fact.day > other["day"] else -1
    # A fact that was rewritten without its refs may be from any message of its author on that day.
    alike = [each.ref for each in citations_in(text) if _words(each.source) == _words(other["stamp"])]
    refs = set(_refs(other)[:1] or alike)
    return (refs <= fact.follows) - (refs <= fact.precedes)


def _says(item: re.Match[str], fact: Fact) -> bool:
    return _words(item["opening"] + item["rest"]) == _words(fact.text.strip().removeprefix("- "))


def _is_known(body: str, fact: Fact) -> bool:
    """Words that were superseded can become true again, so among those only the same message counts."""
    opening, _, rest = fact.text.strip().removeprefix("- ").partition("\n")
    current = _words(without_sources(_blanked(body)))
    if f"{_words(opening)} (" in current and _words(rest) in current:
        return True
    said, stamp = (item for item in _ITEM.finditer(body) if _says(item, fact)), stamp_of(fact.by, fact.day)
    return any(fact.refs[0] in _refs(item) if item["refs"] else item["stamp"] == stamp for item in said)


def _renewing(text: str, same: re.Match[str], fact: Fact) -> str:
    """A fact that is said again takes the new date. It keeps its earlier refs, since its words may be from those."""
    body, fact = _body(text), replace(fact, refs=[*fact.refs, *_refs(same)])
    text = editor.replace_body(text, body[: same.start()] + body[same.end() :].removeprefix("\n"))
    body = _body(text)
    return _replacing(text, body, fact) if len(_replaced(body, fact)) == 1 else _adding(text, body, fact)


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
    found = _replaced(body, fact)
    if len(found) != 1:
        raise Discarded(f"The fact to replace, {fact.replaces!r}, occurs {len(found)} times in the note.")
    start, end, stamp = _statement(body, *found[0])
    if stamp and _order(text, fact, stamp) < 0:
        return _with_history(text, _item(fact), stamp["day"])
    replaced = editor.replace_body(text, body[:start] + _item(fact).removeprefix("- ") + body[end:])
    return _with_history(replaced, f"- {body[start:end]}", fact.day)


def _replaced(body: str, fact: Fact) -> list[tuple[int, int]]:
    """The places of the words that it replaces. They were copied from a text without refs."""
    pieces = fact.replaces.strip().removeprefix("- ").removesuffix("…").split()
    current = SOURCES.sub(lambda found: " " * len(found[0]), _blanked(body))
    pattern = r"\s+".join(map(re.escape, pieces))
    return [found.span() for found in re.finditer(pattern, current, re.IGNORECASE)] if pieces else []


def _statement(body: str, start: int, end: int) -> tuple[int, int, re.Match[str] | None]:
    """The span of the fact around these words, with its stamp. In the owner's prose, that is only the sentence."""
    if item := next((each for each in _ITEM.finditer(_blanked(body)) if each.start() <= start < each.end()), None):
        return item.start("opening"), item.end(), item
    sentence = sentences_around(body, start, end).removeprefix("- ")
    start = body.rindex(sentence, 0, start + len(sentence))
    stamp = _STAMP.search(body, start)
    if stamp and stamp.start() <= start + len(sentence):
        return start, stamp.end(), stamp
    return start, start + len(sentence), None


def _with_history(text: str, item: str, day: str) -> str:
    entry = f"- Until {day}: {item.removeprefix('- ')}" if day else item
    body = _body(text)
    if not (history := _HISTORY_SECTION.search(body)):
        return editor.append(text, f"{_HISTORY}\n\n{entry}")
    at = history.start() + len(history[0].rstrip())
    return editor.replace_body(text, f"{body[:at]}\n{entry}{body[at:]}")


def _body(text: str) -> str:
    return split(text).body.replace("\r\n", "\n")


def _blanked(body: str) -> str:
    """The body at the same length, with nothing to find in what is superseded."""
    return _HISTORY_SECTION.sub(lambda found: re.sub(r".", "\0", found[0]), body)


def _item(fact: Fact) -> str:
    first, _, rest = fact.text.strip().removeprefix("- ").partition("\n")
    line = f"- {first.strip()} ({stamp_of(fact.by, fact.day)}){sources_comment(fact.refs)}"
    return f"{line}\n{indent(rest, '  ')}" if rest else line


def _refs(stamp: re.Match[str]) -> list[str]:
    """A fact's messages. The first is the one that its stamp is from."""
    return (stamp["refs"] or "").split()


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\s.]+", fold_name(re.sub(r"Until \d{4}-\d\d-\d\d: ", "", text))))
