"""A pytest plugin that runs each test with a `home` on both stores, and starts the server for that."""

import os

import pytest

from support import postgres

STORES = ("sqlite", "postgres")


def pytest_addoption(parser):
    parser.addoption("--store", choices=STORES, help="Run on this store alone. By default tests run on both.")


def pytest_configure(config):
    config.addinivalue_line("markers", "sqlite_only: about SQLite's file, or about homes that share nothing")
    config.addinivalue_line("markers", "postgres_only: about a shared record")


def pytest_generate_tests(metafunc):
    if "store_kind" in metafunc.fixturenames:
        marked = [store for store in STORES if metafunc.definition.get_closest_marker(f"{store}_only")]
        metafunc.parametrize("store_kind", marked or STORES)


def pytest_collection_modifyitems(config, items):
    if chosen := config.getoption("--store"):
        config.hook.pytest_deselected(items=[item for item in items if _store_of(item) != chosen])
        items[:] = [item for item in items if _store_of(item) == chosen]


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
