"""The items of an agent's to-do list that are really open."""

import re

from quoth.chats.work import effects_of
from quoth.core.work import Excerpt
from quoth.derived.profile.quotes import shortened
from quoth.derived.profile.work_log import LINE_LENGTH, WorkLog, is_todo_list, is_undone
from quoth.text.prompts import content_words, stems, topic_words

_MOST_TODOS = 10
# After so many reports of other work, nobody is following a to-do list any more.
_OUTLASTING_REPORTS = 3
_COMPLETE = re.compile(r"(?i)\b(?:completed?|done|finished|implemented)\b")
_TICKED = re.compile(r"\[x\] task (\d{1,9})\b")


def open_todos(log: WorkLog) -> list[Excerpt]:
    """The first few, in the list's order."""
    return _still_open(log)[:_MOST_TODOS]


def _still_open(log: WorkLog) -> list[Excerpt]:
    """Agents forget to tick their lists, so an item is open only while nothing later says otherwise."""
    todos = [
        Excerpt(text=_headline(each.text), ref=each.ref)
        for each in log.work.todos[: 5 * _MOST_TODOS]
        if not _is_passed(log, each)
    ]
    if not todos:
        return []
    last = next(filter(is_todo_list, reversed(log.records)))
    reports = [each for each in log.reports if log.numbers[each.id] > log.numbers[last.id]]
    if len(reports) >= _OUTLASTING_REPORTS:
        return []
    if all(is_todo_list(each) and _TICKED.search(each.text) for each in log.records[-2:]):
        # It was cut off while it caught up with its list.
        return [Excerpt(text=f"Not ticked off, and perhaps done:\n{each.text}", ref=each.ref) for each in todos]
    if not log.has_calls_after(last.id):
        return todos
    left = [each for each in todos if not (reports and log.was_done_after(last.id, each.text))]
    if left[:1] != todos[:1] or not (log.has_changes_after(last.id) or "[~]" in last.text):
        return left
    told = [each.text for report in reports for each in log.read(report)]
    undone = stems({word for each in filter(is_undone, told) for word in content_words(each)})
    is_complete = any(_COMPLETE.search(each) and not is_undone(each) for each in told)
    if is_complete and not undone & stems(topic_words(left[0].text.partition(":")[0])):
        return left[1:]
    return [Excerpt(text=f"Begun, and not ticked off:\n{left[0].text}", ref=left[0].ref), *left[1:]]


def _is_passed(log: WorkLog, todo: Excerpt) -> bool:
    """Whether a numbered item was left behind: later ones were ticked, and the work has moved on."""
    written = log.by_ref[todo.ref]
    number = str(effects_of(written).get("task"))
    later = log.after(written.id)
    ticked = (int(found) for each in filter(is_todo_list, later) for found in _TICKED.findall(each.text))
    reports = sum(log.numbers[each.id] > log.numbers[written.id] for each in log.reports)
    has_moved_on = reports >= _OUTLASTING_REPORTS or any(effects_of(each).get("commits") for each in later)
    return number.isdecimal() and has_moved_on and any(each > int(number) for each in ticked)


def _headline(todo: str) -> str:
    """Some hosts put a long description after an item's subject."""
    subject = todo.partition(": ")[0]
    return subject if subject.count(" ") >= 2 else shortened(todo, LINE_LENGTH)
