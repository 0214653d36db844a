"""Times saving and loading a PyTorch state dict: pmgpu beside torch.save, safetensors and KvikIO.

usage: python bench/state_dict.py FOLDER [--size 4G] [--device cuda] [--runs 3]
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

import pmgpu
from pmgpu._options import bytes_in

State = dict[str, Any]
Save = Callable[[State, Path], None]
Load = Callable[[Path], State]


def make_state(size: int, device: str) -> State:
    """Layers of a 32 MiB weight and a small bias."""
    state = {}
    for layer in range(max(1, size >> 25)):
        state[f"layers.{layer}.weight"] = torch.randn(2048, 4096, device=device)
        state[f"layers.{layer}.bias"] = torch.randn(2048, device=device)
    return state


def sync(path: Path) -> None:
    with open(path, "rb") as file:
        os.fsync(file.fileno())


def candidates(like: State, device: str) -> dict[str, tuple[Save, Load]]:
    """Every save is durable and starts with no file. Every load gives tensors of its own."""

    def save_pmgpu(state: State, path: Path) -> None:
        with pmgpu.open(path, "x") as ns:
            ns.checkpoint("model").save(state)

    def load_pmgpu(path: Path) -> State:
        with pmgpu.open(path) as ns:
            return dict(ns.checkpoint("model").load(device))

    def save_torch(state: State, path: Path) -> None:
        torch.save(state, path)
        sync(path)

    def save_safetensors(state: State, path: Path) -> None:
        safetensors.torch.save_file(state, path)
        sync(path)

    def load_safetensors(path: Path) -> State:
        loaded = safetensors.torch.load_file(path, device=device)
        # On the CPU these are only mapped, and nothing has been read yet.
        return {name: each if each.is_cuda else each.clone() for name, each in loaded.items()}

    found: dict[str, tuple[Save, Load]] = {
        "pmgpu": (save_pmgpu, load_pmgpu),
        "torch": (save_torch, lambda path: dict(torch.load(path, map_location=device))),
        "safetensors": (save_safetensors, load_safetensors),
    }
    if importlib.util.find_spec("kvikio") is not None and device != "cpu":
        for threads in (4, 16):
            for task in (4, 16):
                found[f"kvikio, {threads} threads, {task} MiB"] = with_kvikio(like, threads, task)
    return found


def with_kvikio(like: State, threads: int, task_mib: int) -> tuple[Save, Load]:
    """It has no format, so the tensors lie end to end."""
    import kvikio
    import kvikio.defaults

    def move(state: State, path: Path, mode: str) -> State:
        torch.cuda.synchronize()
        settings = {"num_threads": threads, "task_size": task_mib << 20}
        with kvikio.defaults.set(settings), kvikio.CuFile(path, mode) as file:
            start = file.pwrite if mode == "w" else file.pread
            moves, offset = [], 0
            for tensor in state.values():
                moves.append(start(tensor, file_offset=offset))
                offset += tensor.nbytes
            for each in moves:
                each.get()
        return state

    def save(state: State, path: Path) -> None:
        move(state, path, "w")
        sync(path)

    return save, lambda path: move({k: torch.empty_like(v) for k, v in like.items()}, path, "r")


def timed(call: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call(*arguments)
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start, result


def measure(state: State, save: Save, load: Load, path: Path) -> tuple[float, float]:
    save_seconds, _ = timed(save, state, path)
    with open(path, "rb") as file:  # warms the page cache
        while file.read(1 << 24):
            pass
    load_seconds, loaded = timed(load, path)
    if not all(torch.equal(loaded[name], tensor) for name, tensor in state.items()):
        raise SystemExit(f"{path.name} loaded other values than it saved")
    path.unlink()
    os.sync()
    return save_seconds, load_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="on the disk to measure")
    parser.add_argument("--size", type=bytes_in, default="4G")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()

    state = make_state(arguments.size, arguments.device)
    ways = candidates(state, arguments.device)
    times: dict[str, list[tuple[float, float]]] = {name: [] for name in ways}
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        for _ in range(arguments.runs):
            for name, (save, load) in ways.items():
                times[name].append(measure(state, save, load, Path(folder) / name))
    seconds = {
        name: {
            what: {"median": statistics.median(runs), "runs": runs}
            for what, runs in zip(("save", "load"), zip(*pairs, strict=True), strict=True)
        }
        for name, pairs in times.items()
    }
    size = sum(tensor.nbytes for tensor in state.values())
    print(json.dumps({"device": arguments.device, "bytes": size, "seconds": seconds}, indent=2))


if __name__ == "__main__":
    main()
