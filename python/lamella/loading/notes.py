import sys

from lamella.text import printable


def note(message: str) -> None:
    """Tells the user of a choice that was made for them."""
    print(printable(message), file=sys.stderr)


def excerpt(value: str) -> str:
    return repr(value if len(value) <= 60 else value[:60] + "…")
