"""Ids to embedding rows."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from taac2026.data.columns import NULL_KEY

MISSING, UNSEEN, FIRST_KNOWN = 0, 1, 2
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def frequent_keys(keys: NDArray[np.int64], min_count: int, limit: int) -> NDArray[np.int64]:
    """The keys that get an embedding of their own, commonest first so that they share cache."""
    distinct, counts = np.unique(keys, return_counts=True)
    wanted = (counts >= min_count) & (distinct != NULL_KEY)
    return distinct[wanted][np.argsort(-counts[wanted], kind="stable")[:limit]]


class Vocabulary:
    """An open-addressing hash table. Arrow's `index_in` would rebuild its own for every batch."""

    def __init__(self, known: NDArray[np.int64]) -> None:
        slots = 1 << (4 * len(known) + 4).bit_length()
        self._keys = np.full(slots, NULL_KEY, np.int64)
        self._codes = np.zeros(slots, np.int32)
        _fill(self._keys, self._codes, np.array(known))

    def codes(self, keys: NDArray[Any]) -> NDArray[np.int32]:
        keys = np.ascontiguousarray(keys, np.int64).view()
        keys.flags.writeable = False  # Arrow's arrays are read-only: this keeps to one compilation
        return _look_up(self._keys, self._codes, keys)


@njit(cache=True, nogil=True, inline="always")
def _slot(table: NDArray[np.int64], key: int) -> np.uint64:
    last = np.uint64(len(table) - 1)
    slot = ((np.uint64(key) * _GOLDEN) >> np.uint64(36)) & last
    # One branch, nearly always the same way: whether a key is known is hard to predict.
    while min(np.uint64(table[slot] ^ key), np.uint64(table[slot] ^ NULL_KEY)):
        slot = (slot + np.uint64(1)) & last
    return slot


@njit(cache=True, nogil=True)
def _fill(table: NDArray[np.int64], codes: NDArray[np.int32], known: NDArray[np.int64]) -> None:
    for slot in range(len(codes)):
        codes[slot] = UNSEEN
    for rank in range(len(known)):
        place = _slot(table, known[rank])
        table[place] = known[rank]
        codes[place] = FIRST_KNOWN + rank


@njit(cache=True, nogil=True)
def _look_up(
    table: NDArray[np.int64], codes: NDArray[np.int32], keys: NDArray[np.int64]
) -> NDArray[np.int32]:
    found = np.empty(len(keys), np.int32)
    for i in range(len(keys)):
        found[i] = MISSING if keys[i] == NULL_KEY else codes[_slot(table, keys[i])]
    return found
