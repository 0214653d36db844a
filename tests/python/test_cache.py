"""What a namespace keeps between calls is never stale, and never grows."""

import os
import random
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import in_child, ruin, run_cli

import pmgpu

VERTICES = 300
LENGTH = 20_000


def depths_in(edges, source):
    depths = {source: 0}
    queue = deque([source])
    while queue:
        vertex = queue.popleft()
        for target in edges[1][edges[0] == vertex].tolist():
            if target not in depths:
                depths[target] = depths[vertex] + 1
                queue.append(target)
    return [depths.get(vertex, pmgpu.BfsResult.UNREACHED) for vertex in range(VERTICES)]


def maps_of(path):
    """By the inode, since the maps of a new file do not show its name."""
    lines = Path("/proc/self/maps").read_text().splitlines()
    return sum(line.split()[4] == str(path.stat().st_ino) for line in lines)


class Model:
    """What a namespace should hold. Each change is made here, and returns its call."""

    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.x = self.edges = self.rows = None

    def draw(self, count):
        return self.random.integers(0, 1000, count)

    def replace_array(self):
        self.x = self.draw(LENGTH)
        return lambda ns: ns.update(x=self.x)

    def assign(self):
        first = int(self.random.integers(LENGTH - 700))
        self.x[first : first + 700] = values = self.draw(700)
        return lambda ns: ns["x"].__setitem__(slice(first, first + 700), values)

    def scatter(self):
        rows = self.random.choice(LENGTH, 20, replace=False)
        self.x[rows] = values = self.draw(20)
        return lambda ns: ns["x"].scatter(rows, values)

    def edit(self):
        self.x[:5000] += 1

        def change(ns):
            with ns["x"].edit() as edit:
                ns.release()
                edit.numpy()[:5000] += 1
                assert ns["x"].query("sum(values)").rows == [(self.x.sum(),)]

        return change

    def replace_graph(self):
        loops = np.arange(VERTICES)
        self.edges = tuple(np.append(self.draw(500) % VERTICES, loops) for _ in range(2))
        return lambda ns: ns.create_graph("g", self.edges, replace=True)

    def replace_table(self):
        self.rows = self.draw(3000)

        def change(ns):
            if "t" in ns:
                del ns["t"]
            ns["t"] = pd.DataFrame({"v": self.rows})

        return change

    def append(self):
        more = self.draw(500)
        self.rows = np.append(self.rows, more)
        return lambda ns: ns["t"].append(pd.DataFrame({"v": more}))

    def check(self, ns):
        source, bound = (int(each) for each in self.draw(2) % VERTICES)
        assert ns["g"].bfs(source).depths.tolist() == depths_in(self.edges, source)
        for name, column, values in (("x", "values", self.x), ("t", "v", self.rows)):
            found = ns[name].query(f"sum({column})", where=f"{column} >= {bound}")
            assert found.rows == [(values[values >= bound].sum(),)]

    def fill(self, ns):
        for change in (self.replace_array, self.replace_graph, self.replace_table):
            change()(ns)

    def any_change(self):
        in_place = [self.assign, self.scatter, self.edit]
        others = [self.replace_array, self.replace_graph, self.replace_table, self.append]
        change = random.Random(int(self.draw(1)[0])).choice(in_place + others)
        return change(), change in in_place


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("way", ["auto", "staged"])
def test_a_writers_calls_follow_its_changes(path, way, seed):
    model = Model(seed)
    with pmgpu.open(path, "a", path=way) as ns:
        model.fill(ns)
        for _ in range(40):
            model.any_change()[0](ns)
            model.check(ns)
            model.check(ns)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_readers_calls_follow_another_process_and_do_not_hold_it_off(path):
    def write(change):
        with pmgpu.open(path, "a") as ns:
            change(ns)

    model = Model(3)
    write(model.fill)
    with pmgpu.open(path) as reader:
        for step in range(40):
            model.check(reader)
            change, is_in_place = model.any_change()
            in_child(lambda change=change: write(change))
            if not is_in_place:
                reader.refresh()
            if step % 10 == 9:
                write(model.fill)
                run_cli("compact", path)
                reader.refresh()
        model.check(reader)


@pytest.mark.parametrize("end", ["release", "remove", "close"])
def test_what_is_kept_is_given_back(ns, path, end):
    ns["x"] = np.arange(LENGTH)
    ns["x"].query("sum(values)", on="cpu", cache=0)  # the namespace has maps of its own
    before = maps_of(path)
    ns["x"].query("sum(values)", on="cpu")
    assert maps_of(path) == before + 1
    {"release": ns.release, "remove": ns.clear, "close": ns.close}[end]()
    assert maps_of(path) <= before


def test_without_a_cache_every_call_verifies(path):
    values = np.arange(LENGTH) + 2**40
    with pmgpu.open(path, "a") as ns, pmgpu.open(path, cache=0) as uncached:
        ns["x"] = values
        uncached.refresh()
        for each in (ns, uncached):
            assert each["x"].query("max(values)").rows == [(values[-1],)]
        ruin(path, values[1:5].tobytes())
        with pytest.raises(pmgpu.DamagedError):
            uncached["x"].query("max(values)")
        ns.release()
        with pytest.raises(pmgpu.DamagedError):
            ns["x"].query("max(values)")


@pytest.mark.parametrize("size", ["1X", -1])
def test_a_cache_that_is_no_size_is_refused_before_a_file_is_made(path, size):
    with pytest.raises(ValueError, match="size"):
        pmgpu.open(path, "a", cache=size)
    assert not path.exists()


def test_a_thousand_calls_on_changing_objects_leave_memory_flat(ns, path):
    def use():
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return np.array([pages * 4096, maps_of(path), len(os.listdir("/proc/self/fd"))])

    star = (np.zeros(LENGTH, np.int64), np.arange(LENGTH))
    for turn in range(110):
        if turn == 10:
            before = use()
        ns.create_graph("g", star, replace=True)
        ns["x"] = np.full(5 * LENGTH, turn)
        for row in range(5):
            ns["x"][row] = 0
            assert ns["g"].bfs(0).reached == LENGTH
            assert ns["x"].query("sum(values)").rows == [(turn * (5 * LENGTH - row - 1),)]
    # Kept for good, each turn's graph and maps would take 4 MiB.
    assert (use() - before <= [24 << 20, 2, 0]).all()


def test_threads_call_while_another_replaces_and_releases(ns):
    def path_of(length):
        return np.arange(length), np.arange(1, length + 1)

    def search(_):
        graph = ns["g"]
        assert graph.bfs(0).depths.tolist() == list(range(graph.vertices))
        assert graph.components().labels.tolist() == [0] * graph.vertices

    ns.create_graph("g", path_of(100))
    with ThreadPoolExecutor(3) as pool:
        searches = pool.map(search, range(200))
        for length in range(101, 120):
            ns.create_graph("g", path_of(length), replace=True)
            if length % 4 == 0:
                ns.release()
        assert len(list(searches)) == 200
