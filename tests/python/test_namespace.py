import errno
import pickle
import threading
from functools import partial

import dask.array
import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import assert_same, ruin, run_cli

import pmgpu
from pmgpu._arrays.dtypes import TYPES, numpy_dtype


def test_it_is_a_mapping(path):
    with pmgpu.open(path, "a") as ns:
        ns["b"] = [[1, 2], [3, 4]]
        ns["a"] = 2.5
        ns["gone"] = np.ones(3)
        del ns["gone"]
        ns.rename("a", "größe")
    with pmgpu.open(path) as ns:
        assert list(ns) == ["b", "größe"]
        assert len(ns) == 2
        assert "b" in ns
        assert not any(name in ns for name in ("a", "", 3, "\ud800"))
        assert ns.get("a") is None
        assert ns["größe"][()] == 2.5
        assert [row.tolist() for row in ns["b"]] == [[1, 2], [3, 4]]
        assert ns.check().ok


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (5, 2000)])
def test_every_type_and_shape_comes_back(disk, dtype, shape):
    values = np.asarray(np.random.default_rng(1).integers(0, 100, shape)).astype(numpy_dtype(dtype))
    disk["x"] = values
    for found in (disk["x"][...], disk["x"].numpy(), np.array(disk["x"])):
        assert (found.dtype, found.shape) == (values.dtype, shape)
        assert found.tobytes() == values.tobytes()
    disk["y"] = disk["x"].torch()
    assert disk["y"].dtype == values.dtype
    assert disk["y"][...].tobytes() == values.tobytes()


@pytest.mark.usefixtures("small_pieces")
def test_arrays_as_other_libraries_hold_them(ns):
    values = np.arange(600, dtype=np.int32).reshape(30, 20)
    ns["plain"] = values
    for source in (
        values.astype(">i4"),
        np.asfortranarray(values),
        np.repeat(values, 2, axis=1)[:, ::2],
        torch.from_numpy(values.T.copy()).T,
        dask.array.from_array(values, chunks=7),
        ns["plain"],
    ):
        ns["x"] = source
        assert_same(ns["x"][...], values)
    ns["x"] = torch.nn.Parameter(torch.full((2,), 1.5, dtype=torch.bfloat16))
    assert_same(ns["x"][...], np.full(2, 1.5, ml_dtypes.bfloat16))
    ns["x"] = pd.Series([1, 2], index=[5, 3])
    assert ns["x"][...].tolist() == [1, 2]
    ns.create_array("x", values, dtype=torch.float16, replace=True)
    assert_same(ns["x"][...], values.astype(np.float16))


def test_a_large_array_comes_back(ns):
    values = np.arange(20_000_001, dtype=np.int32)
    ns["x"] = values
    assert np.array_equal(ns["x"][...], values)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (np.array(["a"]), "cannot hold str"),
        (np.ones(2, complex), "cannot hold complex128"),
        (None, "either data or a shape"),
        ({"a": 1}, "a dict is no array"),
        (np.ma.masked_array([1], [True]), "no mask"),
        (torch.eye(2).to_sparse(), "no plain memory"),
        (pd.DataFrame({"a": [[1]]}), "column 'a' is of list"),
    ],
)
def test_a_refused_value_leaves_the_old_one(disk, value, cause):
    disk["x"] = [1]
    with disk.transaction() as tx:
        with pytest.raises((TypeError, ValueError), match=cause):
            tx["x"] = value
        tx["other"] = [2]
    assert {name: array[0] for name, array in disk.items()} == {"x": 1, "other": 2}


def test_modes(path):
    with pytest.raises(FileNotFoundError, match=r"data\.pm"):
        pmgpu.open(path, "r+")
    with pmgpu.open(path, "x") as ns:
        ns["x"] = [1]
        ns.attrs["a"] = 1
        with pytest.raises(BlockingIOError, match="another writer"):
            pmgpu.open(path, "a")
    with pytest.raises(FileExistsError):
        pmgpu.open(path, "x")
    with pmgpu.open(path) as ns, pytest.raises(PermissionError, match='mode "r\\+"'):
        ns["y"] = [1]
    with pmgpu.open(path, "w") as ns:
        assert (list(ns), dict(ns.attrs)) == ([], {})
    with pytest.raises(ValueError, match="not one of r"):
        pmgpu.open(path, "rb")
    with pytest.raises(TypeError, match="'memory' is no option"):
        pmgpu.open(path, memory=1)
    with pytest.raises(ValueError, match="'fast' is no path"):
        pmgpu.open(path, path="fast")


