"""Logits for batches, and for rows of a store."""

import numpy as np
import torch
from numpy.typing import NDArray

from taac2026.data.prepared.batch import Batch
from taac2026.data.prepared.store import Store
from taac2026.data.team import Team
from taac2026.domain.split import Rows
from taac2026.model.network import Network
from taac2026.training.batches import fetched, in_batches
from taac2026.training.cluster import half_the_threads, precision

Logits = NDArray[np.float32]
SCORE_ROWS = 1024


def device_of(network: Network) -> torch.device:
    return network.embeddings.table.device


def score_batch(network: Network, batch: Batch) -> Logits:
    if network.training:
        network.eval()
    with torch.inference_mode(), precision(device_of(network)):
        return network(batch).cpu().numpy()


def score_rows(network: Network, store: Store, rows: Rows, team: Team) -> Logits:
    """Each row is scored by one process, and every process gets all the scores."""
    places = in_batches(np.argsort(rows), SCORE_ROWS)[team.rank :: team.size]
    logits = np.zeros(len(rows), np.float32)
    batches = fetched(store, [rows[place] for place in places], device_of(network))
    with half_the_threads():
        for place, batch in zip(places, batches, strict=True):
            logits[place] = score_batch(network, batch)
    return team.add_up(logits)
