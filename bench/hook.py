"""What capturing one turn costs, against the transcript's size and against a bare Python start.

    python bench/hook.py [--rounds 40]

The three commands take turns, so that a busy machine slows them alike. The figures are medians.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from quoth import Memory
from quoth.chats.live_conversations import LiveConversation
from quoth.core.command import own_command

SIZES = {"50 kB": 50_000, "50 MB": 50_000_000}
MOST_FOR_SIZE = 1.3
MOST_FOR_START = 12
START = datetime(2026, 3, 2, 9, tzinfo=UTC)


class Conversation:
    """A Claude Code transcript that grows, and the home that follows it."""

    def __init__(self, folder: Path, size: int) -> None:
        folder.mkdir()
        self.home, self.path, self.turns = folder / "home", folder / "session.jsonl", 0
        while self.turns == 0 or self.path.stat().st_size < size:
            self.grow()
        with Memory(self.home) as memory:
            capture = memory.capture()
            capture.take(LiveConversation("claude-code", "stop", "session", str(self.path), None, time.time()))
            # As if the background job had just run, so that none starts during the measurement.
            capture.job_stamp.parent.mkdir(parents=True, exist_ok=True)
            capture.job_stamp.write_text(str(capture.changes))
        event = {"hook_event_name": "Stop", "session_id": "session", "transcript_path": str(self.path)}
        self.event = json.dumps(event | {"cwd": str(folder)}).encode()

    def grow(self) -> None:
        """One turn: a prompt, a tool call with its output, and a reply."""
        self.turns += 1
        call = {"type": "tool_use", "id": f"call{self.turns}", "name": "Read", "input": {"file_path": "tides.py"}}
        result = {"type": "tool_result", "tool_use_id": f"call{self.turns}", "content": "level += surge\n" * 200}
        reply = {"type": "text", "text": f"Gauge {self.turns} rounds before it adds the surge. " * 8}
        said = [("user", f"Why is gauge {self.turns} off?"), ("assistant", [call]), ("user", [result])]
        with self.path.open("a", encoding="utf-8") as file:
            for number, (role, content) in enumerate([*said, ("assistant", [reply])]):
                record: dict[str, object] = {
                    "parentUuid": None,
                    "isSidechain": False,
                    "type": role,
                    "sessionId": "session",
                }
                record |= {"uuid": f"{self.turns}-{number}", "message": {"role": role, "content": content}}
                stamp = (START + timedelta(seconds=30 * self.turns + number)).isoformat()
                file.write(json.dumps(record | {"timestamp": stamp, "cwd": str(self.path.parent)}) + "\n")

    def check(self) -> None:
        with Memory(self.home) as memory:
            (stored,) = memory.conversations.list()
        assert stored.messages == 3 * self.turns, f"{stored.messages} records are stored, of {3 * self.turns}"


def children_cpu() -> float:
    if sys.platform == "win32":
        return float("nan")
    import resource

    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command: list[str], given: bytes) -> tuple[float, float]:
    """Wall and CPU seconds, with compiled files cached as they are for a user."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    wall, cpu = time.perf_counter(), children_cpu()
    subprocess.run(command, input=given, check=True, env=environment)
    return time.perf_counter() - wall, children_cpu() - cpu


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=40)
    rounds = parser.parse_args().rounds
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in ("bare Python", *SIZES)}
    with tempfile.TemporaryDirectory() as scratch:
        conversations = {name: Conversation(Path(scratch, str(size)), size) for name, size in SIZES.items()}
        for _ in range(rounds + 1):
            times["bare Python"].append(timed([sys.executable, "-c", "pass"], b""))
            for name, conversation in conversations.items():
                conversation.grow()
                os.utime(Memory(conversation.home).capture().job_stamp)
                times[name].append(timed(own_command(conversation.home, None).words("hook"), conversation.event))
        for conversation in conversations.values():
            conversation.check()
    # The first round compiles.
    medians = {name: [statistics.median(each) for each in zip(*runs[1:], strict=True)] for name, runs in times.items()}
    print(f"{'':24}{'wall':>8}{'CPU':>8}")
    for name, (wall, cpu) in medians.items():
        print(f"{name + ', ms':24}{1000 * wall:8.1f}{1000 * cpu:8.1f}")
    is_within = True
    for base, most in (("50 kB", MOST_FOR_SIZE), ("bare Python", MOST_FOR_START)):
        wall, cpu = (large / small for large, small in zip(medians["50 MB"], medians[base], strict=True))
        print(f"{'50 MB / ' + base:24}{wall:8.2f}{cpu:8.2f}   at most {most}")
        is_within &= wall <= most
    return 0 if is_within else 1


if __name__ == "__main__":
    sys.exit(main())
