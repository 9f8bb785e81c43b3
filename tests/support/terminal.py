"""Running a command on a real pseudo-terminal."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

from support.cli import Result

needs_terminal = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX pseudo-terminal")


def on_terminal(command, *answers, all_output=False):
    """Type the answers, then end the input. `err` is what the terminal showed."""
    ours, theirs = os.openpty()
    stdout = theirs if all_output else subprocess.PIPE
    with subprocess.Popen(
        command, stdin=theirs, stderr=theirs, stdout=stdout, env=os.environ | {"TERM": "xterm"}
    ) as child:
        os.close(theirs)
        os.write(ours, "".join(f"{answer}\n" for answer in answers).encode() + b"\x04")
        screen = b""
        with suppress(OSError):  # Linux reports the end of a terminal as an error.
            while chunk := os.read(ours, 1 << 16):
                screen += chunk
        out = child.stdout.read() if child.stdout else b""
    os.close(ours)
    return Result(child.returncode, out.decode(), screen.decode())
