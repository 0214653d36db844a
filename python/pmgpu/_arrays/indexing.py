"""Splits a NumPy index into the rows to fetch and an index into those, which NumPy applies."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass, replace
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
    place: int
    """Of the item in `inner` that picks the rows."""
    takes_whole_rows: bool

    def block_shape(self, rows: int) -> tuple[int, ...]:
        ones = (1,) * (self.dimensions - 1 - len(self.row_shape))
        return (*ones, rows, *self.row_shape) if self.dimensions else ()

    def result_shape(self, rows: int | None = None) -> tuple[int, ...]:
        """Raises what NumPy would for the rest of the index."""
        block = self.block_shape(len(self.rows) if rows is None else rows)
        return tuple(np.shape(np.broadcast_to(False, block)[self.inner]))

    def pieces(self, most_rows: int) -> Iterator[tuple[Selection, tuple[Any, ...]]]:
        """Some rows at a time, each with the index of its part of the result."""
        own = self.inner[self.place] if len(self.rows) > most_rows else None
        if isinstance(own, slice):
            return self._pieces_of_slice(most_rows, reverse=own.step == -1)
        is_first = all(isinstance(item, int) for item in self.inner[: self.place])
        has_flags = any(_is_array(i) and i.dtype == bool and i.ndim == 0 for i in self.inner)
        if _is_array(own) and is_first and not has_flags:
            return self._pieces_of_arrays(most_rows)
        return iter([(self, (...,))])

    def each_row(self) -> Iterator[tuple[Selection, tuple[Any, ...]]] | None:
        """The same within one row at a time. None unless plain slices and integers pick them."""
        if not self.row_shape or not isinstance(self.inner[self.place], slice):
            return None
        if any(_is_array(item) for item in self.inner):
            return None
        within = select(self.inner[self.place + 1 :], self.row_shape)
        size = math.prod(self.row_shape)
        before = (0,) * sum(item is None for item in self.inner[: self.place])
        return (
            (replace(within, offset=self.offset + row * size + within.offset), (*before, at, ...))
            for at, row in enumerate(self.rows[self.inner[self.place]])
        )

    def _pieces_of_slice(
        self, most_rows: int, *, reverse: bool
    ) -> Iterator[tuple[Selection, tuple[Any, ...]]]:
        # Index arrays may move the rows' axis, which shows as the one that grows with them.
        axis = int(np.flatnonzero(np.subtract(self.result_shape(2), self.result_shape(1)))[0])
        count = len(self.rows)
        for first in range(0, count, most_rows):
            stop = min(first + most_rows, count)
            part = slice(count - stop, count - first) if reverse else slice(first, stop)
            yield replace(self, rows=self.rows[first:stop]), (*[slice(None)] * axis, part)

    def _pieces_of_arrays(self, most_rows: int) -> Iterator[tuple[Selection, tuple[Any, ...]]]:
        items: list[Any] = []
        for item in self.inner:
            items += np.nonzero(item) if _is_array(item) and item.dtype == bool else [item]
        shape = np.broadcast_shapes(*(item.shape for item in items if _is_array(item)))
        step = max(1, most_rows // max(math.prod(shape[1:]), 1))
        for first in range(0, shape[0], step):
            part = slice(first, first + step)
            inner = [np.broadcast_to(i, shape)[part] if _is_array(i) else i for i in items]
            places, inner[self.place] = _rows_of(inner[self.place], len(self.rows), 0)
            yield replace(self, rows=np.asarray(self.rows)[places], inner=tuple(inner)), (part,)


def select(key: Any, shape: tuple[int, ...]) -> Selection:
    items = [_plain(item) for item in (key if isinstance(key, tuple) else (key,))]
    named_axes = sum(_axes_taken(item) for item in items)
    if named_axes > len(shape):
        raise IndexError(f"too many indices: {named_axes} for an array of {len(shape)} dimensions")
    if not shape:
        return Selection(0, range(1), (), 0, tuple(items), 0, False)

    inner: list[Any] = []
    offset = axis = 0
    while items:
        item = items[0]
        if _axes_taken(item) == 0 and (item is not ... or named_axes == len(shape)):
            inner.append(items.pop(0))
        elif isinstance(item, int) and axis + 1 < len(shape):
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
    return Selection(
        offset,
        rows,
        shape[axis + 1 :],
        len(shape),
        (*inner, own, *items[1:]),
        len(inner),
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
