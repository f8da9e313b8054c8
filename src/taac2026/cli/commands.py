"""The commands: each one's function, its own arguments, and the settings that it takes."""

from dataclasses import dataclass, field
from typing import Any

from taac2026.config.classes import RUN_CONFIGS, TRAIN_CONFIGS
from taac2026.config.data import ColumnConfig, DataConfig
from taac2026.config.diagnosis import DiagnosisConfig
from taac2026.config.features import FeatureConfig
from taac2026.config.latency import LatencyConfig
from taac2026.config.model import MachineConfig
from taac2026.config.options import Config
from taac2026.config.scores import ScoreConfig
from taac2026.config.seed import SeedConfig
from taac2026.config.simulation import SimulationConfig

Arguments = dict[str, dict[str, Any]]  # by name, as `argparse` takes them


@dataclass(frozen=True)
class Command:
    function: str
    help: str
    arguments: Arguments = field(default_factory=dict)
    configs: tuple[type[Config], ...] = ()


def _text(metavar: str, help: str, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, **more}


def _switch(help: str) -> dict[str, Any]:
    return {"action": "store_true", "help": help}


DATA = {"data": _text("DATA", "A Parquet, CSV, TSV or JSON Lines file, or a folder of them.")}
RUN = {"run": _text("RUN", "A folder that `taac run` or `taac train` wrote.")}
REPORT = {"--out": _text("DIR", "Write report.json and report.html here.")}
MOVED = {"--data": _text("DATA", "Where the run's data is now, if it has moved.")}
PLUGIN = {
    "--plugin": _text(
        "MODULE",
        "Import this module, which defines your own encoder or interaction.",
        action="append",
    )
}
TRAINING = {
    **DATA,
    "--out": _text("DIR", "The run folder.", required=True),
    "--resume": _switch("Go on with a run that was stopped."),
    "--overwrite": _switch("Replace a run that is already there."),
    **PLUGIN,
}

COMMANDS = {
    "run": Command(
        "run",
        "Everything: train, score, time, diagnose, rank features, report.",
        TRAINING,
        RUN_CONFIGS,
    ),
    "train": Command("train", "Training and validation metrics only.", TRAINING, TRAIN_CONFIGS),
    "predict": Command(
        "predict",
        "Score new rows with a run.",
        {
            **RUN,
            **DATA,
            "--out": _text(
                "FILE", "A .json (the competition's format), .parquet or .csv.", required=True
            ),
            "--max-seq-len": _text("N", "Read fewer events than the run was trained with."),
            "--encoding": _text(
                "NAME", "The encoding of a text table, if not that of the run's data."
            ),
            **PLUGIN,
        },
        (LatencyConfig, MachineConfig),
    ),
    "evaluate": Command(
        "evaluate",
        "Metrics, with intervals, of a table that holds labels and scores.",
        {"data": _text("FILE", "A scored table, or a run folder."), **REPORT},
        (ColumnConfig, ScoreConfig),
    ),
    "compare": Command(
        "compare",
        "Runs or scored tables side by side, with paired tests.",
        {
            "inputs": _text(
                "INPUT", "Runs or scored tables. The first is the baseline.", nargs="+"
            ),
            **REPORT,
        },
        (ColumnConfig, ScoreConfig),
    ),
    "eda": Command(
        "dataset_eda",
        "Profile a data set, and its drift to another.",
        {**DATA, "--against": _text("OTHER", "Add the drift to this data set."), **REPORT},
        (DataConfig,),
    ),
    "diagnose": Command(
        "diagnose",
        "Drift, slices, calibration and findings, for a run or any model's predictions.",
        {
            "target": _text("RUN|DATA", "A run folder, or the data that --predictions are for."),
            "--predictions": _text("FILE", "Another model's scores for the newest rows of DATA."),
            **REPORT,
            **MOVED,
        },
        (DataConfig, ScoreConfig, DiagnosisConfig),
    ),
    "features": Command(
        "features",
        "What each field, domain and pair of fields is worth.",
        {
            "target": _text("RUN|DATA", "A run folder, or data, whose crosses need no model."),
            **REPORT,
            **MOVED,
            **PLUGIN,
        },
        (FeatureConfig, SeedConfig, MachineConfig, DataConfig),
    ),
    "latency": Command(
        "latency",
        "Throughput, percentiles, the budget, and AUC against sequence length.",
        {
            **RUN,
            "--test": _text("DATA", "Time this job, not one the size of the validation set."),
            **MOVED,
            **PLUGIN,
        },
        (LatencyConfig, MachineConfig),
    ),
    "simulate": Command(
        "simulate",
        "Data in the TAAC layout, with known answers.",
        {
            "--out": _text("DIR", "The folder to write.", required=True),
            "--overwrite": _switch("Replace simulated data that is already there."),
        },
        (SimulationConfig, SeedConfig),
    ),
}
