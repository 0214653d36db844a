"""The tasks that write, read and query a shard's parts. Each partition or block is one object."""

from __future__ import annotations

import importlib
from typing import Any

import pyarrow as pa

import pmgpu
from pmgpu import _frames
from pmgpu._arrow_in import flat
from pmgpu._options import Placement, RunOptions, placement_of
from pmgpu._query import QueryText
from pmgpu.dask._records import opened
from pmgpu.dask._shards import Shard
from pmgpu.errors import ChangedError, WrongTypeError


def write_block(shard: Shard, part: str, block: Any, dtype: str, row_shape: tuple[int, ...]) -> int:
    """Returns its rows."""
    if tuple(block.shape[1:]) != row_shape:
        raise WrongTypeError(f"a block has the shape {block.shape}, for rows of {row_shape}")
    with opened(shard, write=True) as ns:
        ns.create_array(part, block, dtype=dtype)
    return int(block.shape[0])


def write_partition(shard: Shard, part: str, frame: Any, schema: Any) -> dict[str, Any]:
    """Returns its rows, its columns, and those of them that have nulls."""
    try:
        rows = _frames.to_table(frame)
        rows = flat(rows.select(schema.names).cast(schema))
    except (pa.ArrowException, KeyError, ValueError) as error:
        raise WrongTypeError(
            f"a partition does not have the DataFrame's columns and types ({error}); correct its "
            "meta, or pass a schema"
        ) from None
    with opened(shard, write=True) as ns:
        ns[part] = rows
        columns = [list(column) for column in ns[part].columns]
    nullable = [name for name in rows.column_names if rows[name].null_count > 0]
    return {"rows": rows.num_rows, "columns": columns, "nullable": nullable}


def _find(ns: pmgpu.Namespace, name: str, part: str) -> Any:
    if part not in ns:
        raise ChangedError(f"{name!r} has been replaced or removed since it was looked up")
    return ns[part]


def read_block(shard: Shard, name: str, part: str, cuda: bool) -> Any:
    with opened(shard) as ns:
        array = _find(ns, name, part)
        return array.cuda(copy=True).cupy() if cuda else array[...]


def to_frame(rows: Any, nullable: list[str]) -> Any:
    """pandas would choose a column's type by whether this partition has nulls in it."""
    pandas = importlib.import_module("pandas")
    with_nulls = {
        pa.int64(): pandas.Int64Dtype(),
        pa.uint64(): pandas.UInt64Dtype(),
        pa.bool_(): pandas.BooleanDtype(),
    }

    def series(name: str) -> Any:
        kind = rows[name].type
        if pa.types.is_decimal(kind) or pa.types.is_date(kind):
            return rows[name].to_pandas(types_mapper=pandas.ArrowDtype)
        return rows[name].to_pandas(types_mapper=with_nulls.get if name in nullable else None)

    return pandas.DataFrame({name: series(name) for name in rows.column_names})


def read_partition(
    shard: Shard, name: str, part: str, columns: list[str], nullable: list[str]
) -> Any:
    with opened(shard) as ns:
        return to_frame(_find(ns, name, part).to_arrow(columns), nullable)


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
