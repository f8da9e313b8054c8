"""A simulated shop log, in which a user tends to buy what they put in the cart before."""

import numpy as np
import pandas as pd

OPTIONS = {
    "label": "action",
    "positive": "buy",
    "time": "when",
    "label_time": "when",
    "user": "user",
    "item": "item",
}


def shop_log(rows=4000, seed=0):
    random = np.random.default_rng(seed)
    user = random.integers(0, rows // 40, rows)
    item = user * 7 % 300 + random.integers(0, 12, rows)
    carted, actions = set(), []
    for pair, draw in zip(zip(user, item, strict=True), random.random((rows, 2)), strict=True):
        buys = draw[0] < (0.5 if pair in carted else 0.04)
        actions.append("buy" if buys else "cart" if draw[1] < 0.2 else "view")
        (carted.add if actions[-1] == "cart" else carted.discard)(pair)
    log = pd.DataFrame(
        {
            "user": [f"u{id}" for id in user],
            "item": item + 2**53,
            "shelf": [f"s{id // 10}" for id in item],
            "price": random.lognormal(3, 1, rows).round(2),
            "action": actions,
            "when": 1_700_000_000 + np.sort(random.integers(0, rows, rows)) * 60,  # with ties
        }
    )
    return log.sample(frac=1, random_state=seed, ignore_index=True)


def as_flags(options):
    return [part for k, v in options.items() for part in (f"--{k.replace('_', '-')}", str(v))]
