"""What the report tells the user first."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

Severity = Literal["error", "warning", "info"]


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Severity
    message: str  # what is so, with its evidence
    advice: str  # what to do next
    columns: tuple[str, ...] = ()  # only the input columns at fault
    importance: float = 0.0  # orders findings of one severity: roughly, the AUC at stake

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Finding":
        return Finding(**{**stored, "columns": tuple(stored["columns"])})


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    order = ("error", "warning", "info")
    return sorted(findings, key=lambda f: (order.index(f.severity), -f.importance))
