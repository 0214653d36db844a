"""The rows of graph algorithms and queries."""

from __future__ import annotations

import importlib.util
import statistics
import subprocess
import sys
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from timing import Rows, Setup, Timed, require, row

import pmgpu

ITERATIONS = 20


@dataclass(frozen=True)
class Query:
    select: str
    where: str = ""
    group_by: str = ""
    order_by: str = ""
    limit: int | None = None

    def sql(self) -> str:
        clauses = {name.replace("_", " "): text for name, text in vars(self).items() if text}
        keys = f"{self.group_by}, " if self.group_by else ""
        clauses["select"] = f"{keys}{self.select} from lineitem"
        return " ".join(f"{word} {text}" for word, text in clauses.items())


def q6(number: int) -> Query:
    year, discount = 1993 + number % 5, 2 + number % 7
    return Query(
        "sum(l_extendedprice * l_discount)",
        f"l_shipdate >= date '{year}-01-01' and l_shipdate < date '{year + 1}-01-01' and "
        f"l_discount between 0.0{discount - 1} and 0.0{discount + 1} and l_quantity < 24",
    )


def q1(number: int) -> Query:
    net = "l_extendedprice * (1 - l_discount)"
    return Query(
        f"sum(l_quantity), sum(l_extendedprice), sum({net}), sum({net} * (1 + l_tax)), "
        "avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)",
        f"l_shipdate <= date '1998-12-01' - {60 + number % 61}",
        "l_returnflag, l_linestatus",
    )


def top(number: int) -> Query:
    total = f"sum(l_extendedprice + {number % 1000}) as total"
    return Query(total, group_by="l_partkey", order_by="total desc", limit=10)


QUERIES = {"q6": (q6, 4), "q1": (q1, 7), "top": (top, 2)}
"""With the number of columns that each reads."""


def _call(name: str, stored: Any, number: int, on: Any) -> Any:
    """The source or the constants come from `number`."""
    if name == "bfs":
        return stored.bfs(number, on=on).depths
    if name == "components":
        return stored.components(on=on).labels
    if name == "pagerank":
        damping = 0.8 + number % 100 / 1000
        return stored.pagerank(iterations=ITERATIONS, damping=damping, on=on).scores
    clauses = dict(vars(QUERIES[name][0](number)))
    return stored.query(clauses.pop("select"), **clauses, on=on).rows


def _digest(answer: Any) -> Any:
    return zlib.crc32(answer.data) if isinstance(answer, np.ndarray) else answer


def _first_call(setup: Setup, kind: str, name: str, number: int) -> Timed:
    def call() -> tuple[pmgpu.Namespace, Any]:
        ns = pmgpu.open(setup.path)
        return ns, _call(name, ns[kind], number, setup.on)

    seconds, (_, answer) = setup.timed(call)
    return seconds, _digest(answer)


def _measure(setup: Setup, kind: str, name: str, numbers: list[int], values: int) -> Rows:
    """First and later calls must agree, and the last of them with the CPU."""
    warming, *numbers = numbers
    with pmgpu.open(setup.path) as ns:
        stored = ns[kind]
        _call(name, stored, warming, setup.on)
        # In a row, since what was verified is trusted only for a minute.
        later = [setup.timed(_call, name, stored, number, setup.on) for number in numbers]
        on_cpu, wanted = setup.timed(_call, name, stored, numbers[-1], "cpu")
    first = [setup.apart(_first_call, kind, name, number) for number in numbers]
    digests = [_digest(answer) for _, answer in later]
    require(digests == [digest for _, digest in first] and digests[-1] == _digest(wanted), name)
    raw = setup.copy_seconds(4 * values)
    return {
        f"{name}.first": row([seconds for seconds, _ in first], "raw pass", raw),
        name: row([seconds for seconds, _ in later], "raw pass", raw),
        f"{name}.cpu": row([on_cpu], "raw pass", raw),
    }


