"""Tables of ENGINE = Parquet: what they skip, how they follow their files, and what they refuse."""

import os
import shlex
import time

import dask
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from every_type import COLUMNS, select_every_type
from lamella import cluster
from support import OFFLINE, assert_same_rows, connect, explained, last_scan, records, rows, run_lamella, value

INDEXES = "INDEX by_id (ev) USING GLOBAL_POINT, INDEX by_text note TYPE ngrambf_v1"
FILE_ROWS, GROUPS = 8192, 4


class Lake:
    def __init__(self, folder, plain):
        self.folder, self.plain = folder, plain
        self.pattern = f"{folder}/**/*.parquet"

    def write(self, name, query, options="ROW_GROUP_SIZE 2048"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        self.plain.execute(f"COPY ({query}) TO '{path}' ({options}, USE_TMP_FILE false)")
        return path

    def add(self, number, shift=0):
        return self.write(
            f"day=2026-01-0{number % 2 + 1}/{number}.parquet",
            f"SELECT range AS id, hash(range + {shift}) AS ev, 'note ' || md5(range::VARCHAR) AS note, "
            f"range % 7 AS kind FROM range({number * FILE_ROWS}, {(number + 1) * FILE_ROWS})",
        )

    def check(self, con, sql):
        """Compares with `read_parquet`, and gives the scan of `t`."""
        self.plain.execute(f"CREATE OR REPLACE VIEW t AS FROM read_parquet('{self.pattern}', union_by_name = true)")
        assert_same_rows(con, self.plain, sql)
        return last_scan(con, "t")

    def contents(self):
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}


@pytest.fixture
def empty_lake(tmp_path, plain):
    return Lake(tmp_path / "lake", plain)


@pytest.fixture
def con(database):
    with connect(database, background=False, grace_period=0) as connection:
        yield connection


@pytest.fixture
def lake(empty_lake, con):
    for number in range(6):
        empty_lake.add(number)
    (empty_lake.folder / "_SUCCESS").touch()
    con.execute(f"CREATE TABLE t ({INDEXES}) ENGINE = Parquet('{empty_lake.pattern}')")
    return empty_lake


def coverage(con):
    return value(con, "SELECT min(coverage) FROM lamella_indexes('t')")


@pytest.mark.parametrize(
    ("sql", "granules"),
    [
        ("FROM t WHERE ev = hash(20000::BIGINT)", 1),
        ("FROM t WHERE ev = 5", 0),
        ("FROM t WHERE ev IN (hash(1::BIGINT), hash(40000::BIGINT))", 2),
        ("FROM t WHERE note LIKE '%' || md5('30000')[1:24] || '%'", 1),
        ("FROM t WHERE id BETWEEN 9000 AND 11000", 2),
        ("SELECT sum(id) FROM t WHERE day = '2026-01-02'", 3 * GROUPS),
        ("SELECT id FROM t JOIN (SELECT hash(range * 9000) AS ev FROM range(3)) USING (ev)", 3),
        ("SELECT day, count(*), max(id) FROM t GROUP BY day", 0),
    ],
)
def test_each_layer_skips_row_groups(con, lake, sql, granules):
    scan = lake.check(con, sql)
    assert (scan.parts_total, scan.granules_total, scan.degraded) == (6, 6 * GROUPS, 0)
    assert scan.granules_read == granules
    assert (scan.bytes_read > 0) == (granules > 0)


def test_a_top_n_skips_row_groups(con, lake):
    sql = "FROM t ORDER BY id DESC LIMIT 3"
    con.execute("SET threads = 1")  # A second thread may start a row group before the first has set the bound.
    scan = lake.check(con, sql)
    assert (scan.parts_total, scan.granules_total, scan.degraded) == (6, 6 * GROUPS, 0)
    assert scan.granules_read == 1
    assert scan.bytes_read > 0
    con.execute("RESET threads")
    lake.check(con, sql)


