"""Printing, asking and failing: what a command does on the terminal, and its exit statuses."""

import sys
from collections.abc import Iterable, Sequence

from quoth.core.errors import Unsettled, foreseen_reason
from quoth.render.escape import json_text, printable
from quoth.render.plain import label

# Exit status: finished, but something was not taken or was found.
INCOMPLETE = 1
# Nothing was written.
REFUSED = 2
INTERRUPTED = 130


def warn(message: str) -> None:
    print(printable(message), file=sys.stderr)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> str:
    """Format rows as aligned columns. Every cell is escaped."""
    cells = [[f"{cell:,}" if isinstance(cell, int) else label(str(cell or ""), 200) for cell in row] for row in rows]
    if not cells:
        return empty
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in ([h.upper() for h in headings], *cells))
    return "\n".join(lines)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Suggest the nearest known word, as a sentence to append. Empty if none is near."""
    from difflib import get_close_matches

    by_folded = {each.casefold(): each for each in known}
    near = get_close_matches(word.casefold(), by_folded, n=1, cutoff=0.7)
    return f" Did you mean {by_folded[near[0]]!r}?" if near else ""


def on_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def confirm(question: str, default: bool) -> bool:
    return (
        ask(f"{question} [{'Y/n' if default else 'y/N'}]", ["y", "n", "yes", "no"], "y" if default else "n")[0] == "y"
    )


def ask(prompt: str, choices: list[str] | None = None, default: str | None = None) -> str:
    """Ask until the answer is valid. The prompt goes to standard error, since standard output is for the result."""
    while True:
        print(f"{prompt}: ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line:
            raise Unsettled("The question was not answered. Nothing was written.")
        answer = line.strip() or default
        if answer is not None and (choices is None or answer.lower() in choices):
            return answer if choices is None else answer.lower()
        warn(f"Type one of: {', '.join(choices or ())}")


def explain(error: BaseException) -> str:
    if reason := foreseen_reason(error):
        return reason
    return f"Quoth failed unexpectedly ({type(error).__name__}: {error}). QUOTH_DEBUG=1 shows where; please report it."


def fail(message: str, as_json: bool, status: int = REFUSED) -> int:
    print(f"quoth: {printable(message)}", file=sys.stderr)
    if as_json:
        print(json_text({"error": message}))
    return status
