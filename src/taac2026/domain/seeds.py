"""The AUC of a model that was trained with several seeds, and the test of two such models."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from taac2026.domain.inputs import Values
from taac2026.domain.intervals import Sample
from taac2026.domain.uncertainty import NO_NOISE, Difference, Estimate, Noise


@dataclass(frozen=True)
class Seeds:
    sample: Sample
    aucs: NDArray[np.float64]  # one for each run
    influence: NDArray[np.float64]  # of each row on their mean

    @classmethod
    def of(cls, sample: Sample, runs: Iterable[Values]) -> "Seeds":
        """From each run's scores for the rows of `sample`."""
        aucs, total = [], np.zeros(sample.rows)
        for scores in runs:
            auc, influence = sample.placements(sample.rank(scores))
            aucs.append(auc)
            total += influence
        return cls(sample, np.array(aucs), total / len(aucs))

    def estimate(self) -> Estimate:
        """The mean AUC, allowing for other rows and for other seeds."""
        mean = float(self.aucs.mean())
        return self.sample.share(mean, self.influence, self._seed_noise(1 / len(self.aucs)))

    def minus(self, other: "Seeds") -> Difference:
        """A model with a single run is taken to vary between seeds as much as the other does."""
        noise = self.sample.pair_units.noise(lambda b: self.influence[b] - other.influence[b])
        for one, two in ((self, other), (other, self)):
            noise += one._seed_noise(1 / len(one.aucs) + (len(two.aucs) == 1))
        return noise.test(float(self.aucs.mean() - other.aucs.mean()))

    def _seed_noise(self, factor: float) -> Noise:
        runs = len(self.aucs)
        return Noise(factor * float(self.aucs.var(ddof=1)), runs - 1) if runs > 1 else NO_NOISE
