"""Each configuration on the same workloads and seeds, side by side."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from scheduler.analysis.evaluate.configurations import Candidate
from scheduler.analysis.evaluate.figures import Figure, Readings
from scheduler.analysis.evaluate.replay import Replay, Run
from scheduler.analysis.evaluate.spread import Spread
from scheduler.analysis.evaluate.workload import Scenario
from scheduler.analysis.services import host_label_of
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import NODE
from scheduler.objects.node import HOST_LABEL


@dataclass(frozen=True)
class Comparison:
    scenario: Scenario
    candidates: Sequence[Candidate]
    seeds: Sequence[int]
    nodes: int
    pods: Spread
    averaged_from: float
    """The share of the arrivals after which figures are averaged. At 1 they are those at the end."""
    runs: dict[str, list[Run]]
    """By configuration, then by seed."""

    @property
    def figures(self) -> list[Figure]:
        return list(dict.fromkeys(figure for runs in self.runs.values() for run in runs for figure in run.readings))

    @property
    def notes(self) -> list[str]:
        from_runs = (note for runs in self.runs.values() for run in runs for note in run.notes)
        return list(dict.fromkeys([*self.scenario.notes, *from_runs]))

    @property
    def summary(self) -> str:
        span = f"the last {1 - self.averaged_from:.0%} of the" if self.averaged_from else "all the"
        when = f"averaged over {span} arrivals" if self.averaged_from < 1 else "at the end"
        seeds = f"mean ± standard deviation of {len(self.seeds)} seeds" if len(self.seeds) > 1 else "one seed"
        return f"{self.scenario.about} Nodes: {self.nodes:,}. Pods: {self.pods}. Figures are {when}: {seeds}."

    def spreads(self, figure: Figure) -> dict[str, Spread]:
        """By configuration."""
        return {name: _spread(figure, (run.readings for run in runs)) for name, runs in self.runs.items()}

    def timelines(self, figure: Figure) -> dict[str, list[Spread]]:
        """By configuration, then by step."""
        return {
            name: [_spread(figure, step) for step in zip(*(run.timeline for run in runs), strict=True)]
            for name, runs in self.runs.items()
        }

    def rows(self) -> list[list[str]]:
        return [[figure.title, *map(str, self.spreads(figure).values())] for figure in self.figures]

    def as_json(self) -> dict[str, Any]:
        def figure(spread: Spread) -> dict[str, Any]:
            return {"mean": spread.mean, "deviation": spread.deviation, "bySeed": spread.values}

        return {
            "workload": self.scenario.name,
            "nodes": self.nodes,
            "pods": figure(self.pods),
            "seeds": list(self.seeds),
            "configurations": {
                name: {each.key: figure(self.spreads(each)[name]) for each in self.figures} for name in self.runs
            },
            "notes": self.notes,
        }


def _spread(figure: Figure, by_seed: Iterable[Readings]) -> Spread:
    return Spread([readings.get(figure, 0.0) for readings in by_seed])


def compare(
    scenario: Scenario,
    candidates: Sequence[Candidate],
    seeds: Sequence[int],
    report: Callable[[str], None] = lambda message: None,
) -> Comparison:
    runs: dict[str, list[Run]] = {candidate.name: [] for candidate in candidates}
    pods = []
    # All are judged by the same hosts, whether or not they know of them.
    labels = (host_label_of(candidate.configuration().profiles) for candidate in candidates)
    host_label = next((label for label in labels if label != HOST_LABEL), HOST_LABEL)
    for number, seed in enumerate(seeds, 1):
        workload = scenario.build(seed)
        if not workload.arrivals:
            raise UserError(f"{scenario.name}: has no pods to place")
        pods.append(float(len(workload.arrivals)))
        for candidate in candidates:
            doing = f"{scenario.name}, seed {number} of {len(seeds)}, {candidate.name}"
            replay = Replay(workload, candidate.configuration(), seed, host_label)
            runs[candidate.name].append(replay.run(lambda share: report(f"{doing}: {share:.0%}")))  # noqa: B023
    nodes = len(workload.cluster.objects(NODE))
    return Comparison(scenario, candidates, seeds, nodes, Spread(pods), workload.warm_up, runs)
