"""A Cline task whose API history was stored as a plain list of messages, before Cline had a source."""

import shutil

import pytest
from support.erasure import forget, texts
from support.sources import CASES

from quoth.ingest.markers.keys import file_keys
from quoth.ingest.plain_copies import STORED_AS_PLAIN

pytestmark = pytest.mark.sqlite_only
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


def test_a_task_of_another_length_is_named_if_only_its_file_name_was_kept(memory, task):
    forget(memory, everything=True)
    store = memory._store
    with store.transaction("default"):  # As format 11 left them.
        [chat] = store.markers.chats_of(space_id := store.spaces.find("default"), "plain")
        markers = [each._replace(salt=None, fingerprint=None, reader_version=1) for each in chat.markers]
        [key] = file_keys("api_conversation_history")
        store.markers.put(space_id, chat._replace(name_key=key, markers=markers))
    assert memory.imports.run(task).added == 0
    summary = memory.imports.run(other_task(task, 2))
    assert summary.added == 5 and "forget it again" in summary.warnings[0]
