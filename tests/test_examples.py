import json
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    def run(name, result):
        monkeypatch.setattr(sys, "argv", [name, str(tmp_path)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return json.loads((tmp_path / result).read_text())

    return run


def test_a_competitor_gets_a_submission(run_example):
    scores = run_example("submission.py", "predictions.json")["predictions"]
    assert len(scores) == 300
    assert all(user.isdigit() and 0 < score < 1 for user, score in scores.items())


def test_an_engineer_learns_where_the_model_is_weak(run_example):
    findings = run_example("weak_spots.py", "diagnosis/report.json")["findings"]
    weak = [finding for finding in findings if finding["kind"] == "weak_slice"]
    assert weak[0]["columns"] == ["device"]
    assert "tablet" in weak[0]["message"]


def test_a_researcher_gets_one_verdict_on_two_models(run_example):
    report = run_example("new_encoder.py", "comparison/report.json")
    (comparison,) = report["comparisons"]
    assert [len(model["runs"]) for model in report["models"]] == [3, 3]
    assert comparison["low"] < comparison["delta_auc"] < comparison["high"]
