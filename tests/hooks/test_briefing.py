import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from support import assistants as a
from support.coding_session import REFUSAL, SCRIPTS, claude_call
from support.hosts import Live, context_in

from quoth.chats import projects
from quoth.core.profile import SECTIONS
from quoth.render.plain import tokens

DAY = datetime(2026, 3, 2, 9, tzinfo=UTC)


class Script(Live):
    """A Claude Code session on one day and branch."""

    def __init__(self, root, session, day=0, branch="main", project="tides"):
        super().__init__("claude-code", root, session, project)
        self.start, self.branch = DAY + timedelta(days=day), branch

    def record(self, role, text, **more):
        return super().record(role, text, **self._facts(), **more)

    def _facts(self):
        return {"timestamp": (self.start + timedelta(seconds=self.turns)).isoformat(), "gitBranch": self.branch}

    def call(self, tool, output="ok", fails=False, **arguments):
        self.turns += 1
        records = claude_call(f"{self.session}-{self.turns}", tool, output, fails, **arguments)
        self.add([each | self._facts() | {"sessionId": self.session, "cwd": str(self.folder)} for each in records])

    def work(self, prompt, file, report):
        self.say(prompt)
        self.call("Edit", file_path=str(self.folder / file))
        self.say(None, report)

    def list(self, **items):
        self.call(
            "TodoWrite", todos=[{"content": key.replace("_", " "), "status": each} for key, each in items.items()]
        )


@pytest.fixture
def script(tmp_path):
    return lambda *given, **named: Script(tmp_path, *given, **named)


@pytest.fixture
def briefing(fire, quoth, tmp_path, reasons):
    """Imports every transcript, and returns what a new conversation in `tides` is told."""

    def run():
        quoth("import", tmp_path / "claude-code", "--no-embed")
        context = context_in(fire(Live("codex", tmp_path, "new").event("start")))
        assert reasons() == []
        return context

    return run


@pytest.fixture
def handoff(fire, memory):
    def run(session):
        fire(session.event("end"))
        built = memory.agent().handoffs.latest("tides")
        return {name: [each.text for each in getattr(built, name)] for name in SECTIONS if getattr(built, name)}

    return run


def part(context, tag):
    return context.partition(f"<{tag}")[2].partition(f"</{tag}>")[0]


def test_a_handoff_tells_the_work_and_not_the_thanks(script, handoff):
    session = script("a", branch="surge")
    session.work("Add a surge table to the forecast", "surge.py", "Perfect! All tests pass. The surge table is in.")
    session.call("Bash", "[surge 1a2b3c4] Add the surge table", command="git commit -m 'Add the surge table'")
    session.work("Now export the gauges as CSV", "export.py", "Gauges export as CSV.\n\nNext steps:\n- Escape commas")
    session.say("Excellent work, thank you!", "You're welcome!")
    found = handoff(session)
    assert (found["goal"], found["branch"]) == (["Add a surge table to the forecast"], ["surge"])
    assert (found["done"], found["changed"]) == (["Commit 1a2b3c4 Add the surge table"], ["surge.py", "export.py"])
    assert found["unfinished"] == ["Escape commas"]
    assert found["ending"] == ["Now export the gauges as CSV", "Gauges export as CSV."]


def test_work_left_outlasts_a_chore_but_not_more_work(script, handoff):
    session = script("a")
    session.work("Export the gauges as CSV", "export.py", "Gauges export.\n\nNext steps:\n- Escape commas\n- Commit")
    session.say("commit this")
    session.call("Bash", "[main 1a2b3c4] Export gauges", command="git commit -m 'Export gauges'")
    session.say(None, "Committed.")
    assert handoff(session)["unfinished"] == ["Escape commas"]
    session.work("go on", "export.py", "Fields are quoted now.")
    assert "unfinished" not in handoff(session)


def test_a_todo_that_was_done_but_never_ticked_is_not_open(script, handoff):
    session = script("a")
    session.say("Build the tide calendar")
    session.list(Draw_the_grid="completed", Add_moon_phases="pending", Translate_month_names="pending")
    session.work(None, "moon.py", "I added the moon phases. The month names are not translated.")
    assert handoff(session)["unfinished"] == ["Translate month names"]


def test_a_session_that_was_cut_off_says_where(script, handoff):
    session = script("a")
    session.say("Build the tide calendar")
    session.list(Draw_the_grid="in_progress", Add_moon_phases="pending")
    session.call("Bash", "Exit code 1", fails=True, command="make grid")
    assert [each.splitlines()[-1] for each in handoff(session)["unfinished"]] == [
        "Bash: make grid",
        "Draw the grid",
        "Add moon phases",
    ]


