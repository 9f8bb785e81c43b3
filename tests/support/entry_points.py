"""Every door to a space, behind one call: `door(space, operation, **values)`.

Each door has a table of the operations that it offers. In a template, `{name}` stands for a value. An operation
whose name starts with `ref:` takes a ref of the kind that follows, and one with `list:` takes nothing.
"""

import io
import json
import re
from contextlib import redirect_stderr, redirect_stdout
from typing import ClassVar, NamedTuple
from urllib.parse import urlencode

from mcp import Client

from quoth import Claim, NotFound, QuothError
from quoth.cli.app import run
from quoth.hooks.runner import HookRun
from quoth.mcp.server import stdio_server
from support.exports import native
from support.hosts import Live
from support.mcp_clients import over_http

# The same in every space, as are all ids and names.
PROJECT = "boats"
TURN = {"conversation": "{chat}", "text": "{text}", "id": "{id}", "author_id": "{member}", "author_name": "{name}"}
PREFERENCE = {"key": "{key}", "value": "{text}", "category": "workflow"}
EVIDENCE = {"key": "tabs", "evidence": ["{ref}"]}
CLAIM = {"kind": "task", "ref": "{ref}", "quote": "ferry", "text": "{text}"}
NOTE = {"summary": "{text}", "type": "Lesson", "tags": ["tool/ferry"]}
_CITING = {"title": "Harbour", "text": "More", "cites": ["{ref}"]}
# A proposal that is refused is no error.
_DROPPED = re.compile(r"dropped(?!=0)")


class Answer(NamedTuple):
    done: bool
    text: str


def filled(template, values):
    if isinstance(template, dict):
        return {key: filled(each, values) for key, each in template.items()}
    if isinstance(template, list | tuple):
        return [filled(each, values) for each in template]
    return template.format(**values) if isinstance(template, str) else template


def _some(hits):
    """A filter by an unknown author is no error, so its notice stands for the refusal."""
    if not hits:
        raise NotFound(" ".join(hits.notices))
    return hits


def _words(lines):
    """A table from lines of an operation, two spaces and its words."""
    pairs = (line.strip().split("  ", 1) for line in lines.strip().splitlines())
    return {operation: words.split() for operation, words in pairs}


class Door:
    OPERATIONS: ClassVar[dict]

    def __init__(self, house):
        self.house = house

    def __call__(self, space, operation, **values):
        if operation == "import":
            turn = {"conversation": values["chat"], "id": values["id"], "text": values["text"], "author": "Ana"}
            values["file"] = native(self.house.folder / "export.jsonl", turn | {"role": "human"})
        done, text = self.send(space, self.OPERATIONS[operation], values)
        return Answer(done and not _DROPPED.search(text), text)


