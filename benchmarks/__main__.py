"""`make bench`: Ballast and kube-scheduler in turn on the same work."""

import argparse
import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from benchmarks import backlog, steady
from benchmarks.contestants import BALLAST, CEILINGS, SCHEDULERS, Contestant
from benchmarks.own_features import OWN_FEATURES
from benchmarks.report import Outcomes, Report
from benchmarks.workloads import WORKLOADS, Size, numbered_node
from scheduler.objects.errors import UserError
from scheduler.sandbox.control_plane import Sandbox
from scheduler.sandbox.programs import KUBERNETES_VERSION

STEADY = "steady"
BACKLOGS = WORKLOADS | OWN_FEATURES
EVERYTHING = [*BACKLOGS, STEADY]
MOST_PODS_PER_NODE = 80


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", help=f"all, or some of: {', '.join(EVERYTHING)} (default: plain replicasets)")
    add("--nodes", type=int, default=5000)
    add("--pods", type=int, default=4000, help="the size of the backlog")
    add("--running", type=int, default=50_000, help="running pods, for steady")
    add("--realistic", action="store_true", help="give those pods settings, probes and a status")
    add("--seed", type=int, default=1)
    add("--only", choices=[each.name for each in SCHEDULERS], help="run one scheduler")
    add("--no-ceiling", action="store_true", help="leave out the binder that decides nothing")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    arguments = parser.parse_args()
    arguments.workloads = (
        EVERYTHING if "all" in arguments.workloads else arguments.workloads or ["plain", "replicasets"]
    )
    if unknown := set(arguments.workloads).difference(EVERYTHING):
        parser.error(f"there is no workload {min(unknown)!r}; choose from {', '.join(EVERYTHING)}")
    most = MOST_PODS_PER_NODE * arguments.nodes
    if not 10 <= arguments.pods <= most or (STEADY in arguments.workloads and not 0 <= arguments.running <= most):
        parser.error(f"the backlog needs at least 10 pods, and a node takes at most {MOST_PODS_PER_NODE}")
    return arguments


def _in_turn(
    contestants: Iterable[Contestant], run: Callable[[Contestant], backlog.BacklogResult | steady.SteadyResult]
) -> Outcomes:
    outcomes: Outcomes = {}
    for contestant in contestants:
        print(f"  running {contestant.name}", file=sys.stderr)
        try:
            outcomes[contestant.name] = run(contestant)
        except (backlog.WrongOutcomeError, UserError) as error:
            outcomes[contestant.name] = str(error)
    return outcomes


def main() -> int:
    arguments = _arguments()
    size = Size(arguments.nodes, arguments.pods, arguments.seed)
    schedulers = [each for each in SCHEDULERS if arguments.only in (None, each.name)]
    settings = {name: getattr(arguments, name) for name in ("nodes", "pods", "running", "realistic", "seed")}
    report = Report({**settings, "cores": os.cpu_count(), "kubernetes": KUBERNETES_VERSION}, arguments.json)
    backlogs = [key for key in BACKLOGS if key in arguments.workloads]
    with_ceiling = bool(backlogs) and not arguments.no_ceiling
    with Sandbox() as sandbox:
        print(f"Creating {size.nodes:,} nodes", file=sys.stderr)
        sandbox.create_many(map(numbered_node, range(size.nodes)))
        sandbox.save(backlog.NODES_ONLY)
        for key, workload in BACKLOGS.items():
            ceiling_here = with_ceiling and key == "plain"
            if key not in backlogs and not ceiling_here:
                continue
            print(f"Preparing {key}", file=sys.stderr)
            names = backlog.prepare(sandbox, workload, size)
            run = partial(backlog.run, sandbox, workload, size, names)
            if ceiling_here:
                report.add_ceiling(_in_turn(CEILINGS, run))
            if key in backlogs:
                title = f"{workload.title}: {size.nodes:,} nodes, a backlog of {size.pods:,} pods"
                report.add(key, title, _in_turn([BALLAST] if key in OWN_FEATURES else schedulers, run))
        if STEADY in arguments.workloads:
            print(f"Creating {arguments.running:,} running pods", file=sys.stderr)
            steady.prepare(sandbox, size, arguments.running, arguments.realistic)
            title = f"At rest: {size.nodes:,} nodes, {arguments.running:,} running pods"
            report.add(STEADY, title, _in_turn(schedulers, partial(steady.run, sandbox)))
    return int(report.failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (UserError, OSError) as error:
        sys.exit(f"benchmarks: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
