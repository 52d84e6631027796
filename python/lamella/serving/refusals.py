"""Why a request fails, and the status that tells its sender whether to try again."""

import duckdb

from lamella.errors import InputError

# Faults of the server or its store, which may pass.
_PASSING = (
    duckdb.IOException,
    duckdb.OutOfMemoryException,
    duckdb.TransactionException,
    duckdb.FatalException,
    duckdb.InternalException,
    OSError,
    MemoryError,
)


class RefusalError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def refusal_for(error: Exception) -> RefusalError:
    """Raises `error` again if it is a fault in this program."""
    if isinstance(error, RefusalError):
        return error
    if isinstance(error, _PASSING):
        return RefusalError(503, str(error) or "the server is out of memory")
    if isinstance(error, duckdb.PermissionException):
        return RefusalError(403, str(error).split("\n\nLINE ")[0])
    if isinstance(error, InputError | UnicodeError | duckdb.Error):
        return RefusalError(400, str(error).split("\n\nLINE ")[0])
    raise error
