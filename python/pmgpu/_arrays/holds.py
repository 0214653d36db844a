"""Reading one state of an array in many calls, while changes in place wait."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from pmgpu import _native
from pmgpu._handle import Handle
from pmgpu._locks import Result

Item = TypeVar("Item")

_IDLE_SECONDS = 5.0


def holding(array: _native.Array, work: Callable[[_native.Array], Result]) -> Result:
    hold, state = _native.Hold.empty(), None
    try:
        hold.take(array)
        return work(state := array.fixed())
    finally:
        hold.drop()
        if state is not None:
            state.drop()


class LoopHold:
    """A hold around a caller's loop. It lapses while the loop stands still, since that may be
    waiting for the writer; if the array then changes, the next read raises `ChangedError`.
    """

    def __init__(self, handle: Handle, array: _native.Array) -> None:
        self._handle = handle
        self._array = array
        self._process = os.getpid()
        self._hold = handle.keep(_native.Hold.empty())
        self._lock = threading.Lock()
        self._idle_since: float | None = None
        self._has_lapsed = False
        self._ended = threading.Event()

    @property
    def is_own(self) -> bool:
        """False in a forked child, where it holds nothing."""
        return os.getpid() == self._process

    def around(self, items: Callable[[_native.Array], Iterator[Item]]) -> Iterator[Item]:
        try:
            self._hold.take(self._array)
            threading.Thread(target=self._watch, name="pmgpu-hold", daemon=True).start()
            for item in items(self._handle.keep(self._array.fixed())):
                self._idle_since = time.monotonic()
                yield item
                if self.is_own:
                    self._resume()
        finally:
            self._hold.drop()
            self._ended.set()

    def _resume(self) -> None:
        with self._lock:
            self._idle_since = None
            has_lapsed, self._has_lapsed = self._has_lapsed, False
        if has_lapsed:
            self._hold = self._handle.keep(_native.Hold.empty())
            self._hold.take(self._array)

    def _watch(self) -> None:
        while not self._ended.wait(_IDLE_SECONDS / 4) and not self._handle.closed:
            with self._lock:
                since = self._idle_since
                if since is not None and time.monotonic() - since > _IDLE_SECONDS:
                    self._hold.drop()
                    self._has_lapsed = True
