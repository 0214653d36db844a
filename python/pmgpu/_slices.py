"""`array[key]` and `array[key] = values`, in fixed memory beside the result or the values."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pmgpu._buffers import borrow, is_on_gpu, to_host
from pmgpu._indexing import Rows, Selection, select
from pmgpu._transfers import finish, rows_per_piece, start_ranges, start_reading

if TYPE_CHECKING:
    from pmgpu._array import Array

# Rows that lie closer than this are read with the gaps between them.
_NEAR_BYTES = 4096


def read(array: Array, key: Any) -> Any:
    selection = _select(array, key)
    shape = selection.result_shape()
    if selection.result_axis is None or selection.takes_whole_rows:
        return _read_block(array, selection, selection.rows)[selection.inner]
    result = np.empty(shape, array.dtype)
    for rows, part in selection.pieces(rows_per_piece(_row_bytes(array, selection))):
        result[part] = _read_block(array, selection, rows)[selection.inner]
    return result


def assign(array: Array, key: Any, values: Any) -> None:
    array._handle.require_writable()
    selection = _select(array, key)
    shape = selection.result_shape()
    given = to_host(array._handle, values, array.dtype)
    while given.ndim > len(shape) and given.shape[0] == 1:
        given = given[0, ...]
    given = np.broadcast_to(given, shape)
    if given.size == 0:
        return
    # Rows that are read to be changed in part must not change meanwhile.
    with array._handle.writing:
        if _is_run(selection.rows):
            _assign_run(array, selection, given)
            return
        selection = _select(array, key, narrow=False)
        array.scatter(selection.rows, _changed_block(array, selection, selection.rows, given))


def _select(array: Array, key: Any, *, narrow: bool = True) -> Selection:
    items = key if isinstance(key, tuple) else (key,)
    on_host = tuple(to_host(array._handle, item) if is_on_gpu(item) else item for item in items)
    return select(on_host, array.shape, narrow=narrow)


def _is_run(rows: Rows) -> bool:
    return isinstance(rows, range) and (rows.step == 1 or len(rows) <= 1)


def _row_bytes(array: Array, selection: Selection) -> int:
    return math.prod(selection.row_shape) * array.itemsize


def _read_block(array: Array, selection: Selection, rows: Rows) -> NDArray[Any]:
    handle, stored = array._handle, array._stored
    block = np.empty((len(rows), *selection.row_shape), array.dtype)
    row_bytes = _row_bytes(array, selection)
    start = selection.offset * array.itemsize
    if block.size == 0:
        pass
    elif _is_run(rows) or len(rows) == 1:
        finish(start_reading(handle, stored, start + int(rows[0]) * row_bytes, borrow(block)))
    elif isinstance(rows, range) and rows.step * row_bytes <= _NEAR_BYTES:
        step = rows_per_piece(rows.step * row_bytes)
        for first in range(0, len(rows), step):
            some = rows[first : first + step]
            hull = _read_block(array, selection, range(some[0], some[-1] + 1))
            block[first : first + step] = hull.reshape(-1, *selection.row_shape)[:: rows.step]
    else:
        step = rows_per_piece(max(row_bytes, _NEAR_BYTES))
        target = borrow(block)
        finish(
            start_ranges(
                handle,
                stored,
                np.asarray(rows[first : first + step]) * row_bytes + start,
                row_bytes,
                target,
                first * row_bytes,
            )
            for first in range(0, len(rows), step)
        )
    return block.reshape(selection.block_shape(len(rows)))


def _changed_block(array: Array, selection: Selection, rows: Rows, values: Any) -> NDArray[Any]:
    if selection.takes_whole_rows:
        block = np.empty(selection.block_shape(len(rows)), array.dtype)
    else:
        block = _read_block(array, selection, rows)
    block[selection.inner] = values
    return block


def _assign_run(array: Array, selection: Selection, values: NDArray[Any]) -> None:
    row = math.prod(selection.row_shape)
    first_row = int(selection.rows[0])
    edit = array._open_edit(selection.offset + first_row * row, len(selection.rows) * row, True)
    try:
        for rows, part in selection.pieces(rows_per_piece(row * array.itemsize)):
            block = borrow(_changed_block(array, selection, rows, values[part]))
            edit.write((rows[0] - first_row) * row * array.itemsize, block.address, block.nbytes)
        edit.close()
    finally:
        edit.drop()
