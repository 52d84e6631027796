"""The command line's grammar."""

import argparse
import os
import sys

from lamella.extension import DUCKDB_VERSION
from lamella.output import FORMATS
from lamella.text import parse_size

_DATABASE = "a folder or s3://bucket/prefix"
_COMMANDS = """\
other commands, each with its own --help:
  lamella demo                   build a table and run a few needle queries
  lamella load DB TABLE FILE...  load CSV, TSV, JSON Lines, Parquet, Arrow or xlsx
  lamella index DB TABLE PATTERN index Parquet files where they are
  lamella serve DB               take OpenTelemetry, inserts and queries over HTTP
  lamella explain DB SQL         draw what a query read and skipped
"""


def parse(argv: list[str]) -> tuple[str, argparse.Namespace]:
    """The command's name and its options."""
    argv = [os.fsencode(word).decode(errors="surrogateescape") if _is_garbled(word) else word for word in argv]
    subcommands = {"demo": _demo, "load": _load, "index": _index, "explain": _explain, "serve": _serve}
    if argv and argv[0] in subcommands:
        return argv[0], subcommands[argv[0]]().parse_intermixed_args(argv[1:])
    return "sql", _sql().parse_args(argv or ["--help"])


def _is_garbled(word: str) -> bool:
    """Whether an ASCII locale has turned UTF-8 text, other than a file's name, into escapes."""
    return not word.isascii() and sys.getfilesystemencoding() == "ascii" and not os.path.lexists(word)


def _sql() -> argparse.ArgumentParser:
    from importlib import metadata

    class Version(argparse.Action):
        def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
            print(f"lamella {metadata.version('lamella')}, for DuckDB {DUCKDB_VERSION}")
            parser.exit()

    parser = argparse.ArgumentParser(
        "lamella",
        description="Runs SQL on a Lamella database: from -c, -f or standard input, or else in a shell.",
        epilog=_COMMANDS,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("database", metavar="DB", help=f"{_DATABASE}; created if missing")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("-c", "--command", metavar="SQL", help="run these statements")
    source.add_argument("-f", "--file", help="run the statements in this file")
    parser.add_argument("--format", choices=FORMATS, default="table", help="how to print results (default: table)")
    parser.add_argument(
        "--stats",
        action=argparse.BooleanOptionalAction,
        help="after each statement, write its time and reads to standard error (default: on a terminal)",
    )
    parser.add_argument("--read-only", action="store_true", help="refuse changes")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="scan on this Dask cluster, such as tcp://10.0.0.1:8786")
    parser.add_argument("--version", action=Version, nargs=0, help="print the version")
    return parser


def _demo() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("lamella demo", description="Builds an events table and runs needle queries.")
    parser.add_argument("--rows", type=_positive, default=2_000_000, help="how many events (default: 2000000)")
    parser.add_argument("--keep", metavar="DB", help="build the table in this database, and leave it there")
    return parser


def _load() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "lamella load", description="Loads CSV, TSV, JSON Lines, Parquet, Arrow or xlsx files, all or nothing."
    )
    parser.add_argument("database", metavar="DB", help=_DATABASE)
    parser.add_argument("table", metavar="TABLE", help="a name or schema.name; created if missing")
    parser.add_argument(
        "files", metavar="FILE", nargs="+", help="a file, folder or glob, also on S3, or - for standard input"
    )
    parser.add_argument("--rejects", metavar="FILE", help="write bad rows to this CSV file, and load the rest")
    parser.add_argument("--token", metavar="ID", help="add nothing if the table has had a load with this token")
    parser.add_argument("--new-only", action="store_true", help="skip the files that such a load has added before")
    parser.add_argument("--follow", action="store_true", help="commit what standard input has brought, each second")
    parser.add_argument("--sheet", help="the one to take from a workbook that has several")
    parser.add_argument("--ignore-unknown", action="store_true", help="always leave out columns that the table lacks")

    new = parser.add_argument_group("for a new table")
    new.add_argument("--order-by", metavar="COLUMNS", help="the sort key: columns or expressions, with commas")
    new.add_argument("--partition-by", metavar="EXPRESSION", help="such as 'toYYYYMM(ts)'")
    new.add_argument("--point-index", metavar="COLUMN", action="append", default=[], help="index an id; repeatable")
    new.add_argument(
        "--type", metavar="COLUMN=TYPE", action="append", default=[], dest="types", help="set a type; repeatable"
    )

    text = parser.add_argument_group("for text files, where detection is not enough")
    text.add_argument("--date-order", choices=["dmy", "mdy", "ymd"], help="how to read 03/04/26")
    text.add_argument("--decimal", choices=["point", "comma"], help="the decimal mark")
    text.add_argument("--delimiter", type=_delimiter, help="one character, or 'tab'")
    text.add_argument("--encoding", help="such as utf-8, cp1251 or shift_jis")
    text.add_argument("--skip", metavar="N", type=_count, help="the number of lines above the header")
    text.add_argument("--no-header", action="store_true", help="take columns by position")
    text.add_argument(
        "--null", metavar="TEXT", action="append", default=[], dest="nulls", help="means NULL; repeatable"
    )
    text.add_argument("--escapes", action=argparse.BooleanOptionalAction, help=r"whether \t and \N are ClickHouse's")
    text.add_argument("--verbatim", action="store_true", help='keep spaces around text, "" as text, and a totals row')
    return parser


