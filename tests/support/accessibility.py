"""Checks a page in the browser with axe-core."""

from axe_playwright_python.sync_playwright import Axe


def violations(page):
    """One line for each element that breaks one of axe-core's default rules."""
    return [
        f"{rule['id']} at {node['target']}: {node['failureSummary']}"
        for rule in Axe().run(page).response["violations"]
        for node in rule["nodes"]
    ]


def assert_accessible(page):
    """The page as it is now: set its size or `page.emulate_media(color_scheme="dark")` first."""
    found = violations(page)
    assert not found, "\n".join([page.url, *found])
