"""Values that stay on the GPU."""

import numpy as np
import pytest
from helpers import assert_same, behind

import pmgpu
from pmgpu import _handle

CALLS = {
    "bfs": lambda graph, **options: graph.bfs(3, **options).depths,
    "sssp": lambda graph, **options: graph.sssp(3, **options).distances,
    "isolated source": lambda graph, **options: graph.sssp(-1, **options).distances,
    "pagerank": lambda graph, **options: graph.pagerank(**options).scores,
    "components": lambda graph, **options: graph.components(**options).labels,
}


@pytest.fixture
def graph(ns):
    random = np.random.default_rng(5)
    edges = 3 * random.integers(0, 5000, (9000, 2))
    ns.create_graph("g", edges, weights=random.random(9000), vertices=[-1, 3])
    return ns["g"]


@pytest.fixture(params=["gpu", "pretend_gpu"])
def fetch(request, monkeypatch):
    if request.param == "gpu":
        request.getfixturevalue("gpu")
        return lambda values: values.torch().cpu().numpy()
    real = _handle.Handle.run_options

    def on_cpu(handle, named, runs=None):
        budget = {"host_memory": named["gpu_memory"]} if "gpu_memory" in named else {}
        return real(handle, {"on": "cpu", **budget}, runs)

    monkeypatch.setattr(_handle.Handle, "run_options", on_cpu)
    return lambda values: behind(values).copy()


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_they_are_those_of_the_cpu(graph, fetch, call):
    for _ in range(2):
        values = call(graph, cuda=True)
        assert isinstance(values, pmgpu.CudaArray)
        assert_same(fetch(values), call(graph, on="cpu"))


def test_each_search_has_its_own_and_they_outlive_the_namespace(ns, graph, fetch):
    sources = graph.ids()[:4]
    wanted = [each.depths for each in graph.bfs_from(sources, on="cpu")]
    found = list(graph.bfs_from(sources, cuda=True))
    ns.close()
    assert_same(np.array([fetch(each.depths) for each in found]), np.array(wanted))


def test_a_result_beyond_the_budget_of_the_call_is_refused_before_the_run(graph, fetch):
    with pytest.raises(MemoryError, match="a result"):
        graph.pagerank(cuda=True, gpu_memory=1000)


def test_an_empty_graph_has_none(ns, fetch):
    ns.create_graph("g", np.empty((0, 2), int))
    assert ns["g"].components(cuda=True).labels.shape == (0,)


def test_the_cpu_is_refused(graph):
    with pytest.raises(ValueError, match='on is "cpu"'):
        graph.bfs(3, cuda=True, on="cpu")


@pytest.mark.skipif(pmgpu.gpu_count() > 0, reason="there is a GPU")
def test_without_a_gpu_the_error_says_so(graph):
    with pytest.raises(RuntimeError, match="GPU"):
        graph.components(cuda=True)
