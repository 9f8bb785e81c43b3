"""The list of sources, and which of them reads a file."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module

from quoth.core.errors import InvalidInput, NotAConversation
from quoth.core.sharing import SharedKind
from quoth.core.turns import Chat
from quoth.sources.base import Source
from quoth.sources.files import File

ENTRY_POINT_GROUP = "quoth.sources"

# The first source that recognises a file reads it, so formats with a firm signature come first.
_SIGNED = (
    "native",
    "claude_code",
    "codex",
    "gemini_cli",
    "opencode",
    "copilot_cli",
    "vscode_chat",
    "cline",
    "pi",
    "specstory",
    "cursor",
    "chatgpt",
    "claude_ai",
    "gemini_takeout",
    "telegram",
    "slack",
    "discord",
    "meta",
    "linkedin",
    "imessage",
    "signal",
    "whatsapp",
    "email",
    "transcripts",
)
_LOOSE = (
    "plain",
    "minutes",
)


def built_in(name: str) -> Source:
    """One source, without loading the others."""
    source: Source = import_module(f"quoth.sources.{name.replace('-', '_')}").SOURCE
    return source


def each_source() -> Iterator[Source]:
    """Every source in the order of asking, loaded as it is reached."""
    yield from map(built_in, _SIGNED)
    yield from _plugins()
    yield from map(built_in, _LOOSE)


def source_named(name: str) -> Source:
    """The source with this name. Raises InvalidInput if there is none."""
    for source in each_source():
        if source.name == name.lower():
            return source
    raise InvalidInput(f"There is no source called {name!r}. The sources are: {source_names()}.")


def shared_kind(name: str, chat: Chat) -> SharedKind:
    """The kind under which a conversation of this source is shared. An export may name a source that is unknown."""
    is_built_in = name.replace("-", "_") in (*_SIGNED, *_LOOSE)
    candidates = [built_in(name)] if is_built_in else _plugins()
    kind: SharedKind = next((source.shared_as for source in candidates if source.name == name), "other")
    # An AI chat that was held in a working folder, such as Aider's, is a coding transcript.
    return "coding" if kind == "ai-chats" and chat.folder else kind


def source_names() -> str:
    return ", ".join(source.name for source in each_source())


def recognise(file: File) -> Source | None:
    """The source that reads this file. Raises NotAConversation if a source knows why none should."""
    try:
        for source in each_source():
            if source.recognise(file):
                return source
    except NotAConversation:
        # A plug-in may read what the built-in sources turn away, such as another program's CSV.
        for source in _plugins():
            if source.recognise(file):
                return source
        raise
    if not file.size:
        raise NotAConversation("the file is empty")
    from quoth.sources.near_misses import explain

    if reason := explain(file, _signed_source_of):
        raise NotAConversation(reason)
    return None


def _signed_source_of(file: File) -> Source | None:
    return next((source for source in map(built_in, _SIGNED) if source.recognise(file)), None)


@cache
def _plugins() -> tuple[Source, ...]:
    from importlib.metadata import entry_points

    sources = []
    for point in entry_points(group=ENTRY_POINT_GROUP):
        try:
            source = point.load()
        except Exception as error:
            raise InvalidInput(
                f"The source plug-in {point.value} failed to load ({error}). Update or remove it."
            ) from error
        if not isinstance(source, Source):
            raise InvalidInput(f"The source plug-in {point.value} is not a quoth.sources.Source. Update or remove it.")
        sources.append(source)
    return tuple(sources)
