import subprocess
import sys
import time
from collections import OrderedDict

import numpy as np
import pytest
import torch
from helpers import assert_same, ruin, run_cli

import pmgpu


def training():
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Linear(8, 8), torch.nn.BatchNorm1d(8), torch.nn.Linear(8, 8)
    )
    model[2].weight = model[0].weight
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, [2, 5])
    return {"model": model, "optimizer": optimizer, "schedule": schedule}


def train(parts, steps):
    for _ in range(steps):
        parts["optimizer"].zero_grad()
        parts["model"](torch.randn(4, 8)).square().sum().backward()
        parts["optimizer"].step()
        parts["schedule"].step()


def test_training_resumes_bit_for_bit(path):
    first = training()
    train(first, 3)
    with pmgpu.open(path, "a") as ns:
        state = {name: part.state_dict() for name, part in first.items()}
        ns.checkpoint("run").save({**state, "random": torch.get_rng_state()}, 3, wait=False)
        train(first, 4)

    second = training()
    with pmgpu.open(path) as ns:
        assert ns["run"].step == 3
        loaded = ns["run"].load()
    assert loaded["model"]["0.weight"] is loaded["model"]["2.weight"]
    assert loaded["model"]._metadata == state["model"]._metadata
    for name, part in second.items():
        part.load_state_dict(loaded[name])
    torch.set_rng_state(loaded["random"])
    train(second, 4)
    torch.testing.assert_close(
        second["model"].state_dict(), first["model"].state_dict(), rtol=0, atol=0
    )
    run_cli("check", path)


def test_every_kind_of_value_comes_back(disk):
    plain = {
        "": [None, True, 2**70, float("inf"), "ä\ud800", b"\0", (1,), {2}, np.float32(0.1)],
        (1, "a"): OrderedDict(b=torch.bfloat16, a=torch.device("cpu")),
    }
    tensors = {
        "a/b": torch.arange(6.0).reshape(2, 3).T,
        "a": {"b": torch.tensor(1 + 2j).conj()},
        "structure.json": torch.ones(3).to(torch.float8_e4m3fn),
        "x" * 5000: torch.empty(0, 2),
        "\0": torch.ones(5, dtype=torch.bool)[1:],
    }
    disk.checkpoint("c").save({"plain": plain, "tensors": tensors, "numpy": np.eye(2, dtype=">f4")})
    loaded = disk["c"].load()
    assert loaded["plain"] == plain
    assert type(loaded["plain"][""][-1]) is np.float32
    torch.testing.assert_close(loaded["tensors"], tensors, rtol=0, atol=0)
    assert_same(loaded["numpy"], np.eye(2, dtype=np.float32))


def test_a_refused_state_leaves_the_last_one(disk):
    checkpoint = disk.checkpoint("c")
    assert checkpoint.step is None
    with pytest.raises(KeyError, match="'c' not found"):
        checkpoint.load()
    checkpoint.save({"a": 1}, 1)
    loop = []
    loop.append(loop)
    for state, cause in [
        ({"a": {"b": torch.nn.ReLU()}}, "'a/b' is of ReLU"),
        ({"a": torch.empty(1, device="meta")}, "'a': .* no plain memory"),
        (loop, "holds itself"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            checkpoint.save(state, 2)
    assert (checkpoint.step, checkpoint.load()) == (1, {"a": 1})
    disk["x"] = [1]
    with pytest.raises(TypeError, match="not a checkpoint"):
        disk.checkpoint("x")


def test_restore_fills_in_place_or_changes_nothing(ns):
    source = torch.nn.Conv2d(3, 4, 2)
    ns.checkpoint("c").save(source.state_dict(), 9)
    target = torch.nn.Conv2d(3, 4, 2).to(memory_format=torch.channels_last)
    before = target.bias.clone()
    for wrong, cause in [
        ({"bias": target.bias}, "lacks 'weight'"),
        ({**target.state_dict(), "more": before}, "holds no array 'more'"),
        ({"bias": target.bias, "weight": torch.ones(2)}, r"saved as float32 \[4, 3, 2, 2\]"),
    ]:
        with pytest.raises(pmgpu.Error, match=cause):
            ns["c"].restore(wrong)
    assert torch.equal(target.bias, before)
    assert ns["c"].restore(target.state_dict()) == 9
    torch.testing.assert_close(target.state_dict(), source.state_dict(), rtol=0, atol=0)


def test_later_saves_write_only_what_changed(path):
    weights = torch.zeros(4_000_000)
    written = []
    for step in range(4):
        weights[step] = 1
        with pmgpu.open(path, "a") as ns:
            ns.checkpoint("c").save({"w": weights, "rate": 0.1**step}, step)
            written.append(ns._handle.processor(None).bytes_written())
            assert torch.equal(ns["c"].load()["w"], weights)
    assert min(written[:2]) > 16_000_000
    assert written[2:] == [2 * 65536] * 2


def test_damage_is_reported_and_saved_over(disk):
    state = {"w": np.arange(50_000) + 0x5566778899}
    disk.checkpoint("c").save(state)
    ruin(disk.path, state["w"][7:9].tobytes())
    with pytest.raises(pmgpu.DamagedError, match="c/w"):
        disk["c"].load()
    for _ in range(3):
        disk["c"].save(state)
        assert_same(disk["c"].load()["w"], state["w"])


def test_a_kill_leaves_a_whole_state(path):
    source = """
import sys, numpy, pmgpu
checkpoint = pmgpu.open(sys.argv[1], "a").checkpoint("c")
state = {name: numpy.zeros(300_000) for name in "abc"}
for step in range(10**6):
    for array in state.values():
        array[:] = step
    checkpoint.save(state, step, wait=step % 4 == 0)
    print(step, flush=True)
"""
    for delay in (0, 0.003, 0.011):
        with subprocess.Popen(
            [sys.executable, "-c", source, path], stdout=subprocess.PIPE
        ) as child:
            for _ in range(5):
                child.stdout.readline()
            time.sleep(delay)
            child.kill()
        with pmgpu.open(path) as ns:
            assert ns["c"].step >= 4
            assert all((array == ns["c"].step).all() for array in ns["c"].load().values())


def test_views_of_one_buffer_are_not_confused(disk):
    a, b = np.arange(5), -np.arange(5)
    disk.checkpoint("c").save({"a": a[:2], "b": b})
    disk.checkpoint("c").save({"b": b[:2], "a": a})
    assert {name: len(each) for name, each in disk["c"].load().items()} == {"a": 5, "b": 2}
    z = torch.arange(6) * 1j
    disk["c"].save([z.view(2, 3), z.view(3, 2)])
    targets = [torch.zeros(2, 3, dtype=z.dtype).conj(), torch.zeros(3, 2, dtype=z.dtype)]
    disk["c"].restore(targets)
    assert all(torch.equal(each.ravel(), z) for each in targets)
