"""CSV and TSV files."""

import csv
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from taac2026.data.names import quoted
from taac2026.data.reading.last_row import last_row_fault
from taac2026.data.reading.parts import Shard
from taac2026.data.reading.shards import refuse_repeats
from taac2026.data.reading.text import (
    Block,
    Spill,
    as_string,
    block_shards,
    utf8_chunks,
    utf8_stream,
    wrong_encoding,
)
from taac2026.data.values.cells import NULL_WORDS, typed, unescape
from taac2026.domain.kernels import ordered_map
from taac2026.errors import InputError

_SEPARATORS = ",\t;|"
_HEAD_ROWS = 100
_MAX_ROW_BYTES = 64 << 20
_SEPARATOR_HINT = re.compile(rb"\Asep=.(?=[\r\n])")  # a first line that only Excel needs
_LINE_END = re.compile(rb"\r\n?|\n")


@dataclass(frozen=True)
class _File:
    path: Path
    name: str
    encoding: str
    separator: str
    columns: list[str]
    decimal_comma: bool


class _Text(NamedTuple):
    text: memoryview
    first: bool  # and so starts with the header
    last: bool


def delimited_shards(path: Path, name: str, encoding: str, spill: Spill) -> list[Shard]:
    chunks = utf8_chunks(path, name, encoding)
    start = _SEPARATOR_HINT.sub(b"", next(chunks, b""), count=1)
    if not start.strip():
        return []
    file = _describe(path, name, encoding, start)
    blocks = ordered_map(partial(_parse, file), _cut(file, chain([start], chunks)))
    return block_shards(name, blocks, spill, partial(_line_of, file), sparse=False)