class Library(Door):
    OPERATIONS: ClassVar = {
        "import": lambda m, s, file, **_: m.imports.run(file, space=s, unlinked=True),
        "trash": lambda m, s, chat: m.conversations.trash(chat, space=s),
        "restore": lambda m, s, chat: m.conversations.restore(chat, space=s),
        "accept": lambda m, s, ref: m.review(s).accept(ref),
        "forget": lambda m, s, word: m.forgetting(s).carry_out(m.forgetting(s).plan(matching=word)),
        "forget chat": lambda m, s, chat: m.forgetting(s).carry_out(m.forgetting(s).plan(conversations=[chat])),
        "forget all": lambda m, s: m.forgetting(s).carry_out(m.forgetting(s).plan(everything=True)),
        "search": lambda m, s, query: (hits := m.search(query, space=s, limit=100), hits.notes),
        "read": lambda m, s, chat: m.read(chat, space=s),
        "proposals": lambda m, s: m.review(s).list(),
        "tasks": lambda m, s: m.tasks(s).list(),
        "note": lambda m, s, title: m.vault(s).read(title),
        "list:export": lambda m, s: list(m.export(space=s)),
        "list:conversations": lambda m, s: [m.conversations.list(space=s, trashed=each) for each in (False, True)],
        "list:sessions": lambda m, s: m.sessions.list(space=s),
        "list:people": lambda m, s: (m.people.list(space=s), m.people.handles(space=s), m.tokens.list(space=s)),
        "list:graph": lambda m, s: m.graph(s).export(),
        "ref:any read": lambda m, s, ref: m.read(ref, space=s),
        "ref:message outline": lambda m, s, ref: m.read(ref, space=s, view="outline"),
        "ref:message after": lambda m, s, ref: m.read("crew", space=s, after=ref),
        "ref:message caption": lambda m, s, ref: m.caption(ref, "A boat", space=s),
        "ref:message forget": lambda m, s, ref: m.forgetting(s).plan(messages=[ref]),
        "ref:conversation search": lambda m, s, ref: m.search("ferry", space=s, conversation=ref),
        "ref:conversation forget": lambda m, s, ref: m.forgetting(s).plan(conversations=[ref]),
        "ref:conversation trash": lambda m, s, ref: m.conversations.trash(ref, space=s),
        "ref:conversation restore": lambda m, s, ref: m.conversations.restore(ref, space=s),
        "ref:person search": lambda m, s, ref: _some(m.search("ferry", space=s, author=ref)),
        "ref:person links": lambda m, s, ref: m.people.links(ref, space=s),
        "ref:handle unlink": lambda m, s, ref: m.people.unlink(ref, space=s),
        "ref:task close": lambda m, s, ref: m.tasks(s).close(ref),
        "ref:proposal accept": lambda m, s, ref: m.review(s).accept(ref),
        "ref:token revoke": lambda m, s, ref: m.tokens.revoke(ref, space=s),
    }

    def send(self, space, work, values):
        try:
            return True, repr(self.perform(space, work, values))
        except QuothError as error:
            return False, str(error)

    def perform(self, space, work, values):
        return work(self.house.memory, space, **values)


class Agent(Library):
    OPERATIONS: ClassVar = {
        "record": lambda a, **values: a.record(**filled(TURN, values)),
        "retract": lambda a, chat, id: a.retract(chat, id),
        "prefer": lambda a, **values: a.profile.add(**filled(PREFERENCE, values)),
        "unprefer": lambda a, key: a.profile.forget(key),
        "hand off": lambda a, text: a.handoffs.write(settled=[text], project=PROJECT),
        "describe": lambda a, member, text: a.members.write_note(member, text),
        "undescribe": lambda a, member: a.members.delete_note(member),
        "claim": lambda a, **values: a.propose(Claim(**filled(CLAIM, values))),
        "write": lambda a, title, text: a.notes.create(title, text, **filled(NOTE, {"text": text})),
        "search": lambda a, query: (hits := a.search(query, limit=100), hits.notes),
        "read": lambda a, chat: a.read(chat),
        "profile": lambda a: a.profile.read(),
        "handoff": lambda a: a.handoffs.latest(PROJECT),
        "member": lambda a, member: a.members.note(member),
        "note": lambda a, title: a.notes.read(title),
        "list:context": lambda a: a.context("crew", "ferry", caller="wa:1", also=["team", "trip"]),
        "list:direct": lambda a: a.context("alone", "ferry", caller="wa:1", direct=True),
        "list:members": lambda a: [a.members.list(chat) for chat in a.members.chats()],
        "list:sessions": lambda a: (a.sessions(), a.projects()),
        "list:graph": lambda a: a.graph.query("ferry"),
        "ref:any read": lambda a, ref: a.read(ref),
        "ref:message evidence": lambda a, ref: a.profile.reinforce("tabs", evidence=[ref]),
        "ref:message claim": lambda a, ref: a.propose(Claim(**filled(CLAIM, {"ref": ref, "text": "Look"}))),
        "ref:conversation file": lambda a, ref: a.file(ref),
        "ref:message cite": lambda a, ref: a.notes.append("Harbour", "More", cites=[ref]),
        "ref:conversation context": lambda a, ref: a.context(ref, "ferry", also=[ref]),
        "ref:conversation members": lambda a, ref: a.members.list(ref),
        "ref:conversation hand off": lambda a, ref: a.handoffs.write(settled=["Done"], conversation=ref),
        "ref:conversation retract": lambda a, ref: a.retract(ref, "0"),
        "ref:handoff get": lambda a, ref: a.handoffs.get(ref),
        "ref:note append": lambda a, ref: a.notes.append(ref, "More"),
        "ref:note explain": lambda a, ref: a.graph.explain(ref),
    }

    def perform(self, space, work, values):
        return work(self.house.memory.agent(space), **values)


