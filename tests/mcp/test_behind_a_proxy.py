import socket
import subprocess

import httpx2

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def test_the_public_name_is_answered_and_no_other(quoth):
    token = quoth.json("tokens", "create", "bot")["token"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def status(**headers):
        headers = {"authorization": f"Bearer {token}", "accept": "application/json, text/event-stream"} | headers
        url = f"http://127.0.0.1:{port}/mcp"
        return httpx2.post(url, json=PING, headers=headers, trust_env=False, timeout=60).status_code

    command = quoth.command("mcp", "--http", "--port", port, "--public-url", "https://Memory.example/")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout.readline() == "https://memory.example/mcp\n"
            assert status() == status(host="memory.example") == status(host="memory.example:443") == 200
            assert status(host="memory.example", origin="https://memory.example") == 200
            assert status(host="other.example") == 421
            assert status(host="memory.example", origin="https://other.example") == 403
            assert status(host="memory.example", authorization="") == 401
        finally:
            server.terminate()


def test_a_public_address_needs_http_and_no_path(quoth):
    assert "Add --http" in quoth("mcp", "--public-url", "https://memory.example", status=2).err
    assert "with no path" in quoth("mcp", "--http", "--public-url", "https://memory.example/mcp", status=2).err
