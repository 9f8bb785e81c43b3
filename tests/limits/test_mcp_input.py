"""A request on standard input that is too long costs only itself."""

import json
import subprocess
import sys

from quoth.mcp.stdio import MAX_LINE_BYTES


def test_an_overlong_request_is_answered_under_its_id_and_the_server_goes_on(tmp_path):
    command = [sys.executable, "-m", "quoth", "mcp", "--home", tmp_path / "home"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def ask(request):
            server.stdin.write(json.dumps(request).encode() + b"\n")
            server.stdin.flush()
            return json.loads(server.stdout.readline())

        def record(text):
            arguments = {"conversation": "trip", "text": text, "id": "inner"}
            return {"method": "tools/call", "params": {"name": "memory_record", "arguments": arguments}}

        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        assert "result" in ask({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
        server.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        overlong = record("x" * (MAX_LINE_BYTES + 200_000))
        for request in ({"jsonrpc": "2.0", "id": 2} | overlong, overlong | {"id": "three", "jsonrpc": "2.0"}):
            answer = ask(request)
            assert answer["id"] == request["id"] and "64,000,000 bytes" in answer["error"]["message"]
        answer = ask({"jsonrpc": "2.0", "id": 4} | record("Cześć"))
        assert answer["id"] == 4 and 'added="1"' in answer["result"]["content"][0]["text"]
    assert server.returncode == 0
