"""What is particular to S3: requests, the cache and the warm-up, credentials, many writers."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import pytest

import lamella
from bench.s3.proxy import Rule
from bench.s3.server import KEY_ID, SECRET
from support import UNPACKED, connect, connect_plain, last_scan, records, rows, run_lamella, value

EVENTS = f"""
CREATE TABLE t (id BIGINT, ev BIGINT, note VARCHAR, INDEX i (ev) USING GLOBAL_POINT)
ENGINE = MergeTree ORDER BY id DISTRIBUTED BY HASH(id) BUCKETS 16 {UNPACKED};
INSERT INTO t SELECT range, range * 7, 'note ' || range FROM range(2000)
"""
HIT = "SELECT * FROM t WHERE ev = 700"
HIT_ROWS = [(100, 700, "note 100")]


@pytest.fixture
def events(s3, tmp_path):
    """A database that another machine wrote, so that nothing of it is cached."""
    with connect(s3.url, cache_dir=str(tmp_path / "writer")) as con:
        con.execute(EVENTS)
    return s3.url


def counted(con, proxy, sql):
    """The rows and the scan of a query, whose count of requests must be the proxy's."""
    proxy.take_requests()
    result = rows(con, sql)
    requests = proxy.take_requests()
    scan = last_scan(con)
    assert scan.remote_requests == len(requests), [request.line for request in requests]
    return result, scan


def test_after_warm_up_a_miss_is_one_request_and_a_hit_few(events, proxy):
    with connect(events, background=False) as con:
        (warmed,) = records(con, "CALL lamella_warm_up()")
        assert (warmed.database, warmed.parts, warmed.failed_parts) == ("lamella", 16, 0)
        result, scan = counted(con, proxy, "SELECT * FROM t WHERE ev = 701")
        assert (result, scan.tablets_read, scan.remote_requests, scan.degraded) == ([], 0, 1, 0)
        result, scan = counted(con, proxy, HIT)
        assert (result, scan.tablets_read, scan.remote_requests, scan.degraded) == (HIT_ROWS, 1, 2, 0)
        con.execute("SET enable_global_point_index_prune = false")
        result, scan = counted(con, proxy, HIT)
        assert result == HIT_ROWS
        assert scan.remote_requests > 10


def test_a_filter_that_is_not_cached_is_degraded_in_the_plan_and_fetched_by_the_scan(events, proxy):
    with connect(events, background=False, index_cache_size=0) as con:
        proxy.take_requests()
        plan = "\n".join(line for (line,) in rows(con, f"EXPLAIN indexes = 1 {HIT}"))
        assert "16/16 tablets (probes=1, degraded=16)" in plan
        assert rows(con, HIT) == HIT_ROWS
        scan = last_scan(con)
        assert (scan.degraded, scan.parts_read) == (0, 1)


def test_new_parts_of_other_writers_are_warmed(events, proxy, tmp_path):
    with connect(events, background=False) as con:
        con.execute("CALL lamella_warm_up()")
        with connect(events, background=False, cache_dir=str(tmp_path / "writer")) as writer:
            writer.execute("INSERT INTO t VALUES (-1, 701, 'new')")
        assert records(con, "CALL lamella_warm_up()")[0].parts == 17
        result, scan = counted(con, proxy, "SELECT note FROM t WHERE ev = 701")
        assert (result, scan.tablets_read, scan.remote_requests, scan.degraded) == ([("new",)], 1, 2, 0)


def test_warm_up_reports_what_it_could_not_fetch(events, s3):
    s3.remove(next(path for path in s3.paths() if path.endswith(".run")))
    s3.remove(next(path for path in s3.paths() if path.endswith("global_point")))
    with connect(events, background=False) as con:
        assert records(con, "CALL lamella_warm_up()")[0].failed_parts == 1
        assert rows(con, HIT) == HIT_ROWS
        assert last_scan(con).degraded > 0


def test_the_cache_outlives_the_process_and_mends_itself(events, proxy, tmp_path):
    def fetched_by_a_new_process():
        proxy.take_requests()
        done = run_lamella(events, "-c", "CALL lamella_warm_up(); SELECT sum(length(note)) FROM t")
        assert "16890" in done.stdout, done.stderr
        return [request.line for request in proxy.take_requests() if request.line.endswith((".data", ".meta", "point"))]

    assert len(fetched_by_a_new_process()) == 3 * 16
    assert fetched_by_a_new_process() == []
    for entry in (tmp_path / "cache").rglob("*-0"):
        entry.write_bytes(entry.read_bytes()[:-3] + b"bad")
    assert len(fetched_by_a_new_process()) == 3 * 16


