"""Filing a history. The conversations are invented, and the answers are those of a capable model."""

import json
import re
import subprocess
from functools import partial

import pytest
from support.curator_notes import BACKUPS, operation, plan, write
from support.erasure import copies, forget, ref_of
from support.exports import native
from support.model_server import Act

from quoth import InvalidInput
from quoth.core.insights import NoteEdit
from quoth.core.notes import EDGES
from quoth.core.sharing import STDIO_AGENT
from quoth.notes.vault.citations import without_sources

MEMORY, REDIS = "We keep the billing cache in memory.", "The billing cache moves to Redis, to survive a deploy."


def fact(text, said=None, replaces=""):
    """`said` is a piece of the turn that it cites."""
    return {"text": text, "cites": [said or text], "replaces": replaces}


def create(title, *facts, **fields):
    return operation("create", title=title, summary=f"On {title}.", type="Decision", facts=facts) | fields


def update(title, *facts, **fields):
    return operation("update", title, facts=facts) | fields


def link(field, title):
    return [{"field": field, "target": f"[[{title}]]"}]


def with_refs(operations, turns):
    def refs(pieces):
        return [next((turn.ref for turn in turns if piece in turn.text), "m0000000000") for piece in pieces]

    return [
        each | {"facts": [f | {"cites": refs(f["cites"])} for f in each["facts"]], "cites": refs(each.get("cites", ()))}
        for each in operations
    ]


def answer(*operations):
    return lambda asked: {"operations": with_refs(operations, asked.turns)}


@pytest.fixture
def chat(quoth, tmp_path):
    def imported(title, time, *lines):
        time = time if "T" in time else f"{time}T12:00:00Z"
        records = [
            {"author": author, "text": text, "conversation": title, "title": title, "time": time}
            for author, _, text in (line.partition(": ") for line in lines)
        ]
        quoth("import", native(tmp_path / f"{title}.jsonl", *records))

    return imported


@pytest.fixture
def session(quoth, tmp_path):
    """Import a Claude Code session. A turn is a prompt, a reply in a list, or a shell command in a tuple.

    Each comes a minute after the last, or after `gap` minutes.
    """

    def imported(name, project, day, *turns, gap=1):
        lines = []
        for n, turn in enumerate(turns):
            role, content = (
                ("user", turn) if isinstance(turn, str) else ("assistant", [{"type": "text", "text": turn[0]}])
            )
            if isinstance(turn, tuple):
                content = [{"type": "tool_use", "id": f"t{n}", "name": "Bash", "input": {"command": turn[0]}}]
            about = {"sessionId": name, "cwd": f"/srv/{project}", "timestamp": f"{day}T12:{n * gap:02}:00Z"}
            ids = {"uuid": f"{name}-{n}", "parentUuid": f"{name}-{n - 1}" if n else None}
            lines.append(json.dumps({"type": role, "message": {"role": role, "content": content}} | about | ids))
        (file := tmp_path / f"{name}.jsonl").write_text("\n".join(lines) + "\n", "utf-8")
        quoth("import", file)

    return imported


def source(memory, text):
    """What follows the date of a fact from the message with this text."""
    return f"%%{ref_of(memory, text)}%%"


def accept_all(memory):
    return [memory.review().accept(each.ref) for each in memory.review().list()]


def test_a_history_becomes_one_proposal_for_each_note_with_no_review_in_between(server, quoth, chat, memory):
    chat("March", "2026-03-02", f"Ana: {REDIS}")
    chat("January", "2026-01-12", "Ana: Ben runs billing.", f"Ben: {MEMORY}")
    chat("April", "2026-04-01", "Ben: Cache entries expire after an hour.")
    server.script = [
        answer(
            create("Ben", fact("Ben runs billing."), type="Entity", links=link("relatesTo", "Billing cache")),
            create("Billing cache", fact(MEMORY)),
        ),
        answer(update("Billing cache", fact(REDIS, replaces="in memory"), links=link("relatesTo", "Ben"))),
        answer(create("billing cache", fact("Cache entries expire after an hour."))),
    ]
    done = quoth("curate", "--all")
    assert "Filing 3 conversations takes about" in done.err and "2 queued." in done.out
    assert 'pending="yes"' in server.asked[1].data and f"{MEMORY} (Ben, 2026-01-12)" in server.asked[1].data
    assert 'date="2026-03-02"' in server.asked[1].data and all(edge in server.asked[0].instructions for edge in EDGES)
    cache, ben = memory.review().list()
    assert cache.ref in done.out and ben.summary == "Create Ben"
    assert [said.quote for said in cache.evidence] == [MEMORY, REDIS, "Cache entries expire after an hour."]
    accept_all(memory)
    assert memory.vault().read("Billing cache").body == (
        f"\n- {REDIS} (Ana, 2026-03-02) {source(memory, REDIS)}\n"
        f"- Cache entries expire after an hour. (Ben, 2026-04-01) {source(memory, 'expire')}\n\n"
        f"## Superseded\n\n- Until 2026-03-02: {MEMORY} (Ben, 2026-01-12) {source(memory, MEMORY)}\n"
    )
    assert "nothing new to file" in quoth("curate", "--all").err and len(server.asked) == 3
    assert memory.vault().lint().findings == ()
    quoth("check")


