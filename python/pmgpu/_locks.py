from __future__ import annotations

import errno
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from pmgpu.errors import BusyError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class OneAtATime:
    """Other threads wait their turn. A signal's handler that interrupts the holder is refused.

    It is no context manager, since Ctrl-C can strike inside one of those and leave it entered.
    """

    def __init__(self, what: str) -> None:
        self._what = what
        self._lock = threading.RLock()
        self._in_use = False

    def look(
        self, work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """For work that changes nothing, which the holder may do as well."""
        with self._lock:
            return work(*args, **kwargs)

    def run(
        self, work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        with self._lock:
            if self._in_use:
                raise BusyError(
                    errno.EBUSY, f"{self._what} is in use by a call that this one interrupts"
                )
            try:
                self._in_use = True
                return work(*args, **kwargs)
            finally:
                self._in_use = False

    def run_if_free(self, work: Callable[[], object]) -> None:
        """Does nothing while another call, of any thread, has it."""
        if not self._in_use:
            self.run(work)
