"""The rows that read arrays and state dicts."""

from __future__ import annotations

import importlib.util
import statistics
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import safetensors.torch
import torch
from timing import Rows, Setup, Timed, require, row

import pmgpu

ROW_WORDS = 128
TENSORS = 256


def random_words(setup: Setup) -> Any:
    """The same in every process."""
    generator = torch.Generator(setup.device).manual_seed(1)
    words = torch.empty(
        setup.size // 4 // ROW_WORDS, ROW_WORDS, dtype=torch.int32, device=setup.device
    )
    return words.random_(generator=generator)


def _first_load(setup: Setup) -> Timed:
    wanted = random_words(setup)
    out = torch.zeros_like(wanted)

    def call() -> pmgpu.Namespace:
        ns = pmgpu.open(setup.path)
        ns["x"].read_into(out)
        return ns

    return setup.timed(call)[0], torch.equal(out, wanted)


def first_row(setup: Setup, call: Any, *arguments: Any) -> list[float]:
    """Of a call whose answer says whether it was right."""
    timed = [setup.apart(call, *arguments) for _ in range(setup.runs)]
    require(all(is_right for _, is_right in timed), call.__name__)
    return [seconds for seconds, _ in timed]


def _view(setup: Setup, x: pmgpu.Array, words: Any) -> Rows:
    def total() -> Any:
        view = x.cuda() if setup.device == "cuda" else x
        return torch.from_dlpack(view).view(torch.int64).sum().item()

    timed = [setup.timed(total) for _ in range(setup.runs + 1)]
    require({answer for _, answer in timed} == {words.view(torch.int64).sum().item()}, "view")
    first, *later = (seconds for seconds, _ in timed)
    copy = setup.copy_seconds(setup.size)
    return {"view.once": row([first], "pinned copy", copy), "view": row(later, "pinned copy", copy)}


def _in_host_memory(setup: Setup, words: Any) -> Any:
    """A tensor through which the GPU reaches pinned memory in place."""
    if setup.device != "cuda":
        return words
    pinned = torch.empty_like(words, device="cpu", pin_memory=True).copy_(words)
    lent = SimpleNamespace(__cuda_array_interface__=pinned.numpy().__array_interface__, of=pinned)
    return torch.as_tensor(lent, device="cuda")


def _gather(setup: Setup, x: pmgpu.Array, peer: Any, count: int, runs: int) -> dict[str, Any]:
    """Each call has new indices."""
    own, theirs = [], []
    for _ in range(runs + 1):
        indices = torch.randint(len(x), (count,), device=setup.device)
        seconds, rows = setup.timed(x.gather, indices)
        own.append(seconds)
        seconds, wanted = setup.timed(peer.__getitem__, indices)
        theirs.append(seconds)
        require(torch.equal(torch.from_dlpack(rows), wanted), "gather")
    return row(own[1:], "PyTorch on pinned memory", statistics.median(theirs[1:]))


def reads(setup: Setup) -> Rows:
    words = random_words(setup)
    with pmgpu.open(setup.path, "x") as ns:
        ns["x"] = words
    copy = setup.copy_seconds(setup.size)
    rows = {"load.first": row(first_row(setup, _first_load), "pinned copy", copy)}
    with pmgpu.open(setup.path) as ns:
        rows |= _view(setup, ns["x"], words)
    peer = _in_host_memory(setup, words)
    for name, count, runs in ("gather.small", 1 << 10, 20), ("gather", 1 << 18, 1):
        with pmgpu.open(setup.path) as ns:
            rows[name] = _gather(setup, ns["x"], peer, count, runs * setup.runs)
    return rows


def _state(setup: Setup) -> dict[str, Any]:
    parts = random_words(setup).chunk(TENSORS)
    return {f"layers.{number}.weight": part.clone() for number, part in enumerate(parts)}


def _is_state(setup: Setup, loaded: dict[str, Any]) -> bool:
    state = _state(setup)
    return loaded.keys() == state.keys() and all(torch.equal(loaded[k], state[k]) for k in state)


def _first_state_dict(setup: Setup) -> Timed:
    def call() -> tuple[pmgpu.Namespace, Any]:
        ns = pmgpu.open(setup.path)
        return ns, ns.checkpoint("model").load()

    seconds, (_, loaded) = setup.timed(call)
    return seconds, _is_state(setup, loaded)


def _first_instanttensor(setup: Setup, path: Path) -> Timed:
    safe_open = importlib.import_module("instanttensor").safe_open

    def call() -> dict[str, Any]:
        with safe_open(str(path), framework="pt", device=0) as file:
            return dict(file.tensors())

    seconds, loaded = setup.timed(call)
    return seconds, _is_state(setup, loaded)


def state_dicts(setup: Setup) -> Rows:
    state = _state(setup)
    with pmgpu.open(setup.path, "x") as ns:
        ns.checkpoint("model").save(state)
    seconds = first_row(setup, _first_state_dict)
    rows = {"state_dict.first": row(seconds, "pinned copy", setup.copy_seconds(setup.size))}
    if setup.peers and setup.device == "cuda" and importlib.util.find_spec("instanttensor"):
        path = setup.folder / "model.safetensors"
        safetensors.torch.save_file(state, path)
        theirs = statistics.median(first_row(setup, _first_instanttensor, path))
        rows["state_dict.instanttensor"] = row(seconds, "InstantTensor", theirs)
    return rows
