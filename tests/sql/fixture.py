"""A small database with every type, encoding, layout and index. `python tests/sql/fixture.py N` writes format N's."""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

from every_type import select_every_type
from support import UNPACKED, connect

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
ROWS = 1500
# A lake's table keeps the whole path of its files. This one leads to the working directory of whoever reads it.
LAKE = "/proc/self/cwd/lake.parquet"
# Each column is named after the encoding that its values get.
ENCODED = f"""
    SELECT i AS delta, 7 AS constant, i // 100 * 1000003 % 77777 AS run_length,
           (i * 7919 % 1009)::INTEGER AS bit_packed,
           [-1, 5, 4611686018427387904][1 + i * i % 7 % 3] AS number_dictionary,
           if(i = 5, pi(), i * 7919 % 1009 / 100) AS decimal_floats, nullif(i % 5, 0) AS nullable,
           unhex(md5(i::VARCHAR)) AS plain_strings, 'kind ' || i * i % 7 AS dictionary, md5(i::VARCHAR) AS nibbles,
           ['a request was served from the cache as ', 'after a long wait the upstream server sent '][1 + i % 2]
               || i || [' pages', ' pictures of the shop', ' errors'][1 + i % 3] AS symbols,
           ['all', 't' || i] AS tags, MAP {{'k' || i: 'v' || i}} AS labels,
           TIMESTAMP '2026-01-31 19:00:00' + to_minutes(i) AS ts
    FROM range({ROWS}) r(i)"""
COLUMNS = """delta Int64, constant Int32, run_length Int64, bit_packed Int32, number_dictionary Int64,
    decimal_floats Float64, nullable Nullable(Int64), plain_strings BLOB, dictionary String, nibbles String,
    symbols String, tags Array(String), labels Map(String, String), ts DateTime"""
INDEXES = """INDEX i_minmax bit_packed + 1 TYPE minmax GRANULARITY 2, INDEX i_set run_length TYPE set,
    INDEX i_bloom tags TYPE bloom_filter, INDEX i_keys mapKeys(labels) TYPE bloom_filter(0.01),
    INDEX i_ngram nibbles TYPE ngrambf_v1, INDEX i_token symbols TYPE tokenbf_v1,
    INDEX i_point (plain_strings) USING GLOBAL_POINT"""
LAYOUTS = {
    "compact": f"ORDER BY delta {UNPACKED}, index_granularity = 1500",
    "wide": "ORDER BY delta DESC SETTINGS min_bytes_for_wide_part = 0, index_granularity = 500",
    "spread": "PARTITION BY toYYYYMM(ts) ORDER BY toStartOfHour(ts) "
    "DISTRIBUTED BY HASH(delta) BUCKETS 2 TTL ts + INTERVAL 900 YEAR",
    "zordered": "ORDER BY zorder(delta, bit_packed) SETTINGS index_granularity = 100",
}
# What each table must hold, as plain DuckDB computes it.
CONTENTS = {
    "typed": select_every_type(),
    "compact": ENCODED,
    "wide": f"SELECT * RENAME (constant AS renamed), 9 AS added FROM ({ENCODED}) WHERE delta % 100 <> 1",
    "spread": ENCODED,
    "zordered": ENCODED,
    "forced": f"SELECT symbols, symbols, symbols FROM ({ENCODED})",
    "paged": "SELECT i, md5(i::VARCHAR) FROM range(2100) r(i)",
    "replacing FINAL": "VALUES (1, 2, 0, 'second'), (2, 1, 0, 'last')",
    "other.seen": "VALUES (2)",
}
NESTED = """
    SELECT i AS id, MAP {'n': i::VARCHAR, 'rare' || i % 700: 'x', 'some' || i % 9: 'y' || i} AS m,
           {'a': i, 'b': [i, NULL]} AS s,
           ('{"a" : ' || i || ', "b": {"c": "x"}}')::JSON AS j, {'a': i}::VARIANT AS v FROM range(1500) r(i)"""
