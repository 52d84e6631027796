"""`lamella load` stores a value exactly, or its row is bad."""

import io
import os
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lamella.errors import InputError
from support import rows, value


def parquet(**columns):
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out)
    return out.getvalue()


def texts(con, column="c"):
    return [text for (text,) in rows(con, f"SELECT {column}::VARCHAR FROM t")]


@pytest.mark.parametrize(
    "values",
    [
        ["192.168.100.200", "172.217.160.110"],
        ["10.100.200.100", "5"],
        ["101,102,103", "204,305"],
        ["10.15.20", "11.14.21"],
        ["10.11.20", "10.12.20"],
        ["1.100.200", "2.100.300"],
        ["2024.1.15", "2024.2.3"],
        ["555 123 456", "555 987 654"],
        ["1E5", "22E4"],
        ["12345678901234567.89", "1"],
        ["1", "18446744073709551616"],
        ["inf", "nan"],
        ["2026-01-05 10:00:00.1234567891", "2026-01-05"],
    ],
    ids=lambda values: values[0],
)
def test_what_only_looks_like_a_number_or_a_date_stays_text(con, load, values):
    load("c,i\n" + "".join(f'"{text}",x\n' for text in values))
    assert rows(con, "SELECT c FROM t") == [(text,) for text in values]


@pytest.mark.parametrize(
    ("cells", "kind", "stored"),
    [
        (["1,234,567", "900"], "BIGINT", ["1234567", "900"]),
        (["0.10000000000000001", "1e-7"], "DOUBLE", ["0.1", "1e-07"]),
        (["04.03.26", "25.11.26"], "DATE", ["2026-03-04", "2026-11-25"]),
        (
            ["2026-01-05", "2026-01-05 10:00:00.123456789"],
            "TIMESTAMP_NS",
            ["2026-01-05 00:00:00", "2026-01-05 10:00:00.123456789"],
        ),
    ],
)
def test_what_is_clearly_a_number_or_a_date_becomes_one(con, load, cells, kind, stored):
    load("c,i\n" + "".join(f'"{text}",x\n' for text in cells))
    assert (value(con, "SELECT any_value(typeof(c)) FROM t"), texts(con)) == (kind, stored)


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        ("DECIMAL(9, 2)", "c\n1.005\n"),
        ("FLOAT", "c\n16777217\n"),
        ("DOUBLE", "c\n1e400\n"),
        ("TIMESTAMP", "c\n2026-01-05 10:00:00.1234567\n"),
        ("TIMESTAMP_S", "c\n2026-01-05 10:00:00.5\n"),
        ("TIMESTAMP_NS", "c\n2500-01-05 10:00:00\n"),
        ("TIME", "c\n10:00:00+02\n"),
        ("BIGINT[]", '{"c": [2.6]}'),
        ("BIGINT[2]", '{"c": [1, 2, 3]}'),
        ("INTEGER", '{"c": "1,000"}'),
        ("INTEGER", '{"c": "NA"}'),
        ("STRUCT(a INT)", '{"c": {"a": 1, "b": 2}}'),
        ("MAP(VARCHAR, INT)", '{"c": {"a": 1, "a": 2}}'),
        ("VARIANT", '{"c": {"a": 0.12345678901234567890123}}'),
        ("JSON", 'c,d\n"{""a"": ",1\n'),
        ("INTEGER", '{"c": 1, "c": 2}'),
        ("INTEGER", parquet(c=[2.5])),
        ("DOUBLE", parquet(c=[2**53 + 1])),
        ("BOOLEAN", parquet(c=[2])),
        ("DECIMAL(9, 2)", parquet(c=[Decimal("1.005")])),
        ("TIMESTAMP", parquet(c=pa.array([1], pa.timestamp("ns")))),
        ("DATE", parquet(c=[datetime(2026, 1, 5, 10)])),
        ("INTEGER[]", parquet(c=[[1.5]])),
        ("STRUCT(a INT)", parquet(c=[{"a": 1, "b": 2}])),
        ("INTEGER", parquet(c=["NA"])),
    ],
    ids=lambda it: "parquet" if isinstance(it, bytes) else it,
)
def test_a_value_that_its_column_would_change_makes_a_bad_row(con, load, kind, content):
    con.execute(f"CREATE TABLE t (c {kind})")
    with pytest.raises(InputError, match=r"in1, (line|row) \d(, column c: .* is no |: it has one key twice)"):
        load(content)
    assert load(content, flags="--rejects bad.csv") == "Loaded 0 rows into t; wrote 1 bad row to bad.csv"


