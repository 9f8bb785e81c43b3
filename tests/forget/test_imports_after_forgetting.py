"""A chat comes again after a forget: shifted, renamed, in another form or in another home."""

import gzip
import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support import assistants as a
from support import telegram
from support.erasure import copies, forget, rows, texts
from support.exports import claude_code, lines, whatsapp

from quoth import Memory
from quoth.core.turns import KINDS

CHATS = Path(__file__).parent / "chats"
BEN = "Ben Okafor"
SELECTIONS = {
    "text": {"matching": "secretpin"},
    "person": {"people": [BEN]},
    "period": {"since": datetime(2024, 3, 15, tzinfo=UTC), "before": datetime(2024, 3, 19, tzinfo=UTC)},
    "chat": {"conversations": ["Fam"]},
    "space": {"everything": True},
}
each_selection = pytest.mark.parametrize("selection", SELECTIONS.values(), ids=list(SELECTIONS))
pytestmark = pytest.mark.usefixtures("without_indexing")


def chat(name):
    return next((CHATS / name).iterdir())


def load(memory, path, **options):
    return memory.imports.run(path, **{"unlinked": True, "date_order": "dmy", "timezone": "UTC"} | options)


def held(memory, space=None):
    return [(record["ref"], record["text"]) for record in memory.export(space=space)]


def assert_brings_nothing(memory, path, **options):
    space = options.get("space")
    before = held(memory, space), memory.people.handles(space=space)
    summary = load(memory, path, **options)
    assert (summary.added, summary.edited, summary.problems) == (0, 0, [])
    assert (held(memory, space), memory.people.handles(space=space)) == before
    return summary


def plain(path, *said):
    turns = (f"{('User', 'Assistant')[number % 2]}: {text}\n\n" for number, text in enumerate(said))
    return a.write(path, "".join(turns))


TRIP = ["hello", "Hello! How can I help?", "Plan a trip to Lisbon", "Three days will do", "And Porto?", "Add two"]
SOUP = [*TRIP[:1], "Hi there!", "A recipe for soup, please", "Boil leeks and potatoes", "How long?", "Half an hour"]


@pytest.mark.parametrize("name", ["dinner", "same"])
def test_a_person_stays_forgotten_beside_anothers_ok_in_the_same_minute(memory, name):
    load(memory, chat(name))
    gone = forget(memory, people=[BEN]).counts["messages"]
    assert assert_brings_nothing(memory, chat(name)).omitted == {"forgotten records": gone}
    assert copies(memory, BEN) == []


@each_selection
def test_the_chat_an_hour_later(memory, selection):
    load(memory, chat("zone-before"))
    gone = forget(memory, **selection).counts["messages"]
    assert assert_brings_nothing(memory, chat("zone-after")).omitted == {"forgotten records": gone}


@pytest.mark.sqlite_only
@pytest.mark.parametrize("selection", [{"matching": "number 1"}, {"people": ["Ben"]}, {"conversations": ["Crew"]}])
@pytest.mark.parametrize("dates", ["%d/%m/%Y", "%m/%d/%Y"])
def test_another_date_order(memory, tmp_path, selection, dates):
    said = [(time - timedelta(days=11), *rest) for time, *rest in lines(30, step=timedelta(minutes=193))]
    load(memory, whatsapp(tmp_path / "first", said))
    forget(memory, **selection)
    assert_brings_nothing(memory, whatsapp(tmp_path / "again", said, dates=dates), date_order="mdy")


def test_zones_that_differ_in_summer_time(memory, tmp_path):
    said = lines(12, step=timedelta(hours=50))
    load(memory, whatsapp(tmp_path / "first", said))
    forget(memory, conversations=["Crew"])
    moved = [(time + timedelta(hours=1 + (number > 4)), *rest) for number, (time, *rest) in enumerate(said)]
    assert_brings_nothing(memory, whatsapp(tmp_path / "again", moved, "Renamed"))


