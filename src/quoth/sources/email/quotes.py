"""Separates what a mail's author newly wrote from quotes, signatures and forwarded mail."""

import re
from dataclasses import dataclass
from itertools import takewhile

from quoth.sources.tools.speakers import looks_like_name

_LONGEST_ATTRIBUTION = 400
_OPENER = re.compile(
    r"(?:On|Le|Am|Op|Em|El|Den|Il|In data|Dne|W dniu|På|No dia|Vào|Pada|Στις|在)\s.*\d|\d{1,4}[-./年]\d\d?[-./月]\d"
    # In any language: a weekday or the sender at most, and then a year and a clock.
    r"|(?:[^\W\d]{1,12}\.?,?\s|[^<>.!?]{0,60}<[^\s<>]+>\s?于)?(?=\d)(?=.*\d{4}).*\d[:.]\d\d(?!\d)"
)
_WROTE = re.compile(
    r"\b(?:wrote|writes|a\sécrit|schrieb|schreef|escreveu|escribió|skrev|ha\sscritto|napisał|pisze|napsal|napísal"
    r"|kirjoitti|írta|yazdı|a\sscris|menulis|đã\sviết|έγραψε|написал|написала|пишет|пише)\b|写道|寫道|작성"
)
_CLOCK = re.compile(r"\d[:.]\d\d(?!\d)")
_CLOCK_OR_ADDRESS = re.compile(rf"{_CLOCK.pattern}|\w@\w")
_SENTENCE_END = re.compile(r"(?:\w\w\.|[!?])$")
_ENDS_IN_ADDRESS = re.compile(r"@[^\s<>]{1,200} ?> ?[:：]$")

_ENDS_IN_VERB = re.compile(rf"(?:{_WROTE.pattern})$")

_LABELS = {
    "from": "from von fra de från van da od от 发件人",
    "sent": "sent gesendet sendt envoyé skickat verzonden enviado enviada inviato отправлено 发送时间",
    "subject": "subject betreff emne objet ämne onderwerp asunto assunto oggetto тема 主题",
    "other": "date datum dato data fecha to an til à till aan para a cc bcc kopie reply-to importance кому 收件人",
}
_LABEL_KINDS = {label: kind for kind, labels in _LABELS.items() for label in labels.split()}
_LABELLED = re.compile(r"\s{0,8}\*{0,2}([\w-]{1,12})(?: el| em)?\s?[:：]\*{0,2}(.*)")
_LONGEST_HEADER_BLOCK = 12
_RULE = re.compile(r"[-_=]{8,}")
_BETWEEN_DASHES = re.compile(r"-{2,} ?[^-].{0,80}-{2,}")
_ORIGINAL = re.compile(
    r"-{2,} ?(?:original message|ursprüngliche nachricht|message d'origine|oprindelig meddelelse|mensaje original"
    r"|ursprungligt meddelande|oorspronkelijk bericht|mensagem original|messaggio originale|oprindelig besked"
    r"|opprinnelig melding|oryginalna wiadomość|původní zpráva|исходное сообщение|原始邮件) ?-{2,}",
    re.IGNORECASE,
)
_FORWARD = re.compile(
    r"-{2,} ?(?:forwarded (?:message|by)|weitergeleitete nachricht|message transféré|mensaje reenviado"
    r"|doorgestuurd bericht|mensagem encaminhada|messaggio inoltrato|vidarebefordrat meddelande).{0,200}"
    r"|(?:begin forwarded message|anfang der weitergeleiteten nachricht|début du message (?:réexpédié|transféré)"
    r"|inicio del mensaje reenviado|begin doorgestuurd bericht)\s?:",
    re.IGNORECASE,
)
_DEVICE = r"(?:iPhone|iPad|Android|BlackBerry|Samsung|Galaxy|Pixel|Huawei|smartphone|phone|mobile)"
_DEVICE_SIGNATURE = re.compile(
    rf"(?:Sent from my|Envoyé de mon|Enviado desde mi|Enviado do meu|Verstuurd vanaf mijn|Sendt fra min"
    rf"|Skickat från min|Inviato da) {_DEVICE}(?: (?:{_DEVICE}|device|S?\d+))*\.?|Von meinem {_DEVICE} gesendet"
    r"|(?:Get|Sent from) (?:Outlook|Mail|Yahoo Mail) for (?:iOS|Android|iPhone|Windows(?: 10)?)(?: ?[<(]http\S+)?"
    r"|(?:\w+ ){0,4}Outlook (?:für|pour|para|per|voor|för) (?:iOS|Android)(?: \w+)? ?[<(]http\S+"
)


@dataclass(frozen=True, slots=True)
class MailText:
    own: str
    forwarded: str = ""
    forwarded_from: str | None = None


def has_forward(text: str) -> bool:
    return any(_FORWARD.fullmatch(line.strip()) for line in text.split("\n"))


def split_words(text: str, is_forward: bool = False) -> MailText:
    """Split a mail's text into its own and its forwarded words. Outlook needs the subject's `is_forward`."""
    lines = text.split("\n")
    for at, line in enumerate(lines):
        # Apple Mail may put the mark of a forward behind ">", as it stands in any reply to a forward.
        if _FORWARD.fullmatch(line.lstrip("> ").strip() if is_forward else line.strip()):
            return _with_forward(lines[:at], lines[at + 1 :])
        if _starts_old_mail(lines, at):
            return _with_forward(lines[:at], lines[at:]) if is_forward else MailText(_own_words(lines[:at]))
    return MailText(_own_words(lines))


