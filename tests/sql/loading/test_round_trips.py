"""Random typed tables, written in every format by the programs that write it, load back the same."""

import random

import chdb.session
import pyarrow as pa
import pytest

from support import rows

TEXTS = [
    "",
    " padded ",
    "NA",
    "null",
    "007",
    "1,5",
    'say "hi"',
    "it's",
    "tab\there",
    "two\nlines",
    "back\\slash",
    "é🦆",
    "[1]",
    "\\N",
]


def text(rng):
    return "'" + rng.choice(TEXTS).replace("'", "''") + "'"


def digits(rng, count):
    return "".join(rng.choices("0123456789", k=count))


def moment(rng, places):
    day = f"{rng.randint(1971, 2100)}-{rng.randint(10, 12)}-{rng.randint(10, 28)}"
    return f"'{day} 1{digits(rng, 1)}:34:56.{digits(rng, places)}'"


# In ClickHouse's spelling, each with a way to draw a value as SQL that DuckDB casts.
TYPES = {
    "Int8": lambda rng: rng.randint(-128, 127),
    "Int64": lambda rng: rng.choice((-(2**63) + 1, 2**63 - 1, rng.randrange(2**60))),
    "UInt64": lambda rng: rng.choice((0, 2**64 - 1)),
    "Float32": lambda rng: f"'{rng.uniform(-9, 9)}e{rng.randint(-30, 30)}'",
    "Float64": lambda rng: f"'{rng.uniform(-9, 9)}e{rng.randint(-300, 300)}'",
    "Decimal(38, 18)": lambda rng: f"'{digits(rng, 19)}.{digits(rng, 18)}'",
    "Bool": lambda rng: rng.choice(("true", "false")),
    "String": text,
    "Date": lambda rng: moment(rng, 1),
    "DateTime64(6, 'UTC')": lambda rng: moment(rng, 6),
    "DateTime64(9, 'UTC')": lambda rng: moment(rng, 9),
    "Enum8('NA' = 1, 'None' = 2, 'x' = 3)": lambda rng: rng.choice(("'NA'", "'None'", "'x'")),
    "Array(String)": lambda rng: f"[{', '.join(text(rng) for _ in range(rng.randrange(3)))}]",
    "Array(Array(Int32))": lambda rng: f"[[{rng.randrange(99)}, -1], []]",
    "Map(String, String)": lambda rng: f"MAP {{{text(rng)}: {text(rng)}}}",
}


def fill(con, seed):
    """Makes the table `source` and an empty `t` like it, and returns their columns."""
    rng = random.Random(seed)
    kinds = rng.sample(list(TYPES), 8)
    nullable = [not kind.startswith(("Array", "Map")) and rng.random() < 0.6 for kind in kinds]
    columns = ", ".join(
        ["id Int32", *(f"c{i} {f'Nullable({kind})' if nullable[i] else kind}" for i, kind in enumerate(kinds))]
    )
    for table in ("source", "t"):
        con.execute(f"CREATE TABLE {table} ({columns}) ENGINE = MergeTree ORDER BY id")
    con.execute("BEGIN")
    for number in range(25):
        values = (
            "NULL" if nullable[i] and rng.random() < 0.2 else str(TYPES[kind](rng)) for i, kind in enumerate(kinds)
        )
        con.execute(f"INSERT INTO source VALUES ({number}, {', '.join(values)})")
    con.execute("COMMIT")
    return columns


def write_arrow(con, path, open_writer):
    table = con.sql("FROM source").to_arrow_table()
    with open_writer(path, table.schema) as writer:
        writer.write_table(table)


def write_with_clickhouse(con, path, columns, form):
    con.execute(f"COPY source TO '{path}.parquet'")
    structure = columns.replace("'", "\\'")
    query = f"SELECT * FROM file('{path}.parquet', Parquet, '{structure}') SETTINGS session_timezone = 'UTC'"
    with chdb.session.Session() as session:  # An engine left open would keep later tests' tables.
        path.write_bytes(session.query(query, form).bytes())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "form", ["parquet", "arrow file", "arrow stream", "csv", "TSVWithNames", "CSVWithNames", "JSONEachRow"]
)
def test_a_table_comes_back_as_it_was(con, load, tmp_path, form, seed):
    columns, path = fill(con, seed), tmp_path / "export"
    if form.startswith("arrow"):
        write_arrow(con, path, pa.ipc.new_file if form == "arrow file" else pa.ipc.new_stream)
    elif form.islower():
        con.execute(f"COPY source TO '{path}' (FORMAT {form})")
    else:
        write_with_clickhouse(con, path, columns, form)
    load(files=[path], flags="--verbatim" if form == "csv" else "")
    assert rows(con, "SELECT COLUMNS(*)::VARCHAR FROM t") == rows(con, "SELECT COLUMNS(*)::VARCHAR FROM source")
