"""pandas, SQLAlchemy and dbt, with the real packages."""

import os
import subprocess
import sys
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import dask
import pandas as pd
import pytest
import sqlalchemy as sa
from sqlalchemy import orm

from lamella import cluster
from support import OFFLINE, assert_same_rows, connect, rows, value

FRAME = pd.DataFrame({"name": ["a", None, "c'"], "at": pd.to_datetime(["2026-01-01"] * 3), "x": [1.5, 2, None]})


@pytest.fixture
def engine(database):
    made = sa.create_engine(f"lamella:///{database}?background=false", connect_args={"config": OFFLINE})
    yield made
    made.dispose()


@pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")
def test_a_frame_is_written_with_its_index(con, engine):
    for name, target in ("through_duckdb", con), ("through_sqlalchemy", engine):
        for if_exists in "fail", "replace", "append":
            FRAME.to_sql(name, target, if_exists=if_exists)
        assert rows(con, f'SELECT "index", name, x FROM {name}') == [(0, "a", 1.5), (1, None, 2), (2, "c'", None)] * 2
        assert value(con, f"SELECT type FROM lamella_indexes('{name}')") == "global_point"
    assert len(pd.read_sql("through_sqlalchemy", engine)) == 6


def test_sqlalchemy_reflects_reads_and_writes(con, engine):
    con.execute("""
        CREATE TABLE events (id UBIGINT NOT NULL, kind TEXT, price DECIMAL(9, 2) NOT NULL,
            INDEX i (id) USING GLOBAL_POINT)
        ENGINE = MergeTree ORDER BY id; CREATE VIEW kinds AS SELECT kind FROM events""")
    inspector = sa.inspect(engine)
    assert (inspector.get_table_names(), inspector.get_view_names()) == (["events"], ["kinds"])
    columns = [(column["name"], column["nullable"]) for column in inspector.get_columns("events")]
    assert columns == [("id", False), ("kind", True), ("price", False)]
    events = sa.Table("events", sa.MetaData(), autoload_with=engine)
    with orm.Session(engine) as session:
        session.execute(events.insert(), [{"id": number, "kind": "a", "price": 1} for number in range(3)])
        session.commit()
        assert session.execute(events.delete()).rowcount == 3
        session.rollback()
        assert session.scalars(sa.select(events.c.id).where(events.c.id > 0)).all() == [1, 2]
    assert value(con, "SELECT count(*) FROM events") == 3


def test_values_of_sqlalchemys_types_come_back(engine):
    values = [
        (sa.Integer, 1),
        (sa.String(9), "50% \\ ?"),
        (sa.Numeric(20, 2), Decimal("123456789012345678.91")),
        (sa.Float, 0.5),
        (sa.Boolean, True),
        (sa.DateTime, datetime(2026, 1, 2, 3)),
        (sa.Interval, timedelta(hours=1)),
        (sa.LargeBinary, b"\xff"),
        (sa.JSON, {"a": [1]}),
        (sa.Uuid, UUID(int=1)),
        (sa.Enum("a", "b"), "b"),
        (sa.ARRAY(sa.Integer), [1, 2]),
    ]
    table = sa.Table("t", sa.MetaData(), *(sa.Column(f"c{i}", kind) for i, (kind, _) in enumerate(values)))
    table.metadata.create_all(engine)
    row = tuple(each for _, each in values)
    with engine.begin() as connection:
        connection.execute(table.insert().values(row))
        reflected = sa.Table("t", sa.MetaData(), autoload_with=connection)
        assert (
            connection.execute(table.select().limit(1)).all() == connection.execute(reflected.select()).all() == [row]
        )


@pytest.mark.disk_only
def test_a_read_only_url(con, database):
    engine = sa.create_engine(f"lamella:///{database}?read_only=true")
    with engine.connect() as connection, pytest.raises(sa.exc.DBAPIError, match="read-only"):
        connection.execute(sa.text("CREATE TABLE t (a INT)"))


PROJECT = {
    "dbt_project.yml": "{name: shop, profile: shop, flags: {send_anonymous_usage_stats: false}}",
    "seeds/stores.csv": "store,city\n1,Oslo\n2,Rome\n",
    "models/orders.sql": """
        {{ config(materialized='table', order_by=['store', 'id'], partition_by='id % 2', ttl="ts + INTERVAL 90 YEAR",
                  settings={'index_granularity': 64, 'time_zone': 'UTC'}, indexes=[{'columns': ['id']}]) }}
        SELECT range AS id, store, now() AS ts FROM range({{ var('rows') }}), {{ ref('stores') }}""",
    "models/latest.sql": """
        {{ config(materialized='incremental', engine='ReplacingMergeTree(id)', order_by='store', unique_key='store') }}
        SELECT store, max(id) AS id FROM {{ ref('orders') }} GROUP BY store""",
    "models/total.sql": "SELECT count(*) AS n FROM {{ ref('orders') }}",
    "models/in_python.py": """
def model(dbt, session):
    dbt.config(order_by="id", settings={"time_zone": "UTC"})
    return dbt.ref("latest")""",
    "models/schema.yml": "models: [{name: latest, columns: [{name: store, data_tests: [unique]}]}]",
}


@pytest.mark.disk_only
def test_dbt_builds_models_with_their_keys(database, tmp_path):
    target = f"type: lamella, path: '{database}', threads: 2, options: {{grace_period: 60}}, config_options: {OFFLINE}"
    for name, text in (PROJECT | {"profiles.yml": f"shop: {{target: t, outputs: {{t: {{{target}}}}}}}"}).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    for count in 10, 20:
        command = [Path(sys.prefix) / "dbt/bin/dbt", "build", "--vars", f"rows: {count}"]
        environment = os.environ | {"DO_NOT_TRACK": "1"}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
        assert (done.returncode, "ignoring" in done.stdout) == (0, False), done.stdout + done.stderr
    with connect(database) as con:
        keys = "SELECT engine, sort_key, partition_key FROM lamella_keys(?)"
        assert rows(con, keys, ["orders"]) == [("MergeTree", ["store", "id"], ["(id % 2)"])]
        assert rows(con, keys, ["latest"]) == [("ReplacingMergeTree", ["store"], [])]
        assert rows(con, keys, ["in_python"]) == [("MergeTree", ["id"], [])]
        for clause in "TTL", "index_granularity = 64", "global_point":
            assert clause in value(con, "SHOW CREATE TABLE orders")
        assert (value(con, "FROM total"), rows(con, "FROM latest FINAL ORDER BY ALL")) == (40, [(1, 19), (2, 19)])


@pytest.mark.disk_only
@pytest.mark.parametrize("type_", ["INTEGER", "BIGINT", "HUGEINT", "BIGNUM", "DECIMAL(30, 2)", "DOUBLE", "JSON"])
def test_a_frame_of_python_objects_stores_what_duckdb_stores(con, plain, database, type_):
    extreme = {"JSON": float("inf"), "BIGNUM": 1e20, "HUGEINT": 1e20}.get(type_, 0.0)
    frame = pd.DataFrame({"c": pd.Series([1.0, 2.5, 3.5, -0.5, None, extreme], dtype=object)})
    con.execute(f"CREATE TABLE t (c {type_})")
    plain.execute(f"CREATE TABLE t (c {type_}); INSERT INTO t FROM frame")
    with dask.config.set(scheduler="synchronous"):
        cluster.insert(database, "t", frame, config=OFFLINE)
    assert_same_rows(con, plain, "SELECT c::DOUBLE + 0 FROM t")
