"""Draw a seeded sample of what the rules give without a model, for someone to label, and count how much they give.

    python bench/rules_sample.py summaries irc/messages.jsonl.xz chats.jsonl --part held-out --each 25 --seed 1

Each file is native JSONL. A hash of a conversation's first message puts it in the part to develop on or in the part
that is held out, so a conversation that is in two files is always on the same side. A conversation counts as one
session, and where it has up to five authors, they count as confirmed people.
"""

import argparse
import json
import lzma
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import fields
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import Any

from quoth.chats.rooms import GENERAL, RoomRules
from quoth.core.records import Message
from quoth.derived.insights.entities import NameFinder
from quoth.derived.insights.rules import InsightRules
from quoth.derived.summaries.rule_chunks import chunks_by_rules

Item = dict[str, Any]
PARTS = ("develop", "held-out")
_BLANK: dict[str, Any] = {field.name: None for field in fields(Message)} | {"kind": "message", "meta": {}}
_MOST_CONFIRMED = 5
_SAMPLED_FOR_ROOM = 512


def conversations(path: Path, part: str, skipped: int, most: int) -> Iterator[list[Message]]:
    """Those of one part, in the order of their hashes, after about `skipped` messages and up to `most` more."""
    by_digest = {}
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as lines:
        for _, group in groupby(map(json.loads, lines), lambda row: (row.get("space"), row.get("conversation"))):
            rows = [row for row in group if "text" in row]
            if rows and PARTS[(digest := sha256(rows[0]["text"].encode()).digest())[0] % 2] == part:
                by_digest[digest[1:]] = rows
    for digest, rows in sorted(by_digest.items()):
        if skipped > 0:
            skipped -= len(rows)
        elif most > 0:
            most -= len(rows)
            yield [_message(row, digest.hex()) for row in rows]


def _message(row: Item, session: str) -> Message:
    given = {key: row[key] for key in ("text", "author", "role", "kind", "source") if key in row}
    return Message(**_BLANK | given | {"ref": str(row.get("id")), "session_ref": session, "person": row.get("author")})


def _rules(messages: list[Message]) -> InsightRules:
    authors = {each.author for each in messages if each.author and each.role == "human"}
    return InsightRules(NameFinder(authors if len(authors) <= _MOST_CONFIRMED else []))


def _speech(messages: list[Message]) -> list[str]:
    return [f"{each.author or each.role}: {each.text}" for each in messages if each.kind == "message"]


def proposals(messages: list[Message]) -> Iterator[Item]:
    rules = _rules(messages)
    for message in messages:
        for claim in rules.read(message)[0]:
            yield {key: value for key, value in vars(claim).items() if value} | {"context": [message.text]}


def labels(messages: list[Message]) -> Iterator[Item]:
    rules = _rules(messages)
    return ({"kind": label, "context": [each.text]} for each in messages for label in sorted(rules.read(each)[1]))


def summaries(messages: list[Message]) -> Iterator[Item]:
    for chunk in (chunk for page in chunks_by_rules(messages) for chunk in page):
        yield {
            "kind": "summary" if chunk.summary else None,
            "text": chunk.summary,
            "context": _speech([*chunk.messages]),
        }


def rooms(messages: list[Message]) -> Iterator[Item]:
    texts = [each.text for each in messages[:_SAMPLED_FOR_ROOM] if each.kind == "message"]
    room, keywords = RoomRules(None).describe(texts, {each.author for each in messages if each.author})
    yield {"kind": None if room == GENERAL else room, "text": ", ".join(keywords), "context": _speech(messages)}


GIVERS: dict[str, Callable[[list[Message]], Iterator[Item]]] = {
    each.__name__: each for each in (proposals, labels, summaries, rooms)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=GIVERS)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--part", choices=PARTS, required=True)
    parser.add_argument("--each", type=int, default=25, help="items to draw from each file")
    parser.add_argument("--messages", type=int, default=20_000, help="about how many to read of each file")
    parser.add_argument("--skip", type=int, default=0, help="the --messages of an earlier draw, to leave them out")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for path in options.files:
        read = list(conversations(path, options.part, options.skip, options.messages))
        items = [item for messages in read for item in GIVERS[options.what](messages)]
        counts = dict(Counter(item["kind"] or "nothing" for item in items))
        print(f"{path}: {sum(map(len, read)):,} messages, {counts}", file=sys.stderr)
        given = [item for item in items if item["kind"]]
        for item in random.Random(options.seed).sample(given, min(options.each, len(given))):
            print(json.dumps({"file": str(path)} | item, ensure_ascii=False))


if __name__ == "__main__":
    main()
