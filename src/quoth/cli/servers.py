"""`quoth mcp`, `quoth serve` and `quoth tokens`."""

import os
import re
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec

import click

from quoth.cli.common import CommandGroup, Invocation, has_subcommand, share_option, with_memory
from quoth.cli.terminal import table, warn
from quoth.core.command import PROBE_VARIABLE, own_command
from quoth.core.errors import InvalidInput, QuothError
from quoth.hooks.launcher import looking_for_transcripts
from quoth.render.escape import one_line
from quoth.render.plain import clock, label
from quoth.web.address import HttpOrigin, host_name, is_loopback, listen, public_origin

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_WEB_MODULES = ("jinja2", "prometheus_client", "python_multipart", "starlette")
_allow_remote_option = click.option(
    "--allow-remote", is_flag=True, help="Allow a --host that other machines can reach."
)


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8766, metavar="N", help="The port (8766). 0 picks one.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Where to listen (127.0.0.1).")
@_allow_remote_option
@click.option("--public-url", metavar="URL", help="The address of the TLS proxy in front of this server.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="Another name to answer to. Repeatable.")
@click.option(
    "--drain",
    type=click.IntRange(0, 3600),
    default=0,
    metavar="SECONDS",
    help="When told to stop, answer for this long first, with /readyz failing (0).",
)
@with_memory
def serve(
    call: Invocation,
    port: int,
    host: str,
    allow_remote: bool,
    public_url: str | None,
    allow_host: tuple[str, ...],
    drain: int,
) -> None:
    """Serve the site, the JSON API and MCP. The address that it prints lets you in.

    \b
      quoth serve
      quoth serve --port 9000 --public-url https://memory.example.com
      quoth serve --host 0.0.0.0 --allow-remote --allow-host quoth.internal --drain 5
    """
    if not all(map(find_spec, _WEB_MODULES)):
        raise InvalidInput('The site needs the extra `web`. In a checkout of Quoth, run: pip install ".[web]"')
    _check_host(host, allow_remote)
    public = None if public_url is None else public_origin(public_url)
    names = [host_name(name) for name in allow_host]
    from quoth.web.server import Server

    def ready(address: str) -> None:
        call.show({"address": address}, address)
        sys.stdout.flush()
        if "?token=" in address:
            warn("Open that address, and keep it to yourself: it lets anyone in. Ctrl-C stops the server.")
        else:
            warn("To get in, add ?token= and the value of QUOTH_OWNER_TOKEN to that address.")
        _warn_if_unencrypted(host, public)

    # Once it has shut down, uvicorn raises the signal again. Being stopped is how a server ends well.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), call.memory.indexes.following():
        Server(call.memory, call.space, host or "0.0.0.0", port, public, ready, names, drain).run()


@click.command()
@click.option("--http", is_flag=True, help="Serve streamable HTTP instead. A caller's token decides its space.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="With --http: where to listen (127.0.0.1).")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, metavar="N", help="With --http: the port (8765).")
@_allow_remote_option
@click.option("--public-url", metavar="URL", help="With --http: the address of the TLS proxy in front of this server.")
@share_option
@with_memory
def mcp(
    call: Invocation, http: bool, host: str, port: int, allow_remote: bool, public_url: str | None, share: str | None
) -> None:
    """Serve the memory to an agent over MCP.

    It speaks on standard input and output, unless you give --http. In the space default, the agent then sees only
    coding transcripts, what agents recorded, notes and preferences, until --share opens more.

    \b
      quoth mcp --space work
      quoth mcp --share meetings,mail
      quoth mcp --http --port 8765
      quoth mcp --http --public-url https://memory.example.com
    """
    if http and call.space:
        raise InvalidInput(
            "Over HTTP a token decides the space. Leave out --space, and give it to `quoth tokens create`."
        )
    if http and share not in (None, "all"):
        raise InvalidInput(
            "Over HTTP a token opens its whole space. Leave out --share, or give the agent its own space."
        )
    if http:
        _check_host(host, allow_remote)
    elif public_url is not None:
        raise InvalidInput("--public-url is for a server behind a proxy. Add --http.")
    public = None if public_url is None else public_origin(public_url)
    from quoth.mcp.server import http_app, stdio_server

    if not http:
        _serve_stdio(call, stdio_server(call.memory, call.space, share).run)
        return
    import uvicorn

    listener = listen(host, port)
    origin = public or f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    address = f"{origin}/mcp"
    call.show({"address": address}, address)
    sys.stdout.flush()
    if not call.memory.tokens.list():
        warn("There is no token yet, so every request is refused. `quoth tokens create NAME` makes one.")
    _warn_if_unencrypted(host, public)
    app = http_app(call.memory, host, str(public) if public else None)
    with call.memory.indexes.following():
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


@click.group(cls=CommandGroup, invoke_without_command=True)
@with_memory
def tokens(call: Invocation) -> None:
    """Create, list and revoke agents' tokens.

    A token opens one space, through `quoth mcp --http` or the API of `quoth serve`. An app's token opens its
    end users, through the API.

    \b
      quoth tokens create family-bot --space family
      quoth tokens revoke family-bot
    """
    if not has_subcommand():
        _print_tokens(call)


@tokens.command("list")
@with_memory
def list_tokens(call: Invocation) -> None:
    """List the tokens of every space, or of one.

    \b
      quoth tokens list --space family
    """
    _print_tokens(call)


@tokens.command()
@click.argument("name")
@click.option("--users", is_flag=True, help="For an app: open the end user that each API request names, and no space.")
@click.option("--read-only", is_flag=True, help="Let it search and read, but change nothing.")
@click.option("--expires", metavar="WHEN", help="When it stops working: 90m, 12h, 30d, or a time such as 2031-06-30.")
@with_memory
def create(call: Invocation, name: str, users: bool, read_only: bool, expires: str | None) -> None:
    """Make a token for one space, or for an app with many users. It is shown only now.

    \b
      quoth tokens create family-bot --space family
      quoth tokens create shop-app --users
      quoth tokens create dashboard --users --read-only --expires 30d
    """
    end = None if expires is None else _expiry(expires)
    token, secret = call.memory.tokens.create(name, space=call.space, users=users, read_only=read_only, expires=end)
    call.show({**vars(token), "token": secret}, secret)
    reach = ("reads " if read_only else "opens ") + ("every end user" if users else f"the space {token.space}")
    until = f" until {clock(token.expires, call.zone)}" if token.expires else ""
    warn(f"This token ({token.ref}) {reach}{until}. It cannot be shown again.")


@tokens.command()
@click.argument("token")
@with_memory
def revoke(call: Invocation, token: str) -> None:
    """End a token, by ref or by name.

    \b
      quoth tokens revoke family-bot
    """
    revoked = call.memory.tokens.revoke(token, space=call.space)
    call.show(revoked, f"Revoked {label(revoked.name)} ({revoked.ref}).")


def _expiry(given: str) -> datetime | timedelta:
    if span := re.fullmatch(r"(\d{1,6}) ?([smhdw])", given.strip().lower()):
        return timedelta(**{_UNITS[span[2]]: int(span[1])})
    try:
        return datetime.fromisoformat(given.strip())
    except ValueError:
        raise InvalidInput(f"--expires takes 90m, 12h, 30d or a time such as 2031-06-30, not {given!r}.") from None


def _check_host(host: str, allow_remote: bool) -> None:
    if not (is_loopback(host) or allow_remote):
        raise InvalidInput(f"Other machines could reach --host {host!r}. If you want that, add --allow-remote.")


def _warn_if_unencrypted(host: str, public: HttpOrigin | None) -> None:
    if not is_loopback(host) and not (public and public.scheme == "https"):
        warn("Tokens and messages cross the network unencrypted. Put a TLS proxy in front, with --public-url.")


def _serve_stdio(call: Invocation, serve: Callable[[], None]) -> None:
    if os.environ.get(PROBE_VARIABLE):
        return serve()
    _renew_skills()
    with looking_for_transcripts(call.memory, call.space), call.memory.indexes.following():
        serve()


def _renew_skills() -> None:
    """Update the connected hosts' skills. Each host starts this server, so an upgrade reaches them here."""
    from quoth.hooks.hosts.catalogue import all_hosts
    from quoth.hooks.hosts.plan import renewing_skills

    for host in all_hosts():
        try:
            renewing_skills(host, own_command(None, None).program).apply()
        except (QuothError, OSError) as error:
            warn(one_line(f"The skills of {host.title} could not be brought up to date. {error}"))


def _print_tokens(call: Invocation) -> None:
    found = call.memory.tokens.list(space=call.space)
    rows = (
        (
            token.ref,
            token.name,
            "every end user" if token.users else token.space,
            "read" if token.read_only else "read, write",
            clock(token.created, call.zone),
            clock(token.expires, call.zone) + " (expired)" * (token.expires <= datetime.now(UTC))
            if token.expires
            else "",
        )
        for token in found
    )
    empty = "There are no tokens. `quoth tokens create NAME` makes one."
    call.show({"tokens": found}, table(("ref", "name", "space", "may", "created", "expires"), rows, empty))
