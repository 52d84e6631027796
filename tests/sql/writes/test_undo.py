"""The history: reading it, reading from it, and bringing tables back."""

import duckdb
import pytest

from support import connect, last_scan, records, rows, value

TABLE = """
    CREATE TABLE t (k BIGINT, s TEXT, INDEX by_s (s) USING GLOBAL_POINT)
    ENGINE = MergeTree PARTITION BY k % 2 ORDER BY k SETTINGS index_granularity = 100;
    INSERT INTO t SELECT range, md5(range::TEXT) FROM range(1000)"""


def version(con):
    return value(con, "SELECT max(version) FROM lamella_history()")


def test_each_commit_says_what_it_did(con):
    con.execute(f"""
        {TABLE}; UPDATE t SET s = '' WHERE k < 3; DELETE FROM t WHERE k >= 990; OPTIMIZE TABLE t FINAL; VACUUM;
        CREATE SCHEMA s; BEGIN; CREATE TABLE s.u AS FROM t LIMIT 5; ALTER TABLE t DROP PARTITION 0; COMMIT;
        TRUNCATE t; DROP TABLE s.u""")
    history = records(con, "FROM lamella_history()")
    assert [(line.kind, sorted(line.tables), line.rows_added, line.rows_removed) for line in history[-8:]] == [
        ("CREATE TABLE", ["t"], 0, 0),
        ("INSERT", ["t"], 1000, 0),
        ("UPDATE", ["t"], 3, 3),
        ("DELETE", ["t"], 0, 10),
        ("CREATE", [], 0, 0),
        ("CREATE TABLE, DROP PARTITION", ["s.u", "t"], 5, 495),
        ("DELETE", ["t"], 0, 495),
        ("DROP TABLE", ["s.u"], 0, 5),
    ]
    assert [line.rows for line in history[-6:-4]] == [3, 10]
    assert [line.time for line in history] == sorted(line.time for line in history)


def test_a_table_is_read_as_it_was_and_its_indexes_prune(con):
    con.execute(TABLE)
    then, time = rows(con, "SELECT version, time FROM lamella_history() ORDER BY 1 DESC")[0]
    con.execute(
        "DELETE FROM t WHERE k % 7 = 0; ALTER TABLE t DROP INDEX by_s, DROP COLUMN s; ALTER TABLE t RENAME TO u"
    )
    for table in "t", "u":
        for at, point in ("VERSION", then), ("TIMESTAMP", time):
            assert rows(con, f"SELECT {table}.k FROM {table} AT ({at} => ?) WHERE s = md5('7')", [point]) == [(7,)]
            assert last_scan(con).granules_read == 1
    assert value(con, f"SELECT count(*) FROM u AS old AT (VERSION => {then}) ANTI JOIN u USING (k)") == 143
    assert value(con, "SELECT count(*) FROM u AT (TIMESTAMP => now() + INTERVAL 1 DAY)") == 857
    con.execute(f"INSERT INTO u SELECT k FROM u AT (VERSION => {then}) PREWHERE k % 7 = 0")
    assert value(con, "SELECT count(DISTINCT k) FROM u") == 1000


def test_final_and_views_go_back_too(con):
    con.execute("""
        SYSTEM STOP MERGES; CREATE TABLE r (k INT, n INT) ENGINE = ReplacingMergeTree ORDER BY k;
        CREATE VIEW v AS FROM r FINAL; INSERT INTO r VALUES (1, 1); INSERT INTO r VALUES (1, 2)""")
    at = f"AT (VERSION => {version(con)})"
    con.execute("INSERT INTO r VALUES (1, 3); CREATE OR REPLACE VIEW v AS SELECT 0")
    for source in (
        f"r FINAL {at}",
        f"r {at} FINAL",
        f"r AS x FINAL {at}",
        f"r FINAL AS x {at}",
        f"x: r {at} FINAL",
        f"v {at}",
    ):
        assert rows(con, f"FROM {source}") == [(1, 2)], source
    assert len(rows(con, f"FROM r {at}")) == 2


