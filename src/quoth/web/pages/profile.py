"""The profile: preferences with their evidence, and the owner's details."""

from starlette.responses import Response

from quoth.core.errors import QuothError
from quoth.core.profile import CATEGORIES, FIELDS
from quoth.derived.profile import validation
from quoth.services.erasing import AgentProfile
from quoth.web.failures import HttpFailure
from quoth.web.pages.texts import cited, confirmation
from quoth.web.visit import Visit, edits, get, post

_EVIDENCE_SHOWN = 10


def profile(visit: Visit, failure: HttpFailure | None = None) -> Response:
    portrait = _profile(visit).read()
    shown = (each for preference in portrait.preferences for each in preference.evidence[-_EVIDENCE_SHOWN:])
    return visit.render(
        "profile.html",
        failure=failure,
        portrait=portrait,
        categories=CATEGORIES,
        projects=[each.name for each in visit.memory.conversations.projects(space=visit.space)],
        evidence_shown=_EVIDENCE_SHOWN,
        cited=cited(visit, (each.message_ref for each in shown if each.message_ref)),
    )


def correct(visit: Visit) -> Response:
    mine, key = _profile(visit), visit.field("key")
    try:
        held = mine.get(key)
        edited = edits(visit, {"value": held.value, "category": held.category, "project": held.project or ""})
        project = edited.get("project") or None
        scope = ("project" if project else "global") if "project" in edited else None
        value, category = edited.get("value", held.value), edited.get("category") or None
        mine.update(key, value, category=category, project=project, scope=scope)
    except QuothError as error:
        return profile(visit, HttpFailure.of(error))
    return visit.redirect("/profile", "Corrected.")


def forget(visit: Visit) -> Response:
    held = _profile(visit).get(visit.field("key"))
    if not visit.field("sure"):
        consequence = "Agents are no longer told it, and its evidence goes too. The messages that it cited stay."
        return confirmation(visit, "Forget", "preference", held.value, consequence, "/profile", key=held.key)
    _profile(visit).forget(held.key)
    return visit.redirect("/profile", "Forgotten, with its evidence. The messages that it cited stay.")


def set_details(visit: Visit) -> Response:
    mine = _profile(visit)
    try:
        # All are checked before one is saved.
        current = mine.fields()
        edited = edits(visit, {name: current.get(name, "") for name in FIELDS})
        checked = {
            name: edited[name] and validation.field_value(name, edited[name]) for name in FIELDS if name in edited
        }
        for name, value in checked.items():
            if value:
                mine.set_field(name, value)
            else:
                mine.clear_field(name)
    except QuothError as error:
        return profile(visit, HttpFailure.of(error))
    return visit.redirect("/profile", "Saved.")


def _profile(visit: Visit) -> AgentProfile:
    return visit.memory.agent(visit.space, name="owner").profile


ROUTES = [
    get("/profile", profile),
    post("/profile/correct", correct),
    post("/profile/forget", forget),
    post("/profile/details", set_details),
]
