"""Finds the extension and loads it into DuckDB."""

import ctypes
import os
from pathlib import Path

import _duckdb
import duckdb

from lamella.quoting import literal

DUCKDB_VERSION = "2.0.1"


def extension_path() -> Path:
    """The extension beside this file, as in a wheel, or the one built in this checkout."""
    package = Path(__file__).resolve().parent
    for folder in (package, package.parent.parent / "build" / "release"):
        if (path := folder / "lamella.duckdb_extension").exists():
            return path
    raise duckdb.IOException("Lamella's extension is not built: run `make setup`, or install with `pip install .`")


def load(connection: duckdb.DuckDBPyConnection) -> None:
    """Adds Lamella to a DuckDB connection, so that `ATTACH 'DB' (TYPE lamella)` works."""
    # The extension links no DuckDB: it takes its symbols from the one that Python has loaded.
    ctypes.CDLL(_duckdb.__file__, mode=os.RTLD_GLOBAL | os.RTLD_NOLOAD | os.RTLD_LAZY)
    connection.execute(f"LOAD {literal(str(extension_path()))}")
