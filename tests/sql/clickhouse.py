"""ClickHouse in process, as the reference for whatever bears its names."""

import json
import re
from datetime import date, datetime
from decimal import Decimal

import chdb.session


def _read(item, type_name):
    if item is not None and re.match(r"(Nullable\()?DateTime", type_name):
        return datetime.fromisoformat(item)
    return float(item) if item is not None and re.match(r"(Nullable\()?Float", type_name) else item


class ClickHouse:
    def __init__(self):
        self._session = chdb.session.Session()
        self.execute("SET session_timezone = 'UTC', output_format_json_quote_64bit_integers = 0")
        self.execute("SET output_format_json_named_tuples_as_objects = 0, max_threads = 1")

    def execute(self, sql):
        self._session.query(sql)

    def rows(self, sql):
        """The rows, in the form that `comparable` gives DuckDB's."""
        result = json.loads(self._session.query(sql, "JSONCompact").bytes())
        types = [column["type"] for column in result["meta"]]
        return [[_read(item, name) for item, name in zip(row, types, strict=True)] for row in result["data"]]

    def close(self):
        self._session.close()


def comparable(item):
    """A value from DuckDB as ClickHouse's JSON has it, but for times, which stay times and lose their zone."""
    if isinstance(item, list | tuple):
        return [comparable(member) for member in item]
    if isinstance(item, dict):
        return {key: comparable(member) for key, member in item.items()}
    if isinstance(item, datetime):
        return item.replace(tzinfo=None)
    if isinstance(item, date):
        return item.isoformat()
    return float(item) if isinstance(item, Decimal) else item
