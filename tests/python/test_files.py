"""The package and the command import and export alike."""

import json
import os
import subprocess
import sys
import threading
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from helpers import run_python

import pmgpu


class Package:
    @staticmethod
    def spelled(keyword, flag):
        return keyword

    @staticmethod
    def run(command, name, file, **options):
        """Returns the error's code, and its message or else the warnings."""
        mode = "a" if command == "import" else "r"
        with pmgpu.open("data.pm", mode) as ns, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                getattr(ns, f"{command}_file")(name, file, **options)
            except pmgpu.Error as error:
                return error.code, str(error)
        return None, "".join(str(each.message) for each in caught)


class Command:
    @staticmethod
    def spelled(keyword, flag):
        return flag

    @staticmethod
    def run(command, name, file, **options):
        words = [sys.executable, "-m", "pmgpu", command, "data.pm", name, file, "--json"]
        for key, value in options.items():
            words.append("--as" if key == "kind" else "--" + key.replace("_", "-"))
            if key not in ("replace", "append"):
                words.append({True: "yes", "\0": "none"}.get(value, value))
        done = subprocess.run(words, capture_output=True, text=True, timeout=120)
        return json.loads(done.stdout).get("error", {}).get("code"), done.stderr


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.txt").write_text("5 7\n")
    (tmp_path / "rows.csv").write_text("a\n1\n")
    pyarrow.parquet.write_table(pa.table({"a": [1]}), "rows.parquet")
    np.save("plain.npy", [1])
    np.save("fields.npy", np.zeros(2, [("a", "i4"), ("b", "i4")]))
    pmgpu.open("data.pm", "x").close()


@pytest.fixture(params=[Package, Command])
def front_end(request, files):
    return request.param


def stored():
    with pmgpu.open("data.pm") as ns:
        return {name: ns.kind(name) for name in ns}


@pytest.mark.parametrize(
    ("file", "options", "keyword", "flag"),
    [
        ("plain.npy", {"header": True}, "header is for text", "--header is for text"),
        ("rows.parquet", {"header": True}, "header is for text", "--header is for text"),
        ("rows.parquet", {"decimal": "comma"}, "decimal is for CSV", "--decimal is for CSV"),
        ("rows.csv", {"ids": "auto"}, 'pass kind="graph"', "pass --as graph"),
        ("edges.txt", {"append": True}, "append is for tables", "--append is for tables"),
        ("edges.txt", {"separator": "\0"}, "separator none is for", "--separator none is for"),
        (".", {}, "is a folder", "is a folder"),
    ],
)
def test_what_does_not_fit_is_refused_in_the_front_ends_words(
    front_end, file, options, keyword, flag
):
    code, message = front_end.run("import", "x", file, **options)
    is_foreign = front_end is Package and options.keys() & {"header", "decimal", "ids"}
    assert code == ("wrong_type" if is_foreign else "invalid_argument")
    assert front_end.spelled(keyword, flag) in message
    assert ("--" in message) == ("--" in front_end.spelled(keyword, flag))
    assert not stored()


@pytest.mark.parametrize(("file", "kind"), [("edges.txt", "graph"), ("rows.parquet", "table")])
def test_a_graph_or_table_leaves_the_arrays_of_an_earlier_file(front_end, file, kind):
    front_end.run("import", "x", "fields.npy")
    for options in ({}, {"replace": True}):
        assert front_end.run("import", "x", file, **options) == (None, "")
        assert stored() == {"x": kind, "x/a": "array", "x/b": "array"}


def test_arrays_replace_all_those_of_the_earlier_file(front_end):
    front_end.run("import", "x", "fields.npy")
    code, message = front_end.run("import", "x", "plain.npy")
    assert code == "already_exists"
    assert f"'x/a' already exists; pass {front_end.spelled('replace=True', '--replace')}" in message
    front_end.run("import", "x", "plain.npy", replace=True)
    assert stored() == {"x": "array"}


def test_an_append_leaves_such_arrays_alone(front_end):
    front_end.run("import", "x", "fields.npy")
    for _ in range(2):
        assert front_end.run("import", "x", "rows.csv", append=True) == (None, "")
    assert stored() == {"x": "table", "x/a": "array", "x/b": "array"}


