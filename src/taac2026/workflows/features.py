"""`taac features`: what each field, domain and pair of fields is worth."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from taac2026.config.data import DataConfig
from taac2026.config.features import FeatureConfig
from taac2026.config.seed import SeedConfig
from taac2026.config.settings import ConfigSource, build, gather, to_toml, values_of
from taac2026.data.dataset import open_dataset
from taac2026.data.facts_scan import scan_facts
from taac2026.data.scored_table import refuse_run_folder
from taac2026.data.source import Data
from taac2026.data.swapped_tables import ScoreFunction, rows_that_fit, table_scorer
from taac2026.diagnostics.features import feature_sections
from taac2026.errors import InputError
from taac2026.files import write_text
from taac2026.report.result import Report

RECOMMENDED = "recommended.toml"


def features(
    target: Data,
    *,
    score: ScoreFunction | None = None,
    out: str | Path | None = None,
    config: ConfigSource = None,
    **settings: Any,
) -> Report:
    """Rank fields, domains, nulls and crosses by the AUC that they are worth.

    `score` is your own model: it takes a table of the kind that you passed (Arrow for a path), and
    returns a score for each row. Without it, only crosses and missing rates are measured.
    """
    given = gather(config, settings, DataConfig, FeatureConfig, SeedConfig)
    data_config, feature_config = build(DataConfig, given), build(FeatureConfig, given)
    if score is not None and not callable(score):
        raise InputError(
            "`score` must be a function from a table to scores, such as model.predict."
        )
    if feature_config.retrain:
        raise InputError("--retrain trains again, so it needs a run. Pass a run folder.")
    refuse_run_folder(out)
    dataset = open_dataset(target, data_config)
    layout = dataset.layout
    sections = feature_sections(
        dataset,
        scan_facts(dataset),
        table_scorer(dataset, score, like=target) if score else None,
        feature_config,
        seed=build(SeedConfig, given).seed,
        extra_fields=[name for name in (layout.user, layout.item, layout.time) if name],
        chunk_rows=rows_that_fit(dataset.source),
    )
    data = {"name": dataset.source.name, "fingerprint": dataset.source.fingerprint}
    report = Report({"command": "features", "data": data, **sections})
    if out is not None:
        report.save(out)
        checked = {key: value for key, value in values_of(data_config).items() if key in given}
        save_recommendation(Path(out), given | checked, report)
    return report


def save_recommendation(folder: Path, settings: Mapping[str, Any], report: Report) -> None:
    """Write the settings, with the needless fields ignored, as a config to train with."""
    recommendation = report["features"]["recommendation"]
    if not (recommendation and recommendation["ignore"]):
        (folder / RECOMMENDED).unlink(missing_ok=True)  # an earlier one no longer holds
        return
    kept = {key: value for key, value in settings.items() if key != "retrain"}
    kept["ignore"] = [*settings.get("ignore", ()), *recommendation["ignore"]]
    write_text(folder / RECOMMENDED, to_toml(kept))
