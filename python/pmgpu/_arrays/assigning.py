"""`array[key] = values` as part of a transaction, in fixed memory beside the values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmgpu._arrays import row_access
from pmgpu._arrays.buffers import is_tensor, to_host
from pmgpu._arrays.dtypes import numpy_dtype
from pmgpu._arrays.host_values import is_read_by_rows
from pmgpu._arrays.indexing import Selection
from pmgpu._arrays.slices import Slicer, is_run, row_numbers
from pmgpu._arrays.transfers import SIZES, is_stored, rows_per_piece
from pmgpu._changes import Changes, Uncommitted
from pmgpu._handle import Handle
from pmgpu._options import Size

_SMALL_ELEMENTS = 4096

Write = Callable[[], None]


class UncommittedArray:
    """The array that has a name in the open transaction, as the commit would leave it."""

    def __init__(self, handle: Handle, changes: Changes, name: str) -> None:
        self._handle = handle
        self._changes = changes
        self._dtype, shape, self._version = changes.look(lambda native: native.describe(name))
        self.name = name
        self.shape = tuple(shape)
        self.dtype = numpy_dtype(self._dtype)
        self._slicer = Slicer(handle, Uncommitted(changes, name), self.shape, self.dtype)

    def __repr__(self) -> str:
        return f"<uncommitted pmgpu array {self.name!r}: {self._dtype} {self.shape}>"

    def __getitem__(self, key: Any) -> Any:
        return self._now()._slicer[key]

    def __setitem__(self, key: Any, values: Any) -> None:
        self._changes.run(lambda _: self._now().assign(key, values))

    def scatter(self, indices: Any, values: Any, *, cache: Size = 0) -> None:
        """As `Array.scatter`."""
        self[row_access.host_indices(self, indices)] = values

    def assign(self, key: Any, values: Any) -> None:
        """The caller runs in the transaction."""
        if is_stored(values) and not self._would_overwrite(values):
            values._read(lambda slicer: self.assign(key, slicer))
            return
        if self._assign_small(key if isinstance(key, tuple) else (key,), values):
            return
        selection = self._slicer.select(key)
        shape = selection.result_shape()
        given = self._sliceable(values[...] if is_stored(values) else values, shape)
        if 0 not in shape:
            self._changes.assign(self._version, self._writes(selection, given))

    def _assign_small(self, items: tuple[Any, ...], values: Any) -> bool:
        """An element or a few short rows, for which planning would take longer than the commit."""
        if len(items) > len(self.shape):
            return False
        first, inner = 0, self.shape[len(items) :]
        size = math.prod(inner)
        for place, (item, extent) in enumerate(zip(items, self.shape, strict=False), start=1):
            if type(item) is int and -extent <= item < extent:
                first = first * extent + item % extent
            elif type(item) is slice and item.step is None and place == len(items):
                rows = range(extent)[item]
                first, inner = first * extent + rows.start, (len(rows), *inner)
            else:
                return False
        if not 0 < math.prod(inner) <= _SMALL_ELEMENTS:
            return False
        block = np.empty(inner, self.dtype)
        block[...] = to_host(self._handle, values, self.dtype)
        self._changes.assign(self._version, [partial(self._write, first * size, block)])
        return True

    def _would_overwrite(self, values: Any) -> bool:
        """Whether reading this stored array would see the assignment that is under way."""
        return isinstance(values._source, Uncommitted) and values._version == self._version

    def _now(self) -> UncommittedArray:
        return UncommittedArray(self._handle, self._changes, self.name)

    def _sliceable(self, values: Any, shape: tuple[int, ...]) -> Any:
        """Large values are fetched and converted a piece at a time."""
        can_slice = isinstance(values, np.ndarray) or is_tensor(values) or is_read_by_rows(values)
        if can_slice and type(values) is not np.matrix and tuple(values.shape) == shape:
            return values
        given = to_host(self._handle, values, self.dtype)
        while given.ndim > len(shape) and given.shape[0] == 1:
            given = given[0, ...]
        return np.broadcast_to(given, shape)

    def _writes(self, selection: Selection, values: Any) -> Iterator[Write]:
        row_bytes = self._slicer.row_bytes(selection)
        is_wide = row_bytes > (
            SIZES.assigned_piece if selection.takes_whole_rows else SIZES.wide_row
        )
        if is_wide and (rows := selection.each_row()) is not None:
            for within, part in rows:
                yield from self._writes(within, values[part])
            return
        by_elements = self._goes_by_elements(selection)
        self._reserve(selection, by_elements=by_elements)
        # Each entry has an index of 8 bytes.
        entries = math.prod(selection.result_shape()) // len(selection.rows) if by_elements else 1
        per_row = row_bytes + 8 * entries
        # A lazy array may compute far more than it is asked for.
        is_lazy = is_read_by_rows(values) and not isinstance(values, Slicer)
        most_rows = rows_per_piece(per_row) if is_lazy else max(1, SIZES.assigned_piece // per_row)
        for piece, part in selection.pieces(most_rows):
            given = to_host(self._handle, values if part == (...,) else values[part], self.dtype)
            yield (self._write_of_elements if by_elements else self._write_of_rows)(piece, given)

    def _goes_by_elements(self, selection: Selection) -> bool:
        """Or else by whole rows, which would undo an open edit's stores to the rest of them."""
        if selection.takes_whole_rows:
            return False
        entries = math.prod(selection.result_shape()) * (self.dtype.itemsize + 8)
        is_less = entries < len(selection.rows) * self._slicer.row_bytes(selection)
        return is_less or self._version in self._handle.edits

    def _reserve(self, selection: Selection, *, by_elements: bool) -> None:
        rows, row_bytes = selection.rows, self._slicer.row_bytes(selection)
        span = (int(rows[-1]) + 1 - int(rows[0])) * row_bytes
        unit, count = row_bytes, len(rows)
        if by_elements:
            unit, count = self.dtype.itemsize, math.prod(selection.result_shape())
        elif is_run(rows):
            unit, count = SIZES.block, span // SIZES.block
        self._changes.native.reserve(self.name, unit, count, span)

    def _write_of_rows(self, selection: Selection, values: NDArray[Any]) -> Write:
        rows, size = selection.rows, math.prod(selection.row_shape)
        if selection.takes_whole_rows:
            block = np.empty(selection.block_shape(len(rows)), self.dtype)
        else:
            block = self._slicer.read_block(selection, rows)
        block[selection.inner] = values
        if is_run(rows):
            return partial(self._write, selection.offset + int(rows[0]) * size, block)
        return partial(self._scatter, row_numbers(rows) + selection.offset // size, block)

    def _write_of_elements(self, selection: Selection, values: NDArray[Any]) -> Write:
        shape, size = selection.block_shape(len(selection.rows)), math.prod(selection.row_shape)
        block, is_set = np.empty(shape, self.dtype), np.zeros(shape, bool)
        block[selection.inner] = values
        is_set[selection.inner] = True
        places = np.flatnonzero(is_set)
        numbers = row_numbers(selection.rows)[places // size] * size + places % size
        return partial(self._scatter, numbers + selection.offset, block.reshape(-1)[places])

    def _write(self, first: int, block: NDArray[Any]) -> None:
        offset = first * self.dtype.itemsize
        self._changes.native.write(self.name, offset, block.ctypes.data, block.nbytes)

    def _scatter(self, numbers: NDArray[np.int64], block: NDArray[Any]) -> None:
        unit = block.nbytes // len(numbers)
        self._changes.native.scatter(self.name, numbers.view(np.uint64), unit, block.ctypes.data)
