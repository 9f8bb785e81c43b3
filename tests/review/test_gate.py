"""What gets into the queue."""

import json
from dataclasses import replace

import pytest

from quoth.core.errors import NotFound
from quoth.core.notes import FileChange, Stale
from quoth.core.review import Entity, ProposedPreference, ProposedTask, Quote


def reasons(submission):
    return [each.reason for each in submission.dropped]


def test_only_words_of_a_message_of_this_space_are_evidence(desk):
    task, foreign = desk.task(), desk.say("I will book the hotel", space="other")
    ref = task.quote.message_ref
    wrong = [Quote(ref, "I will book a ferry"), Quote(ref, "i will book"), Quote(ref, " "), foreign, Quote("m1", "I")]
    done = desk.submit(*(replace(task, quote=quote) for quote in wrong), task)
    assert done.dropped_by_reason == {"not_verbatim": 3, "unknown_message": 2}
    assert [each.index for each in done.dropped] == [0, 1, 2, 3, 4]
    assert desk.queue.list() == [*done.queued] and len(done.queued) == 1
    assert desk.memory.review("other").list() == []
    with pytest.raises(NotFound):
        desk.memory.review("other").accept(done.queued[0].ref)


def test_the_stored_quote_is_the_messages_own_text(desk):
    said = desk.say("Todo:\nfix <b> &\0 more")
    ref = desk.queued(ProposedTask(quote=Quote(said.message_ref, "Todo: fix &lt;b&gt; &amp;\0"), text="Fix it"))
    assert desk.queue.get(ref).evidence[0].quote == "Todo:\nfix <b> &\0"


@pytest.mark.parametrize("decision", ["get", "accept", "reject"])
def test_nothing_comes_twice(desk, decision):
    task = desk.task()
    ref = desk.queued(task)
    getattr(desk.queue, decision)(ref)
    again = desk.submit(task, replace(task, text="book the  ferry.", quote=Quote(task.quote.message_ref, "book")))
    assert not again.queued and [each.ref for each in again.known] == [ref, ref]
    assert len(desk.submit(replace(task, text="Pay for it"), desk.task("Again: book the ferry")).queued) == 2


def test_secrets_are_refused_wherever_they_stand(desk):
    said = desk.say("Rotate it soon. The db password: Xk9!mQ2vLp8z")
    ref = said.message_ref
    done = desk.submit(
        ProposedTask(quote=said, text="Rotate"),
        ProposedTask(quote=Quote(ref, "mQ2vLp8z"), text="Rotate"),
        ProposedTask(quote=Quote(ref, "password: [masked password]"), text="Rotate"),
        ProposedTask(quote=Quote(ref, "Rotate it"), text="Rotate Xk9!mQ2vLp8z"),
        desk.change(FileChange("A.md", None, b"password: Zr7!bN4wTq1y\n")),
        ProposedTask(quote=Quote(ref, "Rotate it"), text="Rotate"),
    )
    assert reasons(done) == ["secret"] * 5 and len(done.queued) == 1
    assert "Xk9" not in repr(done)


def test_malformed_proposals_are_dropped_one_by_one(desk):
    task, link, file = desk.task(), desk.relationship(), FileChange("A.md", None, b"a")
    bad = [
        replace(task, text=" "),
        replace(task, text="x" * 501),
        replace(desk.preference(), category="mood"),
        replace(desk.mention(), entity=Entity("Zed")),
        replace(link, object=Entity("ana")),
        replace(link, object=Entity("Rex", "dog")),
        desk.change(),
        desk.change(file, confidence=float("nan")),
        desk.change(file, rationale=""),
        desk.change(replace(file, path="../A.md")),
    ]
    assert reasons(desk.submit(*bad)) == ["invalid"] * len(bad)


def test_only_a_persons_own_words_are_a_preference(desk):
    done = desk.submit(
        desk.preference("I prefer tabs", role="assistant"),
        desk.preference("I prefer spaces", kind="tool"),
        desk.preference("I prefer tea", author="Ana", meta={"forwarded_from": "Bo"}),
    )
    assert reasons(done) == ["nobodys_preference"] * 3


@pytest.mark.parametrize("merged", [False, True])
def test_a_deleted_preference_stays_away_and_leaves_no_words(desk, merged):
    profile, proposed = desk.memory.agent().profile, replace(desk.preference(), value="Be laconic")
    desk.queue.accept(desk.queued(proposed))
    if merged:
        profile.add("style", "Be brief", category="communication")
        profile.merge("style", "length")
    profile.forget("style" if merged else "length")
    assert not desk.holds("laconic")
    assert reasons(desk.submit(proposed, replace(proposed, key="k", value="Terse"))) == ["deleted_preference"] * 2
    assert desk.submit(desk.preference("Short answers, I said")).queued


