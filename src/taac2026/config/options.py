"""Declaring a setting, and checking its value against the declaration."""

import math
import os
import types
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Union, get_args, get_origin

from taac2026.errors import InputError


def option(
    default: Any,
    help: str,
    metavar: str | None = None,
    *,
    low: float = -math.inf,
    high: float = math.inf,
) -> Any:
    """A config field, which is also a command-line option, a TOML key and a Python keyword."""
    metadata = {"help": help, "metavar": metavar, "low": low, "high": high}
    if isinstance(default, dict):
        return field(default_factory=default.copy, metadata=metadata)
    return field(default=default, metadata=metadata)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Config:
    """Converts each field to its declared type, so that text from the command line will do."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            given = getattr(self, declared.name)
            try:
                value = _convert(given, declared.type, declared.metadata)
            except ValueError as error:
                raise InputError(f"{flag(declared.name)} {error}, not {given!r}.") from None
            object.__setattr__(self, declared.name, value)


def _convert(value: Any, kind: Any, limits: Mapping[str, Any]) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        if value is None and type(None) in arguments:
            return None
        wishes = []
        for choice in (choice for choice in arguments if choice is not type(None)):
            try:
                return _convert(value, choice, limits)
            except ValueError as error:
                wishes.append(str(error))
        raise ValueError(" or ".join(wishes))
    if origin is Literal:
        if value not in arguments:
            raise ValueError(f"takes one of {', '.join(arguments)}")
        return value
    if origin is tuple:
        return tuple(_convert(item, arguments[0], limits) for item in _as_list(value))
    if origin is dict:
        return {str(key): _convert(item, arguments[1], limits) for key, item in _pairs(value)}
    if kind is bool:
        if not isinstance(value, bool):
            raise ValueError("takes true or false")
        return value
    if kind in (int, float):
        return _number(value, kind, limits["low"], limits["high"])
    if kind is str:
        if value is None or isinstance(value, list | tuple | dict) or hasattr(value, "columns"):
            raise ValueError("takes one value")
        return os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    return value


def _as_list(value: Any) -> Sequence[Any]:
    return list(value) if isinstance(value, list | tuple | set | range) else [value]


def _pairs(value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, Mapping):  # nested TOML tables become dotted names
        return [
            (f"{key}.{name}" if name else key, leaf)
            for key, item in value.items()
            for name, leaf in (_pairs(item) if isinstance(item, Mapping) else [("", item)])
        ]
    pairs = [str(item).rpartition("=") for item in _as_list(value)]
    if not all(key for key, _, _ in pairs):
        raise ValueError("takes NAME=VALUE")
    return [(key, item) for key, _, item in pairs]


def _number(value: Any, kind: type, low: float, high: float) -> Any:
    wish = "takes a whole number" if kind is int else "takes a number"
    if low > -math.inf:
        wish += f" from {low:,}" + (f" to {high:,}" if high < math.inf else " up")
    try:
        number = kind(str(value))
    except ValueError:
        raise ValueError(wish) from None
    if not (math.isfinite(number) and low <= number <= high):
        raise ValueError(wish)
    return number
