"""Fills a home with every kind of data, through the doors that users have."""

from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from shutil import copytree

import pytest
from support import model_server
from support.curator_notes import BACKUPS, REBASE, new_note, plan
from support.hosts import Live
from support.summaries import in_pairs

from quoth import Attachment, Claim, Entity, Memory, NoteEdit, Quoted
from quoth.notes.vault import Vault
from quoth.store import migrations

SAMPLE = Path(__file__).parents[2] / "examples" / "sample"
ANA = {"author_id": "wa:1", "author_name": "Ana"}
BEN = {"author_id": "wa:2", "author_name": "Ben"}
# Words that were erased, and that the sample still holds.
FORGOTTEN = "walnuts"


class Killed(BaseException):
    pass


def fill(home, scratch):
    """Returns what no reading shows. Paths under `scratch` are stored, so it should name no machine or user."""
    home.mkdir(parents=True)
    (home / "config.toml").write_text('timezone = "Europe/Berlin"\n')
    with Memory(home) as memory:
        memory.imports.run(copytree(SAMPLE, scratch / "sample"), unlinked=True, timezone="Europe/Berlin")
        merged = _people(memory)
        _group(memory.agent("family", name="bot"))
        _profile(memory)
        _captures(memory, scratch)
        _notes(memory)
        _review(memory)
        memory.agent().record("old", "This one is in the trash.")
        memory.conversations.trash("old")
        forgetting = memory.forgetting()
        forgetting.carry_out(forgetting.plan(matching=FORGOTTEN))
        mistake = memory.agent().record("slips", "Sent by mistake.", id="e9")
        forgetting.carry_out(forgetting.plan(messages=[mistake.ref]))
        _, secret = memory.tokens.create("bot", space="family")
        memory.user("ana@example.com").record_messages("monday", [{"role": "user", "content": "I am vegetarian."}])
        memory.tokens.create("app", users=True, read_only=True, expires=datetime(2999, 1, 1, tzinfo=UTC))
    with pytest.MonkeyPatch.context() as patch, model_server.serving(patch) as server, Memory(home) as memory:
        server.answer = in_pairs
        memory.summaries().run()
        server.answer = plan(
            new_note("Hotel", text="It is to be booked by Friday.", summary="To book.", cites=["turn"])
        )
        memory.curator().curate("errands")
        memory.indexes.update()
        _unfinished_accept(memory, patch)
    return {"token": secret, "merged_person": merged}


def _people(memory):
    people = memory.people
    ana, other = people.add("Ana Ruiz"), people.add("A. Ruiz")
    people.link(next(each.ref for each in people.handles() if each.name == "Ana Ruiz"), ana.ref)
    people.merge("A. Ruiz", ana.ref)
    people.set_owner(ana.ref)
    return other.ref


def _group(bot):
    bot.record("group", "I booked the boat for eight.", id=1, time="2024-03-05T14:02:00+01:00", title="Family", **ANA)
    bot.record("group", "I booked the boat for nine.", id=1, edited=True, **ANA)
    bot.record("group", "NUL \0, half a pair \ud83d, 船は九時 🛳", id=2, reply_to=1, meta={"mood": "glad"}, **BEN)
    bot.record("group", "Is that so?", id=3, quoted=Quoted(text="It will rain.", author_name="Cho"), **BEN)
    bot.record("group", "The tickets", id=4, attachments=[Attachment("tickets.pdf", "application/pdf", 900)], **ANA)
    bot.record("group", "Never mind.", id=5, **BEN)
    bot.retract("group", 5)
    bot.members.join("group", "wa:3", role="admin")
    bot.members.leave("group", "wa:2")
    bot.members.alias("7@lid", "wa:1")
    bot.members.write_note("wa:1", "Gets seasick.")


def _profile(memory):
    agent = memory.agent()
    said = agent.record("errands", "I prefer short answers. I will book the hotel by Friday.", id="e1")
    other = agent.record("errands", "Always use tabs.", id="e2")
    agent.profile.add("length", "Short answers", category="communication", evidence=[said.ref])
    agent.profile.add("indent", "Tabs", category="communication", evidence=[other.ref])
    agent.profile.forget("indent")
    agent.profile.set_field("given-name", "Ana")
    agent.handoffs.write(settled=["We take the ferry."], unfinished=["The hotel."], conversation="errands")


def _captures(memory, scratch):
    capture, live = memory.capture(), Live("codex", scratch)
    live.say("Why is the tide table late?", "The job runs in UTC.")
    capture.take(live.state())
    capture.exclusions.exclude(live.session)
    live.say("This is off the record.", "Understood.")
    capture.take(live.state())
    capture.exclusions.include(live.session)


def _notes(memory):
    vault, cited = memory.vault(), memory.search("ferry leaves")[0].ref
    described = {"type": "Playbook", "tags": ["domain/ops"], "summary": "How it is done."}
    vault.create("Ferry", "It leaves at nine. See [[Rebasing]].", cites=[cited], **described)
    vault.create("Rebasing", REBASE, **described)
    for title in ("Backups", "Postgres backups"):
        vault.create(title, BACKUPS, **described)
    vault.create("Outdated", "The boat left at ten.", **described)


def _review(memory):
    agent, queue = memory.agent(), memory.review()
    text = "We decided to stay in Visby. Ben works at Acme. I will call the harbour. I will pack the tent."
    ref = agent.record("errands", text, id="e3").ref
    decision, link, done, rejected, archive = agent.propose(
        Claim(kind="decision", ref=ref, quote="We decided to stay in Visby.", text="Stay in Visby"),
        Claim(kind="relationship", ref=ref, quote="Ben works at Acme.", text="works at", subject="Ben", object="Acme"),
        Claim(kind="task", ref=ref, quote="I will call the harbour.", text="Call the harbour"),
        Claim(kind="task", ref=ref, quote="I will pack the tent.", text="Pack the tent"),
        NoteEdit(operation="archive", notes=["Outdated"], why="It is wrong."),
    )
    queue.accept(decision.ref)
    queue.accept(archive.ref)
    queue.accept(link.ref, entities={"Ben": Entity("Ben Okafor", "person"), "Acme": Entity("Acme", "organisation")})
    memory.tasks().close(queue.accept(done.ref).result)
    queue.reject(rejected.ref)
    agent.record("errands", "The build is broken, and the deploy failed with an error.", id="e4")
    memory.insights().run("errands")
    memory.curator().curate()


def _unfinished_accept(memory, patch):
    [edit] = memory.agent().propose(NoteEdit(operation="append", notes=["Ferry"], text="From pier 4.", why="New."))

    def killed(*args, **kwargs):
        raise Killed

    patch.setattr(Vault, "apply", killed)
    with suppress(Killed):
        memory.review().accept(edit.ref)


def migration_digests():
    return [sha256(repr(statements).encode()).hexdigest()[:16] for statements in migrations.MIGRATIONS]
