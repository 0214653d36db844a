"""Edge arrays and SciPy's matrices, as a stored graph."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmgpu import _native
from pmgpu._arrays.buffers import Buffer, borrow, is_on_gpu, to_host
from pmgpu._arrays.casts import cast
from pmgpu._arrays.dtypes import TYPES
from pmgpu._graphs.graph import name_bytes
from pmgpu._handle import Handle
from pmgpu.errors import InvalidArgumentError, WrongTypeError

_EDGES_AT_ONCE = 1 << 20
_ID_TYPES = ("int32", "uint32", "int64")
_WEIGHT_TYPES = (*_ID_TYPES, "float32", "float64")
_NO_NUMBERS = _native.NumberList.of(0, 0, "int64", 8)


def write_graph(
    handle: Handle,
    transaction: _native.Transaction,
    name: str,
    given: tuple[Any, Any, Any],
    settings: tuple[bool, _native.RunOptions, Any, str],
) -> None:
    """`given` has the edges, weights and vertices, and `settings` is what a writer opens with."""
    edges, weights, vertices = given
    if hasattr(edges, "tocoo"):
        if weights is not None or vertices is not None:
            raise InvalidArgumentError("a sparse matrix has its own weights and vertices")
        edges, weights, vertices = _parts_of_matrix(edges)
    sources, targets = _ends(handle, edges)
    amounts = None if weights is None else _where_usable(handle, weights, _WEIGHT_TYPES, to_host)
    if sources.shape != targets.shape or (amounts is not None and amounts.shape != sources.shape):
        raise InvalidArgumentError("sources, targets and weights must be of one length")
    if isinstance(amounts, np.ndarray) and amounts.dtype.kind not in "biufV":
        raise WrongTypeError(f"weights are real numbers, not {amounts.dtype}")
    listed = None if vertices is None else _ids(handle, vertices)

    arrays = (sources, targets, amounts, listed)
    lists = [*map(_number_list, arrays, (_ID_TYPES, _ID_TYPES, _WEIGHT_TYPES, _ID_TYPES))]
    if lists[0] and lists[1] and lists[2] and lists[3]:
        _native.create_graph(transaction, name, lists[0], lists[1], lists[2], lists[3], *settings)
        return
    writer = _native.GraphWriter.open(*settings)
    _add_in_pieces(writer, *(_on_host(handle, each) for each in arrays))
    writer.write(transaction, name)


def _add_in_pieces(
    writer: _native.GraphWriter, sources: Any, targets: Any, amounts: Any, listed: Any
) -> None:
    if listed is not None and _are_names(listed):
        writer.add_named_vertices([name_bytes(each) for each in listed])
    elif listed is not None:
        writer.add_vertices(np.ascontiguousarray(listed, np.int64))
    for first in range(0, len(sources), _EDGES_AT_ONCE):
        part = slice(first, first + _EDGES_AT_ONCE)
        some = np.empty(0) if amounts is None else cast(amounts[part], np.dtype(np.float64))
        some = np.ascontiguousarray(some)
        if _are_names(sources) or _are_names(targets):
            names = ([name_bytes(each) for each in end[part]] for end in (sources, targets))
            writer.add_named_edges(next(names), next(names), some)
        else:
            ids = (np.ascontiguousarray(end[part], np.int64) for end in (sources, targets))
            writer.add_edges(next(ids), next(ids), some)


@dataclass(frozen=True)
class _GpuColumn:
    """Of an array in GPU memory that has one dimension, or two."""

    buffer: Buffer
    column: int = 0

    @property
    def shape(self) -> tuple[int, ...]:
        return self.buffer.shape[:1]


def _ready_on_gpu(handle: Handle, values: Any, types: tuple[str, ...]) -> Buffer | None:
    if not is_on_gpu(values) or (buffer := borrow(values)).dtype not in types:
        return None
    handle.processor(buffer.gpu).wait_for_stream(buffer.stream)
    return buffer


def _where_usable(
    handle: Handle, values: Any, types: tuple[str, ...], fetch: Callable[[Handle, Any], Any]
) -> Any:
    buffer = _ready_on_gpu(handle, values, types)
    return _GpuColumn(buffer) if buffer and len(buffer.shape) == 1 else fetch(handle, values)


def _on_host(handle: Handle, values: Any) -> Any:
    if not isinstance(values, _GpuColumn):
        return values
    array = to_host(handle, values.buffer.owner)
    return array if array.ndim == 1 else array[:, values.column]


def _number_list(values: Any, types: tuple[str, ...]) -> _native.NumberList | None:
    """None unless the library reads it as it lies."""
    if values is None:
        return _NO_NUMBERS
    if isinstance(values, _GpuColumn):
        buffer, size = values.buffer, TYPES[values.buffer.dtype].size
        address, stride = buffer.address + values.column * size, size * len(buffer.shape)
        return _native.NumberList.of(address, buffer.shape[0], buffer.dtype, stride)
    is_plain = values.dtype.name in types and values.dtype.isnative and values.flags.aligned
    if not is_plain or values.strides[0] not in (values.itemsize, 2 * values.itemsize):
        return None
    return _native.NumberList.of(
        values.ctypes.data, len(values), values.dtype.name, values.strides[0]
    )


def _parts_of_matrix(matrix: Any) -> tuple[Any, Any, Any]:
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InvalidArgumentError(f"a graph's matrix is square, not of shape {matrix.shape}")
    # To SciPy, repeated entries are their sum.
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    entries = rows.tocoo()
    ends, vertices = (entries.row, entries.col), np.arange(matrix.shape[0])
    if entries.dtype != bool:
        return ends, entries.data, vertices
    return (ends[0][entries.data], ends[1][entries.data]), None, vertices


def _ends(handle: Handle, edges: Any) -> tuple[Any, Any]:
    if isinstance(edges, tuple) and len(edges) == 2:
        return _ids(handle, edges[0]), _ids(handle, edges[1])
    if (buffer := _ready_on_gpu(handle, edges, _ID_TYPES)) and buffer.shape[1:] == (2,):
        return _GpuColumn(buffer, 0), _GpuColumn(buffer, 1)
    pairs = _as_given(handle, edges)
    if pairs.size == 0:
        pairs = pairs.reshape(0, 2)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise InvalidArgumentError(
            "edges are a tuple (sources, targets), an array of shape (n, 2) or a SciPy sparse "
            f"matrix, and these have the shape {pairs.shape}"
        )
    return _ids(handle, pairs[:, 0]), _ids(handle, pairs[:, 1])


def _as_given(handle: Handle, values: Any) -> NDArray[Any]:
    """NumPy would turn the numbers in a list of names into text, a missing one too."""
    array = to_host(handle, values)
    was_coerced = array.dtype.kind in "SU" and not isinstance(values, np.ndarray)
    return np.array(values, dtype=object) if was_coerced else array


def _ids(handle: Handle, given: Any) -> Any:
    return _where_usable(handle, given, _ID_TYPES, _host_ids)


def _host_ids(handle: Handle, given: Any) -> NDArray[Any]:
    ids = _as_given(handle, given)
    if ids.ndim != 1:
        raise InvalidArgumentError(f"vertices come in one dimension, not in the shape {ids.shape}")
    if ids.size == 0:
        return ids.astype(np.int64)
    if ids.dtype == object and all(isinstance(each, int | np.integer) for each in ids):
        return ids.astype(np.int64)
    if ids.dtype.kind not in "iu" and not _are_names(ids):
        raise WrongTypeError(f"a vertex is an integer or a name, not {ids.dtype}")
    if ids.dtype == np.uint64 and int(ids.max()) >= 2**63:
        raise InvalidArgumentError(f"vertex {ids.max()} passes int64; give such ids as text")
    return ids


def _are_names(ids: NDArray[Any]) -> bool:
    return ids.dtype.kind in "OSTU"
