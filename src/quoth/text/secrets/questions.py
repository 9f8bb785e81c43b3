"""Questions that ask for a secret, and the secret in their answers, where nothing else marks it."""

import re
import string
from collections.abc import Callable, Iterator

from quoth.text.secrets import values, words

# So much of a message's end is read for a question, and so much of the next one's start for the answer.
QUESTION_LENGTH = 500
# A question is open for so many messages, since "one sec" or another member may come before the answer.
OPEN_FOR = 3
_ANSWER_LENGTH = 300
_LONGEST_QUESTION = 160
_MOST_WORDS_AROUND = 14

# Each kind with its cues and its names.
_KINDS = (
    ("code", ("backup", "recovery"), words.BACKUP_CODES),
    ("code", words.CODE_CUES, words.CODE),
    ("code", ("pin", "cvv", "cvc"), rf"(?:{words.PIN}|(?i:\bcv[vc]\b))"),
    ("password", words.PASSWORD_CUES, rf"{words.PASSWORD}(?![A-Za-z_])"),
    ("password", ("wifi", "wi-fi", "wlan"), r"(?i:(?:wi-?fi|wlan) (?:pass|key|code)\b)"),
    ("code", ("code", "combination"), words.ANY_CODE + r"(?=\s?\?| (?:again|for|to|you|they|we|I|that|from)\b)"),
    ("password", ("login", "creds", "credentials"), r"(?i:login|creds|credentials)(?=\s?\?| (?:for|to) )"),
    ("identity number", words.IDENTITY_CUES, words.IDENTITY),
    (
        "key",
        ("key", "token", "secret"),
        r"(?i:(?:api|access|secret|licen[cs]e|product)[ _]key|\btoken|client[ _]secret)\b",
    ),
)
_CUES = words.CueFinder(cue for _, cues, _ in _KINDS for cue in cues)
_SENTENCE = r"[^\n.!?？。]++(?:\.(?=\w)[^\n.!?？。]++)*+[?？]?"
# "the", "your new wifi", "Ana's": what may stand before the secret's name.
_WHOSE = (
    r"(?:(?!(?:a|an|no|to|for|of|in|on|with|without|if|how|about|i|you|let|forg[eo]t"
    r"|(?:us|(?:re)?sett|chang|ask)ing)\b)"
    r"[\w'’/()+&-]{1,20}+ ){0,4}$"
)
# What comes before that where a secret is asked for: in any sentence, and in one that ends with a question mark.
_REQUEST = (
    r"(?i)\b(?:what(?:['’]?s| is| was| are| were)|(?:send|give|tell|text|remind|dm|read) (?:me|us)(?: of| what)?"
    r"|i(?:['’]ll| will)? (?:also |just )?need|(?:please|pls) (?:\w{1,12} )?(?:send|share|provide|paste|enter|confirm)"
    r"|(?:can|could|would) (?:you|u|someone) (?:please |pls )?(?:send|share|paste|text)"
    r"|reply with|(?:schick|gib|sag) mir) " + _WHOSE
)
_ASKING = (
    r"(?i)\b(?:what|which|send|share|provide|paste|enter|confirm|have|has|got|get|knows?|remembers?"
    r"|wie (?:ist|war|lautet)|was ist|hast du|cu[aá]l es|qual [eé]|quel est|quoi|wat is|jakie jest|какой) " + _WHOSE
)
# "Is there a code?" and "Did you get a code?" are answered with it.
_ANY_ONE = (
    r"(?i)\b(?:is there|did (?:you|u) (?:get|receive)|do (?:i|we) need) an? (?:\w{1,15} )?(?:(password)|code|pin)\b"
)
# A sentence that is little but the name: "And the wifi password?", "PIN, please", "Password:".
_NAME_ALONE = r"(?i)\W{0,3}(?:[\w-]{1,30}[:,] {1,3})?(?:and |\[sudo\] )?" + _WHOSE.replace("{0,4}", "{0,3}")
_AFTER_NAME_ALONE = (
    r"(?i)(?: (?:code|number))?(?: (?:for|to|of) [^?:]{1,40}?| again|是什么|是多少|は何?ですか)?"
    r"(?:,? (?:please|pls|bitte)\??|\s?[?？:])$"
)
# Without one of these or a closing sign, a sentence asks for nothing.
_MAY_REQUEST = r"(?i)\b(?:what|me\b|us\b|mir\b|need|please|pls|bitte|reply|can|[cw]ould)"
# "Which password manager?" is about passwords, and asks for none.
_COMPOUND = (
    r"(?i)[ -](?:manager|field|polic|reset|hash|prompt|length|protect|file|auth|login|requirement|strength|rule"
    r"|input|flow|count|usage|limit|budget|cost|expir|format|valid|change|recovery|stor|screen|box|dialog|header|type"
    r"|service|form\b|librar|page|module|endpoint)"
)

