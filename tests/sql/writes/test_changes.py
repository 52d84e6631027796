"""Deletes, updates, ALTER, FINAL, transactions, merges, clean-up and damage, as SQL sees them."""

import random
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from support import assert_same_rows, connect, last_scan, records, rows, value

TABLE = """CREATE TABLE t (id Int64, n Int32, s String, INDEX by_n (n) USING GLOBAL_POINT)
           ENGINE = MergeTree ORDER BY id SETTINGS index_granularity = 8"""
FILL = "INSERT INTO t SELECT range, range % 10, 's' || range FROM range({}, {})"


def part_count(con, table="t"):
    return value(con, f"SELECT count(*) FROM lamella_parts('{table}')")


def random_change(rng, columns):
    """A statement for both engines. It keeps `columns`, the names other than id, up to date."""
    column, low = rng.choice(columns), rng.randrange(300)
    fresh = f"c{rng.randrange(10**6)}"
    kind = rng.choices(
        ["insert", "delete", "update", "merge", "add", "drop", "rename", "retype", "default", "truncate"],
        (9, 4, 4, 1, 2, 1, 1, 1, 1, 0.3),
    )[0]
    if kind == "add":
        columns.append(fresh)
        return f"ALTER TABLE t ADD COLUMN {fresh} INTEGER" + rng.choice(("", " DEFAULT 3"))
    if kind in ("drop", "rename") and column != "n":
        columns.remove(column)
        columns += [fresh] * (kind == "rename")
        return f"ALTER TABLE t DROP COLUMN {column}" if kind == "drop" else f"ALTER TABLE t RENAME {column} TO {fresh}"
    return {
        "delete": f"DELETE FROM t WHERE id BETWEEN {low} AND {low + rng.randrange(60)} "
        f"OR {column} = {rng.randrange(40)}",
        "update": f"UPDATE t SET {column} = id % 17, id = id + {rng.randrange(2)} WHERE id % 7 = {rng.randrange(7)}",
        "merge": f"MERGE INTO t USING range({low}, {low + 9}) r ON id = range "
        "WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT (id) VALUES (range)",
        "retype": f"ALTER TABLE t ALTER {column} TYPE {rng.choice(('BIGINT', 'SMALLINT', 'DOUBLE'))}",
        "default": f"ALTER TABLE t ALTER {column} SET DEFAULT {rng.randrange(9)}",
        "truncate": "TRUNCATE t",
    }.get(kind, f"INSERT INTO t (id, {column}) SELECT range, range % 23 FROM range({low}, {low + rng.randrange(40)})")


@pytest.mark.parametrize("seed", range(4))
def test_random_operations_match_a_plain_table(database, plain, seed):
    rng, columns = random.Random(seed), ["n", "m"]
    con = connect(database, grace_period=0)
    layout = (
        "ORDER BY id",
        "ORDER BY tuple()",
        "PARTITION BY id % 3 ORDER BY id",
        "ORDER BY id DISTRIBUTED BY HASH(id) BUCKETS 2",
    )[seed]
    con.execute(f"""CREATE TABLE t (id Int64, n Int32, m Int32, INDEX by_n (n) USING GLOBAL_POINT)
                    ENGINE = MergeTree {layout} SETTINGS index_granularity = 4""")
    plain.execute("CREATE TABLE t (id BIGINT, n INTEGER, m INTEGER)")
    for _ in range(70):
        ending, names_before = rng.choice(("", "", "COMMIT", "ROLLBACK")), list(columns)
        for statement in ["BEGIN"] * bool(ending) + [random_change(rng, columns)]:
            con.execute(statement)
            plain.execute(statement)
        assert_same_rows(con, plain, "FROM t")
        if ending:
            con.execute(ending)
            plain.execute(ending)
        columns = names_before if ending == "ROLLBACK" else columns
        if (chance := rng.random()) < 0.15:
            con.execute(rng.choice(("OPTIMIZE TABLE t", "OPTIMIZE TABLE t FINAL", "VACUUM")))
        elif chance < 0.2:
            con.close()
            con = connect(database, grace_period=0)
        column = rng.choice(columns)
        assert_same_rows(con, plain, f"SELECT count(*), min({column}), max({column}), max(id) FROM t")
        assert_same_rows(con, plain, f"FROM t WHERE {column} = 3")
    assert rows(con, "CHECK TABLE t") == []
    con.close()


