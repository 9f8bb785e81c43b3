import pytest


@pytest.fixture
def bot(memory):
    return memory.agent(name="bot")
