"""Three Dask workers and MinIO, all on loopback."""

import contextlib
import os
import signal
import time

import dask.dataframe
import duckdb
import pandas
import pytest

import lamella.cluster
from bench import tpch
from bench.cluster import run_cluster
from bench.engines import lamella_load_statements
from bench.workload import QUERIES, Workload
from s3_fixtures import Prefix
from support import (
    OFFLINE,
    assert_same_rows,
    connect,
    connect_plain,
    explained,
    last_scan,
    last_steps,
    rows,
    run_lamella,
    value,
)

HIT = "SELECT id FROM t WHERE ev = 35000"
COUNTERS = "tablets_total tablets_read parts_total parts_read granules_total granules_read rows_out bytes_read degraded"


@pytest.fixture(scope="module")
def client(minio):
    # Dask retires a worker for good if it is absent this long after any of its deaths, and these tests kill several.
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}), run_cluster() as started:
        yield started


@pytest.fixture(scope="module")
def url(minio):
    url = Prefix(minio.client).url
    with connect(url) as con:
        con.execute("""
            CREATE TABLE t (id Int64, ev Int64, kind String, amount Decimal(12, 2), ts DateTime,
                            INDEX by_ev (ev) USING GLOBAL_POINT)
            ENGINE = MergeTree ORDER BY id DISTRIBUTED BY HASH(id) BUCKETS 64
            SETTINGS index_granularity = 64, min_rows_for_full_part_storage = 0;
            INSERT INTO t SELECT i, i * 7, 'kind ' || i % 5, i % 1000 / 8, TIMESTAMP '2026-01-01' + to_minutes(i)
            FROM range(20000) r(i);
            CREATE TABLE picks AS SELECT i * 700 AS ev, i % 3 AS lot FROM range(30) r(i)""")
    return url


@pytest.fixture(scope="module")
def single(url):
    with connect(url, background=False) as con:
        con.execute("CALL lamella_warm_up()")
        yield con


def join(url, client, **options):
    return lamella.cluster.connect(url, client, config=OFFLINE, **options)


def until(holds, seconds=30):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def is_warm(con):
    rows(con, HIT)
    return last_scan(con).degraded == 0


@pytest.fixture
def con(url, client):
    client.wait_for_workers(3, timeout=60)
    with join(url, client) as opened:
        until(lambda: is_warm(opened))
        yield opened


def worker_processes(client):
    return client.run(os.getpid)


def kill_a_worker(client):
    address, process = next(iter(worker_processes(client).items()))
    os.kill(process, signal.SIGKILL)
    return address


def await_replacement(client, address):
    until(lambda: address not in (workers := client.nthreads()) and len(workers) == 3)
    # A worker joins before its nanny knows, and a nanny whose worker dies in between gives up for good.
    until(
        lambda: all(client.run(lambda dask_worker: dask_worker.process.status.name == "running", nanny=True).values())
    )


@contextlib.contextmanager
def counting(client, method):
    """Records the arguments of each call that the coordinator makes through `client`."""
    calls, original = [], getattr(client, method)
    setattr(
        client, method, lambda *arguments, **named: calls.append((arguments, named)) or original(*arguments, **named)
    )
    try:
        yield calls
    finally:
        delattr(client, method)


def test_a_lookup_makes_one_prune_call_for_each_worker_and_reads_as_one_process_does(con, single, client):
    with counting(client, "run") as calls, counting(client, "submit") as tasks:
        assert assert_same_rows(con, single, HIT) == [(5000,)]
    assert sorted(named["workers"][0] for _, named in calls) == sorted(client.nthreads())
    assert len(tasks) == 1
    there, here = last_scan(con), last_scan(single)
    assert (there.prune_calls, there.tablets_read, there.tablets_total) == (3, 1, 64)
    assert [getattr(there, name) for name in COUNTERS.split()] == [getattr(here, name) for name in COUNTERS.split()]
    assert [step.rows_out for step in last_steps(con)] == [step.rows_out for step in last_steps(single)]


def test_explain_shows_the_figures_of_one_process_and_the_calls(con, single):
    def scan_lines(connection):
        lines = explained(connection, f"indexes = 1 {HIT}")
        return lines[lines.index("LAMELLA_SCAN t") :]

    lines = scan_lines(con)
    lines.remove("pruneCalls=3")
    assert lines == scan_lines(single)
    assert "globalFilter: ev[bloom] -> 1/64 tablets (probes=1, degraded=0)" in lines


