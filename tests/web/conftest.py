import shutil

import pytest
from support.web_server import serving

_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def site(memory):
    """A server on the scratch memory, in this process."""
    with serving(memory) as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: while Playwright is open, no other event loop can run in this thread."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=_OFFLINE)
        yield launched
        launched.close()


@pytest.fixture
def page(browser, site):
    """The owner's tab, which takes paths: `page.goto("/people")`.

    The test fails if a request leaves the server's origin, a script fails, an alert opens, or the policy is violated.
    """
    faults = []

    def refuse(route):
        faults.append(f"a request to {route.request.url}")
        route.abort()

    def on_console(message):
        if "Content Security Policy" in message.text or "Content-Security-Policy" in message.text:
            faults.append(message.text)

    def on_dialog(dialog):
        if dialog.type == "alert":
            faults.append(f"an alert: {dialog.message}")
        dialog.accept()

    context = browser.new_context(base_url=site.url)
    context.route(lambda url: not url.startswith(f"{site.url}/"), refuse)
    context.add_cookies([{"name": f"quoth_{site.port}", "value": site.keys.cookie, "url": site.url}])
    tab = context.new_page()
    tab.on("console", on_console)
    tab.on("dialog", on_dialog)
    tab.on("pageerror", lambda error: faults.append(f"a script failed: {error}"))
    yield tab
    context.close()
    assert not faults


@pytest.fixture
def end_hold(page):
    """Makes the wait after a sent form last until this is called, so that no test depends on a clock."""

    def lengthen(route):
        response = route.fetch()
        route.fulfill(response=response, body=response.text() + "main.held { animation-duration: 1000s; }")

    page.route("**/site.css", lengthen)
    return lambda: page.locator("main").evaluate("main => main.getAnimations().forEach(each => each.finish())")
