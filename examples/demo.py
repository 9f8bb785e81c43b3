"""Imports the invented sample into a scratch home, and asks it a few questions."""

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMMANDS = (
    ["import", "examples/sample", "--unlinked"],
    ["search", "when does the ferry leave?", "--limit", "1"],
    ["search", "who cannot eat walnuts?", "--limit", "1"],
    ["search", "why did we not retry on connection resets?", "--limit", "2"],
    ["sessions"],
)


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        for command in COMMANDS:
            print(f"\n$ quoth {shlex.join(command)}", flush=True)
            subprocess.run([sys.executable, "-m", "quoth", *command, "--home", home], cwd=ROOT, check=True)


if __name__ == "__main__":
    main()
