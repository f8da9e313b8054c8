"""What a page is made of. Each kind of block has a macro of its name in templates/blocks.html."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from taac2026.report.charts import Chart
from taac2026.report.formats import Json
from taac2026.report.tables import Table


@dataclass(frozen=True)
class Stat:
    name: str
    value: str
    detail: str = ""
    remark: str = ""


@dataclass(frozen=True)
class Stats:
    stats: Sequence[Stat]


@dataclass(frozen=True)
class Charts:
    charts: Sequence[Chart | None]


@dataclass(frozen=True)
class Tables:
    """Narrow ones, side by side."""

    tables: Sequence[Table | None]


@dataclass(frozen=True)
class Code:
    title: str
    text: str


@dataclass(frozen=True)
class Findings:
    shown: Sequence[Json]
    folded: Sequence[Json] = ()


Block = Stats | Charts | Table | Tables | Code | Findings | str | None  # text is a paragraph


@dataclass(frozen=True)
class Section:
    key: str  # its anchor
    title: str
    how_to_read: str
    blocks: Iterable[Block]
