"""A report in a screen or so of plain text. The page and report.json hold the rest."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from taac2026.report import phrases
from taac2026.report.formats import (
    Json,
    between,
    count,
    number,
    percent,
    ratio,
    rough,
    score,
    seconds,
    signed,
)
from taac2026.report.plain_text import paragraph, printable, table

if TYPE_CHECKING:
    from taac2026.report.result import Report

Lines = list[str]
FINDINGS, MOST_FAULTS, TOP_ROWS, SLICES = 4, 6, 5, 12
INTERVAL = "95% interval"


def print_summary(report: "Report", page: Path | None, command: str) -> None:
    """`command` is the one just run, which may only have added to a run's report."""
    text = summary({**report.to_dict(), "command": command})
    if page:
        text += f"\n\nFull report: {printable(str(page))}"
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def summary(report: Json) -> str:
    title = " ".join(["taac", report.get("command", ""), report.get("data", {}).get("name", "")])
    blocks = [[printable(title).rstrip()], *_blocks(report), _findings(report.get("findings", []))]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _blocks(report: Json) -> Iterator[Lines]:
    command = report.get("command")
    if "simulation" in report:
        yield _simulation(report["simulation"])
    if "split" in report:
        yield paragraph(_split_sentence(report["split"]))
    elif "sample" in report:
        yield paragraph(phrases.sample_sentence(report["sample"]))
    if "metrics" in report:
        yield _metrics(report)
    if "models" in report:
        yield from _comparison(report)
    if "slices" in report:
        yield from (_slices(g) for g in report["slices"]["groups"] if g["kind"] == "column")
    if command == "eda":
        yield from _profile(report)
    if command == "diagnose":
        return
    if "features" in report:
        yield from _features(report, in_full=command == "features")
    yield _speed(report)
    if command == "latency" and report.get("sequence_sweep"):
        yield _sweep(report["sequence_sweep"])


def _shown(findings: list[Json]) -> list[Json]:
    faults = sum(finding["severity"] != "info" for finding in findings)
    return findings[: max(FINDINGS, min(faults, MOST_FAULTS))]


def _findings(findings: list[Json]) -> Lines:
    lines, shown = [], _shown(findings)
    for finding in shown:
        lines += paragraph(finding["message"], f"{finding['severity']:<9}")
        lines += paragraph(finding["advice"], " " * 6 + "-> ")
    if rest := findings[len(shown) :]:
        faults = sum(finding["severity"] != "info" for finding in rest)
        lines.append(
            f"And {len(rest)} more" + (f" (warnings or errors: {faults})." if faults else ".")
        )
    return lines


def _split_sentence(split: Json) -> str:
    sides = [
        f"{count(split[f'{side}_rows'])} {name} rows"
        + (
            f" ({percent(split[f'{side}_positive_rate'])} positive)"
            if split[f"{side}_rows"]
            else ""
        )
        for side, name in (("train", "training"), ("valid", "validation"))
    ]
    return f"Split by {split['method']}: {' and '.join(sides)}."


def _metrics(report: Json) -> Lines:
    lines = [f"{'':<21}{'Value':>7}  {INTERVAL}"]
    for metric in phrases.headline_metrics(report):
        lead = f"{metric.name:<21}{metric.value or 'n/a':>7}  "
        lines += paragraph(metric.interval or metric.remark, lead)
        if metric.interval:
            lines += paragraph(metric.remark, " " * len(lead))
    return lines + paragraph(phrases.refit_sentence(report))


def _comparison(report: Json) -> Iterator[Lines]:
    yield table(
        ("Model", "Rank", "AUC", INTERVAL, "PR-AUC", "Brier"),
        [
            (m["name"], "invalid" if m["invalid"] else count(m["rank"]), score(m["auc"]),
             between(m["low"], m["high"]), score(m["pr_auc"]), score(m["brier"]))
            for m in report["models"]
        ],
    )  # fmt: skip
    yield [line for pair in report["comparisons"] for line in paragraph(pair["verdict"], "- ")]


def _slices(group: Json) -> Lines:
    rows = [
        (s["name"], count(s["rows"]), count(s["positives"]), score(s["auc"]),
         phrases.slice_caveat(s) or between(s["low"], s["high"]),
         ratio(s["calibration_ratio"]))
        for s in group["slices"]
    ]  # fmt: skip
    head = (group["title"], "Rows", "Positives", "AUC", INTERVAL, "Pred/obs")
    more = [f"And {len(rows) - SLICES} more."] if len(rows) > SLICES else []
    return table(head, rows[:SLICES]) + more


