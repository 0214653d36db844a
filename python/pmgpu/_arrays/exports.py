"""pmgpu's memory as other libraries take it."""

from __future__ import annotations

import importlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmgpu import _native
from pmgpu._arrays.dtypes import TYPES, numpy_dtype
from pmgpu._options import PathChoice, path_choice_of

DLPACK_CPU = 1
DLPACK_CUDA = 2


class _HostMemory:
    def __init__(self, owner: object, interface: dict[str, Any]) -> None:
        self.owner = owner
        self.__array_interface__ = interface


def host_array(
    owner: object, address: int, shape: tuple[int, ...], dtype: str, *, writable: bool
) -> NDArray[Any]:
    if 0 in shape:
        array = np.empty(shape, numpy_dtype(dtype))
        array.flags.writeable = writable
        return array
    # The interface has no spelling for bfloat16.
    words = f"<u{TYPES[dtype].size}"
    interface = {"version": 3, "shape": shape, "typestr": words, "data": (address, not writable)}
    return np.asarray(_HostMemory(owner, interface)).view(numpy_dtype(dtype))


def dlpack_capsule(
    memory: _native.Memory,
    shape: tuple[int, ...],
    dtype: str,
    gpu: int | None,
    *,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
    read_only: bool = False,
) -> Any:
    device = (DLPACK_CPU, 0) if gpu is None else (DLPACK_CUDA, gpu)
    if copy or (dl_device is not None and tuple(dl_device) != device):
        raise BufferError("pmgpu exports memory where it lies, and makes no copy for DLPack")
    # Before version 1 there is no flag to say read-only.
    is_flagged = read_only and max_version is not None and max_version[0] >= 1
    export = _native.to_read_only_dlpack if is_flagged else _native.to_dlpack
    size, code = TYPES[dtype]
    tensor: Any = export(memory, memory.address, shape, code, 8 * size, gpu)
    return tensor.__dlpack__(max_version=max_version)


class CudaArray:
    """Elements that a GPU addresses, for `torch.from_dlpack`, `cupy.asarray` and the like.

    They are ready for work on any stream. The memory lasts as long as this object or anything made
    from it, and letting go of it waits for the GPU.
    """

    def __init__(
        self, memory: _native.Memory, shape: tuple[int, ...], dtype: str, gpu: int
    ) -> None:
        self._memory = memory
        self._dtype = dtype
        self.shape = shape
        self.gpu = gpu

    @property
    def address(self) -> int:
        return self._memory.address

    @property
    def dtype(self) -> np.dtype[Any]:
        return numpy_dtype(self._dtype)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * TYPES[self._dtype].size

    @property
    def path(self) -> PathChoice | None:
        """How a view reaches the medium; None for plain GPU memory."""
        return None if self._memory.path.path == "auto" else path_choice_of(self._memory.path)

    def torch(self) -> Any:
        """A tensor on the same memory."""
        return importlib.import_module("torch").from_dlpack(self)

    def cupy(self) -> Any:
        """A CuPy array on the same memory."""
        return importlib.import_module("cupy").from_dlpack(self)

    def __repr__(self) -> str:
        return f"<pmgpu.CudaArray {self._dtype} {self.shape} on GPU {self.gpu}>"

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "shape": self.shape,
            "typestr": "<V2" if self._dtype == "bfloat16" else self.dtype.str,
            "data": (self.address, False),  # PyTorch refuses memory that is marked read-only
            "strides": None,
            "stream": None,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.gpu

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return dlpack_capsule(
            self._memory,
            self.shape,
            self._dtype,
            self.gpu,
            max_version=max_version,
            dl_device=dl_device,
            copy=copy,
        )
