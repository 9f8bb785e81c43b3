import pytest
from support.model_server import KINDS, serving


@pytest.fixture(params=KINDS)
def server(request, monkeypatch):
    """The stand-in, once for each SDK. No key of the machine's is in sight, and retries do not wait."""
    for kind in KINDS:
        for variable in ("API_KEY", "BASE_URL"):
            monkeypatch.delenv(f"{kind.upper()}_{variable}", raising=False)
    monkeypatch.setattr("quoth.llm.connection._PAUSES", (0, 0))
    with serving(monkeypatch, request.param) as running:
        running.answer = {"facts": ["one"]}
        yield running
