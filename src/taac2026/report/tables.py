"""Tables of records, whose cells may hold an error bar, a bar or a sparkline."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from taac2026.report.formats import Format, Json, between, percent, score
from taac2026.report.scales import Scale, Tick

Key = str | Callable[[Json], Any]
MOST_ROWS = 1000
LEAST_SPAN = 0.002  # of AUC, so that differences of nothing are not drawn large


@dataclass(frozen=True)
class Whisker:
    value: float  # places on the column's scale
    low: float
    high: float
    reference: float | None
    tone: str


@dataclass(frozen=True)
class Cell:
    text: str = ""
    order: float | None = None  # what a column of figures sorts by
    tag: str = ""
    tip: str = ""
    whisker: Whisker | None = None
    bar: float | None = None  # its length, out of 100
    spark: str = ""  # a path


@dataclass(frozen=True)
class Column:
    head: str
    cell: Callable[[Json], Cell]
    kind: str = "figure"  # or name, words, plot
    ticks: Sequence[Tick] = ()


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    columns: Sequence[Column]
    rows: list[list[Cell]]
    omitted: int
    folded: bool


def table(
    title: str,
    records: Sequence[Json],
    columns: Iterable[Column],
    note: str = "",
    *,
    folded: bool = False,
) -> Table | None:
    """With no records there is no table, and a column that holds nothing is left out."""
    if not records:
        return None
    filled = [(c, [c.cell(record) for record in records[:MOST_ROWS]]) for c in columns]
    kept = [(column, cells) for column, cells in filled if any(c != Cell() for c in cells)]
    rows = [list(row) for row in zip(*(cells for _, cells in kept), strict=True)]
    return Table(title, note, [c for c, _ in kept], rows, len(records) - len(rows), folded)


def name(head: str, key: Key = "name", tag: Key = lambda _: "") -> Column:
    return Column(head, lambda r: Cell(_get(r, key), tag=_get(r, tag)), "name")


def words(head: str, key: Key) -> Column:
    return Column(head, lambda r: Cell(_get(r, key) or ""), "words")


def figure(head: str, key: Key, style: Format = score) -> Column:
    def cell(record: Json) -> Cell:
        value = _get(record, key)
        return Cell() if value is None else Cell(style(value), value)

    return Column(head, cell)


def share(head: str, key: Key) -> Column:
    def cell(record: Json) -> Cell:
        value = _get(record, key)
        return Cell() if value is None else Cell(percent(value), value, bar=round(100 * value, 1))

    return Column(head, cell)


def interval_scale(records: Iterable[Json], key: str, reference: float | None) -> Scale:
    ends = [record[end] for record in records for end in (key, "low", "high")]
    return Scale.around(ends if reference is None else [*ends, reference, reference + LEAST_SPAN])


def estimate(
    head: str, key: str, style: Format, scale: Scale, reference: float | None
) -> list[Column]:
    """A value, its error bar against a reference line, and its interval in figures."""

    def whisker(record: Json) -> Cell:
        value, low, high = record[key], record["low"], record["high"]
        if value is None or not scale.low <= value <= scale.high:
            return Cell()
        start, stop = map(scale.place, (value, value) if low is None else (low, high))
        line = None if reference is None else scale.place(reference)
        drawn = Whisker(scale.place(value), start, stop, line, _tone(record, reference))
        tip = f"{head} {style(value)}\n95% interval {between(low, high, style)}"
        return Cell(tip=tip, whisker=drawn)

    def ends(record: Json) -> Cell:
        low, high = record["low"], record["high"]
        return Cell() if low is None else Cell(between(low, high, style), low)

    return [
        figure(head, key, style),
        Column("", whisker, "plot", scale.ticks(most=5)),
        Column("95% interval", ends),
    ]


def sparkline(head: str, key: str) -> Column:
    """Shares over time, all on one scale from 0 to 1, so that noise looks flat."""

    def cell(record: Json) -> Cell:
        shares = record[key]
        known = [(i, value) for i, value in enumerate(shares) if value is not None]
        if len(known) < 2:
            return Cell()
        step = 100 / (len(shares) - 1)
        path = " ".join(f"{i * step:.0f},{100 - 100 * value:.0f}" for i, value in known)
        values = [value for _, value in known]
        tip = f"{head}, oldest first\n{', '.join(map(percent, shares))}"
        return Cell(order=max(values) - min(values), tip=tip, spark=path)

    return Column(head, cell)


def _tone(record: Json, reference: float | None) -> str:
    """An error bar takes a colour only where it is clear of the reference."""
    if reference is None:
        return "above"
    if record["low"] is None or record.get("too_small"):
        return "unclear"
    if record["low"] > reference:
        return "above"
    return "below" if record["high"] < reference else "unclear"


def _get(record: Json, key: Key) -> Any:
    return record[key] if isinstance(key, str) else key(record)
