import datetime as dt
import json
import resource
import shutil
import subprocess
import sysconfig
from decimal import Decimal

import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.feather
import pyarrow.parquet
import pytest
from helpers import run_cli

import pmgpu
import pmgpu.dask

EVERY_TYPE = pa.table(
    {
        "bool": [True, None, False],
        "int": pa.array([-(2**63), None, 2**63 - 1]),
        "uint": pa.array([0, None, 2**64 - 1], pa.uint64()),
        "float": [-0.0, None, float("inf")],
        "single": pa.array([0.7, None, -3e38], pa.float32()),
        "decimal": pa.array([Decimal("-1.05"), None, Decimal("9" * 16)], pa.decimal128(19, 2)),
        "date": [dt.date(1, 1, 1), None, dt.date(2024, 2, 29)],
        "time": pa.array([-1, None, 1_700_000_000_123_456_789], pa.timestamp("ns")),
        "text": pa.array(["", None, "=ä\0\n"], pa.large_string()),
    }
)


def test_every_type_comes_back(ns):
    rows = pa.concat_tables([EVERY_TYPE] * 3).combine_chunks().slice(1)
    for source in (rows, rows.to_reader(2), rows.to_batches()[0], pyarrow.dataset.dataset(rows)):
        ns["t"] = source
        assert ns["t"].to_arrow().equals(rows)
    ns["copy"] = ns["t"]
    assert pa.table(ns["copy"]).equals(rows)
    assert [batch.num_rows for batch in ns["t"].batches(["text"], 3)] == [3, 3, 2]
    ns["none"] = rows.slice(0, 0)
    assert ns["none"].to_arrow().equals(rows.slice(0, 0))


def test_float32_is_compared_and_shown_as_float32(disk, tmp_path):
    scores = pd.DataFrame({"score": np.float32([0.1, 0.7, 0.7, 0.9])})
    scores.to_parquet(tmp_path / "a.parquet")
    disk.import_file("t", tmp_path / "a.parquet")
    assert disk["t"].query(where="score >= 0.7").rows == [(3,)]
    pd.testing.assert_frame_equal(disk["t"].to_pandas(), scores)
    grouped = disk["t"].query("sum(score)", group_by="score").to_pandas()
    assert grouped.dtypes.tolist() == [np.float32, np.float64]
    done = run_cli("query", disk.path, "t", "--select", "min(score)", "--json")
    assert json.loads(done.stdout)["rows"] == [[0.1]]


def test_only_a_declared_decimal_reaches_pandas_as_one(disk, tmp_path):
    (tmp_path / "a.csv").write_text("price,tax\n1.10,0.5\n19.99,0.25\n,0\n")
    for _ in range(2):
        disk.import_file("t", tmp_path / "a.csv", append=True, types={"tax": "decimal"})
    disk["copy"] = disk["t"]
    for table in (disk["t"], disk["copy"]):
        frame = table.to_pandas()
        np.testing.assert_array_equal(frame.price, [1.1, 19.99, np.nan] * 2, strict=True)
        assert repr(frame.tax[0]) == "Decimal('0.50')"
        result = table.query("sum(price), sum(price * tax)", group_by="price")
        assert result.rows[0] == (Decimal("1.10"), Decimal("2.20"), Decimal("1.1"))
        assert result.to_pandas().dtypes.tolist() == [np.float64, np.float64, object]
    disk["t"].append(pa.table({"price": [Decimal("0.1")], "tax": [0]}))
    assert disk["t"].to_pandas().price.dtype == object


def test_dask_parts_keep_float32_and_inferred_decimals(disk, tmp_path):
    (tmp_path / "a.csv").write_text("score,price\n0.7,1.10\n0.1,2.25\n")
    disk.import_file("t", tmp_path / "a.csv", types={"score": "float32"})
    frame = disk["t"].to_pandas()
    with distributed.Client(
        processes=False, n_workers=1, protocol="inproc://", dashboard_address=None
    ) as client:
        shards = pmgpu.dask.open(client, tmp_path / "shard-{worker}.pm")
        shards.from_dask("t", dd.from_pandas(frame, npartitions=2), schema=disk["t"].schema)
        lazy = shards.to_dask("t")
        assert lazy.dtypes.tolist() == [np.float32, np.float64]
        pd.testing.assert_frame_equal(lazy.compute().reset_index(drop=True), frame)
        result = shards.query("t", "max(score), sum(price)", where="score >= 0.7").to_pandas()
        assert result.dtypes.tolist() == [np.float32, np.float64]
        assert result.iloc[0].tolist() == [np.float32(0.7), 1.1]


