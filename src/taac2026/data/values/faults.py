"""Bad cells, and the messages that say where they lie."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from taac2026.data.names import quoted
from taac2026.data.source import Source
from taac2026.errors import InputError


class CellError(Exception):
    """Raised by code that sees only an array. `located` adds the file, line and value."""

    def __init__(self, position: int, complaint: str) -> None:
        self.position, self.complaint = position, complaint


def refuse(faults: NDArray[np.bool_], complaint: str) -> None:
    """`complaint` goes on from the first faulty value: "is not a time. Correct it."."""
    if faults.any():
        raise CellError(int(faults.argmax()), complaint)


@contextmanager
def located(
    source: Source, column: str, cells: pa.Array | pa.ChunkedArray, first_row: int = 0
) -> Iterator[None]:
    try:
        yield
    except CellError as error:
        value = cells[error.position]
        shown = quoted(value) if value.is_valid else "an empty cell"
        place = source.place(first_row + error.position)
        raise InputError(f"{place}: {shown} in {quoted(column)} {error.complaint}") from None
