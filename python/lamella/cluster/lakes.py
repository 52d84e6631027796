"""Has workers share the indexing of a Parquet lake."""

import os
from collections.abc import Mapping
from typing import Any

from lamella import connection
from lamella.cluster.target import Target, shared_connection
from lamella.connection import Setting
from lamella.quoting import table_reference


def index_files(
    database: str | os.PathLike[str],
    table: str,
    *,
    tasks: int = 16,
    config: Mapping[str, Setting] | None = None,
    **attach_options: Setting,
) -> None:
    """Does what `OPTIMIZE TABLE` does for a lake, with the new files split among so many tasks.

    Each task commits by itself, so what is done stays done if others fail.
    """
    import dask

    target, name = Target(database, config, attach_options), table_reference(table)
    options: dict[str, Any] = {"warm_up": False, **attach_options}
    with connection.connect(database, config=config, **options) as opened:
        opened.execute(f"FROM {name} LIMIT 0")
        index = dask.delayed(_index_share, pure=False)
        dask.compute(*(index(target, f"SYSTEM INDEX FILES {name} SHARE {share} OF {tasks}") for share in range(tasks)))
        opened.execute(f"SYSTEM INDEX FILES {name}")


def _index_share(target: Target, statement: str) -> None:
    with shared_connection(target, writes=True).cursor() as cursor:
        cursor.execute(statement)
