"""What fuzzing has found, each with its right value."""

import json
import signal
import zipfile
from datetime import datetime

import pytest
from support.sources import CASES

from fuzzing.clock import cpu_cap
from quoth.hooks.events import event_of
from quoth.hooks.hosts.catalogue import host_named
from quoth.hooks.hosts.wiring import Receipt

needs_timer = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="this system has no timer of CPU time")
DEEP = "[" * 9000


def written(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


@needs_timer
def test_a_sender_of_many_underscores_is_read(quoth, tmp_path):
    name = f"Ana{'_' * 60}!"
    lines = [f"13/03/2024, 09:1{minute} - {name}: Hello {minute}\n" for minute in range(4)]
    with cpu_cap(20):
        quoth("import", written(tmp_path / "chat.txt", "".join(lines)), "--unlinked")
    assert [record["author"] for record in quoth.records()] == [name] * 4


def test_a_number_that_json_lacks_is_stored_as_null(quoth, tmp_path):
    line = '{"conversation": "a", "role": "user", "text": "Hi", "score": NaN, "far": [1e999], "word": "NaN"}\n'
    quoth("import", written(tmp_path / "a.jsonl", line))
    assert quoth.records()[0]["meta"] == {"score": None, "far": [None], "word": "NaN"}


def test_a_zip_member_without_a_name_costs_no_other(quoth, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr(zipfile.ZipInfo("unnamed"), "")
        archive.write(CASES / "native-clean" / "input" / "allotment.jsonl", "allotment.jsonl")
    (tmp_path / "a.zip").write_bytes((tmp_path / "a.zip").read_bytes().replace(b"unnamed", b"\0nnamed"))
    assert quoth.json("import", tmp_path / "a.zip", "--unlinked")["added"] == 3


@pytest.mark.parametrize(
    ("config", "complaint"),
    [
        (f"rooms = {DEEP}", "is not valid TOML"),
        (f'rooms = "{DEEP}"', "rooms cannot be"),
        (f'timezone = "{"a/" * 400}b"', "must be a time zone"),
        ('vault = "~Documents/notes"', "Start it with ~/"),
        ('vault = "a\\u0000b"', "holds a NUL"),
    ],
    ids=["nested", "nested in a text", "zone", "tilde", "NUL"],
)
def test_an_odd_setting_is_refused_clearly(quoth, home, config, complaint):
    written(home / "config.toml", config)
    assert complaint in quoth("note", "list", status=2).err


def test_a_receipt_that_is_nested_too_deeply_counts_as_damaged():
    host = host_named("codex")
    written(Receipt.path(host), DEEP)
    assert Receipt.of(host) == Receipt()


@pytest.mark.parametrize("path", ["~\0/a.jsonl", "~\ud83d/a.jsonl"], ids=json.dumps)
def test_an_event_is_read_whatever_it_calls_its_transcript(path):
    event = event_of({"hook_event_name": "SessionStart", "transcript_path": path})
    assert (event.kind, event.transcript.endswith("a.jsonl")) == ("start", True)


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"])
def test_a_time_past_the_calendar_does_not_break_the_export(quoth, memory, tmp_path, time):
    record = {"conversation": "a", "role": "user", "text": "Hi", "time": "2024-03-05T09:00:00Z"}
    quoth("import", written(tmp_path / "a.jsonl", json.dumps(record | {"edited": time, "wall": time}) + "\n"))
    memory.agent().record("b", "Live", role="user", edited=datetime.fromisoformat(time))
    imported, live = sorted(quoth.records(), key=lambda each: each["text"])
    assert (imported["edited"], imported["wall"], live["edited"]) == (True, time[:19], True)