class CommandLine(Door):
    OPERATIONS = _words(
        """
        import  import {file} --unlinked
        trash  trash {chat}
        restore  restore {chat}
        prefer  profile add {key} {text} --category workflow
        unprefer  profile forget {key}
        hand off  handoff write --settled {text} --project boats
        describe  members note {member} {text}
        undescribe  members note {member} --delete
        accept  review accept {ref}
        write  note create {title} {text} --summary {text} --type Lesson --tag tool/ferry
        forget  forget --matching {word} --yes
        forget chat  forget --conversation {chat} --yes
        forget all  forget --everything --yes
        search  search {query} --limit 100 --json
        read  read {chat}
        profile  profile
        handoff  handoff --project boats
        member  members note {member}
        proposals  review list --json
        tasks  tasks
        note  note show {title}
        list:export  export
        list:conversations  conversations --json
        list:sessions  sessions --json
        list:people  people handles --json
        list:members  members --json
        list:handoffs  handoff list --json
        list:graph  graph export
        list:tokens  tokens list
        list:status  status --json
        ref:any read  read {ref}
        ref:message caption  caption {ref} Boat
        ref:message evidence  profile reinforce tabs --evidence {ref}
        ref:message cite  note append Harbour More --cite {ref}
        ref:message forget  forget {ref} --dry-run
        ref:conversation sessions  sessions {ref}
        ref:conversation summarize  summarize {ref}
        ref:conversation insights  insights {ref}
        ref:conversation curate  curate {ref} --dry-run
        ref:conversation members  members list {ref}
        ref:conversation trash  trash {ref}
        ref:conversation restore  restore {ref}
        ref:person show  people show {ref}
        ref:person rename  people rename {ref} Zoe
        ref:person link  people link Ben {ref}
        ref:person merge  people merge {ref} {ref}
        ref:person forget  forget --person {ref} --dry-run
        ref:person owner  people owner {ref}
        ref:handle unlink  people unlink {ref}
        ref:handoff show  handoff show {ref}
        ref:note history  note history {ref}
        ref:note set  note set {ref} status done
        ref:task close  tasks close {ref}
        ref:task edit  tasks edit {ref} Swim
        ref:proposal reword  review reword {ref} Swim
        ref:proposal show  review show {ref}
        ref:proposal reject  review reject {ref}
        ref:token revoke  tokens revoke {ref}
        """
    )

    def send(self, space, words, values):
        with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
            status = run([*filled(words, values), "--space", space, "--home", str(self.house.memory.home)])
        return status == 0, printed.getvalue()


class Hooks(Door):
    OPERATIONS: ClassVar = {
        "capture": ("stop", {}),
        "profile": ("start", {}),
        "list:reminders": ("prompt", {"prompt": "What did we say about the ferry tickets?"}),
    }

    def __init__(self, house):
        super().__init__(house)
        self._lives = {}

    def send(self, space, event, values):
        """Each space has a transcript of its own, with the same session id, project and ids of turns."""
        if space not in self._lives:
            self._lives[space] = Live("claude-code", self.house.folder / f"agent{len(self._lives)}")
        live, (moment, fields) = self._lives[space], event
        if "text" in values:
            live.say(values["text"], "Noted.")
        given = self.house.folder / "event"
        given.write_text(live.event(moment, **fields), "utf-8")
        with given.open("rb") as file, redirect_stdout(io.StringIO()) as printed:
            HookRun(["--home", str(self.house.memory.home), "--space", space]).run(file.fileno())
        return True, printed.getvalue()