def test_altering_columns_and_names_rewrites_nothing(con):
    con.execute(f"{TABLE}; {FILL.format(0, 100)}")
    before = rows(con, "SELECT path FROM lamella_files('t')")
    con.execute("""ALTER TABLE t ADD COLUMN extra Int32 DEFAULT 5; ALTER TABLE t RENAME COLUMN n TO m;
                   ALTER TABLE t DROP COLUMN s; ALTER TABLE t ADD COLUMN s String; ALTER TABLE t RENAME TO u""")
    assert rows(con, "SELECT path FROM lamella_files('u')") == before
    assert rows(con, "FROM u WHERE id = 13") == [(13, 3, 5, None)]


@pytest.fixture
def replacing(con):
    con.execute("""
        CREATE TABLE r (id Int32, version Int32, gone UInt8, state String, INDEX by_state (state) USING GLOBAL_POINT)
        ENGINE = ReplacingMergeTree(version, gone) PARTITION BY state ORDER BY id SETTINGS index_granularity = 2;
        SYSTEM STOP MERGES;
        INSERT INTO r VALUES (1, 1, 0, 'old'), (2, 5, 0, 'kept'), (3, 1, 0, 'old'), (4, 1, 0, 'old');
        INSERT INTO r VALUES (1, 2, 0, 'new'), (2, 4, 0, 'late'), (3, 1, 0, 'tie'), (4, 2, 1, 'old');
        CREATE TABLE wanted AS SELECT 'old' AS state""")
    return con


@pytest.mark.parametrize("maintenance", ["SELECT 1", "OPTIMIZE TABLE r FINAL"])
def test_final_never_brings_an_old_version_back(replacing, maintenance):
    replacing.execute(maintenance)
    assert rows(replacing, "SELECT id, state FROM r FINAL ORDER BY id") == [(1, "new"), (2, "kept"), (3, "tie")]
    for query, expected in {
        "SELECT id FROM r FINAL WHERE state = 'old'": [],
        "SELECT id FROM r FINAL PREWHERE version = 4": [],
        "SELECT id FROM r FINAL JOIN wanted USING (state)": [],
        "SELECT count(*), max(id), min(state), max(state) FROM r FINAL": [(3, 3, "kept", "tie")],
        "SELECT state FROM r FINAL ORDER BY version, id LIMIT 1": [("tie",)],
        "SELECT count(*) FROM r FINAL WHERE if(state = 'old', state, '1')::INTEGER = 1 AND id = 1": [(1,)],
        "SELECT (SELECT count(*) FROM r FINAL) < (SELECT count(*) FROM r)": [(True,)],
    }.items():
        assert rows(replacing, query) == expected, query


def test_final_prunes_by_key_and_a_delete_takes_older_versions_of_its_partition(replacing):
    assert rows(replacing, "SELECT state FROM r FINAL WHERE id = 2") == [("kept",)]
    assert last_scan(replacing).granules_read < last_scan(replacing).granules_total
    replacing.execute("DELETE FROM r WHERE gone = 1 OR state = 'new'")
    assert rows(replacing, "SELECT id, state FROM r WHERE id IN (1, 4)") == [(1, "old")]


@pytest.mark.parametrize(
    ("clauses", "named"),
    [("ORDER BY a DISTRIBUTED BY HASH(b) BUCKETS 2", "(?i)bucket"), ("ORDER BY zorder(a, b)", "(?i)z-?order")],
)
def test_a_replacing_table_refuses_what_would_hide_duplicates(con, clauses, named):
    with pytest.raises(duckdb.Error, match=named):
        con.execute(f"CREATE TABLE r (a Int32, b Int32) ENGINE = ReplacingMergeTree {clauses}")


def test_transactions_span_tables_and_isolate_their_snapshot(database):
    with connect(database) as first, connect(database) as second:
        first.execute(f"{TABLE}; CREATE TABLE u (n INT); {FILL.format(0, 10)}")
        second.execute("BEGIN; FROM t")
        first.execute("BEGIN; DELETE FROM t WHERE id < 5; INSERT INTO u VALUES (1)")
        both = "SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM u)"
        assert (rows(first, both), rows(second, both)) == ([(5, 1)], [(10, 0)])
        first.execute("COMMIT")
        assert rows(second, both) == [(10, 0)]
        second.execute("INSERT INTO u VALUES (2); COMMIT")
        assert rows(first, both) == rows(second, both) == [(5, 2)]


def test_two_deletes_of_one_row_conflict(database):
    with connect(database) as first, connect(database) as second:
        first.execute(f"{TABLE}; {FILL.format(0, 10)}; BEGIN; UPDATE t SET n = 70 WHERE id = 1")
        second.execute("UPDATE t SET n = 80 WHERE id = 1")
        with pytest.raises(duckdb.TransactionException):
            first.execute("COMMIT")
        assert rows(first, "SELECT n FROM t WHERE id = 1") == [(80,)]


