"""The checks that every proposal passes, whoever made it."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from quoth.chats import promises
from quoth.core.errors import InvalidInput, NotFound, Unreadable
from quoth.core.names import folded
from quoth.core.notes import Stale
from quoth.core.records import Message
from quoth.core.review import (
    DropReason,
    Proposal,
    Proposed,
    ProposedChange,
    ProposedInsight,
    ProposedPreference,
    ProposedTask,
    Quote,
)
from quoth.core.times import now_micros
from quoth.derived.profile.validation import speaks_of_project
from quoth.derived.review import validation
from quoth.derived.review.staleness import why_stale
from quoth.derived.review.validation import locate, text_version
from quoth.notes.graph.terms import terms_in
from quoth.notes.vault import Vault
from quoth.notes.vault.citations import secrets_near
from quoth.notes.vault.files import current
from quoth.store.proposals import NewProposal, VersionedQuote
from quoth.store.scope import SpaceScope
from quoth.text.encoding import decode_exactly
from quoth.text.secrets import find_secret, mask, secrets_in

_LONGEST_QUOTE = 2000
_MOST_QUOTES = 200
# A new note gets a fresh ref each time that it is planned.
_REF_LINE = re.compile(r"^ref: .*\n", re.MULTILINE)


class Refused(Exception):
    """A proposal failed a check."""

    def __init__(self, reason: DropReason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


class ProposalGate:
    """Checks proposals, and adds the new ones to the queue."""

    def __init__(self, scope: SpaceScope, vault: Vault) -> None:
        self._scope = scope
        self._store = scope.store
        self._vault = vault

    def admit(self, proposed: Proposed, by: str, amends: int | None = None) -> tuple[int, bool]:
        """The proposal's id in the queue, and whether it is new there. Raises Refused."""
        try:
            entry = self._change(proposed) if isinstance(proposed, ProposedChange) else self._insight(proposed)
            # Before the files are checked, since a change that was accepted no longer fits them.
            if known := self._known(entry):
                return known, False
            entry = self._with_diff(entry) if entry.kind == "change" else entry
        except Stale as error:
            raise Refused("stale", str(error)) from None
        except (InvalidInput, NotFound, Unreadable) as error:
            raise Refused("invalid", mask(str(error))) from None
        store, proposals = self._store, self._store.proposals
        with store.transaction(self._scope.space):
            space_id = store.spaces.ensure(self._scope.space)
            cited = {each.message_id for each in entry.evidence}
            if len(store.messages.load(space_id, cited)) < len(cited):
                raise Refused("unknown_message", "Its message was removed just now.")
            if known := self._known(entry):
                return known, False
            proposals.delete(space_id, entry.identity)
            if entry.kind == "preference" and store.preferences.was_deleted(entry.evidence[0].message_id):
                raise Refused("deleted_preference", "The owner deleted a preference that came from this message.")
            if amends:
                proposals.amend(space_id, amends, entry, by)
                return amends, True
            return proposals.add(space_id, entry, by, now_micros()), True

    def _known(self, entry: NewProposal) -> int | None:
        """The proposal that this repeats. One that is stale, even if nobody has noticed yet, gives way to it."""
        match self._store.proposals.by_identity(self._scope.space_id, entry.identity):
            case id, "accepted" | "rejected":
                return id
            case id, "pending" if not why_stale(self._store, self._vault, id):
                return id
        return None if entry.kind == "change" else self._reworded(entry)

    def _reworded(self, entry: NewProposal) -> int | None:
        store, space_id, message_id = self._store, self._scope.space_id, entry.evidence[0].message_id
        earlier = store.proposals.load(space_id, store.proposals.citing(space_id, message_id, entry.kind))
        message = store.messages.load(space_id, [message_id]).get(message_id) if earlier else None
        for id, each in earlier.items():
            is_stale = each.status == "stale" or (each.status == "pending" and why_stale(store, self._vault, id))
            if message and not is_stale and _repeats(entry, each, message.text):
                return id
        return None

    def _with_diff(self, entry: NewProposal) -> NewProposal:
        self._vault.check(entry.files)
        if not (diff := self._vault.diff(entry.files)):
            raise InvalidInput("It changes nothing.")
        return entry._replace(diff=mask(diff))

    def _insight(self, proposed: ProposedInsight) -> NewProposal:
        if not any(map(str.isalnum, proposed.quote.text)):
            raise Refused("not_verbatim", "It quotes no words.")
        message, cited = self._cite(proposed.quote)
        _refuse_secrets([*validation.written_texts(proposed), cited.quote], secrets_near(self._scope, [message]))
        if isinstance(proposed, ProposedPreference) and not _is_own_words(message):
            raise Refused("nobodys_preference", "The message is not a person's own words.")
        if isinstance(proposed, ProposedTask) and not proposed.who:
            proposed = replace(proposed, who=promises.assignee(self._store, self._scope.space_id, message, cited.quote))
        said = promises.said_at(message, self._scope.settings.zone)
        summary, details, content = validation.describe_insight(proposed, cited.quote, said)
        # Not by the quote itself: two producers may cut the same sentence differently.
        identity = _identity(proposed.kind, message.ref, *(folded(part).rstrip(".!") for part in content))
        if not isinstance(proposed, ProposedPreference):
            return NewProposal(identity, proposed.kind, summary, details, [cited])
        if project := proposed.project or (speaks_of_project(f"{cited.quote} {summary}") and message.project):
            details["project"] = project
        return NewProposal(identity, proposed.kind, summary, details, [cited, *self.repeats(proposed.repeats)])

    def repeats(self, quotes: Sequence[Quote]) -> Iterator[VersionedQuote]:
        """Further evidence for a preference. A quote that fails a check is left out."""
        for quote in quotes[:_MOST_QUOTES]:
            with suppress(Refused):
                message, cited = self._cite(quote)
                _refuse_secrets([cited.quote], secrets_near(self._scope, [message]))
                yield cited

    def _change(self, change: ProposedChange) -> NewProposal:
        if len(change.evidence) > _MOST_QUOTES:
            raise InvalidInput(f"A change can cite up to {_MOST_QUOTES} messages.")
        found = [self._cite(quote) for quote in dict.fromkeys(change.evidence)]
        messages = [message for message, _ in found]
        said = secrets_near(self._scope, messages)
        _refuse_secrets([change.operation, change.what, change.rationale], said)
        summary, details = validation.describe_change(change)
        earlier = "\n".join(_text(current(self._vault.folder, file.path)) for file in change.files)
        for file in change.files:
            _refuse_secrets([file.path, _text(file.content)], said, known=earlier)
        files = sorted((file.path, file.version, _REF_LINE.sub("", _text(file.content))) for file in change.files)
        same = change.identity or [sorted(message.ref for message in messages), files]
        identity = _identity(change.kind, change.operation, same)
        return NewProposal(identity, change.kind, summary, details, [cited for _, cited in found], change.files)

    def _cite(self, quote: Quote) -> tuple[Message, VersionedQuote]:
        messages, space_id = self._store.messages, self._scope.space_id
        place = messages.place(space_id, quote.message_ref.strip().lower())
        message = place and messages.load(space_id, [place.id]).get(place.id)
        if not place or not message:
            raise Refused("unknown_message", "No message in this space has the ref that it cites.")
        if len(quote.text) > _LONGEST_QUOTE:
            raise InvalidInput(f"A quote holds up to {_LONGEST_QUOTE:,} characters. Quote only the words that show it.")
        span = locate(quote.text, message.text)
        if span is None:
            if "[masked " in quote.text and locate(quote.text, mask(message.text, message.asked_for)):
                raise Refused("secret", "Its quote holds a secret.")
            raise Refused("not_verbatim", f"Its quote is not in {message.ref}, word for word.")
        start, end = span
        if any(start < secret.end and secret.start < end for secret in secrets_in(message.text, message.asked_for)):
            raise Refused("secret", "Its quote holds a secret.")
        return message, VersionedQuote(place.id, text_version(message.text), message.text[start:end])


