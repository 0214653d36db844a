from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from pmgpu import _files, _native
from pmgpu._arrays.array import Array
from pmgpu._arrays.assigning import UncommittedArray
from pmgpu._attributes import Attributes, Change, StoredAttributes
from pmgpu._changes import Changes, checked_name
from pmgpu._checkpoints.checkpoint import Checkpoint
from pmgpu._devices import (
    DeviceInfo,
    PlaceReport,
    absolute_paths,
    as_path,
    device_of,
    listed,
    report_of,
)
from pmgpu._graphs.graph import Graph
from pmgpu._handle import Handle, open_reader
from pmgpu._locks import Result
from pmgpu._options import AccessOptions, Size, bytes_in, native_options, seconds_in
from pmgpu._records.keyed_store import KeyedStore
from pmgpu._records.log import Log
from pmgpu._tables.table import Table
from pmgpu._transaction import Transaction, Writer, create_in
from pmgpu.errors import Error, InvalidArgumentError, NotFoundError, WrongTypeError

if TYPE_CHECKING:
    from typing_extensions import Unpack

Mode = Literal["r", "r+", "a", "w", "x", "w-"]

# An empty array, whose attributes are the namespace's.
_ATTRIBUTES = ".attrs"


@dataclass(frozen=True)
class NamespaceInfo:
    medium: str
    durability: str
    """What makes a commit survive a power cut; "none" in volatile memory."""
    format_version: int
    uuid: str
    generation: int
    size: int
    used: int
    warnings: list[str]
    bad_bytes: int | None
    """In blocks that the hardware reports as lost; None where that is unknown, as on CXL."""
    unsafe_shutdown: bool
    """The modules lost power unsafely while it had a writer."""
    max_size: int | None
    snapshot_bytes: int
    """The part of `used` that only snapshots have."""
    parity: bool
    """Whether new arrays get it."""
    repaired_blocks: int
    """Summed over the devices."""
    devices: list[DeviceInfo]


@dataclass(frozen=True)
class SnapshotInfo:
    name: str
    time: datetime
    generation: int


@dataclass(frozen=True)
class Group:
    """An object of a kind that Python does not read, such as PageRank's checkpoint."""

    name: str
    kind: str


@dataclass(frozen=True)
class CheckReport:
    damaged: list[str]
    unsealed: list[str]
    problems: list[str]
    repaired: list[str]
    unverified: list[str]
    """Those of `unsealed` with blocks that no checksum vouches for."""
    unavailable: list[str]
    """Objects that need a device which is not present."""
    warnings: list[str]
    bytes_checked: int
    bytes_skipped: int
    """For `older_than`."""

    @property
    def ok(self) -> bool:
        """Whether everything was verified, and is sound."""
        return not self.problems and not self.unverified