def test_a_chat_that_was_forgotten_whole_can_go_on(memory, tmp_path):
    load(memory, whatsapp(tmp_path, lines(20)))
    forget(memory, conversations=["Crew"])
    for length in (23, 26):
        load(memory, whatsapp(tmp_path, [(time + timedelta(hours=1), *rest) for time, *rest in lines(length)], "Ours"))
        assert texts(memory) == [text for _, _, text in lines(length)[20:]]


@pytest.mark.parametrize("name", ["chat (1).txt", "Lisbon.txt"])
@pytest.mark.parametrize("selection", [{"matching": "Porto"}, {"everything": True}])
def test_a_copy_of_a_chat_without_times(memory, tmp_path, name, selection):
    load(memory, plain(tmp_path / "chat.txt", *TRIP))
    forget(memory, **selection)
    assert_brings_nothing(memory, plain(tmp_path / name, *TRIP))


@pytest.mark.parametrize("other", [SOUP, [*SOUP[2:], *TRIP[:2]], [*TRIP[:2], *SOUP[2:]]])
def test_another_chat_of_the_same_name_loses_nothing(memory, tmp_path, other):
    load(memory, plain(tmp_path / "chat.txt", *TRIP))
    forget(memory, everything=True)
    assert not load(memory, plain(tmp_path / "chat.txt", *other)).omitted
    assert texts(memory) == other


@pytest.mark.parametrize("selection", [{"matching": "part 4"}, {"people": ["Hana"]}, {"everything": True}])
@pytest.mark.parametrize("order", [1, -1], ids=["JSON first", "HTML first"])
def test_telegrams_other_form(memory, tmp_path, selection, order):
    said = telegram.talk(range(1, 13))
    first, other = [telegram.as_json(tmp_path / "json", said), telegram.as_html(tmp_path / "html", said)][::order]
    load(memory, first)
    forget(memory, **selection)
    kept = held(memory)
    assert load(memory, other).added == 0
    assert held(memory) == kept


@pytest.mark.sqlite_only
@each_selection
def test_the_full_export_keeps_it_out_of_a_new_home(memory, tmp_path, selection):
    load(memory, chat("zone-before"))
    forget(memory, **selection)
    memory.copies.export(tmp_path / "export")
    with Memory(tmp_path / "new") as new:
        load(new, tmp_path / "export")
        assert held(new) == held(memory)
        assert_brings_nothing(new, chat("zone-after"))


@pytest.mark.sqlite_only
def test_the_plain_export_does_too_and_has_only_records(quoth, memory, tmp_path):
    transcript = claude_code(tmp_path / "a.jsonl", "a", [("u1", "the secretpin is 7333"), ("u2", "Noted")])
    for path in (chat("zone-before"), transcript):
        load(memory, path)
    forget(memory, matching="secretpin")
    records = quoth.records()
    assert len(records) == len(texts(memory)) and all(record["kind"] in KINDS for record in records)
    assert "secretpin" not in json.dumps(records)
    with Memory(tmp_path / "new") as new:
        load(new, a.write(tmp_path / "all.jsonl", records))
        for path in (chat("zone-after"), transcript):
            assert_brings_nothing(new, path)


@pytest.mark.parametrize("name", ["dinner", "same"])
class TestQuothsOwnExport:
    """It lacks the forgotten messages, so their markers must not take others that were sent in the same minute."""

    @pytest.fixture
    def exported(self, quoth, memory, tmp_path, name):
        load(memory, chat(name))
        a.write(tmp_path / "before.jsonl", quoth.records())
        forget(memory, people=[BEN])
        return a.write(tmp_path / "after.jsonl", quoth.records())

    def test_all_of_it_is_known(self, memory, exported):
        summary = assert_brings_nothing(memory, exported)
        assert (summary.known, summary.omitted, summary.warnings) == (len(held(memory)), {}, [])

    @pytest.mark.sqlite_only
    def test_twice_into_a_new_home(self, memory, exported, tmp_path):
        with Memory(tmp_path / "new") as new:
            load(new, exported)
            assert not assert_brings_nothing(new, exported, project="read-again").omitted
            assert held(new) == held(memory)

    @pytest.mark.sqlite_only
    def test_twice_into_another_space(self, memory, exported):
        load(memory, exported, space="other")
        assert not assert_brings_nothing(memory, exported, space="other", project="read-again").omitted
        assert texts(memory, "other") == texts(memory, "default")

    @pytest.mark.sqlite_only
    def test_an_earlier_one_restores_nothing(self, memory, exported, tmp_path):
        assert assert_brings_nothing(memory, tmp_path / "before.jsonl").known == len(held(memory))
        forget(memory, matching="ok")
        for path in (tmp_path / "before.jsonl", exported):
            assert assert_brings_nothing(memory, path).known == len(held(memory))


