"""The few Arrow types that a source hands out, and conversion to them."""

import pyarrow as pa
import pyarrow.compute as pc


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def is_numeric(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def item_type(kind: pa.DataType) -> pa.DataType:
    """The type of a list's items, or of a plain column's values."""
    return kind.value_type if is_list(kind) else kind


def plain_type(kind: pa.DataType) -> pa.DataType:
    """One type for each meaning: no dictionaries, decimals, or second kinds of text and list."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        return plain_type(kind.storage_type)
    if is_list(kind):
        return pa.list_(plain_type(kind.value_type))
    if is_text(kind):
        return pa.string()
    if pa.types.is_decimal(kind):
        if kind.scale > 0:
            return pa.float64()
        return pa.int64() if kind.precision <= 18 else pa.string()
    if pa.types.is_float16(kind):
        return pa.float32()
    if kind in (pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind):
        return pa.binary()
    return kind


def common_type(a: pa.DataType, b: pa.DataType) -> pa.DataType:
    """A plain type that holds the values of both. Text is the last resort."""
    if a == b or pa.types.is_null(b):
        return a
    if pa.types.is_null(a):
        return b
    if is_list(a) and is_list(b):
        return pa.list_(common_type(a.value_type, b.value_type))
    if is_numeric(a) and is_numeric(b):
        if pa.types.is_floating(a) or pa.types.is_floating(b):
            return pa.float64()
        return pa.string() if pa.uint64() in (a, b) else pa.int64()
    if all(pa.types.is_timestamp(kind) or pa.types.is_date(kind) for kind in (a, b)):
        return pa.timestamp("us", getattr(a, "tz", None))
    return pa.string()


def convert(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    """A cast in which NaN stays missing. Raises `pa.ArrowException` where there is none."""
    if column.type == kind:
        return column
    if column.null_count == len(column):
        return pa.chunked_array([pa.nulls(len(column), kind)])
    if pa.types.is_dictionary(column.type):
        return convert(column.cast(column.type.value_type), kind)
    if pa.types.is_floating(column.type) and not pa.types.is_floating(kind):
        column = pc.if_else(pc.is_nan(column), None, column)
        if is_text(kind) and are_whole(column):
            column = column.cast(pa.int64())  # Arrow would write a long id as 1e+15
    rounds = pa.types.is_floating(item_type(kind)) or pa.types.is_timestamp(kind)
    return column.cast(kind, safe=not rounds)


def are_whole(column: pa.Array | pa.ChunkedArray) -> bool:
    """Whether a float column holds only integers, as one with nulls does after pandas."""
    if is_list(column.type):
        column = pc.list_flatten(column)
    elif column.null_count < len(column):
        column = column.filter(pc.invert(pc.is_nan(column)))
    whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**63))
    return pc.all(whole, min_count=0).as_py()
