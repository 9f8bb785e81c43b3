"""Tasks: the owner's, and what others are to do."""

from starlette.responses import Response

from quoth.core.errors import QuothError
from quoth.core.review import ME, Task
from quoth.render.plain import label
from quoth.web.failures import HttpFailure
from quoth.web.visit import Visit, edits, get, post


def tasks(visit: Visit, failure: HttpFailure | None = None) -> Response:
    stored = visit.memory.tasks(visit.space)
    return visit.render(
        "tasks.html",
        failure=failure,
        tasks=sorted(stored.list(), key=lambda task: (task.due_date is None, str(task.due_date))),
        closed=sorted(stored.list(closed=True), key=lambda task: str(task.closed_at), reverse=True),
        fields=_fields,
    )


def edit(visit: Visit) -> Response:
    stored = visit.memory.tasks(visit.space)
    try:
        task = stored.get(visit.path["ref"])
        if edited := edits(visit, _fields(task)):
            stored.edit(task.ref, **edited)
    except QuothError as error:
        return tasks(visit, HttpFailure.of(error))
    return visit.redirect("/tasks", "Saved.")


def close(visit: Visit) -> Response:
    visit.memory.tasks(visit.space).close(visit.path["ref"])
    return visit.redirect("/tasks", "The task is closed.")


def reopen(visit: Visit) -> Response:
    visit.memory.tasks(visit.space).reopen(visit.path["ref"])
    return visit.redirect("/tasks", "The task is open again.")


def delete(visit: Visit) -> Response:
    task = visit.memory.tasks(visit.space).delete(visit.path["ref"])
    return visit.redirect(
        "/tasks", f"Deleted: {label(task.text)}. The rejected proposals have it, if you want it back."
    )


def _fields(task: Task) -> dict[str, str]:
    return {"text": task.text, "due": str(task.due_date or task.due or ""), "who": task.who or ME}


ROUTES = [
    get("/tasks", tasks),
    *(post(f"/profile/tasks/{{ref}}/{page.__name__}", page) for page in (edit, close, reopen, delete)),
]
