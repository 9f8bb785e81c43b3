"""Probes, metrics, stopping, and several servers behind one balancer."""

import json
import re
import signal
import socket
import time
from contextlib import ExitStack, closing, contextmanager

import pytest
from prometheus_client.parser import text_string_to_metric_families
from support.web_server import serving, started

from quoth import Memory
from quoth.store import Store
from quoth.web.address import public_origin

OWNER, SCRAPER = "o" * 32, "m" * 32
ELSEWHERE = {"Host": "worker-7.cluster.invalid"}


def samples(site, headers=None):
    answer = site.request("GET", "/metrics", headers=headers)
    assert answer.status == 200
    families = text_string_to_metric_families(answer.text)
    return {(each.name, *sorted(each.labels.values())): each.value for family in families for each in family.samples}


def probed(site):
    answers = [site.request("GET", path, headers=ELSEWHERE) for path in ("/healthz", "/readyz")]
    return [(answer.status, answer.json) for answer in answers]


def until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


OK = (200, {"status": "ok"})


def test_the_probes_need_no_token_and_take_any_host_name(site):
    assert probed(site) == [OK, OK]
    assert site.request("GET", "/healthz/../people").status == 401


@pytest.mark.sqlite_only
def test_a_damaged_database_is_not_ready_and_only_the_log_says_why(home, caplog):
    home.mkdir()
    (home / "memory.db").write_bytes(b"not a database" * 500)
    with Memory(home) as memory, serving(memory) as site:
        assert probed(site) == [OK, (503, {"status": "unavailable"})]
        assert samples(site)["quoth_ready",] == 0
    assert caplog.text.count("memory.db") == 1


@pytest.mark.postgres_only
def test_readiness_follows_the_database(home, monkeypatch):
    from support.postgres import Server

    with Server() as database:
        monkeypatch.setenv("QUOTH_DATABASE_URL", database.database())
        with Memory(home) as memory, serving(memory) as site:
            assert probed(site) == [OK, OK]
            database.stop("immediate")
            assert probed(site) == [OK, (503, {"status": "unavailable"})]
            database.start()
            until(lambda: probed(site) == [OK, OK])


def test_metrics_count_by_route_and_hold_nothing_from_a_request(site, memory):
    token = memory.tokens.create("walrus", space="walrus")[1]
    site.api(token, "record", conversation="walrus", text="walrus")
    for number in range(3):
        site.get(f"/people/walrus{number}?space=walrus")
        site.request("PURGE", f"/walrus{number}")
    until(lambda: samples(site)["quoth_http_requests_in_flight",] == 0)

    found = samples(site)
    assert {key[1:]: value for key, value in found.items() if key[0] == "quoth_http_requests_total"} == {
        ("/api/v1/record", "200", "POST"): 1,
        ("/people/{ref}", "404", "GET"): 3,
        ("401", "other", "other"): 3,
    }
    assert found["quoth_http_request_duration_seconds_count", "/people/{ref}"] == 3
    assert found["quoth_ready",] == 1
    assert "walrus" not in site.request("GET", "/metrics").text
    assert site.request("GET", "/metrics", headers=ELSEWHERE).status == 403


def test_metrics_that_others_could_reach_need_their_own_token(memory, monkeypatch):
    public, agents = public_origin("https://memory.example"), memory.tokens.create("bot")[1]
    with serving(memory, public=public) as site:
        assert "QUOTH_METRICS_TOKEN" in site.request("GET", "/metrics").json["error"]["message"]
    monkeypatch.setenv("QUOTH_METRICS_TOKEN", SCRAPER)
    with serving(memory) as site:
        for headers in ({}, site.cookie, {"Authorization": f"Bearer {agents}"}):
            assert site.request("GET", "/metrics", headers=headers).status == 401
        assert samples(site, ELSEWHERE | {"Authorization": f"Bearer {SCRAPER}"})["quoth_ready",] == 1
        site.api(SCRAPER, "search", 401, query="x")


