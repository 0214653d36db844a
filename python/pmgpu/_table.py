from __future__ import annotations

import importlib
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from pmgpu import _native
from pmgpu._changes import Changes
from pmgpu._handle import Handle, Stored
from pmgpu._options import bytes_in
from pmgpu._query import Queryable
from pmgpu.errors import ChangedError

# pyarrow takes long to load, so what needs it is imported when it is first used.


class Column(NamedTuple):
    name: str
    type: str
    scale: int
    """The decimals of a decimal, or of a timestamp's seconds."""


class Table(Stored[_native.Table], Queryable):
    """A stored table, with the rows that it had when it was looked up."""

    def __init__(self, handle: Handle, name: str) -> None:
        super().__init__(handle, name)
        self._describe()

    def _look_up(self) -> tuple[_native.Table, int]:
        return _native.Table.open(self._handle.native, self._name), self._version_of_group()

    def _describe(self) -> None:
        self.rows = self._stored.rows
        self.columns = [Column(*column) for column in self._stored.columns]

    def __len__(self) -> int:
        return self.rows

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<pmgpu.Table {self._name!r}: {self.rows} rows, {len(self.columns)} columns>"

    @property
    def schema(self) -> Any:
        """In pyarrow's terms."""
        return importlib.import_module("pmgpu._arrow_out").schema_of(self.columns)

    def batches(self, columns: Sequence[str] | None = None, rows: int = 1 << 16) -> Any:
        """A pyarrow RecordBatchReader, which works in fixed memory."""
        names = [columns] if isinstance(columns, str) else columns
        read_batches = importlib.import_module("pmgpu._arrow_out").read_batches
        return read_batches(self._stored, names, rows, self._handle.keep)

    def to_arrow(self, columns: Sequence[str] | None = None) -> Any:
        return self.batches(columns).read_all()

    def to_pandas(self, columns: Sequence[str] | None = None, **options: Any) -> Any:
        """The options are those of pyarrow's `to_pandas`."""
        return self.to_arrow(columns).to_pandas(**options)

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.batches().__arrow_c_stream__(requested_schema)

    def append(self, rows: Any) -> None:
        """Adds rows, all or none. This handle then has them too, unless a transaction is open."""
        with self._handle.writing:
            with self._handle.changing() as changes:
                self._require_same_table(changes)
                write_rows(self._handle, changes, self._name, rows, append=True)
            self._adopt(*self._look_up())
            self._describe()

    def _require_same_table(self, changes: Changes) -> None:
        """Appends by other handles leave it the same."""
        if changes.kind(self._name) == "table" and self._name not in changes.kinds:
            group = self._handle.keep(self._handle.native.group(self._name))
            if any(group.array(member).version == self._version for member in group.members()):
                return
        raise ChangedError(f"table {self._name!r} has been removed or replaced; look it up again")


def table_writer_for(handle: Handle, changes: Changes, name: str, append: bool) -> Any:
    host_memory = bytes_in(handle.options.get("host_memory", 0))
    return partial(_native.TableWriter.open, changes.native, name, append, host_memory)


def write_rows(handle: Handle, changes: Changes, name: str, rows: Any, *, append: bool) -> None:
    arrow_in = importlib.import_module("pmgpu._arrow_in")
    schema, batches = arrow_in.batches_of(rows)
    warn(arrow_in.write_table(schema, batches, table_writer_for(handle, changes, name, append)))


def warn(messages: Sequence[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=5)
