from __future__ import annotations

import math
import sys
import warnings
from typing import Any

from numpy.typing import NDArray

from pmgpu import _native
from pmgpu._arrays.dtypes import TYPES
from pmgpu._arrays.exports import CudaArray, host_array
from pmgpu._arrays.indexing import row_range
from pmgpu._handle import Handle
from pmgpu._locks import OneAtATime
from pmgpu.errors import InvalidArgumentError


def _stream_handle(stream: Any) -> int:
    for attribute in ("cuda_stream", "ptr"):  # PyTorch's and CuPy's
        if hasattr(stream, attribute):
            return int(getattr(stream, attribute))
    return int(stream.__cuda_stream__()[1] if hasattr(stream, "__cuda_stream__") else stream)


class Edit:
    """Rows of a committed array, open for changes in place; see `Array.edit`.

    Nothing is failure-atomic: what has been persisted survives a crash, and any other store may or
    may not. Once it has ended, its views still read, and no store through them reaches the medium.
    """

    def __init__(
        self,
        handle: Handle,
        name: str,
        version: int,
        native: _native.Edit,
        shape: tuple[int, ...],
        dtype: str,
    ) -> None:
        self._handle = handle
        self._name = name
        self._version = version
        self._native: _native.Edit | None = native
        self._ending = ""
        self._is_closed = False
        self._dtype = dtype
        self._gpus: set[int] = set()
        self._lock = OneAtATime(f"the edit of array {name!r}")
        self.shape = shape
        self.interrupted = native.interrupted
        """Whether an earlier edit was never closed, so that the caller's own recovery is due."""
        handle.edits[version] = self

    def numpy(self) -> NDArray[Any]:
        """Writable. On PMem and tmpfs it is the medium itself, and on a disk a copy."""
        memory = self._lock.run(self._lend, None)
        return host_array(memory, memory.address, self.shape, self._dtype, writable=True)

    def cuda(self, gpu: int | None = None) -> CudaArray:
        """The same memory for a GPU, which reaches it over the link."""
        gpu = self._handle.gpu_number(gpu)
        return CudaArray(self._lock.run(self._lend, gpu), self.shape, self._dtype, gpu)

    def persist(
        self, start: int | None = None, stop: int | None = None, *, stream: Any = None
    ) -> None:
        """Makes these rows of the edit durable. It first waits for `stream`, or for all streams."""
        first, shape = row_range(start, stop, self.shape)
        size = TYPES[self._dtype].size
        waited_for = _native.any_stream if stream is None else _stream_handle(stream)
        self._lock.run(self._persist, waited_for, first * size, math.prod(shape) * size)

    def close(self) -> None:
        """Waits for the GPU, persists all rows and seals the array. It ends even on failure."""
        if not self._is_closed:
            self._lock.run(self._close)

    def __enter__(self) -> Edit:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        """An exception seals what has reached the medium, and the next edit is `interrupted`."""
        if kind is None:
            self.close()
        else:
            self._lock.run(self._end, "was given up after an exception")

    def __del__(self) -> None:
        if self._native is not None and not sys.is_finalizing():
            self._end("was not closed")
            warnings.warn(
                f"the edit of array {self._name!r} was not closed: its views no longer write, "
                "and what was not persisted may be lost",
                RuntimeWarning,
                stacklevel=2,
            )

    def _open(self) -> _native.Edit:
        if self._native is None:
            raise InvalidArgumentError(f"the edit of array {self._name!r} {self._ending}")
        return self._native

    def _lend(self, gpu: int | None) -> _native.Memory:
        memory = self._open().lend(self._handle.processor(gpu))
        if gpu is not None:
            self._gpus.add(gpu)
        return memory

    def _wait(self, stream: int) -> None:
        self._open()
        for gpu in self._gpus:
            self._handle.processor(gpu).wait_for_stream(stream)

    def _persist(self, stream: int, offset: int, nbytes: int) -> None:
        self._wait(stream)
        self._open().persist(offset, nbytes)

    def _seal(self, ending: str) -> None:
        try:
            self._wait(_native.any_stream)
            self._open().close()
        finally:
            self._end(ending)

    def _close(self) -> None:
        self._seal("has ended")
        self._is_closed = True

    def _end(self, ending: str) -> None:
        """A child that is forked meanwhile must still find the views, to cut them off."""
        if (native := self._native) is None:
            return
        try:
            native.end_loans()
        finally:
            self._native, self._ending = None, ending
            native.drop()
            self._handle.edits.pop(self._version, None)

    def _release(self, failed: bool) -> None:
        def end() -> None:
            if self._native is not None:
                (self._end if failed else self._seal)(
                    "ended with its namespace; later stores are lost"
                )

        self._lock.run(end)

    def _release_in_child(self) -> None:
        native, self._native = self._native, None
        self._lock = OneAtATime("an edit")
        if native is not None:
            self._ending = "was opened before the process forked, and stays with the parent"
            native.cut_off_host_views()
