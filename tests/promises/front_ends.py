"""The commands, settings, MCP tools and routes, one fact on each line."""

import asyncio

import click
from mcp import Client
from support.commands import commands
from support.web_server import serving

from quoth.core.settings import descriptions
from quoth.mcp.server import stdio_server
from quoth.sources.registry import each_source
from quoth.web.address import Address
from quoth.web.app import create_app

SHARED_FLAGS = ("--home", "--space", "--json")


def own_options(command):
    options = (each for each in command.params if isinstance(each, click.Option))
    return [each for each in options if not each.hidden and each.opts[0] not in SHARED_FLAGS]


def mcp_tools(memory):
    async def tools():
        async with Client(stdio_server(memory, None)) as client:
            return (await client.list_tools()).tools

    return asyncio.run(tools())


def command_facts():
    for path, command in commands():
        yield path
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        yield from (f"{path} takes argument {place}" for place, _ in enumerate(arguments, 1))
        yield f"{path} needs {', '.join(each.name for each in command.params if each.required) or 'nothing'}"
        for option in own_options(command):
            for flag in (*option.opts, *option.secondary_opts):
                yield f"{path} {flag}{'' if option.is_flag else ' VALUE'}"
                yield from (f"{path} {flag} {choice}" for choice in getattr(option.type, "choices", ()))
    yield from (f"setting {name}" for name in descriptions())
    yield from (f"source {source.name}" for source in each_source())


def mcp_facts(memory):
    for tool in mcp_tools(memory):
        yield from _schema(f"tool {tool.name} ", tool.input_schema, {}, is_input=True)


def route_facts(memory):
    with serving(memory) as served:
        described = served.get("/api/v1/openapi.json").json
        site = create_app(memory, None, Address("127.0.0.1", served.port, None), served.keys)
    yield from (f"route {each.path}" for each in site.routes)
    named = described["components"]["schemas"]
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            for side, body in (("takes", operation.get("requestBody")), ("gives", operation["responses"]["200"])):
                schema = body["content"]["application/json"]["schema"] if body else {}
                yield from _schema(f"route {method.upper()} {path} {side} ", schema, named, is_input=side == "takes")


def _schema(path, schema, named, is_input, within=()):
    if name := schema.get("$ref", "").rpartition("/")[2]:
        if name not in within:
            yield from _schema(path, named[name], named, is_input, (*within, name))
        return
    for choice in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from _schema(path, choice, named, is_input, within)
    yield from (f"{path} may be {value}" for value in schema.get("enum", ()) if is_input)
    if "items" in schema:
        yield from _schema(f"{path}[]", schema["items"], named, is_input, within)
    for key, inner in schema.get("properties", {}).items():
        yield f"{path}.{key}"
        yield from _schema(f"{path}.{key}", inner, named, is_input, within)
    if is_input and "properties" in schema:
        yield f"{path.rstrip()} needs {', '.join(sorted(schema.get('required', ()))) or 'nothing'}"
