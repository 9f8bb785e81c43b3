"""A sender with a forgotten person's name is neither erased nor passed over in silence."""

import pytest
from support.exports import lines, whatsapp
from support.terminal import on_terminal


@pytest.fixture
def namesake(quoth, memory, tmp_path):
    """Ben is a person in Crew, and an unlinked sender in Work."""
    memory.people.add("Ben Ortiz")
    quoth("import", whatsapp(tmp_path, lines(4)), "--person", "Ben=Ben Ortiz", "--unlinked")
    quoth("import", whatsapp(tmp_path, lines(4, 50, authors=("BEN", "Cy")), "Work"), "--unlinked")
    (handle,) = (each for each in memory.people.handles() if each.name == "BEN")
    return memory.people.unlink(handle.ref)


def authors(quoth):
    return {record["author"] for record in quoth.records()}


def test_the_plan_shows_them_and_the_report_says_that_they_are_left(quoth, namesake):
    assert (
        f"--person {namesake.ref}: BEN in Work (2 messages)"
        in quoth("forget", "--person", "Ben Ortiz", "--dry-run").out
    )
    said = quoth("forget", "--person", "Ben Ortiz", "--yes", status=1).out
    assert "no copy is left" not in said and f"with --person {namesake.ref}" in said
    assert authors(quoth) == {"Ana", "BEN", "Cy"}
    quoth("forget", "--person", namesake.ref, "--yes")
    assert authors(quoth) == {"Ana", "Cy"}


@pytest.mark.parametrize(("answer", "status", "kept"), [("y", 0, {"Ana", "Cy"}), ("", 1, {"Ana", "BEN", "Cy"})])
def test_a_terminal_asks_whether_it_is_the_same_person(quoth, namesake, answer, status, kept):
    done = on_terminal(quoth.command("forget", "--person", "Ben Ortiz"), answer, "y")
    assert "BEN in Work (2 messages) has the same name" in done.err
    assert (done.status, authors(quoth)) == (status, kept)


def test_one_who_is_linked_to_another_person_is_no_namesake(quoth, memory, namesake):
    memory.people.link(namesake.ref, memory.people.add("Ben Adler").ref)
    assert "no copy is left" in quoth("forget", "--person", "Ben Ortiz", "--yes").out
    assert "BEN" in authors(quoth)


@pytest.mark.parametrize(
    ("narrowing", "is_named"),
    [
        ({"conversations": "Crew"}, False),
        ({"conversations": "Work"}, True),
        ({"matching": "number 1 "}, False),
        ({"matching": "number 50"}, True),
    ],
)
def test_a_narrower_forget_names_them_only_if_it_would_take_their_words(memory, namesake, narrowing, is_named):
    forgetting = memory.forgetting()
    plan = forgetting.plan(people="Ben Ortiz", **narrowing)
    assert plan.namesakes == (namesake,) * is_named
    assert len(forgetting.carry_out(plan).left) == is_named
