"""Every way into an array stores a value as it is, or refuses it."""

import datetime as dt
import math
from decimal import Decimal
from fractions import Fraction

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import safetensors.numpy
import torch
from helpers import assert_same

from pmgpu._arrays.casts import cast
from pmgpu._arrays.dtypes import TYPES, numpy_dtype

BIG = 2**53 + 1
MASKED = np.ma.array([1, 2], mask=[False, True])


def by_create(ns, values):
    ns.create_array("x", values, dtype=ns["x"].dtype, replace=True)


def by_new_array(ns, values):
    with ns.transaction() as tx:
        tx.create("x", ns["x"].shape, ns["x"].dtype, replace=True)[:] = values


def by_slice(ns, values):
    ns["x"][:] = values


def by_index(ns, values):
    ns["x"][[0, 1]] = values


def by_scatter(ns, values):
    ns["x"].scatter([0, 1], values)


def by_name(ns, values):
    ns["x"] = values


INTO_A_TYPE = [by_create, by_new_array, by_slice, by_index, by_scatter]


def assert_refused(ns, way, dtype, values, cause):
    before = np.zeros(np.shape(values) if isinstance(values, np.ndarray) else 2, numpy_dtype(dtype))
    ns["x"] = before
    with pytest.raises((TypeError, ValueError), match=cause):
        way(ns, values)
    assert_same(ns["x"][...], before)


@pytest.mark.parametrize("way", [*INTO_A_TYPE, by_name])
def test_masks_and_nulls_are_refused(disk, way):
    nullable = pd.Series([BIG, None], dtype="Int64")
    for values, cause in [
        (MASKED, "no mask"),
        (da.from_array(MASKED, chunks=1), "no mask"),
        (da.concatenate([da.ones(1, dtype=int), da.ma.masked_equal(da.ones(1), 1)]), "no mask"),
        ([1, np.ma.masked], "no mask"),
        (nullable, "no nulls, and this Series has 1"),
        (nullable.array, "no nulls"),
        (pd.Index(nullable), "no nulls"),
        (nullable.astype("int64[pyarrow]"), "no nulls"),
        (pd.Series([BIG, None], dtype=object).astype("category"), "no nulls"),
        (dd.from_pandas(nullable, npartitions=2), "no nulls"),
        (pa.array([BIG, None]), "no nulls"),
        (pa.chunked_array([[BIG], [None]], pa.int64()), "no nulls"),
    ]:
        assert_refused(disk, way, "float64", values, cause)


@pytest.mark.parametrize("way", [*INTO_A_TYPE, by_name])
def test_wide_integers_keep_their_digits(disk, way):
    nullable = pd.Series([BIG, -1], dtype="Int64")
    for values in [
        nullable,
        nullable.array,
        nullable.astype("int64[pyarrow]"),
        nullable.astype("category"),
        dd.from_pandas(nullable, npartitions=2),
        pa.array([BIG, -1]),
    ]:
        disk["x"] = np.zeros(2, np.int64)
        way(disk, values)
        assert_same(disk["x"][...], np.array([BIG, -1]))


def test_polars_is_no_different(disk):
    polars = pytest.importorskip("polars")
    disk["x"] = polars.Series([BIG, -1])
    assert_same(disk["x"][...], np.array([BIG, -1]))
    assert_refused(disk, by_name, "int64", polars.Series([BIG, None]), "no nulls")
    mixed = polars.DataFrame({"id": [BIG], "share": [0.5]})
    assert_refused(disk, lambda ns, rows: ns.create_array("y", rows), "int64", mixed, str(BIG))


@pytest.mark.parametrize("way", INTO_A_TYPE)
def test_a_cast_that_would_change_a_value_is_refused(disk, way):
    for dtype, values, cause in [
        ("int32", [1, 1.5], "int32 does not hold the value 1.5"),
        ("int64", np.array([1, np.nan]), "value nan"),
        ("uint8", np.array([1, 256]), "value 256"),
        ("uint64", torch.tensor([1, -1]), "value -1"),
        ("int8", da.from_array(np.array([1, 200]), chunks=1), "value 200"),
        ("bool", [1, 2], "value 2"),
        ("float32", [1, 1e39], r"value 1e\+39"),
        ("float16", [1, 70_000], "value 70000"),
        ("float32", [1, 2**24 + 1], "value 16777217"),
        ("float64", pd.Series([1, BIG], dtype="Int64"), str(BIG)),
        ("float64", [0.5, BIG], str(BIG)),
        ("int64", [1, 2**64], str(2**64)),
        ("float64", np.array([1, 1j]), "value 1j"),
        ("float64", [1, None], "None is not a number"),
        ("float64", ["1", "2"], "not numbers"),
        ("int64", np.array([1, 2], "M8[D]"), "not numbers"),
        ("int64", [dt.date(2020, 1, 1)] * 2, "not a number"),
    ]:
        assert_refused(disk, way, dtype, values, cause)


