"""A short run of the differential test, and proof that it notices an index that lies."""

import struct
from io import BytesIO
from pathlib import Path

import duckdb
import pytest
from xxhash import xxh3_64_intdigest

from differential.reference import connect_reference
from differential.runner import Mismatch, loaded_round, run_round
from support import UNPACKED, connect, records, rows, value


@pytest.mark.parametrize("first_seed", range(0, 24, 6))
def test_random_queries_return_what_duckdb_does(first_seed):
    rounds = [run_round(seed, layouts=3, queries=100) for seed in range(first_seed, first_seed + 6)]
    total = sum(rounds[1:], rounds[0])
    assert total["queries"] > 1400
    assert total["with FINAL"] > 50
    assert total["as DuckDB with its optimizer"] < total["queries"] / 50
    assert total["of them read"] < 0.9 * total["sampled granules"]


def test_the_reference_knows_nothing_of_lamella():
    with connect_reference() as reference:
        assert rows(reference, "FROM duckdb_settings() WHERE name = 'use_primary_key'") == []
        with pytest.raises(duckdb.ParserException):
            reference.execute("CREATE TABLE t (x INTEGER) ENGINE = MergeTree ORDER BY x")


def test_large_rounds_have_blocks_with_pages_and_results_of_several_batches(tmp_path):
    with loaded_round(str(tmp_path / "db"), seed=7, layouts=0) as tested:
        layout = "ENGINE = MergeTree ORDER BY id SETTINGS min_bytes_for_wide_part = 0"  # A file for each column.
        tested.add_table("t0", [f"CREATE TABLE {{t}} ({tested.dataset.definition}) {layout}", tested.history[0]])
        (part,) = records(tested.con, "FROM lamella_parts('t0')")
        largest_column = value(tested.con, "SELECT max(bytes) FROM lamella_files('t0') WHERE kind = 'data'")
    assert part.rows > 4 * 2048
    assert largest_column / part.granules >= 32 * 1024


def read_varint(stream):
    value = shift = 0
    while (byte := stream.read(1)[0]) >= 0x80:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
    return value | byte << shift


def lower_last_maximum(meta_file):
    """Takes one from the first column's maximum in the part's last granule, and mends both checksums."""
    meta = bytearray(meta_file.read_bytes())
    directory, directory_size = struct.unpack_from("<QQ", meta, 8)
    stream = BytesIO(meta)
    stream.seek(directory)

    def read_section():
        offset, size = read_varint(stream), read_varint(stream)
        return offset, size, stream.seek(8, 1) - 8

    for _ in range(read_varint(stream)):
        read_varint(stream)
    read_section()
    for _field in ("columns", "id", "kind", "stored bytes", "value bytes"):
        read_varint(stream)
    _marks, _codebook, (offset, size, checksum_at) = (read_section() for _ in range(3))
    meta[offset + size - 1] = max(meta[offset + size - 1] - 1, 0)  # This byte is max - min.
    struct.pack_into("<Q", meta, checksum_at, xxh3_64_intdigest(meta[offset : offset + size]))
    struct.pack_into("<Q", meta, 24, xxh3_64_intdigest(meta[directory : directory + directory_size]))
    meta_file.chmod(0o644)
    meta_file.write_bytes(meta)


def test_a_bound_that_is_wrong_by_one_is_caught(tmp_path):
    folder = str(tmp_path / "db")
    with loaded_round(folder, seed=9, layouts=0) as tested:  # Its rows are inserted, and never deleted.
        layout = f"ENGINE = MergeTree ORDER BY tuple() DISTRIBUTED BY HASH(id) BUCKETS 16 {UNPACKED}"
        tested.add_table("t0", [f"CREATE TABLE {{t}} ({tested.dataset.definition}) {layout}", *tested.history])
        start = tested.rng.getstate()
        tested.check(1500)
        metas = [Path(file.path) for file in records(tested.con, "FROM lamella_files('t0')") if file.kind == "meta"]
        tested.con.close()
        for meta in metas:
            lower_last_maximum(meta)
        with connect(folder, background=False) as tested.con, pytest.raises(Mismatch, match="-- got"):
            tested.rng.setstate(start)
            tested.check(1500)
