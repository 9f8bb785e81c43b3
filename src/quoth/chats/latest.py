"""The session that the name `last` stands for."""

import os
from collections.abc import Callable
from typing import NamedTuple

from quoth.chats.conversations import has_labels
from quoth.chats.live_conversations import LiveConversations
from quoth.chats.projects import is_other_checkout, project_of
from quoth.core.errors import NotFound
from quoth.core.records import Conversation
from quoth.store.scope import SpaceScope

LAST = "last"
# A project's name, or a working folder.
ProjectName = str | os.PathLike[str]


class Resolved(NamedTuple):
    ref: str
    notice: str | None = None


def resolve_last(scope: SpaceScope, name: str, project: ProjectName | None) -> Resolved:
    """Turn `last` into the ref of the latest session. Any other name stays, as does a conversation's own `last`.

    An agent that asks for the last session means neither its own, which the hooks are storing, nor a subagent's.
    """
    if name != LAST:
        return Resolved(name)
    store, space_id = scope.store, scope.space_id
    at_work = {each.session for each in LiveConversations(scope).at_work()}
    with store.snapshot():
        stored = store.conversations.all(space_id)
        if any(LAST in (each.source_id, each.title) for each in stored.values()):
            return Resolved(name)
        over = {id: each for id, each in stored.items() if each.source_id not in at_work and not _is_subagent(each)}
        listed = [each for each in store.sessions.listed(space_id) if each.conversation_id in over]

        def latest(wanted: Callable[[Conversation], bool]) -> str | None:
            for each in listed:
                if wanted(over[each.conversation_id]):
                    conversation_id, start, stop = store.sessions.extent(each.id)
                    return store.messages.forward(space_id, conversation_id, 1, start, stop)[0].session_ref
            return None

        if isinstance(project, str):
            if ref := latest(lambda each: has_labels(each, project, None)):
                return Resolved(ref)
            raise NotFound(f"The project {project!r} has no earlier session. `quoth projects` lists the projects.")
        folder = os.path.abspath(project) if project else ""  # noqa: PTH100
        label = project_of(folder) if folder else None
        if label and (ref := latest(lambda each: _is_of_checkout(each, label, folder))):
            return Resolved(ref)
        if ref := latest(lambda _: True):
            return Resolved(ref, label and f"The project {label!r} has no earlier session. This is the latest of all.")
    raise NotFound("There is no earlier session.")


def _is_of_checkout(conversation: Conversation, project: str, folder: str) -> bool:
    return has_labels(conversation, project, None) and not is_other_checkout(conversation.folder, folder)


def _is_subagent(conversation: Conversation) -> bool:
    return conversation.source == "claude-code" and "/" in (conversation.source_id or "")
