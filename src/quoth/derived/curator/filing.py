"""Filing a page of a history: what its reader is shown, and what becomes of the answer.

The reader is a configured model, or an agent that needs no key.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from quoth.core.errors import InvalidInput
from quoth.core.notes import Link, Note, Stale, Step
from quoth.core.records import Message
from quoth.derived.curator.dispatch import UNUSABLE, OperationDispatcher, discarded
from quoth.derived.curator.facts import current_text, latest_day, overrules
from quoth.derived.curator.history import Blocked
from quoth.derived.curator.operations import Discarded, Fact, Operation, Unfit, text_of
from quoth.derived.curator.pages import FilingPage
from quoth.derived.curator.policy import ORDERED, addresses_a_model
from quoth.derived.curator.prompt import Asked, AskedFact, as_operation, plain
from quoth.derived.curator.related import RelatedNotes, Tombstones
from quoth.derived.curator.rules import GLOBAL, PROJECT
from quoth.derived.review import Review
from quoth.derived.review.validation import locate
from quoth.llm.run import without_repeats
from quoth.notes.graph.terms import terms_in
from quoth.notes.vault import Vault
from quoth.notes.vault.contract import safe_title
from quoth.notes.vault.facts import project_tag
from quoth.notes.vault.markdown import fold_name, links_in, without_links
from quoth.render.plain import CUT, clock, quarters
from quoth.render.prompts import excerpt_for_curator, titles_for_curator, tombstones_for_curator
from quoth.store.scope import SpaceScope
from quoth.text.evidence import subject_of, supporting_sentence
from quoth.text.secrets import Masker, mask

# Shares of a request's room.
TURNS, NOTES = 0.68, 0.32
# Shares of the notes' room. The rest lists titles.
_EXCERPTS, _TOMBSTONES = 0.62, 0.08
_MOST_EXCERPTS = 4
_MOST_TITLES = 200
_LONGEST_QUOTE = 2000
_WIKILINK = re.compile(r"\[\[([^\[\]\n]+)\]\]")


class Request(NamedTuple):
    """The markup for a page, the texts of the notes in it, and the refs of the messages behind those."""

    data: str
    notes: tuple[str, ...]
    cites: tuple[str, ...]


@dataclass
class Filed:
    """What became of an answer. Its page is read unless a part was `faulty`, or `blocked` by the vault's state."""

    steps: list[Step]
    faulty: bool = False
    blocked: bool = False


