#!/usr/bin/env python3
"""Draws what `pmgpu-bench --json` printed: the cases beside their baselines, and the sweeps."""

from __future__ import annotations

import argparse
import json
import math
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

try:
    from matplotlib import rc_context
    from matplotlib.figure import Figure
except ImportError:
    sys.exit("pmgpu-charts needs matplotlib: apt-get install python3-matplotlib, or use pip")

# Names are drawn as they stand, and one report always gives the same file.
STYLE: Any = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "pmgpu"}
AHEAD, BEHIND, WRONG = "#2166ac", "#e08214", "#999999"


@dataclass(frozen=True)
class Point:
    bytes: float
    speed: float
    cpu_seconds_per_gb: float


@dataclass(frozen=True)
class Case:
    name: str
    baseline: str
    ratio: float
    verified: bool
    sweeps: dict[str, list[Point]]


def shown(text: object) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def case_of(result: Any) -> Case:
    name, ratio = shown(result["name"]), float(result["ratio"])
    if not 0 < ratio < math.inf:
        raise ValueError(f"{name} has the ratio {ratio}")
    sweeps: dict[str, list[Point]] = {}
    for each in result.get("details", {}).get("sweep", []):
        point = Point(*(float(each[key]) for key in ("bytes", "value", "cpu_seconds_per_gb")))
        sweeps.setdefault(f"{name}, {shown(each['direction'])}", []).append(point)
    return Case(name, shown(result["baseline"]), ratio, bool(result["verified"]), sweeps)


def title_of(machine: Any) -> str:
    parts = [machine.get("gpu") or machine.get("cpu"), machine.get("pmem_note")]
    if machine.get("quick") or machine.get("scaled_down"):
        parts.append("at reduced sizes")
    return "\n".join(shown(part) for part in parts if part)


def ratio_chart(cases: list[Case]) -> Figure:
    figure = Figure(figsize=(10, 1.6 + 0.28 * len(cases)), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="times as fast as the baseline")
    places = range(len(cases))
    colours = [(AHEAD if case.ratio >= 1 else BEHIND) if case.verified else WRONG for case in cases]
    axes.barh(places, [case.ratio - 1 for case in cases], left=1, color=colours)
    for place, case in enumerate(cases):
        label = f"{case.ratio:.3g}" + ("" if case.verified else " (wrong answer)")
        axes.text(max(case.ratio, 1) * 1.05, place, label, va="center")
    ratios = [1, *(case.ratio for case in cases)]
    axes.set_xlim(min(ratios) / 1.5, max(ratios) * 2)
    axes.set_ylim(len(cases) - 0.4, -0.6)
    axes.set_yticks(places, [case.name for case in cases])
    axes.secondary_yaxis("right").set_yticks(places, [case.baseline for case in cases], fontsize=8)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter("")
    axes.axvline(1, color="black", linewidth=0.8)
    return figure


def size_in_words(size: float) -> str:
    power = min(3, int(math.log2(max(size, 1)) / 10))
    return f"{size / 1024**power:g} {('B', 'KiB', 'MiB', 'GiB')[power]}"


def sweep_chart(sweeps: dict[str, list[Point]]) -> Figure:
    figure = Figure(figsize=(10, 8), layout="constrained")
    speed, cost = figure.subplots(2, sharex=True)
    for name, points in sweeps.items():
        sizes = [point.bytes for point in points]
        speed.plot(sizes, [point.speed for point in points], marker="o", label=name)
        cost.plot(sizes, [point.cpu_seconds_per_gb for point in points], marker="o")
    speed.set(ylabel="GB/s", xscale="log")
    cost.set(ylabel="host CPU seconds for a GB", xlabel="size of a transfer", yscale="log")
    ticks = sorted({point.bytes for points in sweeps.values() for point in points})
    cost.set_xticks(ticks, [size_in_words(size) for size in ticks])
    cost.yaxis.set_major_formatter("{x:g}")
    cost.minorticks_off()
    speed.legend(fontsize=8)
    return figure


def draw(cases: list[Case], title: str, folder: Path, extension: str) -> None:
    charts = {}
    if plain := [case for case in cases if not case.sweeps]:
        charts["ratios"] = ratio_chart(plain)
    if sweeps := {name: points for case in cases for name, points in case.sweeps.items()}:
        charts["transfers"] = sweep_chart(sweeps)
    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in charts.items():
        file = folder / f"{name}.{extension}"
        figure.suptitle(title, fontsize=10)
        figure.savefig(
            file, metadata={"Date": None, "Creator": None} if extension == "svg" else None
        )
        print(shown(file))


def main() -> None:
    parser = argparse.ArgumentParser(prog="pmgpu-charts", description=__doc__)
    parser.epilog = "Example: pmgpu-bench --json | pmgpu-charts - charts"
    parser.add_argument("report", help="a JSON file, or - for standard input")
    parser.add_argument("folder", type=Path, help="for ratios.svg and transfers.svg")
    parser.add_argument("--format", choices=["svg", "png", "pdf"], default="svg")
    args = parser.parse_args()
    try:
        text = sys.stdin.buffer.read() if args.report == "-" else Path(args.report).read_bytes()
        try:
            report = json.loads(text)
            cases, title = (
                [case_of(each) for each in report["results"]],
                title_of(report["machine"]),
            )
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{args.report} is not from `pmgpu-bench --json`: {cause}") from None
        if not cases:
            raise ValueError(f"{args.report} has no results, only skipped rows")
        with rc_context(STYLE):
            draw(cases, title, args.folder, args.format)
    except (OSError, ValueError) as error:
        sys.exit(f"pmgpu-charts: {shown(error)}")


if __name__ == "__main__":
    main()
