"""DuckDB's own readers and writers on s3://, without httpfs, and lakes there."""

import duckdb
import pytest

from support import connect, last_scan, rows, run_lamella, value

pytestmark = pytest.mark.disk_only
EVENTS = "SELECT range AS id, hash(range) AS ev, md5(range::VARCHAR) AS note, range // 1000 AS p FROM range(12000)"


@pytest.mark.parametrize("name", ["a.parquet", "a b+é.csv", "a.csv.gz", "a.jsonl"])
def test_a_file_is_written_read_and_loaded(con, s3, database, name):
    url = f"{s3.url}/{name}"
    con.execute(f"COPY (SELECT 5 AS id) TO '{url}'")
    assert rows(con, f"FROM '{url}'") == [(5,)]
    con.execute(f"COPY (SELECT id, note FROM ({EVENTS})) TO '{url}'")
    assert rows(con, f"FROM '{url}'") == rows(con, f"SELECT id, note FROM ({EVENTS})")
    assert run_lamella("load", database, "loaded", f"{s3.url}/a*", "--new-only").returncode == 0
    assert "nothing was added" in run_lamella("load", database, "loaded", s3.url, "--new-only").stdout
    assert value(con, "SELECT count(*) FROM loaded") == 12000


def test_globs_match_as_on_a_disk(con, s3, tmp_path):
    for root in (s3.url, tmp_path):
        con.execute(f"COPY ({EVENTS}) TO '{root}/x' (FORMAT parquet, PARTITION_BY p)")
        con.execute(f"COPY (SELECT 1) TO '{root}/x/top.parquet'")
    for pattern in ("x/*", "x/**", "x/**/*.parquet", "x/p=1?/*", "*/p=[23]/data_0.parquet", "x/top.parquet", "none/*"):
        found = [
            rows(con, f"SELECT file[{len(str(root)) + 1}:] FROM glob('{root}/{pattern}') ORDER BY 1")
            for root in (s3.url, tmp_path)
        ]
        assert found[0] == found[1], pattern
    with pytest.raises(duckdb.IOException, match="not empty"):
        con.execute(f"COPY ({EVENTS}) TO '{s3.url}/x' (FORMAT parquet, PARTITION_BY p)")


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.csv.gz"])
def test_a_copy_that_fails_leaves_the_old_object(con, s3, name):
    url = f"{s3.url}/{name}"
    s3.write(url, b"old")
    with pytest.raises(duckdb.Error, match="late"):
        con.execute(f"COPY (SELECT if(range = 300000, error('late'), range) FROM range(400000)) TO '{url}'")
    con.close()
    assert s3.read(url) == b"old"


@pytest.mark.parametrize("setting", ["enable_external_access = false", "disabled_filesystems = 'S3FileSystem'"])
def test_access_settings_apply(con, s3, setting):
    con.execute(f"COPY (SELECT 1) TO '{s3.url}/a.parquet'; SET {setting}")
    for sql in (f"FROM '{s3.url}/a.parquet'", f"COPY (SELECT 1) TO '{s3.url}/b.csv'", f"FROM glob('{s3.url}/*')"):
        with pytest.raises(duckdb.PermissionException):
            con.execute(sql)


def test_a_secret_is_used_and_so_is_the_one_that_replaces_it(con, s3):
    con.execute(f"COPY (SELECT 1) TO '{s3.url}/a.parquet'")
    con.execute(f"CREATE SECRET wrong (TYPE lamella, KEY_ID 'nobody', SECRET 'nothing', SCOPE '{s3.url}')")
    with pytest.raises(duckdb.IOException, match="InvalidAccessKeyId"):
        rows(con, f"FROM '{s3.url}/a.parquet'")
    con.execute("DROP SECRET wrong")
    assert rows(con, f"FROM '{s3.url}/a.parquet'") == [(1,)]


@pytest.fixture
def indexed(s3, proxy):
    with connect(f"{s3.url}/db", background=False) as con:
        con.execute(f"COPY ({EVENTS}) TO '{s3.url}/lake' (FORMAT parquet, PARTITION_BY p)")
        con.execute(f"COPY ({EVENTS} LIMIT 0) TO '{s3.url}/lake/p=0/empty.parquet'")
        con.execute(f"CREATE TABLE t (INDEX i (ev) USING GLOBAL_POINT) ENGINE = Parquet('{s3.url}/lake/**/*.parquet')")
        yield con


def test_a_cold_lookup_opens_one_file(indexed, s3, proxy, tmp_path):
    proxy.take_requests()
    with connect(f"{s3.url}/db", read_only=True, cache_dir=str(tmp_path / "cold")) as con:
        assert rows(con, "SELECT id, p FROM t WHERE ev = hash(7500::BIGINT)") == [(7500, 7)]
        requests = [request.line for request in proxy.take_requests()]
        scan = last_scan(con)
    assert {line.split("/")[-2] for line in requests if line.endswith(".parquet")} == {"p%3D7"}
    assert sum("lake" in line and "list-type" in line for line in requests) == 1
    assert 3 <= scan.remote_requests <= len(requests) <= 12, requests
    assert scan.degraded == 0


def test_a_replaced_object_is_noticed_by_its_etag(indexed, s3):
    def replace(number):
        indexed.execute(f"COPY (SELECT {number}::UBIGINT AS ev) TO '{s3.url}/lake/p=3/data_0.parquet'")

    replace(5)
    assert rows(indexed, "SELECT p FROM t WHERE ev = 5") == [(3,)]
    assert last_scan(indexed).degraded == 1
    indexed.execute("ALTER TABLE t MODIFY SETTING listing_cache_seconds = 3600; SET enable_external_file_cache = false")
    replace(6)
    with pytest.raises(duckdb.IOException, match=r"data_0\.parquet changed while"):
        rows(indexed, "SELECT ev FROM t WHERE p = 3")