def test_a_plain_export_with_no_record_says_where_the_markers_are(quoth, memory):
    load(memory, chat("dinner"))
    forget(memory, everything=True)
    done = quoth("export")
    assert (done.out, "--to" in done.err) == ("", True)


@pytest.mark.parametrize("markers", [[], [{"space": "default"}], [{"space": "../x", "ids": [], "chats": []}], "x"])
def test_damaged_markers_are_a_problem(memory, tmp_path, markers):
    records = [{"conversation": "c", "role": "user", "text": text} for text in ("one", "two")]
    summary = load(memory, a.write(tmp_path / "all.jsonl", [records[0], records[1] | {"forgotten_markers": markers}]))
    assert [(problem.line, "damaged" in problem.reason) for problem in summary.problems] == [(2, True)]
    assert texts(memory) == ["one"]


@each_selection
def test_importing_it_again_on_purpose(memory, selection):
    load(memory, chat("zone-before"))
    whole = texts(memory)
    gone = forget(memory, **selection).counts["messages"]
    assert load(memory, chat("zone-before"), include_forgotten=True, dry_run=True).added == gone
    assert_brings_nothing(memory, chat("zone-before"))
    assert load(memory, chat("zone-before"), include_forgotten=True).added == gone
    assert (texts(memory), [each.title for each in memory.conversations.list()]) == (whole, ["Fam"])
    assert not assert_brings_nothing(memory, chat("zone-after")).omitted
    assert rows(memory, "forgotten_places") == []


def test_the_command_line_names_the_way_back_and_takes_only_that_file(quoth, tmp_path):
    paths = [claude_code(tmp_path / f"{id}.jsonl", id, [(f"{id}1", f"secretpin {id}")]) for id in "ab"]
    quoth("import", *paths)
    quoth("forget", "--matching", "secretpin", "--yes")
    assert "--include-forgotten" in quoth.json("import", paths[0])["warnings"][0]
    quoth("import", paths[0], "--include-forgotten")
    quoth("import", *paths)
    assert quoth.texts() == ["secretpin a"]


@pytest.mark.sqlite_only
class TestMarkersOfFormat11:
    """That release imported one chat into each space, and forgot what the space's name says."""

    @pytest.fixture
    def memory(self, home):
        home.mkdir(exist_ok=True)
        (home / "memory.db").write_bytes(gzip.decompress((CHATS / "format-11.db.gz").read_bytes()))
        with Memory(home) as memory:
            yield memory

    @pytest.mark.parametrize("space", ["text", "person", "chat"])
    @pytest.mark.parametrize("name", ["zone-before", "zone-after"])
    def test_a_chat_with_times(self, memory, space, name):
        assert assert_brings_nothing(memory, chat(name), space=space).omitted["forgotten records"] > 0

    def test_forgetting_more(self, memory):
        forget(memory, "text", people=[BEN])
        assert_brings_nothing(memory, chat("zone-after"), space="text")

    @pytest.mark.parametrize("space", ["plain-text", "plain-chat"])
    @pytest.mark.parametrize("name", ["chat.txt", "chat (1).txt"])
    def test_a_chat_without_times(self, memory, tmp_path, space, name):
        assert_brings_nothing(memory, plain(tmp_path / name, *TRIP), space=space)

    @pytest.mark.parametrize("form", [telegram.as_json, telegram.as_html])
    @pytest.mark.parametrize("space", ["json-text", "html-text", "html-chat"])
    def test_telegram(self, memory, tmp_path, space, form):
        said = telegram.talk([1, 2, 4, 7, 11, 16, 22, 29, 37])
        assert load(memory, form(tmp_path / "export", said), space=space).added == 0
