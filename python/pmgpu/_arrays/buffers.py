"""The memory of other libraries' arrays."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmgpu import _native
from pmgpu._arrays.dtypes import TYPES, dtype_name, numpy_dtype
from pmgpu._arrays.exports import CudaArray, host_array
from pmgpu._arrays.host_values import as_host_array
from pmgpu._handle import Handle
from pmgpu.errors import InvalidArgumentError, WrongTypeError

ANY_STREAM = _native.any_stream
"""Stands for all streams of a GPU, where others may be working on a buffer unannounced."""


@dataclass(frozen=True)
class Buffer:
    """Contiguous elements in row-major order."""

    address: int
    shape: tuple[int, ...]
    dtype: str
    owner: object
    gpu: int | None = None
    stream: int = 0
    """The CUDA stream of the work that fills it or still reads it."""

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * TYPES[self.dtype].size


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def is_on_gpu(value: Any) -> bool:
    return value.is_cuda if is_tensor(value) else hasattr(value, "__cuda_array_interface__")


def borrow(value: Any, *, to_fill: bool = False) -> Buffer:
    """Copies what is not contiguous, unless it is to be filled."""
    if is_tensor(value):
        return _borrow_tensor(value, to_fill)
    if isinstance(value, CudaArray):
        return Buffer(value.address, value.shape, value._dtype, value, value.gpu, ANY_STREAM)
    if is_on_gpu(value):
        return _borrow_cuda_array(value, to_fill)
    array = as_host_array(value)
    name = dtype_name(array.dtype)
    plain = np.asarray(array, numpy_dtype(name), order="C")
    if to_fill:
        is_own = isinstance(value, np.ndarray) and plain.ctypes.data == array.ctypes.data
        _require_fillable(is_own and plain.flags.writeable)
    return Buffer(plain.ctypes.data, plain.shape, name, plain)


def to_host(handle: Handle, value: Any, dtype: np.dtype[Any] | None = None) -> NDArray[Any]:
    """Any array, wherever it lies, for NumPy."""
    if not is_tensor(value) and not is_on_gpu(value):
        return as_host_array(value, dtype)
    buffer = borrow(value)
    if buffer.gpu is None:
        array = host_array(buffer, buffer.address, buffer.shape, buffer.dtype, writable=False)
    else:
        array = np.empty(buffer.shape, numpy_dtype(buffer.dtype))
        processor = handle.processor(buffer.gpu)
        processor.wait_for_stream(buffer.stream)
        processor.download(array.ctypes.data, buffer.address, buffer.nbytes)
    return as_host_array(array, dtype)


def allocate(handle: Handle, gpu: int, shape: tuple[int, ...], dtype: str, what: str) -> CudaArray:
    return allocate_on(handle.processor(gpu), gpu, shape, dtype, what)


def allocate_on(
    processor: _native.Processor, gpu: int, shape: tuple[int, ...], dtype: str, what: str
) -> CudaArray:
    memory = processor.allocate(math.prod(shape) * TYPES[dtype].size, what)
    return CudaArray(memory, shape, dtype, gpu)


def empty(handle: Handle, gpu: int | None, shape: tuple[int, ...], dtype: str, what: str) -> Any:
    if gpu is None:
        return np.empty(shape, numpy_dtype(dtype))
    return allocate(handle, gpu, shape, dtype, what)


def new_buffer(
    handle: Handle, gpu: int | None, shape: tuple[int, ...], dtype: str, what: str
) -> Buffer:
    """Its memory has no work to wait for."""
    array = empty(handle, gpu, shape, dtype, what)
    address = array.ctypes.data if gpu is None else array.address
    return Buffer(address, shape, dtype, array, gpu, _native.no_stream)


def empty_tensor(shape: Sequence[int], dtype: Any, device: Any) -> Any:
    tensor = sys.modules["torch"].empty(shape, dtype=dtype, device=device)
    if tensor.is_cpu:
        _native.prefer_huge_pages(tensor.data_ptr(), tensor.nbytes)
    return tensor


def moved_to(handle: Handle, gpu: int | None, buffer: Buffer) -> Buffer:
    if buffer.gpu == gpu:
        return buffer
    host = borrow(to_host(handle, buffer.owner))
    if gpu is None:
        return host
    copy = borrow(allocate(handle, gpu, host.shape, host.dtype, "a copy of an argument"))
    handle.processor(gpu).upload(copy.address, host.address, host.nbytes)
    return copy


def require_match(buffer: Buffer, shape: tuple[int, ...], dtype: str, array_name: str) -> None:
    if buffer.dtype != dtype:
        raise WrongTypeError(f"array {array_name!r} holds {dtype}, not {buffer.dtype}")
    if buffer.shape != shape:
        raise InvalidArgumentError(
            f"these rows of array {array_name!r} have the shape {shape}, not {buffer.shape}"
        )


def _require_fillable(is_so: bool) -> None:
    if not is_so:
        raise InvalidArgumentError(
            "an array that is to be filled must be writable, C-contiguous and in native byte order"
        )


def _borrow_tensor(tensor: Any, to_fill: bool) -> Buffer:
    torch = sys.modules["torch"]
    is_wrapper = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    if tensor.layout != torch.strided or tensor.is_meta or tensor.is_nested or is_wrapper:
        raise WrongTypeError(
            f"a {type(tensor).__name__} of layout {tensor.layout} on {tensor.device} has no plain "
            "memory; pass `.to_dense()`, `.to_local()` or the like"
        )
    name = dtype_name(tensor.dtype)
    plain = tensor.detach().resolve_neg().contiguous()
    if not plain.is_cuda:
        plain = plain.cpu()
    if to_fill:
        _require_fillable(plain.data_ptr() == tensor.data_ptr())
    if not plain.is_cuda:
        return Buffer(plain.data_ptr(), tuple(plain.shape), name, plain)
    gpu = plain.get_device()
    stream = torch.cuda.current_stream(gpu).cuda_stream
    return Buffer(plain.data_ptr(), tuple(plain.shape), name, plain, gpu, stream)


def _is_contiguous(interface: dict[str, Any]) -> bool:
    expected = np.dtype(interface["typestr"]).itemsize
    pairs = zip(interface["shape"], interface.get("strides") or (), strict=False)
    for extent, stride in reversed(list(pairs)):
        if extent > 1 and stride != expected:
            return 0 in interface["shape"]
        expected *= extent
    return True


def _borrow_cuda_array(array: Any, to_fill: bool) -> Buffer:
    interface = array.__cuda_array_interface__
    if to_fill:
        _require_fillable(_is_contiguous(interface) and not interface["data"][1])
    if not _is_contiguous(interface) and hasattr(array, "copy"):
        array = array.copy(order="C")
        interface = array.__cuda_array_interface__
    stored = np.dtype(interface["typestr"])
    if not _is_contiguous(interface) or not stored.isnative or interface.get("mask") is not None:
        raise InvalidArgumentError("a GPU array must be C-contiguous, little-endian and unmasked")
    name = dtype_name(array.dtype if stored.kind == "V" else stored)
    address = interface["data"][0] or 0
    # Before version 3 the interface does not tell of streams.
    stream = interface.get("stream", ANY_STREAM) or 0
    gpu = max(_native.gpu_of_address(address), 0)
    return Buffer(address, tuple(interface["shape"]), name, array, gpu, stream)
