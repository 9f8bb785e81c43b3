"""The keys of each command's JSON, on a home that holds every kind of data."""

import json
import shlex
from pathlib import Path

from promises import filling, released
from support.cli import Cli
from support.commands import commands

from quoth import Memory

# Servers, the hook, whose output is the host's, and groups that only show their help.
WITHOUT_JSON = {"quoth", "quoth hook", "quoth mcp", "quoth serve", "quoth graph", "quoth note"}

SCRIPT = """
status
config
completion bash
sources
index
check
import {sample} --unlinked
search ferry --explain
search ferry --budget 500
read {message}
read {session}
read {note}
read {handoff}
read {pending}
conversations
sessions
projects
resume {coding}
caption {attachment} Tickets --space family
export
people
people list
people handles
people show "Ana Ruiz"
people add Dee
people remove Dee
people add Cho
people rename Cho Jo
people link {handle} Jo
people unlink {handle}
people merge Jo "Ben Okafor"
people owner "Ana Ruiz"
profile
profile show length
profile suggest
profile add tone Plain --category communication
profile reinforce tone
profile update tone Dry
profile contradict tone
profile merge length tone
profile set locale de-DE
profile clear locale
profile forget length
handoff
handoff list
handoff show {handoff}
handoff write --settled Done --project tides
members --space family
members list group --space family
members note wa:1 --space family
members alias 8@lid wa:1 --space family
note list
note show Ferry
note create Tent "It sleeps two." --type Entity --tag domain/travel --summary Gear
note append Tent "It is green."
note replace Tent green red
note set Tent colour red
note add Tent tags domain/gear
note unset Tent colour
note rewrite Rebasing "Do not." --version {version}
note history
note undo
note restore Outdated
note lint
graph hubs
graph query ferry
graph path Ferry Rebasing
graph explain Ferry
graph tagged domain/ops
graph export
graph rebuild
summarize --redo
insights errands
curate --dry-run
review
review list --accepted
review show {pending}
review reject {pending}
review accept {rejected}
tasks
tasks list
tasks reopen {task}
tasks edit {task} --due 2024-03-06
tasks close {task}
capture exclude --project tides
capture
capture list
capture include --project tides
connect cursor --yes
setup --yes
doctor
disconnect cursor --yes
tokens create second
tokens
tokens list
tokens revoke second
trash errands
restore errands
export --to {scratch}/files
backup {scratch}/backup.tar.gz
migrate --to {scratch}/moved
tasks delete {task}
review undo {rejected}
review reword {rejected} "Pack the big tent"
forget --matching ferry --dry-run
forget --matching ferry --yes
"""


def facts(scratch, capsys):
    released.unpack(sorted((Path(__file__).parent / "homes").glob("*/home.tar.gz"))[0], home := scratch / "home")
    quoth, names = Cli(home, capsys), _names(home) | {"sample": filling.SAMPLE, "scratch": scratch}
    known = {path for path, _ in commands()}
    for line in SCRIPT.strip().splitlines():
        words = [word.format(**names) for word in shlex.split(line)]
        command = next(each for each in (" ".join(["quoth", *words[:size]]) for size in (2, 1)) if each in known)
        out = quoth(*words, "--json").out
        yield from _keys(f"{command} gives ", json.loads(out))
    restored = Cli(scratch / "restored", capsys).json("restore", scratch / "backup.tar.gz")
    yield from _keys("quoth restore gives ", restored)
    yield from _keys("an error gives ", quoth.json("read", "nothing", status=2))
    for file in sorted((scratch / "files").rglob("*.json*")):
        text, place = file.read_text("utf-8"), file.relative_to(scratch / "files").as_posix()
        values = (
            map(json.loads, text.strip().split("\n"))
            if file.suffix == ".jsonl" and text
            else [json.loads(text or "{}")]
        )
        yield from (key for value in values for key in _keys(f"exported {place} has ", value))


def _names(home):
    with Memory(home) as memory:
        queue, vault = memory.review(), memory.vault()
        return {
            "pending": queue.list()[0].ref,
            "rejected": queue.list("rejected")[0].ref,
            "message": memory.search("ferry leaves")[0].ref,
            "attachment": next(each["ref"] for each in memory.export(space="family") if each["kind"] == "attachment"),
            "session": memory.sessions.list()[0].ref,
            "coding": memory.conversations.list(source="claude-code")[0].ref,
            "note": vault.read("Ferry").ref,
            "version": vault.read("Rebasing").version,
            "handoff": memory.agent().handoffs.list()[0].ref,
            "handle": next(each.ref for each in memory.people.handles() if each.name == "Greta Holm"),
            "task": memory.tasks().list(closed=True)[0].ref,
        }


def _keys(path, value):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            yield from _keys(f"{path}.{key}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _keys(f"{path}[]", inner)
