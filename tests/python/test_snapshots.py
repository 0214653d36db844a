import json
import pickle

import numpy as np
import pyarrow as pa
import pytest
from helpers import assert_same, run_cli

import pmgpu

VALUES = np.arange(200_000.0).reshape(-1, 10)


def fill(ns):
    ns["x"] = VALUES
    ns["t"] = pa.table({"n": [1, 2, 3]})
    ns.create_graph("g", ([0, 1], [1, 2]), on="cpu")
    ns.checkpoint("c").save({"w": VALUES}, step=1)
    ns.attrs["day"] = "monday"
    ns.snapshot("monday")


def change(ns):
    ns["x"][5] = -1
    ns["x"].append(VALUES[:3])
    ns["t"].append(pa.table({"n": [4]}))
    del ns["g"]
    for step in (2, 3, 4):
        ns.checkpoint("c").save({"w": VALUES + step}, step=step)
    ns["new"] = [1]
    ns.attrs["day"] = "tuesday"


def assert_monday(ns):
    assert list(ns) == ["c", "g", "t", "x"]
    x = ns["x"]
    for values in (x[...], x.numpy(), np.concatenate([part for _, part in x.stream(7000)])):
        assert_same(values, VALUES)
    assert_same(x.gather([5, 0]), VALUES[[5, 0]])
    assert x.query("min(values)", on="cpu").rows == [(0,)]
    assert ns["t"].to_arrow()["n"].to_pylist() == [1, 2, 3]
    assert ns["g"].edges == 2
    assert_same(ns.checkpoint("c").load()["w"], VALUES)
    assert ns.attrs["day"] == "monday"
    assert ns.check().ok


def test_every_kind_of_object_is_read_from_a_snapshot_and_restored(ns):
    fill(ns)
    x = ns["x"]
    past = pmgpu.open(ns.path, snapshot="monday")
    assert_monday(past)
    change(ns)
    past.refresh()
    for reader in (past, pickle.loads(pickle.dumps(past))):
        assert_monday(reader)
    ns.restore("monday")
    assert_monday(ns)
    assert_same(x[...], VALUES)
    change(ns)
    assert_monday(past)
    assert [each.name for each in ns.snapshots()] == ["monday"]
    past.close()
    reader.close()
    ns.remove_snapshot("monday")
    assert ns.info().snapshot_bytes == 0


def test_an_array_of_a_snapshot_does_not_keep_the_writer_out(ns):
    fill(ns)
    values = np.asarray(pmgpu.open(ns.path, snapshot="monday")["x"])
    ns["x"][0] = 5
    assert_same(values, VALUES)


def test_what_is_refused(disk):
    fill(disk)
    with pytest.raises(KeyError, match="newest is 'monday'"):
        pmgpu.open(disk.path, snapshot="sunday")
    with pytest.raises(ValueError, match="never changes"):
        pmgpu.open(disk.path, "r+", snapshot="monday")
    with pytest.raises(PermissionError, match="never changes"):
        pmgpu.open(disk.path, snapshot="monday")["x"][0] = 1
    with pytest.raises(FileExistsError):
        disk.snapshot("monday")
    with disk.transaction(), pytest.raises(pmgpu.BusyError, match="transaction"):
        disk.snapshot("tuesday")


def test_commands_read_a_snapshot_and_keep_a_backup(tmp_path):
    path, backup = tmp_path / "data.pm", tmp_path / "backup.pm"

    def answer(*words):
        return json.loads(run_cli(*words, "--json").stdout)

    with pmgpu.open(path, "a") as ns:
        fill(ns)
        assert answer("copy", path, backup, "--sync")["bytes"] > 2 * VALUES.nbytes
        ns["x"][7] = 0
        assert answer("copy", path, backup, "--sync")["bytes"] == 4096
        change(ns)
    assert answer("copy", path, backup, "--sync")["removed"] == ["g"]
    assert pmgpu.open(backup)["t"].rows == 4

    monday = ("--snapshot", "monday")
    assert answer("info", path, *monday)["objects"] == len(answer("ls", path, *monday)["objects"])
    assert answer("query", path, "t", *monday)["rows"] == [[3]]
    assert answer("components", path, "g", "--on", "cpu", *monday)["components"] == 1
    assert answer("check", path, *monday)["ok"]
    run_cli("export", path, "x", tmp_path / "x.npy", *monday)
    assert_same(np.load(tmp_path / "x.npy"), VALUES)
    run_cli("copy", path, tmp_path / "monday.pm", *monday)
    assert_monday(pmgpu.open(tmp_path / "monday.pm"))
    run_cli("check", path, "--repair", *monday, status=2)

    run_cli("snapshot", "create", path, "tuesday")
    run_cli("snapshot", "restore", path, "monday")
    run_cli("snapshot", "rm", path, "monday")
    assert [each["name"] for each in answer("snapshot", "ls", path)["snapshots"]] == ["tuesday"]
    assert_monday(pmgpu.open(path))
    run_cli("copy", path, backup, "--sync")
    assert_monday(pmgpu.open(backup))
