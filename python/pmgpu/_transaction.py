from __future__ import annotations

import math
import operator
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from pmgpu import _files, _native
from pmgpu._arrays.appending import append_rows
from pmgpu._arrays.buffers import is_on_gpu, is_tensor, to_host
from pmgpu._arrays.dtypes import TYPES, dtype_name, numpy_dtype
from pmgpu._arrays.host_values import as_host_array, is_read_by_rows
from pmgpu._arrays.transfers import write_values
from pmgpu._attributes import encode
from pmgpu._changes import Changes, checked_name
from pmgpu._graphs.graph_input import write_graph
from pmgpu._handle import Handle
from pmgpu._locks import Result
from pmgpu._options import whole_number
from pmgpu._tables.table import write_rows
from pmgpu.errors import InvalidArgumentError, WrongTypeError


class Writer:
    """The changes that a namespace and a transaction both take.

    An assignment replaces what has the name. The methods refuse that, without `replace=True`.
    """

    _handle: Handle

    def _change(self, work: Callable[[Changes], Result]) -> Result:
        raise NotImplementedError

    def __setitem__(self, name: str, value: Any) -> None:
        """Stores a DataFrame or Arrow data as a table, and any other array, on a GPU too."""
        if not _is_table(value):
            self.create_array(name, value, replace=True)
            return
        self._change(lambda changes: write_rows(self._handle, changes, name, value, append=False))

    def __delitem__(self, name: str) -> None:
        self._change(lambda changes: changes.remove(name))

    def rename(self, old: str, new: str) -> None:
        """The new name must be free."""
        self._change(lambda changes: changes.rename(old, new))

    def create_array(
        self,
        name: str,
        data: Any = None,
        *,
        shape: int | Sequence[int] | None = None,
        dtype: Any = None,
        attrs: Mapping[str, Any] | None = None,
        replace: bool = False,
    ) -> None:
        """Stores `data`, or else zeros of a `shape`, by default float32.

        Arrays of h5py, Zarr and Dask are copied some rows at a time.
        """
        if (data is None) == (shape is None):
            raise InvalidArgumentError(f"array {name!r} needs either data or a shape")
        if data is not None:
            data = _as_array(data)
            shape = data.shape
        kind = dtype_name(dtype if dtype is not None else "float32" if data is None else data.dtype)

        def write(changes: Changes) -> None:
            native, _ = create_in(self._handle, changes, name, shape, kind, attrs)
            if data is not None:
                write_values(self._handle, native, 0, data, kind)

        self._create("array", name, write, replace=replace)

    def append(self, name: str, rows: Any) -> None:
        """Adds rows to a table or an array, all or none, and creates one that is missing."""

        def write(changes: Changes) -> None:
            kind = changes.kind(name)
            if kind == "array" and not _is_table(rows):
                append_rows(self._handle, changes, name, rows)
            elif kind or _is_table(rows) or not _is_array(rows):
                write_rows(self._handle, changes, name, rows, append=True)
            else:
                self._store_array(changes, name, _as_array(rows))

        self._change(write)

    def create_graph(
        self,
        name: str,
        edges: Any,
        *,
        weights: Any = None,
        vertices: Any = None,
        directed: bool = True,
        temp_dir: _files.FilePath | None = None,
        replace: bool = False,
        on: Literal["auto", "gpu", "cpu"] = "auto",
    ) -> None:
        """`edges` is a tuple (sources, targets), an array of shape (n, 2), or a SciPy matrix.

        Vertices are integers or names; `vertices` adds those that no edge has. Algorithms see the
        smallest weight of a repeated edge, and an export gives them all. A matrix has its entries
        as weights, unless it is boolean. `on` says where edges between integers are sorted.
        """
        run = self._handle.run_options({"on": on})
        settings = (bool(directed), run, temp_dir or "", self._handle.path)

        def write(changes: Changes) -> None:
            write_graph(self._handle, changes.native, name, (edges, weights, vertices), settings)

        self._create("graph", name, write, replace=replace)

    def import_file(
        self,
        name: str,
        file: _files.FilePath,
        *,
        kind: Literal["graph", "table", "array"] | None = None,
        format: str = "",
        append: bool = False,
        replace: bool = False,
        temp_dir: _files.FilePath | None = None,
        **options: Any,
    ) -> None:
        """As `pmgpu import` does; what it assumes is a warning. python.md lists the options."""
        common = {
            "name": checked_name(name),
            "kind": kind,
            "format": format,
            "append": bool(append),
            "replace": bool(replace),
            "temp_dir": temp_dir,
        }
        self._change(
            lambda changes: _files.import_file(self._handle, changes, file, common, options)
        )

    def _create(
        self, kind: str, name: str, write: Callable[[Changes], Result], *, replace: bool
    ) -> Result:
        def create(changes: Changes) -> Result:
            if not replace:
                changes.require_free(name)
            return changes.replace(kind, [name], lambda: write(changes))

        return self._change(create)

    def _store_array(self, changes: Changes, name: str, data: Any) -> None:
        def write() -> None:
            kind = dtype_name(data.dtype)
            native, _ = create_in(self._handle, changes, name, data.shape, kind, None)
            write_values(self._handle, native, 0, data, kind)

        changes.replace("array", [name], write)


