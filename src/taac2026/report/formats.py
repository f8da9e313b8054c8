"""Numbers as text. An undefined number is None, and is never shown as 0."""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]  # report.json, or a record within it
Format = Callable[[float | None], str]

UNDEFINED = "n/a"


def _format(spec: str) -> Format:
    return lambda value: UNDEFINED if value is None else format(value, spec)


score = _format(".4f")
rough = _format(".3f")
ratio = _format(".2f")
count = _format(",.0f")


def signed(value: float | None) -> str:
    if value is None:
        return UNDEFINED
    return f"{value:+.4f}" if round(value, 4) else score(0)


def percent(share: float | None) -> str:
    if share is None:
        return UNDEFINED
    return f"{100 * share:.2g}%" if abs(share) < 0.01 else f"{share:.1%}"


def number(value: float | None) -> str:
    """Three significant digits, or the whole part if that is longer."""
    if value is None:
        return UNDEFINED
    return count(value) if 999.5 <= abs(value) < 1e15 else f"{value:.3g}"


def seconds(value: float | None) -> str:
    return UNDEFINED if value is None else f"{number(value)} s"


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else rough(value)


def between(low: float | None, high: float | None, style: Format = score) -> str:
    return UNDEFINED if low is None or high is None else f"{style(low)} to {style(high)}"


def moment(time: str) -> str:
    """A time in UTC, to the minute. A row position or a plain number stays as it is."""
    return time[:-4].replace("T", " ") + " UTC" if time.endswith("Z") else time
