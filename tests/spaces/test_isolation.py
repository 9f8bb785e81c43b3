"""Nothing from one space ever shows in another, through any door. `SPACES_RUNS=200` makes a long run."""

import os
from dataclasses import replace

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from support.entry_points import DOORS, Agent, Api, Hooks, Library
from support.isolation import MEMBERS, SPACES, Held, House, key_of, uses, word_of

from quoth import Memory, NotFound
from quoth.admin.tokens import Tokens
from quoth.hooks import launcher, runner
from quoth.store.scope import SpaceScope

RUNS = int(os.environ.get("SPACES_RUNS", "0"))
# Shrinking takes minutes, so it is left to the long run.
QUICK = settings(max_examples=3, stateful_step_count=25, phases=[Phase.generate])
LONG = settings(max_examples=max(RUNS, 1), stateful_step_count=60)

spaces = st.sampled_from(SPACES)
pairs = st.permutations(SPACES).map(lambda order: order[:2])
ids = st.sampled_from("0123")
picks = st.integers(0, 99)


def doors(operation=None):
    return st.sampled_from([door for door in DOORS if operation is None or operation in door.OPERATIONS])


def picked(things, pick):
    """One of them, or none if there is none."""
    return [sorted(things)[pick % len(things)]] if things else []


class Spaces(RuleBasedStateMachine):
    def __init__(self, house):
        super().__init__()
        self.house = house
        self.held = house.held

    def teardown(self):
        self.house.stack.close()

    @invariant()
    def each_space_holds_its_own_and_no_more(self):
        for space in SPACES:
            self.house.look(Library, space)
            self.house.look(Agent, space)

    @rule(door=doors("record"), space=spaces, chat=st.sampled_from(["crew", "team"]), id=ids)
    def record_or_edit(self, door, space, chat, id):
        if chat not in self.held[space].trashed and (chat, id) not in self.held[space].barred:
            self.house.say(door, space, chat, id)

    @rule(door=doors("import"), space=spaces)
    def import_more(self, door, space):
        self._say_next(door, space, "trip")

    @rule(space=spaces)
    def capture(self, space):
        self._say_next(Hooks, space, "coding")

    @rule(space=spaces, pick=picks)
    def retract(self, space, pick):
        for chat, id in picked([turn for turn in self.held[space].shown() if turn[0] in ("crew", "team")], pick):
            self.house.do(Agent, space, "retract", chat=chat, id=id)
            self.held[space].erase({(chat, id)})

    @rule(door=doors("trash"), space=spaces, pick=picks)
    def trash_or_restore(self, door, space, pick):
        for chat in picked(self._chats(space), pick):
            self.house.do(door, space, "restore" if chat in self.held[space].trashed else "trash", chat=chat)
            self.held[space].trashed ^= {chat}

    @rule(door=doors("prefer"), remover=doors("unprefer"), space=spaces, key=st.sampled_from(["tabs", "seats"]))
    def add_or_delete_a_preference(self, door, remover, space, key):
        if self.held[space].preferences.pop(key, None):
            self.house.do(remover, space, "unprefer", key=key)
        else:
            self.held[space].preferences[key], _ = self.house.write(door, space, "prefer", key=key)

    @rule(door=doors("hand off"), space=spaces)
    def hand_off(self, door, space):
        self.held[space].handoff, _ = self.house.write(door, space, "hand off")

    @rule(door=doors("describe"), space=spaces, member=st.sampled_from(list(MEMBERS)), deletes=st.booleans())
    def write_or_delete_a_member_note(self, door, space, member, deletes):
        if deletes and self.held[space].members.pop(member, None):
            self.house.do(door, space, "undescribe", member=member)
        elif any(each.author_id == member for each in self.house.memory.people.handles(space=space)):
            self.held[space].members[member], _ = self.house.write(door, space, "describe", member=member)

    @rule(door=doors("claim"), space=spaces, pick=picks)
    def propose(self, door, space, pick):
        held = self.held[space]
        for turn in picked(held.shown().keys() - {claim[0] for claim in held.claims.values()}, pick):
            self.house.claim(door, space, turn)

    @rule(door=doors("accept"), space=spaces)
    def accept(self, door, space):
        held = self.held[space]
        waiting = [
            ref for ref, (turn, _, where) in held.claims.items() if where == "proposals" and turn in held.shown()
        ]
        for ref in waiting[:1]:
            self.house.accept(door, space, ref)

    @rule(door=doors("write"), space=spaces, title=st.sampled_from(["Harbour", "Pier", "Tides"]))
    def write_a_note(self, door, space, title):
        if title not in self.held[space].notes:
            self.held[space].notes[title], _ = self.house.write(door, space, "write", title=title)

    @rule(door=doors("forget"), space=spaces, pick=picks)
    def forget_words_that_others_have_too(self, door, space, pick):
        for turn in picked(self.held[space].turns, pick):
            self.house.do(door, space, "forget", word=word_of(turn))
            self.held[space].erase({turn})

    @rule(door=doors("forget chat"), space=spaces, pick=picks)
    def forget_a_conversation(self, door, space, pick):
        held = self.held[space]
        for chat in picked(self._chats(space), pick):
            self.house.do(door, space, "forget chat", chat=chat)
            held.erase({turn for turn in held.turns if turn[0] == chat})
            # A member note goes with the last that was known of its member.
            held.members.clear()

    @rule(door=doors("forget all"), space=spaces)
    def forget_a_space(self, door, space):
        held = self.held[space]
        self.house.do(door, space, "forget all")
        self.held[space] = Held(barred=held.barred | held.turns.keys())

    @rule(space=spaces)
    def index(self, space):
        self.house.memory.indexes.update(space=space)
        assert self.house.memory.check().differences == ()

    @rule(door=doors(), space=spaces)
    def look(self, door, space):
        self.house.look(door, space)
        self.house.browse(door, space)

    @rule(door=doors("search"), pair=pairs, pick=picks)
    def search_for_anothers_words(self, door, pair, pick):
        for mark in picked(self.held[pair[1]].turns.values(), pick):
            self.house.do(door, pair[0], "search", query=key_of(mark))

    @rule(door=doors(), pair=pairs)
    def use_anothers_refs(self, door, pair):
        space, other = pair
        before = self.house.state(other)
        self.house.trespass(door, space, self.house.refs(other))
        assert self.house.state(other) == before, f"LEAK: {space} changed {other}"

    def _chats(self, space):
        return {chat for chat, _ in self.held[space].turns} - {"coding"}

    def _say_next(self, door, space, chat):
        held = self.held[space]
        if chat not in held.trashed:
            self.house.say(door, space, chat, str(sum(turn[0] == chat for turn in {*held.turns, *held.barred})))


