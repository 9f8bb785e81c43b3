"""The owner's standing orders to coding agents, as proposed preferences. No model is used."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from quoth.core.names import folded
from quoth.core.records import Conversation
from quoth.core.review import Proposal, ProposedPreference, Quote
from quoth.derived.profile.validation import is_same_project, speaks_of_project
from quoth.derived.review import Review
from quoth.store.preferences import PreferenceRow
from quoth.store.scope import SpaceScope
from quoth.text.conflicts import stance_of
from quoth.text.prompts import stems
from quoth.text.standing_rules import (
    LONGEST_MESSAGE,
    Rule,
    RuleBook,
    Saying,
    Strength,
    is_same_rule,
    order_in,
    rules_in_force,
)

_BY = "rules"
_KEY_WORDS, _KEY_LENGTH = 3, 40
_EVERYWHERE = re.compile(r"(?i)\b(?:all|any|every)(?: of)?(?: my| our)? (?:repo|repositorie|project)s?\b|\bglobally\b")
_OF_REPLIES = re.compile(r"(?i)\b(?:answers|replies|responses|tone|concise|apologi[sz]\w+)\b")


class _Order(NamedTuple):
    # The plainest wording first.
    quotes: list[Quote]
    project: str | None


class StandingOrders:
    """One reading of some conversations. `queued` then has the new proposals, and `known` counts the other orders."""

    def __init__(self, scope: SpaceScope, review: Review, conversations: Mapping[int, Conversation]) -> None:
        self._scope = scope
        self._store = scope.store
        self._review = review
        self._conversations = conversations
        # A subagent's prompts are not the owner's words.
        own = [id for id, each in conversations.items() if "/agent-" not in (each.source_id or "")]
        self._prompts = scope.store.work.prompts(own, LONGEST_MESSAGE)
        self._pending: dict[str, Proposal] = {}
        self.queued: list[Proposal] = []
        self.known = 0

    def propose(self) -> list[Proposal]:
        """Queue the new orders. Returns all that wait for review, the most repeated first."""
        books: dict[str | None, RuleBook] = defaultdict(RuleBook)
        for rule in self._rules():
            if self._is_known(order := self._order(rule)):
                self.known += 1
            else:
                # "In this repo" is another order in each repository.
                books[order.project if speaks_of_project(rule.wording.words) else None].add(rule)
        new = [rule for book in books.values() for rule in book.standing()]
        for rule in sorted(new, key=lambda each: each.weight, reverse=True):
            submission = self._review.submit([_proposed(self._order(rule))], by=_BY)
            self.queued += submission.queued
            self.known += len(submission.known)
        waiting = [*self._pending.values(), *self.queued]
        return sorted(waiting, key=lambda each: -len({said.conversation_ref for said in each.evidence}))

    def _rules(self) -> Iterator[Rule]:
        """Project by project, since an order reverses another only there."""
        prompts, by_project = self._prompts, defaultdict(list)
        for number, prompt in enumerate(prompts):
            by_project[folded(self._conversations[prompt.conversation_id].project or "")].append(number)
        for numbers in by_project.values():
            for rule in rules_in_force((prompts[each].conversation_id, prompts[each].text) for each in numbers):
                sayings = (each._replace(number=numbers[each.number]) for each in rule.sayings)
                if (kept := Rule(list(filter(self._counts, sayings)))).sayings and kept.stands:
                    yield kept

    def _counts(self, saying: Saying) -> bool:
        # In a chat with an assistant, "don't use commas" is about the text that was asked for.
        is_order = saying.strength == Strength.OUTRIGHT or self._is_coding(saying)
        return is_order and not self._store.preferences.was_deleted(self._prompts[saying.number].id)

    def _is_coding(self, saying: Saying) -> bool:
        return self._store.work.folder(self._prompts[saying.number].conversation_id) is not None

    def _is_from_coding(self, message_ref: str) -> bool:
        place = self._store.messages.place(self._scope.space_id, message_ref)
        return bool(place and self._store.work.folder(place.conversation_id) is not None)

    def _order(self, rule: Rule) -> _Order:
        """It belongs to its project, unless it was given in several or says that it is for all."""
        # The words are a coding session's where there is one, since every agent may see those.
        wording = Rule(list(filter(self._is_coding, rule.sayings)) or rule.sayings).wording
        sayings = {wording.number: wording}
        for each in reversed(rule.sayings):
            sayings.setdefault(each.number, each)
        projects = [self._conversations[self._prompts[each].conversation_id].project for each in sayings]
        is_global = len({folded(each or "") for each in projects}) > 1 or _EVERYWHERE.search(wording.words)
        quotes = [Quote(self._prompts[number].ref, each.words) for number, each in sayings.items()]
        return _Order(quotes, None if is_global else projects[0])

    def _is_known(self, order: _Order) -> bool:
        """Whether it is in the profile or the queue. One that still waits there gains the new times as evidence."""
        same = [each for each in self._earlier if _is_proposed(order, each)]
        if self._is_from_coding(order.quotes[0].message_ref):
            # With this as evidence, every agent would be shown what was worded in a private chat.
            waiting = (each for each in same if each.status == "pending")
            private = [each for each in waiting if not self._is_from_coding(each.evidence[0].message_ref)]
            same = [each for each in same if each not in private]
        if same and all(each.status == "pending" for each in same):
            proposal = self._pending.get(same[0].ref, same[0])
            cited = {said.message_ref for said in proposal.evidence}
            new = [each for each in order.quotes if each.message_ref not in cited]
            self._pending[proposal.ref] = self._review.add_repeats(proposal.ref, new) if new else proposal
        covering = (each for each in self._saved if _covers(each.project, order))
        return bool(same) or any(is_same_rule(each.value, order.quotes[0].text) for each in covering)

    @cached_property
    def _earlier(self) -> list[Proposal]:
        space_id = self._scope.space_id
        proposals = self._store.proposals.load(space_id, self._store.preferences.proposed(space_id))
        return [each for each in proposals.values() if each.evidence[0].by_owner]

    @cached_property
    def _saved(self) -> list[PreferenceRow]:
        return [*self._store.preferences.all(self._scope.space_id).values()]


def _covers(project: str | None, order: _Order) -> bool:
    return not project or is_same_project(project, order.project)


def _is_proposed(order: _Order, proposal: Proposal) -> bool:
    """The owner may have reworded a proposal, so its quotes are compared."""
    quotes = [Quote(each.message_ref, each.quote) for each in proposal.evidence]
    is_alike = _covers(proposal.details.get("project"), order) and is_same_rule(quotes[0].text, order.quotes[0].text)
    return is_alike or not set(quotes).isdisjoint(order.quotes)


def _proposed(order: _Order) -> ProposedPreference:
    quote, *repeats = order.quotes
    value = order_in(quote.text)
    category = "communication" if _OF_REPLIES.search(value) else "workflow"
    return ProposedPreference(
        quote=quote, key=_key(value), value=value, category=category, project=order.project, repeats=repeats
    )


def _key(value: str) -> str:
    """The first words of its subject, with `no` before what it forbids."""
    stance, words = stance_of(value), list[str]()
    for word in dict.fromkeys(re.findall(r"\w+(?:[-./:@]+\w+)*", value.lower())):
        if stems({word}) <= stance.subject and len(set(words) - {"no"}) < _KEY_WORDS:
            words += ["no"] * (stems({word}) <= stance.unwanted and "no" not in words) + [word]
    return "-".join(re.findall(r"[^\W_]+", " ".join(words)))[:_KEY_LENGTH].rstrip("-") or "rule"
