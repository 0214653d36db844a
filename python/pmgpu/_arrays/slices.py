"""`array[key]`, in fixed memory beside the result."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmgpu._arrays.buffers import Buffer, borrow, is_on_gpu, to_host
from pmgpu._arrays.indexing import Rows, Selection, select
from pmgpu._arrays.transfers import SIZES, finish, rows_per_piece, start_ranges, start_reading
from pmgpu._changes import Source
from pmgpu._handle import Handle


def is_run(rows: Rows) -> bool:
    return len(rows) <= 1 or (isinstance(rows, range) and rows.step == 1)


@dataclass(frozen=True)
class Slicer:
    """Reads one state of an array."""

    handle: Handle
    source: Source
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def read_into(self, target: Buffer, offset: int) -> None:
        finish(start_reading(self.handle, self.source, offset, target))

    def __getitem__(self, key: Any) -> Any:
        selection = self.select(key)
        shape = selection.result_shape()
        most_rows = rows_per_piece(self.row_bytes(selection))
        if selection.takes_whole_rows or len(selection.rows) <= most_rows:
            return self.read_block(selection, selection.rows)[selection.inner]
        result = np.empty(shape, self.dtype)
        for piece, part in selection.pieces(most_rows):
            result[part] = self.read_block(piece, piece.rows)[piece.inner]
        return result

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[...], dtype)

    def select(self, key: Any) -> Selection:
        items = key if isinstance(key, tuple) else (key,)
        on_host = tuple(to_host(self.handle, item) if is_on_gpu(item) else item for item in items)
        return select(on_host, self.shape)

    def row_bytes(self, selection: Selection) -> int:
        return math.prod(selection.row_shape) * self.dtype.itemsize

    def read_block(self, selection: Selection, rows: Rows) -> NDArray[Any]:
        block = np.empty((len(rows), *selection.row_shape), self.dtype)
        row_bytes = self.row_bytes(selection)
        start = selection.offset * self.dtype.itemsize
        if block.size == 0:
            pass
        elif is_run(rows):
            self.read_into(borrow(block), start + int(rows[0]) * row_bytes)
        elif isinstance(rows, range) and rows.step * row_bytes <= SIZES.block:
            step = rows_per_piece(rows.step * row_bytes)
            for first in range(0, len(rows), step):
                some = rows[first : first + step]
                hull = self.read_block(selection, range(some[0], some[-1] + 1))
                block[first : first + step] = hull.reshape(-1, *selection.row_shape)[:: rows.step]
        else:
            step = rows_per_piece(max(row_bytes, SIZES.block))
            target = borrow(block)
            finish(
                start_ranges(
                    self.handle,
                    self.source,
                    row_numbers(rows[first : first + step]) * row_bytes + start,
                    row_bytes,
                    target,
                    first * row_bytes,
                )
                for first in range(0, len(rows), step)
            )
        return block.reshape(selection.block_shape(len(rows)))


def row_numbers(rows: Rows) -> NDArray[np.int64]:
    return np.arange(rows.start, rows.stop, rows.step) if isinstance(rows, range) else rows