def _index() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "lamella index", description="Indexes Parquet files where they are. Run it again to take in new files."
    )
    parser.add_argument("database", metavar="DB", help=f"{_DATABASE}, for the indexes")
    parser.add_argument("table", metavar="TABLE", help="a name or schema.name; created if missing")
    parser.add_argument(
        "pattern", metavar="PATTERN", help="a folder, or in quotes a glob such as 's3://b/**/*.parquet'"
    )
    parser.add_argument("--point-index", metavar="COLUMN", action="append", default=[], help="index an id; repeatable")
    parser.add_argument("--text-index", metavar="COLUMN", action="append", default=[], help="index text; repeatable")
    return parser


def _explain() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("lamella explain", description="Runs a query and draws what it read and skipped.")
    parser.add_argument("database", metavar="DB", help=_DATABASE)
    parser.add_argument("sql", metavar="SQL", help="a query, after any SET statements")
    parser.add_argument("--html", metavar="FILE", help="also draw it as one self-contained page")
    return parser


def _serve() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "lamella serve", description="Takes OpenTelemetry's logs and traces, inserts and read-only queries over HTTP."
    )
    add = parser.add_argument
    add("database", metavar="DB", help=f"{_DATABASE}; created if missing")
    add("--listen", metavar="HOST:PORT", type=_address, default="127.0.0.1:4318", help="default: %(default)s")
    add("--retention", metavar="TIME", help="the TTL of the OpenTelemetry tables, such as '30 days' or 12h")

    add = parser.add_argument_group("access; any address but this machine's own needs a token").add_argument
    add("--write-token-file", metavar="FILE", help="holds the token for writing (default: LAMELLA_WRITE_TOKEN)")
    add("--read-token-file", metavar="FILE", help="holds the token for queries (default: LAMELLA_READ_TOKEN)")
    add("--allow-host", metavar="NAME", action="append", default=[], dest="hosts", help="a name that clients use")
    add("--tls-cert", metavar="FILE", help="serve HTTPS with this certificate chain, in PEM")
    add("--tls-key", metavar="FILE", help="its private key, unless the same file holds it")

    add = parser.add_argument_group("limits").add_argument
    add("--max-body", metavar="SIZE", type=_size, default="20MiB", help="of a request, unpacked (default: %(default)s)")
    add("--max-queue", metavar="SIZE", type=_size, default="128MiB", help="of all requests (default: %(default)s)")
    add("--query-timeout", metavar="SECONDS", type=float, default=30, help="default: %(default)s")
    add("--memory-limit", metavar="SIZE", type=_size, help="half for writing, half for queries (default: 80%% of RAM)")
    return parser


def _address(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise argparse.ArgumentTypeError("give a host and a port, as in 127.0.0.1:4318 or [::1]:4318")
    return host.strip("[]"), int(port)


def _size(text: str) -> int:
    if not (count := parse_size(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size, such as 20MiB")
    return count


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def _positive(text: str) -> int:
    if not _count(text):
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return int(text)


def _delimiter(text: str) -> str:
    if text in ("tab", r"\t"):
        return "\t"
    if len(text) != 1 or text in '"\r\n':
        raise argparse.ArgumentTypeError("give one character, other than a quote or a line end, or 'tab'")
    return text
