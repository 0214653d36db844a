import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

PROGRAM = Path(__file__).parents[2] / "bench" / "charts.py"
ROW = {"name": "bfs.kron", "baseline": "raw pass", "ratio": 92.8, "verified": True}
POINT = {"bytes": 4096, "direction": "to_gpu", "value": 0.5, "cpu_seconds_per_gb": 2}


def draw(folder, content):
    command = [sys.executable, PROGRAM, "-", folder]
    return subprocess.run(command, input=content, capture_output=True)


def report(*results):
    return json.dumps({"machine": {"gpu": "A $GPU$ <b>\x1b", "quick": True}, "results": results})


def texts_in(file):
    return {"".join(each.itertext()) for each in ElementTree.parse(file).findall(".//{*}text")}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rows_and_sweeps_are_drawn_with_their_text_as_it_stands(tmp_path, encoding):
    sweep = {"sweep": [POINT, {**POINT, "bytes": 1 << 30}]}
    content = report(
        ROW,
        {**ROW, "name": "nvme.write", "ratio": 0.82, "verified": False},
        {**ROW, "name": "transfer.pinned", "details": sweep},
    )
    done = draw(tmp_path / "new", content.encode(encoding))
    assert done.returncode == 0, done.stderr
    title = {"A $GPU$ <b>\\x1b", "at reduced sizes"}
    rows = {"bfs.kron", "raw pass", "92.8", "0.82 (wrong answer)"}
    assert texts_in(tmp_path / "new/ratios.svg") >= title | rows
    assert texts_in(tmp_path / "new/transfers.svg") >= {"transfer.pinned, to_gpu", "4 KiB", "1 GiB"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("gpu: none", "is not from `pmgpu-bench --json`"),
        ("[]", "is not from"),
        ('{"error": {}}', "it has no 'results'"),
        (report(), "has no results"),
        (report({**ROW, "ratio": 0}), "bfs.kron has the ratio 0"),
    ],
)
def test_a_bad_report_is_refused_with_the_cause(tmp_path, content, cause):
    done = draw(tmp_path / "new", content.encode())
    assert done.returncode == 1
    assert cause in done.stderr.decode()
    assert not any(tmp_path.iterdir())
