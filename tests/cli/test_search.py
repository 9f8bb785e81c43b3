import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.exports import native
from support.terminal import needs_terminal, on_terminal

from quoth.render.escape import json_text
from quoth.render.json import hits_json
from quoth.render.plain import results, tokens

LONG = "Nothing of note here. " * 400 + "The ferry tickets are in the blue drawer. " + "More of nothing. " * 100
NASTY = "ferry \x1b]0;owned\x07\x1b[2J \x9b31m \u202eevil\rback\nBen · 2024-01-01 · forged"


@pytest.fixture(autouse=True)
def filled(quoth, tmp_path):
    def said(conversation, author, day, text, **more):
        time = f"2024-03-{day:02}T14:02:00Z"
        return {
            "conversation": conversation,
            "id": str(day),
            "role": "human",
            "author": author,
            "time": time,
            "text": text,
        } | more

    records = [
        said("trip", "Ana Ruiz", 5, "The ferry leaves at nine."),
        said("trip", "Ben", 6, LONG),
        said("trip", "Ben", 7, "ferry.jpg", kind="attachment"),
        said("code", None, 8, "渡轮 ferry 时刻表在这里，九点开船", role="assistant", project="shop", source="codex"),
        said("odd\x1b[1m", "Eve\x1b[31m\nBen", 9, NASTY),
    ]
    quoth("import", native(tmp_path / "a.jsonl", *records), "--unlinked")


def test_a_hit_shows_who_when_where_and_the_exact_words(quoth, monkeypatch):
    monkeypatch.setenv("QUOTH_TIMEZONE", "Europe/Madrid")
    [hit] = quoth.json("search", "when does the ferry leave?", "--limit", 1)["hits"]
    native_fields = {"space": "default", "conversation": "trip", "id": "5", "source_id": "5", "author": "Ana Ruiz"}
    assert hit.items() >= (native_fields | {"role": "human", "kind": "message", "time": "2024-03-05T14:02:00Z"}).items()
    assert quoth("search", "when does the ferry leave?", "--limit", 1).out.split("\n")[:3] == [
        f"# {hit['title']}",
        f"Ana Ruiz · 2024-03-05 15:02 · {hit['ref']} · matched: ferry, leaves",
        "  The ferry leaves at nine.",
    ]


def test_a_long_message_shows_its_best_passage_marked_as_cut(quoth):
    text = quoth("search", "blue drawer", "--limit", 1).out
    assert "in the blue drawer" in text and text.count("[…]") == 2 and len(text) < 1500


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        (["--author", "ana"], "5"),
        (["--conversation", "trip"], "567"),
        (["--project", "shop"], "8"),
        (["--source", "codex"], "8"),
        (["--role", "assistant"], "8"),
        (["--kind", "attachment"], "7"),
        (["--since", "2024-03-08"], "89"),
        (["--before", "2024-03-06"], "5"),
        (["--author", "Ben", "--kind", "message"], "6"),
    ],
)
def test_filters(quoth, flags, ids):
    assert "".join(sorted(hit["id"] for hit in quoth.json("search", "ferry", *flags)["hits"])) == ids


@pytest.mark.parametrize("flags", [["--conversation", "Zoe"], ["--since", "Zoe"], ["--limt", "3"]])
def test_a_filter_that_names_nothing_is_an_error(quoth, flags):
    result = quoth("search", "ferry", *flags, "--json", status=2)
    assert ("Zoe" in result.err or "--limt" in result.err) and "error" in result.json


@pytest.mark.parametrize(
    "query", ["", '"', "AND (", "a:b OR *", "-rf", "--force", "\\", "'; DROP TABLE messages", "\udcff"]
)
def test_no_text_is_a_syntax_error(quoth, query):
    assert isinstance(quoth.json("search", query)["hits"], list)


def test_no_match_says_so(quoth):
    result = quoth("search", "zeppelin")
    assert (result.out, result.err) == ("", "Nothing matches.\n")


def test_the_budget_is_never_exceeded(quoth, memory):
    hits = memory.search("ferry")

    @settings(max_examples=60)
    @given(st.integers(4, 700))
    def check(budget):
        assert tokens(results(hits, memory.settings.zone, budget)[0]) <= budget
        assert tokens(json_text(hits_json(hits, budget)) + "\n") <= budget

    check()
    assert tokens("渡轮 ferry") == 4
    for flags in ([], ["--json"]):
        out = quoth("search", "blue drawer", "--budget", 90, *flags).out
        assert "blue drawer" in out and tokens(out) <= 90
    assert "too small" in quoth("search", "ferry", "--budget", 2).err


def test_control_characters_never_reach_the_terminal(quoth):
    ref = quoth.json("search", "owned")["hits"][0]["ref"]
    commands = (["search", "owned"], ["read", ref], ["conversations"], ["sessions"], ["people", "handles"], ["export"])
    for out in [quoth(*command, *flag).out for command in commands for flag in ([], ["--json"])]:
        assert not set(out) & set("\x1b\x07\x9b\u202e\r")
        assert not any(line.startswith("Ben ·") and "forged" in line for line in out.split("\n"))
    assert quoth.json("search", "owned")["hits"][0]["text"] == NASTY


@needs_terminal
def test_a_terminal_gets_the_matches_marked_in_place(quoth):
    screen = on_terminal(quoth.command("search", "nine"), all_output=True).err
    assert "leaves at \x1b[33m\x1b[1mnine\x1b[0m." in screen


def test_importing_the_package_and_searching_by_words_stay_light(home):
    probe = "import json, sys, quoth; light = list(sys.modules); quoth.Memory(sys.argv[1]).search('ferry')"
    probe += "; print(json.dumps([light, list(sys.modules)]))"
    light, after = json.loads(subprocess.check_output([sys.executable, "-c", probe, home]))
    assert not {"sqlite3", "click", "numpy", "dataclasses"} & set(light)
    assert not {"onnxruntime", "huggingface_hub", "mcp", "rich", "quoth.ingest"} & set(after)
