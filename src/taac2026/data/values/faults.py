"""Bad cells, as reported by code that sees only an array."""

import numpy as np
from numpy.typing import NDArray


class CellError(Exception):
    """`Source.located` adds the file, line and value."""

    def __init__(self, position: int, complaint: str) -> None:
        self.position, self.complaint = position, complaint


def refuse(faults: NDArray[np.bool_], complaint: str) -> None:
    """`complaint` goes on from the first faulty value: "is not a time. Correct it."."""
    if faults.any():
        raise CellError(int(faults.argmax()), complaint)
