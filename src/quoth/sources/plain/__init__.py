"""Transcripts that people paste or save by hand, and prose that has no turns."""

from collections.abc import Iterator

from quoth.model.errors import Unreadable
from quoth.model.stream import Chat, Event
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File
from quoth.sources.plain import aider, labelled, message_lists, paragraphs, prose, quoted
from quoth.sources.plain.lines import lines_of
from quoth.sources.plain.prose import is_prose

__all__ = ["SOURCE", "has_signature", "is_prose"]


def has_signature(file: File) -> bool:
    """Whether it is in a form that a program writes, which wording alone does not decide."""
    return message_lists.recognise(file.head_text) if prose.is_json(file) else aider.recognise(file.head_text)


def _recognise(file: File) -> bool:
    if has_signature(file):
        return True
    if prose.is_json(file) or prose.is_named_as_project_file(file):
        return False
    return labelled.recognise(file) or quoted.recognise(file.head_text)


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    head = file.head_text
    if file.size and prose.is_binary(file):
        raise Unreadable("it is not a text file; save it as plain text, or leave out --source")
    if not head.strip() and file.size == len(file.head):
        raise Unreadable("the file is empty")
    if prose.is_json(file):
        yield from message_lists.read(file, options)
    elif aider.recognise(head):
        yield Chat(folder=_repository(file))
        yield from aider.read(lines_of(file), head)
    else:
        yield Chat()
        if labelled.recognise(file) or labelled.has_turns(head):
            yield from labelled.read(lines_of(file), head)
        elif quoted.recognise(head) or quoted.is_one_exchange(head):
            yield from quoted.read(lines_of(file))
        else:
            yield from paragraphs.read(lines_of(file))


def _repository(file: File) -> str | None:
    """Aider keeps its history at the top of the repository. A renamed copy may be anywhere."""
    return str(file.path.parent) if file.path and file.name == aider.HISTORY_NAME else None


SOURCE = Source(
    name="plain",
    title="Plain transcripts",
    category="assistant",
    shared_as="ai-chats",
    obtain=(
        "Save a chat as text, with User: and Assistant: labels or > before your own lines. "
        "Aider's .aider.chat.history.md and OpenAI-style message lists are read too."
    ),
    recognise=_recognise,
    read=_read,
)
