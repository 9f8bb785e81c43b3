"""From a correction to a preference: proposing it, its project, its date, its conflicts and its evidence."""

from datetime import UTC, datetime, timedelta

import pytest
from support.erasure import copies, forget
from support.exports import native
from support.hosts import Live

from quoth import Memory
from quoth.core.errors import InvalidInput
from quoth.core.insights import Claim
from quoth.derived.kinds import KINDS
from quoth.render.profile import portrait_text, preferences_text


@pytest.fixture
def said(memory, tmp_path):
    """Imports a coding session of these prompts."""

    def session(name, *prompts, project="ferry", day="2026-03-02"):
        live = Live("claude-code", tmp_path, name, project)
        for number, prompt in enumerate(prompts):
            live.add([live.record("user", prompt, timestamp=f"{day}T09:{number:02}:00Z")])
        memory.imports.run(live.path)

    return session


def told(memory, project):
    return preferences_text(memory.capture().portrait(project), 500)


def test_orders_are_proposed_by_how_often_they_were_given_and_one_off_orders_are_not(memory, said, quoth):
    said("a", "Never amend commits.", "don't commit yet", "no, use pnpm, not npm", "rename the helper")
    said("b", "Fix the build. don't use npm", "use a map instead of a list", day="2026-03-03")
    found = quoth.json("profile", "suggest")["proposals"]

    assert [(len(each["evidence"]), each["details"]["project"]) for each in found] == [(2, "ferry"), (1, "ferry")]
    assert [each["summary"] for each in found] == ["Use pnpm, not npm", "Never amend commits"]
    assert [each.ref for each in memory.review().list()] == [each["ref"] for each in found]


def test_insights_propose_no_order_that_was_reversed_and_none_for_every_project(memory, said):
    said("a", "Always use npm.")
    said("b", "Never use npm.", day="2026-03-03")
    queued = memory.insights().run(all=True).queued
    assert [(each.summary, each.details.get("project")) for each in queued] == [("Never use npm", "ferry")]


def test_a_later_repeat_joins_the_waiting_proposal_and_a_decided_order_is_not_proposed_again(memory, said):
    said("a", "Never amend commits.", "Always sign your tags")
    signing, amending = memory.insights().run(all=True).queued
    memory.review().reject(signing.ref)
    said("b", "never amend commits!", "always sign tags please", day="2026-03-03")

    (waiting,) = memory.insights().standing_orders()
    assert (waiting.ref, len(waiting.evidence)) == (amending.ref, 2)
    assert memory.insights().standing_orders() == [waiting]
    memory.review().accept(waiting.ref)
    assert memory.insights().standing_orders() == []
    assert memory.capture().checkout(memory.conversations.list()[0].folder).rules == []


def test_an_accepted_order_holds_in_its_project_with_the_dates_and_sentences_of_its_messages(memory, said):
    said("a", "Thanks. Use pnpm, not npm. Then go on.", day="2021-03-02")
    said("b", "Never amend commits", project="ferry")
    said("c", "never amend commits", project="tides")
    for each in memory.insights().standing_orders():
        memory.review().accept(each.ref)
    amending, packages = memory.agent().profile.read().preferences

    assert (amending.project, amending.sightings, packages.project) == (None, 2, "ferry")
    assert packages.last_seen.year == 2021 and packages.confidence < amending.confidence
    assert [each.quote for each in packages.evidence] == ["Use pnpm, not npm."]
    portrait = portrait_text(memory.agent().profile.read(), 500, project="ferry")
    assert "confirmed;" in portrait and "weak" not in portrait
    assert "pnpm" in told(memory, "Ferry") and "amend" in told(memory, "tides")
    assert "pnpm" not in told(memory, "tides") + told(memory, None)
    assert "pnpm" not in portrait_text(memory.agent().profile.read(), 500, project="tides")


def test_projects_can_share_a_key_and_cannot_change_each_others(memory):
    profile = memory.agent().profile
    profile.add("packages", "In this repo use pnpm", category="workflow", project="ferry")
    second = profile.add("packages", "Use yarn", category="workflow", project="tides", scope="project").preference
    again = profile.add("packages", "Use yarn", category="workflow", project="tides", scope="project")

    assert (second.key, second.conflicts_with, again.outcome) == ("packages-tides", (), "reinforced")
    with pytest.raises(InvalidInput, match="belongs to the project ferry"):
        profile.update("packages", "Use bun", project="tides")
    with pytest.raises(InvalidInput, match="No project"):
        profile.add("tests", "Use tox", category="workflow", scope="project")
    assert profile.update("packages", "Use pnpm", scope="global").preference.conflicts_with == ("packages-tides",)
    assert "packages (conflicts with packages-tides, which takes precedence)" in told(memory, "tides")
    assert "conflicts" not in told(memory, "ferry")


