import datetime as dt
import os
import time
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest

import pmgpu
import pmgpu.dask
from pmgpu.dask import _ledger

WORKERS = 3


@pytest.fixture(scope="module")
def client():
    settings = {
        # Stealing moves tasks by timing, and would blur where they are placed.
        "distributed.scheduler.work-stealing": False,
        # A stopped worker keeps its nanny, however long it takes to come back.
        "distributed.deploy.lost-worker-timeout": "1h",
    }
    with (
        dask.config.set(settings),
        distributed.LocalCluster(
            n_workers=WORKERS, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as connected,
    ):
        yield connected


@pytest.fixture
def shards(client, tmp_path):
    return pmgpu.dask.open(client, tmp_path / "shard-{worker}.pm")


def parts_in(shard):
    with pmgpu.open(shard.path) as ns:
        return [name for name in ns if name.startswith(".dask/parts/")]


def stop_worker(client, name):
    nanny = client.cluster.workers[name]
    # A running nanny would restart its worker at once.
    nanny.status = distributed.Status.starting
    client.sync(nanny.kill)
    while name in [each["name"] for each in client.scheduler_info()["workers"].values()]:
        time.sleep(0.05)


def start_worker(client, name):
    nanny = client.cluster.workers[name]
    client.sync(nanny.instantiate)
    nanny.status = distributed.Status.running
    client.wait_for_workers(WORKERS)


def random_frame(rows=3000):
    random = np.random.default_rng(5)
    frame = pd.DataFrame(
        {
            # Constant within each partition, which a plan makes use of.
            "run": np.arange(rows) // 500,
            "twin": np.arange(rows) // 500,
            "city": random.choice(["Oslo", "Åre", "", None], rows),
            "big": random.integers(-(2**62), 2**63, rows),
            "count": pd.array(random.integers(0, 9, rows), "Int64"),
            "real": random.normal(size=rows) * 10.0 ** random.integers(-3, 9, rows),
            "price": [
                Decimal(int(each)) / 100 + Decimal("0.00")
                for each in random.integers(9999, size=rows)
            ],
            "day": [dt.date(2024, 1, int(each)) for each in random.integers(1, 9, rows)],
            "flag": random.random(rows) < 0.5,
        }
    )
    frame.loc[:700, "count"] = None
    frame.loc[2600:, "city"] = "Zug"
    return frame


def as_dask(frame, partitions):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_pandas(frame, npartitions=partitions)


QUERIES = [
    {},
    {"select": "sum(big), avg(big), sum(real), avg(real), min(city), max(day), sum(price)"},
    {"select": 'count("count"), sum("count"), min("count"), max(real)', "group_by": "city, flag"},
    {"select": "twin + count(*), run + 1, sum(price) / sum(flag)", "group_by": "run, twin"},
    {
        "select": "sum(price * price) as p",
        "group_by": "day, city",
        "order_by": "p desc",
        "limit": 5,
    },
    {"group_by": '"count"', "order_by": "avg(real) desc", "where": "city in ('Zug', 'Åre')"},
    {"group_by": "real", "select": "", "limit": 50},
    {"group_by": "big % 7", "select": "max(price) - min(price)", "where": "run >= 4"},
    {"select": "count(*), sum(real), max(city)", "where": "run > 99"},
    {"group_by": "city", "where": "city < 'P' and day > '2030-01-01'"},
    {"group_by": "city", "order_by": "city desc nulls first", "select": "sum(city = 'Oslo')"},
]


def test_the_distributed_query_equals_the_single_one(shards, disk):
    frame = random_frame()
    disk["t"] = frame
    shards.from_dask("t", as_dask(frame, 6))
    assert [len(parts_in(shard)) for shard in shards.shards] == [2, 2, 2]
    for query in QUERIES:
        found, wanted = shards.query("t", **query), disk["t"].query(**query)
        assert (found.columns, found.groups) == (wanted.columns, wanted.groups)
        assert found.rows == wanted.rows, query
        assert len(found.placements) == WORKERS
    with pytest.raises(ValueError, match=r"(?s)shard \d .* did you mean .price"):
        shards.query("t", "sum(prize)")


def test_a_table_comes_back(shards):
    frame = random_frame()
    lazy = as_dask(frame, 4)
    shards.from_dask("t", lazy[lazy.run != 3])
    wanted = frame[frame.run != 3].reset_index(drop=True)
    found = shards.to_dask("t").compute().reset_index(drop=True)
    assert found["count"].dtype == "Int64"
    for name in frame:
        assert found[name].dropna().to_dict() == wanted[name].dropna().to_dict()
    assert shards.to_dask("t", columns=["run"]).run.sum().compute() == wanted.run.sum()


def test_an_array_comes_back(client, shards, disk):
    values = np.random.default_rng(1).random((700, 30), np.float32)
    shards.from_dask("x", da.from_array(values, chunks=(100, -1)))
    lazy = shards.to_dask("x")
    assert (lazy.chunks, lazy.dtype) == (((100,) * 7, (30,)), np.float32)
    assert np.array_equal(lazy.compute(), values)

    # Dask is free to run a task elsewhere, which must then pass the work on.
    def worker_of(_):
        return str(distributed.get_worker().name)

    away = client.submit(pmgpu.dask._shards.run_at_home, shards.shards[2], worker_of, workers=[0])
    assert away.result() == "2"

    disk["x"] = values
    query = {"select": "count(*), sum(values)", "where": "values <= 0.1"}
    assert shards.query("x", **query).rows == disk["x"].query(**query).rows

    shards.from_dask("x", lazy.T + 1)
    shards.from_dask("x", shards.to_dask("x")[da.from_array(values[0], 10) > 0.5])
    assert np.array_equal(shards.to_dask("x").compute(), values.T[values[0] > 0.5] + 1)
    with pytest.raises(pmgpu.ChangedError, match="'x' has been replaced"):
        lazy.compute()
    del shards["x"]
    assert list(shards) == []
    assert not any(map(parts_in, shards.shards))
    with pytest.raises(KeyError, match="'x' not found"):
        shards.to_dask("x")


def test_tasks_run_where_their_shard_lives(client, shards):
    shards.from_dask("x", da.arange(240, chunks=10))
    shards.from_dask("t", dd.from_pandas(pd.DataFrame({"a": range(240)}), npartitions=24))
    for lazy in ((shards.to_dask("x") * 2).sum(), (shards.to_dask("t").a * 2).sum()):
        with distributed.get_task_stream(client) as ran:
            assert lazy.compute() == 240 * 239
        assert len(ran.data) >= 24
        assert not [task for task in ran.data if "run_at_home" in str(task["key"])]


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ({"x": 1}, {"x": 3, "y": 4}),
        (None, dt.date(2024, 1, 1)),
        (dt.date(2024, 1, 1), dt.datetime(2024, 1, 1, 12)),
        (True, 2.5),
    ],
)
def test_a_later_partition_is_never_bent_to_the_first(shards, first, later):
    def partition(number):
        return pd.DataFrame({"a": pd.Series([[first, later][number]], dtype=object)})

    with dask.config.set({"dataframe.convert-string": False}):
        lazy = dd.from_map(partition, [0, 1], meta=partition(0).iloc[:0])
        with pytest.raises(TypeError, match=r"shard 1 .*column 'a"):
            shards.from_dask("t", lazy)


