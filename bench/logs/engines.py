"""The engines of the logs workload. They differ in the type that holds attributes, and in how a query names one."""

import re
from pathlib import Path

import duckdb

from bench.engines import CONFIG, Answer, ClickHouse, DuckDB, Engine, Lamella, sql_text

_TABLE = """
CREATE TABLE logs (
    ts DateTime64(6), trace_id String, span_id String, severity LowCardinality(String),
    service LowCardinality(String), body String, resource {resource}, attributes {attributes},
    INDEX i_body body TYPE text(tokenizer = 'splitByNonAlpha'),
    INDEX i_trace_id (trace_id) {id_index}{map_indexes}
) ENGINE = MergeTree ORDER BY (service, ts)"""
_MAP = "Map(LowCardinality(String), String)"
_MAP_INDEXES = "".join(
    f", INDEX i_{column}_{side} map{side}({column}) TYPE bloom_filter(0.01)"
    for column in ("resource", "attributes")
    for side in ("Keys", "Values")
)
_BLOOM = "TYPE bloom_filter(0.001)"
_COMMON_KEYS = {
    "resource": "service_name service_version k8s_pod k8s_node k8s_namespace cloud_zone container_id sdk_language",
    "attributes": "request_id user_id tenant duration_ms thread http_method http_route http_status response_bytes "
    "user_agent exception_type",
}


def _respelled(query: str, spelling: str) -> str:
    return re.sub(r"(?P<map>resource|attributes)\['(?P<key>\w+)'\]", lambda m: spelling.format(**m.groupdict()), query)


def _converted(conversion: str) -> str:
    return "* REPLACE (" + ", ".join(f"{conversion.format(map=name)} AS {name}" for name in _COMMON_KEYS) + ")"


class LamellaMaps(Lamella):
    title = "Lamella"
    types = (_MAP, _MAP)
    map_indexes = _MAP_INDEXES
    selected = "*"
    spelling = "{map}['{key}']"

    @classmethod
    def definition(cls) -> str:
        resource, attributes = cls.types
        return _TABLE.format(
            resource=resource, attributes=attributes, id_index="USING GLOBAL_POINT", map_indexes=cls.map_indexes
        )

    def load(self, source: Path) -> None:
        self.connection.execute(self.definition())
        self.connection.execute(f"INSERT INTO logs SELECT {self.selected} FROM {sql_text(source / 'logs.parquet')}")
        self.connection.execute("OPTIMIZE TABLE logs FINAL")

    def run(self, query: str) -> Answer:
        return super().run(_respelled(query, self.spelling))


class LamellaJson(LamellaMaps):
    title = "as JSON"
    types = ("JSON", "JSON")
    map_indexes = ""
    selected = _converted("{map}::JSON")
    spelling = "({map} ->> '{key}')"


class LamellaVariant(LamellaJson):
    title = "as VARIANT"
    types = ("VARIANT", "VARIANT")
    selected = _converted("{map}::JSON::VARIANT")
    spelling = "{map}['{key}']::VARCHAR"


def _struct_type(column: str) -> str:
    return "STRUCT(" + ", ".join(f"{key} VARCHAR" for key in _COMMON_KEYS[column].split()) + ")"


def _struct_of(column: str) -> str:
    return "{" + ", ".join(f"{key}: {column}['{key}']" for key in _COMMON_KEYS[column].split()) + "}"


class LamellaStruct(LamellaJson):
    """It has the common keys only, so it cannot answer rare_key."""

    title = "as STRUCT"
    types = (_struct_type("resource"), _struct_type("attributes"))
    selected = f"* REPLACE ({_struct_of('resource')} AS resource, {_struct_of('attributes')} AS attributes)"
    spelling = "{map}.{key}"
    unanswered = ("rare_key",)


class ClickHouseMaps(ClickHouse):
    def load(self, source: Path) -> None:
        self.run(_TABLE.format(resource=_MAP, attributes=_MAP, id_index=_BLOOM, map_indexes=_MAP_INDEXES))
        self.run(f"INSERT INTO logs SELECT * FROM file({sql_text(source / 'logs.parquet')})")
        self.run("OPTIMIZE TABLE logs FINAL")


class ClickHouseJson(ClickHouse):
    title = "with JSON"

    def load(self, source: Path) -> None:
        json = "JSON(max_dynamic_paths = 128)"
        self.run(_TABLE.format(resource=json, attributes=json, id_index=_BLOOM, map_indexes=""))
        # With the defaults, so many paths use up the process's file descriptors.
        self.run("SET max_insert_threads = 1, max_insert_delayed_streams_for_parallel_write = 0")
        columns = _converted("toJSONString({map})")
        self.run(f"INSERT INTO logs SELECT {columns} FROM file({sql_text(source / 'logs.parquet')})")
        self.run("OPTIMIZE TABLE logs FINAL")

    def run(self, query: str) -> Answer:
        return super().run(_respelled(query, "{map}.{key}.:String"))


class DuckDBMaps(DuckDB):
    selected = "*"

    def load(self, source: Path) -> None:
        self.connection.execute(
            "CREATE MACRO hasToken(text, token) AS "
            "contains(text, token) AND list_contains(regexp_split_to_array(text, '[^A-Za-z0-9]+'), token); "
            f"CREATE TABLE logs AS SELECT {self.selected} FROM {sql_text(source / 'logs.parquet')} "
            "ORDER BY service, ts; CHECKPOINT"
        )


class DuckDBVariant(DuckDBMaps):
    title = "with VARIANT"
    selected = _converted("{map}::JSON::VARIANT")
    unanswered = ("rare_key",)  # It takes most of a minute for each run.

    def _connect(self) -> duckdb.DuckDBPyConnection:
        return duckdb.connect(self.folder / "data.duckdb", config=CONFIG | {"storage_compatibility_version": "latest"})

    def run(self, query: str) -> Answer:
        return super().run(_respelled(query, LamellaVariant.spelling))


ENGINES: dict[str, type[Engine]] = {
    "lamella": LamellaMaps,
    "clickhouse": ClickHouseMaps,
    "clickhouse-json": ClickHouseJson,
    "duckdb": DuckDBMaps,
    "duckdb-variant": DuckDBVariant,
    "lamella-struct": LamellaStruct,
    "lamella-json": LamellaJson,
    "lamella-variant": LamellaVariant,
}
