"""What the page and the terminal both say."""

from dataclasses import dataclass

from taac2026.report.formats import Format, Json, between, count, number, percent, ratio, score

METRIC_NAMES = {
    "auc": "AUC",
    "pr_auc": "PR-AUC",
    "gauc": "GAUC by user",
    "item_gauc": "GAUC by item",
    "logloss": "Log loss",
    "brier": "Brier score",
    "calibration_ratio": "Predicted / observed",
}
REFIT = (
    "The metrics describe {metrics_describe}, which never saw the validation rows. "
    "model.safetensors was then refitted on all rows, and has no score of its own."
)


@dataclass(frozen=True)
class Metric:
    name: str
    value: str  # empty where it is undefined
    interval: str
    remark: str  # why the value or its interval is undefined, or what a GAUC rests on


def headline_metrics(report: Json) -> list[Metric]:
    values = {**report["metrics"], "calibration_ratio": report["calibration"]["ratio"]}
    undefined, metrics = report["undefined"], []
    for key, name in METRIC_NAMES.items():
        value, (low, high) = values[key], report["intervals"][key]
        style: Format = ratio if key == "calibration_ratio" else score
        remarks = [undefined.get(key), undefined.get(f"{key}_interval")]
        if isinstance(value, dict):
            if value["value"] is not None:
                remarks.insert(0, _coverage(value, "users" if key == "gauc" else "items"))
            value = value["value"]
        shown = "" if value is None else style(value)
        interval = "" if low is None else between(low, high, style)
        metrics.append(Metric(name, shown, interval, " ".join(filter(None, remarks))))
    return metrics


def _coverage(gauc: Json, groups: str) -> str:
    return (
        f"Covers {percent(gauc['coverage'])} of {groups}, {percent(gauc['row_coverage'])} of rows."
    )


def sample_sentence(sample: Json) -> str:
    weighted = ", weighted" if sample["weighted"] else ""
    text = f"{count(sample['rows'])} rows with {count(sample['positives'])} positives{weighted}."
    if sample["clusters"]:
        text += f" Intervals allow for the repeated rows of {count(sample['clusters'])} users."
    return text


def split_sentence(split: Json) -> str:
    how = "row order, which stands for time" if split["row_order"] else split["method"]
    sides = [
        f"{count(split[f'{side}_rows'])} {name} rows"
        + (
            f" ({percent(split[f'{side}_positive_rate'])} positive)"
            if split[f"{side}_rows"]
            else ""
        )
        for side, name in (("train", "training"), ("valid", "validation"))
    ]
    gap = f" {count(split['gap_rows'])} rows are in neither." if split["gap_rows"] else ""
    return f"Split by {how}: {' and '.join(sides)}.{gap}"


def refit_sentence(report: Json) -> str:
    model = report.get("model", {})
    return REFIT.format(**model) if model.get("refit") else ""


def budget_sentence(latency: Json) -> str:
    units = {"seconds": "s for the job", "batch_ms": "ms a batch at p99"}
    limits = [
        f"{number(limit)} {units[key]}"
        for key, limit in latency["budget"].items()
        if limit is not None
    ]
    if not limits:
        return "No budget is set."
    return f"{'Over' if latency['over_budget'] else 'Within'} the budget of {' and '.join(limits)}."


def cross_name(columns: list[str]) -> str:
    return " x ".join(columns)


def drift_flags(field: Json) -> str:
    flags = {"coverage_drift": "missing rate", "value_drift": "values", "follows_clock": "clock"}
    return ", ".join(word for key, word in flags.items() if field[key])


def rank_of(model: Json) -> str:
    return "invalid" if model["invalid"] else count(model["rank"])
