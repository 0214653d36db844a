"""An open transaction, and the names as it would leave them."""

from __future__ import annotations

import errno
import threading
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pmgpu import _native
from pmgpu._locks import OneAtATime, Result
from pmgpu.errors import (
    AlreadyExistsError,
    BusyError,
    Error,
    InvalidArgumentError,
    NotFoundError,
    WrongTypeError,
)


def checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise WrongTypeError(f"a name is a str, not {type(name).__name__}")
    try:
        name.encode()
    except UnicodeEncodeError:
        raise InvalidArgumentError(f"{name!r} is not a valid name: it is not UTF-8") from None
    return name


class Changes:
    """An exception may come between any two lines, from a signal's handler. So each change counts
    as unfinished until it is whole or undone, and an unfinished one bars the commit.
    """

    def __init__(self, namespace: _native.Namespace) -> None:
        self.namespace = namespace
        self.kinds: dict[str, str] = {}
        """Of the names that it has touched; empty for one that is gone."""
        self.attributes: dict[str, dict[str, str]] = {}
        self.written: set[int] = set()
        """The versions of the arrays that it assigns to."""
        self.lengthened: set[str] = set()
        """The names of the arrays that it appends to."""
        self.thread = 0
        self._native: _native.Transaction | None = None
        self._unfinished = 0
        self._lock = OneAtATime("the transaction")

    @property
    def native(self) -> _native.Transaction:
        if self._native is None:
            raise InvalidArgumentError("this transaction has ended; begin another")
        return self._native

    def begin(self) -> _native.Transaction:
        self.thread = threading.get_ident()
        self._native = self.namespace.begin()
        return self._native

    def run(self, work: Callable[[Changes], Result]) -> Result:
        _ = self.native
        return self._lock.run(work, self)

    def look(self, work: Callable[[_native.Transaction], Result]) -> Result:
        return self._lock.look(work, self.native)

    def commit(self) -> None:
        if self._unfinished > 0:
            raise BusyError(
                errno.EBUSY,
                "a change in the transaction has not finished, so all of it is discarded",
            )
        self.native.commit()

    def end(self) -> None:
        native, self._native = self._native, None
        if native is not None:
            native.drop()

    def kind(self, name: str) -> str:
        return self.kinds.get(name, self.namespace.kind(checked_name(name)))

    def names(self) -> list[str]:
        return [name for name in {*self.namespace.names(), *self.kinds} if self.kind(name)]

    def require_free(self, *names: str) -> None:
        if taken := [name for name in names if self.kind(name)]:
            raise AlreadyExistsError(
                errno.EEXIST, f"{taken[0]!r} already exists; pass replace=True to replace it"
            )

    def attributes_of(self, name: str) -> dict[str, str]:
        if name in self.attributes:
            return self.attributes[name]
        return {} if name in self.kinds else self.namespace.array(name).attributes

    def set_attributes(self, name: str, attributes: dict[str, str]) -> None:
        self._start(self.native.set_attributes, name, attributes)
        self.attributes[name] = attributes
        self._unfinished -= 1

    def remove(self, name: str) -> None:
        self._start(self.native.remove, checked_name(name))
        self.kinds[name] = ""
        self.attributes.pop(name, None)
        self._unfinished -= 1

    def rename(self, old: str, new: str) -> None:
        kind = self.kind(old)
        attributes = self.attributes_of(old) if kind == "array" else {}
        self._start(self.native.rename, old, checked_name(new))
        self.kinds.update({old: "", new: kind})
        self.attributes.pop(old, None)
        self.attributes[new] = attributes
        self._unfinished -= 1

    def replace(
        self, kind: str, names: Sequence[str], write: Callable[[], Result], more: Sequence[str] = ()
    ) -> Result:
        """Frees `names` for what `write` creates, and removes `more`. A failure undoes all that."""
        aside = {name: uuid.uuid4().hex for name in (*names, *more) if self.kind(name)}
        self._unfinished += 1
        for name, hidden in aside.items():
            self.rename(name, hidden)
        try:
            result = write()
        except BaseException:
            for name in names:
                with suppress(NotFoundError):
                    self.remove(name)
            for name, hidden in aside.items():
                self.rename(hidden, name)
            self._unfinished -= 1
            raise
        for hidden in aside.values():
            self.remove(hidden)
        self.kinds.update(dict.fromkeys(names, kind))
        self._unfinished -= 1
        return result

    def write_table(self, name: str, append: bool, write: Callable[[bool], object]) -> None:
        """`write` is told whether there is a table to append to. An append cannot be undone."""
        if not append or not self.kind(name):
            self.replace("table", [name], lambda: write(False))
            return
        self._unfinished += 1
        write(True)
        self._unfinished -= 1

    def lengthen(self, name: str, write: Callable[[], None]) -> None:
        """An append to an array, which cannot be undone either."""
        self._unfinished += 1
        self.lengthened.add(name)
        write()
        self._unfinished -= 1

    def assign(self, version: int, writes: Iterable[Callable[[], None]]) -> None:
        """They are one change, which cannot be undone once the first has begun."""
        begun = 0
        for write in writes:
            self._unfinished += 1 - begun
            begun = 1
            self.written.add(version)
            write()
        self._unfinished -= begun

    def _start(self, call: Callable[..., None], *arguments: object) -> None:
        self._unfinished += 1
        try:
            call(*arguments)
        except Error:
            self._unfinished -= 1
            raise


@dataclass(frozen=True)
class Uncommitted:
    """Reads an array as the open transaction would leave it: by its name there, or by version."""

    changes: Changes
    array: str | _native.Array

    def read(self, offset: int, address: int, nbytes: int, verify: bool) -> None:
        self.changes.look(lambda native: native.read(self.array, offset, address, nbytes, verify))


Source = _native.Array | Uncommitted
