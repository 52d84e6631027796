"""SQLAlchemy's dialect for `lamella:///DB?option=value`. It writes PostgreSQL's SQL, which DuckDB's follows."""

import contextlib
import functools
import re
import threading
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import duckdb
from sqlalchemy import URL, Connection, exc, types
from sqlalchemy.dialects.postgresql import base as postgresql
from sqlalchemy.engine import default

from lamella.connection import connect

_TYPES: dict[str, types.TypeEngine[Any]] = {
    **dict.fromkeys(["TINYINT", "UTINYINT", "SMALLINT", "USMALLINT", "INTEGER"], types.INTEGER()),
    **dict.fromkeys(["UINTEGER", "BIGINT", "UBIGINT", "HUGEINT", "UHUGEINT"], types.BIGINT()),
    **dict.fromkeys(["TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"], types.TIMESTAMP()),
    **dict.fromkeys(["VARCHAR", "ENUM"], types.VARCHAR()),
    "TIMESTAMP WITH TIME ZONE": types.TIMESTAMP(timezone=True),
    "BLOB": types.LargeBinary(),
    "BOOLEAN": types.BOOLEAN(),
    "DATE": types.DATE(),
    "DOUBLE": types.DOUBLE(),
    "FLOAT": types.REAL(),
    "INTERVAL": postgresql.INTERVAL(),
    "JSON": types.JSON(),
    "TIME": types.TIME(),
    "UUID": types.UUID(),
}
_IN_SCHEMA = "database_name = current_database() AND lower(schema_name) = lower(coalesce(?, current_schema()))"


class _Session:
    """A connection and its only cursor. Each of DuckDB's own cursors would have a transaction of its own."""

    rowcount = -1
    description: Any = None

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.duckdb = connection

    def cursor(self) -> "_Session":
        return self

    def close(self) -> None:
        """The dialect closes the connection."""

    def execute(self, sql: str, parameters: Sequence[Any] = ()) -> None:
        result = self.duckdb.execute(sql, parameters)
        self.rowcount, self.description = -1, result.description
        if [column[0] for column in self.description or []] == ["Count"] and not self._is_query(sql):
            self.rowcount, self.description = (result.fetchone() or (-1,))[0], []
        self.description = self.description or None

    def executemany(self, sql: str, parameters: Sequence[Sequence[Any]]) -> None:
        self.duckdb.executemany(sql, parameters)
        self.rowcount, self.description = -1, None

    def _is_query(self, sql: str) -> bool:
        return self.duckdb.extract_statements(sql)[-1].type == duckdb.StatementType.SELECT

    def __getattr__(self, name: str) -> Any:
        return getattr(self.duckdb, name)


class _Preparer(postgresql.PGIdentifierPreparer):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.reserved_words = _keywords()


@functools.cache
def _keywords() -> set[str]:
    with duckdb.connect() as connection:
        words = connection.execute("FROM duckdb_keywords() WHERE keyword_category != 'unreserved'").fetchall()
    return {row[0] for row in words} | {"final", "prewhere", "index"}


