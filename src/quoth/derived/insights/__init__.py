"""Mentions, tasks, preferences, relationships and decisions, found in conversations and put up for review."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

from quoth.chats.conversations import conversation_described, has_labels
from quoth.core.errors import InvalidInput, NotFound
from quoth.core.insights import LABELS, Claim, Fate, InsightReport, MessageLabel
from quoth.core.llm import Estimate, ModelUnavailable
from quoth.core.records import Conversation, Message, Progress
from quoth.core.review import Proposal
from quoth.derived.insights.claims import ClaimSubmitter
from quoth.derived.insights.model_claims import claims_of_model, estimate_claims, page_room
from quoth.derived.review import Review
from quoth.llm import ModelRun, messages_of
from quoth.render.prompts import reading_notice
from quoth.store.scope import SpaceScope

if TYPE_CHECKING:
    from quoth.derived.insights.standing_orders import StandingOrders

_BATCH = 500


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


class Insights:
    """Finds insights in one space's conversations, and proposes them for review."""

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
        """Propose the mentions, tasks, preferences, relationships and decisions of conversations for review.

        Rules always read the messages, and label them. A model reads them too, if one is configured. Running it again
        adds only what is new.

        Args:
            conversation: A conversation's ref, source id or title.
            all: Read every conversation of the space, in place of one.
            project: With `all`, only the conversations of this project.
            max_tokens: The most tokens to spend on the model. Defaults to the setting.
            progress: Called with progress, and with a notice of what goes where before anything is sent to a model.

        Returns:
            The new proposals, counts of known and dropped ones, and the model's usage. If the model could not be
            used, `usage.stopped` says why.

        Raises:
            InvalidInput: Not exactly one of `conversation` and `all` is given, or the model's settings are incomplete.
            NotFound: There is no such conversation or project.
            Ambiguous: Several conversations have that name.
        """
        chosen = self._chosen(conversation, all, project)
        if conversation is not None:
            progress(reading_notice(*chosen.values()))
        counts = _InsightCounts(sum(each.messages for each in chosen.values()), progress)
        sending = f"the messages of {len(chosen):,} conversation{'s' * (len(chosen) != 1)}"
        run = ModelRun(self._scope, sending, max_tokens=max_tokens, progress=progress)
        rules, model = (
            ClaimSubmitter(self._scope, self._review, "rules"),
            ClaimSubmitter(self._scope, self._review, run.model or ""),
        )
        unavailable = None
        try:
            with run:
                room = page_room(run) if run.model else 0
                # The rules cost nothing, so they finish first, whatever the cap then leaves undone.
                coding = {id: each for id, each in chosen.items() if self._scope.store.work.folder(id) is not None}
                orders = self._orders(coding)
                orders.propose()
                rules.queued += orders.queued
                counts.known += orders.known
                self._by_rules(chosen, rules, counts)
                for id in chosen if run.model else ():
                    messages = counts.counting("asking", self._messages(id))
                    for claim, message in claims_of_model(run, messages, room, self._scope.settings.zone):
                        counts.add(model.submit(claim, message))
        except ModelUnavailable as error:
            unavailable = f"{error} What the rules found is kept."
        return InsightReport(
            conversations=len(chosen),
            messages=counts.read["reading"],
            queued=(*rules.queued, *model.queued),
            known=counts.known,
            dropped=dict(counts.dropped),
            dropped_claims=(*rules.dropped, *model.dropped),
            labels={label: counts.labels[label] for label in LABELS},
            usage=replace(run.usage, stopped=unavailable) if unavailable else run.usage,
        )

    def estimate(self, conversation: str | None = None, *, project: str | None = None) -> Estimate:
        """Work out what `run` would take for a conversation, a project or else the space. Nothing is sent."""
        chosen = self._chosen(conversation, conversation is None, project)
        with ModelRun(self._scope, "nothing") as run:
            cost = estimate_claims(run, [self._messages(id) for id in chosen], self._scope.settings.zone)
        return cost

    def standing_orders(self, project: str | None = None) -> list[Proposal]:
        """Propose as preferences the owner's orders that hold beyond their task, such as "use pnpm, not npm".

        No model is used. Running it again adds only what is new, and never what was rejected.

        Args:
            project: Read only this project's conversations. By default all of the space's.

        Returns:
            The proposals of such orders that wait for review, the most repeated first. Each time that one was given is
            in its `evidence`, and the project that it is limited to in `details["project"]`.

        Raises:
            NotFound: There is no such project.
        """
        return self._orders(self._chosen(None, True, project)).propose()

    def _orders(self, conversations: Mapping[int, Conversation]) -> "StandingOrders":
        from quoth.derived.insights.standing_orders import StandingOrders

        return StandingOrders(self._scope, self._review, conversations)

    def submit(self, claim: Claim, *, by: str) -> Fate:
        """Queue a claim that the agent `by` made, if it passes the checks."""
        messages, space_id = self._scope.store.messages, self._scope.space_id
        place = messages.place(space_id, claim.ref.strip().lower())
        message = messages.load(space_id, [place.id]).get(place.id) if place else None
        return ClaimSubmitter(self._scope, self._review, by).submit(claim, message)

    def _chosen(self, name: str | None, all: bool, project: str | None) -> dict[int, Conversation]:
        store, space_id = self._scope.store, self._scope.space_id
        if (name is None) != all or (project is not None and not all):
            raise InvalidInput("Name one conversation, or ask for all of a space or of a project (--all --project P).")
        if name is not None:
            return dict([conversation_described(store, space_id, name)])
        oldest_first = reversed(store.conversations.all(space_id).items())
        chosen = {id: each for id, each in oldest_first if not each.trashed and has_labels(each, project, None)}
        if project is not None and not chosen:
            raise NotFound(f"No conversation is in the project {project!r}. `quoth conversations` lists them.")
        return chosen

    def _by_rules(self, conversation_ids: Iterable[int], submitter: ClaimSubmitter, counts: _InsightCounts) -> None:
        # Compiling the rules is slow, and an agent that only submits needs none.
        from quoth.derived.insights.entities import NameFinder
        from quoth.derived.insights.rules import InsightRules

        store, space_id = self._scope.store, self._scope.space_id
        known = [each for each in store.people.names(space_id) if not each.owner]
        names = NameFinder(*([each.name for each in known if each.kind == kind] for kind in ("person", "organisation")))
        for id in conversation_ids:
            rules = InsightRules(names, is_coding=store.work.folder(id) is not None)
            messages = counts.counting("reading", self._messages(id))
            while batch := list(islice(messages, _BATCH)):
                labels = {}
                for message in batch:
                    claims, labels[message.ref] = rules.read(message)
                    counts.labels.update(labels[message.ref])
                    for claim in claims:
                        counts.add(submitter.submit(claim, message))
                with store.transaction(self._scope.space):
                    store.labels.replace(space_id, labels)

    def _messages(self, conversation_id: int) -> Iterator[Message]:
        return messages_of(self._scope.store, self._scope.space_id, conversation_id)
