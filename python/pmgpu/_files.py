"""Import and export, with the readers and writers of the command line."""

from __future__ import annotations

import importlib
import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pmgpu import _native
from pmgpu._changes import Changes, checked_name
from pmgpu._handle import Handle
from pmgpu._options import bytes_in
from pmgpu._table import table_writer_for, warn
from pmgpu.errors import InvalidArgumentError, WrongTypeError

FilePath = str | os.PathLike[str]


def temp_folder(handle: Handle, named: FilePath | None) -> str:
    """Beside a file; empty, for the system's, beside a device."""
    if named is not None:
        return os.fspath(named)
    return os.path.dirname(handle.path) if os.path.isfile(handle.path) else ""


def import_file(
    handle: Handle,
    changes: Changes,
    name: str,
    file: FilePath,
    kind: str | None,
    format: str,
    append: bool,
    temp_dir: FilePath | None,
    options: dict[str, Any],
) -> None:
    if kind not in (None, "graph", "table", "array"):
        raise InvalidArgumentError(f"kind is {kind!r}, which is not one of graph, table, array")
    found = _native.kind_of_file(file, format)
    kind = kind or ("table" if found == "columnar" else found)
    if append and kind != "table":
        raise InvalidArgumentError(
            f"only rows can be appended, and {os.fspath(file)!r} is no table"
        )
    folder = temp_folder(handle, temp_dir)
    if kind == "array":
        _refuse_options(options, "arrays")
        _import_arrays(changes, checked_name(name), _native.ArrayFile.open(file, format, folder))
        return

    append = append and bool(changes.kind(name))
    host_memory = bytes_in(handle.options.get("host_memory", 0))
    target = _native.ImportTarget.of(changes.native, checked_name(name), host_memory, folder)
    with ExitStack() as undoing:
        undoing.callback(target.drop)
        if not append:
            undoing.enter_context(changes.replacing(kind, [name]))
        if kind == "graph":
            numbered = {key: str(options[key]) for key in options if key.endswith("_column")}
            warn(target.import_graph(file, format, {**options, **numbered}))
        elif found == "columnar":
            columns = options.pop("columns", None)
            _refuse_options(options, "Parquet or Arrow")
            read = importlib.import_module("pmgpu._columnar_files").read
            warn(read(os.fsencode(file), table_writer_for(handle, changes, name, append), columns))
        elif format.lower() in ("", "csv", "tsv"):
            extended = handle.keep(_native.Table.open(handle.native, name)) if append else None
            warn(target.import_csv(file, extended, options))
        else:
            raise InvalidArgumentError(
                f"tables are read from csv, parquet and arrow, not {format!r}"
            )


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
        write = importlib.import_module("pmgpu._columnar_files").write
        write(table, os.fsencode(file), extension, handle.keep)
    elif extension in ("", ".csv"):
        _native.export_csv(table, file)
    else:
        raise InvalidArgumentError(
            f"a table is written as csv, parquet or arrow, not {extension!r}"
        )


def _refuse_options(options: dict[str, Any], kind: str) -> None:
    if options:
        raise WrongTypeError(f"{min(options)!r} is no option for {kind}")


def _import_arrays(changes: Changes, name: str, file: _native.ArrayFile) -> None:
    # The arrays of one file go together, or an export would mix two files.
    earlier = [
        other
        for other in changes.names()
        if other.startswith(f"{name}/")
        and changes.kind(other) == "array"
        and changes.attributes_of(other).get("part_of") == name
    ]
    names = file.names(name)
    with changes.replacing("array", names, [name, *earlier]):
        file.write(changes.native, name)
        warn(file.warnings())
    changes.attributes.update({part: {"part_of": name} for part in names if part != name})
