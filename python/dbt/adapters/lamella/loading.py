"""The plugin of dbt-duckdb that adds Lamella to its connections."""

import duckdb
from dbt.adapters.duckdb.plugins import BasePlugin

import lamella


class Plugin(BasePlugin):
    def configure_connection(self, conn: duckdb.DuckDBPyConnection) -> None:
        lamella.load(conn)
