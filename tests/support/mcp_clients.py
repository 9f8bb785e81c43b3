"""Calling the MCP server as its clients do."""

import subprocess
from contextlib import asynccontextmanager, contextmanager

import anyio
import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from quoth.mcp.server import stdio_server


class Session:
    def __init__(self, client):
        self.client = client
        self.used = set()

    async def __call__(self, tool, fails=False, **arguments):
        result = await self.client.call_tool(tool, arguments)
        text = "".join(block.text for block in result.content)
        assert result.is_error == fails, text
        self.used.add(tool)
        return text


def in_process(memory, script, space=None):
    async def main():
        async with Client(stdio_server(memory, space, "all")) as client:
            return await script(Session(client))

    return anyio.run(main)


@contextmanager
def http_server(quoth):
    with subprocess.Popen(quoth.command("mcp", "--http", "--port", 0), stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def http_client(token=None):
    return httpx2.AsyncClient(
        headers={"Authorization": f"Bearer {token}"} if token else {}, timeout=60, trust_env=False
    )


@asynccontextmanager
async def over_http(address, token, **options):
    async with (
        http_client(token) as http,
        Client(streamable_http_client(address, http_client=http), **options) as client,
    ):
        yield client