def test_no_mode_overwrites_another_file(tmp_path):
    (tmp_path / "notes").write_text("mine")
    for mode in ("r", "r+", "a", "w", "x"):
        with pytest.raises(pmgpu.Error, match="notes"):
            pmgpu.open(tmp_path / "notes", mode)
    assert (tmp_path / "notes").read_text() == "mine"


def test_close_lets_the_next_writer_in_whatever_is_still_held(path):
    with pmgpu.open(path, "a") as ns:
        with ns.transaction() as tx:
            new = tx.create("x", 4)
        ns["t"] = pd.DataFrame({"a": [1]})
        ns.create_graph("g", [[0, 1]])
        ns.checkpoint("c").save({"a": np.ones(2)})
        held = [*ns.values(), ns["x"].numpy(), ns["x"].gather([0]), new, tx]
        held += [ns["t"].batches(), ns["g"].bfs_from([0, 1]), ns["x"].stream(1)]
        for iterator in held[-3:]:
            next(iterator)
        # Their tracebacks have the package's own frames.
        for call in (
            lambda: ns["x"].gather([9]),
            lambda: ns["c"].restore({}),
            lambda: ns["g"].bfs(7),
        ):
            with pytest.raises(pmgpu.Error) as caught:
                call()
            held.insert(-3, caught)
    pmgpu.open(path, "a").close()
    with pytest.raises(ValueError, match="is closed"):
        held[3][0]
    with pytest.raises(ValueError, match="is closed"):
        new[0] = 1
    for iterator in held[-2:]:
        with pytest.raises(ValueError, match="is closed"):
            list(iterator)


def test_errors_are_the_usual_kinds(disk):
    disk["x"] = np.arange(5000) + 0x1122334455
    with pytest.raises(KeyError, match=r"^'y' not found in .* which holds 'x'$"):
        disk["y"]
    with pytest.raises(KeyError):
        del disk["y"]
    with pytest.raises(TypeError, match="a name is a str"):
        disk[0]
    with pytest.raises(TypeError, match="not a graph"):
        disk.graph("x")
    with pytest.raises(ValueError, match="not a valid name"):
        disk[""] = [1]
    with pytest.raises(OSError, match="no space") as caught:
        disk.create_array("huge", shape=2**45)
    assert caught.value.errno == errno.ENOSPC
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.errno, copy.code, str(copy)) == (errno.ENOSPC, "no_space", str(caught.value))

    ruin(disk.path, np.int64(0x1122334455 + 4000).tobytes())
    x = disk["x"]
    assert x[0] == 0x1122334455
    for read in (lambda: x[4000], x.numpy, lambda: x.gather([4000]), lambda: list(x.stream())):
        with pytest.raises(pmgpu.DamagedError, match=r"array 'x' .* at byte 28672"):
            read()
    assert disk.check().damaged == ["x"]
    with pmgpu.open(disk.path, verify=False) as trusting:
        assert trusting["x"][4001] == trusting["x"].numpy()[4001] == 0x1122334455 + 4001


def test_a_transaction_is_all_or_nothing(ns):
    ns["old"] = [1]

    def change(fail):
        with ns.transaction() as tx:
            tx["a"] = [1]
            ns["b"] = [2]
            del tx["old"]
            filled = tx.create("c", (4, 2), "int16", attrs={"unit": "m"})
            filled[1:3] = [[1, 2], [3, 4]]
            filled[-1] = 7
            assert "a" in tx
            assert list(ns) == ["old"]
            if fail:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        change(fail=True)
    assert list(ns) == ["old"]
    before = ns.info().generation
    change(fail=False)
    assert ns.info().generation == before + 1
    assert list(ns) == ["a", "b", "c"]
    assert ns["c"][...].tolist() == [[0, 0], [1, 2], [3, 4], [7, 7]]
    assert ns["c"].attrs == {"unit": "m"}
    with ns.transaction(), pytest.raises(pmgpu.BusyError), ns.transaction():
        pass


