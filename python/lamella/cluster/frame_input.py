"""From a pandas DataFrame to a query that gives every one of its values.

Left to itself, DuckDB ignores a frame's index, guesses the type of Python objects from a sample and rounds the rest to
it, and takes long numbers for doubles.
"""

import json
import math
import numbers
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import duckdb
import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType

from lamella.cluster.frame_output import members_of
from lamella.errors import InputError
from lamella.quoting import identifier

_INTEGERS = ("hugeint", "uhugeint", "bigint", "ubigint", "bignum")
_EXACT_NUMBERS = (*_INTEGERS, "decimal")
_NANOSECOND_TIMES = ("timestamp_ns", "timestamptz_ns")
_MOST_DECIMAL_DIGITS = 38


def query_of(cursor: duckdb.DuckDBPyConnection, frame: Any, table: str) -> str:
    """Registers `frame` with the cursor, and gives the query to insert into `table` by name."""
    import pandas

    empty = cursor.sql(f"FROM {table} LIMIT 0")
    types = {name.lower(): type_ for name, type_ in zip(empty.columns, empty.types, strict=True)}
    columns = _named_columns(frame.to_frame() if isinstance(frame, pandas.Series) else frame)
    _settle_index(cursor, table, frame.index, columns)

    # DuckDB reads a whole frame through Arrow once a single column is Arrow's, and Arrow cannot hold every Python
    # object. So each column goes to the reader that keeps its values.
    for_pandas, for_arrow = {}, {}
    for name, column in columns.items():
        type_ = types.get(name.lower())
        if type_ is None:
            raise duckdb.BinderException(f"Binder Error: table {table} has no column {identifier(name)}")
        if isinstance(column.dtype, pandas.ArrowDtype) or (
            isinstance(column.dtype, pandas.DatetimeTZDtype) and type_.id in _NANOSECOND_TIMES
        ):
            for_arrow[name] = _readable_by_duckdb(pa.array(column))
        else:
            for_pandas[name] = _with_exact_objects(column, type_)
    sources = []
    if for_pandas:
        cursor.execute(f"SET SESSION pandas_analyze_sample = {len(frame) + 1}")
        cursor.register("lamella_pandas", pandas.DataFrame(for_pandas, copy=False))
        sources.append("lamella_pandas")
    if for_arrow:
        fields = [_field_for(name, values.type, types[name.lower()]) for name, values in for_arrow.items()]
        cursor.register("lamella_arrow", pa.table(list(for_arrow.values()), schema=pa.schema(fields)))
        sources.append("lamella_arrow")
    if not sources:
        raise InputError("the frame has no columns, and its index has no name")
    return "FROM " + " POSITIONAL JOIN ".join(sources)


def _named_columns(frame: Any) -> dict[str, Any]:
    names = [str(label) for label in frame.columns]
    folded = [name.lower() for name in names]
    if repeated := [name for name in names if folded.count(name.lower()) > 1]:
        raise InputError(f"the frame has more than one column named {repeated[0]!r}")
    return {name: frame.iloc[:, position].reset_index(drop=True) for position, name in enumerate(names)}


def _settle_index(cursor: duckdb.DuckDBPyConnection, table: str, index: Any, columns: dict[str, Any]) -> None:
    """Adds to `columns` each level of the index that is named for a column of the table, unless it is there already.

    A level of another name is a mere label if the table gets all that it needs without it. If some column would be left
    NULL, it is more likely that column under a wrong name.
    """
    import pandas

    defaults = {row[0].lower(): row[4] for row in cursor.execute(f"DESCRIBE {table}").fetchall()}
    given = {name.lower() for name in columns}
    unused = []
    for level, label in enumerate(index.names):
        if label is None or (name := str(label)).lower() in given:
            continue
        if name.lower() in defaults:
            columns[name] = pandas.Series(index.get_level_values(level))
            given.add(name.lower())
        else:
            unused.append(name)
    missing = [name for name, default in defaults.items() if default is None and name not in given]
    if unused and missing:
        raise InputError(
            f"the frame's index is named {unused[0]!r}, which is no column of {table}, and the column {missing[0]!r} "
            "would be NULL. Rename the index with rename_axis(), or drop it with reset_index(drop=True)"
        )