def test_processes_write_at_once_and_their_small_parts_are_merged(con, database):
    con.execute(TABLE)
    program = """if True:
        import sys, lamella
        for i in range(40):
            with lamella.connect(sys.argv[1], config={"autoinstall_known_extensions": False}) as con:
                con.execute("INSERT INTO t (id) VALUES (?)", [int(sys.argv[2]) + i])"""
    writers = [subprocess.Popen([sys.executable, "-c", program, database, str(first)]) for first in (0, 40, 80)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert rows(con, "SELECT count(*), count(DISTINCT id) FROM t") == [(120, 120)]
    assert part_count(con) < 50


def test_stopped_merges_leave_parts_until_optimize(con):
    con.execute(f"{TABLE}; SYSTEM STOP MERGES t")
    for first in range(0, 300, 10):
        con.execute(FILL.format(first, first + 10))
    assert part_count(con) == 30
    con.execute("SYSTEM START MERGES; DELETE FROM t WHERE n = 0; OPTIMIZE TABLE t FINAL")
    assert rows(con, "SELECT rows, deleted_rows FROM lamella_parts('t')") == [(270, 0)]


@pytest.mark.disk_only
def test_vacuum_waits_for_the_grace_period(database):
    def data_files():
        return len(list(Path(database).rglob("*.pack")))

    with connect(database, background=False) as con:
        con.execute(f"{TABLE}; {FILL.format(0, 10)}; {FILL.format(10, 20)}; OPTIMIZE TABLE t FINAL; VACUUM")
    assert data_files() == 3
    with connect(database, background=False, grace_period=0) as con:
        con.execute("VACUUM")
        assert (data_files(), value(con, "SELECT count(s) FROM t")) == (1, 20)


@pytest.mark.disk_only
def test_read_only_changes_no_file_and_a_copied_folder_is_a_backup(database, tmp_path):
    with connect(database) as con:
        con.execute(f"{TABLE}; {FILL.format(0, 10)}")
    copy = shutil.copytree(database, tmp_path / "copy")
    paths = [copy, *copy.rglob("*")]
    for path in paths:
        path.chmod(0o555)
    times = [path.stat().st_mtime_ns for path in paths]
    with connect(copy, read_only=True) as con:
        assert value(con, "SELECT sum(n) FROM t") == 45
        with pytest.raises(duckdb.Error, match="read-only"):
            con.execute("OPTIMIZE TABLE t")
    assert times == [path.stat().st_mtime_ns for path in [copy, *copy.rglob("*")]]


@pytest.mark.disk_only
@pytest.mark.parametrize("cut", [False, True])
def test_damage_is_named_and_its_part_can_be_dropped(database, cut):
    with connect(database, background=False) as con:
        con.execute(f"{TABLE}; {FILL.format(0, 100)}; {FILL.format(100, 150)}")
        file = next(file for file in records(con, "FROM lamella_files('t')") if file.kind == "pack")
    content = bytearray(Path(file.path).read_bytes())
    content[20] ^= 1
    Path(file.path).unlink()
    Path(file.path).write_bytes(content[: len(content) // 2] if cut else content)
    with connect(database, background=False) as con:
        with pytest.raises(duckdb.IOException, match=Path(file.path).name):
            rows(con, "FROM t")
        assert [(problem.part, problem.path) for problem in records(con, "CHECK TABLE t")] == [(file.part, file.path)]
        con.execute(f"ALTER TABLE t DROP PART '{file.part}'")
        assert (len(rows(con, "FROM t")), rows(con, "CHECK TABLE t")) == (50, [])


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        (f"CREATE TABLE t ({', '.join(f'c{i} INT' for i in range(10001))})", "10,?000"),
        (f"CREATE TABLE t (a INT{'[]' * 70})", "64"),
        ("CREATE TABLE t AS SELECT repeat('x', 270000000) AS s", "256|268435456"),
        (
            "CREATE TABLE t ENGINE = MergeTree PARTITION BY a ORDER BY a AS SELECT range AS a FROM range(20000)",
            "max_partitions_per_insert",
        ),
        (f"SELECT * FROM u WHERE {'NOT (' * 2000}a = 1{')' * 2000}", "(?i)depth|nested"),
    ],
    ids=["columns", "nesting", "value", "partitions", "condition"],
)
def test_limits_are_refused_by_name(con, statement, named):
    con.execute("CREATE TABLE u (a INT)")
    with pytest.raises(duckdb.Error, match=named):
        con.execute(statement)
    assert rows(con, "SHOW TABLES") == [("u",)]
