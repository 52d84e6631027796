"""The table that a load goes into: its name and columns, and its DDL if it is new."""

import re
from dataclasses import dataclass

import duckdb

from lamella.errors import InputError
from lamella.loading import inference, names
from lamella.loading.options import LoadOptions
from lamella.loading.sources import Parquet, Source
from lamella.loading.spellings import Style
from lamella.quoting import identifier_if_needed as quoted


@dataclass(frozen=True)
class Column:
    kind: str
    nullable: bool = True
    has_default: bool = False


Columns = dict[str, Column]


def existing_columns(connection: duckdb.DuckDBPyConnection, table: str) -> Columns:
    """Empty if there is no such table."""
    try:
        # DESCRIBE would take a name such as a.csv for a file.
        described = connection.execute("FROM pragma_table_info(?)", [table]).fetchall()
    except duckdb.CatalogException:
        return {}
    return {name: Column(kind, not required, default is not None) for _, name, kind, required, default, _ in described}


def declared_types(connection: duckdb.DuckDBPyConnection, options: LoadOptions) -> dict[str, str]:
    """The types given with --type, in DuckDB's spelling."""
    declared = {}
    for text in options.types:
        name, _, kind = text.rpartition("=")
        if not name:
            raise InputError(f"--type {text} should be COLUMN=TYPE")
        declared[name] = str(connection.sqltype(kind))
    return declared


def new_columns(sources: list[Source], declared: dict[str, str]) -> tuple[Columns, list[Style]]:
    """The columns of all the files, each with the narrowest type that holds its values; and each file's style."""
    fitting: dict[str, list[list[str]]] = {}
    styles = []
    for source in sources:
        given = {i: declared[name] for name, i in names.match(source.names, declared).items()}
        styles.append(inference.settle_style(source, {i: given.get(i) for i in range(len(source.names))}))
        open_columns = [i for i, kind in enumerate(source.types) if kind is None and i not in given]
        inferred = inference.fitting_types(source, open_columns, styles[-1])
        earlier = {i: name for name, i in names.match(source.names, fitting).items()}
        for i, kind in enumerate(source.types):
            kinds = [given[i]] if i in given else _with_wider(source, kind) if kind else inferred[i]
            if not source.names[i]:
                if kinds is None:
                    continue
                source.names[i] = f"column{i + 1}"
            fitting.setdefault(earlier.get(i, source.names[i]), []).extend([] if kinds is None else [kinds])
    for name in declared:
        _column_named(name, list(fitting), "--type")
    return {name: Column(_common(sources[0].connection, lists)) for name, lists in fitting.items()}, styles


def _with_wider(source: Source, kind: str) -> list[str]:
    return [kind, "DOUBLE"] if kind == "BIGINT" and not isinstance(source, Parquet) else [kind]


def _common(connection: duckdb.DuckDBPyConnection, lists: list[list[str]]) -> str:
    """A type for a column that each file would give one of the types in its list."""
    if not lists or not all(lists):
        return "VARCHAR"
    if shared := [kind for kind in lists[0] if all(kind in kinds for kinds in lists)]:
        return shared[0]
    union = " UNION ALL ".join(f"SELECT NULL::{kind}" for kind in {kinds[0] for kinds in lists})
    return str(connection.execute(f"DESCRIBE {union}").fetchall()[0][1])


def create_statement(table: str, columns: Columns, options: LoadOptions) -> str:
    lines = [f"{quoted(name)} {column.kind}" for name, column in columns.items()]
    for wanted in options.point_index:
        name = _column_named(wanted, list(columns), "--point-index")
        lines.append(f"INDEX {quoted(name + '_point')} ({quoted(name)}) USING GLOBAL_POINT")
    partition = f" PARTITION BY {_key(options.partition_by, columns)}" if options.partition_by else ""
    order = _key(options.order_by, columns) if options.order_by else "tuple()"
    return f"CREATE TABLE {table} ({', '.join(lines)}) ENGINE = MergeTree{partition} ORDER BY {order}"


def _key(text: str, columns: Columns) -> str:
    """Column names in any spelling, or else SQL expressions."""
    found = [names.find(piece.strip(), columns) for piece in text.split(",")]
    if all(found) and not re.search(r"^\s*-", text):
        text = ", ".join(quoted(name) for name in found if name)
    return f"({text})"


def _column_named(wanted: str, columns: list[str], flag: str) -> str:
    if name := names.find(wanted, columns):
        return name
    raise InputError(f"{flag} names {wanted}, but the columns are {', '.join(columns)}")
