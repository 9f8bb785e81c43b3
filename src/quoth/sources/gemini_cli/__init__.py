"""Gemini CLI: one chat a file, in JSON Lines or, from older versions, in JSON."""

import re
from collections.abc import Iterator
from pathlib import Path

from quoth.model.errors import NotAConversation, Unreadable
from quoth.model.stream import Event
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File
from quoth.sources.gemini_cli.reader import GeminiReader
from quoth.sources.tools.clients import PROMPT_HISTORY, first_records, folder_in, lies_in, opens_with
from quoth.sources.tools.jsonio import Record
from quoth.sources.tools.transcript import Position, Tail, read_whole
from quoth.sources.tools.values import as_dict

_HEADER_KEY = r'"(?:sessionId|projectHash|startTime|lastUpdated|kind|summary|directories|messages)"\s*:'
_PROMPT_LOG = re.compile(r'\s*\[\s*\{\s*"sessionId"\s*:[^,]*,\s*"messageId"\s*:\s*\d+\s*,\s*"type"\s*:\s*"user"')
_LEFTOVER = re.compile(r"\.jsonl?\.(?:unreadable|tmp)-")
_OWN_FILES = r"/\.gemini/(?:[^/]+$|(?:commands|extensions|history|skills|tmp)/)"


def resume(file: File, options: ReadOptions, position: Position | None = None) -> Tail:
    """What a live chat has gained since `position`."""
    return Tail(GeminiReader, file, options, position)


def _recognise(file: File) -> bool:
    if _is_chat(file):
        if _LEFTOVER.search(file.name):
            raise NotAConversation("this is a leftover of a chat that Gemini CLI wrote anew; import the chat beside it")
        return True
    if _PROMPT_LOG.match(file.head_text):
        raise NotAConversation(PROMPT_HISTORY.format("the chats folder beside it"))
    if file.name.startswith("checkpoint-") and file.suffix == ".json" and '"parts"' in file.head_text:
        raise NotAConversation("this is a Gemini CLI checkpoint, which repeats a chat; import the chats folder")
    if lies_in(file, _OWN_FILES):
        raise NotAConversation("this is one of Gemini CLI's working files or settings; import its chats folders")
    return False


def _is_chat(file: File) -> bool:
    if opens_with(file, _HEADER_KEY):
        text = file.head_text
        if '"sessionId"' in text and '"projectHash"' in text:
            return True
    return any(map(_is_own_record, first_records(file)))


def _is_own_record(record: Record) -> bool:
    return record.keys() >= {"sessionId", "projectHash"} or (
        record.keys() == {"$set"} and as_dict(record["$set"]).keys() == {"lastUpdated"}
    )


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    if not _is_chat(file):
        raise Unreadable("this is not a Gemini CLI chat, which has a sessionId and a projectHash; leave out --source")
    yield from read_whole(GeminiReader, file, options)


def _places() -> list[Path]:
    # The variable stands in for the person's home folder, not for .gemini.
    return [(folder_in("GEMINI_CLI_HOME") or Path.home()) / ".gemini" / "tmp"]


SOURCE = Source(
    name="gemini-cli",
    title="Gemini CLI",
    category="assistant",
    shared_as="coding",
    obtain="Import the folder ~/.gemini/tmp. Gemini CLI deletes its chats after 30 days by default.",
    recognise=_recognise,
    read=_read,
    places=_places,
    version=2,
)
