import json
import os
import tempfile
from pathlib import Path

import pytest
from helpers import PretendCudaArray

import pmgpu
from pmgpu import _handle, _native
from pmgpu._arrays import assigning, transfers


@pytest.fixture(params=["file", "memory"])
def path(request, tmp_path):
    """Where a namespace can go: on a disk, which is copied from, and on tmpfs, which is mapped."""
    if request.param == "file":
        yield tmp_path / "data.pm"
        return
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder) / "data.pm"


@pytest.fixture
def ns(path):
    with pmgpu.open(path, "a") as opened:
        yield opened


@pytest.fixture
def disk(tmp_path):
    """For what does not depend on the medium."""
    with pmgpu.open(tmp_path / "data.pm", "a") as opened:
        yield opened


@pytest.fixture(autouse=True)
def own_state_folder(monkeypatch, tmp_path_factory):
    """So that the tests' reads are not counted in the user's."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))


@pytest.fixture(autouse=True)
def small_jobs_take_the_gpu(monkeypatch):
    """Otherwise no test's job would be large enough to run there."""
    real = _handle.Handle.run_options
    monkeypatch.setattr(
        _handle.Handle, "run_options", lambda handle, named, runs=None: real(handle, named)
    )


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(transfers.SIZES, "piece", 96)
    monkeypatch.setattr(transfers.SIZES, "assigned_piece", 96)
    monkeypatch.setattr(transfers.SIZES, "wide_row", 64)
    monkeypatch.setattr(assigning, "_SMALL_ELEMENTS", 12)


@pytest.fixture
def pretend_gpu(monkeypatch):
    """The CPU stands in as the GPU, so that all but the CUDA calls run without one."""
    real = _handle.open_processor
    monkeypatch.setattr(_handle, "open_processor", lambda handle, _: real(handle, {"on": "cpu"}))
    monkeypatch.setattr(_native, "gpu_of_address", lambda _: 0)
    return PretendCudaArray


def _need(is_there, what):
    if is_there:
        return
    if os.environ.get("PMGPU_REQUIRE_GPU") == "1":
        pytest.fail(f"PMGPU_REQUIRE_GPU is set, and there is no {what}")
    pytest.skip(f"there is no {what}")


@pytest.fixture
def gpu():
    _need(pmgpu.gpu_count() > 0, "GPU")


@pytest.fixture
def cupy(gpu):
    try:
        import cupy
    except ImportError:
        _need(False, "CuPy")
    return cupy


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("PMGPU_TEST_DATA")
    if not folder:
        pytest.skip("PMGPU_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def expected(data):
    return json.loads((data / "expected.json").read_text())
