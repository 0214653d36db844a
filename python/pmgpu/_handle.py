"""What a Namespace shares with all that came from it, and how that ends: by close or by a fork."""

from __future__ import annotations

import atexit
import errno
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from pmgpu import _native
from pmgpu._changes import Changes
from pmgpu._locks import OneAtATime, Result
from pmgpu._options import AccessOptions, RunOptions, gpu_in_use, native_options
from pmgpu.errors import BusyError, ChangedError, InvalidArgumentError, NotFoundError, ReadOnlyError


class Droppable(Protocol):
    def drop(self) -> None: ...


Native = TypeVar("Native", bound=Droppable)


class Handle:
    def __init__(
        self,
        path: str,
        native: _native.Namespace | None,
        writable: bool,
        options: AccessOptions,
        snapshot: str | None = None,
        devices: Sequence[Path] = (),
    ) -> None:
        self.path = path
        self.devices = devices
        """Where the user has said that its other devices are."""
        self.snapshot = snapshot
        self.resizes = 0
        """Counts the commits that may have changed the length of an array."""
        self.options = options
        self.closed = False
        self._writable = writable
        self._forked = False
        self._start(native)
        _handles.add(self)

    def _start(self, native: _native.Namespace | None) -> None:
        # A WeakSet runs Python code as it forgets, where Ctrl-C would be swallowed.
        self._kept: set[weakref.ref[Droppable]] = set()
        self._keeping = threading.RLock()
        self._native = None if native is None else self._take(native)
        self._context = _native.Context.open(native_options(self.options, {"on": "cpu"}))
        self._processors: dict[int | None, _native.Processor] = {}
        self.open_changes: Changes | None = None
        self.writing = threading.RLock()
        self.edits: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
        self.savers: dict[str, Any] = {}
        self._shared: dict[str, tuple[Any, int]] = {}
        # By the array's name and identity, GPU and cache size. Opening one may pin the whole array.
        self.rows: dict[tuple[Any, ...], tuple[_native.Rows, OneAtATime]] = {}

    def _take(self, native: _native.Namespace) -> _native.Namespace:
        self.uuid = native.uuid()
        """Versions are numbered within a namespace, and another may take its path."""
        return self.keep(native)

    def __reduce__(self) -> tuple[Any, ...]:
        self.require_open()
        return Handle, (self.path, None, False, self.options, self.snapshot, self.devices)

    @property
    def writable(self) -> bool:
        return self._writable and not self._forked

    @property
    def verify(self) -> bool:
        return bool(self.options.get("verify", True))

    def require_open(self) -> None:
        if self.closed:
            raise InvalidArgumentError(f"namespace {self.path!r} is closed")

    def require_writable(self) -> None:
        self.require_open()
        if self.writable:
            return
        cause = 'is open for reading; open it with mode "r+" or "a" to change it'
        if self._writable:
            cause = "was opened before the process forked, so only the parent writes to it"
        if self.snapshot is not None:
            cause = f"is open at snapshot {self.snapshot!r}, which never changes"
        raise ReadOnlyError(errno.EROFS, f"namespace {self.path!r} {cause}")

    def keep(self, native: Native) -> Native:
        """For all that holds the namespace open: `close` ends it, whoever still refers to it."""
        with self._keeping:
            self.require_open()
            self._kept.add(weakref.ref(native, self._kept.discard))
        return native

    def share(self, name: str, found: Native, version: int) -> tuple[Native, int]:
        """One handle for each log or keyed store, whose slab and index then outlast a call."""
        known = self._shared.setdefault(name, (self.keep(found), version))
        if known[1] != version:
            known = self._shared[name] = found, version
        return known

    @property
    def native(self) -> _native.Namespace:
        native = self._native
        self.require_open()
        if native is None:
            native = self._native = self._take(open_reader(self.path, self.snapshot, self.devices))
        return native

    def refresh(self) -> None:
        self.require_open()
        if not self.writable and self.snapshot is None:
            self._native = self._take(self.native.reopened(self.path))
            self.rows = {}
            self._shared = {}
            self._context.drop_unreachable()

    def gpu_number(self, named: int | None) -> int:
        return self.options.get("gpu", gpu_in_use() or 0) if named is None else named

    def run_options(self, named: RunOptions, runs: int | None = None) -> _native.RunOptions:
        """The namespace's options under those that a call names, with its context."""
        self.require_open()
        options = native_options(self.options, named)
        if runs is not None:
            options.runs = runs
        return self._context.lend(options)

    def release(self) -> None:
        self.require_open()
        self.rows = {}
        # A processor holds the buffer pools that it has used.
        self._processors = {}
        self._context.release()

    def processor(self, gpu: int | None) -> _native.Processor:
        """None is the CPU."""
        self.require_open()
        if (found := self._processors.get(gpu)) is not None:
            return found
        place: RunOptions = {"on": "cpu", "path": "auto"} if gpu is None else {"gpu": gpu}
        return self._processors.setdefault(gpu, open_processor(self, place))

    def processor_of_call(self, gpu: int, named: RunOptions) -> _native.Processor:
        if "gpu_memory" not in named:
            return self.processor(gpu)
        return open_processor(self, {"gpu": gpu, "gpu_memory": named["gpu_memory"]})

    @property
    def own_changes(self) -> Changes | None:
        """The transaction that this thread has open."""
        changes = self.open_changes
        return changes if changes and changes.thread == threading.get_ident() else None

    def change(self, work: Callable[[Changes], Result]) -> Result:
        """Joins this thread's open transaction, or has one of its own. Other threads wait."""
        self.require_writable()
        with self.writing:
            if self.open_changes is not None:
                return self.open_changes.run(work)
            changes = Changes(self.native)
            try:
                self.keep(changes.begin())
                result = changes.run(work)
                self.commit(changes)
                return result
            finally:
                changes.end()

    def commit(self, changes: Changes) -> None:
        self.require_writable()
        for saver in [*filter(None, map(self.savers.get, changes.kinds))]:
            saver.retire(self)
        try:
            changes.run(Changes.commit)
        finally:
            self.resizes += bool(changes.lengthened)
        for key in list(self.rows):
            if key[0] in changes.kinds or key[0] in changes.lengthened:
                self.rows.pop(key, None)
        self._context.drop_unreachable()

    def outside_transaction(self, what: str, work: Callable[[], Result]) -> Result:
        self.require_writable()
        with self.writing:
            if self.open_changes is not None:
                raise BusyError(errno.EBUSY, f"{what} is no part of a transaction; end that first")
            return work()

    def move_data(self, what: str, work: Callable[[], Result]) -> Result:
        """What is kept between calls would hold on to the old places."""

        def move() -> Result:
            for saver in list(self.savers.values()):
                saver.retire(self)
            self.rows = {}
            try:
                return work()
            finally:
                self._context.drop_unreachable()

        return self.outside_transaction(what, move)

    def restore(self, snapshot: str) -> None:
        for saver in list(self.savers.values()):
            saver.retire(self)
        try:
            self.native.restore(snapshot)
        finally:
            self.resizes += 1
        self.rows = {}
        self._context.drop_unreachable()

    def close(self, failed: bool) -> None:
        with self.writing, ExitStack() as ending:
            ending.callback(self._forget)
            for dependant in self._dependants():
                ending.callback(dependant._release, failed)
            changes, self.open_changes = self.open_changes, None
            if changes is not None and not failed:
                raise InvalidArgumentError(
                    f"{self.path!r} was closed inside a transaction, which is discarded"
                )

    def _dependants(self) -> list[Any]:
        return [*self.edits.values(), *self.savers.values()]

    def _forget(self) -> None:
        with self._keeping:
            self.closed = True
        for kept in self._kept.copy():
            if (native := kept()) is not None:
                native.drop()
        for held in (self._processors, self.savers, self._shared, self.rows):
            held.clear()
        self._context.drop()

    def _enter_child(self) -> None:
        self._forked = True
        for dependant in self._dependants():
            dependant._release_in_child()
        self._start(None)


