"""Charts as data. Places are percentages, so a chart stretches while its text keeps its size."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from taac2026.report.scales import Scale, Tick, Unit

Style = Literal["line", "curve", "area", "dots", "guide"]  # a line shows its points; a curve not
MOST_POINTS = 250
COLOURS = 8  # as in page.css


@dataclass(frozen=True)
class Point:
    x: float | None
    y: float | None
    tip: str = ""
    low: float | None = None  # an error bar on y
    high: float | None = None
    label: str = ""


@dataclass(frozen=True)
class Series:
    name: str  # for the legend, if not empty
    points: Sequence[Point]
    style: Style = "line"
    colour: int = 0  # set by its position in the chart

    @property
    def path(self) -> str:
        return " ".join(f"{point.x},{point.y}" for point in self.points)


@dataclass(frozen=True)
class Axis:
    title: str = ""
    unit: Unit = "number"
    holds: tuple[float, ...] = ()  # values that it must reach
    tight: bool = False  # no margin past the values
    labels: tuple[tuple[float, str], ...] = ()  # in place of round ticks

    def scale(self, values: Iterable[float | None]) -> Scale:
        held = [*self.holds, *values]
        return Scale.around(held, margin=0) if self.tight else Scale.around(held)

    def ticks(self, scale: Scale) -> list[Tick]:
        named = [Tick(scale.place(value), text) for value, text in self.labels]
        return named or scale.ticks(self.unit)


@dataclass(frozen=True)
class Chart:
    """Its points are placed already, with y running down."""

    title: str
    caption: str
    x_title: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    series: list[Series]


def chart(
    title: str, x: Axis, y: Axis, series: Sequence[Series], caption: str = ""
) -> Chart | None:
    """Undefined points are left out, and with none left there is no chart."""
    defined = [replace(one, points=_drawable(one.points)) for one in series]
    if not any(one.points and one.style != "guide" for one in defined):
        return None
    points = [point for one in defined for point in one.points]
    across = x.scale(point.x for point in points)
    up = y.scale(value for point in points for value in (point.y, point.low, point.high))

    def down(value: float | None) -> float | None:
        return None if value is None else round(100 - up.place(value), 2)

    def placed(p: Point) -> Point:
        return replace(p, x=across.place(p.x or 0), y=down(p.y), low=down(p.low), high=down(p.high))

    drawn = [
        replace(
            one,
            points=[placed(point) for point in one.points],
            colour=position % COLOURS,
        )
        for position, one in enumerate(defined)
        if one.points
    ]
    y_ticks = [replace(tick, place=round(100 - tick.place, 2)) for tick in y.ticks(up)]
    return Chart(title, caption, x.title, x.ticks(across), y_ticks, drawn)


def guide(name: str, start: tuple[float, float | None], end: tuple[float, float | None]) -> Series:
    """A dashed line to read the data against."""
    return Series(name, [Point(*start), Point(*end)], "guide")


def _drawable(points: Sequence[Point]) -> list[Point]:
    known = [point for point in points if point.x is not None and point.y is not None]
    return known[:-1][:: math.ceil(len(known) / MOST_POINTS) or 1] + known[-1:]
