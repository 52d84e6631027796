"""TPC-H: its data from tpchgen-cli, its queries from DuckDB's source, and its times beside DuckDB's own storage."""

import contextlib
import shutil
import subprocess
import sysconfig
from functools import partial
from pathlib import Path

import duckdb

from bench import measures
from bench.copies import CACHE, Process
from bench.engines import ENGINES

SORT_KEYS = {
    "region": "r_regionkey",
    "nation": "n_nationkey",
    "supplier": "s_suppkey",
    "customer": "c_custkey",
    "part": "p_partkey",
    "partsupp": "ps_partkey, ps_suppkey",
    "orders": "o_orderdate, o_orderkey",
    "lineitem": "l_shipdate, l_orderkey",
}


def query(number: int) -> str:
    """From the source that the build downloaded; see cmake/duckdb_source.cmake."""
    source = CACHE.with_name("lamella-build") / f"duckdb-{duckdb.__version__}/external/duckdb"
    return (source / f"extension/tpch/dbgen/queries/q{number:02}.sql").read_text()


def generate(folder: Path, scale: float) -> None:
    program = Path(sysconfig.get_path("scripts")) / "tpchgen-cli"
    subprocess.run(
        [program, "parquet", f"--scale-factor={scale}", f"--output-dir={folder}"], check=True, capture_output=True
    )


def load_script(folder: Path, engine: str) -> str:
    """SQL that loads the generated files, in the same order for either engine."""
    statements = []
    for table, key in SORT_KEYS.items():
        rows = "SELECT * FROM '" + str(folder / f"{table}.parquet").replace("'", "''") + "'"
        if engine == "lamella":
            statements.append(f"CREATE TABLE {table} ENGINE = MergeTree ORDER BY ({key}) AS {rows}")
            statements.append(f"OPTIMIZE TABLE {table} FINAL")
        else:
            statements.append(f"CREATE TABLE {table} AS {rows} ORDER BY {key}")
    return ";\n".join(statements)


def measure(output: Path, scale: float, runs: int, reload: bool) -> measures.Times:
    folder = output.resolve() / f"tpch-{scale:g}"
    engines = ("lamella", "duckdb")
    if reload or not (folder / "loaded").exists():
        shutil.rmtree(folder, ignore_errors=True)
        generate(folder, scale)
        for engine in engines:
            with Process(ENGINES[engine], folder) as loader:
                loader.run(load_script(folder, engine))
        (folder / "loaded").touch()
    with contextlib.ExitStack() as stack:
        processes = {engine: stack.enter_context(Process(ENGINES[engine], folder)) for engine in engines}

        def run(engine: str, number: int) -> float:
            return processes[engine].run(query(number)).seconds

        return {
            f"Q{number}": measures.interleave({engine: partial(run, engine, number) for engine in processes}, runs)
            for number in range(1, 23)
        }
