import itertools
import linecache
import pickle
import signal
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, nullcontext, suppress
from functools import partial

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
        import sys, threading, numpy, pmgpu
        ns = pmgpu.open(sys.argv[1], "a")
        ns["x"] = ns["y"] = numpy.ones(10**6)
        view, windows = ns["x"].numpy(), ns["x"].stream(100)
        next(windows)
        edit = ns["y"].edit()
        lent = edit.numpy()
        def read_for_ever(x):
            while True:
                x[...]
        threading.Thread(target=read_for_ever, args=[ns["x"]], daemon=True).start()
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


class SlowSource:
    """Gives its rows slowly, since a fast disk stores gigabytes before a timer can fire."""

    shape = (2**31,)
    dtype = np.dtype("int8")

    def __getitem__(self, rows):
        time.sleep(0.25)
        return np.ones(rows.stop - rows.start, self.dtype)


@pytest.fixture(scope="module")
def slow(tmp_path_factory):
    """Each call takes many seconds. The timer's thread runs only if they let go of the GIL."""
    path = tmp_path_factory.mktemp("slow") / "data.pm"
    run_cli("generate", path, "g", "kron", "--scale", 16, "--on", "cpu")
    endless = ", ".join(f"sum(values * {n}e0 / (values + {n}))" for n in range(1, 200))
    ends = np.arange(2**25)
    with pmgpu.open(path, "a") as ns:
        ns.create_array("x", shape=2**29, dtype="int8")
        yield (
            ns,
            {
                "pagerank": lambda: ns["g"].pagerank(iterations=10**7, on="cpu"),
                "query": lambda: ns["x"].query(endless, on="cpu"),
                "store": lambda: ns.create_array("x", SlowSource(), replace=True),
                "graph": lambda: ns.create_graph("g", (ends, ends), replace=True),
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


def test_a_handlers_store_never_joins_the_call_that_it_interrupts(slow):
    ns, calls = slow
    with signal_after(0.3, lambda *_: ns.create_array("late", [1])), pytest.raises(pmgpu.BusyError):
        calls["store"]()


def interrupt_at_line(number):
    """Raises KeyboardInterrupt before that many of the package's lines have run."""
    left = itertools.count(number, -1)

    def trace(frame, event, _):
        if not frame.f_globals["__name__"].startswith(("pmgpu", "contextlib")):
            return None
        # A line that leaves a `with` is where Python itself looks for no signal.
        is_with = (
            linecache.getline(frame.f_code.co_filename, frame.f_lineno).lstrip().startswith("with ")
        )
        if event == "line" and not is_with and next(left) == 0:
            raise KeyboardInterrupt
        return trace

    return trace


def interrupted(number, work):
    sys.settrace(interrupt_at_line(number))
    try:
        work()
    except KeyboardInterrupt as error:
        return error
    finally:
        sys.settrace(None)


@pytest.mark.parametrize("in_transaction", [False, True])
def test_ctrl_c_at_any_line_leaves_a_store_whole_or_undone(in_transaction):
    for line in itertools.count():
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            with pmgpu.open(f"{folder}/data.pm", "a") as ns:
                ns["x"] = [1]
                error, stored_later = KeyboardInterrupt(), False
                with suppress(pmgpu.BusyError):
                    with ns.transaction() if in_transaction else nullcontext():
                        error = interrupted(line, partial(ns.__setitem__, "x", [2]))
                        ns["later"] = [3]
                    stored_later = True
            # Until now its traceback has kept alive whatever it interrupted.
            error = error and error.with_traceback(None)
            with pmgpu.open(f"{folder}/data.pm", "a") as ns:
                assert list(ns) == (["later", "x"] if stored_later else ["x"])
                assert ns["x"][0] in ((1, 2) if error else (2,))
        if not error:
            break
    assert line > 50


def test_closing_from_another_thread_waits_for_a_stream(path):
    run_python(
        """
        import sys, threading, numpy, pmgpu
        with pmgpu.open(sys.argv[1], "a") as ns:
            ns["x"] = numpy.ones(2**24)
        for _ in range(10):
            ns = pmgpu.open(sys.argv[1])
            windows = ns["x"].stream(2**22)
            next(windows)
            threading.Thread(target=ns.close).start()
            try:
                assert all(window.all() for _, window in windows)
            except ValueError as error:
                assert "closed" in str(error)
        """,
        path,
    )
