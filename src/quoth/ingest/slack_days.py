"""Slack's day files name no channel once they are taken out of their export, so their messages must tell it.

A message's id is its timestamp, which two channels can share. Speech with one timestamp and one author is one message.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

from quoth.core.records import Conversation
from quoth.core.turns import Turn
from quoth.ingest.incoming import IncomingChat
from quoth.store import Store

SOURCE = "slack"
# How many of a chat's messages are looked for in each conversation of their period.
_PROBES = 200
_Said = tuple[datetime, str, str | None]


def tie(store: Store, turns: Iterable[tuple[IncomingChat, Turn]]) -> None:
    """Give each chat its `holders`. Loose days get their channel's id, and a new channel `adopts` what they brought."""

    @cache
    def stored(space: str, with_ids: bool) -> dict[int, Conversation]:
        every = store.conversations.all(store.spaces.find(space))
        return {id: each for id, each in every.items() if each.source == SOURCE and bool(each.source_id) == with_ids}

    speech: dict[IncomingChat, list[_Said]] = {}
    for incoming, turn in turns:
        incoming.lacks_names = incoming.anonymous and not incoming.chat.title
        if (incoming.lacks_names or not incoming.anonymous) and not stored(incoming.space, incoming.anonymous):
            break  # As for most imports, which are then not read a third time.
        if turn.kind == "message" and turn.id and turn.time:
            speech.setdefault(incoming, []).append((turn.time.astimezone(UTC), turn.id, turn.author_id))
    for incoming, said in speech.items():
        others = stored(incoming.space, incoming.anonymous)
        incoming.holders = [id for id, each in others.items() if _holds_some(store, id, each, said)]
    claims = [id for incoming in speech for id in incoming.holders]
    for incoming in speech:
        if not incoming.anonymous:
            # Days of several channels that were dropped together belong to none of them.
            incoming.adopts = next((id for id in incoming.holders if claims.count(id) == 1), None)
        elif len(incoming.holders) == 1:
            channel = stored(incoming.space, True)[incoming.holders[0]]
            incoming.chat, incoming.prints, incoming.aligned = replace(incoming.chat, id=channel.source_id), None, None


def _holds_some(store: Store, id: int, conversation: Conversation, said: list[_Said]) -> bool:
    start, end = conversation.start, conversation.end
    within = [each for each in said if start and end and start <= each[0] <= end]
    authors = {message: author for _, message, author in within[:: 1 + len(within) // _PROBES]}
    found = store.lookups.by_source_ids(id, authors).values()
    return any(each.kind == "message" and each.author_id == authors[each.source_id or ""] for each in found)
