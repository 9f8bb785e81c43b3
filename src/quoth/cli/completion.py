"""`quoth completion`, and the answer to the shell when Tab is pressed."""

import click
from click.shell_completion import BashComplete, CompletionItem, FishComplete, ShellComplete, ZshComplete

from quoth.cli.common import shared_options
from quoth.core.errors import InvalidInput
from quoth.render.escape import json_text

# Set by the scripts of `quoth completion`, which users keep in files.
COMPLETION_VARIABLE = "_QUOTH_COMPLETE"


class _Bash(BashComplete):
    def get_completion_args(self) -> tuple[list[str], str]:
        """Bash makes three words of --space=work."""
        args, typed = super().get_completion_args()
        return [word for word in args if word != "="], typed


class _WholeWords(ShellComplete):
    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        """These shells replace all of --space=w, so the offer must repeat the option."""
        offers = super().get_completions(args, incomplete)
        option, sign, _ = incomplete.partition("=")
        if option.startswith("--") and sign:
            return [CompletionItem(f"{option}={each.value}") for each in offers if each.type == "plain"]
        return offers


class _Zsh(_WholeWords, ZshComplete):
    pass


class _Fish(_WholeWords, FishComplete):
    pass


_SHELLS: dict[str, type[ShellComplete]] = {"bash": _Bash, "zsh": _Zsh, "fish": _Fish}


@click.command()
@click.argument("shell", metavar="SHELL", type=click.Choice(_SHELLS))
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
    script = _completer(click.get_current_context().find_root().command, shell).source()
    print(json_text({"shell": shell, "script": script}) if wants_json else script.removesuffix("\n"))


def answer_tab(root: click.Command, request: str) -> None:
    """Print the completions that the shell asks for."""
    shell = request.removesuffix("_complete")
    if shell not in _SHELLS:
        raise InvalidInput(f"Unset {COMPLETION_VARIABLE}. `quoth completion SHELL` prints the script for a shell.")
    print(_completer(root, shell).complete())


def _completer(root: click.Command, shell: str) -> ShellComplete:
    return _SHELLS[shell](root, {}, "quoth", COMPLETION_VARIABLE)
