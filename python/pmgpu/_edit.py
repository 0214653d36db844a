from __future__ import annotations

import errno
import math
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numpy.typing import NDArray

from pmgpu import _native
from pmgpu._dtypes import TYPES
from pmgpu._exports import CudaArray, host_array
from pmgpu._handle import Handle
from pmgpu._indexing import row_range
from pmgpu._locks import OneAtATime
from pmgpu.errors import BusyError, InvalidArgumentError


@contextmanager
def explaining_views() -> Iterator[None]:
    try:
        yield
    except BusyError as error:
        if "is mapped" not in str(error):
            raise
        hint = "what numpy(), cuda(), np.asarray() and DLPack give is such a map; a slice is a copy"
        raise BusyError(errno.EBUSY, f"{error} ({hint})") from None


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
        self._ending = "has ended"
        self._dtype = dtype
        self._gpus: set[int] = set()
        self._lock = OneAtATime(f"the edit of array {name!r}")
        self.shape = shape
        self.interrupted = native.interrupted
        """Whether an earlier edit was never closed, so that the caller's own recovery is due."""
        handle.edits[version] = self

    def numpy(self) -> NDArray[Any]:
        """Writable. On PMem and tmpfs it is the medium itself, and on a disk a copy."""
        with self._using() as native:
            memory = native.lend(self._handle.processor(None))
        return host_array(memory, memory.address, self.shape, self._dtype, writable=True)

    def cuda(self, gpu: int | None = None) -> CudaArray:
        """The same memory for a GPU, which reaches it over the link."""
        gpu = self._handle.gpu_number(gpu)
        with self._using() as native:
            memory = native.lend(self._handle.processor(gpu))
            self._gpus.add(gpu)
        return CudaArray(memory, self.shape, self._dtype, gpu)

    def persist(
        self, start: int | None = None, stop: int | None = None, *, stream: Any = None
    ) -> None:
        """Makes these rows of the edit durable. It first waits for `stream`, or for all streams."""
        first, shape = row_range(start, stop, self.shape)
        size = TYPES[self._dtype].size
        with self._using() as native:
            self._wait(_native.any_stream if stream is None else _stream_handle(stream))
            native.persist(first * size, math.prod(shape) * size)

    def close(self) -> None:
        """Waits for the GPU, persists all rows and seals the array. It ends even on failure."""
        self._release(failed=False)

    def __enter__(self) -> Edit:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        """An exception leaves the array unsealed, as a crash does."""
        self._release(failed=kind is not None)

    def __del__(self) -> None:
        if self._native is not None and not sys.is_finalizing():
            warnings.warn(
                f"the edit of array {self._name!r} was not closed: its views no longer write, "
                "and what was not persisted may be lost",
                RuntimeWarning,
                stacklevel=2,
            )

    @contextmanager
    def _using(self) -> Iterator[_native.Edit]:
        with self._lock.turn():
            if self._native is None:
                raise InvalidArgumentError(f"the edit of array {self._name!r} {self._ending}")
            yield self._native

    def _wait(self, stream: int) -> None:
        for gpu in self._gpus:
            self._handle.processor(gpu).wait_for_stream(stream)

    def _release(self, failed: bool) -> None:
        with self._lock.turn():
            native, self._native = self._native, None
            if native is None:
                return
            try:
                if not failed:
                    self._wait(_native.any_stream)
                    native.close()
            finally:
                native.drop()
                self._handle.edits.pop(self._version, None)

    def _release_in_child(self) -> None:
        native, self._native = self._native, None
        self._lock = OneAtATime("an edit")
        if native is not None:
            self._ending = "was opened before the process forked, and stays with the parent"
            native.cut_off_host_views()
