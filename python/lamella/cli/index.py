"""`lamella index`: makes a table of Parquet files that stay where they are, or brings it up to date."""

import glob
import shlex
from collections.abc import Sequence
from pathlib import Path

import duckdb

from lamella import progress
from lamella.errors import InputError
from lamella.quoting import identifier_if_needed, literal, table_reference
from lamella.text import counted, printable, size


def index_lake(
    connection: duckdb.DuckDBPyConnection, table: str, pattern: str, points: Sequence[str], texts: Sequence[str]
) -> str:
    """Returns a sentence on what is now indexed."""
    name = table_reference(table)
    if "://" not in pattern:
        pattern = str(Path(glob.escape(str(Path.cwd()))) / Path(pattern).expanduser())
    engine = f"ENGINE = Parquet({literal(pattern)})"
    indexes = {f"{column}_point": f"({identifier_if_needed(column)}) USING GLOBAL_POINT" for column in points}
    indexes |= {f"{column}_text": f"{identifier_if_needed(column)} TYPE ngrambf_v1" for column in texts}
    elements = {identifier_if_needed(index): definition for index, definition in indexes.items()}
    try:
        ((existing,),) = connection.execute(f"SHOW CREATE TABLE {name}").fetchall()
    except duckdb.CatalogException:
        listed = ", ".join(f"INDEX {index} {definition}" for index, definition in elements.items())
        statements = [f"CREATE TABLE {name} {f'({listed})' if listed else ''} {engine}"]
    else:
        if f"\n{engine}" not in existing:
            raise InputError(f"table {name} exists, and is not of the files {pattern}: drop it, or choose another name")
        statements = [f"ALTER TABLE {name} ADD INDEX IF NOT EXISTS {index} {how}" for index, how in elements.items()]
        statements += [f"OPTIMIZE TABLE {name}", *(f"BUILD INDEX {index} ON {name}" for index in elements)]
    with progress.bar(connection, f"indexing {pattern}"):
        for statement in statements:
            connection.execute(statement)
    ((files, rows, data_bytes, own_bytes),) = connection.execute(
        "SELECT count(*), coalesce(sum(rows), 0), coalesce(sum(data_bytes), 0), "
        "(SELECT coalesce(sum(bytes), 0) FROM lamella_files($1) WHERE kind != 'parquet') FROM lamella_parts($1)",
        [name],
    ).fetchall()
    return (
        f"Indexed {counted(rows, 'row')} in {counted(files, 'file')} of {size(data_bytes)}. "
        f"The index takes {size(own_bytes)}."
    )


def command_to_try(
    connection: duckdb.DuckDBPyConnection, database: str, table: str, points: Sequence[str], texts: Sequence[str]
) -> str:
    """A command that looks for a value which the table has."""
    name = table_reference(table)
    query = f"SELECT count(*) FROM {name}"
    for column in map(identifier_if_needed, [*points, *texts][:1]):
        sample = connection.execute(f"SELECT {column}::VARCHAR FROM {name} WHERE {column} IS NOT NULL LIMIT 1")
        for (text,) in sample.fetchall():
            condition = f"{column} = {literal(text)}" if points else f"contains({column}, {literal(text[:40])})"
            query = f"SELECT * FROM {name} WHERE {condition} LIMIT 10"
    quoted = shlex.quote(query) if any(letter in query for letter in '"$`\\!') else f'"{query}"'
    return printable(f"lamella {shlex.quote(database)} -c {quoted}")
