"""Times whole calls from Python, first and later ones, each beside a baseline."""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import analytics
import arrays
import torch
import writes
from timing import Rows, Setup

import pmgpu

GROUPS = {
    group.__name__: group
    for group in (
        analytics.graphs,
        analytics.tables,
        arrays.reads,
        arrays.state_dicts,
        writes.saves,
        writes.commits,
        writes.builds,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser("python bench/calls", description=__doc__)
    parser.add_argument("folder", type=Path, help="on the medium to measure")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    parser.add_argument("--scale", type=int, default=26, help="of the generated graph")
    parser.add_argument("--rows", type=int, default=600_000_000, help="of the table")
    parser.add_argument("--size", type=int, default=8 << 30, help="of the arrays, in bytes")
    parser.add_argument("--edges", type=int, default=1 << 28, help="of the graph that is built")
    parser.add_argument("--on", choices=["auto", "gpu", "cpu"], default="auto")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    options = vars(parser.parse_intermixed_args())
    parent, names = options.pop("folder"), options.pop("groups")
    if unknown := set(names) - GROUPS.keys():
        parser.error(f"there is no group {min(unknown)!r}")
    device = "cuda" if options["on"] != "cpu" and pmgpu.gpu_count() else "cpu"
    # So that tmpfs, where it stands in for PMem, pays for flushing too.
    if subprocess.check_output(["stat", "--file-system", "--format=%T", parent]) == b"tmpfs\n":
        os.environ["PMEM2_FORCE_GRANULARITY"] = "CACHE_LINE"

    rows: Rows = {}
    for name in names or GROUPS:
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            setup = Setup(Path(folder), device, **options)
            for from_gpu in (False, True):
                setup.copy_seconds(0, from_gpu=from_gpu)
            measured = GROUPS[name](setup)
        torch.cuda.empty_cache()
        for title, row in measured.items():
            line = "{0:26}{ms:10.3f} ms{ratio:8.2f} x {baseline}, {baseline_ms:.3f} ms"
            print(line.format(title, **row), file=sys.stderr)
        rows |= measured
    print(json.dumps({"device": device, "calls": rows}, indent=2))


if __name__ == "__main__":
    main()
