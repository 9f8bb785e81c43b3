"""Running commands."""

import json
import subprocess
import sys
from dataclasses import dataclass

from quoth.cli.app import run


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Cli:
    def __init__(self, home, capsys):
        self.home = home
        self._capsys = capsys

    def __call__(self, *args, status=0):
        """Run a command in this process, and check its exit status."""
        self._capsys.readouterr()
        result = Result(run([*map(str, args), "--home", str(self.home)]), *self._capsys.readouterr())
        assert result.status == status, result.err
        assert "unexpectedly" not in result.err
        return result

    def json(self, *args, status=0):
        return self(*args, "--json", status=status).json

    def records(self, *args):
        return [json.loads(line) for line in self("export", *args).out.split("\n") if line]

    def texts(self, *args):
        return [record["text"] for record in self.records(*args)]

    def command(self, *args):
        """The words that run a command in a process of its own."""
        return [sys.executable, "-m", "quoth", *map(str, args), "--home", str(self.home)]

    def process(self, *args, input=""):
        done = subprocess.run(self.command(*args), input=input, capture_output=True, encoding="utf-8", timeout=120)
        return Result(done.returncode, done.stdout, done.stderr)
