"""Text tables as shards: parsed once, block by block, into a temporary Arrow file."""

import codecs
import mmap
import tempfile
import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import IO, NamedTuple

import pyarrow as pa

from taac2026.data.reading.parts import Part, Shard
from taac2026.errors import InputError, JobError

BLOCK_BYTES = 8 << 20
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_MEMORY_BYTES = 256 << 20


class Block(NamedTuple):
    table: pa.Table  # typed by its own cells alone
    digest: str


class Spill:
    """Holds tables in memory, and past a limit in a nameless file that ends with the process."""

    def __init__(self) -> None:
        self._held = 0

    def keep(self, table: pa.Table) -> Callable[[], pa.Table]:
        """A function that gives the table back. Call none until all tables are kept."""
        self._held += table.nbytes
        if self._held <= _MEMORY_BYTES:
            return lambda: table
        try:
            start = self._file.tell()
            with pa.ipc.new_stream(self._file, table.schema) as writer:
                writer.write_table(table)
            self._file.flush()
        except OSError as error:
            raise JobError(
                f"Cannot hold the parsed table in {tempfile.gettempdir()} ({error.strerror}). "
                "Set TMPDIR to a folder with more room."
            ) from None
        return lambda: pa.ipc.open_stream(self._mapped.slice(start)).read_all()

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    @cached_property
    def _mapped(self) -> pa.Buffer:
        return pa.py_buffer(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ))


def utf8_stream(path: Path, encoding: str) -> pa.NativeFile:
    stream = pa.input_stream(path, compression=COMPRESSIONS.get(path.suffix.lower()))
    return pa.transcoding_input_stream(stream, encoding, "utf-8")


def utf8_chunks(path: Path, name: str, encoding: str) -> Iterator[bytes]:
    """The file's text, unpacked and without a byte-order mark."""
    try:
        "".encode(encoding)  # refuses codecs that are not for text
        with utf8_stream(path, encoding) as stream:
            chunk = stream.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
            while chunk:
                yield chunk
                chunk = stream.read(BLOCK_BYTES)
    except LookupError:
        raise InputError(f"--encoding {encoding!r} is not known. Try utf-8 or gbk.") from None
    except UnicodeError:
        raise wrong_encoding(name, encoding) from None
    except OSError as error:
        raise InputError(
            f"Cannot read {name} ({error}). If it is cut off, copy it again."
        ) from None


def as_string(text: bytes | memoryview) -> pa.Array:
    """One cell, without a copy. Raises `pa.ArrowInvalid` unless it is UTF-8."""
    offsets = pa.array([0, len(text)], pa.int32()).buffers()[1]
    cell = pa.Array.from_buffers(pa.binary(), 1, [None, offsets, pa.py_buffer(text)])
    return cell.cast(pa.string())


def wrong_encoding(place: str, encoding: str) -> InputError:
    return InputError(
        f"{place} is not {encoding} text. Name its encoding: --encoding gbk, cp1252 or utf-16."
    )


def block_shards(
    name: str, blocks: Iterator[Block], spill: Spill, line_of: Callable[[int], int], sparse: bool
) -> list[Shard]:
    """A shard for each block. `line_of` finds a row's line, and is only called for messages."""

    def place(first_row: int, row: int) -> str:
        return f"{name}, line {line_of(first_row + row)}"

    shards, first_row = [], 0
    for table, digest in blocks:
        if table.num_rows:
            batches = partial(_batches, spill.keep(table))
            part = Part(first_row, table.num_rows, batches, partial(place, first_row))
            shards.append(Shard(name, table.schema, [part], partial(str, digest), sparse))
            first_row += table.num_rows
    return shards


def _batches(load: Callable[[], pa.Table], columns: Sequence[str]) -> Iterator[pa.Table]:
    yield load().select(columns)