def test_servers_with_one_owners_token_take_each_others_cookie_and_forms(memory, monkeypatch):
    monkeypatch.setenv("QUOTH_OWNER_TOKEN", OWNER)
    with serving(memory) as first, serving(memory) as second:
        assert OWNER not in first.entrance
        cookie = first.request("GET", f"/?token={OWNER}").headers["Set-Cookie"].split(";")[0]
        first.cookie = second.cookie = {"Cookie": cookie}
        csrf = re.search(r'name="csrf" value="(.*?)"', first.get("/import").text)[1]
        assert second.post("/people/add", name="Ana", csrf=csrf).status == 303
        assert len({OWNER, csrf, cookie.partition("=")[2]}) == 3
    monkeypatch.setenv("QUOTH_OWNER_TOKEN", "n" * 32)
    with serving(memory) as renewed:
        assert renewed.request("GET", "/", headers={"Cookie": cookie}).status == 401


@pytest.mark.parametrize("variable", ["QUOTH_OWNER_TOKEN", "QUOTH_METRICS_TOKEN"])
def test_a_weak_token_is_refused_and_not_shown(quoth, monkeypatch, variable):
    monkeypatch.setenv(variable, "hunter2")
    said = quoth("serve", "--port", 0, status=2).err
    assert variable in said and "hunter2" not in said


@pytest.mark.parametrize("name", ["", "*", "http://quoth", "quoth:8766"])
def test_an_allowed_host_is_one_name(quoth, name):
    assert "Give one name" in quoth("serve", "--allow-host", name, status=2).err


@contextmanager
def posted(site, token, path, value):
    """Gives a function that reads the whole answer."""
    body = json.dumps(value)
    head = (
        f"POST {path} HTTP/1.1\r\nHost: quoth:8766\r\nAuthorization: Bearer {token}\r\nContent-Length: {len(body)}\r\n"
    )
    head += "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n\r\n"
    with socket.create_connection(("127.0.0.1", site.port), timeout=60) as connection, connection.makefile() as answer:
        connection.sendall((head + body).encode())
        yield answer.read


def is_listening(site):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", site.port)) == 0


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_server_that_is_stopped_finishes_its_requests(quoth, memory, home, database_url, monkeypatch, stop):
    monkeypatch.setenv("QUOTH_METRICS_TOKEN", SCRAPER)
    token, scraper = memory.tokens.create("bot")[1], {"Authorization": f"Bearer {SCRAPER}"}
    call = {"name": "preference_change", "arguments": {"action": "set_field", "key": "role", "value": "Cook"}}
    with started(quoth, "--allow-host", "Quoth") as (process, site), ExitStack() as requests:
        # Both wait for this transaction, which ends only once the port is closed.
        with closing(Store(home, database_url)) as store, store.transaction("default"):
            turn = requests.enter_context(posted(site, token, "/api/v1/record", {"conversation": "c", "text": "Last"}))
            rpc = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
            tool = requests.enter_context(posted(site, token, "/mcp", rpc))
            until(lambda: samples(site, scraper)["quoth_http_requests_in_flight",] == 2)
            process.send_signal(stop)
            until(lambda: not is_listening(site))
            time.sleep(1)
        assert turn().startswith("HTTP/1.1 200")
        assert '"isError":false' in tool()
        assert (process.wait(60), "Traceback" in process.stderr.read()) == (0, False)
    assert [record["text"] for record in memory.export()] == ["Last"]


@pytest.mark.slow
def test_while_it_drains_it_is_not_ready_and_still_answers(quoth):
    with started(quoth, "--drain", 3600) as (process, site):
        process.terminate()
        until(lambda: probed(site) == [OK, (503, {"status": "stopping"})])
        assert site.get("/people").status == 200
        process.terminate()
        assert process.wait(60) == 0
    with started(quoth, "--drain", 1) as (process, site):
        process.terminate()
        assert process.wait(60) == 0
