"""Runs the manual's commands on small files of the names that they use, and follows its links.

usage: commands.py BIN_FOLDER MANUAL_FOLDER
"""

import gzip
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

TRIPS = b"payment,fare,tip,pickup_borough,pickup\ncash,10.5,0,Queens,2019-03-23 20:21:09\n"
HEADER = json.dumps({"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}}).encode()
FILES = {
    "wiki-Vote.txt.gz": gzip.compress(b"2565 3\n3 7\n"),
    "routes.csv": b"origin,destination,count\nATL,BOS,5\n",
    "graph.e": b"1 2\n",
    "graph.v": b"1\n2\n3\n",
    "taxis.csv": TRIPS,
    "april.csv.gz": gzip.compress(TRIPS),
    "weights.safetensors": struct.pack("<Q", len(HEADER)) + HEADER + bytes(4),
}
# The pages of one story share a namespace.
STORIES = [
    ["README.md"],
    ["docs/graph-files.md", "docs/graphs.md"],
    ["docs/tables.md", "docs/queries.md"],
    ["docs/snapshots.md"],
    ["docs/devices.md"],
    ["docs/bench.md"],
]
COMMAND = re.compile(r"^    (?:build/bin/)?(pmgpu(?: |-bench io )(?:.*\\\n)*.*)", re.M)

programs, manual = (Path(each).resolve() for each in sys.argv[1:])
os.environ["PATH"] = f"{programs}:{os.environ['PATH']}"
for story in STORIES:
    commands = [c for page in story for c in COMMAND.findall((manual / page).read_text())]
    assert commands, story
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as folder:
        for name, content in FILES.items():
            Path(folder, name).write_bytes(content)
        for command in commands:
            done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
            assert done.returncode == 0, (command, done.stderr)


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


source = Path(__file__).parents[2]
for page in [*source.glob("*.md"), *source.glob("docs/*.md")]:
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), (page, file)
        assert not anchor or anchor in anchors_in(target), (page, file, anchor)