def test_a_restore_is_a_commit_that_copies_nothing(con, database):
    con.execute(f"SYSTEM STOP MERGES; {TABLE}")
    definition, files = value(con, "SHOW CREATE TABLE t"), rows(con, "FROM lamella_files('t')")
    content, then = rows(con, "FROM t ORDER BY k"), version(con)
    for mistake in [
        "DELETE FROM t WHERE k > 5",
        "ALTER TABLE t ALTER k TYPE INTEGER; ALTER TABLE t MODIFY ORDER BY s; OPTIMIZE TABLE t FINAL",
        "CREATE OR REPLACE TABLE t AS SELECT 1",
        "DROP TABLE t",
    ]:
        con.execute(f"{mistake}; RESTORE TABLE t AT (VERSION => {then})")
        with connect(database, background=False) as other:
            assert rows(other, "FROM t ORDER BY k") == content
            assert (value(other, "SHOW CREATE TABLE t"), rows(other, "FROM lamella_files('t')")) == (definition, files)
    assert rows(con, "SELECT kind, tables, rows FROM lamella_history()")[-1] == ("RESTORE TABLE", ["t"], 1000)
    assert value(con, f"SELECT count(*) FROM t AT (VERSION => {then + 1})") == 6
    with connect(database, grace_period=0) as cleaner:
        cleaner.execute("VACUUM")
        assert (rows(cleaner, "FROM t ORDER BY k"), rows(cleaner, "CHECK TABLE t")) == (content, [])


def test_undrop_brings_back_the_last_table_of_that_name(con):
    con.execute(
        "CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1; CREATE OR REPLACE TABLE s.t AS SELECT 2; DROP TABLE s.t"
    )
    con.execute("UNDROP TABLE s.t; ALTER TABLE s.t RENAME TO u")
    assert rows(con, "FROM s.u") == [(2,)]
    con.execute("UNDROP TABLE s.t")
    assert rows(con, "FROM s.t") == [(1,)]
    con.execute("DROP TABLE s.t; BEGIN; UNDROP TABLE s.t; INSERT INTO s.t VALUES (3); ROLLBACK")
    assert rows(con, "SELECT table_name FROM duckdb_tables()") == [("u",)]


def test_no_process_cuts_the_retention_short(con, database):
    con.execute(f"ALTER DATABASE MODIFY SETTING history_retention = '7 days'; {TABLE}")
    then = version(con)
    con.execute("DROP TABLE t")
    with connect(database, grace_period=0) as cleaner:
        assert value(cleaner, "SELECT history_retention::TEXT FROM lamella_storage()") == "7 days"
        assert rows(cleaner, "VACUUM") == [(0, 0)]
        assert value(con, f"SELECT count(s) FROM t AT (VERSION => {then})") == 1000
        cleaner.execute("ALTER DATABASE lamella MODIFY SETTING history_retention = 0")
        assert rows(cleaner, "VACUUM")[0][0] > 0
    for statement in f"FROM t AT (VERSION => {then})", f"RESTORE TABLE t AT (VERSION => {then})", "UNDROP TABLE t":
        with pytest.raises(duckdb.Error, match="history"):
            con.execute(statement)


def test_the_size_tells_live_bytes_from_those_that_wait(database):
    with connect(database, background=False, grace_period=0) as con:
        con.execute(f"{TABLE}; CREATE TABLE u AS FROM t")
        [before] = records(con, "FROM lamella_storage()")
        dropped = value(con, "SELECT sum(bytes) FROM lamella_files('u')")
    with connect(database, background=False) as con:
        con.execute("DROP TABLE u")
        [after] = records(con, "FROM lamella_storage()")
        assert (before.waiting_bytes, after.waiting_bytes, after.live_bytes) == (
            0,
            dropped,
            before.live_bytes - dropped,
        )
        size = "SELECT used_blocks, free_blocks FROM pragma_database_size() WHERE database_name = 'lamella'"
        assert rows(con, size) == [(after.live_bytes + after.log_bytes, dropped)]


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("FROM t AT (VERSION => 999)", "no version 999"),
        ("FROM t AT (VERSION => NULL)", "NULL"),
        ("FROM t AT (VERSION => 1.5)", "whole number"),
        ("FROM t AT (VERSION => 1)", "does not exist at version 1"),
        ("FROM t AT (TIMESTAMP => '2001-01-01')", "does not reach back"),
        ("RESTORE TABLE t", "AT"),
        ("RESTORE TABLE u AT (VERSION => 2)", "no table u"),
        ("ALTER TABLE t RENAME TO u; RESTORE TABLE t AT (VERSION => 2)", "now called u"),
        ("UNDROP TABLE t", "exists"),
        ("UNDROP TABLE memory.t", "not a Lamella database"),
        ("ALTER DATABASE MODIFY SETTING history_retention = '3m'", "clear unit"),
        ("ALTER DATABASE MODIFY SETTING history_retention = '-1 day'", "negative"),
        ("BEGIN; ALTER DATABASE MODIFY SETTING history_retention = 0", "transaction"),
    ],
)
@pytest.mark.disk_only
def test_what_cannot_be_had_is_a_clear_error(con, statement, words):
    con.execute("CREATE TABLE t (k INT)")
    with pytest.raises(duckdb.Error, match=words):
        con.execute(statement)
