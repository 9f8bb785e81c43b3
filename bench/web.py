"""What a page of a long conversation costs, next to the same page of a short one.

    python bench/web.py [--messages 100000] [--runs 200]

Each conversation has a home and a `quoth serve` of its own, and requests alternate between the two. Both are one
endless session with replies. Exits 1 if a page of the long one costs a quarter more.
"""

import argparse
import http.client
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

from quoth import Memory

SHORT = 100
TARGET = 1.25
_WARM_UP = 10


class Site:
    def __init__(self, entrance: str, pages: dict[str, str]) -> None:
        self.pages = pages
        self._address = urlsplit(entrance)
        self._cookie = ""
        self._cookie = self._get(f"/?{self._address.query}")[0].headers["Set-Cookie"].partition(";")[0]

    def load(self, page: str) -> tuple[float, int]:
        """Seconds, and how many messages were shown."""
        start = time.perf_counter()
        _, body = self._get(self.pages[page])
        return time.perf_counter() - start, body.count(b'<article class="turn')

    def _get(self, path: str) -> tuple[http.client.HTTPResponse, bytes]:
        with closing(http.client.HTTPConnection(self._address.netloc)) as connection:
            connection.request("GET", path, headers={"Cookie": self._cookie})
            response = connection.getresponse()
            return response, response.read()


def fill(folder: Path, count: int) -> dict[str, str]:
    """Stores a conversation, and gives the addresses of its pages."""
    start = datetime(2024, 1, 1, tzinfo=UTC)
    with (folder / "chat.jsonl").open("w") as file:
        for number in range(count):
            record = {
                "conversation": "chat",
                "id": str(number),
                "role": "human",
                "author": ("Ana", "Ben", "Greta")[number % 3],
                "time": (start + timedelta(minutes=number)).isoformat(),
                "reply_to": str(number // 2) if number % 10 == 9 else None,
                "text": f"Message {number:06}: the ferry leaves at nine, so be at `pier 4` by half past eight.",
            }
            print(json.dumps(record), file=file)
    with Memory(folder / "home") as memory:
        memory.imports.run(folder / "chat.jsonl", unlinked=True)
        conversation = memory.conversations.list()[0].ref
        refs = [message.ref for message in memory.read(conversation).messages]
    path, middle = f"/conversations/{conversation}", count // 2
    return {
        "the start": path,
        "at a message": f"{path}?at={refs[middle]}",
        "earlier": f"{path}?before={refs[middle + 30]}",
        "later": f"{path}?after={refs[middle - 30]}",
        "the end": f"{path}?before=end",
    }


@contextmanager
def served(count: int) -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as folder:
        pages = fill(Path(folder), count)
        command = [sys.executable, "-m", "quoth", "serve", "--port", "0", "--home", str(Path(folder) / "home")]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                assert server.stdout
                yield Site(server.stdout.readline().strip(), pages)
            finally:
                server.terminate()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=200)
    options = parser.parse_args()
    os.environ["QUOTH_EMBEDDER"] = "none"
    ratios = []
    with served(options.messages) as long, served(SHORT) as short:
        print(f"{'page':14}{SHORT:>10,}{options.messages:>10,}  ratio")
        for page in long.pages:
            pairs = [(short.load(page), long.load(page)) for _ in range(_WARM_UP + options.runs)][_WARM_UP:]
            if {shown for pair in pairs for _, shown in pair} != {60}:
                sys.exit(f"The page '{page}' does not show 60 messages on both sides.")
            few, many = (statistics.median(seconds for seconds, _ in side) for side in zip(*pairs, strict=True))
            ratios.append(many / few)
            print(f"{page:14}{few * 1000:7.1f} ms{many * 1000:7.1f} ms{ratios[-1]:7.2f}")
    return int(max(ratios) > TARGET)


if __name__ == "__main__":
    sys.exit(main())
