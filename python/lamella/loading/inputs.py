"""Which files the arguments name, and which of them a table has had."""

import glob
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

import duckdb

from lamella.errors import InputError

STANDARD_INPUT = "standard input"


@dataclass(frozen=True)
class Input:
    name: str
    address: str  # The same from any working folder.
    stamp: str  # Its size and time.
    lines_before: int = 0  # If it is a later piece of a stream, with the header again at its start.

    @property
    def is_remote(self) -> bool:
        return "://" in self.name

    def hive_keys(self) -> dict[str, str | None]:
        """From the folders named key=value."""
        pairs = (folder.split("=") for folder in PurePosixPath(self.name).parts[:-1] if folder.count("=") == 1)
        return {
            unquote(key): None if text == "__HIVE_DEFAULT_PARTITION__" else unquote(text) for key, text in pairs if key
        }


def _local(name: str) -> Input:
    status = Path(name).stat()
    return Input(name, str(Path(name).resolve()), f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")


def _is_marker(path: str) -> bool:
    """Spark and its kin leave files such as _SUCCESS and .part.crc beside the data."""
    return any(part[0] in "._" and "=" not in part for part in PurePosixPath(path).parts)


def _remote(connection: duckdb.DuckDBPyConnection, pattern: str) -> list[Input]:
    query = "SELECT filename, filename, size || ' ' || epoch(last_modified)::BIGINT FROM read_blob(?) ORDER BY 1"
    folder = pattern.rstrip("/") + "/"
    return [Input(*row) for row in connection.execute(query, [pattern]).fetchall()] or [
        Input(*row)
        for row in connection.execute(query, [folder + "**"]).fetchall()
        if not _is_marker(row[0].removeprefix(folder))
    ]


def expand(connection: duckdb.DuckDBPyConnection, patterns: list[str]) -> list[Input]:
    """Each file once."""
    files: list[Input] = []
    for pattern in patterns:
        path = Path(pattern)
        if pattern == "-":
            found = [Input(STANDARD_INPUT, "-", "")]
        elif "://" in pattern:
            found = _remote(connection, pattern)
        elif path.is_dir():
            below = (file for file in sorted(path.rglob("*")) if not _is_marker(str(file.relative_to(path))))
            found = [_local(str(file)) for file in below if file.is_file()]
        elif path.exists():
            found = [_local(pattern)]
        else:
            found = [_local(name) for name in sorted(glob.glob(pattern, recursive=True)) if Path(name).is_file()]  # noqa: PTH207
        if not found:
            raise InputError(f"no file matches {pattern}")
        files += found
    return list({file.address: file for file in files}.values())


class Memory:
    """The files that a table has had from loads with --new-only."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, table: str | None) -> None:
        rows = connection.execute("FROM lamella_loaded_files(?)", [table]).fetchall() if table else []
        self._known = {address: (stamp, digest) for address, stamp, digest in (json.loads(row[0]) for row in rows)}

    def knows(self, file: Input) -> bool:
        return file.address in self._known

    def is_unchanged(self, file: Input) -> bool:
        return self.knows(file) and self._known[file.address][0] == file.stamp

    def record_if_new(self, file: Input, content: Path) -> str | None:
        """What the table is to remember of the file. None if it has had the same bytes, at another time."""
        if not file.is_remote and not Path(file.address).is_file():
            raise InputError(f"--new-only knows files by their paths, so it cannot take {file.name}")
        with content.open("rb") as opened:
            digest = hashlib.file_digest(opened, "sha256").hexdigest()
        if not self.knows(file):
            return json.dumps([file.address, file.stamp, digest])
        if self._known[file.address][1] != digest:
            raise InputError(f"{file.name} has changed since it was loaded; put its new rows in a new file")
        return None


def require_unchanged(file: Input) -> None:
    if not file.is_remote and _local(file.name) != file:
        raise InputError(f"{file.name} changed while it was being loaded; nothing was loaded")
