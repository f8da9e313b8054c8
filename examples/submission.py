"""A competitor's path: from the public sample to a predictions.json.

Simulated files of the same shape stand in for the real ones. Usage: submission.py FOLDER
"""

import sys
from pathlib import Path

import taac2026 as taac

folder = Path(sys.argv[1])
shape = {"shape": "full", "shards": 1, "schema_file": False}
taac.simulate(folder / "sample", rows=1000, **shape)
taac.simulate(folder / "test", rows=300, unlabelled=True, **shape)

# taac run sample --out run --refit
print(taac.run(folder / "sample", folder / "run", refit=True))

# taac predict run test --out predictions.json
print(taac.predict(folder / "run", folder / "test", folder / "predictions.json"))