@pytest.mark.parametrize("times", [("2026-01-12", "2026-03-02"), ("2026-03-02T11:00:00Z", "2026-03-02T13:00:00Z")])
@pytest.mark.parametrize("is_accepted", [False, True])
def test_the_newer_fact_stands_when_the_older_is_filed_second(server, curate, chat, memory, times, is_accepted):
    chat("Old", times[0], f"Ben: {MEMORY}")
    chat("New", times[1], f"Ana: {REDIS}")
    server.script = [
        answer(create("Billing cache", fact(REDIS))),
        answer(update("Billing cache", fact(MEMORY, replaces="moves to Redis"), summary="It is in memory.")),
    ]
    curate("New")
    if is_accepted:
        accept_all(memory)
    curate("Old")
    assert len(accept_all(memory)) == 1
    note = memory.vault().read("Billing cache")
    current, history = note.body.split("## Superseded")
    assert REDIS in current and MEMORY not in current and f"Until 2026-03-02: {MEMORY}" in history
    assert note.summary == "On Billing cache."


def test_a_superseded_fact_can_become_true_again(server, curate, chat, memory):
    said = {"2026-01-12": (MEMORY, ""), "2026-03-02": (REDIS, "in memory"), "2026-05-01": (MEMORY, "to Redis")}
    for day, (text, replaces) in said.items():
        chat(day, day, f"Ben: {text}")
        server.script.append(answer(create("Billing cache", fact(text, replaces=replaces))))
    curate(all=True)
    accept_all(memory)
    current, history = memory.vault().read("Billing cache").body.split("## Superseded")
    may = next(record["ref"] for record in memory.export() if record["time"].startswith("2026-05"))
    assert (current.strip(), history.count("- Until")) == (f"- {MEMORY} (Ben, 2026-05-01) %%{may}%%", 2)


def test_of_the_owners_prose_only_the_contradicted_sentence_goes(server, curate, chat, folder, memory):
    write(folder, "Backups", f"Ask Ben first. {BACKUPS}\n## Restoring\n\nRun pg_restore.\n")
    chat("Ops", "2026-02-01", "Ana: Backups run every hour now.")
    server.answer = answer(update("Backups", fact("Backups run every hour now.", replaces="every night")))
    assert curate("Ops", threshold=0).steps[0].outcome == "queued"
    accept_all(memory)
    assert memory.vault().read("Backups").body == (
        f"Ask Ben first. Backups run every hour now. (Ana, 2026-02-01) {source(memory, 'every hour')}\n\n"
        "## Restoring\n\nRun pg_restore.\n\n"
        f"## Superseded\n\n- Until 2026-02-01: {BACKUPS}"
    )


def test_superseding_always_waits_and_points_from_the_newer_note(server, curate, chat, memory):
    chat("Old", "2026-01-12", f"Ben: {MEMORY}")
    chat("New", "2026-03-02", f"Ana: {REDIS}")
    server.script = [
        answer(create("Redis cache", fact(REDIS))),
        answer(create("Memory cache", fact(MEMORY), links=link("supersedes", "Redis cache"))),
    ]
    curate("New", threshold=0)
    created, linked = curate("Old", threshold=0).steps
    assert (created.outcome, linked.outcome, linked.notes) == ("applied", "queued", ("Redis cache",))
    accept_all(memory)
    assert memory.vault().read("Redis cache").properties["supersedes"] == ["[[Memory cache]]"]
    assert "supersedes" not in memory.vault().read("Memory cache").properties


def test_a_link_is_removed_and_a_merge_rewritten_only_after_review(server, curate, folder, memory):
    write(folder, "Backups", BACKUPS)
    write(folder, "Postgres backups", f"{BACKUPS}Keep them for a month.\n")
    write(folder, "Rebase", "Rebase first.", relatesTo='["[[Deploys]]", "[[Tags|tagging]]"]')
    text = "Back up Postgres nightly with pg_dump, to cold storage, and keep the dumps for a month."
    merge = operation("merge", "Backups", "Postgres backups", text=text)
    server.answer = plan(merge, operation("update", "Rebase", unlinks=link("relatesTo", "Tags")))
    merged, unlinked = curate(threshold=0).steps
    assert (merged.outcome, unlinked.outcome, f"+{text}" in merged.diff) == ("queued", "queued", True)
    accept_all(memory)
    assert memory.vault().read("Backups").body.strip() == text
    assert memory.vault().read("Rebase").properties["relatesTo"] == ["[[Deploys]]"]


def test_a_dead_link_costs_no_fact_and_a_rejected_one_is_named_on_accepting(server, quoth, chat, memory):
    chat("Team", "2026-01-12", "Ana: Ben runs billing.", f"Ben: {MEMORY}")
    server.answer = answer(
        create("Ben", fact("Ben runs [[Billing]].", "Ben runs")),
        create("Billing cache", fact(MEMORY), links=link("relatesTo", "Ben")),
    )
    assert "Left out the link to [[Billing]]" in quoth("curate", "Team").out
    ben, cache = memory.review().list()
    assert "Ben runs Billing." in ben.diff
    memory.review().reject(ben.ref)
    assert "[[Ben]], which you rejected" in quoth("review", "accept", cache.ref).out


