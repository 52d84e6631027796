"""Gives each input a plain name, and makes text files uncompressed UTF-8. A file that already is so is not copied."""

import codecs
import contextlib
import csv
import gzip
import re
import shutil
import sys
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import duckdb

from lamella.errors import InputError
from lamella.loading.inputs import STANDARD_INPUT, Input
from lamella.loading.notes import Notes

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

_CHUNK_BYTES = 1 << 20
_SCANNED_BYTES = 1 << 16  # Little enough to stay in the processor's cache.
# A few letters do not tell one code page from another, so only Windows's western one is assumed without a flag.
_ENCODINGS = ["utf_16", "utf_16_be", "utf_16_le", "utf_32", "cp1252"]
_UNSUPPORTED = {b"\xfd7zXZ": "xz", b"BZh91AY": "bzip2"}


def head(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """Gives a file that then replaces the link or copy at `path`, never the file that a link points to."""
    yield path.with_suffix(".draft")
    path.with_suffix(".draft").replace(path)


def fetch(connection: duckdb.DuckDBPyConnection, file: Input, path: Path) -> None:
    """Makes `path` hold the bytes of the input."""
    if file.is_remote:
        connection.execute("CALL lamella_fetch(?, ?)", [file.name, str(path)])
    elif file.name != STANDARD_INPUT and Path(file.name).is_file():
        Path(file.name).open("rb").close()  # A refusal should name the user's file.
        path.symlink_to(file.address)
    else:
        with (
            sys.stdin.buffer if file.name == STANDARD_INPUT else Path(file.name).open("rb") as pipe,
            path.open("wb") as copy,
        ):
            shutil.copyfileobj(pipe, copy)


def unpack(name: str, path: Path) -> None:
    magic = head(path, 8)
    for prefix, method in _UNSUPPORTED.items():
        if magic.startswith(prefix):
            raise InputError(f"{name} is compressed with {method}; unpack it")
    if not magic.startswith((b"\x1f\x8b", b"\x28\xb5\x2f\xfd")):
        return
    try:
        with (
            _replacing(path) as draft,
            (gzip if magic[0] == 0x1F else zstd).open(path) as packed,
            draft.open("wb") as out,
        ):
            shutil.copyfileobj(packed, out, _CHUNK_BYTES)
    except (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError) as error:
        raise InputError(f"{name} is damaged or cut short: {error}") from error


def sheet_to_csv(name: str, path: Path, wanted: str | None) -> None:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise InputError(f"{name} is a spreadsheet: pip install 'lamella[xlsx]', or save it as CSV") from None
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        read = partial(book.get_sheet_by_name, load_merged_cells=False)
        sheets = [wanted] if wanted else [sheet for sheet in book.sheet_names if read(sheet).height]
        if len(sheets) != 1 or sheets[0] not in book.sheet_names:
            raise InputError(f"{name} has the sheets {', '.join(book.sheet_names)}; choose one with --sheet")
        rows = read(sheets[0]).to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(f"{name} is a ZIP archive or a damaged spreadsheet; unpack it, or save it as CSV") from error
    with _replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as out:
        csv.writer(out).writerows(
            [str(cell).removesuffix(".0") if isinstance(cell, float) else cell for cell in row] for row in rows
        )


def make_utf8(name: str, path: Path, encoding: str | None, notes: Notes) -> None:
    if not encoding:
        with path.open("rb") as file:
            chunks = iter(lambda: file.read(_SCANNED_BYTES), b"")
            sample = next((chunk for chunk in chunks if not chunk.isascii() or b"\0" in chunk[:4]), b"")
            sample += file.read(_CHUNK_BYTES)
        # Whole letters of UTF-8 show that it is that, even if the file is damaged elsewhere.
        if not sample or (b"\0" not in sample[:4] and not sample.decode(errors="ignore").isascii()):
            return
        import charset_normalizer

        guess = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS).best()
        # Western text has no long runs of high bytes. Reading another script as UTF-8 fails, and names the flag.
        is_other_script = guess and guess.encoding == "cp1252" and re.search(rb"[\x80-\xff]{4}", sample)
        encoding = guess.encoding if guess and not is_other_script else "utf-8"
        if encoding == "cp1252":
            notes.append(f"{name} is not UTF-8, so it is read as Windows-1252; --encoding names another")
    with _replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as out:
        out.writelines(lines(name, path, encoding))


def lines(name: str, path: Path, encoding: str = "utf-8") -> Iterator[str]:
    """Each with its own line end, of whatever kind."""
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding} is not a known text encoding") from None
    codecs.register_error("lamella", lambda error: ("\udcff", getattr(error, "end", 0)))
    with path.open(encoding=encoding, errors="lamella", newline="") as file:
        for number, line in enumerate(file, 1):
            if "\udcff" in line:
                raise InputError(
                    f"{name}, line {number}: this is not {encoding} text; name its encoding with --encoding"
                )
            yield line.removeprefix("\ufeff") if number == 1 else line
