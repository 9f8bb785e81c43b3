"""The points of a hand-off that a conversation's work gives: its goal, what it did, and where it stopped."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import takewhile

from quoth.chats.work import effects_of
from quoth.core.work import Excerpt
from quoth.derived.profile.quotes import EACH_END, gist, shortened, takes_back
from quoth.derived.profile.todos import open_todos
from quoth.derived.profile.work_log import INQUIRY, LINE_LENGTH, WorkLog, is_plan, is_prompt, is_todo_list
from quoth.store.handoffs import PointRow
from quoth.store.work import WorkRecord
from quoth.text.corrections import is_correction
from quoth.text.prompts import content_words, topic_words
from quoth.text.prose import is_question
from quoth.text.standing_rules import standing_rules

_MOST_REPORTS, _MOST_COMMITS, _MOST_FILES = 5, 6, 15
_LATER_GOALS, _GOAL_LINES = 3, 5
_REPORT_LENGTH, _PLAN_LENGTH, _CALL_LENGTH = 240, 700, 100
_FEWEST_REPEATED = 8
_PLAN_STEP = re.compile(r"(?im)^(?:#{2,4} +(?=(?:\d+[.):]|(?:step|task|phase|part) \d))|(?=\d+[.)] ))(.+)")
# After an article it is a thing to build: "write the rollback script".
_UNDOING = re.compile(
    r"(?i).{0,40}(?<!\bthe )(?<!\ba )(?<!\ban )\b(?:revert|roll ?back|undo|abandon|scrap|discard|throw (?:\w+ )?away)\b"
    r"(?!.*\?)"
)
_NO_RESULT = ", with no result recorded:"
_DISPUTE = re.compile(
    r"(?i)\bstill (?:fail|broken|not\b|doesn|see|get|happen|the same)|\b(?:did|does)(?:n't| not) (?:work|fix|help)"
    r"|\bsame (?:error|issue|problem)\b"
)
_STOPS = {
    "interrupted": "It stops with no report, after this call:",
    "refused": "It stops after this call was refused:",
    "failed": "It stops after this call failed:",
    "plan": "It stops with this plan, before any work on it:",
}


def work_points(log: WorkLog) -> list[PointRow]:
    """The goal, the branch, what was done, the files changed, and the work left."""
    work = log.work
    inside = (each for each in work.files if log.is_inside(each.name, each.path))
    files = sorted(inside, key=lambda each: -each.changes)[:_MOST_FILES]
    found = [
        *_goals(log),
        *(log.point("branch", each.text, each.ref) for each in work.branches[-1:]),
        *sorted(_done(log), key=lambda each: log.numbers[each.message_id or 0]),
        *(log.point("changed", each.name, each.ref) for each in files),
        *_stop(log),
        *(log.point("unfinished", each.text, each.ref) for each in open_todos(log)),
    ]
    once = {(each.section, each.text): each for each in found}
    return [each for each in once.values() if not log.repeats_secret(each.text)]


def last_plan(log: WorkLog) -> Excerpt | None:
    """The heading and the steps of the last plan that was not refused."""
    plan = next(filter(is_plan, reversed(log.records)), None)
    if plan is None:
        return None
    statements = log.read(plan)
    steps = list(_PLAN_STEP.finditer(log.masker(plan).span(0, min(len(plan.text), 10 * EACH_END))))
    # Where the steps have headings, numbered lines are details.
    steps = [each for each in steps if each[0].startswith("#")] or steps
    outline = [*(each.text for each in statements[:1]), *(shortened(each[1], LINE_LENGTH) for each in steps)]
    text = shortened("\n".join(outline), _PLAN_LENGTH) if steps else gist(statements, _PLAN_LENGTH)
    return None if log.repeats_secret(text) else Excerpt(text=text, ref=plan.ref)


def corrections_in(log: WorkLog) -> list[Excerpt]:
    """The user's corrections, and the rules that they gave before there was anything to correct, in order."""
    # What is typed at an interruption is often a question or something pasted.
    found = {
        each.ref: each
        for each in log.work.corrections
        if is_correction(each.text) or not (is_question(each.text) or each.text.endswith("…"))
    }
    for prompt in filter(is_prompt, log.records):
        if prompt.ref not in found and (rules := [each.words for each in standing_rules(prompt.text)]):
            found[prompt.ref] = Excerpt(text=" ".join(map(log.masker(prompt).quote, rules)), ref=prompt.ref)
    return sorted(found.values(), key=log.place_of)


