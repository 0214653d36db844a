import numpy as np
import pytest
import torch
from helpers import assert_same, in_child, run_python

import pmgpu

pytestmark = pytest.mark.usefixtures("gpu")

VALUES = np.arange(3_000_000, dtype=np.float32).reshape(-1, 3)
BUSY_CYCLES = 200_000_000


def sum_in_new_process(path):
    source = "import sys, pmgpu; print(pmgpu.open(sys.argv[1])['x'][...].sum(dtype='f8'))"
    return float(run_python(source, path).stdout)


def total(values):
    return values.sum(dtype=np.float64)


@pytest.mark.parametrize("take", [torch.from_dlpack, lambda x: torch.as_tensor(x, device="cuda")])
def test_pytorch_edits_in_place(ns, take):
    ns["x"] = VALUES
    with ns["x"].edit() as edit:
        view = edit.cuda()
        tensor = take(view)
        assert tensor.is_cuda
        assert tensor.data_ptr() == view.address
        assert view.path.path == ("mapped" if ns.info().medium == "memory" else "staged")
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(BUSY_CYCLES)
            tensor += 1
            edit.persist(stream=torch.cuda.current_stream())
        assert sum_in_new_process(ns.path) == total(VALUES + 1)
    assert tensor.sum(dtype=torch.float64).item() == total(VALUES + 1)


@pytest.mark.parametrize("take", ["from_dlpack", "asarray"])
def test_cupy_edits_in_place(ns, cupy, take):
    ns["x"] = VALUES
    with ns["x"].edit() as edit:
        view = edit.cuda()
        array = getattr(cupy, take)(view)
        assert array.data.ptr == view.address
        with cupy.cuda.Stream(non_blocking=True):
            array *= 2
    assert sum_in_new_process(ns.path) == total(VALUES * 2)


def test_a_view_outlives_its_namespace(ns):
    ns["x"] = VALUES
    tensor = ns["x"].cuda().torch()
    del ns["x"]
    ns["y"] = -VALUES
    ns.close()
    assert_same(tensor.cpu().numpy(), VALUES)


@pytest.mark.parametrize(
    "view", ["tensor = x.cuda().torch()", "with x.edit() as edit: tensor = edit.cuda().torch()"]
)
def test_a_kernels_write_to_committed_data_never_reaches_the_medium(path, view):
    with pmgpu.open(path, "a") as ns:
        ns["x"] = VALUES
    # The fault ends that process's use of the GPU.
    source = f"""
        import sys, pmgpu, torch
        x = pmgpu.open(sys.argv[1], "a")["x"]
        {view}
        print(tensor[1, 0].item(), flush=True)
        tensor += 1
        torch.cuda.synchronize()
    """
    assert run_python(source, path, check=False).stdout == "3.0\n"
    assert sum_in_new_process(path) == total(VALUES)


def test_copies_wait_for_the_current_stream(ns):
    tensor = torch.from_numpy(VALUES).cuda()
    rows = torch.zeros(1000, dtype=torch.int64, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(BUSY_CYCLES)
        tensor += 1
        ns["x"] = tensor
        torch.cuda._sleep(BUSY_CYCLES)
        rows += torch.arange(1000, device="cuda") * 7
        gathered = ns["x"].gather(rows).torch()
        ns["x"].scatter(rows, gathered * 2)
    wanted = VALUES + 1
    wanted[:7000:7] *= 2
    assert_same(ns["x"].torch("cuda").cpu().numpy(), wanted)
    windows = [window.torch().cpu() for _, window in ns["x"].stream(70_000, cuda=True)]
    assert_same(torch.cat(windows).numpy(), wanted)


def test_cupy_arrays_are_stored(ns, cupy):
    with cupy.cuda.Stream(non_blocking=True):
        ns["x"] = (cupy.asarray(VALUES) + 1).T
    assert_same(ns["x"].cuda(copy=True).cupy().get(), VALUES.T + 1)


@pytest.mark.parametrize("wait", [True, False])
def test_a_training_state_is_saved_as_it_was(ns, wait):
    model = torch.nn.Linear(512, 512).cuda().bfloat16()
    optimizer = torch.optim.Adam(model.parameters())
    for step in range(4):
        model(torch.ones(512, device="cuda", dtype=torch.bfloat16)).sum().backward()
        optimizer.step()
        wanted = model.weight.detach().clone()
        state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
        ns.checkpoint("c").save(state, step, wait=wait)
        model.weight.detach().zero_()
    loaded = ns["c"].load()
    assert torch.equal(loaded["model"]["weight"], wanted)
    assert loaded["optimizer"]["state"][0]["step"] == 4
    assert not ns["c"].load("cpu")["model"]["weight"].is_cuda


def test_queries_and_graphs_run_there(ns):
    ns["x"] = VALUES
    result = ns["x"].query("sum(values)")
    assert (result.rows, result.placements[0].on) == ([(total(VALUES),)], "gpu")
    ns.create_graph("g", (torch.arange(9).cuda(), torch.arange(1, 10).cuda()))
    search = ns["g"].bfs(0)
    assert (search.depths.tolist(), search.placement.on) == (list(range(10)), "gpu")


def test_a_transaction_takes_and_gives_gpu_tensors(ns, cupy):
    ns["x"] = np.zeros((1000, 8), np.float32)
    x, rows = ns["x"], torch.tensor([7, 3], device="cuda")
    with pmgpu.open(ns.path) as reader:
        assert not torch.from_dlpack(reader["x"].gather(rows)).any()
        with ns.transaction():
            x[:] = torch.ones(1000, 8, device="cuda")
            x[::2, 1:] = cupy.full((500, 7), 2, cupy.float32)
            x.scatter(rows, torch.from_dlpack(x.gather(rows)) + 4)
            assert x.torch("cuda").sum() == 8000 + 3500 + 64
        assert torch.from_dlpack(reader["x"].gather(rows)).tolist() == [[5] * 8] * 2
        assert reader["x"].query("sum(values)", on="gpu").rows == [(11_564,)]


def test_a_child_of_a_process_that_used_cuda_computes_on_the_cpu(ns):
    pytest.importorskip("cupy").zeros(1)
    ns["x"] = np.arange(10)
    assert ns["x"].query("sum(values)").placements[0].on == "gpu"

    def child():
        result = ns["x"].query("sum(values)")
        assert (result.rows, result.placements[0].on) == ([(45,)], "cpu")
        assert "no GPU can be used" in result.placements[0].why_not_gpu

    in_child(child)
