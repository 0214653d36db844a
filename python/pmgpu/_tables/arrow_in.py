"""Arrow's columns, into a table writer."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pmgpu import _native
from pmgpu._tables import data_frames
from pmgpu.errors import BadInputError, WrongTypeError

ColumnTuple = tuple[str, str, int, bool]
"""A name, a type, a scale, and whether the type was inferred."""
OpenWriter = Callable[[list[ColumnTuple]], _native.TableWriter]

BATCH_ROWS = 1 << 16
BATCH_BYTES = 32 << 20
UNIT_SCALES = {"s": 0, "ms": 3, "us": 6, "ns": 9}
_MOST_DECIMALS = 18
_NO_BYTES = np.empty(0, np.uint8)


class Source(NamedTuple):
    schema: Any
    batches: Iterable[Any]
    count_rows: Callable[[], int] | None = None


def source_of(data: Any) -> Source:
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.DataFrame):
        return Source(*data_frames.batches_of(data, BATCH_ROWS))
    if isinstance(data, pa.Table | pa.RecordBatch):
        return Source(data.schema, [data], lambda: int(data.num_rows))
    if isinstance(data, pa.RecordBatchReader):
        return Source(data.schema, data)
    for method in ("to_batches", "batches"):  # pyarrow's datasets, and pmgpu's tables
        if hasattr(data, method) and isinstance(getattr(data, "schema", None), pa.Schema):
            return Source(data.schema, getattr(data, method)())
    if not hasattr(data, "__arrow_c_stream__"):
        raise WrongTypeError(
            f"rows come as a DataFrame or from Arrow, not as {type(data).__name__}"
        )
    reader = pa.RecordBatchReader.from_stream(data)
    return Source(reader.schema, reader)


def write_table(source: Source, open_writer: OpenWriter) -> list[str]:
    """Returns what could not be kept, in words."""
    warnings: list[str] = []
    schema, batches, _ = _with_named_index(source, warnings)
    columns = []
    for field in flat(pa.Table.from_batches([], schema)).schema:
        kind, scale = _type_for(field.name, field.type, warnings)
        columns.append((field.name, kind, scale, data_frames.is_inferred(field)))
        if extension := (field.metadata or {}).get(b"ARROW:extension:name"):
            warnings.append(
                f"column {field.name!r} is stored as the plain {field.type} inside its type "
                f"{extension.decode(errors='replace')!r}"
            )
    writer = open_writer(columns)
    try:
        for batch in _small_batches(batches):
            arrays = [_arrays_of(*pair) for pair in zip(columns, batch.columns, strict=True)]
            writer.add([column[1] for column in columns], arrays)
        writer.finish()
    finally:
        writer.drop()
    return warnings


def _with_named_index(source: Source, warnings: list[str]) -> Source:
    """pandas keeps an index of evenly spaced integers in the schema's notes alone."""
    index = next(iter((source.schema.pandas_metadata or {}).get("index_columns", ())), None)
    if not isinstance(index, dict) or index["name"] is None or index["name"] in source.schema.names:
        return source
    values = range(index["start"], index["stop"], index["step"])
    if source.count_rows is None or source.count_rows() != len(values):
        warnings.append(
            f"pandas' index {index['name']!r} is left out, since it may not be that of these rows"
        )
        return source
    schema = source.schema.insert(0, pa.field(str(index["name"]), pa.int64()))

    def batches() -> Iterator[Any]:
        first = 0
        for batch in source.batches:
            own = values[first : first + batch.num_rows]
            first += batch.num_rows
            yield pa.table(
                [np.arange(own.start, own.stop, own.step), *batch.columns], schema=schema
            )

    return Source(schema, batches())


