"""Backups, and what happens when a database's files are lost, replaced or out of room."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pytest

from support import connect, records, rows, value

FILL = """CREATE SEQUENCE ids; CREATE VIEW total AS SELECT 1;
    CREATE TABLE t (id BIGINT DEFAULT nextval('ids'), n Int64, INDEX p (n) USING GLOBAL_POINT)
    ENGINE = MergeTree ORDER BY n;
    INSERT INTO t (n) FROM range(50000); DELETE FROM t WHERE hash(n) % 3 = 0"""
CONTENT = "SELECT count(*), sum(hash(id, n)) FROM t"


def back_up(con, target):
    (result,) = records(con, f"BACKUP DATABASE TO '{target}'")
    return result


def back_date(folder):
    for path in Path(folder).rglob("*"):
        os.utime(path, (time.time() - 7300,) * 2)


@pytest.fixture
def target(store, request, tmp_path):
    return request.getfixturevalue("s3").url + "-backup" if store == "s3" else str(tmp_path / "backup")


def test_a_backup_is_one_snapshot_and_the_next_copies_only_what_is_new(database, target):
    with connect(database, background=False) as con:
        con.execute(FILL)
        first = back_up(con, target)
        assert first.files_copied == first.files_total > 0
        con.execute("INSERT INTO t (n) VALUES (-1)")
        committed = rows(con, CONTENT)
        con.execute("BEGIN; DELETE FROM t")
        second = back_up(con, target)
        con.execute("ROLLBACK")
        assert second.bytes_copied == second.bytes_total - first.bytes_total > 0
        assert back_up(con, target).files_copied == 0
    with connect(target) as restored:
        assert rows(restored, CONTENT) == committed
        assert rows(restored, "CHECK TABLE t") == []
        assert value(restored, "FROM total") == 1
        assert value(restored, "SELECT nextval('ids') > (SELECT max(id) FROM t)")


def test_a_read_only_database_is_backed_up_by_name(database, tmp_path):
    with connect(database) as con:
        con.execute("CREATE TABLE t AS SELECT 7 AS n")
    with connect(database, read_only=True) as con:
        con.execute("USE memory")
        with pytest.raises(duckdb.BinderException, match="needs a Lamella database"):
            back_up(con, tmp_path / "none")
        con.execute(f"BACKUP DATABASE lamella TO '{tmp_path}/it''s'")
    with connect(tmp_path / "it's") as restored:
        assert value(restored, "FROM t") == 7


def test_a_backup_mends_its_own_damage_and_never_takes_the_sources(tmp_path):
    def damage(path):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.unlink()
        path.write_bytes(content)

    with connect(tmp_path / "db", background=False) as con:
        con.execute(FILL)
        content = rows(con, CONTENT)
        files = back_up(con, tmp_path / "backup").files_total
        for path in (tmp_path / "backup/data").glob("*/*"):
            damage(path)
        assert back_up(con, tmp_path / "backup").files_copied == files
        con.execute("CREATE TABLE u AS SELECT 1 AS n")
        damaged = Path(value(con, "SELECT path FROM lamella_files('u') WHERE kind = 'pack'"))
        damage(damaged)
        with pytest.raises(duckdb.IOException, match=damaged.name):
            back_up(con, tmp_path / "backup")
    with connect(tmp_path / "backup") as restored:
        assert rows(restored, CONTENT) == content


def test_a_backup_overwrites_nothing_but_an_unchanged_backup_of_its_own(tmp_path):
    with connect(tmp_path / "other") as other, connect(tmp_path / "db") as con:
        other.execute("CREATE TABLE t AS SELECT 1 AS n")
        con.execute("CREATE TABLE t AS SELECT 2 AS n")
        back_up(other, tmp_path / "others")
        for _ in range(2):
            back_up(con, tmp_path / "restored")
            with connect(tmp_path / "restored") as restored:
                restored.execute("FROM t; VACUUM")
        with connect(tmp_path / "restored") as restored:
            restored.execute("INSERT INTO t VALUES (3)")
        reasons = {"other": "another database", "others": "another database", "db": "written", "restored": "written"}
        for folder, reason in reasons.items():
            with pytest.raises(duckdb.InvalidInputException, match=reason):
                back_up(con, tmp_path / folder)
        con.execute("SET enable_external_access = false")
        with pytest.raises(duckdb.PermissionException):
            back_up(con, tmp_path / "new")


@pytest.mark.parametrize("inside", ["copy", "data", "data/copy", "log", "checkpoints/copy", ".."])
def test_a_backup_and_its_source_leave_each_other_alone_when_nested(tmp_path, inside):
    source = tmp_path / "outer/data/db"
    with connect(source, background=False, grace_period=0) as con:
        con.execute(FILL)
        for _ in range(2):
            con.execute("DELETE FROM t WHERE n = (SELECT min(n) FROM t); OPTIMIZE TABLE t FINAL; VACUUM")
            back_up(con, source / inside)
        content = rows(con, CONTENT)
        con.execute("INSERT INTO t (n) VALUES (-1); OPTIMIZE TABLE t FINAL; VACUUM")
        changed = rows(con, CONTENT)
    for folder, expected in (source / inside, content), (source, changed):
        with connect(folder, grace_period=0) as con:
            con.execute("VACUUM")
            assert (rows(con, CONTENT), rows(con, "CHECK TABLE t")) == (expected, [])


@pytest.mark.disk_only
def test_a_backup_needs_a_place_of_its_own(con, database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    con.execute("CREATE TABLE t AS SELECT 1 AS n")
    (tmp_path / "file").write_text("kept")
    (tmp_path / "link").symlink_to(database)
    before = sorted(tmp_path.iterdir())
    for place in "", "file", "link", "db/", "db/log/..", "gs://bucket/x", "s3://":
        with pytest.raises((duckdb.InvalidInputException, duckdb.IOException)):
            back_up(con, place)
    assert (sorted(tmp_path.iterdir()), (tmp_path / "file").read_text()) == (before, "kept")
    assert rows(con, "FROM t") == [(1,)]


@pytest.mark.parametrize("order", [("checkpoints", "log"), ("log", "checkpoints")])
def test_a_copy_of_the_files_opens_although_writes_and_clean_up_go_on(tmp_path, order):
    with connect(tmp_path / "db", background=False) as con:
        con.execute("CREATE TABLE t (n INT);" + "INSERT INTO t VALUES (1);" * 72)
        back_date(tmp_path / "db")
        for folder in (*order, "data"):
            shutil.copytree(tmp_path / "db" / folder, tmp_path / "copy" / folder)
            con.execute("INSERT INTO t VALUES (1);" * 30 + "OPTIMIZE TABLE t FINAL; VACUUM")
        assert not (tmp_path / "db/log" / f"{1:020}").exists()
    with connect(tmp_path / "copy") as copy:
        before = value(copy, "SELECT sum(n) FROM t")
        copy.execute("INSERT INTO t VALUES (1)")
        assert value(copy, "SELECT sum(n) FROM t") == before + 1 > 72


def test_a_damaged_newest_entry_says_how_to_get_back(tmp_path):
    with connect(tmp_path, background=False) as con:
        con.execute("CREATE TABLE t (n INT); INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)")
    max((tmp_path / "log").iterdir()).write_bytes(b"")
    with pytest.raises(duckdb.IOException, match="ROLL_BACK_TO 3"):
        connect(tmp_path)
    for _ in range(2):
        with connect(tmp_path, roll_back_to=3) as con:
            con.execute("INSERT INTO t VALUES (10)")
    with connect(tmp_path) as con:
        assert value(con, "SELECT sum(n) FROM t") == 21


def test_a_lost_log_is_an_error(tmp_path):
    with connect(tmp_path, background=False) as con:
        con.execute("CREATE TABLE t (n INT);" + "INSERT INTO t VALUES (1);" * 40)
    shutil.rmtree(tmp_path / "log")
    for read_only in (False, True):
        with pytest.raises(duckdb.IOException, match="log is missing"):
            connect(tmp_path, read_only=read_only)


@pytest.mark.parametrize("commits", [0, 1, 2, 5])
def test_an_old_connection_leaves_a_database_made_anew_alone(store, request, database, commits):
    with connect(database, background=False) as old:
        old.execute("CREATE TABLE t AS SELECT 'old' AS made; INSERT INTO t FROM t; INSERT INTO t FROM t")
        if store == "s3":
            prefix = request.getfixturevalue("s3")
            for path in prefix.paths():
                prefix.remove(path)
        else:
            shutil.rmtree(database)
        with connect(database, background=False) as new:
            new.execute("CREATE TABLE t AS SELECT 'new' AS made;" + "INSERT INTO t VALUES ('new');" * commits)
        for sql in ("FROM t", "INSERT INTO t VALUES ('old')", "VACUUM"):
            with pytest.raises(duckdb.Error, match="removed or replaced"):
                old.execute(sql)
    with connect(database) as new:
        assert rows(new, "FROM t") == [("new",)] * (1 + commits)


@pytest.fixture
def small_disk(tmp_path):
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", tmp_path], check=False).returncode != 0:
        pytest.skip("mounting a small file system needs root")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.mark.parametrize("has_reserve", [True, False])
def test_drop_and_vacuum_work_on_a_full_disk(small_disk, has_reserve):
    def fill_up():
        with (small_disk / "other").open("ab", buffering=0) as other, pytest.raises(OSError, match="No space"):
            while True:
                other.write(bytes(4096))

    with connect(small_disk / "db", background=False) as con:
        for name in "abcd":
            con.execute(f"CREATE TABLE {name} AS SELECT hash(range) AS h FROM range(100000)")
        for sql in ("DROP TABLE a", "TRUNCATE b", "DELETE FROM c"):
            if has_reserve:
                fill_up()
                with pytest.raises(duckdb.Error, match="No space"):
                    con.execute("INSERT INTO d VALUES (1)")
            con.execute(sql)
        if not has_reserve:
            (small_disk / "db/reserve").unlink()
        fill_up()
        back_date(small_disk / "db")
        assert rows(con, "VACUUM")[0][1] > 2_400_000
        con.execute("INSERT INTO d VALUES (1)")
        assert value(con, "SELECT count(*) FROM d") == 100001


DRAW = """
import os, sys
from support import connect
con = connect(sys.argv[1], config={"threads": 1})
def draw(count):
    for _ in range(count):
        con.execute("INSERT INTO t VALUES (nextval('ids'))")
draw(3)
child = os.fork()
draw(12)
con.execute("USE memory; DETACH lamella")
os._exit(child and os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def test_processes_and_their_forks_never_draw_the_same_value(database):
    with connect(database) as con:
        con.execute("CREATE SEQUENCE ids; CREATE TABLE t (id BIGINT)")
        drawing = [
            subprocess.Popen([sys.executable, "-c", DRAW, database], cwd=Path(__file__).parents[1]) for _ in range(3)
        ]
        try:
            assert [process.wait(timeout=120) for process in drawing] == [0, 0, 0]
        finally:
            for process in drawing:
                process.kill()
        assert rows(con, "SELECT count(*), count(DISTINCT id) FROM t") == [(81, 81)]
