"""`lamella load`. Most tests call it in this process, which is far quicker than starting one."""

import csv
import gzip
from datetime import date, datetime
from decimal import Decimal

import pytest

from lamella.errors import InputError
from lamella.loading.staging import zstd
from support import last_scan, rows, run_lamella, value

CLEAN = """\
id,Customer Name,zip,day,amount
1,José,01234,2026-03-04,1234.5
2,"Ann; ""A"", Lee",90210,2026-03-25,-0.75
3,,00501,2026-11-02,
"""
ROWS = [
    (1, "José", "01234", date(2026, 3, 4), 1234.5),
    (2, 'Ann; "A", Lee', "90210", date(2026, 3, 25), -0.75),
    (3, None, "00501", date(2026, 11, 2), None),
]
GERMAN = """\
id;Customer Name;zip;day;amount
1;José;01234;04.03.2026;1.234,5
2;"Ann; ""A"", Lee";90210;25.03.2026;-0,75
3;;00501;02.11.2026;
"""
JSON_LINES = """\
{"id": 1, "Customer Name": "José", "zip": "01234", "day": "2026-03-04", "amount": 1234.5}
{"id": 2, "Customer Name": "Ann; \\"A\\", Lee", "zip": "90210", "day": "2026-03-25", "amount": -0.75}

{"id": 3, "Customer Name": null, "zip": "00501", "day": "2026-11-02"}
"""


def with_dates(*dates):
    text = CLEAN
    for iso, other in zip(("2026-03-04", "2026-03-25", "2026-11-02"), dates, strict=True):
        text = text.replace(iso, other)
    return text


SAME_ROWS = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "semicolons and decimal commas": GERMAN,
    "sep line": "sep=;\n" + GERMAN,
    "tabs": CLEAN.replace(",", "\t").replace('"\t Lee', '", Lee'),
    "title": "Orders, by customer\n\n" + CLEAN,
    "padded title": "Orders,,,,\nExported,2026-01-01,,,\n,,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n2", "\n\n  \n,,,,\n2") + ",,,,\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "spaces": CLEAN.replace("id,", " id , ").replace(",José,", ", José ,"),
    "month first": with_dates("3/4/2026", "3/25/2026", "11/2/2026"),
    "day first, short years": with_dates("04/03/26", "25/03/26", "02/11/26"),
    "month names": with_dates("4 Mar 2026", '"March 25, 2026"', "02-Nov-26"),
    "year first": with_dates("2026/03/04", "2026/3/25", "2026.11.02"),
    "accounts": CLEAN.replace("1234.5", '"1,234.50"').replace("-0.75", "(0.75)").replace("02,\n", "02,N/A\n"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zstd": zstd.compress(GERMAN.encode("utf-16")),
    "json lines": JSON_LINES,
    "json array": "[" + ",\n".join(filter(None, JSON_LINES.splitlines())) + "]",
}


def types(con):
    return [kind for _, kind, *_ in rows(con, "DESCRIBE t")]


@pytest.mark.parametrize("spelling", SAME_ROWS)
def test_files_as_people_save_them_give_the_clean_rows(con, load, spelling):
    assert load(SAME_ROWS[spelling]) == "Loaded 3 rows into t"
    assert rows(con, 'SELECT id, "Customer Name", zip, day, amount FROM t ORDER BY id') == ROWS
    assert types(con) == ["BIGINT", "VARCHAR", "VARCHAR", "DATE", "DOUBLE"]
    load(SAME_ROWS[spelling])
    assert rows(con, "FROM t ORDER BY id") == sorted(ROWS * 2)


def test_columns_match_whatever_their_case_spacing_or_order(con, load, capsys):
    con.execute("CREATE TABLE t (id INTEGER, customer_name VARCHAR, price DECIMAL(9, 2), origin VARCHAR DEFAULT 'web')")
    load("PRICE , Customer Name,Id,Remark\n1.25,Ann,7.0,late\n")
    assert rows(con, "FROM t") == [(7, "Ann", Decimal("1.25"), "web")]
    assert "left out Remark" in capsys.readouterr().err


