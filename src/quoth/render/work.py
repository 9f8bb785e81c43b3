"""What a coding session did, as lines of its manifest."""

from collections.abc import Iterator
from datetime import tzinfo
from typing import TYPE_CHECKING

from quoth.core.records import Session
from quoth.render.plain import clock, label

if TYPE_CHECKING:
    from quoth.core.work import EndState, Work

_LONGEST = 200
_LONGEST_REPLY = 400
END_STATES: "dict[EndState, str]" = {
    "answered": "with an answer",
    "asked": "with a question to the user",
    "unanswered": "with no reply",
    "interrupted": "in the middle of its work",
    "refused": "with a call that the user refused",
    "failed": "with a call that failed",
}


def match_text(session: Session, zone: tzinfo) -> str:
    """A session that was found by a file, a commit or a branch, with that one and the request that led to it."""
    branch = session.work and session.work.branch
    is_in_title = (session.title or "").endswith(f" · {branch}")
    place = (session.ref, clock(session.start, zone), session.project, None if is_in_title else branch)
    lines = [" · ".join(label(each) for each in (*place, session.title) if each)]
    for name, said in (("", session.match), ("why: ", session.why)):
        if said:
            lines.append(f"  {name}{label(said.text, _LONGEST)} · {said.ref}")
    return "\n".join(lines) + "\n"


def work_lines(work: "Work", most: int | None = None) -> Iterator[tuple[str, str]]:
    """Each line with its name, which only the first line of a list has. A list shows its last `most` items."""
    lists = {
        "goal": [(work.goal.text, work.goal.ref)] if work.goal else [],
        "branch": [(each.text, each.ref) for each in work.branches],
        "changed": [(each.name + f" ×{each.changes}" * (each.changes > 1), each.ref) for each in work.files],
        "commits": [(each.line, each.ref) for each in work.commits],
        "opened": [(f"{each.url or 'a pull request'} {each.title}", each.ref) for each in work.pull_requests],
        "to do": [(each.text, each.ref) for each in work.todos],
        "corrections": [(each.text, each.ref) for each in work.corrections],
    }
    for name, items in lists.items():
        shown = items[-most:] if most else items
        lines = [f"{label(text.strip(), _LONGEST)} · {ref}" for text, ref in shown]
        if more := len(items) - len(shown):
            lines.append(f"and {more:,} earlier")
        yield from (("" if number else name, line) for number, line in enumerate(lines))
    if ending := work.ending:
        yield "ended", f"{END_STATES[ending.state]} · {ending.ref}"
        for role, said in (("user", ending.request), ("assistant", ending.reply)):
            if said:
                yield "", f"{role}: {label(said.text, _LONGEST_REPLY)} · {said.ref}"