def test_duckdbs_explain_shows_a_scan_on_workers_before_and_after_it_runs(con):
    query = "SELECT count(*) FROM t JOIN picks USING (ev) WHERE lot = 1"
    planned, analyzed = (rows(con, f"EXPLAIN ({how}FORMAT json) {query}")[0][1] for how in ("", "ANALYZE, "))
    assert "pruneCalls=3" in planned
    assert "(timing: wait)" in planned
    assert "form=set, keys=10" in analyzed
    assert f"granules=10/{last_scan(con, 't').granules_total}" in analyzed


@pytest.mark.parametrize(
    ("settings", "condition"),
    [
        ("ieee_floating_point_ops = false; SET error_on_division_by_zero = false", "id::DOUBLE / (id % 2) IS NULL"),
        ("default_null_order = 'nulls_first'", "list_sort([id, NULL])[1] IS NULL"),
        ("default_order = 'desc'", "list_sort([id, 9])[1] = 9"),
    ],
)
def test_workers_compute_with_the_settings_of_the_session(url, client, settings, condition):
    with join(url, client) as con, connect_plain() as plain:
        plain.execute("CREATE TABLE t AS FROM range(20000) r(id)")
        for each in (con, plain):
            each.execute(f"SET {settings}")
        assert_same_rows(con, plain, f"SELECT count(*), sum(id) FROM t WHERE {condition}")
        assert last_scan(con).prune_calls == 3


def test_a_table_is_not_read_as_empty_without_the_optimizer(url):
    with pytest.raises(duckdb.Error, match="optimizer is disabled"):
        lamella.cluster.read_table(url, "t", config=OFFLINE | {"disabled_optimizers": "extension"})


def test_the_coordinator_holds_no_point_filter(url, client, tmp_path):
    with join(url, client, cache_dir=str(tmp_path)) as con:
        con.execute("CALL lamella_warm_up()")
        assert rows(con, HIT) == [(5000,)]
        assert rows(con, "SELECT cached_share FROM lamella_indexes('t')") == [(0,)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*), min(ts), max(kind), sum(amount), avg(id) FROM t",
        "SELECT count(*), max(id), sum(id) FROM t WHERE id < 0",
        "SELECT kind, count(*) FILTER (id % 2 = 0), avg(amount), sum(id * 2), bool_or(id = 7) FROM t GROUP BY kind",
        "SELECT toStartOfDay(ts), count(DISTINCT kind), median(id) FROM t WHERE kind LIKE '%3' GROUP BY ALL",
        "SELECT * FROM t WHERE amount > 100 ORDER BY ts DESC LIMIT 5 OFFSET 2",
        "SELECT kind, count(*) FROM t GROUP BY ROLLUP (kind)",
        "SELECT id FROM t WHERE id % 1000 = 1 AND regexp_matches(kind, '[12]$') AND ts < now()",
        "SELECT count(*) FROM (FROM t LIMIT 77)",
        "SELECT n FROM (SELECT ev, count(*) AS n FROM t GROUP BY ev) JOIN picks USING (ev) WHERE lot = 1",
        "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT id + 1 FROM t JOIN r ON id = n WHERE n < 3) FROM r",
    ],
)
def test_queries_match_one_process(con, single, query):
    assert assert_same_rows(con, single, query, ordered="ORDER BY" in query)


def test_workers_read_only_the_subcolumns_that_a_query_names(con, single):
    con.execute("""
        CREATE TABLE nested ENGINE = MergeTree ORDER BY id AS
        SELECT id, MAP {'n': (id % 9)::VARCHAR, 'filler': sha256(id::VARCHAR)} AS m, m::JSON AS j, j::VARIANT AS v
        FROM t""")
    query = """
        SELECT j ->> 'n', sum(m['n']::INTEGER) FROM nested
        WHERE v.n = '3' OR JSONExtractInt(j, 'n') > 6 AND NOT mapContains(m, 'x') GROUP BY ALL"""
    rows(con, query)
    assert last_scan(con).bytes_received > 0
    assert last_scan(con).bytes_read < 20000 * 4
    until(lambda: ("nested",) in rows(single, "SHOW TABLES"))
    assert len(assert_same_rows(con, single, query)) == 3


def test_a_grouped_count_moves_groups_and_not_rows(con):
    rows(con, "SELECT kind, count(*) FROM t GROUP BY kind")
    assert last_scan(con).rows_out == 20000
    assert 0 < last_scan(con).bytes_received <= 3 * 5 * 32


