import json

import pytest
from support.erasure import copies

from quoth import InvalidInput, Memory, NotFound

SECRET = "the zanzibar marmalade recipe"


def test_threads_are_listed_and_read_by_pages(ana):
    for thread in ("last", 2, "Trip"):
        for number in range(3):
            ana.record(thread, f"{thread} {number}")
    first, rest = ana.threads(limit=2), ana.threads(offset=2)
    assert [(each.id, each.opening, each.messages) for each in first] == [("Trip", "Trip 0", 3), ("2", "2 0", 3)]
    assert (first.has_more, [each.id for each in rest], rest.has_more) == (True, ["last"], False)
    end = ana.history("last", limit=2)
    start = ana.history("last", limit=2, before=end[0].ref)
    assert ([each.text for each in start + end], end.has_more, start.has_more) == (
        [f"last {n}" for n in range(3)],
        True,
        False,
    )
    assert ana.history("trip") == []
    with pytest.raises(NotFound):
        ana.history(2, before=end[0].ref)
    with pytest.raises(InvalidInput):
        ana.threads(limit=0)


@pytest.fixture
def filled(memory, ana):
    ana.record("one", f"I keep {SECRET}.", author_id="ana", role="user", title=SECRET)
    ana.record("two", "Hello again.")
    ana.profile.add("jam", f"Likes {SECRET}", category="content")
    ana.notes.remember(f"Inherited {SECRET}.")
    ana.members.write_note("ana", f"Guards {SECRET}.")
    memory.user("ben").record("one", "Ben rows on Sundays.")
    memory.indexes.update()
    return ana


def test_an_export_has_all_of_one_user_and_can_be_imported(filled, tmp_path, monkeypatch):
    document = json.loads(json.dumps(filled.export()))
    assert document["user"] == "auth0|ana" and "Sundays" not in str(document)
    assert all(SECRET in str(document[part]) for part in ("messages", "preferences", "notes", "members"))
    (file := tmp_path / "ana.jsonl").write_text("".join(json.dumps(each) + "\n" for each in document["messages"]))
    monkeypatch.delenv("QUOTH_DATABASE_URL", raising=False)
    with Memory(tmp_path / "other") as other:
        other.imports.run(file, unlinked=True)
        assert [each.text for each in other.user("auth0|ana").history("two")] == ["Hello again."]


def test_erasing_a_user_leaves_no_copy_and_they_can_start_again(memory, filled):
    assert copies(memory, SECRET)
    assert filled.erase() == 2
    assert not copies(memory, SECRET) and not copies(memory, "auth0|ana")
    assert filled.context("one") == "" and memory.check().agrees
    assert not any(rows for name, rows in filled.export().items() if name not in ("user", "forgotten"))
    assert "Sundays" in memory.user("ben").context()
    filled.record_messages("one", [{"role": "user", "content": "I am back."}])
    assert "I am back." in filled.context("two")


def test_erasing_nobody_creates_nothing(ana, home):
    assert (ana.erase(), ana.erase_thread("one"), ana.pop("one"), ana.export()["messages"]) == (0, 0, None, [])
    assert not home.exists()


def test_erasing_a_thread_takes_its_title_and_leaves_the_others(memory, ana):
    ana.record("one", f"I keep {SECRET}.", title=SECRET)
    ana.record("One", "Hello again.")
    assert (ana.erase_thread("one"), ana.erase_thread("one")) == (1, 0)
    assert [each.id for each in ana.threads()] == ["One"]
    memory.close()
    assert not copies(memory, SECRET)