def test_other_collections(shards):
    frame = dd.from_pandas(pd.DataFrame({"a": [2, 10, 9]}), npartitions=2)
    shards.from_dask("t", frame.astype("category"))
    assert shards.query("t", "max(a)").rows == [(10,)]
    with pytest.raises(TypeError, match="takes a Dask DataFrame"):
        shards.from_dask("t", frame.a)
    with pytest.raises(TypeError, match="float64 does not fit the array's int64"):
        shards.from_dask("x", da.arange(6, chunks=3).map_blocks(lambda b: b / 2, dtype=int))


def test_an_old_or_missing_ledger_costs_the_other_shards_nothing(shards):
    first = Path(shards.shards[0].path)
    backup = first.read_bytes()
    shards.from_dask("x", da.arange(3, chunks=1))
    newer = first.read_bytes()
    first.write_bytes(backup)
    shards.from_dask("y", da.ones(1))
    with pytest.raises(pmgpu.ShardLostError, match="older backup"):
        shards.vacuum()
    with pmgpu.open(first, "r+") as ns:
        del ns[".dask/ledger"]
    with pytest.raises(pmgpu.ShardLostError, match="has lost the list of objects"):
        shards.from_dask("y", da.ones(1))
    first.write_bytes(newer)
    assert shards.to_dask("x").compute().tolist() == [0, 1, 2]
    first.write_bytes(backup)
    shards.vacuum(force=True)
    assert not any(parts_in(shard) for shard in shards.shards)


def test_a_write_shows_only_once_every_shard_has_it(client, shards, tmp_path):
    shards.from_dask("x", da.zeros(30, chunks=10))
    gate = tmp_path / "go on"

    def last_waits(block, block_id=None):
        while block_id == (2,) and not gate.exists():
            time.sleep(0.02)
        return block

    def write_and_stop_short(pool):
        gate.unlink(missing_ok=True)
        ones = da.ones(30, chunks=10).map_blocks(last_waits, dtype=float)
        writing = pool.submit(shards.from_dask, "x", ones)
        while [len(parts_in(shard)) for shard in shards.shards] != [2, 2, 1]:
            assert not writing.done()
            time.sleep(0.02)
        assert shards.query("x", "sum(values)").rows == [(0,)]
        return writing

    with ThreadPoolExecutor() as pool:
        writing = write_and_stop_short(pool)
        shards.vacuum()
        gate.touch()
        with pytest.raises(pmgpu.ChangedError, match="given up by a vacuum"):
            writing.result()
        writing = write_and_stop_short(pool)
        shards.from_dask("other", da.ones(1))
        gate.touch()
        writing.result()
    assert shards.query("x", "sum(values)").rows == [(30,)]


