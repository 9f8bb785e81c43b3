"""The library's public names, with their arguments and fields, one fact on each line."""

import dataclasses
import inspect
from functools import cached_property

import quoth
import quoth.sources

# The methods that give a topic, whose own methods are public in turn.
TOPICS = {"agent", "curator", "forgetting", "graph", "insights", "review", "summaries", "tasks", "vault"}
# These have no underscore because Quoth's own doors call them. No page documents them, and they may change.
_INTERNAL = {
    "memory": "browser capture hides_conversations shared_kinds showing",
    "memory.agent().handoffs": "ensure",
    "memory.agent().members": "chats resolve",
    "memory.forgetting()": "erasures",
    "memory.graph()": "for_agent hub_names update",
    "memory.imports": "catch_up discover start",
    "memory.indexes": "catch_up",
    "memory.insights()": "hand_in",
    "memory.review()": "apply pending_paths submit",
    "memory.sessions": "manifests refresh",
    "memory.summaries()": "check_settings",
    "memory.tokens": "verify",
    "memory.vault()": "apply can_undo check check_folder diff for_agent hides hides_path listing load whole with_alias",
    "quoth.Hits": "add_notes",
    "quoth.ImportSummary": "include span",
    "quoth.sources.File": "drop_head has_its_size",
}
INTERNAL = {f"{owner}.{name}" for owner, names in _INTERNAL.items() for name in names.split()}


def facts(memory):
    for module in (quoth, quoth.sources):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield path
            if inspect.isclass(value):
                yield from _class(path, value)
            elif inspect.isfunction(value):
                yield from _arguments(path, inspect.signature(value))
    yield from _topic("memory", memory)


def _class(path, kind):
    if issubclass(kind, BaseException):
        yield from (f"{path} is a {base.__name__}" for base in kind.__mro__[1:-3])
    elif kind is not quoth.AgentMemory:
        if dataclasses.is_dataclass(kind) or issubclass(kind, tuple) or kind is quoth.Memory:
            yield from _arguments(path, inspect.signature(kind))
        if kind is not quoth.Memory:
            yield from (f"{path}.{name}" for name in _members(kind) if f"{path}.{name}" not in INTERNAL)


def _topic(path, topic):
    for name in _members(type(topic)):
        if (place := f"{path}.{name}") in INTERNAL:
            continue
        yield place
        value = getattr(topic, name)
        if inspect.ismethod(value):
            yield from _arguments(place, inspect.signature(value))
            if path == "memory" and name in TOPICS:
                yield from _topic(f"{place}()", value())
        elif type(value).__module__.startswith("quoth.") and not dataclasses.is_dataclass(value):
            yield from _topic(place, value)


def _members(kind):
    own = (vars(base) for base in kind.__mro__ if base.__module__.startswith("quoth."))
    members = {name: value for namespace in own for name, value in namespace.items() if not name.startswith("_")}
    return [name for name, value in members.items() if callable(value) or isinstance(value, property | cached_property)]


def _arguments(path, signature):
    required = []
    for place, each in enumerate(signature.parameters.values(), 1):
        if each.name.startswith("_"):
            continue
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        default = f"={each.default!r}" if isinstance(each.default, str | int | float | None) else ""
        position = f" at {place}" if each.kind <= each.POSITIONAL_OR_KEYWORD else ""
        yield f"{path}({stars}{each.name}{default}){position}"
        required += [each.name] if each.default is each.empty and not stars else []
    yield f"{path} needs {', '.join(required) or 'nothing'}"
