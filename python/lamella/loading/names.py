"""Matches column names, whatever their case, spacing and punctuation."""

import unicodedata
from collections.abc import Collection


def _bare(name: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKC", name).casefold() if c.isalnum()) or name


def find(name: str, among: Collection[str]) -> str | None:
    """The one name of `among` that `name` stands for."""
    for form in (str, str.casefold, _bare):
        wanted = form(name)
        matches = [candidate for candidate in among if form(candidate) == wanted]
        if len(matches) == 1:
            return matches[0]
    return None


def match(names: list[str], columns: Collection[str]) -> dict[str, int]:
    """For each of `columns` that is among `names`, its position there. The closest spelling wins."""
    wanted = {i: find(name, columns) for i, name in enumerate(names) if name}
    return {column: i for i, column in wanted.items() if column and find(column, names) in (names[i], None)}