def _is_own_words(message: Message) -> bool:
    is_someone = message.role == "user" or (message.role == "human" and bool(message.author or message.author_id))
    return is_someone and message.kind == "message" and "forwarded_from" not in message.meta


def _refuse_secrets(texts: Iterable[str], said: set[str], known: str = "") -> None:
    for text in texts:
        if any(secret in text and secret not in known for secret in said | _secrets_of(text)):
            raise Refused("secret", f"It seems to hold a secret ({find_secret(text) or 'from its conversation'}).")


def _secrets_of(text: str) -> set[str]:
    return {text[secret.start : secret.end] for secret in secrets_in(text)}


def _text(content: bytes | None) -> str:
    return decode_exactly(content) if content else ""


def _identity(*parts: object) -> str:
    return text_version(json.dumps(parts))


def _repeats(entry: NewProposal, earlier: Proposal, text: str) -> bool:
    """Whether an insight says in other words what an earlier one of its kind does. Both cite the message `text`."""
    new, old = (locate(each.evidence[0].quote, text) for each in (entry, earlier))
    if not (new and old and new[0] < old[1] and old[0] < new[1]):
        return False
    names = [name for name, _ in entry.details.get("entities", ())] + [each.name for each in earlier.entities]
    # A producer's own words vary from run to run. Only those of the message, and names, tell two insights apart.
    telling = terms_in(" ".join([text, *names]))
    ours, theirs = terms_in(entry.summary), terms_in(earlier.summary)
    return bool(ours & theirs) and not ((ours - theirs) & telling and (theirs - ours) & telling)
