"""S3's ways of failing, injected by a proxy in front of MinIO."""

import threading

import duckdb
import pytest

from bench.s3.proxy import Rule
from support import UNPACKED, connect, rows, value

COMMIT = r"PUT .*/log/\d+$"
LISTING = "GET .*list-type"
SLOW_DOWN = {"status": 503, "body": "<Error><Code>SlowDown</Code></Error>"}
LARGE_INSERT = "INSERT INTO t SELECT (hash(range) >> 1)::BIGINT FROM range(1200000)"


@pytest.fixture
def con(s3, proxy):
    with connect(s3.url, background=False, s3_retries=3) as connection:
        connection.execute(f"CREATE TABLE t (a BIGINT) {UNPACKED}; INSERT INTO t FROM range(1000)")
        proxy.take_requests()
        yield connection


def struck(proxy):
    return sum(request.faulted for request in proxy.take_requests())


def count_afresh(s3):
    with connect(s3.url, read_only=True) as other:
        return value(other, "SELECT count(*) FROM t")


@pytest.mark.parametrize(
    "rule",
    [
        Rule(COMMIT, times=2, **SLOW_DOWN),
        Rule(COMMIT, status=409, body="<Error><Code>ConditionalRequestConflict</Code></Error>"),
        Rule(COMMIT, "lose"),
        Rule(COMMIT, "lose", times=3),
        Rule(COMMIT, "lose_503"),
        Rule(r"PUT .*\.data", "lose", times=2),
        Rule(r"PUT .*\.meta", status=500),
        Rule(r"GET .*\.data", "cut", times=2),
        Rule(r"GET .*\.data", "flip"),
        Rule(r"GET .*\.data", times=2, **SLOW_DOWN),
        Rule(LISTING, status=200, body="<ListBucketResult><Conte"),
        Rule(LISTING, "cut"),
    ],
    ids=lambda rule: f"{rule.pattern} {rule.fault or rule.status} {rule.times}",
)
def test_a_passing_fault_changes_nothing(con, s3, proxy, rule):
    proxy.inject(rule)
    con.execute("INSERT INTO t VALUES (500)")
    assert rows(con, "SELECT count(*), sum(a) FROM t") == [(1001, 500000)]
    assert struck(proxy) == rule.times
    assert count_afresh(s3) == 1001


def test_a_stalled_request_times_out_and_is_sent_again(con, s3, proxy):
    with connect(s3.url, background=False, s3_timeout=0.5) as impatient:
        proxy.inject(Rule(r"GET .*\.data", "stall"), Rule(COMMIT, "stall"))
        impatient.execute("INSERT INTO t VALUES (500)")
        assert value(impatient, "SELECT sum(a) FROM t") == 500000
    assert struck(proxy) == 2


def test_a_stalled_query_can_be_interrupted(con, proxy):
    proxy.inject(Rule(r"GET .*\.data", "stall", times=99))
    done = threading.Event()

    def interrupt_once_stalled():
        while not struck(proxy) and not done.wait(0.01):
            pass
        con.interrupt()

    interrupter = threading.Thread(target=interrupt_once_stalled)
    interrupter.start()
    try:
        with pytest.raises(duckdb.InterruptException):
            value(con, "SELECT sum(a) FROM t")
    finally:
        done.set()
        interrupter.join()
    proxy.inject()
    assert value(con, "SELECT sum(a) FROM t") == 499500


@pytest.mark.parametrize("pattern", [COMMIT, r"PUT .*\.data"])
def test_a_lasting_fault_is_an_error_and_leaves_the_table_as_it_was(con, s3, proxy, pattern):
    proxy.inject(Rule(pattern, times=999, **SLOW_DOWN))
    with pytest.raises(duckdb.Error, match=f"{s3.url}.*SlowDown"):
        con.execute("INSERT INTO t VALUES (500)")
    proxy.inject()
    assert count_afresh(s3) == 1000
    con.execute("INSERT INTO t VALUES (500)")
    assert count_afresh(s3) == 1001


def test_multipart_upload_survives_faults(con, proxy):
    proxy.inject(
        Rule("POST .*uploads", **SLOW_DOWN),
        Rule("PUT .*partNumber=2", "lose", times=2),
        Rule("POST .*uploadId", status=200, body="<Error><Code>InternalError</Code></Error>"),
        Rule("POST .*uploadId", "lose_503"),
    )
    con.execute("SET threads = 1")
    con.execute(LARGE_INSERT)
    assert struck(proxy) == 5
    # hash(0) is 0, which the table held already.
    assert rows(con, "SELECT count(*), count(DISTINCT a) FROM t") == [(1201000, 1200999)]


def test_failed_multipart_upload_is_aborted(con, proxy):
    proxy.inject(Rule("PUT .*partNumber=2", status=403))
    con.execute("SET threads = 1")
    with pytest.raises(duckdb.IOException, match="403"):
        con.execute(LARGE_INSERT)
    assert any(request.line.startswith("DELETE") and "uploadId" in request.line for request in proxy.take_requests())
    assert value(con, "SELECT count(*) FROM t") == 1000


@pytest.mark.parametrize("rule", [Rule("PUT", "unconditional", times=99), Rule("PUT .*probe", status=501, times=99)])
def test_a_server_without_conditional_writes_can_only_be_read(con, s3, proxy, rule):
    before = s3.paths()
    proxy.inject(rule)
    with connect(s3.url) as other:
        with pytest.raises(duckdb.Error, match="conditional writes"):
            other.execute("INSERT INTO t VALUES (1)")
        assert value(other, "SELECT count(*) FROM t") == 1000
    assert s3.paths() == before


def test_a_redirect_changes_the_region_but_not_the_server(con, proxy):
    proxy.inject(Rule(LISTING, status=301, headers={"x-amz-bucket-region": "eu-west-3"}))
    assert value(con, "SELECT count(*) FROM t") == 1000
    first, second, *_ = (request.headers["authorization"] for request in proxy.take_requests())
    assert "/us-east-1/" in first
    assert "/eu-west-3/" in second


def test_a_long_listing_is_followed_to_its_end(s3, proxy):
    with connect(s3.url, background=False, grace_period=0) as con:
        con.execute(f"CREATE TABLE t (a INT) PARTITION BY a ORDER BY a {UNPACKED}; INSERT INTO t FROM range(510)")
        con.execute("DROP TABLE t; VACUUM")
    assert any("continuation-token" in request.line for request in proxy.take_requests())
    assert [path for path in s3.paths() if "/data/" in path] == []
