"""The table that a load goes into: its columns, and its DDL if it is new."""

import re
from dataclasses import dataclass

import duckdb

from lamella.errors import InputError
from lamella.loading import names
from lamella.loading.inference import Survey
from lamella.loading.options import LoadOptions
from lamella.loading.sources import Source
from lamella.quoting import identifier_if_needed as quoted


@dataclass(frozen=True)
class Column:
    kind: str
    zone: str  # Of the times that name none.
    nullable: bool = True
    default: str = ""
    default_reads_columns: bool = False


Columns = dict[str, Column]
Cells = dict[str, int]  # The position of a file's field for each column that it has.


def existing_columns(connection: duckdb.DuckDBPyConnection, table: str) -> Columns:
    """Empty if there is no such table."""
    try:
        return {
            name: Column(*facts)
            for name, *facts in connection.execute("FROM lamella_load_columns(?)", [table]).fetchall()
        }
    except duckdb.CatalogException:
        return {}


def new_columns(sources: list[Source], options: LoadOptions) -> tuple[Columns, list[tuple[Survey, Cells]]]:
    """The columns of all the files, each with the narrowest type that holds its values; and each file's way there."""
    connection = sources[0].connection
    ((zone,),) = connection.execute("SELECT current_setting('TimeZone')").fetchall()
    declared = {}
    for text in options.types:
        name, _, kind = text.rpartition("=")
        if not name:
            raise InputError(f"--type {text} should be COLUMN=TYPE")
        declared[name] = str(connection.sqltype(kind))

    fields: dict[str, list[tuple[Survey, int, list[str]]]] = {}
    ways = []
    for source in sources:
        own = [field.name for field in source.fields]
        given = {i: declared[name] for name, i in names.match(own, declared).items()}
        earlier = {i: name for name, i in names.match(own, fields).items()}
        survey, cells = Survey(source, {i: given.get(i) for i in range(len(own))}), {}
        for i, name in enumerate(own):
            kinds = survey.fitting_types(i)
            if name or kinds:
                column = earlier.get(i) or name or _unused_name(f"column{i + 1}", own)
                cells[column] = i
                fields.setdefault(column, []).extend([(survey, i, kinds)] if kinds else [])
        ways.append((survey, cells))
    for name in declared:
        _column_named(name, list(fields), "--type")
    return {name: Column(_common_type(found, zone), zone) for name, found in fields.items()}, ways


def _unused_name(name: str, taken: list[str]) -> str:
    return _unused_name(name + "_", taken) if name in map(str.casefold, taken) else name


def _common_type(fields: list[tuple[Survey, int, list[str]]], zone: str) -> str:
    """A type for a column that each file would give one of the types in its list."""
    lists = [kinds for _, _, kinds in fields] or [["VARCHAR"]]
    if shared := [kind for kind in lists[0] if all(kind in kinds for kinds in lists)]:
        return shared[0]
    connection, narrowest = fields[0][0].source.connection, {kinds[0] for kinds in lists}
    union = " UNION ALL ".join(f"SELECT NULL::{kind}" for kind in sorted(narrowest))
    united = str(connection.execute(f"DESCRIBE {union}").fetchall()[0][1])
    for kind in [] if "BOOLEAN" in narrowest else [united, united.replace("FLOAT", "DOUBLE")]:
        misfits = (
            f"FROM {one.source.rows()} WHERE flaw IS NULL AND NOT lamella_fits({one.arguments(i, kind, zone)}) LIMIT 1"
            for one, i, _ in fields
        )
        if not any(connection.execute(query).fetchall() for query in misfits):
            return kind
    return "VARCHAR"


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
    found = [*map(names.finder(columns), map(str.strip, text.split(",")))]
    if all(found) and not re.search(r"^\s*-", text):
        text = ", ".join(quoted(name) for name in found if name)
    return f"({text})"


def _column_named(wanted: str, columns: list[str], flag: str) -> str:
    if name := names.finder(columns)(wanted):
        return name
    raise InputError(f"{flag} names {wanted}, but the columns are {', '.join(columns)}")
