"""One space's insights: looked for by rules and a model, or handed in by an agent."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from quoth.archive.conversations import identified, labelled
from quoth.context.insights import taking
from quoth.feature import Bound
from quoth.insights.claims import Desk
from quoth.llm import Run, messages_of
from quoth.model.errors import InvalidInput, NotFound
from quoth.model.insights import LABELS, Claim, Fate, Findings, MessageLabel
from quoth.model.llm import ModelUnavailable
from quoth.model.records import Conversation, Message, Progress
from quoth.review import Review

_BATCH = 500


class Insights:
    def __init__(self, bound: Bound, review: Review) -> None:
        self._bound = bound
        self._review = review

    def run(
        self,
        conversation: str | None = None,
        *,
        all: bool = False,
        project: str | None = None,
        max_tokens: int | None = None,
        progress: Callable[[Progress], object] = lambda _: None,
    ) -> Findings:
        """Fill the queue from one conversation or, with `all`, from the space or one project of it.

        The rules always read it. A model does too, if one is configured. Running it again adds only what is new.
        """
        from quoth.insights.asking import claims_of_model, room_in

        chosen = self._chosen(conversation, all, project)
        if conversation is not None:
            progress(taking(*chosen.values()))
        tally = _Tally(sum(each.messages for each in chosen.values()), progress)
        sending = f"the messages of {len(chosen):,} conversation{'s' * (len(chosen) != 1)}"
        run = Run(self._bound, sending, max_tokens=max_tokens, progress=progress)
        rules, model = Desk(self._bound, self._review, "rules"), Desk(self._bound, self._review, run.model or "")
        unavailable = None
        try:
            with run:
                room = room_in(run) if run.model else 0
                # The rules cost nothing, so they finish first, whatever the cap then leaves undone.
                self._by_rules(chosen, rules, tally)
                for id in chosen if run.model else ():
                    messages = tally.counting("asking", self._messages(id))
                    for claim, message in claims_of_model(run, messages, room, self._bound.settings.zone):
                        tally.add(model.hand_in(claim, message))
        except ModelUnavailable as error:
            unavailable = f"{error} What the rules found is kept."
        return Findings(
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
        messages, space_id = self._bound.store.messages, self._bound.space_id
        place = messages.place(space_id, claim.ref.strip().lower())
        message = messages.load(space_id, [place.id]).get(place.id) if place else None
        return Desk(self._bound, self._review, by).hand_in(claim, message)

    def _chosen(self, name: str | None, all: bool, project: str | None) -> dict[int, Conversation]:
        store, space_id = self._bound.store, self._bound.space_id
        if (name is None) != all or (project is not None and not all):
            raise InvalidInput("Name one conversation, or ask for all of a space or of a project (--all --project P).")
        if name is not None:
            return dict([identified(store, space_id, name)])
        oldest_first = reversed(store.conversations.all(space_id).items())
        chosen = {id: each for id, each in oldest_first if not each.trashed and labelled(each, project, None)}
        if project is not None and not chosen:
            raise NotFound(f"No conversation is in the project {project!r}. `quoth conversations` lists them.")
        return chosen

    def _by_rules(self, conversation_ids: Iterable[int], desk: Desk, tally: "_Tally") -> None:
        from quoth.insights.rules import Rules
        from quoth.insights.rules.entities import Names

        store, space_id = self._bound.store, self._bound.space_id
        known = [each for each in store.people.names(space_id) if not each.owner]
        names = Names(*([each.name for each in known if each.kind == kind] for kind in ("person", "organisation")))
        for id in conversation_ids:
            rules, messages = Rules(names), tally.counting("reading", self._messages(id))
            while batch := list(islice(messages, _BATCH)):
                labels = {}
                for message in batch:
                    claims, labels[message.ref] = rules.read(message)
                    tally.labels.update(labels[message.ref])
                    for claim in claims:
                        tally.add(desk.hand_in(claim, message))
                with store.transaction(self._bound.space):
                    store.labels.replace(space_id, labels)

    def _messages(self, conversation_id: int) -> Iterator[Message]:
        return messages_of(self._bound.store, self._bound.space_id, conversation_id)


class _Tally:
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
