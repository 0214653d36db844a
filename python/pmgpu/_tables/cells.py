"""The values of a query's result that Python has no literal for. The extension calls these."""

from __future__ import annotations

import datetime
import decimal
from contextlib import suppress

import numpy as np

_EPOCH = datetime.datetime(1970, 1, 1)


def exact(digits: str) -> int | decimal.Decimal:
    return decimal.Decimal(digits) if "." in digits else int(digits)


def date(days: int) -> datetime.date | np.datetime64:
    try:
        return _EPOCH.date() + datetime.timedelta(days)
    except OverflowError:
        return np.datetime64(days, "D")


def timestamp(units: int, scale: int) -> datetime.datetime | np.datetime64:
    """NumPy's type takes the nanoseconds and the years that Python's does not."""
    if scale <= 6:
        with suppress(OverflowError):
            return _EPOCH + datetime.timedelta(microseconds=units * 10 ** (6 - scale))
    unit = ("s", "ms", "us", "ns")[(scale + 2) // 3]
    return np.int64(units * 10 ** (-scale % 3)).view(f"datetime64[{unit}]")  # type: ignore[no-any-return]
