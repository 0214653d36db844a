"""Copies between arrays and buffers, in pieces, so that Ctrl-C is answered between them."""

from __future__ import annotations

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmgpu import _native
from pmgpu._arrays.buffers import Buffer, borrow, is_on_gpu, is_tensor, require_match, to_host
from pmgpu._arrays.dtypes import TYPES, numpy_dtype
from pmgpu._changes import Source, Uncommitted
from pmgpu._handle import Handle, Stored

SIZES = _native.TransferSizes()


class Pending:
    """A transfer, with the memory that must outlast it. Closing the namespace waits for it."""

    def __init__(self, handle: Handle, buffer: Buffer, nbytes: int) -> None:
        self.buffer = buffer
        self.nbytes = nbytes
        self._transfer: _native.Transfer | None = None
        self._lock = threading.RLock()
        self._process = os.getpid()
        self._handle = handle

    def start(self, begin: Callable[..., _native.Transfer], *arguments: Any) -> Pending:
        with self._lock:
            self._handle.keep(self)
            self._transfer = begin(*arguments)
        return self

    def wait(self) -> None:
        with self._lock:
            if self._transfer is not None:
                self._transfer.wait()

    def drop(self) -> None:
        """Returns once nothing touches the buffer any more."""
        if os.getpid() != self._process:
            return
        with self._lock:
            if self._transfer is not None:
                self._transfer.drop()

    def __del__(self) -> None:
        self.drop()


def run_ahead(starts: Iterable[Pending], most: int = SIZES.transfers_in_flight) -> Iterator[Buffer]:
    """Gives each transfer's buffer once it is done, with the next ones under way."""
    flying: deque[Pending] = deque()
    most_bytes = SIZES.pieces_in_flight * SIZES.piece
    try:
        for pending in starts:
            flying.append(pending)
            while len(flying) >= most or sum(each.nbytes for each in flying) > most_bytes:
                flying[0].wait()
                yield flying.popleft().buffer
        while flying:
            flying[0].wait()
            yield flying.popleft().buffer
    finally:
        for pending in flying:
            pending.drop()


def finish(starts: Iterable[Pending]) -> None:
    deque(run_ahead(starts), maxlen=0)


def start_ranges(
    handle: Handle,
    array: Source,
    offsets: NDArray[Any] | list[int],
    each: int,
    target: Buffer,
    at: int = 0,
) -> Pending:
    """Reads `each` bytes from each offset, back to back, into `target` from its byte `at` on."""
    listed = np.ascontiguousarray(offsets, np.uint64)
    if isinstance(array, Uncommitted):
        _read_uncommitted(handle, array, listed, each, target, at)
        return Pending(handle, target, 0)
    processor = handle.processor(target.gpu)
    return Pending(handle, target, each * len(listed)).start(
        processor.start_read, array, listed, each, target.address + at, target.stream
    )


def _read_uncommitted(
    handle: Handle, array: Uncommitted, offsets: NDArray[Any], each: int, target: Buffer, at: int
) -> None:
    rows = np.empty((len(offsets), each), np.uint8)
    order = np.argsort(offsets)
    for near in np.split(order, np.flatnonzero(np.diff(offsets[order] // SIZES.neighbourhood)) + 1):
        if len(near) < SIZES.crowd:
            for at_row in near.tolist():
                array.read(int(offsets[at_row]), rows[at_row].ctypes.data, each, handle.verify)
            continue
        starts = (offsets[near] - offsets[near[0]]).astype(np.int64)
        hull = np.empty(starts[-1] + each, np.uint8)
        array.read(int(offsets[near[0]]), hull.ctypes.data, hull.nbytes, handle.verify)
        rows[near] = np.lib.stride_tricks.sliding_window_view(hull, each)[starts]
    processor = handle.processor(target.gpu)
    processor.wait_for_stream(target.stream)
    processor.upload(target.address + at, rows.ctypes.data, rows.nbytes)


def start_reading(handle: Handle, array: Source, offset: int, target: Buffer) -> Iterator[Pending]:
    if target.gpu is None:
        array.read(offset, target.address, target.nbytes, handle.verify)
        return
    for at in range(0, target.nbytes, SIZES.piece):
        piece = min(SIZES.piece, target.nbytes - at)
        yield start_ranges(handle, array, [offset + at], piece, target, at)


def start_writing(
    handle: Handle, array: _native.NewArray, offset: int, source: Buffer
) -> Iterator[Pending]:
    if source.gpu is None and source.nbytes < SIZES.least_direct:
        array.write(offset, source.address, source.nbytes)
        return
    processor = handle.processor(source.gpu)
    for at in range(0, source.nbytes, SIZES.piece):
        piece = min(SIZES.piece, source.nbytes - at)
        yield Pending(handle, source, piece).start(
            processor.start_write, array, offset + at, source.address + at, piece, source.stream
        )


def rows_per_piece(row_bytes: int) -> int:
    return max(1, SIZES.piece // max(row_bytes, 1))


def is_stored(values: Any) -> bool:
    """Whether it is a pmgpu.Array, whose `_read` keeps it in one state meanwhile."""
    return isinstance(values, Stored) and hasattr(values, "_read")


def write_values(
    handle: Handle, array: _native.NewArray, offset: int, values: Any, dtype: str
) -> None:
    """Host values that need converting or computing come some rows at a time."""
    if is_stored(values):
        values._read(lambda slicer: write_values(handle, array, offset, slicer, dtype))
        return
    if is_on_gpu(values) or is_tensor(values):
        source = borrow(values)
        if source.dtype == dtype:
            finish(start_writing(handle, array, offset, source))
            return
        values = to_host(handle, values)
    shape = tuple(values.shape)
    wanted = numpy_dtype(dtype)
    is_plain = isinstance(values, np.ndarray) and values.flags.c_contiguous
    if not shape or (is_plain and values.dtype == wanted):
        finish(start_writing(handle, array, offset, borrow(to_host(handle, values, wanted))))
        return
    row_bytes = math.prod(shape[1:]) * TYPES[dtype].size
    step = rows_per_piece(row_bytes)

    def starts() -> Iterator[Pending]:
        for first in range(0, shape[0] if row_bytes else 0, step):
            stop = min(first + step, shape[0])
            rows = borrow(to_host(handle, values[first:stop], wanted))
            require_match(rows, (stop - first, *shape[1:]), dtype, "being written")
            yield from start_writing(handle, array, offset + first * row_bytes, rows)

    finish(starts())
