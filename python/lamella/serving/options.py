from dataclasses import dataclass


@dataclass(frozen=True)
class ServeOptions:
    """The flags of `lamella serve`, which docs/server.md describes. Sizes are in bytes."""

    database: str
    listen: tuple[str, int]
    retention: str | None
    write_token_file: str | None
    read_token_file: str | None
    hosts: list[str]
    tls_cert: str | None
    tls_key: str | None
    max_body: int
    max_queue: int
    query_timeout: float
    memory_limit: int | None
