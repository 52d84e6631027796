"""dbt looks here for an adapter's version."""

from importlib import metadata

version = metadata.version("lamella")
