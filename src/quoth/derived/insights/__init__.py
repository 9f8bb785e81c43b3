"""Mentions, tasks, preferences, relationships and decisions, found in conversations and put up for review."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import tzinfo
from functools import cached_property
from itertools import islice

from pydantic import BaseModel, Field

from quoth.chats.conversations import identified, labelled
from quoth.core.errors import InvalidInput, NotFound
from quoth.core.insights import INSIGHT_KINDS, LABELS, SPEAKER, Claim, Fate, InsightKind, InsightReport, MessageLabel
from quoth.core.llm import ModelUnavailable
from quoth.core.names import folded
from quoth.core.profile import Category
from quoth.core.records import Conversation, Message, Progress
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
from quoth.derived.insights.prose import is_hedged, is_question
from quoth.derived.review import Review
from quoth.derived.review.validation import locate
from quoth.llm import ModelRun, messages_of, pages
from quoth.render.prompts import INSTRUCTIONS, taking
from quoth.store.scope import SpaceScope
from quoth.text.sentences import sentences_around

# From a claim to the queue. Rules, models and agents all come this way, and then through the queue's own checks.

_LONGEST_QUOTE = 2000
_KEY_WORDS, _KEY_LENGTH = 4, 48
_NOT_IN_KEY = re.compile(r"i|my|the|an?|to|is|are|over|really|much|please|prefers?|likes?|loves?|favou?rite|m|t|s")
_CATEGORIES: dict[Category, re.Pattern[str]] = {
    "scheduling": re.compile(r"(?i)\b(?:meetings?|mornings?|afternoons?|evenings?|calendar|schedule|\w+days?)\b"),
    "communication": re.compile(r"(?i)\b(?:answers?|repl(?:y|ies)|respon\w+|e-?mails?|calls?|tone|emojis?|concise)\b"),
    "workflow": re.compile(r"(?i)\b(?:use|using|run|tabs|spaces|indent|commits?|tests?|code|editor|branch|push)\b"),
}


class _InvalidClaim(Exception):
    """Its arguments are the reason and the detail."""


class ClaimSubmitter:
    """Hands claims in under one producer's name."""

    def __init__(self, scope: SpaceScope, review: Review, by: str) -> None:
        self._scope = scope
        self._review = review
        self._by = by
        self.queued: list[Proposal] = []

    def hand_in(self, claim: Claim, message: Message | None) -> Fate:
        """`message` is the one that the claim cites, if there is one among those that its producer was shown."""
        try:
            submission = self._review.submit([self._proposed(claim, message)], by=self._by)
        except _InvalidClaim as unfit:
            return Fate(outcome="dropped", reason=unfit.args[0], detail=unfit.args[1])
        self.queued += submission.queued
        return fate_of(submission)

    def _proposed(self, claim: Claim, message: Message | None) -> ProposedInsight:
        if claim.kind not in INSIGHT_KINDS:
            raise _InvalidClaim("invalid", f"Its kind must be one of {', '.join(INSIGHT_KINDS)}.")
        if message is None:
            raise _InvalidClaim("unknown_message", "There is no such message. Cite a message's own ref.")
        _refuse_doubt(claim, message)
        quote = Quote(message.ref, claim.quote)
        match claim.kind:
            case "task":
                # A date that the message does not hold was worked out, or made up.
                is_said = claim.due and folded(claim.due) in folded(message.text)
                return ProposedTask(quote=quote, text=claim.text, due=claim.due if is_said else None)
            case "preference":
                category = next((name for name, cue in _CATEGORIES.items() if cue.search(claim.text)), "content")
                return ProposedPreference(quote=quote, key=_key(claim.text), value=claim.text, category=category)
            case "decision":
                return ProposedDecision(quote=quote, text=claim.text)
            case "mention":
                return ProposedMention(quote=quote, entity=_entity(claim.text, claim.organisation))
            case "relationship":
                subject, object = self._end(claim.subject, message), self._end(claim.object, message)
                return ProposedRelationship(
                    quote=quote,
                    subject=Entity(subject),
                    relation=claim.text,
                    object=_entity(object, claim.organisation),
                )

    def _end(self, name: str | None, message: Message) -> str:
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


