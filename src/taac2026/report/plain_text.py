"""Plain text that fits a terminal, in which nothing from the data can act as a control code."""

import textwrap
import unicodedata
from collections.abc import Sequence

WIDTH = 80
GAP = "  "


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def width_of(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def paragraph(text: str, lead: str = "") -> list[str]:
    """Lines that hang under `lead`. Options and paths are never broken, so they can be copied."""
    return textwrap.wrap(
        printable(text),
        WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Names on the left, cut to the room that the figures leave. No rows, no table."""
    if not rows:
        return []
    cells = [[printable(cell) for cell in row] for row in (head, *rows)]
    first, *widths = (max(map(width_of, column)) for column in zip(*cells, strict=True))
    first = min(first, max(WIDTH - sum(width + len(GAP) for width in widths), 12))
    return [
        GAP.join(
            [
                _fitted(name, first),
                *(" " * (w - width_of(c)) + c for c, w in zip(figures, widths, strict=True)),
            ]
        ).rstrip()
        for name, *figures in cells
    ]


def _fitted(name: str, width: int) -> str:
    """Long names lose their middle, as they mostly differ at the end."""
    text, kept = name, width // 2
    while width_of(text) > width:
        kept -= 1
        text = f"{name[:kept]}..{name[-kept:]}"
    return text + " " * (width - width_of(text))
