"""The last row of a text table, which may hold totals or be cut short."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from taac2026.data.names import quoted

_TOTAL = re.compile(r"(?i)\s*((grand |sub)?totals?|sum|合计|总计|汇总)[:\uff1a]?\s*(\(.*\))?\s*")
_ENOUGH_ROWS = 20


def last_row_fault(rows: pa.Table, is_ended: bool) -> str | None:
    """What is wrong with it, if anything. `rows` holds text, and `is_ended` is by a line break."""
    if rows.num_rows < 3:
        return None
    cells = next((column for column in rows.columns if column[-1].is_valid), None)
    if cells is not None and _TOTAL.fullmatch(cells[-1].as_py()) and _is_unique(cells):
        return f"is a row of totals ({quoted(cells[-1])}). Remove it."
    if not is_ended and rows.num_rows > _ENOUGH_ROWS and _is_cut(rows.columns[-1]):
        return (
            f"seems cut off, at {quoted(rows.columns[-1][-1].as_py() or '')}. Copy the file "
            "again, or add a final line break if the line is whole."
        )
    return None


def _is_unique(cells: pa.ChunkedArray) -> bool:
    return pc.sum(pc.equal(cells, cells[-1])).as_py() == 1


def _is_cut(cells: pa.ChunkedArray) -> bool:
    """Whether the last cell is the only empty one, the only short one, or the start of a word."""
    last, others = cells[-1].as_py(), cells[:-1]
    if last is None:
        return others.null_count == 0
    lengths = pc.unique(pc.binary_length(others).drop_null()).to_pylist()
    if len(lengths) == 1:
        return len(last.encode()) < lengths[0]
    is_word = last.isalpha() and len(pc.unique(others)) * 5 < len(others)
    return is_word and _is_unique(cells) and bool(pc.any(pc.starts_with(others, last)).as_py())
