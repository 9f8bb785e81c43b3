"""Labelled conversation sets: read them, put them into a home, and judge a ranking against their evidence.

A set is LoCoMo's `locomo10.json`, one of LongMemEval's JSON files, or a folder with `messages.jsonl` (native JSONL)
and `questions.jsonl` (`space`, `question`, `evidence`, and optionally `asked_at` and `category`). Any may end in `.xz`.
"""

import json
import lzma
import math
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

Row = dict[str, Any]

HEADER_TOKENS = 10
WIDE = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_LOCOMO_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


@dataclass(frozen=True)
class Asked:
    space: str
    text: str
    evidence: frozenset[str]
    now: datetime | None = None
    category: str = ""


@dataclass
class LabelledSet:
    name: str
    messages: list[Row] = field(default_factory=list)
    questions: list[Asked] = field(default_factory=list)

    def store_in(self, home: Path) -> None:
        """Import and index by command, as a user does. A home that already holds the set is left as it is."""
        with tempfile.TemporaryDirectory() as scratch:
            source = Path(scratch, "messages.jsonl")
            source.write_text("".join(json.dumps(message) + "\n" for message in self.messages), encoding="utf-8")
            for words in (["import", str(source), "--unlinked"], ["index"]):
                command = [sys.executable, "-m", "quoth", *words, "--home", str(home)]
                subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def cost(text: str) -> int:
    """What reading a hit costs: its whole text at four characters a token (a CJK character is one), and a header."""
    wide = 0 if text.isascii() else len(re.findall(f"[{WIDE}]", text))
    return wide + math.ceil((len(text) - wide) / 4) + HEADER_TOKENS


def recall_within(budget: int, ranked: Iterable[tuple[bool, int]], evidence: int) -> float:
    """The share of the evidence seen by reading hits, as (is evidence, cost), until the next would pass the budget."""
    found = 0
    for is_evidence, tokens in ranked:
        budget -= tokens
        if budget < 0:
            break
        found += is_evidence
    return found / evidence


def read_set(path: Path) -> LabelledSet:
    labelled = LabelledSet(path.name.partition(".")[0])
    if path.is_dir():
        labelled.messages = list(_lines(path, "messages"))
        labelled.questions = [
            Asked(row["space"], row["question"], frozenset(row["evidence"]), _iso(row), row.get("category", ""))
            for row in _lines(path, "questions")
        ]
    else:
        for sample in json.loads(_bytes(path)):
            (_add_locomo if "qa" in sample else _add_longmemeval)(labelled, sample)
    labelled.questions = [asked for asked in labelled.questions if asked.evidence]
    return labelled


def _bytes(path: Path) -> bytes:
    return lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()


def _lines(folder: Path, name: str) -> Iterator[Row]:
    plain = folder / f"{name}.jsonl"
    return map(json.loads, _bytes(plain if plain.exists() else folder / f"{name}.jsonl.xz").splitlines())


def _iso(row: Row) -> datetime | None:
    return datetime.fromisoformat(row["asked_at"]) if row.get("asked_at") else None


def _add_session(labelled: LabelledSet, space: str, conversation: str, start: datetime, turns: list[Row]) -> None:
    """These sets date whole sessions, so the turns are set a second apart."""
    for number, turn in enumerate(turns):
        time = start.replace(tzinfo=UTC) + timedelta(seconds=number)
        labelled.messages.append({"space": space, "conversation": conversation, "time": time.isoformat(), **turn})


def _add_locomo(labelled: LabelledSet, sample: Row) -> None:
    space, chat, ids = sample["sample_id"], sample["conversation"], set()
    for name in filter(re.compile(r"session_\d+").fullmatch, chat):
        turns = [
            {
                "id": turn["dia_id"],
                "author": turn["speaker"],
                "role": "human",
                "text": turn["text"] + (f" [photo: {turn['blip_caption']}]" if turn.get("blip_caption") else ""),
            }
            for turn in chat[name]
        ]
        ids |= {turn["id"] for turn in turns}
        start = datetime.strptime(chat[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")
        _add_session(labelled, space, name, start, turns)
    # Category 5 has no answer. Some labels hold several ids, or stray characters.
    for qa in sample["qa"]:
        if category := _LOCOMO_CATEGORIES.get(qa["category"]):
            named = {f"D{int(a)}:{int(b)}" for a, b in re.findall(r"(\d+):(\d+)", " ".join(qa["evidence"]))}
            labelled.questions.append(Asked(space, qa["question"], frozenset(named & ids), None, category))


def _add_longmemeval(labelled: LabelledSet, sample: Row) -> None:
    space, evidence = str(sample["question_id"]), set()
    if space.endswith("_abs"):  # a question with no answer
        return
    sessions = zip(map(_longmemeval_time, sample["haystack_dates"]), sample["haystack_sessions"], strict=True)
    # The sessions are numbered afresh, since their own ids give the answer away.
    for number, (start, session) in enumerate(sorted(sessions, key=lambda dated: dated[0])):
        said = {f"c{number}-{place}": turn for place, turn in enumerate(session) if turn["content"].strip()}
        turns = [{"id": id, "author": t["role"], "role": t["role"], "text": t["content"]} for id, t in said.items()]
        evidence |= {id for id, turn in said.items() if turn.get("has_answer")}
        _add_session(labelled, space, f"c{number}", start, turns)
    now = _longmemeval_time(sample["question_date"])
    labelled.questions.append(Asked(space, sample["question"], frozenset(evidence), now, sample["question_type"]))


def _longmemeval_time(text: str) -> datetime:
    return datetime.strptime(re.sub(r" \(\w+\)", "", text), "%Y/%m/%d %H:%M").replace(tzinfo=UTC)
