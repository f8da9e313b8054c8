"""Calibration and ranking: the reliability curve, score histograms, and ROC and PR curves."""

import math
from collections.abc import Iterator
from itertools import pairwise

from taac2026.report.blocks import Block, Charts, Section
from taac2026.report.charts import Axis, Chart, Point, Series, chart, guide
from taac2026.report.formats import Json, between, count, percent, rough, score

PROBABILITY_TICKS = {
    1e-6: "0.0001%", 1e-4: "0.01%", 0.001: "0.1%", 0.01: "1%", 0.1: "10%", 0.5: "50%",
    0.9: "90%", 0.99: "99%", 0.9999: "99.99%",
}  # fmt: skip


def ranking_section(report: Json) -> Section:
    return Section(
        "calibration",
        "Calibration and ranking" if "ranking" in report else "Calibration",
        "Probabilities can be taken at face value where the reliability curve follows the "
        "diagonal. Below it, they are too high.",
        _blocks(report),
    )


def _blocks(report: Json) -> Iterator[Block]:
    ranking, charts = report.get("ranking", {}), [_reliability(report["calibration"])]
    if ranking.get("histograms"):
        charts.append(_histograms(ranking["histograms"]))
    if ranking.get("curves"):
        charts += _curves(ranking["curves"], report["metrics"], report["calibration"]["observed"])
    yield ranking.get("note") if any(charts) else "No row counts, so there is nothing to draw."
    yield Charts(charts)


def _reliability(calibration: Json) -> Chart | None:
    points = [
        Point(
            part["predicted"],
            part["observed"],
            f"Predicted {percent(part['predicted'])}\nObserved {percent(part['observed'])}\n"
            f"{count(part['rows'])} rows",
        )
        for part in calibration["curve"]
    ]
    top = max((value or 0 for p in points for value in (p.x, p.y)), default=1)
    return chart(
        "Reliability: the observed rate",
        Axis("Predicted probability", "percent"),
        Axis(unit="percent"),
        [Series("", points), guide("", (0, 0), (top, top))],
        f"Predicted {percent(calibration['predicted'])} and observed "
        f"{percent(calibration['observed'])} in all. Normalized entropy "
        f"{rough(calibration['normalized_entropy'])}, where 1 is a constant guess.",
    )


def _histograms(histograms: Json) -> Chart | None:
    edges = histograms["edges"]

    def outline(label: str) -> Series:
        points = [Point(edges[0], 0)]
        for (low, high), share in zip(pairwise(edges), histograms[label], strict=True):
            tip = f"{percent(share)} of {label}\nLogit {between(low, high, rough)}"
            points += [Point(low, share), Point((low + high) / 2, share, tip), Point(high, share)]
        return Series(label.capitalize(), [*points, Point(edges[-1], 0)], "area")

    logits = ((math.log(p / (1 - p)), text) for p, text in PROBABILITY_TICKS.items())
    labels = tuple((logit, text) for logit, text in logits if edges[0] <= logit <= edges[-1])
    x = Axis("Predicted probability, on a logit scale", tight=True, labels=labels)
    return chart(
        "Scores: the share of each class",
        x if 2 <= len(labels) <= 7 and edges[-1] - edges[0] < 20 else Axis("Logit", tight=True),
        Axis(unit="percent"),
        [outline("negatives"), outline("positives")],
        f"The classes overlap by {percent(histograms['overlap'])}. Less is better.",
    )


def _curves(curves: Json, metrics: Json, rate: float) -> list[Chart | None]:
    keys = ("threshold", "false_positive_rate", "recall", "precision")
    roc, pr = [Point(0, 0)], []
    for threshold, false, recall, precision in zip(*(curves[key] for key in keys), strict=True):
        tip = (
            f"From a probability of {percent(threshold)}\nRecall {percent(recall)}\n"
            f"Precision {percent(precision)}\nFalse positive rate {percent(false)}"
        )
        roc.append(Point(false, recall, tip))
        pr.append(Point(recall, precision, tip))

    def shares(title: str = "") -> Axis:
        return Axis(title, "percent", holds=(0, 1), tight=True)

    return [
        chart(
            "ROC curve: recall",
            shares("False positive rate"),
            shares(),
            [Series("", roc, "curve"), guide("", (0, 0), (1, 1))],
            f"The area under it is the AUC, {score(metrics['auc'])}. The dashed line is chance.",
        ),
        chart(
            "PR curve: precision",
            shares("Recall"),
            shares(),
            [Series("", pr, "curve"), guide("", (0, rate), (1, rate))],
            f"PR-AUC is {score(metrics['pr_auc'])}. The dashed line is chance.",
        ),
    ]
