"""A pytest plugin that decides where and when a test runs, and starts the PostgreSQL server.

A test with a `home` runs on both stores, unless the store cannot affect it. Every test on PostgreSQL is `slow`, and so
are the slow kinds. `make test` leaves those out.
"""

import os

import pytest

from support import postgres

STORES = ("sqlite", "postgres")
SLOW_KINDS = ("faults/", "fuzzing/", "limits/")
# These are about files, indexes, text or protocols. Other tests run the statements that they use on PostgreSQL.
# A test among them that is marked `both_stores` or `postgres_only` runs there all the same.
SAME_ON_ANY_STORE = (
    "cli/test_completion.py",
    "cli/test_config.py",
    "cli/test_help.py",
    "curator/test_planner.py",
    "curator/test_texts.py",
    "fuzzing/",
    "graph/",
    "hosts/",
    "insights/test_rules.py",
    "integrations/",
    "limits/",
    "llm/",
    "search/test_damage.py",
    "search/test_dates.py",
    "search/test_noise.py",
    "search/test_words.py",
    "sources/",
    "vault/",
    "web/test_description.py",
    "web/test_guard.py",
    "web/test_rendering.py",
)


def pytest_addoption(parser):
    parser.addoption("--store", choices=STORES, help="Run on this store alone. By default tests run on both.")


def pytest_configure(config):
    config.addinivalue_line("markers", "sqlite_only: about SQLite's file, or about homes that share nothing")
    config.addinivalue_line("markers", "postgres_only: about a shared record")
    config.addinivalue_line("markers", "both_stores: the store can affect it, unlike the tests around it")
    config.addinivalue_line("markers", "slow: kills, sweeps of damage and long random runs; `make test-all` runs it")


def pytest_generate_tests(metafunc):
    if "store_kind" not in metafunc.fixturenames:
        return
    test = metafunc.definition
    is_same = _is_under(test, SAME_ON_ANY_STORE) or "browser" in metafunc.fixturenames
    usual = STORES[:1] if is_same and not test.get_closest_marker("both_stores") else STORES
    metafunc.parametrize("store_kind", [store for store in STORES if test.get_closest_marker(f"{store}_only")] or usual)


@pytest.hookimpl(tryfirst=True)  # Before `-m` chooses by the marks.
def pytest_collection_modifyitems(config, items):
    for item in items:
        if _is_under(item, SLOW_KINDS) or "browser" in item.fixturenames or _store_of(item) == "postgres":
            item.add_marker("slow")
    if chosen := config.getoption("--store"):
        config.hook.pytest_deselected(items=[item for item in items if _store_of(item) != chosen])
        items[:] = [item for item in items if _store_of(item) == chosen]


def _is_under(test, places):
    return test.nodeid.removeprefix("tests/").startswith(places)


def _store_of(item):
    if "postgres_server" in item.fixturenames:
        return "postgres"
    return item.callspec.params.get("store_kind", "sqlite") if hasattr(item, "callspec") else "sqlite"


@pytest.fixture(scope="session")
def postgres_server():
    if not postgres.programs():
        if os.environ.get("REQUIRE_POSTGRES"):
            pytest.fail("PostgreSQL is not installed, and REQUIRE_POSTGRES forbids skipping its tests")
        pytest.skip("PostgreSQL is not installed")
    with postgres.Server() as server:
        yield server


@pytest.fixture
def new_database(postgres_server):
    """Makes empty databases, and gives their URLs."""
    made = []

    def make(options=""):
        made.append(postgres_server.database(options))
        return made[-1]

    yield make
    for url in made:
        postgres_server.drop(url)


@pytest.fixture
def database_url(store_kind, user_home, request, monkeypatch):
    """On PostgreSQL, the test's database, which every home of the test then shares. On SQLite, None."""
    if store_kind == "sqlite":
        yield None
        return
    server = request.getfixturevalue("postgres_server")
    url = server.database()
    monkeypatch.setenv("QUOTH_DATABASE_URL", url)
    yield url
    server.drop(url)
