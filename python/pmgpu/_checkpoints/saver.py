"""A state's arrays, into a checkpoint of the library's."""

from __future__ import annotations

import ctypes
import json
import sys
import time
from collections import Counter
from typing import Any

import numpy as np

from pmgpu import _native
from pmgpu._arrays.buffers import ANY_STREAM, Buffer, borrow, is_on_gpu, is_tensor, moved_to
from pmgpu._arrays.dtypes import TYPES
from pmgpu._checkpoints.state_tree import Place, encode, spelled
from pmgpu._handle import Handle
from pmgpu._locks import OneAtATime
from pmgpu.errors import Error, WrongTypeError

STRUCTURE = "structure.json"
STRUCTURE_VERSION = 1
_LONGEST_MEMBER = 200


def as_storable(tensor: Any) -> Any:
    """The bytes of a tensor whose type an array lacks, such as complex or 8-bit floats."""
    if str(tensor.dtype).removeprefix("torch.") in TYPES:
        return tensor
    if tensor.is_quantized:
        raise WrongTypeError("a quantized tensor is saved as `.int_repr()` and its scales")
    return tensor.detach().resolve_conj().contiguous().reshape(-1).view(sys.modules["torch"].uint8)


def members_of(state: Any) -> dict[str, Buffer]:
    members: dict[str, Buffer] = {}
    # Tied weights are stored once.
    seen: dict[tuple[Any, ...], str] = {}

    def take_array(place: Place, array: Any) -> dict[str, Any]:
        try:
            buffer = borrow(as_storable(array) if is_tensor(array) else array)
        except WrongTypeError as error:
            raise WrongTypeError(f"{spelled(place)!r}: {error}") from None
        key = (buffer.gpu, buffer.address or len(members), tuple(array.shape), str(array.dtype))
        if key not in seen:
            name = ascii(spelled(place))[1:-1][:_LONGEST_MEMBER]
            while not name or name in members or name == STRUCTURE:
                name += f"#{len(members)}"
            members[name], seen[key] = buffer, name
        leaf: dict[str, Any] = {"member": seen[key]}
        if is_tensor(array):
            dtype = str(array.dtype).removeprefix("torch.")
            leaf["tensor"] = {"dtype": dtype, "shape": array.shape, "device": str(array.device)}
        elif is_on_gpu(array):
            leaf["gpu"] = buffer.gpu
        return leaf

    text = json.dumps({"version": STRUCTURE_VERSION, "state": encode(state, take_array)}).encode()
    # A save moves only what changed as long as no member changes its size.
    padded = text.ljust(1 << max(16, len(text).bit_length()))
    members[STRUCTURE] = borrow(np.frombuffer(padded, np.uint8))
    return members


class Saver:
    """It keeps its staging memory and digests while a state's arrays stay where they are."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.last_used = time.monotonic()
        self.is_repeated = False
        """Its last save had one before it."""
        self._lock = OneAtATime(f"checkpoint {name!r}")
        self._native: _native.Checkpoint | None = None
        self._layout: object = None
        self._pinned: _native.Memory | None = None
        self._host_addresses: dict[str, int] = {}
        self._in_flight: dict[str, Buffer] = {}
        self._failure: Error | None = None

    def save(
        self, handle: Handle, members: dict[str, Buffer], step: int, wait: bool, afresh: bool
    ) -> bool:
        """False, with nothing saved, once it has retired."""
        return self._lock.run(self._save, handle, members, step, wait, afresh)

    def wait(self) -> None:
        self._lock.run(self._wait)

    def retire(self, handle: Handle) -> None:
        """Waits for its save, raises that one's failure, and gives its memory back."""
        self._lock.run(self._retire, handle)

    def retire_if_unused(self, handle: Handle, *, wait: bool) -> None:
        """It stays while a call uses it, and unless it may `wait`, while a save is in flight."""

        def retire() -> None:
            try:
                if wait or self._native is None or self._native.done():
                    self._retire(handle)
            except Error as error:  # for whoever waits for this checkpoint, and not another
                self._failure = error
                self._drop()

        self._lock.run_if_free(retire)

    def _retire(self, handle: Handle) -> None:
        self._wait()
        self._drop()
        if handle.savers.get(self.name) is self:
            del handle.savers[self.name]

    def _save(
        self, handle: Handle, members: dict[str, Buffer], step: int, wait: bool, afresh: bool
    ) -> bool:
        if handle.savers.get(self.name) is not self:
            return False
        sizes: Counter[int] = Counter()
        for buffer in members.values():
            if buffer.gpu is not None:
                sizes[buffer.gpu] += buffer.nbytes
        gpu = sizes.most_common(1)[0][0] if sizes else None
        self._wait()
        self.last_used = time.monotonic()
        self.is_repeated = bool(handle.native.kind(self.name))
        native = self._prepare(handle, members, gpu, wait)
        for name, address in self._host_addresses.items():
            source = moved_to(handle, None, members[name])
            ctypes.memmove(address, source.address, source.nbytes)
        streams = {buffer.stream for buffer in members.values() if buffer.gpu == gpu}
        stream = streams.pop() if len(streams) == 1 else ANY_STREAM
        self._in_flight = members
        native.save(step, stream, afresh)
        if stream == ANY_STREAM:
            # No stream of the caller's is behind the capture.
            handle.processor(gpu).wait_for_stream(ANY_STREAM)
        if wait:
            self._wait()
        return True

    def _wait(self) -> None:
        failure, self._failure = self._failure, None
        if failure is not None:
            raise failure
        try:
            if self._native is not None:
                self._native.wait()
        except Error:
            self._in_flight = {}
            raise
        self._in_flight = {}

    def _prepare(
        self, handle: Handle, members: dict[str, Buffer], gpu: int | None, wait: bool
    ) -> _native.Checkpoint:
        """What lies elsewhere than on `gpu` is saved from a pinned copy."""
        copied = [name for name, each in members.items() if each.gpu != gpu or name == STRUCTURE]
        unmoving = {name: each.address for name, each in members.items()}
        unmoving.update(dict.fromkeys(copied, 0))
        layout = (
            gpu,
            wait,
            [(name, unmoving[name], each.dtype, each.shape) for name, each in members.items()],
        )
        if self._native is not None and layout == self._layout:
            return self._native
        self._drop()
        processor = handle.processor(gpu)
        offsets = np.cumsum(
            [0, *(-(-members[name].nbytes // 256) * 256 for name in copied)]
        ).tolist()
        self._pinned, host = processor.allocate_pinned(offsets[-1], f"checkpoint {self.name!r}")
        places = dict(zip(copied, offsets, strict=False))
        self._host_addresses = {name: host + at for name, at in places.items()}
        native = self._native = _native.Checkpoint.open(
            processor, handle.native, self.name, bool(wait)
        )
        for name, each in members.items():
            address = self._pinned.address + places[name] if name in places else each.address
            native.add(name, each.dtype, each.shape, address, each.nbytes)
        self._layout = layout
        return native

    def _drop(self) -> None:
        """The library's goes first, since it waits for a save that reads the rest."""
        if self._native is not None:
            self._native.drop()
        self._layout = self._native = self._pinned = None

    def __del__(self) -> None:
        self._drop()

    def _release(self, failed: bool) -> None:
        try:
            self.wait()
        finally:
            self._lock.run(self._drop)

    def _release_in_child(self) -> None:
        self._lock = OneAtATime("a checkpoint")
        self._drop()
