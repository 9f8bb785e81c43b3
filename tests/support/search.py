"""A real record with recall on it, filled directly, for the tests of search."""

import os
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

import pytest

from quoth.core.settings import Settings
from quoth.core.times import to_micros
from quoth.core.turns import Chat, Turn
from quoth.search import SearchEngine
from quoth.search.vectors.embedder import Embedder
from quoth.search.vectors.model_files import EmbedderUnavailable, download, locate
from quoth.search.words.packed_blocks import text_digest
from quoth.store import Store
from quoth.store.people import HandleKey
from quoth.store.timeline import BatchOrigin, MessageDraft

START = datetime(2024, 3, 4, 9, tzinfo=UTC)
DEFAULT_MODEL = Settings().embedder
SMALL_TALK = [
    "Morning! How did you sleep?",
    "The printer on the second floor is jammed again.",
    "I'll bring soup for lunch.",
    "Has anybody seen my blue umbrella?",
    "The quarterly numbers look fine to me.",
    "Let's repaint the fence in spring.",
    "That film was much too long.",
]


@cache
def _problem_with(model):
    try:
        locate(model) or download(model)
    except EmbedderUnavailable as error:
        return str(error)


def need_model(model=DEFAULT_MODEL):
    if problem := _problem_with(model):
        pytest.skip(problem)
    return model


class Corpus:
    def __init__(self, home, embedder="none", space="default", timezone="UTC", url=None):
        self.home = home
        self.store = Store(home, url or os.environ.get("QUOTH_DATABASE_URL"))
        self.recall = SearchEngine(self.store, home / "index", Settings(embedder=embedder, timezone=timezone))
        with self.store.transaction():
            self.space = self.store.spaces.ensure(space)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.recall.close()
        self.store.close()

    def say(self, *lines, chat="chat", at=START, author="Ana", role="human", kind="message"):
        """Each line is a text, or a dict of what differs from the arguments. Lines are a minute apart."""
        turns = []
        for number, line in enumerate(lines):
            usual = {"author": author, "role": role, "kind": kind, "time": at and at + timedelta(minutes=number)}
            turns.append(Turn(**usual | (line if isinstance(line, dict) else {"text": line})))
        with self.store.transaction():
            drafts = [
                MessageDraft(turn, turn.time and to_micros(turn.time), 0, None, self.handle(turn.author), None)
                for turn in turns
            ]
            return self.store.timeline.add(BatchOrigin(self.space, self.conversation(chat), None, "test"), drafts)

    def conversation(self, chat):
        conversations = self.store.conversations
        with self.store.transaction():
            known = conversations.by_source_id(self.space, "native", chat)
            return known or conversations.create(self.space, "native", Chat(id=chat), None)

    def handle(self, author):
        key = HandleKey("native", None, author, None)
        with self.store.transaction():
            return (
                author and (self.store.handles.find(self.space, key) or self.store.handles.create(self.space, key)).id
            )

    def erase(self, message_id):
        """Replace a message's text, and leave the indexes to whoever uses them next."""
        with self.store.transaction():
            self.store.editor.reword(self.space, message_id, MessageDraft(Turn("gone", "human"), *[None] * 5))
            self.store.spaces.note_erasure(self.space)

    def index(self):
        return [*self.recall.index_words(self.space), *self.recall.embed(self.space)]

    def search(self, query, **options):
        return self.recall.search(self.space, query, **options)

    def texts(self, query, **options):
        return [hit.text for hit in self.search(query, **options)]


def many_chats(corpus, count=12):
    with corpus.store.transaction():
        for number in range(count):
            corpus.say(f"kayak number {number}", chat=f"chat {number}")


def marked(hit):
    return [hit.text[start:end] for start, end in hit.marks]


def passage(hit):
    return hit.text[slice(*hit.passage)]


def count_embedded(monkeypatch):
    """The passages that the real model is given from now on, but for those that it tries itself with."""
    given, passages = [], Embedder.passages

    def counting(self, texts):
        given.extend(texts if hasattr(self, "width") else ())
        return passages(self, texts)

    monkeypatch.setattr(Embedder, "passages", counting)
    return given


def holders_of_digest(corpus, text):
    """The index files, and the table, that hold something under this text's digest."""
    digest, vectors = text_digest(text), corpus.store.vectors
    files = [path for path in corpus.home.glob("index/**/digests") if digest.to_bytes(8, "little") in path.read_bytes()]
    models = vectors.heads(corpus.space) if vectors else ()
    return files + [model for model in models if vectors.among(corpus.space, model, [digest])]


def once_idle(harm):
    """An index that was just opened is read once more by a thread, and cutting a file under a reader is a SIGBUS."""

    def is_busy(thread):
        with suppress(OSError):
            state = (thread / "stat").read_text().rpartition(") ")[2][0]
            return state != "S" and int(thread.name) != threading.get_native_id()

    def patient(path):
        deadline = time.monotonic() + 5
        while any(map(is_busy, Path("/proc/self/task").glob("*"))) and time.monotonic() < deadline:
            time.sleep(0.01)
        harm(path)

    return patient
