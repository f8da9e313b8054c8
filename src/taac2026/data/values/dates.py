"""Dates in text, and dates packed into integers, as epoch microseconds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from taac2026.data.columns import flags
from taac2026.data.values.cells import try_cast
from taac2026.data.values.faults import refuse

SECOND = 1_000_000
Ints = NDArray[np.int64]

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]*"
_DATE = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<a>\d{{4}}|\d\d?|{_MONTH})(?P<mark>[-/. 年])(?P<b>\d\d?|{_MONTH})(?:[-/. 月]|, )"
    r"(?P<c>\d{4}|\d\d?)日?"
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<part>\d+))?)?"
    r" ?(?P<noon>[ap]m)? ?"
    r"(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[-+])(?P<zone_h>\d\d?):?(?P<zone_m>\d\d)?)?)?$"
)
_REMEDY = "Write times as 2026-01-31 08:00:00, or as epoch seconds."


def is_date(cells: pa.Array) -> pa.Array:
    """Whether each cell is spelled like a date. Without a full year or a time, 1.2.3 is not."""
    certain = pc.match_substring_regex(cells, r"(19|20)\d\d|:|^\d\d?/\d\d?/\d\d$")
    return pc.and_(pc.match_substring_regex(cells, _DATE), certain)


def parse_dates(cells: pa.Array) -> Ints:
    """Cells without nulls. A time without a zone counts as UTC."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        if (parsed := try_cast(cells, kind)) is not None:
            return parsed.cast(pa.int64()).to_numpy()
    found = pc.extract_regex(pc.utf8_trim_whitespace(cells), _DATE)
    refuse(flags(found.is_null()), f"is not a time. {_REMEDY}")

    def given(group: str) -> NDArray[np.bool_]:
        return flags(pc.not_equal(found.field(group), ""))

    def number(group: str) -> Ints:
        return pc.utf8_lpad(found.field(group), 1, "0").cast(pa.int64()).to_numpy()

    zoned = given("zone")
    if zoned.any():
        refuse(~zoned, "has no zone, though other times do. Give all a zone, or none.")
    hour, noon = number("hour"), pc.utf8_lower(found.field("noon"))
    hour = np.where(given("noon"), hour % 12 + 12 * flags(pc.equal(noon, "pm")), hour)
    times, valid = _calendar(*_year_month_day(found), hour, number("minute"), number("second"))
    refuse(~valid, f"is not in the calendar. {_REMEDY}")
    part = pc.utf8_slice_codeunits(pc.utf8_rpad(found.field("part"), 6, "0"), 0, 6)
    ahead = (number("zone_h") * 60 + number("zone_m")) * 60 * SECOND
    behind = flags(pc.equal(found.field("sign"), "-"))
    return times + part.cast(pa.int64()).to_numpy() - np.where(behind, -ahead, ahead)


def packed_dates(values: Ints) -> tuple[Ints, NDArray[np.bool_]] | None:
    """Times and their validity, if most values read yyyymmdd, perhaps with hh, mm and ss."""
    usual = values[values > 0]  # 0 and -1 often stand for none
    usual = usual[:: len(usual) // 1000 + 1]
    digits = len(str(int(np.median(usual)))) if len(usual) else 0
    if digits not in (8, 10, 12, 14):
        return None

    def unpack(some: Ints) -> tuple[Ints, NDArray[np.bool_]]:
        full = some * 10 ** (14 - digits)
        year = full // 10**10
        times, valid = _calendar(year, *(full // 10**shift % 100 for shift in (8, 6, 4, 2, 0)))
        return times, valid & (year >= 1970) & (year < 2100)

    return unpack(values) if unpack(usual)[1].mean() > 0.9 else None


def _year_month_day(found: pa.StructArray) -> tuple[Ints, Ints, Ints]:
    (a, a_named), (b, b_named), (c, _) = (_date_number(found.field(group)) for group in "abc")
    year_first = flags(pc.match_substring_regex(found.field("a"), r"^\d{4}$"))
    short = ~year_first & (pc.utf8_length(found.field("c")).to_numpy() < 4)
    refuse(short, f"is ambiguous without a full year. {_REMEDY}")
    unsettled = ~(year_first | a_named | b_named | flags(pc.equal(found.field("mark"), ".")))
    day_first, month_first = (a[unsettled] > 12).any(), (b[unsettled] > 12).any()
    if day_first == month_first:
        refuse(unsettled & (a != b), f"could have the day or the month first. {_REMEDY}")
    swapped = a_named | (unsettled & month_first)
    day = np.where(year_first, c, np.where(swapped, b, a))
    return np.where(year_first, a, c), np.where(swapped, a, b), day


def _date_number(cells: pa.Array) -> tuple[Ints, NDArray[np.bool_]]:
    """The number in each cell, and whether it was the name of a month."""
    month = pc.index_in(pc.utf8_lower(pc.utf8_slice_codeunits(cells, 0, 3)), pa.array(_MONTHS))
    number = pc.if_else(month.is_null(), cells, None).cast(pa.int64())
    return pc.coalesce(number, pc.add(month, 1)).to_numpy(), flags(month.is_valid())


def _calendar(*fields: Ints) -> tuple[Ints, NDArray[np.bool_]]:
    year, month, day, hour, minute, second = fields
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    start, end = (m.astype("datetime64[D]").astype(np.int64) for m in (months, months + 1))
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    valid &= (hour < 24) & (minute < 60) & (second <= 60)
    return ((((start + day - 1) * 24 + hour) * 60 + minute) * 60 + second) * SECOND, valid
