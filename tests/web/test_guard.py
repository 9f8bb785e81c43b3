import re

import anyio.from_thread
import pytest
from playwright.sync_api import expect
from support.mcp_clients import Session, over_http
from support.web_server import serving

from quoth.web.address import Address, public_origin
from quoth.web.app import create_app
from quoth.web.guard import MAX_BODY_SIZE, Keys, is_for_machines

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@pytest.fixture
def bearer(memory):
    return {"Authorization": f"Bearer {memory.tokens.create('bot', space='family')[1]}"}


@pytest.fixture
def owners_routes(memory):
    routes = create_app(memory, None, Address("127.0.0.1", 1), Keys()).routes
    pages = [route for route in routes if getattr(route, "methods", None) and not is_for_machines(route.path)]
    return [(min(route.methods), re.sub(r"\{.*?\}", "x", route.path)) for route in pages]


def test_only_the_cookie_opens_a_page(site, bearer, owners_routes):
    assert {("GET", "/"), ("POST", "/review/accept")} < set(owners_routes)
    others = [{}, bearer, {"Cookie": f"quoth_{site.port}=wrong"}, {"Authorization": f"Bearer {site.keys.token}"}]
    for method, path in [*owners_routes, ("GET", "/nowhere"), ("GET", "/apiary")]:
        for headers in others:
            answer = site.request(method, path, headers=headers | {"X-CSRF-Token": site.keys.csrf})
            assert answer.status == 401, (path, headers)
            assert "quoth serve" in answer.text and site.keys.csrf not in answer.text
    assert site.request("GET", f"/?token={bearer['Authorization'].split()[1]}").status == 401


def test_every_change_needs_the_csrf_token(site, owners_routes, memory):
    for path in (path for method, path in owners_routes if method == "POST" and path != "/import/upload"):
        for body in ("name=Ana", "name=Ana&csrf=wrong", "csrf=%C3%A9"):
            assert site.request("POST", path, body, site.cookie | FORM).status == 403, path
    assert memory.people.list() == []
    assert site.post("/people/add", name="Ana").status == 303


def test_the_token_is_exchanged_for_a_cookie_again_and_again(site):
    for _ in range(2):
        answer = site.request("GET", f"/search?q=a+b&token={site.keys.token}")
        assert (answer.status, answer.headers["Location"]) == (303, "/search?q=a+b")
        cookie, *flags = answer.headers["Set-Cookie"].split("; ")
        assert set(flags) == {"HttpOnly", "Path=/", "SameSite=lax"}
        assert site.keys.token not in str(answer.headers)
        assert answer.headers["Referrer-Policy"] == "no-referrer"
        assert site.request("GET", "/people", headers={"Cookie": cookie}).status == 200


@pytest.mark.parametrize("path", ["//elsewhere.invalid", "/%5Celsewhere.invalid", "/%09/elsewhere.invalid"])
def test_the_exchange_leads_nowhere_else(site, path):
    assert re.match(r"/[\w%]", site.request("GET", f"{path}?token={site.keys.token}").headers["Location"])


def test_a_browser_is_let_into_two_servers_at_once(browser, site, memory):
    with serving(memory) as other, browser.new_context() as context:
        page = context.new_page()
        referrers = []
        page.on("request", lambda request: referrers.append(request.headers.get("referer", "")))
        assert page.goto(f"{site.url}/people").status == 401
        page.goto(site.entrance)
        # To a browser, localhost is another site.
        page.goto(f"http://localhost:{site.port}/people")
        page.evaluate("address => location.assign(address)", other.entrance)
        expect(page.get_by_role("navigation", name="Pages")).to_be_visible()
        assert page.url == f"{other.url}/"
        assert [page.goto(f"{each.url}/people").status for each in (site, other)] == [200, 200]
        assert page.evaluate("document.cookie") == ""
        assert not any("token" in each for each in referrers)


def test_a_link_on_another_site_opens_and_signing_in_returns_to_it(browser, site):
    wanted = f"{site.url}/search?q=a+%26+%C3%A9"

    def follow(page, address):
        page.goto(f"http://localhost:{site.port}/static/site.css")  # To a browser, localhost is another site.
        page.evaluate("address => location.assign(address)", address)

    with browser.new_context() as context:
        page = context.new_page()
        follow(page, wanted)
        expect(page.get_by_text("This memory is locked")).to_be_visible()
        page.goto(site.entrance)
        assert page.url == wanted
        page.goto(site.entrance)
        assert page.url == f"{site.url}/"
        follow(page, wanted)
        expect(page.get_by_role("searchbox")).to_have_value("a & é")


