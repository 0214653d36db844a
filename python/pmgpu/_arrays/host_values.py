"""Other libraries' host data as NumPy arrays. `np.asarray` alone drops masks, and makes floats of
integers that lie beside a null or a float.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmgpu._arrays.casts import cast
from pmgpu.errors import InvalidArgumentError, WrongTypeError

_SCALARS = (int, float, complex, str, bytes, np.generic)


def as_host_array(value: Any, dtype: np.dtype[Any] | None = None) -> NDArray[Any]:
    """With no value changed, but as `cast` allows."""
    if type(value) is np.ndarray or isinstance(value, _SCALARS):
        array = np.asarray(value)
        return array if dtype is None else cast(array, dtype)
    if hasattr(value, "__dask_graph__") and hasattr(value, "compute"):
        value = value.compute()
    if isinstance(value, list | tuple):
        return _joined(_checked_items(value), dtype)
    if columns := _columns_of(value):
        return _joined(_checked_items(columns), dtype).T
    return as_host_array(_unwrapped(value), dtype)


def is_read_by_rows(value: Any) -> bool:
    """Whether it is an array like h5py's, Zarr's or Dask's, which gives rows as asked."""
    if isinstance(value, np.ndarray | np.generic) or hasattr(value, "iloc"):
        return False
    if not hasattr(value, "__getitem__") or not isinstance(getattr(value, "dtype", None), np.dtype):
        return False
    shape = getattr(value, "shape", None)
    if shape is not None and any(map(math.isnan, shape)):
        raise InvalidArgumentError(
            f"the array's chunk sizes are unknown, so its shape is {shape}; call its "
            "`compute_chunk_sizes()` first"
        )
    return shape is not None


def _checked_items(items: Any) -> Any:
    if all(issubclass(kind, _SCALARS) for kind in set(map(type, items))):
        return items
    return [_checked(each) for each in items]


def _checked(item: Any) -> Any:
    if isinstance(item, list | tuple):
        return _checked_items(item)
    return as_host_array(item) if hasattr(item, "__array__") else item


def _joined(items: Any, dtype: np.dtype[Any] | None) -> NDArray[Any]:
    if items and all(isinstance(each, np.ndarray) for each in items):
        common = np.result_type(*{each.dtype for each in items}) if dtype is None else dtype
        return np.stack([cast(each, common) for each in items])
    array = np.asarray(items)
    wanted = array.dtype if dtype is None else dtype
    if array.dtype == np.float64 and (np.abs(array[np.isfinite(array)]) >= 2**53).any():
        array = np.asarray(items, object)
    return cast(array, wanted)


def _columns_of(value: Any) -> list[Any]:
    """Of a DataFrame of pandas or Polars, or a table of Arrow's."""
    if hasattr(value, "iloc"):
        return [column for _, column in value.items()] if value.ndim == 2 else []
    if hasattr(value, "get_columns"):
        return list(value.get_columns())
    return list(value.columns) if hasattr(value, "num_columns") else []


def _unwrapped(value: Any) -> NDArray[Any]:
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    if nulls := _count_nulls(value):
        raise WrongTypeError(
            f"an array has no nulls, and this {type(value).__name__} has {nulls}; fill or drop "
            "them, or store a DataFrame"
        )
    # Before version 2.2, pandas gives objects for its nullable types unless it is told otherwise.
    array = np.asanyarray(value, getattr(getattr(value, "dtype", None), "numpy_dtype", None))
    if isinstance(array, np.ma.MaskedArray):
        raise WrongTypeError("an array has no mask; store `.filled()`, or a DataFrame with nulls")
    return np.asarray(array)


def _count_nulls(value: Any) -> int:
    """A NaN among NumPy's own floats is a value."""
    if hasattr(value, "isna") and hasattr(value, "dtype"):
        return 0 if isinstance(value.dtype, np.dtype) else int(value.isna().sum())
    count = getattr(value, "null_count", 0)
    return int(count() if callable(count) else count)
