from __future__ import annotations

import errno
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pmgpu.errors import BusyError


class OneAtATime:
    """Other threads wait their turn. A signal handler that interrupts the holder is refused."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._lock = threading.RLock()
        self._in_use = False

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._lock:
            if self._in_use:
                raise BusyError(
                    errno.EBUSY, f"{self._what} is in use by the call that a signal interrupted"
                )
            try:
                self._in_use = True
                yield
            finally:
                self._in_use = False
