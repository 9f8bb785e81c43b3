"""A shell line as its simple commands. Nothing is run or expanded, and a line that was cut short is read too."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_HEREDOC = re.compile(r"""(?<!<)<<-?[ \t]*+(['"]?)([A-Za-z_]\w{0,40})\1""")
# Stands for the here-document of that number.
_MARK = re.compile(r"\0(\d{1,9})\0")
_PIECE = r""""(?:[^"\\]|\\.)*+"?|'[^']*+'?|\\."""
_TOKEN = re.compile(
    rf"""\\\n|#[^\n]*+|(?P<redirect>[\d&]?>>?[&|]?|<)|(?P<end>[;&|()\n])|(?P<word>(?:{_PIECE}|[^\s;&|()<>"'\\])++)""",
    re.DOTALL,
)
_QUOTING = re.compile(_PIECE, re.DOTALL)
_ESCAPE = re.compile(r'\\(["\\$`])')
_PREFIX = re.compile(r"\w+=.*|sudo|env|time|command|if|then|else|do|!|\{", re.DOTALL)
_TRIMMING = re.compile(r"(?s) (?:(?:2> ?/dev/null )?(?P<pipe>\| ?(?:head|tail|grep|rg|cat)\b.*)|2> ?/dev/null)$")


class ShellCommand(NamedTuple):
    # The program and its arguments, without their quotes. `$(cat <<EOF …)` reads as the document.
    words: list[str]
    # The files that its output is sent to.
    outputs: list[str]
    # The here-document that it reads.
    input: str


def shell_commands(line: str) -> Iterator[ShellCommand]:
    line, documents = _without_documents(line.replace("\0", ""))
    words: list[str] = []
    outputs: list[str] = []
    given = redirect = ""
    for token in _TOKEN.finditer(f"{line}\n"):
        if token["redirect"]:
            redirect = token[0]
        elif token["end"]:
            if words or outputs:
                yield ShellCommand(words, outputs, given)
            words, outputs, given, redirect = [], [], "", ""
        elif token["word"]:
            mark = _MARK.search(token[0])
            word = documents[int(mark[1])] if mark else _QUOTING.sub(_unquoted, token[0])
            if mark and mark[0] == token[0]:
                given = word
            elif redirect.endswith(">"):
                outputs.append(word)
            elif not redirect and (words or not _PREFIX.fullmatch(word)):
                words.append(word)
            redirect = ""
    if words:  # A quotation that is never closed took the last line's end.
        yield ShellCommand(words, outputs, given)


def untrimmed(line: str) -> tuple[str, bool]:
    """A line without what only shortens its output, as `2>&1 | tail` does, and whether that took a pipe."""
    trimming = _TRIMMING.search(line)
    plain = line[: trimming.start()] if trimming else line
    return plain.replace(" 2>&1", ""), bool(trimming and trimming["pipe"])


def _unquoted(piece: re.Match[str]) -> str:
    text = piece[0]
    if text[0] == "\\":  # Before a letter, it is far more often part of a Windows path.
        return text if text[1].isalnum() or text[1] in "._" else text[1]
    inside = text[1:].removesuffix(text[0])
    return _ESCAPE.sub(r"\1", inside) if text[0] == '"' else inside


def _without_documents(text: str) -> tuple[str, list[str]]:
    kept, documents = [], list[str]()
    lines = iter(text.split("\n"))
    for line in lines:
        if opening := _HEREDOC.search(line):
            kept.append(f"{line[: opening.start()]} \0{len(documents)}\0 {line[opening.end() :]}")
            body = []
            for inner in lines:
                if inner.strip() == opening[2]:
                    break
                body.append(inner)
            documents.append("\n".join(body))
        else:
            kept.append(line)
    return "\n".join(kept), documents
