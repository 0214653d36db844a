import pickle
import signal
import threading
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import in_child, run_cli, run_python

import pmgpu


class Rows(torch.utils.data.Dataset):
    def __init__(self, array):
        self.array = array

    def __len__(self):
        return len(self.array)

    def __getitem__(self, index):
        return self.array[index] + self.array.gather([index])[0]


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_dataloader_workers_read(disk, start):
    values = np.arange(4000).reshape(-1, 40)
    disk["x"] = values
    dataset = Rows(disk["x"])
    assert dataset[1][0] == 80
    loader = torch.utils.data.DataLoader(dataset, 16, num_workers=2, multiprocessing_context=start)
    assert np.array_equal(torch.cat(list(loader)), 2 * values)


def test_after_a_fork_handles_read_and_say_why_they_do_not_write(ns):
    ns["x"] = np.arange(1_000_000)
    ns["replaced"] = [1]
    ns["t"] = pd.DataFrame({"a": [1, 2]})
    ns.create_graph("g", [[0, 1]])
    ns.checkpoint("c").save({"a": np.ones(2)}, wait=False)
    ns.checkpoint("c").wait()
    x, table, graph, replaced = ns["x"], ns["t"], ns["g"], ns["replaced"]
    view = x.numpy()
    ns["replaced"] = [2]

    def child():
        assert x[...].sum() == view.sum() == x.query("sum(values)").rows[0][0]
        assert (table.query().rows, graph.bfs(0).reached) == ([(2,)], 2)
        assert ns["c"].load()["a"].sum() == 2
        with pytest.raises(pmgpu.ChangedError, match="look it up again"):
            replaced[0]
        for write in (lambda: ns.create_array("y", [1]), x.edit, lambda: ns["c"].save({})):
            with pytest.raises(PermissionError, match="before the process forked"):
                write()
        with pytest.raises(PermissionError, match="forked"):
            tx["y"] = [1]
        ns.close()

    with ns.transaction() as tx:
        tx["parent"] = [1]
        in_child(child)
    assert "parent" in ns
    assert ns.check().ok


def test_a_pickle_is_a_reader(disk):
    disk["x"] = [1, 2]
    ns, x = pickle.loads(pickle.dumps((disk, disk["x"])))
    assert (ns["x"][1], x[1], ns.writable) == (2, 2, False)
    assert len(pickle.dumps(x)) < 1000


def test_the_interpreter_ends_cleanly_with_everything_open(path):
    done = run_python(
        """
        import sys, numpy, pmgpu
        ns = pmgpu.open(sys.argv[1], "a")
        ns["x"] = ns["y"] = numpy.ones(10**6)
        view, windows = ns["x"].numpy(), ns["x"].stream(100)
        next(windows)
        edit = ns["y"].edit()
        lent = edit.numpy()
        ns.checkpoint("c").save({"a": numpy.ones(10**7)}, 5, wait=False)
        """,
        path,
    )
    assert done.stderr == ""
    with pmgpu.open(path) as ns:
        assert ns["c"].step == 5
        assert ns.check().ok


@contextmanager
def signal_after(seconds, handler):
    earlier = signal.signal(signal.SIGUSR1, handler)
    timer = threading.Timer(seconds, signal.raise_signal, [signal.SIGUSR1])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        signal.signal(signal.SIGUSR1, earlier)


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """Each call takes many seconds. The timer's thread runs only if they let go of the GIL."""
    path = tmp_path_factory.mktemp("slow") / "data.pm"
    run_cli("generate", path, "g", "kron", "--scale", 16, "--on", "cpu")
    endless = ", ".join(f"sum(values * {n}e0 / (values + {n}))" for n in range(1, 200))
    with pmgpu.open(path, "a") as ns:
        ns.create_array("x", shape=2**29, dtype="int8")
        yield (
            ns,
            {
                "pagerank": lambda: ns["g"].pagerank(iterations=10**7, on="cpu"),
                "query": lambda: ns["x"].query(endless, on="cpu"),
                "store": lambda: ns.create_array("x", np.broadcast_to(np.int8(1), 2**31)),
                "graph": lambda: ns.create_graph("g", (np.arange(2**25), np.arange(2**25))),
            },
        )


@pytest.mark.parametrize("call", ["pagerank", "query", "store", "graph"])
def test_ctrl_c_stops_long_calls_and_nothing_is_lost(slow, call):
    ns, calls = slow
    start = time.monotonic()
    with signal_after(0.3, signal.default_int_handler), pytest.raises(KeyboardInterrupt):
        calls[call]()
    assert time.monotonic() - start < 4
    assert (ns["x"].size, ns["g"].vertices) == (2**29, 2**16)
    ns["after"] = [1]


def test_a_signals_handler_may_save(slow):
    ns, calls = slow

    def save_and_stop(*_):
        ns.checkpoint("last").save({"a": np.ones(10**6)}, 3)
        raise SystemExit

    with signal_after(0.3, save_and_stop), pytest.raises(SystemExit):
        calls["pagerank"]()
    assert ns["last"].step == 3
