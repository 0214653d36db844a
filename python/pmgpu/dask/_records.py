"""What a worker keeps in its shard's namespace. Nothing stays open between tasks."""

from __future__ import annotations

import json
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np

import pmgpu
from pmgpu.dask._shards import Shard
from pmgpu.errors import BadInputError, ShardLostError

PREFIX = ".dask/"
LEDGER = PREFIX + "ledger"
_IDENTITY = PREFIX + "shard"
_RECORD_VERSION = 1

_writers: dict[str, threading.Lock] = {}


def _writer_lock(shard: Shard) -> threading.Lock:
    return _writers.setdefault(shard.path, threading.Lock())


def read_record(ns: pmgpu.Namespace, name: str) -> dict[str, Any]:
    if name not in ns:
        return {}
    record: dict[str, Any] = json.loads(ns[name][...].tobytes())
    if record.pop("version") != _RECORD_VERSION:
        raise BadInputError(f"{name!r} was written by a newer pmgpu; upgrade")
    return record


def write_record(ns: pmgpu.Namespace, name: str, record: dict[str, Any]) -> None:
    text = json.dumps({"version": _RECORD_VERSION, **record})
    ns[name] = np.frombuffer(text.encode(), np.uint8)


@contextmanager
def opened(shard: Shard, *, write: bool = False) -> Iterator[pmgpu.Namespace]:
    with _writer_lock(shard) if write else nullcontext():
        try:
            ns = pmgpu.open(shard.path, "r+" if write else "r")
        except FileNotFoundError:
            raise ShardLostError(f"{shard} is lost: there is no such file") from None
        with ns:
            if read_record(ns, _IDENTITY).get("id") != shard.id:
                raise ShardLostError(f"{shard} is lost: another namespace is in its place")
            yield ns


def read_identity(shard: Shard) -> dict[str, Any]:
    """Its id, and the workers and ids of all shards, as far as it has them yet."""
    try:
        with pmgpu.open(shard.path) as ns:
            return read_record(ns, _IDENTITY)
    except FileNotFoundError:
        return {}


def create_identity(shard: Shard) -> str:
    with _writer_lock(shard), pmgpu.open(shard.path, "a") as ns:
        if _IDENTITY not in ns:
            write_record(ns, _IDENTITY, {"id": uuid.uuid4().hex})
        return str(read_record(ns, _IDENTITY)["id"])


def write_members(shard: Shard, members: list[list[str]]) -> list[list[str]]:
    """Returns those that it has now, which the first to write them decides."""
    with opened(shard, write=True) as ns:
        identity = read_record(ns, _IDENTITY)
        if "members" not in identity:
            with ns.transaction():
                write_record(ns, _IDENTITY, {**identity, "members": members})
                if shard.number == 0:
                    write_record(ns, LEDGER, {"objects": {}, "announced": [], "retired": []})
        return list(identity.get("members", members))
