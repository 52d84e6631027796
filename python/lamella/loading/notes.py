import sys

from lamella.text import printable


class Notes(list[str]):
    """Choices that were made for the user, who is told of them once the load has settled on them."""

    def tell(self) -> None:
        for message in dict.fromkeys(self):
            print(printable(message), file=sys.stderr)
        self.clear()


def excerpt(value: str) -> str:
    return repr(value if len(value) <= 60 else value[:60] + "…")
