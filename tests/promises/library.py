"""The library's public calls and types. The reference is generated from this list, and so is the snapshot."""

import dataclasses
import importlib
import inspect
from operator import attrgetter

import quoth
import quoth.sources

# Other methods without an underscore are for Quoth's own front ends, and may change.
CALLS = {
    "memory": "search read resume_command caption export agent user check ping close summaries insights curator review"
    " tasks vault graph forgetting",
    "memory.imports": "run",
    "memory.indexes": "update status following",
    "memory.conversations": "list projects trash restore",
    "memory.sessions": "list",
    "memory.people": "list get page handles conversations links preferences add rename link unlink merge set_owner"
    " remove",
    "memory.agent()": "space zone record record_messages retract context search read recall show sessions projects"
    " propose file check_attachment check_download",
    "memory.user(id)": "id context threads history export erase erase_thread",
    "memory.agent().members": "list join leave alias note write_note delete_note",
    "memory.agent().profile": "read get add reinforce update contradict merge forget fields set_field clear_field",
    "memory.agent().handoffs": "write latest list get",
    "memory.agent().notes": "read create remember append",
    "memory.agent().graph": "query search explain path hubs tagged of_project",
    "memory.summaries()": "run",
    "memory.insights()": "run standing_orders",
    "memory.curator()": "curate estimate propose",
    "memory.review()": "list get candidates accept reject reword drafts undo",
    "memory.tasks()": "list get close reopen edit delete",
    "memory.vault()": "notes read create remember append add_to_property remove_property replace_body replace_text"
    " set_property undo history restore lint",
    "memory.graph()": "query search explain path hubs tagged export rebuild of_file",
    "memory.forgetting()": "plan carry_out is_unfinished",
    "memory.copies": "backup restore export migrate",
    "memory.tokens": "create list revoke",
    "quoth.Setup(memory)": "plan run",
}
# The modules of `quoth.integrations`. Each exports its `__all__`, and these methods beside its framework's.
ADAPTERS = {"openai_agents": "QuothSession.add_context", "langgraph": "", "pydantic_ai": ""}
# What types have beside their fields.
ATTRIBUTES = {
    "Attachment": "usable",
    "CheckReport": "agrees",
    "File": "folder head head_text open stem suffix",
    "ForgetPlan": "is_empty",
    "GitCommit": "line",
    "ImportSummary": "outcome",
    "LimitedList": "has_more",
    "Portrait": "in_project",
    "Recorded": "ref",
    "Work": "branch",
}
# Programs make these, so the order of their arguments is promised too.
ARGUMENT_TYPES = {"Async", "Attachment", "Quoted", "Claim", "NoteEdit", "Chat", "Omitted", "Problem", "Source", "Turn"}


def calls(memory):
    """Each topic's path, its class, and its public members by name: functions and properties, or None for a field."""
    for path, names in CALLS.items():
        topic = eval(path, {"memory": memory, "quoth": quoth, "id": 1})
        members = {name: getattr(type(topic), name, None) for name in names.split()}
        assert all(member or hasattr(topic, name) for name, member in members.items()), path
        yield path, type(topic), members


def types():
    """Each exported class but those that `CALLS` covers, with its path."""
    covered = (quoth.Memory, quoth.AgentMemory, quoth.UserMemory, quoth.Setup)
    for module in (quoth, quoth.sources):
        for name in module.__all__:
            if inspect.isclass(kind := getattr(module, name)) and kind not in covered:
                yield f"{module.__name__}.{name}", kind


def adapters():
    """Each adapter's module, with its public functions and classes by name."""
    for name, methods in ADAPTERS.items():
        module = importlib.import_module(f"quoth.integrations.{name}")
        yield module, {each: attrgetter(each)(module) for each in (*module.__all__, *methods.split())}


def attributes(kind):
    fields = [each.name for each in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    others = ATTRIBUTES.get(kind.__name__, "").split()
    assert all(hasattr(kind, name) for name in others), kind
    return [name for name in (*fields, *getattr(kind, "_fields", ()), *others) if not name.startswith("_")]


def parameters(function):
    listed = inspect.signature(function).parameters.values()
    return [each for each in listed if each.name != "self" and not each.name.startswith("_")]


def facts(memory):
    yield from (f"{module.__name__}.{name}" for module in (quoth, quoth.sources) for name in module.__all__)
    yield from _arguments("quoth.Memory", quoth.Memory)
    yield from _arguments("quoth.Setup", quoth.Setup)
    for path, kind in types():
        if issubclass(kind, BaseException):
            yield from (f"{path} is a {base.__name__}" for base in kind.__mro__[1:-3])
        elif kind.__name__ in ARGUMENT_TYPES:
            yield from _arguments(path, kind)
        yield from (f"{path}.{name}" for name in attributes(kind))
    for module, members in adapters():
        for name, member in members.items():
            yield from _arguments(f"{module.__name__}.{name}", member)
    for path, _, members in calls(memory):
        for name, member in members.items():
            yield f"{path}.{name}"
            if inspect.isfunction(member):
                yield from _arguments(f"{path}.{name}", member)


def _arguments(path, function):
    required = []
    for place, each in enumerate(parameters(function), 1):
        stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
        default = f"={each.default!r}" if isinstance(each.default, str | int | float | None) else ""
        position = f" at {place}" if each.kind <= each.POSITIONAL_OR_KEYWORD else ""
        yield f"{path}({stars}{each.name}{default}){position}"
        required += [each.name] if each.default is each.empty and not stars else []
    yield f"{path} needs {', '.join(required) or 'nothing'}"