def test_the_cache_is_under_xdg_cache_home_and_within_its_limit(s3, monkeypatch, tmp_path):
    monkeypatch.delenv("LAMELLA_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    with connect(s3.url, cache_size="1MiB") as con:
        con.execute("CREATE TABLE t AS SELECT hash(range) AS h FROM range(400000)")
        assert value(con, "SELECT bit_xor(h) FROM t") == value(con, "SELECT bit_xor(hash(range)) FROM range(400000)")
    cached = sum(entry.stat().st_size for entry in (tmp_path / "xdg/lamella/v1/data").rglob("*-*"))
    assert 0 < cached <= 2**20


def test_a_large_part_is_compact_and_a_row_costs_no_request_per_column(s3, proxy, tmp_path):
    columns = ", ".join(f"hash(range + {i}) AS c{i}" for i in range(40))
    source = f"SELECT range AS id, {columns} FROM range(70000)"
    with connect(s3.url, cache_dir=str(tmp_path / "writer")) as con:
        con.execute(f"CREATE TABLE t ENGINE = MergeTree ORDER BY id AS {source}; OPTIMIZE TABLE t FINAL")
        assert rows(con, "SELECT layout, bytes > 2 * 8 * 2**20 FROM lamella_parts('t')") == [("compact", True)]
        assert any("partNumber=3" in request.line for request in proxy.take_requests())
    with connect(s3.url, background=False) as con:
        con.execute("CALL lamella_warm_up()")
        result, scan = counted(con, proxy, "SELECT * FROM t WHERE id = 40000")
        assert result == rows(con, f"{source} WHERE range = 40000")
        assert scan.remote_requests <= 3


def test_wide_parts_work_when_asked_for(s3):
    with connect(s3.url) as con:
        con.execute("CREATE TABLE t (a INT, b TEXT) ENGINE = MergeTree ORDER BY a SETTINGS min_bytes_for_wide_part = 0")
        con.execute("INSERT INTO t VALUES (2, 'b'); INSERT INTO t VALUES (1, 'a'); OPTIMIZE TABLE t FINAL")
        assert rows(con, "SELECT layout FROM lamella_parts('t')") == [("wide",)]
        assert rows(con, "FROM t") == [(1, "a"), (2, "b")]


def test_connections_are_kept_alive(events, proxy):
    with connect(events, background=False) as con:
        con.execute("CALL lamella_warm_up()")
        proxy.take_requests()
        for _ in range(5):
            value(con, "SELECT count(*) FROM t")
        assert len({request.client_port for request in proxy.take_requests()}) == 1


def test_many_writers_lose_nothing(s3):
    with connect(s3.url) as con:
        con.execute("CREATE TABLE t (writer INT, n INT)")

        def write(writer):
            with connect(s3.url) as own:
                for n in range(8):
                    own.execute("INSERT INTO t VALUES (?, ?)", [writer, n])

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(write, range(4)))
        assert rows(con, "FROM t ORDER BY ALL") == [(writer, n) for writer in range(4) for n in range(8)]


def test_an_odd_prefix_stays_as_written(s3):
    location = s3.url + "/a b+c=d&é%2F'<x>"
    with connect(location, grace_period=0) as con:
        con.execute("CREATE TABLE t AS SELECT 1 AS a; INSERT INTO t VALUES (2); OPTIMIZE TABLE t FINAL; VACUUM")
        listed = {path for (path,) in rows(con, "SELECT path FROM lamella_files('t')")}
    assert listed == {path for path in s3.paths() if path.endswith(".pack")}
    with connect(location + "/", read_only=True) as con:
        assert rows(con, "FROM t") == [(1,), (2,)]


def test_read_only_sends_no_write(events, proxy):
    with connect(events, read_only=True) as con:
        assert rows(con, HIT) == HIT_ROWS
        with pytest.raises(duckdb.Error, match="read-only"):
            con.execute("DELETE FROM t")
    assert {request.line.split()[0] for request in proxy.take_requests()} == {"GET"}


