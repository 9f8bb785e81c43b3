"""Every sample export, from the command to the export and back."""

import json
import shutil
import unicodedata
from datetime import datetime

import pytest
from support.cli import Cli
from support.sources import CASES, PUBLIC, needs_public

from quoth.sources.registry import each_source

FOLDERS = sorted(CASES.iterdir())


def plain(text):
    return unicodedata.normalize("NFC", text or "").replace("\r\n", "\n").strip()


def second(time):
    return int(datetime.fromisoformat(time).timestamp()) if time else None


def load(folder):
    case = json.loads((folder / "case.json").read_text("utf-8"))
    return case, folder / case["path"], ["--unlinked", *case.get("args", [])]


def assert_reads_as(case, records):
    messages = [record for record in records if record["kind"] == "message"]
    if all("time" in message for message in messages):
        messages.sort(key=lambda message: second(message["time"]))
    assert len(messages) == len(case["messages"])
    for want, got in zip(case["messages"], messages, strict=True):
        fields = [field for field in ("author", "role", "text") if field in want]
        assert [plain(got.get(field)) for field in fields] == [plain(want[field]) for field in fields]
        assert not want.get("time") or second(got["time"]) == second(want["time"])
        assert all(plain(part) in plain(got["text"]) for part in want.get("has", []))
        assert not any(part in got["text"] for part in want.get("lacks", []))


def run_import(quoth, path, flags):
    status = 1 if "half-written" in str(path) else 0
    return quoth.json("import", path, *flags, status=status)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_case_reads_right_once_and_round_trips(quoth, folder, tmp_path, capsys):
    case, path, flags = load(folder)
    if "refuse" in case:
        error = quoth("import", path, *flags, status=2).err
        assert all(word.lower() in error.lower() for word in case["refuse"])
        assert quoth.records() == []
        return
    first = run_import(quoth, path, flags)
    records = quoth.records()
    assert_reads_as(case, records)
    assert (first["added"], first["outcome"]) == (len(records), "first import")

    again = run_import(quoth, path, flags)
    assert (again["added"], again["known"], again["outcome"]) == (0, first["added"] + first["known"], "nothing new")
    assert quoth.records() == records
    # Under other options the files are read again, and each message has to be matched.
    reread = run_import(quoth, path, [*flags, "--include-subagents" if "project" not in folder.name else "--dry-run"])
    assert (reread["added"], reread["edited"], reread["warnings"]) == (
        0,
        0,
        first["warnings"] if "1250" in folder.name else [],
    )

    exported = tmp_path / "export.jsonl"
    exported.write_text(quoth("export").out, "utf-8")
    assert quoth.json("import", exported)["added"] == 0
    moved = Cli(tmp_path / "other", capsys)
    moved("import", exported, "--unlinked")
    assert moved.records() == records
    assert run_import(moved, path, flags)["added"] == 0


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_case_reads_the_same_from_a_zip(quoth, folder, tmp_path):
    case, _, flags = load(folder)
    wrapped = shutil.make_archive(tmp_path / f"again {folder.name}", "zip", folder, "input")
    if "refuse" in case:
        assert case["refuse"][0].lower() in quoth("import", wrapped, *flags, status=2).err.lower()
    else:
        run_import(quoth, wrapped, flags)
        assert_reads_as(case, quoth.records())


def public_files():
    """The samples of each source, which lie in a folder of its name. OpenCode's only show the shapes of rows."""
    names = {source.name for source in each_source()} - {"opencode"}
    return sorted(path for name in names for path in PUBLIC.glob(f"{name}/**/*") if path.is_file())


@needs_public
def test_every_real_sample_imports_without_a_problem(tmp_path, capsys):
    paths = public_files()
    assert paths
    for number, path in enumerate(paths):
        summary = Cli(tmp_path / str(number), capsys).json("import", path, "--unlinked")
        assert summary["added"], path
