"""The tasks that write, read and query a shard's parts. Each partition or block is one object."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

import pmgpu
from pmgpu._arrays.buffers import to_host
from pmgpu._arrays.dtypes import dtype_name, numpy_dtype
from pmgpu._changes import Changes
from pmgpu._options import Placement, RunOptions, placement_of
from pmgpu._tables import data_frames
from pmgpu._tables.arrow_in import flat, is_text, plain, source_of, write_table
from pmgpu._tables.query import QueryText
from pmgpu._tables.table import table_writer_for
from pmgpu.dask._records import opened
from pmgpu.dask._shards import Shard
from pmgpu.errors import ChangedError, WrongTypeError


def write_block(shard: Shard, part: str, block: Any, dtype: str, row_shape: tuple[int, ...]) -> int:
    """Returns its rows."""
    if tuple(block.shape[1:]) != row_shape:
        raise WrongTypeError(f"a block has the shape {block.shape}, for rows of {row_shape}")
    with opened(shard, write=True) as ns:
        if dtype_name(block.dtype) != dtype:
            given = to_host(ns._handle, block)
            with np.errstate(all="ignore"):
                block = given.astype(numpy_dtype(dtype))
                if (
                    not np.array_equal(block.astype(given.dtype), given, equal_nan=True)
                    or ((block < 0) != (given < 0)).any()
                ):
                    raise WrongTypeError(
                        f"a block of {given.dtype} does not fit the array's {dtype}"
                    )
        ns.create_array(part, block, replace=True)
    return int(block.shape[0])


def write_partition(shard: Shard, part: str, frame: Any, schema: Any) -> dict[str, Any]:
    """Returns its rows, its columns, those of them that have nulls, and the warnings."""
    try:
        rows = _conformed(flat(data_frames.to_table(frame)), flat(schema.empty_table()).schema)
    except (pa.ArrowException, ValueError) as error:
        raise WrongTypeError(
            f"a partition does not have the DataFrame's columns and types ({error}); correct its "
            "meta, or pass a schema"
        ) from None
    with opened(shard, write=True) as ns:

        def write(changes: Changes) -> list[str]:
            return write_table(source_of(rows), table_writer_for(ns._handle, changes, part, False))

        warnings = ns._create("table", part, write, replace=True)
        # A record says only of an inferred type that it is one.
        columns = [list(each if each[3] else each[:3]) for each in ns[part]._described]
    nullable = data_frames.columns_with_nulls(rows)
    return {"rows": rows.num_rows, "columns": columns, "nullable": nullable, "warnings": warnings}


def _conformed(rows: Any, schema: Any) -> Any:
    """With no value changed or left out."""
    for name in set(rows.column_names) - set(schema.names):
        if rows[name].null_count < rows.num_rows:
            raise ValueError(f"column {name!r} is one too many")
    columns = []
    for name, kind in zip(schema.names, schema.types, strict=True):
        # A struct has only the fields that occur in the partition.
        if name not in rows.column_names and "." not in name:
            raise ValueError(f"column {name!r} is missing")
        if name not in rows.column_names or rows[name].null_count == rows.num_rows:
            columns.append(pa.nulls(rows.num_rows, kind))
            continue
        given = plain(rows[name].combine_chunks())
        columns.append(given.cast(kind))
        if is_text(given.type) != is_text(plain(columns[-1]).type) or not (
            given.type == kind or columns[-1].cast(given.type).equals(given)
        ):
            raise ValueError(f"column {name!r} holds {given.type} that does not fit {kind}")
    return pa.Table.from_arrays(columns, schema=schema)


def _find(ns: pmgpu.Namespace, name: str, part: str) -> Any:
    if part not in ns:
        raise ChangedError(
            f"{name!r} has been replaced or removed since it was looked up, or else this shard and "
            "the first are from backups of different times"
        )
    return ns[part]


def read_block(shard: Shard, _token: int, name: str, part: str, cuda: bool) -> Any:
    with opened(shard) as ns:
        array = _find(ns, name, part)
        return array.cuda(copy=True).cupy() if cuda else array[...]


def read_partition(
    shard: Shard, _token: int, name: str, part: str, columns: list[str], nullable: list[str]
) -> Any:
    with opened(shard) as ns:
        rows = _find(ns, name, part).to_arrow(columns)
    # Dask would take a column of objects for text.
    return data_frames.to_frame(rows, nullable, arrow_for_objects=True)


def query_parts(
    shard: Shard, name: str, parts: list[str], text: QueryText, options: RunOptions
) -> tuple[list[bytes], int, Placement]:
    packs, bytes_read = [], 0
    with opened(shard) as ns:
        for part in parts:
            with _find(ns, name, part)._open_query(text, options) as query:
                packs.append(query.run_as_shard())
                bytes_read += query.bytes_read
                placement = placement_of(query.where())
    return packs, bytes_read, placement
