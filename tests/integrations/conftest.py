import pytest
from support.agent_model import agent_model

pytest.register_assert_rewrite("support.adapters")


@pytest.fixture
def model(monkeypatch):
    with agent_model(monkeypatch) as running:
        yield running


@pytest.fixture
def ana(memory):
    return memory.user("ana")


@pytest.fixture
def anyio_backend():
    return "asyncio"
