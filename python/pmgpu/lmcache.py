"""A storage plug-in for LMCache, whose chunks outlast a restart. See docs/keyed-stores.md."""

from __future__ import annotations

import asyncio
import json
import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import torch
from lmcache.inprocess.v1.storage_backend.abstract_backend import StoragePluginInterface
from lmcache.utils import CacheEngineKey
from lmcache.v1.memory_management import MemoryFormat, MemoryObj

import pmgpu
from pmgpu.errors import DamagedError, Error, InvalidArgumentError

__all__ = ["Backend"]

_logger = logging.getLogger(__name__)


class Backend(StoragePluginInterface):  # type: ignore[misc]
    """Each chunk is two values of a cache: its bytes, and their shapes and types as JSON."""

    def __init__(
        self, dst_device: str, config: Any, metadata: Any, local_cpu_backend: Any, loop: Any
    ) -> None:
        super().__init__(dst_device, config, metadata, local_cpu_backend, loop)
        settings = config.extra_config
        if not {"pmgpu.path", "pmgpu.capacity"} <= settings.keys():
            raise InvalidArgumentError("extra_config needs pmgpu.path and pmgpu.capacity")
        if local_cpu_backend is None:
            raise InvalidArgumentError("pmgpu needs a worker whose max_local_cpu_size is above 0")
        path = str(settings["pmgpu.path"])
        if metadata.local_world_size > 1 and "{worker}" not in path:
            raise InvalidArgumentError("each worker needs a namespace; put {worker} in pmgpu.path")
        self._namespace = pmgpu.open(path.replace("{worker}", str(metadata.worker_id)), "a")
        self._store = self._namespace.kv("lmcache", settings["pmgpu.capacity"], cache=True)
        try:
            len(self._store)
        except DamagedError as error:
            _logger.warning("The cache starts empty: %s", error)
            self._store.clear()
        self._writer = ThreadPoolExecutor(1, "pmgpu-lmcache")
        self._lock = threading.Lock()
        self._waiting: set[CacheEngineKey] = set()

    def __str__(self) -> str:
        return "pmgpu"

    def get_allocator_backend(self) -> Any:
        return self.local_cpu_backend

    def contains(self, key: CacheEngineKey, pin: bool = False) -> bool:
        return all(map(self._store.touch if pin else self._store.__contains__, _names(key)))

    async def batched_async_contains(
        self, lookup_id: str, keys: list[CacheEngineKey], pin: bool = False
    ) -> int:
        return int(await asyncio.to_thread(self.batched_contains, keys, pin))

    def pin(self, key: CacheEngineKey) -> bool:
        """It is then the last to be evicted."""
        return self.contains(key, pin=True)

    def unpin(self, key: CacheEngineKey) -> bool:
        return self.contains(key)

    def exists_in_put_tasks(self, key: CacheEngineKey) -> bool:
        return key in self._waiting

    def batched_submit_put_task(
        self,
        keys: Sequence[CacheEngineKey],
        objs: list[MemoryObj],
        transfer_spec: Any = None,
        on_complete_callback: Callable[[CacheEngineKey], None] | None = None,
    ) -> list[Future[None]]:
        futures = []
        for key, chunk in zip(keys, objs, strict=True):
            with self._lock:
                if key in self._waiting:
                    continue
                self._waiting.add(key)
            chunk.ref_count_up()
            futures.append(self._writer.submit(self._put, key, chunk, on_complete_callback))
        return futures

    def _put(
        self, key: CacheEngineKey, chunk: MemoryObj, done: Callable[[CacheEngineKey], None] | None
    ) -> None:
        try:
            if not self.pin(key):
                self._store.put(_names(key), [_describe(chunk), _bytes_of(chunk)])
        except Exception:
            # LMCache does not look at the future.
            _logger.exception("Chunk %s was not stored", key.to_string())
            raise
        finally:
            chunk.ref_count_down()
            self._waiting.discard(key)
        if done is not None:
            done(key)

    def get_blocking(self, key: CacheEngineKey) -> MemoryObj | None:
        return self._get(key, waits_for_memory=True)

    async def batched_get_non_blocking(
        self, lookup_id: str, keys: list[CacheEngineKey], transfer_spec: Any = None
    ) -> list[MemoryObj]:
        chunks = []
        for key in keys:
            chunk = await asyncio.to_thread(self._get, key, waits_for_memory=False)
            if chunk is None:
                break
            chunk.pin()
            chunks.append(chunk)
        return chunks

    def _get(self, key: CacheEngineKey, *, waits_for_memory: bool) -> MemoryObj | None:
        description, data = _names(key)
        chunk = None
        try:
            if (text := self._store.get(description)) is not None:
                chunk = self._allocate(json.loads(text), waits_for_memory)
            if chunk is not None and self._store.get_many([data], [_bytes_of(chunk)])[0]:
                return chunk
        except Error as error:
            # The model can compute it again, and must be able to store it.
            _logger.warning("Chunk %s cannot be read, and is dropped: %s", key.to_string(), error)
            self._writer.submit(self.remove, key)
        if chunk is not None:
            chunk.ref_count_down()
        return None

    def _allocate(self, description: dict[str, Any], waits: bool) -> MemoryObj | None:
        chunk = self.local_cpu_backend.allocate(
            [torch.Size(shape) for shape in description["shapes"]],
            [getattr(torch, name) for name in description["types"]],
            MemoryFormat[description["format"]],
            busy_loop=waits,
        )
        if chunk is not None and description["positions"] is not None:
            chunk.metadata.cached_positions = torch.tensor(description["positions"])
        return chunk

    def remove(self, key: CacheEngineKey, force: bool = True) -> bool:
        return self._store.erase(_names(key)) > 0

    def clear(self) -> int:
        """Returns about how many tokens it had."""
        chunks = len(self._store) // 2
        self._writer.submit(self._store.clear).result()
        return chunks * int(self.config.chunk_size)

    def close(self) -> None:
        self._writer.shutdown()
        self._namespace.close()


def _names(key: CacheEngineKey) -> list[str]:
    return [f"description/{key.to_string()}", f"data/{key.to_string()}"]


def _bytes_of(chunk: MemoryObj) -> Any:
    return chunk.raw_tensor.view(torch.uint8).reshape(-1)[: chunk.get_size()]


def _describe(chunk: MemoryObj) -> bytes:
    positions = chunk.metadata.cached_positions
    description = {
        "shapes": [list(shape) for shape in chunk.get_shapes()],
        "types": [str(dtype).removeprefix("torch.") for dtype in chunk.get_dtypes()],
        "format": chunk.get_memory_format().name,
        "positions": None if positions is None else positions.tolist(),
    }
    return json.dumps(description).encode()
