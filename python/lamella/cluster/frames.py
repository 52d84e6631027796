"""Tables as Dask DataFrames, for results and loads that are bigger than one machine."""

import glob
import os
from collections.abc import Mapping, Sequence
from typing import Any

import distributed
import duckdb

from lamella import connection
from lamella.cluster import coordinator, worker
from lamella.connection import Setting
from lamella.quoting import blob, identifier, literal, table_reference

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def read_table(
    database: str | os.PathLike[str],
    table: str,
    columns: Sequence[str] | None = None,
    where: str | None = None,
    *,
    config: Mapping[str, Setting] | None = None,
    **attach_options: Setting,
) -> Any:
    """A Dask DataFrame of the rows that meet `where`, which is SQL, in the table as it is now.

    Its partitions cover only the granules that pruning keeps. Compute it within the database's grace period.
    """
    import dask.dataframe

    selected = ", ".join(map(identifier, columns)) if columns is not None else "*"
    query = f"SELECT {selected} FROM {table_reference(table)}" + (f" WHERE ({where}\n)" if where else "")
    options: dict[str, Any] = {"background": False, **attach_options}
    try:
        opened = coordinator.connect(database, distributed.default_client(), config=config, **options)
    except ValueError:
        opened = connection.connect(database, config=config, **options)
    with opened:
        opened.execute("BEGIN")
        tasks = [row[0] for row in opened.execute("FROM lamella_split(?)", [query]).fetchall()]
        version, zone = opened.execute(
            "SELECT version, current_setting('TimeZone') FROM lamella_snapshot()"
        ).fetchall()[0]
        meta = _frame_of(opened.sql(f"{query} LIMIT 0"))
    if not tasks:
        return dask.dataframe.from_pandas(meta, npartitions=1)
    target = coordinator.target_of(database, config, attach_options)
    return dask.dataframe.from_map(_read_partition, tasks, args=[target, query, version, zone], meta=meta)


def _frame_of(result: duckdb.DuckDBPyRelation) -> Any:
    """With Arrow's types, a column's type does not depend on whether a partition has NULLs."""
    import pandas

    table: Any = result.to_arrow_table()
    return table.to_pandas(types_mapper=pandas.ArrowDtype)


def _read_partition(slices: bytes, target: worker.Target, query: str, version: int, zone: str) -> Any:
    with worker.open_cursor(target) as cursor:
        cursor.execute(
            f"SET SESSION lamella_snapshot_version = {version}; SET SESSION lamella_slices = {blob(slices)}; "
            f"SET SESSION TimeZone = {literal(zone)}"
        )
        return _frame_of(cursor.sql(query))


def insert(
    database: str | os.PathLike[str],
    table: str,
    frame_or_files: Any,
    *,
    config: Mapping[str, Setting] | None = None,
    **attach_options: Setting,
) -> int:
    """Adds the rows of a DataFrame, or of files that DuckDB can read, to a table by column name. Returns their number.

    Workers write a partition or a file each, and one commit adds them all. What a lost or repeated task wrote is never
    committed, and VACUUM removes it.
    """
    import dask
    import pandas

    if isinstance(frame_or_files, pandas.DataFrame):
        sources = [dask.delayed(frame_or_files)]
    elif hasattr(frame_or_files, "to_delayed"):
        sources = frame_or_files.to_delayed()
    else:
        sources = _expand(frame_or_files)
    target, name = coordinator.target_of(database, config, attach_options), table_reference(table)
    options: dict[str, Any] = {"warm_up": False, **attach_options}
    with connection.connect(database, config=config, **options) as opened:
        opened.execute(f"FROM {name} LIMIT 0")
        written = dask.compute(*(dask.delayed(_write_parts, pure=False)(target, name, source) for source in sources))
        opened.execute("BEGIN")
        for _, parts in written:
            opened.execute(f"CALL lamella_import_parts({blob(parts)})")
        opened.execute("COMMIT")
    return sum(count for count, _ in written)


def _expand(files: Files) -> list[str]:
    paths = []
    for pattern in [os.fspath(path) for path in ([files] if isinstance(files, str | os.PathLike) else files)]:
        if "://" in pattern:
            paths.append(pattern)
        elif found := [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern)):  # noqa: PTH110, PTH207
            paths += map(os.path.abspath, found)
        else:
            raise FileNotFoundError(f"no file matches {pattern}")
    return paths


def _write_parts(target: worker.Target, table: str, source: Any) -> tuple[int, bytes]:
    with worker.open_cursor(target) as cursor:
        if not isinstance(source, str):
            cursor.register("lamella_source", source)
        relation = literal(source) if isinstance(source, str) else "lamella_source"
        cursor.execute("BEGIN")
        count = cursor.execute(f"INSERT INTO {table} BY NAME FROM {relation}").fetchall()[0][0]
        return count, cursor.execute("FROM lamella_export_parts()").fetchall()[0][0]