def test_only_an_assignment_replaces_unasked(disk, tmp_path):
    (tmp_path / "edges.txt").write_text("1 2\n")
    (tmp_path / "rows.csv").write_text("a\n1\n")
    np.save(tmp_path / "plain.npy", [1])
    np.save(tmp_path / "fields.npy", np.zeros(2, [("a", "i4")]))

    def create_in_a_transaction(name, **options):
        with disk.transaction() as tx:
            tx.create(name, 3, **options)

    creators = [
        create_in_a_transaction,
        partial(disk.create_array, shape=3),
        partial(disk.create_graph, edges=[[0, 1]]),
        *(
            partial(disk.import_file, file=tmp_path / file)
            for file in ("edges.txt", "rows.csv", "plain.npy", "fields.npy")
        ),
    ]
    for create in creators:
        disk["x"] = [7]
        with pytest.raises(FileExistsError, match="'x' already exists; pass replace=True"):
            create("x")
        assert disk["x"][...].tolist() == [7]
        before = disk.info().generation
        create("x", replace=True)
        assert disk.info().generation == before + 1
    with pytest.raises(FileExistsError, match="'x/a'"):
        disk.import_file("x", tmp_path / "plain.npy")
    with pytest.raises(ValueError, match="contradict"):
        disk.import_file("x", tmp_path / "rows.csv", append=True, replace=True)

    disk.create_array("x/mine", [1], attrs={"part_of": "x"})
    disk.import_file("x", tmp_path / "plain.npy", replace=True)
    assert list(disk) == ["x", "x/mine"]


def test_a_kind_that_python_does_not_read_is_still_an_item(path):
    run_cli("generate", path, "g", "grid", "--scale", 4, "--on", "cpu")
    run_cli("pagerank", path, "g", "--checkpoint", "ranking", "--on", "cpu")
    with pmgpu.open(path, "r+") as ns:
        assert dict(ns)["ranking"] == ns.pop("ranking") == pmgpu.Group("ranking", "pagerank")
        assert list(ns) == ["g"]
        assert (ns.info().bad_bytes, ns.info().unsafe_shutdown) == (0, False)
        assert bool(ns["g"].bfs(0).placement.why_not_gpu) == (pmgpu.gpu_count() == 0)


def test_attributes(path):
    values = {"text": "1", "number": 1, "list": [0.5, None], "nested": {"a": True}}
    with pmgpu.open(path, "a") as ns:
        ns["x"] = [1, 2]
        x = ns["x"]
        x.attrs.update(values, gone=np.arange(2), scale=np.float32(2))
        assert x.attrs.pop("gone") == [0, 1]
        x[0] = 5
        with ns.transaction() as tx:
            ns.attrs["a"] = "b"
            ns.attrs["c"] = 2
            x.attrs["last"] = 1
            tx.rename("x", "y")
        with pytest.raises(TypeError, match="cannot hold object"):
            ns.attrs["bad"] = object()
        with pytest.raises(ValueError, match=r"limit of 1\.00 MiB"):
            ns.attrs["bad"] = "x" * 2**20
        with pytest.raises(pmgpu.ChangedError):
            x.attrs["late"] = 1
    with pmgpu.open(path) as ns:
        assert ns["y"].attrs == {**values, "scale": 2.0, "last": 1}
        assert ns["y"][...].tolist() == [5, 2]
        assert (list(ns), ns.attrs) == (["y"], {"a": "b", "c": 2})
    run_cli("check", path)


def test_an_old_handle_reads_its_version_and_changes_no_other(ns):
    ns["x"] = [1, 2]
    old = ns["x"]
    with pmgpu.open(ns.path) as reader:
        ns["x"] = [3, 4]
        assert reader["x"][0] == 1
        reader.refresh()
        assert reader["x"][0] == 3
        ns["x"][0] = 5
        assert reader["x"].gather([0]) == 5
    assert old[0] == 1
    for change in (old.edit, lambda: old.__setitem__(0, 9), lambda: old.scatter([0], [9])):
        with pytest.raises(pmgpu.Error, match="replaced"):
            change()
    assert ns["x"][...].tolist() == [5, 4]


def test_threads_write_side_by_side(ns):
    ns["shared"] = np.zeros((8, 4), np.int64)

    def work(number):
        for column in range(4):
            ns[f"{number}/{column}"] = [number]
            ns["shared"][[number % 2], number // 2] = number
            ns.attrs[f"{number}/{column}"] = 1

    threads = [threading.Thread(target=work, args=(number,)) for number in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (len(ns), len(ns.attrs)) == (33, 32)
    assert ns["shared"][:2].T.ravel().tolist() == list(range(8))
