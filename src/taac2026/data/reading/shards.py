"""Joining shards whose columns differ in order, spelling or type into one table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

import pyarrow as pa

from taac2026.data.names import listed, quoted, respell
from taac2026.data.reading.parts import Part, Shard
from taac2026.data.values.types import (
    are_whole,
    common_type,
    convert,
    is_list,
    item_type,
    plain_type,
)
from taac2026.domain.kernels import ordered_map
from taac2026.errors import InputError

Spelling = dict[str, str]  # the table's name for a column -> the shard's
CATEGORICAL = {b"categorical": b"true"}  # marks a column that its writer declared to be one


def join_shards(shards: Sequence[Shard]) -> tuple[pa.Schema, tuple[Part, ...]]:
    """The common schema, and the parts in order, each giving batches in that schema."""
    shards = [shard for shard in shards if shard.parts]
    types: dict[str, list[pa.DataType]] = {}
    spellings: list[Spelling] = []
    categorical = set()
    for index, shard in enumerate(shards):
        if index and shard.schema.equals(shards[index - 1].schema):
            spellings.append(spellings[-1])
            continue
        refuse_repeats(shard.name, shard.schema.names)
        names = respell(shard.schema.names, types)
        spellings.append(dict(zip(names, shard.schema.names, strict=True)))
        for name, kind in zip(names, shard.schema.types, strict=True):
            if pa.types.is_dictionary(kind):
                categorical.add(name)
            if (kind := plain_type(kind)) not in types.setdefault(name, []):
                types[name].append(kind)

    common = {name: reduce(common_type, kinds) for name, kinds in types.items()}
    torn = {
        name
        for name, kinds in types.items()
        if pa.types.is_floating(item_type(common[name]))
        and any(pa.types.is_integer(item_type(kind)) for kind in kinds)
    }
    for name in _whole_columns(torn, shards, spellings):
        common[name] = pa.list_(pa.int64()) if is_list(common[name]) else pa.int64()
    schema = pa.schema(
        pa.field(name, kind, metadata=CATEGORICAL if name in categorical else None)
        for name, kind in common.items()
    )

    parts, first_row, exact = [], 0, set()
    for index, (shard, spelling) in enumerate(zip(shards, spellings, strict=True)):
        if not index or spelling is not spellings[index - 1]:
            exact = {f.name for f in shard.schema if f.nullable and f.type == common.get(f.name)}
        for part in shard.parts:
            batches = partial(_batches, shard, part, spelling, common, exact)
            parts.append(replace(part, first_row=first_row, batches=batches))
            first_row += part.rows
    return schema, tuple(parts)


def refuse_repeats(table: str, names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{table} has more than one column {listed(repeated)}. Rename one.")


def _whole_columns(
    candidates: set[str], shards: Sequence[Shard], spellings: Sequence[Spelling]
) -> set[str]:
    """Those whose floats are all whole. They stay integers, so that long ids stay exact."""

    def strike_fractional(index: int) -> None:
        shard = shards[index]
        floats = {
            own: name
            for name, own in spellings[index].items()
            if name in candidates and pa.types.is_floating(item_type(shard.schema.field(own).type))
        }
        for part in shard.parts if floats else ():
            for batch in part.batches(list(floats)):
                candidates.difference_update(floats[c] for c in floats if not are_whole(batch[c]))

    if candidates:
        list(ordered_map(strike_fractional, range(len(shards))))
    return candidates


def _batches(
    shard: Shard,
    part: Part,
    spelling: Spelling,
    types: dict[str, pa.DataType],
    exact: set[str],
    columns: Sequence[str],
) -> Iterator[pa.Table]:
    """Faults show only when their column is read, so that an ignored column blocks nothing."""
    if columns and exact.issuperset(columns):
        yield from (batch.replace_schema_metadata() for batch in part.batches(columns))
        return
    absent = [name for name in columns if name not in spelling]
    if absent and not shard.sparse:
        raise InputError(
            f"{shard.name} lacks {listed(absent)}, which other files have. "
            "Move the file out of the folder, or --ignore the column."
        )
    schema = pa.schema([(name, types[name]) for name in columns])
    present = [spelling[name] for name in columns if name in spelling]
    for batch in part.batches(present or shard.schema.names[:1]):
        arrays = [_column(shard, batch, spelling.get(field.name), field) for field in schema]
        yield pa.Table.from_arrays(arrays, schema=schema) if columns else batch.select([])


def _column(shard: Shard, batch: pa.Table, own: str | None, field: pa.Field) -> pa.ChunkedArray:
    if own is None:
        return pa.chunked_array([pa.nulls(batch.num_rows, field.type)])
    try:
        return convert(batch[own], field.type)
    except pa.ArrowException:
        raise InputError(
            f"{shard.name}: {quoted(own)} holds {batch[own].type} in some rows and {field.type} "
            "in others. Give it one type, or --ignore it."
        ) from None
