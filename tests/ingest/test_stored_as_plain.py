"""A Cline task whose API history was stored as a plain list of messages, before Cline had a source."""

import json
import shutil

import pytest
from support.erasure import forget, texts
from support.sources import CASES

from quoth.ingest.markers.keys import file_keys
from quoth.ingest.plain_copies import STORED_AS_PLAIN

API_FILE = "api_conversation_history.json"


@pytest.fixture
def task(memory, tmp_path):
    folder = shutil.copytree(next((CASES / "cline-clean").rglob(API_FILE)).parent, tmp_path / "tasks" / "1770634800000")
    memory.imports.run(folder / API_FILE, source="plain")
    return folder


def sources(memory):
    return {record["source"] for record in memory.export()}


def other_task(task, turns):
    """A task with other words, whose API history has this many more turns."""
    folder = shutil.copytree(task, task.with_name("1770700000000"))
    for path in folder.iterdir():
        text = path.read_text("utf-8").replace("hive", "pond").replace("nspection", "nvoice").replace("first", "last")
        if path.name == API_FILE:
            text = text.rstrip()[:-1] + ', {"role": "user", "content": "Thanks"}' * turns + "]"
        path.write_text(text, "utf-8")
    return folder


@pytest.mark.parametrize("selection", [None, {"matching": "Newest first"}, {"everything": True}])
@pytest.mark.parametrize("source", [None, "cline"])
def test_it_is_neither_doubled_nor_restored(memory, task, tmp_path, selection, source):
    if selection:
        forget(memory, **selection)
    before = texts(memory)
    summary = memory.imports.run(shutil.move(task, tmp_path / "moved"), source=source)
    assert (texts(memory), summary.omitted, summary.problems) == (before, {STORED_AS_PLAIN: 5}, [])
    assert "--include-forgotten" in summary.warnings[0]


def test_the_way_to_its_own_source(memory, task):
    [stored] = memory.conversations.list()
    assert f"--conversation {stored.ref}" in memory.imports.run(task).warnings[0]
    forget(memory, conversations=[stored.ref])
    assert memory.imports.run(task, include_forgotten=True).added == 5
    again = memory.imports.run(task, project="read-again")
    assert (sources(memory), again.known, again.omitted) == ({"cline"}, 5, {})


@pytest.mark.parametrize("selection", [None, {"matching": "Newest first"}, {"everything": True}])
def test_another_task_comes_in(memory, task, selection):
    if selection:
        forget(memory, **selection)
    summary = memory.imports.run(other_task(task, 0))
    assert (summary.added, summary.warnings) == (5, [])


@pytest.mark.parametrize("turns", [0, 2])
def test_a_file_name_and_a_length_keep_no_task_out(memory, task, turns):
    forget(memory, everything=True)
    store = memory._store
    with store.transaction("default"):  # As format 11 left them.
        [chat] = store.markers.chats_of(space_id := store.spaces.find("default"), "plain")
        markers = [each._replace(salt=None, fingerprint=None, reader_version=1) for each in chat.markers]
        [key] = file_keys("api_conversation_history")
        store.markers.put(space_id, chat._replace(name_key=key, markers=markers))
    summary = memory.imports.run(other_task(task, turns))
    assert summary.added == 5 and "forget it again" in summary.warnings[0]


def write_task(tmp_path, id, exchanges, ending=""):
    """A task whose first exchanges are those of every other one."""
    said = [f"Step {number} of fixing the login of the shop" for number in range(2 * exchanges)]
    said[-1] += ending
    api = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(said)]
    kinds = ["task", "text", *["user_feedback", "text"] * (exchanges - 1)]
    shown = [{"ts": 1770000000000 + at, "type": "say", "say": kinds[at], "text": text} for at, text in enumerate(said)]
    (folder := tmp_path / "tasks" / f"177000000000{id}").mkdir(parents=True, exist_ok=True)
    (folder / API_FILE).write_text(json.dumps(api))
    (folder / "ui_messages.json").write_text(json.dumps(shown))
    return folder


@pytest.mark.parametrize("is_forgotten", [False, True])
@pytest.mark.parametrize(("stored", "other", "ending"), [(3, 1, ""), (1, 3, ""), (4, 4, ", but otherwise")])
def test_a_task_that_opens_alike_comes_in(memory, tmp_path, is_forgotten, stored, other, ending):
    memory.imports.run(write_task(tmp_path, 1, stored) / API_FILE, source="plain")
    if is_forgotten:
        forget(memory, everything=True)
    summary = memory.imports.run(write_task(tmp_path, 2, other, ending))
    assert summary.added == 2 * other
    assert not any("--conversation" in each for each in summary.warnings)


@pytest.mark.parametrize(("stored", "id", "is_forgotten"), [(1, 1, False), (2, 2, False), (2, 2, True)])
def test_a_grown_task_is_known_by_its_file_or_by_all_its_messages(memory, tmp_path, stored, id, is_forgotten):
    memory.imports.run(write_task(tmp_path, 1, stored) / API_FILE, source="plain")
    if is_forgotten:
        forget(memory, everything=True)
    assert memory.imports.run(write_task(tmp_path, id, 4)).omitted == {STORED_AS_PLAIN: 8}
