"""WhatsApp's exported chats, from Android and iOS in any region.

A message opens with a header line: a date, a clock and, unless it is a notice, an author. The lines are gathered into
entries under their headers, and each entry gives words, media or a notice. Only the file's name has the chat's title.
"""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Literal, NamedTuple

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.turns import Chat, Event, Omitted, Problem, Turn
from quoth.sources.base import DateOrder, ReadOptions, Source
from quoth.sources.files import File, Folder
from quoth.sources.tools.dates import CLOCK, DATE, NAMED_MONTH_DATE, decide_order, read_clock, read_date
from quoth.sources.tools.posts import attachment
from quoth.sources.tools.text import MessageLines, numbered_lines


def _any_of(*patterns: str) -> re.Pattern[str]:
    """A pattern for a whole text that WhatsApp writes, in the phone's language. Translations have no-break spaces."""
    return re.compile(rf"(?:{'|'.join(patterns)})\.?".replace(" ", r"\s"), re.IGNORECASE)


# Android's `<Media omitted>`, between the angle brackets.
_MEDIA_OMITTED = _any_of(
    "(?:media|video note|view once (?:photo|video|voice message)) omitted",
    "(?:medien|videonotiz) (?:ausgeschlossen|weggelassen)",
    "multimedia omitido|archivo omitido|mídia oculta|arquivo de mídia oculto|ficheiro não revelado",
    "médias omis|fichier omis|media omess[io]|media weggelaten|medya dahil edilmedi|media tidak disertakan",
    "без медиафайлов|pominięto multimedia|media har utelämnats|mediaa ei sisällytetty",
)

# iOS names what it left out, and then says so.
_MEDIA_TYPES = {
    "image": "image|bild|imagen|imagem|immagine|afbeelding|görüntü",
    "video": "video|video note|videonotiz|vídeo|vidéo",
    "audio": "audio|áudio|ses",
    "sticker": "sticker|figurinha|autocollant|çıkartma",
    "gif": "gif",
    "document": "document|dokument|documento|belge",
    "contact": "contact card|kontaktkarte|tarjeta de contacto|cartão do contato|fiche contact|kişi kartı",
}
_TYPE_OMITTED = _any_of(
    "(?:" + "|".join(f"(?P<{kind}>{words})" for kind, words in _MEDIA_TYPES.items()) + ") "
    "(?:omitted|weggelassen|omitid[oa]|ocultad[oa]|omise?|absente?|retiré|manquante?|omess[oa]|weggelaten"
    "|dahil edilmedi)"
)

_ATTACHED = _any_of(
    "(?:file )?attached|anhang|(?:datei )?angehängt|(?:archivo )?adjunto|(?:arquivo |ficheiro )?anexado|anexo",
    "pièce jointe|fichier joint|(?:file )?allegato|bijlage|(?:bestand )?bijgevoegd|dosya ekli|file terlampir",
    "файл добавлен|plik załączony|bifogad fil",
)

_EDITED = _any_of(
    "this message was edited|diese nachricht wurde bearbeitet|se editó este mensaje|este mensaje fue editado",
    "mensagem editada|esta mensagem foi editada|ce message a été modifié|questo messaggio è stato modificato",
    "dit bericht is bewerkt|bu mesaj düzenlendi|pesan ini diedit|сообщение изменено|تم تعديل هذه الرسالة",
)

_DELETED = _any_of(
    "this message was deleted(?: by (?:an )?admin.{0,80})?|you deleted this message(?: as admin)?",
    "diese nachricht wurde gelöscht|du hast diese nachricht gelöscht",
    "se eliminó este mensaje|eliminaste este mensaje|este mensaje fue eliminado",
    "mensagem apagada|es[st]a mensagem foi apagada|você apagou es[st]a mensagem",
    "ce message a été supprimé|vous avez supprimé ce message",
    "questo messaggio è stato eliminato|hai eliminato questo messaggio",
    "dit bericht is verwijderd|je hebt dit bericht verwijderd|bu mesaj silindi|bu mesajı sildiniz",
    "pesan ini (?:telah )?dihapus|anda menghapus pesan ini|данное сообщение удалено|вы удалили данное сообщение",
)