def test_a_column_under_another_name_is_not_dropped_in_silence(con, load):
    con.execute("CREATE TABLE t (id INTEGER, price DOUBLE)")
    with pytest.raises(InputError, match="has cost, and the table has price.*--ignore-unknown"):
        load("id,cost\n1,2\n")
    load("id,cost\n1,2\n", flags="--ignore-unknown")
    assert rows(con, "FROM t") == [(1, None)]


@pytest.mark.parametrize(
    ("content", "message", "flags", "expected"),
    [
        ("a,b\n1,03/04/2026\n", "line 2, column b: '03/04/2026'.*--date-order", "--date-order mdy", date(2026, 3, 4)),
        ('a,b\n1,"1,234"\n', "line 2, column b: '1,234'.*--decimal", "--decimal comma", 1.234),
        ("a;b\n1;1.234\n", "'1.234'.*--decimal", "--decimal comma", 1234),
        ("1,5\n", "line 1.*--no-header", "--no-header", 5),
        ("a,b\n1,Привет\n".encode("cp1251"), "line 2.*--encoding", "--encoding cp1251", "Привет"),
    ],
)
def test_an_ambiguous_file_names_the_flag_that_settles_it(con, load, content, message, flags, expected):
    with pytest.raises(InputError, match=message):
        load(content)
    load(content, flags=flags)
    assert rows(con, "FROM t") == [(1, expected)]


def test_types_and_spellings_come_from_the_whole_file(con, load, capsys):
    load("n,code,day,late\n" + "1,5,03/04/2026,\n" * 6000 + "2.5,A7,25/04/2026,8\n")
    assert types(con) == ["DOUBLE", "VARCHAR", "DATE", "BIGINT"]
    assert value(con, "SELECT min(day) FROM t") == date(2026, 4, 3)
    assert "line 6002, column code: 'A7' is no BIGINT" in capsys.readouterr().err


def test_a_new_table_loses_nothing(con, load):
    load("phone,big,at,moment,country\n+4915,123456789012345678901,2026-01-01 10:00+02,1/31/2026 3:05 PM,NA\n")
    query = "SELECT phone, big, timezone('UTC', \"at\"), moment, country FROM t"
    expected = ("+4915", "123456789012345678901", datetime(2026, 1, 1, 8), datetime(2026, 1, 31, 15, 5), "NA")
    assert rows(con, query) == [expected]


def test_a_long_integer_among_decimals_is_not_rounded(con, load):
    load("n,other\n1.5,a\n9007199254740993,b\n")
    assert rows(con, "SELECT n FROM t ORDER BY other") == [("1.5",), ("9007199254740993",)]


def test_date_serials_and_units_stay_as_typed(con, load):
    load("day,weight,share,price\n46085,12 kg,5%,$3\n")
    assert rows(con, "FROM t") == [(46085, "12 kg", "5%", "$3")]


def test_nested_json(con, load):
    load('{"a": [1], "b": {"x": "y"}, "c/d": -1, "e": {}}\n{"a": [], "b": null, "c/d": 18446744073709551615}\n')
    assert rows(con, "FROM t") == [([1], {"x": "y"}, -1, {}), ([], None, 18446744073709551615, None)]


def test_verbatim_and_null(con, load):
    load('a,b\n x ,""\n-,\n', flags="--verbatim --null -")
    assert rows(con, "FROM t") == [(" x ", ""), (None, None)]


BAD = 'Title\nid,note,day\n1,"two\nlines",2026-01-01\n\n2,short\nx,b,2026-01-02\n,,\n4,c,2026-02-30\n5,d,2026-01-03\n'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BAD, "in2, line 6, column day: the row has 2 fields, not 3"),
        (BAD.replace("2,short\n", ""), "in2, line 6, column id: 'x' is no INTEGER"),
        ("id,note,day\n1,a,,b\n", "line 2, column 4: the row has 4 fields"),
        ("id,note,day\n1.5,a,\n", "line 2, column id: '1.5' is no INTEGER"),
        ("id,note,day\n3000000000,a,\n", "'3000000000' is no INTEGER"),
        ("id,note,day\n1,a,2026-01-01 10:00\n", "column day: '2026-01-01 10:00' is no DATE"),
        ("id,note,day\n1,a,46085\n", "column day: '46085' is no DATE"),
        ("id,note,day\n12 kg,a,\n", "column id: '12 kg' is no INTEGER"),
        ("id,note,day\n,a,\n", "line 2, column id: it has no value"),
        ('id,note,day\n1,a,\n2,"b,\n3,c,\n', "line 3, column note: a quote is not closed"),
        ("note,id,day\na,1,\nb,2,\nTotal,3,\n", "line 4: it looks like a row of totals"),
        ('{"id": 1}\n\n{"id": \n', "in2, line 3: it is not valid JSON"),
        ('{"id": 1}\n{"id": "x"}\n', "in2, line 2, column id: 'x' is no INTEGER"),
        ("id,ID\n1,2\n", "2 columns called id"),
        ("", "in2 is empty"),
        (gzip.compress(CLEAN.encode())[:-12], "in2 is damaged or cut short"),
        (b"PK\x03\x04", "save it as CSV"),
    ],
)
def test_a_bad_file_says_where_and_nothing_is_loaded(con, load, content, message):
    con.execute("CREATE TABLE t (id INTEGER NOT NULL, note VARCHAR, day DATE)")
    with pytest.raises(InputError, match=message):
        load("id,note,day\n9,good,2026-01-01\n", content)
    assert value(con, "SELECT count(*) FROM t") == 0


