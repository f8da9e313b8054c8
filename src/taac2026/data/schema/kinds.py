"""What the columns of an ordinary table hold, judged from their values."""

import re
import shlex
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from taac2026.data.columns import NULL_KEY, flags, keys, list_lengths, lists, single
from taac2026.data.layout import Kind, Side
from taac2026.data.source import Source, within
from taac2026.data.values.cells import NULL_WORDS, is_number, refuse_elided, typed, without
from taac2026.data.values.faults import refuse
from taac2026.data.values.types import are_whole, is_list, is_text

SAMPLE_ROWS = 100_000

_FEW_VALUES = 30
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|code|zip))\s*$|[a-z](Id|ID)$")
_SIGN = r"[-(\x{2212}]?"
_DIGITS = (
    r"(\p{Nd}+([.,\x{ff0e}]\p{Nd}+)?|\d{1,3}([,' \x{a0}\x{202f}]\d{3})+([.,]\d+)?"
    r"|\d{1,3}(\.\d{3})+(,\d+)?)"
)
_DECORATED = f"^{_SIGN}[$€£¥]?{_SIGN}{_DIGITS} ?[-)%€]?$"  # such as $1,200, (35) and 12%
_WITH_UNIT = r"^-?\d[\d,.]* [^\d\s]{1,6}$"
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
        return "category" if _ID_NAME.search(name) or _are_codes(sample) else "number"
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


def refuse_strays(source: Source, name: str, sample: pa.Array, *, is_feature: bool = True) -> None:
    """Numbers or lists that a few odd cells turned into text must not pass for categories."""
    if not is_text(sample.type):
        return
    filled = without(sample, NULL_WORDS).drop_null()
    distinct, counts = pc.value_counts(filled).flatten()

    def prevail(matches: pa.Array) -> bool:
        most = flags(matches)
        ratio = most.sum() / max((~most).sum(), 1)
        return bool(ratio >= 5 or (ratio >= 1 and counts.to_numpy()[most].sum() > len(sample) / 2))

    def is_bracketed(cells: pa.Array) -> pa.Array:
        return pc.match_substring_regex(cells, r"(?s)^\[\s*[-\d\"'\]].*\]$|^\[\]$")

    pattern = f"{_DECORATED}|{_WITH_UNIT}" if len(distinct) > _FEW_VALUES else _DECORATED
    plain, numeric = is_number(distinct), pc.match_substring_regex(distinct, pattern)
    if prevail(pc.or_(plain, numeric)):
        # Among codes a word is one more code. A cell such as 1,200 shows that they are amounts.
        is_decorated = flags(pc.and_not(numeric, plain)).any() and not _ID_NAME.search(name)
        values = typed(filled.filter(is_number(filled)))
        if not is_decorated and kind_of(name, values.type, values) == "category":
            return
        fits, noun, retype = is_number, "a plain number", "category"
    elif prevail(is_bracketed(distinct)):
        fits, noun, retype = is_bracketed, "a list", "categories"
    else:
        return

    options = f", or pass --type {shlex.quote(f'{name}={retype}')} or --ignore {shlex.quote(name)}"

    def check(first_row: int, batch: pa.Table) -> None:
        with source.located(name, batch[name], first_row):
            refuse_elided(batch[name])
            refuse(
                flags(pc.invert(fits(without(batch[name], NULL_WORDS)))),
                f"is not {noun}, as the column seems to need. Correct or empty the cell"
                f"{options if is_feature else ''}.",
            )

    list(source.scan([name], check))


def check_slicing_column(source: Source, name: str) -> None:
    """A few values make sound slices, whatever their type. Many numbers are cut into ranges."""
    if is_text(source.type_of(name)):
        sample = sample_rows(source, [name])[name]
        if len(sample.unique()) > _FEW_VALUES:
            refuse_strays(source, name, sample, is_feature=False)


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
