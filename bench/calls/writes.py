"""The rows that store or change something."""

from __future__ import annotations

import os
import statistics
from typing import Any

import numpy as np
import torch
from arrays import first_row, random_words
from timing import Rows, Setup, Timed, require, row

import pmgpu


def _first_save(setup: Setup) -> Timed:
    words = random_words(setup)

    def call() -> pmgpu.Namespace:
        ns = pmgpu.open(setup.path, "x")
        ns["x"] = words
        return ns

    seconds, ns = setup.timed(call)
    with ns:
        is_right = torch.equal(ns["x"].torch(setup.device), words)
    setup.path.unlink()
    return seconds, is_right


def _allocation_seconds(setup: Setup) -> float:
    with open(setup.path, "xb") as file:
        seconds = setup.timed(os.posix_fallocate, file.fileno(), 0, setup.size)[0]
    setup.path.unlink()
    return seconds


def saves(setup: Setup) -> Rows:
    allocation = statistics.median(_allocation_seconds(setup) for _ in range(setup.runs))
    baseline = allocation + setup.copy_seconds(setup.size, from_gpu=True)
    return {"save.first": row(first_row(setup, _first_save), "fallocate and pinned copy", baseline)}


def _fill_and_close(setup: Setup, x: pmgpu.Array, value: int) -> float:
    """From when the edit is open and its memory registered."""
    with x.edit() as edit:
        memory = edit.cuda() if setup.device == "cuda" else edit.numpy()
        views = [torch.from_dlpack(memory)]
        del memory

        def call() -> None:
            views.pop().fill_(value)
            edit.close()

        seconds = setup.timed(call)[0]
    require(bool((x.torch(setup.device) == value).all()), "commit.map")
    return seconds


def _scatter(setup: Setup, x: pmgpu.Array, model: Any) -> float:
    indices = torch.randperm(len(x), device=setup.device)[: max(1, len(x) // 1000)].clone()
    values = torch.empty_like(indices).random_()
    model[indices] = values
    return setup.timed(x.scatter, indices, values)[0]


def commits(setup: Setup) -> Rows:
    model = random_words(setup).view(torch.int64).ravel()
    with pmgpu.open(setup.path, "x") as ns:
        ns["x"] = model
        x = ns["x"]
        batches = [_scatter(setup, x, model) for _ in range(setup.runs + 1)][1:]
        require(torch.equal(x.torch(setup.device), model), "commit.batch")
        ns.release()
        maps = [_fill_and_close(setup, x, value) for value in range(setup.runs)]
    copy = setup.copy_seconds(setup.size, from_gpu=True)
    return {
        "commit.map": row(maps, "pinned copy", copy),
        "commit.batch": row(batches, "pinned copy", copy),
    }


def builds(setup: Setup) -> Rows:
    """A directed graph with random ends, and 16 edges for each vertex."""
    vertices = max(1, setup.edges // 16)
    ends = tuple(torch.randint(vertices, (2, setup.edges), device=setup.device))
    arcs = len((ends[0] * vertices + ends[1]).unique())
    seconds = []
    with pmgpu.open(setup.path, "x") as ns:
        for number in range(setup.runs):
            seconds.append(setup.timed(ns.create_graph, f"g{number}", ends)[0])
        graph = ns["g0"]
        source = int(ends[0][0])
        neighbours = ends[1][ends[0] == source].cpu().numpy()
        near = graph.ids()[graph.bfs(source).depths <= 1]
        require(
            graph.edges == arcs and np.array_equal(near, np.union1d(neighbours, source)), "build"
        )
    return {"build": row(seconds, "100 million edges a second", setup.edges / 1e8)}
