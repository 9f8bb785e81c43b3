"""Transcripts that people paste or save by hand, and prose that has no turns."""

from collections.abc import Iterator

from quoth.core.errors import Unreadable
from quoth.core.turns import Chat, Event
from quoth.sources.base import ReadOptions, Source
from quoth.sources.files import File
from quoth.sources.plain import dialogue, message_lists, paragraphs
from quoth.sources.plain import paragraphs as prose
from quoth.sources.plain.dialogue import lines_of
from quoth.sources.plain.paragraphs import is_prose

__all__ = ["SOURCE", "has_signature", "is_prose"]


def has_signature(file: File) -> bool:
    """Whether it is in a form that a program writes, which wording alone does not decide."""
    return message_lists.recognise(file.head_text) if prose.is_json(file) else dialogue.recognise(file.head_text)


def _recognise(file: File) -> bool:
    if has_signature(file):
        return True
    if prose.is_json(file) or prose.is_named_as_project_file(file):
        return False
    return dialogue.labelled_recognise(file) or dialogue.quoted_recognise(file.head_text)


def _read(file: File, options: ReadOptions) -> Iterator[Event]:
    head = file.head_text
    if file.size and prose.is_binary(file):
        raise Unreadable("it is not a text file; save it as plain text, or leave out --source")
    if not head.strip() and file.size == len(file.head):
        raise Unreadable("the file is empty")
    if prose.is_json(file):
        yield from message_lists.read(file, options)
    elif dialogue.recognise(head):
        yield Chat(folder=_repository(file))
        yield from dialogue.read(lines_of(file), head)
    else:
        yield Chat()
        if dialogue.labelled_recognise(file) or dialogue.has_turns(head):
            yield from dialogue.labelled_read(lines_of(file), head)
        elif dialogue.quoted_recognise(head) or dialogue.is_one_exchange(head):
            yield from dialogue.quoted_read(lines_of(file))
        else:
            yield from paragraphs.read(lines_of(file))


def _repository(file: File) -> str | None:
    """Aider keeps its history at the top of the repository. A renamed copy may be anywhere."""
    return str(file.path.parent) if file.path and file.name == dialogue.HISTORY_NAME else None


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