def test_an_open_choice_comes_with_its_options(script, handoff):
    session = script("a")
    session.say("Where can the gauges be cached?", "Two ways.\n1. In Redis\n2. In a file\n\nWhich do you prefer?")
    assert handoff(session)["unanswered"] == ["Which do you prefer?\nIn Redis\nIn a file"]


def test_what_was_taken_back_does_not_stand_alone(script, handoff):
    session = script("a")
    session.work("Why is the gauge off?", "cache.py", "The root cause was the stale cache. I removed the cache.")
    session.work("No, revert the removal", "cache.py", "I was wrong. The cache is back.")
    found = handoff(session)
    assert "discovered" not in found and found["done"][-1].endswith("No, revert the removal")


def test_neither_a_plan_nor_a_fix_that_failed_counts_as_done(script, handoff):
    session = script("a")
    session.work("The gauge shows the wrong height", "gauge.py", "Fixed the height.")
    session.say("It still fails. Plan a rewrite.")
    session.call("Write", file_path="/home/ana/.claude/plans/gauge.md")
    session.say(None, [a.tool_use("plan", "ExitPlanMode", plan="# A new gauge\n\n1. Measure")])
    found = handoff(session)
    assert "done" not in found
    assert found["unfinished"] == ["It stops with this plan, before any work on it:\nA new gauge", "It still fails."]


def test_a_commit_or_a_report_of_completion_closes_the_work_at_hand(script, handoff):
    session = script("a")
    session.say("Build the tide calendar")
    session.list(Draw_the_grid="in_progress", Add_moon_phases="pending")
    session.work(None, "grid.py", "The first task is complete.")
    session.say("commit")
    session.call("Bash", "[main 1a2b3c4] Start the calendar", command="git commit -m 'Start the calendar'")
    assert handoff(session)["unfinished"] == ["Add moon phases"]


def test_a_gist_keeps_what_gives_its_sentences_their_sense(script, handoff):
    session = script("a")
    report = "I kept these tests:\n```\ntest_high\n```\n**Removed:**\n- test_low"
    session.work("Trim the tests of the gauge", "test_gauge.py", report)
    assert handoff(session)["done"] == ["I kept these tests:\n[…]\n**Removed:**\ntest_low"]


def test_an_introduction_stays_only_if_it_says_something(script, handoff):
    session = script("a")
    session.work("Trim the gauge module", "gauge.py", "Here's what was removed:\n- `high_water`")
    session.work("Tidy the buoy module", "buoy.py", "Here's what was done:\n- Sorted the imports\n\n## The reason")
    session.say("Is it shorter?", "Yes.")
    assert handoff(session)["done"] == ["Here's what was removed:\n`high_water`", "Sorted the imports"]


def test_a_report_that_the_agent_took_back_is_not_done(script, handoff):
    session = script("a")
    session.work("Round the gauge heights", "gauge.py", "Heights have been rounded since March.")
    session.say("Are you sure?", "I was wrong. That came in April.")
    session.work("Sort the harbours", "harbours.py", "Harbours are sorted.")
    session.say("By name?", "Yes, by name.")
    assert handoff(session)["done"] == ["Harbours are sorted."]


def test_a_fault_that_was_fixed_since_is_not_told_as_present(script, handoff):
    session = script("a")
    session.say("Why is the gauge off?", "The bug is in the rounding of heights.")
    assert handoff(session)["discovered"] == ["The bug is in the rounding of heights."]
    session.work("Mend it", "gauge.py", "Heights keep two places.")
    assert "discovered" not in handoff(session)


def test_an_opening_chore_is_a_goal_and_an_answer_is_no_deed(script, handoff):
    session = script("a")
    session.say("Respond to the review comments")
    session.call("Edit", file_path=str(session.folder / "gauge.py"))
    session.say("Why is the gauge flag ever false?")
    session.call("Read", file_path=str(session.folder / "gauge.py"))
    session.say(None, "It never is.")
    session.say("Is the buoy flag?", "At low tide.")
    found = handoff(session)
    assert found["goal"][0] == "Respond to the review comments" and "done" not in found


def test_only_the_last_list_holds_the_options(script, handoff):
    session = script("a")
    reply = "Today:\n- No cache\n\nWe can:\n1. Use Redis\n   - It is fast\n2. Use a file\n\nWhich do you prefer?"
    session.say("Where can the gauges be cached?", reply)
    assert handoff(session)["unanswered"] == ["Which do you prefer?\nUse Redis\nUse a file"]


