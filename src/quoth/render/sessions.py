"""Sessions and projects for a model: a list of them, or one session's manifest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import tzinfo

from quoth.core.records import Project, Reading, Session
from quoth.core.work import Excerpt, Work
from quoth.render.markup import element, for_model, line_for_model, masked_line
from quoth.render.plain import fitting, period, quarters

_TITLE_LENGTH = 80
_KEYWORDS = 5
_WHY_LENGTH = 160
_ITEM_LENGTH = 200
_REPLY_LENGTH = 400
# How many items of each list a manifest shows: the first of these numbers that fits.
_ITEMS = (8, 5, 3, 2, 1)
_FILES_FOR_AN_ITEM = 3


def heading_for_model(reading: Reading, zone: tzinfo, budget: int) -> str:
    """What stands above the messages of a reading. It takes up to a third of the budget: the words matter more."""
    notice = "".join(fitting([for_model(reading.notice) + "\n"] if reading.notice else [], budget // 3))
    if session := reading.session:
        session = replace(session, work=None) if reading.after else session
        # An outline and an end have the last reply among their messages.
        with_reply = reading.view not in ("outline", "end")
        return notice + _manifest(session, zone, 4 * (budget // 3) - quarters(notice), with_reply)
    refs = {"ref": reading.messages[0].conversation_ref, "session": reading.focus and reading.focus.session_ref}
    line = element("conversation", title=masked_line(reading.title, _TITLE_LENGTH), **refs) + "\n"
    return "".join(fitting([line], budget // 3))


def sessions_for_model(sessions: Sequence[Session], zone: tzinfo, budget: int, start: int, limit: int) -> str:
    """Up to `limit` of the sessions from `start` on, in at most `budget` tokens."""
    lines = [_listed(each, zone) for each in sessions[start : start + limit]]
    return _page(lines, start, len(sessions), budget, "No session matches.\n")


def projects_for_model(projects: Sequence[Project], zone: tzinfo, budget: int, start: int, limit: int) -> str:
    """Up to `limit` of the projects from `start` on, in at most `budget` tokens."""
    lines = [_project(each, zone) for each in projects[start : start + limit]]
    return _page(lines, start, len(projects), budget, "No conversation has a project.\n")


def _page(lines: Sequence[str], start: int, count: int, budget: int, empty: str) -> str:
    def rest(at: int) -> str:
        return f"More follow: list again with start={at}.\n" if at < count else ""

    if not lines:
        return "There are no more.\n" if count else empty
    if quarters(whole := "".join(lines) + rest(start + len(lines))) <= 4 * budget:
        return whole
    shown = fitting(lines, (4 * budget - quarters(rest(count - 1))) // 4)
    return "".join(shown) + rest(start + len(shown)) if shown else "Nothing fits. Raise the budget.\n"


def _project(project: Project, zone: tzinfo) -> str:
    facts = {"conversations": project.conversations, "time": period(project.start, project.end, zone)}
    return element("project", name=project.name, **facts, sources=", ".join(project.sources)) + "\n"


def _manifest(session: Session, zone: tzinfo, room: int, with_reply: bool) -> str:
    """A session with as much of its work as fits in `room` quarters of a token. Empty if not even its line does."""
    work, places = session.work, {"room": session.room, "previous": session.previous, "next": session.next}
    forms = (
        _session(session, zone, "".join(_work(work, most, with_reply)) if work and most else "", **places)
        for most in (*_ITEMS, 0)
    )
    return next((form for form in forms if quarters(form) <= room), "")


def _listed(session: Session, zone: tzinfo) -> str:
    if not (work := session.work):
        return _session(session, zone, "", about=", ".join(session.keywords[:_KEYWORDS]))
    if session.match:
        reasons = _excerpt("match", session.match, _ITEM_LENGTH) + _excerpt("why", session.why, _WHY_LENGTH)
        return _session(session, zone, reasons)
    # The title tells only what a conversation's first session was for.
    goal = _excerpt("goal", work.goal, _WHY_LENGTH) if session.previous else ""
    counts = {"files": work.files, "commits": work.commits, "pull_requests": work.pull_requests, "todos": work.todos}
    return _session(session, zone, goal, **{name: len(items) or None for name, items in counts.items()})


def _session(session: Session, zone: tzinfo, content: str, /, **more: object) -> str:
    work = session.work or Work()
    facts = {
        "title": masked_line(session.title, _TITLE_LENGTH),
        "time": period(session.start, session.end, zone),
        "ref": session.ref,
        "records": session.messages,
        "project": session.project,
        "branch": work.branch,
        "ended": work.ending and work.ending.state,
    }
    return element("session", f"\n{content}" if content else None, **facts | more) + "\n"


def _work(work: Work, most: int, with_reply: bool) -> Iterator[str]:
    """The last `most` of each list, and of the files those that changed most."""
    yield _excerpt("goal", work.goal, _ITEM_LENGTH)
    files = sorted(work.files, key=lambda each: -each.changes)[: _FILES_FOR_AN_ITEM * most]
    if files:
        yield element("files", ", ".join(line_for_model(each.name, _ITEM_LENGTH) for each in files)) + "\n"
    for commit in work.commits[-most:]:
        subject = line_for_model(commit.subject, _ITEM_LENGTH) + " (undone)" * commit.undone
        yield element("commit", subject, hash=commit.hash, ref=commit.ref) + "\n"
    for opened in work.pull_requests[-most:]:
        yield element("pull-request", line_for_model(opened.title, _ITEM_LENGTH), url=opened.url, ref=opened.ref) + "\n"
    yield from (_excerpt("open-todo", each, _ITEM_LENGTH) for each in work.todos[-most:])
    yield from (_excerpt("correction", each, _ITEM_LENGTH) for each in work.corrections[-most:])
    counts = {name: len(getattr(work, name)) - most for name in ("commits", "pull_requests", "todos", "corrections")}
    counts["files"] = len(work.files) - len(files)
    if left_out := {name: count for name, count in counts.items() if count > 0}:
        yield element("not-shown", **left_out) + "\n"
    if with_reply and work.ending:
        yield _excerpt("last-reply", work.ending.reply, _REPLY_LENGTH)


def _excerpt(tag: str, excerpt: Excerpt | None, most: int) -> str:
    return element(tag, line_for_model(excerpt.text, most), ref=excerpt.ref) + "\n" if excerpt else ""
