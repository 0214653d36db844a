"""Which processor `auto` takes. CUDA starts once in a process, so each test has its own."""

import json

import pytest
from helpers import run_cli, run_python

import pmgpu


@pytest.fixture
def small(tmp_path):
    path = tmp_path / "data.pm"
    run_cli("generate", path, "g", "kron", "--scale", 8, "--on", "cpu")
    run_cli("generate", path, "t", "lineitem", "--rows", 1000)
    with pmgpu.open(path) as ns:
        if "without CUDA" in ns["t"].query().placements[0].why_not_gpu:
            pytest.skip("this build has no CUDA to start")
    return path


@pytest.mark.parametrize(
    "words",
    [
        ("query", "t"),
        ("bfs", "g", "--source", 0),
        ("sssp", "g", "--source", 0),
        ("pagerank", "g"),
        ("components", "g"),
        ("generate", "h", "grid", "--scale", 8, "--replace"),
    ],
)
def test_a_small_command_does_not_even_load_the_driver(small, words, monkeypatch):
    monkeypatch.setenv("LD_DEBUG", "libs")
    command = (words[0], small, *words[1:], "--json")
    done = run_cli(*command)
    assert "libcuda.so" not in done.stderr
    assert "starting CUDA" in json.loads(done.stdout)["why_not_gpu"]
    assert (
        "libcuda.so" in run_cli(*command, "--on", "gpu", status=int(not pmgpu.gpu_count())).stderr
    )


def test_many_runs_make_a_job_large(small):
    source = """
        import sys, pmgpu

        graph = pmgpu.open(sys.argv[1])["g"]
        print(graph.bfs(0).placement.why_not_gpu)
        print(graph.pagerank().placement.why_not_gpu)
        print(next(graph.bfs_from(range(10**8))).placement.why_not_gpu)
        print(next(graph.sssp_from(iter([0]))).placement.why_not_gpu)
    """
    reasons = run_python(source, small).stdout.splitlines()
    assert ["the CPU should take" in reason for reason in reasons] == [True, True, False, False]