class LamellaDialect(postgresql.PGDialect):
    name = driver = "lamella"
    default_paramstyle = "qmark"
    preparer = _Preparer
    supports_statement_cache = supports_native_decimal = True
    supports_sane_multi_rowcount = supports_native_enum = _backslash_escapes = False
    colspecs = {types.Interval: postgresql.INTERVAL}  # noqa: RUF012

    def __init__(self, **options: Any) -> None:
        super().__init__(**options | {"paramstyle": "qmark"})  # type: ignore[no-untyped-call]
        self._lock = threading.Lock()
        self._shared: duckdb.DuckDBPyConnection | None = None

    @classmethod
    def import_dbapi(cls) -> Any:
        return SimpleNamespace(**vars(duckdb), Binary=bytes)

    def create_connect_args(self, url: URL) -> tuple[list[str], dict[str, Any]]:
        if not url.database:
            raise exc.ArgumentError("name the database, as in lamella:///folder or lamella:///s3://bucket/prefix")
        options: dict[str, Any] = dict(url.query)
        options["read_only"] = options.get("read_only", "false").lower() not in ("false", "0")
        return [url.database], options

    def connect(self, *arguments: Any, **options: Any) -> Any:
        """An engine's connections share one DuckDB, with its caches and its memory limit."""
        with self._lock:
            self._shared = self._shared or connect(*arguments, **options)
            return _Session(self._shared.cursor())

    def initialize(self, connection: Connection) -> None:
        self.default_schema_name, self.server_version_info = "main", (16,)

    def do_begin(self, dbapi_connection: Any) -> None:
        dbapi_connection.begin()

    def do_rollback(self, dbapi_connection: Any) -> None:
        with contextlib.suppress(duckdb.TransactionException):  # The pool rolls back where nothing has begun.
            dbapi_connection.rollback()

    def do_close(self, dbapi_connection: Any) -> None:
        dbapi_connection.duckdb.close()

    def get_schema_names(self, connection: Connection, **_: Any) -> list[str]:
        names = "SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database() ORDER BY 1"
        return list(connection.exec_driver_sql(names).scalars())

    def get_table_names(self, connection: Connection, schema: str | None = None, **_: Any) -> list[str]:
        return _names(connection, "table", schema)

    def get_view_names(self, connection: Connection, schema: str | None = None, **_: Any) -> list[str]:
        return _names(connection, "view", schema)

    def has_table(self, connection: Connection, table_name: str, schema: str | None = None, **_: Any) -> bool:
        return bool(_listed(connection, "1", "columns", table_name, schema))

    def get_columns(self, connection: Connection, table_name: str, schema: str | None = None, **_: Any) -> list[Any]:
        fields = "column_name, data_type, is_nullable, column_default, comment"
        if not (found := _listed(connection, fields, "columns", table_name, schema)):
            raise exc.NoSuchTableError(table_name)
        return [
            {"name": name, "type": _type_of(kind), "nullable": nullable, "default": value, "comment": comment}
            for name, kind, nullable, value, comment in found
        ]

    def get_table_comment(self, connection: Connection, table_name: str, schema: str | None = None, **_: Any) -> Any:
        return {"text": next((text for (text,) in _listed(connection, "comment", "tables", table_name, schema)), None)}

    def get_pk_constraint(self, *_: Any, **__: Any) -> Any:
        return {"name": None, "constrained_columns": []}

    def _nothing(self, *_: Any, **__: Any) -> list[Any]:
        return []

    # Indexes are not reflected: SQLAlchemy would make them again as plain ones.
    get_foreign_keys = get_indexes = get_unique_constraints = get_check_constraints = _nothing
    get_materialized_view_names = get_temp_table_names = get_temp_view_names = _nothing
    # PostgreSQL's dialect reads these from catalogs that DuckDB lacks.
    get_multi_columns: Any = default.DefaultDialect.get_multi_columns
    get_multi_pk_constraint: Any = default.DefaultDialect.get_multi_pk_constraint
    get_multi_table_comment: Any = default.DefaultDialect.get_multi_table_comment
    get_multi_foreign_keys = get_multi_indexes = get_multi_unique_constraints = _nothing
    get_multi_check_constraints = get_multi_table_options = _nothing


def _names(connection: Connection, kind: str, schema: str | None) -> list[str]:
    names = f"SELECT {kind}_name FROM duckdb_{kind}s() WHERE {_IN_SCHEMA} ORDER BY 1"
    return list(connection.exec_driver_sql(names, (schema,)).scalars())


def _listed(connection: Connection, fields: str, listing: str, table: str, schema: str | None) -> Sequence[Any]:
    sql = f"SELECT {fields} FROM duckdb_{listing}() WHERE {_IN_SCHEMA} AND lower(table_name) = lower(?)"
    return connection.exec_driver_sql(sql, (schema, table)).all()


def _type_of(kind: str) -> types.TypeEngine[Any]:
    """Values of the other types, such as lists and maps, come as DuckDB gives them."""
    if decimal := re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", kind):
        return types.DECIMAL(int(decimal[1]), int(decimal[2]))
    return _TYPES.get(re.sub(r"^ENUM\(.*\)$", "ENUM", kind), types.NullType())
