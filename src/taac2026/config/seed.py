"""The one seed behind every random choice."""

from dataclasses import dataclass

from taac2026.config.options import Config, option


@dataclass(frozen=True)
class SeedConfig(Config):
    """Randomness."""

    seed: int = option(0, "Seeds every random choice.", low=0, high=2**32 - 1)
