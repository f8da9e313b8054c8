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
    rows = percent(gauc["row_coverage"])
    return f"Coverage: {percent(gauc['coverage'])} of {groups}, {rows} of rows."


def sample_sentence(sample: Json) -> str:
    weighted = ", weighted" if sample["weighted"] else ""
    text = f"{count(sample['rows'])} rows with {count(sample['positives'])} positives{weighted}."
    if sample["clusters"]:
        text += f" Intervals allow for the repeated rows of {count(sample['clusters'])} users."
    return text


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


def cross_name(cross: Json) -> str:
    return " x ".join(cross["columns"])


def slice_caveat(one: Json) -> str:
    return "one class" if one["auc"] is None else "too small" if one["too_small"] else ""


def trial_mark(trial: Json, sweep: Json) -> str:
    if trial["latency"]["over_budget"]:
        return "over budget"
    return "recommended" if trial["max_seq_len"] == sweep["recommended"] else ""