def _generate(setup: Setup, kind: str, size: str) -> None:
    command = [sys.executable, "-m", "pmgpu", "generate", str(setup.path), kind, kind, size]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def _bfs_left_on_gpu(setup: Setup, sources: list[int]) -> Rows:
    with pmgpu.open(setup.path) as ns:
        graph = ns["kron"]
        timed = [setup.timed(lambda v: graph.bfs(v, cuda=True).depths, each) for each in sources]
        wanted = graph.bfs(sources[-1], on="cpu").depths
        require(np.array_equal(timed[-1][1].torch().cpu(), wanted), "bfs.cuda")
        raw = setup.copy_seconds(4 * graph.edges)
    return {"bfs.cuda": row([seconds for seconds, _ in timed[1:]], "raw pass", raw)}


def graphs(setup: Setup) -> Rows:
    _generate(setup, "kron", f"--scale={setup.scale}")
    with pmgpu.open(setup.path) as ns:
        graph = ns["kron"]
        arcs, labels = graph.edges, graph.components(on="cpu").labels
        largest = graph.ids()[labels == np.bincount(labels).argmax()]
    sources = np.random.default_rng(1).choice(largest, setup.runs + 1).tolist()
    rows = _bfs_left_on_gpu(setup, sources) if setup.device == "cuda" else {}
    for name, passes in {"bfs": 1, "components": 1, "pagerank": ITERATIONS}.items():
        rows |= _measure(setup, "kron", name, sources, passes * arcs)
    return rows


def _duckdb_seconds(setup: Setup, numbers: list[int]) -> dict[str, float]:
    """On as many rows, drawn by the same rules, in memory."""
    parts = max(setup.rows, 6_000_000) // 30
    with importlib.import_module("duckdb").connect() as database:
        # One thread reads a range, and all read a table.
        database.execute("set preserve_insertion_order = false")
        database.execute(f"create table tens as from range(0, {setup.rows}, 10) tens(ten)")
        database.execute(f"""
            create table lineitem as with drawn as (
              select 1 + (hash(i, 1) % {parts})::int part, 1 + (hash(i, 2) % 50)::int pieces,
                date '1992-01-02' + (hash(i, 3) % 2406 + hash(i, 4) % 121)::int shipped, i
              from (select ten + one i from tens, range(10) ones(one)) where i < {setup.rows})
            select part l_partkey, pieces::decimal(15, 2) l_quantity, shipped l_shipdate,
              (pieces * (90000 + part // 10 % 20001 + 100 * (part % 1000)) * 0.01)::decimal(15, 2)
                l_extendedprice,
              ((hash(i, 5) % 11)::int * 0.01)::decimal(15, 2) l_discount,
              ((hash(i, 6) % 9)::int * 0.01)::decimal(15, 2) l_tax,
              case when shipped + 1 + (hash(i, 7) % 30)::int > date '1995-06-17' then 'N'
                when hash(i, 8) % 2 = 0 then 'R' else 'A' end l_returnflag,
              case when shipped > date '1995-06-17' then 'O' else 'F' end l_linestatus
            from drawn""")

        def seconds(query: Query) -> float:
            return setup.timed(lambda: database.execute(query.sql()).fetchall())[0]

        return {
            name: statistics.median([seconds(make(number)) for number in numbers][1:])
            for name, (make, _) in QUERIES.items()
        }


def tables(setup: Setup) -> Rows:
    _generate(setup, "lineitem", f"--rows={setup.rows}")
    numbers = np.random.default_rng(1).choice(1000, setup.runs + 1).tolist()
    rows: Rows = {}
    for name, (_, columns) in QUERIES.items():
        rows |= _measure(setup, "lineitem", name, numbers, columns * setup.rows)
    if setup.peers and importlib.util.find_spec("duckdb"):
        for name, seconds in _duckdb_seconds(setup, numbers).items():
            rows[f"{name}.duckdb"] = row([rows[name]["ms"] / 1000], "DuckDB", seconds)
    return rows
