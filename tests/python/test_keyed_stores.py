import array
import errno
import json
import pickle
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import torch

import pmgpu


def test_it_is_a_mapping_that_lasts(ns, path):
    kv = ns.kv("things", capacity="16M")
    kv.update({"größe": b"1", b"\xff\0": b"", "a/1": b"x", "a/2": b"y" * 500_000})
    kv[b"a/1"] = b"new"
    assert (kv.pop("a/2"), kv.get("a/2"), "a/2" in kv, 5 in kv) == (
        b"y" * 500_000,
        None,
        False,
        False,
    )
    assert (len(kv), kv.list("a/"), kv.capacity, kv.is_cache) == (3, [b"a/1"], 16 << 20, False)
    ns.close()
    with pmgpu.open(path) as reader:
        expected = {"größe".encode(): b"1", b"\xff\0": b"", b"a/1": b"new"}
        assert dict(reader["things"]) == expected
        assert pickle.loads(pickle.dumps(reader.kv("things", "16M"))) == expected


def test_any_host_array_is_a_value(disk):
    matrix = np.arange(12, dtype=np.float32).reshape(3, 4)
    half = matrix.astype(ml_dtypes.bfloat16)
    cases = [
        (bytearray(b"ab"), b"ab"),
        (memoryview(b"abcd")[::2], b"ac"),
        (array.array("h", [1]), b"\1\0"),
        (np.int16(1), b"\1\0"),
        (matrix.T, matrix.T.tobytes()),
        (half, half.tobytes()),
        (torch.from_numpy(matrix).bfloat16().T, half.T.tobytes()),
        (torch.tensor(1.0, requires_grad=True), np.float32(1).tobytes()),
        (np.empty((0, 3)), b""),
        (torch.empty(0), b""),
    ]
    kv = disk.kv("things")
    keys = [str(number) for number in range(len(cases))]
    kv.put(keys, [value for value, _ in cases])
    assert kv.get_many([*keys, "none"]) == [*(stored for _, stored in cases), None]


def test_a_generator_may_reuse_its_buffer(disk):
    def values(buffer):
        for buffer[0] in b"ab":
            yield buffer

    disk.kv("things").put(["1", "2"], values(bytearray(1)))
    assert list(disk["things"].values()) == [b"a", b"b"]


@pytest.mark.parametrize("zeros", [np.zeros, torch.zeros])
def test_batches_go_from_rows_to_rows(ns, zeros):
    rows = zeros((4, 50_000)) + 1
    rows[2] = 5
    kv = ns.kv("things")
    kv.put(["a", "b", "c", "d"], rows)
    out = zeros((3, 50_000))
    assert kv.get_many(["c", "none", "a"], out).tolist() == [True, False, True]
    assert out.mean(1).tolist() == [5, 0, 1]
    assert kv.erase(["a", "a", "none", "b"]) == 2


def test_wrong_input_is_named_and_changes_nothing(disk):
    kv = disk.kv("things")
    kv.put(["a", "b"], [b"1", b"22"])
    disk.log("events")
    out = np.zeros((2, 1), np.uint8)
    for kind, words, call in [
        (TypeError, "encode text", lambda: kv.put(["c", "d"], [b"", "text"])),
        (TypeError, "not int", lambda: kv[5]),
        (TypeError, "several keys", lambda: kv.put("ab", [b"", b""])),
        (TypeError, "masked", lambda: kv.put(["c"], [np.ma.masked_equal([1, 2], 1)])),
        (TypeError, "no kv", lambda: disk.kv("events")),
        (KeyError, "'c' not found", lambda: kv["c"]),
        (KeyError, "'c' not found", lambda: kv.__delitem__("c")),
        (ValueError, "2 keys and 1 values", lambda: kv.put(["c", "d"], [b""])),
        (ValueError, "limit of 1024", lambda: kv.put(["k" * 1025], [b""])),
        (ValueError, "has 2 bytes, and its buffer 1", lambda: kv.get_many(["a", "b"], out)),
        (ValueError, "1 keys and 2 buffers", lambda: kv.get_many(["a"], out)),
        (ValueError, "writable and contiguous", lambda: kv.get_many(["a"], [b"x"])),
        (ValueError, "and contiguous", lambda: kv.get_many(["b"], [np.zeros(4, np.uint8)[::2]])),
        (ValueError, "made as no cache", lambda: disk.kv("things", "1G", cache=True)),
        (ValueError, "needs a capacity", lambda: disk.kv("cache", cache=True)),
    ]:
        with pytest.raises(kind, match=words):
            call()
    assert (dict(kv), list(disk), out.any()) == (
        {b"a": b"1", b"b": b"22"},
        ["events", "things"],
        False,
    )


