import copy
import os
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import torch
from helpers import FIXTURES, assert_same, damage, ruin, run_cli

import pmgpu


def unpacked(name, folder):
    with pa.input_stream(FIXTURES / f"{name}.pm.zst") as packed:
        (folder / name).write_bytes(packed.read())
    return folder / name


def state_at(step):
    return {"fixed": np.arange(20_000) + 0x5566778899, "moving": np.full(9, 0x7788990000 + step)}


def assert_loads(checkpoint, step):
    assert checkpoint.step == step
    for found, wanted in zip(checkpoint.load().values(), state_at(step).values(), strict=True):
        assert_same(found, wanted)


@pytest.mark.parametrize("wait", [True, False])
def test_an_acknowledged_save_loads(path, wait):
    with pmgpu.open(path, "a") as ns:
        for step in (1, 2):
            ns.checkpoint("c").save(state_at(step), step)
    ruin(path, state_at(0)["fixed"][7:9].tobytes())
    for step in (3, 4):
        with pmgpu.open(path, "a") as ns:
            ns["c"].save(state_at(step), step, wait=wait)
            ns["c"].wait()
            assert_loads(ns["c"], step)
            assert ns.check().ok


def test_the_older_save_is_named_and_made_current(tmp_path):
    path = unpacked("format1-older-step", tmp_path)
    damage(path, state_at(20)["moving"].tobytes())
    with pmgpu.open(path) as ns, pytest.raises(pmgpu.DamagedError, match="older save, of step 10"):
        ns["c"].load()
    assert "older save, of step 10" in run_cli("check", path, status=3).stdout
    said = run_cli("check", path, "--repair").stdout
    assert "of step 10, was verified and is now the current one" in said
    with pmgpu.open(path) as ns:
        assert_loads(ns["c"], 10)


def test_an_older_save_without_a_step_is_given_none(tmp_path):
    path = unpacked("format1", tmp_path)
    with pmgpu.open(path) as ns:
        newer = ns["solver"].load()["state"].tobytes()
    stored = bytearray(path.read_bytes())
    stored[stored.rindex(newer)] ^= 1
    path.write_bytes(stored)

    with pmgpu.open(path, "r+") as ns:
        solver = ns["solver"]
        with pytest.raises(pmgpu.DamagedError, match="older save, whose step was not recorded"):
            solver.load()
        assert ns.check(repair=True).ok
        state = solver.load()
        assert state["state"].tobytes() == newer  # as it was a step before
        for call in (lambda: solver.step, lambda: solver.restore(state)):
            with pytest.raises(pmgpu.DamagedError, match="has no step number"):
                call()
        solver.save(state, 1)
        assert solver.step == 1


def test_restore_sets_the_values_beside_the_arrays(disk):
    saved = {"rate": 0.01, "epoch": 7, "losses": [3.0, 2.0], "notes": {"a": None}}
    inner = {"nan": float("nan"), "betas": (0.9, np.float32(0.5)), "seen": {1, 2}}
    disk.checkpoint("c").save({"model": {"w": np.ones(3), **inner}, **saved}, 7)
    weights = np.zeros(3)
    state = {"model": {"w": weights, **inner}, "rate": 0.1, "epoch": 0, "losses": []}
    assert disk["c"].restore(state) == 7
    assert state.pop("model")["w"] is weights
    assert (weights.tolist(), state) == ([1, 1, 1], saved)

    disk["c"].save([np.ones(3), 5])
    pair = [np.zeros(3), 0]
    disk["c"].restore(pair)
    assert pair[1] == 5


