"""Times of any spelling as integers: epoch microseconds, or a counter's own values."""

import math
import re
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from taac2026.data.columns import Column, flags, numbers, single
from taac2026.data.names import plain_name
from taac2026.data.values.cells import is_number, typed
from taac2026.data.values.dates import SECOND, Ints, is_date, packed_dates, parse_dates
from taac2026.data.values.faults import CellError, refuse
from taac2026.data.values.types import is_text
from taac2026.errors import InputError

NEVER = int(np.iinfo(np.int64).max)

_EPOCHS = (631_152_000, 4_102_444_800)  # 1990 to 2100, in seconds
_UNITS = (1, 10**3, 10**6, 10**9)  # ticks in a second
_YEAR = 365 * 86_400
_LIMIT = 2**61  # wild times are held to this, so that differences cannot overflow
_SPANS = {"s": 1, "m": 60, "min": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_TIME_NAME = re.compile(r"time|date|epoch|(^|_)(ts|dt|ds|at|day)$")


class Times(NamedTuple):
    values: Ints  # NEVER where null
    clock: bool  # epoch microseconds, as against a plain counter


def to_times(column: Column, scale: int = 1) -> Times:
    """A counter's values are multiplied by `scale`. Raises `CellError`."""
    column = single(column)
    if is_text(column.type):
        column = typed(column)
    known = ~flags(column.is_null(nan_is_null=True))
    if not known.any():
        return Times(np.full(len(column), NEVER), False)
    if known.all():
        return _known_times(column, scale)
    try:
        times = _known_times(column.filter(known), scale)
    except CellError as error:
        raise CellError(int(np.flatnonzero(known)[error.position]), error.complaint) from None
    values = np.full(len(column), NEVER)
    values[known] = times.values
    return Times(values, times.clock)


def epoch_unit(values: np.ndarray) -> int | None:
    """Ticks in a second, if the typical value is an epoch time. 0 and -1 often stand for none."""
    some = values[:: len(values) // 100_000 + 1]
    some = some[some > 0] if (some > 0).any() else values[values > 0]
    typical = float(np.median(some)) if len(some) else 0
    return next((unit for unit in _UNITS if _EPOCHS[0] <= typical / unit < _EPOCHS[1]), None)


def looks_like_times(name: str, sample: pa.Array) -> bool:
    """Whether a column that nobody declared holds dates or epoch times."""
    if pa.types.is_timestamp(sample.type) or pa.types.is_date(sample.type):
        return True
    sample = sample.drop_null()
    if is_text(sample.type):
        sample = typed(sample[:: len(sample) // 1000 + 1]).drop_null()
    if is_text(sample.type):
        return bool(flags(is_date(sample)).mean() > 0.5)
    if not (pa.types.is_integer(sample.type) or pa.types.is_floating(sample.type)):
        return False
    values = numbers(sample)
    values = values[(values > 0) & (values < 2.0**63)]
    if not len(values):
        return False
    if packed_dates(values.astype(np.int64)) is not None:
        return True
    if (unit := epoch_unit(values)) is None:
        return False
    # Ten-digit ids and amounts read as epoch seconds too, but they spread over decades.
    low, high = np.quantile(values, [0.05, 0.95]) / unit
    recent = low > 30 * _YEAR and high < 70 * _YEAR and high - low < 10 * _YEAR
    name = plain_name(name)
    return bool(_TIME_NAME.search(name) or (recent and not name.endswith("id")))


def parse_moment(text: str, clock: bool, scale: int) -> int:
    """--split-time, in the unit of the rows' times."""
    if not clock:
        return _count(text, scale, "--split-time")
    try:
        times = to_times(pa.array([text]))
    except CellError as error:
        raise InputError(f"--split-time {text!r} {error.complaint}") from None
    if not times.clock:
        raise InputError(f"--split-time {text!r} is no date. Give 2026-01-31 or an epoch time.")
    return int(times.values[0])


def parse_span(text: str, clock: bool, scale: int) -> int:
    """--gap, in the unit of the rows' times."""
    if not clock:
        span = _count(text, scale, "--gap")
    elif match := re.fullmatch(r"(\d+\.?\d*) ?(s|min|m|h|d|w|)", text.strip().lower()):
        span = int(Decimal(match[1]) * _SPANS[match[2] or "s"] * SECOND)
    else:
        span = -1
    if not 0 <= span < _LIMIT:
        raise InputError(f"--gap takes a span such as 90s, 30m, 6h or 2d, not {text!r}.")
    return span


def _count(text: str, scale: int, option: str) -> int:
    if not re.fullmatch(r"-?\d{1,18}(\.\d*)?", text.strip()):
        raise InputError(
            f"{option} takes a plain number here, not {text!r}: the rows have no dates, only "
            "a counter or their order."
        )
    return math.ceil(Decimal(text) * scale)


def _known_times(column: pa.Array, scale: int) -> Times:
    kind = column.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        micros = column.cast(pa.timestamp("us", getattr(kind, "tz", None)), safe=False)
        return Times(micros.cast(pa.int64()).to_numpy(), True)
    if is_text(kind):
        numeric = flags(is_number(column[:: len(column) // 1000 + 1]))
        if numeric.mean() <= 0.5:
            return Times(parse_dates(column), True)
        refuse(~flags(is_number(column)), "is not a time, as the other rows have. Correct it.")
        column = column.cast(pa.float64())
    elif not (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        raise CellError(0, "is not a time. Name a column of dates, epoch times or counts.")

    fractions = None
    if pa.types.is_floating(column.type):
        floats = numbers(column)
        refuse(np.abs(floats) >= 2.0**63, "is not a time. Correct it.")
        whole = np.floor(floats)
        values, fractions = whole.astype(np.int64), floats - whole
    else:
        values = column.cast(pa.int64(), safe=False).to_numpy()
    if (packed := packed_dates(values)) is not None:
        refuse(~packed[1] & (values > 0), "is not in the calendar. Correct it.")
        return Times(np.where(packed[1], packed[0], 0), True)
    unit = epoch_unit(values)
    times = _micros(values, unit) if unit else values * scale
    if fractions is not None:
        times = times + np.round(fractions * (SECOND / unit if unit else scale)).astype(np.int64)
    return Times(times, unit is not None)


def _micros(values: Ints, usual: int) -> Ints:
    """Shards may disagree on the unit, so a value that is a likely time in another takes that."""

    def convert(some: Ints, unit: int) -> Ints:
        if unit > SECOND:
            return some // (unit // SECOND)
        factor = SECOND // unit
        return np.clip(some, -_LIMIT // factor, _LIMIT // factor) * factor

    micros = convert(values, usual)
    odd = np.flatnonzero((values < _EPOCHS[0] * usual) | (values >= _EPOCHS[1] * usual))
    for unit in _UNITS:
        rows = odd[(values[odd] >= _EPOCHS[0] * unit) & (values[odd] < _EPOCHS[1] * unit)]
        micros[rows] = convert(values[rows], unit)
    return micros
