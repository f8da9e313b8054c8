"""What opens the page, the findings and the metrics, and what closes it."""

import json
from collections.abc import Iterator

from taac2026.report import phrases
from taac2026.report.blocks import Block, Findings, Section, Stat, Stats
from taac2026.report.formats import UNDEFINED, Json, count, moment, percent
from taac2026.report.tables import figure, name, table, words

OPEN_FINDINGS = 4  # at least; warnings and errors are never folded
LATER_COMMANDS = {
    "drift": "`taac diagnose` on this folder adds drift, slices, the curves and the profile.",
    "features": "`taac features` on this folder adds what each field is worth.",
    "sequence_sweep": "`taac latency` on this folder adds AUC against time by sequence length.",
}


def findings_section(report: Json) -> Section:
    findings = report["findings"]
    faults = sum(finding["severity"] != "info" for finding in findings)
    cut = max(faults, OPEN_FINDINGS)
    return Section(
        "findings",
        "Findings",
        "Most important first, each with its evidence and what to do next.",
        [
            None if faults else "No warnings or errors.",
            Findings(findings[:cut], findings[cut:]) if findings else None,
        ],
    )


def metrics_section(report: Json) -> Section:
    calibration = report["calibration"]
    stats = [
        Stat(metric.name, metric.value or UNDEFINED, metric.interval, metric.remark)
        for metric in phrases.headline_metrics(report)
    ]
    meaning = "The mean gap between predicted and observed rates."
    stats.append(Stat("Calibration error", percent(calibration["ece"]), remark=meaning))
    return Section(
        "metrics",
        "Metrics",
        "Under each value is its 95% interval. AUC and GAUC are 0.5 by chance, and PR-AUC is then "
        "the positive rate. Lower losses are better.",
        [
            phrases.refit_sentence(report),
            Stats(stats),
            f"Measured on {phrases.sample_sentence(report['sample'])}",
            *(_split(report["split"]) if "split" in report else ()),
        ],
    )


def _split(split: Json) -> Iterator[Block]:
    keys = ("rows", "positives", "positive_rate", "times")
    sides = [
        {"name": title, **{key: split[f"{side}_{key}"] for key in keys}}
        for side, title in (("train", "Training"), ("valid", "Validation"))
    ]
    notes = [f"By {split['method']}."]
    if split["row_order"]:
        notes.append("The order of the rows stands for time.")
    if split["gap_rows"]:
        notes.append(f"{count(split['gap_rows'])} rows are on neither side.")
    if seeing := split["valid_rows_seeing_valid_outcomes"]:
        notes.append(f"{count(seeing)} validation rows saw earlier validation outcomes.")
    if late := split["train_outcomes_fixed_after_cut"]:
        notes.append(f"{count(late)} training outcomes were fixed after the cut.")
    columns = [
        name("Side"),
        figure("Rows", "rows", count),
        figure("Positives", "positives", count),
        figure("Positive rate", "positive_rate", percent),
        words("From", lambda side: side["times"] and moment(side["times"][0])),
        words("To", lambda side: side["times"] and moment(side["times"][1])),
    ]
    yield table("The split", sides, columns, " ".join(notes))


def setup_section(report: Json) -> Section:
    return Section(
        "setup",
        "Setup",
        "What this page was made from. report.json, beside it, holds every figure in full.",
        _setup(report),
    )


def _setup(report: Json) -> Iterator[Block]:
    if "training" in report:
        yield from (how for key, how in LATER_COMMANDS.items() if key not in report)
    elif report.get("command") == "evaluate":
        yield "Drift and the search for weak slices need the data: `taac diagnose --predictions`."
    elif report.get("command") == "diagnose":
        yield "Learning curves, latency and feature worth need the model, not only its predictions."
    roles = report.get("profile", {}).get("roles") or report.get("columns", {})
    inputs = {**report.get("data", {}), **{f"{role} column": c for role, c in roles.items()}}
    for title, values in (
        ("Data", inputs),
        ("Model", report.get("model", {})),
        ("Settings", report.get("settings", {})),
    ):
        records = [
            {"name": key, "value": v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)}
            for key, v in values.items()
            if v not in (None, [], {})
        ]
        yield table(title, records, [name("Name"), words("Value", "value")], folded=title != "Data")
