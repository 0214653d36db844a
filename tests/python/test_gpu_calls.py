"""Whole calls on a GPU: large ones, many of them, and beside a program that fills it."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

pytestmark = pytest.mark.usefixtures("gpu")

LARGE = 10_000_000


def random_edges(count, vertices, dtype=torch.int64):
    return torch.randint(vertices, (2, count), dtype=dtype, device="cuda")


def exported(ns, name, folder):
    ns.export_file(name, folder / "edges.csv")
    return (folder / "edges.csv").read_text()


@pytest.mark.filterwarnings("ignore:an edge list leaves out")
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("dtype", [torch.int32, torch.int64, torch.int16])
def test_a_graph_from_tensors_is_that_of_the_cpu(disk, tmp_path, dtype, directed):
    ends = random_edges(20_000, 300, dtype)
    weights = torch.randint(4, (20_000,), device="cuda").float()
    given = {"vertices": [1000], "directed": directed, "replace": True}
    disk.create_graph("cpu", tuple(ends.cpu()), weights=weights.cpu(), on="cpu", **given)
    for edges, amounts, on in (
        (tuple(ends), weights, "auto"),
        (ends.T, weights.cpu().numpy(), "auto"),
        (ends.T, weights, "cpu"),
        (ends.T.contiguous().cpu().numpy(), weights.half(), "gpu"),
    ):
        disk.create_graph("gpu", edges, weights=amounts, on=on, **given)
        assert disk["gpu"].ids().tolist() == disk["cpu"].ids().tolist()
        assert exported(disk, "gpu", tmp_path) == exported(disk, "cpu", tmp_path)


def test_a_graph_waits_for_the_stream_that_makes_its_edges(disk):
    with torch.cuda.stream(torch.cuda.Stream()):
        ends = torch.zeros(2, 1000, dtype=torch.int64, device="cuda")
        torch.cuda._sleep(200_000_000)
        ends += torch.arange(2000, device="cuda").view(2, -1)
        disk.create_graph("g", tuple(ends))
    assert (disk["g"].vertices, disk["g"].edges) == (2000, 1000)


@pytest.mark.parametrize("keeps_view", [True, False])
def test_views_and_gathers_of_a_large_array_follow_its_changes(ns, keeps_view):
    model = torch.arange(LARGE, device="cuda")
    ns["x"] = model
    x = ns["x"]

    def check():
        assert torch.equal(x.cuda().torch(), model)
        for count in (100, 100_000):
            rows = torch.randint(LARGE, (count,), device="cuda")
            assert torch.equal(x.gather(rows).torch(), model[rows])

    check()
    rows = torch.randperm(LARGE, device="cuda")[:10_000]
    model[rows] = -rows
    x.scatter(rows, -rows)
    check()
    with x.edit() as edit:
        views = [edit.cuda().torch().add_(1)]
        if not keeps_view:
            views.clear()
    model += 1
    assert all(torch.equal(view, model) for view in views)
    check()
    assert np.array_equal(x[...], model.cpu())


def fill(ns, turn):
    ns.create_graph("g", tuple(random_edges(200_000, 50_000)), replace=True)
    ns["x"] = torch.full((200_000,), turn, device="cuda")


def call_each(ns, turn):
    assert ns["g"].bfs(int(ns["g"].ids()[0]), cuda=True).reached > 0
    assert ns["x"].query("min(values)", on="gpu").rows == [(turn,)]
    assert ns["x"].cuda().torch()[-1] == turn
    assert ns["x"].gather(torch.tensor([5], device="cuda")).torch() == turn


@pytest.mark.needs_the_gpu_alone
def test_a_thousand_calls_on_changing_objects_leave_memory_flat(ns):
    def use():
        status = dict(
            line.split(":") for line in Path("/proc/self/status").read_text().splitlines()
        )
        torch.cuda.empty_cache()
        # Pinned memory counts as resident.
        return np.array([int(status["VmRSS"].split()[0]) << 10, -torch.cuda.mem_get_info()[0]])

    for turn in range(60):
        if turn == 10:
            before = use()
        fill(ns, turn)
        for _ in range(5):
            call_each(ns, turn)
    # Kept for good, each turn would take several MiB of both.
    assert (use() - before <= 48 << 20).all()


def test_threads_share_the_context(ns):
    fill(ns, 3)
    with ThreadPoolExecutor(4) as pool:
        calls = pool.map(lambda _: call_each(ns, 3), range(60))
        for _ in range(10):
            ns.release()
        assert len(list(calls)) == 60


@pytest.mark.needs_the_gpu_alone
def test_beside_pytorch_with_most_of_the_gpu_calls_work_or_give_the_size_needed(ns):
    ends = random_edges(20_000_000, 1_000_000)
    ns["t"] = pd.DataFrame({"v": np.arange(LARGE) * 7919 % 1_000_003})
    ns["x"] = np.zeros(1 << 28, np.uint8)
    ns.create_graph("g", tuple(ends))
    depths, total = ns["g"].bfs(0).depths, ns["t"].query("sum(v)").rows
    ns.release()
    taken = torch.empty(
        torch.cuda.mem_get_info()[0] - (200 << 20), dtype=torch.uint8, device="cuda"
    )
    try:
        ns.create_graph("h", tuple(ends))
        assert np.array_equal(ns["h"].bfs(0, on="gpu").depths, depths)
        assert ns["t"].query("sum(v)", on="gpu").rows == total
        with pytest.raises(MemoryError, match=r"needs 256\.00 MiB"):
            ns["x"].cuda(copy=True)
    finally:
        del taken
        torch.cuda.empty_cache()
