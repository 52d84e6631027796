"""The global point index: which tablets and granules a lookup reads, and what happens when the index cannot answer."""

import re
from pathlib import Path

import pytest

from support import UNPACKED, connect, index_plan, last_scan, records, rows, value

INDEX = "INDEX by_ev (ev) USING GLOBAL_POINT"
# Even numbers only, so an odd one is absent although it lies within every part's min and max.
PRESENT, ABSENT = 10000, 10001


def load(con, *indexes, settings=""):
    """10,004 rows in 64 tablets."""
    con.execute(
        f"CREATE TABLE t ({', '.join(['id BIGINT, ev BIGINT', *indexes])})"
        f" DUPLICATE KEY(id) DISTRIBUTED BY HASH(id) BUCKETS 64 {settings}"
    )
    con.execute("INSERT INTO t SELECT i, 2 * i FROM range(10004) AS numbers(i)")


def look_up(con, where, expected):
    assert sorted(rows(con, f"SELECT id FROM t WHERE {where}")) == [(row,) for row in expected]
    return last_scan(con)


def test_a_present_value_reads_one_tablet_of_64_and_an_absent_one_none(con):
    load(con, INDEX)
    con.execute("CALL lamella_warm_up()")
    hit = look_up(con, f"ev = {PRESENT}", [5000])
    assert (hit.tablets_read, hit.tablets_total, hit.degraded) == (1, 64, 0)
    assert look_up(con, f"ev = {ABSENT}", []).tablets_read == 0
    assert look_up(con, f"ev IN ({PRESENT}, {ABSENT}) OR ev = 200", [100, 5000]).tablets_read <= 2
    assert look_up(con, f"ev = {PRESENT}.5", []).tablets_read == 0

    plan = index_plan(con, f"ev = {PRESENT}")
    assert re.search(r"tablets=1/64, tabletList=\d+$", plan, re.MULTILINE)
    assert "globalFilter: ev[bloom] -> 1/64 tablets (probes=1, degraded=0)" in plan

    con.execute("SET enable_global_point_index_prune = false")
    assert look_up(con, f"ev = {PRESENT}", [5000]).tablets_read == 64
    assert "globalFilter" not in index_plan(con, f"ev = {PRESENT}")


def test_it_only_narrows_what_buckets_left(con):
    load(con, INDEX)
    con.execute("CALL lamella_warm_up()")
    assert look_up(con, f"id = 5000 AND ev = {PRESENT}", [5000]).tablets_read == 1
    assert "-> 0/1 tablets" in index_plan(con, f"id = 5000 AND ev = {ABSENT}")


def test_old_parts_are_unknown_until_the_index_is_built(con):
    load(con)
    con.execute(f"ALTER TABLE t ADD {INDEX}")
    before = look_up(con, f"ev = {PRESENT}", [5000])
    assert (before.tablets_read, before.degraded) == (64, 64)
    assert "64/64 tablets (probes=1, degraded=64)" in index_plan(con, f"ev = {PRESENT}")
    con.execute("BUILD INDEX by_ev ON t")
    con.execute("CALL lamella_warm_up()")
    after = look_up(con, f"ev = {PRESENT}", [5000])
    assert (after.tablets_read, after.degraded) == (1, 0)


def flip_a_bit(path, _other):
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)


DAMAGES = {
    "missing": lambda path, _other: path.unlink(),
    "cut": lambda path, _other: path.write_bytes(path.read_bytes()[:-1]),
    "flipped": flip_a_bit,
    "another part's": lambda path, other: path.write_bytes(other),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_filter_keeps_its_tablet(tmp_path, damage):
    folder = str(tmp_path / "db")
    with connect(folder) as con:
        load(con, INDEX, settings=UNPACKED)
        filters = [
            Path(path) for (path,) in rows(con, "SELECT path FROM lamella_files('t') WHERE kind = 'global_point'")
        ]
    sound = [path.read_bytes() for path in filters]
    for number, path in enumerate(filters):
        path.chmod(0o644)
        DAMAGES[damage](path, sound[number - 1])
    with connect(folder) as con:
        scan = look_up(con, f"ev = {PRESENT}", [5000])
        assert (scan.tablets_read, scan.degraded) == (1, 0)  # The run answers for them all.
        (run,) = Path(folder).rglob("*.run")
        run.unlink()
    with connect(folder) as con:
        scan = look_up(con, f"ev = {PRESENT}", [5000])
        assert (scan.tablets_read, scan.degraded) == (64, 65)


@pytest.mark.parametrize(
    ("type_name", "template"),
    [
        ("UTINYINT", "{}"),
        ("HUGEINT", "{} * 100000000000000000000"),
        ("DECIMAL(9, 2)", "{} * 0.01"),
        ("DECIMAL(38, 10)", "{} * 0.01"),
        ("FLOAT", "{} / 7"),
        ("DOUBLE", "{} / 7"),
        ("VARCHAR", "md5({}::VARCHAR)"),
        ("UUID", "md5({}::VARCHAR)"),
        ("BLOB", "unhex(md5({}::VARCHAR))"),
        ("DATE", "DATE '1969-10-01' + {}::INTEGER"),
        ("TIMESTAMPTZ", "to_timestamp({})"),
    ],
)
def test_it_finds_the_granule_for_every_scalar_type(con, type_name, template):
    con.execute(
        f"CREATE TABLE t (id BIGINT, ev {type_name}, {INDEX}) ENGINE = MergeTree ORDER BY id "
        "SETTINGS index_granularity = 10"
    )
    con.execute(f"INSERT INTO t SELECT i, {template.format('(i * 77 % 251)')} FROM range(250) AS numbers(i)")
    assert look_up(con, f"ev = ({template.format(123 * 77 % 251)})::{type_name}", [123]).granules_read == 1


def test_fifty_parts_of_a_tablet_stay_within_its_budget(con):
    budget = 0.5
    con.execute("SYSTEM STOP MERGES")
    con.execute(
        f"CREATE TABLE t (id BIGINT, ev BIGINT, {INDEX}) ENGINE = MergeTree ORDER BY id "
        f"SETTINGS global_point_fpp = {budget}"
    )
    for part in range(50):
        con.execute(
            f"INSERT INTO t SELECT i, 2 * i FROM range({part}, {50 * (20000 if part < 3 else 500)}, 50) AS numbers(i)"
        )
    assert value(con, "SELECT count(*) FROM lamella_parts('t')") == 50
    con.execute("CALL lamella_warm_up()")
    # Each list is a hundred trials. A false positive reads one part, and few lists have two in the same.
    parts_read = sum(
        look_up(con, f"ev IN ({', '.join(map(str, range(first, first + 200, 2)))})", []).parts_read
        for first in range(201, 40201, 200)
    )
    (index,) = records(con, "FROM lamella_indexes('t')")
    assert 0 < parts_read / 20000 < 1.5 * index.false_positive_rate < budget


def test_a_unique_column_takes_at_most_six_bytes_a_row(con):
    load(con, INDEX, settings=UNPACKED)
    assert value(con, "SELECT sum(bytes) FROM lamella_files('t') WHERE kind = 'global_point'") <= 6 * 10004
