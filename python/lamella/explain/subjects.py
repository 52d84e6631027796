"""Finds what a condition tests, which is what an index for it must be on."""

import json
from typing import Any, NamedTuple

import duckdb

from lamella.counters import Record
from lamella.quoting import identifier_if_needed

Node = dict[str, Any]


class Subject(NamedTuple):
    sql: str
    form: str  # As in lamella_last_steps().


def subjects_of(connection: duckdb.DuckDBPyConnection, step: Record, columns: list[str]) -> list[Subject]:
    """One for each side of an OR. Empty unless every side tests something against constants."""
    if (tested := step["tested_column"]) is not None:
        # Other names are those of paths, such as m['k'], and are SQL already.
        return [Subject(identifier_if_needed(tested) if tested in columns else tested, step["form"])]
    ((text,),) = connection.execute("SELECT json_serialize_sql(?)", [f"SELECT {step['condition']}"]).fetchall()
    if (tree := json.loads(text))["error"]:
        return []
    selected = tree["statements"][0]["node"]["select_list"]
    subjects = []
    for node, form in _tested_in(selected[0]):
        selected[0] = node
        ((query,),) = connection.execute("SELECT json_deserialize_sql(?)", [json.dumps(tree)]).fetchall()
        subjects.append(Subject(query.removeprefix("SELECT "), form))
    return list(dict.fromkeys(subjects))


def _tested_in(node: Node) -> list[tuple[Node, str]]:
    if node["class"] == "CONJUNCTION":
        sides = [_tested_in(child) for child in node["children"]]
        if node["type"] == "CONJUNCTION_AND":
            return next(filter(None, sides), [])
        return [tested for side in sides for tested in side] if all(sides) else []
    operands = [node[key] for key in ("left", "right", "input", "lower", "upper") if key in node]
    operands += node.get("children", []) + [argument["expression"] for argument in node.get("arguments", [])]
    variable = [operand for operand in operands if '"COLUMN_REF"' in json.dumps(operand)]
    if len(variable) != 1 or len(operands) < 2:
        return []
    if node["type"] in ("COMPARE_EQUAL", "COMPARE_IN"):
        return [(variable[0], "values")]
    return [(variable[0], "text" if node["class"] == "FUNCTION" else "range")]
