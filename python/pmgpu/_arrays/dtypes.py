"""Element types go by NumPy's names, which PyTorch's are too."""

from __future__ import annotations

import importlib
from typing import Any, NamedTuple

import numpy as np

from pmgpu.errors import WrongTypeError


class ElementType(NamedTuple):
    size: int
    dlpack_code: int


TYPES = {
    "bool": ElementType(1, 6),
    **{f"int{8 * size}": ElementType(size, 0) for size in (1, 2, 4, 8)},
    **{f"uint{8 * size}": ElementType(size, 1) for size in (1, 2, 4, 8)},
    **{f"float{8 * size}": ElementType(size, 2) for size in (2, 4, 8)},
    "bfloat16": ElementType(2, 4),
}


def numpy_dtype(name: str) -> np.dtype[Any]:
    kind = importlib.import_module("ml_dtypes").bfloat16 if name == "bfloat16" else name
    dtype: np.dtype[Any] = np.dtype(kind)
    return dtype


def dtype_name(dtype: Any) -> str:
    """Of a type as NumPy or PyTorch gives it."""
    name = str(dtype).removeprefix("torch.")
    if name not in TYPES and type(dtype).__module__ != "torch":
        name = np.dtype(dtype).name
    if name in TYPES:
        return name
    raise WrongTypeError(
        f"an array cannot hold {name}, only {', '.join(TYPES)}; store a view of one of those, or "
        "for text, dates and records a DataFrame"
    )
