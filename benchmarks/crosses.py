"""All pairs of 60 simulated fields, beside one default LightGBM fit of 500 trees on them."""

from collections.abc import Iterator

import lightgbm
import numpy as np
import pyarrow as pa

from benchmarks.harness import Row, best_seconds
from taac2026.workflows.features import features

FIELDS = 60
CROSS = ["field_0", "field_1"]


def measure(quick: bool) -> Iterator[Row]:
    rows = 100_000 if quick else 1_000_000
    columns, labels = _simulated(rows)
    table = pa.table({**columns, "label": labels})

    def search() -> list[str]:
        kinds = {name: "category" for name, values in columns.items() if values.dtype.kind == "i"}
        return features(table, label="label", type=kinds).features["crosses"][0]["columns"]

    found = search() == CROSS
    train = rows * 4 // 5
    matrix = np.column_stack([values[:train].astype(np.float32) for values in columns.values()])

    def fit() -> None:
        data = lightgbm.Dataset(matrix, labels[:train])
        lightgbm.train({"objective": "binary", "verbose": -1}, data, num_boost_round=500)

    yield Row(
        "Crosses",
        f"all 1,770 pairs of {FIELDS} fields, {rows:,} simulated rows",
        best_seconds(search, 2),
        "one LightGBM fit of 500 trees",
        best_seconds(fit, 1),
        "Both bin the columns and learn from the first 80%. "
        f"The planted cross {'came' if found else 'did not come'} first.",
    )


def _simulated(rows: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """40 categories of 4 to 200 values and 20 numbers. Ten matter alone, and two only together."""
    rng = np.random.default_rng(0)
    values = [rng.integers(size, size=rows) for size in np.geomspace(4, 200, 40).astype(int)]
    values += [rng.normal(size=rows) for _ in range(FIELDS - len(values))]
    logits = 0.6 * ((values[0] + values[1]) % 2) - 2.9
    logits += sum(0.3 * rng.normal(size=200)[column] for column in values[10:35:5])
    logits += sum(0.3 * column for column in values[-5:])
    labels = (rng.logistic(size=rows) < logits).astype(np.int8)
    return {f"field_{i}": column for i, column in enumerate(values)}, labels