def test_a_project_preference_is_exported_backed_up_and_forgotten(memory, quoth, tmp_path, monkeypatch):
    quoth("profile", "add", "packages", "Use pnpm", "--category", "workflow", "--project", "zanzibar")
    scope = memory.vault()._scope
    (exported,) = next(kind.export for kind in KINDS if kind.table.name == "preferences").rows(scope)
    assert exported.project == "zanzibar"
    assert quoth.json("profile", "--project", "tides")["preferences"] == []
    memory.copies.backup(tmp_path / "copy.zip")
    with monkeypatch.context() as elsewhere:
        elsewhere.delenv("QUOTH_DATABASE_URL", raising=False)
        with Memory(tmp_path / "restored") as restored:
            restored.copies.restore(tmp_path / "copy.zip")
            assert restored.agent().profile.get("packages").project == "zanzibar"
    quoth("forget", "--matching", "zanzibar", "--yes")
    assert memory.agent().profile.read().preferences == ()


def test_what_an_agent_saves_gets_the_prompt_that_is_captured_later(memory, said):
    profile = memory.agent().profile
    at = datetime(2026, 3, 2, 9, 1, 30, tzinfo=UTC)
    profile.add("brevity", "Keep answers short", category="communication", project="ferry", now=at)
    said("a", "Look at the parser", "Enough essays, really", "Now the lexer")

    assert [each.quote for each in profile.get("brevity").evidence] == ["Enough essays, really"]


def test_a_preference_that_an_agent_saves_goes_with_the_recorded_turn(memory):
    agent = memory.agent()
    agent.record("chat", "Hello. I prefer aisle seats.", id="1", time=datetime.now(UTC) - timedelta(seconds=5))
    saved = agent.profile.add("seats", "Prefers aisle seats", category="content").preference

    assert [each.quote for each in saved.evidence] == ["I prefer aisle seats."]
    agent.retract("chat", "1")
    assert agent.profile.read().preferences == ()


def test_a_preference_reaches_the_profile_when_its_sender_turns_out_to_be_the_owner(memory):
    agent = memory.agent()
    (ref,) = agent.record("group", "I prefer aisle seats", author_id="wa:1", author_name="Ana").refs
    (fate,) = agent.propose(Claim(kind="preference", ref=ref, quote="I prefer aisle seats", text="Aisle seats"))
    memory.review().accept(fate.ref)
    assert agent.profile.read().preferences == ()

    memory.people.add("Ana Ruiz")
    memory.people.link("Ana", "Ana Ruiz")
    memory.people.set_owner("Ana Ruiz")
    (preference,) = agent.profile.read().preferences
    assert memory.review().get(fate.ref).result == preference.key


def test_accepting_names_a_conflict_and_undoing_it_takes_every_repeat_back(memory, said, quoth):
    profile = memory.agent().profile
    profile.add("packages", "Always use npm", category="workflow")
    said("a", "use pnpm, not npm")
    said("b", "don't use npm", day="2026-03-03")
    (order,) = memory.insights().standing_orders()

    assert "conflicts with packages" in quoth("review", "accept", order.ref).out
    memory.review().undo(order.ref)
    assert [each.key for each in profile.read().preferences] == ["packages"]


def test_an_order_that_is_repeated_to_a_coding_agent_is_proposed_without_a_private_chats_words(memory, said, tmp_path):
    order = "From now on always keep answers short and plain"
    memory.imports.run(native(tmp_path / "chat.jsonl", f"{order}, my Glimmerpox tires me."))
    assert len(memory.insights().standing_orders()) == 1
    said("a", f"{order}.")
    memory.insights().standing_orders()
    for proposal in memory.insights().standing_orders():
        memory.review().accept(proposal.ref)
    shown = told(memory.showing(memory.shared_kinds()), "ferry")
    assert "short and plain" in shown and "Glimmerpox" not in shown
    forget(memory, conversations=["chat"])
    assert copies(memory, "Glimmerpox") == []


def test_an_order_for_this_repo_is_proposed_for_each_in_which_it_was_given(memory, said):
    for project in ("shop", "blog"):
        said(project, "In this repo we use black for formatting.", project=project)
    for each in memory.insights().standing_orders():
        memory.review().accept(each.ref)
    assert ["black" in told(memory, project) for project in ("shop", "blog", "tides")] == [True, True, False]
