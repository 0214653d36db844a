"""A stored table's columns, as Arrow's."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pmgpu import _native
from pmgpu._tables import data_frames
from pmgpu._tables.arrow_in import UNIT_SCALES, ColumnTuple, rows_per_batch
from pmgpu.errors import InvalidArgumentError


def schema_of(columns: Sequence[Sequence[Any]]) -> Any:
    """Each is a ColumnTuple, which may lack its last item."""
    return pa.schema(
        pa.field(
            name, _arrow_type(kind, scale), metadata=data_frames.INFERRED if any(rest) else None
        )
        for name, kind, scale, *rest in columns
    )


def read_batches(
    table: _native.Table,
    names: Sequence[str] | None = None,
    rows: int | None = None,
    keep: Callable[[_native.ColumnReader], object] = id,
) -> Any:
    if rows is not None and rows < 1:
        raise InvalidArgumentError(f"a batch has at least one row, not {rows}")
    by_name = {column[0]: column for column in table.columns}
    chosen = list(by_name if names is None else names)
    readers = []
    for name in chosen:
        readers.append(_native.ColumnReader.open(table, name))
        keep(readers[-1])
    columns = [by_name[name] for name in chosen]
    schema = schema_of(columns)
    total = table.rows
    # How wide text is shows only once some has been read.
    has_text = any(column[1] == "string" for column in columns)
    first_rows = 256 if has_text else rows_per_batch(1, 16 * len(columns))

    def batches() -> Iterator[Any]:
        first, count = 0, rows or first_rows
        while (count := min(count, total - first)) > 0:
            pairs = zip(columns, readers, strict=True)
            arrays = [_array(column, *reader.read(first, count)) for column, reader in pairs]
            batch = pa.record_batch(arrays, schema=schema)
            first, count = first + count, rows or rows_per_batch(count, batch.nbytes)
            yield batch

    return pa.RecordBatchReader.from_batches(schema, batches())


def _arrow_type(kind: str, scale: int) -> Any:
    if kind == "decimal":
        return pa.decimal128(19, scale)
    if kind == "timestamp":
        return pa.timestamp(next(unit for unit, own in UNIT_SCALES.items() if own >= scale))
    others = {"boolean": pa.bool_(), "date": pa.date32(), "string": pa.large_string()}
    return others[kind] if kind in others else pa.type_for_alias(kind)


def _array(column: ColumnTuple, words: Any, nulls: Any, text: Any) -> Any:
    _, kind, scale, _ = column
    wanted = _arrow_type(kind, scale)
    valid = pa.py_buffer(np.packbits(nulls == 0, bitorder="little")) if nulls.any() else None

    def over(arrow_type: Any, *buffers: Any) -> Any:
        return pa.Array.from_buffers(arrow_type, len(nulls), [valid, *map(pa.py_buffer, buffers)])

    if kind == "string":
        return over(wanted, words, text)
    if kind == "decimal":
        return over(wanted, np.stack([words, words >> 63], axis=1))
    if kind == "timestamp":
        factor = 10 ** (UNIT_SCALES[wanted.unit] - scale)
        return pc.multiply_checked(over(pa.int64(), words), factor).cast(wanted)
    if kind == "date":
        return over(pa.int64(), words).cast(pa.int32()).cast(wanted)
    if kind == "float32":
        return over(pa.float64(), words).cast(wanted)
    return over(pa.int64(), words).cast(wanted) if kind == "boolean" else over(wanted, words)
