"""Gather a person's page from the record. It reads only what the store shows, so an agent's has only what is shared."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import tzinfo
from typing import TypeVar

from quoth.chats import facts
from quoth.chats.identities import has_words, person_named, unlinked_named
from quoth.core.errors import Ambiguous, NotFound
from quoth.core.hits import Hit, Participation, PersonPage
from quoth.core.names import folded
from quoth.core.records import Person
from quoth.core.review import ConfirmedLink, MemberPreference, Task
from quoth.core.times import instant
from quoth.store import Store
from quoth.store.people import PersonHandles
from quoth.text.news import news_value
from quoth.text.prose import own_sentences

_Fact = TypeVar("_Fact", ConfirmedLink, MemberPreference)

_MOST_QUOTES = 8
# Quotes are chosen from so many of their latest messages. A longer one is mostly pasted.
_MESSAGES_READ = 1500
_LENGTHS = range(12, 4000)


def person_page(store: Store, space_id: int, name: str, zone: tzinfo) -> PersonPage:
    """The page of a confirmed person, or else of the unlinked senders with that name."""
    with store.snapshot():
        person, unlinked = _meant(store, space_id, name)
        handle_ids = person.handle_ids if person else unlinked
        handles = tuple(store.handles.load(space_id, handle_ids).values())
        shown = person.name if person else next((each.name for each in handles if each.name), name)
        promised, owed = _promises(store, space_id, shown, handle_ids, zone)
        return PersonPage(
            name=shown,
            person=person and Person(ref=person.ref, name=shown, kind=person.kind, owner=person.owner, handles=handles),
            handles=handles,
            unlinked=tuple(store.handles.load(space_id, unlinked if person else []).values()),
            talks=_talks(store, space_id, handle_ids),
            links=_latest_first(facts.links(store, space_id, person.id) if person else []),
            preferences=_latest_first(facts.preferences(store, space_id, handle_ids)),
            promised=promised,
            owed=() if person and person.owner else owed,
            quotes=_quotes(store, space_id, handle_ids),
        )


def _meant(store: Store, space_id: int, name: str) -> tuple[PersonHandles | None, list[int]]:
    """The person, and the unlinked senders of their name. Part of a name will do if it fits only one name."""
    with suppress(NotFound):
        person = person_named(store, space_id, name)
        return person, unlinked_named(store, space_id, person.name)
    unlinked = store.handles.unlinked(space_id)
    people = [each for each in store.people.names(space_id) if has_words(each.name, name)]
    if not people and (exact := unlinked_named(store, space_id, name)):
        return None, exact
    others = {folded(shown): shown for shown in unlinked.values() if has_words(shown, name)}
    for known in (name, *(each.name for each in people)):
        others.pop(folded(known), None)
    names = [*(each.name for each in people), *others.values()]
    if len(names) > 1:
        raise Ambiguous(f"{name!r} may be {', '.join(sorted(names)[:20])}. Give the whole name.")
    if people:
        return people[0], unlinked_named(store, space_id, name, people[0].name)
    if names:
        return None, unlinked_named(store, space_id, names[0])
    return person_named(store, space_id, name), []  # This raises, and suggests similar names.


def _talks(store: Store, space_id: int, handle_ids: Collection[int]) -> tuple[Participation, ...]:
    spans = store.messages.spans_by(handle_ids)
    talks = [
        Participation(
            conversation_ref=each.ref,
            title=each.title,
            source=each.source,
            start=instant(spans[id].start),
            end=instant(spans[id].end),
            messages=spans[id].messages,
        )
        for id, each in store.conversations.all(space_id).items()
        if id in spans
    ]
    return tuple(sorted(talks, key=lambda each: (each.end is not None, each.end), reverse=True))


def _latest_first(accepted: Iterable[_Fact]) -> tuple[_Fact, ...]:
    return tuple(sorted(accepted, key=lambda each: each.evidence.time or each.approved_at, reverse=True))


def _promises(
    store: Store, space_id: int, name: str, handle_ids: Collection[int], zone: tzinfo
) -> tuple[tuple[Task, ...], tuple[Task, ...]]:
    """The open tasks that they took on, and those of the owner that concern them."""
    naming = re.compile(rf"(?<!\w){re.escape(name.split()[0])}(?!\w)" if name.split() else "$^")
    promised: list[Task] = []
    owed: list[Task] = []
    for task in facts.tasks(
        store, space_id, [each for each in store.tasks.all(space_id) if each.closed_at is None], zone
    ):
        if not (place := store.messages.place(space_id, task.evidence.message_ref)):
            continue
        is_said_by_them = place.handle_id in handle_ids
        if not task.mine:
            is_the_speakers = task.who == task.evidence.author
            if is_said_by_them if is_the_speakers else has_words(name, task.who or ""):
                promised.append(task)
        elif is_said_by_them:
            (promised if task.evidence.by_owner else owed).append(task)
        elif task.evidence.by_owner:
            listeners = store.conversations.senders(place.conversation_id) - {place.handle_id}
            if naming.search(task.text) or (listeners and listeners.issubset(handle_ids)):
                owed.append(task)
    return tuple(promised), tuple(owed)


def _quotes(store: Store, space_id: int, handle_ids: Collection[int]) -> tuple[Hit, ...]:
    """The best sentence of each of the sessions in which they told most."""
    best: dict[int, tuple[float, int, tuple[int, int]]] = {}
    for id, session_id, role, text in store.messages.latest_by(handle_ids, _MESSAGES_READ, _LENGTHS):
        for sentence in own_sentences(text, role):
            if (value := news_value(sentence)) > best.get(session_id, (0,))[0]:
                start = text.index(sentence.text)
                best[session_id] = value, id, (start, start + len(sentence.text))
    chosen = sorted(best.values(), key=lambda each: -each[0])[: 2 * _MOST_QUOTES]
    loaded = store.messages.load_fields(space_id, [id for _, id, _ in chosen])
    quotes: dict[str, Hit] = {}
    for value, id, (start, end) in chosen:
        if id in loaded and "forwarded_from" not in loaded[id]["meta"]:
            hit = Hit(**loaded[id], score=round(value, 2), passage=(start, end))
            quotes.setdefault(folded(hit.text[start:end]), hit)
    kept = list(quotes.values())[:_MOST_QUOTES]
    return tuple(sorted(kept, key=lambda hit: (hit.time is not None, hit.time), reverse=True))
