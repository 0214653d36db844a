from __future__ import annotations

import importlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from pmgpu import _native
from pmgpu._arrays.buffers import Buffer, borrow, empty, empty_tensor, is_tensor, require_match
from pmgpu._arrays.transfers import finish, start_reading
from pmgpu._changes import checked_name
from pmgpu._checkpoints import saver_pool
from pmgpu._checkpoints.restoring import set_values, values_to_set
from pmgpu._checkpoints.saver import STRUCTURE, STRUCTURE_VERSION, as_storable
from pmgpu._checkpoints.state_tree import Place, decode, encode, spelled, torch_dtype
from pmgpu._handle import Handle
from pmgpu._options import whole_number
from pmgpu.errors import BadInputError, InvalidArgumentError, NotFoundError, WrongTypeError


class Checkpoint:
    """A state dict that is saved again and again; see `Namespace.checkpoint`.

    After a crash the namespace holds the last save that was waited for, or the one after it, whole.
    Saves alternate between two places, and write only what differs from the save before the last.
    """

    def __init__(self, handle: Handle, name: str) -> None:
        self._handle = handle
        self.name = checked_name(name)
        if (kind := handle.native.kind(name)) not in ("", "checkpoint"):
            raise WrongTypeError(f"{name!r} is of kind {kind!r}, not a checkpoint")

    def __repr__(self) -> str:
        return f"<pmgpu.Checkpoint {self.name!r}>"

    @property
    def step(self) -> int | None:
        """Of the last durable save; None before the first."""
        if not self._handle.native.kind(self.name):
            return None
        return int(_native.checkpoint_step(self._group()))

    def save(self, state: Any, step: int = 0, *, wait: bool = True, afresh: bool = False) -> None:
        """Saves tensors and arrays, and the numbers, text, dicts, lists and tuples around them.

        With `wait=False` it returns once the capture is on the current stream, after which training
        may go on. That takes a copy in host memory, and a failure shows in the next `wait`, `save`
        or `close`. `afresh` writes everything, and so does the next save.
        """
        self._handle.require_writable()
        saver_pool.save(
            self._handle, self.name, state, whole_number(step, "step", 64), wait, afresh
        )

    def wait(self) -> None:
        """Returns once the last save is durable."""
        if (saver := self._handle.savers.get(self.name)) is not None:
            saver.wait()

    def load(self, device: Any = None) -> Any:
        """The state, with its tensors on `device`, or else where they were saved from."""
        group, tree = self._open()
        leaves: dict[Place, dict[str, Any]] = {}
        decode(tree, leaves.__setitem__)
        made: dict[str, Any] = {}

        def pairs() -> Iterator[tuple[_native.Array, Buffer]]:
            """Each is allocated while those before it are read."""
            for leaf in leaves.values():
                if (member := leaf["member"]) in made:
                    continue
                made[member] = self._empty_like(self._member(group, member), leaf, device)
                yield from self._pairs(group, [(member, _target(made[member]))])

        self._fill(pairs())
        return decode(tree, lambda _, leaf: made[leaf["member"]])

    def restore(self, state: Any) -> int:
        """Makes `state`, such as a model's `state_dict()`, the saved one, and returns the step.

        Its arrays are filled, which takes no memory, and its other entries are assigned. A value in
        an inner dict, such as an optimizer's learning rate, must be the saved one already, since
        that dict may be a copy; `load` serves otherwise. Whatever is refused, damage included, is
        refused before anything changes.
        """
        group, tree = self._open()
        step = int(_native.checkpoint_step(group))
        saved: dict[Place, dict[str, Any]] = {}
        given: dict[Place, Any] = {}
        decode(tree, saved.setdefault)
        encode(state, given.setdefault)
        if missing := given.keys() - saved.keys():
            first = min(map(spelled, missing))
            raise NotFoundError(f"checkpoint {self.name!r} holds no array {first!r}")
        if unused := saved.keys() - given.keys():
            first = min(map(spelled, unused))
            raise InvalidArgumentError(f"the state lacks {first!r} of checkpoint {self.name!r}")
        values = values_to_set(tree, state, self.name)

        targets = []
        strided = []
        filled_from: dict[tuple[Any, ...], Place] = {}
        for place, array in given.items():
            first_place = filled_from.setdefault(_memory_of(array, place), place)
            if self._differ(group, saved[first_place]["member"], saved[place]["member"]):
                raise InvalidArgumentError(
                    f"{spelled(first_place)!r} and {spelled(place)!r} are tied, but saved apart"
                )
            if is_tensor(array):
                _require_same_tensor(array, saved[place].get("tensor"), spelled(place))
                if not array.is_contiguous() or array.is_conj() or array.is_neg():
                    strided.append((array, array.new_empty(array.shape)))
                    array = strided[-1][1]
            targets.append((saved[place]["member"], _target(array)))
        pairs = self._pairs(group, targets)
        if self._handle.verify:
            _native.verify_checkpoint(group)

        self._fill(pairs)
        for tensor, copy in strided:
            with importlib.import_module("torch").inference_mode():
                tensor.detach().copy_(copy)
        set_values(state, values)
        return step

    def _group(self) -> _native.Group:
        return self._handle.keep(self._handle.native.group(self.name))

    def _member(self, group: _native.Group, name: str) -> _native.Array:
        return self._handle.keep(group.array(name))

    def _differ(self, group: _native.Group, one: str, other: str) -> bool:
        if one == other:
            return False
        copies = {
            name: self._empty_like(self._member(group, name), {}, None) for name in (one, other)
        }
        self._fill(self._pairs(group, [(name, borrow(copy)) for name, copy in copies.items()]))
        return bool(copies[one].tobytes() != copies[other].tobytes())

    def _open(self) -> tuple[_native.Group, Any]:
        self.wait()
        group = self._group()
        if STRUCTURE not in group.members():  # it was saved from C++
            return group, {
                "dict": [[name, {"array": {"member": name}}] for name in group.members()]
            }
        text = self._empty_like(self._member(group, STRUCTURE), {}, None)
        self._fill(self._pairs(group, [(STRUCTURE, borrow(text))]))
        structure = json.loads(text.tobytes())
        if structure["version"] != STRUCTURE_VERSION:
            raise BadInputError(f"checkpoint {self.name!r} has a newer structure; upgrade pmgpu")
        return group, structure["state"]

    def _empty_like(self, stored: _native.Array, leaf: dict[str, Any], device: Any) -> Any:
        if "tensor" not in leaf:
            gpu = None if str(device) == "cpu" else leaf.get("gpu")
            return empty(
                self._handle, gpu, tuple(stored.shape), stored.dtype, "a checkpoint's array"
            )
        torch = importlib.import_module("torch")
        tensor = leaf["tensor"]
        place = torch.device(tensor["device"] if device is None else device)
        if place.type == "cuda" and (place.index or 0) >= torch.cuda.device_count():
            raise InvalidArgumentError(
                f'there is no {place} for checkpoint {self.name!r}; pass another, as device="cpu"'
            )
        return empty_tensor(tensor["shape"], torch_dtype(tensor["dtype"]), place)

    def _pairs(
        self, group: _native.Group, targets: list[tuple[str, Buffer]]
    ) -> list[tuple[_native.Array, Buffer]]:
        """Each member with the buffer that it is to fill, which must match it."""
        pairs = []
        for member, target in targets:
            array = self._member(group, member)
            require_match(target, tuple(array.shape), array.dtype, f"{self.name}/{member}")
            pairs.append((array, target))
        return pairs

    def _fill(self, pairs: Iterable[tuple[_native.Array, Buffer]]) -> None:
        finish(
            pending
            for array, target in pairs
            for pending in start_reading(self._handle, array, 0, target)
        )


def _memory_of(array: Any, place: Place) -> tuple[Any, ...]:
    """The same for arrays that are tied."""
    if 0 in array.shape:
        return (place,)
    if is_tensor(array) and not array.is_contiguous():
        if any(n > 1 and step == 0 for n, step in zip(array.shape, array.stride(), strict=True)):
            raise InvalidArgumentError(f"{spelled(place)!r} is expanded, so it cannot be filled")
        return array.device, array.data_ptr(), array.shape, array.stride(), array.dtype
    if is_tensor(array) and (array.is_conj() or array.is_neg()):
        return (place,)
    buffer = _target(array)
    return buffer.gpu, buffer.address, tuple(array.shape), str(array.dtype)


def _target(array: Any) -> Buffer:
    return borrow(as_storable(array) if is_tensor(array) else array, to_fill=True)


def _require_same_tensor(tensor: Any, saved: dict[str, Any] | None, place: str) -> None:
    own = (str(tensor.dtype).removeprefix("torch."), list(tensor.shape))
    if saved is not None and own != (saved["dtype"], saved["shape"]):
        raise InvalidArgumentError(
            f"{place!r} was saved as {saved['dtype']} {saved['shape']}, not as {own[0]} {own[1]}"
        )
