"""Splits a NumPy index into the rows to fetch and an index into those, which NumPy applies."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmgpu.errors import InvalidArgumentError

Rows = range | NDArray[np.int64]


@dataclass(frozen=True)
class Selection:
    """Leading integers narrow an array to a smaller one, whose first axis has the rows."""

    offset: int
    """Where that one starts, in elements."""
    rows: Rows
    """Ascending and distinct."""
    row_shape: tuple[int, ...]
    dimensions: int
    inner: tuple[Any, ...]
    """Gives the result from a block of those rows."""
    result_axis: int | None
    """The axis of the result that has one entry for each row, in their order, if there is one."""
    takes_whole_rows: bool

    def block_shape(self, rows: int) -> tuple[int, ...]:
        ones = (1,) * (self.dimensions - 1 - len(self.row_shape))
        return (*ones, rows, *self.row_shape) if self.dimensions else ()

    def result_shape(self) -> tuple[int, ...]:
        """Raises what NumPy would for the rest of the index."""
        return tuple(np.shape(np.broadcast_to(False, self.block_shape(len(self.rows)))[self.inner]))

    def pieces(self, most_rows: int) -> Iterator[tuple[Rows, tuple[Any, ...]]]:
        """Some rows at a time, each with the index of its part of the result."""
        if self.result_axis is None:
            yield self.rows, (...,)
            return
        for first in range(0, len(self.rows), most_rows):
            part = slice(first, first + most_rows)
            yield self.rows[part], (*[slice(None)] * self.result_axis, part)


def select(key: Any, shape: tuple[int, ...], *, narrow: bool = True) -> Selection:
    items = [_plain(item) for item in (key if isinstance(key, tuple) else (key,))]
    named_axes = sum(_axes_taken(item) for item in items)
    if named_axes > len(shape):
        raise IndexError(f"too many indices: {named_axes} for an array of {len(shape)} dimensions")
    if not shape:
        return Selection(0, range(1), (), 0, tuple(items), None, False)

    inner: list[Any] = []
    offset = axis = 0
    while items:
        item = items[0]
        if _axes_taken(item) == 0 and (item is not ... or named_axes == len(shape)):
            inner.append(items.pop(0))
        elif narrow and isinstance(item, int) and axis + 1 < len(shape):
            offset += _row_number(items.pop(0), shape[axis], axis) * math.prod(shape[axis + 1 :])
            inner.append(0)
            axis += 1
        else:
            break
    if not items or items[0] is ...:
        items.insert(0, slice(None))
    if isinstance(items[0], np.ndarray) and items[0].dtype == bool:
        if items[0].shape != shape[axis : axis + items[0].ndim]:
            raise IndexError(f"a mask of shape {items[0].shape} does not fit the shape {shape}")
        items[:1] = np.nonzero(items[0])

    rows, own = _rows_of(items[0], shape[axis], axis)
    whole = (*inner, own, *items[1:])
    is_basic = not any(isinstance(item, np.ndarray) for item in whole)
    in_order = is_basic and _takes_all(own)
    return Selection(
        offset,
        rows,
        shape[axis + 1 :],
        len(shape),
        whole,
        sum(item is None for item in inner) if in_order else None,
        all(_takes_all(item) for item in (*items[1:], *(i for i in inner if _is_array(i)))),
    )


def row_range(
    start: int | None, stop: int | None, shape: tuple[int, ...]
) -> tuple[int, tuple[int, ...]]:
    """The first element and the shape of `array[start:stop]`."""
    if not shape:
        if start is not None or stop is not None:
            raise InvalidArgumentError("an array of no dimensions has no rows to choose from")
        return 0, ()
    rows = range(shape[0])[start:stop]
    return rows.start * math.prod(shape[1:]), (len(rows), *shape[1:])


def _is_array(item: Any) -> bool:
    return isinstance(item, np.ndarray)


def _takes_all(item: Any) -> bool:
    return item is None or item is ... or (isinstance(item, slice) and item == slice(None))


def _plain(item: Any) -> Any:
    if item is None or item is ... or isinstance(item, slice):
        return item
    if isinstance(item, int | np.integer) and not isinstance(item, bool):
        return operator.index(item)
    array = np.asarray(item)
    if array.size == 0 and not isinstance(item, np.ndarray):
        array = array.astype(np.int64)
    if array.dtype.kind not in "biu":
        raise IndexError(
            "an index takes integers, slices, ..., None, and integer or boolean arrays"
        )
    return array


def _axes_taken(item: Any) -> int:
    if _is_array(item) and item.dtype == bool:
        return int(item.ndim)
    return 0 if item is None or item is ... else 1


def _row_number(index: int, extent: int, axis: int) -> int:
    if not -extent <= index < extent:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {extent}")
    return index % extent


def _rows_of(item: Any, extent: int, axis: int) -> tuple[Rows, Any]:
    if isinstance(item, int):
        row = _row_number(item, extent, axis)
        return range(row, row + 1), 0
    if isinstance(item, slice):
        rows = range(extent)[item]
        return (rows, slice(None)) if rows.step > 0 else (rows[::-1], slice(None, None, -1))
    if item.size > 0:
        _row_number(int(item.min()), extent, axis)
        _row_number(int(item.max()), extent, axis)
    distinct, places = np.unique(item.astype(np.int64) % max(extent, 1), return_inverse=True)
    return distinct, np.asarray(places).reshape(item.shape)