# How a reply may begin: with whom it is for, and with words that say nothing yet.
_ADDRESSEE = r"\s{0,9}+(?:[\w|^-]{1,30}: |@\S{1,40} )"
_LEAD_IN = (
    r"""(?i)[\s"=>*→-]{0,9}+(?:(?:oh|ah|ok|okay|sure|yes|yeah|yep|hey|hi|sorry|so|well|just|i think|i believe"""
    r"|it['’]?s|it is|it was|that['’]?s|should be|try|use|still|now|here|you go|all lowercase|found it|es|ist|das ist"
    r"|c['’]est)[ ,:!.-]{1,3}){0,5}"
)
# The end of a line or a clause, a remark such as "all lowercase", or an emoji.
_CLAUSE_END = (
    r"""(?=["']?(?:[.,;!]{0,3}[ \t]{0,9}(?:$|[\r\n])|[.,;] | [-–—(:;]| (?:all|no|with|I think|but|and)\b"""
    r"| ?[\u2190-\u2bff\U0001f000-\U0001faff]))"
)
_PHRASE = r"""([^\W_][^\s,;."]{0,30}+(?: [^\s,;."]{1,30}+){0,7}?)"""
_SHORT_CODE = r"(\d{3}|(?=\S{0,20}\d)[a-z\d-]{6,40})"
_TOKEN = r"""[^\s"'`“”(=]\S{0,199}?(?=[.,;:)"'`”]{0,3}(?!\S))"""
_QUOTED = r"""(?<!\w)["“`']([^"“”`'\n]{4,60})["”`'](?!\w)"""


def asked_for(text: str) -> str | None:
    """The kind of secret that the end of a message asks for, if any."""
    kinds = [kind for _, kind in _questions(text[-QUESTION_LENGTH:])]
    return kinds[-1] if kinds else None


def kind_named(name: object) -> str | None:
    """The kind of secret of that name, which any program may have written."""
    return next((kind for kind, _, _ in _KINDS if kind == name), None) if name else None


def answers_in(text: str, asked: str | None) -> Iterator[tuple[int, int, str]]:
    """The start, end and kind of each answer: to a question before the text, and to those in it."""
    if asked:
        yield from ((*span, asked) for span in _answers(text[:_ANSWER_LENGTH], asked, is_reply=True))
    for at, kind in _questions(text) if "?" in text or "？" in text else ():
        # What follows a question in its own message is mostly more of the question, so only one line counts.
        if text[at - 1] in "?？" and (line := re.match(r"\s*+[^\n]++", text[at : at + _ANSWER_LENGTH])):
            is_reply = bool(re.match(r"""\s{0,3}?[\n"=>→-]| A:""", line[0]))
            yield from ((at + start, at + end, kind) for start, end in _answers(line[0], kind, is_reply))


def _questions(text: str) -> Iterator[tuple[int, str]]:
    """Where each sentence that asks for a secret ends, and its kind."""
    for found in re.finditer(_SENTENCE, text) if _CUES.cues_in(text) else ():
        if kind := _kind_asked(found[0].strip()[-_LONGEST_QUESTION:]):
            yield found.end(), kind


def _kind_asked(sentence: str) -> str | None:
    held = _CUES.cues_in(sentence)
    if not held or not (sentence.endswith(("?", "？", ":")) or re.search(_MAY_REQUEST, sentence)):
        return None
    if (any_one := re.search(_ANY_ONE, sentence)) and re.match(
        r"\?| (?:by|for|from|to|on) ", sentence[any_one.end() :]
    ):
        return "password" if any_one[1] else "code"
    for kind, cues, name in _KINDS:
        for found in re.finditer(name, sentence) if held.intersection(cues) else ():
            before, after = sentence[: found.start()], sentence[found.end() :]
            before = before.rstrip(string.ascii_letters + "_-")  # As in DB_PASSWORD.
            is_asked = (
                re.search(_REQUEST, before)
                or (after.endswith("?") and re.search(_ASKING, before))
                or (re.match(_AFTER_NAME_ALONE, after) and re.match(_NAME_ALONE, before))
            )
            if is_asked and not re.match(_COMPOUND, after):
                return kind
    return None


def _answers(text: str, kind: str, is_reply: bool) -> list[values.Span]:
    """Plain words can be the answer only in a reply, and not where the asker may be going on."""
    if "[masked " in text:
        return []
    start = addressee.end() if (addressee := re.match(_ADDRESSEE, text)) else 0
    if kind == "identity number":
        return _spans(rf"(?<![\w.]){words.IDENTITY_NUMBER}", text, start, values.is_identity_number)
    if kind == "code":
        return _spans(words.DIGITS, text, start, values.is_code) or _first_clause(_SHORT_CODE, text, start, bool)
    if kind == "key":
        return _spans(_TOKEN, text, start, lambda token: len(token) >= 16 and values.is_bare_key(token))
    found = _spans(_TOKEN, text, start, _is_unmistakable)
    if is_reply:
        found += _first_clause(_PHRASE, text, start, _is_plain_password)
        found += _spans(_QUOTED, text, start, values.is_value) if text.count(" ") <= _MOST_WORDS_AROUND else []
    return found


def _spans(pattern: str, text: str, start: int, real: Callable[[str], bool]) -> list[values.Span]:
    matches = re.compile(pattern).finditer(text, start)
    return [each.span(each.lastindex or 0) for each in matches if real(each[each.lastindex or 0])]


def _first_clause(pattern: str, text: str, start: int, real: Callable[[str], bool]) -> list[values.Span]:
    """The reply's first clause, if it consists of the pattern after a few words such as "it's"."""
    lead_in = re.compile(_LEAD_IN).match(text, start)
    found = re.compile(pattern + _CLAUSE_END).match(text, lead_in.end() if lead_in else start)
    return [found.span(1)] if found and real(found[1]) else []


def _is_unmistakable(token: str) -> bool:
    return values.is_marked_value(token) or (token.isdigit() and len(token) >= 5)


def _is_plain_password(clause: str) -> bool:
    return values.is_spaced_value(clause) if " " in clause else values.is_lone_word(clause)
