"""The level of the final model's probabilities."""

import numpy as np
from numpy.typing import NDArray

from taac2026.domain.calibration import Platt, sigmoid
from taac2026.domain.split import Rows
from taac2026.training.lessons import Lessons


def expected_rate(lessons: Lessons) -> float:
    """The tail's positive rate, drawn to the whole window's as far as chance explains the gap."""
    tail, overall = lessons.rate(lessons.tail), lessons.rate(lessons.rows)
    weights = lessons.weights[lessons.tail].astype(np.float64)
    chance = overall * (1 - overall) * (weights**2).sum() / max(weights.sum() ** 2, 1e-12)
    real_share = max(0.0, 1 - 4 * chance / max((tail - overall) ** 2, 1e-18))
    return overall + real_share * (tail - overall)


def level(slope: float, logits: NDArray[np.float32], rows: Rows, lessons: Lessons) -> Platt:
    """The map with this slope under which these rows' mean probability is the expected rate."""
    scaled, weights = Platt(slope)(logits), lessons.weights[rows] + 1e-12
    target = expected_rate(lessons)
    low, high = -scaled.max() - 40, -scaled.min() + 40
    while (middle := (low + high) / 2) not in (low, high) and high - low > 1e-6:
        too_low = np.average(sigmoid(scaled + middle), weights=weights) < target
        low, high = (middle, high) if too_low else (low, middle)
    return Platt(slope, float(middle))