def test_a_faulty_answer_leaves_its_page_unread_and_is_asked_again_last(server, quoth, chat, memory):
    chat("First", "2026-01-12", f"Ben: {MEMORY}")
    server.script = [
        answer(create("Billing cache", fact(MEMORY, "miscopied"))),
        answer(),
        answer(create("Cache", fact(MEMORY))),
    ]
    done = quoth("curate", "--all", status=1)
    assert "Discarded: create Billing cache" in done.out and "outside its evidence" in done.out
    assert "Still unread: 1 page" in done.err
    chat("Second", "2026-02-12", "Ana: Hello.")
    assert "1 queued" in quoth("curate", "--all").out
    assert [asked.turns[0].text for asked in server.asked] == [MEMORY, "Hello.", MEMORY]


def test_the_cap_stops_a_run_and_redo_asks_again_without_doubling(server, curate, chat, memory):
    chat("First", "2026-01-12", f"Ben: {MEMORY}")
    chat("Second", "2026-02-12", "Ana: Hello.")
    server.script = [Act('{"operations": []}', counts=(19_000, 10))]
    server.answer = lambda asked: answer(*[create("Billing cache", fact(MEMORY))] * (asked.turns[0].text == MEMORY))
    seen = []
    first = curate(all=True, max_tokens=20_000, progress=seen.append)
    assert (first.unread, first.estimate.requests, bool(first.usage.stopped)) == (1, 2, True)
    assert [(step.done, step.total) for step in seen if step.unit == "pages"] == [(0, 2), (1, 2)]
    assert (memory.curator().estimate().requests, memory.curator().estimate(redo=True).requests) == (1, 2)
    assert (curate(all=True).unread, len(server.asked)) == (0, 2)
    for outcome in ("queued", "unchanged"):
        assert [step.outcome for step in curate(all=True, redo=True).steps] == [outcome]
    assert (len(server.asked), len(memory.review().list())) == (6, 1)


def test_a_dry_run_shows_the_amended_diff_and_the_real_run_reuses_its_answers(server, curate, chat, memory):
    chat("Old", "2026-01-12", f"Ben: {MEMORY}")
    chat("New", "2026-03-02", f"Ana: {REDIS}")
    server.script = [answer(create("Billing cache", fact(MEMORY))), answer(update("Billing cache", fact(REDIS)))]
    (step,) = curate(all=True, dry_run=True).steps
    assert MEMORY in step.diff and REDIS in step.diff and memory.review().list() == []
    assert (curate(all=True).usage.cached, len(memory.review().list())) == (2, 1)


def test_what_the_owner_accepts_during_a_run_is_built_on(server, curate, chat, memory):
    chat("Old", "2026-01-12", f"Ben: {MEMORY}")
    chat("New", "2026-03-02", f"Ana: {REDIS}")
    second = answer(update("Billing cache", fact(REDIS)))
    server.script = [answer(create("Billing cache", fact(MEMORY))), lambda asked: accept_all(memory) and second]
    assert curate(all=True).unread == 0
    assert [each.summary for each in accept_all(memory)] == ["Update Billing cache"]


def test_a_forget_reopens_only_the_pages_whose_proposal_it_erased(server, quoth, curate, chat, memory):
    chat("Old", "2026-01-12", f"Ben: {MEMORY}")
    chat("New", "2026-03-02", f"Ana: {REDIS}")
    chat("Other", "2026-04-01", "Ana: Ben runs billing.")
    first = answer(create("Billing cache", fact(MEMORY)))
    server.script = [first, answer(update("Billing cache", fact(REDIS))), answer(create("Ben", fact("Ben runs")))]
    curate(all=True)
    quoth("forget", "--matching", "to survive a deploy", "--yes")
    server.answer = first
    curate(all=True)
    assert [asked.turns[0].text for asked in server.asked[3:]] == [MEMORY]
    assert {each.summary for each in memory.review().list()} == {"Create Billing cache", "Create Ben"}


@pytest.mark.parametrize("what", [("--matching", "to survive a deploy"), ("--conversation", "New")])
def test_a_forget_takes_one_messages_fact_from_a_note_and_leaves_the_rest(server, quoth, chat, memory, home, what):
    chat("Old", "2026-01-12", f"Ben: {MEMORY}")
    chat("New", "2026-03-02", f"Ana: {REDIS}")
    reworded = fact("Entries outlive releases.\nValkey holds them.", REDIS)
    server.script = [answer(create("Billing cache", fact(MEMORY))), answer(update("Billing cache", reworded))]
    quoth("curate", "--all")
    accept_all(memory)
    quoth("forget", *what, "--yes")
    kept = f"- {MEMORY} (Ben, 2026-01-12) {source(memory, MEMORY)}"
    assert memory.vault().read("Billing cache").body == f"\n{kept}\n- [forgotten]\n"
    assert not [each for each in home.rglob("*") if each.is_file() and b"Valkey" in each.read_bytes()]
    quoth("check")