def test_a_full_store_refuses_and_a_cache_evicts(ns):
    value = bytes(100_000)
    kv, cache = ns.kv("kept", "4M"), ns.kv("cache", "4M", cache=True)
    with pytest.raises(OSError, match="is full") as refused:
        kv.update((str(number), value) for number in range(100))
    assert refused.value.errno == errno.ENOSPC
    assert "0" in kv
    ns.kv("kept", "32M").update((str(number), value) for number in range(100))
    for number in range(100):
        cache[str(number)] = value
        assert cache["0"] == value
    assert (len(kv), "1" in cache, "99" in ns.kv("cache")) == (100, False, True)
    cache.clear()
    assert not cache


def test_the_command_line_lists_it(ns, path):
    ns.kv("cache", "4M", cache=True)["a"] = b"1"
    command = [sys.executable, "-m", "pmgpu", "ls", path, "--json"]
    (listed,) = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)[
        "objects"
    ]
    assert (listed["kind"], listed["capacity"], listed["cache"]) == ("kv", 4 << 20, True)


def test_batches_go_to_and_from_a_pretended_gpu(ns, pretend_gpu):
    kv = ns.kv("things")
    rows = np.random.default_rng(1).random((40, 3000), np.float32)
    keys = [f"row/{number}" for number in range(len(rows))]
    kv.put(keys, pretend_gpu(rows))
    kv.put(["short", "host"], [pretend_gpu(rows[0, :5]), b"bytes"])
    kv["one"] = pretend_gpu(rows[1])
    assert kv.get_many([keys[7], "short", "host", "one"]) == [
        rows[7].tobytes(),
        rows[0, :5].tobytes(),
        b"bytes",
        rows[1].tobytes(),
    ]
    out = pretend_gpu(np.zeros((3, 3000), np.float32))
    assert kv.get_many([keys[9], "missing", "one"], out).tolist() == [True, False, True]
    assert np.array_equal(out.host, [rows[9], np.zeros(3000), rows[1]])
    with pytest.raises(ValueError, match="has 20 bytes, and its buffer 12000"):
        kv.get_many(["short", "one", "one"], out)
    with pytest.raises(ValueError, match="2 keys and 3 buffers"):
        kv.get_many(keys[:2], out)
    with pytest.raises(ValueError, match="on one GPU"):
        kv.get_many(keys[:2], [pretend_gpu(rows[0]), rows[1]])
    log = ns.log("events")
    assert log[log.append(pretend_gpu(rows[2]))] == rows[2].tobytes()


@pytest.mark.usefixtures("gpu")
def test_gpu_tensors_are_ordered_on_their_stream(ns):
    kv = ns.kv("things")
    keys = [str(number) for number in range(20)]
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        rows = torch.rand(20, 300_001, device="cuda").bfloat16()
        kv.put(keys, rows)
        kv["strided"] = rows[:, 0]
        torch.cuda._sleep(100_000_000)
        out = [torch.zeros_like(row) for row in rows]
        assert kv.get_many(keys[::-1], out).all()
        assert torch.equal(torch.stack(out), rows.flip(0))
    assert kv["strided"] == rows[:, 0].contiguous().view(torch.uint8).cpu().numpy().tobytes()
