"""The processes that share a job, as far as code without torch needs to know them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from taac2026.data.source import Part


class Team:
    """A process that works alone. `training.cluster` has the team of several."""

    rank = 0
    size = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def wait(self) -> None:
        """Return once every process has come this far."""

    def add_up(self, array: NDArray[Any]) -> NDArray[Any]:
        """The sum of every process's array."""
        return array

    def from_each(self, number: int) -> list[int]:
        """Every process's number, by rank."""
        return self.add_up(number * (np.arange(self.size) == self.rank)).tolist()

    def share(self, parts: Sequence[Part]) -> list[Part]:
        """This process's parts: a run of about equal rows, which may be empty."""
        rows = sum(part.rows for part in parts)
        return [p for p in parts if (p.first_row + p.rows // 2) * self.size // rows == self.rank]
