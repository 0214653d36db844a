from __future__ import annotations

import math
import operator
import time
from collections.abc import Iterable, Iterator
from typing import Any

from pmgpu import _native
from pmgpu._handle import Stored
from pmgpu._records.raw import raw_bytes
from pmgpu.errors import InvalidArgumentError, OutOfRangeError, WrongTypeError

_ALL = 2**64 - 1
# A wait keeps the namespace open, so it looks this often whether another thread has closed that.
_LONGEST_WAIT = 0.1


class Log(Stored[_native.Log]):
    """Records of bytes, numbered from 0 in the order of their appends; see `Namespace.log`.

    Each call sees the log as it is by then, also in a reader. Its changes are durable when they
    return, and are no part of a transaction.
    """

    def _look_up(self) -> tuple[_native.Log, int]:
        found = _native.Log.open(self._handle.native, self._name, False)
        return self._handle.share(self._name, found, int(found.version))

    @property
    def first(self) -> int:
        """The number of the oldest record that has not been cut off."""
        return self._stored.first()

    @property
    def end(self) -> int:
        """The number that the next record will get."""
        return self._stored.end()

    def __len__(self) -> int:
        first = self.first
        return max(self.end - first, 0)

    def __repr__(self) -> str:
        return f"<pmgpu.Log {self._name!r}>"

    def append(self, record: Any) -> int:
        """Returns its number. Of an array, only the bytes are kept."""
        return self.extend([record]).start

    def extend(self, records: Iterable[Any]) -> range:
        """Appends all or none, and returns their numbers."""
        self._handle.require_writable()
        if isinstance(records, str | bytes | bytearray | memoryview):
            raise WrongTypeError("`extend` takes several records, and `append` one")
        plain = [
            each if isinstance(each, bytes) else raw_bytes(self._handle, each).tobytes()
            for each in records
        ]
        first = self._stored.append(plain)
        return range(first, first + len(plain))

    def truncate(self, *, before: int) -> None:
        """Cuts off the records before that number. The others keep theirs."""
        self._handle.require_writable()
        self._stored.truncate(_record_number(before))

    def __getitem__(self, number: int) -> bytes:
        """By its number, which counts from the end if it is negative."""
        first, end = self.first, self.end
        wanted = operator.index(number) + (end if number < 0 else 0)
        if not first <= wanted < end:
            held = f"records {first} to {end - 1}" if first < end else "no records"
            raise OutOfRangeError(f"log {self._name!r} has {held}, and not record {number}")
        return self._stored.read(wanted, 1)[0]

    def __iter__(self) -> Iterator[bytes]:
        return self.read()

    def __reversed__(self) -> Iterator[bytes]:
        return map(self.__getitem__, reversed(range(self.first, self.end)))

    def read(self, start: int | None = None, stop: int | None = None) -> Iterator[bytes]:
        """By default from the first record to the end that the log has now."""
        number = self.first if start is None else _record_number(start)
        return self._read(number, self.end if stop is None else _record_number(stop))

    def _read(self, number: int, stop: int) -> Iterator[bytes]:
        while records := self._stored.read(number, max(stop - number, 0)):
            number += len(records)
            yield from records

    def follow(self, start: int | None = None, *, timeout: float | None = None) -> Iterator[bytes]:
        """As `read`, and then waits for more, until none has come for `timeout` seconds."""
        number = self.first if start is None else _record_number(start)
        return self._follow(number, math.inf if timeout is None else timeout)

    def _follow(self, number: int, timeout: float) -> Iterator[bytes]:
        deadline = time.monotonic() + timeout
        while True:
            if records := self._stored.read(number, _ALL):
                number += len(records)
                yield from records
                deadline = time.monotonic() + timeout
            elif (left := deadline - time.monotonic()) > 0:
                self._stored.wait_for(number, min(left, _LONGEST_WAIT))
            else:
                return


def _record_number(number: int) -> int:
    if not 0 <= operator.index(number) <= _ALL:
        raise InvalidArgumentError(f"records are numbered from 0, and none has the number {number}")
    return operator.index(number)
