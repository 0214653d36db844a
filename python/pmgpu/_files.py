"""Import and export, through the dispatcher that the command line uses too."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable
from functools import partial
from typing import Any

from pmgpu import _native
from pmgpu._changes import Changes, checked_name
from pmgpu._handle import Handle
from pmgpu._tables.table import warn

FilePath = str | os.PathLike[str]


# pyarrow takes long to load, so these import it only once the dispatcher calls them.
def read_columnar(*arguments: Any) -> Any:
    return importlib.import_module("pmgpu._tables.columnar_files").read(*arguments)


def write_columnar(*arguments: Any, keep: Callable[[Any], object] = id) -> None:
    importlib.import_module("pmgpu._tables.columnar_files").write(*arguments, keep)


def import_file(
    handle: Handle, changes: Changes, file: FilePath, common: dict[str, Any], own: dict[str, Any]
) -> None:
    """`common` has the arguments of every import, and `own` those that depend on the format."""
    pending = {
        other: changes.attributes_of(other) if changes.kind(other) else None
        for other in (*changes.kinds, *changes.attributes)
        if other.startswith(common["name"])
    }
    run = handle.run_options({"on": "cpu"})
    own = {key: _as_native(key, value) for key, value in own.items()}
    job, kind, names, displaced, extends = _native.Import.prepare(
        handle.native, handle.path, run, pending, file, common, own, read_columnar
    )

    def write() -> None:
        warnings, attributes = handle.keep(job).write(changes.native)
        changes.attributes.update(attributes)
        warn(warnings)

    try:
        if extends and kind == "array":
            changes.lengthened.update(names)
            changes.lengthen(names[0], write)
        elif extends:
            changes.write_table(names[0], True, lambda _: write())
        else:
            changes.replace(kind, names, write, displaced)
    finally:
        job.drop()


def _as_native(key: str, value: Any) -> Any:
    if key == "columns" and isinstance(value, str):
        return [value]
    return str(value) if key.endswith("_column") and value is not None else value


def export_file(
    handle: Handle, name: str, file: FilePath, format: str, vertices: FilePath | None
) -> None:
    write = partial(write_columnar, keep=handle.keep)
    warn(
        _native.export_object(
            handle.native, checked_name(name), file, format, vertices or "", write
        )
    )
