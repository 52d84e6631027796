"""What `lamella_upkeep()` and the notices say of the background's work."""

import time
from pathlib import Path

import pytest

from bench.s3.proxy import Rule
from support import connect, records, rows, value


def fill(con, table="t"):
    """Leaves a table whose merge is due, with merges stopped."""
    con.execute(f"SYSTEM STOP MERGES; CREATE TABLE {table} (a BIGINT)")
    for number in range(10):
        con.execute(f"INSERT INTO {table} VALUES ({number})")


def merges(con):
    return records(con, "SELECT * EXCLUDE (started, failed_at) FROM lamella_upkeep() WHERE job = 'merge'")


def eventually(condition):
    end = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < end
        time.sleep(0.02)
    return found


def notices(con):
    return [notice for (notice,) in rows(con, "FROM lamella_notices()")]


def test_a_merge_that_is_due_says_what_it_waits_for(con, database):
    fill(con)
    [merge] = merges(con)
    assert (merge.database, merge.schema_name, merge.table_name) == ("lamella", "main", "t")
    assert (merge.state, merge.reason, merge.error) == ("waiting", "for SYSTEM START MERGES", None)
    for options, reason in [({}, "to write to the table"), ({"read_only": True}, "READ_ONLY")]:
        with connect(database, **options) as other:
            assert reason in merges(other)[0].reason
    con.execute("SYSTEM START MERGES")
    eventually(lambda: not merges(con))
    assert value(con, "SELECT count(*) FROM lamella_parts('t')") == 1


@pytest.mark.disk_only
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"x" * path.stat().st_size)])
def test_a_damaged_part_is_named_once_to_each_connection_until_it_is_dropped(con, damage):
    fill(con)
    part, path = rows(con, "SELECT part, path FROM lamella_files('t') WHERE kind = 'pack'")[0]
    damage(Path(path))
    con.execute("SYSTEM START MERGES")
    eventually(lambda: [merge.state for merge in merges(con)] == ["skipped"])
    [merge] = merges(con)
    assert (merge.part, merge.path) == (part, path)
    assert path in merge.error
    for connection in (con, con.cursor()):
        [notice] = notices(connection)
        assert part in notice
        assert notices(connection) == []
    con.execute(f"ALTER TABLE t DROP PART '{part}'")
    assert merges(con) == []


def test_a_failure_that_repeats_becomes_a_notice_and_mends_itself(s3, proxy):
    with connect(s3.url) as con:
        fill(con)
        proxy.inject(Rule(r"PUT .*\.pack", status=403, body="<Error><Code>AccessDenied</Code></Error>", times=10**6))
        con.execute("SYSTEM START MERGES")
        [notice] = eventually(lambda: notices(con))
        assert "merge of table t keeps failing" in notice
        assert "AccessDenied" in notice
        assert merges(con)[0].failures >= 2
        proxy.inject()
        eventually(lambda: merges(con)[0].state == "idle")
        assert "AccessDenied" in merges(con)[0].error
        assert merges(con)[0].failures == 0


def test_a_stalled_merge_shows_as_running_and_does_not_hold_up_closing(s3, proxy):
    with connect(s3.url) as con:
        fill(con)
        proxy.inject(Rule(r"PUT .*\.pack", "stall", times=10**6))
        con.execute("SYSTEM START MERGES")
        eventually(lambda: any(request.faulted for request in proxy.take_requests()))
        assert value(con, "SELECT state FROM lamella_upkeep() WHERE job = 'merge' AND started <= now()") == "running"
        start = time.monotonic()
    # A stalled request fails by itself after 30 s.
    assert time.monotonic() - start < 20


def test_writers_are_slowed_while_merges_are_behind(s3, proxy):
    with connect(s3.url, background=False) as untended:
        untended.execute("CREATE TABLE t (a BIGINT)")
        untended.executemany("INSERT INTO t VALUES (?)", [(number,) for number in range(140)])
    with connect(s3.url) as con:
        proxy.delay(0.03)
        con.execute("INSERT INTO t VALUES (0)")
        proxy.delay(0)
        assert [(merge.state, "slowed" in merge.reason) for merge in merges(con)] == [("behind", True)]
        eventually(lambda: value(con, "SELECT count(*) FROM lamella_parts('t')") < 32)
