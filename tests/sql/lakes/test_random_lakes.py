"""Random queries on lakes that change, against `read_parquet`. LAMELLA_LAKE_SEEDS asks for more rounds."""

import os

import pytest

from differential.lakes import run_lake_round


@pytest.mark.parametrize("first_seed", range(0, int(os.environ.get("LAMELLA_LAKE_SEEDS", "24")), 8))
def test_a_changing_lake_returns_what_read_parquet_does(first_seed):
    rounds = [run_lake_round(seed, changes=8, queries=25) for seed in range(first_seed, first_seed + 8)]
    total = sum(rounds[1:], rounds[0])
    assert total["queries"] > 600
    assert total["as DuckDB with its optimizer"] < total["queries"] / 25
    assert min(total["degraded"], total["written by pyarrow"]) > 10
