"""The narrow table of facts about each row, which every diagnostic reads."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from taac2026.data.layout import Field

MISSING_BIN = 0


@dataclass(frozen=True)
class FieldFacts:
    """One field, reduced to at most 256 bins that were chosen without the labels."""

    field: Field
    bins: NDArray[np.uint8]  # one for each input row
    bin_names: tuple[str, ...]
    ordered: bool  # whether the bins after the missing one are rising ranges of a number


@dataclass(frozen=True)
class Facts:
    fields: tuple[FieldFacts, ...]  # every field that is not part of a sequence
    sequence_lengths: dict[str, NDArray[np.int32]]  # by domain, before truncation
