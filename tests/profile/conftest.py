import json
from datetime import timedelta

import pytest
from support.profiles import START


@pytest.fixture
def profile(memory):
    return memory.agent().profile


@pytest.fixture
def handoffs(memory):
    return memory.agent().handoffs


@pytest.fixture
def talk(quoth, memory, tmp_path):
    """Imports turns, the user's and the assistant's in turn a minute apart, and returns their messages."""

    def talk(name, *texts, at=START, project="ferry", space="default"):
        times = [(at + timedelta(minutes=number)).isoformat() for number in range(len(texts))]
        records = [
            {"conversation": name, "id": time, "time": time, "role": ("user", "assistant")[number % 2], "text": text}
            for number, (time, text) in enumerate(zip(times, texts, strict=True))
        ]
        path = tmp_path / "turns.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
        quoth("import", path, "--project", project, "--space", space, "--no-embed")
        ref = next(each.ref for each in memory.conversations.list(space=space) if each.source_id == name)
        return memory.read(ref, space=space, limit=1000).messages[-len(texts) :]

    return talk


@pytest.fixture
def ensure(memory, handoffs):
    """Calls `Handoffs.ensure` as the hook does, with the store's id of a message's conversation."""

    def ensure(message):
        store = memory._store
        return handoffs.ensure(store.conversations.by_ref(store.spaces.find(message.space), message.conversation_ref))

    return ensure
