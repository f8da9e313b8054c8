"""Axes: values to places from 0 to 100, with ticks at round numbers."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Unit = Literal["number", "percent", "whole"]


@dataclass(frozen=True)
class Tick:
    place: float
    text: str


@dataclass(frozen=True)
class Scale:
    low: float
    high: float

    @classmethod
    def around(cls, values: Iterable[float | None], margin: float = 0.06) -> "Scale":
        """With a margin at each end, except that data which start at 0 stay on the axis."""
        known = [value for value in values if value is not None] or [0.0]
        low, high = min(known), max(known)
        if math.isclose(low, high, rel_tol=1e-6, abs_tol=1e-9):
            room = abs(high) * 0.05 or 1.0
        else:
            room = (high - low) * margin
        return cls(low and low - room, high + room)

    def place(self, value: float) -> float:
        """Values beyond the ends are drawn at the ends."""
        return round(100 * min(max((value - self.low) / (self.high - self.low), 0.0), 1.0), 2)

    def ticks(self, unit: Unit = "number", most: int = 6) -> list[Tick]:
        least = (self.high - self.low) / most
        power = 10.0 ** math.floor(math.log10(least))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
        step = max(step, 1) if unit == "whole" else step
        shown_step = step * 100 if unit == "percent" else step
        digits = max(-math.floor(math.log10(shown_step) + 1e-9), 0)
        spec = f",.{digits}{'%' if unit == 'percent' else 'f'}"
        steps = range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)
        return [Tick(self.place(i * step), format(i * step, spec)) for i in steps]
