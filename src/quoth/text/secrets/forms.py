"""What secrets look like, and the words that mark them.

Every pattern runs in linear time: a repeat is bounded, or it is possessive and cannot start again inside itself.
"""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from quoth.text.secrets import values, words


class SecretPattern(NamedTuple):
    """`pattern` runs only on a text that holds one of the `cues`. Its last group is the secret, if that is `real`.

    With `parts`, the group is only where to look, and the secrets are the spans that it finds there.
    """

    kind: str
    cues: tuple[str, ...]
    pattern: str
    real: Callable[[str], bool] = bool
    parts: Callable[[str], Iterable[values.Span]] | None = None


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
    r"(?i:(?: (?:is|was|ist|lautet|es|est|é)(?: now| still| set to)?|'s| (?:changed |reset |set )?to"
    r"| (?:will|should|must) be):? |\s?[是为為は]\s?)"
)
_STATED = r"(?i:\b(?:my|our|the|his|her|their|your|new|mein|das|mi|la|mon|le)(?: [\w-]{1,20}){0,2}? |^)"
_PLAINLY_IS = r"(?i: (?:is|ist|lautet|es|est)):? "
_WORDS = r"((?:[a-z]{3,20}[ -]){2,11}[a-z]{3,20})"
_CLAUSE_END = r"(?=[.,;!]?\s{0,3}$|[.,;!]\s| ?\n| (?:and|but|btw|if|so|for|on|in case|please|[-–—(]))"
_LINE_END = r"(?=[.,;)}]{0,3}[ \t]{0,20}(?:[\r\n#]|$))"