# Something that the author did, and did not say.
_ACTION = _any_of(
    _DELETED.pattern,
    "missed (?:group )?(?:voice|video) call(?:[.,] (?:tap|click) to call back)?",
    r"(?:voice|video) call[.,] (?:no answer|answered on other device|\d+ (?:sec|min|hr)\b.{0,40})",
    "verpasster (?:sprach|video)anruf|(?:video)?llamada perdida|chamada de (?:voz|vídeo) perdida",
    "appel (?:vocal|vidéo) manqué",
    r"waiting for this message(?:\. this may take a while)?",
    "live location shared|live-standort wird geteilt|ubicación en tiempo real compartida",
    r"(?:location|standort|ubicación|localização|localisation|posizione|locatie)\s?: https://maps\.google\.com/\S+",
    r"(?-i:(?:POLL|UMFRAGE|ENCUESTA|ENQUETE|SONDAGE|SONDAGGIO|PEILING)\s?:\n(?s:.*)\(\d+ \w+\))",
)

_ENCRYPTION_NOTICE = _any_of(
    r"messages and calls are end-to-end encrypted(?:\. (?:no one outside|only people in) .*)?",
    r"messages (?:to this (?:group|chat and calls)|you send to this .{4,14}) are (?:now )?secured with end-to-end .*",
    r"nachrichten und anrufe sind ende-zu-ende-verschlüsselt(?:\. (?:niemand|nur personen) .*)?",
    r"los mensajes y las llamadas están cifrados de extremo a extremo(?:\. (?:nadie|solo) .*)?",
    r"as mensagens e (?:as )?(?:chamadas|ligações) são protegidas com a criptografia de ponta a ponta.*",
    r"les messages et les appels sont chiffrés de bout en bout(?:\. (?:aucun|seul).*)?",
)

# What follows a member's own name in an iOS notice that lacks its mark.
_MEMBER_NOTICE = _any_of(
    'left|was added|added you|created this group|created group ["“].*|is a contact',
    "joined using (?:this group's invite|a group) link|changed (?:the group (?:name|description)|the subject).*",
    "changed this group's icon|changed their phone number.*",
)


def _is_signature(body: str) -> bool:
    """Whether only WhatsApp would have written this."""
    return any(phrase.fullmatch(body.strip("<> ")) for phrase in (_MEDIA_OMITTED, _DELETED, _ENCRYPTION_NOTICE))


_LEFT_TO_RIGHT = "\u200e"
_DIRECTION_MARKS = "\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"

_OPEN = rf"[\ufeff{_DIRECTION_MARKS}]*+(?P<bracket>\[)?[{_DIRECTION_MARKS}]*+"
_WORD = r"[^\d\[\]:]"
_CLOSE = r"(?(bracket)\]\s?|(?:(?P<dash>\s[-–—])|:)(?:\s|$))[{DIRECTION_MARKS}]*?"
_DATE_FIRST = re.compile(
    rf"{_OPEN}(?P<date>{DATE}|{NAMED_MONTH_DATE})(?P<before>{_WORD}{{0,6}}\s{_WORD}{{0,12}}|,)(?P<clock>{CLOCK})"
    rf"(?P<after>{_WORD}{{0,20}}?){_CLOSE}"
)
# Copied out of WhatsApp Web, and the oldest Android exports.
_CLOCK_FIRST = re.compile(
    rf"{_OPEN}(?P<before>)(?P<clock>{CLOCK})(?P<after>{_WORD}{{0,20}}?),\s(?P<date>{DATE}|{NAMED_MONTH_DATE}){_CLOSE}"
)
_AUTHOR = re.compile(r"(.{1,120}?):(?:\s|$)|([^:]{1,120}):(?=[^\w/])")
_QUOTATION_MARK = re.compile('["“”„«»「」『』]')
_WITHOUT_MARKS = str.maketrans("", "", _DIRECTION_MARKS)
_FIELDS = re.compile(r"\d+|[^\W\d]+\.?")
_SAMPLE_HEADERS = 200

_Layout = Literal["dash", "bracket", "colon"]


