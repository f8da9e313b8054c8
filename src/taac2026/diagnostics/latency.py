"""The time of a scoring job, against its budget."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from taac2026.config.latency import Budget
from taac2026.diagnostics.findings import Finding


@dataclass(frozen=True)
class Latency:
    rows: int
    seconds: float  # from opening the files to the written output
    reading_seconds: float  # all but the model: opening, waiting for batches, and writing
    model_seconds: float
    rows_per_second: float
    batch_rows: int
    batch_ms: dict[str, float]  # the model's p50, p95 and p99
    budget: Budget
    over_budget: bool


@dataclass(frozen=True)
class LengthTrial:
    max_seq_len: int
    auc: float
    delta_auc: float  # against the trained length, with a paired interval
    low: float
    high: float
    latency: Latency


def summarize(
    rows: int, seconds: float, batch_seconds: Sequence[float], batch_rows: int, budget: Budget
) -> Latency:
    model = float(np.sum(batch_seconds))
    times = 1000 * np.array(batch_seconds or [0.0])
    batch_ms = {f"p{level}": float(np.percentile(times, level)) for level in (50, 95, 99)}
    over = bool(_overruns(seconds, batch_ms["p99"], budget))
    return Latency(
        rows, seconds, seconds - model, model, rows / seconds, batch_rows, batch_ms, budget, over
    )


def _overruns(seconds: float, p99: float, budget: Budget) -> list[str]:
    overruns = []
    if budget.seconds is not None and seconds > budget.seconds:
        overruns.append(f"{seconds:.3g} s against a budget of {budget.seconds:g} s")
    if budget.batch_ms is not None and p99 > budget.batch_ms:
        overruns.append(f"{p99:.3g} ms a batch (p99) against a budget of {budget.batch_ms:g} ms")
    return overruns


def budget_findings(latency: Latency) -> list[Finding]:
    if not latency.over_budget:
        return []
    overruns = " and ".join(_overruns(latency.seconds, latency.batch_ms["p99"], latency.budget))
    reading = latency.reading_seconds / latency.seconds
    advice = (
        "Run `taac latency` for a sequence length that fits, or use a lighter --encoder."
        if reading < 0.5 or latency.budget.seconds is None
        else f"Reading took {reading:.0%} of the job, so --ignore the columns that `taac features` "
        "says can go: they are then not read."
    )
    message = f"Scoring {latency.rows:,} rows took {overruns}, so a submission would be invalid."
    return [Finding("over_budget", "error", message, advice)]


def recommended_length(trials: Sequence[LengthTrial]) -> int | None:
    """The best AUC that fits the budget, the shorter on a tie. With no AUC, the longest."""
    fitting = [trial for trial in trials if not trial.latency.over_budget]
    best = max(
        fitting,
        key=lambda t: (0, t.max_seq_len) if np.isnan(t.auc) else (round(t.auc, 4), -t.max_seq_len),
        default=None,
    )
    return best.max_seq_len if best else None


def length_findings(trials: Sequence[LengthTrial]) -> list[Finding]:
    """`trials` rise in length, up to the trained one."""
    best = next((t for t in trials if t.max_seq_len == recommended_length(trials)), None)
    if best is None:
        message = f"No sequence length fits the budget, not even {trials[0].max_seq_len} events."
        advice = "Leave out columns or a domain, which `taac features` ranks, and train again."
        return [Finding("sequence_length", "warning", message, advice)]
    message = (
        f"Of the lengths that fit, {best.max_seq_len} events scores best: AUC {best.auc:.4f} "
        f"in {best.latency.seconds:.3g} s."
    )
    advice = f"Pass --max-seq-len {best.max_seq_len} to `taac predict`, or better, train with it."
    return [Finding("sequence_length", "info", message, "" if best is trials[-1] else advice)]
