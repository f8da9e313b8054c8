"""The profile of the data: labels, fields, sequences, users and items."""

from collections.abc import Iterator

from taac2026.report.blocks import Block, Section, Stat, Stats, Tables
from taac2026.report.formats import Json, between, count, number, percent, rough
from taac2026.report.tables import Column, Table, figure, name, share, table, words


def profile_section(report: Json) -> Section:
    return Section(
        "profile",
        "Data profile",
        "What the data holds. A field's own AUC is 0.5 if it says nothing alone, and near 1 if it "
        "leaks the label.",
        _blocks(report),
    )


def _blocks(report: Json) -> Iterator[Block]:
    profile, users, items = report["profile"], report["user_stats"], report["item_stats"]
    yield Stats(list(_stats(profile, users, items)))
    yield profile["label"]["explanation"]
    yield _fields(profile)
    yield _sequences(profile["sequences"])
    yield Tables(list(_counts(profile, users, items)))


def _counts(profile: Json, users: Json, items: Json | None) -> Iterator[Table | None]:
    columns = [
        name("Value", "value", lambda value: "positive" if value["positive"] else ""),
        words("Meaning", "meaning"),
        *_counted("Rows", "rows", profile["rows"]),
    ]
    yield table("Labels", profile["label"]["values"], columns)
    yield table("Left out", profile["left_out"], [name("Column", "column"), words("Why", "reason")])
    if users["basis"]:
        activity = [{"name": span, "users": n} for span, n in users["activity"].items() if n]
        total = sum(users["activity"].values())
        columns = [name(users["basis"].capitalize()), *_counted("Users", "users", total)]
        yield table("User activity", activity, columns)
    if items:
        rows = _counted("Rows", "rows", sum(tier["rows"] for tier in items["tiers"]))
        columns = [name("Tier"), figure("Items", "items", count), *rows]
        yield table("Item popularity", items["tiers"], columns)


def _stats(profile: Json, users: Json, items: Json | None) -> Iterator[Stat]:
    label, kinds = profile["label"], profile["kinds"]
    rate = "" if label["positive_rate"] is None else f"{percent(label['positive_rate'])} positive"
    unlabelled = label["unlabelled_rows"] and f"{count(label['unlabelled_rows'])} have no label."
    yield Stat("Rows", count(profile["rows"]), rate, unlabelled or f"Task: {label['task']}.")
    yield Stat(
        "Fields",
        count(sum(kinds.values())),
        f"{len(profile['high_missing'])} over half missing",
        ", ".join(f"{size} {kind.replace('_', ' ')}" for kind, size in kinds.items()),
    )
    if users["users"] is not None:
        median = f"median {users['basis']} {count(users['median'])}" if users["basis"] else ""
        yield Stat("Users", count(users["users"]), median)
    if items:
        top = f"The top 1% hold {percent(items['top_percent_share'])} of rows."
        yield Stat(
            "Items", count(items["items"]), f"median rows {count(items['median_rows'])}", top
        )


def _counted(head: str, key: str, total: int) -> list[Column]:
    return [figure(head, key, count), share("Share", lambda r: r[key] / total if total else None)]


def _fields(profile: Json) -> Block:
    def spread(field: Json) -> str:
        if field["low"] is None:
            return ""
        return f"{between(field['low'], field['high'], number)}, mean {number(field['mean'])}"

    sparse = set(profile["high_missing"])
    fields = [field | field["values"] for field in profile["fields"]]
    columns = [
        name("Field", tag=lambda field: "sparse" if field["name"] in sparse else ""),
        words("Kind", lambda field: field["kind"].replace("_", " ")),
        figure("AUC alone", "auc", rough),
        share("Missing", "missing"),
        figure("in positives", "missing_in_positives", percent),
        figure("in negatives", "missing_in_negatives", percent),
        figure("Distinct", "distinct", count),
        words("Range", spread),
    ]
    notes = ["Strongest first. A sparse field is missing in over half of the rows."]
    if any(field["estimated"] for field in fields):
        notes.append("Large counts of distinct values are estimates, good to about 1%.")
    if profile["fields_omitted"]:
        notes.append(f"The {count(profile['fields_omitted'])} weakest are not listed.")
    fields.sort(key=lambda field: -(field["auc"] or 0))
    return table("Fields", fields, columns, " ".join(notes))


def _sequences(sequences: list[Json]) -> Block:
    columns = [
        name("Domain", "domain"),
        figure("Empty", "empty", percent),
        figure("Mean", "mean", number),
        figure("Median", "p50", count),
        figure("p95", "p95", count),
        figure("Longest", "max", count),
        figure("Limit", "limit", count),
        share("Rows cut", "truncated"),
        share("Events kept", "events_kept"),
    ]
    records = [sequence | sequence["quantiles"] for sequence in sequences]
    return table("Sequence lengths", records, columns, "The limit is max_seq_len.")
