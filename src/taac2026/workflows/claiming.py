"""Starting a job in a run folder: a new one, one over an old run, or the rest of a stopped one."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from pathlib import Path
from typing import Any

from taac2026.config.model import MachineConfig
from taac2026.config.options import Config, flag
from taac2026.config.settings import build, read_toml, to_toml, values_of
from taac2026.data.dataset import Dataset
from taac2026.data.source import Data
from taac2026.data.team import Team
from taac2026.errors import InputError
from taac2026.files import FORMAT, read_json, write_json, write_text
from taac2026.workflows.run_folder import CONFIG, ORIGIN, RESULTS, STORE, is_run, locked

IN_MEMORY = "(a table in memory)"  # stands in the config for a validation table without a path
MARK = ".taac-job"  # tells that a folder's store is ours, and that all processes see one folder


def settled(
    folder: Path,
    given: dict[str, Any],
    classes: tuple[type[Config], ...],
    resume: bool,
    overwrite: bool,
) -> dict[str, Any]:
    """Every setting of the job. A resumed job takes its own, and refuses different ones."""
    from taac2026.model.plugins import name_of, resolve_parts

    if resume and overwrite:
        raise InputError("Pass --resume or --overwrite, not both.")
    _check_free(folder, resume, overwrite)
    given = {k: name_of(v) if isinstance(v, type) else v for k, v in given.items()}
    stored = read_toml(folder / CONFIG) if resume and is_run(folder) else {}
    settings = values_of(*(build(kind, stored | given) for kind in classes))
    resolve_parts(settings["encoder"], settings["interaction"])
    if settings["valid"] not in (None, IN_MEMORY):
        settings["valid"] = str(Path(settings["valid"]).absolute())
    if stored:
        before = values_of(*(build(kind, stored) for kind in classes))
        free = {field.name for field in fields(MachineConfig)} | {"valid"}  # the data is checked
        for name in (
            name for name in settings if name not in free and settings[name] != before[name]
        ):
            raise InputError(
                f"{folder} was started with {flag(name)} {before[name]!r}, not {settings[name]!r}. "
                "Resume it with its own settings, or start again with --overwrite."
            )
    return settings


def holds_results(folder: Path) -> bool:
    """Whether there is work to lose. A job that ended while preparing left only its settings."""
    return any((folder / name).exists() for name in RESULTS if name not in (CONFIG, ORIGIN))


def _check_free(folder: Path, resume: bool, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. --out takes a folder.")
    ours = (folder / MARK).exists() or is_run(folder)
    if (folder / STORE).exists() and not ours:
        raise InputError(f"{folder / STORE} is in the way. Move it, or choose another --out.")
    present = [name for name in RESULTS if (folder / name).exists()]
    taken = holds_results(folder) if ours else present
    if taken and not (overwrite or (resume and ours)):
        with locked(folder):
            held = "a run" if is_run(folder) else present[0]
            raise InputError(
                f"{folder} already holds {held}. Choose another --out, pass --overwrite to replace "
                "it, or --resume to go on with a run that was stopped."
            )


@contextmanager
def claimed(
    folder: Path, dataset: Dataset, resume: bool, overwrite: bool, team: Team
) -> Iterator[bool]:
    """Lock the folder for this job. Yields whether there is an earlier job to go on with."""
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder) if team.leads else nullcontext():
        token = team.from_each(secrets.randbits(62))[0]
        if team.leads:
            _check_free(folder, resume, overwrite)
            write_text(folder / MARK, str(token))
        team.wait()
        if not (folder / MARK).exists() or (folder / MARK).read_text() != str(token):
            raise InputError(
                f"The machines do not all see the same {folder}. Put --out on a shared disk."
            )
        resuming = resume and is_run(folder)
        if resuming and read_json(folder / ORIGIN)["fingerprint"] != dataset.source.fingerprint:
            raise InputError(
                f"{folder} was started on other data than {dataset.source.name}. "
                "Resume it with its own data, or start again with --overwrite."
            )
        yield resuming


def begin(
    folder: Path, data: Data, dataset: Dataset, settings: dict[str, Any], resuming: bool
) -> None:
    """Clear any old run, and record the new one."""
    for leftover in folder.glob(".*.partial"):
        leftover.unlink()
    if not resuming:
        for name in (ORIGIN, *RESULTS):  # without its origin, a half-cleared folder is no run
            (folder / name).unlink(missing_ok=True)
    write_text(folder / CONFIG, to_toml({"format": FORMAT, **settings}))
    path = str(Path(data).absolute()) if isinstance(data, str | Path) else None
    write_json(folder / ORIGIN, {"path": path, "fingerprint": dataset.source.fingerprint})
