"""Lamella: a table engine for DuckDB that reads only what a query needs."""

from lamella.connection import connect
from lamella.extension import load

__all__ = ["connect", "load"]
