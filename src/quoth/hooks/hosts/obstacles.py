"""What in a host's own settings keeps it from running a server or a hook that is there."""

import json
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from quoth.hooks.hosts.catalogue import CODEX_GRACE, SERVER, Host
from quoth.hooks.hosts.codex_trust import STATE, event_label, state_keys
from quoth.hooks.hosts.wiring import HostSettings

# The server takes about a second to start on an idle machine.
_LEAST_GRACE_MS = 3000


def obstacles(host: Host, wiring: HostSettings) -> Iterator[str]:
    """Sentences that say what only the user can put right."""
    settings = wiring.documents[host.servers_file]
    enabled, disabled = (settings.get((host.servers_key, SERVER, key)) for key in ("enabled", "disabled"))
    allowed, excluded = (
        settings.get(("mcp", key)) if host.name == "gemini-cli" else None for key in ("allowed", "excluded")
    )
    is_barred = (isinstance(allowed, list) and allowed and SERVER not in allowed) or SERVER in _listed(excluded)
    if enabled is False or disabled is True or is_barred:
        yield f"The server is turned off in {host.servers_file}. Turn it on, or the agent has no tool of Quoth's."
    grace = settings.get((CODEX_GRACE,))
    if isinstance(grace, int) and 0 < grace < _LEAST_GRACE_MS:
        yield f"Codex may not wait for Quoth's tools. Set {CODEX_GRACE} in {host.servers_file} to 0."
    if not host.hooks_file:
        return
    hooks = wiring.documents[host.hooks_file]
    if hooks.get(("disableAllHooks",)) or hooks.get(("hooksConfig", "enabled")) is False:
        yield f"Hooks are turned off in {host.hooks_file}. Turn them on, or nothing is captured."
    if any(settings.get(("features", name)) is False for name in ("hooks", "codex_hooks")):
        yield f"Hooks are turned off in {host.servers_file}. Turn them on, or nothing is captured."
    barred = _listed(hooks.get(("hooksConfig", "disabled")))
    if any((hooks.get((*path, "name")) or hooks.get((*path, "command"))) in barred for path, _ in wiring.handlers()):
        yield f"Quoth's hook is disabled in {host.hooks_file}. Enable it in /hooks, or nothing is captured."


def untrusted_events(host: Host, wiring: HostSettings) -> list[str]:
    """The events whose hook Codex skips, since the user has not trusted it as it now stands, or has turned it off."""
    if host.name != "codex" or not host.hooks_file:
        return []
    settings, hooks = wiring.documents[host.servers_file], wiring.documents[host.hooks_file]
    events = []
    for path, _ in wiring.handlers():
        keys = state_keys(host, path)
        state = next((found for key in keys if isinstance(found := settings.get((*STATE, key)), dict)), {})
        trusted = state.get("trusted_hash")
        expected = None if hooks.get((*path[:3], "matcher")) else _codex_hash(event_label(path), hooks.get(path))
        if not trusted or state.get("enabled") is False or expected not in (None, trusted):
            events.append(str(path[1]))
    return events


def _codex_hash(label: str, handler: dict[str, Any]) -> str | None:
    """None for a handler with settings of the user's, which Codex normalises in its own way first."""
    if handler.keys() != {"type", "command", "timeout"}:
        return None
    identity = {"event_name": label, "hooks": [handler | {"async": False}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(text.encode('utf-8', 'replace')).hexdigest()}"


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