def open_reader(path: str, snapshot: str | None, devices: Sequence[Path]) -> _native.Namespace:
    if snapshot is None:
        return _native.Namespace.open(path, False, devices)
    return _native.Namespace.open_snapshot(path, snapshot, devices)


def open_processor(handle: Handle, place: RunOptions) -> _native.Processor:
    return _native.Processor.open(handle.run_options(place))


class Stored(Generic[Native]):
    """One version of an object. In another process it is looked up again."""

    def __init__(self, handle: Handle, name: str) -> None:
        self._handle = handle
        self._name = name
        self._adopt(*self._look_up())

    @property
    def name(self) -> str:
        return self._name

    def _look_up(self) -> tuple[Native, int]:
        raise NotImplementedError

    def _adopt(self, native: Native, version: int) -> None:
        self._held: Native | None = self._handle.keep(native)
        self._version = version
        self._uuid = self._handle.uuid
        self._process = os.getpid()

    def _version_of_group(self) -> int:
        group = self._handle.keep(self._handle.native.group(self._name))
        return max((group.array(member).version for member in group.members()), default=0)

    def _current(self) -> Native:
        """As the namespace has it now, if that is still this version."""
        try:
            native, version = self._look_up()
            self._handle.keep(native)
            if (version, self._handle.uuid) == (self._version, self._uuid):
                return native
        except (NotFoundError, TypeError):
            pass
        raise ChangedError(
            f"{self._name!r} in {self._handle.path!r} has been removed, renamed or replaced since "
            "this handle was made; look it up again"
        )

    @property
    def _stored(self) -> Native:
        self._handle.require_open()
        if self._held is None or self._process != os.getpid():
            self._adopt(self._current(), self._version)
        assert self._held is not None
        return self._held

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_held": None}


_handles: weakref.WeakSet[Handle] = weakref.WeakSet()


def _enter_child() -> None:
    for handle in list(_handles):
        handle._enter_child()


def _finish_work() -> None:
    """Python need not destroy what is left when it ends."""
    with ExitStack() as waits:
        for handle in list(_handles):
            for saver in list(handle.savers.values()):
                waits.callback(saver.wait)
            for edit in list(handle.edits.values()):
                waits.callback(edit._release, failed=True)


atexit.register(_finish_work)
os.register_at_fork(after_in_child=_enter_child)