class Namespace(Writer, MutableMapping[str, Any]):
    """Arrays, graphs, tables, checkpoints, logs and keyed stores by name; see `pmgpu.open`.

    Each change is durable when it returns, and any thread may make one. A reader sees the commit
    that was current when it opened, apart from changes in place. After a fork or pickling, it and
    its objects are readers.
    """

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    @property
    def path(self) -> str:
        return self._handle.path

    @property
    def closed(self) -> bool:
        return self._handle.closed

    @property
    def writable(self) -> bool:
        return self._handle.writable

    @property
    def attrs(self) -> Attributes:
        return Attributes(self._read_attributes, self._change_attributes)

    def info(self) -> NamespaceInfo:
        facts = self._handle.native.info()
        return NamespaceInfo(*facts[:-1], [device_of(device) for device in facts[-1]])

    def __repr__(self) -> str:
        state = "closed" if self.closed else "for writing" if self.writable else "for reading"
        if self._handle.snapshot is not None:
            state = f"snapshot {self._handle.snapshot!r}, {state}"
        return f"<pmgpu.Namespace {self.path!r}, {state}>"

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __bool__(self) -> bool:
        return not self.closed

    def __iter__(self) -> Iterator[str]:
        return iter([name for name in self._handle.native.names() if name != _ATTRIBUTES])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __contains__(self, name: object) -> bool:
        native = self._handle.native
        try:
            return name != _ATTRIBUTES and bool(native.kind(checked_name(name)))
        except Error:
            return False

    def __getitem__(self, name: str) -> Any:
        """The object of its kind, or else a Group. `array` and its like are typed."""
        readers = {"array": Array, "graph": Graph, "table": Table, "checkpoint": Checkpoint}
        kind = self._handle.native.kind(checked_name(name))
        if not kind and (changes := self._handle.own_changes) and changes.kind(name) == "array":
            return UncommittedArray(self._handle, changes, name)
        if kind in ("log", "kv"):
            # A program may have given a group of its own that kind.
            with suppress(WrongTypeError):
                return (Log if kind == "log" else KeyedStore)(self._handle, name)
        kind = kind or "array"
        return readers[kind](self._handle, name) if kind in readers else Group(name, kind)

    def kind(self, name: str) -> str:
        if kind := self._handle.native.kind(checked_name(name)):
            return kind
        raise NotFoundError(f"{name!r} not found in {self.path!r}")

    def array(self, name: str) -> Array:
        return Array(self._handle, checked_name(name))

    def graph(self, name: str) -> Graph:
        return Graph(self._handle, checked_name(name))

    def table(self, name: str) -> Table:
        return Table(self._handle, checked_name(name))

    def checkpoint(self, name: str) -> Checkpoint:
        """It need not have been saved yet."""
        return Checkpoint(self._handle, name)

    def log(self, name: str) -> Log:
        """A writer creates it if it is missing."""
        if self.writable:
            self._handle.keep(_native.Log.open(self._handle.native, checked_name(name), True))
        return Log(self._handle, checked_name(name))

    def kv(
        self, name: str, capacity: Size | None = None, *, cache: bool | None = None
    ) -> KeyedStore:
        """A writer creates it if it is missing. What is not named stays as it is.

        It takes no more of the namespace than its `capacity`. When it is full it refuses, unless
        it was made as a `cache`: then the values that were least recently used go.
        """
        limit = None if capacity is None else bytes_in(capacity)
        if self.writable:
            _native.KeyedStore.provide(self._handle.native, checked_name(name), limit, cache)
        return KeyedStore(self._handle, checked_name(name))

    def clear(self) -> None:
        """Removes every object and attribute, at once."""

        def remove_all(changes: Changes) -> None:
            for name in changes.names():
                changes.remove(name)

        self._change(remove_all)

    def transaction(self) -> Transaction:
        """Commits at the end of its `with`, unless an exception discards it.

        This thread's changes to the namespace join it, and those of other threads wait for it.
        This thread reads what it has assigned, and an array under a new name; what it replaces
        stays as it is for reading. Edits, checkpoints, logs and keyed stores are no part of it.
        """
        return Transaction(self._handle)

    def export_file(
        self,
        name: str,
        file: _files.FilePath,
        *,
        format: str = "",
        vertices: _files.FilePath | None = None,
    ) -> None:
        """As `pmgpu export` does. A file that is there is replaced once the new one is whole."""
        for part in self if (changes := self._handle.own_changes) and changes.written else ():
            if (part == name or part.startswith(f"{name}/")) and self.kind(part) == "array":
                self.array(part)._require_no_assignments("an export")
        _files.export_file(self._handle, name, file, format, vertices)

    def check(self, *, repair: bool = False, older_than: timedelta | str = "0s") -> CheckReport:
        """As `pmgpu check` does. `older_than` may be text, such as "7d"."""
        seconds = seconds_in(older_than)
        if not repair:
            return CheckReport(*self._handle.native.check(False, seconds))
        return CheckReport(
            *self._handle.move_data("a repair", lambda: self._handle.native.check(True, seconds))
        )

    def snapshot(self, name: str) -> None:
        """Keeps all objects as they are now; `pmgpu.open(path, snapshot=name)` reads them.

        It copies nothing, and later takes the space of what is changed or removed.
        """
        work = partial(self._handle.native.snapshot, checked_name(name))
        self._handle.outside_transaction("a snapshot", work)

    def snapshots(self) -> list[SnapshotInfo]:
        """The oldest first."""
        return [
            SnapshotInfo(name, datetime.fromtimestamp(seconds, timezone.utc), generation)
            for name, seconds, generation in self._handle.native.snapshots()
        ]

    def remove_snapshot(self, name: str) -> None:
        work = partial(self._handle.native.remove_snapshot, checked_name(name))
        self._handle.outside_transaction("removing a snapshot", work)

    def restore(self, snapshot: str) -> None:
        """Makes all objects those of the snapshot, at once. Every snapshot stays."""
        work = partial(self._handle.restore, checked_name(snapshot))
        self._handle.outside_transaction("restoring a snapshot", work)

    def attach(
        self, device: _files.FilePath, *, size: Size = 0, force: bool = False
    ) -> PlaceReport:
        """Formats a file, a DAX device or a block device as one more of the namespace's.

        It takes `size`, and never grows past that. `force` overwrites what it holds.
        """
        work = partial(self._handle.native.attach, as_path(device), bytes_in(size), force)
        return report_of(self._handle.move_data("attaching", work))

    def detach(self, device: _files.FilePath) -> PlaceReport:
        """Moves all that it holds to the other devices, and removes its file or leaves it blank."""
        work = partial(self._handle.native.detach, as_path(device))
        return report_of(self._handle.move_data("detaching", work))

    def place(
        self,
        names: str | Iterable[str] = (),
        /,
        on: _files.FilePath | Iterable[_files.FilePath] | None = None,
        *,
        auto: bool = False,
    ) -> PlaceReport:
        """Gives objects a copy on each of these devices, and on no other, from now on.

        Without `on` they get the copies that they have lost, and without names all objects do.
        `auto` gives those that are read most a copy on the fastest device. Objects that were
        looked up before read from their old places.
        """
        devices = [] if on is None else listed(on)
        if on is not None and not devices:
            raise InvalidArgumentError("an object must be on at least one device")
        checked = [checked_name(name) for name in ([names] if isinstance(names, str) else names)]
        work = partial(self._handle.native.place, checked, devices, auto)
        return report_of(self._handle.move_data("placing", work))

    def devices_of(self, name: str) -> list[str]:
        """The paths of the devices that have some of the object, or a copy."""
        return [str(path) for path in self._handle.native.devices_of(checked_name(name))]

    def refresh(self) -> None:
        """Moves a reader on to the latest commit. Objects looked up before stay as they are."""
        self._handle.refresh()

    def release(self) -> None:
        """Gives back the GPU, pinned and host memory that is kept to speed up later calls."""
        self._handle.release()

    def close(self) -> None:
        """Closes its edits, waits for its saves, and lets another writer in. Views live on."""
        self._handle.close(failed=False)

    def __enter__(self) -> Namespace:
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._handle.close(failed=kind is not None)

    def _change(self, work: Callable[[Changes], Result]) -> Result:
        return self._handle.change(work)

    def _read_attributes(self) -> StoredAttributes:
        native = self._handle.native
        return native.array(_ATTRIBUTES).attributes if native.kind(_ATTRIBUTES) else {}

    def _change_attributes(self, change: Change) -> None:
        def write(changes: Changes) -> None:
            if not changes.kind(_ATTRIBUTES):
                create = partial(create_in, self._handle, changes, _ATTRIBUTES, 0, "uint8", None)
                changes.replace("array", [_ATTRIBUTES], create)
            changes.set_attributes(_ATTRIBUTES, change(changes.attributes_of(_ATTRIBUTES)))

        self._change(write)