@pytest.mark.parametrize("way", INTO_A_TYPE)
def test_other_casts_are_made(disk, way):
    for dtype, values in [
        ("int8", [-128.0, 127]),
        ("bool", np.array([0, 1])),
        ("float32", [0.1, np.inf]),
        ("bfloat16", [257, 1]),
        ("float64", [Decimal("0.1"), Fraction(1, 3)]),
        ("float64", [2**60, 1e300]),
    ]:
        disk["x"] = np.zeros(2, numpy_dtype(dtype))
        way(disk, values)
        assert_same(disk["x"][...], np.array(values, numpy_dtype(dtype)))


def test_integers_beside_floats_are_not_rounded(disk):
    frame = pd.DataFrame({"id": [BIG, 1], "count": [2.0, 3.0]})
    disk["x"] = np.zeros((2, 2), np.int64)
    for rows in (frame, [[BIG, 2.0], [1, 3.0]], pa.table(frame)):
        disk["x"][...] = 0
        disk["x"][...] = rows
        assert_same(disk["x"][...], np.array([[BIG, 2], [1, 3]]))
        with pytest.raises(ValueError, match=f"float64 does not hold the value {BIG}"):
            disk.create_array("y", rows)
    with pytest.raises(TypeError, match="no mask"):
        disk["y"] = [MASKED, MASKED]


def test_unknown_chunk_sizes_are_named(disk):
    numbers = da.arange(10, chunks=3)
    large = numbers[numbers > 7]
    with pytest.raises(ValueError, match=r"chunk sizes are unknown.*compute_chunk_sizes"):
        disk["x"] = large
    disk["x"] = [0, 0]
    disk["x"][:] = large
    disk["y"] = large.compute_chunk_sizes()
    assert disk["x"][...].tolist() == disk["y"][...].tolist() == [8, 9]


def test_a_checkpoint_refuses_what_it_would_change(disk):
    for value in (MASKED, da.from_array(MASKED), pd.Series([BIG, None], dtype="Int64")):
        with pytest.raises(TypeError, match="'a/b'"):
            disk.checkpoint("c").save({"a": {"b": value}})


def test_every_pair_of_types_agrees_with_exact_arithmetic():
    edges = [sign * (2**bits + by) for bits in (0, 7, 8, 11, 16, 24, 31, 32, 53, 63, 64)
             for by in (-1, 0, 1) for sign in (1, -1)]  # fmt: skip
    candidates = [*edges, 0.5, 1e-300, 65519.0, 65520.0, 3.4e38, 1e300, math.inf, math.nan]
    for source in map(numpy_dtype, TYPES):
        for candidate in candidates:
            try:
                with np.errstate(all="ignore"):
                    given = np.array(
                        [float(candidate) if source.kind == "V" else candidate], source
                    )
            except (OverflowError, ValueError):
                continue
            value = int(given[0]) if source.kind in "biu" else float(given[0])
            for target in map(numpy_dtype, TYPES):
                with np.errstate(all="ignore"):
                    plain = given.astype(target)
                got = int(plain[0]) if target.kind in "biu" else float(plain[0])
                may_round = target.kind in "fV" and (type(value) is float or target.itemsize == 2)
                if got == value or (may_round and math.isinf(got) == math.isinf(value)):
                    assert cast(given, target).tobytes() == plain.tobytes()
                    assert cast(given.reshape(()), target).tobytes() == plain.tobytes()
                    continue
                for form in (given, given.reshape(()), given.astype(object)):
                    with pytest.raises(ValueError, match="does not hold"):
                        cast(form, target)


def test_long_safetensors_metadata_comes_back(disk, tmp_path):
    metadata = {"tags": "größe " * 150_000}
    tensors = {name: np.zeros(2, kind) for name, kind in zip("abc", "bfd", strict=True)}
    safetensors.numpy.save_file(tensors, tmp_path / "in.safetensors", metadata)
    disk.import_file("model", tmp_path / "in.safetensors")
    disk.export_file("model", tmp_path / "out.safetensors")
    with safetensors.safe_open(tmp_path / "out.safetensors", "np") as file:
        assert file.metadata() == metadata


def test_a_weight_that_would_be_rounded_is_refused(disk):
    with pytest.raises(ValueError, match=str(2**53 + 1)):
        disk.create_graph("g", ([0], [1]), weights=[2**53 + 1])
