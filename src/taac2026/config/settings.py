"""Joining a TOML file and keywords into config objects, and writing them back."""

import difflib
import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from taac2026.config.options import Config
from taac2026.errors import InputError

ConfigSource = str | os.PathLike[str] | Config | Sequence[Config] | None
C = TypeVar("C", bound=Config)


def gather(
    config: ConfigSource, keywords: Mapping[str, Any], *classes: type[Config]
) -> dict[str, Any]:
    """The settings that the user gave, by name. Keywords win over `config`.

    A file may hold any command's settings, so that one file serves them all. A keyword must
    belong to one of `classes`.
    """
    _refuse_unknown(keywords, classes, "")
    if isinstance(config, str | os.PathLike):
        return {**read_toml(Path(config)), **keywords}
    objects = [config] if isinstance(config, Config) else config or []
    return {**values_of(*objects), **keywords}


def build(kind: type[C], settings: Mapping[str, Any]) -> C:
    """A config of class `kind`, from those of the settings that it declares."""
    return kind(**{f.name: settings[f.name] for f in fields(kind) if f.name in settings})


def values_of(*configs: Config) -> dict[str, Any]:
    return {f.name: getattr(config, f.name) for config in configs for f in fields(config)}


def read_toml(path: Path) -> dict[str, Any]:
    import tomli

    from taac2026.config.classes import ALL_CONFIGS

    try:
        content = tomli.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the config {path}: {error}.") from None
    settings = {key.replace("-", "_"): value for key, value in content.items()}
    if "format" in settings:
        from taac2026.files import check_format

        check_format(path, settings.pop("format"))
    _refuse_unknown(settings, ALL_CONFIGS, f" in {path}")
    return settings


def to_toml(settings: Mapping[str, Any]) -> str:
    """TOML has no null, so settings that are None are left to their default, which is None."""
    import tomli_w

    return tomli_w.dumps({key: value for key, value in settings.items() if value is not None})


def _refuse_unknown(names: Mapping[str, Any], classes: Sequence[type[Config]], where: str) -> None:
    known = [f.name for kind in classes for f in fields(kind)]
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            remedy = f"Did you mean {close[0]!r}?" if close else "See `taac COMMAND --help`."
            raise InputError(f"Unknown setting {name!r}{where}. {remedy}")
