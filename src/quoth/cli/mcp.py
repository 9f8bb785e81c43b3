"""`quoth mcp` and `quoth tokens`."""

import sys

import click

from quoth.cli.common import Call, is_alone, share_option, table, warn, with_memory
from quoth.cli.serve import allow_remote_option, check_reach
from quoth.cli.suggesting import Commands
from quoth.context.escape import one_line
from quoth.context.quoting import clock, label
from quoth.mcp.listening import listen
from quoth.model.errors import InvalidInput, QuothError


@click.command()
@click.option("--http", is_flag=True, help="Serve streamable HTTP instead. A caller's token decides its space.")
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="With --http: where to listen (127.0.0.1).")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, metavar="N", help="With --http: the port (8765).")
@allow_remote_option
@share_option
@with_memory
def mcp(call: Call, http: bool, host: str, port: int, allow_remote: bool, share: str | None) -> None:
    """Serve the memory to an agent over MCP.

    It speaks on standard input and output, unless you give --http. In the space default, the agent then sees only
    coding transcripts, what agents recorded, notes and preferences, until --share opens more.

    \b
      quoth mcp --space work
      quoth mcp --share meetings,mail
      quoth mcp --http --port 8765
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
        check_reach(host, allow_remote)
    from quoth.mcp.server import http_app, stdio_server

    if not http:
        _renew_skills()
        with call.memory.indexes.following():
            stdio_server(call.memory, call.space, share).run()
        return
    import uvicorn

    listener = listen(host, port)
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/mcp"
    call.show({"address": address}, address)
    sys.stdout.flush()
    if not call.memory.tokens.list():
        warn("There is no token yet, so every request is refused. `quoth tokens create NAME` makes one.")
    with call.memory.indexes.following():
        uvicorn.Server(uvicorn.Config(http_app(call.memory, host), log_level="warning")).run([listener])


def _renew_skills() -> None:
    """Every connected host starts the server, so an upgrade reaches its skills here."""
    from quoth.hosts.catalogue import all_hosts
    from quoth.hosts.plan import renewing_skills
    from quoth.model.command import own_command

    for host in all_hosts():
        try:
            renewing_skills(host, own_command(None, None).program).apply()
        except (QuothError, OSError) as error:
            warn(one_line(f"The skills of {host.title} could not be brought up to date. {error}"))


@click.group(cls=Commands, invoke_without_command=True)
@with_memory
def tokens(call: Call) -> None:
    """Create, list and revoke agents' tokens.

    A token opens one space, through `quoth mcp --http` or the API of `quoth serve`.

    \b
      quoth tokens create family-bot --space family
      quoth tokens revoke family-bot
    """
    if is_alone():
        _list(call)


@tokens.command("list")
@with_memory
def list_tokens(call: Call) -> None:
    """List the tokens of every space, or of one.

    \b
      quoth tokens list --space family
    """
    _list(call)


@tokens.command()
@click.argument("name")
@with_memory
def create(call: Call, name: str) -> None:
    """Make a token for one space. It is shown only now.

    \b
      quoth tokens create family-bot --space family
    """
    token, secret = call.memory.tokens.create(name, space=call.space)
    call.show({**vars(token), "token": secret}, secret)
    warn(f"This token ({token.ref}) opens the space {token.space}. It cannot be shown again.")


@tokens.command()
@click.argument("token")
@with_memory
def revoke(call: Call, token: str) -> None:
    """End a token, by ref or by name.

    \b
      quoth tokens revoke family-bot
    """
    revoked = call.memory.tokens.revoke(token, space=call.space)
    call.show(revoked, f"Revoked {label(revoked.name)} ({revoked.ref}).")


def _list(call: Call) -> None:
    found = call.memory.tokens.list(space=call.space)
    rows = ((token.ref, token.name, token.space, clock(token.created, call.zone)) for token in found)
    empty = "There are no tokens. `quoth tokens create NAME` makes one."
    call.show({"tokens": found}, table(("ref", "name", "space", "created"), rows, empty))