def fate_of(submission: Submission) -> Fate:
    """Of a submission of one."""
    if submission.dropped:
        return Fate(outcome="dropped", reason=submission.dropped[0].reason, detail=submission.dropped[0].detail)
    for known in submission.known:
        return Fate(outcome="known", ref=known.ref, reason=known.status)
    return Fate(outcome="queued", ref=submission.queued[0].ref if submission.queued else None)


def _refuse_doubt(claim: Claim, message: Message) -> None:
    """The whole sentence counts, since a quote can leave out its "maybe". One that is not there, the queue drops."""
    span = locate(claim.quote, message.text) if 0 < len(claim.quote.strip()) <= _LONGEST_QUOTE else None
    sentence = sentences_around(message.text, *span) if span else ""
    # "Can you send it by Friday?" sets a task, and "Have you met Ana?" names her.
    if is_hedged(sentence) or (claim.kind not in ("task", "mention") and is_question(sentence)):
        raise _InvalidClaim("hedged", "The sentence that it quotes is hedged, or is a question.")


def _entity(name: str, is_organisation: bool) -> Entity:
    return Entity(name, "organisation" if is_organisation else "person")


def _key(preference: str) -> str:
    words = [word for word in re.findall(r"[^\W_]+", preference.lower()) if not _NOT_IN_KEY.fullmatch(word)]
    return "-".join(words[:_KEY_WORDS])[:_KEY_LENGTH].rstrip("-") or "preference"


# One space's insights: looked for by rules and a model, or handed in by an agent.

_BATCH = 500


class Insights:
    def __init__(self, scope: SpaceScope, review: Review) -> None:
        self._scope = scope
        self._review = review

    def run(
        self,
        conversation: str | None = None,
        *,
        all: bool = False,
        project: str | None = None,
        max_tokens: int | None = None,
        progress: Callable[[Progress], object] = lambda _: None,
    ) -> InsightReport:
        """Fill the queue from one conversation or, with `all`, from the space or one project of it.

        The rules always read it. A model does too, if one is configured. Running it again adds only what is new.
        """

        chosen = self._chosen(conversation, all, project)
        if conversation is not None:
            progress(taking(*chosen.values()))
        tally = _InsightCounts(sum(each.messages for each in chosen.values()), progress)
        sending = f"the messages of {len(chosen):,} conversation{'s' * (len(chosen) != 1)}"
        run = ModelRun(self._scope, sending, max_tokens=max_tokens, progress=progress)
        rules, model = (
            ClaimSubmitter(self._scope, self._review, "rules"),
            ClaimSubmitter(self._scope, self._review, run.model or ""),
        )
        unavailable = None
        try:
            with run:
                room = room_in(run) if run.model else 0
                # The rules cost nothing, so they finish first, whatever the cap then leaves undone.
                self._by_rules(chosen, rules, tally)
                for id in chosen if run.model else ():
                    messages = tally.counting("asking", self._messages(id))
                    for claim, message in claims_of_model(run, messages, room, self._scope.settings.zone):
                        tally.add(model.hand_in(claim, message))
        except ModelUnavailable as error:
            unavailable = f"{error} What the rules found is kept."
        return InsightReport(
            conversations=len(chosen),
            messages=tally.read["reading"],
            queued=(*rules.queued, *model.queued),
            known=tally.known,
            dropped=dict(tally.dropped),
            labels={label: tally.labels[label] for label in LABELS},
            usage=replace(run.usage, stopped=unavailable) if unavailable else run.usage,
        )

    def hand_in(self, claim: Claim, *, by: str) -> Fate:
        """Queue what an agent found, if it passes the checks."""
        messages, space_id = self._scope.store.messages, self._scope.space_id
        place = messages.place(space_id, claim.ref.strip().lower())
        message = messages.load(space_id, [place.id]).get(place.id) if place else None
        return ClaimSubmitter(self._scope, self._review, by).hand_in(claim, message)

    def _chosen(self, name: str | None, all: bool, project: str | None) -> dict[int, Conversation]:
        store, space_id = self._scope.store, self._scope.space_id
        if (name is None) != all or (project is not None and not all):
            raise InvalidInput("Name one conversation, or ask for all of a space or of a project (--all --project P).")
        if name is not None:
            return dict([identified(store, space_id, name)])
        oldest_first = reversed(store.conversations.all(space_id).items())
        chosen = {id: each for id, each in oldest_first if not each.trashed and labelled(each, project, None)}
        if project is not None and not chosen:
            raise NotFound(f"No conversation is in the project {project!r}. `quoth conversations` lists them.")
        return chosen

    def _by_rules(self, conversation_ids: Iterable[int], desk: ClaimSubmitter, tally: "_InsightCounts") -> None:
        from quoth.derived.insights.rules import InsightRules, NameFinder

        store, space_id = self._scope.store, self._scope.space_id
        known = [each for each in store.people.names(space_id) if not each.owner]
        names = NameFinder(*([each.name for each in known if each.kind == kind] for kind in ("person", "organisation")))
        for id in conversation_ids:
            rules, messages = InsightRules(names), tally.counting("reading", self._messages(id))
            while batch := list(islice(messages, _BATCH)):
                labels = {}
                for message in batch:
                    claims, labels[message.ref] = rules.read(message)
                    tally.labels.update(labels[message.ref])
                    for claim in claims:
                        tally.add(desk.hand_in(claim, message))
                with store.transaction(self._scope.space):
                    store.labels.replace(space_id, labels)

    def _messages(self, conversation_id: int) -> Iterator[Message]:
        return messages_of(self._scope.store, self._scope.space_id, conversation_id)