def test_content_counts_before_the_extension(front_end):
    os.rename("plain.npy", "plain.parquet")
    front_end.run("import", "x", "plain.parquet")
    assert stored() == {"x": "array"}


def test_a_named_pipe_is_opened_once(front_end):
    def write():
        rows = pa.table({"a": [1]})
        with open("pipe.arrows", "wb") as pipe, pa.ipc.new_stream(pipe, rows.schema) as writer:
            writer.write(rows)

    os.mkfifo("pipe.arrows")
    threading.Thread(target=write, daemon=True).start()
    front_end.run("import", "x", "pipe.arrows")
    assert stored() == {"x": "table"}


def test_failures_have_the_same_codes(front_end):
    run = front_end.run
    assert run("import", "x", "missing.parquet")[0] == "not_found"
    assert run("import", "", "missing.csv")[0] == "invalid_argument"
    assert run("import", "x", "rows.csv", kind="table", format="mtx")[0] == "unsupported_format"
    assert run("import", "x", "rows.csv", decimal="auto", date_order="auto") == (None, "")
    code, message = run("export", "x", "x.npy")
    assert code == "unsupported_format"
    assert "written as csv, or as parquet or arrow" in message
    assert run("export", "x", "x.csv", vertices="x.v")[0] == "invalid_argument"


@pytest.mark.usefixtures("files")
def test_the_package_needs_no_temporary_folder_until_it_spills():
    assert Package.run("import", "x", "rows.csv", temp_dir="missing") == (None, "")
    assert stored() == {"x": "table"}


@pytest.mark.usefixtures("files")
def test_the_host_budget_reaches_the_writer():
    """A small one makes for more segments."""
    numbers = np.random.default_rng(1).random(300_000)
    pyarrow.parquet.write_table(pa.table({"a": numbers}), "many.parquet")
    Command.run("import", "ample", "many.parquet")
    Command.run("import", "command", "many.parquet", host_memory="1M")
    with pmgpu.open("data.pm", "a", host_memory="1M") as ns:
        ns.import_file("package", "many.parquet")
        members = {name: len(ns._handle.native.group(name).members()) for name in ns}
    assert members["package"] == members["command"] > members["ample"]


def test_an_export_warns_of_what_it_leaves_out(front_end, tmp_path):
    front_end.run("import", "g", "edges.txt")
    assert "pass --vertices FILE" in front_end.run("export", "g", "g.mtx")[1]
    assert front_end.run("export", "g", "g.mtx", vertices="g.v") == (None, "")
    assert (tmp_path / "g.v").read_text() == "5\n7\n"


def test_an_export_warns_of_an_unsealed_array(front_end):
    run_python(
        """
        import os, pmgpu
        ns = pmgpu.open("data.pm", "a")
        ns["x"] = [1]
        with ns["x"].edit():
            os._exit(0)
        """
    )
    assert "'x' is unsealed" in front_end.run("export", "x", "x.npy")[1]


@pytest.mark.usefixtures("files")
def test_imports_in_a_transaction_see_each_other_and_a_failed_one_changes_nothing(tmp_path):
    (tmp_path / "cut.parquet").write_bytes((tmp_path / "rows.parquet").read_bytes()[:-9])
    with pmgpu.open("data.pm", "a") as ns, ns.transaction() as tx:
        for name in "xy":
            tx.import_file(name, "fields.npy")
        with pytest.raises(ValueError, match="no whole Parquet"):
            tx.import_file("x", "cut.parquet", replace=True)
        tx.import_file("y", "plain.npy", replace=True)
        tx.import_file("y", "edges.txt", replace=True, weight_column=None)
    assert stored() == {"x/a": "array", "x/b": "array", "y": "graph"}


@pytest.mark.usefixtures("files")
def test_pyarrow_is_loaded_only_for_its_own_formats():
    run_python(
        """
        import sys, pmgpu
        with pmgpu.open("data.pm", "a") as ns:
            ns.import_file("t", "rows.csv")
            ns.export_file("t", "again.csv")
            assert "pyarrow" not in sys.modules
            ns.export_file("t", "again.parquet")
            assert "pyarrow" in sys.modules
        """
    )
