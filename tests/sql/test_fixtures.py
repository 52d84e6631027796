"""Every released format opens whole."""

import shutil
from pathlib import Path

import pytest

from fixture import CONTENTS, CONTENTS_SINCE_2, FIXTURES
from support import assert_same_rows, connect, last_scan, last_steps, rows

ARCHIVES = sorted(FIXTURES.glob("format-*.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.stem)
def released(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path / "db")
    with connect(tmp_path / "db") as con:
        yield con


def test_each_released_format_has_one():
    assert [archive.stem for archive in ARCHIVES] == ["format-1", "format-2"]


def test_format_2_keeps_what_it_added(tmp_path, plain, monkeypatch):
    shutil.unpack_archive(FIXTURES / "format-2.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    with connect(tmp_path, background=False) as con:
        kinds = set()
        for table, source in (CONTENTS_SINCE_2 | {"lake": CONTENTS_SINCE_2["packed"]}).items():
            as_text = "SELECT finalize(#1) FROM" if table == "states" else "SELECT COLUMNS(*)::VARCHAR FROM"
            assert assert_same_rows(con, plain, f"{as_text} {table}", f"{as_text} ({source})")
            assert rows(con, f"CHECK TABLE {table}") == []
            kinds |= {kind for (kind,) in rows(con, f"SELECT kind FROM lamella_files('{table}')")}
        assert {"pack", "point_run", "deletes", "parquet"} <= kinds
        assert rows(con, "SELECT id FROM packed WHERE ev = hash(7::BIGINT)") == [(7,)]
        assert (last_scan(con).parts_read, last_scan(con).degraded) == (1, 0)
        assert rows(con, "SELECT 1 FROM lamella_columns('nested') WHERE name = 'j' AND encodings = ['subcolumns']")
        ((version,),) = rows(con, "SELECT version FROM lamella_history() WHERE kind = 'UNDROP TABLE'")
        assert len(rows(con, f"FROM restored AT (VERSION => {version - 2})")) == 2
        assert rows(con, "SET insert_deduplication_token = 'once'; INSERT INTO packed VALUES (0, 0)") == [(0,)]
        assert rows(con, "SELECT nextval('ids')") == [(3,)]


def test_every_row_is_there_also_after_a_merge(released, plain):
    for table, source in CONTENTS.items():
        for _ in range(2):
            assert assert_same_rows(
                released,
                plain,
                f"SELECT COLUMNS(*)::VARCHAR FROM {table}",
                f"SELECT COLUMNS(*)::VARCHAR FROM ({source})",
            )
            if table != "other.seen":
                assert rows(released, f"CHECK TABLE {table.split()[0]}") == []
                released.execute(f"OPTIMIZE TABLE {table.split()[0]} FINAL")


@pytest.mark.parametrize(
    ("table", "where"),
    [
        ("wide", "delta = 250"),
        ("wide", "has(tags, 't250')"),
        ("wide", "mapContains(labels, 'k250')"),
        ("wide", "nibbles LIKE '%' || md5('250')[5:20] || '%'"),
        ("wide", "hasToken(symbols, '250')"),
        ("wide", "plain_strings = unhex(md5('250'))"),
        ("spread", "delta = 250 AND ts < '2026-02-01'"),
    ],
)
def test_every_index_still_finds_its_row(released, table, where):
    assert rows(released, f"SELECT delta FROM {table} WHERE {where}") == [(250,)]
    assert (last_scan(released).granules_read, last_scan(released).degraded) == (1, 0)


@pytest.mark.parametrize("released", ARCHIVES[:1], indirect=True)
def test_paths_read_whole_values_until_a_merge_gives_them_subcolumns(released):
    query = "SELECT delta, labels['k250'] FROM wide WHERE labels['k250'] IS NOT NULL"
    encodings = "SELECT encodings FROM lamella_columns('wide') WHERE name = 'labels' AND kind = 'column'"
    before = rows(released, query)
    assert [delta for delta, _ in before] == [250]
    assert rows(released, encodings) != [(["subcolumns"],)]
    released.execute("OPTIMIZE TABLE wide FINAL")
    assert rows(released, query) == before
    assert rows(released, encodings) == [(["subcolumns"],)]


def test_a_point_index_still_finds_the_sector_of_a_paged_block(released):
    assert rows(released, "SELECT id FROM paged WHERE trace = md5('1050')") == [(1050,)]
    assert last_steps(released)[0].rows_in == 2100 * 5 // 8 - 2100 * 4 // 8


def test_it_takes_every_kind_of_write_and_opens_again(released, plain, tmp_path):
    released.execute("""INSERT INTO replacing VALUES (2, 1, 0, 'newest'); DELETE FROM wide WHERE delta % 100 = 2;
        UPDATE paged SET id = -id WHERE id < 10; ALTER TABLE spread DROP PARTITION 202601; DROP TABLE compact""")
    released.execute(f"BACKUP DATABASE TO '{tmp_path}/backup'")
    changed = {
        "replacing FINAL": "VALUES (1, 2, 0, 'second'), (2, 1, 0, 'newest')",
        "wide": f"FROM ({CONTENTS['wide']}) WHERE delta % 100 <> 2",
        "paged": "SELECT if(i < 10, -i, i), md5(i::VARCHAR) FROM range(2100) r(i)",
        "spread": f"FROM ({CONTENTS['spread']}) WHERE ts >= '2026-02-01'",
    }
    for folder in ("db", "db", "backup"):
        with connect(tmp_path / folder, grace_period=0) as con:
            for table, source in (CONTENTS | changed).items():
                if table != "compact":
                    as_text = "SELECT COLUMNS(*)::VARCHAR FROM"
                    assert_same_rows(con, plain, f"{as_text} {table}", f"{as_text} ({source})")
            con.execute("VACUUM")


def test_the_first_write_moves_format_1_on_and_reading_does_not(tmp_path):
    def newest_format():
        return int.from_bytes(max((tmp_path / "log").glob("0*")).read_bytes()[4:8], "little")

    shutil.unpack_archive(FIXTURES / "format-1.zip", tmp_path)
    with connect(tmp_path, background=False) as con:
        rows(con, "FROM replacing")
        assert newest_format() == 1
        con.execute("INSERT INTO paged VALUES (0, '')")
        assert newest_format() == 2


def test_format_1_keeps_its_tokens_and_counters(tmp_path):
    """One table and sequence were used before the checkpoint, and one after it, both with the token 'é:1'."""
    shutil.unpack_archive(FIXTURES / "tokens-format-1.zip", tmp_path / "db")
    for round_ in range(2):
        with connect(tmp_path / "db", grace_period=0) as con:
            con.execute("SET insert_deduplication_token = 'é:1'")
            for name in ("early", "late"):
                con.execute(f"INSERT INTO {name} VALUES (9)")
                assert rows(con, f"FROM {name}") == [(1,)]
                assert rows(con, f"SELECT nextval('{name}_ids')") == [(2 + round_,)]
            con.execute("VACUUM")


def test_it_holds_every_encoding(released):
    """A block's first byte is its tag, and a wide part's data file starts with its first block if that is small."""
    files = [file for name in ("wide", "forced") for file in rows(released, f"FROM lamella_files('{name}')")]
    tags = {Path(path).read_bytes()[8] for _, path, kind, size in files if kind == "data" and size < 32768}
    assert tags - {16} == set(range(1, 14))
    if ("nested",) in rows(released, "SHOW TABLES"):  # Format 2 adds lists, and two that only subcolumns have.
        inner = " ".join(name for (name,) in rows(released, "SELECT unnest(encodings) FROM lamella_columns('nested')"))
        assert (16 in tags, "sparse" in inner, "spelled" in inner) == (True, True, True), inner


VARIANTS = r"""
    SELECT id, v, {'k': v, 'n': id} AS s, [v, v] AS l, MAP {'k': v} AS m, ('{"a" : ' || id || '}')::JSON AS j
    FROM (SELECT i AS id, CASE i % 7
        WHEN 0 THEN NULL
        WHEN 1 THEN i::VARIANT
        WHEN 2 THEN {'a': i, 'b': 'x' || i, 'c': [1, 2, i]}::VARIANT
        WHEN 3 THEN ('{"a":"s' || i || '","d":{"e":1.5,"f":null}}')::JSON::VARIANT
        WHEN 4 THEN [DATE '2020-01-01' + i::INT]::VARIANT
        WHEN 5 THEN {'a': 1.25::DECIMAL(9, 2), 'u': '\xff'::BLOB}::VARIANT
        ELSE 'text'::VARIANT END AS v FROM range(700) r(i))"""


def test_format_1_keeps_its_variants_also_after_a_merge(tmp_path, plain):
    """The released build made it with `CREATE TABLE t AS` the query above."""
    shutil.unpack_archive(FIXTURES / "variants-format-1.zip", tmp_path)
    paths = "id, variant_typeof(v), v.a::VARCHAR, v.d.e::VARCHAR, s.k.a::VARCHAR, m['k']::VARCHAR, j ->> 'a'"
    with connect(tmp_path) as con:
        for _ in range(2):
            for chosen in ("COLUMNS(*)::VARCHAR", paths):
                assert assert_same_rows(con, plain, f"SELECT {chosen} FROM t", f"SELECT {chosen} FROM ({VARIANTS})")
            con.execute("OPTIMIZE TABLE t FINAL")
        assert rows(con, "SELECT 1 FROM lamella_columns('t') WHERE name = 'v' AND encodings = ['subcolumns']")
