"""An interrupt ends whatever waits for S3, and the error says truly what became of the commit."""

import threading
import time

import duckdb
import pytest

from bench.s3.proxy import Rule
from support import UNPACKED, connect, value

COMMIT = r"PUT .*/log/\d+$"
LISTING = "GET .*list-type"
# Far below the 30 s after which a stalled request fails by itself.
LONGEST_WAIT = 20


def stall(pattern):
    return Rule(pattern, "stall", times=10**6)


@pytest.fixture
def con(s3, proxy):
    with connect(s3.url, background=False) as writer:
        writer.execute(f"CREATE SEQUENCE s; CREATE TABLE t (a BIGINT) {UNPACKED}; INSERT INTO t FROM range(1000)")
        writer.execute("INSERT INTO t VALUES (-1)")
    with connect(s3.url, background=False, warm_up=False, cache_size=0, index_cache_size=0) as connection:
        yield connection
        proxy.inject()


def interrupt_when_stalled(con, proxy, sql, *rules, faults=1):
    """Runs `sql` under `rules`, and interrupts it once that many have struck. Returns its error, if any."""
    proxy.take_requests()
    proxy.inject(*rules)
    done = threading.Event()

    def interrupt():
        struck = 0
        while struck < faults and not done.wait(0.01):
            struck += sum(request.faulted for request in proxy.take_requests())
        if struck >= faults:
            con.interrupt()

    interrupter = threading.Thread(target=interrupt)
    interrupter.start()
    start = time.monotonic()
    try:
        con.execute(sql).fetchall()
        return None
    except duckdb.Error as error:
        return error
    finally:
        done.set()
        interrupter.join()
        proxy.inject()
        assert time.monotonic() - start < LONGEST_WAIT


@pytest.mark.parametrize(
    ("sql", "pattern"),
    [
        ("SELECT count(*) FROM t", LISTING),
        ("SELECT max(a) FROM t WHERE a % 7 = 1", r"GET .*\.meta"),
        ("FROM t JOIN t u USING (a) WHERE t.a > 5", r"GET .*\.meta"),
        ("UPDATE t SET a = 0 WHERE a % 7 = 1", r"GET .*\.data"),
        ("INSERT INTO t VALUES (1)", r"PUT .*\.data"),
        ("OPTIMIZE TABLE t FINAL", r"PUT .*\.meta"),
        ("CHECK TABLE t", r"GET .*\.data"),
        ("VACUUM", "GET .*prefix=.*data"),
        ("ATTACH '{url}' AS again (TYPE lamella)", LISTING),
    ],
)
def test_a_stalled_statement_ends_and_changes_nothing(con, s3, proxy, sql, pattern):
    files = set(s3.paths())
    error = interrupt_when_stalled(con, proxy, sql.format(url=s3.url), stall(pattern))
    assert isinstance(error, duckdb.InterruptException)
    assert value(con, "SELECT sum(a) FROM t") == 499499
    assert set(s3.paths()) == files


def test_a_commit_that_was_not_sent_says_so_even_if_its_files_cannot_be_removed(con, proxy):
    con.execute("BEGIN; INSERT INTO t FROM range(100000)")
    error = interrupt_when_stalled(con, proxy, "COMMIT", stall(f"{LISTING}|DELETE"))
    assert "nothing was committed" in str(error)
    assert value(con, "SELECT count(*) FROM t") == 1001


@pytest.mark.parametrize("arrives", [False, True])
def test_a_commit_without_an_answer_is_unknown_and_keeps_its_files(con, proxy, arrives):
    rules = [Rule(COMMIT, "lose")] * arrives + [stall(COMMIT)]
    error = interrupt_when_stalled(con, proxy, "INSERT INTO t VALUES (1)", *rules, faults=len(rules))
    assert "unknown whether" in str(error)
    assert value(con, "SELECT sum(a) FROM t") == 499499 + arrives


def test_an_interrupted_commit_tells_its_outcome_whichever_thread_runs_it(con, proxy):
    """DuckDB runs COMMIT as a task, so several rounds are needed for another thread to take it."""
    for count in range(1002, 1008):
        con.execute("BEGIN; INSERT INTO t VALUES (0)")
        proxy.delay(0.05)
        error = interrupt_when_stalled(con, proxy, "COMMIT", Rule(COMMIT))
        proxy.delay(0)
        assert error is None or "the transaction was committed" in str(error)
        assert value(con, "SELECT count(*) FROM t") == count
        con.execute("BEGIN; INSERT INTO t VALUES (0)")
        assert "nothing was committed" in str(interrupt_when_stalled(con, proxy, "COMMIT", stall(LISTING)))


def test_a_wait_behind_another_connections_stalled_commit_ends(con, proxy):
    other = con.cursor()
    errors = []
    proxy.take_requests()
    proxy.inject(stall(COMMIT))

    def insert():
        with pytest.raises(duckdb.Error) as caught:
            other.execute("INSERT INTO t VALUES (1)")
        errors.append(caught.value)

    first = threading.Thread(target=insert)
    first.start()
    while not any(request.faulted for request in proxy.take_requests()):
        time.sleep(0.01)
    error = interrupt_when_stalled(con, proxy, "SELECT nextval('s')", stall(COMMIT), Rule(LISTING))
    assert isinstance(error, duckdb.InterruptException)
    other.interrupt()
    first.join()
    assert len(errors) == 1


def test_a_time_limit_ends_a_stalled_query(con, proxy):
    con.execute("SET max_execution_time = 300")
    error = interrupt_when_stalled(con, proxy, "SELECT sum(a) FROM t", stall(r"GET .*\.data"), faults=10**6)
    assert isinstance(error, duckdb.InterruptException)
