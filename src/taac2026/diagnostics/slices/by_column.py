"""A scored table's metrics for each value, or each range, of one of its columns."""

import numpy as np
import pyarrow as pa

from taac2026.data.columns import numbers
from taac2026.data.facts.binning import OTHER_NAME, bin_categories, bin_numbers
from taac2026.data.scored.scored import Scored
from taac2026.data.source import Source
from taac2026.diagnostics.evaluation import slice_metrics
from taac2026.diagnostics.slices.section import SliceGroup
from taac2026.diagnostics.slices.slicing import MOST_SLICES, NAMED_RANGES, ranges
from taac2026.domain.gauc import Weighting
from taac2026.errors import InputError


def slices_by(source: Source, column: str, scored: Scored, weighting: Weighting) -> SliceGroup:
    if pa.types.is_nested(source.type_of(column)):
        raise InputError(f"--by {column}: it holds lists. Name a column of single values.")
    values = source.read([column])[column]
    if pa.types.is_floating(values.type):
        binned = bin_numbers(numbers(values), len(values))
    else:
        binned = bin_categories(values, len(values), minus_one_missing=False)
    codes, names, note = binned.bins, binned.names, ""
    if len(names) > MOST_SLICES + 1 and pa.types.is_floating(values.type):
        pooling = ranges(np.bincount(codes, minlength=len(names)), names, NAMED_RANGES)
        codes, names = pooling.codes[codes], pooling.names
    elif len(names) > MOST_SLICES + 1:  # the bins run from the commonest value down
        codes, names = np.minimum(codes, MOST_SLICES), (*names[:MOST_SLICES], OTHER_NAME)
        note = f"Only the {MOST_SLICES - 1} commonest values have a slice of their own."
    return SliceGroup("column", column, note, slice_metrics(scored, codes, names, weighting))