class McpOverHttp(Door):
    OPERATIONS: ClassVar = {
        "record": ("memory_record", TURN),
        "prefer": ("preference_change", {"action": "add"} | PREFERENCE),
        "unprefer": ("preference_change", {"action": "forget", "key": "{key}"}),
        "hand off": ("handoff", {"action": "write", "settled": ["{text}"], "project": PROJECT}),
        "describe": ("member_note", {"action": "replace", "member": "{member}", "text": "{text}"}),
        "undescribe": ("member_note", {"action": "delete", "member": "{member}"}),
        "claim": ("propose", {"action": "insights", "insights": [CLAIM]}),
        "write": ("note_write", {"action": "create", "title": "{title}", "text": "{text}"} | NOTE),
        "search": ("memory_search", {"query": "{query}", "limit": 100, "budget": 8000}),
        "read": ("memory_read", {"ref": "{chat}"}),
        "profile": ("profile_read", {}),
        "handoff": ("handoff", {"action": "read", "project": PROJECT}),
        "member": ("member_note", {"action": "read", "member": "{member}"}),
        "note": ("memory_read", {"ref": "{title}"}),
        "list:sessions": ("memory_list", {}),
        "list:graph": ("graph", {"ask": "tagged", "about": "tool/ferry"}),
        "ref:any read": ("memory_read", {"ref": "{ref}"}),
        "ref:message evidence": ("preference_change", {"action": "reinforce"} | EVIDENCE),
        "ref:message claim": ("propose", {"action": "insights", "insights": [CLAIM | {"text": "Look"}]}),
        "ref:conversation file": ("propose", {"action": "file", "ref": "{ref}"}),
        "ref:message cite": ("note_write", {"action": "append"} | _CITING),
        "ref:conversation search": ("memory_search", {"query": "ferry", "conversation": "{ref}"}),
        "ref:conversation hand off": ("handoff", {"action": "write", "settled": ["Done"], "conversation": "{ref}"}),
        "ref:note explain": ("graph", {"ask": "explain", "about": "{ref}"}),
        "ref:note archive": ("propose", {"action": "archive", "notes": ["{ref}"], "why": "Old"}),
    }

    def __init__(self, house):
        super().__init__(house)
        self._clients = {}

    def client(self, space):
        return over_http(f"{self.house.served.url}/mcp", self.house.token(space))

    def send(self, space, request, values):
        house, (tool, arguments) = self.house, filled(request, values)
        if (token := house.token(space)) not in self._clients:
            self._clients[token] = house.stack.enter_context(
                house.portal.wrap_async_context_manager(self.client(space))
            )
        result = house.portal.call(self._clients[token].call_tool, tool, arguments)
        return not result.is_error, "".join(block.text for block in result.content)


class McpOfAHost(McpOverHttp):
    def client(self, space):
        return Client(stdio_server(self.house.memory, space))


