"""Which of a namespace's checkpoints keep their staging memory between saves."""

from __future__ import annotations

from typing import Any

from pmgpu._checkpoints.saver import Saver, members_of
from pmgpu._handle import Handle

_MOST_KEPT = 4


def save(handle: Handle, name: str, state: Any, step: int, wait: bool, afresh: bool) -> None:
    members = members_of(state)
    _make_room(handle, name)
    # Another thread may retire the saver before this one has it.
    while not handle.savers.setdefault(name, Saver(name)).save(handle, members, step, wait, afresh):
        pass


def _make_room(handle: Handle, name: str) -> None:
    """A name that has had one save, as each epoch's has, is unlikely to get another."""
    others = [saver for saver in list(handle.savers.values()) if saver.name != name]
    others.sort(key=lambda saver: saver.last_used, reverse=True)
    for newer, saver in enumerate(others, start=1):
        is_too_many = newer >= _MOST_KEPT
        if is_too_many or not saver.is_repeated:
            saver.retire_if_unused(handle, wait=is_too_many)
