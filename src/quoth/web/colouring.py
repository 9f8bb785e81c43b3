"""Code as HTML, coloured by its language."""

from functools import cache
from itertools import groupby

from markupsafe import Markup
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Token

# Lexers are regular expressions, and some take long on odd input. So only much used ones run, and only on short texts.
_NAMES = (
    "bash c c# c++ console cpp cs csharp css diff dockerfile go golang html ini java javascript js json jsx kotlin lua"
    " make makefile php powershell py python rb rs ruby rust scala sh shell sql swift toml ts tsx typescript xml yaml"
    " zsh"
)
_LANGUAGES = frozenset(_NAMES.split())
_ALIASES = {"yml": "yaml", "jsonc": "json", "jsonl": "json", "patch": "diff"}
_LONGEST, _LONGEST_LINE = 8_000, 300
_BUDGET = 40_000
_CLASSES = (
    (Token.Comment, "code-comment"),
    (Token.Keyword, "code-keyword"),
    (Token.Operator.Word, "code-keyword"),
    (Token.String, "code-string"),
    (Token.Number, "code-number"),
    (Token.Name.Function, "code-name"),
    (Token.Name.Class, "code-name"),
    (Token.Name.Tag, "code-name"),
    (Token.Name.Builtin, "code-name"),
    (Token.Generic.Inserted, "code-added"),
    (Token.Generic.Deleted, "code-removed"),
)


class CodeBlocks:
    """Renders the code of one page. Past a budget it stays plain."""

    def __init__(self) -> None:
        self._left = _BUDGET

    def html(self, code: str, info: str = "") -> Markup:
        """`info` is what follows the opening fence, and begins with the language."""
        name = next(iter(info.lower().split()), "")
        language = _ALIASES.get(name, name)
        is_short = len(code) <= min(self._left, _LONGEST) and max(map(len, code.split("\n"))) <= _LONGEST_LINE
        shown: Markup | str = code
        if language in _LANGUAGES and is_short:
            self._left -= len(code)
            shown = _coloured(code, _lexer(language))
        return Markup('<pre tabindex="0"><code>{}</code></pre>').format(shown)


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False)


def _coloured(code: str, lexer: Lexer) -> Markup | str:
    tokens = [
        (next((name for family, name in _CLASSES if kind in family), ""), text)
        for kind, text in lexer.get_tokens(f"{code}\n")
    ]
    # A lexer may drop or change characters, and what is copied from the page must be what was written.
    if "".join(text for _, text in tokens) != f"{code}\n":
        return code
    name, last = tokens.pop()
    tokens.append((name, last.removesuffix("\n")))
    runs = ((name, "".join(text for _, text in run)) for name, run in groupby(tokens, lambda token: token[0]))
    return Markup().join(
        Markup('<span class="{}">{}</span>').format(name, text) if name else text for name, text in runs
    )
