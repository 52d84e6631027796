from dataclasses import dataclass


@dataclass(frozen=True)
class LoadOptions:
    """The flags of `lamella load`, which docs/command.md describes."""

    rejects: str | None
    token: str | None
    ignore_unknown: bool
    order_by: str | None
    partition_by: str | None
    point_index: list[str]
    types: list[str]
    date_order: str | None
    decimal: str | None
    delimiter: str | None
    encoding: str | None
    skip: int | None
    no_header: bool
    nulls: list[str]
    verbatim: bool
    escapes: bool | None
    sheet: str | None
    new_only: bool
