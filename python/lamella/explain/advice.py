"""Says why a selective scan read much, and what would help."""

from dataclasses import dataclass

import duckdb

from lamella.counters import Record
from lamella.quoting import identifier_if_needed as quoted

_FEW_GRANULES = 4
_SELECTIVE_SHARE = 0.02
_INDEX_FOR_FORM = {
    "values": ("point", "({}) USING GLOBAL_POINT", ("global_point", "bloom_filter")),
    "text": ("text", "{} TYPE ngrambf_v1", ("ngrambf_v1",)),
    "element": ("elements", "{} TYPE bloom_filter", ("bloom_filter",)),
    "map key": ("keys", "mapKeys({}) TYPE bloom_filter", ("bloom_filter",)),
    "map value": ("values", "mapValues({}) TYPE bloom_filter", ("bloom_filter",)),
}


@dataclass(frozen=True)
class Advice:
    reason: str
    statement: str


def advise(connection: duckdb.DuckDBPyConnection, scan: Record, steps: list[Record]) -> Advice | None:
    tested = [step for step in steps[:-1] if step["rows_in"]]
    if not tested or scan["granules_read"] <= _FEW_GRANULES:
        return None
    rows_read = max(step["rows_in"] for step in tested)
    if steps[-1]["rows_in"] > _SELECTIVE_SHARE * rows_read:
        return None
    step = min(tested, key=lambda step: step["rows_out"] / step["rows_in"])
    waste = f"{step['condition']} kept {step['rows_out']:,} of the {step['rows_in']:,} rows that it tested"
    if step["tested_column"] is None:
        return Advice(f"{waste}. No key or index can judge it: test one stored column against a constant.", "")

    table = ".".join(map(quoted, (scan["schema_name"], scan["table_name"])))
    column = quoted(step["tested_column"])
    matches_in_a_granule = step["rows_out"] / step["rows_in"] * rows_read / scan["granules_read"]
    if step["form"] in _INDEX_FOR_FORM and matches_in_a_granule < 0.5:
        return _index_advice(connection, table, step, waste)
    if step["form"] not in ("values", "range") or step["rows_out"] >= step["rows_in"] / 2:
        return Advice(f"{waste}, but most granules hold a match, so no index would skip them.", "")
    copy = ".".join(map(quoted, (scan["schema_name"], f"{scan['table_name']}_by_{step['tested_column']}")))
    return Advice(
        f"{waste}. Its matches are scattered, because the table is not sorted by {column}.",
        f"CREATE TABLE {copy} ENGINE = MergeTree ORDER BY {column} AS SELECT * FROM {table};",
    )


def _index_advice(connection: duckdb.DuckDBPyConnection, table: str, step: Record, waste: str) -> Advice | None:
    suffix, definition, types = _INDEX_FOR_FORM[step["form"]]
    column = step["tested_column"]
    subjects = {
        subject.casefold() for subject in (column, quoted(column), definition.split()[0].format(quoted(column)))
    }
    for name, type_, expression, coverage in connection.execute(
        "SELECT name, type, expression, coverage FROM lamella_indexes(?)", [table]
    ).fetchall():
        if type_.startswith(types) and expression.casefold() in subjects:
            if coverage == 1:
                return None
            reason = f"{waste}. The index {name} covers only {coverage:.0%} of the rows."
            return Advice(reason, f"BUILD INDEX {quoted(name)} ON {table};")
    name = quoted(f"{column}_{suffix}")
    return Advice(
        f"{waste}. No index on {quoted(column)} tells which granules hold them.",
        f"ALTER TABLE {table} ADD INDEX {name} {definition.format(quoted(column))}; BUILD INDEX {name} ON {table};",
    )
