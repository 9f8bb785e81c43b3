"""What hidden chats cost an agent's search, in time and in results.

    python bench/sharing.py MESSAGES.jsonl[.xz] FOLDER [--visible 5000] [--hidden 100000] [--no-vectors]

The first messages become coding transcripts and the rest chats, so both speak of the same things. One home holds only
the transcripts and one holds all, and they take turns. FOLDER keeps the homes, so that a rerun only searches.
"""

import argparse
import itertools
import json
import statistics
import time
from contextlib import ExitStack
from pathlib import Path

from scale import MODEL, opened, p95, questions, records, run

from quoth.core.sharing import parse_share


def build(source: Path, home: Path, visible: int, hidden: int, vectors: bool) -> None:
    if not home.exists():
        export = home.with_suffix(".jsonl")
        sources = itertools.chain(itertools.repeat("codex", visible), itertools.repeat("slack", hidden))
        with export.open("w", encoding="utf-8") as file:
            for record, name in zip(records(source, visible + hidden), sources, strict=True):
                file.write(json.dumps(record | {"source": name}) + "\n")
        run("-m", "quoth", "import", export, "--unlinked", "--space", "default", "--home", home)
    if vectors:
        run("-m", "quoth", "index", "--home", home, embedder=MODEL)


def compare(alone: Path, mixed: Path, embedder: str, asked: list[str]) -> None:
    with ExitStack() as keep:
        whole = opened(mixed, embedder, keep)
        sides = {
            "transcripts alone": opened(alone, embedder, keep),
            "beside hidden chats": whole.showing(parse_share("none")),
            "with the chats shared": whole,
        }
        millis: dict[str, list[float]] = {name: [] for name in sides}
        same = kept = wanted = 0
        for question in ["warming up the memory", *asked]:
            found = []
            for name, memory in sides.items():
                started = time.process_time()
                found.append([hit.text for hit in memory.search(question)])
                millis[name].append(1000 * (time.process_time() - started))
            same += found[0] == found[1]
            kept += sum(text in found[1] for text in found[0])
            wanted += len(found[0])
    print(f"embedder {embedder}: {same} of {len(asked) + 1} lists are the same, and {kept} of {wanted} hits")
    for name, (_, *taken) in millis.items():
        print(f"  {name}: median {statistics.median(taken):.1f} ms of CPU, p95 {p95(taken):.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("messages", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--visible", type=int, default=5000)
    parser.add_argument("--hidden", type=int, default=100_000)
    parser.add_argument("--no-vectors", action="store_true")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    alone, mixed = (args.folder / f"{args.visible}+{hidden}" for hidden in (0, args.hidden))
    build(args.messages, alone, args.visible, 0, not args.no_vectors)
    build(args.messages, mixed, args.visible, args.hidden, not args.no_vectors)
    asked = questions(args.messages)
    for embedder in ["none"] if args.no_vectors else ["none", MODEL]:
        compare(alone, mixed, embedder, asked)


if __name__ == "__main__":
    main()
