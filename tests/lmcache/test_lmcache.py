"""Through LMCache's own storage manager, which loads the plug-in by name."""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

os.environ["LMCACHE_TRACK_USAGE"] = "false"

import pytest
import torch
from lmcache.inprocess.v1.config import LMCacheEngineConfig
from lmcache.inprocess.v1.event_manager import EventManager
from lmcache.inprocess.v1.metadata import LMCacheMetadata
from lmcache.inprocess.v1.storage_backend.storage_manager import StorageManager
from lmcache.utils import CacheEngineKey
from lmcache.v1.memory_management import MemoryFormat

import pmgpu

SHAPE = torch.Size([2, 4, 256, 128])


@contextmanager
def started(path, capacity="64M", workers=1):
    config = LMCacheEngineConfig.from_defaults(
        local_cpu=False,
        max_local_cpu_size=0.1,
        storage_plugins=["pmgpu"],
        extra_config={
            "storage_plugin.pmgpu.module_path": "pmgpu.lmcache",
            "storage_plugin.pmgpu.class_name": "Backend",
            "pmgpu.path": str(path),
            "pmgpu.capacity": capacity,
        },
    )
    metadata = LMCacheMetadata(
        "model", workers, workers, workers - 1, workers - 1, torch.bfloat16, (4, 2, 256, 2, 64)
    )
    manager = StorageManager(config, metadata, EventManager())
    try:
        yield manager
    finally:
        manager.close()


def key(number):
    return CacheEngineKey("model", 1, 0, number, torch.bfloat16)


def values(number):
    return torch.randn(SHAPE, generator=torch.Generator().manual_seed(number)).bfloat16()


def store(manager, numbers):
    for number in numbers:
        chunk = manager.allocate(SHAPE, torch.bfloat16, MemoryFormat.KV_2LTD)
        chunk.tensor.copy_(values(number))
        chunk.metadata.cached_positions = torch.arange(number, number + 256)
        manager.batched_put([key(number)], [chunk])
        while manager.storage_backends["pmgpu"].exists_in_put_tasks(key(number)):
            time.sleep(0.001)


def is_whole(chunk, number):
    same = (
        torch.equal(chunk.tensor, values(number)) and chunk.metadata.cached_positions[0] == number
    )
    chunk.ref_count_down()
    return same


def test_what_was_cached_is_there_after_a_kill(tmp_path):
    program = f"""
from test_lmcache import *
with started({str(tmp_path / "cache.pm")!r}) as manager:
    store(manager, range(10))
    os.kill(os.getpid(), 9)
"""
    assert (
        subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parent).returncode == -9
    )
    with started(tmp_path / "cache.pm") as manager:
        assert manager.batched_contains([key(number) for number in range(12)])[0] == 10
        assert all(is_whole(manager.get(key(number)), number) for number in range(10))
        assert manager.get(key(10)) is None
        assert manager.remove(key(3), ["pmgpu"]) == 1
        assert not manager.contains(key(3), ["pmgpu"])
        assert manager.clear(["pmgpu"]) == 9 * 256
        assert not manager.contains(key(4), ["pmgpu"])


def test_a_full_cache_keeps_what_was_looked_up_and_frees_its_buffers(tmp_path):
    with started(tmp_path / "cache.pm", "16M") as manager:
        for number in range(300):
            store(manager, [number])
            assert manager.contains(key(0), pin=True) == "pmgpu"
        assert not manager.contains(key(1))
        assert is_whole(manager.get(key(0)), 0)
        assert is_whole(manager.get(key(299)), 299)


def test_prefetching_stops_at_the_first_miss(tmp_path):
    with started(tmp_path / "cache.pm") as manager:
        store(manager, [0, 1, 3])
        backend, keys = manager.storage_backends["pmgpu"], [key(number) for number in range(4)]
        assert asyncio.run(backend.batched_async_contains("id", keys, pin=True)) == 2
        chunks = asyncio.run(backend.batched_get_non_blocking("id", keys))
        assert [chunk.unpin() and is_whole(chunk, i) for i, chunk in enumerate(chunks)] == [
            True
        ] * 2


def test_a_damaged_chunk_is_a_miss_and_can_be_stored_again(tmp_path):
    path = tmp_path / "cache.pm"
    pmgpu.open(path, "x", parity=False).close()
    with started(path) as manager:
        store(manager, [0])
    stored = bytearray(path.read_bytes())
    stored[stored.index(values(0).view(torch.uint8).numpy().tobytes()[-9000:])] ^= 1
    path.write_bytes(stored)
    with started(path) as manager:
        assert manager.get(key(0)) is None
    with started(path) as manager:
        store(manager, [0])
        assert is_whole(manager.get(key(0)), 0)


@pytest.mark.parametrize(("name", "made"), [("cache-{worker}.pm", ["cache-1.pm"]), ("one.pm", [])])
def test_each_worker_needs_a_namespace(tmp_path, name, made):
    with started(tmp_path / name, workers=2) as manager:
        assert ("pmgpu" in manager.storage_backends) == bool(made)
    assert [file.name for file in tmp_path.iterdir()] == made
