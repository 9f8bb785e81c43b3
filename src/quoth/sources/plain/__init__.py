"""Transcripts that people paste or save by hand, and prose that has no turns."""

from collections.abc import Iterator

from quoth.core.errors import Unreadable
from quoth.core.turns import Chat, Event
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File
from quoth.sources.plain import aider, dialogue, message_lists, paragraphs
from quoth.sources.plain.dialogue import lines_of
from quoth.sources.plain.paragraphs import is_prose

__all__ = ["SOURCE", "has_signature", "is_prose"]


def has_signature(file: File) -> bool:
    """Whether it is in a form that a program writes, which wording alone does not decide."""
    return message_lists.recognise(file.head_text) if paragraphs.is_json(file) else aider.recognise(file.head_text)


def _recognise(file: File) -> bool:
    if has_signature(file):
        return True
    if paragraphs.is_json(file) or paragraphs.is_named_as_project_file(file):
        return False
    return dialogue.is_labelled(file) or dialogue.is_quoted(file.head_text)


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    head = file.head_text
    if file.size and paragraphs.is_binary(file):
        raise Unreadable("it is not a text file; save it as plain text, or leave out --source")
    if not head.strip() and file.size == len(file.head):
        raise Unreadable("the file is empty")
    if paragraphs.is_json(file):
        yield from message_lists.read(file, options)
    elif aider.recognise(head):
        yield Chat(folder=_repository(file))
        yield from aider.read(lines_of(file), head)
    else:
        yield Chat()
        if dialogue.is_labelled(file) or dialogue.has_labelled_turns(head):
            yield from dialogue.read_labelled(lines_of(file), head)
        elif dialogue.is_quoted(head) or dialogue.is_one_exchange(head):
            yield from dialogue.read_quoted(lines_of(file))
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
    version=2,
)
