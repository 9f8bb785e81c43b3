"""Apple Messages: its database, or the text that imessage-exporter makes of it."""

from collections.abc import Iterator

from quoth.core.errors import NotAConversation, Unreadable
from quoth.core.turns import Event
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File
from quoth.sources.imessage import chat_db, exporter
from quoth.sources.tools.posts import replies_reach_files
from quoth.sources.tools.sqlite import is_database, side_files


def _recognise(file: File) -> bool:
    if chat_db.matches(file) or exporter.matches(file):
        return True
    if exporter.is_html(file):
        raise NotAConversation("imessage-exporter's HTML is not read; import chat.db, or export again with `-f txt`")
    return False


@replies_reach_files
def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    if is_database(file):
        return chat_db.read(file)
    if exporter.has_headers(file):
        return exporter.read(file)
    raise Unreadable("this is neither a Messages database nor imessage-exporter's text; import a copy of chat.db")


def _companions(file: File) -> list[File]:
    return side_files(file) if is_database(file) else []


SOURCE = Source(
    name="imessage",
    title="iMessage",
    category="chat",
    shared_as="chats",
    obtain="On a Mac, give your terminal Full Disk Access and import ~/Library/Messages/chat.db. "
    "An unencrypted iPhone backup's sms.db and the output of `imessage-exporter -f txt` work too.",
    recognise=_recognise,
    read=_read,
    version=2,
    companions=_companions,
)
