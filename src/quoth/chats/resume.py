"""The command with which a coding agent's own program reopens a conversation."""

import os
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from quoth.chats.conversations import conversation_named, conversations_named
from quoth.chats.latest import ProjectName, resolve_last
from quoth.chats.reading import unknown_ref
from quoth.core.command import shell_line
from quoth.core.errors import InvalidInput
from quoth.core.names import is_ref
from quoth.core.records import Conversation, ResumeCommand
from quoth.store.scope import SpaceScope


class _Resumer(NamedTuple):
    title: str
    # The words before the conversation's id.
    words: tuple[str, ...]
    # How long it keeps a transcript by default, if not for good.
    keeps: timedelta | None = None
    caveat: str | None = None
    # Whether it can reopen this conversation of its source, which may be another program's.
    opens: Callable[[Conversation], object] = lambda conversation: True


_RESUMERS = {
    "claude-code": _Resumer("Claude Code", ("claude", "--resume"), timedelta(days=30)),
    "codex": _Resumer("Codex", ("codex", "resume")),
    "gemini-cli": _Resumer("Gemini CLI", ("gemini", "--resume"), timedelta(days=30)),
    "opencode": _Resumer("OpenCode", ("opencode", "--session")),
    "copilot-cli": _Resumer("Copilot CLI", ("copilot", "--resume")),
    # An editor's task has only digits or a UUID for an id, and OpenClaw's sessions have no folder.
    "cline": _Resumer("Cline's command line", ("cline", "--id"), opens=lambda each: "_" in (each.source_id or "")),
    "pi": _Resumer("Pi", ("pi", "--session"), opens=lambda each: each.folder),
    "cursor": _Resumer(
        "Cursor",
        ("cursor-agent", "--resume"),
        caveat="This is for Cursor's command line. Open a chat of its editor from the editor's history.",
    ),
}
# Quoting does not keep a program from reading "--yolo" as an option.
_PLAIN_ID = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)
# What some shell expands even inside the quotes of `shell_line`: cmd and PowerShell, or fish.
_EXPANDED = re.compile(r'["$%`!\u201c-\u201e]' if os.name == "nt" else r"\\")


def resume_command(scope: SpaceScope, name: str, project: ProjectName | None) -> ResumeCommand:
    name, notice = resolve_last(scope, name, project)
    conversation = _conversation_of(scope, name)
    if (resumer := _RESUMERS.get(conversation.source)) is None:
        hosts = ", ".join(each.title for each in _RESUMERS.values())
        raise InvalidInput(
            f"{conversation.ref} is from {conversation.source}, which has no command to reopen a conversation."
            f" These have: {hosts}. `quoth read {conversation.ref}` shows it."
        )
    id, _, subagent = (conversation.source_id or "").partition("/agent-")
    if not (_PLAIN_ID.fullmatch(id) and resumer.opens(conversation)):
        raise InvalidInput(
            f"{conversation.ref} was stored without an id that {resumer.title} could reopen it by."
            f" `quoth read {conversation.ref}` shows it."
        )
    arguments, folder = (*resumer.words, id), _usable(conversation.folder)
    notices = [notice, subagent and "This is a subagent's work. The command reopens the conversation that started it."]
    return ResumeCommand(
        command=" && ".join(map(shell_line, [("cd", folder), arguments] if folder else [arguments])),
        arguments=arguments,
        folder=conversation.folder,
        source=conversation.source,
        conversation_ref=conversation.ref,
        title=conversation.title,
        notices=tuple(filter(None, [*notices, *_obstacles(conversation, resumer, folder)])),
    )


def _conversation_of(scope: SpaceScope, name: str) -> Conversation:
    store, space_id = scope.store, scope.space_id
    with store.snapshot():
        if place := store.messages.place(space_id, name.lower()):
            return store.conversations.get(place.conversation_id)
        if session_id := store.sessions.by_ref(space_id, name.lower()):
            return store.conversations.get(store.sessions.extent(session_id)[0])
        if any(is_ref(name, letter) for letter in "ms") and not conversations_named(store, space_id, name, None):
            raise unknown_ref(name)
        return conversation_named(store, space_id, name)[1]


def _usable(folder: str | None) -> str | None:
    """The folder, if a `cd` on this system can name it safely. With two slashes first, it is another machine's."""
    if not folder or not folder.isprintable() or _EXPANDED.search(folder):
        return None
    return folder if Path(folder).is_absolute() and not folder.replace("\\", "/").startswith("//") else None


def _obstacles(conversation: Conversation, resumer: _Resumer, folder: str | None) -> Iterator[str | None]:
    """Why the command may not work. A host looks for a conversation under the folder in which it began."""
    if folder is None:
        known = f": {conversation.folder!r}" if conversation.folder else ", which its transcript does not name"
        yield f"Run it in the folder in which the conversation began{known}."
    elif not os.path.isdir(folder):  # noqa: PTH112 (Path's test raises on a name that is too long)
        yield "That folder is not on this machine. Run the command where it is, or make the folder again."
    if resumer.keeps and conversation.end and datetime.now(UTC) - conversation.end > resumer.keeps:
        yield (
            f"{resumer.title} deletes a transcript after {resumer.keeps.days} days by default."
            f" If this one is gone, `quoth read {conversation.ref}` still shows it."
        )
    yield resumer.caveat