def _profile(report: Json) -> Iterator[Lines]:
    profile, label = report["profile"], report["profile"]["label"]
    rate = "" if label["positive_rate"] is None else f", {percent(label['positive_rate'])} positive"
    yield paragraph(
        f"{count(profile['rows'])} rows{rate}. Fields: {sum(profile['kinds'].values())}. "
        f"{label['explanation']}"
    )
    scored = [field for field in profile["fields"] if field["auc"] is not None]
    yield table(
        ("Strongest fields", "AUC alone", "Missing", "Distinct"),
        [
            (f["name"], rough(f["auc"]), percent(f["missing"]), count(f["values"]["distinct"]))
            for f in sorted(scored, key=lambda field: -field["auc"])[:TOP_ROWS]
        ],
    )
    yield table(
        ("Sequences", "Median", "p95", "Limit", "Rows cut"),
        [
            (s["domain"], count(s["quantiles"]["p50"]), count(s["quantiles"]["p95"]),
             count(s["limit"]), percent(s["truncated"]))
            for s in profile["sequences"][:TOP_ROWS]
        ],
    )  # fmt: skip
    if report["against"]:
        drift = report["drift"]
        moved = [f for f in drift["fields"] if f["coverage_drift"] or f["value_drift"]]
        yield paragraph(
            f"Against {report['against']['name']}: "
            f"drift in {len(moved)} of {drift['fields_tested']} fields."
        )


def _features(report: Json, *, in_full: bool) -> Iterator[Lines]:
    features = report["features"]
    crosses = [{**c, "name": phrases.cross_name(c)} for c in features["crosses"]]
    lists = [("Best fields", "AUC lost", features["fields"][:TOP_ROWS])]
    if in_full:
        yield paragraph(" ".join(features["notes"]))
        lists += [
            ("Domains", "AUC lost", features["domains"][:TOP_ROWS]),
            ("Retrained without", "AUC lost", features["retrained"]),
            ("Confirmed crosses", "AUC won", [c for c in crosses if c["confirmed"]][:TOP_ROWS]),
        ]
    for title, gain, records in lists:
        rows = [
            (r["name"], signed(r["gain"]), between(r["low"], r["high"], signed)) for r in records
        ]
        yield table((title, gain, INTERVAL), rows)
    if in_full and (recommendation := features["recommendation"]):
        shown = [finding["message"] for finding in _shown(report["findings"])]
        yield [] if recommendation["summary"] in shown else paragraph(recommendation["summary"])


def _speed(report: Json) -> Lines:
    lines = []
    if training := report.get("training"):
        lines += paragraph(
            f"Trained in {seconds(training['seconds'])} on {training['device']} "
            f"({count(training['rows_per_second'])} rows/s), keeping epoch "
            f"{training['best_epoch']} of {len(training['epochs'])}."
        )
    if latency := report.get("latency"):
        batch = ", ".join(f"{name} {number(ms)}" for name, ms in latency["batch_ms"].items())
        lines += paragraph(
            f"Scored {count(latency['rows'])} rows in {seconds(latency['seconds'])} "
            f"({count(latency['rows_per_second'])} rows/s; the model took "
            f"{seconds(latency['model_seconds'])}). Batch ms: {batch}. "
            f"{phrases.budget_sentence(latency)}"
        )
    if report.get("out"):
        lines.append(f"Wrote {printable(report['out'])}")
    return lines


def _sweep(sweep: Json) -> Lines:
    return table(
        ("Events", "Time", "AUC", "Change", INTERVAL),
        [
            (f"{t['max_seq_len']:<4} {phrases.trial_mark(t, sweep)}",
             seconds(t["latency"]["seconds"]), score(t["auc"]),
             signed(t["delta_auc"]), between(t["low"], t["high"], signed))
            for t in sweep["trials"]
        ],
    )  # fmt: skip


def _simulation(truth: Json) -> Lines:
    lines = paragraph(
        f"Simulated {count(truth['rows'])} rows of {truth['columns']} columns, "
        f"{percent(truth['positive_rate'])} positive. "
        f"The best possible AUC is {score(truth['best_auc'])}."
    )
    planted = truth["effects"] | {kind: [name] for kind, name in truth["drift"].items()}
    width = max(map(len, planted)) + 2
    lines += ["", "Planted"]
    for effect, columns in planted.items():
        lines += paragraph(", ".join(columns), f"{effect.replace('_', ' '):<{width}}")
    return lines
