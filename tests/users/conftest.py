import pytest


@pytest.fixture
def ana(memory):
    return memory.user("auth0|ana")
