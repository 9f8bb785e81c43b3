"""What keys and passwords look like.

Every pattern runs in linear time: a repeat is bounded, or it is possessive and cannot start again inside itself.
"""

import re
from collections.abc import Callable
from typing import NamedTuple


class Form(NamedTuple):
    """`pattern` runs only on a text that holds one of the `cues`. Its last group is the secret, if that is `real`."""

    kind: str
    cues: tuple[str, ...]
    pattern: str
    real: Callable[[str], bool]


# Stands for a value: a variable, a template, a row of stars, or what masking left.
_PLACEHOLDER = re.compile(
    r"\$[{(]|\$[A-Z_]+$|\$[a-z_]*(?:pass|pwd|secret|token|key)\w*$|!(?:Ref|Sub)$"
    r"|\{\{|[{<\[(].*[}>\])]$|[{<][A-Za-z_.-]+(?:\}\W*)?$|\[masked|%[(s]|%\w+%$"
    r"|(?i:(?:your|my|the|new|old|db|user|hashed|some)?[-_ ]?(?:pass(?:word|wd|phrase)?|pwd|token|key)$"
    r"|(?:your|insert|enter|replace)[-_ ]|your[a-z]*(?:password|key|token|secret)|.*[-_]here$|x+$|[\W_]+$)"
)
# Says how a secret is kept or made: "SHA-256", "bcrypt-hashed", "auto-generated".
_METHOD = (
    r"(?:sha-?\d{1,3}|md5|[bs]crypt|argon2(?:id?|d)?|pbkdf2|hmac|(?:aes|rsa)(?:-?\d{3,4})?|gcm|cbc|base(?:32|64)"
    r"|utf-?(?:8|16))"
)
_TREATED = "(?:hashed|salted|encrypted|encoded|generated|protected|signed)"
_DESCRIPTION = re.compile(rf"(?i)(?:{_METHOD}(?:[-/+]{_METHOD}){{0,3}}(?:-{_TREATED})?|[a-z]{{2,12}}-{_TREATED})[.!?]?")
_CODE = re.compile(r"[A-Za-z_$@][\w$]*+(?:(?:\.|->|::|\?\.)[A-Za-z_$][\w$]*+)*+(?:[(\[<].*)?")
_STATE_WORDS = """
    about above accepted active after again all alpha also always and any are asked bad before below better blank
    bool boolean but bytes called can case case-sensitive changed complex compromised correct created different
    disabled easy empty enabled encrypted enough entered expired expiring false fine for forgotten from given gone
    good hard hashed here hidden important incorrect insecure int invalid just kept known leaked like locked long
    lost mandatory masked mine missing more much necessary needed never new nil no none not now null number off ok
    okay old on optional over plaintext pretty private protected quite random redacted rejected required reset
    right safe same saved secure sensitive sent set short shown similar simple something still stored str string
    strong text than that the then there this too true unchanged undefined unique unknown unset updated used valid
    varchar very visible weak what when where which while with without working written wrong yes you your yours
"""
_STATES = frozenset(_STATE_WORDS.split())


def _is_literal(value: str) -> bool:
    return len(value) >= 3 and not _PLACEHOLDER.match(value[:200]) and not _DESCRIPTION.fullmatch(value)


def _is_value(value: str) -> bool:
    """Written out, and not a word that only says something about a password."""
    return _is_literal(value) and value.lower().rstrip(".!?") not in _STATES


def _is_quoted_value(value: str) -> bool:
    """A sentence is a message about a password, as in a table of errors."""
    return _is_value(value) and not (" " in value and re.search("(?i)password|required|must|invalid", value))


def _is_code(value: str) -> bool:
    """A call, a path of attributes or a name in several words. A plain word or one with a digit is not."""
    if not _CODE.fullmatch(value):
        return False
    return any(sign in value for sign in "([<") or not (re.search(r"\d", value) or value.istitle() or _is_word(value))


def _is_word(value: str) -> bool:
    return value.isalpha() and value.islower()


def _is_bare_value(value: str) -> bool:
    return _is_value(value) and not _is_code(value) and not value.startswith(("/", "~/", "./", "http"))


