import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

from taac2026.data.scored.scored import Scored
from taac2026.diagnostics.ranking import ranking_section


def test_curves_are_exact_points_and_the_overlap_is_that_of_two_normals():
    rng = np.random.default_rng(0)
    y = (rng.random(50_000) < 0.2).astype(np.int8)
    scores, weights = (rng.normal(size=len(y)) + y).round(2), rng.integers(3, size=len(y)) * 1.0
    section = ranking_section(Scored(y, scores, expit(scores), weights=weights))
    curves = section.curves
    assert len(curves.threshold) <= 202
    above = (expit(scores) >= curves.threshold[:, None]) * weights
    assert curves.recall == pytest.approx(above @ y / (weights @ y))
    assert curves.false_positive_rate == pytest.approx(above @ (1 - y) / (weights @ (1 - y)))
    assert curves.precision == pytest.approx(above @ y / above.sum(axis=1))
    assert section.histograms.overlap == pytest.approx(2 * norm.cdf(-0.5), abs=0.02)


def test_equal_scores_overlap_wholly_and_one_class_says_so():
    scores = np.full(4, 0.3)
    section = ranking_section(Scored(np.array([1, 0, 0, 0], np.int8), scores, scores))
    assert section.histograms.overlap == pytest.approx(1)
    assert section.curves.precision.tolist() == [0.25]
    assert "one class" in ranking_section(Scored(np.ones(4, np.int8), scores, scores)).note
