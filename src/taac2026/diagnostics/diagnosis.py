"""All the diagnostics of a data set, and of a model's scores on it, as sections of a report."""

from typing import Any

import numpy as np

from taac2026.config.diagnosis import DiagnosisConfig
from taac2026.data.dataset import Dataset
from taac2026.data.facts.facts import Facts
from taac2026.data.scored.scored import Scored
from taac2026.diagnostics.drift.section import drift_section
from taac2026.diagnostics.evaluation import evaluate_scored
from taac2026.diagnostics.findings import ranked
from taac2026.diagnostics.profile.activity import Ids
from taac2026.diagnostics.profile.section import history_lengths, profile_sections
from taac2026.diagnostics.profile.signals import field_signals
from taac2026.diagnostics.ranking import ranking_section
from taac2026.diagnostics.slices.section import slices_section
from taac2026.diagnostics.wording import SideNames
from taac2026.domain.split import oldest_first

# Every kind that diagnose_sections can give, so that a second diagnosis replaces the first.
FINDING_KINDS = frozenset(
    {"small_sample", "gauc_coverage", "miscalibration", "empty_column", "high_missing"}
    | {"label_drift", "coverage_drift", "value_drift", "clock_field", "cold_start", "weak_slice"}
)
AGAINST_SIDES = SideNames("this data", "the other data")


def diagnose_sections(
    dataset: Dataset, facts: Facts, scored: Scored, config: DiagnosisConfig
) -> dict[str, Any]:
    """Metrics, profile, drift, slices and ranking. `scored` is aligned to the validation rows."""
    ids, rows = Ids.of(dataset), dataset.source.rows
    lengths = history_lengths(dataset, facts, ids)
    in_time = oldest_first(np.arange(rows), dataset.log.times)
    signals = field_signals(facts, dataset.log.labels, in_time)
    return joined(
        evaluate_scored(scored, config.gauc_weighting),
        profile_sections(dataset, facts, ids, lengths, signals, rows),
        drift_section(dataset, facts, ids, signals),
        slices_section(dataset, facts, scored, ids, lengths, config),
        {"ranking": ranking_section(scored)},
    )


def eda_sections(dataset: Dataset, facts: Facts) -> dict[str, Any]:
    """The profile of the training side, which comes first, and its drift to any other side."""
    ids, train = Ids.of(dataset), dataset.split.train
    lengths = history_lengths(dataset, facts, ids)
    signals = field_signals(facts, dataset.log.labels, train)
    return joined(
        profile_sections(dataset, facts, ids, lengths, signals, len(train)),
        drift_section(dataset, facts, ids, signals, AGAINST_SIDES),
    )


def joined(*parts: dict[str, Any]) -> dict[str, Any]:
    """The sections of all the parts, with their findings in one ranked list."""
    findings = ranked(finding for part in parts for finding in part.get("findings", []))
    return {name: section for part in parts for name, section in part.items()} | {
        "findings": findings
    }
