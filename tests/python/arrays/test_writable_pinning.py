"""As on a GPU that cannot pin memory read-only."""

import numpy as np
import pytest
from helpers import assert_same

VALUES = np.arange(300_000, dtype=np.float32)


@pytest.fixture(autouse=True)
def writable_pinning(gpu, monkeypatch):
    monkeypatch.setenv("PMGPU_TEST_NO_READ_ONLY_PINNING", "1")


def test_a_query_keeps_mapped(ns):
    ns["x"] = VALUES
    result = ns["x"].query("sum(values)", cache=0)
    assert result.rows == [(VALUES.sum(dtype="f8"),)]
    wanted = "mapped" if ns.info().medium == "memory" else "staged"
    assert result.placements[0].path.path == wanted


def test_views_cannot_change_what_is_stored(ns):
    ns["x"] = VALUES
    with ns["x"].edit() as edit:
        ended = edit.cuda().torch()
        ended += 1
    for tensor in (ended, ns["x"].cuda().torch()):
        tensor += 1
        assert_same(tensor.cpu().numpy(), VALUES + 2)
        assert_same(ns["x"][...], VALUES + 1)
