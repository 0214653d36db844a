"""Conversions between element types that change no value, but for rounding to a float."""

from __future__ import annotations

import math
import numbers
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from pmgpu.errors import InvalidArgumentError, WrongTypeError

_PIECE = 1 << 16


def cast(given: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Refuses the first value that `dtype` does not hold.

    A float is rounded, but not to infinity. An integer is rounded only to a float of 16 bits, in
    which nobody keeps a count or an id.
    """
    if given.dtype == dtype:
        return given
    if _kind(given.dtype) not in "biufcO":
        error = InvalidArgumentError if given.dtype.kind in "SUT" else WrongTypeError
        raise error(
            f"values of {given.dtype} are not numbers, so {dtype} does not hold them; convert them "
            "with `astype` or `view` first"
        )
    if _holds_all(dtype, given.dtype):
        return given.astype(dtype)
    if given.ndim == 0 and given.dtype.kind in "if":  # a lone number is quicker without ufuncs
        with np.errstate(all="ignore"):
            return np.asarray(_cast_object(given.item(), dtype))
    result = np.empty(given.shape, dtype)
    source = given.reshape(-1) if given.flags.c_contiguous else given.flat
    convert = _cast_objects if given.dtype == object else _cast_numbers
    with np.errstate(all="ignore"):
        for at in range(0, given.size, _PIECE):
            result.reshape(-1)[at : at + _PIECE] = convert(source[at : at + _PIECE], dtype)
    return result


def _kind(dtype: np.dtype[Any]) -> str:
    """The types of ml_dtypes, such as bfloat16, count as floats."""
    return "f" if dtype.type.__module__ == "ml_dtypes" else dtype.kind


def _holds_all(dtype: np.dtype[Any], other: np.dtype[Any]) -> bool:
    # NumPy calls it safe to make floats of 64-bit integers.
    if other.kind in "iu" and other.itemsize == 8 and _kind(dtype) == "f":
        return False
    return bool(np.can_cast(other, dtype, "safe"))


def _in_range(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[np.bool_]:
    """Of an integer type. Its bounds as compared here are powers of two, which floats hold."""
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if values.dtype.kind == "f":
        wide = values.astype(np.promote_types(values.dtype, np.float64), copy=False)
        return (wide >= float(least)) & (wide < float(most + 1))
    own = np.iinfo(values.dtype)
    return (values >= max(least, own.min)) & (values <= min(most, own.max))


def _cast_numbers(given: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    values = given.real
    if _kind(values.dtype) != values.dtype.kind:
        values = values.astype(np.float32)
    result: NDArray[Any] = values.astype(dtype)
    if _kind(dtype) != "f":
        kept = _in_range(values, dtype)
        if values.dtype.kind == "f":
            kept &= np.trunc(values) == values
    elif values.dtype.kind == "f" or dtype.itemsize == 2:
        kept = np.isfinite(result) | ~np.isfinite(values)
    else:
        kept = _in_range(result, values.dtype) & (result.astype(values.dtype) == values)
    if given.dtype.kind == "c":
        kept &= given.imag == 0
    if not kept.all():
        _refuse(given[kept.argmin()], dtype)
    return result


def _cast_objects(given: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    return np.array([_cast_object(each, dtype) for each in given], dtype)


def _cast_object(given: Any, dtype: np.dtype[Any]) -> Any:
    """Python compares its integers with floats exactly."""
    value = given.item() if isinstance(given, np.generic) else given
    if not isinstance(value, numbers.Number):
        raise WrongTypeError(f"{given!r:.60} is not a number, so {dtype} does not hold it")
    number: Any = value
    try:
        if _kind(dtype) != "f":
            result = dtype.type(int(number))
            kept = int(result) == number
        else:
            result = dtype.type(float(number))
            if isinstance(number, int) and dtype.itemsize > 2:
                kept = float(result) == number
            else:
                kept = not math.isinf(result) or float(result) == number
    except (ArithmeticError, TypeError, ValueError):
        kept = False
    if not kept:
        _refuse(value, dtype)
    return result


def _refuse(value: Any, dtype: np.dtype[Any]) -> NoReturn:
    raise InvalidArgumentError(
        f"{dtype} does not hold the value {value!s:.60}; use a type that does, or round, clip or "
        "convert the values with `astype` first"
    )
