import ctypes
import gc
import os

import numpy as np
import pytest
import torch
from helpers import assert_same, in_child, run_cli, run_python

import pmgpu

VALUES = np.arange(100_000, dtype=np.int32)


def mapping_of(address):
    with open("/proc/self/maps") as maps:
        for line in maps:
            start, end = (int(each, 16) for each in line.split()[0].split("-"))
            if start <= address < end:
                return line
    raise AssertionError


def stored(path):
    with pmgpu.open(path) as ns:
        assert ns.check().ok
        return ns["x"][...]


def test_a_view_is_the_medium(ns):
    ns["x"] = VALUES
    device = f"{os.major(os.stat(ns.path).st_dev):02x}:{os.minor(os.stat(ns.path).st_dev):02x}"
    for view in (ns["x"].numpy(), np.asarray(ns["x"]), np.from_dlpack(ns["x"])):
        assert mapping_of(view.ctypes.data).split()[3:5] == [device, str(os.stat(ns.path).st_ino)]
        assert not view.flags.writeable
        assert_same(view, VALUES)
    assert_same(ns["x"].numpy(1025, -3), VALUES[1025:-3])
    assert np.array(ns["x"]).flags.writeable


def test_a_view_outlives_close_del_and_the_reuse_of_its_space(path):
    with pmgpu.open(path, "a") as ns:
        ns["first"] = VALUES
        ns["x"] = VALUES
        view = torch.from_dlpack(ns["x"])
        other = ns["x"].numpy()
        del ns["x"], ns["first"], other
    del ns
    gc.collect()
    run_cli("compact", path)
    with pmgpu.open(path, "w") as ns:
        for name in "abc":
            ns[name] = -VALUES
    assert_same(view.numpy(), VALUES)
    run_cli("destroy", path, "--force", status=1)
    del view
    run_cli("destroy", path, "--force")


def test_a_write_through_a_view_never_reaches_the_medium(path):
    with pmgpu.open(path, "a") as ns:
        ns["x"] = VALUES
        torch.from_dlpack(ns["x"]).add_(1)
        view = ns["x"].numpy()
        ctypes.memset(view.ctypes.data, 1, view.nbytes)
        assert_same(ns["x"].numpy(), VALUES)
    assert_same(stored(path), VALUES)


def test_a_view_holds_off_changes_in_place_from_any_writer(path):
    with pmgpu.open(path, "a") as ns:
        ns["x"] = VALUES
        view = ns["x"].numpy()
    with pmgpu.open(path, "a") as ns:
        for change in (ns["x"].edit, lambda: ns["x"].scatter([0], 1)):
            with pytest.raises(pmgpu.BusyError, match="a slice is a copy"):
                change()
        del view
        with ns["x"].edit() as edit:
            edit.numpy()[0] = 7
            with pytest.raises(pmgpu.BusyError, match="being changed in place"):
                ns["x"].numpy()
            with pytest.raises(pmgpu.BusyError, match="has an open edit"):
                ns["x"].edit()
            assert np.asarray(ns["x"])[0] == 7


def test_a_view_of_an_edit_stops_writing_when_that_ends(ns):
    ns["x"] = VALUES
    wanted = VALUES.copy()
    earlier = []
    for _ in range(3):
        with ns["x"].edit(1000, 9000) as edit:
            tensor = torch.from_numpy(edit.numpy())
            tensor += 1
            for stale in earlier:
                stale.zero_()
        wanted[1000:9000] += 1
        assert_same(tensor.numpy(), wanted[1000:9000])
        tensor += 100
        earlier.append(tensor)
    assert ns["x"].sealed
    assert_same(stored(ns.path), wanted)
    with pytest.raises(ValueError, match="has ended"):
        edit.persist()


def test_what_was_persisted_survives_a_kill(path):
    with pmgpu.open(path, "a") as ns:
        ns["x"] = VALUES
    killed = run_python(
        """
        import os, sys, pmgpu
        edit = pmgpu.open(sys.argv[1], "a")["x"].edit(50_000)
        edit.numpy()[10:20] = -1
        edit.persist(10, 20)
        os.kill(os.getpid(), 9)
        """,
        path,
        check=False,
    )
    assert killed.returncode == -9, killed.stderr
    with pmgpu.open(path, "a") as ns:
        assert not ns["x"].sealed
        with ns["x"].edit() as edit:
            assert edit.interrupted
        assert ns["x"].sealed
    assert np.flatnonzero(stored(path) < 0).tolist() == list(range(50_010, 50_020))


def test_how_an_edit_ends(path):
    with pmgpu.open(path, "a") as ns:
        ns["x"] = VALUES
        with pytest.raises(ZeroDivisionError), ns["x"].edit():
            _ = 1 / 0
        assert ns["x"].sealed
        with pytest.warns(RuntimeWarning, match="was not closed"):
            orphan = ns["x"].edit().numpy()
        orphan[:] = 5
        edit = ns["x"].edit()
        assert edit.interrupted
        edit.numpy()[0] = 9
    with pmgpu.open(path) as ns:
        assert ns["x"].sealed
        assert ns["x"][:2].tolist() == [9, 1]


def test_a_forked_child_cannot_write_through_the_parents_edit(ns):
    ns["x"] = VALUES
    with ns["x"].edit() as edit:
        view = edit.numpy()

        def child():
            view[:] = 0
            with pytest.raises(ValueError, match="before the process forked"):
                edit.persist()

        in_child(child)
    assert_same(stored(ns.path), VALUES)


def test_an_edit_that_was_ended_under_its_owner_says_so(ns):
    ns["x"] = VALUES
    with pytest.raises(ValueError, match="later stores are lost"), ns["x"].edit():
        ns.close()


def test_a_childs_view_outlasts_the_parents(ns):
    ns["x"] = VALUES
    view = ns["x"].numpy()
    wait, go = os.pipe()
    if (child := os.fork()) == 0:
        os.read(wait, 1)
        os._exit(0 if np.array_equal(view, VALUES) else 1)
    del view
    for _ in range(3):
        ns["x"] = -VALUES
    os.write(go, b".")
    assert os.waitpid(child, 0)[1] == 0
