import math

import numpy as np
import pytest
from scipy.special import expit
from scoring import draw_scores
from sklearn.calibration import calibration_curve
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from taac2026.domain.metrics import Platt, binary_auc, calibration, fit_platt


def test_agrees_with_scikit_learn():
    y, z = draw_scores(5000)
    p = expit(1.5 * z)
    observed, predicted = calibration_curve(y, p, n_bins=10, strategy="quantile")
    found = calibration(y, p)
    assert [point.observed for point in found.curve] == pytest.approx(observed)
    assert [point.predicted for point in found.curve] == pytest.approx(predicted)
    assert found.ece == pytest.approx(np.abs(observed - predicted).mean())
    assert found.ratio == pytest.approx(p.mean() / y.mean())
    entropy = log_loss(y, np.full(len(y), y.mean()))
    assert found.normalized_entropy == pytest.approx(log_loss(y, p) / entropy)


def test_equal_probabilities_share_a_bin_and_weights_count():
    found = calibration([1, 0, 0, 0], [0.25] * 4, weights=[3, 1, 1, 1])
    assert (len(found.curve), found.ratio, found.ece) == (1, 0.5, 0.25)


def test_no_positives_leaves_the_ratios_undefined():
    found = calibration([0, 0], [0.1, 0.3])
    assert math.isnan(found.ratio) and math.isnan(found.normalized_entropy)
    assert found.ece == pytest.approx(0.2)


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (0.5, 2), (30, -50)])
def test_platt_agrees_with_logistic_regression(scale, shift):
    y, z = draw_scores(20_000)
    x, w = scale * z + shift, np.random.default_rng(1).random(len(y))
    model = LogisticRegression(C=1e9, tol=1e-9).fit(x[:, None], y, sample_weight=w)
    expected = model.decision_function(x[:, None])
    np.testing.assert_allclose(fit_platt(y, x, weights=w)(x), expected, atol=0.02)


@pytest.mark.parametrize(
    ("labels", "logits"),
    [
        ([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4]),
        ([0, 0, 1, 1], [-900, -800, 800, 900]),
        ([1, 1, 0, 0], [-900, -800, 800, 900]),
        ([1] * 500 + [0] * 500, np.linspace(-3, 3, 1000)),
        ([0, 1, 1], [2.0, 2.0, 2.0]),
        ([0, 1], np.array([1e-3, np.nextafter(np.float32(1e-3), 1)], np.float32)),
    ],
)
def test_calibration_never_changes_the_auc(labels, logits):
    platt = fit_platt(labels, logits)
    assert platt.slope > 0
    assert binary_auc(labels, platt(logits)) == binary_auc(labels, logits)


def test_useless_scores_become_the_positive_rate():
    y, z = draw_scores(5000)
    assert expit(fit_platt(y, -z)(-z)).mean() == pytest.approx(y.mean(), abs=1e-3)


def test_one_class_is_left_alone():
    assert fit_platt([1, 1], [0.1, 0.2]) == fit_platt([], []) == Platt(1, 0)
