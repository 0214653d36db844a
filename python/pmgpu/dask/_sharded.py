from __future__ import annotations

import importlib
import math
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import dask
import pyarrow as pa

from pmgpu import _native
from pmgpu._arrays.dtypes import dtype_name, numpy_dtype
from pmgpu._changes import checked_name
from pmgpu._options import RunOptions
from pmgpu._tables import cells, data_frames
from pmgpu._tables.arrow_out import schema_of
from pmgpu._tables.query import Clause, QueryResult, QueryText
from pmgpu._tables.table import warn
from pmgpu.dask import _ledger, _parts
from pmgpu.dask._ledger import Manifest, part_name
from pmgpu.dask._members import Paths, find_shards
from pmgpu.dask._shards import (
    Shard,
    addresses_by_name,
    addresses_of,
    call_each,
    collect,
    run_at_home,
)
from pmgpu.errors import Error, NotFoundError, ShardLostError, WrongTypeError

if TYPE_CHECKING:
    from typing_extensions import Unpack


class ShardedNamespace:
    """Arrays and tables whose rows are spread over the shards; see `pmgpu.dask.open`.

    Work on a shard runs on its worker. If that is gone, the work raises ShardLostError, until a
    worker of the same name is back. The first shard also has the list of objects.
    """

    def __init__(self, client: Any, shards: Sequence[Shard]) -> None:
        self._client = client
        self.shards = tuple(shards)

    def __repr__(self) -> str:
        return f"<pmgpu.dask.ShardedNamespace of {len(self.shards)} shards>"

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._objects()))

    def __contains__(self, name: object) -> bool:
        return name in self._objects()

    def __delitem__(self, name: str) -> None:
        self._on_first(_ledger.remove, checked_name(name))
        self._try_to_sweep()

    def from_dask(self, name: str, collection: Any, *, schema: Any = None) -> None:
        """Stores a Dask array or DataFrame, which replaces `name` once every shard has committed.

        `schema` gives pyarrow's types for a DataFrame whose meta does not tell them.
        """
        checked_name(name)
        version = uuid.uuid4().hex
        is_lazy = dask.is_dask_collection(collection)
        is_table = is_lazy and hasattr(collection, "dtypes") and collection.ndim == 2
        if not is_table and not (is_lazy and hasattr(collection, "chunks") and collection.ndim > 0):
            raise WrongTypeError(
                f"from_dask takes a Dask DataFrame or array with rows, not {type(collection)}"
            )
        addresses_of(self._client, self.shards)
        try:
            self._on_first(_ledger.announce, version)
            if is_table:
                manifest = self._write_table(version, collection, schema)
            else:
                manifest = self._write_array(version, collection)
            self._on_first(_ledger.publish, name, {**manifest, "version": version})
        except BaseException:
            with suppress(Error):
                self._on_first(_ledger.withdraw, version)
            raise
        finally:
            self._try_to_sweep()

    def to_dask(
        self, name: str, *, columns: Sequence[str] | None = None, cuda: bool = False
    ) -> Any:
        """A lazy array or DataFrame, in the stored parts. With `cuda`, blocks are CuPy's."""
        manifest = self._manifest(name)
        if manifest["kind"] == "array":
            if columns is not None:
                raise WrongTypeError(f"{name!r} is an array, which has no columns to choose")
            return self._lazy_array(name, manifest, cuda)
        if cuda:
            raise WrongTypeError(f"{name!r} is a table, and only arrays are read into GPU memory")
        meta = schema_of(manifest["columns"]).empty_table()
        chosen = meta.column_names if columns is None else list(columns)
        if missing := [column for column in chosen if column not in meta.column_names]:
            raise NotFoundError(f"table {name!r} has no column {missing[0]!r}")
        parts = self._lazy_parts(
            name, manifest, _parts.read_partition, chosen, manifest["nullable"]
        )
        return importlib.import_module("dask.dataframe").from_delayed(
            parts,
            meta=data_frames.to_frame(
                meta.select(chosen), manifest["nullable"], arrow_for_objects=True
            ),
            verify_meta=False,
        )

    def query(
        self,
        name: str,
        select: Clause = "count(*)",
        *,
        where: str = "",
        group_by: Clause = "",
        order_by: Clause = "",
        limit: int | None = None,
        **options: Unpack[RunOptions],
    ) -> QueryResult:
        """As `Table.query`. Each worker scans its shard, on its GPU if it has one."""
        text = QueryText(select, where, group_by, order_by, limit)
        native_text = text.native()
        manifest = self._manifest(name)
        by_shard: dict[Shard, list[str]] = {}
        for shard, part in self._parts_of(manifest["version"], len(manifest["rows"])):
            by_shard.setdefault(shard, []).append(part)
        calls = [
            (shard, _parts.query_parts, name, parts, text, options)
            for shard, parts in by_shard.items()
        ]
        packs, bytes_read, placements = zip(*call_each(self._client, calls), strict=True)
        merged = _native.merge_shards(native_text, [pack for own in packs for pack in own], cells)
        return QueryResult(*merged, sum(bytes_read), list(placements))

    def vacuum(self, *, force: bool = False) -> None:
        """Removes the parts of unfinished writes, as of one whose client died.

        A write that is still under way then fails. Parts that the first shard has never heard of
        mean that it is older than the rest, so they are refused unless `force` is given.
        """
        self._on_first(_ledger.withdraw, None)
        # Listed first: a version that is stored by then was announced before the ledger is read.
        stored = call_each(
            self._client, [(shard, _ledger.versions_stored) for shard in self.shards]
        )
        ledger = self._on_first(_ledger.read_durable)
        in_use = _ledger.published(ledger).union(ledger["announced"])
        unused = frozenset(ledger["retired"]).union(*stored) - in_use
        unknown = unused.difference(ledger["retired"], ledger.get("withdrawn", ()))
        if unknown and not force:
            raise ShardLostError(
                f"{self.shards[0]} knows nothing of {len(unknown)} of the objects that the shards "
                "have parts of, so it may be from an older backup; restore a newer one, or pass "
                "force=True to remove those parts"
            )
        self._drop(self.shards, unused)

    def _on_first(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return call_each(self._client, [(self.shards[0], function, *arguments)])[0]

    def _objects(self) -> dict[str, Manifest]:
        return dict(self._on_first(_ledger.read)["objects"])

    def _manifest(self, name: str) -> Manifest:
        objects = self._objects()
        if name not in objects:
            raise NotFoundError(
                f"{name!r} not found in the shards, which hold {sorted(objects)[:8]}"
            )
        return objects[name]

    def _parts_of(self, version: str, count: int) -> list[tuple[Shard, str]]:
        """Each shard has a run of them."""
        return [
            (self.shards[number * len(self.shards) // count], part_name(version, number))
            for number in range(count)
        ]

    def _write(
        self, version: str, pieces: Sequence[Any], write: Callable[..., Any], *arguments: Any
    ) -> list[Any]:
        places = self._parts_of(version, len(pieces))
        homes = addresses_of(self._client, [shard for shard, _ in places])
        tasks = []
        for (shard, part), piece in zip(places, pieces, strict=True):
            with dask.annotate(workers=[homes[shard]], allow_other_workers=False):
                tasks.append(_task(shard, write, part, piece, *arguments))
        return collect(self._client, self._client.compute(tasks, optimize_graph=False), homes)

    def _write_array(self, version: str, array: Any) -> Manifest:
        dtype = dtype_name(array.dtype)
        if any(map(math.isnan, array.shape[1:])):
            raise WrongTypeError(
                "the shape of the array's rows is unknown; call compute_chunk_sizes()"
            )
        if any(len(chunks) > 1 for chunks in array.chunks[1:]):
            rows_at_once = {} if math.isnan(array.shape[0]) else {0: "auto"}
            array = array.rechunk({**rows_at_once, **dict.fromkeys(range(1, array.ndim), -1)})
        row_shape = tuple(map(int, array.shape[1:]))
        rows = self._write(
            version, array.to_delayed().ravel(), _parts.write_block, dtype, row_shape
        )
        return {"kind": "array", "dtype": dtype, "row_shape": list(row_shape), "rows": rows}

    def _write_table(self, version: str, frame: Any, schema: Any) -> Manifest:
        if schema is None:
            schema = _schema_for(frame)
        written = self._write(version, frame.to_delayed(), _parts.write_partition, schema)
        warn(written[0]["warnings"])
        return {
            "kind": "table",
            "columns": written[0]["columns"],
            "nullable": sorted({name for part in written for name in part["nullable"]}),
            "rows": [part["rows"] for part in written],
        }

    def _lazy_parts(
        self, name: str, manifest: Manifest, read: Callable[..., Any], *arguments: Any
    ) -> list[Any]:
        present = addresses_by_name(self._client)
        tasks = []
        for shard, part in self._parts_of(manifest["version"], len(manifest["rows"])):
            # Dask drops annotations as it fuses tasks, but runs a task where its inputs are. So
            # each gets a token from its worker. It still runs, and says so, if that is lost.
            home = [present.get(shard.worker, shard.worker)]
            token = self._client.submit(int, workers=home, allow_other_workers=True, pure=False)
            tasks.append(_task(shard, read, token, name, part, *arguments))
        return tasks

    def _lazy_array(self, name: str, manifest: Manifest, cuda: bool) -> Any:
        arrays = importlib.import_module("dask.array")
        dtype = numpy_dtype(manifest["dtype"])
        meta = importlib.import_module("cupy" if cuda else "numpy").empty(0, dtype)
        blocks = self._lazy_parts(name, manifest, _parts.read_block, cuda)
        return arrays.concatenate(
            [
                arrays.from_delayed(block, (rows, *manifest["row_shape"]), dtype, meta)
                for block, rows in zip(blocks, manifest["rows"], strict=True)
            ]
        )

    def _drop(self, shards: Sequence[Shard], versions: frozenset[str]) -> None:
        call_each(self._client, [(shard, _ledger.drop_versions, versions) for shard in shards])
        if len(shards) == len(self.shards):
            self._on_first(_ledger.forget, versions)

    def _try_to_sweep(self) -> None:
        """What stays is swept after the next write."""
        present = addresses_by_name(self._client)
        with suppress(Error):
            if retired := frozenset(self._on_first(_ledger.read_durable)["retired"]):
                self._drop([shard for shard in self.shards if shard.worker in present], retired)


def _task(shard: Shard, function: Callable[..., Any], *arguments: Any) -> Any:
    key = f"pmgpu-{function.__name__}-{uuid.uuid4().hex}"
    return dask.delayed(run_at_home)(shard, function, *arguments, dask_key_name=key)


def _schema_for(frame: Any) -> Any:
    """Objects and categories take their type from the first partition, and are otherwise text."""

    def is_unknown(kind: Any) -> bool:
        return bool(pa.types.is_null(kind) or pa.types.is_dictionary(kind))

    schema = sample = data_frames.schema_of(frame._meta)
    if any(map(is_unknown, schema.types)):
        sample = data_frames.schema_of(frame.partitions[0].compute())
    fields = []
    for name, kind in zip(schema.names, schema.types, strict=True):
        if is_unknown(kind):
            kind = sample.field(name).type
        if pa.types.is_dictionary(kind):
            kind = kind.value_type
        if pa.types.is_decimal(kind):
            kind = pa.decimal128(38, kind.scale)
        fields.append((name, pa.large_string() if pa.types.is_null(kind) else kind))
    return pa.schema(fields)


def open(client: Any, paths: Paths) -> ShardedNamespace:
    """Opens the shards, or creates one for each worker.

    `paths` maps workers' names to their namespaces, or is one path for all workers, in which
    "{worker}" stands for the name. The shards are fixed once they are made.
    """
    return ShardedNamespace(client, find_shards(client, paths))
