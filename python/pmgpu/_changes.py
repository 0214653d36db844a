"""An open transaction, and the names as it would leave them."""

from __future__ import annotations

import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from pmgpu import _native
from pmgpu.errors import InvalidArgumentError, NotFoundError, WrongTypeError


def checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise WrongTypeError(f"a name is a str, not {type(name).__name__}")
    try:
        name.encode()
    except UnicodeEncodeError:
        raise InvalidArgumentError(f"{name!r} is not a valid name: it is not UTF-8") from None
    return name


class Changes:
    def __init__(self, namespace: _native.Namespace) -> None:
        self._namespace: _native.Namespace | None = namespace
        self.native = namespace.begin()
        self.lock = threading.RLock()
        self.kinds: dict[str, str] = {}
        """Of the names that it has touched; empty for one that is gone."""
        self.attributes: dict[str, dict[str, str]] = {}
        self.new_arrays: list[_native.NewArray] = []

    @property
    def namespace(self) -> _native.Namespace:
        if self._namespace is None:
            raise InvalidArgumentError("this transaction has ended; begin another")
        return self._namespace

    def require_open(self) -> None:
        _ = self.namespace

    def end(self) -> None:
        with self.lock:
            self._namespace = None
            self.native.drop()
        for array in self.new_arrays:
            array.drop()

    def kind(self, name: str) -> str:
        return self.kinds.get(name, self.namespace.kind(checked_name(name)))

    def names(self) -> list[str]:
        return [name for name in {*self.namespace.names(), *self.kinds} if self.kind(name)]

    def attributes_of(self, name: str) -> dict[str, str]:
        if name in self.attributes:
            return self.attributes[name]
        return {} if name in self.kinds else self.namespace.array(name).attributes

    def set_attributes(self, name: str, attributes: dict[str, str]) -> None:
        self.native.set_attributes(name, attributes)
        self.attributes[name] = attributes

    def remove(self, name: str) -> None:
        self.native.remove(checked_name(name))
        self.kinds[name] = ""
        self.attributes.pop(name, None)

    def rename(self, old: str, new: str) -> None:
        kind = self.kind(old)
        attributes = self.attributes_of(old) if kind == "array" else {}
        self.native.rename(old, checked_name(new))
        self.kinds.update({old: "", new: kind})
        self.attributes.pop(old, None)
        self.attributes[new] = attributes

    @contextmanager
    def replacing(
        self, kind: str, names: Sequence[str], more: Sequence[str] = ()
    ) -> Iterator[None]:
        """Frees `names` for new objects, and removes `more`. A failure undoes all of that."""
        aside = {name: uuid.uuid4().hex for name in (*names, *more) if self.kind(name)}
        for name, hidden in aside.items():
            self.rename(name, hidden)
        try:
            yield
        except BaseException:
            for name in names:
                with suppress(NotFoundError):
                    self.remove(name)
            for name, hidden in aside.items():
                self.rename(hidden, name)
            raise
        for hidden in aside.values():
            self.remove(hidden)
        self.kinds.update(dict.fromkeys(names, kind))
