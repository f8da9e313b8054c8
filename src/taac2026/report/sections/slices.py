"""Slices: where the model is weaker than it is overall."""

from collections.abc import Iterator

from taac2026.report.blocks import Block, Section
from taac2026.report.formats import Json, count, percent, ratio, score
from taac2026.report.phrases import slice_caveat
from taac2026.report.scales import Scale
from taac2026.report.tables import Column, estimate, figure, interval_scale, name, table


def slices_section(report: Json) -> Section:
    return Section(
        "slices",
        "Slices",
        "The vertical line is the overall AUC. Judge a slice against its siblings too, since rows "
        "that are alike are harder to rank.",
        _blocks(report["slices"], report["metrics"]["auc"], report["undefined"].get("gauc")),
    )


def _blocks(slices: Json, overall: float | None, why_no_gauc: str | None) -> Iterator[Block]:
    groups, search = slices["groups"], slices.get("search")
    weak = [
        {**found, **found["metrics"], "name": f"{found['title']}: {found['metrics']['name']}"}
        for found in (search["weak"] if search else [])
    ]
    every = [*weak, *(one for group in groups for one in group["slices"])]
    scale = interval_scale([one for one in every if not one["too_small"]] or every, "auc", overall)
    yield slices["note"]
    if search and not search["slices_searched"]:
        yield "No slice has enough rows of each class to be judged against its siblings."
    elif search:
        searched = f"{count(search['slices_searched'])} slices of all fields were searched"
        columns = _columns(scale, overall)
        columns.insert(6, figure("Siblings", "sibling_auc"))
        note = f"{searched}. These are weaker than their siblings, beyond chance."
        yield (
            table("Weak slices", weak, columns, note)
            or f"{searched}, and none is clearly weaker than its siblings."
        )
    for group in sorted(groups, key=lambda group: group["kind"] != "column"):
        title, folded = f"By {group['title']}", group["kind"] == "length"
        yield table(title, group["slices"], _columns(scale, overall), group["note"], folded=folded)
    yield why_no_gauc and f"The slices have no GAUC. {why_no_gauc}"


def _columns(scale: Scale, overall: float | None) -> list[Column]:
    return [
        name("Slice", tag=slice_caveat),
        figure("Rows", "rows", count),
        figure("Positives", "positives", count),
        *estimate("AUC", "auc", score, scale, overall),
        figure("PR-AUC", "pr_auc"),
        figure("GAUC", "gauc"),
        figure("Coverage", lambda s: None if s["gauc"] is None else s["gauc_coverage"], percent),
        figure("Pred / obs", "calibration_ratio", ratio),
        figure("ECE", "ece", percent),
    ]
