"""Puts users' text into SQL so that it stays text."""

import duckdb


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def identifier_if_needed(name: str) -> str:
    """For SQL that a person reads: quotes all but plain words that are no keyword."""
    is_plain = name.isascii() and name.isidentifier() and duckdb.tokenize(name)[0][1] != duckdb.token_type.keyword
    return name if is_plain else identifier(name)