# The tables that format 1 could not hold in this way.
CONTENTS_SINCE_2 = {
    "nested": NESTED,
    "packed": "SELECT i, hash(i) FROM range(900) r(i)",
    "layered": "FROM range(60000) r(i) WHERE hash(i) % 7 > 1 AND i != 5",
    "restored": "VALUES (1), (2)",
    "states": "SELECT avg(range) EXPORT_STATE FROM range(5)",
}


def write_since_2(con):
    """Packs, runs, subcolumns, layers of deleted rows, a lake's indexes, tokens, and a history with a restore."""
    con.execute(f"""
        ALTER DATABASE MODIFY SETTING history_retention = '1000 years';
        CREATE TABLE nested {UNPACKED} AS {NESTED};
        CREATE TABLE packed (id BIGINT, ev UBIGINT, INDEX i (ev) USING GLOBAL_POINT) PARTITION BY id % 3 ORDER BY id;
        SET insert_deduplication_token = 'once'; INSERT INTO packed {CONTENTS_SINCE_2["packed"]};
        RESET insert_deduplication_token; OPTIMIZE TABLE packed FINAL;
        CREATE TABLE layered AS FROM range(60000) r(i); DELETE FROM layered WHERE hash(i) % 7 = 0;
        DELETE FROM layered WHERE hash(i) % 7 = 1; DELETE FROM layered WHERE i = 5;
        CREATE TABLE states AS {CONTENTS_SINCE_2["states"]};
        CREATE SEQUENCE ids; CREATE TABLE restored AS SELECT nextval('ids') FROM range(2);
        DROP TABLE restored; UNDROP TABLE restored;
        COPY ({CONTENTS_SINCE_2["packed"].replace("hash(i)", "hash(i) AS ev")}) TO '{LAKE}';
        CREATE TABLE lake (INDEX i (ev) USING GLOBAL_POINT) ENGINE = Parquet('{LAKE}')""")


def write(folder):
    with connect(folder, background=False, grace_period=0) as con:
        con.execute(f"CREATE TABLE typed AS {CONTENTS['typed']}")
        for name, layout in LAYOUTS.items():
            indexes = f", {INDEXES}" if name == "wide" else ""
            con.execute(
                f"CREATE TABLE {name} ({COLUMNS}{indexes}) ENGINE = MergeTree {layout}; INSERT INTO {name} {ENCODED}"
            )
        con.execute(f"""
            CREATE TABLE forced (a String CODEC(LZ4), b String CODEC(ZSTD(3)), c String CODEC(NONE))
            ENGINE = MergeTree ORDER BY tuple() SETTINGS force_codecs = 1, min_bytes_for_wide_part = 0;
            INSERT INTO forced {CONTENTS["forced"]};
            CREATE TABLE paged (id Int32, trace String, INDEX i_sectors (trace) USING GLOBAL_POINT)
            ENGINE = MergeTree ORDER BY id;
            INSERT INTO paged {CONTENTS["paged"]};
            CREATE TABLE replacing (id Int32, version Int32, gone UInt8, note String)
            ENGINE = ReplacingMergeTree(version, gone) ORDER BY id;
            INSERT INTO replacing VALUES (1, 2, 0, 'second'), (2, 1, 0, 'first'), (3, 1, 0, 'first');
            INSERT INTO replacing VALUES (1, 1, 0, 'late'), (3, 2, 1, 'gone');
            OPTIMIZE TABLE replacing FINAL;
            CREATE DATABASE other; CREATE MACRO twice(n) AS 2 * n; CREATE VIEW other.seen AS SELECT twice(1);
            VACUUM;
            INSERT INTO replacing VALUES (2, 1, 0, 'last');
            DELETE FROM wide WHERE delta % 100 = 1;
            ALTER TABLE wide RENAME constant TO renamed; ALTER TABLE wide ADD COLUMN added Int32 DEFAULT 9""")
        write_since_2(con)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write(scratch)
        print(shutil.make_archive(str(FIXTURES / f"format-{sys.argv[1]}"), "zip", scratch))
