"""Lists of different lengths, kept as flat values and lengths."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def offsets_of(lengths: NDArray[Any]) -> NDArray[np.int64]:
    """Where each list starts, followed by where the last one ends."""
    offsets = np.zeros(lengths.size + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> NDArray[np.int64]:
    """The concatenation of `arange(start, start + length)` for each start and length."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def positions(lengths: NDArray[Any]) -> NDArray[np.int64]:
    """Each value's position within its own list."""
    return ranges(np.zeros(len(lengths), np.int64), lengths)


def sums(values: NDArray[Any], lengths: NDArray[Any]) -> NDArray[np.float64]:
    """The sum of each list, which is 0 for an empty one."""
    totals = np.zeros(len(lengths))
    filled = lengths > 0
    totals[filled] = np.add.reduceat(values, offsets_of(lengths)[:-1][filled], dtype=np.float64)
    return totals


def less_group_means(values: NDArray[Any], groups: NDArray[Any]) -> NDArray[np.float64]:
    """`groups` are small whole numbers."""
    return values - (np.bincount(groups, values) / np.maximum(np.bincount(groups), 1))[groups]
