"""What an accepted proposal becomes: a fact in the record or a note in the vault."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from itertools import count

from quoth.chats.people import People, likeness, person_named
from quoth.core.errors import Busy, InvalidInput, Locked, QuothError, Unsettled
from quoth.core.names import folded, new_ref
from quoth.core.notes import Applied, FileChange, Stale
from quoth.core.records import Person
from quoth.core.review import Entity, Proposal
from quoth.core.times import now_micros
from quoth.derived.profile import Profile, validation
from quoth.derived.review.validation import checked_entity
from quoth.notes.vault import Vault, contract
from quoth.notes.vault.files import current
from quoth.notes.vault.frontmatter import property_lines
from quoth.notes.vault.links import Resolver
from quoth.notes.vault.parser import parse_note, version_of
from quoth.render.escape import printable
from quoth.render.plain import clock, label
from quoth.store.people import PersonHandles
from quoth.store.proposals import Intent
from quoth.store.scope import SpaceScope

_MOST_CANDIDATES = 8
_KEY_STEM = 56
_MARKUP = re.compile(r"[\\`*_\[\]<>#|~$%=]")
_LOCK_SECONDS = 120
_COMMITS_SEARCHED = 200


def candidates(scope: SpaceScope, entity: Entity) -> list[Person]:
    """The people whose names are like an entity's. Only a human's answer settles it, however well one matches."""

    def alike(person: Person) -> float:
        return max(likeness(entity.name, name) for name in (person.name, *(h.name or "" for h in person.handles)))

    people = People(scope.store, scope.settings).list(space=scope.space)
    ranked = sorted(filter(alike, people), key=lambda person: (person.kind != entity.kind, -alike(person)))
    return ranked[:_MOST_CANDIDATES]


def _settle(scope: SpaceScope, entities: Sequence[Entity], answers: Mapping[str, str | Entity]) -> list[PersonHandles]:
    """The person that each entity is, created where the answer says so. Needs a transaction."""
    given = {folded(name): answer for name, answer in answers.items()}
    names = {folded(entity.name): entity for entity in entities}
    if strangers := [name for name in answers if folded(name) not in names]:
        listed = " and ".join(repr(entity.name) for entity in entities)
        raise InvalidInput(f"The proposal does not name {strangers[0]!r}. It names {listed}.")
    if missing := [entity for name, entity in names.items() if name not in given]:
        raise Unsettled(" ".join(_question(scope, entity) for entity in missing))
    people = [_person(scope, given[name]) for name in names]
    if len({person.id for person in people}) < len(people):
        raise InvalidInput(f"Both ends of the relationship would be {people[0].name}. Pick another, or reject it.")
    return people


def _person(scope: SpaceScope, answer: str | Entity) -> PersonHandles:
    if isinstance(answer, Entity):
        name, kind = checked_entity(answer)
        answer = People(scope.store, scope.settings).add(name, kind=kind, space=scope.space).ref
    return person_named(scope.store, scope.space_id, answer)


def _question(scope: SpaceScope, entity: Entity) -> str:
    listed = ", ".join(f"{person.name} ({person.ref})" for person in candidates(scope, entity))
    advice = f"Pick one of {listed}, or create one." if listed else "Nobody has a name like it: create one."
    return f"Who is {entity.name!r}? {advice}"


def write_fact(
    scope: SpaceScope, id: int, proposal: Proposal, answers: Mapping[str, str | Entity], by: str
) -> str | None:
    """Store a task, preference or link, in the transaction that accepts it. Returns the name of what was made."""
    if proposal.kind == "task":
        return scope.store.tasks.add(scope.space_id, id)
    if proposal.kind == "preference":
        # Another member's needs no row of its own: the accepted proposal is the record of it.
        return _add_to_profile(scope, id, proposal, by) if proposal.evidence[0].by_owner else None
    people = _settle(scope, proposal.entities, answers)
    scope.store.links.add(scope.space_id, id, people[0].id if people[1:] else None, people[-1].id)
    return " ".join(person.ref for person in people)


def can_be_withdrawn(proposal: Proposal) -> bool:
    """True for a link or a member's preference. Tasks, notes and the profile have their own ways to undo."""
    return bool(proposal.entities) or (proposal.kind == "preference" and proposal.result is None)


def _add_to_profile(scope: SpaceScope, id: int, proposal: Proposal, by: str) -> str:
    details, preferences = proposal.details, scope.store.preferences
    key, numbers = details["key"], count(2)
    # The human approved these words, not the loss of others under the same key.
    while (found := preferences.by_lookup(scope.space_id, validation.lookup(key))) and not validation.says_the_same(
        found[1].value, details["value"]
    ):
        key = f"{details['key'][:_KEY_STEM]}-{next(numbers)}"
    ref = proposal.evidence[0].message_ref
    saved = Profile(scope, by).add(key, details["value"], category=details["category"], evidence=ref)
    found = preferences.by_lookup(scope.space_id, validation.lookup(key))
    assert found
    scope.store.proposals.tie_to_preference(id, found[0])
    return saved.preference.key