_LINE_START = r"(?m:^)[ \t>*-]{0,20}+(?:export |set )?"
_SPACED = r"([^\s:=,;.]{1,30}+(?: [^\s:=,;.]{1,30}+){1,9}?)"
_PASS = r"(?<![\w-])(?<!tests )(?<!checks )(?i:pass)"
_PASS_CUES = ("pass:", "pass=", "pass :", "pass =", "pass is", 'pass"', "pass'", "pass*")
_LOGIN = r"(?i:user(?:name)?|login|e-?mail|account|ssid|wi-?fi|wlan|network)"
# The name of a setting that holds a secret.
_SETTING_END = r"(?i:pass(?:word|wd|phrase)|(?<![a-z])pass|pwd|secret|token|(?:api|access|secret|private)[_-]?key)"
_SETTING = rf"[\w./-]{{0,40}}?{_SETTING_END}"
_NAME_FIELD = rf"""(?i:name|key)["']? ?[:=] ?["']?{_SETTING}["']?"""
_VALUE_CUES = ("value:", "value=", "value =", "value  ", 'value"', "value'")
_VALUE_FIELD = r"""["']?(?i:(?:parameter)?value)["']? {0,10}[:=] {0,10}"""
_ARGUMENT = r"""(?:\\?"([^"\n]{1,200}?)\\?"|'([^'\n]{1,200})'|(?![-<|&>])([^\s"'`;|]{1,200}))"""
_REST_OF_COMMAND = r"(?:(?![,.] )[^\n|;&]|(?<=\\)\n){0,200}?(?<=\s)"
# Each command, with what stands between its other arguments and a password.
_COMMANDS = {
    "mysql mariadb 7z unrar": r"-h?p(?![\s=])",
    "sshpass mongo cqlsh influx useradd usermod xfreerdp rdesktop sqlplus": r"(?:-p ?|/p:)(?!ort|ass)",
    "sqlcmd bcp isql zip mosquitto_ ipmitool": r"-P ?",
    "login": r"-p ",
    "mysqladmin": r"password ",
    "redis-cli valkey-cli": r"(?:-a|AUTH) ",
    "ldap": r"-[ws] (?!sub\b|base\b|one\b)",
    "curl": r"""(?:-[ua] ?|--(?:proxy-)?user[ =]|--auth[ =])["']?[\w.@\\-]{1,100}:(?!//)""",
    "smbclient rpcclient": r"""-U ?["']?[^\s%]{1,100}%""",
    "lftp": r"-u [^\s,]{1,100},",
    "plink pscp putty": r"-pw ",
    "openssl": r"(?:-pass(?:in|out|word)? pass:|-k )",
    "keytool jarsigner": r"-(?:src|dest)?(?:store|key)pass ",
    "ssh-keygen": r"-[NP] ",
    "nmcli": r"(?:password|wifi-sec\.psk) ",
    "htpasswd": r"-[A-Za-z]{0,3}b[A-Za-z]{0,3} (?:[^\s\[]{1,100}+ ){1,5}(?=\S{1,200}+[ \t]{0,9}(?:\n|$))",
    "wpa_passphrase": r"""(?<=wpa_passphrase )(?:"[^"\n]{1,60}"|\S{1,60}) """,
    "rabbitmqctl": r"(?:add_user|change_password) \S{1,100} ",
    "-keychain -generic-password -internet-password": r"-[pw] ",
    "convertto-securestring": r"(?i:(?<=SecureString )(?:-String )?)",
}
_READS_PASSWORD = (
    r"""(?:sudo(?: -[\w-]{1,20}(?:[ =](?:"[^"\n]{0,40}"|'[^'\n]{0,40}'|\w{1,32}))?){0,3} (?:-[A-Za-z]{0,3}S|--stdin)"""
    r"|(?:sudo )?(?:passwd|su|kinit|cryptsetup)\b)"
)
_COOKIE_NAMES = r"(?i:sess(?:ion)?id|connect\.sid|[a-z]_session|remember_(?:me|token))"
# "… for the garage is now ", ": ", " - " or only a space.
_BEFORE_NUMBER = (
    rf"""(?i:[ _-]?(?:code|number|num|nummer|no\.?|nr\.?|#))?{_WHAT_FOR}"""
    rf"""(?:{_ASSIGNED}|{_IS}|:?\s{{1,3}}| [-–—] )["'`*]{{0,2}}"""
)
_BACKUP_CODE = r"(?:(?=[A-Za-z-]{0,20}\d)[A-Za-z\d]{4,20}+(?:-[A-Za-z\d]{3,20}+){0,7}|[a-z]{5}-[a-z]{5})(?![\w-])"
# Between the items of a list, which may be numbered.
_NEXT_ITEM = r"""(?:[\s,;*•`"'-]{1,12}+(?:\d{1,2}[.):] {0,3})?)"""
# These are in no seed phrase, and in most sentences.
_NO_SEED = r"(?!(?:the|and|for|are|was|not|but|has|with|from|your|its|they|were|been|would|should)\b)"