def test_restore_refuses_what_it_cannot_restore_and_changes_nothing(disk):
    model = torch.nn.Linear(2, 2)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    parts = {"model": model, "optimizer": optimizer}

    def gather(**more):
        return {**{name: part.state_dict() for name, part in parts.items()}, "epoch": 0, **more}

    disk.checkpoint("c").save(gather(epoch=7))
    disk.checkpoint("pair").save((model.bias, 7))
    disk.checkpoint("two").save([model.bias, model.bias + 1])
    torch.nn.init.zeros_(model.bias)

    def assert_refused(name, state, cause):
        before = copy.deepcopy(state)
        with pytest.raises(pmgpu.Error, match=cause):
            disk[name].restore(state)
        assert repr(state) == repr(before)

    assert_refused("c", gather(rate=0.5), "'rate' is not as checkpoint 'c' has it")
    assert_refused("pair", (model.bias, 0), "'1' is not as")
    assert_refused("two", [model.bias, model.bias], "'0' and '1' are tied")
    assert_refused("two", [model.bias, torch.zeros(1).expand(2)], "'1' is expanded")
    optimizer.param_groups[0]["lr"] = 0.1
    assert_refused("c", gather(), "'optimizer/param_groups/0/lr' is not as.*load_state_dict")


def test_restore_meets_damage_before_it_changes_anything(ns):
    ns.checkpoint("c").save({**state_at(1), "epoch": 1})
    ruin(ns.path, state_at(1)["moving"][1:].tobytes())
    state = {"fixed": np.zeros(20_000, int), "moving": np.zeros(9, int), "epoch": 0}
    with pytest.raises(pmgpu.DamagedError, match="c/moving"):
        ns["c"].restore(state)
    assert not any(np.any(each) for each in state.values())


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


@pytest.mark.parametrize(
    ("wait", "saves", "deletes"), [(True, 1, True), (False, 1, False), (False, 2, False)]
)
def test_saving_under_ever_new_names_keeps_no_memory(ns, wait, saves, deletes):
    state = {"w": np.ones(2 << 20, np.uint8)}
    sizes = []
    for epoch in range(48):
        for _ in range(saves):
            ns.checkpoint(f"epoch{epoch}").save(state, epoch, wait=wait)
        if deletes:
            del ns[f"epoch{epoch}"]
        sizes.append((resident_bytes(), len(os.listdir("/proc/self/task"))))
    (early_bytes, early_threads), (late_bytes, late_threads) = sizes[23], sizes[-1]
    assert late_bytes - early_bytes < 12 * state["w"].nbytes
    assert late_threads - early_threads <= 8
    assert len(ns._handle.savers) <= (0 if deletes else 4)


def test_a_save_in_flight_ends_before_its_name_does(ns):
    for step in (1, 2):
        ns.checkpoint("c").save(state_at(step), step, wait=step == 1)
    ns.rename("c", "best")
    ns.checkpoint("c").wait()
    assert list(ns) == ["best"]
    assert_loads(ns["best"], 2)


def test_threads_save_more_checkpoints_than_keep_their_memory(disk):
    def save_often(name):
        for step in range(4):
            disk.checkpoint(name).save(state_at(step), step, wait=False)

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(save_often, "abcdef"))
    disk.close()
    with pmgpu.open(disk.path) as ns:
        for name in "abcdef":
            assert_loads(ns[name], 3)


def test_a_failed_save_is_told_to_its_own_checkpoint(disk):
    failing, other = disk.checkpoint("failing"), disk.checkpoint("other")
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    disk["gap"], disk["end"] = np.zeros(4 << 20), np.zeros(1000)
    del disk["gap"]
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limit[1]))
    try:
        failing.save({"x": np.ones(1 << 20)}, 1, wait=False)
        while not disk._handle.savers["failing"]._native.done():
            time.sleep(0.01)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    other.save({"y": np.ones(3)}, 2)
    with pytest.raises(OSError, match="too large"):
        failing.wait()
    assert (failing.step, other.step) == (None, 2)


def test_restore_keeps_the_callers_lists_and_ties(disk):
    tied = torch.arange(6.0).reshape(2, 3).T
    losses = [0.5]
    state = {"a": tied, "b": tied, "losses": losses, "mode": HTTPStatus.OK}
    disk.checkpoint("c").save(state, 1)
    losses.append(0.25)
    tied.zero_()
    disk.checkpoint("c").restore(state)
    assert state["losses"] is losses
    assert state["mode"] is HTTPStatus.OK
    assert (losses, tied[2, 1]) == ([0.5], 5)
