"""What masking hides in real conversations, and how many invented secrets it misses.

    python bench/masking.py [--show] [PATH...]

A path is native JSONL, which may be packed with xz, or anything that `quoth import` takes. `--show` prints every masked
span in its surroundings, for judging which are false alarms. The invented secrets are in `masking_secrets.toml`.
"""

import argparse
import json
import lzma
import os
import re
import tempfile
import time
import tomllib
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from quoth import Memory
from quoth.text.secrets import Secret, questions, secrets_in

Record = dict[str, Any]

# What must stay readable.
READABLE = {
    "ports": re.compile(r"(?i)(?:\bport[:=]? ?|(?:localhost|\.com|\.org|\.net|\d\.\d{1,3}):)(\d{2,5})\b"),
    "hashes": re.compile(r"\b((?=[a-f]*\d)(?=\d*[a-f])(?:[\da-f]{7,12}|[\da-f]{32}|[\da-f]{40}|[\da-f]{64}))\b"),
    "versions": re.compile(r"\b(v?\d{1,3}\.\d{1,3}(?:\.\d{1,3})?)\b(?!\.\d)"),
}


def records_in(path: Path) -> Iterator[Record]:
    if path.name.endswith((".jsonl", ".jsonl.xz")):
        with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as lines:
            yield from map(json.loads, lines)
        return
    os.environ["QUOTH_EMBEDDER"] = "none"
    with tempfile.TemporaryDirectory() as home, Memory(home) as memory:
        memory.imports.run(path, unlinked=True)
        yield from memory.export()


def with_secrets(records: Iterable[Record]) -> Iterator[tuple[str, list[Secret]]]:
    """Each text with its secrets. A message is read as the answer to those before it, as the store has it."""
    asked: defaultdict[str, deque[str | None]] = defaultdict(lambda: deque(maxlen=questions.OPEN_FOR))
    for record in records:
        text, recent = record["text"], asked[record["conversation"]]
        is_speech = record.get("kind", "message") == "message"
        yield text, secrets_in(text, next(filter(None, recent), None) if is_speech else None)
        if is_speech:
            recent.appendleft(questions.asked_for(text))


def alarms(path: Path, show: bool) -> None:
    records = list(records_in(path))
    began = time.process_time()
    found = list(with_secrets(records))
    seconds = time.process_time() - began
    kinds = Counter(secret.kind for _, secrets in found for secret in secrets)
    print(f"{path}: {len(found):,} records, {sum(len(text) for text, _ in found):,} characters, {seconds:.1f} s of CPU")
    print(f"  {kinds.total():,} masked in {sum(bool(secrets) for _, secrets in found):,} records: {dict(kinds)}")
    for name, pattern in READABLE.items():
        hidden = [
            any(secret.start < each.end(1) and each.start(1) < secret.end for secret in secrets)
            for text, secrets in found
            for each in pattern.finditer(text)
        ]
        print(f"  {name}: {sum(hidden):,} of {len(hidden):,} masked")
    for text, secrets in found if show else ():
        for start, end, kind in secrets:
            print(
                f"  {kind}: {text[max(0, start - 60) : start] + '«' + text[start:end][:80] + '»' + text[end:][:30]!r}"
            )


def is_hidden(case: str) -> bool:
    """Whether every letter and digit between « and » is masked. " ⏎ " starts the next message."""
    marked = case.split(" ⏎ ")
    records = ({"conversation": "", "text": re.sub("[«»]", "", text)} for text in marked)
    for original, (text, secrets) in zip(marked, with_secrets(records), strict=True):
        for number, each in enumerate(re.finditer("«([^»]*)»", original)):
            start = each.start() - 2 * number
            wanted = (at for at in range(start, start + len(each[1])) if text[at].isalnum())
            if not all(any(secret.start <= at < secret.end for secret in secrets) for at in wanted):
                return False
    return True


def recall(show: bool) -> None:
    kinds = tomllib.loads(Path(__file__).with_name("masking_secrets.toml").read_text("utf-8"))
    missed = {kind: [case for case in cases if not is_hidden(case)] for kind, cases in kinds.items()}
    total = sum(map(len, kinds.values()))
    print(f"Invented secrets: {total - sum(map(len, missed.values()))} of {total} masked")
    for kind, cases in kinds.items():
        print(f"  {kind}: {len(cases) - len(missed[kind])} of {len(cases)}")
        for case in missed[kind] if show else ():
            print(f"    missed: {case!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    for path in arguments.paths:
        alarms(path, arguments.show)
    recall(arguments.show)


if __name__ == "__main__":
    main()
