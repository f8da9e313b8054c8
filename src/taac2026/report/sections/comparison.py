"""Models side by side: the ranking, the paired tests, and what AUC costs."""

from collections.abc import Iterator

from taac2026.report import phrases
from taac2026.report.blocks import Block, Charts, Findings, Section
from taac2026.report.charts import Axis, Chart, Point, Series, chart
from taac2026.report.formats import (
    Format,
    Json,
    count,
    p_value,
    ratio,
    score,
    seconds,
    signed,
)
from taac2026.report.tables import estimate, figure, interval_scale, name, table, words


def verdicts_section(report: Json) -> Section:
    pairs = report["comparisons"]
    verdicts = [{"severity": pair["outcome"], "message": pair["verdict"]} for pair in pairs]
    columns = [
        name("Model", "b"),
        *estimate("AUC gain", "delta_auc", signed, interval_scale(pairs, "delta_auc", 0), 0),
        figure("p", "p_value", p_value),
        figure("Adjusted p", "adjusted_p_value", p_value),
    ]
    note = "The adjustment is Holm's, for the number of comparisons."
    return Section(
        "verdicts",
        "Verdicts",
        "Each model against the first, in a paired test on the same rows. A verdict of better or "
        "worse needs an adjusted p below 0.05.",
        [Findings(verdicts), table(f"Against {pairs[0]['a']}", pairs, columns, note)],
    )


def models_section(report: Json) -> Section:
    return Section(
        "models",
        "Ranking",
        "Best AUC first. These intervals can overlap although one model is surely better, so go by "
        "the verdicts.",
        _blocks(report),
    )


def _blocks(report: Json) -> Iterator[Block]:
    models = report["models"]
    columns = [
        name("Model", tag=lambda model: "invalid" if model["invalid"] else ""),
        figure("Rank", "rank", count),
        *estimate("AUC", "auc", score, interval_scale(models, "auc", None), None),
        figure("Seed std", "auc_spread"),
    ]
    yield table("AUC", models, columns, f"On {phrases.sample_sentence(report['sample'])}")
    others = ("pr_auc", "gauc", "item_gauc", "logloss", "brier")
    columns = [
        name("Model"),
        *(figure(phrases.METRIC_NAMES[key], key) for key in others),
        figure("Pred / obs", "calibration_ratio", ratio),
        figure("Time", "seconds", seconds),
        figure("Rows/s", "rows_per_second", count),
    ]
    reasons = (
        f"{title} is undefined. {report['undefined'][key]}"
        for key, title in phrases.METRIC_NAMES.items()
        if key in report["undefined"]
    )
    yield table("Other metrics", models, columns, " ".join(reasons))
    timed = _scatter(models, "AUC against latency", "seconds", "Seconds for the job", seconds)
    yield Charts(
        [_scatter(models, "AUC against Brier score", "brier", "Brier score", score), timed]
    )
    if not timed:
        yield "There is no chart of AUC against latency: it needs runs that were timed."
    seeded = [
        {**run, "model": m["name"]} for m in models if len(m["runs"]) > 1 for run in m["runs"]
    ]
    columns = [
        name("Run"),
        words("Model", "model"),
        figure("Seed", "seed", str),
        figure("AUC", "auc"),
    ]
    yield table("Each seed", seeded, columns, folded=True)


def _scatter(models: list[Json], title: str, key: str, axis: str, style: Format) -> Chart | None:
    def series(model: Json) -> Series:
        label = model["name"] + (" (invalid)" if model["invalid"] else "")
        tip = f"{label}\nAUC {score(model['auc'])}\n{axis}: {style(model[key])}"
        point = Point(model[key], model["auc"], tip, model["low"], model["high"])
        return Series(label, [point], "dots")

    caption = "Up and to the left is better. Bars are 95% intervals."
    return chart(title, Axis(axis), Axis(), [series(model) for model in models], caption)