@pytest.mark.parametrize("decision", ["accept", "reject", "undo", "get"])
def test_a_forget_reaches_the_diff_of_a_later_change_to_the_note(server, quoth, curate, chat, memory, home, decision):
    chat("Old", "2026-01-12", f"Ben: {MEMORY} Nobody has minded so far.")
    chat("New", "2026-03-02", f"Ana: {REDIS}")
    server.script = [answer(create("Billing cache", fact(MEMORY))), answer(update("Billing cache", fact(REDIS)))]
    curate("Old")
    accept_all(memory)
    later = curate("New").steps[0].proposal
    for step in ["accept", "undo"] if decision == "undo" else [decision]:
        getattr(memory.review(), step)(later)
    quoth("forget", "--conversation", "Old", "--yes")
    assert not [each for each in home.rglob("*") if each.is_file() and b"cache in memory" in each.read_bytes()]
    quoth("check")
    if decision == "accept":
        assert REDIS in quoth("review", "show", later).out
        assert MEMORY not in memory.review().undo(later).diff


def test_a_long_message_of_a_chat_is_sent_whole(server, curate, chat):
    words = [f"word{n}" for n in range(3000)]
    chat("Essay", "2026-01-12", f"Ana: {' '.join(words)}")
    server.answer = answer()
    assert curate("Essay").unread == 0
    sent = " ".join(turn.text for asked in server.asked for turn in asked.turns)
    assert sent.replace("[…]", "").split() == words


def test_coding_sessions_share_pages_without_narration_and_their_notes_are_the_projects(
    server, curate, session, memory
):
    code = "x = 1\n" * 300
    report = f"The cache is in Redis now, so that it survives a deploy.\n```\n{code}```\nIt needs REDIS_URL."
    work = [["Let me look around."], ("ls src",), ('git commit -m "Move the cache to Redis"',), [report]]
    session("a", "shop", "2026-01-12", REDIS, *work)
    session("b", "shop", "2026-01-13", "Use pnpm here.")
    session("c", "blog", "2026-01-14", MEMORY)
    server.script = [answer(create("Cache", fact(REDIS))), answer(create("Cache", fact(MEMORY)))]
    curate(project="shop")
    (asked,) = server.asked
    prompt, commit, conclusion, other = (turn.text for turn in asked.turns)
    assert (prompt, commit, other) == (REDIS, "Move the cache to Redis", "Use pnpm here.")
    assert "REDIS_URL" in conclusion and "x = 1" not in conclusion and 'project="shop"' in asked.data
    curate(all=True)
    accept_all(memory)
    assert {note.title: note.tags for note in memory.vault().notes()} == {
        "Cache": ("scope/project", "project/shop"),
        "Cache (blog)": ("scope/project", "project/blog"),
    }


@pytest.mark.parametrize(("gap", "is_sent"), [(1, False), (5, True)])
def test_a_reply_after_which_the_work_rests_is_a_conclusion_too(server, curate, session, gap, is_sent):
    finding = "The tracker's API cannot attach a document to an issue, so " + "that has to be done by hand. " * 3
    session("a", "shop", "2026-01-12", "Attach the plan.", ("ls",), [finding], ("git diff",), ["Done."], gap=gap)
    server.script = [answer()]
    curate(all=True)
    assert ("cannot attach" in server.asked[0].data) is is_sent


def test_the_report_gives_an_amended_note_the_confidence_that_its_review_shows(server, quoth, chat, memory):
    chat("January", "2026-01-12", f"Ben: {MEMORY}")
    chat("March", "2026-03-02", f"Ana: {REDIS}")
    server.script = [
        answer(create("Cache", fact(MEMORY), confidence=0.6)),
        answer(update("Cache", fact(REDIS), confidence=0.9)),
    ]
    report = quoth("curate", "--all").out
    assert "confidence 0.60" in report and "Why it waits: No curator_threshold" in report
    assert "confidence: 0.60" in quoth("review", "show", memory.review().list()[0].ref).out


def test_the_evidence_of_an_answered_question_has_the_answer(server, curate, session, memory):
    answered = "> The store is shared. Should we add file locking to it?\nInclude it."
    session("a", "shop", "2026-01-12", f"{answered}\n\n> Which colour?\nBlue.")
    server.script = [answer(create("Store", fact("File locking is added.", "file locking")))]
    curate(all=True)
    assert [said.quote for said in memory.review().list()[0].evidence] == [answered]
    accept_all(memory)
    assert "locking to it? Include it." in memory.vault().read("Store").frontmatter


def test_an_agent_files_with_no_model_and_sees_only_what_is_shared(session, chat, memory, folder):
    chat("Family", "2026-01-01", "Ana: The billing cache of the household is in the drawer.")
    write(folder, "Drawer", "The billing cache is in a drawer.", cites=f"[{memory.search('drawer')[0].ref}]")
    session("a", "shop", "2026-01-12", REDIS)
    agent, ref = memory.showing(memory.shared_kinds()).agent(), memory.search("Redis")[0].ref
    first = agent.file()
    assert REDIS in first.text and "rawer" not in first.text
    faulty = agent.file(page=first.page, operations=[update("Drawer", fact(REDIS, ref))])
    assert (faulty.steps[0].outcome, faulty.page) == ("discarded", first.page)
    with pytest.raises(InvalidInput, match="not the next unread page"):
        agent.file(page="other")
    with pytest.raises(InvalidInput, match="facts"):
        agent.file(page=first.page, operations=[{"facts": "none"}])
    done = agent.file(page=first.page, operations=[create("Billing cache", fact(REDIS, ref), confidence=None)])
    assert (done.steps[0].outcome, done.page, agent.file().page) == ("queued", None, None)
    assert f"{REDIS} (user, 2026-01-12)" in memory.review().list()[0].diff


