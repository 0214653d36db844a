"""pandas DataFrames in Arrow's terms, some rows at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from pmgpu import _native
from pmgpu.errors import WrongTypeError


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


def _columns_of(frame: Any) -> list[tuple[str, Any]]:
    """The index becomes columns, unless it only numbers the rows."""
    index = frame.index
    if index.nlevels > 1 or index.name is not None or index.dtype.kind not in "iu":
        frame = frame.reset_index()
    return [(str(name), column) for name, column in frame.items()]


def _converted(name: str, column: Any, kind: Any = None) -> Any:
    try:
        return pa.array(column, kind, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError) as error:
        raise WrongTypeError(
            f"column {name!r} is of no one type that a table holds: {_native.escape(str(error))}"
        ) from None
