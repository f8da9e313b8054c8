"""Text as 64-bit keys. Stored models hold these keys, so the function must never change."""

import numba
import numpy as np
from numpy.typing import NDArray

_SPACE, _MINUS, _POINT, _ZERO, _NINE = b" -.09"
_TRUE, _FALSE = int.from_bytes(b"true", "big"), int.from_bytes(b"false", "big")
_LOWER_CASE = 0x20
_LARGEST = 2**63 - 1
_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


@numba.njit(cache=True, nogil=True)
def hash_texts(text: NDArray[np.uint8], offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """Whole numbers as themselves, true and false as 1 and 0, and the rest by FNV-1a.

    Outer spaces and a decimal's trailing zeros don't count, since a text file loses them.
    """
    result = np.empty(len(offsets) - 1, np.int64)
    for row in range(len(result)):
        start, end = offsets[row], offsets[row + 1]
        while start < end and text[start] == _SPACE:
            start += 1
        while start < end and text[end - 1] == _SPACE:
            end -= 1

        first = start + 1 if start < end and text[start] == _MINUS else start
        stop, value, fits = first, 0, True
        while stop < end and _ZERO <= text[stop] <= _NINE:
            digit = text[stop] - _ZERO
            fits = fits and (stop - first < 18 or value <= (_LARGEST - digit) // 10)
            value = value * 10 + digit
            stop += 1
        is_plain = stop == first + 1 or (stop > first and text[first] != _ZERO)
        if is_plain and stop + 1 < end and text[stop] == _POINT:
            last = stop + 1
            while last < end and _ZERO <= text[last] <= _NINE:
                last += 1
            if last == end:
                while text[end - 1] == _ZERO:
                    end -= 1
                if end == stop + 1:
                    end = stop
        if is_plain and fits and stop == end:
            result[row] = -value if first > start else value
            continue

        hashed, word = _FNV_BASIS, 0
        for position in range(start, end):
            hashed = (hashed ^ np.uint64(text[position])) * _FNV_PRIME
            word = word << 8 | text[position] | _LOWER_CASE
        if end - start <= 5 and (word == _TRUE or word == _FALSE):  # noqa: SIM109
            result[row] = word == _TRUE
        else:
            result[row] = np.int64(hashed)
    return result
