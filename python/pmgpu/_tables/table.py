from __future__ import annotations

import importlib
import inspect
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from pmgpu import _native
from pmgpu._changes import Changes
from pmgpu._handle import Handle, Stored
from pmgpu._tables.query import Queryable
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
        self._described = self._stored.columns
        self.columns = [Column(*column[:3]) for column in self._described]
        self._origin = self._find_origin()

    def _find_origin(self) -> int:
        """The version of its first array, which appends keep even as they merge that."""
        group = self._handle.keep(self._handle.native.group(self._name))
        index = self._handle.keep(group.array("0.index"))
        return int(index.attributes.get("pmgpu.origin", index.version))

    def __len__(self) -> int:
        return self.rows

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"<pmgpu.Table {self._name!r}: {self.rows} rows, {len(self.columns)} columns>"

    @property
    def schema(self) -> Any:
        """In pyarrow's terms."""
        return importlib.import_module("pmgpu._tables.arrow_out").schema_of(self._described)

    def batches(self, columns: Sequence[str] | None = None, rows: int | None = None) -> Any:
        """A pyarrow RecordBatchReader, in fixed memory: by default 65,536 rows, or 32 MiB."""
        names = [columns] if isinstance(columns, str) else columns
        read_batches = importlib.import_module("pmgpu._tables.arrow_out").read_batches
        return read_batches(self._stored, names, rows, self._handle.keep)

    def to_arrow(self, columns: Sequence[str] | None = None) -> Any:
        return self.batches(columns).read_all()

    def to_pandas(self, columns: Sequence[str] | None = None) -> Any:
        """Integers and booleans with nulls get pandas' nullable types, so that none is rounded.

        A decimal whose type was inferred from a CSV file becomes float64.
        """
        rows = self.to_arrow(columns)
        frames = importlib.import_module("pmgpu._tables.data_frames")
        return frames.to_frame(rows, frames.columns_with_nulls(rows))

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.batches().__arrow_c_stream__(requested_schema)

    def append(self, rows: Any) -> None:
        """Adds rows, all or none. This handle then has them too, unless a transaction is open."""

        def write(changes: Changes) -> None:
            self._require_same_table(changes)
            write_rows(self._handle, changes, self._name, rows, append=True)

        with self._handle.writing:
            self._handle.change(write)
            self._adopt(*self._look_up())
            self._describe()

    def _require_same_table(self, changes: Changes) -> None:
        """Appends by other handles leave it the same."""
        is_committed = changes.kind(self._name) == "table" and self._name not in changes.kinds
        if not is_committed or self._find_origin() != self._origin:
            raise ChangedError(
                f"table {self._name!r} has been removed or replaced; look it up again"
            )


def table_writer_for(handle: Handle, changes: Changes, name: str, append: bool) -> Any:
    options = handle.run_options({"on": "cpu"})
    return partial(_native.TableWriter.open, changes.native, name, append, options)


def write_rows(handle: Handle, changes: Changes, name: str, rows: Any, append: bool) -> None:
    arrow_in = importlib.import_module("pmgpu._tables.arrow_in")
    source = arrow_in.source_of(rows)

    def write(extends: bool) -> None:
        warn(arrow_in.write_table(source, table_writer_for(handle, changes, name, extends)))

    changes.write_table(name, append, write)


def warn(messages: Sequence[str]) -> None:
    """From the caller's own line."""
    level, frame = 1, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("pmgpu."):
        level, frame = level + 1, frame.f_back
    for message in messages:
        warnings.warn(message, stacklevel=level)
