"""A nested state dict as JSON, beside its arrays. Nothing is pickled, so loading runs no code."""

from __future__ import annotations

import base64
import importlib
import sys
from collections import Counter, OrderedDict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pmgpu._arrays.buffers import is_on_gpu, is_tensor
from pmgpu._arrays.dtypes import dtype_name, numpy_dtype
from pmgpu.errors import BadInputError, InvalidArgumentError, WrongTypeError

Place = tuple[Any, ...]
"""The keys that lead to a value."""

DEEPEST = 100
_MAPPINGS: dict[str, Any] = {"ordered_dict": OrderedDict, "counter": Counter, "dict": dict}
_SEQUENCES: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}


def spelled(place: Place) -> str:
    return "/".join(map(str, place))


def encode(value: Any, take_array: Callable[[Place, Any], Any], place: Place = ()) -> Any:
    """`take_array` gives what stands for each array."""
    if len(place) > DEEPEST:
        raise InvalidArgumentError(f"the state holds itself, or nests deeper than {DEEPEST}")
    if isinstance(value, np.generic) and not isinstance(value, str | bytes):
        return {"scalar": [dtype_name(value.dtype), value.item()]}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray) or is_tensor(value) or is_on_gpu(value):
        return {"array": take_array(place, value)}
    if isinstance(value, Mapping):
        return _encode_mapping(value, take_array, place)
    for name, kind in _SEQUENCES.items():
        if isinstance(value, kind):
            return {name: [encode(each, take_array, (*place, i)) for i, each in enumerate(value)]}
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.dtype | torch.device):
        return {f"torch_{type(value).__name__}": str(value).removeprefix("torch.")}
    raise WrongTypeError(
        f"{spelled(place)!r} is of {type(value).__name__}, which a checkpoint cannot hold; pass "
        "its `state_dict()`, or arrays, numbers and text in dicts, lists and tuples"
    )


def decode(node: Any, make_array: Callable[[Place, Any], Any], place: Place = ()) -> Any:
    if not isinstance(node, dict):
        return node
    kind, content = next(iter(node.items()))
    if kind == "array":
        return make_array(place, content)
    if kind in _MAPPINGS:
        mapping = _MAPPINGS[kind]()
        for stored_key, value in content:
            key = decode(stored_key, make_array, place)
            mapping[key] = decode(value, make_array, (*place, key))
        if "metadata" in node:
            mapping._metadata = decode(node["metadata"], make_array, (*place, "_metadata"))
        return mapping
    if kind in _SEQUENCES:
        return _SEQUENCES[kind](
            decode(each, make_array, (*place, i)) for i, each in enumerate(content)
        )
    if kind == "scalar":
        return numpy_dtype(content[0]).type(content[1])
    if kind == "bytes":
        return base64.b64decode(content)
    if kind == "torch_dtype":
        return torch_dtype(content)
    if kind == "torch_device":
        return importlib.import_module("torch").device(content)
    raise BadInputError(f"{spelled(place)!r} is of the unknown kind {kind!r}; upgrade pmgpu")


def torch_dtype(name: str) -> Any:
    torch = importlib.import_module("torch")
    dtype = vars(torch).get(name)
    if not isinstance(dtype, torch.dtype):
        raise BadInputError(f"this PyTorch has no type {name!r}")
    return dtype


def _encode_mapping(
    value: Mapping[Any, Any], take_array: Callable[[Place, Any], Any], place: Place
) -> Any:
    name = next((name for name, kind in _MAPPINGS.items() if isinstance(value, kind)), "dict")
    pairs = [
        [encode(key, take_array, place), encode(each, take_array, (*place, key))]
        for key, each in value.items()
    ]
    # PyTorch keeps the versions of a model's modules there.
    metadata = getattr(value, "_metadata", None) if name == "ordered_dict" else None
    if metadata is None:
        return {name: pairs}
    return {name: pairs, "metadata": encode(metadata, take_array, (*place, "_metadata"))}