def test_a_star_join_moves_groups_and_not_fact_rows(con, single):
    con.execute("CREATE TABLE kinds AS SELECT 'kind ' || i AS kind, i % 2 AS family FROM range(5) r(i)")
    query = (
        "SELECT family, toDate(ts), count(*) FILTER (id > 99), sum(amount) FROM t JOIN kinds USING (kind) GROUP BY ALL"
    )
    until(lambda: ("kinds",) in rows(single, "SHOW TABLES"))
    assert_same_rows(con, single, query)
    assert last_scan(con, "t").rows_out == 20000
    assert 0 < last_scan(con, "t").bytes_received < 2 * 20000  # Each row has more than 30 bytes.


def test_a_join_filter_goes_to_each_worker_once_and_prunes_there(con, single, client):
    with counting(client, "submit") as tasks:
        assert len(assert_same_rows(con, single, "SELECT id FROM t JOIN picks USING (ev) WHERE lot = 1")) == 10
    assert all(job.fragment is None for (_, _, job, _), _ in tasks)
    assert last_scan(con, "t").granules_read == 10


def test_errors_and_python_functions_and_open_transactions(con):
    with pytest.raises(duckdb.ConversionException, match="kind"):
        rows(con, "SELECT id FROM t WHERE kind::INTEGER = 1")
    con.create_function("is_seven", lambda number: number == 7, ["BIGINT"], "BOOLEAN")
    assert rows(con, "SELECT id FROM t WHERE id < 100 AND is_seven(id)") == [(7,)]
    con.execute("BEGIN; INSERT INTO picks VALUES (1, 9)")
    assert value(con, "SELECT count(*) FROM picks") == 31
    con.execute("ROLLBACK")


def test_a_transaction_keeps_its_snapshot_and_a_new_commit_is_seen_at_once(con, single):
    single.execute("CREATE TABLE fresh AS SELECT 1 AS n")
    con.execute("BEGIN")
    assert value(con, "SELECT sum(n) FROM fresh") == 1
    single.execute("INSERT INTO fresh VALUES (2)")
    assert value(con, "SELECT sum(n) FROM fresh") == 1
    con.execute("COMMIT")
    assert value(con, "SELECT sum(n) FROM fresh") == 3


def test_workers_do_not_serve_a_prefix_that_was_emptied_and_used_anew(minio, client):
    prefix = Prefix(minio.client)
    for note in ("old", "new"):
        for path in prefix.paths():
            prefix.remove(path)
        with join(prefix.url, client, background=False) as con:
            con.execute(f"CREATE TABLE t AS SELECT '{note}' AS note")
            assert rows(con, "FROM t") == [(note,)]
            assert last_scan(con).prune_calls == 1


def test_a_frozen_worker_degrades_pruning_and_others_read_its_tablets(url, con, client):
    process = next(iter(worker_processes(client).values()))
    with join(url, client, prune_timeout=1) as impatient:
        os.kill(process, signal.SIGSTOP)
        try:
            assert rows(impatient, "SELECT count(*) FROM t WHERE ev IN (35000, 7, 14, 21, 28, 35, 42)") == [(7,)]
            assert last_scan(impatient).degraded > 0
        finally:
            os.kill(process, signal.SIGCONT)


def test_a_worker_killed_in_mid_query_is_counted_once(con, client):
    con.execute("""
        CREATE TABLE many (n Int64) ENGINE = MergeTree ORDER BY n DISTRIBUTED BY HASH(n) BUCKETS 16
        SETTINGS index_granularity = 16;
        INSERT INTO many FROM range(1000000); SET streaming_buffer_size = '16KB'""")
    result = con.execute("SELECT n FROM many")
    seen = result.fetchmany(10)
    address = kill_a_worker(client)
    assert sorted(seen + result.fetchall()) == [(n,) for n in range(1000000)]
    await_replacement(client, address)


def test_a_restarted_worker_warms_up_without_a_query(con, client):
    def cached_files(dask_worker):
        return sum(len(files) for _, _, files in os.walk(f"{dask_worker.local_directory}/lamella"))

    before = set(client.nthreads())
    await_replacement(client, kill_a_worker(client))
    (successor,) = set(client.nthreads()) - before
    counts = [-1]

    def has_settled():
        time.sleep(2.5)
        counts.append(client.run(cached_files, workers=[successor])[successor])
        return counts[-1] == counts[-2] > 0

    until(has_settled)
    assert is_warm(con)


