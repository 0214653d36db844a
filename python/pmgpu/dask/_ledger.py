"""Which versions of sharded objects count. The first shard alone decides that, in one commit.

A write is announced, then stores its parts under a version of its own, and is published only if the
announcement still stands. Only the parts of versions that the ledger has retired are removed
unasked: it may be an old one, from a backup.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pmgpu
from pmgpu.dask._records import LEDGER, PREFIX, opened, read_record, write_record
from pmgpu.dask._shards import Shard
from pmgpu.errors import ChangedError, NotFoundError, ShardLostError

Manifest = dict[str, Any]

_PARTS = PREFIX + "parts/"


def part_name(version: str, number: int) -> str:
    return f"{_PARTS}{version}/{number}"


def _read_from(ns: pmgpu.Namespace, first: Shard) -> dict[str, Any]:
    if ledger := read_record(ns, LEDGER):
        return ledger
    raise ShardLostError(
        f"{first} has lost the list of objects, {LEDGER!r}; restore it from a backup"
    )


def read(first: Shard) -> dict[str, Any]:
    with opened(first) as ns:
        return _read_from(ns, first)


def read_durable(first: Shard) -> dict[str, Any]:
    """A reader may see a commit that a power cut would still undo; a writer does not."""
    with opened(first, write=True) as ns:
        return _read_from(ns, first)


@contextmanager
def _changing(first: Shard) -> Iterator[dict[str, Any]]:
    with opened(first, write=True) as ns:
        ledger = _read_from(ns, first)
        yield ledger
        write_record(ns, LEDGER, ledger)


def published(ledger: dict[str, Any]) -> set[str]:
    return {each["version"] for each in ledger["objects"].values()}


def announce(first: Shard, version: str) -> None:
    with _changing(first) as ledger:
        ledger["announced"] = sorted({*ledger["announced"], version})


def withdraw(first: Shard, version: str | None) -> None:
    """None is all that are announced. One that has been published stays."""
    with _changing(first) as ledger:
        versions = set(ledger["announced"] if version is None else [version]) - published(ledger)
        ledger["announced"] = sorted(set(ledger["announced"]) - versions)
        ledger["retired"] = sorted({*ledger["retired"], *versions})
        # Their tasks may still store parts, long after the others have been removed.
        ledger["withdrawn"] = sorted({*ledger.get("withdrawn", ()), *versions})


def publish(first: Shard, name: str, manifest: Manifest) -> None:
    with _changing(first) as ledger:
        if manifest["version"] in published(ledger):  # Dask may run a task twice
            return
        if manifest["version"] not in ledger["announced"]:
            raise ChangedError(f"the write of {name!r} was given up by a vacuum; write it again")
        ledger["announced"].remove(manifest["version"])
        if name in ledger["objects"]:
            ledger["retired"].append(ledger["objects"][name]["version"])
        ledger["objects"][name] = manifest


def remove(first: Shard, name: str) -> None:
    with _changing(first) as ledger:
        if name not in ledger["objects"]:
            raise NotFoundError(f"{name!r} not found")
        ledger["retired"].append(ledger["objects"].pop(name)["version"])


def forget(first: Shard, versions: frozenset[str]) -> None:
    with _changing(first) as ledger:
        ledger["retired"] = sorted(set(ledger["retired"]) - versions)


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
