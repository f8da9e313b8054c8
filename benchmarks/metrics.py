"""The metrics beside their peers, on simulated scores, with every answer checked."""

import itertools
import math
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import geometric_mean
from unittest import mock

import numpy as np
import polars as pl
import polars_ds
import rapidstats
import torch
import torcheval.metrics.functional as torcheval
import torchmetrics.functional.classification as torchmetrics
from sklearn import metrics as sklearn

from benchmarks.harness import Row, best_seconds, process_seconds
from taac2026.domain import metrics

TARGETS = {
    "binary_auc": 8,
    "binary_pr_auc": 8,
    "group_auc": 8,
    "compute_classification_metrics": 15,
    "weighted binary_auc": 8,
    "auc_interval": 8,
}
SMALL_JOB = """
import numpy as np
{imports}
rng = np.random.default_rng(0)
y, z, users = rng.integers(0, 2, 1000), rng.normal(size=1000), rng.integers(0, 100, 1000)
{call}
"""

Call = Callable[[], float]


@dataclass(frozen=True)
class Case:
    name: str
    labels: np.ndarray
    logits: np.ndarray
    probabilities: np.ndarray
    weights: np.ndarray
    groups: dict[str, np.ndarray]


def draw(rows: int, dtype: str, ties: bool) -> Case:
    rng = np.random.default_rng(rows)
    logits = rng.normal(-2.3, 1, rows)
    labels = (rng.random(rows) < metrics.sigmoid(logits)).astype(np.int64)
    logits = logits.round(2) if ties else logits
    ids = rng.integers(0, 2**62, rows // 10)  # as sparse as hashes
    zipf = (len(ids) ** rng.random(rows)).astype(np.int64) - 1
    return Case(
        f"{rows:,} rows, {dtype}, {'ties' if ties else 'no ties'}",
        labels,
        logits.astype(dtype),
        metrics.sigmoid(logits).astype(dtype),
        rng.exponential(size=rows),
        {"even": ids[rng.integers(0, len(ids), rows)], "skewed": ids[zipf]},
    )


def polars_gauc(frame: pl.DataFrame) -> float:
    """Ranks within groups. A window measured faster than ranking inside the aggregation."""
    y, n, p = pl.col("y"), pl.col("n").cast(pl.Float64), pl.col("p").cast(pl.Float64)
    return (
        frame.lazy()
        .with_columns(r=pl.col("s").rank().over("g") * y)
        .group_by("g")
        .agg(n=pl.len(), p=y.sum(), r=pl.col("r").sum())
        .filter((p > 0) & (p < n))
        .select((n * (pl.col("r") - p * (p + 1) / 2) / (p * (n - p))).sum() / n.sum())
        .collect()
        .item()
    )


def race(job: str, case: str, ours: Call, peers: dict[str, Call], repeats: int) -> Row:
    """Against the fastest peer: each runs once, and then the fastest again."""
    expected, times = ours(), {}
    for name, peer in peers.items():
        answers = []
        times[name] = best_seconds(lambda peer=peer, answers=answers: answers.append(peer()), 1)
        if not math.isclose(answers[0], expected, abs_tol=1e-3):  # some peers sum in float32
            raise AssertionError(f"{job}, {case}: {name} gives {answers[0]}, taac {expected}")
    fastest = min(times, key=times.__getitem__)
    peer_seconds = min(times[fastest], best_seconds(peers[fastest], repeats))
    return Row(job, case, best_seconds(ours, repeats + 1), fastest, peer_seconds)


def ranking_races(case: Case, repeats: int) -> Iterator[Row]:
    y, s, w = case.labels, case.probabilities, case.weights
    frame = pl.DataFrame({"y": y, "s": s})
    ty, ts = torch.from_numpy(y), torch.from_numpy(s)
    wide = pl.col("s").cast(pl.Float64)  # polars-ds takes no float32 here
    plain = {"scikit-learn": lambda: sklearn.roc_auc_score(y, s)}
    auc_peers = {
        "rapidstats": lambda: rapidstats.metrics.roc_auc(frame["y"], frame["s"]),
        "polars-ds": lambda: frame.select(polars_ds.query_roc_auc("y", "s")).item(),
        "torcheval": lambda: torcheval.binary_auroc(ts, ty).item(),
        "torchmetrics": lambda: torchmetrics.binary_auroc(ts, ty, validate_args=False).item(),
        **plain,
    }
    pr_peers = {
        "rapidstats": lambda: rapidstats.metrics.average_precision(frame["y"], frame["s"]),
        "polars-ds": lambda: frame.select(
            polars_ds.query_binary_metrics("y", wide).struct.field("avg_precision")
        ).item(),
        "torcheval": lambda: torcheval.binary_auprc(ts, ty).item(),
        "torchmetrics": lambda: torchmetrics.binary_average_precision(
            ts, ty, validate_args=False
        ).item(),
        "scikit-learn": lambda: sklearn.average_precision_score(y, s),
    }
    weighted = {"scikit-learn": lambda: sklearn.roc_auc_score(y, s, sample_weight=w)}
    for job, ours, peers in (
        ("binary_auc", lambda: metrics.binary_auc(y, s), auc_peers),
        ("binary_pr_auc", lambda: metrics.binary_pr_auc(y, s), pr_peers),
        ("weighted binary_auc", lambda: metrics.binary_auc(y, s, weights=w), weighted),
        ("auc_interval", lambda: metrics.auc_interval(y, s).value, plain),
    ):
        yield race(job, case.name, ours, peers, repeats)


def group_races(case: Case, shape: str, repeats: int) -> Iterator[Row]:
    y, z, p, g = case.labels, case.logits, case.probabilities, case.groups[shape]
    frame = pl.DataFrame({"y": y, "s": z, "g": g})

    def peer_five() -> float:
        four = (
            sklearn.roc_auc_score(y, z),
            sklearn.average_precision_score(y, z),
            sklearn.brier_score_loss(y, p),
            sklearn.log_loss(y, p),
        )
        return sum(four) + polars_gauc(frame)

    def our_five() -> float:
        found = metrics.compute_classification_metrics(y, z, g)
        return found.pop("gauc")["value"] + sum(found.values())

    name = f"{case.name}, {shape} groups"
    peer = {"Polars": lambda: polars_gauc(frame)}
    yield race("group_auc", name, lambda: metrics.group_auc(y, z, g)["value"], peer, repeats)
    peer = {"scikit-learn and Polars": peer_five}
    yield race("compute_classification_metrics", name, our_five, peer, repeats)


def new_process() -> Row:
    ours = SMALL_JOB.format(
        imports="from taac2026.domain.metrics import compute_classification_metrics",
        call="compute_classification_metrics(y, z, users)",
    )
    theirs = SMALL_JOB.format(
        imports="from sklearn.metrics import roc_auc_score", call="roc_auc_score(y, z)"
    )
    with tempfile.TemporaryDirectory() as empty, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=empty):
        seconds = process_seconds("-c", ours)
    peer_seconds = process_seconds("-c", theirs, repeats=2)
    case, note = "1,000 rows, import included", "five metrics with an empty Numba cache; peer: AUC"
    return Row("metrics in a new process", case, seconds, "scikit-learn", peer_seconds, note)


def measure(quick: bool) -> Iterator[Row]:
    rows: list[Row] = []
    sizes = [1_000_000] if quick else [1_000_000, 10_000_000]
    for size, dtype, ties in itertools.product(sizes, ["float32", "float64"], [False, True]):
        case, repeats = draw(size, dtype, ties), 1 if size > 1_000_000 else 3
        groups = (group_races(case, shape, repeats) for shape in case.groups)
        for row in itertools.chain(ranking_races(case, repeats), *groups):
            rows.append(row)
            yield row
    for job, target in TARGETS.items():
        pairs = [(row.seconds, row.peer_seconds) for row in rows if row.job == job]
        ours, theirs = map(geometric_mean, zip(*pairs, strict=True))
        note = f"target {target}x; worst case {min(peer / own for own, peer in pairs):.1f}x"
        yield Row(job, f"geometric mean of {len(pairs)} cases", ours, "as above", theirs, note)
    yield new_process()
