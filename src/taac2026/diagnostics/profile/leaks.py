"""Columns that give the label away, and columns strong enough to deserve a question."""

from dataclasses import dataclass

import numpy as np

from taac2026.data.dataset import Dataset
from taac2026.data.facts.facts import Facts
from taac2026.diagnostics.findings import Finding, Severity
from taac2026.diagnostics.profile.signals import Signal, field_signals
from taac2026.diagnostics.wording import and_list, percent

LEAK_AUC = 0.975
SUSPECT_AUC = 0.85
DOMINANT_AUC = 0.8
DOMINANT_LEAD = 0.05  # over the next column
FEWEST_OF_A_CLASS = 8  # with fewer, one of many fields may separate them by luck
FUTURE_SHARE = 0.01
QUESTION = "Is it known at prediction time? If not, {remedy}. If it is, --keep ends this question."


@dataclass(frozen=True)
class Leaks:
    columns: list[str]  # to leave out
    findings: list[Finding]


def screen_leaks(dataset: Dataset, facts: Facts, *, removes: bool = True) -> Leaks:
    """Judge each column on the training rows. `removes` says that the caller acts on the result."""
    keep = {dataset.source.find(name) or name for name in dataset.config.keep}
    leaks: list[Signal] = []
    kept: list[Signal] = []
    others: list[Signal] = []
    columns: list[str] = []
    for signal in _strongest_by_column(dataset, facts):
        behind = facts.columns_behind(signal.view)
        wanted = bool(keep & {*behind, signal.view.field.domain})
        if not _gives_away(signal):
            others.append(signal)
        elif wanted:
            kept.append(signal)
        else:
            leaks.append(signal)
            columns += [name for name in behind if name not in columns]

    findings = _future_events(dataset, facts)
    if leaks and removes:
        advice = "Left out of the model. If it is known at prediction time, pass --keep."
        findings.append(_finding(facts, leaks, "gives the label away", advice))
    elif leaks:
        advice = "A model that uses it will look far better than it is. Train without it."
        findings.append(_finding(facts, leaks, "gives the label away", advice))
    if kept:
        advice = "Kept, as asked. The metrics hold only if it is known at prediction time."
        findings.append(_finding(facts, kept, "gives the label away", advice))
    asked = [s for s in _suspects(others) if not keep & {s.view.field.name, s.view.field.domain}]
    if asked:
        advice = QUESTION.format(remedy="pass --ignore" if removes else "train without it")
        findings.append(_finding(facts, asked, "dominates", advice))
    return Leaks(columns, findings)


def _strongest_by_column(dataset: Dataset, facts: Facts) -> list[Signal]:
    labels, train = dataset.log.labels, dataset.split.train
    if np.bincount(labels[train] + 1, minlength=3)[1:].min() < FEWEST_OF_A_CLASS:
        return []
    strongest: dict[str, Signal] = {}
    signals = [signal for signal in field_signals(facts, labels, train) if signal.auc > 0]
    for signal in sorted(signals, key=lambda s: (not _gives_away(s), -s.auc)):
        strongest.setdefault(signal.view.field.name, signal)
    return list(strongest.values())


def _gives_away(signal: Signal) -> bool:
    return signal.auc >= LEAK_AUC or _singles_out(signal, recall=0.8, precision=0.9)


def _singles_out(signal: Signal, recall: float, precision: float) -> bool:
    found = signal.giveaway
    enough = found.rows >= FEWEST_OF_A_CLASS
    return enough and found.recall >= recall and found.precision >= precision


def _suspicious(signal: Signal) -> bool:
    partly = signal.giveaway.rows >= 30 and _singles_out(signal, recall=0.25, precision=0.98)
    return partly or signal.auc >= SUSPECT_AUC


def _suspects(strongest_first: list[Signal]) -> list[Signal]:
    suspects = [signal for signal in strongest_first if _suspicious(signal)]
    if suspects or len(strongest_first) < 2:
        return suspects
    first, second = strongest_first[:2]
    return [first] if first.auc >= max(DOMINANT_AUC, second.auc + DOMINANT_LEAD) else []


def _finding(facts: Facts, signals: list[Signal], verb: str, advice: str) -> Finding:
    first, *rest = signals
    message = f"{first.view.title} {verb}: {_evidence(first)}."
    if rest:
        titles = [f"{signal.view.title} (AUC {signal.auc:.3f})" for signal in rest]
        message += f" The same goes for {and_list(titles)}."
    columns = dict.fromkeys(name for s in signals for name in facts.columns_behind(s.view))
    fault = _gives_away(first) or _suspicious(first)
    severity: Severity = "warning" if fault else "info"
    return Finding("leak", severity, message, advice, tuple(columns), first.auc - 0.5)


def _evidence(signal: Signal) -> str:
    alone = f"alone it scores AUC {signal.auc:.3f} on {signal.rows:,} training rows"
    if signal.null_auc >= signal.auc - 0.02:
        return (
            f"it is missing in {percent(signal.missing_in_positives)} of positives and "
            f"{percent(signal.missing_in_negatives)} of negatives, and {alone}"
        )
    if signal.auc < SUSPECT_AUC and signal.giveaway.recall >= 0.25:
        return (
            f"some of its values pick out {percent(signal.giveaway.recall)} of the rarer class "
            f"with a precision of {percent(signal.giveaway.precision)}, and {alone}"
        )
    return alone


def _future_events(dataset: Dataset, facts: Facts) -> list[Finding]:
    shares = {
        view.field.name: facts.summaries[view.field.name].below_zero / dataset.source.rows
        for view in facts.extras
        if view.field.kind == "event_times"
    }
    late = [name for name, share in shares.items() if share >= FUTURE_SHARE]
    if not late:
        return []
    where = and_list([f"{name} ({percent(shares[name])} of rows)" for name in late])
    message = f"Histories hold events later than their row's own time, in {where}."
    advice = "Such events may reflect the outcome. Cut each history at its row's time."
    return [Finding("leak", "warning", message, advice, tuple(late), max(shares.values()) / 10)]