def test_an_agent_amends_a_note_that_is_only_proposed_if_it_may_see_that(server, curate, session, chat, memory):
    chat("Family", "2026-01-01", "Ana: The key is in the drawer.")
    server.answer = answer(create("Key", fact("in the drawer")))
    curate(all=True)
    session("a", "shop", "2026-01-12", REDIS)
    agent = memory.showing(memory.shared_kinds()).agent(name=STDIO_AGENT)
    filed = create("Billing cache", fact(REDIS, memory.search("Redis")[0].ref))
    agent.file(page=agent.file().page, operations=[filed])
    edit = partial(NoteEdit, operation="append", text="It needs REDIS_URL.", why="It failed without.")
    hidden, missing, amended = agent.propose(*(edit(notes=[title]) for title in ("Key", "Lock", "billing cache")))
    assert (hidden.detail, amended.outcome) == (missing.detail.replace("Lock", "Key"), "queued")
    assert len(memory.review().list()) == 2
    memory.review().accept(amended.ref)
    ending = f"(user, 2026-01-12) {source(memory, REDIS)}\n\nIt needs REDIS_URL.\n"
    assert memory.vault().read("Billing cache").body.endswith(ending)


def test_accepting_names_a_link_to_a_note_that_was_retitled_in_review(server, curate, chat, memory):
    chat("Team", "2026-01-12", "Ana: Ben runs billing.", f"Ben: {MEMORY}")
    linked = create("Billing cache", fact(MEMORY), links=link("relatesTo", "Ben"))
    server.answer = answer(create("Ben", fact("Ben runs billing.")), linked)
    curate("Team")
    memory.review().reword(memory.review().list()[0].ref, title="Ben Ito")
    assert [each.notice for each in accept_all(memory)] == [None, "It links to [[Ben]], which is no note's title."]


def test_a_forget_takes_a_filed_fact_and_the_reason_for_it_and_spares_a_like_fact_of_another_day(
    server, curate, chat, memory
):
    chat("January", "2026-01-12", f"Ben: {MEMORY}")
    chat("March", "2026-03-02", "Ben: From today it is Redis.")
    server.script = [
        answer(create("Storage", fact(MEMORY), rationale="Zorblat asked for it. It lasts.")),
        answer(update("Storage", fact("The billing cache is in Redis.", "Redis", "in memory"), rationale="It moved")),
    ]
    for title in ("January", "March"):
        curate(title)
        accept_all(memory)
    forget(memory, conversations=["January"])
    (note,) = memory.vault().notes()
    assert "- The billing cache is in Redis. (Ben, 2026-03-02)" in note.body and "memory" not in note.body
    log = subprocess.run(["git", "-C", memory.vault().folder, "log"], capture_output=True, text=True, check=True).stdout
    assert "Zorblat" not in log and "It moved" in log


PORT, ZEBRA, DEAL = "The port is 5432.", "The zebra contract is worth 9 million.", "The big deal is valued at nine."


@pytest.mark.parametrize("day", ["2026-01-10", "2026-01-11"])
def test_a_forget_takes_a_fact_by_its_message_and_leaves_the_title(server, curate, chat, memory, day):
    chat("Port", "2026-01-10", f"Ana: {PORT} That is for both databases.")
    chat("Deal", f"{day}T13:00:00Z", f"Ana: {ZEBRA}")
    kept = fact("Postgres listens where it always does.", PORT)
    server.script = [answer(create("Database", kept)), answer(update("Database", fact(DEAL, ZEBRA)))]
    curate(all=True)
    accept_all(memory)
    assert forget(memory, matching="zebra").notes == ("Database.md",)
    note, port = memory.vault().read("Database"), ref_of(memory, PORT)
    assert note.body == f"\n- {kept['text']} (Ana, 2026-01-10) %%{port}%%\n- [forgotten]\n"
    assert note.summary == "On Database." and copies(memory, "big deal") == []
    assert memory.vault().history()[0].what == "Create Database"
    server.answer = answer(create("Database", kept))
    assert [step.outcome for step in curate(all=True).steps] == ["unchanged"]


@pytest.mark.parametrize("title", ["Big deals", "Zebra matters"])
def test_a_title_and_a_summary_go_if_only_what_is_forgotten_has_their_words(server, curate, chat, memory, title):
    chat("Team", "2026-01-10", f"Ana: {PORT}", f"Ana: {ZEBRA}")
    server.answer = answer(create(title, fact(PORT), fact(DEAL, ZEBRA), summary="Valued highly."))
    curate(all=True)
    accept_all(memory)
    assert forget(memory, messages=[ref_of(memory, ZEBRA)]).notes == (f"{title}.md (renamed to Forgotten 1.md)",)
    assert copies(memory, title) == copies(memory, "Valued") == []
    assert PORT in memory.vault().read("Forgotten 1").body


