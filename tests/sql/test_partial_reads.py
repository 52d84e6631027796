"""Large granules, of which a lookup tests one sector and reads a few pages. The rows are DuckDB's."""

import os
import random
from pathlib import Path

import pytest

from support import assert_same_rows, connect, connect_plain, last_steps, rows

ROWS = 50_001
COLUMNS = "id BIGINT, ev BIGINT, trace VARCHAR, buyer INTEGER, body VARCHAR, noise BLOB, tags VARCHAR[]"
INDEXES = ", ".join(f"INDEX by_{name} ({name}) USING GLOBAL_POINT" for name in ("ev", "trace", "buyer"))
FILL = f"""
    INSERT INTO t
    SELECT i, CASE WHEN i % 11 > 0 THEN (hash(i) >> 1)::BIGINT END, md5(i::VARCHAR), hash(i, 1) % 9000,
           CASE WHEN i % 13 > 0 THEN 'order ' || hash(i, 2) || ' was sent to warehouse ' || i % 300 END,
           unhex(sha256(i::VARCHAR)[:2 * (i % 30)]), ['tag ' || i, 'all']
    FROM range({ROWS}) AS numbers(i);
    DELETE FROM t WHERE id % 17 = 0"""


@pytest.fixture(scope="module")
def reference():
    with connect_plain() as plain:
        yield plain.execute(f"CREATE TABLE t ({COLUMNS}); {FILL}")


@pytest.fixture(scope="module", params=[0, 1 << 40], ids=["wide", "compact"])
def folder(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("partial")
    with connect(path, background=False) as con:
        con.execute(
            f"CREATE TABLE t ({COLUMNS}, {INDEXES}) ENGINE = MergeTree ORDER BY id "
            f"SETTINGS min_bytes_for_wide_part = {request.param}; {FILL}"
        )
    return path


def drop_from_the_system_cache(folder):
    for path in Path(folder).rglob("*.*"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def test_a_lookup_tests_an_eighth_of_a_granule(folder, reference):
    with connect(folder, background=False) as con:
        query = "FROM t WHERE trace = md5('20000')"
        assert len(assert_same_rows(con, reference, query)) == 1
        assert 900 < last_steps(con)[0].rows_in <= 1024
        assert_same_rows(con, reference, f"{query} SETTINGS enable_global_point_index_prune = 0", query)
        assert last_steps(con)[0].rows_in > 40000


@pytest.mark.parametrize("seed", range(4))
def test_random_lookups(folder, reference, seed):
    rng = random.Random(seed)
    edges = [row + step for row in range(0, ROWS, 1024) for step in (-1, 0)] + [ROWS - 1]

    def condition():
        ids = [rng.choice((rng.choice(edges), rng.randrange(ROWS))) for _ in range(rng.choice((1, 1, 3, 20)))]
        column = rng.choice(("ev", "trace", "buyer"))
        values = f"SELECT {column} FROM t WHERE id IN {(*ids, -1)}"
        listed = ", ".join("NULL" if value is None else repr(value) for (value,) in rows(reference, values)) or "NULL"
        return rng.choice(
            (
                f"{column} IN ({listed})",
                f"{column} IN ({values})",
                f"({column} IN ({listed}) OR ev IS NULL AND id % 500 = 0)",
                f"{column} IN ({listed}) AND body LIKE '%warehouse 1%'",
                f"{column} IN ({listed}) AND buyer NOT IN (1, 2) AND noise > 'a'::BLOB",
            )
        )

    for _ in range(6):
        if seed % 2:
            drop_from_the_system_cache(folder)
        # A new connection has no block cached.
        with connect(folder, background=False) as con:
            for _ in range(5):
                where = rng.choice((" AND ", " OR ")).join(condition() for _ in range(rng.choice((1, 1, 2))))
                shape = rng.choice(("*", "*", "count(*), min(id), max(body)"))
                assert_same_rows(con, reference, f"SELECT {shape} FROM t WHERE {where}")
            assert_same_rows(con, reference, f"FROM t WHERE {condition()} ORDER BY trace LIMIT 3", ordered=True)