class Api(Door):
    OPERATIONS: ClassVar = {
        "record": ("record", TURN),
        "prefer": ("profile/add", PREFERENCE),
        "unprefer": ("profile/forget", {"key": "{key}"}),
        "describe": ("members/write_note", {"id": "{member}", "text": "{text}"}),
        "undescribe": ("members/delete_note", {"id": "{member}"}),
        "claim": ("propose", {"claims": [CLAIM]}),
        "search": ("search", {"query": "{query}", "limit": 100}),
        "read": ("read", {"ref": "{chat}"}),
        "profile": ("profile/read", {}),
        "member": ("members/note", {"id": "{member}"}),
        "note": ("read", {"ref": "{title}"}),
        "list:context": ("context", {"conversation": "crew", "query": "ferry", "caller": "wa:1", "also": ["team"]}),
        "list:sessions": ("sessions", {}),
        "list:members": ("members/list", {"conversation": "crew"}),
        "ref:any read": ("read", {"ref": "{ref}"}),
        "ref:message evidence": ("profile/reinforce", EVIDENCE),
        "ref:message claim": ("propose", {"claims": [CLAIM | {"text": "Look"}]}),
        "ref:conversation search": ("search", {"query": "ferry", "conversation": "{ref}"}),
        "ref:conversation context": ("context", {"conversation": "{ref}", "query": "ferry", "also": ["{ref}"]}),
        "ref:conversation members": ("members/list", {"conversation": "{ref}"}),
        "ref:note archive": ("propose", {"note_edits": [{"operation": "archive", "notes": ["{ref}"], "why": "Old"}]}),
    }

    def send(self, space, request, values):
        """The address names a space as the site's do, which must not count for anything."""
        path, body = filled(request, values)
        bearer = {"Authorization": f"Bearer {self.house.token(space)}"}
        answer = self.house.served.request("POST", f"/api/v1/{path}?space=work", json.dumps(body), bearer)
        assert answer.status < 500, answer.text
        return answer.status == 200, answer.text


class Site(Door):
    OPERATIONS = _words(
        """
        trash  POST /trash/add ref={chat}
        restore  POST /trash/restore ref={chat}
        unprefer  POST /profile/forget key={key}
        accept  POST /review/accept ref={ref}
        search  GET /search q={query} limit=100
        read  GET /conversations/{chat_ref}
        profile  GET /profile
        tasks  GET /tasks
        proposals  GET /review/list
        note  GET /notes/named name={title}
        list:overview  GET /
        list:conversations  GET /conversations
        list:trash  GET /trash
        list:people  GET /people
        list:notes  GET /notes
        list:suggestions  GET /search
        list:own conversations  GET /conversations author=You
        list:review  GET /review
        list:runs  GET /runs
        list:archive  GET /archive
        ref:any open  GET /open/{ref}
        ref:message show  GET /messages/{ref}
        ref:message text  GET /messages/{ref}/text
        ref:session show  GET /sessions/{ref}
        ref:message after  GET /conversations/{chat_ref} after={ref}
        ref:message forget  GET /forget messages={ref}
        ref:conversation show  GET /conversations/{ref}
        ref:conversation forget  GET /forget conversation={ref}
        ref:conversation trash  POST /trash/add ref={ref}
        ref:conversation restore  POST /trash/restore ref={ref}
        ref:person show  GET /people/{ref}
        ref:person rename  POST /people/{ref}/rename name=Zoe
        ref:person owner  POST /people/{ref}/owner
        ref:handle show  GET /people/handles/{ref}
        ref:handle note  POST /people/handles/{ref}/note text=Hello
        ref:handle link  POST /people/handles/{ref}/link name=Zoe
        ref:handle unlink  POST /people/handles/{ref}/unlink
        ref:note show  GET /notes/{ref}
        ref:task close  POST /profile/tasks/{ref}/close
        ref:task edit  POST /profile/tasks/{ref}/edit text=Swim
        ref:task delete  POST /profile/tasks/{ref}/delete
        ref:proposal show  GET /review ref={ref}
        ref:proposal reject  POST /review/reject ref={ref}
        """
    )

    def send(self, space, words, values):
        chats = self.house.memory.conversations.list(space=space)
        values["chat_ref"] = next((each.ref for each in chats if each.source_id == values.get("chat", "crew")), None)
        served, (method, path, *pairs) = self.house.served, filled(words, values)
        fields = dict(pair.split("=", 1) for pair in pairs) | {"space": space}
        answer = served.post(path, **fields) if method == "POST" else served.get(f"{path}?{urlencode(fields)}")
        while answer.status == 303:
            answer = served.get(answer.headers["Location"].partition("#")[0])
        assert answer.status < 500, answer.text
        return answer.status == 200, answer.text


DOORS = (Library, Agent, CommandLine, Hooks, McpOverHttp, McpOfAHost, Api, Site)
