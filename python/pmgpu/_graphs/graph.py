from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pmgpu import _native
from pmgpu._arrays.buffers import allocate_on
from pmgpu._handle import Handle, Stored
from pmgpu._options import Placement, RunOptions, placement_of, whole_number
from pmgpu.errors import InvalidArgumentError, WrongTypeError

if TYPE_CHECKING:
    from typing_extensions import Unpack

Vertex = int | str
"""An id, or a name."""

Values = Any
"""One for each vertex: a NumPy array, or with `cuda=True` a `CudaArray`."""


@dataclass(frozen=True, eq=False)
class BfsResult:
    UNREACHED: ClassVar[int] = 2**32 - 1

    depths: Values
    """Of uint32."""
    reached: int
    max_depth: int
    bytes_read: int
    placement: Placement


@dataclass(frozen=True, eq=False)
class SsspResult:
    distances: Values
    """Of float64. Unreached is infinity."""
    reached: int
    max_distance: float
    bytes_read: int
    placement: Placement


@dataclass(frozen=True, eq=False)
class PageRankResult:
    scores: Values
    """Of float64."""
    iterations: int
    change: float
    bytes_read: int
    placement: Placement


@dataclass(frozen=True, eq=False)
class ComponentsResult:
    labels: Values
    """Of int64: the smallest id in each vertex's component."""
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

    def bfs(
        self, source: Vertex, *, cuda: bool = False, **options: Unpack[RunOptions]
    ) -> BfsResult:
        (result,) = self.bfs_from([source], cuda=cuda, **options)
        return result

    def bfs_from(
        self, sources: Iterable[Vertex], *, cuda: bool = False, **options: Unpack[RunOptions]
    ) -> Iterator[BfsResult]:
        """One search for each source, which share the set-up."""
        with self._prepared(_native.Bfs, "uint32", cuda, options, _count_of(sources)) as run:
            for source in sources:
                yield BfsResult(*run(self._find(source)))

    def sssp(
        self, source: Vertex, *, cuda: bool = False, **options: Unpack[RunOptions]
    ) -> SsspResult:
        (result,) = self.sssp_from([source], cuda=cuda, **options)
        return result

    def sssp_from(
        self, sources: Iterable[Vertex], *, cuda: bool = False, **options: Unpack[RunOptions]
    ) -> Iterator[SsspResult]:
        with self._prepared(_native.Sssp, "float64", cuda, options, _count_of(sources)) as run:
            for source in sources:
                yield SsspResult(*run(self._find(source)))

    def pagerank(
        self,
        *,
        damping: float = 0.85,
        iterations: int | None = None,
        tolerance: float | None = None,
        cuda: bool = False,
        **options: Unpack[RunOptions],
    ) -> PageRankResult:
        """As LDBC Graphalytics defines it. By default it takes 20 iterations."""
        count = None if iterations is None else whole_number(iterations, "iterations", 32)
        most = _native.PageRank.most_iterations(damping, count, tolerance)
        with self._prepared(_native.PageRank, "float64", cuda, options, most) as run:
            return PageRankResult(*run(damping, count, tolerance))

    def components(self, *, cuda: bool = False, **options: Unpack[RunOptions]) -> ComponentsResult:
        """Of a directed graph, the weak ones."""
        with self._prepared(_native.Components, "int64", cuda, options, 1) as run:
            return ComponentsResult(*run())

    def _find(self, vertex: Vertex) -> int:
        return self._stored.find(name_bytes(vertex))

    @contextmanager
    def _prepared(
        self, kind: Any, dtype: str, cuda: bool, options: RunOptions, runs: int | None
    ) -> Iterator[Callable[..., tuple[Any, ...]]]:
        """Gives a function that runs the algorithm, and returns the fields of its result."""
        if cuda:
            if options.get("on") == "cpu":
                raise InvalidArgumentError('cuda=True runs on a GPU, and on is "cpu"')
            gpu = self._handle.gpu_number(options.get("gpu"))
            options = {**options, "gpu": gpu}
            processor = self._handle.processor_of_call(gpu, options)
            allocate = partial(allocate_on, processor, gpu, (self.vertices,), dtype, "a result")
            # Now, so that no run is in vain, and the algorithm's caches do not take its room.
            unused = [allocate()]
        algorithm = kind.open(self._stored, self._handle.run_options(options, runs))

        def run(*arguments: Any) -> tuple[Any, ...]:
            summary = algorithm.run(*arguments)
            values: Values
            if cuda:
                values = unused.pop() if unused else allocate()
                algorithm.values_into(values.address, self.vertices)
            else:
                values = np.empty(self.vertices, dtype)
                algorithm.values_into(values.ctypes.data, self.vertices)
            return (values, *summary, placement_of(algorithm.where()))

        try:
            self._handle.keep(algorithm)
            yield run
        finally:
            algorithm.drop()


def _count_of(sources: Iterable[Vertex]) -> int | None:
    return len(sources) if isinstance(sources, Sized) else None


def name_bytes(vertex: Any) -> bytes:
    if isinstance(vertex, bytes):
        return vertex
    if not isinstance(vertex, str) and not hasattr(vertex, "__index__"):
        raise WrongTypeError(f"a vertex is an integer or a name, not {vertex!r}")
    text = vertex if isinstance(vertex, str) else str(operator.index(vertex))
    return text.encode(errors="surrogateescape")