def test_read_table_is_pruned_and_keeps_its_snapshot(url, client, single):
    frame = lamella.cluster.read_table(url, "t", ["id", "kind"], "ev IN (7, 14) OR id = 3", config=OFFLINE)
    assert frame.npartitions == 1
    assert sorted(frame.compute().id) == [1, 2, 3]
    single.execute("CREATE TABLE wide (n Int64) ENGINE = MergeTree ORDER BY n SETTINGS index_granularity = 16")
    single.execute("INSERT INTO wide FROM range(200000)")
    frame = lamella.cluster.read_table(url, "wide", where="n >= 60000", config=OFFLINE)
    assert frame.npartitions > 2
    single.execute("DELETE FROM wide")
    assert frame.n.sum().compute() == sum(range(60000, 200000))
    assert len(lamella.cluster.read_table(url, "t", where="id < 0", config=OFFLINE)) == 0


def test_insert_commits_once_though_a_worker_dies(url, con, client, tmp_path):
    con.execute("CREATE TABLE loaded (n Int64, note String DEFAULT 'x') ENGINE = MergeTree ORDER BY n")
    written = str(tmp_path / "written")
    original = lamella.cluster.frames._write_parts

    def write_and_die_once(*arguments):
        result = original(*arguments)
        with contextlib.suppress(FileExistsError):
            os.close(os.open(written, os.O_CREAT | os.O_EXCL))
            os.kill(os.getpid(), signal.SIGKILL)
        return result

    frame = dask.dataframe.from_pandas(pandas.DataFrame({"n": range(6000)}), npartitions=6)
    version = value(con, "FROM lamella_snapshot()")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lamella.cluster.frames, "_write_parts", write_and_die_once)
        assert lamella.cluster.insert(url, "loaded", frame, config=OFFLINE, background=False) == 6000
    assert (tmp_path / "written").exists()
    assert rows(con, "SELECT count(*), count(DISTINCT n), min(note) FROM loaded") == [(6000, 6000, "x")]
    assert value(con, "FROM lamella_snapshot()") == version + 1


def test_insert_takes_files_and_a_failure_adds_nothing(url, con, tmp_path):
    con.execute("CREATE TABLE filed (n Int64 NOT NULL) ENGINE = MergeTree ORDER BY n")
    for name, text in {"a.csv": "n\n1\n2\n", "b.csv": "n\n3\n", "bad.csv": "n\nx\n"}.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(duckdb.ConversionException):
        lamella.cluster.insert(url, "filed", tmp_path / "*.csv", config=OFFLINE)
    assert lamella.cluster.insert(url, "filed", tmp_path / "?.csv", config=OFFLINE) == 3
    assert value(con, "SELECT sum(n) FROM filed") == 6


def test_insert_keeps_the_frames_order_of_writing(url, con):
    con.execute("CREATE TABLE latest (k Int64, n Int64, seen Bool) ENGINE = ReplacingMergeTree ORDER BY k")
    frame = pandas.DataFrame({"k": [0, 1, 2, 2, 1, 0], "n": range(6)})
    lamella.cluster.insert(url, "latest", dask.dataframe.from_pandas(frame, npartitions=2), config=OFFLINE)
    con.execute("UPDATE latest SET seen = true WHERE n < 3")
    assert rows(con, "SELECT n FROM latest FINAL ORDER BY k") == [(5,), (4,), (3,)]


def test_the_command_line_uses_a_scheduler(url, client):
    query = f"{HIT}; SELECT prune_calls FROM lamella_last_scans()"
    done = run_lamella(url, "--scheduler", client.scheduler.address, "--format", "csv", "-c", query)
    assert done.stdout.split() == ["id", "5000", "prune_calls", "3"], done.stderr


def test_the_needle_workload_and_tpch_match_one_process(minio, client, tmp_path):
    url, workload = Prefix(minio.client).url, Workload(20_000, seed=1)
    workload.write(tmp_path / "needle")
    tpch.generate(tmp_path / "tpch", 0.01)
    with connect(url) as single, join(url, client) as con:
        single.execute(";".join(lamella_load_statements(tmp_path / "needle")))
        single.execute(tpch.load_script(tmp_path / "tpch", "lamella"))
        for query in [*map(workload.draw, QUERIES), *map(tpch.query, range(1, 23))]:
            assert_same_rows(con, single, query)
            assert all(calls > 0 for (calls,) in rows(con, "SELECT prune_calls FROM lamella_last_scans()")), query