@pytest.mark.parametrize(
    ("kind", "content", "stored"),
    [
        ("DECIMAL(38, 18)", '{"c": 12345678901234567.123456789012345678}', ["12345678901234567.123456789012345678"]),
        ("DECIMAL(30, 20)[]", '{"c": [0.12345678901234567891]}', ["[0.12345678901234567891]"]),
        ("DOUBLE", '{"c": NaN}\n{"c": -0.0}', ["nan", "-0.0"]),
        ("Enum8('NA' = 1, 'None' = 2)", '{"c": "NA"}\n{"c": "None"}', ["NA", "None"]),
        ("Enum8('NA' = 1, 'None' = 2)", parquet(c=["NA", "None"]), ["NA", "None"]),
        ("Nullable(Enum8('NA' = 1))", "c\nNA\nN/A\n", ["NA", None]),
        ("JSON", '{"c": "hello"}\n{"c": {"b":  1.10}}', ['"hello"', '{"b":  1.10}']),
        ("VARCHAR", '{"c": 1.10}\n{"c": "\\u00e9\\n"}\n{"c": ""}', ["1.10", "é\n", ""]),
        ("VARCHAR DEFAULT 'd'", '{"c": "x"}\n{}\n{"c": null}', ["x", "d", None]),
        ("Map(String, String)", '{"c": {"a": 1, "b": "x"}}', ["{a=1, b=x}"]),
        ("STRUCT(a INT, b DATE)", '{"c": {"B": "2026-01-05"}}', ["{'a': NULL, 'b': 2026-01-05}"]),
        ("FLOAT", parquet(c=[0.1]), ["0.1"]),
        ("DateTime('Asia/Tokyo')", "c\n2024-01-01T00:00:00Z\n2024-01-01 09:00:00\n", ["2024-01-01 09:00:00"] * 2),
        ("DateTime('Asia/Tokyo')", parquet(c=pa.array([0], pa.timestamp("us", "UTC"))), ["1970-01-01 09:00:00"]),
        ("DateTime64(9, 'Asia/Tokyo')", "c\n2024-01-01T00:00:00.123456789Z\n", ["2024-01-01 09:00:00.123456789"]),
    ],
    ids=lambda it: "parquet" if isinstance(it, bytes) else str(it),
)
def test_a_value_goes_straight_to_its_type(con, load, kind, content, stored):
    con.execute(f"CREATE TABLE t (c {kind}) ENGINE = MergeTree ORDER BY tuple()")
    load(content)
    assert texts(con) == stored


def test_a_time_without_a_zone_is_in_the_tables(con, load):
    con.execute("CREATE TABLE t (c TIMESTAMPTZ) ENGINE = MergeTree ORDER BY c SETTINGS time_zone = 'Asia/Tokyo'")
    load("c\n1970-01-01 09:00:00\n", parquet(c=[datetime(1970, 1, 1, 9)]))
    assert texts(con, "epoch(c)") == ["0.0", "0.0"]


@pytest.mark.parametrize("content", ["c\n2026-03-29 02:30:00\n", parquet(c=[datetime(2026, 3, 29, 2, 30)])], ids=type)
def test_a_time_that_the_clocks_skipped_makes_a_bad_row(con, load, content):
    con.execute("CREATE TABLE t (c TIMESTAMPTZ) ENGINE = MergeTree ORDER BY c SETTINGS time_zone = 'Europe/Berlin'")
    with pytest.raises(InputError, match="'2026-03-29 02:30:00' is no TIMESTAMP"):
        load(content)
    assert load("c\n2026-03-29 03:30:00\n2026-10-25 02:30:00\n") == "Loaded 2 rows into t"


def test_an_absent_key_takes_a_default_that_reads_other_columns(con, load):
    con.execute(
        "CREATE TABLE t (a Int32 DEFAULT 4, b Int32 DEFAULT a + k, k Int32 DEFAULT 10) ENGINE = MergeTree ORDER BY a"
    )
    load('{"a": 1, "b": 0}\n{"a": 2}\n{}\n')
    assert rows(con, "FROM t") == [(1, 0, 10), (2, 12, 10), (4, 14, 10)]


def test_objects_load_whatever_fields_come_and_go(con, load):
    load('{"u": {"name": "a"}, "items": [{"sku": "a"}, {"sku": "b", "qty": 2}]}\n{"u": {}}\n{"u": {"plan": "pro"}}\n')
    load('{"u": {"plan": 5, "deep": {"er": [1, "x"]}}, "items": []}\n')
    assert rows(con, "SELECT u.plan, items[2].qty FROM t") == [(None, 2), (None, None), ("pro", None), (5, None)]
    load('{"u": {"plan": "free"}}\n' * 500, flags="--ignore-unknown")
    assert "u.plan" in {name for (name,) in rows(con, "SELECT name FROM lamella_columns('t')")}


@pytest.mark.parametrize(
    ("first", "second", "kind", "stored"),
    [
        (parquet(c=[1234567891]), parquet(c=pa.array([1.5], pa.float32())), "DOUBLE", ["1234567891.0", "1.5"]),
        (parquet(c=[2**60 + 1]), parquet(c=[1.5]), "VARCHAR", [str(2**60 + 1), "1.5"]),
        (parquet(c=[-1]), parquet(c=pa.array([2**64 - 1], pa.uint64())), "HUGEINT", ["-1", str(2**64 - 1)]),
        (parquet(c=[True]), parquet(c=[2]), "VARCHAR", ["true", "2"]),
        (parquet(c=[date(2026, 1, 5)]), "c\n7\n", "VARCHAR", ["2026-01-05", "7"]),
        ("c\n007\n", parquet(c=[7]), "VARCHAR", ["007", "7"]),
    ],
    ids=lambda it: "parquet" if isinstance(it, bytes) else str(it),
)
def test_types_widen_without_loss(con, load, first, second, kind, stored):
    load(first, second)
    assert (value(con, "SELECT any_value(typeof(c)) FROM t"), texts(con)) == (kind, stored)


