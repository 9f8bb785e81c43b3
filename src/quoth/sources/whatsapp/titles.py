"""A chat's title, which only the name of its file or zip holds."""

import re
import unicodedata

from quoth.sources.files import File
from quoth.sources.whatsapp.headers import without_marks

_IOS_FILE = re.compile(r"_chat(?: ?\(?\d+\)?)?\.txt", re.IGNORECASE)
_ENDING = re.compile(r"(?: ?\(\d{1,2}\))?(?:\.txt|\.zip)?$", re.IGNORECASE)
_NAMES = tuple(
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
    return bool(_IOS_FILE.fullmatch(file.name) or _title_in(file.name))


def title_of(file: File) -> str | None:
    return _title_in(file.folder.name if _IOS_FILE.fullmatch(file.name) else file.name)


def _title_in(name: str) -> str | None:
    # macOS stores accents apart from their letters.
    name = _ENDING.sub("", unicodedata.normalize("NFC", without_marks(name)), count=1)
    return next((match[1].strip() or None for pattern in _NAMES if (match := pattern.fullmatch(name))), None)
