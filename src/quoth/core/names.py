"""The forms of names and refs."""

import os
import re
import unicodedata

from quoth.core.errors import InvalidInput

DEFAULT_SPACE = "default"
# The first letters of refs, beside those that `new_ref` lists.
HANDOFF_LETTER = "f"
PROPOSAL_LETTER = "r"
TASK_LETTER = "k"

_SPACE = re.compile(r"[A-Za-z0-9_-]{1,128}")
# No i, l, o or u: they are misread, or spell words.
_ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
_TO_ALPHABET = (_ALPHABET * 8).encode()
_REF = re.compile(f"[a-z][{_ALPHABET}]{{10}}")


def is_space_name(name: str) -> bool:
    return bool(_SPACE.fullmatch(name))


def checked_space(name: str) -> str:
    if not (isinstance(name, str) and is_space_name(name)):
        raise InvalidInput(f"{name!r} cannot name a space. Use up to 128 letters, digits, _ and -.")
    return name


def folded(name: str) -> str:
    """A name without letter case, accents or extra spaces, for comparing."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return " ".join("".join(letter for letter in letters if not unicodedata.combining(letter)).split())


def random_letters(count: int) -> str:
    return os.urandom(count).translate(_TO_ALPHABET).decode()


def new_ref(letter: str) -> str:
    """One letter for the kind (m message, s session, c conversation, p person, h handle), then 50 random bits."""
    return letter + random_letters(10)


def is_ref(text: str, letter: str) -> bool:
    return text.startswith(letter) and bool(_REF.fullmatch(text))
