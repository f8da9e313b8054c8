"""Outcomes of any spelling as 0 and 1."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from taac2026.data.columns import Column, flags, single
from taac2026.data.names import listed, quoted
from taac2026.data.values.faults import CellError, refuse
from taac2026.errors import InputError

MAX_ACTIONS = 1_000
_PAIRS = (("0", "1"), ("no", "yes"), ("n", "y"), ("f", "t"))  # (negative, positive)


class Outcomes(NamedTuple):
    labels: NDArray[np.int8]  # -1 where null
    actions: NDArray[np.int32]  # positions in `names`; -1 where null
    names: tuple[str, ...]


def canonical(value: object) -> str:
    """One spelling for 1, 1.0, "1" and True, and for Buy and buy."""
    text = str(value).strip().casefold()
    text = {"true": "1", "false": "0"}.get(text, text)
    return re.sub(r"^(-?\d+)\.0*$", r"\1", text)


def to_outcomes(
    column: Column, name: str, positive: Sequence[str], *, labelled: bool = True
) -> Outcomes:
    """Unless `labelled`, nulls may occur and `positive` need not. Raises `CellError`."""
    actions, names = _actions(single(column), name)
    if labelled:
        refuse(actions < 0, "is not a label. Give the row one, or remove it.")
    wanted = [canonical(value) for value in positive] or [
        _obvious_positive(actions, names, labelled)
    ]
    absent = [value for value in positive if canonical(value) not in names]
    if labelled and absent and len(names) > 1:  # a single value is one class, and no typo
        raise InputError(
            f"The positive value {listed(absent)} never occurs in {quoted(name)}, which holds "
            f"{listed(names)}. Check --label and --positive."
        )
    by_action = np.array([*(action in wanted for action in names), -1], np.int8)
    return Outcomes(by_action[actions], actions, names)


def _actions(column: pa.Array, name: str) -> tuple[NDArray[np.int32], tuple[str, ...]]:
    if pa.types.is_nested(column.type):
        raise InputError(f"{quoted(name)} holds {column.type}, not labels. Check --label.")
    null = flags(column.is_null(nan_is_null=True))
    if null.all():
        return np.full(len(column), -1, np.int32), ()
    encoded = (pc.if_else(null, None, column) if null.any() else column).dictionary_encode()
    if len(encoded.dictionary) > MAX_ACTIONS:
        raise InputError(
            f"{quoted(name)} has {len(encoded.dictionary):,} different values, and a label has "
            f"at most {MAX_ACTIONS:,}. Check --label."
        )
    spellings = [canonical(value) for value in encoded.dictionary.to_pylist()]
    names = tuple(sorted(set(spellings) - {""}))
    codes = np.array([*(names.index(text) if text else -1 for text in spellings), -1], np.int32)
    return codes[encoded.indices.fill_null(-1).to_numpy()], names


def _obvious_positive(actions: NDArray[np.int32], names: tuple[str, ...], labelled: bool) -> str:
    pair = max(_PAIRS, key=lambda pair: len(set(pair) & set(names)))
    others = [code for code, name in enumerate(names) if name not in pair]
    if others:
        remedy = "correct the row" if labelled else "in rows to score, leave an unknown label empty"
        raise CellError(
            int(np.isin(actions, others).argmax()),
            f"is not 0 or 1, so the label is not binary. It holds {listed(names)}. "
            f"Say which values count with --positive VALUE, or {remedy}.",
        )
    return pair[1]