@pytest.fixture
def new_house(store_kind, tmp_path_factory, monkeypatch, request):
    monkeypatch.setattr(launcher, "start_job", lambda home, space: None)
    monkeypatch.setattr(runner, "LIMIT_SECONDS", 60)

    def build():
        if store_kind == "postgres":
            monkeypatch.setenv("QUOTH_DATABASE_URL", request.getfixturevalue("new_database")())
        house = House(tmp_path_factory.mktemp("house"))
        request.addfinalizer(house.stack.close)
        house.furnish()
        return house

    return build


@pytest.mark.slow
def test_nothing_crosses_between_spaces(new_house):
    run_state_machine_as_test(lambda: Spaces(new_house()), settings=LONG if RUNS else QUICK)


def test_every_door_shows_a_space_its_own_and_refuses_every_foreign_ref(new_house):
    """The short run may miss a door, so each is also tried once in full."""
    house, others = new_house(), SPACES[:2]
    for space in SPACES:
        house.say(Agent, space, "team", "0")
        house.say(Hooks, space, "coding", "0")
        house.say(Library, space, "trip", "0")
    before, refusals = list(map(house.state, others)), {}
    for door in DOORS:
        house.look(door, "Work")
        assert [answer.text for answer in house.browse(door, "Work") if not answer.done] == []
        for other in others:
            refusals[door] = house.trespass(door, "Work", house.refs(other))
    # With the space's own refs the answers differ, so the refusals were about the refs.
    for number, door in enumerate(DOORS):
        for id in (f"1{number}", f"2{number}"):
            house.say(Agent, "Work", "team", id)
            proposal = house.claim(Agent, "Work", ("team", id))
        house.accept(Library, "Work", proposal)
        house.token("Work")
        answers = {}
        for operation, ref in uses(door, house.refs("Work")):
            answers[operation] = house.ask(door, "Work", operation, ref=ref).text.replace(ref, "")
        assert [operation for operation, refusal in refusals[door].items() if answers[operation] == refusal] == []
    assert list(map(house.state, others)) == before


def in_any_space(read):
    def leaky(self, ref, *, space, **options):
        try:
            return read(self, ref, space=space, **options)
        except NotFound:
            return read(self, ref, space="default", **options)

    return leaky


def for_the_default_space(verify):
    return lambda self, secret: (token := verify(self, secret)) and replace(token, space="default")


LEAKS = {
    "one folder for two spaces": (
        SpaceScope,
        "folder",
        lambda own: property(lambda at: own.fget(at._replace(space="Work"))),
    ),
    "a ref that opens anywhere": (Memory, "read", in_any_space),
    "a token that is not bound": (Tokens, "verify", for_the_default_space),
}


@pytest.mark.sqlite_only
@pytest.mark.parametrize("leak", LEAKS)
def test_a_planted_leak_is_found(new_house, monkeypatch, leak):
    house, (owner, name, spoilt) = new_house(), LEAKS[leak]
    monkeypatch.setattr(owner, name, spoilt(getattr(owner, name)))
    machine = Spaces(house)
    with pytest.raises(AssertionError, match="LEAK"):
        machine.look(Api, "work")
        machine.use_anothers_refs(Library, ("work", "default"))
