"""`POST /insert/TABLE`: the loader, for a body whose format is declared."""

import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

import duckdb

from lamella.loading import staging
from lamella.loading.inputs import Input
from lamella.loading.loader import Load
from lamella.loading.options import LoadOptions
from lamella.loading.sources import Delimited, Json, Typed
from lamella.quoting import table_reference
from lamella.serving.refusals import RefusalError

FORMATS = {
    **dict.fromkeys(["application/x-ndjson", "application/ndjson", "application/jsonl", "application/json"], "json"),
    **dict.fromkeys(["application/jsonlines", "application/x-jsonlines"], "json"),
    **dict.fromkeys(["text/csv", "text/tab-separated-values"], "csv"),
    **dict.fromkeys(["application/vnd.apache.arrow.stream", "application/vnd.apache.arrow.file"], "arrow"),
}
_CHOICES = {"date_order": ("dmy", "mdy", "ymd"), "decimal": ("point", "comma")}
_SWITCHES = ("ignore_unknown", "no_header", "verbatim")
_BODY = Input("the body", "", "")
# In Arrow's format, a compressed buffer is its size when unpacked, and then a frame of Zstandard or LZ4.
_PACKED_BUFFER = re.compile(rb"(.{5})\0\0\0(?:\x28\xb5\x2f\xfd|\x04\x22\x4d\x18|[\x50-\x5f]\x2a\x4d\x18)", re.DOTALL)


def options_of(parameters: Mapping[str, str], encoding: str | None) -> LoadOptions:
    """The URL's parameters are some of the flags of `lamella load`."""
    for name, value in parameters.items():
        allowed = ("", "0", "1", "false", "true") if name in _SWITCHES else _CHOICES.get(name, ())
        if value not in allowed:
            raise RefusalError(400, f"{name}={value} is not known; there are {', '.join([*_SWITCHES, *_CHOICES])}")
    ignore_unknown, no_header, verbatim = (parameters.get(name, "0") not in ("0", "false") for name in _SWITCHES)
    return LoadOptions(
        ignore_unknown=ignore_unknown,
        no_header=no_header,
        verbatim=verbatim,
        date_order=parameters.get("date_order"),
        decimal=parameters.get("decimal"),
        encoding=encoding,
    )


def insert(
    cursor: duckdb.DuckDBPyConnection, table: str, body: bytes, kind: str, options: LoadOptions, max_body: int
) -> tuple[int, list[str]]:
    """Returns how many rows the table took, and the loader's notes."""
    load = Load(cursor, table_reference(table), options, is_watched=False)
    if not load.columns:
        raise RefusalError(404, f"there is no table {table}; create it first")
    if re.fullmatch(rb"\s*(\[\s*\]\s*)?", body):
        return 0, []
    with tempfile.TemporaryDirectory(prefix="lamella-") as scratch:
        path = Path(scratch) / "0.input"
        arguments = (cursor, _BODY, path, options, load.notes)
        if kind == "arrow":
            _check_arrow(body, max_body)
            path.write_bytes(body)
            load.sources.append(Typed(*arguments))
        else:
            path.write_bytes(body.removeprefix(b"\xef\xbb\xbf"))
            staging.make_utf8(_BODY.name, path, options.encoding, load.notes)
            load.sources.append(Json(*arguments) if kind == "json" else Delimited(*arguments).find_layout(load.columns))
        try:
            load.run()
        finally:
            if kind == "arrow":
                cursor.unregister(f"arrow_{path.stem}")
    return load.loaded, list(dict.fromkeys(load.notes))


def _check_arrow(body: bytes, max_body: int) -> None:
    """Arrow's reader trusts the sizes and offsets that it is given."""
    try:
        import pyarrow as pa
    except ImportError:
        raise RefusalError(415, "this server cannot read Arrow: pip install 'lamella[arrow]'") from None
    too_large = RefusalError(413, "the body is too large once it is unpacked; --max-body sets that limit")
    if sum(int.from_bytes(packed[1], "little") for packed in _PACKED_BUFFER.finditer(body)) > max_body:
        raise too_large
    try:
        rows = (pa.ipc.open_file if body.startswith(b"ARROW1") else pa.ipc.open_stream)(body).read_all()
        if rows.num_rows * rows.num_columns > max_body:
            raise too_large
        rows.validate(full=True)
    except (pa.ArrowException, OSError) as error:
        raise RefusalError(400, f"the body is not in Arrow's format: {error}") from error
