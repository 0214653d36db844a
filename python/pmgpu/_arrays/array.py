from __future__ import annotations

import errno
import importlib
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pmgpu import _native
from pmgpu._arrays import row_access
from pmgpu._arrays.appending import append_rows
from pmgpu._arrays.assigning import UncommittedArray
from pmgpu._arrays.buffers import allocate, borrow, empty_tensor, new_buffer, require_match
from pmgpu._arrays.dtypes import TYPES, numpy_dtype
from pmgpu._arrays.edit import Edit
from pmgpu._arrays.exports import DLPACK_CPU, CudaArray, dlpack_capsule, host_array
from pmgpu._arrays.holds import LoopHold, holding
from pmgpu._arrays.indexing import row_range
from pmgpu._arrays.slices import Slicer
from pmgpu._arrays.transfers import Pending, rows_per_piece, run_ahead, start_ranges
from pmgpu._attributes import Attributes, Change, StoredAttributes
from pmgpu._changes import Changes, Source, Uncommitted
from pmgpu._handle import Handle, Stored
from pmgpu._locks import Result
from pmgpu._options import Size, bytes_in
from pmgpu._tables.query import Queryable
from pmgpu.errors import BusyError, ChangedError, InvalidArgumentError, OutOfRangeError


class Array(Stored[_native.Array], Queryable):
    """One version of a stored array. It stays readable after the array is replaced or removed.

    Indexing is NumPy's, reads only the rows that it needs, and gives a copy. An assignment is
    atomic, and durable when it returns, or else joins this thread's open transaction. Each read
    sees one committed state, the newest, with that transaction's assignments.
    """

    def __init__(self, handle: Handle, name: str) -> None:
        self._resizes = handle.resizes
        super().__init__(handle, name)
        self._dtype = self._stored.dtype
        self._known_shape = tuple(self._stored.shape)

    def _follow_length(self) -> None:
        """A writer's handles have the rows that it has appended since."""
        resizes = self._handle.resizes
        if self._resizes == resizes or self._handle.closed:
            return
        with suppress(ChangedError):
            native = self._current()
            self._adopt(native, self._version)
            self._known_shape = tuple(native.shape)
            self._resizes = resizes

    def __getstate__(self) -> dict[str, Any]:
        self._follow_length()
        return {**super().__getstate__(), "_resizes": 0}

    @property
    def _stored(self) -> _native.Array:
        self._follow_length()
        return super()._stored

    @property
    def _shape(self) -> tuple[int, ...]:
        self._follow_length()
        return self._known_shape

    def _look_up(self) -> tuple[_native.Array, int]:
        native = self._handle.native.array(self._name)
        return native, native.version

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return numpy_dtype(self._dtype)

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def itemsize(self) -> int:
        return TYPES[self._dtype].size

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def sealed(self) -> bool:
        """False while an edit is open, and after a crash in one, until its changes are accepted."""
        return self._stored.sealed()

    @property
    def attrs(self) -> Attributes:
        return Attributes(self._read_attributes, self._change_attributes)

    def __repr__(self) -> str:
        return f"<pmgpu.Array {self._name!r}: {self._dtype} {self._shape}>"

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("an array of no dimensions has no len()")
        return self._shape[0]

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        step = rows_per_piece(16 * self._row_bytes)
        firsts = range(0, len(self), step)

        def rows(source: Callable[[], Source]) -> Iterator[Any]:
            for first in firsts:
                yield from self._slicer(source())[first : first + step]

        return self._loop(len(firsts), rows)

    def __getitem__(self, key: Any) -> Any:
        return self._read(lambda slicer: slicer[key])

    def __setitem__(self, key: Any, values: Any) -> None:
        self._handle.change(lambda changes: self._target_in(changes).assign(key, values))

    def numpy(self, start: int | None = None, stop: int | None = None) -> NDArray[Any]:
        """A read-only view of these rows, verified, with no copy.

        It outlives `close` and `del`, and holds off changes in place while it lives. A store that
        ignores the flag lands in a private page; on a DAX device it is a segmentation fault.
        """
        memory, shape = self._view(None, start, stop)
        return host_array(memory, memory.address, shape, self._dtype, writable=False)

    def cuda(
        self,
        start: int | None = None,
        stop: int | None = None,
        *,
        gpu: int | None = None,
        copy: bool = False,
    ) -> CudaArray:
        """A view of these rows for a GPU, which lives as that of `numpy` does.

        A kernel that stores to it faults, or changes only a copy. With `copy`, it is plain GPU
        memory instead, which is yours to change.
        """
        gpu = self._handle.gpu_number(gpu)
        if not copy:
            return CudaArray(*self._view(gpu, start, stop), self._dtype, gpu)
        first, shape = row_range(start, stop, self._shape)
        target = allocate(self._handle, gpu, shape, self._dtype, f"a copy of array {self._name!r}")
        self._read(lambda slicer: slicer.read_into(borrow(target), first * self.itemsize))
        return target

    def torch(self, device: Any = "cpu") -> Any:
        """A copy as a tensor."""
        torch = importlib.import_module("torch")
        tensor = empty_tensor(self._shape, getattr(torch, self._dtype), device)
        self.read_into(tensor)
        return tensor

    def read_into(self, out: Any, start: int = 0) -> None:
        """Fills an array of NumPy, PyTorch or CuPy with the rows from `start` on."""
        target = borrow(out, to_fill=True)
        stop = start + (target.shape[0] if target.shape else 0)
        if start < 0 or stop > (self._shape[0] if self._shape else 0):
            raise OutOfRangeError(
                f"rows {start} to {stop} are not all in array {self._name!r} of shape {self._shape}"
            )
        shape = (stop - start, *self._shape[1:]) if self._shape else ()
        require_match(target, shape, self._dtype, self._name)
        self._read(lambda slicer: slicer.read_into(target, start * self._row_bytes))

    def stream(
        self, rows: int | None = None, *, cuda: bool = False, gpu: int | None = None
    ) -> Iterator[tuple[int, Any]]:
        """Gives `(first row, window)` in order, and reads the next two windows meanwhile.

        A window has `rows` rows, by default 64 MiB. It is yours to keep: a NumPy array, or with
        `cuda` a CudaArray in GPU memory.
        """
        step = rows_per_piece(self._row_bytes) if rows is None else rows
        if step < 1:
            raise InvalidArgumentError(f"a window has at least one row, not {step}")
        place = self._handle.gpu_number(gpu) if cuda or gpu is not None else None
        firsts, whole = range(0, len(self), step), self._shape

        def start(source: Source, first: int) -> Pending:
            offset, shape = row_range(first, first + step, whole)
            window = new_buffer(self._handle, place, shape, self._dtype, "a window")
            offsets = [offset * self.itemsize]
            return start_ranges(self._handle, source, offsets, window.nbytes, window)

        def windows(source: Callable[[], Source]) -> Iterator[Any]:
            starts = (start(source(), first) for first in firsts)
            return (window.owner for window in run_ahead(starts, most=3))

        return zip(firsts, self._loop(len(firsts), windows), strict=True)

    def gather(self, indices: Any, out: Any = None, *, cache: Size = 0) -> Any:
        """The rows at `indices`, which count from 0, come in any order and may repeat.

        They land in `out`, or else where the indices lie: in a NumPy array or a CudaArray. `cache`
        is memory there for the rows that are asked for most; it is kept between calls.
        """
        return row_access.gather(self, indices, out, bytes_in(cache))

    def scatter(self, indices: Any, values: Any, *, cache: Size = 0) -> None:
        """Replaces rows, atomically and durably. Of equal indices the last counts.

        With the `cache` of the gathers, their cache is kept up to date, and not dropped.
        """
        if (changes := self._handle.own_changes) is not None:
            self._target_in(changes).scatter(indices, values)
        else:
            row_access.scatter(self, indices, values, bytes_in(cache))

    def append(self, rows: Any) -> None:
        """Adds rows, or one row, from the host or a GPU: all or none, and durably.

        In a transaction they show once that commits. Views keep their length, and stay valid.
        """
        self._handle.change(
            lambda changes: append_rows(self._handle, changes, self._target_in(changes).name, rows)
        )

    def edit(
        self, start: int | None = None, stop: int | None = None, *, verify: bool = True
    ) -> Edit:
        """Opens these rows for changes in place, as a context manager.

        `verify=False` takes them as they are, damage included, so that they can be overwritten.
        """
        first, shape = row_range(start, stop, self._shape)
        self._handle.require_writable()
        with self._handle.writing:
            if self._version in self._handle.edits:
                raise BusyError(
                    errno.EBUSY, f"array {self._name!r} has an open edit; close it first"
                )
            self._require_no_assignments("an edit")
            self._current()
            native = _native.Edit.open(
                self._handle.native, self._name, first, math.prod(shape), verify
            )
            return Edit(self._handle, self._name, self._version, native, shape, self._dtype)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if dtype is not None and np.dtype(dtype) != self.dtype:
            if copy is False:
                raise InvalidArgumentError(f"array {self._name!r} is no {dtype} without a copy")
            return np.asarray(self[...], dtype)
        if copy is False:
            return self.numpy()
        with suppress(BusyError):
            # A view would refuse the writer's next change.
            fits = self.nbytes <= self._handle.processor(None).host_memory_left()
            if copy is None and not (fits and self._stored.may_change_soon()):
                return self.numpy()
        return np.asarray(self[...])

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CPU, 0

    def __dlpack__(
        self,
        *,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        memory, shape = self._view(None, None, None)
        return dlpack_capsule(
            memory,
            shape,
            self._dtype,
            None,
            max_version=max_version,
            dl_device=dl_device,
            copy=copy,
            read_only=True,
        )

    @property
    def _row_bytes(self) -> int:
        return math.prod(self._shape[1:]) * self.itemsize

    def _view(
        self, gpu: int | None, start: int | None, stop: int | None
    ) -> tuple[_native.Memory, tuple[int, ...]]:
        first, shape = row_range(start, stop, self._shape)
        self._require_no_assignments("a view")
        extent = first * self.itemsize, math.prod(shape) * self.itemsize
        return self._handle.processor(gpu).view(self._stored, *extent), shape

    def _target_in(self, changes: Changes) -> UncommittedArray:
        """What an assignment goes to: this version, or what the transaction puts in its place."""
        self._current()
        if changes.kind(self._name) != "array":
            raise ChangedError(f"the open transaction has removed or renamed array {self._name!r}")
        return UncommittedArray(self._handle, changes, self._name)

    @property
    def _source(self) -> Source:
        changes = self._handle.own_changes
        if changes is not None and self._version in changes.written:
            return Uncommitted(changes, self._stored)
        return self._stored

    def _slicer(self, source: Source) -> Slicer:
        shape = self._shape
        # Another thread may have appended since `source` was taken.
        if self._resizes and not isinstance(source, Uncommitted):
            shape = min(shape, tuple(source.shape))
        return Slicer(self._handle, source, shape, self.dtype)

    def _read(self, work: Callable[[Slicer], Result]) -> Result:
        """All that `work` reads is of one state."""
        source = self._source
        if isinstance(source, Uncommitted):
            return work(self._slicer(source))
        return holding(source, lambda state: work(self._slicer(state)))

    def _loop(
        self, reads: int, items: Callable[[Callable[[], Source]], Iterator[Any]]
    ) -> Iterator[Any]:
        """The same for a caller's loop, but not for the writer's, which may well assign."""
        if self._handle.writable or reads <= 1:
            return items(lambda: self._source)
        hold = LoopHold(self._handle, self._stored)
        return hold.around(lambda state: items(lambda: state if hold.is_own else self._source))

    def _require_no_assignments(self, what: str) -> None:
        if isinstance(self._source, Uncommitted):
            raise BusyError(
                errno.EBUSY,
                f"the open transaction assigns to array {self._name!r}, which {what} would miss; "
                "commit it first, or read a slice",
            )

    def _read_attributes(self) -> StoredAttributes:
        with suppress(ChangedError):
            return self._current().attributes
        return self._stored.attributes

    def _change_attributes(self, change: Change) -> None:
        def write(changes: Changes) -> None:
            self._current()
            if self._name in changes.kinds:
                raise ChangedError(
                    f"the open transaction replaces or renames {self._name!r}; pass `attrs` there"
                )
            changes.set_attributes(self._name, change(changes.attributes_of(self._name)))

        self._handle.change(write)
