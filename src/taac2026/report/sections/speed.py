"""Latency against its budget, and AUC against time by sequence length."""

from collections.abc import Iterator

from taac2026.report import phrases
from taac2026.report.blocks import Block, Charts, Section, Stat, Stats
from taac2026.report.charts import Axis, Point, Series, chart, guide
from taac2026.report.formats import Json, count, number, score, seconds, signed
from taac2026.report.tables import estimate, figure, interval_scale, name, table


def speed_section(report: Json) -> Section:
    return Section(
        "latency",
        "Latency",
        "A whole scoring job, from opening the files to the written output, on the machine that "
        "ran it.",
        _blocks(report),
    )


def _blocks(report: Json) -> Iterator[Block]:
    latency = report["latency"]
    yield Stats(list(_stats(latency)))
    if report.get("sequence_sweep"):
        yield from _sweep(report["sequence_sweep"], latency["budget"]["seconds"])
    elif "sequence_sweep" in report:
        yield "The model reads no sequences, so there are no lengths to compare."


def _stats(latency: Json) -> Iterator[Stat]:
    reading, model = seconds(latency["reading_seconds"]), seconds(latency["model_seconds"])
    yield Stat("Whole job", seconds(latency["seconds"]), f"reading {reading}, model {model}")
    yield Stat("Rows a second", count(latency["rows_per_second"]), f"{count(latency['rows'])} rows")
    p50, p95, p99 = (f"{number(latency['batch_ms'][key])} ms" for key in ("p50", "p95", "p99"))
    yield Stat(f"Median batch of {count(latency['batch_rows'])}", p50, f"p95 {p95}, p99 {p99}")
    has_budget = any(limit is not None for limit in latency["budget"].values())
    verdict = "Over" if latency["over_budget"] else "Met" if has_budget else "None"
    yield Stat("Budget", verdict, remark=phrases.budget_sentence(latency))


def _sweep(sweep: Json, budget: float | None) -> Iterator[Block]:
    trials = [trial | trial["latency"] for trial in sweep["trials"]]

    def point(trial: Json) -> Point:
        length = trial["max_seq_len"]
        tip = f"{length} events\nAUC {score(trial['auc'])}\n{seconds(trial['seconds'])}"
        return Point(trial["seconds"], trial["auc"], tip, label=str(length))

    series = [
        Series("", [point(t) for t in trials if not t["over_budget"]], "dots"),
        Series("Over budget", [point(t) for t in trials if t["over_budget"]], "dots"),
    ]
    aucs = [trial["auc"] for trial in trials if trial["auc"] is not None]
    if budget is not None and aucs:
        series.append(guide("Budget", (budget, min(aucs)), (budget, max(aucs))))
    caption = "Each point is a sequence length. Up and to the left is better."
    yield Charts([chart("AUC against time", Axis("Seconds for the job"), Axis(), series, caption)])
    columns = [
        name("Events", lambda t: str(t["max_seq_len"]), lambda t: phrases.trial_mark(t, sweep)),
        figure("Time", "seconds", seconds),
        figure("p99 ms", lambda t: t["batch_ms"]["p99"], number),
        figure("AUC", "auc"),
        *estimate("Change", "delta_auc", signed, interval_scale(trials, "delta_auc", 0), 0),
    ]
    note = "The same model, reading fewer events. The change is from the trained length."
    yield table("By sequence length", trials, columns, note)
