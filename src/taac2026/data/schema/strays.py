"""Columns of numbers or lists that a few odd cells have turned into text."""

import shlex

import pyarrow as pa
import pyarrow.compute as pc

from taac2026.data.columns import flags
from taac2026.data.schema.kinds import ID_NAME, kind_of, sample_rows
from taac2026.data.source import Source
from taac2026.data.values.cells import NULL_WORDS, is_number, refuse_elided, typed, without
from taac2026.data.values.faults import refuse
from taac2026.data.values.types import is_text

_FEW_VALUES = 30
_SIGN = r"[-(\x{2212}]?"
_DIGITS = (
    r"(\p{Nd}+([.,\x{ff0e}]\p{Nd}+)?|\d{1,3}([,' \x{a0}\x{202f}]\d{3})+([.,]\d+)?"
    r"|\d{1,3}(\.\d{3})+(,\d+)?)"
)
_DECORATED = f"^{_SIGN}[$€£¥]?{_SIGN}{_DIGITS} ?[-)%€]?$"  # such as $1,200, (35) and 12%
_WITH_UNIT = r"^-?\d[\d,.]* [^\d\s]{1,6}$"


def refuse_strays(source: Source, name: str, sample: pa.Array, *, is_feature: bool = True) -> None:
    """Name the first odd cell, so that such a column does not pass for categories."""
    if not is_text(sample.type):
        return
    filled = without(sample, NULL_WORDS).drop_null()
    distinct, counts = pc.value_counts(filled).flatten()

    def prevail(matches: pa.Array) -> bool:
        most = flags(matches)
        ratio = most.sum() / max((~most).sum(), 1)
        return bool(ratio >= 5 or (ratio >= 1 and counts.to_numpy()[most].sum() > len(sample) / 2))

    def is_bracketed(cells: pa.Array) -> pa.Array:
        return pc.match_substring_regex(cells, r"(?s)^\[\s*[-\d\"'\]].*\]$|^\[\]$")

    pattern = f"{_DECORATED}|{_WITH_UNIT}" if len(distinct) > _FEW_VALUES else _DECORATED
    plain, numeric = is_number(distinct), pc.match_substring_regex(distinct, pattern)
    if prevail(pc.or_(plain, numeric)):
        # Among codes a word is one more code. A cell such as 1,200 shows that they are amounts.
        is_decorated = flags(pc.and_not(numeric, plain)).any() and not ID_NAME.search(name)
        values = typed(filled.filter(is_number(filled)))
        if not is_decorated and kind_of(name, values.type, values) == "category":
            return
        fits, noun, retype = is_number, "a plain number", "category"
    elif prevail(is_bracketed(distinct)):
        fits, noun, retype = is_bracketed, "a list", "categories"
    else:
        return

    options = f", or pass --type {shlex.quote(f'{name}={retype}')} or --ignore {shlex.quote(name)}"

    def check(first_row: int, batch: pa.Table) -> None:
        with source.located(name, batch[name], first_row):
            refuse_elided(batch[name])
            refuse(
                flags(pc.invert(fits(without(batch[name], NULL_WORDS)))),
                f"is not {noun}, as the column seems to need. Correct or empty the cell"
                f"{options if is_feature else ''}.",
            )

    list(source.scan([name], check))


def check_slicing_column(source: Source, name: str) -> None:
    """A few values make sound slices, whatever their type. Many numbers are cut into ranges."""
    if is_text(source.type_of(name)):
        sample = sample_rows(source, [name])[name]
        if len(sample.unique()) > _FEW_VALUES:
            refuse_strays(source, name, sample, is_feature=False)
