import numpy as np
import pytest
import torch

from taac2026 import ModelConfig
from taac2026.data.team import Team
from taac2026.model.embeddings import Lookup
from taac2026.model.network import Network
from taac2026.training.batches import in_batches, shuffled
from taac2026.training.sparse import SparseAdagrad, add_on_any_device, add_on_cpu
from taac2026.workflows.run_folder import open_run


@pytest.mark.parametrize("add", [add_on_cpu, add_on_any_device])
@pytest.mark.parametrize("weighted", [False, True])
def test_gradients_agree_with_autograd(add, weighted):
    torch.manual_seed(0)
    rows = torch.randint(0, 40, (30,), dtype=torch.int32)
    offsets = torch.tensor([0, 4, 4, 19, 30], dtype=torch.int32)
    weights, upstream = torch.randn(30) if weighted else None, torch.randn(4, 16)
    table = torch.zeros(50, 16, requires_grad=True)
    torch.nn.functional.embedding_bag(
        rows, table, offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
    ).backward(upstream)

    totals, touched = torch.zeros(50, 16), torch.zeros(50, dtype=torch.bool)
    add(totals, touched, Lookup(rows, offsets, weights), upstream)
    torch.testing.assert_close(totals, table.grad)
    assert touched.nonzero().flatten().tolist() == rows.unique().tolist()


def test_a_step_moves_only_the_rows_in_the_batch(taac_run):
    store = open_run(taac_run).prepared.store
    network = Network(store.encoding, ModelConfig())
    optimizer = SparseAdagrad(network.embeddings, Team())
    optimizer.rates.fill_(0.1)
    network(store.take(np.arange(2))).sum().backward()
    read = torch.cat([lookup.rows for lookup, _ in network.embeddings.reads]).unique()
    optimizer.step(2, 1.0)
    assert network.embeddings.table.any(1).nonzero().flatten().tolist() == read.tolist()
    assert len(read) < len(network.embeddings.table) / 2


def test_an_epoch_holds_every_row_once():
    rows = np.arange(5, 1005)
    batches = in_batches(shuffled(rows, (1, 2)), 300)
    assert [len(batch) for batch in batches] == [250] * 4
    assert sorted(np.concatenate(batches)) == rows.tolist() != np.concatenate(batches).tolist()
