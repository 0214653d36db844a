"""Running work where a shard lives, and noticing when that is gone."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

import distributed

from pmgpu.errors import Error, ShardLostError

_SECONDS_BETWEEN_LOOKS = 0.5


@dataclass(frozen=True)
class Shard:
    number: int
    worker: str
    """Its name, which outlasts a restart as an address does not."""
    path: str
    id: str = ""
    """Tells its namespace from another at that path."""

    def __str__(self) -> str:
        return f"shard {self.number} ({self.path!r} on worker {self.worker!r})"


Call = tuple[Any, ...]
"""A shard, a function that takes it first, and the other arguments."""


def addresses_by_name(client: Any) -> dict[str, str]:
    workers = client.scheduler_info(n_workers=-1)["workers"]
    return {str(worker["name"]): address for address, worker in workers.items()}


def addresses_of(client: Any, shards: Sequence[Shard]) -> dict[Shard, str]:
    present = addresses_by_name(client)
    for shard in shards:
        if shard.worker not in present:
            raise _lost(shard)
    return {shard: present[shard.worker] for shard in shards}


def run_at_home(shard: Shard, function: Callable[..., Any], *arguments: Any) -> Any:
    """A task. Dask may drop or relax where it was told to run one; it then passes the work on."""
    try:
        name = str(distributed.get_worker().name)
    except ValueError:
        return call_each(distributed.get_client(), [(shard, function, *arguments)])[0]
    if name != shard.worker:
        with distributed.worker_client() as client:
            return call_each(client, [(shard, function, *arguments)])[0]
    try:
        return function(shard, *arguments)
    except Error as error:
        if not isinstance(error, ShardLostError):
            error.args = (*error.args[:-1], f"{shard}: {error}")
        raise


def call_each(client: Any, calls: Sequence[Call]) -> list[Any]:
    homes = addresses_of(client, [call[0] for call in calls])
    futures = [
        client.submit(run_at_home, *call, workers=[homes[call[0]]], pure=False) for call in calls
    ]
    return collect(client, futures, homes)


def collect(client: Any, futures: Sequence[Any], homes: dict[Shard, str]) -> list[Any]:
    """Dask would wait for ever for a task whose only worker is gone."""
    pool = ThreadPoolExecutor(1)
    try:
        results = pool.submit(client.gather, list(futures))
        while not wait([results], _SECONDS_BETWEEN_LOOKS).done:
            present = set(addresses_by_name(client).values())
            for shard, address in homes.items():
                if address not in present:
                    raise _lost(shard)
        return list(results.result())
    except BaseException:
        client.cancel(list(futures))
        raise
    finally:
        pool.shutdown(wait=False)


def _lost(shard: Shard) -> ShardLostError:
    return ShardLostError(
        f"{shard} is lost: its worker has left the cluster; start one of that name where the "
        "namespace lies, and try again"
    )
