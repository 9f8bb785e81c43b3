"""What the two forms must say alike, so that a chat reads the same from either."""

from pathlib import PurePosixPath

from quoth.sources.tools.posts import Media

DELETED_ACCOUNT = "Deleted Account"
LOGIN_CODES = "Telegram chats of login codes"


def exported_file(path: str | None, type: str | None, name: str | None = None, size: int | None = None) -> Media:
    return Media(name or (PurePosixPath(path).name if path else None), type, size, path)


def poll(question: str, answers: list[str], type: str = "poll") -> Media:
    return Media(" / ".join(filter(None, (question, *answers))) or None, type)
