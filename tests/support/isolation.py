"""A home with three spaces, and a model of what each should hold.

Every text carries a mark that names its space, such as `qz1x17`. No answer for one space may hold another's mark or
ref. To look for a text, its key, `key1x17`, is used, so that a door may repeat the question.
"""

import re
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count

from anyio.from_thread import start_blocking_portal

from quoth import Memory
from support.entry_points import DOORS, Agent, Library
from support.web_server import serving

# Two differ only in case, and one is where a forgotten argument leads.
SPACES = ("default", "work", "Work")
MEMBERS = {"wa:1": "Ana", "wa:2": "Ben"}
_MARK = re.compile(r"qz\dx\d+")
_REF = re.compile(r"\b[mscphrkfnt][0-9a-z]{10}\b")
# To these, another space's ref is the id of a chat in which nothing was said yet.
_LENIENT = ("context", "members", "retract")


@dataclass
class Held:
    """What a space should hold, as marks."""

    turns: dict = field(default_factory=dict)
    trashed: set = field(default_factory=set)
    # The ids of turns that were erased, and do not come back.
    barred: set = field(default_factory=set)
    preferences: dict = field(default_factory=dict)
    members: dict = field(default_factory=dict)
    notes: dict = field(default_factory=dict)
    handoff: str | None = None
    # By ref: the turn that it quotes, its mark, and "proposals" or, once accepted, "tasks".
    claims: dict = field(default_factory=dict)

    def shown(self):
        return {turn: mark for turn, mark in self.turns.items() if turn[0] not in self.trashed}

    def erase(self, turns):
        self.barred.update(turns)
        self.turns = {turn: mark for turn, mark in self.turns.items() if turn not in turns}
        self.claims = {ref: claim for ref, claim in self.claims.items() if claim[0] not in turns}
        self.trashed &= {chat for chat, _ in self.turns}

    def questions(self):
        """(operation, values, the marks that its answer must hold)"""
        shown = self.shown()
        yield "search", {"query": "ferry"}, list(shown.values())
        for chat in sorted({chat for chat, _ in shown} - {"coding"}):
            yield "read", {"chat": chat}, [mark for turn, mark in shown.items() if turn[0] == chat]
        yield "profile", {}, list(self.preferences.values())
        yield "handoff", {}, [self.handoff] if self.handoff else []
        yield from (("member", {"member": id}, [self.members[id]] if id in self.members else []) for id in MEMBERS)
        yield from (("note", {"title": title}, [mark]) for title, mark in self.notes.items())
        for listing in ("proposals", "tasks"):
            yield (
                listing,
                {},
                [mark for turn, mark, where in self.claims.values() if where == listing and turn in shown],
            )


