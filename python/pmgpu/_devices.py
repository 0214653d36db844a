"""What a namespace tells of its devices."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pmgpu._files import FilePath


@dataclass(frozen=True)
class DeviceInfo:
    path: str
    id: str | None
    """It stands for the device where its path does not."""
    state: str
    """Only one that is "present" is used; or "missing", "stale", "foreign", "diverged"."""
    medium: str
    durability: str
    volatile: bool
    """It holds only second copies."""
    size: int
    max_size: int | None
    used: int
    repaired_blocks: int
    """By all writers, and by this handle's reads. A count that rises foretells a failing device."""


@dataclass(frozen=True)
class PlaceReport:
    placed: list[str]
    """The objects whose places have changed."""
    bytes_moved: int
    skipped: dict[str, str]
    """The objects that lack a copy which they should have, and why."""


def device_of(facts: tuple[Any, ...]) -> DeviceInfo:
    return DeviceInfo(os.fspath(facts[0]), *facts[1:])


def report_of(facts: tuple[list[str], int, list[tuple[str, str]], list[str]]) -> PlaceReport:
    placed, bytes_moved, skipped, notes = facts
    for note in notes + [f"{name!r} was not placed: {reason}" for name, reason in skipped]:
        warnings.warn(note, stacklevel=3)
    return PlaceReport(placed, bytes_moved, dict(skipped))


def absolute_paths(paths: FilePath | Iterable[FilePath]) -> list[Path]:
    """Another process may use them, from another folder."""
    return [Path.cwd() / path for path in listed(paths)]


def as_path(path: FilePath) -> Path:
    return Path(os.fsdecode(path))


def listed(paths: FilePath | Iterable[FilePath]) -> list[Path]:
    if isinstance(paths, (str, bytes, os.PathLike)):
        return [as_path(paths)]
    return [as_path(path) for path in paths]
