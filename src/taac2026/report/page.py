"""report.html: one file, drawn from the content of report.json alone, that uses no network."""

import base64
import hashlib
import re
from functools import cache
from html import escape
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from taac2026.report.formats import Json
from taac2026.report.sections.comparison import models_section, verdicts_section
from taac2026.report.sections.drift import drift_section
from taac2026.report.sections.features import features_section
from taac2026.report.sections.overview import findings_section, metrics_section, setup_section
from taac2026.report.sections.profile import profile_section
from taac2026.report.sections.ranking import ranking_section
from taac2026.report.sections.slices import slices_section
from taac2026.report.sections.speed import speed_section
from taac2026.report.sections.training import training_section

TEMPLATES = Path(__file__).with_name("templates")

# In the page's order, each under the key of report.json that calls for it.
SECTIONS = {
    "findings": findings_section,
    "comparisons": verdicts_section,
    "models": models_section,
    "metrics": metrics_section,
    "drift": drift_section,
    "slices": slices_section,
    "calibration": ranking_section,
    "features": features_section,
    "training": training_section,
    "latency": speed_section,
    "profile": profile_section,
    "data": setup_section,
}
TITLES = {
    "run": "Model report",
    "train": "Training report",
    "evaluate": "Evaluation",
    "compare": "Comparison",
    "eda": "Data report",
    "diagnose": "Diagnosis",
    "features": "Feature report",
    "latency": "Latency report",
    "predict": "Scoring report",
}


def framed(report: Json) -> str | None:
    """The page for a notebook, which can neither style it nor be reached by its script."""
    if not any(report.get(key) for key in SECTIONS):
        return None
    return (
        f'<iframe sandbox="allow-scripts" title="taac report" srcdoc="{escape(render(report))}" '
        'style="width: 100%; height: 720px; border: 0"></iframe>'
    )


def render(report: Json) -> str:
    command = report.get("command", "")
    keys = [key for key in SECTIONS if key in report]
    if command == "eda" and not report["against"]:
        keys.sort(key=lambda key: key not in ("findings", "profile"))
    script = (TEMPLATES / "page.js").read_text(encoding="utf-8")
    return _template().render(
        command=command,
        title=TITLES.get(command, "Report"),
        subject=_subject(report),
        sections=[SECTIONS[key](report) for key in keys],
        style=(TEMPLATES / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _subject(report: Json) -> str:
    if "models" in report:
        return f"{len(report['models'])} models on the same rows"
    names = (report[key]["name"] for key in ("data", "against") if report.get(key))
    return " against ".join(names)


@cache
def _template() -> Template:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["commands"] = re.compile(r"`(taac [^`]*)`").split
    return environment.get_template("page.html")