def _is_unlike_a_word(value: str) -> bool:
    """With more of the sentence to come, only a digit, a sign or a capital inside tells a password from a word."""
    is_measure = re.fullmatch(r"\d{1,3}(?:[-+][\w-]*)?", value)
    odd = re.search(r"[\d!@#$%^&*_+=]|[a-z][A-Z]", value.strip("*_"))
    is_name = _is_code(value) and re.search(r"(?i)[.(\[]|pass|pw", value)
    return len(value) >= 4 and bool(odd) and not is_measure and not is_name and _is_literal(value)


def _has_digit_or_sign(value: str) -> bool:
    """Where nothing says that a password follows, a capital or a name from code is not enough."""
    return len(value) >= 6 and bool(re.search(r"^(?=.*[A-Za-z]).*\d|\w[!@#$%^&]\w", value)) and _is_unlike_a_word(value)


def _is_last_word(value: str) -> bool:
    return _is_value(value) and not value.endswith(("ed", "ing", "ly", "ble"))


def _is_phrase(value: str) -> bool:
    """Several words with none of the small ones that a sentence needs."""
    first, *rest = re.split("[ -]", value)
    is_sentence = _STATES.intersection(rest) or "password" in value or first.endswith(("ed", "ing", "ly"))
    return len(rest) >= 2 + (first in _STATES) and not is_sentence


def _is_random(value: str) -> bool:
    """Letters and digits, as a generated key has."""
    mixed = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    shuffled = len(re.findall("[a-z][A-Z]", value)) > len(value) / 6 > 3
    return len(value) >= 8 and bool(mixed or shuffled) and _is_literal(value)


def _is_bare_key(value: str) -> bool:
    return _is_random(value) and _is_bare_value(value) and not re.fullmatch(r"[a-z_]+\d?(?:\.[a-z_]+\d?)*", value)


def _is_issued(value: str) -> bool:
    """After a known prefix, anything but a name made of words."""
    lower, upper = (rf"(?:[{letters}]{{1,15}}\d?|\d\d?|20\d\d)" for letters in ("a-z", "A-Z"))
    return not re.fullmatch(rf"(?:{lower}[-_.])++{lower}?|(?:{upper}[-_])++{upper}?", value)


def _has_key_material(value: str) -> bool:
    return bool(re.search("[A-Za-z0-9+/]{16}", value))


