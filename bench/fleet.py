"""Worker processes for `bench/workers.py`. Run as a program, this is one: it answers a JSON line with a JSON line."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from quoth import Memory, QuothError

Json = dict[str, Any]


class Worker:
    """After each death it comes back, with its home and with an empty one in turn."""

    def __init__(self, folder: Path, name: str, environment: dict[str, str]) -> None:
        self._folder = folder
        self._name = name
        self._environment = environment
        self.deaths = 0
        self._start()

    def ask(self, request: Json) -> Json | None:
        """None if it died before it answered."""
        assert self._process.stdin and self._process.stdout
        with suppress(BrokenPipeError, json.JSONDecodeError):
            print(json.dumps(request), file=self._process.stdin, flush=True)
            return dict(json.loads(self._process.stdout.readline()))
        if self.stop() != -9:
            raise RuntimeError(f"{self._name} crashed")
        self.deaths += 1
        self._start()
        return None

    def kill(self) -> None:
        self._process.kill()

    def stop(self) -> int:
        with suppress(BrokenPipeError):
            self._process.communicate()
        return self._process.wait()

    def _start(self) -> None:
        home = self._folder / f"{self._name}-{self.deaths // 2}"
        command = [sys.executable, __file__, str(home), str(self._folder / "embedded")]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=os.environ | self._environment
        )


def answer(memory: Memory, request: Json) -> Json:
    bot = memory.agent(request["space"])
    if "query" in request:
        return {"hits": [[hit.space, hit.text] for hit in bot.search(request["query"])]}
    return {"ref": bot.record(request["conversation"], request["text"], id=request["id"], author_id="ana").ref}


def count_embedded(tally: Path) -> None:
    """Each passage that any worker embeds adds a byte to the file."""
    from quoth.search.vectors.embedder import Embedder

    passages = Embedder.passages

    def counting(self: Embedder, texts: Sequence[str]) -> Any:
        vectors = passages(self, texts)
        if hasattr(self, "width"):  # Until then, the model is only trying itself out.
            with tally.open("ab") as file:
                file.write(b"." * len(texts))
        return vectors

    Embedder.passages = counting  # type: ignore[method-assign]


def serve(home: Path, tally: Path) -> None:
    count_embedded(tally)
    with Memory(home) as memory, memory.indexes.following():
        for line in sys.stdin:
            try:
                reply = answer(memory, json.loads(line))
            except QuothError as error:
                reply = {"error": str(error)}
            print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve(*map(Path, sys.argv[1:]))
