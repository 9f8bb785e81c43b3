"""The `quoth` command: its subcommands, and `run`, which turns any failure into a message and an exit status."""

import io
import os
import sys
from importlib import import_module

import click

from quoth.cli.common import CommandGroup
from quoth.cli.completion import COMPLETION_VARIABLE, answer_tab
from quoth.cli.terminal import INTERRUPTED, did_you_mean, explain, fail
from quoth.core.version import __version__

# Under each heading of the help, each command's module. It is loaded only when that command runs.
_SECTIONS = {
    "Import and find": {
        "import": "imports",
        "sources": "imports",
        "search": "conversations",
        "read": "conversations",
        "conversations": "conversations",
        "sessions": "conversations",
        "projects": "conversations",
        "resume": "conversations",
        "caption": "conversations",
    },
    "People and preferences": {
        "people": "people",
        "members": "people",
        "profile": "profile",
        "handoff": "profile",
    },
    "Knowledge": {
        "note": "notes",
        "graph": "graph",
        "summarize": "derive",
        "insights": "derive",
        "curate": "derive",
        "review": "review",
        "tasks": "review",
    },
    "Agents and the site": {
        "setup": "setup",
        "connect": "hosts",
        "disconnect": "hosts",
        "doctor": "hosts",
        "capture": "capture",
        "hook": "capture",
        "mcp": "servers",
        "tokens": "servers",
        "serve": "servers",
    },
    "Keep and erase": {
        "trash": "conversations",
        "forget": "forget",
        "backup": "backup",
        "restore": "backup",
        "export": "backup",
        "migrate": "backup",
    },
    "Upkeep": {
        "status": "home",
        "check": "home",
        "index": "home",
        "config": "home",
        "completion": "completion",
    },
}
_COMMANDS = {name: module for section in _SECTIONS.values() for name, module in section.items()}
# What other tools call it.
_GUESSES = {
    "ask find query recall": "`quoth search` finds messages.",
    "list ls": "`quoth conversations` lists conversations, and `quoth status` the spaces.",
    "space spaces": "`quoth status` lists the spaces. Writing to one, with --space, creates it.",
    "show open": "`quoth read` opens a ref or a conversation.",
    "delete remove rm erase purge": "`quoth trash` hides a conversation, and `quoth forget` erases for good.",
    "add init install": "`quoth setup` connects your coding agents, and `quoth import` fills the memory.",
    "web ui": "`quoth serve` opens the site.",
    "version": "`quoth --version` prints it.",
}


class _RootGroup(CommandGroup):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        defined = vars(import_module(f"quoth.cli.{_COMMANDS[cmd_name]}")).values()
        commands = [each for each in defined if isinstance(each, click.Command) and each.name == cmd_name]
        return commands[0]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        first = args[0].partition("=")[0] if args else ""
        if first in ("--home", "--space", "--json") and not ctx.resilient_parsing:
            ctx.fail(f"Put {first} after the command's name.")
        return super().parse_args(ctx, [*args[1:], "--help"] if first == "help" else args)

    def advice(self, word: str, names: list[str]) -> str:
        guessed = (f" {advice}" for words, advice in _GUESSES.items() if word in words.split())
        return next(guessed, "") or did_you_mean(word, names)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in _SECTIONS.items():
            self.format_section(ctx, formatter, heading, names, max(map(len, _COMMANDS)))


@click.group(cls=_RootGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="quoth")
def quoth() -> None:
    """Long-term memory, made from the conversations you already have.

    \b
      quoth setup
      quoth import ~/Downloads/chatgpt-export.zip
      quoth search "when is the ferry?"

    Every command takes --home, --space and --json after its name, and has examples in its --help.
    """


def run(args: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        if request := os.environ.get(COMPLETION_VARIABLE):
            answer_tab(quoth, request)
            return 0
        status = quoth.main(args or ["--help"], prog_name="quoth", standalone_mode=False)
        sys.stdout.flush()
        return int(status or 0)
    except click.UsageError as error:
        return fail(_usage_message(error), "--json" in args)
    except (click.Abort, KeyboardInterrupt):
        return fail("Stopped. Run the same command to carry on.", "--json" in args, INTERRUPTED)
    except BrokenPipeError:  # The reader, `head` say, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        if os.environ.get("QUOTH_DEBUG"):
            raise
        return fail(explain(error), "--json" in args)


def _usage_message(error: click.UsageError) -> str:
    """Word a usage error as one line of whole sentences."""
    message = " ".join(error.format_message().split())
    command = error.ctx.command_path if error.ctx else "quoth"
    return f"{message}{'' if message.endswith(('.', '?', '?)')) else '.'} See `{command} --help`."