def _goals(log: WorkLog) -> Iterator[PointRow]:
    """The opening request, and the later ones that led to most of the changes."""
    said = (each for each in log.records if each.kind == "message")
    # A bare slash command is not stored, so the reply has to tell what it was for.
    unprompted = list(takewhile(lambda each: not is_prompt(each), said))
    if unprompted and not is_plan(unprompted[0]) and (text := gist(log.read(unprompted[0]), LINE_LENGTH)):
        yield PointRow("goal", text, unprompted[0].id)
    # "Answer the review comments" names no subject, and yet what comes later only follows up on it.
    first = next(filter(is_prompt, log.records), None)
    goal = log.work.goal
    is_told = unprompted or (first and goal and goal.ref == first.ref)
    if first and not is_told and len(content_words(first.text[:LINE_LENGTH])) > 1:
        yield PointRow("goal", shortened(log.masker(first).opening(LINE_LENGTH), LINE_LENGTH), first.id)
    changes = Counter[Excerpt]()
    for file in log.work.files:
        if file.why and file.why != goal and _is_goal(file.why.text):
            changes[file.why] += file.changes
    later = sorted((each for each, _ in changes.most_common(_LATER_GOALS)), key=log.place_of)
    if goal:
        yield log.point("goal", goal.text, goal.ref)
    yield from (log.point("goal", shortened(each.text, LINE_LENGTH), each.ref) for each in later)


def _done(log: WorkLog) -> Iterator[PointRow]:
    """Only the last reports, so that none is shown without a later one that undid it."""
    # One with the subject of an earlier one has nearly always amended it.
    commits = {each.subject or each.ref: each for each in log.work.commits}.values()
    pending = log.records[-1].ref if log.records and "outcome" not in log.records[-1].meta else None
    for commit in [each for each in commits if not (each.undone or log.is_elsewhere(each.ref))][-_MOST_COMMITS:]:
        name = "Commit" + _NO_RESULT * (not commit.hash and commit.ref == pending)
        yield log.point("done", " ".join(filter(None, [name, commit.hash, commit.subject])), commit.ref)
    for opened in log.work.pull_requests[-_MOST_COMMITS:]:
        name = "Pull request" + _NO_RESULT * (not opened.url and opened.ref == pending)
        yield log.point("done", " ".join(filter(None, [name, opened.url, opened.title])), opened.ref)
    reports = log.reports[-_MOST_REPORTS:]
    for prompt in filter(is_prompt, log.after(reports[0].id) if reports else ()):
        typed = log.read(prompt)[:2] if "\n" not in prompt.text.strip() else []
        if undoing := [each for each in typed if _UNDOING.match(each.text)]:
            yield PointRow("done", f"Then the user said:\n{shortened(undoing[0].text, LINE_LENGTH)}", prompt.id)
    for report in reports:
        if _is_disputed(log, report) or _is_retracted(log, report):
            continue
        if text := gist(log.read(report), _REPORT_LENGTH, as_past=True):
            yield PointRow("done", text, report.id)


def _is_disputed(log: WorkLog, report: WorkRecord) -> bool:
    """Whether the user answered that it did not work, or came back with the same complaint."""
    answer = next(filter(is_prompt, log.after(report.id)), None)
    request = next(filter(is_prompt, reversed(log.records[: log.numbers[report.id]])), None)
    if answer is None:
        return False
    before, after = (content_words(each.text[:EACH_END]) if each else set() for each in (request, answer))
    is_repeated = len(after) >= _FEWEST_REPEATED and 2 * len(before & after) > len(after)
    return is_repeated or bool(_DISPUTE.search(answer.text[:LINE_LENGTH]))


def _is_retracted(log: WorkLog, report: WorkRecord) -> bool:
    """Whether the agent took something back after it, up to and with its next report."""
    following = next((each for each in log.reports if log.numbers[each.id] > log.numbers[report.id]), None)
    between = takewhile(lambda each: each is not following, log.after(report.id))
    replies = (each for each in (*between, following) if each and each.kind == "message" and not is_prompt(each))
    return any(takes_back(each.text[:_REPORT_LENGTH]) for each in replies)


def _stop(log: WorkLog) -> Iterator[PointRow]:
    """Where the work was cut off, if it was. A commit ends a piece of work as well as a report does."""
    ending = log.work.ending
    if ending is None or any(map(is_prompt, log.after(log.by_ref[ending.ref].id))):
        return
    acts = (each for each in reversed(log.records) if each.kind != "system" and not each.meta.get("output"))
    last = next((each for each in acts if not is_todo_list(each)), None)
    if last is None or last.role != "assistant" or effects_of(last).keys() & {"commits", "pull_requests"}:
        return
    is_proposed = is_plan(last) and "tool" in last.meta
    if is_proposed or last.kind == "tool":
        opening = _STOPS["plan"] if is_proposed else _STOPS.get(ending.state, _STOPS["interrupted"])
        words = log.masker(last).opening(_CALL_LENGTH).partition("\n")[0].lstrip("# ")
        yield PointRow("unfinished", f"{opening}\n{shortened(words, _CALL_LENGTH)}", last.id)


def is_stop(point: str) -> bool:
    """Whether a point of work left only says where the session was cut off."""
    return point.startswith(tuple(_STOPS.values()))


def _is_goal(request: str) -> bool:
    """Whether a request names work, as a question or pasted output does not."""
    return request.count("\n") <= _GOAL_LINES and len(topic_words(request)) > 1 and not INQUIRY.match(request)
