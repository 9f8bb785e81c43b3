"""What a page is made of: a plain function from a `Visit` to a response, which runs off the event loop.

def people(visit: Visit) -> Response:
    return visit.render("people.html", people=visit.memory.people.list(space=visit.space))

ROUTES = [get("/people", people), post("/people/link", link)]
"""

import secrets
from collections import OrderedDict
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
from quoth.core.names import checked_space
from quoth.memory import Memory
from quoth.render.escape import printable
from quoth.web.failures import HttpFailure
from quoth.web.guard import MAX_BODY_SIZE, Keys, check_csrf

_NOTICES_KEPT = 50
# An import's form has a few fields for each sender.
_MAX_FIELDS = 100_000


@dataclass(frozen=True)
class Site:
    """What all visits share."""

    memory: Memory
    space: str
    keys: Keys
    templates: Environment
    notices: OrderedDict[str, str] = field(default_factory=OrderedDict)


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

    def render(self, template: str, /, status: int = 200, **values: Any) -> Response:
        """The template also gets `visit`, and `notice`: what the change before this page did, or None."""
        notice = self._site.notices.pop(self.query.get("done", ""), None)
        page = self._site.templates.get_template(template).render({"visit": self, "notice": notice} | values)
        # Stored text may hold lone surrogates.
        return HTMLResponse(page.encode("utf-8", "backslashreplace"), status)

    def redirect(self, path: str, /, notice: str | None = None, **query: object) -> Response:
        """After a change. The notice stays here and is shown once, so no address can put words on a page."""
        if notice:
            query["done"] = key = secrets.token_hex(4)
            self._site.notices[key] = notice
            if len(self._site.notices) > _NOTICES_KEPT:
                self._site.notices.popitem(last=False)
        return RedirectResponse(self.url(path, **query), 303)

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
    """A change. The page is called only with a valid CSRF token."""

    async def endpoint(request: Request) -> Response:
        visit = Visit(request, await request.form(max_files=0, max_fields=_MAX_FIELDS, max_part_size=MAX_BODY_SIZE))
        visit.check_csrf(visit.field("csrf"))
        return await run_in_threadpool(_answer, page, visit)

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
