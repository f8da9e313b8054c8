"""Feature worth: fields, domains, crosses, null lift, and what can go."""

import json
from collections.abc import Iterator

from taac2026.report import phrases
from taac2026.report.blocks import Block, Code, Section
from taac2026.report.formats import Json, between, count, p_value, percent, ratio, score, signed
from taac2026.report.tables import (
    Column,
    estimate,
    figure,
    interval_scale,
    name,
    share,
    table,
    words,
)


def features_section(report: Json) -> Section:
    return Section(
        "features",
        "Feature worth",
        "The AUC lost without a field, or won by a cross, with its paired 95% interval. A grey bar "
        "touches zero, so it may be worth nothing.",
        _blocks(report["features"]),
    )


def _blocks(features: Json) -> Iterator[Block]:
    yield " ".join(features["notes"])
    fields, domains, retrained = features["fields"], features["domains"], features["retrained"]
    yield table("Fields", fields, [name("Field"), *_gain(fields), words("Kind", "kind")])
    yield table(
        "Domains",
        domains,
        [name("Domain"), *_gain(domains), share("Inference time", "time_share")],
        "A domain that takes much time and is worth little is the first to shorten.",
    )
    yield table(
        "Retrained",
        retrained,
        [
            name("Trained without"),
            *_gain(retrained),
            figure("p", "p_value", p_value),
            figure("Seeds", lambda record: len(record["auc_with"]), count),
        ],
        "The true lift. Its interval allows for the spread between seeds as well as for the rows.",
    )
    yield _stand_ins(features["stand_ins"])
    yield _crosses(features["crosses"], features["cross_search"])
    yield _null_lift(features["null_lift"])
    if recommendation := features["recommendation"]:
        yield f"Recommendation: {recommendation['summary']}"
        if recommendation["ignore"]:
            names = json.dumps(recommendation["ignore"], ensure_ascii=False)
            doubt = "" if recommendation["safe"] else ", though the loss may be real"
            yield Code(f"The fields that can go{doubt}", f"ignore = {names}")
            yield "recommended.toml, beside this page, leaves them out. Train with it as --config."


def _gain(records: list[Json], head: str = "AUC lost") -> list[Column]:
    return estimate(head, "gain", signed, interval_scale(records, "gain", 0), 0)


def _stand_ins(pairs: list[Json]) -> Block:
    columns = [
        name("Fields", lambda pair: " and ".join(pair["columns"])),
        *_gain(pairs),
        words("Each alone", lambda pair: ", ".join(map(signed, pair["apart"]))),
        figure("Association", "association", ratio),
    ]
    note = "Each covers for the other, so hiding both loses more than their own gains suggest."
    return table("Stand-ins", pairs, columns, note)


def _crosses(crosses: list[Json], search: Json) -> Block:
    def over_model(cross: Json) -> str:
        gain = cross["over_model"]
        return gain and f"{signed(gain['gain'])} ({between(gain['low'], gain['high'], signed)})"

    columns = [
        name("Pair", phrases.cross_name, lambda cross: "confirmed" if cross["confirmed"] else ""),
        *_gain(crosses, "AUC won"),
        words("Over the trained model", over_model),
    ]
    note = (
        f"The best of {count(search['pairs'])} pairs on training rows, measured on validation rows "
        f"against a model of single fields (AUC {score(search['additive_auc'])})."
    )
    if not any(cross["confirmed"] for cross in crosses):
        note += " No pair is confirmed."
    why_none = (
        "No crosses: they need two scalar fields, and both classes on each side of the split."
    )
    return table("Crosses", crosses, columns, note) or why_none


def _null_lift(lifts: list[Json]) -> Block:
    columns = [
        name("Field"),
        *_gain(lifts),
        figure("Missing in positives", "missing_in_positives", percent),
        figure("in negatives", "missing_in_negatives", percent),
    ]
    note = "What the model gains from knowing that a field is missing, apart from its value."
    return table("Null lift", lifts, columns, note) or "No null lift: no field is partly missing."