def test_names_that_really_differ_stay_apart(con, load):
    load("C++,price $,_id,v1.5,Order ID\n1,2,3,4,5\n", "C#,price €,id,v15,order_id\n1,2,3,4,5\n")
    assert len(rows(con, "DESCRIBE t")) == 9


def test_a_header_may_leave_a_column_without_a_name(con, load):
    load("name,,city\nann,x,rome\nbob,y,oslo\n")
    assert rows(con, "SELECT name, column2, city FROM t") == [("ann", "x", "rome"), ("bob", "y", "oslo")]


@pytest.mark.parametrize(
    ("cells", "stored"),
    [
        (["\\N", "it\\'s\\ta", " x ", ""], [None, "it's\ta", " x ", ""]),
        (["C:\\temp\\new", "x"], ["C:\\temp\\new", "x"]),
        (["DOMAIN\\ann", "a\\tb"], ["DOMAIN\\ann", "a\\tb"]),
        (['"open', "x", '12"', "y"], ['"open', "x", '12"', "y"]),
        (['"two\nlines"', '"a ""b"""'], ["two\nlines", 'a "b"']),
    ],
)
def test_backslashes_and_quotes_in_tsv(con, load, cells, stored):
    load("i\tc\n" + "".join(f"{i}\t{cell}\n" for i, cell in enumerate(cells)))
    assert texts(con) == stored


def test_a_backslash_that_may_be_an_escape_names_the_flag(con, load):
    with pytest.raises(InputError, match="--escapes or --no-escapes"):
        load("i\tc\n1\tCORP\\tom\n")
    load("i\tc\n1\tCORP\\tom\n", flags="--no-escapes")
    load("i\tc\n1\tCORP\\tom\n", flags="--escapes")
    assert texts(con) == ["CORP\\tom", "CORP\tom"]


def test_hive_folders_give_columns(con, load, tmp_path):
    for folder, content in (
        ("day=2024-01-01/city=a%2Fb", parquet(i=[1])),
        ("day=2024-01-02/city=__HIVE_DEFAULT_PARTITION__", b"i\n2\n"),
    ):
        (tmp_path / "lake" / folder).mkdir(parents=True)
        (tmp_path / "lake" / folder / "part").write_bytes(content)
    (tmp_path / "lake" / "_SUCCESS").touch()
    load(files=["lake"])
    assert rows(con, "FROM t") == [(1, date(2024, 1, 1), "a/b"), (2, date(2024, 1, 2), None)]


def test_a_workbook_loads_by_its_sheet(con, load):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in (["Orders"], [], ["id", "zip", "day", "total"], [1, "01234", date(2026, 3, 4), 1.234]):
        book.active.append(row)
    book.create_sheet("Notes").append(["x"])
    book.save(out)
    with pytest.raises(InputError, match="Sheet, Notes; choose one with --sheet"):
        load(out.getvalue())
    load(out.getvalue(), flags="--sheet Sheet")
    assert rows(con, "FROM t") == [(1, "01234", date(2026, 3, 4), 1.234)]


def test_a_thousand_columns(con, load):
    load(",".join(f"c{i}" for i in range(1000)) + "\n" + (",".join(map(str, range(1000))) + "\n") * 5)
    assert rows(con, "SELECT count(*), sum(c999) FROM t") == [(5, 4995)]


def test_new_only_adds_each_file_once(con, load, tmp_path):
    folder = tmp_path / "feed"
    folder.mkdir()
    (folder / "a.csv").write_text("n\n1\n")
    assert load(files=["feed"], flags="--new-only") == "Loaded 1 row into t"
    assert "nothing was added" in load(files=[folder], flags="--new-only")
    (folder / "b.csv").write_text("n\nbad\n")
    with pytest.raises(InputError, match="'bad' is no BIGINT"):
        load(files=["feed"], flags="--new-only")
    (folder / "b.csv").write_text("n\n2\n")
    os.utime(folder / "a.csv", (0, 0))
    con.execute("OPTIMIZE TABLE t FINAL")
    assert load(files=["feed/*.csv"], flags="--new-only") == "Loaded 1 row into t"
    (folder / "a.csv").write_text("n\n3\n")
    with pytest.raises(InputError, match="feed/a.csv has changed"):
        load(files=["feed"], flags="--new-only")
    assert texts(con, "n") == ["1", "2"]
    con.execute("TRUNCATE t")
    assert load(files=["feed"], flags="--new-only") == "Loaded 2 rows into t"