@pytest.mark.parametrize("extension", ["csv", "parquet", "arrow", "npy", "safetensors"])
def test_a_failed_export_leaves_the_file_behind_a_link(disk, tmp_path, extension):
    numbers = np.random.default_rng(1).random(20_000)
    disk["x"] = numbers if extension in ("npy", "safetensors") else pa.table({"a": numbers})
    good, link = tmp_path / "good", tmp_path / f"link.{extension}"
    good.write_text("old")
    link.symlink_to(good)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            disk.export_file("x", link)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert good.read_text() == "old"
    disk.export_file("x", link)
    assert link.is_symlink()
    assert good.stat().st_size > 50_000


def test_views_of_text_may_be_coded(disk):
    towns = pa.array(["Oslo", "Rome", None], pa.string_view())
    columns = {
        "category": pa.DictionaryArray.from_arrays(pa.array([0, 1, 0, 2], pa.uint32()), towns),
        "runs": pa.RunEndEncodedArray.from_arrays([1, 3, 4], towns),
    }
    disk["t"] = pa.table(columns).slice(1)
    assert disk["t"].to_arrow().to_pydict() == {
        "category": ["Rome", "Oslo", None],
        "runs": ["Rome", "Rome", None],
    }


def test_query_values_are_exact(disk):
    disk["t"] = pa.concat_tables([EVERY_TYPE] * 3)
    result = disk["t"].query(
        ["sum(uint)", "sum(decimal)", "min(date)", "max(time)", "max(text)", "avg(bool)"],
        where="bool is not null",
    )
    assert result.rows == [
        (
            3 * (2**64 - 1),
            3 * (Decimal("9" * 16) - Decimal("1.05")),
            dt.date(1, 1, 1),
            np.datetime64(1_700_000_000_123_456_789, "ns"),
            "=ä\0\n",
            0.5,
        )
    ]
    grouped = disk["t"].query("count(*) as n", group_by="bool", limit=2)
    assert grouped.to_pandas().to_dict("list") == {"bool": [False, True], "n": [3, 3]}
    assert grouped.groups == 3
    with pytest.raises(ValueError, match='did you mean "text"'):
        disk["t"].query("max(txet)")
    with pytest.raises(OverflowError):
        disk["t"].query("sum(int * 3)")


def test_other_arrow_types_are_converted(disk):
    columns = {
        "narrow": (pa.array([1, None], pa.uint8()), [1, None]),
        "half": (pa.array(np.float16([0.5, 2])), [0.5, 2]),
        "coded": (pa.array(["a", None]).dictionary_encode(), ["a", None]),
        "view": (pa.array(["a", "b" * 20], pa.string_view()), ["a", "b" * 20]),
        "bytes": (pa.array([b"a", None]), ["a", None]),
        "nulls": (pa.nulls(2), [None, None]),
        "day": (pa.array([86_400_000, None], pa.date64()), [dt.date(1970, 1, 2), None]),
        "wide": (pa.array([Decimal("0.5"), None], pa.decimal256(50, 30)), [Decimal("0.5"), None]),
        "span": (pa.array([1500, None], pa.duration("ms")), [Decimal("1.5"), None]),
        "clock": (pa.array([dt.time(0, 1), None], pa.time32("s")), [60, None]),
        "zoned": (
            pa.array([0, None], pa.timestamp("s", "+02:00")),
            [dt.datetime(1970, 1, 1), None],
        ),
    }
    nested = {"point": pa.array([{"x": 1}, None])}
    with pytest.warns(UserWarning, match="is stored") as warnings:
        disk["t"] = pa.table({**{name: pair[0] for name, pair in columns.items()}, **nested})
    assert [str(each.message).split("'")[1] for each in warnings] == ["span", "clock", "zoned"]
    wanted = {name: pair[1] for name, pair in columns.items()}
    assert disk["t"].to_arrow().to_pydict() == {**wanted, "point.x": [1, None]}


@pytest.mark.parametrize(
    "column",
    [
        pa.array([b"\xff"]),
        pa.array([Decimal(2**63)]),
        pa.array([Decimal("1e-20")]),
        pa.array([[1]]),
    ],
)
def test_what_would_change_is_refused_by_name(disk, column):
    with pytest.raises(pmgpu.Error, match="column 'odd'"):
        disk["t"] = pa.table({"odd": column})
    assert "t" not in disk


