import json
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pytest
from helpers import assert_same, damage, run_cli

import pmgpu

RANDOM = np.random.default_rng(1)
VALUES = RANDOM.integers(2**62, size=200_000)
EDGES = tuple(RANDOM.integers(20_000, size=(2, 400_000)))

KINDS = {
    "array": (lambda ns: ns.__setitem__("it", VALUES), lambda it, _: it.numpy()),
    "table": (
        lambda ns: ns.__setitem__("it", pa.table({"n": VALUES})),
        lambda it, on: np.array(it.query("min(n), max(n), count(*)", on=on).rows),
    ),
    "graph": (
        lambda ns: ns.create_graph("it", EDGES, on="cpu"),
        lambda it, on: it.bfs(0, on=on).depths,
    ),
    "checkpoint": (
        lambda ns: ns.checkpoint("it").save({"w": VALUES}),
        lambda it, _: it.load()["w"],
    ),
}


def invert_a_run(path):
    """256 KiB early in the object's largest array. Returns a test of whether they are back."""
    stored = path.read_bytes()
    # Only that array fills so many blocks in a row that none of them ends in zeros.
    ends = np.frombuffer(stored, np.uint64).reshape(-1, 512)[:, -8:-1].any(axis=1)
    start = ends.tobytes().index(b"\1" * 100) * 4096 + 70_001
    run = stored[start:][: 256 * 1024]
    with path.open("r+b") as file:
        file.seek(start)
        file.write(bytes(byte ^ 0xFF for byte in run))
    return lambda: path.read_bytes().startswith(run, start)


@pytest.mark.parametrize("on", ["cpu", "gpu"])
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_object_reads_right_and_is_repaired(path, kind, on, request):
    if on == "gpu":
        request.getfixturevalue("gpu")
    store, read = KINDS[kind]
    with pmgpu.open(path, "a") as ns:
        store(ns)
        wanted = read(ns["it"], on).copy()
    is_back = invert_a_run(path)
    with pmgpu.open(path) as ns, pytest.warns(UserWarning, match=r"rebuilt \d+ damaged block"):
        assert_same(read(ns["it"], on), wanted)
    assert not is_back()
    assert "can be rebuilt" in run_cli("check", path, status=3).stdout
    assert json.loads(run_cli("check", path, "--repair", "--json").stdout)["repaired_blocks"] == 65
    assert is_back()
    assert "repaired    65 blocks" in run_cli("info", path).stdout


def test_the_command_line_reads_past_damage_and_says_so(path):
    with pmgpu.open(path, "a") as ns:
        ns["it"] = VALUES
    damage(path, VALUES[1000].tobytes())
    done = run_cli("export", path, "it", path.with_name("it.npy"))
    assert "warning: rebuilt 1 damaged block of array 'it'" in done.stderr
    assert_same(np.load(path.with_name("it.npy")), VALUES)


def test_a_writer_heals_what_it_reads(ns):
    ns["it"] = VALUES
    damage(ns.path, VALUES[1000].tobytes())
    with pytest.warns(UserWarning, match="rebuilt 1 damaged block"):
        assert ns["it"][1000] == VALUES[1000]
    assert ns.check().ok
    assert ns.info().repaired_blocks == 1


def test_parity_is_declined_only_at_creation(path):
    with pmgpu.open(path, "x", parity=False) as ns:
        ns["it"] = VALUES
        damage(path, VALUES[1000].tobytes())
        assert not ns.info().parity
        assert ns.check(repair=True).damaged == ["it"]
    with pytest.raises(ValueError, match='mode "x"'):
        pmgpu.open(path, "a", parity=False)


def test_a_check_leaves_out_what_has_passed_lately(disk):
    disk["old"] = VALUES
    first = disk.check(older_than="7d")
    disk["new"] = VALUES[:100_000]
    second = disk.check(older_than=timedelta(days=7))
    assert (first.bytes_skipped, second.bytes_skipped) == (0, first.bytes_checked)
    assert 0 < second.bytes_checked < first.bytes_checked
    assert "checked 0 " in run_cli("check", disk.path, "--older-than", "7d").stdout
    with pytest.raises(ValueError, match="is not an age"):
        disk.check(older_than="7")