def test_explain_and_the_reports_show_the_files(con, lake, database):
    assert any("1/2 tablets" in line for line in explained(con, "indexes = 1 FROM t WHERE ev = hash(7::BIGINT)"))
    assert {part.layout for part in records(con, "FROM lamella_parts('t')")} == {"parquet"}
    listed = rows(con, "SELECT path FROM lamella_files('t') WHERE kind = 'parquet'")
    assert sorted(listed) == sorted((str(path),) for path in lake.folder.rglob("*.parquet"))
    assert len(rows(con, "FROM lamella_columns('t')")) == 5
    assert rows(con, "CHECK TABLE t") == []
    assert run_lamella("explain", database, "FROM t WHERE id = 5").returncode == 0


def test_new_and_changed_files_are_scanned_until_they_are_indexed(con, lake):
    kept = set(rows(con, "SELECT name FROM lamella_parts('t')"))
    lake.add(6)
    lake.add(1, shift=10**6)
    lake.add(2).unlink()
    for ev in ("hash(50000::BIGINT)", "hash(1009000::BIGINT)", "hash(9000::BIGINT)", "hash(17000::BIGINT)"):
        scan = lake.check(con, f"FROM t WHERE ev = {ev}")
        assert (scan.parts_total, scan.parts_read, scan.degraded) == (6, 2, 2)
    assert coverage(con) == pytest.approx(4 / 6)
    con.execute("OPTIMIZE TABLE t")
    scan = lake.check(con, "FROM t WHERE ev = hash(1009000::BIGINT)")
    assert (scan.granules_read, scan.degraded) == (1, 0)
    assert len(kept & set(rows(con, "SELECT name FROM lamella_parts('t')"))) == 4


def test_a_rewrite_that_keeps_the_size_and_the_time_is_noticed(con, empty_lake):
    def write(number):
        return empty_lake.write("a.parquet", f"SELECT {number} AS ev", "COMPRESSION uncompressed")

    before = write(1).stat()
    con.execute(f"CREATE TABLE t (INDEX i (ev) USING GLOBAL_POINT) ENGINE = Parquet('{empty_lake.pattern}')")
    os.utime(write(2), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (empty_lake.folder / "a.parquet").stat().st_size == before.st_size
    assert rows(con, "FROM t WHERE ev = 2") == [(2,)]


def test_a_reused_listing_hides_new_files_and_a_changed_one_is_an_error(con, lake):
    con.execute("ALTER TABLE t MODIFY SETTING listing_cache_seconds = 3600")
    lake.check(con, "SELECT sum(id) FROM t")
    lake.add(6)
    assert value(con, "SELECT count(*) FROM t") == 6 * FILE_ROWS
    changed = lake.add(3, shift=1)
    with pytest.raises(duckdb.IOException, match=f"{changed} changed while it was being read"):
        rows(con, "SELECT max(ev % 1000) FROM t")
    lake.check(con, "SELECT max(ev % 1000), count(*) FROM t")


def test_columns_follow_the_files_and_an_index_waits_for_its_column(con, lake):
    lake.write("day=later/wide.parquet", "SELECT 1.5 AS id, 7 AS note, {'a': 1} AS s")
    lake.check(con, "FROM t WHERE id < 3")
    con.execute("OPTIMIZE TABLE t")
    assert lake.check(con, "FROM t WHERE s.a = 1").granules_read == 1
    for path in lake.folder.glob("day=2*/*"):
        path.unlink()
    con.execute("OPTIMIZE TABLE t")
    assert rows(con, "FROM lamella_indexes('t')") == []
    lake.add(0)
    con.execute("OPTIMIZE TABLE t FINAL")
    assert lake.check(con, "FROM t WHERE ev = hash(5::BIGINT)").granules_read == 1
    assert value(con, "SELECT count(*) FROM lamella_indexes('t') WHERE coverage = 1") == 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("{'a': 1}", "{'b': 'x', 'a': 2.5}"),
        ("{'a': 1}", "{'b': 2}"),
        ("[{'a': {'x': 1}}]", "[{'a': {'y': 1}}]"),
        ("MAP {'a': 1}", "MAP {'a': 'x'}"),
        ("1", "'text'"),
        ("DATE '2026-01-05'", "TIMESTAMPTZ '2026-01-05 10:00:00+00'"),
    ],
)
def test_types_unite_as_in_read_parquet(con, empty_lake, first, second):
    empty_lake.write("a.parquet", f"SELECT {first} AS x")
    con.execute(f"CREATE TABLE t ENGINE = Parquet('{empty_lake.pattern}')")
    empty_lake.write("b.parquet", f"SELECT {second} AS X")
    empty_lake.check(con, "SELECT x::VARCHAR, typeof(x) FROM t")


