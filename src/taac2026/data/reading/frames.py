"""pandas, Polars and Arrow tables as shards."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import pyarrow as pa

from taac2026.data.reading.parts import Part, Shard, row_place, rows_per_batch
from taac2026.data.reading.shards import refuse_repeats
from taac2026.data.values.cells import typed
from taac2026.domain.kernels import ordered_map
from taac2026.errors import InputError

NAME = "the table"


def frame_shard(frame: Any) -> Shard:
    table = _to_arrow(frame).replace_schema_metadata()
    step = rows_per_batch(table.num_rows, table.nbytes)
    pieces = {start: table.slice(start, step) for start in range(0, table.num_rows, step)}
    parts = [
        Part(start, piece.num_rows, partial(_batches, piece), partial(row_place, NAME, start))
        for start, piece in pieces.items()
    ]

    def digest() -> str:
        return f"{table.schema.names}:{list(ordered_map(_checksum, pieces.values()))}"

    return Shard(NAME, table.schema, parts, digest)


def _batches(table: pa.Table, columns: Sequence[str]) -> Iterator[pa.Table]:
    yield table.select(columns)


def _checksum(table: pa.Table) -> int:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table.combine_chunks())
    return zlib.crc32(sink.getvalue())


def _to_arrow(frame: Any) -> pa.Table:
    library = type(frame).__module__.partition(".")[0]
    if library == "pandas" and hasattr(frame, "columns"):
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        frame = frame.reset_index(levels) if levels else frame
        names = [str(name) for name in frame.columns]
        refuse_repeats(NAME, names)
        return pa.table([_from_pandas(series) for _, series in frame.items()], names=names)
    if library == "polars" and hasattr(frame, "lazy"):
        frame = frame.lazy().collect()
        beyond_arrow = [name for name, kind in frame.schema.items() if str(kind).endswith("Int128")]
        return frame.cast(dict.fromkeys(beyond_arrow, str)).to_arrow()
    try:
        return pa.table(frame)
    except (TypeError, ValueError, pa.ArrowException):
        raise InputError(
            f"Cannot read a {type(frame).__name__}. Pass a path, or a pandas, Polars or Arrow "
            "table."
        ) from None


def _from_pandas(series: Any) -> pa.Array:
    with suppress(TypeError, OverflowError, pa.ArrowException):
        array = pa.array(series, from_pandas=True)
        if "pandas." not in str(array.type):
            return array
    # Mixed objects, integers beyond int64, periods and intervals are typed like cells of text.
    texts = series.astype(object).map(str).to_numpy(object)
    return typed(pa.array(texts, pa.string(), mask=series.isna().to_numpy()))
