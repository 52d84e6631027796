"""Fixtures for the SQL tests. The helpers that go with them are in support.py.

A test that uses `database`, `module_database` or `con` runs on each store that LAMELLA_TEST_STORES lists: "disk",
"s3" or both. The mark `disk_only` keeps it off S3.
"""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

import support  # noqa: E402
from load_fixture import load  # noqa: E402, F401
from s3_fixtures import Prefix, closed_port, minio, proxy, running_proxy, s3  # noqa: E402, F401

STORES = os.environ.get("LAMELLA_TEST_STORES", "disk").split()

# Processes that tests start use this checkout too.
os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parents[2] / "python")


def pytest_collection_modifyitems(items):
    def is_unsuited(item):
        on_s3 = hasattr(item, "callspec") and item.callspec.params.get("store") == "s3"
        return on_s3 and item.get_closest_marker("disk_only")

    items[:] = [item for item in items if not is_unsuited(item)]


@pytest.fixture(scope="module", params=STORES)
def store(request):
    """The store that this run of the test uses: "disk" or "s3"."""
    return request.param


@pytest.fixture
def database(store, request, tmp_path):
    """Where a fresh database goes."""
    return request.getfixturevalue("s3").url if store == "s3" else str(tmp_path / "db")


@pytest.fixture(scope="module")
def module_database(store, request, tmp_path_factory):
    """Where a database goes that the tests of one file share."""
    if store == "s3":
        return Prefix(request.getfixturevalue("minio").client).url
    return str(tmp_path_factory.mktemp("module") / "db")


@pytest.fixture
def con(database):
    """A Lamella connection on a fresh database."""
    with support.connect(database) as connection:
        yield connection


@pytest.fixture
def plain():
    """Plain DuckDB, whose answers are the reference."""
    with support.connect_plain() as connection:
        yield connection