class _HeaderForm(NamedTuple):
    """How a header is punctuated. One export keeps to one form; Android's layout is the dash."""

    layout: _Layout
    date_separators: str
    names_month: bool
    comma: bool
    seconds: bool
    known_words: bool


class _Header(NamedTuple):
    form: _HeaderForm
    date: str
    # With the words around it.
    clock: str
    author: str | None
    body: str


def _read_header(line: str) -> _Header | None:
    """Parse a line as a header. None if it is not one."""
    match = _DATE_FIRST.match(line) or _CLOCK_FIRST.match(line)
    if not match:
        return None
    date, before, clock, after = match.group("date", "before", "clock", "after")
    layout: _Layout = "bracket" if match["bracket"] else "dash" if match["dash"] else "colon"
    form = _form(layout, date, before, len(clock) > 6 and "h" not in clock, after)
    if layout == "colon" and not (form.seconds and form.known_words):
        return None
    rest = line[match.end() :]
    label = _AUTHOR.match(rest)
    author = label and _author(label[1] or label[2])
    return _Header(form, date, before + clock + after, author, rest[label.end() :] if label and author else rest)


def _first_headers(head_text: str, most_above: int | None = None) -> tuple[str, list[_Header]]:
    """The text above the first header, and the first headers: none if they start after `most_above` lines."""
    above: list[str] = []
    headers: list[_Header] = []
    for line in io.StringIO(head_text):
        if header := _read_header(line.rstrip("\n")):
            headers.append(header)
        elif not headers and not line.isspace():
            above.append(line)
        if len(headers) == _SAMPLE_HEADERS or (most_above is not None and len(above) > most_above):
            break
    return "".join(above), headers


def _usual_form(headers: list[_Header]) -> _HeaderForm:
    """The commonest form in the layout of the first header, since what is pasted into a chat may outnumber it."""
    layout = headers[0].form.layout
    return Counter(header.form for header in headers if header.form.layout == layout).most_common(1)[0][0]


def _without_marks(text: str) -> str:
    return text.translate(_WITHOUT_MARKS)


@lru_cache(maxsize=64)
def _form(layout: _Layout, date: str, before: str, seconds: bool, after: str) -> _HeaderForm:
    names_month, known_words = any(map(str.isalpha, date)), read_clock(f"{before}1:00{after}") is not None
    return _HeaderForm(layout, _FIELDS.sub("", date), names_month, "," in before, seconds, known_words)


@lru_cache(maxsize=1024)
def _author(label: str) -> str | None:
    # The colon of `created group "A: b"` is inside the quotation.
    if len(_QUOTATION_MARK.findall(label)) % 2:
        return None
    name = _without_marks(label).strip()
    # A tilde marks someone who is not in the address book.
    return name.removeprefix("~").lstrip() or name or None


_PART_OF_A_HEADER = re.compile(rf"\u200e?(?:\[{DATE},?|{DATE},)(?:\s[\d:.]*(?:\s[AaPp][Mm]?)?)?\s?")


@dataclass(slots=True)
class _Entry:
    """One header, with the lines up to the next."""

    author: str | None
    time: datetime | None
    from_android: bool
    lines: list[str]

    @property
    def body(self) -> str:
        return "\n".join(self.lines).strip()


def _entries(file: File, usual: _HeaderForm, given_order: DateOrder | None) -> Iterator[_Entry | Problem | Omitted]:
    """Gather the file's lines under their headers."""
    order = decide_order(_dates(file, usual), given_order)
    entry: _Entry | None = None
    authors: set[str] = set()
    for number, line in numbered_lines(file):
        header = _read_header(line)
        time = _time(header, order) if header else None
        if header and (_is_usual(header, usual) or (header.author in authors and _follows(time, entry))):
            if entry:
                yield entry
            entry = _Entry(header.author, time, header.form.layout == "dash", MessageLines([header.body]))
            if header.author:
                authors.add(header.author)
            if time is None:
                stamp = f"{header.date} {header.clock.strip(', ')}"
                yield Problem(f"{stamp} cannot be read as a date and time; the message is kept without one", number)
        elif entry:
            entry.lines.append(line)
        elif line.strip():
            yield Omitted("lines above the first message")
    if entry and len(entry.lines) > 1 and _PART_OF_A_HEADER.fullmatch(entry.lines[-1]):
        entry.lines.pop()
        yield Problem("the file is cut off at the start of a message; export the chat again for the rest", number)
    if entry:
        yield entry


