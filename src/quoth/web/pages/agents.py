"""Who reads this memory: each coding agent's connection, what is shared with it, and the tokens."""

from starlette.responses import Response

from quoth.core.sharing import PRIVATE_KINDS, SharedKind, parse_share
from quoth.hooks.failures import recent_failures
from quoth.hooks.hosts.catalogue import all_hosts
from quoth.hooks.hosts.doctor import Doctor, HostStatus
from quoth.web.visit import Visit, get, post

_KINDS: dict[SharedKind, str] = {
    "coding": "Coding sessions",
    "chats": "Chats",
    "mail": "Mail",
    "meetings": "Meetings",
    "ai-chats": "AI chats",
    "bots": "Bots’ conversations",
    "other": "Others",
}
_FAILURES_SHOWN = 10


def agents(visit: Visit) -> Response:
    """Only asking for a check, which is a POST, starts the hosts' servers and hooks."""
    memory, space, is_checked = visit.memory, visit.space, visit.request.method == "POST"
    doctor = Doctor(memory.home, probes=is_checked)
    hosts = [(host, doctor.examine(host)) for host in all_hosts()]
    readers = {host.title: parse_share(status.share or "none") for host, status in hosts if _reads(visit, status)}
    return visit.render(
        "agents.html",
        is_checked=is_checked,
        hosts=hosts,
        readers=readers,
        kinds=_KINDS,
        examples=PRIVATE_KINDS,
        sizes={kind: len(memory.showing(frozenset([kind])).conversations.list(space=space)) for kind in _KINDS},
        by_default=memory.shared_kinds(space),
        exclusions=memory.capture(space).exclusions.list(),
        tokens=memory.tokens.list(space=space),
        failures=recent_failures(memory.home)[:_FAILURES_SHOWN],
    )


def _reads(visit: Visit, status: HostStatus) -> bool:
    return status.uses_this_home and (status.space or visit.memory.settings.space) == visit.space


ROUTES = [get("/agents", agents), post("/agents", agents)]
