"""Lamella on a Dask cluster: the same SQL and the same answers, with workers doing the scans."""

try:
    import distributed  # noqa: F401
    import pyarrow  # noqa: F401
except ImportError as error:
    raise ImportError("lamella.cluster needs Dask and Arrow: pip install 'lamella[cluster]'") from error

from lamella.cluster.coordinator import connect
from lamella.cluster.frames import insert, read_table
from lamella.cluster.lakes import index_files

__all__ = ["connect", "index_files", "insert", "read_table"]