@pytest.mark.parametrize("left", ["//elsewhere.invalid", "/%5Celsewhere.invalid", "https://elsewhere.invalid"])
def test_signing_in_returns_only_to_a_page_of_the_site(site, left):
    answer = site.request("GET", f"/?token={site.keys.token}", headers={"Cookie": f"quoth_{site.port}_return={left}"})
    assert answer.headers["Location"] == "/"


def test_the_cookie_does_not_open_the_agents_doors(site):
    for path in ("/api/v1/search", "/mcp"):
        for headers in (site.cookie, {"Authorization": f"Bearer {site.keys.token}"}):
            assert site.request("POST", path, '{"query": "x"}', headers).status == 401


@pytest.mark.parametrize(
    "foreign",
    [
        {"Host": "elsewhere.invalid"},
        {"Host": "localhost.elsewhere.invalid"},
        {"Host": "elsewhere.invalid@localhost"},
        {"Host": "["},
        {"Host": ""},
        {"Origin": "https://elsewhere.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
    ids=str,
)
def test_foreign_hosts_and_origins_are_refused_at_every_door(site, bearer, foreign):
    for path in ("/people", f"/?token={site.keys.token}", "/static/site.css"):
        assert site.request("GET", path, headers=site.cookie | foreign).status == 403
    for path in ("/api/v1/search", "/mcp"):
        assert site.request("POST", path, "{}", bearer | foreign).json["error"]["code"] == "forbidden"


def test_behind_a_proxy_the_public_address_counts(memory):
    with serving(memory, public=public_origin("https://Memory.example:443/")) as site:
        assert site.entrance == f"https://memory.example/?token={site.keys.token}"
        public = {"Host": "memory.example", "Origin": "https://memory.example"}
        assert "Secure" in site.request("GET", f"/?token={site.keys.token}", headers=public).headers["Set-Cookie"]
        assert site.request("GET", "/people", headers=site.cookie | public).status == 200
        assert site.request("GET", "/people", headers=site.cookie | {"Origin": "https://memory.example"}).status == 200
        assert (
            site.request("GET", "/people", headers=site.cookie | public | {"Origin": "http://memory.example"}).status
            == 403
        )


def test_on_every_interface_a_number_is_ours_but_a_name_is_not():
    assert Address("0.0.0.0", 80).reached_as("192.0.2.7:8000")
    assert not Address("0.0.0.0", 80).reached_as("elsewhere.invalid")
    assert not Address("127.0.0.1", 80).reached_as("192.0.2.7")
    assert str(Address("::", 81).origin) == "http://[::1]:81"


def test_every_answer_carries_the_policy(site):
    answers = [site.get("/people"), site.get("/nowhere"), site.request("GET", "/"), site.request("POST", "/mcp")]
    for answer in answers:
        policy = answer.headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'") and not re.search(r"unsafe|\*|data:|http", policy)
        assert (answer.headers["Cache-Control"], answer.headers["X-Content-Type-Options"]) == ("no-store", "nosniff")


def test_a_missing_static_file_shows_nothing_of_the_memory(site):
    for path in ("/static/none.css", "/static/../templates/base.html", "/static/%2e%2e/visit.py"):
        answer = site.request("GET", path)
        assert answer.status == 404 and "<nav" not in answer.text


def test_a_large_body_is_refused_whether_or_not_it_says_so(site, bearer):
    for path, headers in (("/api/v1/record", bearer), ("/mcp", bearer), ("/people/add", site.cookie | FORM)):
        declared = site.request("POST", path, headers=headers | {"Content-Length": str(MAX_BODY_SIZE + 1)})
        streamed = site.request("POST", path, iter([b"x" * MAX_BODY_SIZE, b"x"]), headers)
        assert [(each.status, "4 MiB" in each.text) for each in (declared, streamed)] == [(413, True)] * 2


def test_mcp_is_served_in_the_tokens_space(site, memory, bearer):
    memory.agent("family").record("chat", "The ferry leaves at nine")
    memory.agent("work").record("chat", "The ferry contract is signed")

    async def search():
        async with over_http(f"{site.url}/mcp", bearer["Authorization"].split()[1]) as client:
            return await Session(client)("memory_search", query="ferry")

    with anyio.from_thread.start_blocking_portal() as portal:  # Playwright may hold this thread's event loop.
        found = portal.call(search)
    assert "nine" in found and "contract" not in found
