"""How much of the validation window holds ids that training never had."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from taac2026.domain.split import Rows, Split


@dataclass(frozen=True)
class Novelty:
    unseen_rows: float  # the share of validation rows
    usual_unseen_rows: float  # the same for training's last quarter, against the rest of it
    unseen_ids: int
    valid_ids: int
    usual_ids: int  # in that last quarter


def last_quarter(rows: Rows) -> tuple[Rows, Rows]:
    """Rows that are oldest first, as the first three quarters and the last."""
    cut = len(rows) * 3 // 4
    return rows[:cut], rows[cut:]


def novelty(codes: NDArray[np.int32], split: Split) -> Novelty | None:
    """`codes` number the ids from 1. Code 0 is a missing id, which is never new."""
    if not len(split.train) or not len(split.valid):
        return None
    earlier, later = last_quarter(split.train)
    new = np.ones(int(codes.max()) + 1, bool)
    new[0] = new[codes[earlier]] = False
    usual = float(new[codes[later]].mean())
    new[codes[later]] = False
    rows = np.bincount(codes[split.valid], minlength=len(new))
    share = float(rows[new].sum() / len(split.valid))
    counts = (rows[new], rows[1:], np.bincount(codes[later])[1:])
    return Novelty(share, usual, *(int(np.count_nonzero(count)) for count in counts))
