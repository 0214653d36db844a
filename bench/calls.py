"""Times whole calls from Python, first and later ones, each beside a raw pass over its input.

usage: python bench/calls.py FOLDER [--scale 26] [--rows 600000000] [--on auto] [--runs 5] [ROW...]
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

import pmgpu

ITERATIONS = 20


@dataclass(frozen=True)
class Job:
    name: str
    """Of the graph or table."""
    call: Callable[[Any, int, Any], Any]
    """Takes that, a number from which it derives its source or constants, and `on`."""
    passes: int
    """Over the arcs or rows, at 4 bytes each."""


def bfs(graph: pmgpu.Graph, source: int, on: Any) -> Any:
    return graph.bfs(source, on=on).depths


def components(graph: pmgpu.Graph, _: int, on: Any) -> Any:
    return graph.components(on=on).labels


def pagerank(graph: pmgpu.Graph, number: int, on: Any) -> Any:
    return graph.pagerank(iterations=ITERATIONS, damping=0.8 + number % 100 / 1000, on=on).scores


def q6(table: pmgpu.Table, number: int, on: Any) -> Any:
    year, discount = 1993 + number % 5, 2 + number % 7
    where = (
        f"l_shipdate >= date '{year}-01-01' and l_shipdate < date '{year + 1}-01-01' and "
        f"l_discount between 0.0{discount - 1} and 0.0{discount + 1} and l_quantity < 24"
    )
    return table.query("sum(l_extendedprice * l_discount)", where=where, on=on).rows


def q1(table: pmgpu.Table, number: int, on: Any) -> Any:
    net = "l_extendedprice * (1 - l_discount)"
    return table.query(
        f"sum(l_quantity), sum(l_extendedprice), sum({net}), sum({net} * (1 + l_tax)), "
        "avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)",
        where=f"l_shipdate <= date '1998-12-01' - {60 + number % 61}",
        group_by="l_returnflag, l_linestatus",
        on=on,
    ).rows


def top(table: pmgpu.Table, number: int, on: Any) -> Any:
    total = f"sum(l_extendedprice + {number % 1000}) as total"
    return table.query(total, group_by="l_partkey", order_by="total desc", limit=10, on=on).rows


JOBS = {
    "bfs": Job("kron", bfs, 1),
    "components": Job("kron", components, 1),
    "pagerank": Job("kron", pagerank, ITERATIONS),
    "q6": Job("lineitem", q6, 4),
    "q1": Job("lineitem", q1, 7),
    "top": Job("lineitem", top, 2),
}


def copy_rate(device: str) -> float:
    """In bytes a second: from pinned memory to the GPU, or within host memory."""
    source = torch.ones(1 << 28, dtype=torch.uint8, pin_memory=device == "cuda")
    target = torch.empty_like(source, device=device)
    seconds = []
    for _ in range(6):
        start = time.perf_counter()
        target.copy_(source)
        seconds.append(time.perf_counter() - start)
    return len(source) / statistics.median(seconds[1:])


def first_call(path: Path, job: Job, number: int, on: str, device: str) -> tuple[float, Any]:
    """In a new process, once its CUDA context is up."""
    torch.zeros(1, device=device)
    start = time.perf_counter()
    with pmgpu.open(path) as ns:
        answer = job.call(ns[job.name], number, on)
        return time.perf_counter() - start, answer


def numbers_for(stored: Any, count: int) -> list[int]:
    """Seeded. For a graph they are vertices of its largest component."""
    choices = np.arange(1000)
    if isinstance(stored, pmgpu.Graph):
        labels = stored.components(on="cpu").labels
        choices = stored.ids()[labels == np.bincount(labels).argmax()]
    return [int(each) for each in np.random.default_rng(1).choice(choices, count)]


def measure(path: Path, job: Job, runs: int, on: str, device: str) -> dict[str, float]:
    """Every answer is compared with that of the CPU, through a handle that keeps nothing."""
    first, later = [], []
    with pmgpu.open(path) as ns, pmgpu.open(path, cache=0) as fresh:
        stored, reference = ns[job.name], fresh[job.name]
        warming, *numbers = numbers_for(reference, runs + 1)
        job.call(stored, warming, on)
        answers = []
        for number in numbers:  # in a row, since what was verified is trusted only for a minute
            start = time.perf_counter()
            answers.append(job.call(stored, number, on))
            later.append(time.perf_counter() - start)
        for number, answer in zip(numbers, answers, strict=True):
            with multiprocessing.get_context("spawn").Pool(1) as process:
                seconds, first_answer = process.apply(first_call, (path, job, number, on, device))
            first.append(seconds)
            wanted = job.call(reference, number, "cpu")
            if not (np.array_equal(answer, wanted) and np.array_equal(first_answer, wanted)):
                raise SystemExit(f"{job.call.__name__} gave a wrong answer for {number}")
        count = stored.edges if isinstance(stored, pmgpu.Graph) else len(stored)
    raw = 4 * count * job.passes / copy_rate(device)
    return {
        "first_ms": 1000 * statistics.median(first),
        "later_ms": 1000 * statistics.median(later),
        "raw_pass_ms": 1000 * raw,
        "first_ratio": raw / statistics.median(first),
        "later_ratio": raw / statistics.median(later),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="on the medium to measure")
    parser.add_argument("jobs", nargs="*", metavar="ROW", help=f"of {', '.join(JOBS)}")
    parser.add_argument("--scale", type=int, default=26)
    parser.add_argument("--rows", type=int, default=600_000_000)
    parser.add_argument("--on", choices=["auto", "gpu", "cpu"], default="auto")
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_intermixed_args()
    if unknown := set(args.jobs) - JOBS.keys():
        parser.error(f"there is no row {min(unknown)!r}")
    jobs = {name: JOBS[name] for name in args.jobs or JOBS}
    device = "cuda" if args.on != "cpu" and pmgpu.gpu_count() else "cpu"
    torch.zeros(1, device=device)

    sizes = {"kron": f"--scale={args.scale}", "lineitem": f"--rows={args.rows}"}
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        path = Path(folder) / "calls.pm"
        for name in sorted({job.name for job in jobs.values()}):
            command = [sys.executable, "-m", "pmgpu", "generate", str(path), name, name]
            subprocess.run([*command, sizes[name]], check=True, stdout=subprocess.DEVNULL)
        rows = {name: measure(path, job, args.runs, args.on, device) for name, job in jobs.items()}
    print(json.dumps({"device": device, "calls": rows}, indent=2))


if __name__ == "__main__":
    main()
