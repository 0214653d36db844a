"""Where work runs, within what, and what is told of that."""

from __future__ import annotations

import operator
import sys
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, TypedDict

from pmgpu import _native
from pmgpu.errors import InvalidArgumentError

Size = int | str
"""Bytes, or text such as "1.5G"."""

PathName = Literal["auto", "mapped", "p2p", "page-cache", "staged"]


class AccessOptions(TypedDict, total=False):
    """The flags of those names on the command line, and the most that is kept between calls."""

    gpu: int
    path: PathName
    gpu_memory: Size
    host_memory: Size
    verify: bool
    cache: Size


class RunOptions(AccessOptions, total=False):
    on: Literal["auto", "gpu", "cpu"]


@dataclass(frozen=True)
class PathChoice:
    """How memory was reached, with the reason against each better path."""

    path: str
    means: str
    passed_over: dict[str, str]
    devices: list[str]
    """Those of the namespace that served."""


@dataclass(frozen=True)
class Placement:
    """Where an algorithm or a query ran."""

    on: str
    processor: str
    path: PathChoice
    why_not_gpu: str
    """Empty unless "auto" took the CPU."""


def path_choice_of(native: _native.PathChoice) -> PathChoice:
    devices = [str(device) for device in native.devices]
    return PathChoice(native.path, native.means, dict(native.passed_over), devices)


def placement_of(where: tuple[str, str, _native.PathChoice, str]) -> Placement:
    return Placement(where[0], where[1], path_choice_of(where[2]), where[3])


def whole_number(value: int, what: str, bits: int = 63) -> int:
    number = operator.index(value)
    if not 0 <= number < 2**bits:
        raise InvalidArgumentError(f"{what} must be from 0 to 2^{bits} - 1, and is {number}")
    return number


def bytes_in(size: Size) -> int:
    return _native.parse_size(size) if isinstance(size, str) else whole_number(size, "a size")


def seconds_in(age: timedelta | str) -> int:
    if isinstance(age, timedelta):
        return age // timedelta(seconds=1)
    if not isinstance(age, str):
        raise TypeError(f'an age is a timedelta, or text such as "7d", not {age!r}')
    return _native.parse_age(age)


def native_options(defaults: AccessOptions, given: RunOptions) -> _native.RunOptions:
    options: RunOptions = {**defaults, **given}
    if unknown := options.keys() - RunOptions.__optional_keys__:
        known = ", ".join(sorted(RunOptions.__optional_keys__))
        raise TypeError(f"{min(unknown)!r} is no option; there are {known}")
    on = options.get("on", "auto")
    gpu = given.get("gpu") if on == "cpu" else options.get("gpu")
    native = _native.RunOptions.of(
        on,
        None if gpu is None else whole_number(gpu, "gpu", 31),
        options.get("path", "auto"),
        bytes_in(options.get("gpu_memory", 0)),
        bytes_in(options.get("host_memory", 0)),
        bool(options.get("verify", True)),
    )
    if "cache" in options:
        native.cache = bytes_in(options["cache"])
    if on != "cpu" and gpu is None and (used := gpu_in_use()) is not None:
        native.gpu_in_use = used
    return native


def gpu_in_use() -> int | None:
    """The current device of PyTorch or CuPy, where the program uses one."""
    torch = sys.modules.get("torch")
    if torch is not None and torch.cuda.is_initialized():
        return int(torch.cuda.current_device())
    cupy = sys.modules.get("cupy")
    return int(cupy.cuda.get_device_id()) if cupy is not None and _native.gpu_count() else None
