"""Giving a type to cells of text, without losing anything that they say."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from taac2026.data.values.faults import refuse
from taac2026.data.values.types import are_whole
from taac2026.domain.inputs import EXACT_INTEGERS
from taac2026.domain.ragged import offsets_of

NULL_WORDS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "null", "NULL", "\\N")

_NUMBER = r"(?i)^\s*[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity|nan)\s*$"
_GROUPED = r"^-?(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?$"  # such as 1.234,5
_QUOTED_ITEMS = r"""^\[\s*((["'].*["']|null|None)\s*)?\]$"""
_NUMBER_ITEMS = r"^\[([-+\d.,eE\s]|null|None|nan|NaN)*\]$"
# What a spreadsheet would run as a formula, or a reader would take for a missing value.
_UNSAFE = r"'*(?:[-=+@\t\r]|(?:" + "|".join(map(re.escape, NULL_WORDS[1:])) + ")$)"
_ELIDED = r"^\[[^\"']*\s\.\.\.,?\s"  # as NumPy prints a long array, and so pandas writes one
_PROBE = 32  # Arrow is slow to fail a cast, so a few cells are tried first


def is_number(cells: pa.Array) -> pa.Array:
    return pc.match_substring_regex(cells, _NUMBER)


def refuse_elided(cells: pa.Array | pa.ChunkedArray) -> None:
    elided = pc.match_substring_regex(cells, _ELIDED).fill_null(False)
    refuse(
        elided.to_numpy(zero_copy_only=False),
        "is a list that was shortened with '...' when it was saved. Export the table as Parquet.",
    )


def escape(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before text that would not stay text."""
    return pc.replace_substring_regex(cells, f"^({_UNSAFE})", r"'\1", max_replacements=1)


def unescape(cells: pa.Array) -> pa.Array:
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, f"^'({_UNSAFE})", r"\1", max_replacements=1)


def typed(cells: pa.Array, decimal_comma: bool = False) -> pa.Array:
    """Integers, floats, booleans or lists if every cell is one, and else the trimmed text."""
    if cells.null_count == len(cells):
        return pa.nulls(len(cells))
    if not decimal_comma and (parsed := _numbers(cells)) is not None:
        return parsed
    trimmed = pc.utf8_trim_whitespace(cells)
    cells = cells if trimmed.equals(cells) else without(trimmed, NULL_WORDS)
    if cells.null_count == len(cells):
        return pa.nulls(len(cells))
    for parse in (_comma_numbers if decimal_comma else _gappy_numbers, _booleans, _lists):
        if (parsed := parse(cells)) is not None:
            return parsed
    return unescape(cells)


def try_cast(cells: pa.Array, kind: pa.DataType) -> pa.Array | None:
    try:
        _probe(cells).cast(kind)
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


def split_cells(cells: pa.Array, separator: str) -> pa.Array:
    """Lists of text from cells such as `a|b` or `[a, b]`."""
    cells = pc.utf8_trim(cells, "[] ")
    if separator == " ":
        return _items(pc.utf8_split_whitespace(cells))
    return _items(pc.split_pattern(cells, separator))


def _items(pieces: pa.Array) -> pa.Array:
    """Lists of pieces, without the quotes around them and without the empty ones."""
    items = pc.utf8_trim(pieces.values, " \t\r\n\"'")
    kept = pc.not_equal(items, "")
    offsets = offsets_of(kept.to_numpy(zero_copy_only=False))[pieces.offsets]
    items = without(items.filter(kept), (*NULL_WORDS, "None"))
    return pa.ListArray.from_arrays(offsets.astype(np.int32), items, mask=pieces.is_null())


def _probe(cells: pa.Array) -> pa.Array:
    return (cells.drop_null() if cells.null_count else cells)[:_PROBE]


def _all_match(cells: pa.Array, pattern: str) -> bool:
    return all(
        pc.all(pc.match_substring_regex(some, pattern), min_count=0).as_py()
        for some in (_probe(cells), cells)
    )


def without(cells: pa.Array, words: tuple[str, ...]) -> pa.Array:
    """The cells, with these words made null."""
    return pc.if_else(pc.is_in(cells, pa.array(words)), None, cells)


def _numbers(cells: pa.Array) -> pa.Array | None:
    parsed = try_cast(cells, pa.int64())
    if parsed is None:
        parsed = try_cast(cells, pa.float64())
    if parsed is None:
        return None
    if _has_leading_zeros(cells) and (pa.types.is_integer(parsed.type) or are_whole(parsed)):
        return None
    if pa.types.is_integer(parsed.type):
        return parsed
    largest = pc.max(pc.abs(parsed)).as_py() or 0
    if largest >= EXACT_INTEGERS and _all_match(cells, r"^[-+]?\d+(\.0*)?$"):
        digits = pc.replace_substring_regex(cells, r"^\+|\.0*$", "")
        return try_cast(digits, pa.int64())
    if largest >= 1e8 and _all_match(cells, r"^\d+\.\d{9,}$"):
        return None  # more digits than a float holds: an id with a point in it
    return parsed


def _has_leading_zeros(cells: pa.Array) -> bool:
    """Whether a cell is a code such as 007 or 0x1F. Reads the buffers: a regex is far slower."""
    _, offsets, text = cells.buffers()
    starts = np.frombuffer(offsets, np.int32)[cells.offset :][: len(cells) + 1]
    characters = np.frombuffer(text or b" ", np.uint8)
    zeros = np.flatnonzero(characters.take(starts[:-1], mode="clip") == ord("0"))
    longer = starts[zeros][starts[zeros + 1] - starts[zeros] > 1]
    return bool((characters[longer + 1] != ord(".")).any())


def _gappy_numbers(cells: pa.Array) -> pa.Array | None:
    """Python's None is a missing number, though among words it is a word."""
    if not pc.all(is_number(without(_probe(cells), ("None",))), min_count=0).as_py():
        return None
    cells = without(cells, ("None",))
    return _numbers(cells) if cells.null_count < len(cells) else None


def _comma_numbers(cells: pa.Array) -> pa.Array | None:
    if pc.any(pc.match_substring(cells, ".")).as_py():
        if not _all_match(cells, _GROUPED):
            return None
        cells = pc.replace_substring(cells, ".", "")
    return _gappy_numbers(pc.replace_substring(cells, ",", "."))


def _booleans(cells: pa.Array) -> pa.Array | None:
    return cells.cast(pa.bool_()) if _all_match(cells, "(?i)^(true|false)$") else None


def _lists(cells: pa.Array) -> pa.Array | None:
    if _all_match(cells, _NUMBER_ITEMS):
        if pc.any(pc.match_substring(cells, "...")).as_py():
            return None  # as text, it is refused if the column is used
        pieces = split_cells(pc.replace_substring(cells, ",", " "), " ")
    elif _all_match(cells, f"(?s){_QUOTED_ITEMS}|^\\[(null|None),.*\\]$"):
        between = r"""["']\s*,?\s*["']|["'],\s*(null|None)\b|^(null|None),"""
        pieces = _items(pc.split_pattern_regex(pc.utf8_trim(cells, "[] "), between))
    else:
        return None
    return pa.ListArray.from_arrays(pieces.offsets, typed(pieces.values), mask=pieces.is_null())