def test_a_listed_case_of_the_program_is_no_work_left(script, handoff):
    session = script("a")
    report = "It tells each state:\n- Not yet calibrated: shows a warning\n- TODO: translate the warning"
    session.work("Show the state of the gauge", "gauge.py", report)
    assert handoff(session)["unfinished"] == ["TODO: translate the warning"]


def test_a_report_keeps_that_the_work_is_not_committed(script, handoff):
    session = script("a")
    session.work("Merge the surge branch", "gauge.py", "I kept our side. " * 60 + "It is staged and ready to commit.")
    assert handoff(session)["done"][-1].endswith("It is staged and ready to commit.")


def test_a_commit_with_no_result_is_told_as_that(script, handoff):
    session = script("a")
    session.work("Draw the grid of the calendar", "grid.py", None)
    session.say(None, [a.tool_use("last", "Bash", command="git commit -m 'Draw the grid'")])
    assert handoff(session)["done"] == ["Commit, with no result recorded: Draw the grid"]


def test_what_was_only_offered_is_not_done(script, handoff):
    session = script("a")
    session.work("Draw the grid of the calendar", "grid.py", "The grid is drawn. What now?\n1. Merge\n2. Discard")
    session.say("Is it wide enough?", "Yes, it has seven columns.")
    assert handoff(session)["done"] == ["The grid is drawn."]


def test_a_task_that_was_left_behind_is_not_open(script, handoff):
    session = script("a")
    session.say("Build the tide calendar")
    for number, subject in enumerate(("Draw the grid", "Add moon phases", "Translate month names"), 1):
        session.call("TaskCreate", f"Task #{number} created", subject=subject)
    for prompt in ("go on", "next", "more"):
        session.work(prompt, "calendar.py", "That part works.")
    session.call("TaskUpdate", taskId="2", status="completed")
    assert handoff(session)["unfinished"] == ["Translate month names"]


def test_an_import_is_enough_and_the_branch_comes_first(script, briefing):
    old = script("old", branch="surge")
    old.work("Add a surge table to the forecast", "surge.py", "The table is in. Rounding is still missing.")
    for day in range(1, 7):
        script(f"s{day}", day).work(f"Repaint the buoy number {day}", "buoys.py", f"Buoy {day} is repainted.")
    a.write(old.folder / ".git" / "HEAD", "ref: refs/heads/surge\n")
    sessions = part(context := briefing(), "recent-sessions")
    assert 'branch="surge"' in context and "Buoy 3" not in sessions
    told = ["on surge", "The table is in.", "left open: Rounding is still missing.", "surge.py", "Buoy 6", "Buoy 5"]
    assert sorted(told, key=sessions.index) == told


def test_a_worktree_has_its_own_branch(script, fire, quoth, tmp_path):
    session = script("a", branch="surge")
    session.say("Add a surge table to the forecast", "It is in.")
    quoth("import", session.path, "--no-embed")
    a.write(session.folder / ".git" / "worktrees" / "two" / "HEAD", "ref: refs/heads/moon\n")
    a.write(tmp_path / "two" / ".git", f"gitdir: {session.folder}/.git/worktrees/two\n")
    context = context_in(fire(session.event("start", cwd=str(tmp_path / "two"))))
    assert 'project="tides" branch="moon"' in context and "surge table" in context


def test_what_a_later_session_did_is_no_longer_open(script, briefing):
    report = "The table is in.\n\nTo do:\n- Round the heights\n- Sort by harbour\n\nShall I commit?"
    script("old").work("Add a surge table to the forecast", "surge.py", report)
    script("later", 1).work("Tidy up the numbers in the table", "surge.py", "Heights are rounded.")
    context = briefing()
    assert "left open: Sort by harbour" in context and "Round the heights" not in context and "Shall I" not in context


def test_work_after_a_stored_handoff_counts(script, fire, briefing):
    session = script("a")
    session.work("Add a surge table to the forecast", "surge.py", "The table is in. Rounding is still missing.")
    fire(session.event("compact"))
    session.work("Finish it", "surge.py", "Heights have two places.")
    assert "two places" in (context := briefing()) and "left open" not in context


def test_standing_corrections_are_told_until_they_are_replaced(script, briefing):
    first, second = script("a"), script("b", 1)
    for rule in ("No, never amend commits.", "use npm, not pnpm", "Don't use mocks", "don't commit yet"):
        first.say(rule, "Understood.")
    second.say("From now on use pnpm, not npm.", "Understood.")
    second.say("Mocks are fine again.", "Understood.")
    lines = part(briefing(), "corrections").splitlines()[2:]
    assert [each.split('"')[1] for each in lines] == ["From now on use pnpm, not npm.", "No, never amend commits."]


