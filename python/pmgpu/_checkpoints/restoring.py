"""What `Checkpoint.restore` does about the values of a state that are not arrays."""

from __future__ import annotations

from collections.abc import Mapping, MutableMapping
from typing import Any

from pmgpu._checkpoints.state_tree import Place, decode, encode, spelled
from pmgpu.errors import InvalidArgumentError

_ARRAY = object()
_ABSENT = object()


def values_to_set(tree: Any, state: Any, checkpoint: str) -> dict[Any, Any]:
    """The entries of `state` to assign, after which only its arrays differ from the saved `tree`.

    A value in an inner dict is refused if it differs. That dict may be a copy, as an optimizer's
    `state_dict()` is, so setting the value there would look like a success and restore nothing.
    """
    saved, given = _outline(tree), _outline(encode(state, lambda place, array: None))
    values: dict[Any, Any] = {}
    # Only a module's `state_dict()` has `_metadata`.
    is_own = isinstance(state, MutableMapping | list) and not hasattr(state, "_metadata")
    if is_own and _are_alike(saved, given):
        own = _entries(given)
        for key, value in _entries(saved).items():
            differs = _first_difference(value, own.get(key, _ABSENT), ()) is not None
            if differs and not _holds(value, in_dicts=key not in own):
                values[key] = given[key] = value
    if (place := _first_difference(saved, given, ())) is not None:
        raise InvalidArgumentError(
            f"{spelled(place)!r} is not as checkpoint {checkpoint!r} has it, and `restore` could "
            "not make it so for its owner; use `load()`, and hand the result to `load_state_dict`"
        )
    return values


def set_values(state: Any, values: dict[Any, Any]) -> None:
    """A list or set stays the one that the caller may know by another name."""
    for key, value in values.items():
        old = _entries(state).get(key)
        if isinstance(old, list) and isinstance(value, list):
            old[:] = value
        elif isinstance(old, set) and isinstance(value, set):
            old.clear()
            old.update(value)
        else:
            state[key] = value


def _outline(tree: Any) -> Any:
    return decode(tree, lambda place, leaf: _ARRAY)


def _are_alike(one: Any, other: Any) -> bool:
    """Whether they are containers whose entries correspond."""
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other)
    return isinstance(one, Mapping) and isinstance(other, Mapping)


def _entries(container: Any) -> Mapping[Any, Any]:
    return container if isinstance(container, Mapping) else dict(enumerate(container))


def _holds(value: Any, *, in_dicts: bool) -> bool:
    """Whether there is an array in it. Unless it may look `in_dicts`, a dict counts as one."""
    if isinstance(value, Mapping):
        return not in_dicts or _holds(list(value.values()), in_dicts=True)
    if isinstance(value, list | tuple | set | frozenset):
        return any(_holds(each, in_dicts=in_dicts) for each in value)
    return value is _ARRAY


def _first_difference(saved: Any, given: Any, place: Place) -> Place | None:
    if not _are_alike(saved, given):
        is_same = type(saved) is type(given) and repr(saved) == repr(given)  # as NaN is
        return None if is_same or _are_equal(saved, given) else place
    ours, theirs = _entries(saved), _entries(given)
    for key in {**ours, **theirs}:
        found = _first_difference(ours.get(key, _ABSENT), theirs.get(key, _ABSENT), (*place, key))
        if found is not None:
            return found
    return None


def _are_equal(one: Any, other: Any) -> bool:
    """A NumPy scalar would compare itself with each entry of a list."""
    return isinstance(one, list | tuple) == isinstance(other, list | tuple) and bool(one == other)