def _starts_old_mail(lines: list[str], at: int) -> bool:
    """Whether an earlier mail follows from here to the end, with no ">" to mark it."""
    line = lines[at].strip()
    if not line:
        return False
    if _ORIGINAL.fullmatch(line):
        return not _quote_follows(lines, at + 1)
    if _RULE.fullmatch(line):
        return _is_header_block(lines, _next_filled(lines, at + 1), ruled=True)
    if _BETWEEN_DASHES.fullmatch(line) and _is_header_block(lines, _next_filled(lines, at + 1), ruled=False):
        return True
    if length := _attribution_length(lines, at):
        # With no quote to confirm it, a sentence such as "On 5 May the landlord wrote:" is the author's own.
        certain = _CLOCK_OR_ADDRESS.search(" ".join(lines[at : at + length]))
        return bool(certain) and not _quote_follows(lines, at + length)
    return _is_header_block(lines, at, ruled=False)


def _is_header_block(lines: list[str], at: int, ruled: bool) -> bool:
    if at >= len(lines) or not _label(lines[at]):
        return False
    block = list(takewhile(str.strip, lines[at : at + _LONGEST_HEADER_BLOCK]))
    kinds = list(map(_label, block))
    if "from" not in kinds or len(list(filter(None, kinds))) < 2:
        return False
    sender = kinds.index("from")
    if kinds[0] != "sent" and not all(kinds[:sender]):
        return False
    # "From: Madrid" above "To: Lisbon" is a journey.
    return ruled or "sent" in kinds or "subject" in kinds or "@" in block[sender]


def _label(line: str) -> str | None:
    match = _LABELLED.match(line)
    return _LABEL_KINDS.get(match[1].lower()) if match else None


def _attribution_length(lines: list[str], at: int) -> int:
    """How many lines `On <date>, <name> wrote:` takes up from here, or 0."""
    if len(lines[at]) > _LONGEST_ATTRIBUTION or not _OPENER.match(_undashed(lines[at])):
        return 0
    joined = ""
    for length, line in enumerate((line.strip() for line in lines[at : at + 3]), 1):
        if not line or (length > 1 and _OPENER.match(line[:_LONGEST_ATTRIBUTION])):
            break
        joined += " " + line[:_LONGEST_ATTRIBUTION]
        if joined.endswith((":", "：")) and (_WROTE.search(joined) or _ENDS_IN_ADDRESS.search(joined)):
            return length
        # Zoho has no colon. A sentence may be wrapped after "wrote" too, but it is neither dashed nor so exact.
        is_exact = "@" in joined and _CLOCK.search(joined) and not "".join(lines[at + length : at + length + 1]).strip()
        if _ENDS_IN_VERB.search(_undashed(joined)) and (line.endswith("--") or is_exact):
            return length
        if _SENTENCE_END.search(line) or not (_CLOCK_OR_ADDRESS.search(joined) or re.search(r"\d{4}", joined)):
            break  # Only a long attribution is wrapped, and by then it has given the date.
    return 0


def _undashed(line: str) -> str:
    """The line without the dashes around it. A single dash opens an item of the author's own list."""
    line = line.strip()
    return line.strip("- ") if line.startswith("--") else line


def _is_dateless_attribution(line: str) -> bool:
    if len(line) > _LONGEST_ATTRIBUTION or not line.endswith(":"):
        return False
    verb = _WROTE.search(line)
    named = bool(verb) and looks_like_name(line[: verb.start() if verb else 0])
    return named or bool(_ENDS_IN_ADDRESS.search(line) or (verb and "@" in line))


def _next_filled(lines: list[str], at: int) -> int:
    while at < len(lines) and not lines[at].strip():
        at += 1
    return at


def _quote_follows(lines: list[str], at: int) -> bool:
    at = _next_filled(lines, at)
    return at < len(lines) and lines[at].startswith(">")


def _introduction_length(lines: list[str], at: int) -> int:
    """How many lines from here only introduce a quote."""
    line = lines[at].strip()
    length = _attribution_length(lines, at) or int(_is_dateless_attribution(line) or bool(_ORIGINAL.fullmatch(line)))
    return length if length and _quote_follows(lines, at + length) else 0


def _own_words(lines: list[str]) -> str:
    runs: list[list[str]] = [[]]
    at, signed = 0, False
    while at < len(lines):
        line = lines[at]
        if skipped := 1 if line.startswith(">") else _introduction_length(lines, at):
            runs.append([])
            signed = False  # Words may go on below a quote that follows the signature.
        elif line != "--" and line.rstrip() == "--":
            signed = True
        elif not signed and not _DEVICE_SIGNATURE.fullmatch(line.strip()):
            runs[-1].append(line)
        at += skipped or 1
    return "\n\n".join(filter(None, ("\n".join(run).strip() for run in runs)))


def _with_forward(above: list[str], below: list[str]) -> MailText:
    if _quote_follows(below, 0):
        below = [line.removeprefix(">").removeprefix(" ") for line in below]
    below = [line for line in below if not _RULE.fullmatch(line.strip()) and not _ORIGINAL.fullmatch(line.strip())]
    forwarded = "\n".join(below).strip()
    top = forwarded.split("\n", _LONGEST_HEADER_BLOCK)[:_LONGEST_HEADER_BLOCK]
    sender = next((_LABELLED.sub(r"\2", line).strip() for line in top if _label(line) == "from"), None)
    return MailText(_own_words(above), forwarded, sender)
