"""JSON Lines files. Values are read as text and typed like cells, so long ids stay exact."""

import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from taac2026.data.reading.parts import Shard
from taac2026.data.reading.text import (
    Block,
    Spill,
    as_string,
    block_shards,
    utf8_chunks,
    wrong_encoding,
)
from taac2026.data.values.cells import NULL_WORDS, typed, without
from taac2026.domain.kernels import ordered_map
from taac2026.errors import InputError

_MAX_COLUMNS = 10_000
_KEYS = """
    SELECT key FROM (SELECT unnest(json_keys(line)) AS key, generate_subscripts(json_keys(line), 1)
    AS position FROM block) GROUP BY key ORDER BY max(position), key
"""
_FIRST_FAULT = """
    SELECT min(number) FROM block WHERE NOT (json_valid(line) AND starts_with(line, '{'))
"""


def json_shards(path: Path, name: str, encoding: str, spill: Spill) -> list[Shard]:
    def line_of(row: int) -> int:
        blocks = (_lines(name, encoding, *cut) for cut in _cut(path, name, encoding))
        numbers = (number for block in blocks for number in block["number"].to_numpy())
        return int(next(islice(numbers, row, None)))

    blocks = ordered_map(partial(_parse, name, encoding), _cut(path, name, encoding))
    return block_shards(name, blocks, spill, line_of, sparse=True)


def _cut(path: Path, name: str, encoding: str) -> Iterator[tuple[int, bytes]]:
    """Blocks of whole lines, each with the number of its first."""
    line, rest = 1, b""
    for chunk in utf8_chunks(path, name, encoding):
        text, newline, rest = (rest + chunk).rpartition(b"\n")
        if newline:
            yield line, text
            line += text.count(b"\n") + 1
    yield line, rest


def _lines(name: str, encoding: str, first_line: int, text: bytes) -> pa.Table:
    try:
        whole = as_string(text)
    except pa.ArrowInvalid:
        raise wrong_encoding(name, encoding) from None
    lines = pc.utf8_trim_whitespace(pc.split_pattern(whole, "\n").values)
    table = pa.table({"line": lines, "number": np.arange(len(lines)) + first_line})
    return table.filter(pc.not_equal(lines, ""))


def _parse(name: str, encoding: str, cut: tuple[int, bytes]) -> Block:
    import duckdb

    digest = f"{len(cut[1])}:{zlib.crc32(cut[1])}"
    lines = _lines(name, encoding, *cut)
    if not lines.num_rows:
        return Block(pa.table({}), digest)
    with duckdb.connect(config={"threads": 1}) as database:
        database.register("block", lines)
        if (fault := database.execute(_FIRST_FAULT).fetchall()[0][0]) is not None:
            raise InputError(
                f"{name}, line {fault} is not a JSON object. Write one object on each line, with "
                "no array around them. If this is the last line, the file may be cut off."
            )
        columns = [key for (key,) in database.execute(_KEYS).fetchall()]
        if not 0 < len(columns) <= _MAX_COLUMNS:
            raise InputError(
                f"{name} has {len(columns):,} keys, and a table has 1 to {_MAX_COLUMNS:,} "
                "columns. Write one object for each row."
            )
        pointers = ["/" + key.replace("~", "~0").replace("/", "~1") for key in columns]
        query = database.sql("SELECT json_extract_string(line, ?) FROM block", params=[pointers])
        cells = pa.table(query).column(0).combine_chunks().flatten()
    cells = without(cells, NULL_WORDS)
    starts = np.arange(lines.num_rows) * len(columns)
    arrays = [typed(cells.take(starts + index)) for index in range(len(columns))]
    return Block(pa.table(arrays, names=[key.strip() for key in columns]), digest)
