"""Assignments: whole or not at all, in transactions, and beside readers."""

import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from helpers import assert_same, behind, in_child, ruin, run_cli, run_python

import pmgpu
from pmgpu._arrays import holds, transfers

STAMPING = """
import itertools, sys, time, numpy as np, pmgpu
x = pmgpu.open(sys.argv[1], "r+")["x"]
key, pause = eval(sys.argv[2]), float(sys.argv[3])
for value in itertools.count(int(x[key].max()) + 1):
    x[key] = value
    print(value, flush=True)
    time.sleep(pause)
"""


@contextmanager
def stamping(path, key, pause=0):
    """Another process gives `x[key]` one value after another, and is killed at the end."""
    command = [sys.executable, "-c", STAMPING, str(path), key, str(pause)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
        try:
            writer.stdout.readline()
            yield writer
            assert writer.poll() is None
        finally:
            writer.kill()


@pytest.mark.parametrize(
    "key", ["np.s_[100:40_000]", "np.s_[::-3]", "np.s_[:, 5]", "np.arange(0, 50_000, 7)"]
)
def test_a_killed_assignment_is_whole_or_absent(path, key):
    with pmgpu.open(path, "a") as ns:
        ns["x"] = np.zeros((50_000, 64), np.int32)
    for delay in np.random.default_rng(1).random(2) / 10:
        with stamping(path, key), pmgpu.open(path) as reader:
            assert np.ptp(reader["x"][eval(key)]) == 0
            time.sleep(delay)
        for mode in ("r", "r+"):
            with pmgpu.open(path, mode) as ns:
                assert np.ptp(ns["x"][eval(key)]) == 0 < np.asarray(ns["x"]).max()
                assert ns["x"].sealed
                assert ns.check().ok


def test_readers_and_backups_work_beside_a_busy_writer(path, tmp_path, monkeypatch):
    with pmgpu.open(path, "a") as ns:
        ns["x"] = np.zeros((20_000, 64), np.int32)
    monkeypatch.setattr(transfers.SIZES, "piece", 1 << 20)
    with stamping(path, "[0, -1]", 0.005), pmgpu.open(path) as ns:
        x = ns["x"]
        run_cli("copy", path, tmp_path / "backup.pm")
        run_cli("export", path, "x", tmp_path / "x.npy")
        with pmgpu.open(tmp_path / "backup.pm", "r+") as backup:
            backup["y"] = backup["z"] = x
            backup["z"][::-1] = x
            copies = [backup[name][...] for name in "xyz"] + [np.load(tmp_path / "x.npy")]
        for _ in range(5):
            copies += [x[...], x[::19_999], x.gather([0, 19_999]), np.array(list(x))]
            copies += [np.asarray(x), x.numpy().copy()]
            copies.append(np.concatenate([window for _, window in x.stream(1000)]))
            least, most = x.query("min(values), max(values)", where="values > 0").rows[0]
            assert least == most
        for copy in copies:
            assert copy[0, 0] == copy[-1, -1] > 0
        assert json.loads(run_cli("check", path, "--json").stdout)["unsealed"] == []


def test_check_finds_damage_beside_a_busy_writer(path):
    with pmgpu.open(path, "a") as ns:
        ns["x"] = np.arange(1_000_000)
    ruin(path, np.arange(900_000, 900_002).tobytes())
    with stamping(path, "np.s_[0:1]"), pmgpu.open(path) as ns:
        for _ in range(5):
            assert ns.check().damaged == ["x"]


def test_a_large_assignment_takes_fixed_memory(tmp_path):
    grown = run_python(
        """
        import os, resource, sys
        os.environ["OMP_NUM_THREADS"] = "2"
        import numpy as np, pmgpu
        peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        ns = pmgpu.open(sys.argv[1], "a", host_memory="16M")
        ns.create_array("x", shape=(2, 1 << 17, 256))
        x, before = ns["x"], peak()
        x[...] = 1
        x[1, ::2] = np.broadcast_to(np.float64(2), (1 << 16, 256))
        x[0, np.arange(1 << 17)[::-1], 3:] = 3
        print(peak() - before)
        assert x[:, -2:, 2:4].tolist() == [[[1, 3], [1, 3]], [[2, 2], [1, 1]]]
        """,
        tmp_path / "large.pm",
    )
    assert int(grown.stdout) < 96 << 10


def test_assignments_and_scatters_join_the_transaction(ns):
    ns["x"] = np.arange(4)
    x = ns["x"]

    def change():
        x[0] += 50
        x[0] += 50
        x.scatter([3, 1, 3], [7, 8, 9])
        assert x[...].tolist() == list(x) == np.asarray(x).tolist() == [100, 8, 2, 9]
        assert x.gather([3, 0]).tolist() == [9, 100]
        assert next(x.stream(2))[1].tolist() == [100, 8]
        seen = []
        other = threading.Thread(target=lambda: seen.extend(x[...]))
        other.start()
        other.join()
        assert seen == [0, 1, 2, 3]

    def change_and_fail():
        with ns.transaction():
            change()
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        change_and_fail()
    assert x[...].tolist() == [0, 1, 2, 3]
    with ns.transaction():
        change()
        ns["copy"] = x
    assert x[...].tolist() == ns["copy"][...].tolist() == [100, 8, 2, 9]


def test_they_go_to_what_has_the_name_in_the_transaction(ns):
    ns["x"] = ns["gone"] = np.arange(4)
    with ns.transaction():
        ns["x"] = np.zeros((2, 3), np.float32)
        ns["x"][1, 2] = 0.5
        ns["x"][:, 0] = 3
        ns["x"].scatter([0], [[4, 5, 6]])
        ns["new"] = [1, 2]
        ns["new"][0] += 10
        ns.rename("gone", "renamed")
        ns["renamed"][::2] = -1
        with pytest.raises(pmgpu.ChangedError, match="removed or renamed"):
            ns["gone"][0] = 1
        with pytest.raises(IndexError):
            ns["x"][3] = 1
        with pytest.raises(IndexError, match="index -1, at place 0"):
            ns["x"].scatter([-1], 1)
    assert ns["x"][...].tolist() == [[4, 5, 6], [3, 0, 0.5]]
    assert ns["new"][...].tolist() == [11, 2]
    assert ns["renamed"][...].tolist() == [-1, 1, -1, 3]


def test_what_cannot_see_the_transaction_is_refused(disk, tmp_path):
    disk["x"] = [1, 2]
    x = disk["x"]
    with disk.transaction():
        x[0] = 5
        for call in (x.numpy, x.edit, x.query, lambda: disk.export_file("x", tmp_path / "x.npy")):
            with pytest.raises(pmgpu.BusyError, match="commit it first"):
                call()
    assert x.query("sum(values)").rows == [(7,)]


def test_one_that_fails_half_way_bars_the_commit(disk, small_pieces):
    disk["x"] = np.zeros(100)
    values = np.array([1] * 99 + ["a"], object)
    with pytest.raises(TypeError, match="'a'"):
        disk["x"][:] = values
    unfinished = pytest.raises(pmgpu.BusyError, match="has not finished")
    with unfinished, disk.transaction(), pytest.raises(TypeError, match="'a'"):
        disk["x"][:] = values
    assert not disk["x"][...].any()


def test_gpu_buffers_see_the_transaction(disk, pretend_gpu):
    disk["x"] = np.zeros((3, 2), np.int64)
    x = disk["x"]
    with disk.transaction():
        x.scatter(pretend_gpu(np.array([2])), pretend_gpu(np.array([[5, 6]])))
        copy, rows = x.cuda(1, copy=True), x.gather(pretend_gpu(np.array([2])))
        assert behind(copy).tolist() == [[0, 0], [5, 6]]
        assert behind(rows).tolist() == [[5, 6]]


def test_a_loop_may_assign_to_the_array_that_it_streams(ns):
    model = np.arange(30_000)
    ns["x"] = model
    x = ns["x"]
    for first, window in x.stream(1000):
        x[first : first + 1000] = window * 2
    assert_same(x[...], model * 2)

    def through_another_handle():
        with pmgpu.open(ns.path) as reader:
            for first, _ in reader["x"].stream(1000):
                x[first] = 0

    with pytest.raises(pmgpu.ChangedError, match="by the process that was reading it"):
        through_another_handle()


def test_a_loop_that_stands_still_lets_the_writer_go(ns, monkeypatch):
    monkeypatch.setattr(holds, "_IDLE_SECONDS", 0.05)
    ns["x"] = np.zeros(100)
    with pmgpu.open(ns.path) as reader:
        windows = reader["x"].stream(1)
        next(windows)
        writer = threading.Thread(target=ns["x"].__setitem__, args=(..., 1))
        writer.start()
        writer.join()
        with pytest.raises(pmgpu.ChangedError):
            list(windows)


def test_a_column_leaves_an_open_edits_stores_alone(ns):
    ns["x"] = np.zeros((2, 3), np.int8)
    with ns["x"].edit() as edit, ns.transaction():
        ns["x"][:, :2] = 1
        edit.numpy()[0, 2] = 7
    assert ns["x"][...].tolist() == [[1, 1, 7], [1, 1, 0]]


def test_stored_arrays_are_values_of_any_shape(disk):
    disk["one"], disk["row"], disk["x"] = np.int8(3), [1, 2], np.zeros((2, 2))
    disk["copy"] = disk["one"]
    disk["x"][:] = disk["row"]
    disk["x"][1, 1] = disk["copy"]
    assert disk["x"][...].tolist() == [[1, 2], [1, 3]]


def test_an_array_is_assigned_to_itself_and_gathered_as_it_goes(disk, small_pieces):
    model = disk["x"] = np.arange(500)
    x = disk["x"]
    rows = np.random.default_rng(1).permutation(500)[:300]
    with disk.transaction():
        for _ in range(2):
            x[::-1] = x
            x.scatter(rows, x.gather(rows) + 1)
            model = model[::-1].copy()
            model[rows] += 1
    assert_same(x[...], model)


def test_ctrl_c_ends_the_wait_for_a_reader(path, monkeypatch):
    monkeypatch.setattr(holds, "_IDLE_SECONDS", 3600)
    with pmgpu.open(path, "a") as ns:
        ns["x"] = np.zeros(10)
    with pmgpu.open(path) as reader:
        windows = reader["x"].stream(1)
        next(windows)
        run_python(
            """
            import signal, sys, pmgpu
            x = pmgpu.open(sys.argv[1], "r+")["x"]
            signal.signal(signal.SIGALRM, signal.default_int_handler)
            for change in (lambda: x.__setitem__(0, 1), lambda: x.scatter([0], [1]), x.edit):
                signal.setitimer(signal.ITIMER_REAL, 0.2)
                try:
                    change()
                    sys.exit("it did not wait")
                except KeyboardInterrupt:
                    pass
            """,
            path,
        )
        assert not any(window.any() for _, window in windows)


def test_a_loop_goes_on_in_a_child_and_ends_with_its_namespace(path, small_pieces):
    with pmgpu.open(path, "a") as ns:
        ns["x"] = np.arange(100)
    with pmgpu.open(path) as reader:
        rows = iter(reader["x"])
        next(rows)
        in_child(lambda: assert_same(np.array(list(rows)), np.arange(1, 100)))
    run_cli("create", path, "--force")
