"""Small data and runs that many tests share. Tests that change a run work on a copy."""

import pytest
from shop import OPTIONS, shop_log

import taac2026


@pytest.fixture(scope="session")
def taac_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taac") / "data"
    taac2026.simulate(folder, rows=3000, shape="tiny", shards=3, seed=11)
    return folder


@pytest.fixture(scope="session")
def taac_run(taac_data):
    taac2026.train(taac_data, taac_data.parent / "run", epochs=2)
    return taac_data.parent / "run"


@pytest.fixture(scope="session")
def shop_data(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "log.csv"
    shop_log().to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def shop_run(shop_data):
    taac2026.train(shop_data, shop_data.parent / "run", epochs=2, **OPTIONS)
    return shop_data.parent / "run"
