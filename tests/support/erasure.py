"""Forgetting, and looking for what is left without Quoth's help."""

import subprocess
import sys

from quoth.store.schema import tables

SECRET = "Quillwortzebra"
SENTENCE = f"The vault code in Lisbon is {SECRET} until March"
# In a process of its own, since closing the database's file would drop this one's locks.
_SEARCH = """
import sys, pathlib
home, wanted = pathlib.Path(sys.argv[1]), sys.argv[2].encode().lower()
for path in home.rglob("*"):
    if wanted in path.name.encode().lower() or (path.is_file() and wanted in path.read_bytes().lower()):
        print(path.relative_to(home))
"""


def files_with(home, text=SECRET):
    command = [sys.executable, "-S", "-c", _SEARCH, str(home), text]
    return sorted(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines())


def rows(memory, table):
    return memory._store._db.rows(f"SELECT * FROM {table}")


def tables_with(memory, text=SECRET):
    return {table.name for table in tables() if text.lower() in repr(rows(memory, table.name)).lower()}


def copies(memory, text=SECRET):
    """The tables and the files that hold a text, and the word index if it has the term."""
    indexed = any(memory._services.engine.indexed_words(id, [text]) for id in memory._store.spaces.all().values())
    return sorted(tables_with(memory, text)) + files_with(memory.home, text) + ["index terms"] * indexed


def forget(memory, space=None, **selection):
    forgetting = memory.forgetting(space)
    report = forgetting.carry_out(forgetting.plan(**selection))
    assert report.left == ()
    assert memory.check().differences == ()
    return report


def note(memory, title, body, cites=()):
    memory.vault().create(title, body, summary="A place.", type="Decision", tags=["domain/travel"], cites=cites)


def texts(memory, space=None):
    return [record["text"] for record in memory.export(space=space)]


def ref_of(memory, text):
    return next(record["ref"] for record in memory.export() if text in record["text"])
