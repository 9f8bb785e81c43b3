"""The list of commands, and how a failure ends."""

import io
import os
import sys
from importlib import import_module

import click

from quoth.context.escape import json_text, printable
from quoth.model.errors import QuothError
from quoth.model.version import __version__

REFUSED = 2
_INTERRUPTED = 130
# Each command's module, loaded only when that command runs.
_COMMANDS = {
    "import": "importing",
    "search": "search",
    "read": "archive",
    "conversations": "archive",
    "sessions": "archive",
    "trash": "archive",
    "restore": "copies",
    "forget": "forget",
    "caption": "archive",
    "people": "people",
    "profile": "profile",
    "handoff": "handoffs",
    "members": "members",
    "note": "notes",
    "graph": "graph",
    "summarize": "summarize",
    "insights": "insights",
    "curate": "curate",
    "review": "review",
    "tasks": "tasks",
    "connect": "hosts",
    "disconnect": "hosts",
    "doctor": "hosts",
    "capture": "capture",
    "hook": "capture",
    "mcp": "mcp",
    "tokens": "mcp",
    "serve": "serve",
    "sources": "sources",
    "index": "upkeep",
    "status": "upkeep",
    "check": "check",
    "export": "upkeep",
    "backup": "copies",
    "migrate": "copies",
    "config": "upkeep",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each command's first sentence, whole."""
        commands = filter(None, (self.get_command(ctx, name) for name in _COMMANDS))
        with formatter.section("Commands"):
            formatter.write_dl([(str(each.name), each.get_short_help_str(200)) for each in commands])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        defined = vars(import_module(f"quoth.cli.{_COMMANDS[cmd_name]}")).values()
        commands = [each for each in defined if isinstance(each, click.Command) and each.name == cmd_name]
        return commands[0]


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="quoth")
def quoth() -> None:
    """Long-term memory, made from the conversations you already have.

    \b
      quoth import ~/Downloads/chatgpt-export.zip
      quoth search "when is the ferry?"
    """


def run(args: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        status = quoth.main(args or ["--help"], prog_name="quoth", standalone_mode=False)
        sys.stdout.flush()
        return int(status or 0)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "quoth"
        return fail(f"{error.format_message()} See `{command} --help`.", "--json" in args)
    except (click.Abort, KeyboardInterrupt):
        return fail("Stopped. Run the same command to carry on.", "--json" in args, _INTERRUPTED)
    except BrokenPipeError:  # The reader, `head` say, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        if os.environ.get("QUOTH_DEBUG"):
            raise
        return fail(explain(error), "--json" in args)


def explain(error: BaseException) -> str:
    if isinstance(error, QuothError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return f"Quoth failed unexpectedly ({type(error).__name__}: {error}). QUOTH_DEBUG=1 shows where; please report it."


def fail(message: str, as_json: bool, status: int = REFUSED) -> int:
    print(f"quoth: {printable(message)}", file=sys.stderr)
    if as_json:
        print(json_text({"error": message}))
    return status