def _dates(file: File, usual: _HeaderForm) -> Iterator[tuple[int, str]]:
    for number, line in numbered_lines(file):
        if (header := _read_header(line)) and _is_usual(header, usual):
            yield number, header.date


def _is_usual(header: _Header, usual: _HeaderForm) -> bool:
    """False for what people put inside a message: lines pasted from another phone, or a timetable."""
    alike = header.form.layout == usual.layout and header.form.names_month == usual.names_month
    return header.form == usual or (alike and header.author is not None)


def _follows(time: datetime | None, entry: _Entry | None) -> bool:
    """Pasted lines are older than the message that holds them; an export appended from another phone is not."""
    return bool(time and entry and entry.time and time >= entry.time)


def _time(header: _Header, order: DateOrder) -> datetime | None:
    day, clock = read_date(header.date, order), read_clock(header.clock)
    return None if day is None or clock is None else datetime.combine(day, clock)


_FILE_NAME = r"[^<>\n]{1,255}?\.\w{1,8}"
_IOS_FILE = re.compile(rf"(?P<mark>\u200e)?<\s?(?P<words>[^<>:\n]{{1,30}}?)\s?:\s(?P<name>{_FILE_NAME})\s?>")
_ANDROID_FILE = re.compile(rf"(?P<mark>[\u200e\u200f])?(?P<name>{_FILE_NAME})\s[(<](?P<words>[^\d()<>\n]{{2,40}})[)>]")
_NAMED_BY_WHATSAPP = re.compile(r"[A-Z]{3}-\d{8}-WA\d+\.\w*|\d{8}-.+")
_PAGE_COUNT = re.compile(r"(.{1,255}) • \d+\s\w+")
_DOCUMENT_TITLE = re.compile(f"{_PAGE_COUNT.pattern}|({_FILE_NAME})")
_PLACE_OR_POLL = re.compile(r"https?://\S|\n.+\(\d+\s\w+\)$")
_BLANK = f" \t\n\u00a0{_DIRECTION_MARKS}"


class _Media(NamedTuple):
    name: str | None = None
    type: str | None = None


class _Content(NamedTuple):
    caption: str
    media: list[_Media]


def _turns_of(entry: _Entry, folder: Folder) -> Iterator[Turn]:
    """The records of one entry: its words, its media, or a notice."""
    body, edited = _without_edit_mark(entry.body)
    if entry.author is None:
        if notice := _without_marks(entry.body).strip():
            yield Turn(notice, "human", "system", time=entry.time)
    elif content := _attached(body, folder) or _omitted(body, entry.from_android):
        caption = Turn(content.caption, "human", author=entry.author, time=entry.time, edited=edited)
        if caption.text:
            yield caption
        for number, media in enumerate(content.media, 1):
            yield attachment(caption, number, name=media.name, type=media.type, folder=folder if media.name else None)
    elif not (bare := _without_marks(body).strip()):
        # All that an export keeps of a photo or a voice message that could be opened once.
        yield attachment(Turn("", "human", author=entry.author, time=entry.time), type="media")
    elif _ACTION.fullmatch(bare) or (bare == "null" if entry.from_android else _is_ios_share(body, bare)):
        yield Turn(bare, "human", "system", author=entry.author, time=entry.time)
    elif not entry.from_android and _is_ios_notice(body, bare, entry.author):
        # The name before it may be the group's, or that of whoever the notice is about.
        yield Turn(bare, "human", "system", time=entry.time)
    else:
        yield Turn(body, "human", author=entry.author, time=entry.time, edited=edited)


def _attached_names(body: str, folder: Folder) -> list[str]:
    content = _attached(_without_edit_mark(body.strip())[0], folder)
    return [media.name for media in content.media if media.name] if content else []