def test_a_failed_write_leaves_the_old_object_and_no_garbage(client, shards):
    shards.from_dask("t", dd.from_pandas(pd.DataFrame({"a": range(6)}), npartitions=3))
    lying = dd.from_map(
        lambda a: pd.DataFrame({"a": [a]}), [1, 2, 2.5], meta={"a": int}, enforce_metadata=False
    )
    with pytest.raises(TypeError, match=r"shard 2 .* correct its meta"):
        shards.from_dask("t", lying)
    assert shards.query("t").rows == [(6,)]
    # The other shards' tasks are cancelled, but run to their end.
    while any(client.run(lambda dask_worker: dask_worker.state.executing_count).values()):
        time.sleep(0.02)
    shards.vacuum()
    assert [len(parts_in(shard)) for shard in shards.shards] == [1, 1, 1]
    assert _ledger.read(shards.shards[0])["announced"] == []


@pytest.mark.parametrize("lost", [0, 2])
def test_a_lost_worker_is_named_and_a_restarted_one_serves_again(client, shards, tmp_path, lost):
    shards.from_dask("x", da.arange(30, chunks=10))
    lazy = shards.to_dask("x")
    stop_worker(client, lost)
    try:
        reopened = pmgpu.dask.open(client, tmp_path / "shard-{worker}.pm")
        assert reopened.shards == shards.shards
        for call in (
            lambda: reopened.query("x"),
            lambda: shards.from_dask("x", da.ones(30, chunks=10)),
            lazy.compute,
        ):
            with pytest.raises(pmgpu.ShardLostError, match=rf"shard {lost} \(.*shard-{lost}\.pm"):
                call()
    finally:
        start_worker(client, lost)
    assert shards.query("x", "sum(values)").rows == [(435,)]
    assert lazy.sum().compute() == 435


def test_a_worker_that_dies_in_a_write(client, shards):
    shards.from_dask("x", da.zeros(30, chunks=10))

    class Fatal:
        shape, dtype = (10,), np.dtype(float)

        def __getitem__(self, _):
            os._exit(1)

    blocks = [da.ones(10), da.from_delayed(dask.delayed(Fatal)(), (10,), float), da.ones(10)]
    with pytest.raises(pmgpu.ShardLostError, match="shard 1"):
        shards.from_dask("x", da.concatenate(blocks))
    client.wait_for_workers(WORKERS)
    assert shards.query("x", "sum(values)").rows == [(0,)]


def test_a_missing_or_wrong_file_is_not_taken_for_an_empty_shard(client, shards, tmp_path):
    shards.from_dask("x", da.arange(3, chunks=1))
    Path(shards.shards[0].path).unlink()
    with pytest.raises(pmgpu.ShardLostError, match=r"shard 0 .* no such file"):
        list(pmgpu.dask.open(client, tmp_path / "shard-{worker}.pm"))
    pmgpu.open(shards.shards[0].path, "x").close()
    with pytest.raises(pmgpu.ShardLostError, match="another namespace is in its place"):
        list(pmgpu.dask.open(client, tmp_path / "shard-{worker}.pm"))


def test_paths(client, tmp_path):
    with pytest.raises(ValueError, match=r"put \{worker\} in the path"):
        pmgpu.dask.open(client, tmp_path / "one.pm")
    two = pmgpu.dask.open(client, {2: tmp_path / "a.pm", 0: tmp_path / "b.pm"})
    assert [shard.worker for shard in two.shards] == ["2", "0"]
    with pytest.raises(pmgpu.ShardLostError, match="worker 'absent'"):
        pmgpu.dask.open(client, {"absent": tmp_path / "c.pm"})
    pmgpu.dask.open(client, {1: tmp_path / "c.pm"})
    with pytest.raises(ValueError, match="different sharded namespaces"):
        pmgpu.dask.open(client, {2: tmp_path / "a.pm", 0: tmp_path / "b.pm", 1: tmp_path / "c.pm"})


def test_a_mask_is_refused_and_unknown_chunk_sizes_are_stored(shards):
    values = np.arange(24).reshape(6, 4)
    for chunks in ((2, 4), (2, 2)):
        numbers = da.from_array(values, chunks=chunks)
        shards.from_dask("x", numbers[numbers[:, 0] > 5])
        with pytest.raises(TypeError, match="no mask"):
            shards.from_dask("x", da.ma.masked_equal(numbers, 23))
        assert shards.to_dask("x").compute().tolist() == values[2:].tolist()

    wide = pd.Series([2**53 + 1, 1, None], dtype="Int64")
    with pytest.raises(TypeError, match=r"no nulls|cannot hold"):
        shards.from_dask("x", dd.from_pandas(wide, npartitions=2).to_dask_array())