def decision_note(scope: SpaceScope, vault: Vault, proposal: Proposal, by: str) -> FileChange:
    """The new note that an accepted decision becomes."""
    said, text, zone = proposal.evidence[0], proposal.details["text"], scope.settings.zone
    place = scope.store.messages.place(scope.space_id, said.message_ref)
    loaded = scope.store.messages.load(scope.space_id, [place.id] if place else [])
    project = next((re.sub(r"\W+", "-", each.project or "").strip("-").lower() for each in loaded.values()), "")
    properties = {
        "summary": text.replace("[[", "").replace("]]", ""),
        "type": contract.type_link("Decision"),
        "tags": ["scope/project", "type/decision", f"project/{project}"]
        if project
        else ["scope/global", "type/decision"],
        "cites": [said.message_ref],
        "ref": new_ref("n"),
    }
    # A fence, since inside one no stored word is a link, a tag or an image.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", said.quote))])
    source = ", ".join(filter(None, [label(said.author or ""), clock(said.time, zone), label(said.title)]))
    paragraphs = [
        _plain(text),
        f"{fence}text\n{printable(said.quote)}\n{fence}",
        _plain(f"Said in {said.message_ref}: {source}. Approved by {label(by)}, {clock(datetime.now(zone), zone)}."),
    ]
    frontmatter = "".join(property_lines(*each) for each in properties.items())
    content = (f"---\n{frontmatter}---\n\n" + "\n\n".join(paragraphs) + "\n").encode()
    path = _unused(vault, proposal.details["title"]) + ".md"
    contract.enforce(None, parse_note(path, content), "")
    return FileChange(path, None, content)


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _unused(vault: Vault, title: str) -> str:
    """A title that no note in any folder has, since the new note would take its links."""
    resolver, name, numbers = Resolver(vault.listing().notes), title, count(2)
    while resolver.resolve(name):
        name = f"{title} {next(numbers)}"
    return name


class Journal:
    """Accepts across database and vault: records the intent, writes the files, then records the acceptance.

    Whoever holds the lock and finds an intent knows that its writer died, and finishes it or takes it back.
    """

    def __init__(self, scope: SpaceScope, vault: Vault) -> None:
        self._scope = scope
        self._store = scope.store
        self._proposals = scope.store.proposals
        self._vault = vault

    def recover(self) -> None:
        """Finish or take back any acceptance that was interrupted."""
        # A worker without the vault leaves this to the machine that has it.
        may_finish = not self._store.is_shared or self._vault.folder.is_dir()
        if may_finish and self._proposals.intents.unfinished(self._scope.space_id):
            with self.deciding():
                pass

    @contextmanager
    def deciding(self) -> Iterator[None]:
        """Hold the space's lock for decisions, after recovering what was left half done."""
        with ExitStack() as held:
            try:
                held.enter_context(self._store.lock(f"review-{self._scope.space_id}", _LOCK_SECONDS))
            except Locked:
                raise Busy("Another review has been applying a proposal for two minutes. Try again.") from None
            for intent in self._proposals.intents.unfinished(self._scope.space_id):
                self._resume(intent)
            yield

    def write(self, proposal_id: int, files: Sequence[FileChange], what: str, why: str, by: str) -> None:
        """Accept a proposal, inside `deciding`. `why` must end with its ref, by which the commit is found."""
        self._vault.check(files)
        earlier = {file.path: current(self._vault.folder, file.path) for file in files}
        intent = Intent(proposal_id, what, why, by, now_micros(), files, earlier)
        with self._store.transaction(self._scope.space):
            self._proposals.intents.open(self._scope.space_id, intent)
        if failure := self._carry_out(intent):
            raise failure

    def _resume(self, intent: Intent) -> None:
        # With the vault out of reach nothing can be told, so the intent stays.
        self._vault.check_folder()
        # Looked for first: the notes may have been edited, or the commit undone, since it was made.
        if commit := self._commit_of(intent):
            self._finish(intent, Applied(commit, None))
        else:
            self._carry_out(intent)

    def _carry_out(self, intent: Intent) -> Exception | None:
        """Write the files. Returns the error, if the change had to be taken back."""
        try:
            applied = self._vault.apply(intent.files, what=intent.what, why=intent.why, author=intent.decided_by)
        except (QuothError, OSError) as error:
            self._take_back(intent)
            with self._store.transaction(self._scope.space):
                self._proposals.intents.close(intent.proposal_id)
                if isinstance(error, Stale):
                    self._proposals.mark_stale(intent.proposal_id, str(error))
            return error
        self._finish(intent, applied)
        return None

    def _finish(self, intent: Intent, applied: Applied) -> None:
        with self._store.transaction(self._scope.space):
            id, is_change = intent.proposal_id, bool(self._proposals.files(intent.proposal_id))
            result = applied.commit if is_change else intent.files[0].path
            self._proposals.accept(id, intent.decided_by, intent.decided_at, result, applied.notice)
            self._proposals.intents.close(id)

    def _take_back(self, intent: Intent) -> None:
        """Restore the files that are as this change left them. One that was edited since is the user's."""
        written = [
            FileChange(file.path, None if file.content is None else version_of(file.content), earlier)
            for file in intent.files
            if (earlier := intent.earlier[file.path]) != file.content
            and current(self._vault.folder, file.path) == file.content
        ]
        if written:
            self._vault.apply(written, what=f"Take back: {intent.what}", why="It could not be finished.")

    def _commit_of(self, intent: Intent) -> str | None:
        mark = intent.why.split()[-1]
        with suppress(QuothError):  # A vault need not be under git.
            changes = self._vault.history(limit=_COMMITS_SEARCHED)
            return next((each.commit for each in changes if each.by_quoth and each.why.endswith(mark)), None)
        return None