class House:
    def __init__(self, folder):
        self.folder = folder
        self.stack = ExitStack()
        self.memory = self.stack.enter_context(Memory(folder / "home"))
        self.served = self.stack.enter_context(serving(self.memory))
        self.portal = self.stack.enter_context(start_blocking_portal())
        self.doors = {kind: kind(self) for kind in DOORS}
        self.held = {space: Held() for space in SPACES}
        self._owners = {}
        self._tokens = {}
        self._numbers = count()

    def token(self, space):
        if not (space in self._tokens and self.memory.tokens.verify(self._tokens[space])):
            self._tokens[space] = self.memory.tokens.create("bot", space=space)[1]
        return self._tokens[space]

    def ask(self, door, space, operation, **values):
        """Whatever the answer is, nothing in it is another space's."""
        answer = self.doors[door](space, operation, **values)
        foreign = [mark for mark in _MARK.findall(answer.text) if SPACES[int(mark[2])] != space]
        refs = set(_REF.findall(answer.text)) - {values.get("ref")}
        foreign += [ref for ref in refs if self._owners.get(ref, space) != space]
        assert not foreign, f"LEAK into {space} through {door.__name__} {operation}: {foreign}"
        assert "unexpectedly" not in answer.text, answer.text
        return answer

    def do(self, door, space, operation, **values):
        answer = self.ask(door, space, operation, **values)
        assert answer.done, f"{door.__name__} refused {operation} in {space}: {answer.text}"
        return answer.text

    def write(self, door, space, operation, words="", **values):
        """Gives the new text's mark, and the answer."""
        mark = f"qz{SPACES.index(space)}x{next(self._numbers)}"
        text = f"{mark} ferry tickets {words} {key_of(mark)}".replace("  ", " ")
        return mark, self.do(door, space, operation, text=text, **values)

    def say(self, door, space, chat, id):
        """A new turn, or an edit, which makes the claims on it stale."""
        held, member = self.held[space], f"wa:{1 + int(id) % 2}"
        operation = {"trip": "import", "coding": "capture"}.get(chat, "record")
        values = {"chat": chat, "id": id, "member": member, "name": MEMBERS[member]}
        held.turns[chat, id], _ = self.write(door, space, operation, word_of((chat, id)), **values)
        held.claims = {ref: each for ref, each in held.claims.items() if each[0] != (chat, id) or each[2] == "tasks"}

    def claim(self, door, space, turn):
        held = self.held[space]
        ref = next(each["ref"] for each in self.memory.export(space=space) if f"{held.turns[turn]} " in each["text"])
        mark, _ = self.write(door, space, "claim", ref=ref)
        (proposal,) = (each.ref for each in self.memory.review(space).list() if f"{mark} " in each.summary)
        held.claims[proposal] = (turn, mark, "proposals")
        return proposal

    def accept(self, door, space, ref):
        self.do(door, space, "accept", ref=ref)
        self.held[space].claims[ref] = (*self.held[space].claims[ref][:2], "tasks")

    def furnish(self):
        """One of everything in each space, under the same names."""
        for space, held in self.held.items():
            for id in "01":
                self.say(Agent, space, "crew", id)
            held.preferences["tabs"], _ = self.write(Agent, space, "prefer", key="tabs")
            held.members["wa:1"], _ = self.write(Agent, space, "describe", member="wa:1")
            held.handoff, _ = self.write(Agent, space, "hand off")
            held.notes["Harbour"], _ = self.write(Agent, space, "write", title="Harbour")
            self.accept(Library, space, self.claim(Agent, space, ("crew", "0")))
            self.claim(Agent, space, ("crew", "1"))
            people = self.memory.people
            people.link("Ana", people.add("Ana", space=space).ref, space=space)
            self.token(space)
            self.refs(space)

    def refs(self, space):
        """A space's refs by kind. From now on no other space may show them."""
        memory, sessions = self.memory, self.memory.sessions.list(space=space)
        things = {
            "session": sessions,
            "conversation": memory.conversations.list(space=space),
            "person": memory.people.list(space=space),
            "handle": memory.people.handles(space=space),
            "proposal": memory.review(space).list(),
            "task": memory.tasks(space).list(),
            "handoff": memory.agent(space).handoffs.list(),
            "note": memory.vault(space).notes(),
            "token": memory.tokens.list(space=space),
        }
        refs = {kind: [each.ref for each in found] for kind, found in things.items()}
        records = sorted(memory.export(space=space), key=lambda record: record["conversation"] != "crew")
        refs["message"] = [record["ref"] for record in records]
        for ref in (ref for found in refs.values() for ref in found):
            assert self._owners.setdefault(ref, space) == space, f"LEAK: {space} lists {ref}"
        return refs

    def look(self, door, space):
        """Through this door the space shows what is its own."""
        for operation, values, marks in self.held[space].questions():
            if operation in door.OPERATIONS:
                shown = _MARK.findall(self.ask(door, space, operation, **values).text)
                assert not (lost := set(marks) - set(shown)), f"LOST in {space} by {door.__name__} {operation}: {lost}"

    def browse(self, door, space):
        return [self.ask(door, space, operation) for operation in door.OPERATIONS if operation.startswith("list:")]

    def trespass(self, door, space, refs):
        """Give another space's refs to every operation that takes one. Gives the answers, without those refs."""
        answers = {}
        for operation, ref in uses(door, refs):
            answer = self.ask(door, space, operation, ref=ref)
            assert not answer.done or operation.endswith(_LENIENT), f"LEAK: {door.__name__} did {operation} in {space}"
            answers[operation] = answer.text.replace(ref, "")
        return answers

    def state(self, space):
        """All that a space shows, but for what changes with the clock."""
        memory, agent = self.memory, self.memory.agent(space)
        return (
            [self.doors[Library](space, each) for each in ("list:export", "list:people", "proposals", "tasks")],
            [(each.value, each.evidence) for each in agent.profile.read().preferences],
            [agent.members.note(id) for id in MEMBERS],
            agent.handoffs.list(),
            memory.vault(space).notes(),
        )


def uses(door, refs):
    """Each operation of the door that takes a ref, with one of each kind that it takes."""
    for operation in door.OPERATIONS:
        if operation.startswith("ref:"):
            kind = operation.removeprefix("ref:").split()[0]
            yield from ((operation, found[0]) for each, found in refs.items() if found and kind in (each, "any"))


def key_of(mark):
    return mark.replace("qz", "key")


def word_of(turn):
    """A word that this turn has in every space."""
    return "only{}{}z".format(*turn)
