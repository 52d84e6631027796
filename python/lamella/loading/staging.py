"""Gives each input a plain name, and makes text files uncompressed UTF-8. A file that already is so is not copied."""

import codecs
import glob
import gzip
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from lamella.errors import InputError
from lamella.loading.notes import note

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STANDARD_INPUT = "standard input"
_CHUNK_BYTES = 1 << 22
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_UNSUPPORTED = {
    b"PK\x03\x04": "a ZIP archive or a spreadsheet; unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "a spreadsheet; save it as CSV",
    b"\xfd7zXZ": "compressed with xz; unpack it",
    b"BZh91AY": "compressed with bzip2; unpack it",
}


def expand(patterns: list[str]) -> list[str]:
    """The files that the arguments name, each once."""
    files: list[str] = []
    for pattern in patterns:
        if pattern == "-":
            files.append(STANDARD_INPUT)
        elif Path(pattern).is_dir():
            raise InputError(f"{pattern} is a folder; name its files, as in '{Path(pattern) / '*.csv'}'")
        elif Path(pattern).exists():
            files.append(pattern)
        elif found := [name for name in glob.glob(pattern, recursive=True) if Path(name).is_file()]:  # noqa: PTH207
            files += sorted(found)
        else:
            raise InputError(f"no file matches {pattern}")
    return list({Path(name).resolve(): name for name in files}.values())


def unpack(name: str, path: Path) -> None:
    """Makes `path` hold the uncompressed bytes of the input `name`."""
    if name != STANDARD_INPUT and Path(name).is_file():
        Path(name).open("rb").close()  # A refusal should name the user's file.
        path.symlink_to(Path(name).resolve())
    else:
        with sys.stdin.buffer if name == STANDARD_INPUT else Path(name).open("rb") as pipe, path.open("wb") as copy:
            shutil.copyfileobj(pipe, copy)

    magic = head(path, 8)
    try:
        if magic.startswith(b"\x1f\x8b"):
            with gzip.open(path) as packed:
                _replace(path, _chunks(packed.read))
        elif magic.startswith(b"\x28\xb5\x2f\xfd"):
            with zstd.open(path) as packed:
                _replace(path, _chunks(packed.read))
    except (EOFError, gzip.BadGzipFile, zlib.error, zstd.ZstdError) as error:
        raise InputError(f"{name} is damaged or cut short: {error}") from error
    for prefix, what in _UNSUPPORTED.items():
        if magic.startswith(prefix):
            raise InputError(f"{name} is {what}")


def head(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def make_utf8(name: str, path: Path, encoding: str | None) -> None:
    encoding = encoding or _detect_encoding(name, path)
    if encoding:
        _replace(path, (text.encode() for text in _decode(name, path, encoding)))


def unify_line_ends(path: Path, quote: bytes | None) -> None:
    """Leaves one kind of line end, as DuckDB's readers need. Those inside `quote`s are data, and stay."""
    returns = feeds = pairs = 0
    for chunk in _read(path):
        returns, feeds, pairs = returns + chunk.count(b"\r"), feeds + chunk.count(b"\n"), pairs + chunk.count(b"\r\n")
    if returns and not returns == feeds == pairs:
        _replace(path, _with_line_feeds(_read(path), quote))


def _with_line_feeds(chunks: Iterable[bytes], quote: bytes | None) -> Iterator[bytes]:
    inside = 0
    for chunk in chunks:
        pieces = chunk.split(quote) if quote else [chunk]
        pieces[inside::2] = [piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n") for piece in pieces[inside::2]]
        inside = (inside + len(pieces) - 1) % 2
        yield (quote or b"").join(pieces)


def _detect_encoding(name: str, path: Path) -> str | None:
    """None for plain UTF-8."""
    start = head(path, 1024)
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return encoding
    for zeros, encoding in ((start[1::2], "utf-16-le"), (start[::2], "utf-16-be")):
        if zeros.count(0) > len(zeros) / 2:
            return encoding
    try:
        for _ in _decode(name, path, "utf-8"):
            pass
    except InputError:
        # Western text has lone high bytes. Runs are another script, and whole UTF-8 letters mean a damaged file.
        if any(re.search(rb"[\x80-\xff]{4}|[\xc2\xc3\xc5][\x80-\xbf]|\xe2\x80", chunk) for chunk in _read(path)):
            raise
        note(f"{name} is not UTF-8, so it is read as Windows-1252; --encoding names another")
        return "cp1252"
    return None


def _decode(name: str, path: Path, encoding: str) -> Iterator[str]:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"--encoding {encoding} is not a known text encoding") from None
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for index, chunk in enumerate(_read(path)):
            text = decoder.decode(chunk)
            line += text.count("\n")
            yield text if index else text.removeprefix("\ufeff")
        yield decoder.decode(b"", final=True)
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"{name}, line {line}: this is not {encoding} text; name its encoding with --encoding"
        ) from None


def _read(path: Path) -> Iterator[bytes]:
    """Chunks that never part a CR from its LF."""
    with path.open("rb") as file:
        for chunk in _chunks(file.read):
            yield chunk + file.read(1) if chunk.endswith(b"\r") else chunk


def _chunks(read: Callable[[int], bytes]) -> Iterator[bytes]:
    return iter(lambda: read(_CHUNK_BYTES), b"")


def _replace(path: Path, chunks: Iterable[bytes]) -> None:
    """Replaces the link or copy at `path`, never the file that a link points to."""
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        file.writelines(chunks)
    draft.replace(path)
