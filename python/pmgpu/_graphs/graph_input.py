"""Edge arrays and SciPy's matrices, into a graph writer."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pmgpu import _native
from pmgpu._arrays.buffers import to_host
from pmgpu._arrays.casts import cast
from pmgpu._graphs.graph import name_bytes
from pmgpu._handle import Handle
from pmgpu.errors import InvalidArgumentError, WrongTypeError

_EDGES_AT_ONCE = 1 << 20


def add_graph(
    handle: Handle, writer: _native.GraphWriter, edges: Any, weights: Any, vertices: Any
) -> None:
    if hasattr(edges, "tocoo"):
        if weights is not None or vertices is not None:
            raise InvalidArgumentError("a sparse matrix has its own weights and vertices")
        edges, weights, vertices = _parts_of_matrix(edges)
    sources, targets = _ends(handle, edges)
    amounts = None if weights is None else to_host(handle, weights)
    if sources.shape != targets.shape or (amounts is not None and amounts.shape != sources.shape):
        raise InvalidArgumentError("sources, targets and weights must be of one length")
    if amounts is not None and amounts.dtype.kind not in "biufV":
        raise WrongTypeError(f"weights are real numbers, not {amounts.dtype}")

    if vertices is not None:
        listed = _ids(handle, vertices)
        if _are_names(listed):
            writer.add_named_vertices([name_bytes(each) for each in listed])
        else:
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


def _ends(handle: Handle, edges: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    if isinstance(edges, tuple) and len(edges) == 2:
        return _ids(handle, edges[0]), _ids(handle, edges[1])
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


def _ids(handle: Handle, given: Any) -> NDArray[Any]:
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
