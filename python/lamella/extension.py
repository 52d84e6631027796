"""Finds the extension and loads it into DuckDB."""

import contextlib
import ctypes
import functools
import os
import shlex
import sys
from pathlib import Path

import _duckdb
import duckdb

from lamella.quoting import literal

DUCKDB_VERSION = "2.0.1"


def extension_path() -> Path:
    """The extension beside this file, as in a wheel, or the one built in this checkout.

    In a checkout, LAMELLA_BUILD names another folder of build/, such as `checked` for the one with sanitizers.
    """
    package = Path(__file__).resolve().parent
    for folder in (package, package.parent.parent / "build" / os.environ.get("LAMELLA_BUILD", "release")):
        if (path := folder / "lamella.duckdb_extension").exists():
            return path
    raise duckdb.IOException("Lamella's extension is not built: run `make setup`, or install with `pip install .`")


@functools.cache
def _offer_to_new_databases() -> None:
    """Gives every DuckDB database opened from now on the function `lamella_load()`; see src/adapter/embedding.cpp."""
    if duckdb.__version__ != DUCKDB_VERSION:
        raise duckdb.InvalidInputException(
            f"This Lamella is built for DuckDB {DUCKDB_VERSION}, but DuckDB {duckdb.__version__} is installed. "
            f"Run: pip install duckdb=={DUCKDB_VERSION}"
        )
    # The extension links no DuckDB: it takes its symbols from the one that Python has loaded.
    host = ctypes.CDLL(_duckdb.__file__, mode=os.RTLD_GLOBAL | os.RTLD_NOLOAD)
    try:
        extension = ctypes.CDLL(str(extension_path()))
    except OSError as error:
        raise duckdb.IOException(f"Lamella's extension cannot be loaded: {error}") from error
    host.duckdb_register_static_extension(extension.lamella_describe_loader)
    # -P keeps this folder's modules from hiding those of the standard library.
    credential_command = [sys.executable, "-P", str(Path(__file__).with_name("credentials.py"))]
    extension.lamella_set_credential_command(os.fsencode(shlex.join(credential_command)))


def load(connection: duckdb.DuckDBPyConnection) -> None:
    """Adds Lamella to a DuckDB connection, so that `ATTACH 'DB' (TYPE lamella)` works."""
    _offer_to_new_databases()
    try:
        connection.execute("CALL lamella_load()").fetchall()
    except duckdb.CatalogException:
        if connection.execute("SELECT current_setting('allow_unsigned_extensions')").fetchall() != [(True,)]:
            raise duckdb.InvalidInputException(
                "This database was opened before `import lamella`. Import lamella first, or open the database with "
                "duckdb.connect(config={'allow_unsigned_extensions': True})"
            ) from None
        connection.execute(f"LOAD {literal(str(extension_path()))}")


# A failure here shows again, as an exception, when the extension is first asked for.
with contextlib.suppress(duckdb.Error):
    _offer_to_new_databases()