def test_every_type_comes_back(con, empty_lake):
    written = 0
    for name in COLUMNS:
        try:
            empty_lake.write(f"{name}.parquet", f'SELECT "{name}" FROM ({select_every_type()})')
            written += 1
        except duckdb.Error:  # Parquet has no place for some values.
            (empty_lake.folder / f"{name}.parquet").unlink(missing_ok=True)
    assert written > len(COLUMNS) - 5
    pq.write_table(pa.table({"nothing": pa.nulls(2)}), empty_lake.folder / "nulls.parquet")
    con.execute(f"CREATE TABLE t ENGINE = Parquet('{empty_lake.pattern}')")
    empty_lake.check(con, "SELECT COLUMNS(*)::VARCHAR FROM t")


def test_keys_of_nested_values_are_read_and_indexed(con, empty_lake):
    for number in range(3):
        empty_lake.write(
            f"{number}.parquet",
            "SELECT if(range % 9 = 0, NULL, {'a': {'b': range, 'm': MAP {'k': range}}, 'text': md5(range::VARCHAR)}) "
            "AS s, MAP {'id': 'v' || range} AS m, json_object('n', range) AS j, [range] AS l "
            f"FROM range({number}000, {number + 1}000)",
        )
    bloom = "TYPE bloom_filter(0.001)"
    indexes = f"INDEX a mapValues(m) {bloom}, INDEX b (j ->> 'n') {bloom}, INDEX c l TYPE set(0)"
    con.execute(f"CREATE TABLE t ({indexes}) ENGINE = Parquet('{empty_lake.pattern}')")
    for where in ("m['id'] = 'v1500'", "(j ->> 'n') = '1500'", "list_contains(l, 1500)"):
        assert empty_lake.check(con, f"FROM t WHERE {where}").parts_read == 1, where
    empty_lake.check(con, "SELECT s.a, s.a.m['k'], s.a.m['x'], map_contains(s.a.m, 'k'), (j ->> 'n')::INT FROM t")
    field, whole = (empty_lake.check(con, f"SELECT {what} FROM t").bytes_read for what in ("s.a.b", "s"))
    assert field < whole / 4


def test_a_large_row_group_is_read_in_pieces(con, empty_lake):
    empty_lake.write(
        "a.parquet", "SELECT range AS id, 'v' || range % 50 AS v FROM range(400000)", "ROW_GROUP_SIZE 10000000"
    )
    con.execute(f"CREATE TABLE t (INDEX i (id) USING GLOBAL_POINT) ENGINE = Parquet('{empty_lake.pattern}')")
    scan = empty_lake.check(con, "FROM t WHERE id = 399999")
    assert (scan.granules_read, scan.granules_total) == (1, 4)
    empty_lake.check(con, "SELECT v, min(id), max(id), count(*) FROM t WHERE id % 1000 < 3 OR v = 'v7' GROUP BY v")
    empty_lake.check(con, "FROM t WHERE v = 'v3' AND id % 7 = 0 ORDER BY hash(id) LIMIT 5")