def test_pandas(disk):
    count = 70_000
    frame = pd.DataFrame(
        {
            "n": np.arange(count),
            "late": [None] * (count - 1) + ["text"],
            "kind": pd.Categorical(["a", "b"] * (count // 2)),
            3: np.where(np.arange(count) % 2, np.nan, 0.5),
        }
    )
    disk["t"] = frame[frame.n != 5]
    assert [column.name for column in disk["t"].columns] == ["n", "late", "kind", "3"]
    assert disk["t"].query('count(late), count("3"), max(kind)').rows == [(1, count // 2, "b")]
    dated = pd.DataFrame({"v": [1, 2]}, index=pd.date_range("2024-01-01", periods=2, name="day"))
    disk["t"] = dated
    pd.testing.assert_frame_equal(disk["t"].to_pandas(), dated.reset_index())
    with pytest.raises(pmgpu.Error, match="mixed"):
        disk["t"] = pd.DataFrame({"mixed": [1, "a"]})


def test_handles_append_after_others_have_merged_their_rows(disk):
    rows = pd.DataFrame({"n": [1, 2]})
    disk["t"] = rows
    one, other = disk["t"], disk["t"]
    for _ in range(5):
        with disk.transaction():
            other.append(rows)
    one.append(rows)
    assert len(one) == 14
    disk["t"] = rows
    with pytest.raises(pmgpu.Error, match="replaced"):
        one.append(rows)


def test_appending_is_all_or_nothing(disk):
    disk.append("t", pd.DataFrame({"a": [1]}))
    table, other = disk["t"], disk["t"]
    other.append(pd.DataFrame({"a": [2]}))
    table.append(pa.table({"a": [2.5]}))
    assert (len(table), len(other)) == (3, 2)

    def batches():
        yield pa.record_batch({"a": [9]})
        raise ZeroDivisionError

    def failing():
        return pa.RecordBatchReader.from_batches(pa.schema([("a", pa.int64())]), batches())

    with pytest.raises(ZeroDivisionError):
        table.append(failing())
    unfinished = pytest.raises(pmgpu.BusyError, match="has not finished")
    with unfinished, disk.transaction() as tx, pytest.raises(ZeroDivisionError):
        tx.append("t", failing())
    assert disk["t"].to_arrow()["a"].to_pylist() == [1, 2, 2.5]
    disk["t"] = pd.DataFrame({"a": [0]})
    with pytest.raises(pmgpu.ChangedError):
        table.append(pd.DataFrame({"a": [1]}))


def test_public_parquet_and_arrow_files(tmp_path, data, expected):
    entries = [each for each in expected["tables"] if each["file"].endswith((".parquet", ".arrow"))]
    assert len(entries) >= 4
    for entry in entries:
        done = run_cli("import", tmp_path / "n", "t", data / entry["file"], "--replace", "--json")
        assert json.loads(done.stdout)["rows"] == entry["rows"]
        with pmgpu.open(tmp_path / "n") as ns:
            for name, facts in entry["columns"].items():
                select = [f'{each}("{name}")' for each in ("sum", "min", "max", "count")]
                wanted = (facts["sum"], facts["min"], facts["max"], entry["rows"] - facts["nulls"])
                assert ns["t"].query(select).rows == [pytest.approx(wanted, rel=1e-15, abs=0)]
            if groups := entry.get("group_by"):
                sums = ns["t"].query(f'sum("{groups["value"]}")', group_by=f'"{groups["key"]}"')
                assert {str(key): total for key, total in sums} == pytest.approx(groups["sums"])


@pytest.mark.parametrize("extension", ["parquet", "arrow", "arrows", "feather"])
def test_files_round_trip_through_both_interfaces(tmp_path, extension):
    path, file = tmp_path / "data.pm", tmp_path / f"a b.{extension}"
    with pmgpu.open(path, "a") as ns:
        ns["t"] = EVERY_TYPE
        ns.export_file("t", file)
    shutil.move(file, tmp_path / "nameless")
    run_cli("import", path, "u", tmp_path / "nameless")
    appended = run_cli("import", path, "u", tmp_path / "nameless", "--append", "--json")
    assert json.loads(appended.stdout)["added"] == 3
    run_cli("export", path, "u", file)
    with pmgpu.open(path, "a") as ns:
        ns.import_file("v", file)
        assert ns["v"].to_arrow().equals(pa.concat_tables([EVERY_TYPE] * 2))
        ns.import_file("v", file, columns=["text", "int"], replace=True)
        assert ns["v"].schema.names == ["text", "int"]
        with pytest.raises(KeyError, match="no column 'nope'"):
            ns.import_file("v", file, columns=["nope"], replace=True)


def test_old_timestamps_of_impala_and_spark_do_not_wrap(disk, tmp_path):
    for times in (
        pa.array([dt.datetime(9999, 12, 31), dt.datetime(1, 1, 1)]),
        pa.array([123], pa.timestamp("ns")),
    ):
        rows = pa.table({"t": times})
        pyarrow.parquet.write_table(rows, tmp_path / "a", use_deprecated_int96_timestamps=True)
        disk.import_file("t", tmp_path / "a", replace=True)
        assert disk["t"].to_arrow().equals(rows)


@pytest.mark.parametrize("write", [pyarrow.parquet.write_table, pyarrow.feather.write_feather])
def test_a_spoilt_file_is_an_error_that_names_it(disk, tmp_path, write):
    file = tmp_path / "rows.parquet"
    write(EVERY_TYPE, file)
    whole = file.read_bytes()
    disk["t"] = pa.table({"a": [1]})
    for spoilt in (b"", whole[:100], whole[:-9], b"a,b\n1,2\n"):
        file.write_bytes(spoilt)
        with pytest.raises(ValueError, match=r"rows\.parquet"):
            disk.import_file("t", file, replace=True)
    assert disk["t"].rows == 1
    done = run_cli("import", tmp_path / "other", "t", file, "--json", status=1)
    assert json.loads(done.stdout)["error"]["code"] == "bad_input"


def test_csv_and_array_files(disk, tmp_path):
    (tmp_path / "a.csv").write_text("zip;price\n1234;1,5\n")
    for _ in range(2):
        disk.import_file("t", tmp_path / "a.csv", append=True, types={"zip": "string"})
    assert disk["t"].query("sum(price)", group_by="zip").rows == [("1234", Decimal(3))]
    with pytest.raises(TypeError, match="option separator cannot be 5"):
        disk.import_file("t", tmp_path / "a.csv", separator=5, replace=True)
    with pytest.raises(FileExistsError, match="is a namespace"):
        disk.export_file("t", disk.path, format="parquet")

    for fields in (["a", "b"], ["c"]):
        np.save(tmp_path / "r.npy", np.ones(2, [(name, "i2") for name in fields]))
        disk.import_file("r", tmp_path / "r.npy", replace=True)
    assert list(disk) == ["r/c", "t"]
    disk.export_file("r/c", tmp_path / "c.npy")
    assert np.load(tmp_path / "c.npy").tolist() == [1, 1]


def test_the_installed_command(tmp_path):
    command = shutil.which("pmgpu", path=sysconfig.get_path("scripts"))
    version = subprocess.run([command, "--version"], capture_output=True, text=True, check=True)
    assert pmgpu.__version__ in version.stdout
    assert (
        "is for CSV"
        in run_cli("import", tmp_path / "n", "t", "a.arrow", "--pad-rows", status=1).stderr
    )
    run_cli("frobnicate", status=2)


def test_pandas_values_are_kept_or_refused(disk):
    exact = pd.DataFrame({"n": pd.array([2**53 + 1, None], "Int64")})
    disk["t"] = exact
    pd.testing.assert_frame_equal(disk["t"].to_pandas(), exact)
    assert disk["t"].query(group_by="n").to_pandas()["n"].tolist() == [2**53 + 1, None]
    disk["t"] = pd.DataFrame({"t": pd.Series([pd.Timestamp(1), None], dtype=object)})
    assert disk["t"].query("max(t)").rows == [(np.datetime64(1, "ns"),)]
    disk["t"] = pd.DataFrame({"a": [5, 7]}).set_index("a", drop=False)
    assert disk["t"].schema.names == ["a"]
    disk["t"] = pa.table({"t": pa.array([2**62], pa.timestamp("s"))})
    assert disk["t"].query("max(t)").rows == [(np.datetime64(2**62, "s"),)]
    noon = dt.datetime(2024, 1, 1, 12)
    for mixed in ([noon.date(), noon], [noon, 5], [noon, noon.replace(tzinfo=dt.timezone.utc)]):
        with pytest.raises(TypeError, match=r"column 'when' .* mixes"):
            disk["t"] = pd.DataFrame({"when": pd.Series(mixed, dtype=object)})


@pytest.mark.parametrize("save", [pd.DataFrame.to_parquet, pd.DataFrame.to_feather])
def test_what_pandas_keeps_in_a_files_notes(tmp_path, save):
    months = pd.period_range("2024-01", periods=3, freq="M")
    save(pd.DataFrame({"month": months}, pd.RangeIndex(101, 107, 2, name="id")), tmp_path / "a")
    done = run_cli("import", tmp_path / "n", "t", tmp_path / "a")
    assert (
        "column 'month' is stored as the plain int64 inside its type 'pandas.period'" in done.stderr
    )
    with pmgpu.open(tmp_path / "n") as ns:
        assert ns["t"].to_arrow()["id"].to_pylist() == [101, 103, 105]


def test_batches_of_wide_text_stay_small(disk):
    disk["t"] = pa.table({"a": ["x" * 40_000] * 2500})
    assert max(batch.nbytes for batch in disk["t"].batches()) < 34 << 20
