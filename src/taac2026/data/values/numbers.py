"""Cells as numbers or as ids, refusing those that are neither."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from taac2026.data.columns import Column, flags, keys, numbers, single
from taac2026.data.values.cells import NULL_WORDS, is_number, without
from taac2026.data.values.faults import CellError, refuse
from taac2026.data.values.types import is_numeric, is_text
from taac2026.domain.inputs import EXACT_INTEGERS


def to_numbers(cells: Column) -> NDArray[np.float64]:
    """Null is NaN. Raises `CellError` for anything else that is no number."""
    cells = single(cells)
    if is_text(cells.type):
        cells = without(cells, NULL_WORDS)
        words = flags(cells.is_valid()) & ~flags(is_number(cells))
        refuse(words, "is not a number. Correct it.")
    elif not is_numeric(cells.type):
        refuse(flags(cells.is_valid()), "is not a number. Correct it.")
        cells = pa.nulls(len(cells))
    return numbers(cells)


def to_ids(cells: Column) -> NDArray[np.int64]:
    """Their keys. Raises `CellError` for lists, and for ids that a float has rounded."""
    if pa.types.is_nested(cells.type):
        raise CellError(0, "is not an id. Name a column with one id in each row.")
    if pa.types.is_floating(cells.type):
        exact = 2**24 if cells.type == pa.float32() else EXACT_INTEGERS
        refuse(
            np.abs(numbers(cells)) > exact,
            "is an id that was rounded by a float. Export the ids as integers or text.",
        )
    return keys(cells)
