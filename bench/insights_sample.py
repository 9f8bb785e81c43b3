"""Draw a seeded sample of what the insight rules propose, for someone to label.

    python bench/insights_sample.py irc/messages.jsonl.xz chats/messages.jsonl --part held-out --each 50 --seed 1

Each file is native JSONL. A hash of a conversation's first message puts it in the part to develop on or in the part
that is held out, so a conversation that is in two files is always on the same side, and is read once.
"""

import argparse
import json
import lzma
import random
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import Any

from quoth.core.insights import Claim
from quoth.core.records import Message
from quoth.derived.insights.entities import NameFinder
from quoth.derived.insights.rules import InsightRules

PARTS = ("develop", "held-out")
_BLANK: dict[str, Any] = {field.name: None for field in fields(Message)} | {"kind": "message", "meta": {}}


def conversations(path: Path, part: str) -> Iterator[list[Message]]:
    seen = set()
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as lines:
        for (space, name), group in groupby(map(json.loads, lines), lambda row: (row["space"], row["conversation"])):
            rows = list(group)
            digest = sha256(rows[0]["text"].encode()).digest()
            if PARTS[digest[0] % 2] == part and digest not in seen:
                seen.add(digest)
                yield [_message(row, f"{space}/{name}") for row in rows]


def _message(row: dict[str, Any], session: str) -> Message:
    given = {key: row[key] for key in ("text", "author", "role")}
    given |= {"ref": f"{row['space']}/{row['id']}", "session_ref": session}
    return Message(**_BLANK | given)


def proposals(path: Path, part: str) -> list[tuple[Claim, Message]]:
    found, read = [], 0
    for messages in conversations(path, part):
        rules = InsightRules(NameFinder([]))
        found += [(claim, message) for message in messages for claim in rules.read(message)[0]]
        read += len(messages)
    print(f"{path}: {read:,} messages, {dict(Counter(claim.kind for claim, _ in found))}", file=sys.stderr)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--part", choices=PARTS, required=True)
    parser.add_argument("--each", type=int, default=50, help="proposals to draw from each file")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seen", type=Path, help="an earlier sample, whose messages are not drawn again")
    options = parser.parse_args()
    earlier = options.seen.read_text("utf-8").split("\n") if options.seen else []
    seen = {json.loads(line)["message"] for line in earlier if line}
    for path in options.files:
        found = [each for each in proposals(path, options.part) if each[1].text not in seen]
        for claim, message in random.Random(options.seed).sample(found, min(options.each, len(found))):
            shown = {key: value for key, value in vars(claim).items() if value}
            print(json.dumps(shown | {"message": message.text}, ensure_ascii=False))


if __name__ == "__main__":
    main()
