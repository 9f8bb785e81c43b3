"""What a page is made of: a plain function from a `Visit` to a response, which runs off the event loop.

def people(visit: Visit) -> Response:
    return visit.render("people.html", people=visit.memory.people.list(space=visit.space))

ROUTES = [get("/people", people), post("/people/link", link)]

A form is safe to send twice if it carries `ui.form_keys()` and its page answers a change with `visit.redirect`.
"""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import tzinfo
from hashlib import sha256
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from quoth.core.errors import InvalidInput
from quoth.core.forget import ForgetReport
from quoth.core.names import checked_space
from quoth.memory import Memory
from quoth.render.escape import printable
from quoth.web.failures import HttpFailure
from quoth.web.guard import MAX_BODY_SIZE, Keys, check_csrf
from quoth.web.recent import Recent

_NOTICES_KEPT = 50
_REPORTS_KEPT = 20
_SUBMISSIONS_KEPT = 500
# An import's form has a few fields for each sender.
_MAX_FIELDS = 100_000


class Redirect(RedirectResponse):
    """The answer to a change, with what it takes to give it again."""

    def __init__(self, url: str, path: str, notice: str | None, query: Mapping[str, object]) -> None:
        super().__init__(url, 303)
        self.path, self.notice, self.query = path, notice, query


@dataclass
class Submission:
    """A form as it was filled in, however often it is sent."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    answer: Redirect | None = None


@dataclass(frozen=True)
class Site:
    """What all visits share."""

    memory: Memory
    space: str
    keys: Keys
    templates: Environment
    notices: Recent[str] = field(default_factory=lambda: Recent(_NOTICES_KEPT))
    submissions: Recent[Submission] = field(default_factory=lambda: Recent(_SUBMISSIONS_KEPT))
    # Each with its space's count of erasures.
    reports: Recent[tuple[ForgetReport, int]] = field(default_factory=lambda: Recent(_REPORTS_KEPT))


class Visit:
    """One request of the owner's. Templates get it as `visit`."""

    def __init__(self, request: Request, form: FormData | None = None) -> None:
        self.request = request
        self.form = form or FormData()
        self._site: Site = request.app.state.site
        self.memory: Memory = self._site.memory
        # The address holds the space, so each tab keeps its own.
        self.space: str = self.field("space") or self.query.get("space") or self._site.space

    @property
    def query(self) -> QueryParams:
        return self.request.query_params

    @property
    def path(self) -> dict[str, Any]:
        """The parameters in the route's path."""
        return self.request.path_params

    @property
    def zone(self) -> tzinfo:
        return self.memory.settings.zone

    @property
    def csrf(self) -> str:
        """Every POST carries it, in the field `csrf` or the header `X-CSRF-Token`."""
        return self._site.keys.csrf

    @property
    def reports(self) -> Recent[tuple[ForgetReport, int]]:
        return self._site.reports

    @property
    def follows_form(self) -> bool:
        """Whether this page takes the place of one whose form was sent."""
        return self.request.method == "POST" or "done" in self.query

    @property
    def wants_json(self) -> bool:
        return self.request.headers.get("accept") == "application/json"

    def field(self, name: str) -> str:
        """A form's field, trimmed. Empty if it was not sent."""
        value = self.form.get(name)
        return value.replace("\r\n", "\n").strip() if isinstance(value, str) else ""

    def url(self, path: str, /, **query: object) -> str:
        """An address within the current space, or within `space=`. Empty values are left out."""
        values = {"space": self.space} | query
        pairs = {name: value for name, value in values.items() if value not in (None, "")}
        path, mark, fragment = path.partition("#")
        return path + (f"?{urlencode(pairs, errors='replace')}" if pairs else "") + mark + fragment

    def render(
        self, template: str, /, status: int = 200, failure: HttpFailure | None = None, **values: Any
    ) -> Response:
        """The template also gets `visit`, `notice` (what the change before this page did) and `error`.

        `failure` is why a form was refused: it sets the status, and its message is `error`.
        """
        notice = self._site.notices.pop(self.query.get("done", ""))
        common = {"visit": self, "notice": notice, "error": failure and failure.message}
        page = self._site.templates.get_template(template).render(common | values)
        # Stored text may hold lone surrogates.
        return HTMLResponse(page.encode("utf-8", "backslashreplace"), failure.status if failure else status)

    def redirect(self, path: str, /, notice: str | None = None, **query: object) -> Response:
        """After a change. The notice stays here and is shown once, so no address can put words on a page."""
        query = {"space": self.space} | query
        done = self._site.notices.add(notice) if notice else "1" if self.follows_form else None
        return Redirect(self.url(path, **query, done=done), path, notice, query)

    def once(self, key: str, content: object, change: Callable[[], Response]) -> Response:
        """Make a change, unless the form with this key was sent with this content before: then give the same answer.

        A second sending waits for the first. One that was refused has changed nothing, and is tried again.
        """
        if not key:
            return change()
        # Only the page knows the key, so the hash gives away none of the words.
        fingerprint = sha256(ascii((key, self.request.url.path, self.space, content)).encode()).hexdigest()
        submission = self._site.submissions.setdefault(fingerprint, Submission())
        with submission.lock:
            if given := submission.answer:
                return self.redirect(given.path, given.notice, **given.query)
            answer = change()
            submission.answer = answer if isinstance(answer, Redirect) else None
            return answer

    def check_csrf(self, field: str) -> None:
        check_csrf(self._site.keys, self.request.headers.get("x-csrf-token") or field)

    def failed(self, error: Exception) -> Response:
        """The page for an error. A script that asks for JSON gets JSON."""
        failure = HttpFailure.of(error)
        if self.wants_json:
            return failure.as_json()
        try:
            checked_space(self.space)
            response = self.render("error.html", failure.status, code=failure.status, message=failure.message)
        except Exception:  # The frame of a page reads the memory, which may be what has failed.
            response = failure.as_bare_page()
        response.headers.update(failure.headers or {})
        return response


