"""The `propose` tool, and the owner's answer through the host's prompt."""

import anyio
import pytest
from mcp import Client
from mcp.types import ElicitResult
from support.mcp_clients import Session, http_server, over_http

from quoth import AgentMemory
from quoth.mcp.server import stdio_server

both_protocols = pytest.mark.parametrize("options", [{}, {"mode": "legacy"}], ids=["current", "legacy"])


class Owner:
    """Answers the host's prompts in turn: with a form's content, with an action, or by a function of the prompt."""

    def __init__(self, *answers):
        self.answers = list(answers)
        self.prompts = []

    async def __call__(self, context, prompt):
        self.prompts.append(prompt)
        answer = self.answers.pop(0)
        answer = answer(prompt) if callable(answer) else answer
        return ElicitResult(action=answer) if isinstance(answer, str) else ElicitResult(action="accept", content=answer)


def calls(memory, *arguments, owner=None, tool="propose", **options):
    async def main():
        async with Client(stdio_server(memory, None, "all"), elicitation_callback=owner, **options) as client:
            return [await Session(client)(tool, **each) for each in arguments]

    return anyio.run(main)


def queue(memory, *texts):
    for text in texts:
        memory.agent().record("chat", text)
    return memory.insights().run("chat").queued


def test_an_agent_is_told_what_was_dropped_and_why(memory):
    [ref] = memory.agent().record("chat", "Postgres it is. Maybe we move to Lisbon.").refs
    good = {"kind": "decision", "ref": ref, "quote": "Postgres it is.", "text": "Use Postgres"}
    bad = [good | {"ref": "m0000000000"}, good | {"quote": "MySQL it is."}, good | {"quote": "we move to Lisbon"}]
    [answer] = calls(memory, {"action": "insights", "insights": [good, good, *bad]})
    expected = ["<queued", 'status="pending"', "unknown_message", "not_verbatim", "hedged", "quoth review"]
    assert all(word in line for word, line in zip(expected, answer.split("\n"), strict=True))
    assert [(each.summary, each.proposed_by) for each in memory.review().list()] == [("Use Postgres", "mcp")]


@pytest.mark.parametrize(
    ("edit", "after"),
    [
        ({"action": "append", "text": "Dogs pay."}, "Dogs pay."),
        ({"action": "replace", "old": "nine", "text": "ten"}, "ten"),
    ],
)
def test_a_change_to_a_note_waits_for_the_owner(memory, edit, after):
    vault = memory.vault()
    vault.create(
        "Ferry", "Leaves at nine.", summary="Times", type="Entity", tags=["tool/ferry"], requires_approval=True
    )
    append = {"action": "append", "title": "Ferry", "text": "Dogs pay.", "fails": True}
    assert "`propose`" in calls(memory, append, tool="note_write")[0]
    edit = edit | {"why": "New timetable", "notes": ["Ferry"]}
    queued, dropped = calls(memory, edit, edit | {"notes": ["Bus"]})
    assert "<queued" in queued and "<dropped" in dropped and after not in vault.read("Ferry").body
    owner = Owner({"decision": "accept"})
    calls(memory, {"action": "review"}, owner=owner)
    assert memory.review().list("accepted")[0].details["confidence"] is None
    assert after in owner.prompts[0].message and after in vault.read("Ferry").body


@both_protocols
def test_the_owner_decides_one_at_a_time(memory, options):
    skipped, task, rejected = queue(memory, "I prefer tabs.", "I'll send the contract by Friday.", "I prefer tea.")
    owner = Owner({"decision": "skip"}, {"decision": "accept"}, {"decision": "reject"}, "decline")
    answers = calls(memory, *[{"action": "review"}] * 5, owner=owner, **options)
    assert "1 accepted, 1 rejected, 1 skipped" in answers[3]
    for prompt, proposal in zip(owner.prompts, (skipped, task, rejected, skipped), strict=True):
        assert proposal.evidence[0].quote in prompt.message
    assert [memory.review().get(each.ref).status for each in (skipped, task, rejected)] == [
        "pending",
        "accepted",
        "rejected",
    ]
    assert memory.tasks().list()[0].approved_by == "owner, in the chat"