# Not inside a word. An escape (\n, \x20, \u003d, %3D, %253D) or a colour code ends in a letter or a digit too.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[a-z])|(?<=\\x\w\w)|(?<=\\u\w{4})|(?<=%\w\w)|(?<=%25\w\w)|(?<=[\d\[]m)|(?<=\[K))"
_TAIL = "[A-Za-z0-9_-]"
# Prefixes that a service puts on its keys, with what follows them.
_PREFIXED = {
    "sk-": f"{_TAIL}{{20,}}+",
    "sk_": f"{_TAIL}{{20,}}+",
    **dict.fromkeys(("sk-ant-", "sk-proj-", "sk_live_"), f"{_TAIL}{{20,}}+"),
    "rk_": "(?:live|test)_[A-Za-z0-9]{16,}+",
    "whsec_": "[A-Za-z0-9+/=]{20,}+",
    "github_pat_": f"{_TAIL}{{22,}}+",
    "quoth_": "[0-9a-f]{48,}+",
    **dict.fromkeys(("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "hf_", "gsk_", "npm_", "r8_"), "[A-Za-z0-9]{28,}+"),
    **dict.fromkeys(("glpat-", "xai-", "pplx-", "pypi-", "dop_v1_", "dckr_pat_", "lin_api_"), f"{_TAIL}{{20,}}+"),
    **dict.fromkeys(("shpat_", "shpss_", "sbp_", "ntn_", "tskey-", "GOCSPX-", "ATATT", "hvs."), f"{_TAIL}{{20,}}+"),
    **dict.fromkeys(("AKIA", "ASIA"), r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    "xox": f"[abeoprs]-{_TAIL}{{10,}}+",
    "xapp-": f"{_TAIL}{{20,}}+",
    "AIza": f"{_TAIL}{{30,}}+",
    "ya29.": r"[A-Za-z0-9_.-]{20,}+",
    "SG.": rf"{_TAIL}{{16,}}+\.{_TAIL}{{16,}}+",
    "AGE-SECRET-KEY-": "[A-Z0-9]{40,}+",
    "eyJ": rf"(?:(?!eyJ){_TAIL}){{8,}}+\.{_TAIL}{{8,}}+\.{_TAIL}*+",
}
# These also stand inside ordinary words, as in "task-" and "EURASIA". The others count whatever is before them.
_WORDLIKE = ("sk-", "sk_", "rk_", "xai-", "xapp-", "pypi-", "lin_api_", "tskey-", "hvs.", "SG.", "ASIA", "ATATT")
_BEGIN = r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"

_PASSWORD_CUES = ("pass", "pw", "kennwort", "contrase", "senha", "wachtwoord", "пароль", "密码", "密碼", "パスワード")
_PASSWORD = (
    r"(?i:pass(?:word|wd|phrase|code|wort)|(?<![a-z])pwd?|(?<=[a-z]_)pass|kennwort|contraseña|(?<![a-z])senha"
    r"|mot de passe|wachtwoord|пароль|密[码碼]|パスワード)"
)
_KEY_CUES = ("key", "secret", "token", "credential")
_KEY = (
    r"(?i:(?:api|access|secret|private|auth|app|account|license|licence|encryption|signing|master|subscription)"
    r"[-_ ]?key|(?<=[a-z]_)key|secret|token|credentials?)(?:_(?i:base|id))?"
)
_ASSIGNED = r"""\\?["'`*]{0,2}\]?[ \t]{0,20}(?:: ?(?:str|string|String) ?=|:=|=>|[=:：])(?![=:])\*{0,2}[ \t]{0,20}"""
_QUOTED = r"""\\?(?:"([^"\n]{1,200}?)\\?"|'([^'\n]{1,200})'|`([^`\n]{1,200})`|“([^”\n]{1,200})”)"""
# Up to a space, without the punctuation that closes a sentence or a statement.
_SIGN = "[!-~¡-ԯ€]"  # Not the scripts without spaces, where the sentence goes straight on.
_BARE = rf"""(?!["'`])({_SIGN}{{1,300}}?)(?=[.,;:)}}\]"'`]{{0,3}}(?!{_SIGN})|[;&][A-Za-z_ ]{{2,20}}=)"""
_LONG_BARE = r"""([A-Za-z0-9_+/=.~:-]{8,}+[(\[]?)"""
_WHAT_FOR = r"(?: (?:for|to|of|on|at|für|de|del|du|da|do|от|для)(?: [^\s]{1,40}){1,4}?)?"
_IS = (
    r"(?i:(?: (?:is|was|ist|lautet|es|est|é)(?: now| still| set to)?|'s| (?:changed |reset |set )?to):? "
    r"|\s?[是为為は]\s?)"
)
_STATED = r"(?i:\b(?:my|our|the|his|her|their|your|new|mein|das|mi|la|mon|le)(?: [\w-]{1,20}){0,2}? |^)"
_PLAINLY_IS = r"(?i: (?:is|ist|lautet|es|est)):? "
_WORDS = r"((?:[a-z]{3,20}[ -]){2,11}[a-z]{3,20})"
_CLAUSE_END = r"(?=[.,;!]?\s{0,3}$|[.,;!]\s| ?\n| (?:and|but|btw|if|so|for|on|in case|please|[-–—(]))"
_LINE_END = r"(?=[.,;)}]{0,3}[ \t]{0,20}(?:[\r\n#]|$))"

FORMS: tuple[Form, ...] = (
    Form("private key", ("private key",), _BEGIN + r"((?:[^-]|-(?!----))*+)-----END", _has_key_material),
    # A key that was pasted in part has no last line.
    Form("private key", ("private key",), _BEGIN + r"((?:\W{0,20}n?[A-Za-z0-9+/=]{16,}+)++)", bool),
    *(
        Form("key", (prefix.lower(),), _START * (prefix in _WORDLIKE) + re.escape(prefix) + rest, _is_issued)
        for prefix, rest in _PREFIXED.items()
    ),
    Form("token", (":aa",), rf"\d{{8,12}}:AA{_TAIL}{{30,}}+", bool),
    Form("token", (".",), rf"{_START}[MNO]{_TAIL}{{23,27}}\.{_TAIL}{{6}}\.{_TAIL}{{27,}}+", _is_random),
    Form(
        "token",
        ("hooks",),
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,}+)",
        _is_random,
    ),
    Form("token", ("bearer",), rf"{_START}(?i:bearer)(?: {{1,3}}|%20){_LONG_BARE}", _is_random),
    Form(
        "token",
        ("authorization",),
        rf"""(?i:authorization["']?[:=] ?["']?(?:basic|token|bot) ){_LONG_BARE}""",
        _is_literal,
    ),
    Form("token", ("sig", "key="), r"[?&](?i:sig|signature|x-amz-signature|key)=([\w%+/=.-]{16,}+)", _is_random),
    Form("password", ("://",), r"://[^\s:/@]{0,100}:(?!\d{1,5}[/?])([^\s/]{1,200})@(?=[\w\[])", _is_literal),
    Form("password", ("curl",), r"""\s(?:-u|--user) ["']?[^\s:]{1,100}:([^\s"']{1,200})""", _is_literal),
    Form(
        "password",
        ("mysql", "sshpass"),
        r"""(?:mysql\w{0,8} [^\n]{0,120}?(?<= )-p|sshpass -p ?)["']?([^\s"']{1,200})""",
        _is_literal,
    ),
    Form(
        "password",
        ("identified by", "password '"),
        r"(?i:identified by|(?:with|encrypted|login) password) '([^'\n]{1,200})'",
        _is_literal,
    ),
    Form("password", ("--pass",), rf"--password (?:{_QUOTED}|(?!-){_BARE})", _is_value),
    Form("password", _PASSWORD_CUES, rf"{_PASSWORD}{_WHAT_FOR}(?:{_ASSIGNED}|{_IS}){_QUOTED}", _is_quoted_value),
    # `password=word` has nothing to do with prose, and `password: word` is a setting if the line ends there.
    Form("password", _PASSWORD_CUES, rf"{_PASSWORD}={_BARE}", _is_bare_value),
    Form("password", _PASSWORD_CUES, rf"{_PASSWORD}{_ASSIGNED}{_BARE}{_LINE_END}", _is_bare_value),
    Form(
        "password",
        _PASSWORD_CUES,
        rf"{_PASSWORD}{_WHAT_FOR}(?:{_ASSIGNED}|{_IS}){_BARE}",
        _is_unlike_a_word,
    ),
    Form(
        "password",
        _PASSWORD_CUES,
        rf"(?m){_STATED}{_PASSWORD}{_WHAT_FOR}{_PLAINLY_IS}(\w{{4,100}}+){_CLAUSE_END}",
        _is_last_word,
    ),
    Form(
        "password",
        ("pass",),
        rf"{_STATED}{_PASSWORD}{_WHAT_FOR}{_PLAINLY_IS}{_WORDS}{_CLAUSE_END}",
        _is_phrase,
    ),
    Form(
        "password",
        ("password",),
        rf"(?i:password:\s{{1,3}}|(?:with|and|use|using) (?:the )?password ){_BARE}",
        _has_digit_or_sign,
    ),
    # A row of a table, or a line of a list.
    Form(
        "password",
        _PASSWORD_CUES,
        rf"{_PASSWORD}\*{{0,2}}(?: {{0,40}}\| {{0,40}}| [-–—] )`?{_BARE}",
        _has_digit_or_sign,
    ),
    Form("password", ("password>",), r"(?i:<password>)([^<\n]{1,200})</", _is_value),
    Form("key", ("--",), rf"--(?:[a-z]{{1,10}}-)?(?:token|key|secret) {_LONG_BARE}", _is_bare_key),
    Form("password", ("pin",), r"(?i:\bpin(?: code| number)?(?: is|:| =) ?)(\d{4,8})\b", bool),
    Form(
        "key", _KEY_CUES, rf"{_KEY}(?:{_ASSIGNED}|{_IS}){_QUOTED}", lambda value: " " not in value and _is_random(value)
    ),
    Form("key", _KEY_CUES, rf"{_KEY}(?:{_ASSIGNED}|{_IS}){_LONG_BARE}", _is_bare_key),
    Form(
        "key",
        ("secret",),
        rf"(?i:secret(?:_?key)?){_ASSIGNED}{_QUOTED}",
        lambda value: " " not in value and _is_value(value),
    ),
)