def test_only_commands_that_work_here_are_told(script, briefing, tmp_path):
    session = script("a")
    session.say("Check the forecast. Never use tox here.")
    for line in (
        "just fmt && just lint 2>&1 | tail -5",
        f"cd {session.folder}/web && CI=1 pnpm test",
        f"cd {tmp_path}/elsewhere && cargo test",
        *("git status", "tox test", "make check", "make deploy-test", f"TOKEN=gh{'p_' + 'Zq9xK2mW7p' * 4} make test"),
    ):
        session.call("Bash", command=line)
    for line in ("npm test", "make check"):
        session.call("Bash", "Exit code 1", fails=True, command=line)
    assert part(briefing(), "commands-that-worked").splitlines()[1:] == ["just fmt", "cd web &amp;&amp; CI=1 pnpm test"]


def test_a_command_is_told_with_the_folder_that_the_session_had_moved_to(script, briefing, tmp_path):
    session = script("a")
    session.say("Check the forecast.")
    root = session.folder
    for session.folder, line in (
        (root / "web", "pnpm test"),
        (root / "web", "cd ../api && go vet"),
        (root / "web", "cd .. && make lint"),
        (tmp_path / "diary", "cargo test"),
    ):
        session.call("Bash", command=line)
    assert part(briefing(), "commands-that-worked").replace("&amp;", "&").splitlines()[1:] == [
        "cd web && pnpm test",
        "cd api && go vet",
        "make lint",
    ]


def test_a_habit_is_suggested_only_if_it_is_known_to_be_harmless(script, briefing):
    drastic = ("docker compose down -v", "make db-wipe", "redis-cli FLUSHALL", "dropdb test", "./obliterate.sh")
    drastic += ("make check-proddb",)
    for session in (script("a"), script("b", 1)):
        session.say("Start afresh.")
        for line in (*drastic, "pnpm install", "make", "uv sync", "cargo run"):
            session.call("Bash", command=line)
    assert part(briefing(), "commands-that-worked").splitlines()[1:] == ["pnpm install", "make", "uv sync", "cargo run"]


@pytest.mark.parametrize(
    ("files", "is_told"),
    [
        ("surge.py moon.py", True),
        ("surge.py payroll.py", False),
        ("surge.py moon.py payroll.py staff.py tax.py", False),
        ("README.md src/index.ts src/App.tsx", False),
    ],
)
def test_the_work_of_a_folder_that_is_gone_counts_if_its_files_are_here(script, briefing, tmp_path, files, is_told):
    here, earlier = script("unused").folder, Script(tmp_path, "earlier", project="old/tides")
    for name in ("surge.py", "moon.py", "README.md", "src/index.ts", "src/App.tsx"):
        a.write(here / name, "")
    for file in files.split():
        earlier.work("Add a surge table to the forecast", file, "The table is in.")
    briefing()
    shutil.rmtree(tmp_path / "code" / "old")
    assert ("surge table" in briefing()) == is_told


def test_an_imported_session_outlasts_its_worktree(script, briefing, tmp_path):
    main, worktree = script("unused").folder, script("side", project="tides-surge")
    (main / ".git/worktrees/surge").mkdir(parents=True)
    a.write(worktree.folder / ".git", f"gitdir: {main}/.git/worktrees/surge")
    worktree.say("Never amend commits.", "Noted.")
    assert "Never amend" in briefing()
    shutil.rmtree(worktree.folder)
    projects._repository.cache_clear()
    assert "Never amend" in briefing()


def test_the_last_handoff_of_a_folder_is_not_its_namesakes(script, handoff, memory, tmp_path):
    own, namesake = script("own"), Script(tmp_path, "namesake", 2, project="other/tides")
    for session, prompt in ((own, "Add a surge table"), (namesake, "Export the payroll")):
        session.work(prompt, "main.py", "It is in.")
        handoff(session)
    latest = memory.agent().handoffs.latest
    assert [latest(each).goal[0].text for each in (own.folder, "tides")] == ["Add a surge table", "Export the payroll"]


def test_a_commit_that_was_reset_is_not_done(script, handoff, memory):
    session = script("a")
    session.say("Add surge tables and moon phases")
    for hash, subject in (("aaa1111", "Add surges"), ("bbb2222", "Add moons")):
        session.call("Bash", f"[main {hash}] {subject}", command=f'git commit -m "{subject}"')
    session.call("Bash", command="git reset HEAD~1 moons.py")
    session.call("Bash", "fatal: no", fails=True, command="git reset --hard HEAD~2")
    session.call("Bash", command="git reset --hard HEAD~1")
    assert handoff(session)["done"] == ["Commit aaa1111 Add surges"]
    assert memory.sessions.list(commit="bbb2222")[0].match.text == "bbb2222 Add moons (undone)"


