"""A simulated ordinary log, in which users and items repeat."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from taac2026.data.writing import write_table

OPTIONS = {
    "label": "action",
    "positive": "buy",
    "time": "time",
    "label_time": "time",
    "user": "user",
    "item": "item",
}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in OPTIONS.items()]


def write_shop_log(path: Path, rows: int, seed: int = 7) -> None:
    random = np.random.default_rng(seed)
    users, items = max(rows // 50, 2), max(rows // 10, 2)
    user = random.integers(users, size=rows)
    item = (random.zipf(1.15, rows) + user * (random.random(rows) < 0.5)) % items
    shelf, price = item * 31 % 997, random.lognormal(3, 1, rows)
    logit = 0.8 * random.normal(size=users)[user] + 0.5 * random.normal(size=997)[shelf]
    buys = random.logistic(size=rows) < logit - 0.4 * np.log(price) - 2
    table = pa.table(
        {
            "time": 1_770_000_000 + random.integers(14 * 86400, size=rows),
            "user": user,
            "item": item,
            "shelf_id": shelf,
            "device": pa.array(["phone", "tablet", "desktop"]).take(random.integers(3, size=rows)),
            "price": price.round(2),
            "action": pa.array(["view", "cart", "buy"]).take(
                np.where(buys, 2, random.random(rows) < 0.1)
            ),
        }
    )
    write_table([table], path, table.schema)
