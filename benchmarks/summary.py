"""Turns the JSON files of `make bench` into the table and the chart of docs/performance.md."""

import argparse
import json
from pathlib import Path
from typing import Any

from benchmarks.contestants import BALLAST, KUBE_SCHEDULER
from benchmarks.workloads import WORKLOADS
from scheduler.analysis.evaluate.charts import COLOURS, bars, sheet
from scheduler.analysis.evaluate.spread import Spread

Run = dict[str, Any]
Pair = tuple[Run, Run]
"""kube-scheduler's run and Ballast's."""

HEADINGS = ("Workload", "Pods/s", "Ratio", "Ratio to the last Event", "CPU ms per pod", "Ratio", "p99 wait, s")


def pairs_in(files: list[Path]) -> dict[str, Pair]:
    """The workloads on which both runs count. A later file wins."""
    results = {key: runs for file in files for key, runs in json.loads(file.read_text())["results"].items()}
    both = {key: (runs.get(KUBE_SCHEDULER.name, {}), runs.get(BALLAST.name, {})) for key, runs in results.items()}
    return {
        key: both[key] for key in WORKLOADS if key in both and all(run and "failed" not in run for run in both[key])
    }


def ratio(pair: Pair, field: str) -> float:
    return float(pair[1][field] / pair[0][field])


def row(key: str, pair: Pair) -> list[str]:
    return [
        WORKLOADS[key].title,
        " / ".join(f"{run['pods_per_second']:,.0f}" for run in pair),
        f"{ratio(pair, 'pods_per_second'):.1f}x",
        f"{ratio(pair, 'pods_per_second_with_events'):.1f}x",
        " / ".join(f"{run['cpu_ms_per_pod']:.2f}" for run in pair),
        f"{1 / ratio(pair, 'cpu_ms_per_pod'):.1f}x",
        " / ".join(f"{run['wait_p99_ms'] / 1000:.1f}" for run in pair),
    ]


def chart(pairs: dict[str, Pair]) -> str:
    panels = {
        "Times the pods a second": {key: ratio(pair, "pods_per_second") for key, pair in pairs.items()},
        "Times less CPU per pod": {key: 1 / ratio(pair, "cpu_ms_per_pod") for key, pair in pairs.items()},
    }
    charts = [
        bars(title, {key: Spread([value]) for key, value in ratios.items()}, lambda s: f"{s.mean:.1f}x", COLOURS[:1])
        for title, ratios in panels.items()
    ]
    heading = "Ballast against kube-scheduler"
    return sheet(heading, [(heading, charts)])


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.summary", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--chart", type=Path, metavar="SVG")
    arguments = parser.parse_args()
    pairs = pairs_in(arguments.files)
    for cells in (HEADINGS, ["---"] * len(HEADINGS), *(row(key, pair) for key, pair in pairs.items())):
        print(f"| {' | '.join(cells)} |")
    if arguments.chart:
        arguments.chart.write_text(chart(pairs))


if __name__ == "__main__":
    main()
