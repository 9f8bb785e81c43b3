"""Whether a bot may use a file."""

from collections.abc import Sized
from dataclasses import replace

from quoth.model.errors import InvalidInput
from quoth.model.groups import Attachment
from quoth.settings import Settings


def checked(file: Attachment, settings: Settings) -> Attachment:
    """The file with the reason why it cannot be used, if there is one. A size that is not known passes."""
    if not isinstance(file, Attachment):
        raise InvalidInput(f"An attachment must be what `check_attachment` returns, not a {type(file).__name__}.")
    size = int(str(file.size)) if str(file.size).isdecimal() else None  # Some platforms send it as text.
    file = Attachment(_text(file.name), _text(file.type), size, file.problem, file.limit)
    if file.problem:
        return file
    if not settings.attachments:
        return replace(file, problem="media off")
    if size and size > settings.max_attachment_size:
        return replace(file, problem="too large", limit=settings.max_attachment_size)
    return file


def downloaded(file: Attachment, content: Sized | int | None, settings: Settings) -> Attachment:
    """The check again, on what arrived: the declared size may have been missing or false."""
    file = checked(file, settings)
    if file.problem in ("media off", "too large"):
        return file
    if content is None:
        return replace(file, problem="download failed")
    size = content if isinstance(content, int) else len(content)
    return checked(replace(file, size=size, problem=None if size > 0 else "empty"), settings)


def _text(value: object) -> str | None:
    return str(value) if value else None
