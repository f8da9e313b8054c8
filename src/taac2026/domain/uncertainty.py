"""From each row's influence on a metric to an interval or a test.

To first order, a metric's error is the sum of its rows' influences. Independent units (rows, or
clusters of rows) then give its variance as a sum of squares, with no resampling.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from taac2026.domain.ids import Codes, add_by_code, as_ids, number_ids
from taac2026.domain.inputs import Labels, Values, Weights, weigh
from taac2026.domain.kernels import BLOCK, in_blocks

TAIL = 0.025  # on each side of a 95% interval
NORMAL_QUANTILE = 1.959963984540054

ByBlock = Callable[[slice], NDArray[Any]]  # a value for each row of a block


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference:
    """A difference, its 95% interval, and the two-sided p-value of there being none."""

    delta: float
    low: float
    high: float
    p_value: float


UNDEFINED = Estimate(math.nan, math.nan, math.nan)


@dataclass(frozen=True)
class Noise:
    """A variance, and the degrees of freedom with which it is known."""

    variance: float
    freedom: float = math.inf

    def __add__(self, other: "Noise") -> "Noise":
        """The noise of a sum of independent terms, by Welch and Satterthwaite."""
        variance = self.variance + other.variance
        doubt = sum(n.variance**2 / n.freedom for n in (self, other) if n.variance > 0)
        return Noise(variance, variance**2 / doubt if doubt else math.inf)

    @property
    def margin(self) -> float:
        if self.freedom == math.inf:
            return NORMAL_QUANTILE * math.sqrt(self.variance)
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, 1 - TAIL)) * math.sqrt(self.variance)

    def around(self, value: float, highest: float) -> Estimate:
        low, high = np.clip([value - self.margin, value + self.margin], 0, highest).tolist()
        return Estimate(value, low, high)

    def around_share(self, value: float, pairs: Callable[[], float]) -> Estimate:
        """Symmetric on the logit scale, which follows the skew of a share near 0 or 1.

        Perfect order shows no variance. But k independent `pairs` are all in order with a chance
        of only share^k, which bounds the share.
        """
        if math.isnan(self.variance):
            return Estimate(value, math.nan, math.nan)
        if min(value, 1 - value) < 1e-14:
            bound = TAIL ** (1 / pairs())
            return Estimate(value, bound, 1.0) if value > 0.5 else Estimate(value, 0.0, 1 - bound)
        shrink = math.exp(-min(self.margin / (value * (1 - value)), 700))
        low = value * shrink / (value * shrink + (1 - value))
        return Estimate(value, low, value / (value + (1 - value) * shrink))

    def test(self, delta: float) -> Difference:
        if self.variance == 0:
            return Difference(delta, delta, delta, float(delta == 0))
        distance = abs(delta) / math.sqrt(self.variance)
        if self.freedom == math.inf:
            p_value = math.erfc(distance / math.sqrt(2))
        else:
            from scipy.special import stdtr

            p_value = 2 * float(stdtr(self.freedom, -distance))
        return Difference(delta, delta - self.margin, delta + self.margin, p_value)


NO_NOISE = Noise(0.0)


@dataclass(frozen=True)
class Clusters:
    codes: Codes
    count: int

    def sums(self, values: ByBlock) -> NDArray[np.float64]:
        sums = np.zeros(self.count)
        for start in range(0, len(self.codes), BLOCK):
            block = slice(start, start + BLOCK)
            add_by_code(self.codes[block], np.asarray(values(block), np.float64), sums)
        return sums


def as_clusters(ids: Values | None, rows: int) -> Clusters | None:
    """None when no id repeats, since the rows are then the units."""
    if ids is None:
        return None
    codes, count = number_ids(as_ids(ids, rows, "clusters"))
    return Clusters(codes, count) if count < rows else None


class Units:
    """The independent units of a sample, each with its leverage: its share of the weight.

    A unit pulls the estimate towards itself, which hides that share of its own variance. Putting
    it back is the usual n / (n - 1) for equal rows, and matters when a few users are heavy.
    """

    def __init__(
        self, rows: int, weights: Weights, clusters: Clusters | None, classes: Labels | None = None
    ) -> None:
        """With `classes`, a share is of the unit's own class, as suits a metric of pairs."""
        self.clusters, self.size = clusters, rows if clusters is None else clusters.count

        def weight_in(label: int) -> ByBlock:
            if classes is None:
                return lambda b: weigh(np.ones(len(range(rows)[b])), weights, b)
            return lambda b: weigh(classes[b] == label, weights, b)

        sides = [weight_in(label) for label in ((0,) if classes is None else (0, 1))]
        totals = [_total(side, rows) or math.nan for side in sides]
        self.freedom = math.inf
        self._leverage: ByBlock = lambda b: np.add.reduce(
            [side(b) * (1 / total) for side, total in zip(sides, totals, strict=True)]
        )
        if clusters is not None:
            leverage = np.zeros(clusters.count)
            for side, total in zip(sides, totals, strict=True):
                shares = clusters.sums(side)
                shares /= total
                np.maximum(leverage, shares, out=leverage)
            self._leverage = leverage.__getitem__
            self.freedom = max(self.effective_count() - 1, 1)

    def effective_count(self) -> float:
        """Kish's: how many equal units would tell as much."""
        squares = _total(lambda block: np.square(self._leverage(block)), self.size)
        return _total(self._leverage, self.size) ** 2 / squares if squares else math.nan

    def noise(self, influence: ByBlock) -> Noise:
        """The variance is NaN where one unit holds all the weight."""
        if self.clusters is not None:
            influence = self.clusters.sums(influence).__getitem__

        def variances(block: slice) -> NDArray[np.float64]:
            rest = 1 - self._leverage(block)
            rest[rest < 1e-12] = math.nan
            return np.square(influence(block)) / rest

        return Noise(_total(variances, self.size), self.freedom)


def _total(values: ByBlock, size: int) -> float:
    return sum(in_blocks(lambda block: float(values(block).sum()), size))