def _without_edit_mark(body: str) -> tuple[str, bool]:
    if not body.endswith(">"):
        return body, False
    words, bracket, mark = body[:-1].rpartition("<")
    # In a language that is not listed, the direction mark that iOS puts before it tells.
    marked = words.endswith(f" {_LEFT_TO_RIGHT}") and ":" not in mark and not _ATTACHED.fullmatch(mark)
    if bracket and (marked or _EDITED.fullmatch(_without_marks(mark))):
        return words.rstrip(_BLANK), True
    return body, False


def _is_ios_share(body: str, bare: str) -> bool:
    """A place or a poll, in any language. iOS marks them as it marks notices, but their sender is real."""
    return body.startswith(_LEFT_TO_RIGHT) and bool(_PLACE_OR_POLL.search(bare))


def _is_ios_notice(body: str, bare: str, author: str) -> bool:
    if body.startswith(_LEFT_TO_RIGHT) or _ENCRYPTION_NOTICE.fullmatch(bare):
        return True
    before, name, action = bare.partition(f"{author} ")
    return bool(name and not before.strip("~ \u202f") and _MEMBER_NOTICE.fullmatch(action))


def _attached(body: str, folder: Folder) -> _Content | None:
    """The caption and files of a body that names attached files."""
    if "<" in body and (marks := [mark for mark in _IOS_FILE.finditer(body) if _is_file(mark, folder)]):
        caption = _IOS_FILE.sub(lambda mark: "" if _is_file(mark, folder) else mark[0], body).strip(_BLANK)
        names = [_without_marks(mark["name"]) for mark in marks]
        return _Content(_without_document_title(caption, names[0]), [_Media(name) for name in names])
    first, _, caption = body.partition("\n")
    if first.endswith((")", ">")) and (mark := _ANDROID_FILE.fullmatch(first)) and _is_file(mark, folder):
        name = _without_marks(mark["name"])
        return _Content(_without_document_title(caption.strip(_BLANK), name), [_Media(name)])
    return None


def _is_file(mark: re.Match[str], folder: Folder) -> bool:
    """People type `plan.pdf (the new one)` too, so in a language that is not listed the shape alone is not enough."""
    name, words = _without_marks(mark["name"]), _without_marks(mark["words"])
    return bool(mark["mark"] or _ATTACHED.fullmatch(words) or _NAMED_BY_WHATSAPP.match(name) or folder.file(name))


def _without_document_title(caption: str, name: str) -> str:
    first, _, rest = caption.partition("\n")
    title = _without_marks(first).strip()
    # iOS puts a number before the name.
    names = {name, name.partition("-")[2] if name[:8].isdecimal() else name}
    is_title = title in names or title in {each.rpartition(".")[0] for each in names} or _PAGE_COUNT.fullmatch(title)
    return rest.strip(_BLANK) if is_title and not name.lower().endswith((".jpg", ".mp4")) else caption


def _omitted(body: str, from_android: bool) -> _Content | None:
    """The caption and media of a body whose media were left out of the export."""
    first, _, rest = body.strip(_BLANK).partition("\n")
    if first.startswith("<") and first.endswith(">") and _MEDIA_OMITTED.fullmatch(first[1:-1]):
        return _Content(rest.strip(_BLANK), [_Media(type="media")])
    caption, _, stub = body.rpartition(_LEFT_TO_RIGHT)
    if from_android or not (match := _TYPE_OMITTED.fullmatch(stub)):
        return None
    caption = caption.strip(_BLANK)
    if match.lastgroup == "document" and (title := _DOCUMENT_TITLE.fullmatch(_without_marks(caption))):
        return _Content("", [_Media(title[1] or title[2], "document")])
    return _Content(caption, [_Media(type=match.lastgroup)])


_IOS_CHAT_FILE = re.compile(r"_chat(?: ?\(?\d+\)?)?\.txt", re.IGNORECASE)
_NAME_ENDING = re.compile(r"(?: ?\(\d{1,2}\))?(?:\.txt|\.zip)?$", re.IGNORECASE)
_CHAT_NAMES = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"WhatsApp[ -]?(?:Chat|chatt|keskustelu) (?:[-–]|with|mit|met|med|s) (.+)",
        r"(?:Chat|Conversa|Conversación|Discussion|Obrolan) (?:d[eoi] |no )?WhatsApp (?:con|com|avec|dengan|cu) (.+)",
        r"Czat WhatsApp z (.+)",
        r"Чат WhatsApp [сз] (?:контактом )?(.+)",
        r"(.+) ile WhatsApp Sohbeti",
    )
)


