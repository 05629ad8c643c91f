"""The files and the terminal, for `ballast evaluate`."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scheduler.analysis.evaluate import trace
from scheduler.analysis.evaluate.comparison import Comparison
from scheduler.analysis.evaluate.configurations import BASELINES, BUILT_IN, DEFAULT, LOAD_AWARE, Candidate
from scheduler.analysis.evaluate.generators import GENERATORS
from scheduler.analysis.evaluate.recorded import placed_anew
from scheduler.analysis.evaluate.workload import Scenario
from scheduler.cli.inputs import STANDARD_INPUT, load_inputs, name_of, read_file
from scheduler.cli.options import Format
from scheduler.cli.output import CAUTION, Page
from scheduler.cli.progress import Progress
from scheduler.engine.config.loading import MAX_BYTES, configuration_from
from scheduler.objects.documents import read_documents
from scheduler.objects.errors import UserError


@dataclass
class Asked:
    workloads: list[str]
    node_list: Path | None
    as_recorded: bool
    nodes: int | None
    demand: float | None
    cluster: list[Path] | None
    kubeconfig: Path | None
    context: str | None
    namespace: str | None

    def check(self) -> None:
        """An option that nothing would use is a mistake, and not to be passed over."""
        generated = any(name in GENERATORS for name in self.workloads)
        traces = [name for name in self.workloads if name not in GENERATORS]
        if lacking := [name for name in traces if name != str(STANDARD_INPUT) and not Path(name).exists()]:
            raise UserError(f"{lacking[0]}: neither a file nor a generator ({', '.join(GENERATORS)})")
        drawn = generated or (traces and not self.as_recorded)
        for wrong, problem in (
            (traces and not self.node_list, "a CSV of tasks needs --node-list. For a snapshot, use --cluster"),
            (not traces and (self.node_list or self.as_recorded), "--node-list and --as-recorded need a CSV of tasks"),
            (self.nodes and not generated, "--nodes is the size of a generator's cluster, and none is named"),
            (self.demand and not drawn, "--demand is for generators, and for tasks drawn from a trace"),
            (self.workloads and not self.cluster and (self.kubeconfig or self.context or self.namespace), _LIVE_ONLY),
        ):
            if wrong:
                raise UserError(problem)


_LIVE_ONLY = "--kubeconfig, --context and -n are for the cluster's own pods, so name no workload with them"


def candidate(name: str) -> Candidate:
    if name in BUILT_IN:
        return BUILT_IN[name]
    if not (path := Path(name)).exists():
        raise UserError(f"{name}: neither a file nor a built-in configuration ({', '.join(BUILT_IN)})")
    documents = read_file(path, lambda stream, source: read_documents(stream, source, MAX_BYTES))
    if len(documents) != 1:
        raise UserError(f"{name}: expected one KubeSchedulerConfiguration, and found {len(documents)} documents")
    configuration_from(documents[0], name)
    return Candidate(path.stem, name, documents[0])


def plan(asked: Asked, chosen: list[Candidate], report: Progress) -> list[tuple[Scenario, list[Candidate]]]:
    """Everything is read first, so that a mistake shows before the long part."""
    asked.check()
    planned = [
        (scenario, _candidates(DEFAULT, chosen, LOAD_AWARE if scenario.measures_load else BASELINES))
        for scenario in _named_scenarios(asked)
    ]
    if asked.cluster or not asked.workloads:
        inputs = load_inputs(asked.cluster, None, asked.kubeconfig, asked.context, report)
        scenario, document = placed_anew(inputs.snapshot, asked.namespace), inputs.snapshot.configuration
        in_use = Candidate("in-use", inputs.configuration_source, document) if document else DEFAULT
        notes = [f"The configuration in use is taken to be {inputs.configuration_source}.", *inputs.notes]
        planned.append((scenario._replace(notes=[*notes, *scenario.notes]), _candidates(in_use, chosen, BASELINES)))
    return planned


def _named_scenarios(asked: Asked) -> list[Scenario]:
    machines = read_file(asked.node_list, trace.read_machines) if asked.node_list else []

    def scenario(name: str) -> Scenario:
        path = Path(name)
        if name in GENERATORS:
            return GENERATORS[name].scenario(name, asked.nodes, asked.demand)
        title = Path(name_of(path)).name
        if asked.as_recorded:
            return trace.as_recorded(title, read_file(path, trace.read_records), machines)
        return trace.sampled(title, read_file(path, trace.read_tasks), machines, asked.demand or 1.0)

    return list(map(scenario, asked.workloads))


def _candidates(in_use: Candidate, chosen: list[Candidate], usual: Sequence[Candidate]) -> list[Candidate]:
    if len(chosen) < 2:
        chosen = [in_use, *([each for each in chosen if each is not in_use] or usual)]
    names = Counter(each.name for each in chosen)
    clashing = [
        each for each in chosen if names[each.name] > 1 and each is not in_use and each not in BUILT_IN.values()
    ]
    return [each._replace(name=each.about) if each in clashing else each for each in chosen]


def show(comparisons: Sequence[Comparison], output: Format) -> None:
    if output is Format.JSON:
        print(json.dumps({"workloads": [comparison.as_json() for comparison in comparisons]}, indent=2))
        return
    page = Page(most_rows=None)
    for comparison in comparisons:
        page.line(comparison.scenario.name, "bold")
        page.line(comparison.summary)
        page.line()
        page.table(["", *comparison.runs], comparison.rows())
        page.line()
        for note in comparison.notes:
            page.line(f"Note: {note}", CAUTION)
    for name, about in dict.fromkeys((each.name, each.about) for one in comparisons for each in one.candidates):
        page.line(f"{name}: {about}", "dim")


def check_writable(paths: Sequence[Path]) -> None:
    for path in paths:
        if path.is_dir() or not path.parent.is_dir():
            raise UserError(f"{path}: cannot be written: {'it is a' if path.is_dir() else 'there is no such'} folder")
