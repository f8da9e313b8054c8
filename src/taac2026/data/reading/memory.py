"""The allocator for jobs that stream wide tables."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa


@contextmanager
def recycling_memory() -> Iterator[None]:
    """Use jemalloc where Arrow has it.

    Arrow's default hands each batch's large buffers back to the system, and faults them in again
    for the next, which costs up to a tenth of the time.
    """
    usual = pa.default_memory_pool()
    if "jemalloc" in pa.supported_memory_backends():
        pa.set_memory_pool(pa.jemalloc_memory_pool())
    try:
        yield
    finally:
        pa.set_memory_pool(usual)