class NewArray:
    """An array being filled inside a transaction. Rows that are never written are zero."""

    def __init__(
        self,
        handle: Handle,
        name: str,
        native: _native.NewArray,
        shape: tuple[int, ...],
        dtype: str,
    ) -> None:
        self._handle = handle
        self._native = native
        self._dtype = dtype
        self.name = name
        self.shape = shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return numpy_dtype(self._dtype)

    def __setitem__(self, rows: int | slice, values: Any) -> None:
        """Takes a row or a run of rows, from the host or a GPU. Any thread may call it."""
        self._handle.require_writable()
        first, shape = self._rows_at(rows)
        values = values if is_on_gpu(values) else to_host(self._handle, values)
        if tuple(values.shape) != shape:
            values = np.broadcast_to(to_host(self._handle, values), shape)
        offset = first * math.prod(self.shape[1:]) * TYPES[self._dtype].size
        write_values(self._handle, self._native, offset, values, self._dtype)

    def _rows_at(self, key: Any) -> tuple[int, tuple[int, ...]]:
        if key is ...:
            return 0, self.shape
        if self.shape and isinstance(key, slice | int | np.integer):
            rows = range(self.shape[0])[key]
            if isinstance(rows, int):
                return rows, self.shape[1:]
            if rows.step == 1:
                return rows.start, (len(rows), *self.shape[1:])
        raise IndexError("a new array is written by a row, a slice of rows without a step, or ...")


class Transaction(Writer):
    """Changes that appear together or not at all; see `Namespace.transaction`."""

    def __init__(self, handle: Handle) -> None:
        handle.require_writable()
        self._handle = handle
        self._changes = Changes(handle.native)

    def __enter__(self) -> Transaction:
        self._writing = self._handle.writing
        self._writing.acquire()
        try:
            self._handle.keep(self._changes.begin())
            self._handle.open_changes = self._changes
            return self
        except BaseException:
            self._end()
            raise

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        try:
            if kind is None:
                self._handle.commit(self._changes)
        finally:
            self._end()

    def _end(self) -> None:
        if self._handle.open_changes is self._changes:
            self._handle.open_changes = None
        self._changes.end()
        self._writing.release()

    def _change(self, work: Callable[[Changes], Result]) -> Result:
        self._handle.require_writable()
        return self._changes.run(work)

    def __contains__(self, name: str) -> bool:
        """As the commit would leave it."""
        return bool(self._change(lambda changes: changes.kind(name)))

    def create(
        self,
        name: str,
        shape: int | Sequence[int],
        dtype: Any = "float32",
        *,
        attrs: Mapping[str, Any] | None = None,
        replace: bool = False,
    ) -> NewArray:
        """An array to fill piece by piece, which may be larger than memory."""
        kind = dtype_name(dtype)
        made = self._create(
            "array",
            name,
            lambda changes: create_in(self._handle, changes, name, shape, kind, attrs),
            replace=replace,
        )
        return NewArray(self._handle, name, *made, kind)


def create_in(
    handle: Handle,
    changes: Changes,
    name: str,
    shape: Any,
    dtype: str,
    attrs: Mapping[str, Any] | None,
) -> tuple[_native.NewArray, tuple[int, ...]]:
    given = shape if np.iterable(shape) else [operator.index(shape)]
    extents = tuple(whole_number(extent, "each extent of a shape") for extent in given)
    stored = encode(attrs or {})
    native = handle.keep(changes.native.create(checked_name(name), dtype, extents))
    changes.set_attributes(name, stored)
    return native, extents


def _is_table(value: Any) -> bool:
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(value, pandas.DataFrame):
        return True
    return hasattr(value, "schema") and any(
        hasattr(value, method) for method in ("__arrow_c_stream__", "to_batches")
    )


def _is_array(value: Any) -> bool:
    is_sequence = isinstance(value, np.ndarray | list | tuple) or is_read_by_rows(value)
    return is_sequence or is_tensor(value) or is_on_gpu(value)


def _as_array(value: Any) -> Any:
    """Something with a shape and a dtype, which is not read yet where it can be sliced."""
    if isinstance(value, Mapping):
        raise WrongTypeError(
            "a dict is no array; store columns as `pyarrow.table(...)`, and a state dict with "
            "`checkpoint(name).save(...)`"
        )
    if hasattr(value, "tocoo"):
        raise WrongTypeError("a sparse matrix is stored with `create_graph`, or as `.toarray()`")
    if is_tensor(value) or is_on_gpu(value):
        return value
    return value if is_read_by_rows(value) else as_host_array(value)
