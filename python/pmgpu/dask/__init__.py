"""Arrays and tables sharded over one namespace for each worker of a Dask cluster."""

from pmgpu.dask._sharded import ShardedNamespace, open
from pmgpu.dask._shards import Shard

__all__ = ["Shard", "ShardedNamespace", "open"]
