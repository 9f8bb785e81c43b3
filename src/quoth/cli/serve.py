"""`quoth serve`."""

import signal
import sys
from contextlib import suppress
from importlib.util import find_spec

import click

from quoth.cli.common import Call, warn, with_memory
from quoth.model.errors import InvalidInput
from quoth.web.address import host_name, is_loopback, public_origin

_EXTRA = ("jinja2", "prometheus_client", "python_multipart", "starlette")

allow_remote_option = click.option("--allow-remote", is_flag=True, help="Allow a --host that other machines can reach.")


def check_reach(host: str, allow_remote: bool) -> None:
    if not (is_loopback(host) or allow_remote):
        raise InvalidInput(f"Other machines could reach --host {host!r}. If you want that, add --allow-remote.")


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8766, metavar="N", help="The port (8766). 0 picks one.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Where to listen (127.0.0.1).")
@allow_remote_option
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
    call: Call,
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
    if not all(map(find_spec, _EXTRA)):
        raise InvalidInput('The site needs the extra `web`. In a checkout of Quoth, run: pip install ".[web]"')
    check_reach(host, allow_remote)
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
        if not is_loopback(host) and not (public and public.scheme == "https"):
            warn("Tokens and messages cross the network unencrypted. Put a TLS proxy in front, with --public-url.")

    # Once it has shut down, uvicorn raises the signal again. Being stopped is how a server ends well.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), call.memory.indexes.following():
        Server(call.memory, call.space, host or "0.0.0.0", port, public, ready, names, drain).run()
