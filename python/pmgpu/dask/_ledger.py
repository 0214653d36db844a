"""Which versions of sharded objects count. The first shard alone decides that, in one commit.

A write is announced, then stores its parts under a version of its own, and is published only if the
announcement still stands. Parts whose version is neither announced nor published are garbage.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pmgpu.dask._records import PREFIX, opened, read_record, write_record
from pmgpu.dask._shards import Shard
from pmgpu.errors import ChangedError, NotFoundError

Manifest = dict[str, Any]

_LEDGER = PREFIX + "ledger"
_PARTS = PREFIX + "parts/"


def part_name(version: str, number: int) -> str:
    return f"{_PARTS}{version}/{number}"


def read(first: Shard) -> dict[str, Any]:
    with opened(first) as ns:
        return {"objects": {}, "announced": [], **read_record(ns, _LEDGER)}


@contextmanager
def _changing(first: Shard) -> Iterator[dict[str, Any]]:
    with opened(first, write=True) as ns:
        ledger = {"objects": {}, "announced": [], **read_record(ns, _LEDGER)}
        yield ledger
        write_record(ns, _LEDGER, ledger)


def announce(first: Shard, version: str) -> None:
    with _changing(first) as ledger:
        ledger["announced"] = sorted({*ledger["announced"], version})


def withdraw(first: Shard, version: str | None) -> None:
    """None is all of them. One that has been published stays."""
    with _changing(first) as ledger:
        ledger["announced"] = [each for each in ledger["announced"] if version not in (None, each)]


def publish(first: Shard, name: str, manifest: Manifest) -> None:
    with _changing(first) as ledger:
        if ledger["objects"].get(name) == manifest:  # Dask may run a task twice
            return
        if manifest["version"] not in ledger["announced"]:
            raise ChangedError(f"the write of {name!r} was given up by a vacuum; write it again")
        ledger["announced"].remove(manifest["version"])
        ledger["objects"][name] = manifest


def remove(first: Shard, name: str) -> None:
    with _changing(first) as ledger:
        if ledger["objects"].pop(name, None) is None:
            raise NotFoundError(f"{name!r} not found")


def versions_in_use(first: Shard) -> set[str]:
    ledger = read(first)
    return {*ledger["announced"], *(each["version"] for each in ledger["objects"].values())}


def _version_of(name: str) -> str | None:
    return name.removeprefix(_PARTS).partition("/")[0] if name.startswith(_PARTS) else None


def versions_stored(shard: Shard) -> set[str]:
    with opened(shard) as ns:
        return {version for version in map(_version_of, ns) if version is not None}


def drop_versions(shard: Shard, versions: frozenset[str]) -> None:
    with opened(shard, write=True) as ns, ns.transaction():
        for name in ns:
            if _version_of(name) in versions:
                del ns[name]
