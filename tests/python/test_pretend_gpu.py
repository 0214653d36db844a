"""All that is done for a GPU but the CUDA calls, with the CPU in its place."""

import ctypes

import numpy as np
import pytest
from helpers import assert_same, behind

import pmgpu

VALUES = np.arange(6000, dtype=np.float32).reshape(-1, 3)


class DlpackTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
    )


@pytest.mark.usefixtures("pretend_gpu")
@pytest.mark.parametrize(
    ("version", "name", "offset"), [(None, b"dltensor", 0), ((1, 0), b"dltensor_versioned", 32)]
)
def test_dlpack_gives_a_cuda_tensor_that_owns_the_view(disk, version, name, offset):
    disk["x"] = VALUES
    view = disk["x"].cuda(5, gpu=3)
    assert view.__dlpack_device__() == (2, 3)
    assert view.__cuda_array_interface__["data"] == (view.address, False)
    assert_same(behind(view), VALUES[5:])
    with pytest.raises(BufferError):
        view.__dlpack__(dl_device=(1, 0))
    capsule = view.__dlpack__(stream=1, max_version=version)
    del view
    disk.close()

    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    pointer_in = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))
    tensor = DlpackTensor.from_address(pointer_in(capsule, name) + offset)
    assert (list(tensor.device), tensor.code, tensor.bits) == ([2, 3], 2, 32)
    assert tensor.shape[: tensor.ndim] == [1995, 3]
    assert ctypes.c_float.from_address(tensor.data).value == 15


@pytest.mark.usefixtures("small_pieces")
def test_copies_both_ways(ns, pretend_gpu):
    ns["x"] = pretend_gpu(VALUES)
    with ns.transaction() as tx:
        new = tx.create("y", VALUES.shape)
        new[:1001] = pretend_gpu(VALUES[:1001])
        new[1001:] = pretend_gpu(VALUES[1001:].astype(np.float64))
    assert_same(ns["y"][...], VALUES)
    copy = ns["x"].cuda(10, 900, copy=True)
    assert_same(behind(copy), VALUES[10:900])
    out = pretend_gpu(np.empty((4, 3), np.float32))
    ns["x"].read_into(out, 7)
    assert_same(out.host, VALUES[7:11])
    windows = [window for _, window in ns["x"].stream(300, cuda=True)]
    assert_same(np.concatenate([behind(window) for window in windows]), VALUES)
    with pytest.raises(ValueError, match="C-contiguous"):
        ns["z"] = pretend_gpu(VALUES.T)


def test_rows_land_where_the_indices_or_out_are(ns, pretend_gpu):
    ns["x"] = VALUES
    rows = np.array([5, 1999, 5])
    ns["x"].scatter([1999], pretend_gpu(np.ones((1, 3), np.float32)))
    ns["x"].scatter(pretend_gpu(rows[:1]), 2)
    wanted = np.float32([[2] * 3, [1] * 3, [2] * 3])
    gathered = ns["x"].gather(pretend_gpu(rows))
    assert_same(behind(gathered), wanted)
    assert_same(ns["x"].gather(rows, pretend_gpu(np.empty_like(wanted))).host, wanted)
    assert_same(ns["x"][pretend_gpu(rows)], wanted)


@pytest.mark.usefixtures("pretend_gpu")
def test_an_edit(ns):
    ns["x"] = VALUES
    with ns["x"].edit(100) as edit:
        view = edit.cuda()
        behind(view)[:] += 1
        assert edit.numpy()[0, 0] == 301
        edit.persist(stream=7)
    behind(view)[:] = 0
    assert_same(ns["x"][100:], VALUES[100:] + 1)


def test_a_state_on_both_processors(ns, pretend_gpu):
    state = {"weights": pretend_gpu(VALUES.copy()), "step": np.zeros(1)}
    for step in range(4):
        state["weights"].host[step] = state["step"][0] = -step
        ns.checkpoint("c").save(state, step, wait=False)
    loaded = ns["c"].load()
    assert_same(behind(loaded["weights"]), state["weights"].host)
    assert loaded["step"] == -3


def test_without_a_gpu_the_error_says_so(disk):
    if pmgpu.gpu_count() > 0:
        pytest.skip("there is a GPU")
    disk["x"] = VALUES
    for call in (disk["x"].cuda, lambda: disk["x"].query(on="gpu")):
        with pytest.raises(RuntimeError, match="no GPU can be used") as caught:
            call()
        assert caught.value.code == "no_gpu"
