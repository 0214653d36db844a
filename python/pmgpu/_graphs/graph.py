from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pmgpu import _native
from pmgpu._handle import Handle, Stored
from pmgpu._options import Placement, RunOptions, placement_of, whole_number
from pmgpu.errors import WrongTypeError

if TYPE_CHECKING:
    from typing_extensions import Unpack

Vertex = int | str
"""An id, or a name."""


@dataclass(frozen=True, eq=False)
class BfsResult:
    UNREACHED: ClassVar[int] = 2**32 - 1

    depths: NDArray[np.uint32]
    reached: int
    max_depth: int
    bytes_read: int
    placement: Placement


@dataclass(frozen=True, eq=False)
class SsspResult:
    distances: NDArray[np.float64]
    """Unreached is infinity."""
    reached: int
    max_distance: float
    bytes_read: int
    placement: Placement


@dataclass(frozen=True, eq=False)
class PageRankResult:
    scores: NDArray[np.float64]
    iterations: int
    change: float
    bytes_read: int
    placement: Placement


@dataclass(frozen=True, eq=False)
class ComponentsResult:
    labels: NDArray[np.int64]
    """The smallest id in each vertex's component."""
    components: int
    largest: int
    bytes_read: int
    placement: Placement


class Graph(Stored[_native.Graph]):
    """A stored graph. Results for each vertex come in the order of `ids()`."""

    def __init__(self, handle: Handle, name: str) -> None:
        super().__init__(handle, name)
        self.vertices = self._stored.vertices
        self.edges = self._stored.edges
        """Distinct arcs: an undirected edge counts twice, unless it is a loop."""
        self.repeats = self._stored.repeats
        """Weighted arcs that the input had besides those. Only an export reads them."""
        self.directed = self._stored.directed
        self.weighted = self._stored.weighted
        self.named = self._stored.named

    def _look_up(self) -> tuple[_native.Graph, int]:
        return _native.Graph.open(self._handle.native, self._name), self._version_of_group()

    def __repr__(self) -> str:
        return f"<pmgpu.Graph {self._name!r}: {self.vertices} vertices, {self.edges} arcs>"

    def ids(self) -> NDArray[np.int64]:
        """Ascending. Where vertices have names, these are their places in `names()`."""
        return self._stored.ids()

    def names(self) -> list[str]:
        return self._stored.names()

    def bfs(self, source: Vertex, **options: Unpack[RunOptions]) -> BfsResult:
        (result,) = self.bfs_from([source], **options)
        return result

    def bfs_from(
        self, sources: Iterable[Vertex], **options: Unpack[RunOptions]
    ) -> Iterator[BfsResult]:
        """One search for each source, which share the set-up."""
        with self._prepared(_native.Bfs, options, _count_of(sources)) as bfs:
            for source in sources:
                yield BfsResult(*_placed(bfs.run(self._find(source)), bfs))

    def sssp(self, source: Vertex, **options: Unpack[RunOptions]) -> SsspResult:
        (result,) = self.sssp_from([source], **options)
        return result

    def sssp_from(
        self, sources: Iterable[Vertex], **options: Unpack[RunOptions]
    ) -> Iterator[SsspResult]:
        with self._prepared(_native.Sssp, options, _count_of(sources)) as sssp:
            for source in sources:
                yield SsspResult(*_placed(sssp.run(self._find(source)), sssp))

    def pagerank(
        self,
        *,
        damping: float = 0.85,
        iterations: int | None = None,
        tolerance: float | None = None,
        **options: Unpack[RunOptions],
    ) -> PageRankResult:
        """As LDBC Graphalytics defines it. By default it takes 20 iterations."""
        count = None if iterations is None else whole_number(iterations, "iterations", 32)
        most = _native.PageRank.most_iterations(damping, count, tolerance)
        with self._prepared(_native.PageRank, options, most) as rank:
            found = rank.run(damping, count, tolerance)
            return PageRankResult(*_placed(found, rank))

    def components(self, **options: Unpack[RunOptions]) -> ComponentsResult:
        """Of a directed graph, the weak ones."""
        with self._prepared(_native.Components, options, 1) as search:
            return ComponentsResult(*_placed(search.run(), search))

    def _find(self, vertex: Vertex) -> int:
        return self._stored.find(name_bytes(vertex))

    @contextmanager
    def _prepared(self, kind: Any, options: RunOptions, runs: int | None) -> Iterator[Any]:
        algorithm = kind.open(self._stored, self._handle.run_options(options, runs))
        try:
            yield self._handle.keep(algorithm)
        finally:
            algorithm.drop()


def _count_of(sources: Iterable[Vertex]) -> int | None:
    return len(sources) if isinstance(sources, Sized) else None


def _placed(found: tuple[Any, ...], algorithm: Any) -> tuple[Any, ...]:
    return (*found, placement_of(algorithm.where()))


def name_bytes(vertex: Any) -> bytes:
    if isinstance(vertex, bytes):
        return vertex
    if not isinstance(vertex, str) and not hasattr(vertex, "__index__"):
        raise WrongTypeError(f"a vertex is an integer or a name, not {vertex!r}")
    text = vertex if isinstance(vertex, str) else str(operator.index(vertex))
    return text.encode(errors="surrogateescape")
