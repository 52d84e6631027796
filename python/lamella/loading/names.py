"""Matches column names, whatever their case, spacing and punctuation. Symbols count: `C++` is not `C#`."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable

# Punctuation counts too between digits, as in 1.5, and at the start, as in _id.
_PUNCTUATION = re.compile(r"(?<=.)(?!(?<=\d)[-_.,:/]\d)[-\s_.,:;/?'\"()\[\]]|^[\s\"'(\[]+")


def _bare(name: str) -> str:
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", name).casefold())


def finder(among: Iterable[str]) -> Callable[[str], str | None]:
    """A function that gives the one name of `among` that a name stands for."""
    forms: tuple[Callable[[str], str], ...] = (str, str.casefold, _bare)
    known = defaultdict(list)
    for candidate in among:
        for form in forms:
            known[form, form(candidate)].append(candidate)
    return lambda name: next((found[0] for form in forms if len(found := known[form, form(name)]) == 1), None)


def match(names: list[str], columns: Iterable[str]) -> dict[str, int]:
    """For each of `columns` that is among `names`, its position there. The closest spelling wins."""
    find_column, find_name = finder(columns), finder(names)
    wanted = {i: find_column(name) for i, name in enumerate(names) if name}
    matched = {column: i for i, column in wanted.items() if column and find_name(column) == names[i]}
    return dict(sorted(matched.items(), key=lambda item: item[1]))
