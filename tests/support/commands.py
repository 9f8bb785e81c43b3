"""Every command, and reading the command lines that help and docs show."""

import re
import shlex

import click

from quoth.cli import app

_CALL = re.compile(r"""(?:^|\$\()quoth (?P<words>(?:"[^"]*"|'[^']*'|[^<>|&#)"'])*)""")


def commands(command=app.quoth, path=("quoth",)):
    yield " ".join(path), command
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from commands(command.get_command(context, name), (*path, name))


def calls(text):
    """The words after `quoth` in each line that runs it."""
    found = (_CALL.search(line.strip()) for line in text.replace("\\\n", " ").splitlines())
    return [shlex.split(each["words"]) for each in found if each]


def parsed(words):
    """The command that the words would run. Raises `click.UsageError` if it would refuse them."""
    context = app.quoth.make_context("quoth", [*words])
    while isinstance(context.command, click.Group):
        words = context.command.make_parser(context).parse_args([*words])[1]
        if not words:
            break
        name, command, words = context.command.resolve_command(context, words)
        context = command.make_context(name, [*words], parent=context)
    return context.command_path
