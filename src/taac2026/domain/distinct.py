"""Counting distinct ids in bounded memory, by HyperLogLog. The error is about 1%."""

import math

import numpy as np
from numpy.typing import NDArray

from taac2026.domain.kernels import kernel

BITS = 14
REGISTERS = 1 << BITS


@kernel
def sketch(ids: NDArray[np.int64]) -> NDArray[np.uint8]:
    """A sketch of `ids`. The elementwise maximum of two sketches is the sketch of their union."""
    registers = np.zeros(REGISTERS, np.uint8)
    for value in ids:
        mixed = np.uint64(value) + np.uint64(0x9E3779B97F4A7C15)  # SplitMix64
        mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        mixed ^= mixed >> np.uint64(31)
        register = mixed >> np.uint64(64 - BITS)
        while registers[register] < 64 - BITS:
            if mixed & ((np.uint64(1) << np.uint64(registers[register])) - np.uint64(1)):
                break
            registers[register] += 1
    return registers


def count_distinct(registers: NDArray[np.uint8]) -> int:
    empty = REGISTERS - int(np.count_nonzero(registers))
    if empty > REGISTERS // 32:  # with many registers still empty, counting them is more exact
        return round(REGISTERS * math.log(REGISTERS / empty))
    return round(REGISTERS**2 / (2 * math.log(2)) / np.exp2(-registers.astype(float)).sum())
