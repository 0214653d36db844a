import json
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from helpers import assert_same, run_cli

import pmgpu

VALUES = np.arange(200_000.0).reshape(-1, 10)
NAMES = ["c", "g", "t", "x"]


@pytest.fixture
def cache():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield f"{folder}/cache.pm"


@pytest.fixture
def second(tmp_path):
    return str(tmp_path / "second.pm")


def fill(ns):
    ns["x"] = VALUES
    ns["t"] = pa.table({"n": np.arange(50_000)})
    ns.create_graph("g", (np.arange(9999), np.arange(1, 10_000)), on="cpu")
    ns.checkpoint("c").save({"w": VALUES}, step=1)


def assert_whole(ns, on="cpu"):
    x = ns["x"]
    for values in (x[...], x.numpy(), np.concatenate([part for _, part in x.stream(7000)])):
        assert_same(values, VALUES)
    assert_same(x.gather([5, 0]), VALUES[[5, 0]])
    assert ns["t"].query("sum(n)", on=on).rows == [(50_000 * 49_999 // 2,)]
    assert ns["g"].bfs(0, on=on).depths.tolist() == list(range(10_000))
    assert_same(ns.checkpoint("c").load()["w"], VALUES)


@pytest.mark.parametrize("on", ["cpu", "gpu"])
def test_every_kind_of_object_gives_the_same_answers_wherever_it_lies(
    disk, second, cache, on, request
):
    if on == "gpu":
        request.getfixturevalue("gpu")
    fill(disk)
    disk.attach(second)
    disk.attach(Path(cache), size="64M")
    for devices in ([second], [disk.path, second], [cache, second], [disk.path]):
        assert disk.place(NAMES, on=devices).placed == NAMES
        assert [set(disk.devices_of(name)) for name in NAMES] == [set(devices)] * len(NAMES)
        assert_whole(disk, on)
        assert disk["g"].bfs(0, on=on).placement.path.devices[0] == devices[0]
    for device in (second, cache):
        disk.detach(device)
    assert_whole(disk, on)
    assert [device.path for device in disk.info().devices] == [disk.path]
    assert disk.check().ok


def test_what_needs_a_missing_device_names_it_until_the_user_does(disk, second, tmp_path):
    fill(disk)
    disk.attach(second)
    disk.place("x", on=second)
    disk.close()
    moved = Path(second).rename(tmp_path / "moved.pm")
    with pytest.warns(UserWarning, match="is missing"):
        without = pmgpu.open(disk.path)
    assert [device.state for device in without.info().devices] == ["present", "missing"]
    assert without["t"].rows == 50_000
    with pytest.raises(pmgpu.DeviceMissingError, match=r"second\.pm"):
        without["x"][0]
    assert without.check().unavailable == ["x"]
    assert_whole(pickle.loads(pickle.dumps(pmgpu.open(disk.path, devices=moved))))


def test_a_volatile_device_has_only_second_copies_and_is_filled_again(disk, cache):
    fill(disk)
    disk.attach(cache)
    with pytest.raises(ValueError, match="is volatile"):
        disk.place("x", on=cache)
    disk["x"][...]
    assert "x" in disk.place(auto=True).placed
    disk["x"][5] = disk["x"][5] + 0
    disk.close()
    Path(cache).unlink()
    with pytest.warns(UserWarning, match="is missing"):
        ns = pmgpu.open(disk.path, "r+")
    with ns:
        assert_whole(ns)
        assert "x" in ns.place().placed
        assert ns.devices_of("x") == [ns.path, cache]


def test_handles_go_on_after_their_objects_have_moved(disk, second):
    fill(disk)
    x, checkpoint = disk["x"], disk.checkpoint("c")
    checkpoint.save({"w": VALUES}, step=2)
    disk.attach(second)
    disk.place(NAMES, on=second)
    x[0] = -1
    x.append(VALUES[:2])
    checkpoint.save({"w": VALUES + 1}, step=3)
    assert [disk.devices_of(name) for name in NAMES] == [[second]] * len(NAMES)
    with pmgpu.open(second) as reader:
        assert reader["x"].shape == (20_002, 10)
        assert reader["x"][0, 0] == x[0, 0] == -1
        assert_same(reader.checkpoint("c").load()["w"], VALUES + 1)


def test_what_is_refused(disk, second):
    fill(disk)
    Path(second).write_text("a letter")
    with pytest.raises(FileExistsError, match="other data"):
        disk.attach(second)
    with pytest.raises(LookupError, match="is no device"):
        disk.place("x", on=second)
    with pytest.raises(ValueError, match="at least one device"):
        disk.place("x", on=[])
    with disk.transaction(), pytest.raises(pmgpu.BusyError, match="transaction"):
        disk.attach(second, force=True)
    assert Path(second).read_text() == "a letter"


def test_commands_know_devices(tmp_path, second):
    first, moved = str(tmp_path / "data.pm"), tmp_path / "moved.pm"

    def answer(*words, status=0):
        return json.loads(run_cli(*words, "--json", status=status).stdout)

    with pmgpu.open(first, "a") as ns:
        fill(ns)
    assert answer("attach", first, second, "--size", "16M")["devices"][1]["max_size"] == 16 << 20
    assert answer("place", first, "g", "t", "--on", second)["placed"] == ["g", "t"]
    assert answer("bfs", first, "g", "--source", 0, "--on", "cpu")["devices"] == [second]

    Path(second).rename(moved)
    assert [each["needs"] for each in answer("ls", first)["objects"]] == [[], *[[second]] * 2, []]
    assert "missing" in run_cli("info", first).stdout
    assert second in run_cli("query", first, "t", "--select", "sum(n)", status=1).stderr
    assert answer("check", first, status=3)["unavailable"] == ["g", "t"]
    assert answer("check", first, "--device", moved)["ok"]
    moved.rename(second)

    run_cli("copy", second, tmp_path / "one.pm")
    assert_whole(pmgpu.open(tmp_path / "one.pm"))
    assert answer("detach", second, first)["bytes_moved"] >= 2 * VALUES.nbytes
    with pmgpu.open(second) as ns:
        assert_whole(ns)
    run_cli("attach", second, first)
    assert first in run_cli("destroy", second, status=1).stderr
    assert answer("destroy", second, "--force")["devices"] == [first]
    assert [each.name for each in tmp_path.iterdir()] == ["one.pm"]