def test_damaged_data_names_the_object_and_check_table_reads_past_the_cache(events, s3, tmp_path):
    path = next(path for path in s3.paths() if path.endswith(".data"))
    with connect(events, background=False) as con:
        con.execute("FROM t").fetchall()
        s3.write(path, s3.read(path)[:-1] + b"\xa5")
        assert path in str(rows(con, "CHECK TABLE t"))
    with connect(events, cache_dir=str(tmp_path / "other")) as con, pytest.raises(duckdb.IOException, match=path):
        con.execute("FROM t").fetchall()


def write_profile(path: Path, secret):
    path.write_text(f"[work]\naws_access_key_id = {KEY_ID}\naws_secret_access_key = {secret}\n")


def test_profile_credentials_are_read_again_when_refused(events, proxy, monkeypatch, tmp_path):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_PROFILE", "work")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    write_profile(tmp_path / "credentials", SECRET)
    with connect(events, background=False) as con:
        con.execute("CALL lamella_warm_up()")
        write_profile(tmp_path / "credentials", "a-wrong-secret")
        assert rows(con, HIT) == HIT_ROWS
        proxy.inject(Rule("GET", status=400, body="<Error><Code>ExpiredToken</Code></Error>"))
        with pytest.raises(duckdb.IOException, match="SignatureDoesNotMatch"):
            rows(con, HIT)
        write_profile(tmp_path / "credentials", SECRET)
        assert rows(con, HIT) == HIT_ROWS


def test_a_secret_beats_the_environment_and_can_be_replaced(events, proxy, closed_port, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "a-wrong-secret")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed_port}")
    server = f"ENDPOINT '127.0.0.1:{proxy.port}', USE_SSL false, URL_STYLE 'path'"
    create = f"CREATE OR REPLACE SECRET s (TYPE lamella, KEY_ID '{KEY_ID}', SECRET '{{}}', {server}, SCOPE '{events}')"
    with connect_plain() as con:
        lamella.load(con)
        con.execute(create.format(SECRET))
        con.execute(f"ATTACH '{events}' AS x (TYPE lamella, BACKGROUND false); USE x; CALL lamella_warm_up()")
        assert rows(con, HIT) == HIT_ROWS
        assert SECRET not in str(rows(con, "FROM duckdb_secrets()"))
        con.execute(create.format("another-wrong-secret"))
        proxy.inject(Rule("GET", status=400, body="<Error><Code>ExpiredToken</Code></Error>"))
        with pytest.raises(duckdb.IOException, match="SignatureDoesNotMatch"):
            rows(con, HIT)


def test_errors_hold_no_credential(s3, proxy, monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "a-session-token")
    quoting = f"<Error><Code>AccessDenied</Code><Message>{KEY_ID} {SECRET} a-session-token</Message></Error>"
    proxy.inject(Rule(".", status=403, body=quoting))
    with pytest.raises(duckdb.IOException, match="AccessDenied") as raised:
        connect(s3.url)
    assert not any(text in str(raised.value) for text in (KEY_ID, SECRET, "a-session-token"))
    assert "x-amz-security-token" in proxy.take_requests()[0].headers["authorization"]


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "no credentials were found"),
        ({"AWS_SECRET_ACCESS_KEY": ""}, "need both"),
        ({"AWS_ACCESS_KEY_ID": "unknown"}, "InvalidAccessKeyId"),
        ({"AWS_ENDPOINT_URL": "127.0.0.1:{port}"}, "must look like http://"),
    ],
)
def test_bad_access_is_explained(s3, minio, monkeypatch, variables, message):
    for name, text in variables.items():
        monkeypatch.setenv(name, text.format(port=minio.port))
    with pytest.raises(duckdb.Error, match=message):
        connect(s3.url)


def test_a_missing_bucket_or_server_is_named(s3, closed_port, monkeypatch):
    with pytest.raises(duckdb.IOException, match="s3://absent/.*NoSuchBucket"):
        connect("s3://absent/db")
    endpoint = f"http://127.0.0.1:{closed_port}"
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    with pytest.raises(duckdb.IOException, match=endpoint):
        connect(s3.url)


@pytest.mark.parametrize("option", [{"cache_size": -1}, {"s3_timeout": 0}, {"s3_retries": -1}])
def test_bad_options_are_refused_by_name(s3, option):
    with pytest.raises(duckdb.BinderException, match=next(iter(option)).upper()):
        connect(s3.url, **option)
