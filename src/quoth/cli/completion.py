"""`quoth completion`."""

import click
from click.shell_completion import get_completion_class

from quoth.cli.app import quoth
from quoth.cli.common import shared_options
from quoth.context.escape import json_text


@click.command()
@click.argument("shell", metavar="SHELL", type=click.Choice(("bash", "zsh", "fish")))
@shared_options
def completion(shell: str, wants_json: bool, **unused: object) -> None:
    """Print the script that lets Tab complete Quoth's words.

    SHELL is bash (4.4 or later), zsh or fish. Put the first line in ~/.bashrc, or the second in ~/.zshrc after
    compinit, or run the third once.

    \b
      eval "$(quoth completion bash)"
      eval "$(quoth completion zsh)"
      quoth completion fish > ~/.config/fish/completions/quoth.fish
    """
    completer = get_completion_class(shell)
    assert completer
    script = completer(quoth, {}, "quoth", "_QUOTH_COMPLETE").source()
    print(json_text({"shell": shell, "script": script}) if wants_json else script.removesuffix("\n"))
