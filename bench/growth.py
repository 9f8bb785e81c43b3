"""Whether an import's time and memory grow no faster than the job.

    python bench/growth.py [NAME...] [--scale 1.0]
    python bench/growth.py --large

Each case is imported at its usual size and at ten times that, into an empty home, with the word index and
without vectors. It is then imported again, with every message read and matched. A ratio is the larger job's cost over
the smaller one's, after the cost of importing ten messages is taken from both times. Exits 1 if one passes its limit.
`--large` imports a ChatGPT export of 2 GB instead. POSIX only.
"""

import argparse
import io
import json
import os
import re
import sys
import tempfile
import time
import traceback
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from operator import call
from pathlib import Path
from typing import Any, NamedTuple

import invented
from invented import Talk, Writer

from quoth.cli.app import run

MB = 10**6
TIMES = 10
# Ten times the job in ten times the time, and room for sorting, deeper trees and a noisy machine.
MOST_TIME = 15
MOST_LARGE_MEMORY = 850
PROMPT_AND_ANSWER = (30, 220)
LARGE = Talk(1_460_000, per_chat=20, words=PROMPT_AND_ANSWER)

ASSISTANT = Talk(2000, per_chat=40, words=PROMPT_AND_ANSWER)
GROUP = Talk(5000)
ACCOUNT = Talk(5000, per_chat=250)
CASES: dict[str, tuple[Writer, Talk]] = {
    "native": (invented.native, ACCOUNT),
    "claude-code": (invented.claude_code, ASSISTANT),
    "codex": (invented.codex, ASSISTANT),
    "gemini-cli": (invented.gemini_cli, ASSISTANT),
    "cursor": (invented.cursor, ASSISTANT),
    "chatgpt": (invented.chatgpt, ASSISTANT),
    "claude-ai": (invented.claude_ai, ASSISTANT),
    "plain": (invented.plain, ASSISTANT),
    "whatsapp": (invented.whatsapp, GROUP),
    "telegram": (invented.telegram, ACCOUNT),
    "telegram/html": (invented.telegram_html, GROUP),
    "signal": (invented.signal, ACCOUNT),
    "slack": (invented.slack, ACCOUNT),
    "discord": (invented.discord, GROUP),
    "imessage": (invented.imessage, ACCOUNT),
    "meta": (invented.meta, ACCOUNT),
    "linkedin": (invented.linkedin, Talk(2000, per_chat=5, words=(40, 40))),
    "email": (invented.email, Talk(1000, per_chat=4, words=(80, 80))),
    "transcripts": (invented.transcripts, Talk(4000, per_chat=400)),
    "minutes": (invented.minutes, Talk(1500, per_chat=50, words=(25, 25))),
    "chatgpt/one-conversation": (invented.chatgpt, Talk(2000)),
    "claude-code/one-conversation": (invented.claude_code, Talk(3000)),
    "email/one-thread": (invented.email, Talk(1000)),
    "native/tiny-conversations": (invented.native, Talk(1000, per_chat=1)),
    "claude-code/many-files": (invented.claude_code, Talk(400, per_chat=2)),
    "whatsapp/many-files": (invented.whatsapp, Talk(600, per_chat=3, ok_every=3)),
    "whatsapp/many-senders": (invented.whatsapp, Talk(1000, senders=10**5)),
    "telegram/many-senders": (invented.telegram, Talk(1000, senders=10**5)),
    "slack/many-channels": (invented.slack, Talk(300, per_chat=10, senders=10**5)),
    "whatsapp/identical": (invented.whatsapp, Talk(5000, ok_every=1)),
    "plain/identical": (invented.plain, Talk(5000, ok_every=1)),
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    # Without the pages of mapped files, which the system takes back when it needs them. Sampled, on Linux only.
    own_megabytes: float


def own_megabytes(process: int) -> float:
    with suppress(OSError):
        if found := re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{process}/status").read_text()):
            return int(found[1]) * 1024 / MB
    return 0


def forked(work: Callable[[], object]) -> Cost:
    """The CPU time and peak memory of some work, in a process of its own."""
    if not (child := os.fork()):
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    own = 0.0
    while not (ended := os.wait4(child, os.WNOHANG))[0]:
        own = max(own, own_megabytes(child))
        time.sleep(0.05)
    _, status, usage = ended
    if status:
        raise SystemExit(2)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / MB, own)


