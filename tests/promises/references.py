"""Generates the pages under docs/reference from the code. Each keeps what was written above its marker."""

import dataclasses
import inspect
import re
import textwrap
from pathlib import Path

import click
from promises import front_ends, library
from support.commands import commands

from quoth.core.settings import Settings

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
MARKER = "<!-- `make docs` generates the rest from the code. -->\n"
_SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises):", re.MULTILINE)


def pages(memory):
    """The text that each page should have, by its path."""
    generated = {"commands": _commands(), "library": _library(memory), "tools": _tools(memory), "settings": _settings()}
    texts = {}
    for name, blocks in generated.items():
        path = FOLDER / f"{name}.md"
        written = path.read_text("utf-8").partition(MARKER)[0]
        texts[path] = f"{written}{MARKER}\n" + "\n\n".join(filter(None, blocks)) + "\n"
    return texts


def _table(headings, rows):
    lines = [" | ".join(str(cell).replace("|", "\\|") for cell in row) for row in (headings, *rows)]
    rule = "|" + "---|" * len(headings)
    return "\n".join([f"| {lines[0]} |", rule, *(f"| {line} |" for line in lines[1:])]) if rows else ""


def _commands():
    for path, command in list(commands())[1:]:
        context = click.Context(command)
        arguments = [each.make_metavar(context) for each in command.params if isinstance(each, click.Argument)]
        yield f"{'#' * len(path.split())} `{' '.join([path, *arguments])}`"
        # A paragraph that opens with a backspace holds examples, which `--help` shows.
        yield from (each for each in inspect.cleandoc(command.help).split("\n\n") if not each.startswith("\b"))
        records = [each.get_help_record(context) for each in front_ends.own_options(command)]
        yield _table(["Option", "Meaning"], [(f"`{flags}`", about.partition("  [")[0]) for flags, about in records])


def _tools(memory):
    for tool in front_ends.mcp_tools(memory):
        schema = tool.input_schema
        yield f"## `{tool.name}`"
        yield inspect.cleandoc(tool.description)
        rows = [
            (f"`{name}`", _json_type(each), _json_default(each, name in schema.get("required", ())), _about(each))
            for name, each in schema["properties"].items()
        ]
        yield _table(["Argument", "Type", "Default", "Meaning"], rows)


def _json_type(schema):
    if "anyOf" in schema:
        return " or ".join(_json_type(each) for each in schema["anyOf"] if each.get("type") != "null")
    if "enum" in schema:
        return ", ".join(f"`{value}`" for value in schema["enum"])
    if "items" in schema:
        return f"list of {_json_type(schema['items'])}"
    if "properties" in schema:
        return f"objects with {', '.join(f'`{key}`' for key in schema['properties'])}"
    limits = f", {schema['minimum']:,} to {schema['maximum']:,}" if {"minimum", "maximum"} <= schema.keys() else ""
    return f"{schema.get('type', 'object')}{limits}"


def _json_default(schema, is_required):
    return "required" if is_required else _value(schema.get("default"))


def _about(schema):
    return schema.get("description", "")


def _value(value):
    return "" if value is None else f"`{str(value).lower() if isinstance(value, bool) else value}`"


def _settings():
    settings = (each for each in dataclasses.fields(Settings) if each.metadata)
    rows = [(f"`{each.name}`", _value(each.default), each.metadata["about"]) for each in settings]
    yield "## Every setting"
    yield _table(["Setting", "Default", "Meaning"], rows)


def _library(memory):
    for path, kind, members in library.calls(memory):
        yield f"## `{path}`"
        yield from _docstring(kind)
        for name, member in members.items():
            if inspect.isfunction(member):
                yield f"### `{name}({_signature(member)})`"
                yield from _docstring(member)
            elif member:
                yield f"### `{name}`"
                yield from _docstring(member)
    for module, members in library.adapters():
        yield f"## `{module.__name__}`"
        yield from _docstring(module)
        for name, member in sorted(members.items()):
            yield f"### `{name}({_signature(member)})`"
            yield from _docstring(member)
    errors = {path: kind for path, kind in library.types() if issubclass(kind, BaseException)}
    yield "## Errors"
    rows = [(f"`{kind.__name__}`", f"`{kind.__base__.__name__}`", _line(kind.__doc__)) for kind in errors.values()]
    yield _table(["Error", "Base", "Cause"], rows)
    yield "## Types"
    for path, kind in library.types():
        if path not in errors:
            yield f"### `{path}`"
            yield from _docstring(kind)
            if others := [name for name in library.attributes(kind) if name not in documented(kind)]:
                yield f"{'Also' if documented(kind) else 'Fields'}: {', '.join(f'`{name}`' for name in others)}."


def _signature(function):
    plain = [each.replace(annotation=each.empty) for each in library.parameters(function)]
    # A function prints with its address, which differs in each run.
    return re.sub(r"<function .*? at 0x\w+>", "...", str(inspect.Signature(plain))[1:-1])


def _line(text):
    return " ".join((text or "").split())


def sections(subject):
    """A Google-style docstring as its opening text, and the body of each section by its heading."""
    text = inspect.getdoc(subject) or ""
    # A dataclass with no docstring is given its signature as one.
    opening, *parts = _SECTION.split("" if text.startswith(f"{getattr(subject, '__name__', '')}(") else text)
    return opening.strip(), dict(zip(parts[::2], parts[1::2], strict=True))


def _entries(body):
    """The name and the text of each entry in a section of arguments, attributes or errors."""
    entries = re.split(r"\n(?=\S)", textwrap.dedent(body.strip("\n")).strip())
    return [(name, _line(text)) for name, _, text in (entry.partition(":") for entry in entries if entry)]


def documented(subject):
    """The arguments or attributes that a docstring describes."""
    parts = sections(subject)[1]
    entries = _entries(parts.get("Args", "")) + _entries(parts.get("Attributes", ""))
    return {name.strip("* ") for names, _ in entries for name in names.split(",")}


def _docstring(subject):
    opening, parts = sections(subject)
    yield opening
    for heading, body in parts.items():
        if heading in ("Args", "Attributes"):
            yield "\n".join(f"- `{name}`: {text}" for name, text in _entries(body))
        elif heading == "Raises":
            yield "**Raises** " + " ".join(f"`{name}`: {text}" for name, text in _entries(body))
        else:
            yield f"**{heading}** {_line(body)}"
