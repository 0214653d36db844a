from contextlib import nullcontext, suppress

import numpy as np
import pytest
import torch
from helpers import assert_same

SHAPES = [(), (3, 0), (40,), (9, 7), (5, 4, 3), (3, 2, 700)]


def random_item(random, extent):
    def bound():
        return None if random.random() < 0.4 else int(random.integers(-extent - 2, extent + 3))

    match int(random.integers(11)):
        case 0 | 1 | 2:
            return int(random.integers(-extent - 1, extent + 1))
        case 3 | 4 | 5:
            return slice(bound(), bound(), [None, None, 2, 3, -1, -2][random.integers(6)])
        case 6:
            shape = [(), (0,), (3,), (3,), (2, 1)][random.integers(5)]
            return np.asarray(random.integers(-extent, max(extent, 1), shape))
        case 7:
            return random.random(extent) < 0.5
        case 8:
            return None
        case 9:
            return ...
    return [True, False, [0], slice(None)][random.integers(4)]


def random_key(random, shape):
    if random.random() < 0.05:
        return np.asarray(random.random(shape[:2]) < 0.5)
    count = random.integers(len(shape) + 2)
    return tuple(random_item(random, (*shape, 1, 1)[axis]) for axis in range(count))


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("shape", SHAPES)
def test_reading_agrees_with_numpy(disk, shape):
    random = np.random.default_rng(len(shape))
    model = np.arange(np.prod(shape), dtype=np.int64).reshape(shape)
    disk["x"] = model
    stored = disk["x"]
    for _ in range(1500):
        key = random_key(random, shape)
        try:
            wanted = model[key]
        except IndexError:
            with pytest.raises(IndexError):
                stored[key]
        else:
            # NumPy lets an index be out of bounds where nothing is selected.
            with suppress(IndexError) if np.size(wanted) == 0 else nullcontext():
                assert_same(stored[key], wanted)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("shape", [shape for shape in SHAPES if 0 not in shape])
def test_assigning_agrees_with_numpy(ns, shape):
    random = np.random.default_rng(len(shape))
    model = np.zeros(shape, np.int32)
    ns["x"] = model
    stored = ns["x"]
    for _ in range(200):
        key = random_key(random, shape)
        try:
            wanted = np.shape(model[key])
        except IndexError:
            continue
        if 0 in wanted:
            continue
        values = random.integers(1000, size=wanted[random.integers(len(wanted) + 1) :])
        model[key] = stored[key] = values
        assert_same(stored[...], model)
    assert stored.sealed
    assert ns.check().ok


def test_a_wrong_assignment_changes_nothing(disk):
    disk["x"] = np.arange(6).reshape(3, 2)
    x = disk["x"]
    for key, values, kind in [(0, [1, 2, 3], ValueError), (3, 0, IndexError), (0, "a", ValueError)]:
        with pytest.raises(kind):
            x[key] = values
    with pytest.raises(IndexError, match="takes integers"):
        x[0.5]
    assert x.sealed
    assert x[torch.tensor([2, 0])].tolist() == [[4, 5], [0, 1]]


def test_gather_and_scatter(ns):
    random = np.random.default_rng(2)
    model = random.random((3000, 5), np.float32)
    ns["x"] = model
    for dtype in (np.int16, np.int32, np.uint64):
        rows = random.integers(3000, size=(20, 10)).astype(dtype)
        values = random.random((20, 10, 5), np.float32)
        assert_same(ns["x"].gather(rows, cache="16K"), model[rows])
        ns["x"].scatter(rows, values, cache="16K")
        model[rows] = values
    out = torch.empty(2, 5)
    assert ns["x"].gather(torch.tensor([7, 7]), out) is out
    assert_same(out.numpy(), model[[7, 7]])
    assert ns["x"].gather([]).shape == (0, 5)

    for wrong in (3000, -1):
        with pytest.raises(IndexError, match=f"index {wrong}, at place 1"):
            ns["x"].scatter([0, wrong], 0)
    with pytest.raises(TypeError, match="not float64"):
        ns["x"].gather([0.5])
    with pytest.raises(TypeError, match="holds float32, not float64"):
        ns["x"].gather([0], np.empty((1, 5)))
    with pytest.raises(ValueError, match="C-contiguous"):
        ns["x"].gather([0], np.empty((1, 10), np.float32)[:, ::2])
    assert_same(ns["x"][...], model)


def test_stream_and_read_into(ns):
    model = np.arange(70_000).reshape(-1, 7)
    ns["x"] = model
    windows = list(ns["x"].stream(999))
    assert [first for first, _ in windows] == list(range(0, 10_000, 999))
    assert_same(np.concatenate([window for _, window in windows]), model)
    out = np.empty((5, 7), np.int64)
    ns["x"].read_into(out, 9995)
    assert_same(out, model[-5:])
    with pytest.raises(IndexError, match="rows 9996 to 10001"):
        ns["x"].read_into(out, 9996)