class _InsightCounts:
    def __init__(self, total: int, progress: Callable[[Progress], object]) -> None:
        self._total = total
        self._progress = progress
        self.read: Counter[str] = Counter()
        self.known = 0
        self.dropped: Counter[str] = Counter()
        self.labels: Counter[MessageLabel] = Counter()

    def counting(self, phase: str, messages: Iterable[Message]) -> Iterator[Message]:
        for message in messages:
            self.read[phase] += 1
            self._progress(Progress(phase=phase, done=self.read[phase], total=self._total))
            yield message

    def add(self, fate: Fate) -> None:
        self.known += fate.outcome == "known"
        if fate.outcome == "dropped":
            self.dropped[fate.reason or ""] += 1


# Asking the configured model, page by page.


class _Insight(BaseModel):
    n: int
    quote: str
    kind: InsightKind
    text: str
    due: str | None = None
    subject: str | None = None
    object: str | None = None
    organisation: bool | None = None


class _Answer(BaseModel):
    # A small model, left unbounded, repeats itself until it is cut off.
    insights: list[_Insight] = Field(json_schema_extra={"maxItems": 20})


def room_in(run: ModelRun) -> int:
    return run.room(_Answer, INSTRUCTIONS)


def claims_of_model(
    run: ModelRun, messages: Iterable[Message], room: int, zone: tzinfo
) -> Iterator[tuple[Claim, Message | None]]:
    """Each claim with the message that it cites, or None if that was not on its page."""
    for page in pages((each for each in messages if each.kind == "message"), room, zone, numbered=True):
        answer = run.ask(_Answer, INSTRUCTIONS, page.text, name=page.name, sources=page.messages)
        for insight in answer.insights if answer else ():
            message = page.cited(insight.n)
            said = insight.model_dump(exclude={"n"}, exclude_none=True)
            yield Claim(ref=message.ref if message else "", **said), message
