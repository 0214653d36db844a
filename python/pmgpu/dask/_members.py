"""Finding the shards of a cluster, or making them."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from pmgpu._files import FilePath
from pmgpu.dask import _records
from pmgpu.dask._shards import Shard, addresses_by_name, call_each
from pmgpu.errors import InvalidArgumentError

Paths = FilePath | Mapping[Any, FilePath]


def find_shards(client: Any, paths: Paths) -> list[Shard]:
    present = addresses_by_name(client)
    named = {str(key): path for key, path in paths.items()} if isinstance(paths, Mapping) else None

    def shard(number: int, worker: str, id: str = "") -> Shard:
        if named is not None and worker not in named:
            raise InvalidArgumentError(f"shard {number} is on worker {worker!r}, which has no path")
        path = str(paths).replace("{worker}", worker) if named is None else named[worker]
        return Shard(number, worker, os.fspath(path), id)

    workers = sorted(present, key=lambda name: (len(name), name)) if named is None else list(named)
    candidates = [shard(number, worker) for number, worker in enumerate(workers)]
    asked = [each for each in candidates if each.worker in present]
    identities = call_each(client, [(each, _records.read_identity) for each in asked])
    # Every shard lists all of them, so that the loss of any one shows.
    lists = [identity["members"] for identity in identities if "members" in identity]
    members = lists[0] if lists else _create(client, candidates, present)
    shards = [shard(number, worker, id) for number, (worker, id) in enumerate(members)]
    told = {identity["id"] for identity in identities if "members" in identity}
    made = (
        {identity.get("id") for identity in identities} if lists else {each.id for each in shards}
    )
    for each in shards:
        if each.id in made - told:
            lists += call_each(client, [(each, _records.write_members, members)])
        if any(other != members for other in lists):
            raise InvalidArgumentError("these paths hold shards of different sharded namespaces")
    return shards


def _create(client: Any, shards: list[Shard], present: dict[str, str]) -> list[list[str]]:
    if not shards:
        raise InvalidArgumentError("the cluster has no workers yet; wait for them first")
    for shard in shards:
        if present.get(shard.worker) == shard.worker:
            raise InvalidArgumentError(
                f"the worker at {shard.worker} has no name by which to find it after a restart; "
                "start it with --name"
            )
    # One at a time, in case two paths are one file.
    ids = [call_each(client, [(shard, _records.create_identity)])[0] for shard in shards]
    if len(set(ids)) < len(ids):
        raise InvalidArgumentError("two workers would share one file; put {worker} in the path")
    return [[shard.worker, id] for shard, id in zip(shards, ids, strict=True)]
