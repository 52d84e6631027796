"""Opens a Lamella database as the default catalog of a new DuckDB connection."""

import os
from collections.abc import Mapping

import duckdb

from lamella.extension import load
from lamella.quoting import identifier, literal

CATALOG = "lamella"

Setting = str | bool | int | float


def connect(
    database: str | os.PathLike[str],
    *,
    read_only: bool = False,
    config: Mapping[str, Setting] | None = None,
    **attach_options: Setting,
) -> duckdb.DuckDBPyConnection:
    """Returns a DuckDB connection whose default catalog, named `lamella`, is `database`.

    `database` is a folder or `s3://bucket/prefix`, and is created if it is missing. `config` holds DuckDB's settings,
    as for `duckdb.connect`. Other keywords become options of `ATTACH`. Cursors share the default catalog.
    """
    options = ["TYPE lamella", *(["READ_ONLY"] if read_only else [])]
    for name, value in attach_options.items():
        options.append(f"{identifier(name)} {literal(value) if isinstance(value, str) else value}")
    connection = duckdb.connect(config=dict(config or {}))
    try:
        load(connection)
        connection.execute(f"ATTACH {literal(os.fspath(database))} AS {CATALOG} ({', '.join(options)})")
        # USE holds for one connection only. Detaching the first catalog makes ours the default of cursors too.
        connection.execute(f"USE {CATALOG}; DETACH memory; ATTACH ':memory:' AS memory")
    except BaseException:
        connection.close()
        raise
    return connection
