"""Fixtures for the SQL tests. The helpers that go with them are in support.py."""

import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

import support  # noqa: E402

# Processes that tests start use this checkout too.
os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parents[2] / "python")


@pytest.fixture
def database(tmp_path):
    """Where a fresh database goes."""
    return str(tmp_path / "db")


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
