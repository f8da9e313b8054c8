"""An engineer's path: a CSV log and another model's scores in, the model's weak spots out.

The log is simulated. So are the scores, which stand in for LightGBM's: they know nothing about
tablet users. This needs no torch. Usage: weak_spots.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

import taac2026 as taac

folder, rows = Path(sys.argv[1]), 60_000
folder.mkdir(parents=True, exist_ok=True)
random = np.random.default_rng(0)
device = random.choice(["phone", "desktop", "tablet"], rows, p=[0.5, 0.3, 0.2])
interest, unseen = random.normal(size=(2, rows))
log = {
    "request": np.arange(rows),
    "time": np.datetime64("2026-03-01T00:00:00") + np.arange(rows) * 10,
    "user": random.integers(5000, size=rows),
    "device": device,
    "interest": interest.round(3),
    "clicked": random.logistic(size=rows) < np.where(device == "tablet", unseen, interest) - 2,
}
scores = {"request": log["request"], "score": 1 / (1 + np.exp(2 - interest))}
csv.write_csv(pa.table(log), folder / "log.csv")
csv.write_csv(pa.table(scores)[rows * 4 // 5 :], folder / "scores.csv")

# taac diagnose log.csv --predictions scores.csv --probability score --key request \
#     --label clicked --time time --user user --out diagnosis
report = taac.diagnose(
    folder / "log.csv",
    predictions=folder / "scores.csv",
    probability="score",
    key="request",
    label="clicked",
    time="time",
    user="user",
    out=folder / "diagnosis",
)
print(report)
