"""The calls of a namespace share one context."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import pmgpu

VERTICES = 20_000
STAR = (np.zeros(VERTICES - 1, np.int64), np.arange(1, VERTICES))


def io_threads():
    found = set()
    for task in Path("/proc/self/task").iterdir():
        with suppress(OSError):
            if (task / "comm").read_text() == "pmgpu-io\n":
                found.add(task.name)
    return found


@pytest.fixture
def staged(tmp_path):
    with pmgpu.open(tmp_path / "data.pm", "a", path="staged", host_memory="4M") as ns:
        ns.create_graph("g", STAR)
        ns["x"] = np.full(3 << 20, 2, np.uint8)
        yield ns


def answers(ns, **options):
    return ns["g"].bfs(0, **options).reached, ns["x"].query("sum(values)", **options).rows


def test_calls_share_threads_until_the_namespace_closes(staged):
    before = io_threads()
    staged["g"].bfs(0, on="cpu")
    started = io_threads() - before
    assert started
    answers(staged, on="cpu", verify=False)
    assert started <= io_threads()
    staged.close()
    # A thread that was joined may be listed a moment longer.
    deadline = time.monotonic() + 10
    while started & io_threads():
        assert time.monotonic() < deadline


def test_a_call_gets_the_options_that_it_names(staged):
    assert staged["g"].bfs(0, on="cpu").placement.path.path == "staged"
    assert staged["g"].bfs(0, on="cpu", path="page-cache").placement.path.path == "page-cache"
    with pytest.raises(MemoryError, match=r"the budget is 16\.00 KiB"):
        staged["g"].bfs(0, on="cpu", host_memory="16K")
    query = staged["x"].query("sum(values)", on="cpu", path="auto", host_memory="64M")
    assert query.placements[0].path.path == "page-cache"


def test_no_call_fails_for_what_others_hold(staged):
    staged["x"][:]
    view = staged["x"].numpy()
    searches = [staged["g"].bfs_from([0, 1], on="cpu", path="page-cache") for _ in range(30)]
    assert {next(search).reached for search in searches} == {VERTICES}
    assert staged["x"].query("max(values)", on="cpu", path="page-cache").rows == [(2,)]
    assert staged["x"][:].sum() == view.sum() == 6 << 20


def test_threads_get_their_own_answers_and_reports(staged):
    def search(source):
        found = staged["g"].bfs(source)
        return found.reached, found.bytes_read, answers(staged)

    sources = [0, 1] * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(search, sources)) == [search(0), search(1)] * 4


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_a_context_of_its_own(staged):
    expected = answers(staged, on="cpu")
    if (child := os.fork()) == 0:
        try:
            os._exit(7 if answers(staged, on="cpu") == expected else 1)
        finally:
            os._exit(2)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    assert answers(staged, on="cpu") == expected
