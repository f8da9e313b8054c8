"""How often the 95% intervals hold the truth, by simulation. Run it to print the table."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from taac2026.domain import metrics
from taac2026.domain.intervals import Sample

NAMES = ("AUC", "AUC difference", "PR-AUC", "Brier", "Log loss", "Ratio", "GAUC")


@dataclass(frozen=True)
class World:
    name: str
    users: int
    rows_per_user: float = 1
    skew: float = 0  # the deviation of the log of a user's rows
    weighted: bool = False
    clustered: bool = True  # whether the intervals are told who the users are


WORLDS = (
    World("200 independent rows", 200),
    World("2,000 independent rows", 2000),
    World("2,000 weighted rows", 2000, weighted=True),
    World("200 users of 10 rows", 200, 10),
    World("200 users of 10 rows, weighted", 200, 10, weighted=True),
    World("300 users, a few very active", 300, 6, skew=1),
    World("200 users of 10 rows, taken as independent", 200, 10, clustered=False),
)


def estimates(world: World, users: int, rng: np.random.Generator) -> list[tuple[float, ...]]:
    """(value, low, high) of each metric. Users differ in their rate, and in each model's error."""
    sizes = np.ceil(world.rows_per_user * rng.lognormal(0, world.skew, users)).astype(int)
    user = np.repeat(np.arange(users), sizes)
    rate, error, other_error = rng.normal(size=(3, users))[:, user]
    signal, noise = rng.normal(-2.2, 1, len(user)), rng.normal(size=len(user))
    labels = rng.random(len(user)) < metrics.sigmoid(signal + rate)
    a, b = signal + 0.7 * error, signal + 0.4 * (other_error + rate) + 0.3 * noise
    weights = rng.exponential(size=len(user)) * (2 - labels) if world.weighted else None
    clusters = user if world.clustered else None
    sample, p = Sample(labels, weights=weights, clusters=clusters), metrics.sigmoid(a)
    ranking = sample.rank(a)
    found = (
        sample.auc(ranking),
        metrics.auc_difference(labels, a, b, weights=weights, clusters=clusters),
        sample.pr_auc(ranking),
        sample.brier(p),
        sample.logloss(p),
        sample.calibration_ratio(p),
        metrics.gauc_interval(labels, a, user, weights=weights),
    )
    return [tuple(vars(estimate).values())[:3] for estimate in found]


def coverage(world: World, draws: int, seed: int = 0) -> dict[str, float]:
    """The truth is the value on a sample of some millions of rows."""
    rng = np.random.default_rng(seed)
    truth = np.array(estimates(world, 500 * world.users + 500_000 // int(world.rows_per_user), rng))
    _, low, high = np.array([estimates(world, world.users, rng) for _ in range(draws)]).T
    held = (truth[:, 0] >= low.T) & (truth[:, 0] <= high.T)
    shares = np.where(np.isnan(truth[:, 0]), np.nan, held.mean(axis=0))
    return dict(zip(NAMES, shares.tolist(), strict=True))


def table(draws: int = 2000) -> Iterator[str]:
    yield "| Simulated sample | " + " | ".join(NAMES) + " |"
    yield "|---" * (len(NAMES) + 1) + "|"
    for world in WORLDS:
        cells = ["" if np.isnan(s) else f"{s:.1%}" for s in coverage(world, draws).values()]
        yield f"| {world.name} | " + " | ".join(cells) + " |"


if __name__ == "__main__":
    print(*table(), sep="\n")
