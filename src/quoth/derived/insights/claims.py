"""From a claim to a proposal. Rules, models and agents all come this way, and then through the queue's checks."""

import re
from functools import cached_property

from quoth.core.insights import INSIGHT_KINDS, SPEAKER, Claim, DroppedClaim, Fate
from quoth.core.names import folded
from quoth.core.profile import Category
from quoth.core.records import Message
from quoth.core.review import (
    Entity,
    Proposal,
    ProposedDecision,
    ProposedInsight,
    ProposedMention,
    ProposedPreference,
    ProposedRelationship,
    ProposedTask,
    Quote,
    Submission,
)
from quoth.derived.profile.validation import key_for
from quoth.derived.review import Review
from quoth.derived.review.validation import locate
from quoth.store.scope import SpaceScope
from quoth.text.prose import is_hedged, is_question
from quoth.text.secrets import mask
from quoth.text.sentences import sentences_around

_LONGEST_QUOTE = 2000
_CATEGORIES: dict[Category, re.Pattern[str]] = {
    "scheduling": re.compile(r"(?i)\b(?:meetings?|mornings?|afternoons?|evenings?|calendar|schedule|\w+days?)\b"),
    "communication": re.compile(r"(?i)\b(?:answers?|repl(?:y|ies)|respon\w+|e-?mails?|calls?|tone|emojis?|concise)\b"),
    "workflow": re.compile(r"(?i)\b(?:use|using|run|tabs|spaces|indent|commits?|tests?|code|editor|branch|push)\b"),
}


class _InvalidClaim(Exception):
    """Its arguments are the reason and the detail."""


class ClaimSubmitter:
    """Submits claims to the review queue under one producer's name."""

    def __init__(self, scope: SpaceScope, review: Review, by: str) -> None:
        self._scope = scope
        self._review = review
        self._by = by
        self.queued: list[Proposal] = []
        self.dropped: list[DroppedClaim] = []

    def submit(self, claim: Claim, message: Message | None) -> Fate:
        """Queue a claim. `message` is the one that it cites, or None if its producer was shown no such message."""
        fate = self._submit(claim, message)
        if fate.outcome == "dropped":
            self.dropped.append(_dropped(claim, message, fate))
        return fate

    def _submit(self, claim: Claim, message: Message | None) -> Fate:
        try:
            submission = self._review.submit([self._proposed(claim, message)], by=self._by)
        except _InvalidClaim as error:
            return Fate(outcome="dropped", reason=error.args[0], detail=error.args[1])
        self.queued += submission.queued
        return _fate_of(submission)

    def _proposed(self, claim: Claim, message: Message | None) -> ProposedInsight:
        if claim.kind not in INSIGHT_KINDS:
            raise _InvalidClaim("invalid", f"Its kind must be one of {', '.join(INSIGHT_KINDS)}.")
        if message is None:
            raise _InvalidClaim("unknown_message", "There is no such message. Cite a message's own ref.")
        _refuse_hedged(claim, message)
        quote = Quote(message.ref, claim.quote)
        match claim.kind:
            case "task":
                # A date that the message does not hold was worked out, or made up.
                is_said = claim.due and folded(claim.due) in folded(message.text)
                who = (
                    claim.subject
                    if claim.subject and len(claim.subject) > 2 and claim.subject in message.text
                    else None
                )
                return ProposedTask(quote=quote, text=claim.text, due=claim.due if is_said else None, who=who)
            case "preference":
                category = next((name for name, cue in _CATEGORIES.items() if cue.search(claim.text)), "content")
                return ProposedPreference(quote=quote, key=key_for(claim.text), value=claim.text, category=category)
            case "decision":
                return ProposedDecision(quote=quote, text=claim.text)
            case "mention":
                return ProposedMention(quote=quote, entity=_entity(claim.text, claim.organisation))
            case "relationship":
                subject, object = self._related_name(claim.subject, message), self._related_name(claim.object, message)
                return ProposedRelationship(
                    quote=quote,
                    subject=Entity(subject),
                    relation=claim.text,
                    object=_entity(object, claim.organisation),
                )

    def _related_name(self, name: str | None, message: Message) -> str:
        if not name or not name.strip():
            raise _InvalidClaim("invalid", "A relationship needs a subject and an object.")
        speaker = message.person or message.author or (self._owner if message.role == "user" else None)
        if folded(name) in (folded(SPEAKER), "me"):
            if not speaker or message.role == "assistant":
                raise _InvalidClaim("invalid", "It is about whoever wrote the message, and that is no known person.")
            return speaker
        there = folded(f"{message.text} {speaker or ''} {message.author or ''}")
        if folded(name) not in there:
            raise _InvalidClaim(
                "invalid", "It names someone whom the message does not. Write each name as it stands there."
            )
        return name

    @cached_property
    def _owner(self) -> str:
        people = self._scope.store.people.names(self._scope.space_id)
        return next((person.name for person in people if person.owner), "The owner")


def _fate_of(submission: Submission) -> Fate:
    """What became of a submission of one proposal."""
    if submission.dropped:
        return Fate(outcome="dropped", reason=submission.dropped[0].reason, detail=submission.dropped[0].detail)
    for known in submission.known:
        return Fate(outcome="known", ref=known.ref, reason=known.status)
    return Fate(outcome="queued", ref=submission.queued[0].ref if submission.queued else None)


def _dropped(claim: Claim, message: Message | None, fate: Fate) -> DroppedClaim:
    # A claim may repeat a password without the words that show it to be one.
    is_secret = fate.reason == "secret" or bool(message and mask(message.text, message.asked_for) != message.text)
    text = "" if is_secret else mask(" ".join(filter(None, [claim.subject, claim.text, claim.object])))
    ref = message.ref if message else ""
    return DroppedClaim(kind=claim.kind, text=text, ref=ref, reason=fate.reason or "", detail=fate.detail or "")


def _refuse_hedged(claim: Claim, message: Message) -> None:
    """Refuse a claim from a hedge or a question. The whole sentence counts: a quote can leave out its "maybe"."""
    span = locate(claim.quote, message.text) if 0 < len(claim.quote.strip()) <= _LONGEST_QUOTE else None
    sentence = sentences_around(message.text, *span) if span else ""
    # "Can you send it by Friday?" sets a task, and "Have you met Ana?" names her.
    if is_hedged(sentence) or (claim.kind not in ("task", "mention") and is_question(sentence)):
        raise _InvalidClaim("hedged", "The sentence that it quotes is hedged, or is a question.")


def _entity(name: str, is_organisation: bool) -> Entity:
    return Entity(name, "organisation" if is_organisation else "person")
