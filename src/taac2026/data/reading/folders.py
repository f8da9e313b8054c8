"""Finding the data files under a path, and reading each by its format."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from taac2026.data.reading.delimited import delimited_shards
from taac2026.data.reading.json_lines import json_shards
from taac2026.data.reading.parquet import parquet_shards
from taac2026.data.reading.parts import Batches, Shard
from taac2026.data.reading.text import COMPRESSIONS, Spill
from taac2026.data.values.cells import typed
from taac2026.errors import InputError

SCHEMA_FILE = "schema.json"
_FORMATS = {
    **dict.fromkeys((".parquet", ".pq", ".parq"), "Parquet"),
    **dict.fromkeys((".csv", ".tsv"), "CSV"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "JSON Lines"),
}
_UNREADABLE = (".xlsx", ".xls", ".zip", ".xz", ".tar", ".pkl", ".npy", ".npz", ".feather", ".orc")


def path_shards(path: Path, encoding: str) -> list[Shard]:
    if path.is_dir():
        files = _data_files(path)
    elif path.is_file():
        files = [path]
    elif path.exists():
        raise InputError(f"{path} is not a plain file. Save the data to a file first.")
    else:
        raise InputError(f"{path} does not exist. Check the path.")

    kind = _format(files[0])
    if kind == "Parquet":
        by_file = [[shard] for shard in parquet_shards([(f.absolute(), str(f)) for f in files])]
    else:
        read, spill = delimited_shards if kind == "CSV" else json_shards, Spill()
        by_file = [read(file.absolute(), str(file), encoding, spill) for file in files]
    return [
        _with_partitions(shard, file.relative_to(path).parts[:-1])
        for file, shards in zip(files, by_file, strict=True)
        for shard in shards
    ]


def _suffix(file: Path) -> str:
    name = Path(file.name.lower())
    return Path(name.stem).suffix if name.suffix in COMPRESSIONS else name.suffix


def _format(file: Path) -> str:
    if _suffix(file) in _UNREADABLE:
        raise InputError(f"Cannot read {file}. Save it as Parquet, CSV, TSV or JSON Lines.")
    if _suffix(file) in _FORMATS:
        return _FORMATS[_suffix(file)]
    with suppress(OSError), file.open("rb") as start:
        if start.read(4) == b"PAR1":
            return "Parquet"
    return "CSV"


def _data_files(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename} ({error.strerror}). Check its permissions.")

    files = []
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = [name for name in folders if name[0] not in "_."]
        files += [Path(parent, name) for name in names if name[0] not in "_."]
    files = sorted(f for f in files if _suffix(f) in _FORMATS and f.name != SCHEMA_FILE)
    # Beside other tables, a .json file describes them. On their own, they are Spark's JSON Lines.
    files = [file for file in files if _suffix(file) != ".json"] or files
    if not files:
        raise InputError(f"{folder} holds no .parquet, .csv, .tsv or .jsonl file. Check the path.")
    for file in files:
        if _format(file) != _format(files[0]):
            raise InputError(
                f"{folder} mixes formats: {files[0]} and {file}. Name one file, or move the rest."
            )
        if not file.exists():
            raise InputError(f"{file} is a link to nothing. Restore its target, or remove it.")
    return files


def _with_partitions(shard: Shard, folders: Sequence[str]) -> Shard:
    """Folders named key=value give their files a column."""
    values = {}
    for key, equals, value in (map(unquote, folder.partition("=")) for folder in folders):
        if key and equals and key not in shard.schema.names:
            cell = None if value == "__HIVE_DEFAULT_PARTITION__" else value
            values[key] = typed(pa.array([cell], pa.string()))[0]
    if not values:
        return shard
    extend = partial(_partitioned_batches, values, shard.schema.names[:1])
    return replace(
        shard,
        schema=pa.schema([*shard.schema, *((key, value.type) for key, value in values.items())]),
        parts=[replace(part, batches=partial(extend, part.batches)) for part in shard.parts],
        digest=lambda: f"{shard.digest()}:{[(key, cell.as_py()) for key, cell in values.items()]}",
    )


def _partitioned_batches(
    values: dict[str, pa.Scalar], any_column: list[str], batches: Batches, columns: Sequence[str]
) -> Iterator[pa.Table]:
    for batch in batches([name for name in columns if name not in values] or any_column):
        for name in values.keys() & set(columns):
            batch = batch.append_column(name, pa.repeat(values[name], batch.num_rows))
        yield batch.select(columns)
