import json
import os
import re
import subprocess
import sys
from pathlib import Path

from helpers import run_python

import pmgpu

ROOT = Path(__file__).parents[2]


def run_program(program, *arguments):
    command = [sys.executable, ROOT / program, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_example_resumes(tmp_path):
    run_program("examples/train_and_resume.py", tmp_path / "data.pm", 4)
    (line,) = run_program("examples/train_and_resume.py", tmp_path / "data.pm", 5).splitlines()
    assert line.startswith("epoch 5:")
    assert float(line.split()[-1]) < 0.1


def test_the_benchmark_runs_and_cleans_up(tmp_path):
    report = json.loads(run_program("bench/state_dict.py", tmp_path, "--size=32M", "--runs=1"))
    assert report["seconds"].keys() >= {"pmgpu", "torch", "safetensors"}
    assert not any(tmp_path.iterdir())


def test_the_benchmark_of_calls_runs_and_cleans_up(tmp_path):
    sizes = ["--scale=8", "--rows=2000", "--size=1048576", "--edges=1000", "--runs=1"]
    rows = json.loads(run_program("bench/calls", tmp_path, *sizes))["calls"]
    assert rows.keys() >= {"bfs.first", "top", "gather", "state_dict.first", "commit.map", "build"}
    assert all(row["ms"] > 0 for row in rows.values())
    assert not any(tmp_path.iterdir())


def test_the_manuals_samples_run(tmp_path, monkeypatch):
    """They build on each other. Those that start with a comment about a GPU need one."""
    monkeypatch.chdir(tmp_path)
    for page in ("python.md", "dask.md", "logs.md", "keyed-stores.md"):
        samples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)
        usable = [each for each in samples if pmgpu.gpu_count() or not each.startswith("# GPU")]
        assert usable
        run_python("".join(usable))


def test_a_missing_library_stops_the_build_with_its_command(tmp_path):
    hidden = {**os.environ, "PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": ""}
    command = ["cmake", "-S", ROOT, "-B", tmp_path, "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON"]
    done = subprocess.run(command, env=hidden, capture_output=True, text=True)
    assert done.returncode != 0
    assert re.search(r"sudo apt-get install libfmt-dev libpmem2-dev .* uuid-dev\n", done.stderr)
