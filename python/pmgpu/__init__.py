"""Named arrays, graphs and tables on persistent memory or NVMe, as plain memory for GPUs."""

from pmgpu import _native
from pmgpu._arrays.array import Array
from pmgpu._arrays.edit import Edit
from pmgpu._arrays.exports import CudaArray
from pmgpu._attributes import Attributes
from pmgpu._checkpoints.checkpoint import Checkpoint
from pmgpu._devices import DeviceInfo, PlaceReport
from pmgpu._graphs.graph import BfsResult, ComponentsResult, Graph, PageRankResult, SsspResult
from pmgpu._namespace import CheckReport, Group, Namespace, NamespaceInfo, SnapshotInfo, open
from pmgpu._options import PathChoice, Placement
from pmgpu._records.keyed_store import KeyedStore
from pmgpu._records.log import Log
from pmgpu._tables.query import QueryResult
from pmgpu._tables.table import Column, Table
from pmgpu._transaction import NewArray, Transaction
from pmgpu.errors import (
    BusyError,
    ChangedError,
    DamagedError,
    DeviceMissingError,
    Error,
    ShardLostError,
)

__version__: str = _native.version

__all__ = [
    "Array",
    "Attributes",
    "BfsResult",
    "BusyError",
    "ChangedError",
    "CheckReport",
    "Checkpoint",
    "Column",
    "ComponentsResult",
    "CudaArray",
    "DamagedError",
    "DeviceInfo",
    "DeviceMissingError",
    "Edit",
    "Error",
    "Graph",
    "Group",
    "KeyedStore",
    "Log",
    "Namespace",
    "NamespaceInfo",
    "NewArray",
    "PageRankResult",
    "PathChoice",
    "PlaceReport",
    "Placement",
    "QueryResult",
    "ShardLostError",
    "SnapshotInfo",
    "SsspResult",
    "Table",
    "Transaction",
    "gpu_count",
    "open",
]


def gpu_count() -> int:
    """0 where there is no GPU or no driver, and in a build without CUDA."""
    return _native.gpu_count()
