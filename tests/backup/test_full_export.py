import json

from support.full_memory import ODD_MEMBER, ODD_TEXT, files


def lines(folder, name, space="default"):
    return [json.loads(line) for line in (folder / "spaces" / space / f"{name}.jsonl").read_text("utf-8").splitlines()]


def test_everything_is_in_plain_files(filled, quoth, tmp_path, elsewhere):
    out = tmp_path / "out"
    assert quoth.json("export", "--to", out)["messages"] == 26
    records = quoth.records("--space", "default")
    assert lines(out, "messages") == records and ODD_TEXT in [each["text"] for each in records]
    shown = {
        "trash": ("text", ["binned"]),
        "people": ("name", ["Ana Ruiz"]),
        "links": ("object", ["Ana Ruiz"]),
        "profile": ("value", ["Ana"]),
        "preferences": ("value", ["Keep it short"]),
        "tasks": ("text", ["Book the ferry"]),
        "proposals": ("status", ["accepted", "accepted", "accepted", "rejected", "pending"]),
        "handoffs": ("project", ["trip"]),
        "conversations": ("trashed", [False, False, True]),
    }
    for name, (key, values) in shown.items():
        assert [each[key] for each in lines(out, name)] == values
    assert sum(each["messages"] for each in lines(out, "summaries")) == len(records)
    assert {each["author_id"] for each in lines(out, "handles", "+family")} == {"wa:1", ODD_MEMBER}
    notes = {
        each["id"]: (out / "spaces/+family" / each["file"]).read_text() for each in lines(out, "members", "+family")
    }
    assert notes == {"wa:1": "No walnuts for wa:1\n", ODD_MEMBER: "No walnuts for wa:Ü\n"}
    (note,) = files(out / "spaces/default/vault").values()
    assert b"We take the ferry" in note
    assert json.loads((out / "export.json").read_text())["spaces"] == ["Family", "default"]
    assert [path for path in (out, *out.rglob("*")) if path.stat().st_mode & 0o077] == []

    other = elsewhere()
    other("import", out / "spaces/default/messages.jsonl", "--unlinked")
    assert [(each["ref"], each["text"]) for each in other.records()] == [(r["ref"], r["text"]) for r in records]


def test_one_space_takes_nothing_of_another(filled, quoth, tmp_path):
    (tmp_path / "out").mkdir()
    quoth("export", "--to", tmp_path / "out", "--space", "Family")
    content = b"".join(files(tmp_path / "out").values())
    assert b"walnuts" in content and b"ferry" not in content and b"Ruiz" not in content


def test_it_is_one_snapshot(filled, memory, home, tmp_path):
    with type(memory)(home) as writer:
        memory.copies.export(tmp_path / "out", progress=lambda _: writer.people.add("Late"))
    assert [each["name"] for each in lines(tmp_path / "out", "people")] == ["Ana Ruiz"]


def test_a_folder_that_holds_something_is_refused(filled, quoth, home, tmp_path):
    assert "not an empty folder" in quoth("export", "--to", tmp_path, status=2).err
    assert "in the home" in quoth("export", "--to", home / "out", status=2).err
    assert "no space" in quoth("export", "--to", tmp_path / "out", "--space", "nobody", status=2).err