@contextmanager
def export(writer: Writer, talk: Talk) -> Iterator[Path]:
    """A scratch folder with the export in `input`."""
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "input")).mkdir()
        forked(lambda: writer(folder, talk.chats()))
        yield Path(scratch)


def run_import(scratch: Path, source: str, added: int, known: int) -> None:
    """Another project keeps a second import from skipping the unchanged files."""
    words = ["import", str(scratch / "input"), "--home", str(scratch / "home"), "--unlinked", "--date-order", "dmy"]
    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()) as errors:
        status = run([*words, "--json", *(["--project", "again"] if known else [])])
    summary = json.loads(output.getvalue() or "{}")
    if (status, summary.get("sources"), summary.get("added"), summary.get("known")) != (0, [source], added, known):
        raise RuntimeError(f"{source} did not add {added} and know {known}: {errors.getvalue()} {summary!s:.2000}")


def costs(name: str, messages: int, measure: Callable[[Callable[[], None]], object] = forked) -> list[Any]:
    """Of an import, and of the same again."""
    (writer, talk), source = CASES[name], name.partition("/")[0]
    with export(writer, replace(talk, messages=messages)) as scratch:
        return [measure(partial(run_import, scratch, source, *counts)) for counts in ((messages, 0), (0, messages))]


def compare(name: str, scale: float) -> bool:
    """Prints a row of the table, and returns whether it is within the limits."""
    usual = int(CASES[name][1].messages * scale)
    cells, is_within = [], True
    costs(name, 10, measure=call)  # Here, so that the children find the code loaded.
    for start, small, large in zip(costs(name, 10), costs(name, usual), costs(name, usual * TIMES), strict=True):
        slower = (large.seconds - start.seconds) / max(small.seconds - start.seconds, 0.01)
        memory = large.megabytes / small.megabytes
        is_within &= slower <= MOST_TIME and memory <= TIMES
        cells += [f"{slower:.1f} ({large.seconds:.1f} s)", f"{memory:.1f} ({large.megabytes:.0f} MB)"]
    print(f"| {name} | {usual:,} | {' | '.join(cells)} |{'' if is_within else ' MISSED'}", flush=True)
    return is_within


def import_large() -> bool:
    with export(invented.chatgpt, LARGE) as scratch:
        with zipfile.ZipFile(scratch / "input" / "export.zip") as archive:
            print(f"{archive.infolist()[0].file_size / MB:,.0f} MB of JSON, {LARGE.messages:,} messages", flush=True)
        cost = forked(partial(run_import, scratch, "chatgpt", LARGE.messages, 0))
    print(f"{cost.seconds:.0f} s of CPU, and {cost.megabytes:.0f} MB at the peak, at most {MOST_LARGE_MEMORY}")
    print(f"{cost.own_megabytes:.0f} MB at the peak without the pages of mapped files")
    return cost.megabytes < MOST_LARGE_MEMORY


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(CASES)}")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size")
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()
    if unknown := set(options.names) - set(CASES):
        parser.error(f"there is no case called {unknown.pop()}")
    os.environ["QUOTH_EMBEDDER"] = "none"
    os.environ.pop("QUOTH_DATABASE_URL", None)
    if options.large:
        return not import_large()
    print("| Case | Messages | Time | Memory | Time, again | Memory, again |\n|---|---|---|---|---|---|")
    return [compare(name, options.scale) for name in options.names or CASES].count(False) > 0


if __name__ == "__main__":
    sys.exit(main())
