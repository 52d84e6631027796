from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class LoadOptions:
    """The flags of `lamella load`, which docs/command.md describes."""

    rejects: str | None = None
    token: str | None = None
    ignore_unknown: bool = False
    order_by: str | None = None
    partition_by: str | None = None
    point_index: Sequence[str] = ()
    types: Sequence[str] = ()
    date_order: str | None = None
    decimal: str | None = None
    delimiter: str | None = None
    encoding: str | None = None
    skip: int | None = None
    no_header: bool = False
    nulls: Sequence[str] = ()
    verbatim: bool = False
    escapes: bool | None = None
    sheet: str | None = None
    new_only: bool = False
    follow: bool = False
