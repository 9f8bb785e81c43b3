"""A memory with something of every kind, and ways to tell whether two are the same."""

import os
import subprocess
import sys
from contextlib import closing

from quoth import Memory, StoreError
from quoth.core.notes import FileChange
from quoth.core.review import Entity, ProposedChange, ProposedDecision, ProposedMention, ProposedTask, Quote
from quoth.store import Store, schema
from support.exports import native, numbered

ODD_TEXT = "a NUL \0, half a pair \ud83d and 海"
ODD_MEMBER = "wa:" + "Ünï/../" * 30
# Ends the process, as a kill would, at the n-th commit, rename or removal.
_DYING = """
import os, sys
from contextlib import contextmanager
from quoth.cli.app import run
from quoth.store.postgres.database import Postgres
from quoth.store.sqlite.database import Sqlite
left = int(sys.argv[1])
def step():
    global left
    left -= 1
    if not left:
        os._exit(9)
def dying(transaction):
    @contextmanager
    def wrapped(self, *spaces):
        with transaction(self, *spaces):
            yield
        step()
    return wrapped
Sqlite.transaction, Postgres.transaction = dying(Sqlite.transaction), dying(Postgres.transaction)
sys.dont_write_bytecode = True
sys.addaudithook(lambda event, _: event in ("os.rename", "os.link", "shutil.rmtree") and step())
sys.exit(run(sys.argv[2:]))
"""


def fill(memory, folder):
    talk = ["The ferry leaves at nine", "Ana Ruiz will book it", ODD_TEXT, {"conversation": "old", "text": "binned"}]
    memory.imports.run(native(folder / "talk.jsonl", *talk, *numbered(range(20), conversation="long")), unlinked=True)
    memory.conversations.trash("old")
    memory.summaries().run()
    ferry, booking = (Quote(each["ref"], each["text"]) for each in [*memory.export()][:2])
    files = [FileChange("Ferry.md", None, b"It leaves at nine.\n")]
    proposals = [
        ProposedTask(quote=booking, text="Book the ferry"),
        ProposedDecision(quote=ferry, text="We take the ferry", title="Crossing"),
        ProposedMention(quote=booking, entity=Entity("Ana Ruiz")),
        ProposedTask(quote=ferry, text="Swim"),
        ProposedChange(
            operation="create",
            what="Add Ferry",
            rationale="Due.",
            confidence=0.9,
            files=files,
            evidence=[ferry, booking],
        ),
    ]
    review = memory.review()
    task, decision, mention, swim, _ = (each.ref for each in review.submit(proposals, by="test").queued)
    review.accept(task)
    review.accept(decision)
    review.accept(mention, entities={"Ana Ruiz": Entity("Ana Ruiz")})
    review.reject(swim)
    agent = memory.agent()
    agent.profile.add("tone", "Keep it short", category="communication")
    agent.profile.set_field("given_name", "Ana")
    agent.handoffs.write(settled=["Tickets are bought"], project="trip")
    bot = memory.agent("Family")
    for id in ("wa:1", ODD_MEMBER):
        bot.record("group", "I am in", role="human", author_id=id, author_name="Ben")
        bot.members.write_note(id, f"No walnuts for {id[:4]}")
    memory.tokens.create("laptop")


def rows(home, url=None):
    """Every row that a copy keeps as a row, by table."""
    with closing(Store(home, url)) as store:
        return {
            table.name: sorted(store._db.rows(f"SELECT * FROM {table.name}"), key=repr)
            for table in schema.tables()
            if table.name not in ("facts", "member_notes", "vectors", "vector_heads")
        }


def files(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def seen(home):
    """What a user sees of the filled memory, in the store that the environment names."""
    with Memory(home) as memory:
        members = memory.agent("Family").members
        return {
            "rows": rows(home, memory.settings.database_url),
            "member notes": [members.note(id) for id in ("wa:1", ODD_MEMBER)],
            "notes": [(note.ref, note.path, note.version) for note in memory.vault().notes()],
            "history": memory.vault().history(),
        }


def is_unfinished(home):
    try:
        with Memory(home) as memory:
            memory.people.list()
    except StoreError as error:
        assert "not finished" in str(error)
        return True
    return False


def killed_at(step, *args):
    """Run a command that dies at one of its steps. False if it had fewer, and ended well."""
    done = subprocess.run([sys.executable, "-c", _DYING, str(step), *map(os.fspath, args)], capture_output=True)
    assert done.returncode in (0, 9), done.stderr
    return done.returncode == 9
