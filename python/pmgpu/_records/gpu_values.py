"""Batches of values that lie on one GPU."""

from __future__ import annotations

from collections.abc import Iterable, Sized
from dataclasses import dataclass
from typing import Any

from pmgpu._arrays.buffers import ANY_STREAM, Buffer, borrow, is_on_gpu
from pmgpu.errors import WrongTypeError


@dataclass(frozen=True)
class GpuValues:
    gpu: int
    stream: int
    places: list[tuple[int, int]]
    """The address and the length of each."""
    buffers: list[Buffer]


def on_one_gpu(values: Iterable[Any], *, to_fill: bool = False) -> GpuValues | None:
    """Of the rows of an array, or of several arrays. None unless they all lie on one GPU."""
    if is_on_gpu(values):
        whole = borrow(values, to_fill=to_fill)
        if not whole.shape:
            raise WrongTypeError("this call takes several values; put a single one in a list")
        each = whole.nbytes // max(whole.shape[0], 1)
        buffers = [whole]
        places = [(whole.address + row * each, each) for row in range(whole.shape[0])]
    elif isinstance(values, Sized) and all(map(is_on_gpu, values)):
        buffers = [borrow(value, to_fill=to_fill) for value in values]
        places = [(buffer.address, buffer.nbytes) for buffer in buffers]
    else:
        return None
    gpus = {buffer.gpu for buffer in buffers}
    if len(gpus) != 1 or (gpu := gpus.pop()) is None:
        return None
    streams = {buffer.stream for buffer in buffers}
    return GpuValues(gpu, streams.pop() if len(streams) == 1 else ANY_STREAM, places, buffers)
