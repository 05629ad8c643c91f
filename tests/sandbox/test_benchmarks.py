"""The demo and the benchmark run to the end. No figure is judged here."""

import json
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def output_of(module, *flags):
    return subprocess.check_output([sys.executable, "-m", module, *flags], cwd=CHECKOUT, text=True)


def test_the_demo_shows_that_no_host_loss_hurts_a_service_that_ballast_placed():
    costs = output_of("benchmarks.demo").partition("What losing a host would cost")[2]
    rows = [line.strip() for line in costs.splitlines() if line.strip().startswith("host-")]
    assert len(rows) == 3
    assert all(row.endswith("all keep half or more") for row in rows)


def test_the_benchmark_measures_both_schedulers_and_the_ceiling(tmp_path):
    file = tmp_path / "results.json"
    output_of("benchmarks", "plain", "--nodes=10", "--pods=500", f"--json={file}")
    results = json.loads(file.read_text())["results"]
    assert {key: set(runs) for key, runs in results.items()} == {
        "ceiling": {"without Events", "with Events"},
        "plain": {"kube-scheduler", "ballast"},
    }
    assert all(run["pods_per_second"] > 0 for runs in results.values() for run in runs.values())
    table = output_of("benchmarks.summary", file, f"--chart={tmp_path / 'chart.svg'}")
    assert table.splitlines()[2].startswith("| Plain pods | ")
    assert ">plain<" in (tmp_path / "chart.svg").read_text()
