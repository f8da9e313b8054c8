"""Time budgets for scoring."""

from dataclasses import dataclass

from taac2026.config.options import Config, option
from taac2026.errors import InputError


@dataclass(frozen=True)
class Budget:
    seconds: float | None
    batch_ms: float | None


@dataclass(frozen=True)
class LatencyConfig(Config):
    """Latency."""

    budget_seconds: float | None = option(None, "The limit on a whole scoring job.", low=0)
    budget_batch_ms: float | None = option(None, "The limit on the p99 time of a batch.", low=0)
    track: str | None = option(None, "With --round, picks one of the named budgets.", "NAME")
    round: str | None = option(None, "With --track, picks one of the named budgets.", "NAME")
    budgets: dict[str, float] = option(
        {}, "A named budget: TRACK.ROUND.seconds or TRACK.ROUND.batch_ms.", "NAME=LIMIT", low=0
    )
    score_batch_size: int = option(1024, "Rows in a scoring batch.", low=1, high=2**20)

    def __post_init__(self) -> None:
        super().__post_init__()
        self.budget()

    def budget(self) -> Budget:
        """Limits given directly win over those named by track and round."""
        name = f"{self.track}.{self.round}"
        named = Budget(self.budgets.get(f"{name}.seconds"), self.budgets.get(f"{name}.batch_ms"))
        if (self.track or self.round) and named == Budget(None, None):
            raise InputError(
                f"No budget is named for track {self.track!r} and round {self.round!r}. The"
                " official limits are unpublished: add `budgets.TRACK.ROUND.seconds = N` to"
                " your config."
            )
        return Budget(
            named.seconds if self.budget_seconds is None else self.budget_seconds,
            named.batch_ms if self.budget_batch_ms is None else self.budget_batch_ms,
        )
