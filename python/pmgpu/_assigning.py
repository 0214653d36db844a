"""`array[key] = values` as part of a transaction, in fixed memory beside the values."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmgpu import _rows
from pmgpu._buffers import borrow, is_on_gpu, is_tensor, to_host
from pmgpu._changes import Changes, Uncommitted
from pmgpu._dtypes import numpy_dtype
from pmgpu._handle import Handle
from pmgpu._indexing import Selection
from pmgpu._options import Size
from pmgpu._slices import Slicer, is_run, row_numbers

_BLOCK_BYTES = 4096
_PIECE_BYTES = 8 << 20
# Part of a row that is wider than this is written without the rest.
_WIDE_BYTES = 128 << 10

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
        return self._now()._slicer.read(key)

    def __setitem__(self, key: Any, values: Any) -> None:
        self._changes.run(lambda _: self._now().assign(key, values))

    def scatter(self, indices: Any, values: Any, *, cache: Size = 0) -> None:
        """As `Array.scatter`."""
        self[_rows.host_indices(self, indices)] = values

    def assign(self, key: Any, values: Any) -> None:
        """The caller runs in the transaction."""
        selection = self._slicer.select(key)
        shape = selection.result_shape()
        given = self._sliceable(values, shape)
        if 0 not in shape:
            self._changes.assign(self._version, self._writes(selection, given))

    def _now(self) -> UncommittedArray:
        return UncommittedArray(self._handle, self._changes, self.name)

    def _sliceable(self, values: Any, shape: tuple[int, ...]) -> Any:
        """Large values are fetched and converted a piece at a time."""
        is_plain = isinstance(values, np.ndarray) or is_tensor(values)
        is_plain = is_plain or (is_on_gpu(values) and hasattr(values, "__getitem__"))
        if is_plain and type(values) is not np.matrix and tuple(values.shape) == shape:
            return values
        given = to_host(self._handle, values, self.dtype)
        while given.ndim > len(shape) and given.shape[0] == 1:
            given = given[0, ...]
        return np.broadcast_to(given, shape)

    def _writes(self, selection: Selection, values: Any) -> Iterator[Write]:
        row_bytes = self._slicer.row_bytes(selection)
        is_wide = row_bytes > (_PIECE_BYTES if selection.takes_whole_rows else _WIDE_BYTES)
        if is_wide and (rows := selection.each_row()) is not None:
            for within, part in rows:
                yield from self._writes(within, values[part])
            return
        self._reserve(selection, row_bytes)
        # A row's number takes memory too.
        for piece, part in selection.pieces(max(1, _PIECE_BYTES // (row_bytes + 8))):
            given = to_host(self._handle, values[part], self.dtype)
            yield partial(self._write, piece, self._changed_block(piece, given))

    def _reserve(self, selection: Selection, row_bytes: int) -> None:
        rows = selection.rows
        span = (int(rows[-1]) + 1 - int(rows[0])) * row_bytes
        entries = (_BLOCK_BYTES, span // _BLOCK_BYTES) if is_run(rows) else (row_bytes, len(rows))
        self._changes.native.reserve(self.name, *entries, span)

    def _changed_block(self, selection: Selection, values: NDArray[Any]) -> NDArray[Any]:
        if selection.takes_whole_rows:
            block = np.empty(selection.block_shape(len(selection.rows)), self.dtype)
        else:
            block = self._slicer.read_block(selection, selection.rows)
        block[selection.inner] = values
        return block

    def _write(self, selection: Selection, block: NDArray[Any]) -> None:
        native, source = self._changes.native, borrow(block)
        row_bytes = self._slicer.row_bytes(selection)
        first = selection.offset * self.dtype.itemsize // row_bytes
        if is_run(selection.rows):
            offset = (first + int(selection.rows[0])) * row_bytes
            native.write(self.name, offset, source.address, source.nbytes)
        else:
            numbers = (row_numbers(selection.rows) + first).view(np.uint64)
            native.scatter(self.name, numbers, row_bytes, source.address)
