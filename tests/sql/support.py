"""Helpers for the SQL tests: opening connections, comparing rows, and reading what a query read."""

import subprocess
import sys
from types import SimpleNamespace

import duckdb

import lamella

OFFLINE = {"autoinstall_known_extensions": False}
# For a table whose small parts are to have the separate files of large ones.
UNPACKED = "SETTINGS min_rows_for_full_part_storage = 0"


def connect(database, config=None, **options):
    """`lamella.connect`, without automatic extension installs."""
    return lamella.connect(database, config=OFFLINE | (config or {}), **options)


def connect_plain():
    """An in-memory DuckDB without Lamella."""
    return duckdb.connect(config=OFFLINE)


def rows(con, sql, parameters=None):
    return con.execute(sql, parameters).fetchall()


def value(con, sql, parameters=None):
    """The one value of a result of one row and one column."""
    ((only,),) = rows(con, sql, parameters)
    return only


def records(con, sql, parameters=None):
    """The rows, each with an attribute for each column."""
    result = con.execute(sql, parameters)
    names = [column[0] for column in result.description]
    return [SimpleNamespace(**dict(zip(names, row, strict=True))) for row in result.fetchall()]


def assert_same_rows(con, plain, sql, plain_sql=None, *, ordered=False):
    """Asserts that both connections give the same rows, and returns them. Compares reprs, so NaN equals NaN."""
    actual = rows(con, sql)
    got, expected = ([repr(row) for row in result] for result in (actual, rows(plain, plain_sql or sql)))
    if not ordered:
        got, expected = sorted(got), sorted(expected)
    assert got == expected, sql
    return actual


def last_scans(con):
    return records(con, "FROM lamella_last_scans()")


def last_scan(con, table=None):
    """The last query's only scan, or its only scan of `table`."""
    (scan,) = (scan for scan in last_scans(con) if table in (None, scan.table_name))
    return scan


def last_steps(con):
    return records(con, "FROM lamella_last_steps()")


def run_lamella(*arguments, stdin=b"", **options):
    """Runs the `lamella` command in a process of its own. Its output comes back as text."""
    command = [sys.executable, "-m", "lamella", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=600, check=False, **options)
    return SimpleNamespace(returncode=done.returncode, stdout=done.stdout.decode(), stderr=done.stderr.decode())


def explained(con, options_and_query):
    """The lines of `EXPLAIN indexes = 1 …`, without their indentation."""
    return [line.strip() for (line,) in rows(con, f"EXPLAIN {options_and_query}")]


def index_plan(con, where):
    """The text of `EXPLAIN indexes = 1` for the ids of table t that meet `where`."""
    return "\n".join(line for (line,) in rows(con, f"EXPLAIN indexes = 1 SELECT id FROM t WHERE {where}"))
