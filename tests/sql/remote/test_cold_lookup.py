"""A new process finds an id in a few requests, through runs; and a run that cannot be used changes no result."""

import time
from pathlib import Path

import pytest

from bench.s3.proxy import Rule
from support import UNPACKED, connect, last_scan, records, rows, value

EVENTS = f"""
CREATE TABLE t (id BIGINT, ev BIGINT, note VARCHAR, INDEX i (ev) USING GLOBAL_POINT)
ENGINE = MergeTree ORDER BY id DISTRIBUTED BY HASH(id) BUCKETS 40 {UNPACKED};
INSERT INTO t SELECT range, range * 7, 'note ' || range FROM range(4000)
"""
HIT, HIT_ROWS = "FROM t WHERE ev = 700", [(100, 700, "note 100")]


def runs(con):
    return [path for (path,) in rows(con, "SELECT path FROM lamella_files('t') WHERE kind = 'point_run'")]


def settle(con):
    deadline = time.monotonic() + 60
    while rows(con, "FROM lamella_upkeep() WHERE state != 'idle'"):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def cold(s3, proxy, tmp_path_factory):
    """Runs a query in a new connection with an empty cache. Gives its rows, its scan, and all requests."""

    def run(sql):
        proxy.take_requests()
        with connect(s3.url, read_only=True, cache_dir=str(tmp_path_factory.mktemp("cold"))) as con:
            found = sorted(rows(con, sql))
            requests = [request.line for request in proxy.take_requests()]
            return found, last_scan(con, "t"), requests

    with connect(s3.url, background=False) as con:
        con.execute(EVENTS)
    return run


def files_read(requests):
    return sorted(line.rsplit(".", 1)[1] for line in requests if "/data/" in line)


def test_a_hit_reads_the_run_and_one_part_and_a_miss_the_run_alone(cold):
    found, scan, requests = cold(HIT)
    assert (found, scan.parts_read, scan.degraded) == (HIT_ROWS, 1, 0)
    assert files_read(requests) == ["data", "meta", "run"]
    assert len(requests) <= 8, requests
    found, scan, requests = cold("FROM t WHERE ev = 701")
    assert (found, files_read(requests)) == ([], ["run"])


@pytest.mark.parametrize(
    "sql", ["SELECT id FROM t WHERE ev IN (7, 8, 21)", "SELECT id FROM t JOIN (VALUES (7), (8), (21)) v(ev) USING (ev)"]
)
def test_lists_and_join_keys_use_the_run(cold, sql):
    found, scan, requests = cold(sql)
    assert found == [(1,), (3,)]
    assert scan.parts_read <= 2
    assert "global_point" not in files_read(requests)


def test_small_inserts_leave_few_files_to_read(s3, cold):
    with connect(s3.url) as con:
        for number in range(1, 90):
            con.execute(f"INSERT INTO t VALUES (-{number}, -{number}, 'late')")
        settle(con)
    found, scan, requests = cold("SELECT id FROM t WHERE ev IN (-1, -89, 700)")
    assert (found, scan.degraded) == ([(-89,), (-1,), (100,)], 0)
    assert len([line for line in requests if "/log/" in line and "list-type" not in line]) <= 5
    assert len(requests) <= 24, requests


def test_short_lived_writers_keep_the_tail_of_the_log_short(s3, cold):
    for number in range(27):
        with connect(s3.url, background=False) as con:
            con.execute(f"CREATE VIEW v{number} AS SELECT {number}")
    found, _, requests = cold("SELECT id FROM t, v0, v13, v26 WHERE ev = 700")
    assert found == [(100,)]
    assert len([line for line in requests if "/log/" in line and "list-type" not in line]) == 4  # 16 + 8 + 4 + 2


def test_only_a_process_that_asks_often_warms_up(s3, cold, proxy, tmp_path):
    with connect(s3.url, background=False, cache_dir=str(tmp_path / "reader")) as con:
        cached = "SELECT cached_share FROM lamella_indexes('t')"
        assert rows(con, HIT) == HIT_ROWS
        time.sleep(0.2)
        assert value(con, cached) == 0
        deadline = time.monotonic() + 60
        while value(con, cached) < 1:
            assert rows(con, HIT) == HIT_ROWS
            assert time.monotonic() < deadline


