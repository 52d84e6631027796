"""dbt's adapter for `type: lamella`. It is dbt-duckdb, with a Lamella database attached as the target."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dbt.adapters.base import AdapterPlugin, available
from dbt.adapters.duckdb import DuckDBAdapter, DuckDBConnectionManager, DuckDBCredentials

from lamella.connection import CATALOG


@dataclass
class LamellaCredentials(DuckDBCredentials):
    """`path` is the Lamella database, and `options` are those of its ATTACH."""

    @classmethod
    def __pre_deserialize__(cls, data: dict[str, Any]) -> Any:
        data = dict(data)
        plugins = data.get("plugins") or []
        loading = {"module": f"{__name__}.loading"}
        # dbt reads back profiles that it has written out.
        if not any(plugin.get("module") == loading["module"] for plugin in plugins):
            if not data.get("path"):
                raise ValueError("a profile of type lamella needs a path: a folder, or s3://bucket/prefix")
            target = {"path": data["path"], "alias": data.get("database", CATALOG), "type": "lamella"}
            data["attach"] = [target | {"options": data.pop("options", None)}, *(data.get("attach") or [])]
            data |= {"path": ":memory:", "database": target["alias"], "plugins": [loading, *plugins]}
        return super().__pre_deserialize__(data)

    @property
    def type(self) -> str:
        return "lamella"


class LamellaConnectionManager(DuckDBConnectionManager):
    TYPE = "lamella"

    @classmethod
    def open(cls, connection: Any) -> Any:
        """dbt-duckdb looks for the open database in its own class."""
        return DuckDBConnectionManager.open(connection)


class LamellaAdapter(DuckDBAdapter):
    ConnectionManager = LamellaConnectionManager

    @available  # type: ignore[untyped-decorator]
    def warn_once(self, message: str) -> None:
        """dbt-duckdb says that it ignores a model's keys, which our macros then apply."""
        if not message.startswith(("partitioned_by/", "sorted_by/")):
            super().warn_once(message)


Plugin = AdapterPlugin(
    LamellaAdapter, LamellaCredentials, str(Path(__file__).with_name("project")), ["duckdb"], project_name="dbt_lamella"
)
