"""Import and export, with the readers and writers of the command line."""

from __future__ import annotations

import importlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pmgpu import _native
from pmgpu._changes import Changes, checked_name
from pmgpu._handle import Handle
from pmgpu._options import bytes_in
from pmgpu._tables.table import table_writer_for, warn
from pmgpu.errors import InvalidArgumentError, WrongTypeError

FilePath = str | os.PathLike[str]

_PART_OF = "pmgpu.part_of"


def temp_folder(handle: Handle, named: FilePath | None) -> Path:
    return _native.temp_folder("" if named is None else named, handle.path)


@dataclass(frozen=True)
class Import:
    handle: Handle
    name: str
    file: FilePath
    format: str
    temp_dir: FilePath | None
    replace: bool
    options: dict[str, Any]

    def run(self, changes: Changes, kind: str | None, append: bool) -> None:
        if kind not in (None, "graph", "table", "array"):
            raise InvalidArgumentError(f"kind is {kind!r}, which is not one of graph, table, array")
        if os.path.isdir(self.file):
            raise InvalidArgumentError(
                f"{os.fspath(self.file)!r} is a folder; one of Parquet files is stored with "
                "`ns[name] = pyarrow.dataset.dataset(folder)`"
            )
        found = _native.kind_of_file(self.file, self.format)
        kind = kind or ("table" if found == "columnar" else found)
        if not (append or self.replace):
            changes.require_free(self.name)
        if kind == "table":
            read = self._columnar if found == "columnar" else self._csv
            changes.write_table(self.name, append, lambda extends: read(changes, extends))
        elif append:
            raise InvalidArgumentError(
                f"only rows can be appended, and {os.fspath(self.file)!r} is no table"
            )
        elif kind == "graph":
            changes.replace(kind, [self.name], lambda: self._graph(changes))
        else:
            self._arrays(changes)

    def _target(self, changes: Changes) -> _native.ImportTarget:
        host_memory = bytes_in(self.handle.options.get("host_memory", 0))
        folder = temp_folder(self.handle, self.temp_dir)
        return _native.ImportTarget.of(changes.native, self.name, host_memory, folder)

    def _graph(self, changes: Changes) -> None:
        numbered = {
            key: str(value) for key, value in self.options.items() if key.endswith("_column")
        }
        warn(
            self._target(changes).import_graph(self.file, self.format, {**self.options, **numbered})
        )

    def _csv(self, changes: Changes, extends: bool) -> None:
        if self.format.lower() not in ("", "csv", "tsv"):
            raise InvalidArgumentError(
                f"tables are read from csv, parquet and arrow, not {self.format!r}"
            )
        table = (
            self.handle.keep(_native.Table.open(self.handle.native, self.name)) if extends else None
        )
        warn(self._target(changes).import_csv(self.file, table, self.options))

    def _columnar(self, changes: Changes, extends: bool) -> None:
        self._take_only("Parquet or Arrow", "columns")
        read = importlib.import_module("pmgpu._tables.columnar_files").read
        open_writer = table_writer_for(self.handle, changes, self.name, extends)
        columns = self.options.get("columns")
        warn(
            read(
                os.fsencode(self.file),
                open_writer,
                [columns] if isinstance(columns, str) else columns,
            )
        )

    def _arrays(self, changes: Changes) -> None:
        self._take_only("arrays")
        file = _native.ArrayFile.open(
            self.file, self.format, temp_folder(self.handle, self.temp_dir)
        )
        warn(file.warnings())
        # The arrays of one file go together, or an export would mix two files.
        earlier = [
            other
            for other in changes.names()
            if other.startswith(f"{self.name}/")
            and changes.kind(other) == "array"
            and changes.attributes_of(other).get(_PART_OF) == self.name
        ]
        names = file.names(self.name)
        if not self.replace:
            changes.require_free(*names, *earlier)
        changes.replace(
            "array", names, lambda: file.write(changes.native, self.name), [self.name, *earlier]
        )
        changes.attributes.update(
            {part: {_PART_OF: self.name} for part in names if part != self.name}
        )

    def _take_only(self, kind: str, *known: str) -> None:
        if others := self.options.keys() - known:
            raise WrongTypeError(f"{min(others)!r} is no option for {kind}")


def export_file(handle: Handle, name: str, file: FilePath, format: str) -> None:
    kind = handle.native.kind(checked_name(name))
    if kind == "graph":
        warn(_native.export_graph(_native.Graph.open(handle.native, name), file, format))
        return
    if kind != "table":
        _native.export_arrays(handle.native, name, file, format)
        return
    table = handle.keep(_native.Table.open(handle.native, name))
    extension = (f".{format}" if format else Path(file).suffix).lower()
    if _native.is_columnar_format(extension):
        write = importlib.import_module("pmgpu._tables.columnar_files").write
        write(table, os.fsencode(file), extension, handle.keep)
    elif extension in ("", ".csv"):
        _native.export_csv(table, file)
    else:
        raise InvalidArgumentError(
            f"a table is written as csv, parquet or arrow, not {extension!r}"
        )
