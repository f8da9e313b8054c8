"""Drift: the positive rate over time, new users and items, and each field."""

from collections.abc import Iterator

from taac2026.report.blocks import Block, Charts, Section, Stat, Stats
from taac2026.report.charts import Axis, Chart, Point, Series, chart
from taac2026.report.formats import Json, count, moment, p_value, percent, rough
from taac2026.report.tables import figure, name, sparkline, table, words

FLAGS = {"coverage_drift": "missing rate", "value_drift": "values", "follows_clock": "clock"}
CHARTED_FIELDS = 3


def drift_section(report: Json) -> Section:
    drift = report["drift"]
    if len({window["side"] for window in drift["windows"]}) < 2:
        how, blocks = "How the data changes over time. Flat lines are steady.", _one_side(drift)
    else:
        how = (
            f"From {drift['sides']['train']} to {drift['sides']['valid']}. A field is tagged only "
            "if its change is both large and beyond chance."
        )
        blocks = _two_sides(drift)
    return Section("drift", "Drift", how, [drift["note"], *blocks])


def _one_side(drift: Json) -> Iterator[Block]:
    if len(drift["windows"]) > 1:
        yield Charts([_positive_rate(drift), _missing_rates(drift)])
        columns = [name("Field", "title"), sparkline("Missing by window", "missing_by_window")]
        yield table("Each field's missing rate", drift["fields"], columns, folded=True)


def _two_sides(drift: Json) -> Iterator[Block]:
    yield Stats(list(_stats(drift)))
    yield Charts([_positive_rate(drift), _missing_rates(drift)])
    columns = [
        name("Field", "title", lambda f: ", ".join(word for key, word in FLAGS.items() if f[key])),
        figure("Missing before", "missing_train", percent),
        figure("after", "missing_valid", percent),
        sparkline("Missing by window", "missing_by_window"),
        figure("Value shift", "distance", rough),
        figure("p", "distance_p_value", p_value),
        figure("Unseen ids", lambda f: f["novelty"] and f["novelty"]["unseen_rows"], percent),
        words("Largest change", _largest_change),
    ]
    note = (
        "Those that moved most come first. A value shift of 0.1 is like a normal variable moving "
        "by a third of its spread."
    )
    yield table("Fields", drift["fields"], columns, note)


def _stats(drift: Json) -> Iterator[Stat]:
    if label := drift["label"]:
        chance = "Beyond chance" if label["beyond_chance"] else "Chance could explain it"
        remark = f"{chance} (p {p_value(label['change']['p_value'])})."
        yield Stat(
            "Positive rate", percent(label["valid"]), f"from {percent(label['train'])}", remark
        )
    for key in ("users", "items"):
        if seen := drift[key]:
            yield Stat(
                f"{key.capitalize()} seen before",
                percent(seen["seen_ids"]),
                f"with {percent(seen['seen_rows'])} of the rows",
                f"{percent(seen['cold_rows'])} of rows are cold; "
                f"{percent(seen['usual_cold_rows'])} is usual.",
            )
    if drift["fields"]:
        moved = sum(field["coverage_drift"] or field["value_drift"] for field in drift["fields"])
        yield Stat("Fields that drift", str(moved), f"of {count(drift['fields_tested'])}")


def _largest_change(field: Json) -> str:
    change = field["change"]
    return change and f"{change['values']}: {percent(change['train'])} → {percent(change['valid'])}"


def _time_axis(windows: list[Json]) -> Axis:
    """Labelled where the second side starts, and at the first window if there is room."""
    cut = next(
        (i for i, window in enumerate(windows) if window["side"] == "valid"), len(windows) - 1
    )
    places = (0, cut) if cut >= len(windows) / 2 else (cut,)
    labels = tuple((place, moment(windows[place]["start"])) for place in places)
    return Axis("Time windows, oldest first", holds=(-0.5, len(windows) - 0.5), labels=labels)


def _point(place: int, window: Json, what: str, share: float | None) -> Point:
    period = f"{moment(window['start'])} to {moment(window['end'])}"
    return Point(place, share, f"{what}: {percent(share)}\n{period}\n{count(window['rows'])} rows")


def _positive_rate(drift: Json) -> Chart | None:
    windows = drift["windows"]
    series = [
        Series(
            title.removeprefix("the ").capitalize(),
            [
                _point(place, window, "Positive rate", window["positive_rate"])
                for place, window in enumerate(windows)
                if window["side"] == side
            ],
        )
        for side, title in drift["sides"].items()
    ]
    y = Axis(unit="percent", holds=(0,))
    return chart("Positive rate over time", _time_axis(windows), y, series)


def _missing_rates(drift: Json) -> Chart | None:
    def swing(field: Json) -> float:
        shares = [share for share in field["missing_by_window"] if share is not None]
        return max(shares, default=0) - min(shares, default=0)

    windows = drift["windows"]
    # A list's views, or aligned columns, are missing together, and would hide each other's line.
    distinct = {tuple(field["missing_by_window"]): field for field in reversed(drift["fields"])}
    moving = sorted(filter(swing, distinct.values()), key=swing, reverse=True)
    series = [
        Series(
            field["name"],
            [
                _point(place, windows[place], field["name"], share)
                for place, share in enumerate(field["missing_by_window"])
            ],
        )
        for field in moving[:CHARTED_FIELDS]
    ]
    y = Axis(unit="percent", holds=(0,))
    return chart("Missing rates that move most", _time_axis(windows), y, series)
