"""Values as plain bytes."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmgpu._arrays.buffers import is_on_gpu, is_tensor, to_host
from pmgpu._handle import Handle
from pmgpu.errors import InvalidArgumentError, WrongTypeError


def raw_bytes(handle: Handle, value: Any, *, to_fill: bool = False) -> NDArray[np.uint8]:
    """Of bytes, or of an array in row-major order. Copies what is not contiguous host memory."""
    if is_on_gpu(value):
        if to_fill:
            raise InvalidArgumentError("the buffers to fill must all be on one GPU, or on none")
        value = to_host(handle, value)
    if is_tensor(value):
        plain = value.detach().resolve_conj().resolve_neg().contiguous()
        is_own = plain.data_ptr() == value.data_ptr()
        raw: NDArray[np.uint8] = plain.reshape(-1).view(sys.modules["torch"].uint8).numpy()
    else:
        array = value if isinstance(value, np.ndarray) else _array_of_buffer(value)
        if array.dtype.hasobject or np.ma.is_masked(array):
            raise WrongTypeError("the bytes of objects, or of a masked array, are not its values")
        is_own = array.flags.c_contiguous
        raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    if to_fill and not (is_own and raw.flags.writeable):
        raise InvalidArgumentError("a buffer to fill must be writable and contiguous")
    return raw


def _array_of_buffer(value: Any) -> NDArray[Any]:
    try:
        return np.asarray(memoryview(value))
    except TypeError:
        raise WrongTypeError(
            f"bytes or an array is needed, not {type(value).__name__}; encode text first"
        ) from None
