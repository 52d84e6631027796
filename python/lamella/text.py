"""Figures and data as text for a terminal."""

import re

# C0 and C1 controls, and the marks that reverse the direction of text.
CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str, keep: str = "") -> str:
    """Spells out control characters, except those in `keep`."""
    return CONTROLS.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def size(byte_count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if byte_count < 999.5:
            return f"{byte_count:.3g} {unit}"
        byte_count /= 1000
    return f"{byte_count:,.1f} TB"


def parse_size(text: str) -> int | None:
    """The bytes that a text such as 20MiB or 1.5 GB stands for."""
    if not (found := re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([kmgt])(i?))?(?:b|bytes)?", text.lower())):
        return None
    return int(float(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " "))


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.1f} ms" if seconds < 1 else f"{seconds:.2f} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