def rows_per_batch(rows: int, nbytes: int) -> int:
    """For rows of which so many take so many bytes."""
    return min(max(BATCH_BYTES * rows // max(nbytes, 1), 1), BATCH_ROWS)


def flat(table: Any) -> Any:
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return table


def _small_batches(batches: Iterable[Any]) -> Iterator[Any]:
    for batch in batches:
        table = batch if isinstance(batch, pa.Table) else pa.Table.from_batches([batch])
        yield from (each for each in flat(table).to_batches(BATCH_ROWS) if each.num_rows > 0)


def is_text(kind: Any) -> bool:
    names = ("string", "large_string", "string_view", "binary", "large_binary", "binary_view")
    return str(kind) in names or pa.types.is_fixed_size_binary(kind)


def _type_for(name: str, kind: Any, warnings: list[str]) -> tuple[str, int]:
    types = pa.types
    if types.is_dictionary(kind) or types.is_run_end_encoded(kind):
        return _type_for(name, kind.value_type, warnings)
    if types.is_boolean(kind):
        return "boolean", 0
    if types.is_integer(kind) or types.is_null(kind):
        return "uint64" if types.is_uint64(kind) else "int64", 0
    if types.is_floating(kind):
        return "float64" if types.is_float64(kind) else "float32", 0
    if types.is_decimal(kind):
        return "decimal", min(max(kind.scale, 0), _MOST_DECIMALS)
    if types.is_date(kind):
        return "date", 0
    if types.is_timestamp(kind):
        if kind.tz not in (None, "UTC"):
            warnings.append(f"column {name!r} is stored in UTC, without its zone {kind.tz!r}")
        return "timestamp", UNIT_SCALES[kind.unit]
    if types.is_time(kind) or types.is_duration(kind):
        warnings.append(f"column {name!r} of {kind} is stored as a number of seconds")
        return "decimal", UNIT_SCALES[kind.unit]
    if is_text(kind):
        return "string", 0
    if getattr(kind, "extension_name", "") == "arrow.json":
        return "string", 0
    raise WrongTypeError(
        f"column {name!r} is of {_native.escape(str(kind))}, which a table cannot hold; cast it or "
        "leave it out, as `import_file(..., columns=[...])` does in Python"
    )


def plain(array: Any) -> Any:
    if pa.types.is_run_end_encoded(array.type):
        runs = pa.RunEndEncodedArray.from_arrays(array.run_ends, plain(array.values))
        return pc.run_end_decode(runs.slice(array.offset, len(array)))
    if pa.types.is_dictionary(array.type):
        return plain(array.dictionary).take(array.indices)
    if isinstance(array, pa.ExtensionArray):
        return plain(array.storage)
    # pyarrow cannot pick rows from views of text, which is how Polars keeps its categories.
    viewed = {"string_view": pa.large_string(), "binary_view": pa.large_binary()}
    return array.cast(viewed[str(array.type)]) if str(array.type) in viewed else array


def _values_in(array: Any, dtype: type[np.generic], each: int = 1, extra: int = 0) -> NDArray[Any]:
    start = array.offset * each * np.dtype(dtype).itemsize
    return np.frombuffer(array.buffers()[1], dtype, len(array) * each + extra, start)


def _decimal_units(array: Any, scale: int, nulls: NDArray[Any]) -> NDArray[Any]:
    low, high = _values_in(array.cast(pa.decimal128(38, scale)), np.int64, 2).reshape(-1, 2).T
    wraps = high != low >> 63
    if (wraps & (nulls == 0) if nulls.size else wraps).any():
        raise pa.ArrowInvalid(
            f"a value with {scale} decimals passes 64 bits; cast it to fewer decimals or to float64"
        )
    return np.ascontiguousarray(low)


def _words(array: Any, kind: str, scale: int, nulls: NDArray[Any]) -> NDArray[Any]:
    if pa.types.is_decimal(array.type):
        return _decimal_units(array, scale, nulls)
    if pa.types.is_date(array.type) or pa.types.is_time32(array.type):
        array = (array.cast(pa.date32()) if kind == "date" else array).cast(pa.int32())
    wide = {"uint64": pa.uint64(), "float32": pa.float64(), "float64": pa.float64()}.get(
        kind, pa.int64()
    )
    return _values_in(array.cast(wide), np.int64)


def _arrays_of(column: ColumnTuple, array: Any) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    name, kind, scale, _ = column
    try:
        # A file's buffers are used as they come, so their offsets must be sound.
        array.validate(full=not pa.types.is_decimal(array.type))
        array = plain(array)
        nulls = _NO_BYTES
        if array.null_count > 0:
            nulls = array.is_null().to_numpy(zero_copy_only=False).view(np.uint8)
        if kind != "string":
            return _words(array, kind, scale, nulls), nulls, _NO_BYTES
        array = array.cast(pa.large_binary()).cast(pa.large_string())
        text = np.frombuffer(array.buffers()[2] or b"", np.uint8)
        return _values_in(array, np.int64, extra=1), nulls, text
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise BadInputError(
            f"column {name!r} cannot be stored: {_native.escape(str(error))}"
        ) from None