def test_declared_columns_are_chosen_and_cast(con, lake):
    con.execute(
        f"CREATE TABLE u (id Int32, absent String, day VARCHAR, twice ALIAS 2 * id) ENGINE = Parquet('{lake.folder}')"
    )
    assert rows(con, "FROM u WHERE id = 9000") == [(9000, None, "2026-01-02", 18000)]
    con.execute("ALTER TABLE u ADD COLUMN kind DOUBLE")
    assert rows(con, "SELECT id FROM u WHERE kind = 5 AND id < 6") == [(5,)]
    con.execute(f"CREATE TABLE narrow (id TINYINT) ENGINE = Parquet('{lake.folder}')")
    with pytest.raises(duckdb.ConversionException, match=r"\.parquet"):
        rows(con, "FROM narrow")
    con.execute(f"CREATE TABLE awaited (id BIGINT) ENGINE = Parquet('{lake.folder}/none/*.parquet')")
    assert rows(con, "FROM awaited") == []


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("INSERT INTO t (id) VALUES (1)", "INSERT cannot change table"),
        ("UPDATE t SET id = 1 WHERE false", "UPDATE cannot change"),
        ("DELETE FROM t WHERE id = 1", "DELETE or TRUNCATE cannot"),
        ("TRUNCATE t", "TRUNCATE cannot"),
        ("MERGE INTO t USING (SELECT 1 AS id) USING (id) WHEN MATCHED THEN DELETE", "MERGE INTO cannot"),
        ("ALTER TABLE t DROP PARTITION '2026-01-01'", "DROP PARTITION cannot"),
        ("ALTER TABLE t ADD COLUMN x INT", "follow its files"),
        ("ALTER TABLE t MODIFY TTL day + INTERVAL 1 DAY", "cannot have a TTL"),
        ("CREATE TABLE u ENGINE = Parquet('{}') ORDER BY id", "cannot have ORDER BY"),
        ("CREATE TABLE u ENGINE = Parquet('{}') PARTITION BY id", "key=value"),
        ("CREATE TABLE u ENGINE = Parquet('{}') AS SELECT 1", "COPY"),
        ("CREATE TABLE u (id INT DEFAULT 1) ENGINE = Parquet('{}')", "cannot have DEFAULT"),
        ("CREATE TABLE u ENGINE = Parquet", "takes one pattern"),
        ("CREATE TABLE u ENGINE = Parquet('{}/none*')", "No files found"),
        ("CREATE TABLE u (id INT) ENGINE = MergeTree SETTINGS listing_cache_seconds = 1", "ENGINE = Parquet"),
    ],
)
def test_what_a_lake_cannot_do_is_refused_by_name(con, lake, sql, message):
    with pytest.raises(duckdb.Error, match=message):
        con.execute(sql.format(lake.folder))
    assert rows(con, "SHOW TABLES") == [("t",)]
    assert lake.check(con, "SELECT count(*), sum(id) FROM t").degraded == 0


def test_copies_read_the_same_files_and_nothing_touches_them(con, lake, tmp_path):
    before, total = lake.contents(), rows(con, "SELECT sum(id) FROM t")
    own = value(con, "SELECT current_database()")
    con.execute(f"EXPORT DATABASE '{tmp_path}/export'; BACKUP DATABASE TO '{tmp_path}/backup'")
    con.execute(f"ATTACH '{tmp_path}/copy' AS copy (TYPE lamella); ATTACH ':memory:' AS native")
    for target in ("copy", "native"):
        con.execute(f'COPY FROM DATABASE "{own}" TO {target}')
        assert rows(con, f"SELECT sum(id) FROM {target}.t") == total
    definition = value(con, "SHOW CREATE TABLE t")
    con.execute("CREATE TABLE moved ENGINE = MergeTree ORDER BY id AS FROM t; DROP TABLE t; VACUUM")
    for table, statement in (
        ("moved", "SELECT 1"),
        ("t", definition),
        ("t", f"DROP TABLE t; IMPORT DATABASE '{tmp_path}/export'"),
    ):
        con.execute(statement)
        assert rows(con, f"SELECT sum(id) FROM {table}") == total
    with connect(tmp_path / "backup", read_only=True) as backup:
        assert lake.check(backup, "FROM t WHERE ev = hash(7::BIGINT)").granules_read == 1
    assert lake.contents() == before


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda _: b"id,ev\n1,2\n" * 9, lambda old: old[:4] + bytes(999) + old[1003:]]
)
def test_a_bad_file_is_named_and_the_table_can_still_be_dropped(con, lake, damage):
    path = lake.add(6)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(duckdb.Error, match=str(path)):
        rows(con, "FROM t")
    con.execute("DROP TABLE t")
    assert rows(con, "SHOW TABLES") == []


