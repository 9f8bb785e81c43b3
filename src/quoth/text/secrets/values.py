"""Whether what stands in a secret's place is one, and not a variable, a placeholder or a remark.

Patterns are compiled at their first use, which most runs of a hook never reach.
"""

import re
from collections.abc import Iterator
from functools import cache

Span = tuple[int, int]

# Stands for a value: a variable, a template, a row of stars, or what masking left.
_PLACEHOLDER = (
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
_DESCRIPTION = rf"(?i)(?:{_METHOD}(?:[-/+]{_METHOD}){{0,3}}(?:-{_TREATED})?|[a-z]{{2,12}}-{_TREATED})[.!?]?"
_CODE = r"[A-Za-z_$@][\w$]*+(?:(?:\.|->|::|\?\.)[A-Za-z_$][\w$]*+)*+(?:[(\[<].*)?"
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
_SMALL_WORDS = """
    a actually afaik ah am an anybody anyone anything anyway as ask at be because been both by bye cant check cheers
    cool could default depends did didnt do does doesnt done dont dunno each either else every exactly forget forgot
    get go got great guess had haha has have he hello help her hey hi him his hmm hmmm how huh i idea idk if im in into
    is isnt it its know later let lmao lol look looks may maybe me might moment must my nah need neither nevermind nice
    nobody nope nothing of oh one only oops or other our out please pls probably really remember sec second see she
    should since so some someone sorry sure thank thanks their them these they think those thx to try until up us use
    usual via wait want was we well were whatever who why will would wont wow yea yeah yep yup
    bitte danke das den der die ein eine ich ist nein nicht und el gracias la los por que le les merci non oui pas
"""
_SMALL = frozenset(_SMALL_WORDS.split())
_REMARK = (
    r"(?i)\bpass|\b(?:required|must|invalid|optional|characters?|chars|digits|letters|string|str|text|null|field|"
    r"errors?|failed|failure|denied|found|value|variable|user|login|account|manager|authentication|token|secret|key)\b"
)
_NAME_OR_MEASURE = (
    r"(?i)^(?:test|bench|cve-|ctrl|v?\d++\.\d|-)|^\d++(?:[a-z]{1,2}|x\d++)$|[/(\[=]|\.[a-z]{1,4}$"
    r"|^(?-i:[a-z]++(?:[_.][a-z]++\d?)++)$"
)
_CARD_GROUPS = r"\d{4}\D{1,3}(?:\d{4}\D{1,3}\d{4}\D{1,3}(?:\d{1,4}|\d{4}\D{1,3}\d{1,3})|\d{6}\D{1,3}\d{4,5})"
_ISSUED = r"[2-68]\d{12,18}"
# One in ten long numbers passes the check, so one that is not in groups must be of a large issuer. Ids stay readable.
_COMMONLY_ISSUED = r"(?:4\d|5[0-8]|2[2-7]|35|6[0-7])\d{14}|3[47]\d{13}|3[068]\d{12}"


def is_literal(value: str) -> bool:
    return len(value) >= 3 and not re.match(_PLACEHOLDER, value[:200]) and not re.fullmatch(_DESCRIPTION, value)


def is_value(value: str) -> bool:
    """Written out, and not a word that only says something about a password."""
    return is_literal(value) and value.lower().rstrip(".!?") not in _STATES


def is_quoted_value(value: str) -> bool:
    """A sentence is a message about a password, as in a table of errors."""
    return is_value(value) and not (" " in value and re.search("(?i)password|required|must|invalid", value))


def _is_source_code(value: str) -> bool:
    """A call, a path of attributes or a name in several words. A plain word or one with a digit is not."""
    if not re.fullmatch(_CODE, value):
        return False
    return any(sign in value for sign in "([<") or not (re.search(r"\d", value) or value.istitle() or _is_word(value))


def _is_word(value: str) -> bool:
    return value.isalpha() and value.islower()


def is_bare_value(value: str) -> bool:
    return is_value(value) and not _is_source_code(value) and not value.startswith(("/", "~/", "./", "http"))


def is_unlike_a_word(value: str) -> bool:
    """With more of the sentence to come, only a digit, a sign or a capital inside tells a password from a word."""
    is_measure = re.fullmatch(r"\d{1,3}(?:[-+][\w-]*)?", value)
    odd = re.search(r"[\d!@#$%^&*_+=]|[a-z][A-Z]", value.strip("*_"))
    is_name = _is_source_code(value) and re.search(r"(?i)[.(\[]|pass|pw", value)
    return len(value) >= 4 and bool(odd) and not is_measure and not is_name and is_literal(value)


def has_digit_or_sign(value: str) -> bool:
    """Where nothing says that a password follows, a capital or a name from code is not enough."""
    return len(value) >= 6 and bool(re.search(r"^(?=.*[A-Za-z]).*\d|\w[!@#$%^&]\w", value)) and is_unlike_a_word(value)


def is_last_word(value: str) -> bool:
    return is_value(value) and not value.endswith(("ed", "ing", "ly", "ble"))


def is_phrase(value: str) -> bool:
    """Several words with none of the small ones that a sentence needs."""
    first, *rest = re.split("[ -]", value)
    is_sentence = _STATES.intersection(rest) or "password" in value or first.endswith(("ed", "ing", "ly"))
    return len(rest) >= 2 + (first in _STATES) and not is_sentence


def is_random(value: str) -> bool:
    """Letters and digits, as a generated key has."""
    mixed = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    shuffled = len(re.findall("[a-z][A-Z]", value)) > len(value) / 6 > 3
    return len(value) >= 8 and bool(mixed or shuffled) and is_literal(value)


def is_bare_key(value: str) -> bool:
    return is_random(value) and is_bare_value(value) and not re.fullmatch(r"[a-z_]+\d?(?:\.[a-z_]+\d?)*", value)


def is_issued(value: str) -> bool:
    """After a known prefix, anything but a name made of words."""
    lower, upper = (rf"(?:[{letters}]{{1,15}}\d?|\d\d?|20\d\d)" for letters in ("a-z", "A-Z"))
    return not re.fullmatch(rf"(?:{lower}[-_.])++{lower}?|(?:{upper}[-_])++{upper}?", value)


def has_key_material(value: str) -> bool:
    return bool(re.search("[A-Za-z0-9+/]{16}", value))


def is_spaced_value(value: str) -> bool:
    """A few words that are neither code nor a remark about a password."""
    words = value.lower().split()
    if not (len(words) > 1 and is_literal(value) and re.fullmatch(r"[^\W_][\w!@#%&*+'’ -]*+", value)):
        return False
    is_remark = is_small_word(words[0]) or words[0].endswith(("ed", "ing", "ly")) or re.search(_REMARK, value)
    return not is_remark and sum(map(is_small_word, words)) <= len(words) // 4


def is_passphrase(value: str) -> bool:
    """All that follows "password:" on a line. It may begin as a remark does, if it does not go on as one."""
    rest = value.partition(" ")[2]
    return is_spaced_value(rest) and not any(map(is_small_word, rest.split())) and not re.search(_REMARK, value)


def is_small_word(word: str) -> bool:
    """One that sentences are made of, or that says something about a password."""
    plain = word.lower().strip(".,!?:;()").replace("’", "'")
    return plain in _STATES or plain in _SMALL or plain.endswith(("n't", "'s", "'m", "'ll", "'re", "'ve"))


def is_lone_word(value: str) -> bool:
    """A plain word that ends a line or is a whole reply, and could be a password."""
    return len(value) >= 4 and is_last_word(value) and is_bare_value(value) and not is_small_word(value)


def is_marked_value(value: str) -> bool:
    """After a word as weak as "pass", which also heads test results: not a name, a path, a version or a count."""
    return has_digit_or_sign(value) and not re.search(_NAME_OR_MEASURE, value)


def is_argument(value: str) -> bool:
    """On a command line. A small word means that the command is being talked about."""
    is_other = re.match(r"[~.]?/|\d+:\d+$|(?:flag|option|argument)s?\W*$", value)
    return is_value(value) and not is_small_word(value) and not is_other


def is_code(value: str) -> bool:
    """A PIN, or a one-time or door code. A year and a date are not."""
    digits = sum(map(str.isdigit, value))
    is_date = re.fullmatch(r"(?:19|20)\d\d-\d\d(?:-\d\d)?", value)
    return (4 <= digits <= 12 or (digits > 0 and len(value) >= 5 and value != value.lower())) and not is_date


def is_identity_number(value: str) -> bool:
    return sum(map(str.isdigit, value)) >= 5 and not re.fullmatch(r"\d{4}-\d\d-\d\d|\d\d[./-]\d\d[./-]\d{4}", value)


def has_cookie_value(pairs: str) -> bool:
    found = (pair.partition("=")[2].strip() for pair in pairs.split(";"))
    return any(len(value) >= 6 and is_literal(value) and not re.search(r"[$({]|\.\.\.", value) for value in found)


def is_seed_phrase(value: str) -> bool:
    """Where words name one, its own may be of any language."""
    words = re.findall(r"[^\W\d]+", value)
    return sum(word.lower() in _SMALL for word in words[:12]) <= 2


def seed_phrases(run: str) -> Iterator[Span]:
    """Twelve or more words in a row from the list of BIP-39. Its checksum is not asked for: people mistype."""
    listed: list[Span] = []
    for word in re.finditer(r"[A-Za-z]+|\Z", run):
        if word[0].lower() in _seed_words():
            listed.append(word.span())
            continue
        # A list of directions repeats its few words.
        if len(listed) >= 12 and len({run[start:end] for start, end in listed}) >= 10:
            yield listed[0][0], listed[-1][1]
        listed = []


@cache
def _seed_words() -> frozenset[str]:
    from mnemonic import Mnemonic

    return frozenset(Mnemonic("english").wordlist)


def card_numbers(run: str) -> Iterator[Span]:
    """The groups of digits that are a card's by issuer, length and check digit. A date may stand beside them."""
    groups = [found.span() for found in re.finditer(r"\d+", run)]
    for first, (start, _) in enumerate(groups):
        for _, end in groups[first : first + 5]:
            digits = re.sub(r"\D", "", run[start:end])
            is_grouped = re.fullmatch(_CARD_GROUPS, run[start:end])
            if re.fullmatch(_ISSUED, digits) if is_grouped else re.fullmatch(_COMMONLY_ISSUED, run[start:end]):
                from stdnum import luhn

                if luhn.is_valid(digits):
                    yield start, end


def may_be_iban(run: str) -> bool:
    """Spares the library's loading for hashes and for prose after a word like "mp32"."""
    return sum(map(str.isdigit, run[:24])) >= 10 and not re.match(r"[a-f]{2}\d++[a-f]", run)


def ibans(run: str) -> Iterator[Span]:
    """The start of the run that is an IBAN, by its check digits and its country's layout."""
    from stdnum import iban

    for end in (found.end() for found in re.finditer(r"\w+", run)):
        if end >= 15 and iban.is_valid(re.sub(r"\W", "", run[:end]), check_country=False):
            yield 0, end
