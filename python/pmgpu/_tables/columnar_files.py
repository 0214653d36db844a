"""Parquet and Arrow files, a batch at a time. The library's dispatcher calls these."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.feather
import pyarrow.parquet

from pmgpu import _native
from pmgpu._tables.arrow_in import (
    BATCH_ROWS,
    OpenWriter,
    Source,
    flat,
    rows_per_batch,
    source_of,
    write_table,
)
from pmgpu._tables.arrow_out import read_batches
from pmgpu.errors import BadInputError, Error, NotFoundError

_BUFFER_BYTES = 1 << 20


def read(file: bytes, open_writer: OpenWriter, columns: Sequence[str] | None) -> list[str]:
    """Returns the warnings."""
    with open(os.fsdecode(file), "rb") as opened, _naming(file):
        source = _open(opened, columns)
        if columns is not None:
            if missing := [name for name in columns if name not in source.schema.names]:
                raise NotFoundError(f"{os.fsdecode(file)!r} has no column {missing[0]!r}")
            chosen = pa.schema([source.schema.field(name) for name in columns])
            source = Source(chosen, (batch.select(columns) for batch in source.batches))
        return write_table(source, open_writer)


def write(table: _native.Table, file: bytes, format: str, keep: Callable[[Any], object]) -> None:
    keep(table)
    batches = read_batches(table, keep=keep)
    output = _native.OutputFile.open(os.fsdecode(file))
    try:
        if format in ("parquet", "pq"):
            open_writer = pyarrow.parquet.ParquetWriter
        else:
            open_writer = pa.ipc.new_stream if format == "arrows" else pa.ipc.new_file
        with open_writer(_Sink(output), batches.schema) as writer:
            for batch in batches:
                writer.write_batch(batch)
        output.finish()
    finally:
        output.drop()


class _Sink(io.RawIOBase):
    def __init__(self, output: _native.OutputFile) -> None:
        self._output = output
        self._position = 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        written = bytes(data)
        self._output.write(written)
        self._position += len(written)
        return len(written)

    def tell(self) -> int:
        return self._position


@contextmanager
def _naming(file: bytes) -> Iterator[None]:
    try:
        yield
    except (Error, MemoryError):
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        if getattr(error, "errno", None):
            raise
        cause = _native.escape(str(error).strip())
        raise BadInputError(
            f"{os.fsdecode(file)!r} is no whole Parquet or Arrow file: {cause}"
        ) from None


def _open(source: io.BufferedReader, columns: Sequence[str] | None) -> Source:
    start = source.peek(8)
    if start.startswith(b"ARROW1"):
        reader = pa.ipc.open_file(source)
        batches = partial(map, reader.get_batch, range(reader.num_record_batches))
        return Source(reader.schema, batches(), lambda: sum(each.num_rows for each in batches()))
    if start.startswith(b"FEA1"):
        return source_of(pyarrow.feather.read_table(source))
    if start.startswith(b"\xff\xff\xff\xff"):
        return source_of(pa.ipc.open_stream(source))
    parquet = pyarrow.parquet.ParquetFile(
        source,
        buffer_size=_BUFFER_BYTES,
        pre_buffer=False,
        page_checksum_verification=True,
        coerce_int96_timestamp_unit=_int96_unit(source),
    )
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    sizes = [
        rows_per_batch(each.num_rows, each.total_byte_size) for each in groups if each.num_rows
    ]
    rows = parquet.iter_batches(min(sizes, default=1), columns=columns)
    return Source(parquet.schema_arrow, rows, lambda: int(parquet.metadata.num_rows))


def _int96_unit(source: io.BufferedReader) -> str:
    """Nanoseconds, unless a time lies outside the years 1677 to 2262, and would wrap."""
    parquet = pyarrow.parquet.ParquetFile(
        source, buffer_size=_BUFFER_BYTES, pre_buffer=False, coerce_int96_timestamp_unit="s"
    )
    paths = [column.path for column in parquet.schema if column.physical_type == "INT96"]
    for batch in parquet.iter_batches(BATCH_ROWS, columns=paths) if paths else ():
        for column in flat(pa.Table.from_batches([batch])).columns:
            if not pa.types.is_timestamp(column.type):
                continue
            furthest = pc.max(pc.abs(column.cast(pa.int64()))).as_py() or 0
            if furthest >= 2**63 // 10**9:
                return "us"
    return "ns"
