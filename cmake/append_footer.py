"""Appends the metadata that DuckDB reads from the end of an extension file."""

import sys
from pathlib import Path


def footer(platform: str, duckdb_version: str, own_version: str) -> bytes:
    fields = ["4", platform, duckdb_version, own_version, "CPP", "", "", ""]
    empty_signature = bytes(256)
    return b"".join(field.encode().ljust(32, b"\0") for field in reversed(fields)) + empty_signature


if __name__ == "__main__":
    with Path(sys.argv[1]).open("ab") as extension:
        extension.write(footer(*sys.argv[2:]))
