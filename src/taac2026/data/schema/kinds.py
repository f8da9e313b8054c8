"""What the columns of an ordinary table hold, judged from their values."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from taac2026.data.columns import NULL_KEY, keys, list_lengths, lists, single
from taac2026.data.layout import Kind, Side
from taac2026.data.source import Source, within
from taac2026.data.values.cells import NULL_WORDS, typed, without
from taac2026.data.values.types import are_whole, is_list, is_text

SAMPLE_ROWS = 100_000

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|code|zip))\s*$|[a-z](Id|ID)$")
_SEPARATORS = "|;,^\t\x01"


def sample_rows(source: Source, columns: Sequence[str]) -> dict[str, pa.Array]:
    """The same rows whatever the format. A list is reduced to a stand-in, to stay narrow."""
    rows = None
    if source.rows > SAMPLE_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(source.rows, SAMPLE_ROWS, replace=False))

    def pick(first_row: int, batch: pa.Table) -> list[pa.Array]:
        picked = (
            batch if rows is None else batch.take(within(rows, first_row, len(batch)))
        ).columns
        return [_stand_in(cells) if is_list(cells.type) else single(cells) for cells in picked]

    batches = list(source.scan(columns, pick)) if columns else []
    return {name: pa.concat_arrays([b[i] for b in batches]) for i, name in enumerate(columns)}


def _stand_in(cells: pa.ChunkedArray) -> pa.Array:
    """Equal for equal lists, and seldom for others."""
    offsets, values, _ = lists(cells)
    filled = np.flatnonzero(np.diff(offsets))
    result = list_lengths(cells).astype(np.int64)
    result[filled] += 31 * keys(values.take(offsets[filled]))
    result[filled] += 961 * keys(values.take(offsets[filled + 1] - 1))
    return pa.array(result)


def kind_of(name: str, kind: pa.DataType, sample: pa.Array) -> Kind:
    if is_list(kind):
        return "vector" if pa.types.is_floating(kind.value_type) else "categories"
    if pa.types.is_duration(kind) or pa.types.is_time(kind):
        return "number"
    if is_text(kind) and _holds_fractions(sample):
        return "number"
    if pa.types.is_integer(kind) or (pa.types.is_floating(kind) and are_whole(sample)):
        return "category" if ID_NAME.search(name) or _are_codes(sample) else "number"
    return "number" if pa.types.is_floating(kind) else "category"


def _holds_fractions(texts: pa.Array) -> bool:
    """Numbers that were stored as text. Whole ones stay categories, since ids are kept so."""
    values = typed(without(texts, NULL_WORDS))
    return pa.types.is_floating(values.type) and not are_whole(values)


def _are_codes(sample: pa.Array) -> bool:
    """Quantities crowd at one end or around a centre, and neighbours are about equally common.

    Codes spread evenly over their range, and each is as common as it likes.
    """
    values = keys(sample)
    distinct, counts = np.unique(values[(values != NULL_KEY) & (values != -1)], return_counts=True)
    if len(distinct) == 0:
        return False
    if np.median(np.abs(distinct)) > 1e12:
        return True
    if len(distinct) < 20 or distinct[0] < 0 or np.gcd.reduce(np.diff(distinct)) > 1:
        return False
    if (distinct % 5 == 0).mean() > 0.6 or counts[distinct % 10 == 0].sum() > 0.6 * counts.sum():
        return False  # round amounts
    span = float(distinct[-1] - distinct[0])
    low, middle, high = (np.quantile(distinct, [0.25, 0.5, 0.75]) - distinct[0]) / span
    even = 0.3 < middle < 0.7 and high - low > 0.3
    # Between neighbours, counting noise alone gives this a mean of 1.
    roughness = np.mean(np.diff(counts) ** 2 / (counts[1:] + counts[:-1]))
    scattered = span > 20 * len(distinct) and counts.mean() > 3
    jagged = roughness > 3 and np.abs(np.diff(np.log(counts))).mean() > 0.5
    return bool(even and (scattered or jagged))


def counts_rows(sample: pa.Array, rows: int) -> bool:
    """Whether a column just numbers the rows."""
    if not pa.types.is_integer(sample.type) or sample.null_count or len(sample) < 20:
        return False
    values = keys(sample)
    return bool((np.diff(values) > 0).all() and int(values[-1]) - int(values[0]) < 2 * rows)


def separator_of(sample: pa.Array) -> str:
    """What joins the items of lists that are held as text."""
    uses = {mark: pc.sum(pc.match_substring(sample, mark)).as_py() or 0 for mark in _SEPARATORS}
    return max(uses, key=uses.__getitem__) if any(uses.values()) else " "


def repeats(ids: pa.Array) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Pairs of rows that have the same id."""
    values = keys(ids)
    order = np.argsort(values, kind="stable")
    same = (values[order[1:]] == values[order[:-1]]) & (values[order[1:]] != NULL_KEY)
    return order[:-1][same], order[1:][same]


def side_of(sample: pa.Array, pairs: dict[Side, tuple[NDArray, NDArray]]) -> Side:
    """The id whose rows (almost) always agree on the field, where chance would not do that."""
    if not pairs or pa.types.is_null(sample.type):
        return "context"
    codes = sample.dictionary_encode(null_encoding="encode").indices.to_numpy()
    chance = 1 - np.sum((np.bincount(codes) / len(codes)) ** 2)  # that any two rows differ
    for side, (first, second) in pairs.items():
        expected = chance * len(first)
        if expected >= 10 and (codes[first] != codes[second]).sum() <= 0.02 * expected:
            return side
    return "context"
