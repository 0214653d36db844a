"""What all rows share: the options, the clock, new processes and the pinned copy."""

from __future__ import annotations

import multiprocessing
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import torch

Rows = dict[str, dict[str, Any]]
Timed = tuple[float, Any]
"""Seconds, and the answer."""

_rates = {False: 0.0, True: 0.0}


@dataclass(frozen=True)
class Setup:
    folder: Path
    device: str
    on: Literal["auto", "gpu", "cpu"]
    runs: int
    scale: int
    rows: int
    size: int
    edges: int
    peers: bool

    @property
    def path(self) -> Path:
        return self.folder / "calls.pm"

    def timed(self, call: Callable[..., Any], *arguments: Any) -> Timed:
        self._wait()
        start = time.perf_counter()
        answer = call(*arguments)
        self._wait()
        return time.perf_counter() - start, answer

    def apart(self, call: Callable[..., Timed], *arguments: Any) -> Timed:
        """Runs `call(self, *arguments)` in a new process, once its CUDA context is up."""
        processes = multiprocessing.get_context("forkserver")
        processes.set_forkserver_preload(["torch", "pmgpu"])
        with ProcessPoolExecutor(1, processes, _start_cuda, (self.device,)) as process:
            return process.submit(call, self, *arguments).result()

    def copy_seconds(self, nbytes: int, *, from_gpu: bool = False) -> float:
        """Between pinned memory and the GPU, or else within host memory.

        Some pinned memory is half as fast as the rest, so this takes the best rate seen so far.
        """
        host = torch.ones(1 << 28, dtype=torch.uint8, pin_memory=self.device == "cuda")
        own = torch.ones_like(host, device=self.device)
        target, source = (host, own) if from_gpu else (own, host)
        seconds = [self.timed(target.copy_, source)[0] for _ in range(6)]
        _rates[from_gpu] = max(_rates[from_gpu], len(host) / statistics.median(seconds[1:]))
        return nbytes / _rates[from_gpu]

    def _wait(self) -> None:
        if self.device == "cuda":
            torch.cuda.synchronize()


def _start_cuda(device: str) -> None:
    torch.zeros(1, device=device)


def row(seconds: Sequence[float], baseline: str, baseline_seconds: float) -> dict[str, Any]:
    """A ratio above 1 is better than the baseline."""
    median = statistics.median(seconds)
    return {
        "ms": 1000 * median,
        "baseline": baseline,
        "baseline_ms": 1000 * baseline_seconds,
        "ratio": baseline_seconds / median,
    }


def require(is_right: bool, what: str) -> None:
    if not is_right:
        raise SystemExit(f"{what} gave a wrong answer")
