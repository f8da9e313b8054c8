"""Phrases that several findings share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from taac2026.data.dataset import Dataset


@dataclass(frozen=True)
class SideNames:
    train: str
    valid: str


SPLIT_SIDES = SideNames("the training rows", "the validation rows")


def percent(share: float) -> str:
    if share in (0, 1):
        return f"{share:.0%}"
    return f"{share:.2%}" if abs(share) < 0.01 else f"{share:.1%}"


def and_list(names: Sequence[str], most: int = 4) -> str:
    """As "a, b and c", or "a, b and 7 more"."""
    shown = list(names) if len(names) <= most + 1 else [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def moment(dataset: Dataset, time: int) -> str:
    """A time of the log: in UTC where it is a clock's, else the column's own number or the row."""
    if dataset.log.clock:
        return f"{np.datetime64(time, 'us').astype('datetime64[s]')}Z"
    return str(time) if dataset.layout.time else f"row {time}"
