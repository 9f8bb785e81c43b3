"""One team's real Claude Code sessions. What was typed is found here without the reader's code."""

import json
import re
import tarfile
from collections import Counter

import pytest
from support.sources import DATA

from quoth import Memory

ARCHIVE = DATA / "eval" / "work" / "entire" / "transcripts.tar.xz"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not ARCHIVE.is_file(), reason="the real transcripts are absent (QUOTH_TEST_DATA)"),
]

_HOSTS_OWN = ("<", "[Request interrupted", "This session is being continued", "Operation stopped by hook")
_HOSTS_PLAN = "Implement the following plan:"
_HOSTS_REASONS = ("The user wants to clarify", "The user has indicated")


def typed_in(record):
    """(what it is, the role that must have it, the words)."""
    content = record.get("message", {}).get("content") or []
    if record.get("isSidechain") or record.get("isMeta"):
        return
    text = record.get("content") if record.get("operation") == "enqueue" else None
    if isinstance(text, str) and not (text.startswith("<") or re.fullmatch(r"/\S+\s*", text)):
        yield from (("queued", "user", piece) for piece in re.split(r"\[(?:Pasted text|Image) #.*?\]", text))
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        if block["type"] == "tool_use" and block["name"] == "ExitPlanMode":
            yield "plan", "assistant", block["input"].get("plan", "")
        elif block["type"] == "tool_result" and isinstance(text := block.get("content"), str):
            yield from typed_into_call(text, block.get("is_error"))
        elif block["type"] == "text" and record["type"] == "user":
            text = block["text"].strip()
            yield from (("arguments", "user", each) for each in re.findall(r"(?s)<command-args>(.*?)</", text))
            yield from (("command", "user", each) for each in re.findall(r"(?s)\A<bash-input>(.*?)</bash", text))
            if text.startswith(_HOSTS_PLAN):
                yield "plan feedback", "user", text.partition("User feedback on this plan:")[2]
            elif not text.startswith(_HOSTS_OWN):
                yield "prompt", "user", text


def typed_into_call(text, is_error):
    if text.startswith("User has answered"):
        for question, answer in re.findall(r'(?s)"(.*?)"="(.*?)"(?=, "|\. You can now| user notes)', text):
            yield "question", "user", question
            yield "answer", "user", answer
    elif is_error and (said := re.search(r"(?s)user (?:said|provided the following reason[^:]*):(.*)", text)):
        if said[1].strip().startswith(_HOSTS_REASONS):
            yield from (("answer", "user", each) for each in re.findall(r"Answer: (.*)", said[1]))
        else:
            yield "refusal", "user", said[1]


def count(folder, records):
    """How many typed things of each sort there are, and those that no record of their session has."""
    stored = {}
    for each in records:
        stored.setdefault((each["conversation"], each["role"]), []).append(each["text"])
        # A fork's copy of a prompt is stored once, under the same id.
        stored.setdefault((each["id"], each["role"]), []).append(each["text"])
    found, missing = Counter(), []
    for path in sorted(folder.rglob("*.jsonl")):
        lines = [json.loads(each) for line in path.read_text("utf-8").split("\n") for each in _split(line)]
        holders = {each[key] for each in lines for key in ("sessionId", "uuid") if key in each}
        taken_back = [each.get("content", "") for each in lines if each.get("operation") == "popAll"]
        for sort, role, words in (typed for each in lines for typed in typed_in(each)):
            if (words := words.strip()) and not (sort == "queued" and any(words in each for each in taken_back)):
                found[sort] += 1
                if not any(words in text for holder in holders for text in stored.get((holder, role), ())):
                    missing.append((sort, path.name, words))
    return found, missing


def _split(line):
    """Some lines hold two records."""
    decoder = json.JSONDecoder()
    while line := line.strip():
        _, end = decoder.raw_decode(line)
        yield line[:end]
        line = line[end:]


def test_they_import_with_no_problem_and_with_every_typed_word(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path / "files", filter="data")
    folder = tmp_path / "files" / ".claude" / "projects"
    with Memory(tmp_path / "home") as memory:
        summary = memory.imports.run(folder, embed=False)
        records = list(memory.export())
    assert (len(summary.files), summary.problems) == (273, [])
    assert not any("unknown" in reason for reason in summary.omitted)
    found, missing = count(folder, records)
    assert missing == []
    assert found["refusal"] >= 100 and found["answer"] >= 33 and found["prompt"] >= 1000
