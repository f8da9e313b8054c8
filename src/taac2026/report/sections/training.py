"""Learning curves, and GAUC by activity at each epoch."""

from collections.abc import Iterator, Sequence

from taac2026.report.blocks import Block, Charts, Section, Stat, Stats
from taac2026.report.charts import Axis, Chart, Point, Series, chart
from taac2026.report.formats import Json, count, percent, score, seconds
from taac2026.report.scales import Unit
from taac2026.report.tables import figure, name, table

LEAST_BUCKET_ROWS = 50  # a smaller bucket's AUC is noise, which would set the scale


def training_section(report: Json) -> Section:
    return Section(
        "training",
        "Training",
        "The tail, the newest training rows, chooses the epoch; validation only watches. "
        "A training loss that falls while AUC falls too is overfitting.",
        _blocks(report["training"]),
    )


def _blocks(training: Json) -> Iterator[Block]:
    epochs = [_flat(epoch) for epoch in training["epochs"]]
    kept = training["best_epoch"]
    yield Stats(list(_stats(training)))

    def curves(title: str, lines: dict[str, str], unit: Unit = "number") -> Chart | None:
        return _by_epoch(title, [(label, epochs, key) for key, label in lines.items()], unit)

    spread = {"mean": "Mean", "positive_rate": "Observed", "p5": "p5", "p50": "p50", "p95": "p95"}
    yield Charts(
        [
            curves("AUC", {"auc": "Validation", "tail_auc": "Tail", "gauc": "Validation GAUC"}),
            curves("Loss", {"logloss": "Validation", "tail_logloss": "Tail", "loss": "Training"}),
            curves("Validation PR-AUC", {"pr_auc": ""}),
            curves("Validation Brier score", {"brier": ""}),
            curves("Predicted probabilities and the positive rate", spread, "percent"),
            *_by_activity(training["epochs"]),
        ]
    )
    columns = [
        name("Epoch", lambda e: str(e["epoch"]), lambda e: "kept" if e["epoch"] == kept else ""),
        figure("Training loss", "loss"),
        figure("Tail AUC", "tail_auc"),
        figure("AUC", "auc"),
        figure("PR-AUC", "pr_auc"),
        figure("Log loss", "logloss"),
        figure("Brier", "brier"),
        figure("GAUC", "gauc"),
        figure("Coverage", "coverage", percent),
        figure("Mean score", "mean", percent),
        figure("Score std", "std"),
    ]
    note = "The final model then learned from the tail too, so its metrics differ a little."
    yield table("Each epoch", epochs, columns, note, folded=True)


def _stats(training: Json) -> Iterator[Stat]:
    kept = f"{training['best_epoch']} of {len(training['epochs'])}"
    yield Stat("Epoch kept", kept, f"chosen on {count(training['tail_rows'])} tail rows")
    yield Stat("Training time", seconds(training["seconds"]), f"on {training['device']}")
    batches = f"in batches of {count(training['batch_size'])}"
    yield Stat("Rows a second", count(training["rows_per_second"]), batches)
    embeddings = f"and {count(training['embedding_rows'])} embeddings"
    yield Stat("Dense weights", count(training["dense_weights"]), embeddings)


def _flat(epoch: Json) -> Json:
    gauc = epoch["valid"]["gauc"]
    return epoch | epoch["valid"] | epoch["scores"] | gauc | {"gauc": gauc["value"]}


def _by_activity(epochs: list[Json]) -> list[Chart | None]:
    buckets: dict[str, list[Json]] = {}
    for epoch in epochs:
        for bucket in epoch["gauc_by_activity"]:
            if bucket["rows"] >= LEAST_BUCKET_ROWS:
                buckets.setdefault(bucket["bucket"], []).append({**bucket, "epoch": epoch["epoch"]})

    def lines(key: str) -> list[tuple[str, list[Json], str]]:
        return [(label, records, key) for label, records in buckets.items()]

    reading = "If busy users gain while the others lose, the model is overfitting to them."
    if gauc := _by_epoch("GAUC by user activity", lines("gauc"), caption=reading):
        fixed = "The share of users with both classes. It is flat, as the rows never change."
        return [gauc, _by_epoch("GAUC coverage by activity", lines("coverage"), "percent", fixed)]
    caption = f"GAUC is undefined here, so this is AUC. {reading}"
    return [_by_epoch("AUC by user activity", lines("auc"), caption=caption)]


def _by_epoch(
    title: str,
    lines: Sequence[tuple[str, list[Json], str]],
    unit: Unit = "number",
    caption: str = "",
) -> Chart | None:
    """Each line is a label, a record for each epoch, and the key to plot."""
    style = percent if unit == "percent" else score

    def point(label: str, record: Json, value: float | None) -> Point:
        tip = f"{label or title}: {style(value)}\nEpoch {record['epoch']}"
        return Point(record["epoch"], value, tip)

    series = [
        Series(label, [point(label, record, record[key]) for record in records])
        for label, records, key in lines
    ]
    first = next((p.y for one in series for p in one.points if p.y is not None), 0)
    y = Axis(unit=unit, holds=(0.99 * first, 1.01 * first))  # so that a flat line looks flat
    return chart(title, Axis("Epoch", "whole"), y, series, caption)
