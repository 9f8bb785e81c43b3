import pytest
from support.model_server import KINDS, serving
from support.summaries import in_pairs


@pytest.fixture(params=KINDS)
def server(request, monkeypatch):
    with serving(monkeypatch, request.param) as running:
        running.answer = in_pairs
        yield running
