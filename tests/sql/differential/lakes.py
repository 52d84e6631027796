"""Rounds on a Parquet lake whose files and columns change between queries. The reference is `read_parquet`."""

import random
import re
import tempfile
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

import support
from differential.domains import DOMAINS
from differential.queries import Query
from differential.reference import connect_reference
from differential.runner import Mismatch, Round, answer_or_error, is_large
from differential.tables import random_column

FOLDERS = (
    ("",),
    ("",),
    ("p=1", "p=2", "p=NULL"),
    ("p=1", "p=x"),
    ("p=2026-01-05/q=a%20b", "p=2026-01-06/q=c"),
    ("", "p=1"),
)
UPKEEP = ("OPTIMIZE TABLE t", "OPTIMIZE TABLE t", "OPTIMIZE TABLE t FINAL", "VACUUM", None, None, None)


class LakeRound(Round):
    def __init__(self, seed, con, reference, folder):
        super().__init__(seed, con, reference)
        self.lake, self.folders = folder, self.rng.choice(FOLDERS)
        self.files = f"read_parquet('{folder}/**/*.parquet', union_by_name = true)"
        self.written, self.has_doubles = 0, False
        # Casts between the files' types are made in the table's zone.
        self.zone = support.value(con, "SELECT current_setting('TimeZone')")
        reference.execute("CREATE TABLE source AS FROM t")

    def _selected(self):
        """The columns of a new file: some are missing, some of another type, and in any order."""
        rng, columns = self.rng, ["id"]
        for column in self.dataset.columns:
            alike = [domain for domain in DOMAINS if domain.family == column.domain.family != "other"]
            alike = [domain for domain in alike if domain.type != "INTERVAL"]
            if column.domain.type == "INTERVAL":  # Parquet has no negative ones.
                columns.append(f"to_hours(i % 4 * 12) AS {column.name}")
            elif alike and rng.random() < 0.08:
                columns.append(
                    f"{random_column(rng, column.name, rng.choice(alike)).draw_by_row(rng)} AS {column.name}"
                )
            elif self.written == 0 or rng.random() < 0.85:
                columns.append(column.name)
        if rng.random() < 0.2:
            columns.append("i AS extra")
        if rng.random() < 0.2:
            rng.shuffle(columns)
        return ", ".join(columns)

    def write(self, path=None):
        rng = self.rng
        path = path or self.lake / rng.choice(self.folders) / f"{self.written}.parquet"
        path.parent.mkdir(parents=True, exist_ok=True)
        order = rng.choice(self.dataset.ordered).name
        rows = f"FROM source WHERE hash(id, {self.written}) % 4 < {rng.choice((0, 1, 2, 4, 4)) if self.written else 4}"
        # Ids stay unique, so that ordered queries have one answer.
        renumbered = f"SELECT * REPLACE (id + {self.written * 100_000} AS id), id AS i {rows} ORDER BY {order}, id"
        self.reference.execute(
            f"COPY (SELECT {self._selected()} FROM ({renumbered})) TO '{path}' (ROW_GROUP_SIZE 2048)"
        )
        self.written += 1
        if rng.random() < 0.6:
            group_rows = rng.choice((700, 5000, 50000) if self.dataset.large else (2, 5, 16))
            try:
                table = pq.read_table(path, partitioning=None)
            except pa.ArrowException:
                return
            options = {name: rng.random() < 0.7 for name in ("use_dictionary", "write_statistics", "write_page_index")}
            pq.write_table(table, path, row_group_size=group_rows, data_page_size=rng.choice((100, 10**6)), **options)
            self.counts["written by pyarrow"] += 1

    def change(self):
        rng, files = self.rng, sorted(self.lake.rglob("*.parquet"))
        action = rng.choice(("add", "add", "rewrite", "remove"))
        if action == "remove" and len(files) > 1:
            rng.choice(files).unlink()
        else:
            self.write(rng.choice(files) if action == "rewrite" else None)

    def create(self):
        self.add_table("t", [f"CREATE TABLE t ENGINE = Parquet('{self.lake}/**/*.parquet')"])
        for number in range(self.rng.randint(1, 4)):
            statements = [f"ALTER TABLE t ADD {self.dataset.index(f'i{number}')}", f"BUILD INDEX i{number} ON t"]
            try:
                self.con.execute(statements[0])
            except duckdb.BinderException:  # In Parquet the column has another type.
                continue
            self.scripts["t"].append(statements[0])
            if self.rng.random() < 0.8:
                self.run(statements[1])

    def run(self, statement):
        self.scripts["t"].append(statement)
        try:
            self.con.execute(statement)
        except (duckdb.ConversionException, duckdb.OutOfRangeException):  # An index's expression fails on a new type.
            self.counts["indexes that cannot be built"] += 1

    def _compare(self, table, query, plain_sql, expected):
        """The reference's stand-ins for these two functions take only integers, which a file may have made doubles."""
        if self.has_doubles and re.search("toInt64|intDiv", plain_sql):
            return
        super()._compare(table, query, plain_sql, expected)

    def follow(self):
        """Has the reference read the files, and compares all rows. False if DuckDB cannot unite them."""
        self.con.execute(f"SET TimeZone = '{self.zone}'")
        self.reference.execute(f"SET TimeZone = '{self.zone}'")
        try:
            self.reference.execute(f"CREATE OR REPLACE TABLE t AS FROM {self.files}")
        except duckdb.Error:
            return False
        for sql in ("SELECT column_name, column_type FROM (DESCRIBE t)", "SELECT COLUMNS(*)::VARCHAR FROM t"):
            query = Query(sql, ordered=True)
            actual, expected = (answer_or_error(one, query, sql) for one in (self.con, self.reference))
            if actual != expected:
                raise Mismatch(self._report([*self.scripts["t"], sql], f"expected {expected}\n-- got      {actual}"))
        self.has_doubles = any(row[1] == "DOUBLE" for row in support.rows(self.reference, "DESCRIBE t"))
        self.counts["degraded"] += support.last_scan(self.con).degraded > 0
        return True


def run_lake_round(seed, changes, queries):
    """Returns what was counted. Raises Mismatch."""
    while seed % 5 == 3:  # Those are rounds of replacing tables.
        seed = random.Random(seed).randrange(10**6)
    with (
        tempfile.TemporaryDirectory() as folder,
        support.connect(f"{folder}/db", {"threads": 1 + seed % 2}, background=False) as con,
        connect_reference() as reference,
    ):
        tested = LakeRound(seed, con, reference, Path(folder) / "lake")
        tested.write()
        tested.create()
        for _ in range(changes):
            if tested.follow():
                if statement := tested.rng.choice(UPKEEP):
                    tested.run(statement)
                tested.check(queries // 4 if is_large(seed) else queries)
            tested.change()
        return tested.counts
