import numpy as np
import pytest
from scipy.stats import chi2_contingency

from taac2026.domain.shift import Sides, distribution_shift, share_change
from taac2026.domain.split import Split

ROWS = 20_000
SPLIT = Split(np.arange(16_000), np.arange(16_000, ROWS), "time")


def test_independent_rows_agree_with_the_chi_square_test():
    rng = np.random.default_rng(0)
    bins = rng.integers(5, size=ROWS, dtype=np.uint8)
    bins[-120:] = 0
    counts = Sides(SPLIT, ROWS, None).count(bins, 5)
    reference = chi2_contingency(counts.sum(axis=0)).pvalue
    assert reference < 0.05
    assert np.log(distribution_shift(counts).p_value) == pytest.approx(np.log(reference), rel=0.3)


def test_heavy_users_do_not_make_chance_look_real():
    shift_p, share_p, naive_p = [], [], []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        users = np.repeat(np.arange(1, 2001), rng.lognormal(2.5, 1.2, 2000).astype(int))[:ROWS]
        bins = rng.integers(6, size=2001, dtype=np.uint8)[users]
        counts = Sides(SPLIT, ROWS, users).count(bins, 6)
        shift_p.append(distribution_shift(counts).p_value)
        share_p.append(share_change(counts[:, :, 0], counts.sum(axis=2)).p_value)
        naive_p.append(chi2_contingency(counts.sum(axis=0)).pvalue)
    assert np.mean(np.less(naive_p, 0.05)) > 0.9
    assert np.mean(np.less(shift_p, 0.05)) < 0.08
    assert np.mean(np.less(share_p, 0.05)) < 0.1


def test_a_complete_change_is_certain():
    counts = Sides(SPLIT, ROWS, None).count((np.arange(ROWS) >= 16_000).astype(np.uint8), 2)
    assert distribution_shift(counts).p_value < 1e-20
    change = share_change(counts[:, :, 1], counts.sum(axis=2))
    assert (change.delta, change.p_value < 1e-20) == (1, True)
