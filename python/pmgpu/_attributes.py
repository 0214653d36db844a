from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import Any

from pmgpu._changes import checked_name
from pmgpu.errors import InvalidArgumentError, NotFoundError, WrongTypeError

# Stored attributes are text. This one lists those whose text is JSON.
_JSON_KEYS = "json_attributes"

StoredAttributes = dict[str, str]
Change = Callable[[StoredAttributes], StoredAttributes]


def _as_list(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise WrongTypeError(
        f"an attribute cannot hold {type(value).__name__}, only text, numbers, None, and lists and "
        "dicts of those"
    )


def encode(values: Mapping[str, Any]) -> StoredAttributes:
    if _JSON_KEYS in values:
        raise InvalidArgumentError(f"the attribute name {_JSON_KEYS!r} is pmgpu's own")
    others = sorted(key for key in map(checked_name, values) if not isinstance(values[key], str))
    stored = {**values, **{key: json.dumps(values[key], default=_as_list) for key in others}}
    for text in stored.values():
        text.encode()
    return {**stored, _JSON_KEYS: json.dumps(others)} if others else stored


def decode(stored: StoredAttributes) -> dict[str, Any]:
    others = set(json.loads(stored.get(_JSON_KEYS, "[]")))
    return {
        key: json.loads(text) if key in others else text
        for key, text in stored.items()
        if key != _JSON_KEYS
    }


class Attributes(MutableMapping[str, Any]):
    """Small values beside an array or a namespace: text, and what JSON holds; 1 MiB in all.

    Each change is a commit, unless a transaction is open. Arrays come back as lists.
    """

    def __init__(self, read: Callable[[], StoredAttributes], change: Callable[[Change], None]):
        self._read = read
        self._change = change

    def __getitem__(self, key: str) -> Any:
        values = decode(self._read())
        if key not in values:
            raise NotFoundError(f"there is no attribute {key!r}")
        return values[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self.update({key: value})

    def __delitem__(self, key: str) -> None:
        def without(stored: StoredAttributes) -> StoredAttributes:
            values = decode(stored)
            if key not in values:
                raise NotFoundError(f"there is no attribute {key!r}")
            del values[key]
            return encode(values)

        self._change(without)

    def update(self, other: Any = (), /, **more: Any) -> None:
        """All at once."""
        new = dict(other, **more)
        self._change(lambda stored: encode({**decode(stored), **new}))

    def clear(self) -> None:
        self._change(lambda _: {})

    def __iter__(self) -> Iterator[str]:
        return iter(decode(self._read()))

    def __len__(self) -> int:
        return len(decode(self._read()))

    def __repr__(self) -> str:
        return repr(decode(self._read()))