class Filer:
    """Files pages. `scope` and `vault` are what the reader may see. An `agent`'s changes are always queued."""

    def __init__(self, scope: SpaceScope, vault: Vault, *, agent: str | None = None, dry_run: bool = False) -> None:
        self._scope, self._vault, self._agent = scope, vault, agent
        whole = scope.whole
        self._dispatcher = OperationDispatcher(
            whole, vault.whole, Review(whole, vault.whole), by=agent, dry_run=dry_run
        )
        self._dispatcher.see_pending()
        # An agent may not see every proposal, and so not the notes as those would leave them.
        visible = {each.ref for each in Review(scope, vault).list()} if scope.store is not whole.store else None
        drafts = self._dispatcher.catalogue.drafts.items()
        self._hidden = {path for path, draft in drafts if visible is not None and draft.proposal not in visible}
        self._related = RelatedNotes(())
        self._tombstones = Tombstones([note for note in self._dispatcher.catalogue.archived if not vault.hides(note)])

    def request(self, page: FilingPage, room: int) -> Request:
        """A page with the notes nearest to it, as the pending proposals would leave them. They take `room` tokens."""
        self._dispatcher.catch_up()
        said = " ".join(turn.message.text[start:end] for turn in page.turns for start, end in turn.spans)
        notes = [note for note in self._knowledge() if not _is_of_another(note, page.project)]
        self._related.update(notes)
        paths = {note.path for note in notes}
        near = [note for note in self._related.nearest(said, _MOST_TITLES) if note.path in paths]
        shown, left, terms = [], int(4 * room * _EXCERPTS), terms_in(said)
        for count, note in enumerate(map(self._without_hidden_links, near[:_MOST_EXCERPTS])):
            lines = [line for line in current_text(note).splitlines() if line.strip()]
            ranked = sorted(range(len(lines)), key=lambda at: -len(terms & terms_in(lines[at])))
            share = left // min(len(near) - count, _MOST_EXCERPTS - count, 2)
            is_pending = self._dispatcher.catalogue.is_pending(note.path)
            shown.append(excerpt_for_curator(note, self._name(note), lines, ranked, share, is_pending))
            left -= quarters(shown[-1])
        data = "".join(shown) + tombstones_for_curator(self._tombstones.near(said), int(room * _TOMBSTONES))
        others = [note for note, text in zip(near, shown, strict=False) if not text] + near[_MOST_EXCERPTS:]
        names = dict.fromkeys(map(self._name, [*others, *notes[:_MOST_TITLES]]))
        left_out = {self._name(note) for note, text in zip(near, shown, strict=False) if text}
        data += titles_for_curator([name for name in names if name not in left_out], 4 * room - quarters(data))
        texts = tuple(map(text_of, near[:_MOST_EXCERPTS]))
        cites = tuple(ref for note in near[:_MOST_EXCERPTS] for ref in note.cites)
        return Request(without_repeats(data + page.text, texts, page.messages.values()), texts, cites)

    def messages(self, refs: Iterable[str]) -> list[Message]:
        """Those that are still stored, each once."""
        return self._scope.store.messages.load_by_refs(self._scope.space_id, dict.fromkeys(refs))

    def file(self, page: FilingPage, answer: Sequence[Asked], shown: str) -> Filed:
        """Carry out an answer, and mark its page. `shown` is the data that the reader had."""
        dispatcher, filed = self._dispatcher, Filed([])
        dispatcher.catch_up()
        doubt = "What an agent proposes is always queued." if self._agent else None
        doubt = doubt or (ORDERED if addresses_a_model(shown) else None)
        # New notes come first, so that links to them lead somewhere.
        ordered = sorted(answer, key=lambda asked: asked.operation != "create")
        for at, asked in enumerate(ordered):
            coming = self._sound_titles([each for each in ordered[at + 1 :] if each.operation == "create"], page)
            try:
                for operation, notice in self._operations(asked, page, coming):
                    step = dispatcher.handle(operation, doubt=doubt, promised=coming)
                    filed.steps.append(replace(step, notice=" ".join(filter(None, [step.notice, notice])) or None))
            except UNUSABLE as error:
                filed.blocked |= isinstance(error, Blocked | Stale)
                filed.faulty |= not isinstance(error, Blocked | Stale | Unfit)
                filed.steps.append(self._discarded(asked, error))
        dispatcher.settle(is_outdated=filed.blocked)
        # An agent corrects its fault at once, so its page stays the next.
        if not (filed.faulty and self._agent):
            is_read = not (filed.faulty or filed.blocked)
            dispatcher.mark([turn.digest if is_read else turn.tried for turn in page.turns], filed.steps)
        return filed

    def finish(self) -> None:
        self._dispatcher.rank()

    def _sound_titles(self, creates: Sequence[Asked], page: FilingPage) -> set[str]:
        """The folded titles of the new notes that pass the checks."""
        sound = set()
        for asked in creates:
            with suppress(*UNUSABLE):
                operation, _ = next(self._operations(asked, page, ()))
                if self._dispatcher.plan_step(operation, None, ())[1]:
                    sound.add(fold_name(safe_title(operation.title)))
        return sound

    def _operations(
        self, asked: Asked, page: FilingPage, coming: Collection[str]
    ) -> Iterator[tuple[Operation, str | None]]:
        """The operation for one item of an answer, with what was left out of it, and any that follow from it."""
        operation, refused = self._without_refused(self._placed(asked, page))
        older, day = [], max((fact.day for fact in operation.facts), default="")
        if any(_keeps_summary(note, operation.facts, asked) for note in operation.notes):
            operation = replace(operation, summary="")
        operation, dead = self._without_dead_links(operation, coming)
        notice = " ".join(filter(None, [refused, dead])) or None
        for link in operation.links.get("supersedes", ()):
            if day and (target := self._note(links_in(link)[0].target)) and day < latest_day(target):
                older.append((link, target))
        kept = [link for link in operation.links.get("supersedes", ()) if link not in dict(older)]
        yield replace(operation, links={**operation.links, "supersedes": kept}), notice
        # What was filed second was said first, so the link points the other way.
        name = self._name(operation.notes[0]) if operation.notes else safe_title(operation.title) if older else ""
        for _, target in older if self._note(name) else ():
            backwards = Operation(
                name="update",
                notes=[target],
                links={"supersedes": [f"[[{name}]]"]},
                cites=operation.cites,
                rationale=f"It is newer than {name}.",
                confidence=operation.confidence,
            )
            yield backwards, None

    def _placed(self, asked: Asked, page: FilingPage) -> Operation:
        """An item as an operation with dated facts. Facts for a title that exists go to that note."""
        messages, facts = page.messages, [*asked.facts]
        if asked.operation in ("create", "update") and asked.text.strip() and not asked.replaces:
            facts.append(AskedFact(text=asked.text, cites=asked.cites))
        cites = [*dict.fromkeys([*asked.cites, *(ref for fact in facts for ref in fact.cites)])]
        if asked.operation == "update":
            asked = asked.model_copy(update={"notes": asked.notes or [asked.title], "title": ""})
        named = {name: note for name in asked.notes if (note := self._note(plain(name)))}
        operation = as_operation(asked.model_copy(update={"cites": cites}), named, messages)
        if operation.name == "create":
            operation = self._scoped(operation, page.project)
        if not facts:
            return operation
        cited = self.messages([*operation.cites, *(ref for note in operation.notes for ref in note.cites)])
        times = {each.ref: each.time for each in cited if each.time}
        dated = [self._dated(fact, messages, times) for fact in facts]
        quotes = [(ref, _quote(messages[ref], fact.text)) for fact in facts for ref in fact.cites if ref in messages]
        return replace(operation, facts=dated, text="\n".join(fact.text for fact in dated), quotes=quotes)

    def _scoped(self, operation: Operation, project: str | None) -> Operation:
        title = safe_title(operation.title)
        same = self._note(title)
        if same and project and _is_of_another(same, project):
            title = safe_title(f"{title} ({project})")
            same = self._note(title)
        if same:
            return replace(operation, name="update", notes=[same], title="", type="", tags=())
        tags = [*operation.tags]
        if project and GLOBAL not in tags:
            tags = [PROJECT, project_tag(project), *tags]
        elif not any("/" in tag and not tag.startswith("scope/") for tag in tags) and operation.type:
            tags.append(f"type/{fold_name(operation.type)}")
        return replace(operation, title=title, tags=tags)

    def _dated(self, fact: AskedFact, messages: Mapping[str, Message], times: Mapping[str, datetime]) -> Fact:
        refs = [ref for ref in fact.cites if ref in messages]
        if not refs or not fact.text.strip():
            raise Discarded(f"Its fact {fact.text!r} lacks a text, or the turn that says it.")
        said = messages[refs[0]]
        by, day = self._stamp(said)
        return Fact(
            text=plain(fact.text),
            by=by,
            day=day,
            refs=refs,
            quote=_quote(said, fact.text),
            replaces=plain(fact.replaces),
            precedes=frozenset(ref for ref, time in times.items() if said.time and said.time < time),
            follows=frozenset(ref for ref, time in times.items() if said.time and said.time > time),
        )

    def _stamp(self, message: Message) -> tuple[str, str]:
        name = message.person or message.author or ("" if message.role == "human" else message.role)
        return mask(name), clock(message.time, self._scope.settings.zone)[:10]

    def _without_refused(self, operation: Operation) -> tuple[Operation, str | None]:
        """New facts do not bring rejected ones back with them. With none that is new, it is a plain repeat."""
        kept = [fact for fact in operation.facts if not self._dispatcher.history.refusal(operation, fact)]
        if not kept or not (count := len(operation.facts) - len(kept)):
            return operation, None
        gone = {ref for fact in operation.facts for ref in fact.refs}.difference(*(fact.refs for fact in kept))
        refused = {fact.quote for fact in operation.facts} - {fact.quote for fact in kept}
        left = replace(
            operation,
            facts=kept,
            text="\n".join(fact.text for fact in kept),
            cites=[ref for ref in operation.cites if ref not in gone],
            quotes=[(ref, quote) for ref, quote in operation.quotes if ref not in gone and quote not in refused],
        )
        return left, f"Left out {count} {'fact' if count == 1 else 'facts'} that you rejected before."

    def _without_dead_links(self, operation: Operation, coming: Collection[str]) -> tuple[Operation, str | None]:
        """A link to no note is not worth the facts around it."""
        dead: dict[str, None] = {}

        def leads_somewhere(link: str) -> bool:
            for target in (each.target for each in links_in(link) if each.target):
                if not self._note(target) and fold_name(target) not in {*coming, fold_name(operation.title)}:
                    dead[link] = None
            return link not in dead

        def mended(text: str) -> str:
            return _WIKILINK.sub(lambda found: found[0] if leads_somewhere(found[0]) else found[1], text)

        if not operation.facts:
            return operation, None
        links = {
            field: [link for link in map(_as_link, given) if leads_somewhere(link)]
            for field, given in operation.links.items()
        }
        facts = [replace(fact, text=mended(fact.text)) for fact in operation.facts]
        kept = replace(
            operation, links=links, facts=facts, text=mended(operation.text), summary=mended(operation.summary)
        )
        return kept, mask(f"Left out the link to {', '.join(dead)}: there is no such note.") if dead else None

    def _without_hidden_links(self, note: Note) -> Note:
        """A title tells of its note. So does a dead link, which may name one that was rejected or archived."""
        if self._scope.store is self._scope.store.whole:
            return note
        catalogue = self._dispatcher.catalogue

        def is_hidden(link: Link) -> bool:
            path = catalogue.resolver.resolve(link.target, note.path) if link.target else note.path
            return not path or (path in catalogue.notes and not self._may_see(catalogue.notes[path]))

        return replace(
            note,
            links=tuple(link for link in note.links if not is_hidden(link)),
            summary=note.summary and without_links(note.summary, is_hidden, CUT),
            body=without_links(note.body, is_hidden, CUT),
        )

    def _knowledge(self) -> list[Note]:
        return [note for note in self._dispatcher.catalogue.knowledge() if self._may_see(note)]

    def _may_see(self, note: Note) -> bool:
        return note.path not in self._hidden and not self._vault.hides(note)

    def _note(self, name: str) -> Note | None:
        catalogue = self._dispatcher.catalogue
        note = catalogue.notes.get(catalogue.resolver.resolve(name.strip("[] ")) or "")
        note = note or next((each for each in catalogue.notes.values() if each.ref == name), None)
        return note if note and self._may_see(note) and not catalogue.listing.is_template(note.path) else None

    def _name(self, note: Note) -> str:
        return self._dispatcher.catalogue.link_name(note)

    def _discarded(self, asked: Asked, error: Exception) -> Step:
        catalogue = self._dispatcher.catalogue
        named = (note for note in (*catalogue.notes.values(), *catalogue.archived) if note.title in str(error))
        if not all(map(self._may_see, named)):
            error = InvalidInput("It touches a note that is not shared with you. Give it another title.")
        title = plain(", ".join(asked.notes) or asked.title)
        known = Operation(name=asked.operation, title=title, rationale=asked.rationale, confidence=asked.confidence)
        return discarded(known, error)


def _keeps_summary(note: Note, facts: Sequence[Fact], asked: Asked) -> bool:
    """Unless a fact is replaced, a summary gives way neither to that of older facts nor to one written blind."""
    if any(overrules(fact, note) for fact in facts):
        return False
    older = [fact.day and (fact.day < latest_day(note) or fact.precedes.intersection(note.cites)) for fact in facts]
    return asked.operation == "create" or bool(older and all(older))


def _is_of_another(note: Note, project: str | None) -> bool:
    projects = [tag for tag in note.tags if tag.startswith("project/")]
    return bool(project and projects) and PROJECT in note.tags and project_tag(project or "") not in projects


def _as_link(target: str) -> str:
    return target if _WIKILINK.fullmatch(target) else f"[[{safe_title(target)}]]"


def _quote(message: Message, fact: str) -> str:
    """The sentence of a message that shows a fact, unless it holds a secret."""
    sentence = supporting_sentence(message.text, subject_of(fact))[0]
    span = locate(sentence, message.text) if 0 < len(sentence) <= _LONGEST_QUOTE else None
    return sentence if span and Masker(message.text, message.asked_for).span(*span) == sentence else ""