def _records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and cells. Too slow for the data; it serves the head and messages."""
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    reader = csv.reader((line.replace("\0", "") for line in lines), delimiter=separator)
    line = 1
    for cells in reader:
        is_hint = line == 1 and cells == ["sep=", ""]
        if not is_hint and (len(cells) > 1 or "".join(cells).strip()):
            yield line, cells
        line = reader.line_num + 1


def _all_records(file: _File) -> Iterator[tuple[int, list[str]]]:
    with utf8_stream(file.path, file.encoding) as stream:
        lines = io.TextIOWrapper(stream, "utf-8-sig", errors="replace", newline="")
        yield from _records(lines, file.separator)


def _line_of(file: _File, row: int) -> int:
    return next(islice(_all_records(file), row + 1, None), (row + 2, []))[0]


def _last_place(file: _File) -> str:
    filled = (line for line, cells in _all_records(file) if "".join(cells).strip())
    return f"{file.name}, line {max(filled, default=1)}"


def _describe(path: Path, name: str, encoding: str, start: bytes) -> _File:
    def head(separator: str) -> list[tuple[int, list[str]]]:
        lines = io.TextIOWrapper(io.BytesIO(start), "utf-8", errors="replace", newline="")
        return list(islice(_records(lines, separator), _HEAD_ROWS))

    def fit(separator: str) -> tuple[bool, bool, int, int]:
        widths = [len(cells) for _, cells in heads[separator]] or [0]
        width, rows = Counter(widths).most_common(1)[0]
        return widths[0] > 1, width > 1 and width == widths[0], rows * (width > 1), width

    heads = {separator: head(separator) for separator in _SEPARATORS}
    separator = max(_SEPARATORS, key=fit)
    (line, header), *rows = heads[separator] or [(1, [""])]
    if "\ufffd" in "".join(header) or b"\0" in start[:2]:
        raise wrong_encoding(name, encoding)
    header = unescape(pa.array([cell.strip() for cell in header])).to_pylist()
    if header.count("") > max(len(header) / 2, 1):
        raise InputError(
            f"{name}, line {line} names too few columns to be the header. "
            "Remove any title above the column names."
        )
    columns = [cell or f"Unnamed: {index}" for index, cell in enumerate(header)]
    refuse_repeats(f"{name}, line {line}", columns)
    decimal_comma = separator == ";" and _has_decimal_commas([c for _, row in rows for c in row])
    return _File(path, name, encoding, separator, columns, decimal_comma)


def _has_decimal_commas(cells: list[str]) -> bool:
    """1,234 could be a thousand, so it takes a cell like 1,5, and none like 1.5."""
    comma = re.compile(r"-?(0,\d+|\d+,(\d\d?|\d{4,}|\d+[eE][-+]?\d+))")
    point = re.compile(r"-?\d+\.\d+")
    return any(map(comma.fullmatch, cells)) and not any(map(point.fullmatch, cells))


def _cut(file: _File, chunks: Iterator[bytes]) -> Iterator[_Text]:
    """Blocks of whole rows, which threads can parse on their own.

    Rows of bare separators at the end, which spreadsheets save, are left out.
    """
    blank = f"{file.separator} \t\r\n".encode()
    text, first, usual = b"", True, 0
    for chunk in chunks:
        # A short chunk is the last. It joins the one before, so the last row has neighbours.
        usual = max(usual, len(chunk))
        if len(chunk) >= usual // 2:
            end = _last_line_end(text, len(text.rstrip(blank)))
            while (opening := _open_quote(text, end, file.separator)) is not None:
                end = _last_line_end(text, opening)
            if end:
                yield _Text(memoryview(text)[:end], first, last=False)
                text, first = text[end:], False
        if len(text) > _MAX_ROW_BYTES:
            break
        text += chunk
    if len(text) > _MAX_ROW_BYTES or _open_quote(text, len(text), file.separator) is not None:
        raise InputError(
            f"{_last_place(file)} never ends: a quote is left open, or the file is cut off. "
            "Correct the line, or export the file again."
        )
    last_end = _LINE_END.search(text, len(text.rstrip(blank)))
    yield _Text(memoryview(text)[: last_end.end() if last_end else None], first, last=True)


def _last_line_end(text: bytes, before: int) -> int:
    return (text.rfind(b"\n", 0, before) + 1) or (text.rfind(b"\r", 0, before) + 1)


def _open_quote(text: bytes, end: int, separator: str) -> int | None:
    """Where the quoted cell starts that is still open at `end`, if there is one."""
    if text.find(b'"', 0, end) < 0 or text.count(b'"', 0, end) % 2 == 0:
        return None
    within_cell = f'(?<=[^{separator}\\r\\n])"'  # as in 5" disk, which opens nothing
    closed = re.compile(f'(?:[^"]+|{within_cell}|"[^"]*(?:""[^"]*)*"(?!"))*'.encode())
    match = closed.match(text, 0, end)
    return match.end() if match and match.end() < end else None


def _parse(file: _File, block: _Text) -> Block:
    text = block.text
    try:
        as_string(text)  # one check of the encoding, in place of one for each cell
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text),
            pyarrow.csv.ReadOptions(
                column_names=file.columns, use_threads=False, block_size=len(text) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=file.separator,
                newlines_in_values=True,
                invalid_row_handler=lambda row: "error" if row.text.strip() else "skip",
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(file.columns, pa.string()),
                null_values=NULL_WORDS,
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid as error:
        raise _fault(file, error) from None
    rows = table.slice(1) if block.first else table
    if block.last and (fault := last_row_fault(rows, is_ended=text[-1] in b"\r\n")):
        raise InputError(f"{_last_place(file)} {fault}")
    columns = [typed(cells.combine_chunks(), file.decimal_comma) for cells in rows.columns]
    return Block(pa.table(columns, names=file.columns), f"{len(text)}:{zlib.crc32(text)}")


def _fault(file: _File, error: pa.ArrowInvalid) -> InputError:
    for row, (line, cells) in enumerate(_all_records(file)):
        if "UTF8" in str(error) and "\ufffd" in "".join(cells):
            return wrong_encoding(f"{file.name}, line {line}", file.encoding)
        if len(cells) != len(file.columns):
            remedy = (
                "Remove any title above the column names, or correct the line."
                if row < 5
                else "Correct or remove the line; if it is the last, the file may be cut off."
            )
            return InputError(
                f"{file.name}, line {line} has {len(cells)} cells, but the header, which starts "
                f"with {quoted(file.columns[0])}, has {len(file.columns)}. {remedy}"
            )
    return InputError(f"Cannot read {file.name} as a table: {quoted(error)}. Export it again.")