FORMS: tuple[SecretPattern, ...] = (
    SecretPattern("private key", ("private key",), _BEGIN + r"((?:[^-]|-(?!----))*+)-----END", values.has_key_material),
    # A key that was pasted in part has no last line.
    SecretPattern("private key", ("private key",), _BEGIN + r"((?:\W{0,20}n?[A-Za-z0-9+/=]{16,}+)++)"),
    *(
        SecretPattern(
            "key", (prefix.lower(),), _START * (prefix in _WORDLIKE) + re.escape(prefix) + rest, values.is_issued
        )
        for prefix, rest in _PREFIXED.items()
    ),
    SecretPattern("token", (":aa",), rf"\d{{8,12}}:AA{_TAIL}{{30,}}+"),
    SecretPattern(
        "token", (".",), rf"(?=[MNO]){_START}[MNO]{_TAIL}{{23,27}}\.{_TAIL}{{6}}\.{_TAIL}{{27,}}+", values.is_random
    ),
    SecretPattern(
        "token",
        ("hooks",),
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,}+)",
        values.is_random,
    ),
    SecretPattern("token", ("bearer",), rf"{_START}(?i:bearer)(?: {{1,3}}|%20){_LONG_BARE}", values.is_random),
    SecretPattern(
        "token",
        ("authorization",),
        rf"""(?i:authorization["']?[:=] ?["']?(?:basic|token|bot) ){_LONG_BARE}""",
        values.is_literal,
    ),
    SecretPattern(
        "token", ("sig", "key="), r"[?&](?i:sig|signature|x-amz-signature|key)=([\w%+/=.-]{16,}+)", values.is_random
    ),
    SecretPattern(
        "password", ("://",), r"://[^\s:/@]{0,100}:(?!\d{1,5}[/?])([^\s/]{1,200})@(?=[\w\[])", values.is_literal
    ),
    SecretPattern(
        "password",
        ("identified by", "password '"),
        r"(?i:identified by|(?:with|encrypted|login) password) '([^'\n]{1,200})'",
        values.is_literal,
    ),
    SecretPattern(
        "password",
        words.PASSWORD_CUES,
        rf"{words.PASSWORD}{_WHAT_FOR}(?:{_ASSIGNED}|{_IS}){_QUOTED}",
        values.is_quoted_value,
    ),
    # `password=word` has nothing to do with prose, and `password: word` is a setting if the line ends there.
    SecretPattern("password", words.PASSWORD_CUES, rf"{words.PASSWORD}={_BARE}", values.is_bare_value),
    SecretPattern(
        "password", words.PASSWORD_CUES, rf"{words.PASSWORD}{_ASSIGNED}{_BARE}{_LINE_END}", values.is_bare_value
    ),
    SecretPattern(
        "password",
        words.PASSWORD_CUES,
        rf"{words.PASSWORD}{_WHAT_FOR}(?:{_ASSIGNED}|{_IS}){_BARE}",
        values.is_unlike_a_word,
    ),
    SecretPattern(
        "password",
        words.PASSWORD_CUES,
        rf"(?m){_STATED}{words.PASSWORD}{_WHAT_FOR}{_PLAINLY_IS}(\w{{4,100}}+){_CLAUSE_END}",
        values.is_last_word,
    ),
    SecretPattern(
        "password",
        words.PASSWORD_CUES,
        rf"{_STATED}{words.PASSWORD}{_WHAT_FOR}{_PLAINLY_IS}{_WORDS}{_CLAUSE_END}",
        values.is_phrase,
    ),
    SecretPattern(
        "password",
        ("password",),
        rf"(?i:password:\s{{1,3}}|(?:with|and|use|using) (?:the )?password ){_BARE}",
        values.has_digit_or_sign,
    ),
    # A row of a table, or a line of a list.
    SecretPattern(
        "password",
        words.PASSWORD_CUES,
        rf"{words.PASSWORD}\*{{0,2}}(?: {{0,40}}\| {{0,40}}| (?:[-–—→]|->) )`?{_BARE}",
        values.has_digit_or_sign,
    ),
    # The value comes first.
    SecretPattern(
        "password",
        words.PASSWORD_CUES,
        rf"""(?<!\S)["'`]?([^\s"'`]{{6,100}}+)["'`]? is (?:my|our|the|your)(?: [\w-]{{1,20}}){{0,2}}? """
        rf"{words.PASSWORD}{_CLAUSE_END}",
        values.is_marked_value,
    ),
    SecretPattern("password", ("password>",), r"(?i:<password>)([^<\n]{1,200})</", values.is_value),
    SecretPattern("key", ("--",), rf"--(?:[a-z]{{1,10}}-)?(?:token|key|secret) {_LONG_BARE}", values.is_bare_key),
    SecretPattern(
        "key",
        _KEY_CUES,
        rf"{_KEY}(?:{_ASSIGNED}|{_IS}){_QUOTED}",
        lambda value: " " not in value and values.is_random(value),
    ),
    SecretPattern("key", _KEY_CUES, rf"{_KEY}(?:{_ASSIGNED}|{_IS}){_LONG_BARE}", values.is_bare_key),
    SecretPattern(
        "key",
        ("secret",),
        rf"(?i:secret(?:_?key)?){_ASSIGNED}{_QUOTED}",
        lambda value: " " not in value and values.is_value(value),
    ),
    # Values with spaces.
    SecretPattern(
        "password",
        words.PASSWORD_CUES,
        rf"{words.PASSWORD}{_WHAT_FOR}(?:{_ASSIGNED}|{_PLAINLY_IS}){_SPACED}(?:{_CLAUSE_END}|{_LINE_END})",
        values.is_spaced_value,
    ),
    SecretPattern(
        "password",
        words.PASSWORD_CUES,
        rf"{_LINE_START}[\w.-]{{0,40}}?{words.PASSWORD}{_ASSIGNED}{_SPACED}{_LINE_END}",
        values.is_passphrase,
    ),
    SecretPattern("key", ("secret", "token", "key"), rf"{_SETTING_END}{_ASSIGNED}{_QUOTED}", values.is_spaced_value),
    # In a connection string or a properties file, only a semicolon or the line's end closes a value.
    SecretPattern(
        "password", ("password=", "pwd="), r"(?i:; ?(?:password|pwd))=([^\s/;=\"'][^\n;=\"']{0,100});", values.is_value
    ),
    SecretPattern(
        "password",
        (".password=", "-password="),
        rf"(?m:^)(?:[\w-]{{1,30}}+\.){{1,8}}[\w-]{{0,30}}?password=(\w[\w !@#%&*+-]{{0,100}}?){_LINE_END}",
        values.is_value,
    ),
    # A user and a password as a pair.
    SecretPattern(
        "password",
        ("creds", "credentials", "login"),
        rf"(?i:creds|credentials|login){_WHAT_FOR}(?::| is| are):? [\w.@-]{{1,60}}+(?: ?/ ?|:){_BARE}",
        values.is_marked_value,
    ),
    SecretPattern("password", ("p:",), rf"(?i:\bu: ?\S{{1,60}}+[\s,/]{{1,5}}+p: ?){_BARE}", values.is_marked_value),
    # "pass" and "password" with no verb or sign after them.
    SecretPattern("password", _PASS_CUES, rf"{_PASS}(?:{_ASSIGNED}| is )(?:{_QUOTED}|{_BARE})", values.is_marked_value),
    SecretPattern(
        "password",
        _PASS_CUES,
        rf"""(?:{_LOGIN}(?:[ :="']{{1,4}}+\S{{1,60}}+)?[\s,/|"']{{1,20}}+{_PASS}|{_LINE_START}[Pp]ass)"""
        rf"(?:{_ASSIGNED}| is )(?:{_QUOTED}|{_BARE}{_CLAUSE_END})",
        values.is_lone_word,
    ),
    SecretPattern(
        "password",
        words.PASSWORD_CUES,
        rf"{words.PASSWORD}(?<!passwd)(?<!sshpass)[ \t]{{1,20}}+(?:{_QUOTED}|{_BARE})",
        values.is_marked_value,
    ),
    SecretPattern(
        "password", (" pass ",), rf"(?:{_LOGIN}:? \S{{1,60}}+|(?i:wi-?fi)) pass {_BARE}", values.is_marked_value
    ),
    SecretPattern("password", ("password", "passcode"), r"(?i:pass(?:word|code)) (\d{4,20})(?![\w-]|[.,]\d)"),
    SecretPattern(
        "password",
        ("password",),
        rf"(?i:(?:wi-?fi|wlan|(?:user(?:name)?|login):? (?!and |or |root )\S{{1,60}}+,?"
        rf"|@[\w.-]{{1,60}}+ and) password) {_BARE}{_LINE_END}",
        values.is_lone_word,
    ),
    SecretPattern(
        "password",
        ("psk", "wifi", "wi-fi", "wlan", "wpa", "wep"),
        rf"(?i:\bpsk|\b(?:wi-?fi|wlan|wpa2?|wep)[ -](?:key|code))(?:{_ASSIGNED}|{_IS})(?:{_QUOTED}|{_BARE})",
        lambda value: values.is_unlike_a_word(value) or values.is_spaced_value(value),
    ),
    # Files of settings: .netrc, .pgpass, redis.conf, a Dockerfile, PHP's constants, YAML's blocks, names with values.
    SecretPattern(
        "password",
        ("password",),
        r"\b(?:machine\s{1,20}+\S{1,100}+(?:\s{1,20}+(?:login|account|port)\s{1,20}+\S{1,100}+){1,3}"
        r"|(?m:^)machine [\w-]{1,60}\.\S{1,100}+|default\s{1,20}+login\s{1,20}+(?!and )\S{1,100}+)"
        rf"\s{{1,20}}+password\s{{1,20}}+{_ARGUMENT}",
        values.is_value,
    ),
    SecretPattern("password", (":5432:",), r":5432:[\w*-]{1,63}:[\w.@*-]{1,63}:(\S{1,200})", values.is_literal),
    SecretPattern(
        "password",
        ("requirepass", "masterauth", "ENV ", "setx "),
        rf"(?:requirepass|masterauth|(?:ENV|setx) {_SETTING}) {_ARGUMENT}",
        values.is_value,
    ),
    SecretPattern(
        "password", ("define(", "define ("), rf"""define ?\( ?["']{_SETTING}["'], ?{_QUOTED}""", values.is_value
    ),
    SecretPattern(
        "password",
        (": |", ": >"),
        rf"{_SETTING_END}: [|>][+-]?\r?\n[ \t]{{1,40}}+(?!-----)([^\r\n]{{1,300}})",
        values.is_value,
    ),
    SecretPattern(
        "password",
        _VALUE_CUES,
        rf"{_NAME_FIELD}[\s,]{{1,60}}+{_VALUE_FIELD}(?:{_QUOTED}|(?![|>])([^\s\"'][^\r\n,}}]{{0,200}}))",
        values.is_value,
    ),
    SecretPattern(
        "password",
        _VALUE_CUES,
        rf"[{{-] ?{_VALUE_FIELD}{_ARGUMENT}(?=[\s,\"']{{1,60}}+{_NAME_FIELD}(?![\w-]))",
        values.is_value,
    ),
    SecretPattern(
        "key",
        ("secret",),
        rf"{_LINE_START}(?i:[\w.-]{{0,40}}?secret(?:_?key)?)(?:: |=)(?:{_BARE}|{_SPACED}){_LINE_END}",
        lambda value: values.is_spaced_value(value) if " " in value else values.is_lone_word(value),
    ),
    # Command lines.
    SecretPattern(
        "password",
        ("-pass", "-pwd"),
        rf"(?<![\w-])--?(?!no-|ask-)(?:[a-z]{{1,12}}-){{0,2}}(?:pass(?:word|wd|phrase)|(?<=--)pass|pwd)[ =]{_ARGUMENT}",
        values.is_argument,
    ),
    *(
        SecretPattern(
            "password",
            tuple(names.split()),
            rf"(?i:{'|'.join(names.split())})[\w.-]{{0,12}}+(?= ){_REST_OF_COMMAND}{flag}{_ARGUMENT}",
            values.is_argument,
        )
        for names, flag in _COMMANDS.items()
    ),
    SecretPattern(
        "password",
        ("echo", "printf", "yes "),
        rf"""(?:echo(?: -[ne]{{1,2}})?|yes|printf(?: ["']?%s(?:\\n)?["']?)?) {_ARGUMENT} ?\| ?"""
        rf"(?={_READS_PASSWORD}|[^\n|]{{0,200}}?(?:chpasswd|--password-stdin|--passphrase-fd))",
        values.is_literal,
    ),
    # The quotes are around the user's name too.
    SecretPattern(
        "password",
        ("curl",),
        rf"""curl(?= ){_REST_OF_COMMAND}(?:-u ?|--(?:proxy-)?user[ =])["'][\w.@\\-]{{1,100}}:([^"'\n]{{1,200}})["']""",
        values.is_argument,
    ),
    SecretPattern("password", ("<<<",), rf"{_READS_PASSWORD}[^\n|<]{{0,200}}<<< ?{_ARGUMENT}", values.is_literal),
    SecretPattern(
        "password", ("net use",), rf"(?i:net use [^\n]{{0,200}}?/user:)\S{{1,100}}+ {_ARGUMENT}", values.is_argument
    ),
    # Cookies.
    SecretPattern(
        "cookie",
        ("cookie", "curl"),
        r"""(?:(?i:cookies?)(?:\\?["']?\]? ?[:=]| is)?|\s-b) ?\\?["'`]?"""
        r"""([\w.-]{1,60}=[^\s;"'`\\]{0,2000}+(?:; ?(?!(?i:path|domain|expires|max-age|samesite)=)"""
        r"""[\w.-]{1,60}=[^\s;"'`\\]{0,2000}+){0,50})""",
        values.has_cookie_value,
    ),
    SecretPattern(
        "cookie",
        ("sessid=", "sessionid=", "_session=", ".sid=", "remember_"),
        rf"{_COOKIE_NAMES}=([\w%+/=.:-]{{12,}}+)",
        values.is_bare_key,
    ),
    SecretPattern(
        "cookie",
        ("cookies",),
        r"""(?i:cookies)["']? ?[:=] ?\{((?:\s{0,20}+["'][\w.-]{1,60}["']: ?["'][^"'\s]{0,2000}+["'],?){1,50})""",
        lambda pairs: any(map(values.is_bare_key, re.findall(r""": ?["']([^"']++)""", pairs))),
    ),
    SecretPattern(
        "cookie", ("cookie",), rf"(?i:cookie)(?:{_ASSIGNED}|{_IS})[\"'`]?([\w%+/=.:-]{{12,}}+)", values.is_bare_key
    ),
    SecretPattern(
        "cookie", ("\ttrue\t", "\tfalse\t"), r"\t(?:TRUE|FALSE)\t\d{1,12}\t\S{1,100}\t(\S{6,2000})", values.is_literal
    ),
    # As a browser's extension exports them.
    SecretPattern(
        "cookie",
        ('"value"',),
        r"""(?i:"(?:domain|httponly)"): ?[^{}]{0,400}?"value": ?"([^"\s]{12,2000})\"""",
        values.is_random,
    ),
    SecretPattern(
        "cookie", ('"value"',), r"""\"value": ?"([^"\s]{12,2000})"(?=[^{}]{0,400}?"httpOnly")""", values.is_random
    ),
    # Numbers that words mark.
    SecretPattern(
        "password",
        ("pin to",),
        rf"(?i:(?:changed|set|reset) (?:the|my|our|your) \w{{1,15}} pin to) {words.DIGITS}",
        values.is_code,
    ),
    # A bank's message says first what it is for.
    SecretPattern("code", ("otp for",), rf"\bOTP for [^\n]{{1,80}}? is:? {words.DIGITS}", values.is_code),
    SecretPattern("code", ("digits on the back",), r"(?i:digits on the back)(?: [a-z]{1,8}){0,4}:? (\d{3,4})(?![\w-])"),
    SecretPattern("password", ("pin",), rf"{words.PIN}{_BEFORE_NUMBER}{words.DIGITS}", values.is_code),
    SecretPattern("code", words.CODE_CUES, rf"{words.CODE}{_BEFORE_NUMBER}{words.DIGITS}", values.is_code),
    SecretPattern(
        "code", ("code",), rf"{words.ANY_CODE}(?: is:?|:|'s| ist| lautet| est) {{1,3}}{words.DIGITS}", values.is_code
    ),
    SecretPattern("code", ("code is",), rf"(?im:(?:^|[,.;:!] |and )code is:? ){words.DIGITS}", values.is_code),
    SecretPattern(
        "code",
        ("keypad", "alarm", "lock", "safe"),
        rf"(?i:\b(?:keypad|alarm|padlock|lock ?box|key ?safe)(?: is|:|, (?:code|combo|combination))) {words.DIGITS}",
        values.is_code,
    ),
    # Marked by what it is typed for.
    SecretPattern(
        "code",
        ("use ", "enter ", "type ", "punch ", "key in ", "dial ", "press "),
        rf"(?i:\b(?:use|enter|type|punch|key|dial|press)(?: in)?(?: (?:the )?code)?) {words.DIGITS} {words.CODE_USE}",
        values.is_code,
    ),
    SecretPattern(
        "code",
        ("is your", "is the", "ist dein", "ist ihr", "est votre", "es tu"),
        rf"{words.DIGITS} (?:is (?:your|the)|ist (?:dein|Ihr)|est votre|es tu) (?:[\w-]{{1,20}} ){{0,3}}?"
        rf"(?:{words.CODE}|{words.PIN}|{words.PASSWORD}|(?i:code|código)\b)",
        values.is_code,
    ),
    SecretPattern(
        "code",
        ("cvv", "cvc", "security code", "lock co", "combination"),
        rf"(?i:\bcv[vc]2?|security code|lock (?:code|combo)|combination){_BEFORE_NUMBER}(\d{{3}})(?![\w-]|[.,]\d)",
    ),
    SecretPattern(
        "code",
        ("backup", "recovery", "scratch", "emergency"),
        rf"{words.BACKUP_CODES}{_WHAT_FOR}(?: \([^()\n]{{1,40}}\))?(?: are| is)?[:*]{{0,3}}{_NEXT_ITEM}"
        rf"({_BACKUP_CODE}(?:{_NEXT_ITEM}{_BACKUP_CODE}){{0,40}})",
        lambda value: len(value) >= 6,
    ),
    SecretPattern(
        "identity number",
        words.IDENTITY_CUES,
        rf"{words.IDENTITY}{_BEFORE_NUMBER}{words.IDENTITY_NUMBER}",
        values.is_identity_number,
    ),
    # Numbers and words that prove themselves.
    SecretPattern(
        "card number",
        tuple("23456"),
        r"(?<![\w+#/-])(?<!\d[.,])(\d{4,19}+(?:(?:[ .\u00a0\u2009\u202f–-]| [ -] ?|\n)\d{1,19}+){0,40}+)(?![\w@]|-\w)",
        lambda run: len(run) >= 14,
        values.card_numbers,
    ),
    SecretPattern(
        "account number",
        tuple("0123456789"),
        r"(?<![A-Za-z\d])((?:[A-Z]{2}|[a-z]{2})\d\d(?:[ \u00a0-]?[A-Za-z\d]){11,30})(?![A-Za-z\d])",
        values.may_be_iban,
        values.ibans,
    ),
    SecretPattern(
        "seed phrase",
        (" ", "\n", ","),
        rf"(?<![A-Za-z])(?:{_NO_SEED}[A-Za-z]{{3,8}}+{_NEXT_ITEM}){{11,}}+(?:[A-Za-z]{{3,8}}+)?",
        parts=values.seed_phrases,
    ),
    SecretPattern(
        "seed phrase",
        words.SEED_CUES,
        rf"""{words.SEED}{_WHAT_FOR}(?: is| are| ?=)?:?["']?{_NEXT_ITEM}["']?"""
        r"((?:[^\W\d_]{3,12}+(?:,? (?:\d\d?[.)] ?)?|\n\d\d?[.)] ?)){11,24}[^\W\d_]{3,12})",
        values.is_seed_phrase,
    ),
)
