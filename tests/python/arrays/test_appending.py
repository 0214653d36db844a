import pickle
import threading

import numpy as np
import pytest
from helpers import assert_same, in_child, run_cli

import pmgpu

ROWS = np.arange(60_000, dtype=np.float32).reshape(-1, 6)


def test_rows_and_single_rows_are_added_and_every_handle_of_the_writer_has_them(ns):
    ns.append("x", ROWS[:10])
    x, other = ns["x"], ns["x"]
    view = x.numpy()
    x.append(ROWS[10])
    x.append(ROWS[11:13].tolist())
    x.append([])
    ns.append("x", ROWS[13:])
    assert_same(view, ROWS[:10])
    for handle in (x, other, pmgpu.open(ns.path)["x"]):
        assert_same(handle[...], ROWS)
        assert_same(handle.gather([9999, 0]), ROWS[[9999, 0]])
    assert x.query("count(*)").rows == [(ROWS.size,)]


def test_a_reader_keeps_its_length_until_it_refreshes(ns):
    ns["x"] = ROWS[:1000]
    reader = pmgpu.open(ns.path)
    x = reader["x"]
    sent = pickle.loads(pickle.dumps(x))
    ns["x"].append(ROWS[1000:])
    ns["x"][999] = 0
    for handle in (x, sent):
        assert handle[-1].tolist() == [0] * 6
        assert len(handle) == 1000
    reader.refresh()
    assert len(reader["x"]) == len(ROWS)


def test_a_handle_has_the_new_rows_in_other_processes_and_after_two_renames(ns):
    ns.append("x", [0, 1])
    sent, forked, renamed = ns["x"], ns["x"], ns["x"]
    ns.append("x", [2])
    assert pickle.loads(pickle.dumps(sent))[-1] == 2
    in_child(lambda: assert_same(forked[...], np.arange(3)))
    ns.rename("x", "y")
    assert len(renamed) == 2
    ns.rename("y", "x")
    assert len(renamed) == 3


def test_a_restore_takes_back_rows_of_no_bytes(disk):
    disk["x"] = np.zeros((3, 0))
    disk.snapshot("s")
    disk["x"].append(np.zeros((2, 0)))
    assert disk["x"].shape == (5, 0)
    disk.restore("s")
    assert disk["x"].shape == pmgpu.open(disk.path, snapshot="s")["x"].shape == (3, 0)


def test_appends_join_a_transaction(ns):
    ns["x"] = ROWS[:5]

    def change():
        for name in ("x", "new"):
            ns.append(name, ROWS[5:8])
            ns.append(name, ROWS[8:900])
        ns["x"][4] = ROWS[4]
        assert len(ns["x"]) == 5

    def change_and_fail():
        with ns.transaction():
            change()
            raise KeyError

    with pytest.raises(KeyError):
        change_and_fail()
    assert (list(ns), len(ns["x"])) == (["x"], 5)
    with ns.transaction():
        change()
    assert_same(ns["x"][...], ROWS[:900])
    assert_same(ns["new"][...], ROWS[5:900])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [(np.zeros((2, 5), np.int8), "have the shape"), ([0.5] * 6, "0.5"), ([300] * 6, "300")],
)
def test_rows_that_do_not_fit_are_refused(disk, rows, cause):
    disk["x"] = np.ones((1, 6), np.int8)
    with pytest.raises(ValueError, match=cause):
        disk["x"].append(rows)
    assert disk["x"].shape == (1, 6)


def test_threads_read_the_last_row_beside_appends(ns):
    ns["x"] = np.ones((1, 50))
    x = ns["x"]
    appending = threading.Thread(target=lambda: [x.append(np.ones(50)) for _ in range(300)])
    appending.start()
    while appending.is_alive():
        assert x[-1].sum() == 50
        assert x[:].all()
    assert len(x) == 301


def test_files_are_appended(tmp_path):
    path, file = tmp_path / "data.pm", tmp_path / "rows.npy"
    for part in (ROWS[:7], np.asfortranarray(ROWS[7:-1].astype(">f4")), ROWS[-1]):
        np.save(file, part)
        run_cli("import", path, "x", file, "--append")
    for wrong, cause in ((ROWS.astype("f8"), "has float64"), (ROWS[:, :5], "have the shape")):
        np.save(file, wrong)
        with pmgpu.open(path, "r+") as ns, pytest.raises(TypeError, match=cause):
            ns.import_file("x", file, append=True)
    assert_same(pmgpu.open(path)["x"][...], ROWS)


def test_the_fields_of_a_file_grow_together(disk, tmp_path):
    file = tmp_path / "records.npy"
    np.save(file, np.ones(3, [("a", "i4"), ("b", "f8", 2)]))
    disk.import_file("r", file, append=True)
    b = disk["r/b"]
    disk.import_file("r", file, append=True)
    np.save(file, np.ones(3, [("a", "i4")]))
    with pytest.raises(TypeError, match="no rows for 'r/b'"):
        disk.import_file("r", file, append=True)
    assert (disk["r/a"].shape, b.shape) == ((6,), (6, 2))


@pytest.mark.usefixtures("gpu")
def test_rows_come_from_a_gpu(ns):
    torch = pytest.importorskip("torch")
    rows = torch.as_tensor(ROWS, device="cuda")
    for part in (rows[:3], rows[3], rows[4:5000], rows[5000:].double()):
        ns.append("x", part)
        assert torch.equal(torch.from_dlpack(ns["x"].cuda()), rows[: len(ns["x"])])
    assert_same(ns["x"][...], ROWS)
