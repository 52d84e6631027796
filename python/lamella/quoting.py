"""Puts users' text into SQL so that it stays text."""

import re

import duckdb

from lamella.errors import InputError

_NAME_PART = r'"(?:[^"]|"")+"|[^".]+'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def blob(data: bytes) -> str:
    return f"from_hex('{data.hex()}')"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def identifier_if_needed(name: str) -> str:
    """For SQL that a person reads: quotes all but plain words that are no keyword."""
    is_plain = name.isascii() and name.isidentifier() and duckdb.tokenize(name)[0][1] != duckdb.token_type.keyword
    return name if is_plain else identifier(name)


def table_reference(table: str) -> str:
    """Quotes `name` or `schema.name`. A part that holds a dot must come in double quotes."""
    if not re.fullmatch(rf"({_NAME_PART})(\.({_NAME_PART}))?", table):
        raise InputError(f"{table!r} is not a table's name; write name or schema.name")
    return ".".join(part if part[0] == '"' else identifier_if_needed(part) for part in re.findall(_NAME_PART, table))