def open(
    file: _files.FilePath,
    /,
    mode: Mode = "r",
    *,
    snapshot: str | None = None,
    devices: _files.FilePath | Iterable[_files.FilePath] = (),
    parity: bool = True,
    **options: Unpack[AccessOptions],
) -> Namespace:
    """Opens a namespace: a file, a DAX device or a block device.

    "r" reads, "r+" also writes, "a" also creates a missing file, "w" also removes all
    objects, and "x" only creates. No mode overwrites what is not a namespace. A `snapshot` is only
    read. `devices` says where its other devices are, if it would not find them. Mode "x" can do
    without `parity`. The options are the defaults for all that is done through it.
    """
    # A child or another process opens it again, perhaps from another folder.
    path = os.path.join(os.getcwd(), os.fsdecode(file))
    named = absolute_paths(devices)
    if "on" in options:
        raise TypeError("'on' is an option of each algorithm and query, not of a namespace")
    native_options(options, {"on": "cpu"})
    if snapshot is not None and mode != "r":
        raise InvalidArgumentError(
            f'snapshot {snapshot!r} never changes; open it with mode "r", or `restore` it'
        )
    if not parity and mode not in ("x", "w-"):
        raise InvalidArgumentError('parity is chosen as a namespace is created, with mode "x"')
    if mode == "r":
        native = open_reader(path, None if snapshot is None else checked_name(snapshot), named)
    elif mode == "r+":
        native = _native.Namespace.open(path, True, named)
    elif mode in ("a", "w"):
        native = _native.Namespace.open_or_create(path, named)
    elif mode in ("x", "w-"):
        native = _native.Namespace.create(path, bool(parity))
    else:
        raise InvalidArgumentError(f"mode is {mode!r}, which is not one of r, r+, a, w, x")
    namespace = Namespace(Handle(path, native, mode != "r", options, snapshot, named))
    for warning in namespace.info().warnings:
        warnings.warn(warning, stacklevel=2)
    if mode == "w" and native.names():
        namespace.clear()
    return namespace
