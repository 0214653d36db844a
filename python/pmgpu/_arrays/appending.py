"""Rows that are added to an array, as part of a transaction."""

from __future__ import annotations

from typing import Any

from pmgpu._arrays.buffers import is_on_gpu, is_tensor, to_host
from pmgpu._arrays.dtypes import numpy_dtype
from pmgpu._arrays.host_values import is_read_by_rows
from pmgpu._arrays.transfers import write_values
from pmgpu._changes import Changes
from pmgpu._handle import Handle
from pmgpu.errors import InvalidArgumentError, WrongTypeError


def append_rows(handle: Handle, changes: Changes, name: str, rows: Any) -> None:
    dtype, shape, _ = changes.native.describe(name)
    if not shape:
        raise WrongTypeError(f"array {name!r} has no dimensions, and so no rows to add to")
    if not (is_tensor(rows) or is_on_gpu(rows) or is_read_by_rows(rows)):
        rows = to_host(handle, rows, numpy_dtype(dtype))
    count = _count_rows(name, tuple(rows.shape), tuple(shape[1:]))
    if count == 0:
        return

    def write() -> None:
        added = changes.native.append(name, count)
        write_values(handle, handle.keep(added), 0, rows, dtype)

    changes.lengthen(name, write)


def _count_rows(name: str, given: tuple[int, ...], row: tuple[int, ...]) -> int:
    if given == row:
        return 1
    if given == (0,) or (given and given[1:] == row):
        return given[0]
    raise InvalidArgumentError(
        f"the rows of array {name!r} have the shape {row}, so values of shape {given} cannot be "
        "appended"
    )