def history(memory):
    command = ["git", "-C", memory.vault().folder, "log", "--patch", "--all"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_a_title_and_a_summary_stay_only_if_what_remains_bears_them_out(server, curate, chat, memory):
    chat("Team", "2026-01-10", "Ana: Bob was diagnosed with leukaemia.", "Ben: Carla covers his shifts until March.")
    facts = fact("Bob has leukaemia.", "leukaemia"), fact("Carla covers Bob's shifts.", "Carla")
    server.answer = answer(create("Bob has cancer", *facts, summary="Bob has cancer. Carla covers until March."))
    curate(all=True)
    accept_all(memory)
    assert forget(memory, matching="leukaemia").notes == ("Bob has cancer.md (renamed to Forgotten 1.md)",)
    assert memory.vault().read("Forgotten 1").summary == "[forgotten] Carla covers until March."
    assert copies(memory, "cancer") == [] and "cancer" not in history(memory)
    assert forget(memory, matching="Carla").notes == ("Forgotten 1.md",)


def test_a_title_from_before_the_forgotten_message_stays(server, curate, chat, memory):
    chat("Port", "2026-01-10", f"Ana: {PORT}")
    chat("Deal", "2026-01-11", f"Ana: {ZEBRA}")
    server.script = [answer(create("Database", fact(PORT))), answer(update("Database", fact(DEAL, ZEBRA)))]
    for title in ("Port", "Deal"):
        curate(title)
        accept_all(memory)
    assert forget(memory, matching="zebra").notes == ("Database.md",)
    assert memory.vault().read("Database").summary == "On Database."


def test_the_title_and_summary_of_a_note_that_was_merged_away_go(server, curate, chat, memory):
    chat("Team", "2026-01-10", f"Ana: {PORT}", f"Ana: {ZEBRA}", "Ben: Backups run nightly.")
    okapi = create("Okapi takeover", fact(DEAL, ZEBRA), fact("Backups run nightly."), summary="We buy Okapi.")
    server.answer = answer(create("Database", fact(PORT)), okapi)
    curate(all=True)
    accept_all(memory)
    server.answer = plan(operation("merge", "Database", "Okapi takeover"))
    curate()
    accept_all(memory)
    assert "We buy Okapi." in memory.vault().read("Database").body
    forget(memory, matching="zebra")
    assert copies(memory, "Okapi") == [] and "Okapi" not in history(memory)
    assert "nightly" in memory.vault().read("Database").body


@pytest.mark.parametrize(
    ("edited", "left"),
    [
        ("- {port}\n    - Big deal. {by}\n", "- {port}\n    - [forgotten]\n"),
        ("- {port}\n\t* Big\n\t  deal. {by}\n\t\t- Signed.\n", "- {port}\n\t* [forgotten]\n"),
        ("- Mine\n  1. Big\n     deal. {by}\n  2. {port}\n", "- Mine\n  1. [forgotten]\n  2. {port}\n"),
        ("- Big\ndeal. {by}\nMine.\n- {port}\n", "- [forgotten]\nMine.\n- {port}\n"),
        ("- Big\r\n  deal. {by}\r\n- {port}\r\n", "- [forgotten]\r\n- {port}\r\n"),
        ("- Big deal. {by}\n  - {port}\n    Mine.\n", "- [forgotten]\n  - {port}\n    Mine.\n"),
        ("- Big deal. {by}\n  - {port}\n\n  Signed.\n", "- [forgotten]\n  - {port}\n\n  [forgotten]\n"),
    ],
)
def test_a_fact_is_its_list_item_without_the_facts_under_it(server, curate, chat, memory, edited, left):
    chat("Team", "2026-01-10", f"Ana: {PORT}", f"Ana: {ZEBRA}")
    server.answer = answer(create("Port", fact(PORT), fact(DEAL, ZEBRA)))
    curate(all=True)
    accept_all(memory)
    parts = {
        "port": f"{PORT} (Ana, 2026-01-10) {source(memory, PORT)}",
        "by": f"(Ana, 2026-01-10) {source(memory, ZEBRA)}",
    }
    file = memory.vault().folder / "Port.md"
    file.write_bytes(file.read_bytes().partition(b"\n\n")[0] + f"\n\n{edited.format(**parts)}".encode())
    forget(memory, matching="zebra")
    assert file.read_bytes().decode().endswith(f"\n{left.format(**parts)}")


@pytest.mark.parametrize(
    "said", ["Backups run nightly.", "Backups run nightly from Oslo to the cold storage in Bergen."]
)
@pytest.mark.parametrize(("gone", "stamp"), [("Old", "Ben, 2026-02-10"), ("New", "Ana, 2026-01-10")])
@pytest.mark.parametrize("more", ["", " Zebra is a fool."])
def test_a_fact_that_was_said_twice_stays_with_the_message_that_remains(
    server, curate, chat, memory, said, gone, stamp, more
):
    for title, day, author in (("Old", "2026-01-10", "Ana"), ("New", "2026-02-10", "Ben")):
        chat(title, day, f"{author}: {said}{more * (title == gone)}")
        server.answer = answer(create("Backups", fact(said)))
        curate(title)
        accept_all(memory)
    forget(memory, conversations=[gone])
    assert memory.vault().read("Backups").body.strip() == f"- {said} ({stamp}) {source(memory, said)}"


def test_a_fact_goes_with_any_of_its_messages(server, curate, chat, memory):
    chat("Team", "2026-01-10", f"Ben: {ZEBRA}", "Ana: Agreed.", f"Ana: {PORT}")
    server.answer = answer(create("Port", fact(PORT), fact(DEAL) | {"cites": ["Agreed", ZEBRA]}))
    curate(all=True)
    accept_all(memory)
    forget(memory, matching="zebra")
    assert copies(memory, "big deal") == [] and PORT in memory.vault().read("Port").body


@pytest.mark.parametrize(("author", "text"), [("Ben", DEAL), ("Ana", "The contract is worth millions.")])
def test_a_fact_without_refs_goes_by_a_stamp_that_fits_no_other_message_or_by_its_words(
    server, curate, chat, memory, author, text
):
    chat("Team", "2026-01-10", f"Ana: {PORT}", f"{author}: {ZEBRA}")
    server.answer = answer(create("Port", fact(PORT), fact(DEAL, ZEBRA)))
    (step,) = curate(all=True).steps
    kept = "- Postgres listens on 5432. (Ana, 2026-01-10)\n"
    memory.review().reword(step.proposal, f"{kept}- {text} ({author}, 2026-01-10)")
    accept_all(memory)
    forget(memory, matching="zebra")
    assert memory.vault().read("Port").body.startswith(f"{kept}- [forgotten]")


def test_a_fact_in_the_owners_prose_goes_and_the_prose_stays(server, curate, chat, memory):
    about = {"summary": "Clients.", "type": "Entity", "tags": ["domain/sales"]}
    memory.vault().create("Clients", "Ask Ben first. Nobody pays much. Invoices are monthly.", **about)
    chat("Team", "2026-01-10", f"Ana: {ZEBRA}")
    server.answer = answer(update("Clients", fact(DEAL, ZEBRA, "Nobody pays")))
    curate(all=True)
    accept_all(memory)
    forget(memory, matching="zebra")
    assert memory.vault().read("Clients").body.startswith("\nAsk Ben first. [forgotten] Invoices are monthly.\n")
    assert copies(memory, "big deal") == []


@pytest.mark.parametrize("day", ["2026-01-01", "2026-02-01"])
def test_a_fact_in_prose_is_ordered_by_its_date_and_takes_its_refs_into_history(server, curate, chat, memory, day):
    about = {"summary": "Clients.", "type": "Entity", "tags": ["domain/sales"]}
    memory.vault().create("Clients", "Ask Ben first. Nobody pays much. Invoices are monthly.", **about)
    chat("Team", "2026-01-10", f"Ana: {ZEBRA}")
    chat("Other", day, "Ben: All is free. Tell the clients.")
    server.script = [
        answer(update("Clients", fact(DEAL, ZEBRA, "Nobody pays"))),
        answer(update("Clients", fact("All is free.", replaces="big deal"))),
    ]
    for title in ("Team", "Other"):
        curate(title)
    accept_all(memory)
    assert DEAL in server.asked[1].data
    stands = f"{DEAL} (Ana, 2026-01-10)" if day < "2026-01-10" else f"All is free. (Ben, {day})"
    assert without_sources(memory.vault().read("Clients").body).startswith(f"\nAsk Ben first. {stands} Invoices")
    forget(memory, matching="zebra")
    assert copies(memory, "big deal") == [] and "All is free." in memory.vault().read("Clients").body


def test_a_facts_refs_are_not_shown_to_the_model_or_in_a_search(server, curate, chat, memory):
    chat("Old", "2026-01-12", f"Ben: {MEMORY}")
    chat("New", "2026-03-02", f"Ana: {REDIS}")
    server.script = [answer(create("Billing cache", fact(MEMORY))), answer()]
    curate(all=True)
    accept_all(memory)
    assert f"{MEMORY} (Ben, 2026-01-12)<" in server.asked[1].data
    assert [hit.passage for hit in memory.search("billing cache").notes] == [f"- {MEMORY} (Ben, 2026-01-12)"]


@pytest.mark.parametrize(
    "times",
    [
        ["2026-01-10", "2026-03-10", "2026-05-10"],
        ["2026-05-10T09:00:00Z", "2026-05-10T10:00:00Z", "2026-05-10T11:00:00Z"],
    ],
)
@pytest.mark.parametrize("order", ["ACB", "CAB", "ABC"])
def test_a_fact_that_is_said_again_is_as_new_as_its_last_saying(server, curate, chat, memory, times, order):
    for name, time, text in zip("ABC", times, [MEMORY, REDIS, f"We went back. {MEMORY}"], strict=True):
        chat(name, time, f"Ana: {text}")
    facts = {"A": fact(MEMORY), "B": fact(REDIS, replaces="in memory"), "C": fact(MEMORY, replaces="to Redis")}
    for name in order:
        server.answer = answer(create("Billing cache", facts[name]))
        curate(name)
    accept_all(memory)
    note = memory.vault().read("Billing cache")
    current, history = without_sources(note.body).split("## Superseded")
    assert current.strip() == f"- {MEMORY} (Ana, 2026-05-10)" and f"Until 2026-05-10: {REDIS}" in history
    assert ref_of(memory, "went back") in note.cites
    for name in order:
        server.answer = answer(create("Billing cache", facts[name]))
        assert [step.outcome for step in curate(name, redo=True).steps] == ["unchanged"]


def test_a_known_fact_that_is_said_again_still_replaces_another(server, curate, chat, memory):
    said = {"2026-01-12": (MEMORY, ""), "2026-03-02": (REDIS, ""), "2026-05-01": (MEMORY, "to Redis")}
    for day, (text, replaces) in said.items():
        chat(day, day, f"Ben: {text}")
        server.script.append(answer(create("Billing cache", fact(text, replaces=replaces))))
    curate(all=True)
    accept_all(memory)
    current, _ = without_sources(memory.vault().read("Billing cache").body).split("## Superseded")
    assert current.strip() == f"- {MEMORY} (Ben, 2026-05-01)"


@pytest.mark.parametrize(("hours", "stands"), [(("09", "18"), "1111"), (("18", "09"), "2222")])
def test_facts_of_one_day_are_ordered_by_their_own_messages(server, curate, chat, memory, hours, stands):
    chat("Backups", f"2026-01-10T{hours[0]}:00:00Z", "Ana: Backups run nightly.")
    chat("Port", f"2026-01-10T{hours[1]}:00:00Z", "Ana: The port is 1111.")
    chat("Noon", "2026-01-10T12:00:00Z", "Ana: The port is 2222.")
    server.script = [
        answer(create("Database", fact("Backups run nightly."), summary="It is on 1111.")),
        answer(update("Database", fact("The port is 1111."))),
        answer(update("Database", fact("The port is 2222.", replaces="port is 1111"), summary="It is on 2222.")),
    ]
    for title in ("Backups", "Port", "Noon"):
        curate(title)
    accept_all(memory)
    note = memory.vault().read("Database")
    assert re.findall(r"port is (\d+)", note.body.partition("## Superseded")[0]) == [stands]
    assert note.summary == f"It is on {stands}."


@pytest.mark.parametrize(("replaces", "summary"), [("in memory", REDIS), ("", MEMORY)])
def test_creating_a_known_note_renews_its_summary_only_with_a_replaced_fact(
    server, curate, chat, memory, replaces, summary
):
    chat("Old", "2026-01-12", f"Ben: {MEMORY}")
    chat("New", "2026-03-02", f"Ana: {REDIS}")
    server.script = [
        answer(create("Billing cache", fact(MEMORY), summary=MEMORY)),
        answer(create("Billing cache", fact(REDIS, replaces=replaces), summary=REDIS)),
    ]
    curate(all=True)
    accept_all(memory)
    assert memory.vault().read("Billing cache").summary == summary


def test_rejecting_a_note_rejects_its_facts_and_not_its_title(server, curate, chat, memory):
    chat("Team", "2026-01-10", f"Ana: {PORT} Backups run nightly.", "Ben: The replica is in Oslo.")
    server.answer = answer(create("Database", fact(PORT)))
    memory.review().reject(curate("Team").steps[0].proposal)
    for same in (fact(PORT), fact("Its port: 5432.", PORT)):
        server.answer = answer(create("Database", same))
        assert [step.outcome for step in curate("Team", redo=True).steps] == ["known"]
    server.answer = answer(create("Database", fact("The replica is in Oslo.")))
    assert [step.outcome for step in curate("Team", redo=True, threshold=0).steps] == ["queued"]
    server.answer = answer(create("Database", fact(PORT), fact("Backups run nightly.")))
    (step,) = curate("Team", redo=True).steps
    assert "Oslo" in step.diff and "nightly" in step.diff and "5432" not in step.diff
    assert step.notice == "Left out 1 fact that you rejected before."


@pytest.mark.parametrize("decision", ["accept", "reject", "get"])
def test_an_agents_page_names_no_note_that_is_hidden_from_it(server, curate, session, chat, memory, decision):
    chat("Private", "2026-01-01", "Ana: We are firing Bob.")
    session("a", "shop", "2026-01-12", "The staging port is 5432.")
    staging = create(
        "Staging",
        fact("The staging port is 5432, since [[Firing Bob|we fired him]]. See [[Ports]].", "5432"),
        summary="Staging after [[Firing Bob]].",
        links=link("relatesTo", "Firing Bob") + link("relatesTo", "Ports"),
    )
    server.script = [answer(create("Firing Bob", fact("firing Bob"))), answer(create("Ports", fact("5432")), staging)]
    hidden, *shared = (step.proposal for step in curate(all=True).steps)
    for each in shared:
        memory.review().accept(each)
    getattr(memory.review(), decision)(hidden)
    session("b", "shop", "2026-02-12", "The staging port stays.")
    page = memory.showing(memory.shared_kinds()).agent().file().text
    assert 'links="relatesTo Ports"' in page and "is 5432, since […]. See [[Ports]]." in page
    assert "Bob" not in page and "fired" not in page


def test_an_undone_update_waits_again_once_its_note_is_back(server, curate, chat, memory):
    chat("Old", "2026-01-12", f"Ben: {MEMORY}")
    chat("New", "2026-03-02", f"Ana: {REDIS}")
    server.script = [answer(create("Billing cache", fact(MEMORY))), answer(update("Billing cache", fact(REDIS)))]
    review = memory.review()
    created, updated = (review.accept(curate(title).steps[0].proposal).ref for title in ("Old", "New"))
    review.undo(updated)
    review.undo(created)
    assert [each.ref for each in review.list()] == [created]
    review.accept(created)
    assert [(each.ref, each.notice) for each in review.list()] == [(updated, None)]
    review.accept(updated)
    assert REDIS in memory.vault().read("Billing cache").body and memory.check().differences == ()
