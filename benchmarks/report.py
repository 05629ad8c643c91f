"""Prints results as they come, and keeps them for a JSON file."""

import dataclasses
import json
from pathlib import Path
from typing import Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchmarks.backlog import BacklogResult
from benchmarks.contestants import BALLAST, KUBE_SCHEDULER
from benchmarks.steady import SteadyResult

Outcomes = dict[str, BacklogResult | SteadyResult | str]
"""Each contestant's result, or why its run does not count."""


class Row(NamedTuple):
    field: str
    title: str
    decimals: int
    more_is_better: bool = False


ROWS = (
    Row("pods_per_second", "Pods/s, to the last Binding", 0, more_is_better=True),
    Row("pods_per_second_with_events", "Pods/s, to the last Event", 0, more_is_better=True),
    Row("cpu_ms_per_pod", "CPU per pod, ms", 2),
    Row("wait_median_ms", "Wait in the backlog, median ms", 0),
    Row("wait_p99_ms", "Wait in the backlog, p99 ms", 0),
    Row("resident_mb", "Resident memory, MB", 0),
    Row("first_decision_seconds", "Start to first decision, s", 2),
    Row("lone_pod_median_ms", "Lone pod, median ms", 1),
    Row("lone_pod_p99_ms", "Lone pod, p99 ms", 1),
    Row("longest_stall_ms", "Longest stall, at most ms", 0),
)


class Report:
    def __init__(self, settings: dict[str, Any], file: Path | None) -> None:
        self.failed = False
        self._console = Console(highlight=False, markup=False)
        self._file = file
        self._document: dict[str, Any] = {"settings": settings, "results": {}}
        self._ceiling = ""
        self._save()

    def add_ceiling(self, outcomes: Outcomes) -> None:
        rates = [
            f"{each.pods_per_second:,.0f} {name}" for name, each in outcomes.items() if isinstance(each, BacklogResult)
        ]
        self._ceiling = f"A binder that decides nothing, pods/s: {', '.join(rates)}"
        self._record("ceiling", outcomes)

    def add(self, key: str, title: str, outcomes: Outcomes) -> None:
        on_backlog = any(isinstance(each, BacklogResult) for each in outcomes.values())
        caption = self._ceiling if on_backlog else None
        table = Table(title=Text(title, "bold"), caption=caption, box=box.SIMPLE_HEAD, title_justify="left", width=78)
        table.add_column("")
        for heading in (*outcomes, "Times better"):
            table.add_column(heading, justify="right")
        for row in ROWS:
            values = {name: getattr(each, row.field, None) for name, each in outcomes.items()}
            if any(value is not None for value in values.values()):
                cells = ["-" if value is None else f"{value:,.{row.decimals}f}" for value in values.values()]
                table.add_row(row.title, *cells, _ratio(row, values.get(BALLAST.name), values.get(KUBE_SCHEDULER.name)))
        self._console.print(table, "")
        self._record(key, outcomes)

    def _record(self, key: str, outcomes: Outcomes) -> None:
        results = self._document["results"][key] = {}
        for name, outcome in outcomes.items():
            if isinstance(outcome, str):
                self.failed = True
                self._console.print(f"FAILED {key}, {name}: {outcome}\n", style="red")
            results[name] = {"failed": outcome} if isinstance(outcome, str) else dataclasses.asdict(outcome)
        self._save()

    def _save(self) -> None:
        if self._file:
            self._file.write_text(json.dumps(self._document, indent=2) + "\n")


def _ratio(row: Row, ours: float | None, peers: float | None) -> str:
    if not ours or not peers:
        return "-"
    return f"{ours / peers if row.more_is_better else peers / ours:.2f}x"
