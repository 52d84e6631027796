"""Small cases of the kinds that made other engines prune wrongly.

Each line of traps.jsonl is a table, its statements, its queries, and plain DuckDB's answers as text. The cases are
model-written; `source` is the public report that suggested one.
"""

import json
from pathlib import Path

import pytest

from support import rows

TRAPS = [json.loads(line) for line in Path(__file__).with_name("traps.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("merged", [False, True], ids=["as written", "merged"])
@pytest.mark.parametrize("trap", TRAPS, ids=[trap["name"] for trap in TRAPS])
def test_trap(con, trap, merged):
    partition = f"PARTITION BY {trap['partition_by']}" if trap["partition_by"] else ""
    con.execute("SET TimeZone = 'UTC'")
    con.execute("SYSTEM STOP MERGES")
    con.execute(
        f"CREATE TABLE t ({', '.join([trap['columns'], *trap['indexes']])}) ENGINE = MergeTree {partition}"
        f" ORDER BY {trap['order_by']} SETTINGS index_granularity = 2"
    )
    for statement in trap["setup"]:
        con.execute(statement)
    if merged:
        con.execute("OPTIMIZE TABLE t FINAL")
    for query, expected in zip(trap["queries"], trap["expected"], strict=True):
        actual = rows(con, f"SELECT COLUMNS(*)::VARCHAR FROM ({query})")
        assert sorted(map(list, actual), key=repr) == sorted(expected, key=repr), query
