"""Gathers and scatters, on whichever processor has the rows."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pmgpu import _native
from pmgpu._arrays.buffers import (
    Buffer,
    borrow,
    is_on_gpu,
    moved_to,
    new_buffer,
    require_match,
    to_host,
)
from pmgpu._arrays.dtypes import TYPES
from pmgpu._arrays.transfers import finish, start_ranges
from pmgpu._changes import Uncommitted
from pmgpu._handle import Handle
from pmgpu._locks import OneAtATime
from pmgpu.errors import InvalidArgumentError, OutOfRangeError, WrongTypeError

if TYPE_CHECKING:
    from pmgpu._arrays.array import Array
    from pmgpu._arrays.assigning import UncommittedArray

_INDEX_TYPES = ("int32", "uint32", "int64", "uint64")


def gather(array: Array, indices: Any, out: Any, cache_bytes: int) -> Any:
    numbers = _borrow_indices(array, indices)
    shape = (*numbers.shape, *array.shape[1:])
    if out is None:
        target = new_buffer(array._handle, numbers.gpu, shape, array._dtype, "the gathered rows")
        out = target.owner
    else:
        target = borrow(out, to_fill=True)
        require_match(target, shape, array._dtype, array.name)
    source = array._source
    if not isinstance(source, Uncommitted):
        _move(array, numbers, target, cache_bytes, to_array=False)
    elif target.nbytes > 0:
        offsets = host_indices(array, indices).ravel() * array._row_bytes
        finish([start_ranges(array._handle, source, offsets, array._row_bytes, target)])
    return out


def host_indices(array: Array | UncommittedArray, indices: Any) -> NDArray[np.int64]:
    numbers = to_host(array._handle, _borrow_indices(array, indices).owner)
    wrong = np.flatnonzero((numbers < 0) | (numbers >= array.shape[0]))
    if wrong.size > 0:
        raise OutOfRangeError(
            f"array {array.name!r} has {array.shape[0]} rows, so index {numbers.flat[wrong[0]]}, "
            f"at place {wrong[0]}, is out of range"
        )
    return numbers.astype(np.int64)


def scatter(array: Array, indices: Any, values: Any, cache_bytes: int) -> None:
    array._handle.require_writable()
    numbers = _borrow_indices(array, indices)
    shape = (*numbers.shape, *array.shape[1:])
    if not is_on_gpu(values):
        values = np.broadcast_to(to_host(array._handle, values, array.dtype), shape)
    source = borrow(values)
    require_match(source, shape, array._dtype, array.name)
    # An assignment to part of a row reads the rest of it first, and holds this meanwhile.
    with array._handle.writing:
        _move(array, numbers, source, cache_bytes, to_array=True)


def _borrow_indices(array: Array | UncommittedArray, indices: Any) -> Buffer:
    if not array.shape:
        raise WrongTypeError(f"array {array.name!r} has no dimensions, and so no rows")
    if not is_on_gpu(indices):
        indices = to_host(array._handle, indices)
        if indices.size == 0 or (indices.dtype.kind in "iu" and indices.itemsize < 4):
            indices = indices.astype(np.int64)
    numbers = borrow(indices)
    if numbers.dtype not in _INDEX_TYPES:
        raise WrongTypeError(f"indices are integers of 32 or 64 bits, not {numbers.dtype}")
    return numbers


def _open(array: Array, gpu: int | None, cache_bytes: int) -> tuple[_native.Rows, OneAtATime]:
    handle: Handle = array._handle
    stored = array._stored
    key = (array.name, array._uuid, array._version, stored.shape[0], gpu, cache_bytes)
    if (found := handle.rows.get(key)) is not None:
        return found
    native = handle.keep(_native.Rows.open(handle.processor(gpu), stored, cache_bytes))
    return handle.rows.setdefault(key, (native, OneAtATime(f"array {array.name!r}")))


def _move(array: Array, numbers: Buffer, rows: Buffer, cache_bytes: int, *, to_array: bool) -> None:
    count = math.prod(numbers.shape)
    if count > 0 and array.shape[0] == 0:
        raise OutOfRangeError(f"array {array.name!r} has no rows, so every index is out of range")
    if rows.nbytes == 0:
        return
    numbers = moved_to(array._handle, rows.gpu, numbers)
    if (
        rows.address < numbers.address + numbers.nbytes
        and numbers.address < rows.address + rows.nbytes
        and not to_array
    ):
        raise InvalidArgumentError("the indices and `out` must not share memory")
    native, lock = _open(array, rows.gpu, cache_bytes)
    for stream in {numbers.stream, rows.stream} - {_native.no_stream}:
        array._handle.processor(rows.gpu).wait_for_stream(stream)
    listed = _native.IndexList.of(
        numbers.address, count, TYPES[numbers.dtype].size, numbers.dtype.startswith("int")
    )
    lock.run(native.scatter if to_array else native.gather, listed, rows.address)
