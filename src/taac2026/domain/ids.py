"""Group ids of any type as integers, and those integers numbered from 0."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from taac2026.domain.inputs import Values, as_vector, check_length, read_only
from taac2026.domain.kernels import kernel
from taac2026.errors import InputError

Ids = NDArray[np.int64]
Codes = NDArray[np.int32]

MISSING_ID = np.iinfo(np.int64).min


def as_ids(values: Values, rows: int, name: str = "group ids") -> Ids:
    """Integers that are equal where the ids are. Null and NaN become MISSING_ID."""
    # NumPy would turn the integers of a column that has nulls into floats, and merge large ones.
    is_column = hasattr(values, "__arrow_c_array__") or hasattr(values, "__arrow_c_stream__")
    is_column = is_column or hasattr(values, "isna")
    if is_column and len(getattr(values, "shape", ())) < 2:
        check_length(len(values), name, rows)
        return _encode(values, name)
    array = as_vector(values, name, rows)
    if array.dtype.kind in "biu":
        return read_only(array, np.int64)
    if isinstance(values, list | tuple):
        array = as_vector(np.asarray(values, object), name)  # keeps a NaN among words a NaN
    return _encode(array, name)


def _encode(values: Any, name: str) -> Ids:
    import pyarrow as pa

    try:
        if hasattr(values, "__arrow_c_stream__"):
            column = pa.chunked_array(values)
        else:
            column = pa.chunked_array([pa.array(values, from_pandas=True)])
        if pa.types.is_dictionary(column.type):
            column = pa.chunked_array([column.combine_chunks().indices])
        if not pa.types.is_integer(column.type):
            column = _dictionary_codes(column)
    except (pa.ArrowException, OverflowError):
        raise InputError(f"The {name} must be all 64-bit integers or all text.") from None
    return read_only(column.cast(pa.int64(), safe=False).fill_null(MISSING_ID).to_numpy())


def _dictionary_codes(column: Any) -> Any:
    import pyarrow as pa

    if pa.types.is_floating(column.type):  # NaN is missing, and adding 0 turns -0 into 0
        column = pa.chunked_array([pa.array(column.to_numpy() + 0.0, from_pandas=True)])
    elif pa.types.is_string_view(column.type):
        column = column.cast(pa.large_string())
    return pa.chunked_array([c.indices for c in column.dictionary_encode().chunks], pa.int32())


def number_ids(ids: Ids) -> tuple[Codes, int]:
    """Codes in order of first appearance, and how many. Each missing id gets one of its own."""
    codes = np.empty(len(ids), np.int32)
    bits = max(len(ids) // 4, 8).bit_length()  # ids mostly repeat, and a small table is faster
    while (count := _number(ids, bits, np.zeros(1 << bits, np.int32), codes)) < 0:
        bits = (len(ids) * 3 // 2).bit_length()
    return codes, count


@kernel
def _number(ids: Ids, bits: int, table: Codes, codes: Codes) -> int:
    """Linear probing in a table of first rows, counted from 1. Gives -1 if the table fills."""
    mask, count = len(table) - 1, 0
    for row in range(len(ids)):
        key = ids[row]
        mixed = np.uint64(key ^ (key >> 32)) * np.uint64(0xD6E8FEB86659FD93)
        slot = np.int64(mixed >> np.uint64(64 - bits))
        while table[slot] and ids[table[slot] - 1] != key:
            slot = (slot + 1) & mask
        if table[slot] and key != MISSING_ID:
            codes[row] = codes[table[slot] - 1]
            continue
        table[slot], codes[row] = row + 1, count
        count += 1
        if 4 * count > 3 * len(table):
            return -1
    return count


@kernel
def add_by_code(codes: Codes, values: NDArray[np.float64], sums: NDArray[np.float64]) -> None:
    """`np.bincount`, without its 64-bit copy of the codes."""
    for row in range(len(codes)):
        sums[codes[row]] += values[row]
