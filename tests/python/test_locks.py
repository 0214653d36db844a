"""Where locks do not reach other hosts, by a recorded mount table."""

import pytest
from helpers import run_python

import pmgpu

# Before any thread starts, since only the thread that asks gets the new mount namespace.
ON_NFS_WITHOUT_LOCKS = """
    import ctypes, os, sys
    libc = ctypes.CDLL(None)
    NEWNS, BIND, PRIVATE_TREE = 0x20000, 0x1000, 0x44000
    if libc.unshare(NEWNS) or libc.mount(None, b"/", None, PRIVATE_TREE, None):
        sys.exit(77)
    os.environ.pop("PMGPU_SINGLE_HOST", None)
    os.chdir(sys.argv[1])
    with open("/proc/self/mountinfo") as real, open("mountinfo", "w") as recorded:
        for line in real:
            print(line.split(" - ")[0], "- nfs server:/data rw,vers=3,nolock", file=recorded)
    assert libc.mount(b"mountinfo", b"/proc/self/mountinfo", None, BIND, None) == 0
    import pytest, pmgpu
    refused = pytest.raises(pmgpu.errors.ReadOnlyError, match="nolock.*PMGPU_SINGLE_HOST=1")
"""


def run_on_nfs(source, folder):
    done = run_python(ON_NFS_WITHOUT_LOCKS + source, folder, check=False)
    if done.returncode == 77:
        pytest.skip("this user may not make a mount namespace")
    assert done.returncode == 0, done.stderr


def test_writing_takes_the_word_that_there_is_one_host(tmp_path):
    with pmgpu.open(tmp_path / "data.pm", "x") as ns:
        ns["x"] = [1, 2]
    source = """
    for mode in ("r+", "a", "w", "x"):
        with refused:
            pmgpu.open("data.pm", mode)
    assert list(pmgpu.open("data.pm")["x"][...]) == [1, 2]
    os.environ["PMGPU_SINGLE_HOST"] = "1"
    with pmgpu.open("data.pm", "a") as ns:
        ns["y"] = [3]
    """
    run_on_nfs(source, tmp_path)
    with pmgpu.open(tmp_path / "data.pm") as ns:
        assert list(ns) == ["x", "y"]


def test_so_do_shards(tmp_path):
    source = """
    import distributed, pmgpu.dask
    options = dict(processes=False, n_workers=1, dashboard_address=None, host="127.0.0.1")
    with distributed.Client(protocol="tcp://", **options) as client:
        with refused:
            pmgpu.dask.open(client, os.path.abspath("shard-{worker}.pm"))
        os.environ["PMGPU_SINGLE_HOST"] = "1"
        pmgpu.dask.open(client, os.path.abspath("shard-{worker}.pm"))
    """
    run_on_nfs(source, tmp_path)
    assert len(list(tmp_path.glob("shard-*.pm"))) == 1
