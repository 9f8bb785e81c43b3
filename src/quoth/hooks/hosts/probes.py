"""Starting Quoth's server and hook as a host would. Each probe returns what went wrong, or None."""

import json
import os
import shutil
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from quoth.core.command import PROBE_VARIABLE
from quoth.core.version import __version__
from quoth.hooks.hosts.catalogue import Host
from quoth.text.encoding import decode
from quoth.text.secrets import mask

_SECONDS = 30
# An event that the hook has no use for. It answers with an empty object, and stores nothing.
_EVENT = b'{"hook_event_name": "Doctor"}'
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "doctor", "version": __version__}}


def probe_server(words: Sequence[str], environment: Mapping[str, str]) -> str | None:
    """Have the server list its tools, and read from the memory."""
    environment = {**environment, PROBE_VARIABLE: "1"}
    with TemporaryFile() as errors:
        try:
            server = subprocess.Popen(
                words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, env=environment
            )
        except (OSError, ValueError):
            return f"The program {words[0]} does not start."
        with suppress(OSError), server:
            timer = threading.Timer(_SECONDS, server.kill)
            timer.start()
            try:
                assert server.stdin and server.stdout
                if (fault := _converse(server.stdin, server.stdout)) != "":
                    return fault
            finally:
                timer.cancel()
                server.kill()
        errors.seek(0)
        return f"The server does not answer{_last_line(errors.read())}."


def probe_hook(words: Sequence[str], environment: Mapping[str, str]) -> str | None:
    try:
        done = subprocess.run(words, input=_EVENT, capture_output=True, env=environment, timeout=_SECONDS)
    except (OSError, ValueError, subprocess.TimeoutExpired):
        return f"The hook does not run in {words[0]}."
    if done.returncode or not done.stdout.strip():
        return f"The hook fails in {words[0]}{_last_line(done.stderr)}."
    if decode(done.stdout).strip() != "{}":
        return f"{words[0]} prints more than the hook's answer, so the host cannot read it. Silence its profile."
    return None


def shell_of(host: Host) -> list[str]:
    """The words that the host puts before a hook's line."""
    if os.name != "nt":
        own = {"claude-code": "sh", "gemini-cli": "bash"}
        return [own.get(host.name) or os.environ.get("SHELL") or "sh", "-c"]
    git = shutil.which("git")
    bash = os.environ.get("CLAUDE_CODE_GIT_BASH_PATH") or (git and str(Path(git).parent.parent / "bin" / "bash.exe"))
    if host.name == "claude-code" and bash and Path(bash).is_file():
        return [bash, "-c"]
    return [shutil.which("pwsh") or "powershell", "-NoProfile", "-Command"]


def _converse(requests: IO[bytes], answers: IO[bytes]) -> str | None:
    """Empty if the server fell silent."""

    def send(message: dict[str, Any]) -> None:
        requests.write(json.dumps({"jsonrpc": "2.0"} | message).encode() + b"\n")
        requests.flush()

    def ask(number: int, method: str, params: dict[str, Any]) -> Any:
        send({"id": number, "method": method, "params": params})
        return next(each for each in map(json.loads, answers) if each.get("id") == number)["result"]

    try:
        ask(1, "initialize", _HELLO)
        send({"method": "notifications/initialized"})
        if "memory_search" not in (tool["name"] for tool in ask(2, "tools/list", {})["tools"]):
            return "The server lacks the tool memory_search."
        read = ask(3, "tools/call", {"name": "profile_read", "arguments": {}})
        return f"The server cannot read the memory: {read['content'][0]['text']}" if read.get("isError") else None
    except (OSError, StopIteration):
        return ""
    except (ValueError, LookupError, TypeError, AttributeError):
        return "The server answers with something other than MCP."


def _last_line(output: bytes) -> str:
    lines = decode(output).strip().splitlines()
    return f": {mask(lines[-1])[:300].rstrip('.')}" if lines else ""