def _with_exact_objects(column: Any, type_: DuckDBPyType) -> Any:
    import pandas

    # DuckDB reads categories of integers as doubles if a value is missing.
    if isinstance(column.dtype, pandas.CategoricalDtype) and column.cat.categories.inferred_type != "string":
        categories = column.cat.categories.astype(object).tolist()
        column = pandas.Series([None if code < 0 else categories[code] for code in column.cat.codes], dtype=object)
    if column.dtype != object or pandas.api.types.infer_dtype(column) in ("string", "bytes"):
        return column
    return pandas.Series([_spelled_out(value, type_) for value in column], dtype=object)


def _spelled_out(value: Any, type_: DuckDBPyType) -> Any:
    """`value`, with text in place of each number or time in it that needs more digits than DuckDB would give it.

    The insert then parses the text as `type_`, the type of the table's column.
    """
    if isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool):
        if value != value:  # To pandas, NaN is a missing value.
            return None if type_.id in (*_EXACT_NUMBERS, "varchar") else value
        if isinstance(value, float) and type_.id in _INTEGERS and math.isfinite(value):
            return str(round(value))  # DuckDB takes a float's half to the even number, but not that of a text.
        if isinstance(value, float) and str(type_) == "JSON":
            return json.dumps(value)
        if type_.id in (*_EXACT_NUMBERS, "varchar"):
            return format(value, "f") if isinstance(value, Decimal) else str(value)
    elif type_.id in _NANOSECOND_TIMES and getattr(value, "nanosecond", 0) > 0:
        return value.isoformat()
    elif type_.id in ("list", "array") and isinstance(value, list | tuple):
        element_type = members_of(type_)["child"]
        return [_spelled_out(element, element_type) for element in value]
    elif type_.id in ("struct", "map") and isinstance(value, Mapping):
        members = members_of(type_)
        typed = ((key, members["value"] if type_.id == "map" else members.get(key)) for key in value)
        return {key: value[key] if member is None else _spelled_out(value[key], member) for key, member in typed}
    return value


def _readable_by_duckdb(values: Any) -> Any:
    return values.cast(_readable_type(values.type)) if _readable_type(values.type) != values.type else values


def _readable_type(type_: pa.DataType) -> pa.DataType:
    """With text for decimals that are wider than DuckDB's, such as those that `read_table` gives for a UInt128."""

    def readable(field: pa.Field) -> pa.Field:
        return field.with_type(_readable_type(field.type))

    if pa.types.is_decimal256(type_):
        return pa.decimal128(type_.precision, type_.scale) if type_.precision <= _MOST_DECIMAL_DIGITS else pa.string()
    if pa.types.is_float16(type_):
        return pa.float32()
    if pa.types.is_map(type_):
        return pa.map_(readable(type_.key_field), readable(type_.item_field))
    if pa.types.is_list(type_):
        return pa.list_(readable(type_.value_field))
    if pa.types.is_large_list(type_):
        return pa.large_list(readable(type_.value_field))
    if pa.types.is_fixed_size_list(type_):
        return pa.list_(readable(type_.value_field), type_.list_size)
    if pa.types.is_struct(type_):
        return pa.struct([readable(field) for field in type_])
    return type_


def _field_for(name: str, arrow_type: pa.DataType, type_: DuckDBPyType) -> pa.Field:
    """A VARIANT leaves DuckDB in Parquet's encoding, under a label that pandas drops. This puts the label back."""
    is_encoded = pa.types.is_struct(arrow_type) and [field.name for field in arrow_type] == ["metadata", "value"]
    label = {"ARROW:extension:name": "arrow.parquet.variant"} if type_.id == "variant" and is_encoded else None
    return pa.field(name, arrow_type, metadata=label)