@pytest.mark.parametrize("lines", [("git merge dev", "git reset --hard HEAD~1"), ("git commit -q && git reset HEAD^",)])
def test_a_reset_of_something_later_leaves_a_commit_done(script, handoff, lines):
    session = script("a")
    session.say("Add surge tables")
    session.call("Bash", "[main aaa1111] Add surges", command='git commit -m "Add surges"')
    for line in lines:
        session.call("Bash", command=line)
    assert handoff(session)["done"][0] == "Commit aaa1111 Add surges"


def test_a_rollback_that_is_to_be_built_undoes_nothing(script, handoff):
    session = script("a")
    session.work("Write the migration for surges", "up.sql", "The migration is in.")
    session.work("Now write the rollback script", "down.sql", "Wrote down.sql, which drops the surge table.")
    assert handoff(session)["done"] == ["The migration is in."]


def test_a_commit_in_another_repository_is_not_this_ones(script, handoff):
    session, diary = script("a"), script("b", project="diary").folder
    session.say("Add surge tables, and note it in my diary")
    session.call("Bash", "[main aaa1111] Add surges", command='git commit -m "Add surges"')
    session.call("Bash", "[main bbb2222] A bad day", command=f'git -C {diary} commit -m "A bad day"')
    assert handoff(session)["done"] == ["Commit aaa1111 Add surges"]


def test_nothing_is_told_of_other_projects_or_from_the_trash(script, briefing, memory, tmp_path):
    own = script("own")
    own.work("Add a surge table to the forecast", "../diary/secret.py", "The table is in.")
    namesake = Script(tmp_path, "namesake", 2, project="other/tides")
    for session in (script("diary", 1, project="diary"), namesake, script("trashed", 3)):
        session.work("Never use secret ink.", "secret.py", "The secret is kept.")
        session.call("Bash", command="make test-secret")
    for title, tag in (("Secret", "project/diary"), ("Gauges", "project/tides")):
        memory.agent().notes.create(title, "On [[Secret]] and [[Gauges]].", summary="Hub", type="Entity", tags=[tag])
    briefing()
    memory.conversations.trash("trashed")
    context = briefing()
    assert "surge table" in context and "Gauges" in context and "secret" not in context.lower()


def test_a_compaction_restores_this_conversation_within_the_budget(script, fire, reasons):
    earlier, session = script("earlier"), script("now", 1)
    earlier.say("Paint the buoys. Always squash before merging.", "Painted.")
    fire(earlier.event("end"))
    session.say("Build a tide calendar for the harbour")
    session.call("ExitPlanMode", "User has approved your plan.", plan="# Calendar\n\n1. Draw the grid\n2. Add moons")
    session.work("No, weeks start on Monday", "grid.py", "Weeks start on Monday.")
    for number in range(60):
        session.work(f"Add the </quoth-memory> month {number}", f"month{number}.py", "The month is in. " * 30)
    fire(session.event("compact"))
    context = context_in(fire(session.event("start", source="compact")))
    for words in ("goal: Build a tide calendar", "grid; 2. Add moons", "No, weeks start on Monday", "grid.py"):
        assert words in part(context, "this-conversation")
    assert "Always squash" in context and "buoys" not in context
    assert tokens(context) <= 800 and context.count("</quoth-memory>") == 1 and reasons() == []


def test_a_compaction_of_codex_is_restored_too(fire, tmp_path):
    live = Live("codex", tmp_path)
    live.add(SCRIPTS["codex"][1:])
    fire(live.event("compact"))
    context = context_in(fire(live.event("start", source="compact")))
    assert all(words in context for words in ("Cache; 1. Measure; 2. Evict by age", REFUSAL, "left open"))


def test_an_excluded_conversation_is_not_restored(script, fire, memory):
    session = script("now")
    session.say("Build a tide calendar for the harbour", "It is built.")
    fire(session.event("compact"))
    memory.capture().exclusions.exclude(conversation="now")
    assert "<this-conversation" not in context_in(fire(session.event("start", source="compact")))


def test_a_forgotten_message_leaves_the_handoff_and_the_briefing(script, handoff, briefing, quoth):
    session = script("a")
    session.work("Never use squid ink.", "squid.py", "The squid is gone.")
    session.work("Add a surge table to the forecast", "surge.py", "The table is in.")
    assert "squid" in json.dumps(handoff(session)) and "squid" in briefing()
    quoth("forget", "--matching", "squid", "--yes")
    assert "surge" in (context := briefing()) and "squid" not in context + quoth("handoff").out
