"""Settings, and where keys go."""

import logging
import traceback
from base64 import b64encode

import pytest
from support import model_server as faults
from support.llm_requests import ask, holds

from quoth.core.errors import InvalidInput
from quoth.core.llm import ModelUnavailable
from quoth.core.settings import Settings, shown_url
from quoth.llm.endpoint import configured

KEY = "plain-looking-words"


def endpoint(home):
    return configured(Settings.load(home))


def test_all_is_off_until_llm_is_set(server, home, monkeypatch):
    monkeypatch.delenv("QUOTH_LLM")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert endpoint(home) is None


@pytest.mark.parametrize(("unset", "advice"), [("QUOTH_LLM_MODEL", "llm_model"), ("QUOTH_LLM_URL", "_API_KEY")])
def test_a_missing_model_name_or_key_is_named(server, home, monkeypatch, unset, advice):
    monkeypatch.delenv(unset)
    with pytest.raises(InvalidInput, match=advice):
        endpoint(home)


def test_a_missing_extra_is_named(server, home, monkeypatch):
    monkeypatch.setattr("quoth.llm.endpoint.find_spec", lambda name: None)
    with pytest.raises(InvalidInput, match=rf"pip install '\.\[{server.kind}\]'"):
        endpoint(home)


def test_the_vendors_key_is_for_the_vendors_address_only(server, home, monkeypatch):
    """Only the settings are read here: nothing is sent."""
    monkeypatch.setenv(f"{server.kind.upper()}_API_KEY", KEY)
    host = f"api.{server.kind}.com"
    for url in (
        f"http://{host}/v1",
        f"https://{host}.example/v1",
        f"https://{host}@example.invalid",
        f"https://{host}:1",
    ):
        monkeypatch.setenv("QUOTH_LLM_URL", url)
        assert endpoint(home).key == ""
    monkeypatch.delenv("QUOTH_LLM_URL")
    assert (endpoint(home).key, endpoint(home).host) == (KEY, host)
    assert KEY not in repr(endpoint(home))
    monkeypatch.setenv(f"{server.kind.upper()}_BASE_URL", server.url)
    with pytest.raises(InvalidInput, match="Set llm_url"):
        endpoint(home)


def test_nothing_from_the_sdks_variables_reaches_another_server(server, home, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"{server.kind.upper()}_{name}", KEY)
    monkeypatch.setenv(f"{server.kind.upper()}_CUSTOM_HEADERS", f"x-team: {KEY}")
    assert ask(home, "a")[0] == [["one"]]
    assert KEY not in repr(server.asked)


def test_a_local_server_is_not_reached_through_a_proxy(server, home, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    ask(home, "a")
    assert server.asked[0].path.startswith("/v1/")


@pytest.mark.parametrize("place", ["variable", "address"])
def test_a_credential_reaches_its_server_and_nothing_else(server, home, monkeypatch, caplog, place):
    if place == "variable":
        monkeypatch.setenv("QUOTH_LLM_KEY", sent := KEY)
    else:
        monkeypatch.setenv("QUOTH_LLM_URL", server.url.replace("//", f"//ana:{KEY}@"))
        sent = b64encode(f"ana:{KEY}".encode()).decode()
    for logger in ("", "openai", "anthropic", "httpx2"):
        caplog.set_level(logging.DEBUG, logger)
    server.script = [{"facts": [f"I got {sent}"]}, faults.error(400, f"Bad: {sent}"), faults.error(401, KEY[:-1])]
    steps = []
    outcome = ask(home, "a", "b", progress=steps.append)
    with pytest.raises(ModelUnavailable, match="refused the credentials") as raised:
        ask(home, "c")
    assert sent in str(server.asked[0].headers)
    shown = repr([outcome, steps]) + "".join(traceback.format_exception(raised.value)) + caplog.text
    assert KEY[:-1] not in shown and sent not in shown
    assert not holds(home, sent)


def test_a_key_that_cannot_be_sent_is_not_quoted(server, home, monkeypatch):
    monkeypatch.setenv("QUOTH_LLM_KEY", f"{KEY}\nü")
    with pytest.raises(InvalidInput, match="QUOTH_LLM_KEY holds") as raised:
        endpoint(home)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    "url",
    [
        "localhost:11434",
        "ana:{}@host",
        "http://ana:{}@host:port",
        "http://ana:1/{}@host",
        "http://host?key={}",
        "http://[",
        "http://a..b",
    ],
)
def test_a_bad_address_is_refused_without_its_password(server, home, monkeypatch, url):
    monkeypatch.setenv("QUOTH_LLM_URL", url.format(KEY))
    with pytest.raises(InvalidInput, match="llm_url cannot be") as raised:
        endpoint(home)
    assert KEY not in "".join(traceback.format_exception(raised.value)) + shown_url(url.format(KEY))