@pytest.mark.disk_only
def test_optimize_final_mends_the_tables_own_files(con, lake, database):
    for (path,) in rows(con, "SELECT path FROM lamella_files('t') WHERE kind IN ('meta', 'point_run')"):
        os.unlink(path)  # noqa: PTH108
    with connect(database, background=False) as fresh:
        fresh.execute("OPTIMIZE TABLE t FINAL")
        scan = lake.check(fresh, "FROM t WHERE ev = hash(7::BIGINT)")
    assert (scan.granules_read, scan.degraded) == (1, 0)


def test_an_added_index_covers_new_files_and_old_ones_once_built(con, lake):
    con.execute("BEGIN; ALTER TABLE t ADD INDEX upper_note upper(note) TYPE bloom_filter(0.0001); COMMIT")
    lake.add(6)
    con.execute("OPTIMIZE TABLE t")
    assert coverage(con) == pytest.approx(1 / 7)
    con.execute("BUILD INDEX upper_note ON t")
    assert lake.check(con, "FROM t WHERE upper(note) = upper('note ' || md5('5'))").granules_read == 1


def test_the_background_indexes_what_a_query_found(lake, database):
    lake.add(6)
    with connect(database) as tended:
        assert lake.check(tended, "FROM t WHERE ev = 5").degraded == 1
        assert [job.job for job in records(tended, "FROM lamella_upkeep()")] == ["index files"]
        deadline = time.monotonic() + 60
        while coverage(tended) < 1:
            assert time.monotonic() < deadline
            time.sleep(0.05)
        assert lake.check(tended, "FROM t WHERE ev = 5").degraded == 0


def test_access_settings_apply_to_the_files(con, lake):
    con.execute("SET enable_external_access = false")
    with pytest.raises(duckdb.PermissionException):
        rows(con, "SELECT count(*) FROM t")


def test_workers_share_the_indexing(con, lake, database):
    for number in range(6, 12):
        lake.add(number)
    con.execute("SYSTEM INDEX FILES t SHARE 0 OF 1000000")
    assert coverage(con) < 0.6
    with dask.config.set(scheduler="threads"):
        cluster.index_files(database, "t", tasks=3, config=OFFLINE)
        assert len(cluster.read_table(database, "t", ["id"], "kind = 0", config=OFFLINE).compute()) == 14044
        with pytest.raises(duckdb.BinderException, match="INSERT cannot"):
            cluster.insert(database, "t", lake.add(12), config=OFFLINE)
    assert lake.check(con, "FROM t WHERE ev = 5").degraded == 1


def test_the_command_indexes_a_relative_pattern_and_suggests_a_query(lake, database, tmp_path):
    arguments = ("index", database, "my lake", "lake/**/*.parquet", "--point-index", "ev")
    assert "49,152 rows in 6 files" in run_lamella(*arguments, cwd=tmp_path).stdout
    lake.add(6)
    report, suggestion = run_lamella(*arguments, "--text-index", "note", cwd=tmp_path).stdout.splitlines()
    assert "in 7 files" in report
    assert "note cfcd2084" in run_lamella(*shlex.split(suggestion)[2:]).stdout
    assert "is not of the files" in run_lamella("index", database, "my lake", tmp_path).stderr