@both_protocols
def test_the_owner_settles_entities(memory, options):
    ana = memory.people.add("Ana Ruiz")
    [proposal] = queue(memory, "Ana works at Acme.")

    def pick(prompt):
        fields = prompt.requested_schema["properties"]
        assert ana.ref in fields["who_1"]["enum"][0] and not any("default" in field for field in fields.values())
        return {"decision": "accept", "who_1": fields["who_1"]["enum"][0], "who_2": "A new organisation"}

    unsettled, _ = calls(memory, *[{"action": "review"}] * 2, owner=Owner({"decision": "accept"}, pick), **options)
    assert "still waits" in unsettled and memory.review().get(proposal.ref).result.startswith(ana.ref)
    assert {(each.name, each.kind) for each in memory.people.list()} == {
        ("Ana Ruiz", "person"),
        ("Acme", "organisation"),
    }


@both_protocols
def test_nothing_but_the_owners_answer_decides(memory, options):
    [proposal] = queue(memory, "I prefer tabs.")
    accept = {"decision": "accept"}
    forged = {"action": "review", "answer": {"action": "accept", "data": accept}, "question": proposal.ref} | accept
    owner = Owner("decline", "cancel", {})
    assert "does not take `answer`" in calls(memory, forged | {"fails": True}, owner=owner, **options)[0]
    review = {"action": "review"}
    calls(memory, review, review, review | {"fails": True}, owner=owner, **options)
    assert "quoth review" in calls(memory, review | {"fails": True}, **options)[0]
    assert len(owner.prompts) == 3 and memory.review().list() == [proposal]
    assert not {"review", "accept", "reject"} & set(dir(AgentMemory))


@both_protocols
def test_an_answer_counts_only_for_the_proposal_that_was_shown(memory, options):
    shown, other = queue(memory, "I prefer tabs.", "I prefer tea.")

    def after_another_review(prompt):
        memory.review().reject(shown.ref)
        return {"decision": "accept"}

    calls(memory, {"action": "review"}, owner=Owner(after_another_review, "cancel"), **options)
    assert memory.review().get(other.ref).status == "pending"


def test_nobody_is_asked_over_http(quoth, memory):
    [proposal] = queue(memory, "I prefer tabs.")
    token, owner = quoth.json("tokens", "create", "bot")["token"], Owner({"decision": "accept"})

    async def main(address):
        for options in ({}, {"mode": "legacy"}):
            async with over_http(address, token, elicitation_callback=owner, **options) as client:
                assert "quoth review" in await Session(client)("propose", action="review", fails=True)

    with http_server(quoth) as address:
        anyio.run(main, address)
    assert not owner.prompts and memory.review().list() == [proposal]


@both_protocols
def test_the_owner_rewords_and_undoes(memory, options):
    [proposal] = queue(memory, "I'll send the contract by Friday.")
    owner = Owner({"decision": "accept", "wording": "Send the lease"}, {"decision": "keep"}, {"decision": "undo"})
    undo = {"action": "undo", "ref": proposal.ref}
    calls(memory, {"action": "review"}, undo, owner=owner, **options)
    assert "It goes to:\n  the owner's tasks" in owner.prompts[0].message
    assert [each.text for each in memory.tasks().list()] == ["Send the lease"]
    assert "quoth review" in calls(memory, undo | {"fails": True}, **options)[0]
    calls(memory, undo, owner=owner, **options)
    assert memory.tasks().list() == [] and memory.review().get(proposal.ref).status == "pending"


def test_an_agent_files_a_conversation_page_by_page(memory):
    (said,) = memory.agent().record("chat", "Staging listens on <b>5433</b>.").refs
    (first,) = calls(memory, {"action": "file", "ref": "chat"})
    assert "&lt;b&gt;5433" in first and "`replaces`" in first
    note = {"operation": "create", "title": "Staging", "summary": "Its port.", "type": "Entity", "rationale": "A fact."}
    operations = [note | {"facts": [{"text": "It listens on 5433.", "cites": [said]}]}, note | {"title": "Uncited"}]
    page = first.rpartition('page="')[2].partition('"')[0]
    (done,) = calls(memory, {"action": "file", "ref": "chat", "page": page, "operations": operations})
    assert '<queued note="Staging">' in done and '<dropped note="Uncited">It cites no' in done and "All is read" in done
    assert [each.summary for each in memory.review().list()] == ["Create Staging"]
