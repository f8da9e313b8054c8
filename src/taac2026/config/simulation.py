"""What `taac simulate` writes."""

from dataclasses import dataclass
from typing import Literal

from taac2026.config.options import Config, option


@dataclass(frozen=True)
class SimulationConfig(Config):
    """Simulated data."""

    rows: int = option(10_000, "The number of rows to simulate.", low=1, high=50_000_000)
    shape: Literal["tiny", "small", "full"] = option(
        "small", "The width: tiny, small, or full (120 columns and thousands of events a row)."
    )
    shards: int | None = option(
        None, "The number of files. By default it grows with the rows.", low=1, high=100_000
    )
    drift: bool = option(False, "Shift the label rate and two fields in the newest fifth.")
    round_two: bool = option(False, "Add the second round's columns, item vectors among them.")
    unlabelled: bool = option(False, "Write test files: later hours, new users and null labels.")
    schema_file: bool = option(True, "Write schema.json beside the data.")
    codec: Literal["snappy", "gzip", "zstd"] = option("snappy", "The Parquet compression.")
