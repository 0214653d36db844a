"""pandas DataFrames in Arrow's terms, some rows at a time."""

from __future__ import annotations

import datetime
import importlib
from collections.abc import Collection, Iterator
from typing import Any

import pyarrow as pa

from pmgpu import _native
from pmgpu.errors import WrongTypeError

INFERRED = {b"pmgpu:inferred": b"true"}
"""The metadata of a decimal field whose type only suited the numbers of a CSV file."""


def is_inferred(field: Any) -> bool:
    return pa.types.is_decimal(field.type) and INFERRED.items() <= (field.metadata or {}).items()


def batches_of(frame: Any, rows: int) -> tuple[Any, Iterator[Any]]:
    columns = _columns_of(frame)
    schema = schema_of(frame)

    def batch(first: int) -> Any:
        pairs = zip(columns, schema.types, strict=True)
        arrays = [
            _converted(name, each.iloc[first : first + rows], kind) for (name, each), kind in pairs
        ]
        return pa.Table.from_arrays(arrays, schema=schema)

    return schema, map(batch, range(0, len(frame), rows))


def schema_of(frame: Any) -> Any:
    """Only a column of objects needs its values to tell its type."""
    return pa.schema(
        (name, _converted(name, each if each.dtype == object else each.iloc[:0]).type)
        for name, each in _columns_of(frame)
    )


def to_table(frame: Any) -> Any:
    names, columns = zip(*_columns_of(frame), strict=True)
    return pa.Table.from_arrays(list(map(_converted, names, columns)), names=list(names))


def columns_with_nulls(rows: Any) -> list[str]:
    return [name for name in rows.column_names if rows[name].null_count > 0]


def to_frame(rows: Any, nullable: Collection[str], *, arrow_for_objects: bool = False) -> Any:
    """pyarrow would turn integers with nulls into floats."""
    pandas = importlib.import_module("pandas")
    with_nulls = {
        pa.int64(): pandas.Int64Dtype(),
        pa.uint64(): pandas.UInt64Dtype(),
        pa.bool_(): pandas.BooleanDtype(),
    }

    def series(name: str) -> Any:
        kind = rows[name].type
        if is_inferred(rows.schema.field(name)):
            # Arrow's direct cast may miss the nearest float.
            return rows[name].cast(pa.large_string()).cast(pa.float64()).to_pandas()
        if arrow_for_objects and (pa.types.is_decimal(kind) or pa.types.is_date(kind)):
            return rows[name].to_pandas(types_mapper=pandas.ArrowDtype)
        return rows[name].to_pandas(types_mapper=with_nulls.get if name in nullable else None)

    return pandas.DataFrame({name: series(name) for name in rows.column_names})


def _columns_of(frame: Any) -> list[tuple[str, Any]]:
    """The index becomes columns, unless it only numbers the rows or repeats a column."""
    index = frame.index
    if index.nlevels > 1 or index.name is not None or index.dtype.kind not in "iu":
        own = [
            level
            for level, name in enumerate(index.names)
            if name not in frame.columns
            or not index.get_level_values(level).equals(frame.set_index(name).index)
        ]
        frame = frame.reset_index(own, allow_duplicates=True) if own else frame
    return [(str(name), column) for name, column in frame.items()]


def _converted(name: str, column: Any, kind: Any = None) -> Any:
    try:
        array = pa.array(column, kind, from_pandas=True)
        if kind is None and column.dtype == object and pa.types.is_temporal(array.type):
            array = _exact_times(column, array)
        return array
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError) as error:
        raise WrongTypeError(
            f"column {name!r} is of no one type that a table holds: {_native.escape(str(error))}"
        ) from None


def _exact_times(column: Any, array: Any) -> Any:
    """pyarrow goes by the first value, and would bend the others to its type."""
    values = column.dropna()
    bases = (datetime.datetime, datetime.date, datetime.time, datetime.timedelta)
    kinds = {
        (
            next((base for base in bases if isinstance(each, base)), type(each)),
            getattr(each, "tzinfo", None) is None,
        )
        for each in values
    }
    if len(kinds) > 1:
        names = sorted(
            kind.__name__ + ("" if is_naive else " with a zone") for kind, is_naive in kinds
        )
        raise TypeError(f"it mixes {' and '.join(names)}")
    if pa.types.is_timestamp(array.type) and any(getattr(each, "nanosecond", 0) for each in values):
        return pa.array(column, pa.timestamp("ns", array.type.tz), from_pandas=True)
    return array
