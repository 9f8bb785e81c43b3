"""Whether a bot may use an attached file."""

from collections.abc import Sized
from dataclasses import replace

from quoth.core.errors import InvalidInput
from quoth.core.groups import Attachment
from quoth.core.settings import Settings


def check_attachment(file: Attachment, settings: Settings, platform_limit: int | None = None) -> Attachment:
    """Return the file with its `problem` set if it cannot be used. An unknown size passes."""
    if not isinstance(file, Attachment):
        raise InvalidInput(f"An attachment must be what `check_attachment` returns, not a {type(file).__name__}.")
    size = int(str(file.size)) if str(file.size).isdecimal() else None  # Some platforms send it as text.
    file = Attachment(_optional_text(file.name), _optional_text(file.type), size, file.problem, file.limit)
    if file.problem:
        return file
    if not settings.attachments:
        return replace(file, problem="media off")
    limit = min(settings.max_attachment_size, int(platform_limit or settings.max_attachment_size))
    if size and size > limit:
        return replace(file, problem="too large", limit=limit)
    return file


def check_download(file: Attachment, content: Sized | int | None, settings: Settings) -> Attachment:
    """Check a file again after its download, since the declared size may have been missing or false."""
    file = check_attachment(file, settings)
    if file.problem in ("media off", "too large"):
        return file
    if content is None:
        return replace(file, problem="download failed")
    size = content if isinstance(content, int) else len(content)
    return check_attachment(replace(file, size=size, problem=None if size > 0 else "empty"), settings)


def _optional_text(value: object) -> str | None:
    return str(value) if value else None
