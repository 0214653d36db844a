from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableMapping, Sized
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from pmgpu import _native
from pmgpu._arrays.buffers import is_on_gpu
from pmgpu._handle import Stored
from pmgpu._options import bytes_in
from pmgpu._records.gpu_values import on_one_gpu
from pmgpu._records.raw import raw_bytes
from pmgpu.errors import InvalidArgumentError, NotFoundError, WrongTypeError

Key = str | bytes


class KeyedStore(Stored[_native.KeyedStore], MutableMapping[Key, bytes]):
    """Bytes under keys of bytes, for which text stands as UTF-8; see `Namespace.kv`.

    Each call sees the store as it is by then, also in a reader. Its changes are durable when they
    return, and are no part of a transaction. Of an array, only the bytes are kept.
    """

    def _look_up(self) -> tuple[_native.KeyedStore, int]:
        budget = bytes_in(self._handle.options.get("host_memory", 0))
        found = _native.KeyedStore.open(self._handle.native, self._name, budget)
        return self._handle.share(self._name, found, int(found.version))

    @property
    def capacity(self) -> int | None:
        """The most that it takes of the namespace."""
        return self._stored.capacity() or None

    @property
    def is_cache(self) -> bool:
        return self._stored.is_cache()

    def __repr__(self) -> str:
        return f"<pmgpu.KeyedStore {self._name!r}>"

    def __len__(self) -> int:
        return self._stored.size()

    def __iter__(self) -> Iterator[bytes]:
        return iter(self.list())

    def __contains__(self, key: object) -> bool:
        return isinstance(key, Key) and self._stored.contains(_encoded(key), False)

    def touch(self, key: Key) -> bool:
        """As `in`, but for a cache it is a use of the value."""
        return self._stored.contains(_encoded(key), True)

    def __getitem__(self, key: Key) -> bytes:
        (value,) = self.get_many([key])
        if value is None:
            raise self._not_found(key)
        return value

    def __setitem__(self, key: Key, value: Any) -> None:
        self.put([key], [value])

    def __delitem__(self, key: Key) -> None:
        if not self.erase([key]):
            raise self._not_found(key)

    def put(self, keys: Iterable[Key], values: Iterable[Any]) -> None:
        """Stores all or none. The rows of an array are values too, also on a GPU."""
        self._handle.require_writable()
        names = _all_encoded(keys)
        if there := on_one_gpu(values):
            processor = self._handle.processor(there.gpu)
            self._stored.put_from_gpu(processor, names, there.places, there.stream)
            return
        raw = (raw_bytes(self._handle, value) for value in values)
        # A generator may fill one buffer again and again.
        stays = isinstance(values, Sized)
        self._stored.put(names, [value if stays else value.copy() for value in raw])

    @overload
    def get_many(self, keys: Iterable[Key]) -> _Values: ...

    @overload
    def get_many(self, keys: Iterable[Key], out: Iterable[Any]) -> NDArray[np.bool_]: ...

    def get_many(
        self, keys: Iterable[Key], out: Iterable[Any] | None = None
    ) -> _Values | NDArray[np.bool_]:
        """The values, with None for a missing key.

        With `out` it fills those buffers, or the rows of that array, on the host or on one GPU, and
        tells which keys it has found. Each must have its value's size in bytes.
        """
        wanted = _all_encoded(keys)
        if out is None:
            return self._stored.get(wanted)
        if not isinstance(out, Sized) and not is_on_gpu(out):
            out = [*out]
        if there := on_one_gpu(out, to_fill=True):
            _require_one_each(wanted, there.places)
            processor = self._handle.processor(there.gpu)
            found = self._stored.get_into_gpu(processor, wanted, there.places, there.stream)
            return found.view(np.bool_)
        buffers = [raw_bytes(self._handle, buffer, to_fill=True) for buffer in out]
        _require_one_each(wanted, buffers)
        return self._stored.get_into(wanted, buffers).view(np.bool_)

    def erase(self, keys: Iterable[Key]) -> int:
        """Erases all or none, and returns how many were there."""
        self._handle.require_writable()
        return self._stored.erase(_all_encoded(keys))

    def clear(self) -> None:
        self._handle.require_writable()
        self._stored.clear()

    def list(self, prefix: Key = b"") -> _Keys:
        """The keys that start so, in byte order."""
        return self._stored.keys(_encoded(prefix))

    def _not_found(self, key: Key) -> NotFoundError:
        return NotFoundError(f"key {key!r} not found in {self._name!r}")


# Within the class, `list` is its method.
_Keys = list[bytes]
_Values = list[bytes | None]


def _require_one_each(keys: Sized, buffers: Sized) -> None:
    if len(buffers) != len(keys):
        raise InvalidArgumentError(f"there are {len(keys)} keys and {len(buffers)} buffers")


def _encoded(key: Key) -> bytes:
    if not isinstance(key, Key):
        raise WrongTypeError(f"a key is bytes or text, not {type(key).__name__}")
    return key.encode() if isinstance(key, str) else bytes(key)


def _all_encoded(keys: Iterable[Key]) -> list[bytes]:
    if isinstance(keys, Key):
        raise WrongTypeError("this call takes several keys; put a single one in a list")
    return [_encoded(key) for key in keys]