def test_a_run_that_the_server_will_not_give_is_degraded(cold, proxy):
    proxy.inject(Rule(r"\.run$", status=403, times=100))
    found, scan, _ = cold(HIT)
    assert (found, scan.parts_read) == (HIT_ROWS, 1)
    assert scan.degraded > 0


DAMAGE = {
    "missing": Path.unlink,
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:100]),
    "overwritten": lambda path: path.write_bytes(bytes(byte ^ 1 for byte in path.read_bytes())),
    "of another table": lambda path: path.write_bytes(
        next(other for other in path.parents[1].rglob("*.run") if other != path).read_bytes()
    ),
}


@pytest.mark.disk_only
@pytest.mark.parametrize("repair", ["OPTIMIZE TABLE t FINAL", "ALTER TABLE t MATERIALIZE INDEX i", "more rows"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_run_is_degraded_reported_and_replaced(database, damage, repair):
    with connect(database, background=False) as con:
        con.execute(f"{EVENTS}; {EVENTS.replace(' t ', ' u ')}")
        (path,) = runs(con)
    DAMAGE[damage](Path(path))
    with connect(database, background=False) as con:
        assert rows(con, HIT) == HIT_ROWS
        assert (last_scan(con).degraded, last_scan(con).parts_read) == (1, 1)
        assert [problem.path for problem in records(con, "CHECK TABLE t")] == [path]
        more = "INSERT INTO t SELECT -range, -range, '' FROM range(1, 400); OPTIMIZE TABLE t"
        con.execute(more if repair == "more rows" else repair)
        assert rows(con, HIT) == HIT_ROWS
        assert (last_scan(con).degraded, len(runs(con)), rows(con, "CHECK TABLE t")) == (0, 1, [])


def test_a_run_answers_only_for_the_parts_that_it_names(database):
    with connect(database, background=False) as con:
        con.execute(f"{EVENTS}; INSERT INTO t VALUES (-1, 700, 'new'); UPDATE t SET ev = 700 WHERE id = 5")
        con.execute("DELETE FROM t WHERE id = 100")
        first = runs(con)
        assert rows(con, "SELECT id FROM t WHERE ev = 700 ORDER BY id") == [(-1,), (5,)]
        assert last_scan(con).parts_read <= 3
        con.execute("OPTIMIZE TABLE t FINAL")
        assert len(runs(con)) == 1
        assert runs(con) != first
        assert rows(con, "SELECT id FROM t WHERE ev = 700 ORDER BY id") == [(-1,), (5,)]
        assert last_scan(con).parts_read <= 2


@pytest.mark.disk_only
@pytest.mark.parametrize("statement", ["TRUNCATE t", "ALTER TABLE t DROP INDEX i", "DROP TABLE t"])
def test_a_run_is_cleaned_up_with_its_last_part_or_its_index(database, statement):
    with connect(database, background=False, grace_period=0) as con:
        con.execute(f"{EVENTS}; VACUUM")
        (path,) = map(Path, runs(con))
        assert path.exists()
        con.execute(f"{statement}; VACUUM")
        assert not path.exists()


@pytest.mark.disk_only
def test_an_index_that_is_built_later_gets_a_run_and_a_backup_keeps_it(database, tmp_path):
    with connect(database, background=False) as con:
        con.execute(EVENTS.replace(", INDEX i (ev) USING GLOBAL_POINT", ""))
        con.execute("ALTER TABLE t ADD INDEX i (ev) USING GLOBAL_POINT; ALTER TABLE t MATERIALIZE INDEX i")
        con.execute(f"BACKUP DATABASE TO '{tmp_path}/copy'")
    for path in (tmp_path / "copy").rglob("*.global_point"):
        path.unlink()
    with connect(tmp_path / "copy", read_only=True) as con:
        assert rows(con, HIT) == HIT_ROWS
        assert (last_scan(con).degraded, last_scan(con).parts_read) == (0, 1)
