"""`quoth review` and `quoth tasks`."""

from dataclasses import replace

from support.terminal import needs_terminal, on_terminal


def pending(quoth, *flags):
    return [each["ref"] for each in quoth.json("review", "list", *flags)["proposals"]]


def test_an_empty_memory_stays_uncreated(quoth, home):
    assert quoth.json("review") == {"proposals": []} and quoth.json("tasks") == {"tasks": [], "promises": []}
    for command in (
        ("review", "show"),
        ("review", "accept"),
        ("review", "reject"),
        ("review", "undo"),
        ("tasks", "delete"),
        ("tasks", "close"),
    ):
        assert "r123" in quoth(*command, "r123", status=2).err
    assert not home.exists()


def test_deciding_without_a_terminal(desk, quoth):
    task, change = desk.queued(desk.task()), desk.queued(desk.merge())
    assert pending(quoth) == [task, change]
    quoth("review", "accept", task, change, status=2)
    assert "  -old A\n  +new A" in quoth("review", "show", change).out
    quoth("review", "reject", task)
    assert (pending(quoth), pending(quoth, "--rejected")) == ([change], [task])
    assert f"quoth review undo {change}" in quoth("review", "accept", change).out
    made = quoth.json("review", "accept", task)["result"]
    assert "by Friday" in quoth("tasks").out
    closed = quoth.json("tasks", "close", made)
    assert quoth.json("tasks")["tasks"] == [] and quoth.json("tasks", "--closed")["tasks"] == [closed]
    assert quoth.json("tasks", "reopen", made)["closed_at"] is None


def test_flags_settle_entities_and_people_show_has_the_result(desk, quoth):
    link, liking = desk.queued(desk.relationship()), desk.queued(desk.preference("I like tea", author="Ana"))
    quoth("people", "add", "Ana Ruiz")
    quoth("people", "link", "ana", "Ana Ruiz")
    assert "Candidates for Ana: Ana Ruiz" in quoth("review", "show", link).out
    assert "--create" in quoth("review", "accept", link, status=2).err
    assert "does not name 'Bo'" in quoth("review", "accept", link, "--create", "Bo", status=2).err
    quoth("review", "accept", link, "--person", "Ana=Ana Ruiz", "--create", "acme=Acme Ltd")
    quoth("review", "accept", liking)
    shown = quoth("people", "show", "Ana Ruiz").out
    assert "Ana Ruiz works at Acme Ltd" in shown and "I like tea" in shown
    assert quoth.json("people", "show", "Acme Ltd")["kind"] == "organisation"


def test_stored_text_cannot_steer_the_terminal(desk, quoth):
    ref = desk.queued(replace(desk.task("Book \x1b[2J it\nAccepted by owner"), text="Book \x1b[2J"))
    shown = quoth("review", "show", ref).out + quoth("review", "list").out
    assert "\x1b" not in shown and "\nAccepted" not in shown


@needs_terminal
def test_a_review_on_a_terminal(desk, quoth):
    desk.memory.people.add("Ana Ruiz")
    change = desk.merge()
    rival = desk.change(replace(change.files[1], content=b"other"))
    proposals = [desk.task(), desk.preference(), desk.relationship(), change, rival, desk.mention(), desk.decision()]
    refs = [desk.queued(each) for each in proposals]
    answers = ["all", "s", "r", "a", "1", "o", "", "a", "a", "e", "Nobody", "r"]
    done = on_terminal(quoth.command("review", "--json"), *answers)
    assert (done.status, done.json) == (0, {"accepted": 2, "rejected": 2, "skipped": 1, "stale": 1, "pending": 2})
    assert "I will book the ferry by Friday" in done.err and "+new A" in done.err
    assert pending(quoth) == [refs[0], refs[-1]]
    assert [each.object for each in desk.memory.people.links("Ana Ruiz")] == ["Acme"]


def test_rewording_and_undoing_without_a_terminal(desk, quoth):
    ref = desk.queued(desk.task(author="Ana", role="human"))
    shown = quoth("review", "show", ref).out
    assert "words of: Ana" in shown and "goes to: Ana's promises" in shown
    task = quoth.json("review", "accept", ref)["result"]
    listed = quoth.json("tasks")
    assert (listed["tasks"], [each["who"] for each in listed["promises"]]) == ([], ["Ana"])
    assert "Undo that first" in quoth("review", "reword", ref, "Swim", status=2).err
    assert quoth.json("review", "undo", ref)["status"] == "pending" and task not in quoth("tasks").out
    assert "nothing to undo" in quoth("review", "undo", ref, status=2).err
    quoth("review", "reword", ref, "Book the bus", "--who", "me", "--due", "2031-03-06")
    task = quoth.json("review", "accept", ref)["result"]
    assert [(each["text"], each["due_date"]) for each in quoth.json("tasks")["tasks"]] == [
        ("Book the bus", "2031-03-06")
    ]
    assert quoth.json("tasks", "edit", task, "--due", "")["due_date"] is None
    quoth("tasks", "delete", task)
    assert pending(quoth, "--rejected") == [ref] and quoth.json("tasks")["tasks"] == []


@needs_terminal
def test_editing_and_stepping_back_on_a_terminal(desk, quoth):
    for proposed in (desk.decision(), desk.task()):
        desk.queued(proposed)
    done = on_terminal(quoth.command("review", "--json"), "u", "a", "u", "e", "Fire at cone ten", "Kiln", "a", "q")
    assert (done.json["accepted"], done.json["pending"]) == (1, 1)
    assert [*desk.files()] == ["Kiln"] and "Fire at cone ten" in desk.files()["Kiln"]
