import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import taac2026
from taac2026.config.latency import Budget
from taac2026.diagnostics.latency import LengthTrial, recommended_length, summarize


def test_the_sweep_reports_the_auc_that_predict_gives_at_each_length(taac_data, taac_run, tmp_path):
    run = shutil.copytree(taac_run, tmp_path / "run")
    report, scores = taac2026.latency(run), pd.read_parquet(run / "predictions.parquet")
    trials = report["sequence_sweep"]["trials"]
    assert [trial["max_seq_len"] for trial in trials] == [4, 8, 16, 32, 64]
    assert report["latency"]["rows"] == len(scores)
    assert trials[-1]["auc"] == pytest.approx(roc_auc_score(scores.label, scores.logit), abs=1e-4)
    short = taac2026.predict(run, taac_data, max_seq_len=4).table["logit"].to_numpy()[scores.row]
    assert trials[0]["auc"] == pytest.approx(roc_auc_score(scores.label, short), abs=1e-4)
    assert trials[0]["auc"] != trials[-1]["auc"]


def test_a_run_over_budget_is_invalid_until_it_fits(taac_run, tmp_path):
    run = shutil.copytree(taac_run, tmp_path / "run")
    assert taac2026.latency(run, budget_seconds=0)["sequence_sweep"]["recommended"] is None
    assert "invalid" in taac2026.compare(taac_run, run).to_json()
    taac2026.latency(run, budget_seconds=1e6)
    assert "over_budget" not in [
        finding["kind"] for finding in taac2026.Report.load(run)["findings"]
    ]


def test_the_best_length_that_fits_is_recommended():
    def trial(length, auc, seconds):
        return LengthTrial(length, auc, 0, 0, 0, summarize(9, seconds, [0.1], 9, Budget(2, None)))

    assert recommended_length([trial(4, 0.7, 1), trial(8, 0.8, 2), trial(16, 0.9, 3)]) == 8


def test_the_batch_budget_is_on_the_99th_percentile():
    latency = summarize(100, 9.0, list(np.linspace(0, 0.1, 101)), 1, Budget(None, 98))
    assert latency.batch_ms == pytest.approx({"p50": 50, "p95": 95, "p99": 99})
    assert latency.over_budget
    assert latency.reading_seconds + latency.model_seconds == pytest.approx(9)