def test_rejects_collects_bad_rows(con, load, tmp_path):
    con.execute("CREATE TABLE t (id INTEGER, note VARCHAR, day DATE)")
    assert load(BAD, flags="--rejects bad.csv") == "Loaded 2 rows into t; wrote 3 bad rows to bad.csv"
    assert rows(con, "SELECT id, note FROM t ORDER BY id") == [(1, "two\nlines"), (5, "d")]
    rejected = list(csv.DictReader((tmp_path / "bad.csv").read_text().splitlines()))
    assert [(row["file"], row["line"], row["column"]) for row in rejected] == [
        ("in1", "6", "day"),
        ("in1", "7", "id"),
        ("in1", "9", "day"),
    ]
    assert rejected[0]["row"] == "2,short"
    with pytest.raises(InputError, match="would overwrite"):
        load(BAD, flags="--rejects in1")


def test_globs_and_parquet(con, load, tmp_path):
    (tmp_path / "it's [x]").mkdir()
    con.execute("COPY (SELECT 1::INTEGER AS id, [1.5] AS list) TO 'it''s [x]/a.parquet'")
    con.execute("COPY (SELECT 5000000000 AS \"ID\", 'x' AS more) TO 'it''s [x]/b.parquet'")
    load(files=["**/*.parquet", "it's [x]/a.parquet"])
    assert rows(con, "FROM t ORDER BY id") == [(1, [Decimal("1.5")], None), (5000000000, None, "x")]
    with pytest.raises(InputError, match="no file matches"):
        load(files=["*.csv"])


def test_a_new_table_gets_its_keys_and_index(con, load):
    load(CLEAN, flags="--order-by customer_name,ID --partition-by toYYYYMM(day) --point-index ZIP --type id=SMALLINT")
    assert types(con)[0] == "SMALLINT"
    assert value(con, "SELECT count(*) FROM lamella_parts('t')") == 2
    assert rows(con, "SELECT id FROM t WHERE zip = '50000'") == []
    assert last_scan(con).granules_read == 0


def test_names_stay_names(con, load):
    load('"a""); DROP TABLE x; --",select\n1,2\n', table="my 'table")
    assert rows(con, 'SELECT "a""); DROP TABLE x; --", "select" FROM "my \'table"') == [(1, 2)]


def test_a_token_makes_a_retry_add_nothing(con, load):
    assert load(CLEAN, GERMAN, flags="--token monday") == "Loaded 6 rows into t"
    assert "nothing was added" in load(CLEAN, GERMAN, flags="--token monday")
    load(CLEAN, flags="--token tuesday")
    assert value(con, "SELECT count(*) FROM t") == 9


def test_the_command_reads_standard_input_and_reports_errors(database):
    done = run_lamella("load", database, "t", "-", stdin=gzip.compress(CLEAN.encode()))
    assert (done.returncode, done.stdout) == (0, "Loaded 3 rows into t\n")
    failed = run_lamella("load", database, "t", "-", stdin=CLEAN.replace("\n2,", "\n\x1b[2J,").encode())
    assert failed.returncode == 1
    assert failed.stderr.startswith(r"Error: standard input, line 3, column id: '\x1b[2J' is no BIGINT")