Page = Callable[[Visit], Response]


def get(path: str, page: Page) -> Route:
    async def endpoint(request: Request) -> Response:
        return await run_in_threadpool(_answer, page, Visit(request))

    return Route(path, endpoint, methods=["GET"], name=page.__name__)


def post(path: str, page: Page) -> Route:
    """A change. The page is called only with a valid CSRF token, and only once for a form that is sent twice."""

    def once(visit: Visit) -> Response:
        return visit.once(visit.field("once"), visit.form.multi_items(), lambda: page(visit))

    async def endpoint(request: Request) -> Response:
        visit = Visit(request, await request.form(max_files=0, max_fields=_MAX_FIELDS, max_part_size=MAX_BODY_SIZE))
        visit.check_csrf(visit.field("csrf"))
        return await run_in_threadpool(_answer, once, visit)

    return Route(path, endpoint, methods=["POST"], name=page.__name__)


def _answer(page: Page, visit: Visit) -> Response:
    try:
        checked_space(visit.space)
        return page(visit)
    except Exception as error:
        return visit.failed(error)


def digest(value: str) -> str:
    """Hash a value as a form sends it back. Beside each field, a form carries this of the value that it showed."""
    return sha256(value.replace("\r\n", "\n").strip().encode("utf-8", "surrogatepass")).hexdigest()[:16]


def is_edited(visit: Visit, name: str) -> bool:
    return name in visit.form and digest(visit.field(name)) != visit.field(f"shown.{name}")


def edits(visit: Visit, current: Mapping[str, str]) -> dict[str, str]:
    """Return only the fields that were edited, since a tab can be old.

    Raises InvalidInput if one would overwrite a value that the page did not show.
    """
    edited = {name: visit.field(name) for name in current if is_edited(visit, name)}
    newer = [
        f"the {name.replace('_', ' ')} is now " + (f"“{printable(current[name])}”" if current[name] else "empty")
        for name, value in edited.items()
        if visit.field(f"shown.{name}") not in ("", digest(current[name])) and value != current[name]
    ]
    if newer:
        raise InvalidInput(
            f"Nothing was saved, because this changed after you opened the page: {'; '.join(newer)}."
            " Send the form again to replace it."
        )
    return edited
