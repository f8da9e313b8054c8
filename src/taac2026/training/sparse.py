"""Adagrad for the embedding table, with one step size a row, touching only the rows in the batch."""

from typing import Any

import numpy as np
import torch
from numba import njit
from numpy.typing import NDArray
from torch import Tensor

from taac2026.data.team import Team
from taac2026.model.embeddings import Embeddings, Lookup
from taac2026.training.cluster import gather_rows

# Adagrad's first step has full size whatever the gradient. This much prior evidence, in squared
# gradients of single rows, keeps an id that was seen a few times from being learned by heart.
PRIOR_SQUARES = 0.03


class SparseAdagrad:
    def __init__(self, embeddings: Embeddings, team: Team) -> None:
        table = embeddings.table
        self.embeddings, self.team = embeddings, team
        self.rates = table.new_zeros(len(table))
        self.squares = table.new_zeros(len(table))
        self._gradients = torch.zeros_like(table)
        self._touched = torch.zeros(len(table), dtype=torch.bool, device=table.device)

    def step(self, batch_rows: int, pace: float) -> None:
        """`batch_rows` turns the gradient of a mean loss back into a sum over rows."""
        for lookup, sums in self.embeddings.reads:
            if sums.grad is not None:
                self._collect(lookup, sums.grad)
        self.embeddings.reads.clear()
        if self.team.size > 1:
            self._exchange()
        rows, gradients = self._drain()
        gradients *= batch_rows
        squares = self.squares.index_select(0, rows) + gradients.square().mean(1)
        self.squares.index_copy_(0, rows, squares)
        gradients *= (-pace * self.rates.index_select(0, rows) / (squares + PRIOR_SQUARES).sqrt())[
            :, None
        ]
        table = self.embeddings.table
        table.index_copy_(0, rows, gradients.add_(table.index_select(0, rows)))

    def forget(self) -> None:
        """With cleared embeddings, dense weights keep seeing rows that were not learned by heart."""
        self.embeddings.table.zero_()
        self.squares.zero_()

    def _collect(self, lookup: Lookup, gradients: Tensor) -> None:
        add = add_on_cpu if gradients.is_cpu else add_on_any_device
        add(self._gradients, self._touched, lookup, gradients.contiguous())

    def _drain(self) -> tuple[Tensor, Tensor]:
        rows = self._touched.nonzero()[:, 0]
        gradients = self._gradients.index_select(0, rows)
        self._gradients.index_fill_(0, rows, 0)
        self._touched.zero_()
        return rows, gradients

    def _exchange(self) -> None:
        """Every process adds up all the touched rows in the same order, so tables stay equal."""
        rows, gradients = self._drain()
        counts = self.team.add_up(
            np.eye(self.team.size, dtype=np.int64)[self.team.rank] * len(rows)
        )
        everyone = (gather_rows(part, counts.tolist()) for part in (rows.int(), gradients))
        for their_rows, their_gradients in zip(*everyone, strict=True):
            offsets = torch.arange(len(their_rows) + 1, dtype=torch.int32, device=rows.device)
            self._collect(Lookup(their_rows, offsets), their_gradients)


def add_on_any_device(totals: Tensor, touched: Tensor, lookup: Lookup, gradients: Tensor) -> None:
    spread = gradients.repeat_interleave(lookup.offsets.diff(), dim=0, output_size=len(lookup.rows))
    totals.index_add_(
        0, lookup.rows, spread if lookup.weights is None else spread * lookup.weights[:, None]
    )
    touched[lookup.rows] = True


def add_on_cpu(totals: Tensor, touched: Tensor, lookup: Lookup, gradients: Tensor) -> None:
    weights = np.empty(0, np.float32) if lookup.weights is None else lookup.weights.numpy()
    tensors = (totals, touched, lookup.rows, lookup.offsets, gradients)
    _add(*(tensor.numpy() for tensor in tensors), weights, (0,) * totals.shape[1])


@njit(cache=True, nogil=True, fastmath=True)
def _add(
    totals: NDArray[np.float32],
    touched: NDArray[np.bool_],
    rows: NDArray[np.int32],
    offsets: NDArray[np.int32],
    gradients: NDArray[np.float32],
    weights: NDArray[np.float32],
    width: tuple[Any, ...],  # a tuple's length is known when compiling, so a row is one vector add
) -> None:
    for bag in range(len(offsets) - 1):
        for entry in range(np.uint32(offsets[bag]), np.uint32(offsets[bag + 1])):
            row = np.uint32(rows[entry])
            weight = weights[entry] if len(weights) else np.float32(1)
            touched[row] = True
            for column in range(len(width)):
                totals[row, column] += weight * gradients[bag, column]