def is_chat_file_name(file: File) -> bool:
    return bool(_IOS_CHAT_FILE.fullmatch(file.name) or _title_in(file.name))


def _title_of(file: File) -> str | None:
    """The chat's title, from the name of its file or zip."""
    return _title_in(file.folder.name if _IOS_CHAT_FILE.fullmatch(file.name) else file.name)


def _title_in(name: str) -> str | None:
    # macOS stores accents apart from their letters.
    name = _NAME_ENDING.sub("", unicodedata.normalize("NFC", _without_marks(name)), count=1)
    return next((match[1].strip() or None for pattern in _CHAT_NAMES if (match := pattern.fullmatch(name))), None)


_BACKUP = re.compile(r"(?:msgstore|wa).*\.crypt\d+", re.IGNORECASE)
# Attached files that could be taken for conversations. Companions are hashed, so media are not among them.
_DOCUMENT = re.compile(r"\.(?:txt|md|pdf|docx?|vtt|srt|eml|mbox|jsonl?|csv|html?|zip)\b", re.IGNORECASE)
# Logs have dated lines too, with a level or a program where the author would be.
_LOG_LEVEL = re.compile(r"\b(?:trace|debug|info|notice|warn|warning|error|critical|fatal)\b", re.IGNORECASE)
_IDENTIFIER = re.compile(r"[a-z][a-z\d_.-]*|[A-Z_]{4,}|.*[=\[\]{}<>\\].*|(?=.+[./_].)\w++(?:[./]\w++)*")
_QUOTES_A_SAMPLE = re.compile(r"```|~~~|\"\"\"|'''|[=({\[`]\s*$", re.MULTILINE)
_MOST_TITLE_LINES = 5


def _recognise(file: File) -> bool:
    if _BACKUP.fullmatch(file.name):
        raise NotAConversation("an encrypted WhatsApp backup cannot be read; use Export chat on the phone instead")
    named = is_chat_file_name(file)
    above, headers = _first_headers(file.head_text, None if named else _MOST_TITLE_LINES)
    if not headers or _QUOTES_A_SAMPLE.search(above):
        return False
    if named or any(_LEFT_TO_RIGHT in header.body or _is_signature(header.body) for header in headers):
        return True
    return file.suffix != ".log" and _is_among_people(headers)


def _is_among_people(headers: list[_Header]) -> bool:
    authors = [header.author for header in headers if header.author]
    form = _usual_form(headers)
    names = [author for author in authors if not _LOG_LEVEL.search(author) and not _IDENTIFIER.fullmatch(author)]
    # Android prints no seconds.
    return form.known_words and not (form.layout == "dash" and form.seconds) and len(names) * 3 > len(headers)


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    _, headers = _first_headers(file.head_text)
    if not headers:
        raise Unreadable("no line opens with a date and a clock, as in a WhatsApp chat; use Export chat on the phone")
    yield Chat(title=_title_of(file))
    folder = file.folder
    for item in _entries(file, _usual_form(headers), options.date_order):
        if isinstance(item, _Entry):
            yield from _turns_of(item, folder)
        else:
            yield item


def _companions(file: File) -> list[File]:
    folder = file.folder
    found: dict[str, File] = {}
    for _, line in numbered_lines(file):
        if _DOCUMENT.search(line):
            header = _read_header(line)
            for name in _attached_names(header.body if header else line, folder):
                if (document := folder.file(name)) and _DOCUMENT.fullmatch(document.suffix):
                    found[document.label] = document
    return [document for label, document in found.items() if label != file.label]


SOURCE = Source(
    name="whatsapp",
    title="WhatsApp",
    category="chat",
    shared_as="chats",
    obtain="On the phone, open the chat's menu and choose Export chat, with or without media. Import the zip or text.",
    recognise=_recognise,
    read=_read,
    version=2,
    companions=_companions,
)