def test_a_deleted_preference_that_an_agent_saved_stays_away_too(desk):
    profile, proposed = desk.memory.agent().profile, desk.preference()
    profile.add("brevity", "Be brief", category="communication", evidence=proposed.quote.message_ref)
    profile.forget("brevity")
    assert reasons(desk.submit(proposed)) == ["deleted_preference"]


def test_a_planned_note_is_the_same_whatever_ref_it_drew(desk):
    first, second = (desk.change(FileChange("A.md", None, b"---\nref: %b\n---\nA" % ref)) for ref in (b"n1", b"n2"))
    desk.queue.reject(desk.queued(first))
    assert [each.status for each in desk.submit(second).known] == ["rejected"]
    assert not desk.queue.apply(second).applied and desk.files() == {}


@pytest.mark.parametrize("noticed", [False, True])
def test_an_edited_message_makes_it_stale_and_it_can_be_proposed_afresh(desk, noticed):
    task = desk.task(id="1")
    ref = desk.queued(task)
    desk.say(task.quote.text + ", or not", id="1")
    if noticed:
        with pytest.raises(Stale, match="edited"):
            desk.queue.accept(ref)
        assert desk.queue.list() == [] and [each.ref for each in desk.queue.list("stale")] == [ref]
    assert desk.queue.accept(desk.queued(task)).status == "accepted"


@pytest.mark.parametrize("gone", range(3))
def test_a_proposal_goes_with_any_of_its_messages(desk, gone):
    quotes = [desk.say(f"Fact {number}", id=str(number)) for number in range(3)]
    desk.queued(desk.change(FileChange("A.md", None, b"zanzibar"), evidence=quotes))
    assert desk.holds("zanzibar")
    desk.memory.agent().retract("chat", str(gone))
    assert desk.queue.list() == [] and not desk.holds("zanzibar") and not desk.holds(f"Fact {gone}")


def test_an_applied_change_is_known(desk):
    change = desk.merge()
    assert desk.queue.apply(change).applied == desk.queue.apply(change).known != ()


def test_proposals_last_through_a_rebuild_and_named_users_are_not_the_owner(desk, quoth, tmp_path):
    def load(authors, *flags):
        lines = (
            {"conversation": chat, "id": str(id), "author": author, "role": "user", "text": f"I like {id}"}
            for id, (chat, author) in enumerate(authors)
        )
        (tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, lines)))
        quoth("import", tmp_path / "chats.jsonl", "--unlinked", *flags)

    authors = [("own", None), ("alone", "Ana"), ("shared", "Bo"), ("shared", "Cy")]
    load(authors)
    for each in quoth.records():
        desk.queued(ProposedPreference(quote=Quote(each["ref"], "I like"), key="k", value="v", category="content"))
    before = desk.queue.list()
    assert [each.evidence[0].by_owner for each in before] == [True, False, False, False]
    load(authors, "--rebuild", "--yes")
    assert desk.queue.list() == before


@pytest.mark.parametrize(
    ("text", "quote", "is_found"),
    [
        ("I dislike tabs.", "like tabs", False),
        ("Hello there", "e", False),
        ("I can’t come", "I can", False),
        ("Pay 1500", "Pay 150", False),
        ("I dislike tabs, you like tabs", "like tabs", True),
        ("Ana's turn", "Ana", True),
        ("我们决定用Postgres数据库", "决定用Postgres", True),
    ],
)
def test_a_quote_is_whole_words(desk, text, quote, is_found):
    task = ProposedTask(quote=Quote(desk.say(text).message_ref, quote), text="Do it")
    assert reasons(desk.submit(task)) == ([] if is_found else ["not_verbatim"])


@pytest.mark.parametrize("decision", ["get", "accept", "reject"])
def test_other_words_are_the_same_insight_and_another_task_is_not(desk, decision):
    said = desk.say("I'll send the deck on Monday and send the invoice on Monday.")
    ref = desk.queued(ProposedTask(quote=said, text="Send the deck on Monday"))
    getattr(desk.queue, decision)(ref)
    texts = ["Send out the deck on Monday", "Send deck", "Mail the deck on Monday", "Send the invoice on Monday"]
    done = desk.submit(*(ProposedTask(quote=said, text=text) for text in texts))
    assert ([each.ref for each in done.known], [each.summary for each in done.queued]) == ([ref] * 3, texts[3:])


def test_a_password_from_a_nearby_message_is_refused(desk):
    desk.say("my password is hunter2xyz")
    assert reasons(desk.submit(desk.task("I will book the ferry with hunter2xyz"))) == ["secret"]
